#pragma once

#include <cstdint>
#include <vector>

namespace wavesim::sim {

/// What a stretch of execution amounts to, going by its instructions alone. Every member is a sum.
struct Work {
  std::uint64_t path = 0;  ///< a hash, equal for stretches that run each instruction equally often
  std::int64_t instructions = 0;
  std::int64_t mfma_cycles = 0;
  std::int64_t valu_instructions = 0;
  std::int64_t accesses = 0;  ///< instructions with a footprint
  std::int64_t span = 0;      ///< a rough count of the cycles that a wave would take alone

  void add(const Work& other, std::int64_t times = 1) {
    path += other.path * static_cast<std::uint64_t>(times);
    instructions += other.instructions * times;
    mfma_cycles += other.mfma_cycles * times;
    valu_instructions += other.valu_instructions * times;
    accesses += other.accesses * times;
    span += other.span * times;
  }
};

/// The work of a wave so far, fast-forwarded iterations included.
struct Tally : Work {
  std::vector<std::int64_t> visits;  ///< by block; empty unless they are wanted

  void add(const Tally& other, std::int64_t times = 1) {
    Work::add(other, times);
    for (std::size_t block = 0; block < visits.size(); ++block) visits[block] += other.visits[block] * times;
  }
  Tally since(const Tally& earlier) const {
    Tally difference = *this;
    difference.add(earlier, -1);
    return difference;
  }
};

}  // namespace wavesim::sim
