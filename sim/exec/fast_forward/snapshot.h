#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/exec/state/wave.h"

namespace wavesim::sim {

struct VectorValue {
  Lanes value;
  LaneMask known = 0;
};

/// The values of some registers, and the lanes that run. Each call takes the same list of registers.
class RegisterValues {
 public:
  void take(const Registers& registers, std::span<const isa::Reg> list);
  void restore(Registers& registers, std::span<const isa::Reg> list) const;
  bool held_by(const Registers& registers, std::span<const isa::Reg> list) const;

 private:
  ScalarFile scalars_;
  std::vector<VectorValue> vectors_;
};

/// A hash of the registers' known bits.
std::uint64_t hash_of(const Registers& registers, std::span<const isa::Reg> list);

/// All of a wave that fast-forwarded iterations of one loop can change.
class Snapshot {
 public:
  /// `written` lists the vector registers that the iterations may write.
  Snapshot(const Wave& wave, std::span<const isa::Reg> written) : written_(written) { take(wave); }

  void take(const Wave& wave);
  void restore(Wave& wave) const;
  /// If the known values in `earlier`, in this and in the wave lie on a line, moves the wave's `steps`
  /// further along it. If not, returns false and leaves garbage.
  bool extrapolate(const Snapshot& earlier, Wave& wave, std::uint32_t steps) const;

 private:
  std::span<const isa::Reg> written_;
  ScalarFile scalars_;
  std::vector<VectorValue> vectors_;
  Position position_;
};

}  // namespace wavesim::sim
