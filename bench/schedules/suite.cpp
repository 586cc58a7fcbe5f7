// How much `search` wins on forty kernels, ten for each target. Every figure is simulated.
// Usage: schedule_suite [TEXT], for only the rows whose label holds TEXT.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <nlohmann/json.hpp>
#include <optional>

#include "scheduler/costs.h"
#include "sim/gpu/gpu.h"
#include "workflows/input/build.h"

namespace wavesim {
namespace {

struct Row {
  const char* name;
  const char* problem;
  const char* kernel;
};

constexpr const char* kF16Tn =
    R"({"op": "gemm", "m": 8192, "n": 8192, "k": 8192, "type": "f16", "trans": "TN"})";

constexpr std::array kDevices = {"mi100", "mi210", "mi300x", "mi355x"};
constexpr std::array<Row, 10> kRows = {{
    {"256x256", kF16Tn, R"({"tile": [256, 256, 32], "waves": [2, 2]})"},
    {"256x128", kF16Tn, R"({"tile": [256, 128, 64], "waves": [2, 2]})"},
    {"256x128 8 waves", kF16Tn, R"({"tile": [256, 128, 64], "waves": [4, 2]})"},
    {"192x192 prefetch 1", kF16Tn, R"({"tile": [192, 192, 64], "waves": [2, 2], "prefetch_global": 1})"},
    {"128x128", kF16Tn, R"({"tile": [128, 128, 64], "waves": [2, 2]})"},
    {"bf16 NN", R"({"op": "gemm", "m": 8192, "n": 8192, "k": 4096, "type": "bf16", "trans": "NN"})",
     R"({"tile": [256, 192, 64], "waves": [2, 2]})"},
    {"f16 NT", R"({"op": "gemm", "m": 8192, "n": 8192, "k": 4096, "type": "f16", "trans": "NT"})",
     R"({"tile": [256, 128, 64], "waves": [2, 2]})"},
    {"f32 NT", R"({"op": "gemm", "m": 4096, "n": 4096, "k": 4096, "type": "f32", "trans": "NT"})",
     R"({"tile": [256, 128, 32], "waves": [2, 2]})"},
    {"i8 TN", R"({"op": "gemm", "m": 8192, "n": 8192, "k": 8192, "type": "i8", "trans": "TN"})",
     R"({"tile": [256, 192, 128], "waves": [2, 2]})"},
    {"attention",
     R"({"op": "attention", "batch": 4, "heads": 32, "seq_q": 4096, "seq_kv": 4096, "head_dim": 128, "type": "f16"})",
     "{}"},
}};

/// The most MFMA use that the busiest resource allows: the VALU, the LDS, the address unit or a level of
/// memory.
double resource_bound(const workflows::Config& config, const workflows::Build& built) {
  const scheduler::Source& source = built.kernels->plan.kernels[built.kernels->main].source;
  scheduler::Cost total;
  for (const scheduler::Operation& operation : source.loop->operations) {
    total.add(scheduler::cost_of(operation, 1, config.device, source.waves));
  }
  double bound = static_cast<double>(total.on(scheduler::Resource::matrix)) / std::ranges::max(total.busy);
  const sim::LaunchResult launch =
      sim::simulate_job(built.job, config.device, config.conditions).launches.front();
  for (const sim::LevelTraffic& level : launch.levels)
    bound = std::min(bound, launch.mfma_utilization / level.utilization);
  return bound;
}

/// Prints a row, and returns the share of sia3's idle cycles above the bound that the search removes; nothing
/// if sia3 is at the bound.
std::optional<double> run_row(const std::string& label, const char* device, const Row& row, int& slower) {
  const workflows::Config config = workflows::read_config({{"device", device},
                                                           {"problem", parse_json(row.problem)},
                                                           {"kernel", parse_json(row.kernel)},
                                                           {"schedule", {{"policy", "search"}}}});
  const std::clock_t start = std::clock();
  const workflows::Build built = workflows::build(config);
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  const workflows::SearchGain& gain = built.kernels->gain.value();
  const auto use_of = [&](const char* policy) {
    return std::ranges::find(gain.rivals, policy, &workflows::LoopTiming::schedule)->mfma_utilization;
  };
  const double bound = resource_bound(config, built);
  const double found = gain.found.mfma_utilization;
  // The inverse of MFMA use is the loop's cycles for each cycle of matrix work.
  const double above = 1 / use_of("sia3") - 1 / bound;
  const auto removed =
      above < 0.001 ? std::nullopt : std::optional(std::min((1 / use_of("sia3") - 1 / found) / above, 1.0));
  if (gain.found.time_us > gain.rivals.front().time_us) ++slower;
  fmt::print("{:<28}{:6.1f}{:6.1f}{:8.1f}{:7.1f}{:>9}  {:<9}{:+7.1f}{:8}{:7.1f}\n", label,
             100 * use_of("sia3"), 100 * use_of("list"), 100 * found, 100 * bound,
             removed ? fmt::format("{:.0f}", 100 * *removed) : "-", gain.rivals.front().schedule,
             100 * (gain.found.time_us / gain.rivals.front().time_us - 1), gain.evaluations, seconds);
  std::fflush(stdout);
  return removed;
}

}  // namespace
}  // namespace wavesim

int main(int argc, char** argv) {
  fmt::print("{:<28}{:>6}{:>6}{:>8}{:>7}{:>9}  {:<9}{:>7}{:>8}{:>7}\n", "simulated MFMA use, %", "sia3",
             "list", "search", "bound", "removed", "runner-up", "time %", "orders", "CPU s");
  int rows = 0;
  int with_room = 0;
  int slower = 0;
  double removed = 0;
  for (const char* device : wavesim::kDevices) {
    for (const wavesim::Row& row : wavesim::kRows) {
      const std::string label = fmt::format("{} {}", device, row.name);
      if (argc > 1 && label.find(argv[1]) == std::string::npos) continue;
      const std::optional<double> share = wavesim::run_row(label, device, row, slower);
      removed += share.value_or(0);
      with_room += share ? 1 : 0;
      ++rows;
    }
  }
  fmt::print("\nsearch is slower than another policy on {} of {} kernels\n", slower, rows);
  fmt::print("on the {} where sia3 is above the bound, it removes {:.0f}% of those idle cycles on average\n",
             with_room, 100 * removed / std::max(with_room, 1));
  return slower == 0 ? 0 : 1;
}
