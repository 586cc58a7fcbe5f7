#include "traces/activity.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <tuple>

#include "isa/tables/mfma.h"

namespace wavesim::traces {
namespace {

bool is_counted(isa::Unit unit) {
  return unit == isa::Unit::vmem || unit == isa::Unit::lds || unit == isa::Unit::smem;
}

void add_matrix_spans(const Run& run, const std::vector<int>& cycles, SimdActivity& simd) {
  auto& spans = simd.matrix;
  for (const int wave : simd.waves) {
    const auto& issues = run.waves[wave].issues;
    for (std::int32_t i = 0; i < std::ssize(issues); ++i) {
      if (const int length = cycles[issues[i].instruction]; length > 0) {
        spans.push_back({issues[i].issue, issues[i].issue + length, wave, i});
      }
    }
  }
  if (simd.waves.size() > 1) std::ranges::stable_sort(spans, {}, &MatrixSpan::begin);
  // Measured stamps are rounded to slots, so an MFMA can seem to start before the last has ended.
  for (std::size_t i = 1; i < spans.size(); ++i)
    spans[i - 1].end = std::min(spans[i - 1].end, spans[i].begin);
}

}  // namespace

double skipped_cycles(const WaveRun& wave) {
  double cycles = 0;
  for (const Skip& skip : wave.skips) cycles += static_cast<double>(skip.cycles);
  return cycles;
}

void scale_skips(WaveRun& wave, double cycles) {
  const double factor = cycles / std::max(skipped_cycles(wave), 1.0);
  for (Skip& skip : wave.skips) skip.cycles = static_cast<Cycle>(static_cast<double>(skip.cycles) * factor);
}

std::vector<int> matrix_cycles(const isa::Program& program) {
  std::vector<int> cycles;
  for (const auto& instruction : program.instructions) {
    cycles.push_back(instruction.unit() == isa::Unit::mfma ? mfma_of(instruction, program.target).cycles : 0);
  }
  return cycles;
}

std::vector<SimdActivity> simd_activity(const Run& run) {
  std::map<std::tuple<int, int, int>, SimdActivity> by_place;
  for (int i = 0; i < std::ssize(run.waves); ++i) {
    const WaveRun& wave = run.waves[i];
    by_place[{wave.engine, wave.cu, wave.simd}].waves.push_back(i);
  }
  const auto cycles = matrix_cycles(*run.program);
  std::vector<SimdActivity> simds;
  for (auto& [place, simd] : by_place) {
    add_matrix_spans(run, cycles, simd);
    simds.push_back(std::move(simd));
  }
  return simds;
}

std::vector<std::int32_t> covering_waits(const isa::Program& program, const WaveRun& wave) {
  std::vector<std::int32_t> waits(wave.issues.size(), -1);
  std::deque<std::int32_t> vm, lgkm;
  for (std::int32_t i = 0; i < std::ssize(wave.issues); ++i) {
    const isa::Instruction& instruction = program.instructions[wave.issues[i].instruction];
    if (is_counted(instruction.unit())) {
      (instruction.unit() == isa::Unit::vmem ? vm : lgkm).push_back(i);
    } else if (instruction.has(isa::Trait::wait)) {
      const auto drain = [&](std::deque<std::int32_t>& pending, int allowed, int no_wait) {
        for (; allowed < no_wait && std::ssize(pending) > allowed; pending.pop_front())
          waits[pending.front()] = i;
      };
      const auto counts = isa::WaitCounts::decode(instruction.operand[0].value);
      drain(vm, counts.vm, isa::WaitCounts::kMaxVm);
      drain(lgkm, counts.lgkm, isa::WaitCounts::kMaxLgkm);
    }
  }
  return waits;
}

std::vector<std::int32_t> flight_cycles(const isa::Program& program, const WaveRun& wave) {
  const auto waits = covering_waits(program, wave);
  std::vector<std::int32_t> cycles(waits.size());
  std::vector<Cycle> later_vm, later_lgkm;  // issue cycles, the nearest last
  for (std::size_t i = waits.size(); i-- > 0;) {
    const Issue& issue = wave.issues[i];
    const isa::Unit unit = program.instructions[issue.instruction].unit();
    if (!is_counted(unit)) continue;
    auto& later = unit == isa::Unit::vmem ? later_vm : later_lgkm;
    const std::size_t capacity =
        unit == isa::Unit::vmem ? isa::WaitCounts::kMaxVm : isa::WaitCounts::kMaxLgkm;
    Cycle latest = waits[i] < 0 ? wave.end : wave.issues[waits[i]].issue;
    if (later.size() >= capacity) latest = std::min(latest, later[later.size() - capacity]);
    const Cycle bound = std::min<Cycle>(latest - issue.issue, std::numeric_limits<std::int32_t>::max());
    cycles[i] = issue.latency > 0 ? issue.latency : static_cast<std::int32_t>(bound);
    later.push_back(issue.issue);
  }
  return cycles;
}

}  // namespace wavesim::traces
