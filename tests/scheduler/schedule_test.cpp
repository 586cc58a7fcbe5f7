#include "scheduler/schedule.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "isa/analysis/counters.h"
#include "isa/text/text.h"
#include "scheduler/lower.h"
#include "scheduler/search/moves.h"
#include "scheduler/search/search.h"
#include "support/parallel.h"
#include "tests/scheduler/symbolic_wave.h"
#include "tests/scheduler/toy_gemm.h"
#include "tests/support/expect_error.h"

namespace wavesim::scheduler {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const models::Device& device() {
  static const models::Device kDevice = models::load_device("mi300x");
  return kDevice;
}

Scheduled schedule_toy(const ToyGemm& toy, const Options& options) {
  return schedule(toy_source(toy), device(), options);
}

void expect_same_meaning(const Source& source, const isa::Program& program, bool staggered,
                         std::initializer_list<int> trip_counts) {
  for (const int iterations : trip_counts) {
    SymbolicWave plain;
    plain.run_in_sequence(*source.loop, iterations);
    SymbolicWave pipelined(staggered ? 2 : 1);
    pipelined.run_program(program, *source.loop, iterations);
    ASSERT_TRUE(pipelined.accumulators() == plain.accumulators()) << iterations << " iterations";
  }
  const isa::ControlFlow flow = isa::control_flow(program);
  EXPECT_TRUE(isa::find_missing_waits(program, flow, isa::Margin::safe).empty());
  EXPECT_TRUE(isa::find_hazards(program, flow, isa::Margin::safe).empty());
}

/// The slots of the steps whose names start so. Slot n follows MFMA n, from 0.
std::vector<int> slots_of(const Scheduled& scheduled, std::string_view prefix) {
  std::vector<int> slots;
  int slot = 0;
  for (const std::string& step : scheduled.pinned.order) {
    if (step.starts_with("mfma")) ++slot;
    if (step.starts_with(prefix)) slots.push_back(slot);
  }
  return slots;
}

/// For each instruction of the steady passes with this mnemonic, the wait just before it.
std::vector<isa::WaitCounts> waits_before(const isa::Program& program, std::string_view mnemonic) {
  std::vector<isa::WaitCounts> waits;
  const int header = steady_header(program);
  for (int i = header; program.instructions[i].target != header; ++i) {
    if (program.instructions[i].opcode->name != mnemonic) continue;
    const isa::Instruction& before = program.instructions[i - 1];
    waits.push_back(before.has(isa::Trait::wait) ? isa::WaitCounts::decode(before.operand[0].value)
                                                 : isa::WaitCounts{});
  }
  return waits;
}

/// 256x128x64 in bf16 on gfx942, with one LDS buffer.
constexpr ToyGemm kTensileExample{.rows = 8, .columns = 4, .steps_per_read = 2, .loads_a = 8, .loads_b = 4};

std::vector<ToyGemm> pipelines() {
  std::vector<ToyGemm> toys;
  for (const int global : {0, 1, 2}) {
    for (const int local : {0, 1}) {
      for (const int buffers : {1, 2}) {
        const ToyGemm toy{.rows = 2,
                          .columns = 2,
                          .loads_a = 2,
                          .loads_b = 2,
                          .prefetch_global = global,
                          .prefetch_local = local,
                          .buffers = buffers,
                          .waves = 8};
        toys.push_back(toy);
        toys.emplace_back(toy).direct_a = true;
        if (buffers >= global) toys.emplace_back(toy).direct_to_lds = true;
      }
    }
  }
  return toys;
}

TEST(Schedule, EveryPolicyKeepsTheMeaningAtEveryTripCount) {
  for (const ToyGemm& toy : pipelines()) {
    const Source source = toy_source(toy);
    for (const Policy policy :
         {Policy::sia0, Policy::sia1, Policy::sia2, Policy::sia3, Policy::list, Policy::pingpong}) {
      SCOPED_TRACE(fmt::format("{} pgr{} plr{} buffers {} dtl {} dtv {}", name(policy), toy.prefetch_global,
                               toy.prefetch_local, toy.buffers, toy.direct_to_lds, toy.direct_a));
      const Scheduled scheduled = schedule(source, device(), {.policy = policy});
      expect_same_meaning(source, scheduled.program, scheduled.pinned.staggered, {0, 1, 2, 3, 4, 5});
      EXPECT_EQ(isa::to_text(schedule(source, device(), scheduled.pinned).program),
                isa::to_text(scheduled.program));
    }
  }
}

TEST(Schedule, EachDrainingPassIsWrittenOnce) {
  const isa::Program program = schedule_toy({}, {}).program;
  const auto mfmas = std::ranges::count(program.instructions, isa::Unit::mfma, &isa::Instruction::unit);
  EXPECT_EQ(mfmas, 3 * 64);  // steady, without loads, without writes
}

TEST(Schedule, WaitsAreAsLooseAsIsSafe) {
  const isa::Program program = schedule_toy(kTensileExample, {.policy = Policy::sia3}).program;
  EXPECT_THAT(waits_before(program, "ds_write_b128"),
              testing::AllOf(testing::SizeIs(12), testing::Each(isa::WaitCounts{.vm = 11})));
}

TEST(Schedule, ABarrierLeavesDirectLoadsOfTheOtherBufferInFlight) {
  const isa::Program program =
      schedule_toy({.buffers = 2, .direct_to_lds = true}, {.policy = Policy::sia3}).program;
  std::vector<int> counts;
  for (const isa::WaitCounts wait : waits_before(program, "s_barrier")) counts.push_back(wait.vm);
  EXPECT_THAT(counts, ElementsAre(isa::WaitCounts::kMaxVm, 8, isa::WaitCounts::kMaxVm, 8));
}

TEST(Schedule, ABarrierOutsideTheLoopWaitsOnlyForWhatConflicts) {
  const auto barrier_wait = [](Regions read) {
    Source source;
    source.code.emit({"ds_write_b32", {isa::vgpr(0), isa::vgpr(1)}}, 1);
    source.code.emit({"ds_write_b32", {isa::vgpr(2), isa::vgpr(1)}}, 2);
    source.code.emit("s_barrier");
    source.code.emit({"ds_read_b32", {isa::vgpr(3), isa::vgpr(0)}}, read);
    source.code.emit("s_endpgm");
    const isa::Program program = schedule(source, device(), {}).program;
    return isa::to_text(program.instructions[2], program.target);
  };
  EXPECT_EQ(barrier_wait(1), "s_waitcnt lgkmcnt(1)");
  EXPECT_EQ(barrier_wait(2), "s_waitcnt lgkmcnt(0)");
  EXPECT_EQ(barrier_wait(4), "s_barrier");
}

TEST(Schedule, AStageThatRunsAheadOfItsInputIsTheGeneratorsFault) {
  Source source = toy_source({});
  source.loop->operations.back().stage = 0;
  EXPECT_THROW(schedule(source, device(), {}), std::logic_error);
}

TEST(Sia3, FillsTheSlotsThatTensileFills) {
  const Scheduled scheduled = schedule_toy(kTensileExample, {.policy = Policy::sia3});
  EXPECT_THAT(slots_of(scheduled, "barrier"), ElementsAre(31, 108));
  EXPECT_THAT(slots_of(scheduled, "lds_write"), ElementsAre(32, 38, 45, 52, 58, 65, 72, 78, 85, 92, 98, 105));
  EXPECT_THAT(slots_of(scheduled, "global_read"),
              ElementsAre(33, 39, 46, 53, 59, 66, 73, 79, 86, 93, 99, 106));
  EXPECT_THAT(slots_of(scheduled, "lds_read"), ElementsAre(1, 2, 3, 4, 7, 8, 9, 10, 13, 14, 15, 16, 109, 110,
                                                           111, 112, 115, 116, 117, 118, 121, 122, 123, 124));
  EXPECT_THAT(scheduled.warnings, IsEmpty());
}

TEST(Sia3, ReportsARateTooLowForItsWindow) {
  const Scheduled scheduled =
      schedule_toy(kTensileExample, {.policy = Policy::sia3, .local_writes_per_mfma = 0.05});
  EXPECT_THAT(scheduled.warnings,
              ElementsAre(HasSubstr("local_writes_per_mfma: at 0.05, 12 instructions overflow")));
  const std::vector<int> slots = slots_of(scheduled, "lds_write");
  EXPECT_EQ(std::ranges::adjacent_find(slots), slots.end());

  EXPECT_THAT(
      schedule_toy({.prefetch_global = 1}, {.policy = Policy::sia3, .global_reads_per_mfma = 0.05}).warnings,
      ElementsAre(HasSubstr("global_reads_per_mfma")));
}

TEST(Sia3, GlobalReadsOpenTheLoopAtTheirRate) {
  const Scheduled scheduled = schedule_toy({.loads_a = 2, .loads_b = 2, .prefetch_global = 1, .buffers = 2},
                                           {.policy = Policy::sia3, .global_reads_per_mfma = 0.25});
  EXPECT_THAT(slots_of(scheduled, "global_read"), ElementsAre(0, 4, 8, 12));
}

// The fault of hipBLASLt's pull request 2256: split writes, direct loads and an uneven share of the slots.
TEST(Sia3, SplitWritesWithDirectLoadsAppearOnceAtEveryRate) {
  int split_orders = 0;
  for (const int writes : {1, 2, 3, 5, 7}) {
    const Source source = toy_source(
        {.rows = 2, .columns = 7, .loads_a = 8, .loads_b = writes, .buffers = 2, .direct_a = true});
    for (int rate = 1; rate <= 130; rate += rate < 40 ? 1 : 15) {
      SCOPED_TRACE(fmt::format("{} writes at rate {}", writes, rate));
      const Scheduled scheduled = schedule(
          source, device(),
          {.policy = Policy::sia3, .local_writes_per_mfma = rate / 100.0, .split_local_writes = true});
      // Reading the order back demands each part once, before its barrier, and each reload after the last.
      EXPECT_NO_THROW(schedule(source, device(), scheduled.pinned));
      EXPECT_EQ(slots_of(scheduled, "barrier").size(), 1U);
      if (std::ssize(slots_of(scheduled, "lds_write")) > writes) ++split_orders;
      if (rate % 10 == 0) expect_same_meaning(source, scheduled.program, false, {3});
    }
  }
  EXPECT_GT(split_orders, 50);
}

// The fault of hipBLASLt's pull request 1795.
TEST(Sia3, LeavesTheLastWriteWholeIfItsPartsWouldPassTheBarrier) {
  const Scheduled scheduled =
      schedule_toy(kTensileExample, {.policy = Policy::sia3, .split_local_writes = true});
  EXPECT_THAT(slots_of(scheduled, "lds_write.a.0["), ElementsAre(32, 33, 34, 35));
  EXPECT_THAT(slots_of(scheduled, "global_read.a.0"), ElementsAre(36));
  EXPECT_THAT(slots_of(scheduled, "lds_write.b.3"), ElementsAre(105));
  EXPECT_THAT(slots_of(scheduled, "barrier"), ElementsAre(31, 108));
}

TEST(Sia2, RunsItsMfmasInOneBurstAtHighPriority) {
  const Scheduled scheduled = schedule_toy({.sub_iterations = 2, .prefetch_global = 1, .prefetch_local = 0},
                                           {.policy = Policy::sia2});
  EXPECT_THAT(slots_of(scheduled, "priority.3"), ElementsAre(0));
  EXPECT_THAT(slots_of(scheduled, "lds_read"), testing::Each(0));
  EXPECT_THAT(slots_of(scheduled, "lds_write"), testing::Each(32));
  EXPECT_THAT(slots_of(scheduled, "barrier"), ElementsAre(0, 32));
}

TEST(List, PutsTheWaitOfAWriteInTheSlotBefore) {
  Options options = schedule_toy(kTensileExample, {}).pinned;
  const auto waits_in_own_slot = [&] {
    return std::ranges::count_if(waits_before(schedule_toy(kTensileExample, options).program, "ds_write_b64"),
                                 [](isa::WaitCounts wait) { return wait != isa::WaitCounts{}; });
  };
  EXPECT_LT(waits_in_own_slot(), 4);
  options.early_waits = false;
  EXPECT_GT(waits_in_own_slot(), 8);
}

TEST(Pingpong, KeepsMemoryWorkOutOfItsComputePhases) {
  const Options pinned = schedule_toy({.buffers = 2, .waves = 8}, {.policy = Policy::pingpong}).pinned;
  EXPECT_TRUE(pinned.staggered);
  bool computing = false;
  for (const std::string& step : pinned.order) {
    if (step.starts_with("priority")) computing = step == "priority.1";
    if (step.starts_with("mfma") || step.starts_with("lds")) {
      EXPECT_EQ(computing, step.starts_with("mfma")) << step;
    }
  }
  EXPECT_INPUT_ERROR(schedule_toy({}, {.policy = Policy::pingpong}), "needs two waves on each SIMD");
}

TEST(Pingpong, EveryVariantIsLegal) {
  for (const ToyGemm& toy : pipelines()) {
    const Source source = toy_source(toy);
    const Graph graph(source.loop->operations);
    const std::vector<Order> variants = pingpong_variants(policy_input(source, graph, device()));
    EXPECT_GT(variants.size(), 3U);
    for (const Order& order : variants) EXPECT_FALSE(find_violation(graph, order));
  }
}

class ExplicitOrder : public testing::Test {
 protected:
  auto find(std::string_view step) { return std::ranges::find(options_.order, step); }
  void move_to_end(std::string_view step) { std::rotate(find(step), find(step) + 1, options_.order.end()); }
  Scheduled run() const { return schedule_toy({}, options_); }

  Options options_ = schedule_toy({}, {.policy = Policy::sia3}).pinned;
};

TEST_F(ExplicitOrder, NamesBothOperationsOfABrokenDependence) {
  move_to_end("lds_read.a.k1.0");
  EXPECT_INPUT_ERROR(run(), "'mfma.k1.0.0' reads v152 before 'lds_read.a.k1.0' writes it");
}

TEST_F(ExplicitOrder, RefusesAReloadBeforeTheLastReader) {
  std::iter_swap(find("lds_write.a.0"), find("global_read.a.0"));
  EXPECT_INPUT_ERROR(run(), "'global_read.a.0' overwrites v8 before 'lds_write.a.0'");
}

TEST_F(ExplicitOrder, RefusesAMissingBarrier) {
  options_.order.erase(find("barrier"));
  EXPECT_INPUT_ERROR(run(), "'lds_write.a.0' needs a barrier after 'lds_read.a.k3.3'");
}

TEST_F(ExplicitOrder, SaysWhenNoBarrierWouldHelp) {
  move_to_end("lds_write.b.3");
  move_to_end("global_read.b.3");
  move_to_end("advance.b");
  EXPECT_INPUT_ERROR(run(),
                     "'lds_read.b.k0.0' uses LDS before 'lds_write.b.3' is done with it; move it later");
}

TEST_F(ExplicitOrder, NeedsALoop) {
  Source source;
  source.code.emit("s_endpgm");
  EXPECT_INPUT_ERROR(schedule(source, device(), options_), "has no pipelined loop");
}

TEST_F(ExplicitOrder, WarnsOfKeysThatItIgnores) {
  options_.local_writes_per_mfma = 1;
  options_.split_local_writes = true;
  EXPECT_THAT(run().warnings, ElementsAre(HasSubstr("rates apply only"), HasSubstr("split_local_writes")));
}

TEST_F(ExplicitOrder, RefusesUnknownRepeatedAndMissingNames) {
  options_.order.emplace_back("lds_wrte.a.0");
  EXPECT_INPUT_ERROR(run(), "did you mean 'lds_write.a.0'");
  for (const auto& [word, remedy] : {std::pair("priority.7", "priority.0 to priority.3"),
                                     {"s_waitcnt vmcnt(0)", "are derived"},
                                     {"lds_write.a.0[1/3]", "2 or 4 parts"},
                                     {"lds_read.a.k0.0[1/2]", "cannot be split"}}) {
    options_.order.back() = word;
    EXPECT_INPUT_ERROR(run(), remedy);
  }
  options_.order.back() = "lds_write.a.0[1/2]";
  EXPECT_INPUT_ERROR(run(), "repeats");
  options_.order.erase(find("lds_write.a.0"));
  EXPECT_INPUT_ERROR(run(), "'lds_write.a.0[2/2]' is missing");
}

TEST_F(ExplicitOrder, AlignsTheLoopWithinTheDevicesFetchBlock) {
  for (const int block : {16, 32, 64}) {
    const models::Device changed = device().with("core.fetch.block_bytes", block, "test");
    for (options_.alignment = 0; options_.alignment < 64; options_.alignment += 4) {
      const isa::Program program = schedule(toy_source({}), changed, options_).program;
      EXPECT_EQ(program.instructions[steady_header(program)].address % block, options_.alignment % block);
    }
  }
}

TEST(Options, SurviveJson) {
  for (const Options& options :
       {Options{}, Options{Policy::sia3, 0.5, 0.25, true},
        Options{.policy = Policy::search, .seed = 7, .evaluations = 100},
        Options{.order = {"a", "barrier"}, .staggered = true, .alignment = 8, .early_waits = true}}) {
    const Json json = to_json(options);
    EXPECT_EQ(read_options(JsonReader(json)), options);
  }
}

TEST(Options, RefuseWhatCannotApply) {
  const auto read = [](std::string_view text) {
    const Json json = parse_json(text);
    return read_options(JsonReader(json));
  };
  EXPECT_INPUT_ERROR(read(R"({"policy": "sia4"})"), "sia");
  EXPECT_INPUT_ERROR(read(R"({"local_writes_per_mfma": 0})"), "from 0.01 to 32");
  EXPECT_INPUT_ERROR(read(R"({"staggered": true})"), "applies only with an order");
  EXPECT_INPUT_ERROR(read(R"({"order": ["a"], "alignment": 6})"), "multiple of 4");
}

TEST(Moves, KeepAnOrderLegal) {
  Random random(1);
  for (const ToyGemm& toy : pipelines()) {
    const Source source = toy_source(toy);
    const Graph graph(source.loop->operations);
    const PolicyInput input = policy_input(source, graph, device());
    Order order = toy.buffers == 2 ? pingpong(input) : list(input, {});
    int applied = 0;
    for (int i = 0; i < 300; ++i) {
      applied += apply(graph, propose(input, order, draw(random, order.steps.size()), random), order) ? 1 : 0;
    }
    EXPECT_GT(applied, 50);
    expect_same_meaning(source, schedule(source, device(), pin(graph, order)).program, order.staggered,
                        {1, 2, 5});
  }
}

/// Wants every LDS read as early as it can be.
class EagerCostModel final : public CostModel {
 public:
  explicit EagerCostModel(const Graph& graph) : graph_(graph) {}

  double estimate(const Order& order) const override { return score(order); }
  double score(const Order& order) const override {
    double total = 0;
    for (std::size_t i = 0; i < order.steps.size(); ++i) {
      if (order.steps[i].is_operation() && graph_.is(order.steps[i].value, Role::lds_read))
        total += static_cast<double>(i);
    }
    return total;
  }
  std::vector<double> blame(const Order& order) const override {
    return std::vector<double>(order.steps.size());
  }

 private:
  const Graph& graph_;
};

TEST(Search, ImprovesItsScoreWithinItsBudgetOnAnyNumberOfThreads) {
  const Source source = toy_source({});
  const Graph graph(source.loop->operations);
  const PolicyInput input = policy_input(source, graph, device());
  const EagerCostModel cost_model(graph);
  const auto run = [&](std::int64_t seed) {
    return search(input, {list(input, {})}, cost_model, {seed, 600});
  };

  const SearchResult result = run(1);
  EXPECT_LE(result.evaluations, 600);
  EXPECT_LT(cost_model.score(result.finalists[0]), 0.9 * cost_model.score(list(input, {})));
  EXPECT_NE(run(2).finalists, result.finalists);
  limit_threads(1);
  EXPECT_EQ(run(1).finalists, result.finalists);
}

TEST(Search, StopsOnceItNoLongerGains) {
  const Source source = toy_source({.rows = 2, .columns = 2, .sub_iterations = 2});
  const Graph graph(source.loop->operations);
  const PolicyInput input = policy_input(source, graph, device());
  EXPECT_LT(search(input, {list(input, {})}, EagerCostModel(graph), {1, 12'000}).evaluations, 6000);
}

}  // namespace
}  // namespace wavesim::scheduler
