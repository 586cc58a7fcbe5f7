#pragma once

// Stream-K's fix-up. The workgroup that has a tile's first iteration owns the tile. Those that follow it
// store their partial sums and raise a flag, each once at most; the owner waits for the flags, lowers them
// and adds the sums.

#include "kernels/gemm/work.h"

namespace wavesim::kernels::gemm {

class Partials {
 public:
  /// Adds its arguments to `bindings`, which must be loaded before it is used or moved. A workgroup's sums
  /// are `batches` batches of `registers` VGPRs (a multiple of 4).
  Partials(std::vector<Binding>& bindings, const Design& design, const Formulas& formulas, int batches,
           int registers);

  static std::string sums_name(const Formulas& formulas) { return formulas.prefix + "partial_sums"; }
  static std::string flags_name(const Formulas& formulas) { return formulas.prefix + "flags"; }
  int bytes_per_workgroup() const { return batches_ * batch_bytes(); }

  /// Before the batches: an owner waits for the others.
  void await(Builder& b, const Work& work, const TileWork& task);
  /// The tile's owner adds the others' sums of this batch to `values`. Any other workgroup stores its sums
  /// and goes to `stored`.
  void exchange(Builder& b, Operand batch, Operand values, scheduler::Label stored) const;
  /// After the batches.
  void announce(Builder& b) const;

 private:
  int batch_bytes() const { return registers_ * 4 * threads_; }
  Buffer flag_of(Builder& b, Operand workgroup) const;
  void set_flag(Builder& b, const Buffer& flag, int value) const;
  template <typename Access>
  void for_each_vector(Builder& b, Operand workgroup, Operand batch, const Access& access) const;

  isa::DataType type_;
  int threads_, batches_, registers_;
  Operand sums_, flags_;
  Operand id_, begin_, last_peer_;
};

}  // namespace wavesim::kernels::gemm
