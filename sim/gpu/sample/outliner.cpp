#include "sim/gpu/sample/outliner.h"

#include <algorithm>

#include "sim/exec/walks/turns.h"
#include "sim/memory/access.h"

namespace wavesim::sim {

namespace {

/// One workgroup in this many is executed whole, to see that the patterns still hold.
constexpr std::int64_t kRecheck = 61;
constexpr double kMostDoubted = 0.005;

/// Trip counts may differ a little, as under a causal mask.
bool move_together(std::span<const Sweep> first, std::span<const Sweep> second) {
  return std::ranges::equal(first, second, [](const Sweep& a, const Sweep& b) {
    return a.instruction == b.instruction && a.first.known == b.first.known && a.stride == b.stride &&
           std::abs(a.count - b.count) <= a.count / 16;
  });
}

}  // namespace

Outliner::Outliner(const PreparedLaunch& launch, int line_bytes, std::int64_t period,
                   std::int64_t most_accesses)
    : line_bytes_(line_bytes),
      period_(period),
      most_accesses_(most_accesses),
      contents_(launch.memory),
      dispatch_(launch.dispatch(contents_)),
      workgroup_(dispatch_, 0),
      waves_(waves_of(workgroup_)) {
  for (TimedWave* wave : waves_) finders_.emplace_back(*wave);
}

void Outliner::follow(std::span<TimedWave* const> waves) {
  if (waves.empty()) return;
  for (TimedWave* wave : waves) {
    wave->restart();
    finders_[wave->index].restart();
  }
  take_turns(waves, waves.front()->executable.addresses_read_lds, [&](TimedWave& wave) {
    SweepFinder& finder = finders_[wave.index];
    finder.advance();
    const bool goes_on = finder.executed() < most_accesses_ || wave.position.ended;
    outline_.cut |= !goes_on;
    return goes_on;
  });
  for (const TimedWave* wave : waves) {
    outline_.span = std::max(outline_.span, wave->position.tally.span);
    outline_.effort += finders_[wave->index].executed() + 1;
  }
}

/// An access at unknown addresses has no lines here.
Pattern Outliner::pattern_of(std::span<const int> waves, std::size_t sweep) const {
  const std::uint64_t origin = finders_[waves.front()].sweeps()[sweep].first.base >> line_shift(line_bytes_);
  std::vector<std::pair<std::int64_t, ByteMask>> lines;
  lines.reserve(waves.size() * finders_[waves.front()].sweeps()[sweep].first.count);
  for (const int wave : waves) {
    const Footprint& footprint = finders_[wave].sweeps()[sweep].first;
    if (!footprint.known) continue;
    for_each_masked_line(footprint, line_bytes_, [&](std::uint64_t line, const ByteMask& mask) {
      lines.emplace_back(static_cast<std::int64_t>(line - origin), mask);
    });
  }
  const auto number = [](const auto& entry) { return entry.first; };
  if (!std::ranges::is_sorted(lines, {}, number)) std::ranges::sort(lines, {}, number);
  Pattern pattern{.waves = static_cast<int>(waves.size())};
  pattern.lines.reserve(lines.size());
  pattern.masks.reserve(lines.size());
  pattern.residues.reserve(lines.size());
  for (const auto& [line, mask] : lines) {
    if (pattern.lines.empty() || pattern.lines.back() != line) {
      pattern.lines.push_back(line);
      const std::int64_t residue = line % period_;
      pattern.residues.push_back(static_cast<float>(residue < 0 ? residue + period_ : residue));
      pattern.masks.emplace_back();
    }
    pattern.masks.back().add(mask);
  }
  for (const ByteMask& mask : pattern.masks) pattern.piece_bytes += bytes_in(mask.pieces());
  return pattern;
}

/// The few accesses whose pattern is in doubt, such as those to a flag, count with the leader's lines alone.
bool Outliner::outline_by_leaders() {
  own_patterns_.clear();
  std::vector<std::pair<int, std::size_t>> in_doubt;  // a leader and its sweep
  double accesses = 0, doubted = 0;
  for (const TimedWave* leader : leaders_) {
    const std::vector<Sweep>& sweeps = finders_[leader->index].sweeps();
    if (sweeps.empty() && waves_.size() > leaders_.size()) return false;
    for (const Sweep& sweep : sweeps) {
      accesses += static_cast<double>(sweep.count);
      const auto found = learnt_.find({sweep.instruction, leader->index, sweep.first.offsets});
      if (found != learnt_.end() && found->second.confirmed && !found->second.refuted) {
        outline_.entries.push_back({sweep, &found->second.pattern});
      } else {
        doubted += static_cast<double>(sweep.count);
        in_doubt.emplace_back(leader->index, &sweep - sweeps.data());
      }
    }
  }
  if (doubted > kMostDoubted * accesses) return false;
  for (const auto& [wave, at] : in_doubt)
    outline_.entries.push_back(
        {finders_[wave].sweeps()[at], &own_patterns_.emplace_back(pattern_of({&wave, 1}, at))});
  return true;
}

/// Each wave follows the first that moves as it does. Other leaders than before void what was learnt.
void Outliner::outline_all(std::int64_t workgroup) {
  std::vector<std::vector<int>> teams;
  std::vector<TimedWave*> leaders;
  followers_.clear();
  for (TimedWave* wave : waves_) {
    const auto team = std::ranges::find_if(teams, [&](const std::vector<int>& each) {
      return move_together(finders_[each.front()].sweeps(), finders_[wave->index].sweeps());
    });
    (team == teams.end() ? leaders : followers_).push_back(wave);
    (team == teams.end() ? teams.emplace_back() : *team).push_back(wave->index);
  }
  if (std::exchange(leaders_, leaders) != leaders) learnt_.clear();

  outline_.entries.clear();
  own_patterns_.clear();
  for (const std::vector<int>& team : teams) {
    const std::vector<Sweep>& sweeps = finders_[team.front()].sweeps();
    for (std::size_t at = 0; at < sweeps.size(); ++at) {
      Pattern pattern = pattern_of(team, at);
      const auto [entry, is_new] =
          learnt_.try_emplace({sweeps[at].instruction, team.front(), sweeps[at].first.offsets});
      Learnt& learnt = entry->second;
      if (is_new) learnt = {pattern, workgroup};
      const bool same = learnt.pattern == pattern;
      learnt.refuted |= !same;
      learnt.confirmed |= learnt.workgroup != workgroup;
      outline_.entries.push_back(
          {sweeps[at], same ? &learnt.pattern : &own_patterns_.emplace_back(std::move(pattern))});
    }
  }
}

const Outline& Outliner::outline(std::int64_t workgroup) {
  workgroup_.restart(workgroup, 1);
  if (const Shapes* shapes = &waves_.front()->shapes(); std::exchange(shapes_, shapes) != shapes)
    learnt_.clear();
  outline_.entries.clear();
  outline_.span = outline_.effort = 0;
  outline_.cut = false;
  if (++outlined_ % kRecheck == 0 || leaders_.empty() || waves_.front()->executable.addresses_read_lds) {
    follow(waves_);
  } else {
    follow(leaders_);
    if (outline_by_leaders()) return outline_;
    follow(followers_);
  }
  outline_all(workgroup);
  return outline_;
}

}  // namespace wavesim::sim
