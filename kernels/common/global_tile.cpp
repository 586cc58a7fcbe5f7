#include "kernels/common/global_tile.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace wavesim::kernels {

GlobalTile::GlobalTile(const Pattern& pattern, CacheHint hint) : pattern_(pattern), buffer_{.hint = hint} {
  for (const Point point : pattern.points) add_load(0, point);
}

GlobalTile::GlobalTile(int lines, int line_bytes, int bytes, int threads, const LdsLayout& layout,
                       CacheHint hint)
    : pattern_{.column = {{{1, Digit::kUnbounded, bytes}}}, .bytes = bytes},
      fold_(line_bytes),
      layout_{.swizzle = layout.swizzle},
      buffer_{.hint = hint} {
  const std::int64_t period = std::lcm<std::int64_t>(line_bytes, layout_.period());
  for (int position = 0; position < layout_.footprint(lines * line_bytes); position += threads * bytes) {
    const int shift = static_cast<int>(position % period);
    add_load(shift, {(position - shift) / line_bytes, 0});
  }
}

void GlobalTile::add_load(int shift, Point point) {
  const int immediate = point.column % kBufferOffsetLimit;
  point.column -= immediate;
  const auto known = std::ranges::find_if(offsets_, [&](const Offset& offset) {
    return offset.shift == shift && offset.point.line == point.line && offset.point.column == point.column;
  });
  loads_.push_back({static_cast<int>(known - offsets_.begin()), immediate});
  if (known == offsets_.end()) offsets_.push_back({shift, point});
}

void GlobalTile::allocate(Registers& registers) {
  buffer_.descriptor = registers.sgpr(4);
  for (Offset& offset : offsets_) offset.vgpr = registers.vgpr();
}

GlobalTile::LanePlace GlobalTile::emit_lane_place(Builder& b, int shift) const {
  const Operand column = pattern_.column.emit(b);
  if (fold_ == 0) return {pattern_.line.emit(b), column};
  if (shift != 0) b.emit("v_add_u32", {column, shift, column});
  layout_.emit_swizzled(b, column);
  const Operand line = b.vgpr();
  Digit{fold_, Digit::kUnbounded, 1}.emit(b, line, column, 0);
  b.emit("v_mad_i32_i24", {column, line, b.constant(-fold_), column});
  return {line, column};
}

void GlobalTile::initialize(Builder& b, Operand pitch) const {
  buffer_.initialize(b);
  std::set<int> shifts;
  for (const Offset& offset : offsets_) shifts.insert(offset.shift);
  for (const int shift : shifts) {
    const auto temporaries = b.scope();
    const auto [lane, column] = emit_lane_place(b, shift);
    b.emit("v_mul_lo_u32", {lane, lane, pitch});
    b.emit("v_add_u32", {lane, lane, column});
    const Operand step = b.sgpr();
    for (const Offset& offset : offsets_) {
      if (offset.shift != shift) continue;
      b.emit("s_mul_i32", {step, pitch, offset.point.line});
      if (offset.point.column != 0) b.emit("s_add_u32", {step, step, offset.point.column});
      b.emit("v_add_u32", {offset.vgpr, step, lane});
    }
  }
}

isa::Instruction GlobalTile::load(int index, Operand data) const {
  const Load load = loads_[index];
  return buffer_.load(bytes(), data, offsets_[load.offset].vgpr).offset(load.immediate);
}

isa::Instruction GlobalTile::load_to_lds(int index) const {
  return buffer_.load_to_lds(bytes(), offsets_[loads_[index].offset].vgpr);
}

void GlobalTile::mend_last_dword(Builder& b, int first, std::span<const Operand> data, int element_bytes,
                                 Operand line_bytes, Operand pitch) const {
  if (element_bytes >= std::min(bytes(), 4)) return;
  const auto temporaries = b.scope();
  const scheduler::Label done = b.label();
  const Operand scratch = b.scalar("s_or_b32", line_bytes, pitch);
  b.emit("s_and_b32", {scratch, scratch, 3});
  b.branch("s_cbranch_scc0", done);

  // The range's last three bytes.
  const Operand last = b.vgpr(), left = b.vgpr(), patch = b.vgpr();
  b.emit("v_mov_b32", {last, 0});
  for (int back = element_bytes; back < 4; back += element_bytes) {
    b.emit("s_sub_u32", {scratch, buffer_.range(), back});
    b.emit("v_mov_b32", {left, scratch});
    b.emit(buffer_.load(element_bytes, patch, left));
    b.emit("v_lshl_or_b32", {last, patch, 8 * (3 - back), last});
  }
  const Operand masks = b.sgpr(2 * data.front().count);
  for (int i = 0; i < std::ssize(data); ++i) {
    const Load load = loads_[first + i];
    b.emit("v_sub_u32", {left, buffer_.range(), offsets_[load.offset].vgpr});
    if (load.immediate != 0) b.emit("v_subrev_u32", {left, load.immediate, left});
    b.emit("v_mad_i32_i24", {patch, left, -8, 24});  // A shift takes its count modulo 32.
    b.emit("v_lshrrev_b32", {patch, patch, last});
    b.emit("v_ashrrev_i32", {left, 2, left});
    for (int j = 0; j < data[i].count; ++j) b.emit("v_cmp_eq_u32", {masks.slice(2 * j, 2), j, left});
    for (int j = 0; j < data[i].count; ++j)
      b.emit("v_cndmask_b32", {data[i][j], data[i][j], patch, masks.slice(2 * j, 2)});
  }
  b.place(done);
}

void GlobalTile::clear_line_ends(Builder& b, int first, std::span<const Operand> data,
                                 Operand line_bytes) const {
  std::map<int, std::map<int, std::vector<Operand>>> dwords;  // by shift, then column
  for (int i = 0; i < std::ssize(data); ++i) {
    const Load load = loads_[first + i];
    const Offset& offset = offsets_[load.offset];
    for (int j = 0; j < data[i].count; ++j)
      dwords[offset.shift][offset.point.column + load.immediate + 4 * j].push_back(data[i][j]);
  }
  for (const auto& [shift, columns] : dwords) {
    const auto temporaries = b.scope();
    const auto [kept_bits, bits_left] = emit_lane_place(b, shift);
    const Operand cleared = b.vgpr(2);
    b.emit("v_sub_u32", {bits_left, line_bytes, bits_left});
    b.emit("v_lshlrev_b32", {bits_left, 3, bits_left});
    for (const auto& [column, registers] : columns) {
      b.emit("v_subrev_u32", {kept_bits, 8 * column, bits_left});
      b.emit("v_med3_i32", {kept_bits, kept_bits, 0, 32});
      b.emit("v_lshlrev_b64", {cleared, kept_bits, -1});
      for (const Operand dword : registers) b.emit("v_bfi_b32", {dword, cleared[0], 0, dword});
    }
  }
}

}  // namespace wavesim::kernels
