// Packs runs in the shape that web/data.ts declares.

#include "viewer/page.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "isa/loader/load.h"
#include "isa/text/text.h"
#include "traces/activity.h"
#include "traces/excerpt.h"
#include "viewer/document.h"

namespace wavesim::viewer {
namespace {

using traces::Cause;
using traces::Issue;

/// The page's name for each isa::Unit.
constexpr std::array<std::string_view, 8> kKinds = {"scalar", "scalar", "valu",   "mfma",
                                                    "lds",    "memory", "branch", "control"};

template <typename Range, typename Convert>
Json list(const Range& items, Convert convert) {
  Json json = Json::array();
  for (const auto& item : items) json.push_back(convert(item));
  return json;
}

/// Rounds to a precision finer than the page prints, which is far shorter than a double in full.
double rounded(double value) { return std::round(value * 1e4) / 1e4; }

Json pack(const traces::Breakdown& breakdown) { return list(breakdown.cycles, rounded); }

Json pack(const std::vector<traces::InstructionCost>& costs) {
  return list(costs, [](const traces::InstructionCost& cost) {
    return Json{{"instruction", cost.instruction},
                {"executions", rounded(cost.executions)},
                {"cycles", pack(cost.cycles)}};
  });
}

Json pack(const traces::ListedInstruction& step) {
  return {{"instruction", step.instruction}, {"executions", rounded(step.executions)},
          {"cycles", pack(step.cycles)},     {"issue", rounded(step.issue)},
          {"waitedFor", step.waited_for},    {"hidden", rounded(step.hidden)}};
}

Json pack(const traces::MainLoop& loop) {
  return {{"iterations", loop.trip_count},
          {"cycles", loop.cycles_per_iteration},
          {"instructions", loop.instructions},
          {"mfmas", loop.mfmas},
          {"utilization", loop.mfma_utilization},
          {"stalls", pack(loop.stalls)},
          {"mfmaIdle", pack(loop.mfma_idle)},
          {"mfmaIdleByInstruction", pack(loop.mfma_idle_by_instruction)},
          {"steps", list(loop.steps, [](const traces::ListedInstruction& step) { return pack(step); })}};
}

Json pack(const traces::Profile& profile) {
  return {{"wavesPerSimd", profile.waves_per_simd},
          {"cycles", profile.wave_cycles},
          {"phases", {profile.prologue_cycles, profile.loop_cycles, profile.epilogue_cycles}},
          {"stalls", pack(profile.stalls)},
          {"instructions", pack(profile.instructions)},
          {"sources", list(profile.sources,
                           [](const traces::SourceCost& cost) {
                             return Json{{"source", cost.source}, {"cycles", pack(cost.cycles)}};
                           })},
          {"loop", profile.loop ? pack(*profile.loop) : Json()}};
}

Json pack(const isa::Program& program) {
  const auto matrix = traces::matrix_cycles(program);
  Json code = Json::array();
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const isa::Instruction& instruction = program.instructions[i];
    code.push_back({{"text", to_text(instruction, program.target)},
                    {"kind", kKinds[static_cast<int>(instruction.unit())]},
                    {"line", sim::line_of(program, static_cast<int>(i))},
                    {"source", program.origins[i].source},
                    {"matrix", matrix[i]},
                    {"target", instruction.target}});
  }
  return code;
}

Json pack(const isa::Program& program, const traces::LdsAccess& access) {
  const isa::Instruction& instruction = program.instructions[access.instruction];
  const int addresses = instruction.has(isa::Trait::two_address) ? 2 : 1;
  return {{"instruction", access.instruction},
          {"cycles", access.cycles},
          {"idealCycles", access.ideal_cycles},
          {"banks", access.banks},
          {"laneBytes", instruction.opcode->lane_bytes / addresses},
          {"addresses", access.addresses},
          {"phases", access.phases},
          {"colliding", access.colliding_lanes}};
}

/// Packs one run, and appends its waves' issues to the columns that all runs share.
class RunPacker {
 public:
  RunPacker(const workflows::ViewedRun& viewed, std::int64_t max_issues, std::vector<std::int32_t>& columns)
      : viewed_(viewed), run_(viewed.run), excerpt_(excerpt(run_, max_issues)), columns_(columns) {}

  Json finish() && {
    Json waves = Json::array();
    for (std::size_t i = 0; i < run_.waves.size(); ++i) waves.push_back(pack_wave(i));
    if (viewed_.profile.loop) add_iterations(*viewed_.profile.loop, waves);
    const isa::Program& program = *run_.program;
    return {{"input", viewed_.input},
            {"kernel", isa::demangled(program.name)},
            {"measured", run_.measured},
            {"facts", viewed_.facts},
            {"notes", viewed_.notes},
            {"cut", excerpt_.cut},
            {"findings", list(viewed_.findings,
                              [](const sim::Finding& finding) {
                                return Json{{"kind", name(finding.kind())},
                                            {"message", finding.message},
                                            {"instructions", finding.instructions}};
                              })},
            {"code", pack(program)},
            {"profile", pack(viewed_.profile)},
            {"lds",
             list(run_.lds_accesses, [&](const traces::LdsAccess& access) { return pack(program, access); })},
            {"workgroups", list(viewed_.workgroups,
                                [](const traces::WorkgroupSpan& span) {
                                  return Json{span.workgroup, span.cu, span.begin, span.end};
                                })},
            {"computeUnits", viewed_.compute_units},
            {"waves", std::move(waves)},
            {"typical", typical()}};
  }

 private:
  /// Each column holds differences, which repeat from iteration to iteration and so deflate well.
  void add_columns(const traces::WaveRun& wave, int count) {
    const auto add = [&](auto value_at) {
      for (int i = 0; i < count; ++i) {
        columns_.push_back(static_cast<std::int32_t>(
            std::min<std::int64_t>(value_at(i), std::numeric_limits<std::int32_t>::max())));
      }
    };
    const std::vector<Issue>& issues = wave.issues;
    const auto flights = flight_cycles(*run_.program, wave);
    const auto waits = covering_waits(*run_.program, wave);
    add([&](int i) { return issues[i].instruction - (i > 0 ? issues[i - 1].instruction : 0); });
    add([&](int i) { return issues[i].attempt - ready_at(wave, i); });
    add([&](int i) { return issues[i].issue - issues[i].attempt; });
    add([&](int i) { return static_cast<int>(issues[i].idle) << 8 | static_cast<int>(issues[i].stall); });
    add([&](int i) { return flights[i]; });
    add([&](int i) { return issues[i].waited_for < 0 ? 0 : i - issues[i].waited_for; });
    add([&](int i) { return waits[i] < 0 || waits[i] >= count ? 0 : waits[i] - i; });
  }

  Json pack_wave(std::size_t number) {
    const traces::WaveRun& wave = run_.waves[number];
    const auto [origin, count] = excerpt_.waves[number];
    const std::size_t offset = columns_.size();
    add_columns(wave, count);
    Json skips = Json::array();
    for (const traces::Skip& skip : wave.skips) {
      if (skip.before_issue < count)
        skips.push_back({{"before", skip.before_issue}, {"iterations", skip.iterations}});
    }
    const bool is_whole = count == std::ssize(wave.issues);
    return {{"engine", wave.engine},
            {"cu", wave.cu},
            {"simd", wave.simd},
            {"slot", wave.slot},
            {"begin", wave.begin - origin},
            {"drain", is_whole ? traces::drain_cycles(wave) : 0},
            {"offset", offset},
            {"count", count},
            {"skips", std::move(skips)},
            {"iterations", Json::array()}};
  }

  void add_iterations(const traces::MainLoop& loop, Json& waves) const {
    for (const traces::Iteration& iteration : loop.iterations) {
      if (iteration.end > excerpt_.waves[iteration.wave].issues) continue;
      waves[iteration.wave]["iterations"].push_back({iteration.begin, iteration.end, iteration.steady});
    }
  }

  /// The iteration to open on. If the typical one was cut, the last that is left.
  Json typical() const {
    const auto& loop = viewed_.profile.loop;
    if (!loop) return {{"wave", 0}, {"iteration", 0}};
    const auto is_kept = [&](const traces::Iteration& iteration) {
      return iteration.end <= excerpt_.waves[iteration.wave].issues;
    };
    const traces::Iteration* chosen = &loop->iterations[loop->typical];
    if (!is_kept(*chosen)) {
      for (const traces::Iteration& iteration : loop->iterations)
        chosen = is_kept(iteration) ? &iteration : chosen;
    }
    return {{"wave", chosen->wave}, {"iteration", chosen->number}};
  }

  const workflows::ViewedRun& viewed_;
  const traces::Run& run_;
  traces::Excerpt excerpt_;
  std::vector<std::int32_t>& columns_;
};

}  // namespace

std::string run_page(std::span<const workflows::ViewedRun> runs, std::int64_t max_issues) {
  Json causes = Json::array();
  for (int i = 0; i < traces::kCauseCount; ++i) {
    causes.push_back(
        {{"name", name(static_cast<Cause>(i))}, {"description", describe(static_cast<Cause>(i))}});
  }
  std::vector<std::int32_t> columns;
  Json packed = list(
      runs, [&](const workflows::ViewedRun& run) { return RunPacker(run, max_issues, columns).finish(); });
  return document("viewer.js", {{"causes", std::move(causes)}, {"runs", std::move(packed)}}, columns);
}

}  // namespace wavesim::viewer
