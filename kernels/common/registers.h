#pragma once

#include <array>

#include "isa/operand.h"
#include "isa/tables/target.h"

namespace wavesim::kernels {

/// The vector registers that the waves of a SIMD share, and how many of one kind an instruction can name.
inline constexpr int kSimdRegisters = 512, kNameableRegisters = 256;

/// Hands out physical registers like a stack. It counts past the limits rather than failing, so that a kernel
/// that is too large can be told by how much.
class Registers {
  struct File {
    int top = 0;
    int gap = 0, gap_end = 0;  ///< left free by alignment
  };
  using Files = std::array<File, 3>;

 public:
  /// Frees, when it ends, whatever was taken after it began.
  class Scope {
   public:
    explicit Scope(Registers& registers) : registers_(registers), saved_(registers.files_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { registers_.files_ = saved_; }

   private:
    Registers& registers_;
    Files saved_;
  };

  /// The registers that a kernel starts with are taken.
  Registers(isa::Target target, int waves);

  isa::Operand sgpr(int count = 1);
  isa::Operand vgpr(int count = 1);
  /// Allocates registers for MFMA results, taking AGPRs while they last.
  isa::Operand accumulator(int count);
  /// Allocates registers that only memory instructions and MFMAs touch, taking VGPRs while they last.
  isa::Operand data(int count);

  /// The most that were ever in use.
  int sgprs() const { return peak_[kScalar]; }
  int vgprs() const { return peak_[kVector]; }
  int agprs() const { return peak_[kAccumulator]; }
  /// VGPRs that can be taken without raising the peak.
  int spare_vgprs() const { return vgprs() - files_[kVector].top; }
  /// VGPRs that can be taken at all.
  int free_vgprs() const;

  /// The limit on VGPRs, that on AGPRs too, and the limit on their sum.
  int file_limit() const;
  int total_limit() const { return total_limit_; }
  bool fits() const;

 private:
  enum Kind { kScalar, kVector, kAccumulator };

  int take(Kind kind, int count);
  bool has_room(Kind kind, int count) const;

  bool unified_;  ///< VGPRs and AGPRs share one file, and either serves memory instructions and MFMAs
  int total_limit_;
  Files files_;
  std::array<int, 3> peak_;
};

}  // namespace wavesim::kernels
