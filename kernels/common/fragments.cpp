#include "kernels/common/fragments.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/common/buffer.h"
#include "support/error.h"

namespace wavesim::kernels {
namespace {

constexpr int kTransposingBytes = 8;
constexpr int kTransposingLanes = 16;
constexpr int kJoinHalves = 4;

}  // namespace

FragmentReader::FragmentReader(const FragmentShape& shape, Source source, int widest_read)
    : shape_(shape), source_(source) {
  if (widest_read * 8 < isa::bits(shape.type))
    fail("the LDS padding cuts elements apart; use a multiple of their size");
  const LaneMap lane_depth = {
      {{shape.rows.edge, shape.groups(), shape.run},
       {isa::kLanes * shape.depth_wave_stride, shape.depth_waves, shape.groups() * shape.per_step()}}};
  if (source == Source::k_contiguous) {
    pattern_ = {.line = shape.rows.lane_row(), .column = lane_depth};
    read_along_k(widest_read);
  } else {
    pattern_.line = lane_depth;
    if (source == Source::transposing)
      read_transposing();
    else
      read_along_rows(widest_read);
  }
  for (Digit& digit : pattern_.column.digits) digit.scale = bytes_of(digit.scale, shape.type);
}

/// Where along K a lane's element lies, counting through the steps, less the start of the lane's group.
int FragmentReader::lane_k(int element) const {
  const int within = element % shape_.per_step();
  return element / shape_.per_step() * shape_.step_depth() +
         within / shape_.run * shape_.groups() * shape_.run + within % shape_.run;
}

void FragmentReader::read_along_k(int widest_read) {
  pattern_.bytes = std::min(widest_read, bytes_of(shape_.run, shape_.type));
  const int width = pattern_.bytes * 8 / isa::bits(shape_.type);
  for (int step = 0; step < shape_.steps(); ++step) {
    for (int block = 0; block < shape_.rows.blocks; ++block) {
      for (int element = 0; element < shape_.per_step(); element += width) {
        const int k = lane_k(step * shape_.per_step() + element);
        pattern_.points.push_back({shape_.rows.block_start(block), bytes_of(k, shape_.type)});
      }
    }
  }
}

void FragmentReader::read_along_rows(int widest_read) {
  const int size = bytes_of(1, shape_.type);
  // An operand of several whole registers cannot be cut from reads that each serve several blocks.
  const bool single = size >= 4 && shape_.per_mfma > 1;
  blocks_per_read_ = single ? 1 : std::gcd(shape_.rows.interleave, widest_read / size);
  pattern_.bytes = blocks_per_read_ * size;
  pattern_.column = shape_.rows.lane_row();
  for (int step = 0; step < shape_.steps(); ++step) {
    for (int block = 0; block < shape_.rows.blocks; block += blocks_per_read_) {
      for (int element = 0; element < shape_.per_step(); ++element)
        pattern_.points.push_back(
            {lane_k(step * shape_.per_step() + element), shape_.rows.block_start(block) * size});
    }
  }
}

/// Sixteen lanes fetch a patch sixteen rows wide, line after line, and each receives one row of it.
void FragmentReader::read_transposing() {
  const int width = kTransposingBytes / bytes_of(1, shape_.type);
  const int lanes_per_line = kTransposingLanes / width;
  pattern_.bytes = kTransposingBytes;
  pattern_.line.digits.push_back({lanes_per_line, width, 1});
  pattern_.column = shape_.rows.wave_start() +
                    LaneMap{{{1, lanes_per_line, width},
                             {kTransposingLanes, shape_.rows.edge / kTransposingLanes, kTransposingLanes}}};
  for (int step = 0; step < shape_.steps(); ++step) {
    for (int block = 0; block < shape_.rows.blocks; ++block) {
      for (int element = 0; element < shape_.per_step(); element += width) {
        pattern_.points.push_back({lane_k(step * shape_.per_step() + element),
                                   bytes_of(shape_.rows.block_start(block), shape_.type)});
      }
    }
  }
}

bool FragmentReader::packs() const {
  return source_ == Source::rows_contiguous && isa::bits(shape_.type) < 32;
}

void FragmentReader::allocate(Registers& registers) {
  if (!packs()) return;
  const int size = bytes_of(1, shape_.type);
  for (int i = 0; i < std::min(blocks_per_read_, 4 / size); ++i) selectors_[i] = registers.sgpr();
  if (size > 1) return;
  selectors_[kJoinHalves] = registers.sgpr();
  scratch_ = registers.vgpr();
}

void FragmentReader::initialize(Builder& b) const {
  constexpr int kLowHalves = 0x05040100, kLowBytes = 0x0400;
  const bool bytes = isa::bits(shape_.type) == 8;
  for (int i = 0; i < std::ssize(selectors_); ++i) {
    if (!selectors_[i].is_reg()) continue;
    const int selector = i == kJoinHalves ? kLowHalves
                         : bytes          ? kLowBytes + i * 0x0101
                                          : kLowHalves + i * 0x02020202;
    b.emit("s_mov_b32", {selectors_[i], selector});
  }
}

/// A tuple of registers for each block, cut both into operands and into the reads that can fill it directly.
Fragments FragmentReader::allocate_tuples(Registers& registers, bool vgprs_only) const {
  const int operand_size = registers_for(bytes_of(shape_.per_mfma, shape_.type));
  const int read_size = packs() ? 1 : registers_for(pattern_.bytes);
  const int size = operand_size * shape_.mfmas_per_step();
  Fragments set;
  for (int block = 0; block < shape_.rows.blocks; ++block) {
    const Operand tuple = vgprs_only ? registers.vgpr(size) : registers.data(size);
    for (int i = 0; i < size; i += operand_size) set.operands.push_back(tuple.slice(i, operand_size));
    for (int i = 0; i < size; i += read_size) set.reads.push_back(tuple.slice(i, read_size));
  }
  return set;
}

std::vector<Operand> FragmentReader::allocate_reads(Registers& registers, bool vgprs_only) const {
  const int size = registers_for(pattern_.bytes);
  std::vector<Operand> reads(reads_per_step());
  for (Operand& read : reads) read = vgprs_only ? registers.vgpr(size) : registers.data(size);
  return reads;
}

std::vector<Fragments> FragmentReader::allocate_sets(Registers& registers, int count, bool pack_ahead,
                                                     bool vgprs_only) const {
  std::vector<Fragments> sets(count);
  for (Fragments& set : sets) {
    const bool first = &set == &sets.front();
    if (blocks_per_read_ == 1) {
      set = allocate_tuples(registers, vgprs_only || packs());
      if (!packs()) continue;
      // A dword's first element is read into it, and the others are packed in beside that.
      for (const Operand dword : std::exchange(set.reads, {})) {
        set.reads.push_back(dword);
        for (int i = 1; i < 32 / isa::bits(shape_.type); ++i) set.reads.push_back(registers.vgpr());
      }
    } else if (packs()) {
      set.reads = first || !pack_ahead ? allocate_reads(registers, true) : sets.front().reads;
      set.operands = first || pack_ahead ? allocate_tuples(registers, true).operands : sets.front().operands;
    } else {
      set.reads = allocate_reads(registers, vgprs_only);
      const int size = isa::bits(shape_.type) / 32;
      for (int block = 0; block < shape_.rows.blocks; ++block) {
        for (int k = 0; k < shape_.per_step(); ++k) {
          const Operand read = set.reads[block / blocks_per_read_ * shape_.per_step() + k];
          set.operands.push_back(read.slice(block % blocks_per_read_ * size, size));
        }
      }
    }
  }
  return sets;
}

std::vector<Statements> FragmentReader::pack(const Fragments& fragments, int block, int k) const {
  if (!packs()) return {};
  const int per_dword = 32 / isa::bits(shape_.type);
  const int within_read = block % blocks_per_read_;
  const Operand selector = selectors_[within_read % per_dword];
  const Operand operand = fragments.operands[block * shape_.mfmas_per_step() + k];
  std::vector<Statements> dwords;
  for (int i = 0; i < operand.count; ++i) {
    const int first = block / blocks_per_read_ * shape_.per_step() + k * shape_.per_mfma + i * per_dword;
    const auto element = [&](int j) { return fragments.reads[first + j][within_read / per_dword]; };
    Statements& dword = dwords.emplace_back();
    dword.push_back({{"v_perm_b32", {operand[i], element(1), element(0), selector}}});
    if (per_dword == 2) continue;
    dword.push_back({{"v_perm_b32", {scratch_, element(3), element(2), selector}}});
    dword.push_back({{"v_perm_b32", {operand[i], scratch_, operand[i], selectors_[kJoinHalves]}}});
  }
  return dwords;
}

}  // namespace wavesim::kernels
