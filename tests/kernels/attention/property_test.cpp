// Any config is refused with a reason, or else compiles to the simulated instructions, checks clean and gives
// the right numbers. WAVESIM_PROPERTY_CASES asks for more cases than the usual few.
#include <cstdlib>
#include <random>

#include "support/error.h"
#include "tests/kernels/attention/runner.h"
#include "workflows/check.h"

namespace wavesim::tests {
namespace {

using isa::DataType;
using scheduler::Policy;

class RandomConfig {
 public:
  explicit RandomConfig(int seed) : random_(seed) {}

  workflows::Config operator()() {
    const std::string& device = kDevices[below(kDevices.size())];
    if (below(10) == 0)
      return config_of(device, kernels::MemsetProblem{below(70'000), below(256), below(300)});
    const kernels::AttentionProblem attention = problem();
    const Policy policy =
        one_of({Policy::list, Policy::list, Policy::pingpong, Policy::sia0, Policy::sia1, Policy::sia3});
    return config_of(device, attention, kernel(policy).dump(), policy);
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  template <typename T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }

  int length() { return one_of({1 + below(4), 1 + below(100), 1 + below(600), 32 * (1 + below(16))}); }

  kernels::AttentionProblem problem() {
    kernels::AttentionProblem p{
        .batch = 1 + below(2), .kv_heads = 1 + below(2), .seq_q = length(), .seq_kv = length()};
    p.heads = p.kv_heads * (1 + below(3));
    p.head_dim = one_of({64, 64, 128, 128, 1 + below(160)});
    p.causal = below(2) == 0;
    p.type = below(12) == 0 ? DataType::f32 : one_of({DataType::f16, DataType::bf16});
    return p;
  }

  Json kernel(Policy policy) {
    if (below(8) == 0) return {{"backends", {"math"}}};
    const int waves = policy == Policy::pingpong ? 8 : 1 << below(4);
    Json options = {{"waves", waves}};
    if (below(3) != 0) options["tile"] = {waves * one_of({32, 32, 64}), one_of({32, 32, 64, 64, 128})};
    if (below(2) != 0) options["lds_buffers"] = 1 + below(2);
    return options;
  }

  std::mt19937 random_;
};

void expect_clean(const workflows::Input& input) {
  const workflows::Check result = workflows::check(input);
  for (const sim::Finding& finding : result.verdict.findings) ADD_FAILURE() << finding.message;
  EXPECT_THAT(result.verdict.unchecked, ::testing::IsEmpty());
  ASSERT_TRUE(result.numerics);
  EXPECT_TRUE(result.numerics->compiled);
  EXPECT_GT(result.numerics->comparison.compared, 0);
}

TEST(Property, RandomConfigsAreRefusedOrRight) {
  const char* asked = std::getenv("WAVESIM_PROPERTY_CASES");
  const int cases = asked == nullptr ? 24 : std::stoi(asked);
  int refused = 0;
  for (int seed = 0; seed < cases; ++seed) {
    const workflows::Config config = RandomConfig(seed)();
    SCOPED_TRACE(workflows::to_json(config).dump());
    std::optional<workflows::Input> input;
    try {
      input = workflows::load_input(config);
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), ::testing::ContainsRegex("VGPRs|of LDS|pingpong needs"));
      ++refused;
    }
    if (input) expect_clean(*input);
  }
  fmt::print("{} of {} configs were refused\n", refused, cases);
  EXPECT_LT(refused, cases / 2);
}

TEST(Property, TheExamplesCheckClean) {
  for (const char* name : {"attention_mi355x", "attention_causal", "attention_one_wave", "attention_pingpong",
                           "attention_decode", "attention_math", "memset", "probe_l2"}) {
    SCOPED_TRACE(name);
    expect_clean(workflows::load_input(workflows::load_config(fmt::format("examples/{}.json", name))));
  }
}

}  // namespace
}  // namespace wavesim::tests
