// The compute unit as the whole-GPU model and the scheduler drive it, and the replay of traces.

#include "sim/cu/compute_unit.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "sim/cu/executed.h"
#include "sim/cu/replay.h"
#include "tests/sim/cu/fixture.h"
#include "tests/sim/cu/latency_port.h"
#include "tests/support/expect_error.h"

namespace wavesim::sim {
namespace {

constexpr int kIterations = 40;

const std::string& gemm_like() {
  static const std::string kCode =
      lane_addresses(16) +
      loop_of(fmt::format("{}ds_read_b128 v[4:7], v1\n{}{}{}s_waitcnt vmcnt(0)\nds_write_b128 v1, v[24:27]\n"
                          "s_waitcnt lgkmcnt(0)\ns_barrier\n",
                          kLoad, repeat(4, kMfma16), repeat(3, kValu), repeat(4, kMfma16)));
  return kCode;
}

/// Hands on another source's instructions one at a time.
class Trickle final : public StreamSource {
 public:
  explicit Trickle(StreamSource& source) : source_(&source) {}

  void refill(Stream& stream, Cycle now) override {
    if (next_ == chunk_.ops.size()) {
      source_->refill(chunk_, now);
      next_ = 0;
    }
    stream.ops = {chunk_.ops[next_++]};
    stream.footprints = {Footprint{}};
    stream.last = chunk_.last && next_ == chunk_.ops.size();
  }

 private:
  StreamSource* source_;
  Stream chunk_;
  std::size_t next_ = 0;
};

class Unit : public testing::Test {
 protected:
  int header() const { return dispatch_.control_flow().loops.at(0).header; }

  /// A fresh unit that holds both workgroups.
  ComputeUnit start(const CoreOptions& options = {}) {
    ComputeUnit unit(timed_, memory_, options);
    for (int id = 0; id < 2; ++id) {
      unit.add_workgroup(id, wave_starts(groups_.emplace_back(dispatch_, id)), 100 * id);
    }
    return unit;
  }

  /// Runs the unit in turns, each of which ends `step` after its first event. Returns when the last workgroup
  /// ends.
  Cycle finish(ComputeUnit& unit, Cycle step = kForever) {
    Cycle end = 0;
    for (turns_ = 0; unit.next_event() != kForever; ++turns_) {
      if (const auto finished = unit.run(unit.next_event() + step)) end = finished->end;
    }
    return end;
  }

  int turns() const { return turns_; }

 private:
  std::shared_ptr<const isa::Program> program_ =
      std::make_shared<const isa::Program>(isa::parse_program(gemm_like() + "s_endpgm\n", gfx950().target()));
  TimedProgram timed_{*program_, gfx950().core()};
  LatencyPort memory_{200};
  Dispatch dispatch_{{.program = program_, .grid = {2, 1, 1}, .workgroup = {512, 1, 1}, .lds_bytes = 1024},
                     {},
                     {.path = {.trip_count = kIterations}}};
  std::deque<Workgroup> groups_;
  int turns_ = 0;
};

TEST_F(Unit, ReturnsEachWorkgroupWhenItEnds) {
  ComputeUnit unit = start();
  EXPECT_FALSE(unit.run(1000));
  EXPECT_GE(unit.next_event(), 1000);
  const FinishedWorkgroup first = unit.run().value();
  EXPECT_EQ(first.id, 0);
  EXPECT_EQ(first.end, std::ranges::max(first.waves, {}, &WaveTotals::end).end);
  EXPECT_EQ(unit.run().value().begin, 100);
  EXPECT_FALSE(unit.run());
  EXPECT_EQ(unit.next_event(), kForever);
}

TEST_F(Unit, TimingDoesNotDependOnHowItIsDriven) {
  ComputeUnit plain = start();
  const Cycle end = finish(plain);

  ComputeUnit recorded = start({.record = true});
  EXPECT_EQ(finish(recorded), end);

  ComputeUnit stepped = start();
  EXPECT_EQ(finish(stepped, 37), end);

  ComputeUnit overrunning = start({.overruns = true});
  EXPECT_EQ(finish(overrunning, 1), end);
  EXPECT_LT(turns(), end / kSlot / 4);
}

/// A loop of random instructions of every kind, in runs of up to five.
std::string random_loop(std::mt19937& random, isa::Target target) {
  const std::vector<std::string_view> lines = {kMfma16,
                                               kMfma16,
                                               kMfma16,
                                               target == isa::Target::gfx950 ? kWideMfma32 : kMfma16,
                                               kValu,
                                               kScalar,
                                               kLoad,
                                               "v_fma_f32 v20, v21, v22, v23\n",
                                               "v_exp_f32 v20, v21\n",
                                               "v_pk_mul_f32 v[20:21], v[22:23], v[24:25]\n",
                                               "ds_read_b128 v[4:7], v1\n",
                                               "ds_read_b32 v4, v1\n",
                                               "ds_write_b64 v1, v[4:5]\n",
                                               "s_waitcnt lgkmcnt(1)\n",
                                               "s_waitcnt vmcnt(2)\n",
                                               "s_nop 3\n",
                                               "s_barrier\n",
                                               "s_setprio 0\n",
                                               "s_setprio 2\n"};
  std::string body;
  for (int i = 0; i < 16; ++i) {
    const std::string_view line = lines[random() % lines.size()];
    body += repeat(1 + static_cast<int>(random() % 5), line);
  }
  return lane_addresses(16) + loop_of(body) + "s_endpgm\n";
}

/// With chunks of one instruction no wave gets far ahead of the clock, which must give the same times.
TEST(RunningAhead, ChangesNoTiming) {
  std::mt19937 random(7);
  for (int sample = 0; sample < 600; ++sample) {
    const models::Device& device = sample % 2 == 0 ? gfx942() : gfx950();
    const std::string code = random_loop(random, device.target());
    const auto program = std::make_shared<const isa::Program>(isa::parse_program(code, device.target()));
    const TimedProgram timed(*program, device.core());
    const Dispatch dispatch(
        {.program = program, .workgroup = {256 << sample / 2 % 2, 1, 1}, .lds_bytes = 1024}, {},
        {.path = {.trip_count = 6}});
    const auto wave_ends = [&](bool trickle) {
      LatencyPort memory(200);
      ComputeUnit unit(timed, memory);
      std::deque<Workgroup> groups;
      std::deque<Trickle> trickles;
      for (int id = 0; id <= sample / 4 % 2; ++id) {
        std::vector<WaveStart> waves = wave_starts(groups.emplace_back(dispatch, 0));
        for (WaveStart& wave : waves)
          wave.source = trickle ? &trickles.emplace_back(*wave.source) : wave.source;
        unit.add_workgroup(id, waves, 100 * id);
      }
      std::vector<Cycle> ends;
      while (const auto finished = unit.run()) {
        for (const WaveTotals& wave : finished->waves) ends.push_back(wave.end);
      }
      return ends;
    };
    ASSERT_EQ(wave_ends(false), wave_ends(true)) << "sample " << sample << ":\n" << code;
  }
}

TEST_F(Unit, TotalsAgreeWithTheRecord) {
  ComputeUnit unit = start({.watched_instruction = header(), .record = true});
  const FinishedWorkgroup first = unit.run().value();
  finish(unit);
  traces::Run record;
  unit.take_record(record);

  std::vector<Cycle> stamped, recorded;
  for (const IterationStamp& iteration : first.waves[0].iterations) stamped.push_back(iteration.cycle);
  for (const traces::Issue& issue : record.waves[0].issues) {
    if (issue.instruction == header()) recorded.push_back(issue.attempt);
  }
  EXPECT_EQ(stamped.size(), kIterations);
  EXPECT_EQ(stamped, recorded);
  EXPECT_GE(first.waves[0].iterations.back().mfma_cycles, (kIterations - 1) * 8 * 16);
  EXPECT_EQ(unit.instructions(), 16 * record.waves[0].issues.size());
}

TEST_F(Unit, ACutRecordSaysSo) {
  ComputeUnit unit = start({.record = true, .record_limit = 1000});
  finish(unit);
  traces::Run record;
  unit.take_record(record);
  std::size_t issues = 0;
  for (const traces::WaveRun& wave : record.waves) issues += wave.issues.size();
  EXPECT_EQ(issues, 1000);
  EXPECT_THAT(record.assumptions, testing::Contains(testing::HasSubstr("cut")));
}

/// Eight-wave workgroups on two units; the second unit runs two of them in the same slots, one after the
/// other.
traces::Run made_up_trace() {
  const traces::Run one = run(gfx942(), gemm_like(), 8);
  traces::Run trace = {.program = one.program};
  for (const auto& [engine, start] : {std::pair(0, 5000), std::pair(2, 7000), std::pair(2, 900'000)}) {
    for (traces::WaveRun wave : one.waves) {
      wave.engine = engine;
      wave.begin = start + kSlot * wave.index;
      wave.index = 0;
      trace.waves.push_back(std::move(wave));
    }
  }
  return trace;
}

std::vector<Cycle> issue_cycles(const traces::Run& run) {
  std::vector<Cycle> cycles;
  for (const traces::WaveRun& wave : run.waves) {
    for (const traces::Issue& issue : wave.issues) cycles.push_back(issue.issue);
  }
  return cycles;
}

TEST(Replay, KeepsPathsAndPlaces) {
  const traces::Run trace = made_up_trace();
  const traces::Run result = replay(trace, gfx942(), std::nullopt);
  ASSERT_EQ(result.waves.size(), trace.waves.size());
  for (std::size_t i = 0; i < trace.waves.size(); ++i) {
    const traces::WaveRun& wave = result.waves[i];
    const traces::WaveRun& traced = trace.waves[i];
    EXPECT_EQ(std::tie(wave.engine, wave.simd, wave.slot), std::tie(traced.engine, traced.simd, traced.slot));
    EXPECT_EQ(wave.workgroup, i / 8);
    EXPECT_EQ(wave.index, i % 8);
    EXPECT_TRUE(std::ranges::equal(wave.issues, traced.issues, {}, &traces::Issue::instruction,
                                   &traces::Issue::instruction));
  }
}

TEST(Replay, ReadsNoMeasuredInstructionTime) {
  const traces::Run trace = made_up_trace();
  traces::Run blind = trace;
  for (traces::WaveRun& wave : blind.waves) {
    wave.end = wave.begin;
    for (traces::Issue& issue : wave.issues) issue = {wave.begin, wave.begin, issue.instruction};
  }
  EXPECT_EQ(issue_cycles(replay(blind, gfx942(), std::nullopt)),
            issue_cycles(replay(trace, gfx942(), {{512, 1, 1}})));
}

TEST(Replay, ALaterWorkgroupStartsWhenItsSlotsAreFree) {
  const traces::Run result = replay(made_up_trace(), gfx942(), std::nullopt);
  EXPECT_EQ(result.waves[8].begin, 7000);
  EXPECT_GT(result.waves[16].begin, result.waves[15].end);
  EXPECT_LT(result.waves[16].begin, result.waves[15].end + 5000);
}

TEST(Replay, BarriersTellApartWorkgroupsThatStartTogether) {
  const traces::Run trace = run(gfx942(), gemm_like(), 4, 2);
  EXPECT_THAT(replay(trace, gfx942(), std::nullopt).assumptions,
              testing::Contains(testing::HasSubstr("256 work-items")));
}

TEST(Replay, AMissingWaveDoesNotMixUpWorkgroups) {
  traces::Run trace = made_up_trace();
  trace.waves.erase(trace.waves.begin() + 9);
  const traces::Run result = replay(trace, gfx942(), {{512, 1, 1}});
  EXPECT_EQ(result.waves[14].workgroup, 1);
  EXPECT_EQ(result.waves[15].workgroup, 2);
  EXPECT_THAT(result.assumptions, testing::Contains(testing::HasSubstr("fewer than 8 waves")));
}

TEST(Replay, RefusesWhatNoComputeUnitCouldHaveRun) {
  traces::Run trace = made_up_trace();
  trace.waves[3].slot = 40;
  EXPECT_INPUT_ERROR(replay(trace, gfx942(), std::nullopt), "slot 40");
}

}  // namespace
}  // namespace wavesim::sim
