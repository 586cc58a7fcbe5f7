#pragma once

#include <nlohmann/json.hpp>

#include "kernels/generate.h"
#include "kernels/reference.h"
#include "kernels/schedule_plan.h"
#include "sim/exec/numeric.h"
#include "tests/kernels/random_gemm.h"

namespace wavesim::kernels::fixtures {

inline Choice choose(const GemmCase& gemm) {
  const Json kernel = parse_json(gemm.kernel);
  const KernelRequest request =
      kernel.is_null() ? KernelRequest() : read_request(JsonReader(kernel, "kernel"), gemm.problem);
  return choose_kernel(gemm.problem, request, device_named(gemm.device));
}

inline isa::Job build_job(const GemmCase& gemm, scheduler::Policy policy = scheduler::Policy::sia3) {
  const Choice choice = choose(gemm);
  const Plan plan = choice.plan();
  return kernels::bind(plan, schedule_plan(plan, device_named(gemm.device), {.policy = policy}).programs,
                       choice.values);
}

/// Runs the job on `contents`, with every load landing as late as its wait allows.
inline void run(const isa::Job& job, Contents& contents, bool reverse_waves = false) {
  std::vector<std::span<std::uint8_t>> memory;
  for (const isa::Buffer& buffer : job.buffers) memory.emplace_back(contents.at(buffer.name));
  sim::run_job(job, memory, {.late_loads = true, .reverse_waves = reverse_waves});
}

/// What is wrong with the results; empty if nothing is. An access outside the buffers throws.
inline std::string fault_of(const GemmCase& gemm, const isa::Job& job, bool reverse_waves = false) {
  const isa::Target target = device_named(gemm.device).target();
  const kernels::GemmProblem& problem = gemm.problem;
  Contents contents = seeded_contents(problem, job.buffers, target);
  run(job, contents, reverse_waves);
  const Comparison comparison = compare_with_reference(problem, contents, target);
  if (!comparison.ok())
    return fmt::format("{} of {} are wrong: {}", comparison.wrong, comparison.compared,
                       comparison.first_wrong);
  if (comparison.compared != problem.m * problem.n * problem.batch) return "not every result was compared";

  std::vector<std::uint8_t>& d = contents.at("d");
  const int size = isa::bits(problem.out_type) / 8;
  const std::uint8_t untouched = nan_byte(problem.out_type, target);
  kernels::GemmProblem places = problem;
  places.alpha = 0;
  for (const Expected& result : reference(places, contents, target, INT64_MAX).expected)
    std::fill_n(d.begin() + result.index * size, size, untouched);
  if (std::ranges::count(d, untouched) != std::ssize(d)) return "a gap in d was written";
  const auto flags = contents.find("flags");
  const bool raised =
      flags != contents.end() && std::ranges::count(flags->second, 0) != std::ssize(flags->second);
  return raised ? "a flag was left raised" : "";
}

}  // namespace wavesim::kernels::fixtures
