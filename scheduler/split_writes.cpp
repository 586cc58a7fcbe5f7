#include "scheduler/split_writes.h"

#include <algorithm>
#include <array>
#include <bit>

namespace wavesim::scheduler {

namespace {

/// The plain LDS write of 1, 2 or 4 dwords.
const isa::Opcode* write_of(unsigned dwords) {
  static const std::array kWrites = {isa::find_opcode("ds_write_b32"), isa::find_opcode("ds_write_b64"),
                                     isa::find_opcode("ds_write_b128")};
  return kWrites[std::countr_zero(dwords)];
}

}  // namespace

int most_parts(const Operation& operation) {
  constexpr int kOffsetLimit = 1 << 16;
  for (const int dwords : {4, 2}) {
    const auto is_lone_write = [&](const std::vector<Statement>& copy) {
      return copy.size() == 1 && copy[0].instruction.opcode == write_of(dwords) &&
             copy[0].instruction.modifiers.offset + 4 * dwords <= kOffsetLimit;
    };
    if (std::ranges::all_of(operation.copies, is_lone_write)) return dwords;
  }
  return 1;
}

isa::Instruction part_of(const isa::Instruction& write, int part, int parts) {
  const int dwords = write.operand[1].count / parts;
  isa::Instruction result = write;
  result.opcode = write_of(dwords);
  result.operand[1] = write.operand[1].slice(part * dwords, dwords);
  result.modifiers.offset += 4 * part * dwords;
  return result;
}

}  // namespace wavesim::scheduler
