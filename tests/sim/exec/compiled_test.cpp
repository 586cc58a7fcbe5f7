// Holds the semantics to two compilers: what clang's device code computes must equal the host's result.

#include <gmock/gmock.h>

#include <random>

#include "isa/loader/llvm.h"
#include "isa/loader/load.h"
#include "support/files.h"
#include "tests/sim/exec/both_sides.h"
#include "tests/sim/exec/fixture.h"

namespace wavesim::sim {
namespace {

constexpr int kItems = 128;
constexpr std::array kFunctions = {both_sides::integers, both_sides::wide_integers,
                                   both_sides::narrow_integers, both_sides::floats, both_sides::control};

// With `kScalar`, every lane of a workgroup works on the same item, so clang chooses scalar instructions.
constexpr std::string_view kKernels = R"(
template <bool kScalar>
__attribute__((device, always_inline)) void run(const unsigned* __restrict in, unsigned* __restrict out) {
  const unsigned group = __builtin_amdgcn_workgroup_id_x();
  const unsigned item = kScalar ? group : group * 64 + __builtin_amdgcn_workitem_id_x();
  in += 4 * item;
  out += 5 * both_sides::kResults * item;
  both_sides::integers(in, out);
  both_sides::wide_integers(in, out + both_sides::kResults);
  both_sides::narrow_integers(in, out + 2 * both_sides::kResults);
  both_sides::floats(in, out + 3 * both_sides::kResults);
  both_sides::control(in, out + 4 * both_sides::kResults);
}
extern "C" __attribute__((global)) void by_lane(const unsigned* __restrict in, unsigned* __restrict out) { run<false>(in, out); }
extern "C" __attribute__((global)) void by_wave(const unsigned* __restrict in, unsigned* __restrict out) { run<true>(in, out); }
)";

void expect_host_results(const isa::Program& program, int workgroups) {
  isa::Job job = job_of(
      "s_endpgm",
      {buffer("in", 16 * kItems),
       buffer("out", 4 * kFunctions.size() * both_sides::kResults * kItems, isa::Buffer::Role::zeroed)},
      workgroups);
  job.launches[0].program = std::make_shared<isa::Program>(program);
  BufferContents contents = allocate_buffers(job);
  const auto in = as<unsigned>(contents[0]);
  std::mt19937 random(1);
  constexpr std::array kEdges = {0U, 1U, ~0U, 0x80000000U, 0x7fffffffU, 0xffffU};
  for (unsigned& value : in) value = random() % 5 == 0 ? kEdges[random() % kEdges.size()] : random();
  run_job(job, contents, {.late_loads = true});

  const unsigned* out = as<unsigned>(contents[1]).data();
  int wrong = 0;
  for (int item = 0; item < kItems; ++item) {
    for (std::size_t function = 0; function < kFunctions.size(); ++function) {
      std::array<unsigned, both_sides::kResults> expected{};
      kFunctions[function](&in[4 * item], expected.data());
      for (int i = 0; i < both_sides::kResults; ++i, ++out) {
        if (*out == expected[i] || ++wrong > 5) continue;
        ADD_FAILURE() << program.name << ": item " << item << ", function " << function << ", result " << i
                      << " is " << *out << ", not " << expected[i];
      }
    }
  }
}

class Compiled : public testing::TestWithParam<std::pair<isa::Target, const char*>> {};

TEST_P(Compiled, DeviceCodeComputesWhatTheHostDoes) {
  if (!isa::find_llvm_tool("clang++")) GTEST_SKIP() << "needs clang";
  const std::string source = "#define BOTH_SIDES __attribute__((device)) inline\n" +
                             read_text("tests/sim/exec/both_sides.h") + std::string(kKernels);
  const std::string object = isa::compile_freestanding(
      source, GetParam().first, {GetParam().second, "-ffp-contract=off", "-std=c++17"});
  expect_host_results(isa::load_code_object(object, {.kernel = "by_lane"}), kItems / 64);
  expect_host_results(isa::load_code_object(object, {.kernel = "by_wave"}), kItems);
}

INSTANTIATE_TEST_SUITE_P(
    Targets, Compiled,
    testing::Values(std::pair{isa::Target::gfx908, "-O3"}, std::pair{isa::Target::gfx90a, "-O2"},
                    std::pair{isa::Target::gfx942, "-O3"}, std::pair{isa::Target::gfx950, "-O3"},
                    std::pair{isa::Target::gfx90a, "-O0"}, std::pair{isa::Target::gfx942, "-O0"}));

}  // namespace
}  // namespace wavesim::sim
