#pragma once

// What each mnemonic does. The tables are in scalar_ops, integer_ops, float_ops, lane_ops and memory_ops.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "isa/instruction.h"
#include "isa/tables/memory_access.h"
#include "sim/exec/state/lanes.h"

namespace wavesim::sim {

class Registers;
class Wave;
struct Step;
using Handler = void (*)(Wave&, const Step&);

/// How a vector operand's bits are read: it decides width, constants, negation and clamping.
enum class LaneType : std::uint8_t { none, bit, b16, b32, b64, i64, f16, f32, f64 };

/// What a lane function may need beside its operands.
struct LaneContext {
  const isa::Modifiers* modifiers = nullptr;
  isa::Target target{};
  std::uint32_t variant = 0;
};

struct LaneInputs {
  static constexpr int kMaxSources = 4;

  std::array<std::array<const Lanes*, 2>, kMaxSources> source;  ///< low and high dwords
  LaneContext context;
};

struct LaneOutputs {
  std::array<Lanes, 2> value;
  Lanes bit;  ///< a compare's result or a carry, expanded
};

using LaneKernel = void (*)(const LaneInputs&, LaneOutputs&);

/// A function of each lane alone. Its sources are the instruction's last operands, so they include the
/// destination where that is read.
struct LaneFunction {
  LaneKernel kernel = nullptr;
  LaneKernel saturating = nullptr;  ///< for integers under `clamp`
  std::array<LaneType, LaneInputs::kMaxSources> source{};
  std::uint8_t sources = 0;
  LaneType result = LaneType::none;
  bool writes_bit = false;
  bool keeps_other_half = false;  ///< a 16-bit result, whose half op_sel chooses
  bool low_from_low = false;      ///< the result's low dword needs only the sources' low dwords
  bool reads_op_sel = false;      ///< the kernel gives op_sel a meaning of its own
  std::uint8_t variant = 0;
};

/// The new value in memory, from the old one and the instruction's one or two data operands.
using AtomicFunction = std::uint64_t (*)(std::uint64_t old, std::uint64_t data, std::uint64_t second);

struct MemoryFunction : isa::MemoryAccess {
  AtomicFunction atomic = nullptr;
  bool exchanges_lanes = false;  ///< it uses the LDS unit, but not the banks
};

struct Semantics {
  Handler run = nullptr;  ///< null if the executor does not know the instruction
  LaneFunction lane;
  MemoryFunction memory;
};

class SemanticsTable {
 public:
  SemanticsTable();

  /// `mnemonics` are separated by spaces. Those that no target has are ignored.
  void bind(std::string_view mnemonics, const Semantics& semantics);
  void bind(std::string_view mnemonics, Handler run) { bind(mnemonics, Semantics{run}); }
  /// A row to amend; a spare one for a mnemonic that no target has.
  Semantics& operator[](std::string_view mnemonic);
  const Semantics& operator[](const isa::Opcode& opcode) const { return rows_[opcode.id]; }

 private:
  std::vector<Semantics> rows_;
};

const Semantics& semantics_of(const isa::Opcode& opcode);

void bind_scalar_ops(SemanticsTable& table);
void bind_integer_ops(SemanticsTable& table);
void bind_float_ops(SemanticsTable& table);
void bind_conversions(SemanticsTable& table);
void bind_lane_ops(SemanticsTable& table);
void bind_matrix_ops(SemanticsTable& table);
void bind_memory_ops(SemanticsTable& table);

constexpr bool counts_as_memory(isa::Unit unit) {
  return unit == isa::Unit::smem || unit == isa::Unit::lds || unit == isa::Unit::vmem;
}

/// Which operand of a memory instruction is which; -1 if it has none such.
struct OperandRoles {
  std::int16_t result = -1, data = -1, address = -1, base = -1, offset = -1;
};

OperandRoles operand_roles(const isa::Instruction& instruction, const MemoryFunction& function);

/// All that costing an LDS access needs from its instruction, kept close at hand.
struct LdsOperands {
  LdsPattern pattern;
  isa::Reg address = 0;
  std::uint8_t addresses = 1;
  std::uint8_t ideal_cycles = 0;  ///< of all its addresses
  std::array<std::uint32_t, 2> offsets{};
  std::int32_t kind = 0;       ///< see SharedCosts
  std::uint32_t farthest = 0;  ///< the largest offset that the step stands for
};

/// An instruction, or a part of its work, bound to the code that does it.
struct Step {
  Handler run = nullptr;
  const isa::Instruction* instruction = nullptr;
  const Semantics* semantics = nullptr;
  std::int32_t index = 0;
  OperandRoles roles;
  LdsOperands lds;
  bool moves_data = true;      ///< false if only a memory access's addresses matter
  bool flag = false;           ///< an access by which workgroups signal to each other
  bool has_footprint = false;  ///< a vector memory instruction, or a scalar load from a buffer

  const isa::Operand& operand(int position) const { return instruction->operand[position]; }
};

/// Handlers that several tables share.
void do_nothing(Wave& wave, const Step& step);
void forget_results(Wave& wave, const Step& step);

void forget_scalar_results(Registers& registers, const isa::Instruction& instruction);

}  // namespace wavesim::sim
