#include "kernels/common/buffer.h"

#include <array>
#include <string_view>

namespace wavesim::kernels {
namespace {

/// These are indexed by the logarithm of the width in bytes.
constexpr std::array<std::string_view, 5> kLoads = {"buffer_load_ubyte", "buffer_load_ushort",
                                                    "buffer_load_dword", "buffer_load_dwordx2",
                                                    "buffer_load_dwordx4"};
constexpr std::array<std::string_view, 5> kStores = {"buffer_store_byte", "buffer_store_short",
                                                     "buffer_store_dword", "buffer_store_dwordx2",
                                                     "buffer_store_dwordx4"};
constexpr std::array<std::string_view, 2> kHighStores = {"buffer_store_byte_d16_hi",
                                                         "buffer_store_short_d16_hi"};

isa::Instruction with_flags(isa::Instruction instruction, CacheHint hint) {
  instruction.set(isa::Flag::offen);
  if (hint.sc0) instruction.set(isa::Flag::sc0);
  if (hint.sc1) instruction.set(isa::Flag::sc1);
  if (hint.nt) instruction.set(isa::Flag::nt);
  return instruction;
}

}  // namespace

void Buffer::initialize(Builder& b) const {
  constexpr int kRaw32BitFormat = 0x20000;
  b.emit("s_mov_b32", {descriptor[3], kRaw32BitFormat});
}

void Buffer::set_range(Builder& b, Operand lines, Operand line_bytes, Operand pitch) const {
  b.emit("s_sub_u32", {range(), lines, 1});
  b.emit("s_mul_i32", {range(), range(), pitch});
  b.emit("s_add_u32", {range(), range(), line_bytes});
}

Statements Buffer::advance(Operand step, Operand step_high) const {
  return {{{"s_add_u32", {descriptor[0], descriptor[0], step}}},
          {{"s_addc_u32", {descriptor[1], descriptor[1], step_high}}}};
}

isa::Instruction Buffer::load(int bytes, Operand data, Operand offset) const {
  return with_flags({kLoads[log2_of(bytes)], {data, offset, descriptor, 0}}, hint);
}

isa::Instruction Buffer::load_to_lds(int bytes, Operand offset) const {
  return with_flags({kLoads[log2_of(bytes)], {offset, descriptor, 0}}, hint).set(isa::Flag::lds);
}

isa::Instruction Buffer::store(int bytes, Operand data, Operand offset, bool high_half) const {
  const int size = log2_of(bytes);
  return with_flags({high_half ? kHighStores[size] : kStores[size], {data, offset, descriptor, 0}}, hint);
}

Buffer new_buffer(Builder& b, CacheHint hint) {
  const Buffer buffer{b.sgpr(4), hint};
  buffer.initialize(b);
  return buffer;
}

StoreData store_data(Operand tuple, int first_byte, int bytes, Operand scratch) {
  const Operand registers = tuple.slice(first_byte / 4, registers_for(bytes));
  if (first_byte % 2 == 0) return {.registers = registers, .high_half = first_byte % 4 != 0};
  return {{{{"v_lshrrev_b32", {scratch, 8 * (first_byte % 4), registers}}}}, scratch};
}

}  // namespace wavesim::kernels
