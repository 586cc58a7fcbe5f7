#include "workflows/view.h"

#include <gmock/gmock.h>

#include "support/files.h"
#include "tests/support/expect_error.h"

namespace wavesim::workflows {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class View : public testing::Test {
 protected:
  InputRequest request(std::string_view name, std::string_view text) const {
    return {.path = scratch.write(name, text), .overrides = {.device = "mi300x"}};
  }
  InputRequest gemm(int m) const {
    return request("gemm.json", fmt::format(R"({{"device": "mi300x", "kernel": {{"tile": [64, 64, 32]}},
        "problem": {{"op": "gemm", "m": {}, "n": 128, "k": 4096, "type": "f16"}}}})",
                                            m));
  }

  TempDir scratch;
};

TEST_F(View, AConfigHasItsFactsAndWorkgroups) {
  const auto runs = view(std::vector{gemm(256)});
  ASSERT_EQ(runs.size(), 1);
  EXPECT_EQ(runs[0].input, "gemm.json");
  EXPECT_THAT(runs[0].facts, Contains(HasSubstr("256x128x4096")));
  EXPECT_FALSE(runs[0].workgroups.empty());
  EXPECT_EQ(runs[0].compute_units, 304);
  EXPECT_TRUE(runs[0].findings.empty());
}

TEST_F(View, FindingsNameTheirInstructions) {
  const auto runs = view(std::vector{request("early.s", "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm\n")});
  ASSERT_EQ(runs[0].findings.size(), 1);
  EXPECT_THAT(runs[0].findings[0].instructions, ElementsAre(0, 1));
}

TEST_F(View, ATraceBesideAnotherInputIsShownAsRecorded) {
  const InputRequest trace{.path = scratch.path() / "trace"};
  traces::write_thread_trace(trace.path, simulate(gemm(256)).run);
  const auto runs = view(std::vector{trace, gemm(256)});
  ASSERT_EQ(runs.size(), 2);
  EXPECT_NEAR(runs[0].profile.loop->cycles_per_iteration, runs[1].profile.loop->cycles_per_iteration, 1e-6);
}

TEST_F(View, RefusesAnEmptyProblem) { EXPECT_INPUT_ERROR(view(std::vector{gemm(0)}), "no run to show"); }

}  // namespace
}  // namespace wavesim::workflows
