#include "sim/cu/recorder.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "support/error.h"

namespace wavesim::sim {
namespace {

using traces::Cause;

constexpr double kMostCycles = 1e18;

/// What kept the wave from offering its current instruction sooner.
Cause idle_cause(const ResidentWave& wave, OpKind previous) {
  if (wave.attempt == wave.issued + kSlot) return Cause::none;
  if (wave.attempt == wave.free) {
    if (previous == OpKind::lds) return Cause::lds_busy;
    if (previous == OpKind::valu) return Cause::valu_busy;
    if (previous == OpKind::scaled_mfma) return Cause::interlock;
  }
  return wave.attempt == wave.gate(wave.op->gate) ? Cause::interlock : Cause::fetch;
}

/// The mean length of the last few iterations of the loop that the stream skips, up to the next visit at
/// `now`. It includes what inner loops skipped in them, and nothing of an earlier pass through the loop.
double recent_iteration_cycles(const traces::WaveRun& run, const Stream& stream, Cycle now) {
  constexpr int kMostIterations = 4;
  const std::int32_t header = stream.skipped_header;
  const int most = std::min(kMostIterations, stream.iterations_before_skip);
  int iterations = 0;
  std::ptrdiff_t first = 0;
  for (std::ptrdiff_t at = std::ssize(run.issues) - 1; at >= 0 && iterations < most; --at) {
    if (run.issues[at].instruction != header) continue;
    first = at;
    ++iterations;
  }
  if (iterations == 0) return 0;
  auto cycles = static_cast<double>(now - run.issues[first].issue);
  for (const traces::Skip& skip : run.skips | std::views::reverse) {
    if (skip.before_issue <= first) break;
    if (skip.header != header) cycles += static_cast<double>(skip.cycles);
  }
  return cycles / iterations;
}

}  // namespace

Recorder::Track& Recorder::track_of(const ResidentWave& wave) { return tracks_[std::countr_zero(wave.bit)]; }

void Recorder::start(const ResidentWave& wave, std::int64_t workgroup, Cycle begin) {
  track_of(wave) = {.run = runs_.size()};
  runs_.push_back({.simd = wave.simd,
                   .slot = std::countr_zero(wave.bit) % kSlotsPerSimd,
                   .workgroup = workgroup,
                   .index = wave.index,
                   .begin = begin});
  if (!cut_) runs_.back().issues.reserve(usual_issues_);
}

void Recorder::finish(const ResidentWave& wave, Cycle end) {
  if (cut_) return;
  traces::WaveRun& run = runs_[track_of(wave).run];
  run.end = end;
  usual_issues_ = run.issues.size();
}

void Recorder::skip(const ResidentWave& wave, const Stream& stream) {
  if (cut_) return;
  traces::WaveRun& run = runs_[track_of(wave).run];
  const double cycles = stream.skipped_cycles > 0 ? static_cast<double>(stream.skipped_cycles)
                                                  : recent_iteration_cycles(run, stream, wave.free) *
                                                        static_cast<double>(stream.skipped_iterations);
  if (cycles > kMostCycles) fail("a loop would run for years, {:.1e} cycles; check its trip counts", cycles);
  run.skips.push_back({.before_issue = static_cast<std::int32_t>(run.issues.size()),
                       .header = stream.skipped_header,
                       .iterations = stream.skipped_iterations,
                       .cycles = static_cast<Cycle>(cycles)});
}

void Recorder::issue(const ResidentWave& wave, Cycle cycle, Cause stall, Cycle latency) {
  cut_ = cut_ || room_-- == 0;
  if (cut_) return;
  Track& track = track_of(wave);
  traces::WaveRun& run = runs_[track.run];
  const OpKind kind = wave.op->kind;
  const auto index = static_cast<std::int32_t>(run.issues.size());
  if (kind == OpKind::vmem) track.vm_issues.push_back(index);
  if (kind == OpKind::lds || kind == OpKind::scalar_load) track.lgkm_issues.push_back(index);
  run.issues.emplace_back() = {.attempt = wave.attempt,
                               .issue = cycle,
                               .instruction = static_cast<std::int32_t>(wave.at->instruction),
                               .latency = static_cast<std::int32_t>(latency),
                               .idle = idle_cause(wave, track.previous),
                               .stall = cycle > wave.attempt ? stall : Cause::none,
                               .taken = (wave.at->flags & StreamOp::kTaken) != 0};
  run.end = cycle + kSlot;
  track.previous = kind;
}

void Recorder::wait(const ResidentWave& wave, Cycle cycle, Cycle conflicts_end) {
  const bool on_memory = wave.vm.reaches(wave.op->vm_count) == cycle;
  const Cause on_lds = conflicts_end > wave.attempt ? Cause::lds_conflict : Cause::lds_wait;
  const Cause on_lgkm = wave.scalar_loads_done == cycle ? Cause::scalar_wait : on_lds;
  issue(wave, cycle, on_memory ? Cause::memory_wait : on_lgkm);
  if (cut_ || cycle == wave.attempt) return;

  const Track& track = track_of(wave);
  std::vector<traces::Issue>& issues = runs_[track.run].issues;
  if (on_memory) {
    issues.back().waited_for = track.vm_issues[track.vm_issues.size() - 1 - wave.op->vm_count];
    return;
  }
  const auto newest_first = track.lgkm_issues | std::views::reverse;
  const auto released = [&](std::int32_t index) {
    return issues[index].issue + issues[index].latency == cycle;
  };
  if (const auto found = std::ranges::find_if(newest_first, released); found != newest_first.end()) {
    issues.back().waited_for = *found;
  }
}

void Recorder::take(traces::Run& run, int engine, int cu) {
  for (traces::WaveRun& wave : runs_) {
    if (wave.issues.empty()) continue;
    wave.engine = engine;
    wave.cu = cu;
    run.waves.push_back(std::move(wave));
  }
  if (cut_)
    run.assumptions.emplace_back("The record was cut at its limit; later instructions are not shown.");
}

}  // namespace wavesim::sim
