// Cross-checks against published times. Those are other people's kernels, and nothing is fitted to them.
#include "tests/isa/published.h"

#include <fmt/core.h>

#include "support/parallel.h"
#include "tests/kernels/attention/runner.h"

namespace wavesim::tests {
namespace {

workflows::Config same_tiling(const isa::Row& row) {
  const auto count = [&](const char* column) { return std::stoll(row.at(column)); };
  const kernels::AttentionProblem problem{count("batch"),      count("heads_q"), count("heads_kv"),
                                          count("seq_q"),      count("seq_kv"),  count("d_qk"),
                                          count("causal") != 0};
  return config_of(row.at("device"), problem,
                   fmt::format(R"({{"tile": [{}, {}]}})", count("tile_q"), count("tile_kv")));
}

TEST(Published, AttentionWithTheSameTilingIsNearTheMeasuredTime) {
  REQUIRE_PUBLISHED_DATA();
  std::vector<isa::Row> rows = isa::published_table("attention.csv");
  std::erase_if(rows, [](const isa::Row& row) { return row.at("tile_q").empty(); });
  std::vector<double> errors(rows.size());
  parallel_for(rows.size(), [&](std::size_t i) {
    errors[i] = simulated_us(same_tiling(rows[i])) / std::stod(rows[i].at("time_us")) - 1;
  });

  std::map<std::string, std::vector<double>> families;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const isa::Row& row = rows[i];
    families[fmt::format("{} {} head size {} causal {}", row.at("device"), row.at("implementation"),
                         row.at("d_qk"), row.at("causal"))]
        .push_back(errors[i]);
  }
  for (auto& [family, sorted] : families) {
    std::ranges::sort(sorted);
    const auto near = std::ranges::count_if(sorted, [](double error) { return std::abs(error) <= 0.25; });
    const double median = sorted[sorted.size() / 2];
    fmt::print("{}: {} of {} within 25%; least {:+.0f}%, median {:+.0f}%, most {:+.0f}%\n", family, near,
               sorted.size(), 100 * sorted.front(), 100 * median, 100 * sorted.back());
    // The one MI350X log has the assembly kernel below half of its speed in the MI355X logs, so it only
    // prints.
    if (family.starts_with("MI350X")) continue;
    EXPECT_LE(std::abs(median), 0.25) << family;
  }
}

TEST(Published, MemsetReachesTheMeasuredFillBandwidth) {
  REQUIRE_PUBLISHED_DATA();
  constexpr std::int64_t kBytes = std::int64_t{1} << 31;
  for (const isa::Row& row : isa::published_table("micro/stream_by_occupancy.csv")) {
    if (row.at("block_size") != "1024") continue;  // The fullest occupancy.
    const double measured = std::stod(row.at("fill_gb_s"));
    const double simulated =
        kBytes / simulated_us(config_of(row.at("device"), kernels::MemsetProblem{kBytes})) / 1000;
    fmt::print("{}: {:.0f} GB/s simulated, {:.0f} measured\n", row.at("device"), simulated, measured);
    EXPECT_NEAR(simulated / measured, 1, 0.1) << row.at("device");
  }
}

}  // namespace
}  // namespace wavesim::tests
