#pragma once

#include <gtest/gtest.h>

#include <bit>
#include <map>

#include "scheduler/loop.h"

namespace wavesim::scheduler {

/// Runs a loop on hashes in place of numbers, so that any read of a wrong or stale value changes the result.
/// It shares no code with the scheduler's dependence analysis.
class SymbolicWave {
 public:
  /// Writes and reads of a region must be `barriers_apart` barriers from each other.
  explicit SymbolicWave(int barriers_apart = 0) : barriers_apart_(barriers_apart) {
    for (std::size_t reg = 0; reg < registers_.size(); ++reg) registers_[reg] = mix(reg, 1);
  }

  /// The loop's plain meaning.
  void run_in_sequence(const Loop& loop, int iterations) {
    for (const Statement& statement : loop.setup) execute(statement.instruction, 0);
    for (int iteration = 0; iteration < iterations; ++iteration) {
      for (const Operation& operation : loop.operations) {
        for (const Statement& statement : operation.copies[iteration % operation.copies.size()]) {
          execute(statement.instruction, statement.regions);
        }
      }
    }
  }

  /// A scheduled program. An operation's n-th run is its iteration n, which gives the regions.
  void run_program(const isa::Program& program, const Loop& loop, int iterations) {
    std::map<std::string, const Operation*> operations;
    for (const Operation& operation : loop.operations) operations[operation.name] = &operation;
    std::map<std::string, std::size_t> runs;
    auto count = static_cast<std::uint32_t>(iterations);
    bool scc = false;
    for (int i = 0; !program.instructions[i].has(isa::Trait::end); ++i) {
      const isa::Instruction& instruction = program.instructions[i];
      const std::string& mnemonic = instruction.opcode->name;
      const std::string& origin = program.origins[i].source;
      if (instruction.has(isa::Trait::barrier)) ++barriers_;
      if (instruction.unit() == isa::Unit::internal) continue;
      if (instruction.unit() == isa::Unit::branch) {
        if (mnemonic == "s_branch" || scc == (mnemonic == "s_cbranch_scc1")) i = instruction.target - 1;
      } else if (origin == "loop.control") {
        scc = mnemonic == "s_sub_u32"      ? count-- == 0
              : mnemonic == "s_cmp_eq_u32" ? count == ~0U
                                           : mnemonic == "s_cmp_lt_u32";
      } else {
        const auto found = operations.find(origin.substr(0, origin.find('[')));
        const bool shared =
            found != operations.end() && (instruction.unit() == isa::Unit::lds || instruction.loads_to_lds());
        const auto& copies = shared ? found->second->copies : kNoCopies;
        execute(instruction, shared ? copies[runs[origin]++ % copies.size()].back().regions : 0);
        if (instruction.has(isa::Trait::writes_scc)) scc = (registers_[isa::kScc] & 1) != 0;
      }
    }
  }

  std::vector<std::uint64_t> accumulators() const {
    return {registers_.begin() + isa::kFirstAgpr, registers_.end()};
  }

 private:
  struct Region {
    std::map<int, std::uint64_t> dwords;
    int written = -9, read = -9;  ///< the barriers that had passed
  };
  inline static const std::vector<std::vector<Statement>> kNoCopies;

  static std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
    return std::rotl((a ^ b << 1) * 0x9e3779b97f4a7c15, 29) + b;
  }

  void execute(const isa::Instruction& instruction, Regions regions) {
    const isa::RegisterUse use = isa::register_use(instruction);
    const int offset = instruction.modifiers.offset;
    std::uint64_t value = mix(instruction.opcode->id, offset);
    for (const isa::RegRange range : use.reads) {
      for (int reg = range.first; reg < range.end(); ++reg) value = mix(value, registers_[reg]);
    }
    if (regions != 0) value = access(instruction, regions_[regions], value);
    for (const isa::RegRange range : use.writes) {
      for (int reg = range.first; reg < range.end(); ++reg) registers_[reg] = mix(value, reg - range.first);
    }
  }

  std::uint64_t access(const isa::Instruction& instruction, Region& region, std::uint64_t value) {
    const int offset = instruction.modifiers.offset;
    if (instruction.unit() == isa::Unit::lds && instruction.has(isa::Trait::load)) {
      EXPECT_GE(barriers_ - region.written, barriers_apart_) << "a read races with a write";
      region.read = barriers_;
      for (const auto& [place, dword] : region.dwords) value = mix(value, dword);
      return value;
    }
    EXPECT_GE(barriers_ - region.read, barriers_apart_) << "a write races with a read";
    region.written = barriers_;
    if (instruction.loads_to_lds()) return region.dwords[offset] = value;
    const isa::Operand data = instruction.operand[1];
    for (int i = 0; i < data.count; ++i) region.dwords[offset + 4 * i] = registers_[data.value + i];
    return value;
  }

  std::array<std::uint64_t, isa::kRegCount> registers_{};
  std::map<Regions, Region> regions_;
  int barriers_apart_;
  int barriers_ = 0;
};

}  // namespace wavesim::scheduler
