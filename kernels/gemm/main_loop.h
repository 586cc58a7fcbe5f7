#pragma once

#include <span>
#include <vector>

#include "kernels/gemm/work.h"

namespace wavesim::kernels::gemm {

/// Sums a task's products into the accumulators: whole tiles along K in a software-pipelined loop, and what
/// is left in a plain one.
class MainLoop {
 public:
  explicit MainLoop(const Design& design);

  std::span<const TileMover> movers() const { return movers_; }
  int lds_bytes() const { return lds_bytes_; }
  /// By block along N, then along M.
  std::span<const Operand> accumulators() const { return accumulators_; }

  struct RegisterCounts {
    int accumulators = 0, addresses = 0, fragments = 0, staging = 0;
  };
  /// Takes the vector registers that `emit` would, without generating anything.
  RegisterCounts count_registers(Registers& registers);

  /// Leaves the task's sums in new accumulators, and keeps no other register.
  /// `k` is 0 if A and B must not be read.
  void emit(Builder& b, const Formulas& formulas, const Formula& k, Work& work, const TileWork& task);

 private:
  /// An input's arguments.
  struct Input {
    Operand address, pitch, stride;
  };

  void allocate_accumulators(Registers& registers);
  void allocate_addresses(Registers& registers);
  void allocate_fragments(Registers& registers);
  void allocate_staging(Registers& registers);

  void load_arguments(Builder& b, const Formulas& formulas, const Formula& k);
  Operand aim(Builder& b, int input, const Tile& tile, Operand first_iteration, Operand depth) const;
  Operand count_whole_iterations(Builder& b, const TileWork& task) const;
  Operations start_inputs(Builder& b, const TileWork& task, Operand iterations) const;

  int read_stage(int step) const;
  int load_stage(const TileMover& mover) const;
  /// LDS reads, packing and MFMAs of one step, in that order.
  Operations step_operations(int step) const;
  isa::Instruction mfma(int iteration, int k, int i, int j) const;
  void emit_pipelined(Builder& b, const TileWork& task, Operand iterations);

  void load_partial_tiles(Builder& b, std::span<const Operand> line_bytes) const;
  void emit_tail(Builder& b, const TileWork& task, Operand iteration);

  const Design& design_;
  std::vector<TileMover> movers_;
  int lds_bytes_ = 0;
  std::vector<Operand> accumulators_;
  std::array<Input, 4> inputs_;
  Operand k_, whole_iterations_, safe_iterations_;
};

}  // namespace wavesim::kernels::gemm
