#include "workflows/emit.h"

#include <gmock/gmock.h>

#include "isa/loader/load.h"
#include "isa/text/text.h"
#include "kernels/hip/compile.h"
#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/measure.h"

namespace wavesim::kernels {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(Formula, EvaluatesLazilyAndRefusesOverflow) {
  const Formula x = Formula::parameter("x");
  EXPECT_EQ((ceil_div(x, 4) * 3 - min(x, 2)).evaluate({{"x", 9}}), 7);
  EXPECT_EQ(select(x, 8 / x, -1).evaluate({{"x", 0}}), -1);
  EXPECT_EQ((x && 8 / x).evaluate({{"x", 0}}), 0);
  EXPECT_INPUT_ERROR((8 / x).evaluate({{"x", 0}}), "divides by zero");
  EXPECT_INPUT_ERROR((x * x).evaluate({{"x", 1LL << 32}}), "x * x overflows");
}

TEST(Formula, PrintsTheParenthesesThatMatterAndEachNamedPartOnce) {
  const Formula x = Formula::parameter("x"), y = Formula::parameter("y");
  FormulaPrinter printer({"x", "y"});
  EXPECT_EQ(printer.print((x + y) * 2 - (x - y) + x / (y * 1 * x)), "(x + y) * 2 - (x - y) + x / (y * x)");
  EXPECT_EQ(printer.print(select(less(x, y) || x, (1 - x) & 7, y) + 1),
            "((x < y || x != 0) ? ((1 - x) & 7) : y) + 1");
  const Formula tiles = ceil_div(x, 8).named("tiles");
  EXPECT_EQ(printer.print(tiles * tiles + (y * 2).named("tiles") + (x + 1).named("x")),
            "tiles() * tiles() + tiles_2() + x_2()");
  EXPECT_EQ(printer.definitions().size(), 3);
}

TEST(Plan, RefusesArgumentsAndGridsPast32Bits) {
  Plan plan{.kernels = {{}}};
  plan.kernels[0].add_argument("count", ValueType::u32, Formula::parameter("count"));
  plan.kernels[0].workgroups = Formula::parameter("grid");
  const std::shared_ptr<const isa::Program> programs[1];
  EXPECT_EQ(kernels::bind(plan, programs, {{"count", 258}, {"grid", 1}}).launches.at(0).arguments.at(1), 1);
  EXPECT_INPUT_ERROR(kernels::bind(plan, programs, {{"count", 1LL << 32}, {"grid", 1}}), "past 32 bits");
  EXPECT_INPUT_ERROR(kernels::bind(plan, programs, {{"count", 1}, {"grid", 1 << 26}}),
                     "do not fit one launch");
}

TEST(Emit, CompilesTheExampleForEveryTarget) {
  for (const char* device : {"mi100", "mi210", "mi300x", "mi355x"}) {
    const TempDir out;
    workflows::EmitRequest request{"examples/gemm_mi300x.json", {device}, out.path(), true};
    if (request.overrides.device == "mi100")
      request.overrides.settings = {"problem.type=f16", "kernel.tile=256x128x64"};
    const workflows::Emitted emitted = workflows::emit(request);

    const workflows::Build pinned = workflows::build(workflows::load_config(out.path() / "kernel.json"));
    const isa::Program compiled = isa::load_kernel(out.path() / "kernel.hsaco");
    EXPECT_EQ(compiled.target, emitted.target);
    EXPECT_GT(hip::find_body(*pinned.kernels->programs[0], compiled), 0);
    EXPECT_GE(compiled.descriptor->vgprs, emitted.kernels.at(0).descriptor.vgprs);
    EXPECT_GE(compiled.descriptor->agprs, emitted.kernels.at(0).descriptor.agprs);
  }
}

TEST(Emit, TextInRemarksStaysInItsComment) {
  const workflows::Build built = workflows::build(workflows::load_config("examples/memset.json"));
  const hip::SourceOptions options{.remarks = {"a\n#error out\r*/", "ends with \\ "}};
  const std::string text = hip::source(built.kernels->plan, built.kernels->programs, options);
  EXPECT_THAT(text, Not(HasSubstr("\n#error")));
  EXPECT_THAT(text, Not(HasSubstr("\\\n")));
  EXPECT_INPUT_ERROR(hip::source(built.kernels->plan, built.kernels->programs, {"a;b"}), "no C++ identifier");
  EXPECT_INPUT_ERROR(hip::source(built.kernels->plan, built.kernels->programs, {"int"}), "C++ keyword");
}

TEST(Emit, TheSourceStatesItsContract) {
  const auto source_of = [](const char* config, const std::vector<std::string>& settings) {
    const TempDir out;
    workflows::emit({config, {.settings = settings}, out.path()});
    return read_text(out.path() / "kernel.hip");
  };
  EXPECT_THAT(source_of("examples/gemm_batched.json", {"problem.trans=TN"}),
              testing::AllOf(HasSubstr("Chosen for row-major bf16 TN"),
                             HasSubstr("D = alpha transpose(A) B + beta C + bias"),
                             HasSubstr("row-major: A is stored as k x m, B as k x n")));
  EXPECT_THAT(source_of("examples/attention_causal.json", {}),
              testing::AllOf(HasSubstr("[batch, heads, seq_q, "), HasSubstr("The mask is causal")));
}

TEST(Emit, EveryMicrobenchmarkBuildsForEveryTarget) {
  for (const char* device : {"mi100", "mi210", "mi300x", "mi355x"}) {
    for (const workflows::Config& config : workflows::microbenchmark_configs(models::load_device(device)))
      EXPECT_FALSE(workflows::build(config).job.launches.empty()) << kernels::describe(*config.problem);
  }
}

class Verification : public ::testing::Test {
 protected:
  static isa::Program program(const std::string& text) {
    isa::Program result = isa::parse_program(text, isa::Target::gfx942);
    result.descriptor.emplace();
    return result;
  }
  static isa::Program compiled(const std::string& body) {
    return program("s_mov_b32 s10, s2\n.p2align 6\n" + body);
  }
  void expect_mismatch(const isa::Program& other, const char* cause) const {
    EXPECT_THAT([&] { hip::find_body(simulated_, other); },
                ::testing::ThrowsMessage<hip::Mismatch>(HasSubstr(cause)));
  }

  std::string body_ = "s_mov_b32 s0, 1\nagain:\nv_add_f32 v1, v2, v3\ns_cbranch_scc1 again\ns_endpgm\n";
  isa::Program simulated_ = program(body_);
};

TEST_F(Verification, AllowsEntryMovesAndPadding) {
  EXPECT_EQ(hip::find_body(simulated_, compiled(body_ + "s_nop 0\n")), 16);
}

TEST_F(Verification, NoticesAnyOtherChange) {
  expect_mismatch(compiled("s_mov_b32 s0, 1\nagain:\ns_nop 0\nv_add_f32 v1, v2, v3\n"),
                  "instruction 1 is 's_nop 0'");
  expect_mismatch(compiled("s_mov_b32 s0, 1\nagain:\nv_add_f32_e64 v1, v2, v3\n"), "8 bytes");
  expect_mismatch(compiled("again:\ns_mov_b32 s0, 1\nv_add_f32 v1, v2, v3\ns_cbranch_scc1 again\n"),
                  "instruction 2");
  expect_mismatch(compiled("s_mov_b32 s0, 1\n"), "ends before");
  expect_mismatch(compiled(body_ + "s_barrier\n"), "appended 's_barrier'");
  expect_mismatch(program("s_barrier\n.p2align 6\n" + body_), "instruction 0 is 's_barrier'");

  isa::Program spilled = compiled(body_);
  spilled.descriptor->scratch_bytes = 12;
  expect_mismatch(spilled, "spilled 12 bytes");
}

}  // namespace
}  // namespace wavesim::kernels
