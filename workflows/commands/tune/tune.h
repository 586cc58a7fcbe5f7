#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "workflows/commands/tune/cluster.h"
#include "workflows/commands/tune/ranking.h"

namespace wavesim::workflows {

struct TuneRequest {
  std::filesystem::path path;  ///< a config, or a table or log of problems
  Overrides overrides;
  std::size_t kernels = 10;                       ///< how many to rank for each problem
  std::optional<std::filesystem::path> baseline;  ///< measured times of a library's kernels
  Progress progress;
};

/// The result for one problem.
struct Tuning {
  enum class Verdict : std::uint8_t { no_baseline, faster, slower, within_error };

  int line = 0;  ///< the row's line in the table; 0 for a config
  std::string problem, device;
  Ranking ranking;  ///< empty if the row has a fault
  std::string fault;
  double error_percent = 0;  ///< the device model's error on measured kernels; 0 if that is unknown
  std::string accuracy;
  double baseline_us = 0;  ///< the library's fastest time for this problem
  Verdict verdict = Verdict::no_baseline;
};

/// Calls `finished` for each problem, in order, as soon as it is tuned. With a cluster, each process tunes
/// its share, and only rank 0 hears the results. A problem that a table repeats is tuned once.
void tune(const TuneRequest& request, const std::function<void(const Tuning&)>& finished,
          Cluster* cluster = nullptr);

}  // namespace wavesim::workflows
