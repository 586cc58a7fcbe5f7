#include "sim/exec/timing/coalescing.h"

#include <gmock/gmock.h>

namespace wavesim::sim {
namespace {

Lanes strided(int bytes) {
  Lanes offsets;
  for (int lane = 0; lane < kLanes; ++lane) offsets[lane] = lane * bytes;
  return offsets;
}

// The cycles are those of the gpu-strides benchmark of RRZE-HPC/gpu-benches on an MI210, whose lines have 64
// bytes.
TEST(Coalescing, StridesConflictOnTheBanksOfTheL1AsMeasured) {
  const auto cycles = [](int lane_bytes, int stride) {
    return address_cycles({strided(lane_bytes * stride), ~LaneMask{0}, 0, lane_bytes}, 64);
  };
  for (const auto& [stride, measured] : {std::pair(0, 4), {1, 4}, {4, 64}, {10, 32}, {32, 64}})
    EXPECT_EQ(cycles(4, stride), measured) << "floats at a stride of " << stride;
  for (const auto& [stride, measured] : {std::pair(1, 16), {4, 32}, {7, 16}, {32, 64}})
    EXPECT_EQ(cycles(8, stride), measured) << "doubles at a stride of " << stride;
}

TEST(Coalescing, AnAtomicAsksAgainForEachLaneThatRepeatsAnAddress) {
  const auto requests = [](int stride, LaneMask lanes) {
    const std::array<std::int64_t, 4> sectors = {0, 1, 2, 3};
    std::array<std::int64_t, 4> counts{};
    count_atomic_requests({strided(stride), lanes, 0, 4}, sectors, counts);
    return counts;
  };
  EXPECT_THAT(requests(4, ~LaneMask{0}), testing::ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(requests(0, ~LaneMask{0}), testing::ElementsAre(64, 0, 0, 0));
  EXPECT_THAT(requests(0, 1), testing::ElementsAre(1, 0, 0, 0));
}

}  // namespace
}  // namespace wavesim::sim
