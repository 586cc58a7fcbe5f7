#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "kernels/keys.h"
#include "kernels/reference.h"
#include "sim/exec/numeric.h"
#include "sim/gpu/gpu.h"
#include "workflows/input/build.h"

namespace wavesim::tests {

/// One device of each target.
inline const std::vector<std::string> kDevices = {"mi100", "mi210", "mi300x", "mi355x"};

inline kernels::KernelRequest request_of(const kernels::Problem& problem, const std::string& kernel) {
  const Json keys = parse_json(kernel);
  return keys.is_null() ? kernels::KernelRequest()
                        : kernels::read_request(JsonReader(keys, "kernel"), problem);
}

inline workflows::Config config_of(const std::string& device, const kernels::Problem& problem,
                                   const std::string& kernel = "{}",
                                   scheduler::Policy policy = scheduler::Policy::list) {
  return {.device = models::load_device(device),
          .problem = problem,
          .kernel = request_of(problem, kernel),
          .schedule = scheduler::Options{policy}};
}

inline double simulated_us(const workflows::Config& config) {
  return sim::simulate_job(workflows::build(config).job, config.device, config.conditions).time_us;
}

/// Runs the config's job on seeded inputs, which `edit` may change, with every load landing late.
inline kernels::Contents run(const workflows::Config& config,
                             const std::function<void(kernels::Contents&)>& edit = {}) {
  const isa::Job job = workflows::build(config).job;
  kernels::Contents contents = kernels::seeded_contents(*config.problem, job.buffers, config.device.target());
  if (edit) edit(contents);
  std::vector<std::span<std::uint8_t>> memory;
  for (const isa::Buffer& buffer : job.buffers) memory.emplace_back(contents.at(buffer.name));
  sim::run_job(job, memory, {.late_loads = true});
  return contents;
}

inline void expect_right(const workflows::Config& config,
                         const std::function<void(kernels::Contents&)>& edit = {}) {
  const auto result =
      kernels::compare_with_reference(*config.problem, run(config, edit), config.device.target());
  EXPECT_TRUE(result.ok()) << workflows::to_json(config).dump() << ": " << result.first_wrong;
}

}  // namespace wavesim::tests
