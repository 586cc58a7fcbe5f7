#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/common/registers.h"
#include "kernels/plan.h"
#include "scheduler/code.h"

namespace wavesim::kernels {

using isa::Operand;
using Statements = std::vector<scheduler::Statement>;
using Operations = std::vector<scheduler::Operation>;

void extend(Operations& operations, Operations more);

inline bool is_power_of_two(int x) { return std::has_single_bit<unsigned>(x); }
/// `x` must be a power of two.
inline int log2_of(int x) { return std::countr_zero<unsigned>(x); }

inline Operand negated(Operand operand) {
  operand.neg = true;
  return operand;
}

inline constexpr Operand kThreadId = isa::vgpr(0);

/// A kernel argument, and the operand that is to name its SGPRs.
struct Binding {
  Operand* operand = nullptr;
  std::string name;
  ValueType type = ValueType::u32;
  Formula value;
};

/// A positive number below 2^31 with its `reciprocal`, each in an SGPR or as an integer.
struct Divisor {
  Operand value, reciprocal;

  static Divisor constant(int value);
  /// Adds the two arguments that make this a divisor known only at launch.
  void bind(std::vector<Binding>& bindings, const std::string& name, const Formula& formula);
};

/// One kernel being written: its code, registers and arguments, and integer arithmetic that takes more than
/// one instruction. Scalar operands are SGPRs or integers unless stated, and SCC is not preserved.
class Builder : public scheduler::Code {
 public:
  Builder(std::string name, isa::Target target, int waves);

  isa::Target target() const { return kernel_.source.target; }
  int threads() const { return kernel_.work_items(); }

  Registers& registers() { return registers_; }
  Operand sgpr(int count = 1) { return registers_.sgpr(count); }
  Operand vgpr(int count = 1) { return registers_.vgpr(count); }
  [[nodiscard]] Registers::Scope scope() { return Registers::Scope(registers_); }

  /// Declares the arguments and loads them, with few instructions, into new SGPRs.
  void load_arguments(std::vector<Binding> bindings);

  /// Emits a scalar instruction whose result is a new SGPR.
  Operand scalar(std::string_view mnemonic, Operand a);
  Operand scalar(std::string_view mnemonic, Operand a, Operand b);
  /// An operand that any encoding accepts: an inline constant, or else a new SGPR.
  Operand constant(std::int64_t value);
  /// A new SGPR with the wave's index in its workgroup.
  Operand wave_index();

  /// Compares, as in "s_cmp_lt_u32", and branches if that holds.
  void branch_if(std::string_view comparison, Operand a, Operand b, scheduler::Label destination);

  /// sum = base + a * b. `sum` and `base` are pairs; so is `b` for a 64-bit factor.
  void add_product(Operand sum, Operand base, Operand a, Operand b);
  /// For a dividend below 2^31, which may share a register with either result.
  void divide(Operand quotient, Operand remainder, Operand dividend, const Divisor& divisor);

  /// Emits the operations of a loop's first iteration in their plain sequence, outside the loop.
  void run(const Operations& operations);
  /// Puts the software-pipelined loop here.
  void place_loop(scheduler::Loop loop);
  /// Ends the program. Throws InputError if it took more registers than there are.
  KernelPlan finish(const Formula& workgroups, int lds_bytes) &&;

 private:
  KernelPlan kernel_;
  Registers registers_;
};

}  // namespace wavesim::kernels
