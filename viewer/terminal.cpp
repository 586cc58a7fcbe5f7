#include "viewer/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "support/integers.h"
#include "traces/activity.h"

namespace wavesim::viewer {
namespace {

using traces::Cause;
using traces::Cycle;
using traces::kSlot;

constexpr int kLabelWidth = 10;
constexpr int kTickColumns = 10;
constexpr std::array<std::string_view, 9> kBars = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
/// The letter for each cause. A wave that issues, or stands behind a busy matrix core, is doing its work.
constexpr std::string_view kLetters = ".finlsmb.vqcQa";
static_assert(kLetters.size() == traces::kCauseCount);

struct UnitRow {
  std::string_view label;
  isa::Unit unit;
};
constexpr std::array<UnitRow, 3> kUnitRows = {
    {{"VALU", isa::Unit::valu}, {"LDS", isa::Unit::lds}, {"memory", isa::Unit::vmem}}};

/// A stretch of time, divided into columns.
struct Window {
  Cycle begin = 0, end = 0, step = 0;

  int columns() const { return static_cast<int>(ceil_div(end - begin, step)); }
  Cycle cycles_in(int column) const { return std::min(step, end - begin - column * step); }

  /// Calls `add(column, cycles)` for each column that [from, to) overlaps.
  template <typename Add>
  void spread(Cycle from, Cycle to, Add add) const {
    for (from = std::max(from, begin), to = std::min(to, end); from < to;) {
      const Cycle column = (from - begin) / step;
      const Cycle next = std::min(to, begin + (column + 1) * step);
      add(column, static_cast<double>(next - from));
      from = next;
    }
  }
};

std::string row(std::string_view label, std::string_view cells) {
  std::string line = fmt::format("  {:<{}}{}", label, kLabelWidth - 2, cells);
  return line.erase(line.find_last_not_of(' ') + 1) + '\n';
}

/// Only a column that is wholly busy is full, and only one that is wholly idle is blank.
std::string bar_row(std::string_view label, const Window& window, const std::vector<double>& busy) {
  std::string cells;
  for (int column = 0; column < window.columns(); ++column) {
    const double share = std::min(1.0, busy[column] / static_cast<double>(window.cycles_in(column)));
    cells += kBars[share == 0 ? 0 : std::max(1, static_cast<int>(share * (kBars.size() - 1)))];
  }
  return cells.find_first_not_of(' ') == std::string::npos ? "" : row(label, cells);
}

std::string unit_rows(const traces::Run& run, const traces::SimdActivity& simd, const Window& window) {
  std::vector<double> busy(window.columns());
  const auto add = [&](Cycle column, double cycles) { busy[column] += cycles; };
  for (const traces::MatrixSpan& span : simd.matrix) window.spread(span.begin, span.end, add);
  std::string text = bar_row("MFMA", window, busy);
  for (const auto& [label, unit] : kUnitRows) {
    std::ranges::fill(busy, 0);
    for (const int wave : simd.waves) {
      for (const traces::Issue& issue : run.waves[wave].issues) {
        if (run.program->instructions[issue.instruction].unit() != unit) continue;
        window.spread(issue.issue, issue.issue + kSlot, add);
      }
    }
    text += bar_row(label, window, busy);
  }
  return text;
}

/// A letter for the main cause in each column that stalls for a third or more. Adds those causes to `shown`.
std::string wave_row(const traces::WaveRun& wave, const Window& window, std::set<Cause>& shown) {
  std::vector<traces::Breakdown> columns(window.columns());
  const auto add = [&](Cause cause, Cycle from, Cycle to) {
    if (cause == Cause::mfma_busy) cause = Cause::none;
    window.spread(from, to, [&](Cycle column, double cycles) { columns[column][cause] += cycles; });
  };
  for (std::size_t i = 0; i < wave.issues.size(); ++i) {
    const traces::Issue& issue = wave.issues[i];
    add(issue.idle, ready_at(wave, i), issue.attempt);
    add(issue.stall, issue.attempt, issue.issue);
    add(Cause::none, issue.issue, issue.issue + kSlot);
  }
  std::string cells;
  for (const traces::Breakdown& column : columns) {
    const Cause cause = 3 * column.stalled() >= column.total() ? column.worst() : Cause::none;
    cells += column.total() == 0 ? ' ' : kLetters[static_cast<int>(cause)];
    shown.insert(cause);
  }
  return row(fmt::format("wave {}", wave.slot), cells);
}

std::string ruler(const Window& window) {
  std::string cells;
  for (int column = 0; column < window.columns(); column += kTickColumns) {
    const std::string tick = fmt::format("|{}", column * window.step);
    if (column > 0 && column + std::ssize(tick) > window.columns()) break;
    cells += fmt::format("{:<{}}", tick, kTickColumns);
  }
  return row("cycle", cells);
}

std::string key(const std::set<Cause>& shown, int columns) {
  std::string text, line;
  for (const Cause cause : shown) {
    const std::string entry = fmt::format("{} {}", kLetters[static_cast<int>(cause)],
                                          cause == Cause::none ? "at work" : describe(cause));
    if (!line.empty() && std::ssize(line) + std::ssize(entry) > columns)
      text += row("", std::exchange(line, ""));
    line += entry + "   ";
  }
  return text + row("", line);
}

}  // namespace

std::string terminal_timeline(const traces::Run& run, const traces::Profile& profile, int width) {
  if (!profile.loop) return "";
  const traces::Iteration& iteration = profile.loop->iterations[profile.loop->typical];
  const traces::WaveRun& lead = run.waves[iteration.wave];
  const int columns = std::max(width - kLabelWidth, kTickColumns);
  const Cycle begin = ready_at(lead, iteration.begin);
  const Window window{begin, begin + iteration.cycles,
                      round_up(ceil_div<Cycle>(iteration.cycles, columns), kSlot)};

  std::string text = fmt::format("Iteration {} on SIMD {}: {} cycles, {} to a column\n", iteration.number + 1,
                                 lead.simd, iteration.cycles, window.step);
  std::set<Cause> shown;
  for (const traces::SimdActivity& simd : simd_activity(run)) {
    if (std::ranges::count(simd.waves, iteration.wave) == 0) continue;
    text += unit_rows(run, simd, window);
    for (const int number : simd.waves) {
      const traces::WaveRun& wave = run.waves[number];
      if (wave.begin < window.end && wave.end > window.begin) text += wave_row(wave, window, shown);
    }
  }
  return text + ruler(window) + key(shown, columns);
}

}  // namespace wavesim::viewer
