#include "sim/exec/fast_forward/snapshot.h"

#include <algorithm>

namespace wavesim::sim {

void RegisterValues::take(const Registers& registers, std::span<const isa::Reg> list) {
  scalars_ = registers.scalars;
  vectors_.clear();
  for (const isa::Reg reg : list) {
    if (reg >= isa::kFirstVgpr) vectors_.push_back({registers.vector(reg), registers.known(reg)});
  }
}

void RegisterValues::restore(Registers& registers, std::span<const isa::Reg> list) const {
  auto vector = vectors_.begin();
  for (const isa::Reg reg : list) {
    if (reg < isa::kFirstVgpr) {
      registers.set_scalar(reg, {scalars_.bits[reg], scalars_.known[reg]});
    } else {
      registers.set_vector(reg, vector->value, kAllLanes, vector->known);
      ++vector;
    }
  }
  registers.scalars.active = scalars_.active;
  registers.scalars.last_known_exec = scalars_.last_known_exec;
}

bool RegisterValues::held_by(const Registers& registers, std::span<const isa::Reg> list) const {
  const ScalarFile& now = registers.scalars;
  auto vector = vectors_.begin();
  const auto holds = [&](isa::Reg reg) {
    if (reg < isa::kFirstVgpr)
      return now.bits[reg] == scalars_.bits[reg] && now.known[reg] == scalars_.known[reg];
    const VectorValue& kept = *vector++;
    return registers.known(reg) == kept.known && (kept.known == 0 || registers.vector(reg) == kept.value);
  };
  return now.active == scalars_.active && now.last_known_exec == scalars_.last_known_exec &&
         std::ranges::all_of(list, holds);
}

std::uint64_t hash_of(const Registers& registers, std::span<const isa::Reg> list) {
  std::uint64_t hash = 0;
  const auto mix = [&](std::uint64_t bits) { hash = (std::rotl(hash, 23) ^ bits) * 0x9e3779b97f4a7c15; };
  for (const isa::Reg reg : list) {
    if (reg < isa::kFirstVgpr) {
      mix(registers.scalar(reg).bits);
    } else {
      for_each_lane(registers.known(reg), [&](int lane) { mix(registers.vector(reg)[lane]); });
    }
  }
  return hash;
}

void Snapshot::take(const Wave& wave) {
  scalars_ = wave.registers.scalars;
  position_ = wave.position;
  vectors_.clear();
  for (const isa::Reg reg : written_)
    vectors_.push_back({wave.registers.vector(reg), wave.registers.known(reg)});
}

void Snapshot::restore(Wave& wave) const {
  wave.registers.scalars = scalars_;
  wave.position = position_;
  for (std::size_t i = 0; i < written_.size(); ++i) {
    wave.registers.set_vector(written_[i], vectors_[i].value, kAllLanes, vectors_[i].known);
  }
}

bool Snapshot::extrapolate(const Snapshot& earlier, Wave& wave, std::uint32_t steps) const {
  std::uint32_t bends = 0;
  const auto advance = [&](std::uint32_t a, std::uint32_t b, std::uint32_t& value) {
    bends |= (value - b) ^ (b - a);
    value += (b - a) * steps;
  };
  ScalarFile& now = wave.registers.scalars;
  if (now.known != scalars_.known || now.known != earlier.scalars_.known || now.active != scalars_.active ||
      now.active != earlier.scalars_.active) {
    return false;
  }
  for (std::size_t reg = 0; reg < now.bits.size(); ++reg) {
    if (now.known[reg]) advance(earlier.scalars_.bits[reg], scalars_.bits[reg], now.bits[reg]);
  }
  for (std::size_t i = 0; i < written_.size(); ++i) {
    const LaneMask known = wave.registers.known(written_[i]);
    if (known != vectors_[i].known || known != earlier.vectors_[i].known) return false;
    Lanes& value = wave.registers.overwrite(written_[i], known, known);
    for_each_lane(known, [&](int lane) {
      advance(earlier.vectors_[i].value[lane], vectors_[i].value[lane], value[lane]);
    });
  }
  wave.position.tally.add(wave.position.tally.since(position_.tally), steps);
  return bends == 0;
}

}  // namespace wavesim::sim
