#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/gpu/gpu.h"
#include "workflows/input/build.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::workflows {

/// A file of timings, and what the user adds where it says nothing.
struct TableRequest {
  std::filesystem::path path;
  Overrides overrides;
  /// Rows that name no kernel take this one: a config, a Tensile name, or "default" for Wavesim's own choice.
  /// Among the kernels of a profile, a config's stands for the one that `kernel_pattern` matches.
  std::string kernel;
  std::string kernel_pattern;
  std::optional<std::filesystem::path> problems;  ///< a log of BLAS calls, for a profile
  /// Whether a row without a kernel gets the default one. Its measured time would be another kernel's.
  bool default_kernel = false;
};

/// A row and the config that rebuilds it. Without one, the row's `skipped` or `fault` says why.
struct Case {
  timings::Timing row;
  std::optional<Config> config;
  std::string device_reason;  ///< where the config's device comes from, as "named by the file"
  /// Whether the time is that of the main kernel alone, without one that sums the parts of K.
  bool is_dispatch = false;
};

struct Cases {
  timings::TimingFormat format = timings::TimingFormat::table;
  std::vector<Case> rows;  ///< in the file's order; a profile's by kernel and problem, most total time first
};

/// Throws InputError if the file as a whole lacks the device, the kernels or the problems, and says which.
Cases load_cases(const TableRequest& request);

/// A device that rows run on.
struct DeviceTaken {
  std::string name, reason;
  int rows = 0;
};

/// Lists the devices in order of their first rows.
std::vector<DeviceTaken> devices_taken(std::span<const Case> cases);

/// Lists the ways in which the build differs from the kernel and the call that the row states.
std::vector<std::string> approximations_of(const Case& entry, const Build& built);

/// Builds each case that has a config and calls `use(index, build)`, on all cores. Cases with the same code
/// share it. An InputError from either step becomes the row's fault.
void for_each_build(std::span<Case> cases, const std::function<void(std::size_t, const Build&)>& use,
                    const Progress& progress = {});

struct Prediction {
  sim::GpuResult gpu;
  std::vector<std::string> approximations;
};

/// Times each case. A row that is skipped or has a fault gets no prediction.
std::vector<std::optional<Prediction>> predict(std::span<Case> cases, bool exact,
                                               const Progress& progress = {});

}  // namespace wavesim::workflows
