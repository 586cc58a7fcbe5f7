#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/hip/prepare.h"
#include "workflows/input/build.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::workflows {

struct MeasureRequest {
  std::vector<std::filesystem::path> configs;
  Overrides overrides;
  bool probes = false;  ///< adds `microbenchmark_configs` for the device that `overrides` names
  std::filesystem::path table = "timings.csv";
  kernels::hip::Settings settings;
  kernels::hip::Initialization initialization = kernels::hip::Initialization::hpl;
  std::vector<std::string> uncached;  ///< GEMM operands, beside those that a config lists
  Progress progress;
};

struct Measured {
  std::string problem;
  timings::Timing row;  ///< has a `fault`, and is not in the table, if the kernel failed or was wrong
  double operations = 0;
};

/// Validates and times each kernel, and appends its row to the table as soon as it is done.
/// Throws InputError, or ToolError without a compiler, the HIP runtime or the configs' GPU.
std::vector<Measured> measure(const MeasureRequest& request);

/// Lists kernels whose times together determine a device model: microbenchmarks, then a spread of GEMMs.
std::vector<Config> microbenchmark_configs(const models::Device& device);

struct TaskOptions {
  kernels::hip::SourceOptions source;
  kernels::hip::Initialization initialization = kernels::hip::Initialization::hpl;
  /// A problem whose buffers take more than this is validated on its reduced problem.
  std::uint64_t validated_bytes = 0;
};

kernels::hip::Task measuring_task(const Config& config, const Build& built, const TaskOptions& options);

/// A timing table's row without a time, from which `compare` rebuilds exactly this kernel.
timings::Timing row_of(const Config& config, const Build& built);

}  // namespace wavesim::workflows
