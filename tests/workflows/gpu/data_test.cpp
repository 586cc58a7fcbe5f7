// What buffers hold steers a launch, and what a launch leaves in them and in the caches steers the next.

#include "tests/support/expect_error.h"
#include "tests/workflows/gpu/fixture.h"
#include "workflows/check.h"

namespace wavesim::workflows {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kDataKernels = "tests/data/kernels/data.hip";
constexpr int kLineBytes = 128;
/// What a workgroup moves with a dword for each work-item.
constexpr double kRowBytes = 1024;
// Grids of these sizes are too large for the default mode to run whole.
constexpr int kRows = 320, kGrid = 4096;
constexpr int kPitch = 40;

std::string integers(int count, std::string_view members) {
  return fmt::format(R"({{"bytes": {}, "type": "i32"{}{}}})", 4 * count, members.empty() ? "" : ", ",
                     members);
}

Json ragged_rows(std::string_view lengths, int rows = kRows) {
  return launch_of(kDataKernels, "ragged_rows", rows,
                   fmt::format(R"("lengths": {}, "in": {}, "out": {})", integers(rows, lengths),
                               rows * kPitch * 1024, rows * 1024),
                   fmt::format(R"("lengths", "in", "out", {})", kPitch));
}

/// `in` has room for indices that go up by two.
Json gather(std::string_view index, int grid = kGrid) {
  return launch_of(kDataKernels, "gather", grid,
                   fmt::format(R"("index": {}, "in": {}, "out": {})", integers(grid * 256, index),
                               grid * 2048, grid * 1024),
                   R"("index", "in", "out")");
}

Json store_above(double threshold, std::string_view data = "") {
  return launch_of(kDataKernels, "store_above", kGrid,
                   fmt::format(R"("in": {{"bytes": {0}{1}}}, "out": {0})", kGrid * 1024, data),
                   fmt::format(R"("in", "out", {:.2f})", threshold));
}

Json copy_of(std::string_view from, std::string_view to, int grid = kGrid) {
  return launch_of(kDataKernels, "copy", grid,
                   fmt::format(R"("{}": {}, "{}": {})", from, grid * 1024, to, grid * 1024),
                   fmt::format(R"("{}", "{}")", from, to));
}

Json indexed_gather(int step, int grid) {
  return Json::array({launch_of(kDataKernels, "make_index", grid, R"("index": )" + integers(grid * 256, ""),
                                fmt::format(R"("index", {})", step)),
                      gather("", grid)});
}

/// The parameter is whether to run with --exact.
class InBothModes : public testing::TestWithParam<bool> {
 protected:
  static sim::GpuResult run(const Json& launch, const std::vector<std::string>& settings = {}) {
    return gpu_result(input_of(launch, settings), GetParam());
  }
  static sim::LaunchResult last_of(const Json& launch, const std::vector<std::string>& settings = {}) {
    return run(launch, settings).launches.back();
  }
  /// Only the default mode may estimate a count.
  static auto is(double bytes) { return is_within(GetParam() ? 0 : 0.02, bytes); }
};
INSTANTIATE_TEST_SUITE_P(Data, InBothModes, testing::Bool(),
                         [](const auto& info) { return info.param ? "exact" : "sampled"; });

TEST_P(InBothModes, TripCountsFollowData) {
  const sim::LaunchResult launch = last_of(ragged_rows(R"("data": [3, 40, 0, 21, 16])"));
  EXPECT_THAT(traffic_of(launch, "in", kL1).read_bytes, is(kRows * 16 * kRowBytes));
  EXPECT_EQ(launch.extent.whole, GetParam());
}

TEST_P(InBothModes, ALengthInABufferTakesAsLongAsOneInAnArgument) {
  Json twin = ragged_rows("");
  twin["kernel"] = "even_rows";
  twin["args"][0] = 32;
  EXPECT_THAT(last_of(ragged_rows(R"("data": 32)")).time_us, is_within(0.05, last_of(twin).time_us));
}

TEST_P(InBothModes, AddressesFollowData) {
  const sim::LaunchResult dense = last_of(gather(R"("data": {"iota": 1})"));
  EXPECT_THAT(traffic_of(dense, "in", kHbm).read_bytes, is(kGrid * kRowBytes));
  EXPECT_EQ(dense.extent.whole, GetParam());
  const sim::LaunchResult strided = last_of(gather(R"("data": {"iota": 2})"));
  EXPECT_THAT(traffic_of(strided, "in", kHbm).read_bytes, is(2 * kGrid * kRowBytes));
}

TEST_P(InBothModes, AZeroedBufferHoldsData) {
  const sim::LaunchResult rows = last_of(ragged_rows(R"("role": "zeroed")"));
  EXPECT_EQ(traffic_of(rows, "in", kL1).read_bytes, 0);
  EXPECT_THAT(traffic_of(rows, "out", kL1).written_bytes, is(kRows * kRowBytes));
  // Every wave asks for the first line alone.
  const sim::LaunchResult first_line = last_of(gather(R"("role": "zeroed")"));
  EXPECT_THAT(traffic_of(first_line, "in", kL1).read_bytes, is(kGrid * 4 * kLineBytes));
  EXPECT_LT(traffic_of(first_line, "in", kHbm).read_bytes, 0.01 * kGrid * kRowBytes);
}

TEST_P(InBothModes, ARefusalNamesOnlyTheBufferThatLacksData) {
  EXPECT_INPUT_ERROR(run(ragged_rows("")), "depends on buffer 'lengths', which holds no data");
  EXPECT_INPUT_ERROR(run(gather("")), "depends on buffer 'index', which holds no data");
  EXPECT_INPUT_ERROR(run(gather(""), {"conditions.init=zero"}), "depends on buffer 'index'");
}

/// A loop runs as often as `count` says, once an earlier launch has set that in one workgroup and iteration.
Json set_then_read(int workgroup, int iteration, std::string_view data = R"("data": 1)") {
  return Json::array({launch_of(kDataKernels, "set_once", 200, R"("count": )" + integers(1, data),
                                fmt::format(R"("count", {}, {}, 100, 30)", workgroup, iteration)),
                      launch_of(kDataKernels, "rare_row", 200,
                                fmt::format(R"("count": {}, "in": {}, "out": 204800)", integers(1, data),
                                            200 * kPitch * 1024),
                                fmt::format(R"("count", "in", "out", {}, 37)", kPitch))});
}

TEST_P(InBothModes, AStoreInAnyWorkgroupOrIterationReachesTheNextLaunch) {
  for (const auto& [workgroup, iteration] : {std::pair(0, 0), {37, 0}, {0, 50}, {101, 77}})
    EXPECT_EQ(traffic_of(last_of(set_then_read(workgroup, iteration)), "in", kL1).read_bytes, 30 * kRowBytes);
  EXPECT_EQ(traffic_of(last_of(set_then_read(200, 0)), "in", kL1).read_bytes, kRowBytes);
}

TEST_P(InBothModes, OneWorkgroupsWantOfDataIsRefused) {
  EXPECT_INPUT_ERROR(run(set_then_read(0, 0, "")[1]), "depends on buffer 'count', which holds no data");
}

TEST_P(InBothModes, ALoopWithSeveralExitsNeedsNoAssumption) {
  const sim::GpuResult result = run(launch_of("bench/agreement/divergent.hip", "mandelbrot", {4, 4},
                                              R"("picture": 16384)", R"("picture", 64, 100)"),
                                    {"launch.workgroup=16x16"});
  EXPECT_THAT(result.assumptions, IsEmpty());
}

TEST_P(InBothModes, AGuardedStoreFollowsSeededValuesOrZeros) {
  const auto stored = [](const sim::GpuResult& result) {
    return traffic_of(result.launches.at(0), "out", kL1).written_bytes / (kGrid * kRowBytes);
  };
  const sim::GpuResult seeded = run(store_above(0));
  EXPECT_NEAR(stored(seeded), 0.5, 0.03);
  EXPECT_THAT(seeded.assumptions, Contains(HasSubstr("random values in 'in'")));
  EXPECT_EQ(stored(run(store_above(1000))), 0);

  const sim::GpuResult zeros = run(store_above(0), {"conditions.init=zero"});
  EXPECT_EQ(stored(zeros), 0);
  EXPECT_THAT(zeros.assumptions, Contains(HasSubstr("zeros in 'in'")));
  EXPECT_THAT(stored(run(store_above(-0.5), {"conditions.init=zero"})), is(1));
}

TEST_P(InBothModes, AGuardedStoreFollowsGivenData) {
  const sim::GpuResult result = run(store_above(0.5, R"(, "data": [0.0, 1.0, 0.25, 0.5])"));
  EXPECT_THAT(traffic_of(result.launches.at(0), "out", kL1).written_bytes, is(kGrid * kRowBytes / 4));
  EXPECT_THAT(result.assumptions, Not(Contains(HasSubstr("for want of"))));
}

TEST_P(InBothModes, TrafficIsSplitByBuffer) {
  // The table of 16 KiB fits each L1, and the other two buffers stream.
  const sim::LaunchResult launch = last_of(gather(R"("data": {"uniform": [0, 4096]})"));
  ASSERT_EQ(launch.buffers.size(), 3);
  EXPECT_THAT(traffic_of(launch, "index", kHbm).read_bytes, is(kGrid * kRowBytes));
  EXPECT_NEAR(traffic_of(launch, "index", kL2).hit_rate.value(), 0, 0.02);
  EXPECT_EQ(traffic_of(launch, "index", kL1).written_bytes, 0);
  EXPECT_GT(traffic_of(launch, "in", kL1).hit_rate.value(), 0.8);
  EXPECT_GT(traffic_of(launch, "in", kL2).hit_rate.value(), 0.9);
  EXPECT_THAT(traffic_of(launch, "out", kL2).written_bytes, is(kGrid * kRowBytes));
  EXPECT_EQ(traffic_of(launch, "out", kL1).hit_rate, std::nullopt);
  for (const int level : {kL1, kL2, kMall, kHbm}) {
    double read = 0, written = 0;
    for (const sim::BufferTraffic& buffer : launch.buffers) {
      read += buffer.levels[level].read_bytes;
      written += buffer.levels[level].written_bytes;
    }
    EXPECT_NEAR(read, launch.levels[level].read_bytes, 1) << level;
    EXPECT_NEAR(written, launch.levels[level].written_bytes, 1) << level;
  }
}

TEST_P(InBothModes, ALaunchHitsWhatEarlierOnesLeftInTheCaches) {
  const sim::GpuResult result =
      run(Json::array({copy_of("a", "b"), copy_of("b", "c"), copy_of("a", "d"), copy_of("e", "f")}));
  const std::vector<sim::LaunchResult>& launches = result.launches;
  ASSERT_EQ(launches.size(), 4);
  EXPECT_THAT(traffic_of(launches[0], "a", kHbm).read_bytes, is(kGrid * kRowBytes));
  EXPECT_NEAR(traffic_of(launches[1], "b", kMall).hit_rate.value(), 1, 0.02);
  EXPECT_NEAR(traffic_of(launches[2], "a", kMall).hit_rate.value(), 1, 0.02);
  EXPECT_EQ(traffic_of(launches[1], "b", kL2).hit_rate.value(), 0);
  EXPECT_THAT(traffic_of(launches[3], "e", kHbm).read_bytes, is(kGrid * kRowBytes));
  EXPECT_LT(launches[1].cycles, launches[0].cycles);
}

TEST_P(InBothModes, TheL2OfAChipWithOneXcdOutlastsALaunch) {
  const sim::LaunchResult second =
      last_of(Json::array({copy_of("a", "b", 1024), copy_of("b", "c", 1024)}), {"resources.xcds=1"});
  EXPECT_NEAR(traffic_of(second, "b", kL2).hit_rate.value(), 1, 0.02);
}

TEST_P(InBothModes, AnIndexThatAnEarlierLaunchComputesIsFollowed) {
  constexpr int kSmallerGrid = kGrid / 2;
  for (const int step : {1, 2}) {
    EXPECT_THAT(traffic_of(last_of(indexed_gather(step, kSmallerGrid)), "in", kHbm).read_bytes,
                is(step * kSmallerGrid * kRowBytes));
  }
}

TEST_P(InBothModes, AnIndexThatIsCopiedFromABufferWithoutDataIsRefused) {
  Json launches = Json::array({copy_of("source", "index", 4), gather("", 4)});
  launches[1]["buffers"].erase("index");
  EXPECT_INPUT_ERROR(run(launches), "depends on buffer 'index', which an earlier launch computes");
}

sim::Verdict verdict_on(const Json& launch) { return check_job(input_of(launch)); }

auto one_overrun_of(const std::string& buffer) {
  return testing::ElementsAre(AllOf(testing::Property(&sim::Finding::kind, sim::Finding::Kind::bounds),
                                    testing::Field(&sim::Finding::message, HasSubstr(buffer))));
}

TEST(CheckWithData, FollowsTripCounts) {
  const sim::Verdict fitting = verdict_on(ragged_rows(R"("data": [3, 40])", 2));
  EXPECT_THAT(fitting.findings, IsEmpty());
  EXPECT_THAT(fitting.unchecked, IsEmpty());
  EXPECT_THAT(verdict_on(ragged_rows(R"("data": [3, 41])", 2)).findings, one_overrun_of("in + 81920"));
}

TEST(CheckWithData, FollowsAddresses) {
  for (const char* index : {R"("data": [0, 1023])", R"("role": "zeroed")"}) {
    const sim::Verdict fitting = verdict_on(gather(index, 2));
    EXPECT_THAT(fitting.findings, IsEmpty()) << index;
    EXPECT_THAT(fitting.unchecked, IsEmpty()) << index;
  }
  EXPECT_THAT(verdict_on(gather(R"("data": [0, 1024])", 2)).findings, one_overrun_of("in + 4096"));
}

TEST(CheckWithData, ListsABufferWithoutDataAsUnchecked) {
  const sim::Verdict verdict = verdict_on(gather("", 2));
  EXPECT_THAT(verdict.findings, IsEmpty());
  EXPECT_THAT(verdict.unchecked, Contains(HasSubstr("'index'")));
}

TEST(CheckWithData, DoesNotPassOverAnIndexThatAnEarlierLaunchComputes) {
  const sim::Verdict verdict = verdict_on(indexed_gather(3, 2));
  EXPECT_THAT(verdict.unchecked, Contains(HasSubstr("'index'")));
}

}  // namespace
}  // namespace wavesim::workflows
