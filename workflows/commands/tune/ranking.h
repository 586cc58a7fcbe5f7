#pragma once

#include <string>
#include <vector>

#include "workflows/config/config.h"
#include "workflows/progress.h"

namespace wavesim::workflows {

/// A kernel and its simulated time.
struct Ranked {
  std::string kernel, details;  ///< the two parts of its kernels::KernelLabel
  std::string schedule;         ///< the policy that ordered its loop
  double time_us = 0;
  double tflops = 0;
  double mfma_utilization = 0;  ///< the mean over the whole launch
  std::string config;           ///< the pinned config, as the text of a file
};

struct Ranking {
  std::vector<Ranked> kernels;  ///< fastest first; the best of each tile, wave grid and way of splitting K
  int simulated = 0;
  double own_time_us = 0;  ///< the time of the config's own kernel and schedule; 0 if they do not fit
};

/// Times promising kernels for the config's problem, improves the best one option at a time, and then
/// searches the schedules of the leaders. Throws InputError if no kernel serves the problem.
Ranking rank_kernels(const Config& config, std::size_t count, const Progress& progress);

}  // namespace wavesim::workflows
