#include "workflows/compare_trace.h"

#include <gmock/gmock.h>

#include "sim/cu/replay.h"
#include "support/files.h"
#include "tests/sim/cu/fixture.h"
#include "traces/thread_trace.h"

namespace wavesim::workflows {
namespace {

using sim::gfx942;
using testing::Each;

constexpr int kIterations = 4 * (sim::StandaloneOptions{}.iterations - 2);

/// What a GPU with these rules would record for four waves of a small loop.
traces::Run trace_on(const models::Device& device) {
  const std::string body = fmt::format("{}ds_read_b64 v[4:5], v1\ns_waitcnt lgkmcnt(0)\n{}s_barrier\n",
                                       sim::kLoad, sim::repeat(16, sim::kMfma16));
  return sim::replay(sim::run(device, sim::lane_addresses(8) + sim::loop_of(body), 4), device, std::nullopt);
}

TEST(CompareTrace, FindsNoDifferenceFromItsOwnReplay) {
  const TraceComparison comparison = compare_trace(trace_on(gfx942()), gfx942());
  ASSERT_EQ(comparison.loops.size(), 1);
  EXPECT_EQ(comparison.loops[0].iterations, kIterations);
  EXPECT_EQ(comparison.loops[0].stall_free_iterations, kIterations);
  EXPECT_EQ(comparison.loops[0].error, 0);
  EXPECT_EQ(comparison.outside_loops.misplaced, 0);
  EXPECT_THAT(trace_residuals(comparison), Each(0));
}

TEST(CompareTrace, PutsTheInstructionThatDiffersFirst) {
  const traces::Run measured = trace_on(gfx942().with("core.lds.read_latency", 80, "test"));
  const TraceComparison comparison = compare_trace(measured, gfx942());
  const LoopComparison& loop = comparison.loops.at(0);
  const GapComparison& worst = loop.gaps.instructions.at(0);
  EXPECT_TRUE(measured.program->instructions[worst.instruction].has(isa::Trait::wait));
  EXPECT_EQ(worst.difference(), -40);
  EXPECT_EQ(worst.cause, traces::Cause::lds_wait);
  EXPECT_DOUBLE_EQ(*loop.error, -40 / loop.measured_cycles);
  EXPECT_TRUE(loop.gaps.instructions.back().depends_on_memory);
  EXPECT_EQ(trace_residuals(comparison).size(),
            trace_residuals(compare_trace(measured, sim::gfx950())).size());
}

TEST(CompareTrace, JudgesTheCoreOnlyByIterationsThatDidNotWaitOnMemory) {
  traces::Run measured = trace_on(gfx942());
  for (traces::WaveRun& wave : measured.waves) {
    traces::Cycle delay = 0;
    int loads = 0;
    for (traces::Issue& issue : wave.issues) {
      issue.attempt += delay;
      const bool is_load = measured.program->instructions[issue.instruction].unit() == isa::Unit::vmem;
      if (is_load && loads++ % 3 != 0) delay += 1000;
      issue.issue += delay;
    }
  }
  const LoopComparison loop = compare_trace(measured, gfx942()).loops.at(0);
  EXPECT_EQ(loop.stall_free_iterations, kIterations / 3);
  EXPECT_EQ(loop.waiting_cycles, *loop.stall_free_cycles + 1000);
  EXPECT_EQ(loop.error, 0);
  EXPECT_EQ(loop.gaps.misplaced, 0);
}

TEST(CompareTrace, ReadsAFolderAndSaysWhatItAssumed) {
  const TempDir folder;
  traces::write_thread_trace(folder.path() / "trace", trace_on(gfx942()));
  const TraceComparison comparison = compare_trace(InputRequest{.path = folder.path() / "trace"});
  EXPECT_EQ(comparison.loops.at(0).iterations, kIterations);
  EXPECT_THAT(comparison.simulated.assumptions, testing::IsSupersetOf({testing::HasSubstr("itself simulated"),
                                                                       testing::HasSubstr("--device")}));
}

}  // namespace
}  // namespace wavesim::workflows
