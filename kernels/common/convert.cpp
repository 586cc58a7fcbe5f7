#include "kernels/common/convert.h"

#include <bit>

#include "isa/tables/features.h"

namespace wavesim::kernels {

using isa::DataType;

float saturation(DataType type, isa::Target target) {
  if (type == DataType::bf8) return 57344;
  return isa::feature::kOcpFp8.on(target) ? 448 : 240;
}

Packer::Packer(Builder& b, DataType type)
    : type_(type), by_hand_(type == DataType::bf16 && !isa::feature::kBf16Conversions.on(b.target())) {
  if (by_hand_) {
    constexpr int kJustUnderHalf = 0x7fff, kHighHalves = 0x07060302;
    constant_ = b.constant(kJustUnderHalf);
    selector_ = b.constant(kHighHalves);
    is_nan_ = b.sgpr(2);
    scratch_ = b.vgpr();
  } else if (isa::bits(type) == 8) {
    constant_ = b.constant(std::bit_cast<std::uint32_t>(saturation(type, b.target())));
    is_nan_ = b.sgpr(2);
    scratch_ = b.vgpr();
  }
}

Statements Packer::pack_bf16_by_hand(Operand dword, Operand values) const {
  Statements code;
  for (const Operand value : {values[0], values[1]}) {
    code.push_back({{"v_cmp_u_f32", {is_nan_, value, value}}});
    code.push_back({{"v_bfe_u32", {scratch_, value, 16, 1}}});
    code.push_back({{"v_add3_u32", {scratch_, value, scratch_, constant_}}});
    code.push_back({{"v_cndmask_b32", {value, scratch_, -1, is_nan_}}});
  }
  code.push_back({{"v_perm_b32", {dword, values[1], values[0], selector_}}});
  return code;
}

Statements Packer::pack_bytes(Operand dword, Operand values) const {
  constexpr int kHighHalfOfResult = 1 << 2;
  Statements code;
  for (int i = 0; i < values.count; ++i) {
    code.push_back({{"v_cmp_u_f32", {is_nan_, values[i], values[i]}}});
    code.push_back({{"v_med3_f32", {scratch_, values[i], negated(constant_), constant_}}});
    code.push_back({{"v_cndmask_b32", {values[i], scratch_, values[i], is_nan_}}});
  }
  const std::string_view mnemonic = type_ == DataType::fp8 ? "v_cvt_pk_fp8_f32" : "v_cvt_pk_bf8_f32";
  code.push_back({{mnemonic, {dword, values[0], values[1]}}});
  code.push_back({{mnemonic, {dword, values[2], values[3]}}});
  code.back().instruction.modifiers.op_sel = kHighHalfOfResult;
  return code;
}

Statements Packer::pack(Operand dword, Operand values) const {
  if (by_hand_) return pack_bf16_by_hand(dword, values);
  if (type_ == DataType::bf16) return {{{"v_cvt_pk_bf16_f32", {dword, values[0], values[1]}}}};
  if (type_ != DataType::f16) return pack_bytes(dword, values);
  return {{{"v_cvt_f16_f32", {values[0], values[0]}}},
          {{"v_cvt_f16_f32", {values[1], values[1]}}},
          {{"v_pack_b32_f16", {dword, values[0], values[1]}}}};
}

Statements Packer::pack_finite(Operand dword, Operand values) const {
  if (!by_hand_) return pack(dword, values);
  return {{{"v_add_u32", {values[0], constant_, values[0]}}},
          {{"v_add_u32", {values[1], constant_, values[1]}}},
          {{"v_perm_b32", {dword, values[1], values[0], selector_}}}};
}

void Packer::pack_in_place(Builder& b, Operand values) const {
  if (isa::bits(type_) >= 32) return;
  for (int i = 0; i < values.count / per_dword(); ++i)
    b.append(pack(values[i], values.slice(i * per_dword(), per_dword())));
}

Operand widen(Builder& b, DataType type, Operand packed, int index, Operand scratch) {
  const int bits = isa::bits(type);
  if (bits >= 32) return packed.slice(index * bits / 32, bits / 32);
  Operand source = packed[index * bits / 32];
  const int shift = index * bits % 32;
  if (type == DataType::bf16) {
    b.emit(shift == 0 ? "v_lshlrev_b32" : "v_and_b32", {scratch, shift == 0 ? 16 : 0xffff0000, source});
    return scratch;
  }
  if (shift != 0) {
    b.emit("v_lshrrev_b32", {scratch, shift, source});
    source = scratch;
  }
  b.emit(type == DataType::f16   ? "v_cvt_f32_f16"
         : type == DataType::fp8 ? "v_cvt_f32_fp8"
                                 : "v_cvt_f32_bf8",
         {scratch, source});
  return scratch;
}

}  // namespace wavesim::kernels
