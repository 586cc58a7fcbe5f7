#include "sim/gpu/sample/line_feed.h"

#include <algorithm>
#include <numeric>

#include "sim/memory/access.h"

namespace wavesim::sim {

namespace {

constexpr std::uint64_t kAddressSpaceSectors = (std::uint64_t{1} << 48) / kSectorBytes;

/// A counting sort with a bucket for each event. It is stable, and leaves only near events out of order.
std::vector<LineEvent> by_time(std::span<const LineEvent> events) {
  if (events.empty()) return {};
  const auto [first, last] = std::ranges::minmax_element(events, {}, &LineEvent::time);
  const double scale = static_cast<double>(events.size()) / static_cast<double>(last->time - first->time + 1);
  const auto bucket = [&, origin = first->time](const LineEvent& event) {
    return static_cast<std::size_t>(static_cast<double>(event.time - origin) * scale);
  };
  std::vector<std::uint32_t> starts(events.size() + 2);
  for (const LineEvent& event : events) ++starts[bucket(event) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<LineEvent> sorted(events.size());
  for (const LineEvent& event : events) sorted[starts[bucket(event)]++] = event;
  return sorted;
}

}  // namespace

LineFeed::LineFeed(const PreparedLaunch& launch, int line_bytes, Workgroups workgroups, std::uint32_t period,
                   std::int64_t most_accesses)
    : accesses(launch.launch.program->instructions.size()),
      outliner_(launch, line_bytes, period, most_accesses),
      line_shift_(line_shift(line_bytes)),
      workgroups_(workgroups),
      period_(period),
      inverses_(period + 1, 1) {
  for (std::uint32_t value = 2; value < period; ++value)
    inverses_[value] = (period - period / value) * inverses_[period % value] % period;
  for (std::int64_t place = 0; place < std::min(workgroups.places, workgroups.count); ++place)
    free_at_.push(0);
}

void LineFeed::add(const Outline::Entry& entry, std::int64_t begin, std::uint32_t workgroup) {
  const Sweep& sweep = entry.sweep;
  const Pattern& pattern = *entry.pattern;
  const auto count = static_cast<double>(sweep.count);
  FedAccesses& fed = accesses[sweep.instruction];
  fed.executions += count * pattern.waves;
  if (!sweep.first.known) fed.unknown_executions += count * pattern.waves;
  if (pattern.lines.empty()) return;
  const std::uint64_t base = sweep.first.base % kAddressSpaceSectors >> line_shift_;
  const std::int64_t stride = sweep.stride >> line_shift_, travel = stride * (sweep.count - 1);
  fed.lines += count * static_cast<double>(pattern.lines.size());
  fed.piece_bytes += count * pattern.piece_bytes;
  fed.lowest = std::min(fed.lowest, base + pattern.lines.front() + std::min<std::int64_t>(travel, 0));
  fed.highest = std::max(fed.highest, base + pattern.lines.back() + std::max<std::int64_t>(travel, 0));
  fed.uncached |= sweep.first.uncached;

  // A line that moves by `step` modulo the period is in the sample once in each period.
  const auto step = static_cast<std::uint32_t>((stride % period_ + period_) % period_);
  const std::int64_t every = step == 0 ? 1 : period_;
  const double pace = sweep.count > 1 ? static_cast<double>(sweep.end - sweep.begin) / (count - 1) : 0;
  if (step == 0 || sweep.count == 1) {
    const auto wanted = static_cast<float>((period_ - base % period_) % period_);
    int found = 0;
    for (const float residue : pattern.residues) found += residue == wanted ? 1 : 0;
    if (found == 0) return;
  }
  // The turns are worked out for all lines at once, which vectorises; few of them fall within the sweep.
  const std::uint32_t factor = step == 0 ? 1 : inverses_[step];
  const auto first_turn = static_cast<float>((period_ - base % period_) * factor % period_);
  const auto period = static_cast<float>(period_), inverse = 1 / period;
  const auto back = static_cast<float>(period_ - factor % period_);
  turns_.resize(pattern.residues.size());
  for (std::size_t at = 0; at < turns_.size(); ++at) {
    const float sum = first_turn + pattern.residues[at] * back;
    const auto turn = static_cast<std::int32_t>(
        sum - static_cast<float>(static_cast<std::int32_t>(sum * inverse)) * period);
    turns_[at] = turn + (turn < 0 ? period_ : 0) - (turn >= static_cast<std::int32_t>(period_) ? period_ : 0);
  }
  const std::int64_t turns = step == 0 ? 1 : sweep.count;
  for (std::size_t at = 0; at < turns_.size(); ++at) {
    if (turns_[at] >= turns) continue;
    const std::uint64_t line = base + pattern.lines[at];
    for (std::int64_t turn = turns_[at]; turn < sweep.count; turn += every) {
      pending_.push_back({begin + sweep.begin + static_cast<std::int64_t>(pace * static_cast<double>(turn)),
                          (line + turn * stride) / period_, pattern.masks[at], sweep.instruction, workgroup});
    }
  }
}

std::vector<LineEvent> LineFeed::next_round() {
  const std::int64_t end = std::min(started_ + workgroups_.places, workgroups_.count);
  for (; started_ < end; ++started_) {
    const std::int64_t workgroup = workgroups_.first + started_ * workgroups_.step;
    const Outline& outline = outliner_.outline(workgroup);
    const std::int64_t begin = free_at_.top();
    free_at_.pop();
    free_at_.push(begin + outline.span + 1);
    for (const Outline::Entry& entry : outline.entries)
      add(entry, begin, static_cast<std::uint32_t>(started_));
    effort_ += outline.effort;
    cut_ |= outline.cut;
  }
  return take_until(exhausted() ? INT64_MAX : free_at_.top());
}

std::vector<LineEvent> LineFeed::take_until(std::int64_t time) {
  std::vector<LineEvent> due = by_time(pending_);
  const auto later = std::ranges::find_if(due, [&](const LineEvent& event) { return event.time >= time; });
  pending_.assign(later, due.end());
  due.erase(later, due.end());
  return due;
}

}  // namespace wavesim::sim
