#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "sim/gpu/gpu.h"
#include "workflows/input/build.h"

namespace wavesim::workflows {
namespace {

TEST(MemsetBandwidth, MatchesPublishedFillRates) {
  // GB/s of the fill kernel at full occupancy in RRZE-HPC/gpu-benches, gpu-stream.
  for (const auto& [device, measured] :
       {std::pair("mi100", 793), {"mi210", 1511}, {"mi300a", 3069}, {"mi300x", 4801}}) {
    const Config config = read_config(parse_json(
        fmt::format(R"({{"device": "{}", "problem": {{"op": "memset", "bytes": 1e9}}}})", device)));
    const double gb_per_s =
        1e6 / sim::simulate_job(build(config).job, config.device, config.conditions).time_us;
    RecordProperty(device, static_cast<int>(gb_per_s));
    EXPECT_NEAR(gb_per_s / measured, 1, 0.1) << device;
  }
}

}  // namespace
}  // namespace wavesim::workflows
