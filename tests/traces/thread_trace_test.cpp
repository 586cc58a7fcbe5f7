#include "traces/thread_trace.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "isa/analysis/control_flow.h"
#include "support/files.h"
#include "support/json.h"
#include "tests/support/expect_error.h"
#include "tests/traces/run_builder.h"
#include "traces/excerpt.h"
#include "traces/perfetto.h"
#include "traces/profile.h"

namespace wavesim::traces {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kWaveFile = "se3_sm2_sl1_wv5.json";
constexpr std::string_view kIndex =
    R"({"version":"3.0.0","wave_filenames":{"3":{"2":{"1":{"5":["se3_sm2_sl1_wv5.json",1000,2100]}}}}})";
constexpr std::string_view kCode = R"json({"code":[
  ["; my_kernel",0,0,"",2,4352,0,0,0,0],
  ["s_nop 0",0,1,"",2,4352,0,0,0,0],
  ["global_load_dword v0, v[2:3], off",0,2,"k.py:4",2,4356,0,0,0,0],
  ["ds_read_b32 v4, v5",0,3,"k.py:5",2,4364,0,0,0,0],
  ["s_waitcnt vmcnt(0) lgkmcnt(0)",0,4,"",2,4372,0,0,0,0],
  ["v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[2:3], a[0:3]",0,5,"",2,4376,0,0,0,0],
  ["s_cbranch_scc1 65528",0,6,"",2,4384,0,0,0,0],
  ["s_endpgm",0,7,"",2,4388,0,0,0,0]]})json";
constexpr std::string_view kWave = R"({"duration":1100,"wave":{"begin":1000,"cu":7,"end":2100,"instructions":[
  [1028,4,0,4,2],[1032,5,8,12,3],[1044,9,800,800,4],[1844,6,12,16,5],[1860,7,0,4,6],
  [1880,4,0,4,2],[1884,5,0,4,3],[1888,9,52,52,4],[1940,6,0,4,5],[1944,8,0,4,6],[1948,11,0,152,7]]}})";

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  return std::string(text).replace(text.find(from), from.size(), to);
}

class TraceFolder : public testing::Test {
 protected:
  TraceFolder() {
    folder.write("filenames.json", kIndex);
    folder.write("code.json", kCode);
    folder.write(kWaveFile, kWave);
  }
  ThreadTrace read() const { return read_thread_trace(folder.path()); }

  TempDir folder, scratch;
  fs::path out = scratch.path() / "out";
};

std::vector<std::pair<int, Cycle>> stamps(const WaveRun& wave) {
  std::vector<std::pair<int, Cycle>> list;
  for (const Issue& one : wave.issues) list.emplace_back(one.instruction, one.issue);
  return list;
}

TEST_F(TraceFolder, ReadsCodeAndPlace) {
  const auto run = read().run;
  EXPECT_TRUE(run.measured);
  EXPECT_EQ(run.program->name, "my_kernel");
  EXPECT_EQ(run.program->entry, 1);
  EXPECT_EQ(run.program->instructions[5].target, 1);
  EXPECT_EQ(run.program->instructions[5].address, 32);
  EXPECT_EQ(run.program->origins[2].source, "k.py:5");
  const WaveRun& wave = run.waves.at(0);
  EXPECT_THAT((std::array{wave.engine, wave.cu, wave.simd, wave.slot}), ElementsAre(3, 7, 2, 1));
  EXPECT_DOUBLE_EQ(profile(run).wave_cycles, 1100);
}

TEST_F(TraceFolder, AWaitIssuesInItsLastSlotAndOthersAfterTheirStall) {
  const auto issues = read().run.waves[0].issues;
  EXPECT_EQ(issues[1].issue, 1040);
  EXPECT_EQ(issues[2].issue, 1840);
  EXPECT_EQ(issues[3].issue, 1856);
  EXPECT_TRUE(issues[4].taken);
  EXPECT_FALSE(issues[9].taken);
}

TEST_F(TraceFolder, InfersCauses) {
  const auto issues = read().run.waves[0].issues;
  EXPECT_EQ(issues[1].stall, Cause::lds_busy);
  EXPECT_EQ(issues[2].stall, Cause::memory_wait);
  EXPECT_EQ(issues[2].waited_for, 0);
  EXPECT_EQ(issues[3].stall, Cause::mfma_busy);
  EXPECT_EQ(issues[5].idle, Cause::fetch);
  EXPECT_EQ(issues[7].stall, Cause::lds_wait);
  EXPECT_EQ(issues[7].waited_for, 6);
}

TEST_F(TraceFolder, TakesTheTargetFromTheCode) {
  EXPECT_EQ(read().run.program->target, isa::Target::gfx942);
  folder.write("code.json", replaced(kCode, "16x16x16_bf16 a[0:3], v[0:1], v[2:3]",
                                     "16x16x32_bf16 a[0:3], v[0:3], v[4:7]"));
  EXPECT_EQ(read().run.program->target, isa::Target::gfx950);
  EXPECT_INPUT_ERROR(read_thread_trace(folder.path(), isa::Target::gfx942), "code.json: row 5");
}

TEST_F(TraceFolder, ReadsATraceWhoseTimesWereErased) {
  folder.write(kWaveFile,
               R"({"wave": {"begin": 8, "end": 8, "instructions": [[8, 4, 0, 0, 2], [8, 9, 0, 0, 4]]}})");
  const auto run = read().run;
  EXPECT_THAT(stamps(run.waves[0]), ElementsAre(std::pair(1, 8), std::pair(3, 12)));
  EXPECT_THAT(run.assumptions, ElementsAre(HasSubstr("1 of 1 waves stop before s_endpgm")));
}

/// As rocprofv3 lists a symbol of size 0. The loop is entered at its test, and the branches at 4352 and 4380
/// are always taken, so the code after them is missing.
constexpr std::string_view kCodeAsRun = R"json({"code":[
  ["s_cbranch_scc0 4",0,1,"",2,4352,0,0,0,0],
  ["s_cmp_eq_u32 s0, 0",0,2,"",2,4372,0,0,0,0],
  ["s_cbranch_scc0 65532",0,3,"",2,4376,0,0,0,0],
  ["v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[2:3], a[0:3]",0,4,"",2,4364,0,0,0,0],
  ["s_cbranch_scc1 1",0,5,"",2,4380,0,0,0,0],
  ["s_endpgm",0,6,"",2,4388,0,0,0,0]]})json";
constexpr std::string_view kWaveAsRun = R"({"wave":{"begin":0,"cu":7,"end":300,"instructions":[
  [0,7,0,4,1],[20,2,0,4,2],[24,7,0,4,3],[44,6,0,4,4],[48,2,0,4,2],[52,7,0,4,3],[72,6,0,4,4],[76,2,0,4,2],
  [80,8,0,4,3],[84,7,0,4,5],[104,11,0,196,6]]}})";

TEST_F(TraceFolder, FindsTheLoopOfCodeListedInOrderOfFirstExecution) {
  folder.write("code.json", kCodeAsRun);
  folder.write(kWaveFile, kWaveAsRun);
  const ThreadTrace trace = read();
  const isa::Program& program = *trace.run.program;
  std::vector<int> lines;
  for (const Issue& issue : trace.run.waves[0].issues)
    lines.push_back(program.origins[issue.instruction].line);
  EXPECT_THAT(lines, ElementsAre(1, 2, 3, 4, 2, 3, 4, 2, 3, 5, 6));
  const isa::ControlFlow flow = isa::control_flow(program);
  ASSERT_EQ(flow.loops.size(), 1);
  EXPECT_EQ(program.origins[flow.loops[0].header].line, 2);
  EXPECT_EQ(program.origins.at(program.instructions[trace.layout.rows[4].instruction].target).line, 6);
  EXPECT_EQ(program.name, "the kernel at 0x1100");

  write_thread_trace(out, trace.run, &trace.layout);
  EXPECT_EQ(parse_json(read_file(out / kWaveFile))["wave"]["instructions"],
            parse_json(kWaveAsRun)["wave"]["instructions"]);
  EXPECT_EQ(parse_json(read_file(out / "code.json"))["code"][3][2], 4);
  EXPECT_EQ(parse_json(read_file(out / "code.json"))["code"][3][6], 2);
}

TEST_F(TraceFolder, LineZeroIsUnmatchedAndALineOfTwoInstructionsIsRefused) {
  folder.write("code.json", kCodeAsRun);
  folder.write(kWaveFile, replaced(kWaveAsRun, "[20,2,0,4,2]", "[20,2,0,4,0]"));
  EXPECT_THAT(read().run.assumptions, ElementsAre(HasSubstr("1 records match no instruction")));
  folder.write("code.json", replaced(kCodeAsRun, "0,5,", "0,4,"));
  EXPECT_INPUT_ERROR(read(), "row 4, and code.json has several");
}

TEST_F(TraceFolder, AKernelWithoutANameDoesNotTakeAnothers) {
  folder.write("code.json",
               replaced(kCodeAsRun, "[\n", R"([["; other",0,6,"",1,0], ["s_endpgm",0,7,"",1,0],)"));
  folder.write(kWaveFile, kWaveAsRun);
  EXPECT_EQ(read().run.program->name, "the kernel at 0x1100");
}

TEST_F(TraceFolder, NamesWhatIsMissingOrDamaged) {
  for (std::size_t length = 0; length < kWave.size() - 1; ++length) {
    folder.write(kWaveFile, kWave.substr(0, length));
    EXPECT_INPUT_ERROR(read(), "wv5.json: it is cut short") << length;
  }
  folder.write(kWaveFile, replaced(kWave, "152,7]", "152,99]"));
  EXPECT_INPUT_ERROR(read(), "row 99");
  folder.write(kWaveFile, replaced(kWave, "[1028,", "[-1028,"));
  EXPECT_INPUT_ERROR(read(), "out of range");
  fs::remove(folder.path() / kWaveFile);
  EXPECT_INPUT_ERROR(read(), "wv5.json: the file is missing");
  fs::remove(folder.path() / "code.json");
  EXPECT_INPUT_ERROR(read(), "code.json: the file is missing");
}

TEST_F(TraceFolder, RefusesOtherIndexes) {
  folder.write("filenames.json",
               replaced(kIndex, R"("version":"3.0.0")", R"("se_filenames":["se0_info.json"])"));
  EXPECT_INPUT_ERROR(read(), "rocprofv2");
  folder.write("filenames.json", R"({"version":"3.0.0","wave_filenames":null})");
  EXPECT_INPUT_ERROR(read(), "lists no waves");
  folder.write("filenames.json", replaced(kIndex, "se3_", "../se3_"));
  EXPECT_INPUT_ERROR(read(), "outside the folder");
}

TEST_F(TraceFolder, PointsToTheTracesInAFolderAboveThem) {
  fs::copy(folder.path(), scratch.path() / "ui_output_agent_1_dispatch_2");
  EXPECT_INPUT_ERROR(read_thread_trace(scratch.path()), "ui_output_agent_1_dispatch_2");
}

TEST_F(TraceFolder, GroupsTheWavesOfOccupancyIntoWorkgroups) {
  EXPECT_TRUE(read_occupancy(folder.path()).empty());
  folder.write("occupancy.json", R"({"3":[[100,7,0,0,1,1],[104,7,1,0,1,1],[108,9,0,0,1,1],[500,7,0,0,0,1],
      [600,7,1,0,0,1],[610,9,0,0,0,1],[700,7,0,0,1,1],[900,7,0,0,0,1],[990,7,0,0,1,2],[998,7,0,0,0,2]],
      "dispatches":{},"version":"3.0.0"})");
  std::vector<std::array<Cycle, 3>> spans;
  for (const auto& span : read_occupancy(folder.path())) spans.push_back({span.cu, span.begin, span.end});
  EXPECT_THAT(spans, ElementsAre(ElementsAre(0, 0, 500), ElementsAre(0, 600, 800), ElementsAre(1, 8, 510)));
}

TEST_F(TraceFolder, ReadsOccupancyThatPacksEachEventIntoANumber) {
  const auto event = [](std::uint64_t time, int cu, int simd, int slot, int starts) {
    return time / 8 << 23 | cu << 19 | starts << 18 | slot << 14 | simd << 12 | 1;
  };
  constexpr std::uint64_t kLate = std::uint64_t{1} << 43;  // sets the top bit
  const Json events = {event(kLate, 9, 3, 8, 1),       event(kLate + 8, 9, 2, 8, 1),
                       event(kLate + 80, 15, 3, 8, 1), event(kLate + 400, 9, 2, 8, 0),
                       event(kLate + 480, 9, 3, 8, 0), event(kLate + 800, 15, 3, 8, 0)};
  folder.write("occupancy.json", Json{{"0", events}}.dump());
  std::vector<std::array<Cycle, 3>> spans;
  for (const auto& span : read_occupancy(folder.path())) spans.push_back({span.cu, span.begin, span.end});
  EXPECT_THAT(spans, ElementsAre(ElementsAre(0, 0, 480), ElementsAre(1, 80, 800)));
}

TEST_F(TraceFolder, AReplayKeepsFileNamesRowsAndRecords) {
  const ThreadTrace trace = read();
  write_thread_trace(out, trace.run, &trace.layout);
  EXPECT_EQ(parse_json(read_file(out / kWaveFile))["wave"]["instructions"],
            parse_json(kWave)["wave"]["instructions"]);
  EXPECT_EQ(parse_json(read_file(out / "code.json"))["code"][4].dump(),
            R"json(["s_waitcnt vmcnt(0) lgkmcnt(0)",0,4,"",2,4372,2,852,852,0])json");
}

TEST_F(TraceFolder, ASimulatedRunReadsBackAsSimulated) {
  auto run = loop_run(6);
  run.waves[0].skips = {{.before_issue = 1 + 4 * 6, .header = kRead, .iterations = 100, .cycles = 8000}};
  run.waves.push_back(loop_wave(3, 2000));
  write_thread_trace(out, run);
  EXPECT_TRUE(fs::exists(out / "se0_sm0_sl0_wv1.json"));
  const auto back = read_thread_trace(out).run;
  EXPECT_FALSE(back.measured);
  EXPECT_EQ(stamps(back.waves.at(1)), stamps(run.waves[1]));
  EXPECT_DOUBLE_EQ(profile(back).wave_cycles, profile(run).wave_cycles);
  EXPECT_DOUBLE_EQ(profile(back).loop->mfma_utilization, 0.4);
}

TEST_F(TraceFolder, WritingReplacesOnlyASimulatedTrace) {
  auto two_waves = loop_run(2);
  two_waves.waves.push_back(loop_wave(2, 0, 1));
  write_thread_trace(out, two_waves);
  write_thread_trace(out / "", loop_run(2));
  EXPECT_FALSE(fs::exists(out / "se0_sm0_sl1_wv0.json"));
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 1);

  write_file(out / "notes.txt", "mine");
  EXPECT_INPUT_ERROR(write_thread_trace(out, two_waves), "new or empty folder");
  EXPECT_INPUT_ERROR(write_thread_trace(folder.path(), two_waves), "new or empty folder");
  EXPECT_EQ(read_file(folder.path() / kWaveFile), kWave);
}

TEST(PublicTraces, EveryOneReadsAndItsCausesAddUp) {
  const char* data = std::getenv("WAVESIM_DATA");
  if (data == nullptr) GTEST_SKIP() << "WAVESIM_DATA is not set";
  for (const fs::path& folder : fs::directory_iterator(fs::path(data) / "traces")) {
    if (!fs::is_directory(folder) || folder.filename().string().starts_with("rocprofv2")) continue;
    const auto run = read_thread_trace(folder).run;
    double lifetimes = 0;
    for (const WaveRun& wave : run.waves) lifetimes += static_cast<double>(wave.end - wave.begin);
    const Profile result = profile(run);
    EXPECT_NEAR(result.wave_cycles * result.waves, lifetimes, 1e-3) << folder;
    EXPECT_THAT(run.assumptions, testing::IsEmpty()) << folder;
    // The first traced wave is among the stays, whose stamps may be rounded to 8 cycles.
    const WaveRun& first = run.waves.front();
    const auto holds_first = [&](const WorkgroupSpan& span) {
      return span.end - span.begin >= first.end - first.begin - 8;
    };
    EXPECT_TRUE(std::ranges::any_of(read_occupancy(folder), holds_first)) << folder;
  }
}

TEST(Excerpt, CutsAllWavesAtOneTimeAndSaysSo) {
  auto run = loop_run(10);
  run.waves.push_back(loop_wave(10, 80, 1));
  EXPECT_EQ(excerpt(run, 124).cut, "");
  const Excerpt part = excerpt(run, 60);
  EXPECT_EQ(part.waves[0].issues, 33);
  EXPECT_EQ(part.waves[1].issues, 27);
  EXPECT_THAT(part.cut, HasSubstr("60 of 124 instructions"));
}

TEST(Perfetto, SlicesOfATrackFollowEachOtherAndCoverTheWave) {
  auto run = loop_run(3);
  isa::Program program = *run.program;
  program.origins[kRead].source = "a \"quoted\"\nline";
  run.program = std::make_shared<isa::Program>(program);
  std::map<int, Cycle> ends, lengths;
  std::map<std::string, int> phases;
  const Json document = parse_json(to_perfetto(run));
  for (const Json& event : document["traceEvents"]) {
    ++phases[event["ph"]];
    if (event["ph"] != "X") continue;
    EXPECT_GE(event["ts"].get<Cycle>(), ends[event["tid"]]);
    ends[event["tid"]] = event["ts"].get<Cycle>() + event["dur"].get<Cycle>();
    lengths[event["tid"]] += event["dur"].get<Cycle>();
    if (event["name"] == "ds_read_b64") {
      EXPECT_EQ(event["args"]["source"], program.origins[kRead].source);
    }
  }
  EXPECT_EQ(lengths[1], 6 * 16);
  EXPECT_EQ(lengths[2], run.waves[0].end);
  for (const char* phase : {"b", "e", "s", "f"}) EXPECT_EQ(phases[phase], 3) << phase;
}

}  // namespace
}  // namespace wavesim::traces
