// What the pages draw is tested in a browser, by tests/viewer/run.

#include <gmock/gmock.h>

#include "tests/traces/run_builder.h"
#include "viewer/page.h"
#include "viewer/scatter.h"
#include "viewer/terminal.h"

namespace wavesim::viewer {
namespace {

using testing::HasSubstr;
using testing::Not;

workflows::ViewedRun viewed(const traces::Run& run) { return {.run = run, .profile = profile(run)}; }

TEST(TerminalTimeline, DrawsOneIteration) {
  const auto run = traces::loop_run(10);
  EXPECT_EQ(terminal_timeline(run, profile(run), 60),
            "Iteration 3 on SIMD 0: 80 cycles, 4 to a column\n"
            "  MFMA    ██            ██████\n"
            "  VALU                   █\n"
            "  LDS     █\n"
            "  wave 0  .llllllllllll.......\n"
            "  cycle   |0        |40\n"
            "          . at work   l waiting for LDS\n");
}

TEST(TerminalTimeline, ShowsPartlyBusyColumnsWhenNarrow) {
  const auto run = traces::loop_run(10);
  EXPECT_THAT(terminal_timeline(run, profile(run), 25), HasSubstr("8 to a column"));
  auto longer = traces::run_of();
  add_iteration(longer.waves.emplace_back(), 608);
  EXPECT_THAT(terminal_timeline(longer, profile(longer), 20), HasSubstr("MFMA             ▃\n"));
}

TEST(TerminalTimeline, IsEmptyWithoutALoop) {
  const auto run = traces::loop_run(0);
  EXPECT_EQ(terminal_timeline(run, profile(run)), "");
}

TEST(Page, HoldsNoTextOfTheUsersAsMarkup) {
  auto run = viewed(traces::loop_run(3));
  run.input = "</script><b id=mine>\xff";
  EXPECT_THAT(run_page({&run, 1}), Not(HasSubstr("id=mine")));
  const ScatterPoint point{run.input, 1, 2, run.input};
  EXPECT_THAT(scatter_page(run.input, "us", {&point, 1}), Not(HasSubstr("id=mine")));
}

TEST(Page, TakesUnderTenMegabytesForAMillionInstructions) {
  auto run = traces::run_of();
  traces::WaveRun& wave = run.waves.emplace_back();
  for (std::uint32_t state = 1; wave.issues.size() < 1'000'000;) {
    state = state * 1664525 + 1013904223;
    add_iteration(wave, traces::kSlot * (state >> 24));
  }
  const auto one = viewed(run);
  const std::size_t whole = run_page({&one, 1}).size();
  EXPECT_LT(whole, 10'000'000);
  EXPECT_LT(run_page({&one, 1}, 1000).size(), whole / 10);
}

}  // namespace
}  // namespace wavesim::viewer
