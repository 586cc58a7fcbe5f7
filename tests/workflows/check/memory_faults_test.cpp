#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "isa/loader/llvm.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/text.h"
#include "tests/workflows/check/mutations.h"
#include "workflows/check.h"

namespace wavesim::workflows {
namespace {

constexpr std::array<const char*, 4> kDeviceOfTarget = {"mi100", "mi210", "mi300x", "mi355x"};

std::string causes_of(const sim::Verdict& verdict) {
  std::set<std::string> names;
  for (const sim::Finding& finding : verdict.findings) names.emplace(name(finding.cause));
  return join(std::vector(names.begin(), names.end()), " ");
}

/// The kernels of memory_faults.hip, compiled for a target.
class MemoryFaults {
 public:
  explicit MemoryFaults(isa::Target target)
      : target_(target),
        object_(folder_.write(
            "faults.hsaco", isa::compile_freestanding(read_text("isa/loader/shims/runtime.hip") +
                                                          read_text("tests/data/kernels/memory_faults.hip"),
                                                      target, {"-O2", "-std=c++20", "-fdeclspec", "-w"}))) {}

  Input launch(const std::string& kernel, int grid = 4) const {
    const int bytes = 512 * grid;
    const Json buffers = {{"x", {{"bytes", bytes}, {"type", "i32"}, {"data", 3}}},
                          {"y", {{"bytes", bytes}, {"role", "output"}}},
                          {"part", {{"bytes", bytes + 4}, {"role", "workspace"}}},
                          {"flag", {{"bytes", bytes}, {"role", "zeroed"}}},
                          {"big", std::int64_t{24} << 30}};
    return load_input(read_config({{"device", kDeviceOfTarget[static_cast<int>(target_)]},
                                   {"launch",
                                    {{"file", object_.string()},
                                     {"kernel", "^" + kernel + "$"},
                                     {"grid", grid},
                                     {"workgroup", 128},
                                     {"buffers", buffers},
                                     {"args", {"x", "y", "part", "flag", "big", 3}}}}}));
  }

 private:
  isa::Target target_;
  TempDir folder_;
  std::filesystem::path object_;
};

TEST(MemoryFaults, EachKernelGetsItsCauseOnEveryTarget) {
  const std::pair<std::string, std::string> expected[] = {
      {"chained", ""},
      {"chained_without_acquire", "global_not_acquired"},
      {"chained_without_first_barrier", "global_unordered"},
      {"chained_without_second_barrier", "global_unordered"},
      {"in_rounds", ""},
      {"in_rounds_that_overlap", "global_unordered"},
      {"under_a_lock", ""},
      {"unlocked_early", "global_unordered"},
      {"last_one_sums", ""},
      {"through_memory", ""},
      {"through_memory_without_barrier", "global_unordered"},
      {"stencil_in_place", "global_unordered"},
      {"cleared_by_the_first", "global_unordered"},
      {"all_set_one_flag", ""},
      {"all_store_the_same", ""},
      {"all_store_their_own", "global_unordered"},
      {"zeroed_by_the_first", "global_unordered"},
      {"halves_of_two_workgroups", "global_unordered"},
      {"ticket_in_lds", ""},
      {"swapped_in", ""},
      {"unwritten_shuffled", "unwritten_lds"},
      {"aligned_in_32_bits", "wrapped_offset"},
      {"unwritten_but_not_chosen", ""},
      {"unwritten_and_chosen", "unwritten_lds"},
      {"unwritten_to_workspace", ""},
      {"unwritten_index", "unwritten_lds"},
      {"unwritten_condition", "unwritten_lds"},
      {"scratch_written", ""},
      {"scratch_partly_written", "unwritten_scratch"},
      {"scratch_overrun", "outside_scratch"},
      {"page_in_64_bits", ""},
      {"page_in_32_bits", "wrapped_offset"},
      {"element_in_32_bits", "wrapped_offset"},
      {"stepping_in_32_bits", "wrapped_offset"},
      {"stepping_back", ""},
      {"hashed", ""}};
  parallel_for(isa::kTargets.size(), [&](std::size_t i) {
    const MemoryFaults kernels(isa::kTargets[i]);
    // With one L2, the waits of __syncthreads() are release enough.
    if (isa::feature::kSeparateL2s.on(isa::kTargets[i])) {
      EXPECT_EQ(causes_of(check_job(kernels.launch("chained_without_release"))), "global_not_released");
    }
    for (const auto& [kernel, causes] : expected) {
      const sim::Verdict verdict = check_job(kernels.launch(kernel));
      EXPECT_EQ(causes_of(verdict), causes) << kernel << " on " << kDeviceOfTarget[i] << ": "
                                            << (verdict.findings.empty() ? "" : verdict.findings[0].message);
    }
  });
}

TEST(MemoryFaults, ALaunchThatIsTooLargeToRunWholeStillShowsThem) {
  const MemoryFaults kernels(isa::Target::gfx942);
  const auto sampled = [&](const std::string& kernel) {
    const sim::Verdict verdict = check_job(kernels.launch(kernel, 1'000'000));
    EXPECT_THAT(verdict.unchecked, testing::Contains(testing::HasSubstr("of the 1000000 workgroups")))
        << kernel;
    return causes_of(verdict);
  };
  EXPECT_EQ(sampled("chained"), "");
  EXPECT_EQ(sampled("chained_without_acquire"), "global_not_acquired");
  EXPECT_EQ(sampled("stencil_in_place"), "global_unordered");
}

TEST(MemoryFaults, StreamKIsFlaggedWithoutAnyScopeBitThatItNeeds) {
  for (const char* device : kDeviceOfTarget) {
    Input input = reduced(load_input(
        read_config({{"device", device},
                     {"problem", {{"op", "gemm"}, {"m", 64}, {"n", 64}, {"k", 1024}, {"type", "f16"}}},
                     {"kernel", {{"tile", {32, 32, 32}}, {"stream_k", true}, {"stream_k_grid", 7}}}})));
    input.source = OwnLaunch{*input.problem()};  // The job then stays as it is mutated.
    EXPECT_EQ(causes_of(check_job(input)), "") << device;
    const auto program = input.job.launches.at(0).program;
    const std::vector<tests::Mutation> mutations = tests::narrowed_scopes(*program);
    EXPECT_GE(mutations.size(), 3);
    std::vector<int> harmless, stores;
    for (const tests::Mutation& mutation : mutations) {
      input.job.launches[0].program = std::make_shared<isa::Program>(tests::mutated(*program, mutation));
      if (causes_of(check_job(input)).empty()) harmless.push_back(mutation.index);
      if (program->instructions[mutation.index].has(isa::Trait::store)) stores.push_back(mutation.index);
    }
    // One L2 gets every store. With several, only the first store may do without: it clears the flag for the
    // next launch.
    if (isa::feature::kSeparateL2s.on(program->target)) stores.resize(1);
    EXPECT_EQ(harmless, stores) << device;
  }
}

}  // namespace
}  // namespace wavesim::workflows
