// The kernels of `measure --probes`. Sizes follow the device, so that each microbenchmark fills the chip
// and each footprint lies well inside one level of the memory system.
#include "workflows/measure.h"

namespace wavesim::workflows {
namespace {

using isa::DataType;
using Kind = kernels::MicrobenchmarkProblem::Kind;

constexpr std::int64_t kKiB = 1024, kMiB = 1024 * kKiB;

/// These lie in every device's L1, in its L2, in the Infinity Cache of those that have one, and in HBM.
constexpr std::int64_t kFootprints[] = {8 * kKiB, 2 * kMiB, 128 * kMiB, 2048 * kMiB};

struct GemmShape {
  std::int64_t m, n, k;
  bool trans_a, trans_b;
};

/// The first are bound by launch cost, the next by latency and memory, and the last by the matrix cores.
constexpr GemmShape kGemms[] = {
    {128, 128, 128, true, false},    {512, 512, 512, true, false},    {1024, 1024, 1024, false, false},
    {256, 256, 16384, true, false},  {8192, 16, 8192, true, false},   {16384, 128, 4096, true, false},
    {8192, 8192, 128, false, true},  {2048, 2048, 2048, true, false}, {3000, 5000, 1000, false, false},
    {4096, 4096, 4096, false, true}, {4096, 4096, 4096, true, false}, {8192, 8192, 8192, true, false}};

void add_microbenchmarks(std::vector<kernels::Problem>& problems, const models::Device& device) {
  const std::int64_t units = device.resources().compute_units;
  const auto add = [&](const kernels::MicrobenchmarkProblem& problem) { problems.emplace_back(problem); };
  for (const std::int64_t workgroups : {std::int64_t{1}, 64 * units}) add({Kind::launch, workgroups});
  for (const DataType type : {DataType::f16, DataType::bf16, DataType::f32, DataType::i8})
    add({Kind::mfma, units, 500, 0, type});
  add({Kind::mfma, units / 8, 500});  // These are too few to reach the power limit.
  for (const std::int64_t workgroups : {units, 2 * units}) add({Kind::lds, workgroups, 4000});
  for (const std::int64_t bytes : kFootprints) add({Kind::bandwidth, 4 * units, 255, bytes});
  for (const std::int64_t bytes : {8 * kKiB, kMiB, 16 * kMiB}) add({Kind::latency, 1, 16384, bytes});
  problems.emplace_back(kernels::MemsetProblem{.bytes = 1024 * kMiB, .value = 1});
}

}  // namespace

std::vector<Config> microbenchmark_configs(const models::Device& device) {
  std::vector<kernels::Problem> problems;
  add_microbenchmarks(problems, device);
  for (const auto& [m, n, k, trans_a, trans_b] : kGemms) {
    const DataType type = trans_a ? DataType::bf16 : DataType::f16;
    problems.emplace_back(kernels::GemmProblem{
        .m = m, .n = n, .k = k, .type = type, .out_type = type, .trans_a = trans_a, .trans_b = trans_b});
  }
  std::vector<Config> configs;
  for (const kernels::Problem& problem : problems)
    configs.push_back({.device = device, .problem = problem, .file = "--probes"});
  return configs;
}

}  // namespace wavesim::workflows
