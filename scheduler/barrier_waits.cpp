#include "scheduler/barrier_waits.h"

#include <bit>

#include "isa/analysis/control_flow.h"
#include "scheduler/dependences.h"

namespace wavesim::scheduler {

namespace {

/// A mask has the regions read in its low half and the regions written in its high half.
constexpr int kHalf = 32;
constexpr std::uint64_t kWrites = ~std::uint64_t{0} << kHalf;

/// The accesses that can follow a point: before the next barrier, and before the one after it.
struct Upcoming {
  std::uint64_t near = 0, far = 0;

  Upcoming operator|(Upcoming other) const { return {near | other.near, far | other.far}; }
  bool operator==(const Upcoming&) const = default;
};

/// Returns, for each instruction, the accesses that can follow the point just before it.
std::vector<Upcoming> upcoming_accesses(const isa::Program& program, std::span<const Sharing> sharing,
                                        std::span<const std::uint64_t> masks) {
  std::vector<Upcoming> upcoming(masks.size() + 1);
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = static_cast<int>(masks.size()) - 1; i >= 0; --i) {
      const isa::Instruction& instruction = program.instructions[i];
      Upcoming here{masks[i], masks[i]};
      if (instruction.target != isa::Instruction::kNoTarget) here = here | upcoming[instruction.target];
      if (isa::falls_through(instruction)) here = here | upcoming[i + 1];
      if (instruction.has(isa::Trait::barrier) && sharing[i].barrier != Sharing::Barrier::offset)
        here = {0, here.near};
      changed |= here != upcoming[i];
      upcoming[i] = here;
    }
  }
  return upcoming;
}

}  // namespace

std::vector<std::uint64_t> wait_masks(const isa::Program& program, std::span<const Sharing> sharing,
                                      bool staggered) {
  std::vector<std::uint64_t> masks(sharing.size());
  for (std::size_t i = 0; i < masks.size(); ++i) {
    const std::uint64_t regions = sharing[i].regions;
    if (regions != 0) masks[i] = writes_lds(program.instructions[i]) ? regions << kHalf : regions;
  }
  const std::vector<Upcoming> upcoming = upcoming_accesses(program, sharing, masks);
  for (std::size_t i = 0; i < masks.size(); ++i) {
    if (!program.instructions[i].has(isa::Trait::barrier)) continue;
    const std::uint64_t ahead = staggered ? upcoming[i + 1].far : upcoming[i + 1].near;
    masks[i] =
        std::rotl(ahead, kHalf) | (sharing[i].barrier == Sharing::Barrier::plain ? ahead & kWrites : 0);
  }
  return masks;
}

}  // namespace wavesim::scheduler
