#include "workflows/check.h"

#include <gmock/gmock.h>

#include <atomic>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "isa/loader/llvm.h"
#include "isa/loader/load.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/text.h"
#include "tests/support/expect_error.h"
#include "workflows/simulate.h"

namespace wavesim::workflows {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Check check_file(const std::filesystem::path& path, const std::string& device, std::int64_t work_items) {
  return check(
      load_input({.path = path, .overrides = {.device = device}, .workgroup = isa::Dim3{work_items, 1, 1}}));
}

std::string kinds(const sim::Verdict& verdict) {
  std::set<std::string> names;
  for (const sim::Finding& finding : verdict.findings) names.emplace(name(finding.kind()));
  return names.empty() ? "clean" : join(std::vector(names.begin(), names.end()), "+");
}

TEST(Check, KnownCasesGetTheirVerdicts) {
  const std::tuple<std::string, const char*, int, const char*> cases[] = {
      {"wait_before_its_read", "mi300x", 64, "wait"},
      {"wait_one_too_loose", "mi300x", 64, "wait"},
      {"wait_just_enough", "mi300x", 64, "clean"},
      {"pingpong_barrier_before_wait", "mi300x", 128, "race"},
      {"pingpong_wait_before_barrier", "mi300x", 128, "clean"},
      {"direct_to_lds_pending", "mi300x", 64, "wait"},
      {"direct_to_lds_landed", "mi300x", 64, "clean"},
      {"mfma_result_read_early", "mi300x", 64, "hazard"},
      {"mfma_nineteen_wait_states", "mi300x", 64, "clean"},
      {"mfma_nineteen_wait_states", "mi350x", 64, "hazard"},
      {"store_data_overwritten_after_join", "mi300x", 64, "hazard"}};
  for (const auto& [file, device, work_items, expected] : cases) {
    EXPECT_EQ(kinds(check_file("tests/data/cases/" + file + ".s", device, work_items).verdict), expected)
        << file;
  }
}

TEST(Check, AStrayFullWaitGetsItsCostAndTheLoosestCount) {
  const Check result = check_file("examples/stray_wait.s", "mi300x", 64);
  EXPECT_EQ(kinds(result.verdict), "clean");
  ASSERT_EQ(result.advice.size(), 1);
  EXPECT_EQ(result.advice[0].loosest.lgkm, 2);
  EXPECT_GT(result.advice[0].cycles, 16);
}

TEST(Check, AnEditIsHeldAgainstTheOriginal) {
  const TempDir folder;
  const auto edited = [&](const std::string& from, const std::string& to) {
    std::string text = read_text("examples/stray_wait.s");
    text.replace(text.find(from), from.size(), to);
    return check_against(load_input({.path = folder.write("new.s", text)}),
                         load_input({.path = "examples/stray_wait.s"}));
  };
  const Check faster = edited("lgkmcnt(0)", "lgkmcnt(2)");
  EXPECT_EQ(kinds(faster.verdict), "clean");
  EXPECT_LT(faster.change.value().new_cycles, faster.change->old_cycles);
  EXPECT_EQ(kinds(edited("offset:2048", "offset:1024").verdict), "numerics");
}

TEST(Check, AnEditOfASteeredBranchIsNotAsBefore) {
  const std::string original = R"(
      s_cmp_lt_i32 s4, 1
      s_cbranch_scc1 done
      s_mov_b32 s5, 0
    again:
      v_add_f32 v1, v1, v2
      s_add_i32 s5, s5, 1
      s_cmp_lt_i32 s5, s4
      s_cbranch_scc1 again
      global_store_dword v0, v1, s[0:1]
    done:
      s_endpgm)";
  const TempDir folder;
  const auto edited = [&](const std::string& from, const std::string& to) {
    const std::string text = boost::replace_all_copy(original, from, to);
    return check_against(load_input({.path = folder.write("new.s", text)}),
                         load_input({.path = folder.write("old.s", original)}));
  };
  EXPECT_TRUE(edited("s5", "s9").change.value().complete);
  EXPECT_EQ(kinds(edited("scc1 again", "scc0 again").verdict), "numerics");
  EXPECT_EQ(kinds(edited("scc1 done", "scc0 done").verdict), "numerics");
  EXPECT_EQ(kinds(edited("scc1 done", "scc1 again").verdict), "numerics");
  EXPECT_EQ(kinds(edited("s_cbranch_scc1 again", "s_cbranch_scc0 out\ns_branch again\nout:").verdict),
            "clean");
  EXPECT_FALSE(edited("s4, 1", "s4, 2").change.value().complete);
  EXPECT_FALSE(edited("s5, s5, 1", "s5, s5, 2").change.value().complete);
  EXPECT_FALSE(edited("lt_i32 s5", "le_i32 s5").change.value().complete);
}

TEST(Check, AComparisonOfNothingIsRefused) {
  const TempDir folder;
  const Input idle = load_input({.path = folder.write("idle.s", "s_nop 0\ns_endpgm")});
  EXPECT_INPUT_ERROR(check_against(idle, idle), "no value to compare");
}

TEST(Check, AnEditThatNeverEndsIsAFinding) {
  const TempDir folder;
  const Check result =
      check_against(load_input({.path = folder.write("new.s", "again: s_branch again\ns_endpgm")}),
                    load_input({.path = "examples/stray_wait.s"}));
  EXPECT_EQ(kinds(result.verdict), "deadlock");
}

TEST(Check, AGuessedWorkgroupExcusesNoFaultOfTheCodeAlone) {
  const TempDir folder;
  Input input = load_input({.path = folder.write("kernel.s", "v_mov_b32 v9, 0\ns_endpgm")});
  isa::Program program = *input.job.launches.front().program;
  program.descriptor = isa::Descriptor{.vgprs = 8};
  input.job.launches.front().program = std::make_shared<const isa::Program>(program);
  input.source = UnlaunchedCode{.other_workgroups = {{128, 1, 1}}};
  EXPECT_EQ(kinds(check_job(input)), "bounds");
}

TEST(Check, TheCompiledExampleGivesRightNumbersOnAReducedProblem) {
  const Check result = check(load_input({.path = "examples/gemm_mi300x.json"}));
  EXPECT_EQ(kinds(result.verdict), "clean");
  EXPECT_THAT(result.verdict.unchecked, IsEmpty());
  const Numerics& numerics = result.numerics.value();
  EXPECT_TRUE(numerics.compiled && numerics.reduced);
  EXPECT_GT(numerics.comparison.compared, 0);
  EXPECT_LE(numerics.comparison.max_error, numerics.comparison.tolerance);
}

TEST(Check, WithoutLlvmTheSimulatedCodeRuns) {
  const Input input = load_input({.path = "examples/gemm_mi300x.json",
                                  .overrides = {.settings = {"problem.m=9", "problem.n=7", "problem.k=5"}}});
  const TempDir empty;
  setenv("WAVESIM_LLVM", empty.path().c_str(), 1);
  const Check result = check(input);
  unsetenv("WAVESIM_LLVM");
  EXPECT_FALSE(result.numerics.value().compiled);
  EXPECT_EQ(result.numerics->comparison.compared, 63);
  EXPECT_THAT(result.verdict.unchecked, testing::Contains(HasSubstr("The compiled code")));
}

/// A grid-wide barrier that opens once `arrivals` workgroups have come. Each compute unit holds one.
Input grid_barrier(int workgroups, int arrivals, const char* role = "zeroed") {
  const TempDir folder;
  folder.write("barrier.hip", R"(
      extern "C" __global__ void barrier(int* count, int arrivals) {
        if (threadIdx.x != 0) return;
        atomicAdd(count, 1);
        while (__hip_atomic_load(count, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) < arrivals) {}
      })");
  const std::string config = fmt::format(
      R"({{"device": "mi300x", "launch": {{"file": "barrier.hip", "grid": {}, "workgroup": 64, "lds_bytes": 65536,
          "buffers": {{"count": {{"bytes": 4, "role": "{}"}}}}, "args": ["count", {}]}}}})",
      workgroups, role, arrivals);
  return load_input({.path = folder.write("barrier.json", config)});
}

TEST(Deadlock, AGridWideBarrierNeedsEveryWorkgroupOnTheChip) {
  const Input fits = grid_barrier(304, 304), too_large = grid_barrier(305, 305);
  EXPECT_EQ(kinds(check_job(fits)), "clean");
  EXPECT_GT(simulate(fits, {.exact = true}).cycles, 0);
  EXPECT_EQ(kinds(check_job(grid_barrier(700, 304))), "clean");
  EXPECT_EQ(kinds(check_job(too_large)), "deadlock");
  EXPECT_INPUT_ERROR(simulate(too_large), "they fill the chip");
}

TEST(Deadlock, AFlagThatNobodyRaisesGetsNoTime) {
  const Input input = grid_barrier(4, 5);
  EXPECT_INPUT_ERROR(simulate(input), "the kernel deadlocks");
  EXPECT_INPUT_ERROR(simulate(input, {.exact = true}), "the kernel deadlocks");
}

TEST(Deadlock, AFlagWithoutDataIsNamedIfOnlyDataCouldRaiseIt) {
  const Input input = grid_barrier(4, 5, "input");
  for (const bool exact : {false, true})
    EXPECT_INPUT_ERROR(simulate(input, {.exact = exact}), "a flag in buffer 'count', which holds no data");
  EXPECT_GT(simulate(grid_barrier(4, 4, "input")).cycles, 0);
}

std::string prelude() {
  return read_text("isa/loader/shims/runtime.hip") + read_text("tests/data/kernels/shuffles.hip");
}

TEST(Check, WhatClangCompilesRaisesNoFalseAlarm) {
  const std::array<std::string, 4> levels = {"-O0", "-O1", "-Os", "-O3"};
  std::atomic<int> checked = 0;
  parallel_for(levels.size() * isa::kTargets.size(), [&](std::size_t i) {
    const isa::Target target = isa::kTargets[i / levels.size()];
    const std::string& level = levels[i % levels.size()];
    const TempDir folder;
    const auto object = folder.write(
        "corpus.hsaco", isa::compile_freestanding(prelude() + read_text("tests/data/kernels/corpus.hip"),
                                                  target, {level, "-std=c++20", "-fdeclspec", "-w"}));
    for (const std::string& kernel : isa::list_kernels(object)) {
      const sim::Verdict verdict = check_job(load_input({.path = object, .kernel = kernel}));
      for (const sim::Finding& finding : verdict.findings)
        ADD_FAILURE() << kernel << " " << name(target) << " " << level << ": " << finding.message;
      for (const sim::Finding& note : verdict.notes) {
        // Here LLVM 22 is one wait state short, on the branch from the loop's last MFMA to the stores.
        EXPECT_TRUE(kernel == "attention_like" && level == "-Os" &&
                    note.cause == sim::FindingCause::time_passes_anyway)
            << kernel << " " << name(target) << " " << level << ": " << note.message;
      }
      ++checked;
    }
  });
  fmt::print("{} compiled kernels checked\n", checked.load());
  EXPECT_GT(checked, 200);
}

/// Each kernel of the source once more for each of its barriers, without that barrier, as `NAME_lacks_N`.
std::string with_mutants(const std::string& source) {
  constexpr std::string_view kStart = "\nKERNEL ", kBarrier = "__syncthreads()";
  std::string all = source;
  for (auto begin = source.find(kStart); begin != std::string::npos; begin = source.find(kStart, begin + 1)) {
    const std::string kernel = source.substr(begin, source.find(kStart, begin + 1) - begin);
    for (auto at = kernel.find(kBarrier); at != std::string::npos; at = kernel.find(kBarrier, at + 1)) {
      std::string mutant = kernel;
      // The fence keeps the compiler from dropping the accesses.
      mutant.replace(at, kBarrier.size(), R"(__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "wavefront"))");
      all += mutant.insert(mutant.find('('), fmt::format("_lacks_{}", at));
    }
  }
  return all;
}

TEST(Check, EachBarrierOfEverydayKernelsIsMissedOnceItIsGone) {
  const std::array<std::pair<isa::Target, std::string>, 4> builds = {{{isa::Target::gfx908, "-O2"},
                                                                      {isa::Target::gfx90a, "-O1"},
                                                                      {isa::Target::gfx942, "-O3"},
                                                                      {isa::Target::gfx950, "-O2"}}};
  const std::string source = prelude() + with_mutants(read_text("tests/data/kernels/barriers.hip"));
  std::atomic<int> mutants = 0;
  parallel_for(builds.size(), [&](std::size_t i) {
    const auto& [target, level] = builds[i];
    const TempDir folder;
    const auto object =
        folder.write("barriers.hsaco",
                     isa::compile_freestanding(source, target, {level, "-std=c++20", "-fdeclspec", "-w"}));
    for (const std::string& kernel : isa::list_kernels(object)) {
      const sim::Verdict verdict = check_job(load_input({.path = object, .kernel = kernel}));
      const bool mutant = kernel.find("_lacks_") != std::string::npos;
      mutants += mutant ? 1 : 0;
      // Here LLVM 22 really drops the wait of __syncthreads() on the loop's back edge.
      if (kernel == "tree_sum" && verdict.findings.size() == 1 &&
          verdict.findings[0].message.ends_with("wait for lgkmcnt before the barrier between them")) {
        continue;
      }
      EXPECT_EQ(kinds(verdict), mutant ? "race" : "clean") << kernel << " " << name(target) << " " << level;
    }
  });
  EXPECT_EQ(mutants, 20 * std::ssize(builds));
}

}  // namespace
}  // namespace wavesim::workflows
