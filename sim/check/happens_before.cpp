#include "sim/check/happens_before.h"

#include <algorithm>
#include <utility>

#include "isa/tables/features.h"

namespace wavesim::sim {

void WaveProgress::include(const WaveProgress& other) {
  *this = {std::max(issued, other.issued), std::max(done, other.done),
           std::max(written_back, other.written_back)};
}

Release ReleaseGraph::release(std::int64_t workgroup, std::span<const WaveProgress> waves, Release acquired) {
  nodes_.push_back({workgroup,
                    static_cast<std::uint32_t>(progress_.size()),
                    static_cast<std::uint32_t>(waves.size()),
                    {acquired, kNoRelease}});
  progress_.insert(progress_.end(), waves.begin(), waves.end());
  return next() - 1;
}

Release ReleaseGraph::join(Release one, Release other) {
  const auto [older, newer] = std::minmax(one, other);
  if (older == kNoRelease || older == newer || std::ranges::count(nodes_[newer].parents, older) > 0)
    return newer;
  if (nodes_.back().waves > 0 || nodes_.back().parents != std::array{older, newer})
    nodes_.push_back({-1, 0, 0, {older, newer}});
  return next() - 1;
}

std::int64_t ReleaseGraph::host_bytes() const {
  return static_cast<std::int64_t>(std::span(nodes_).size_bytes() + std::span(progress_).size_bytes());
}

std::optional<WaveProgress> ReleaseGraph::Walk::progress(ReleaseGraph& graph, std::int64_t workgroup,
                                                         int wave, Release since) {
  // Parents are older than their children, so the newest node of the frontier cannot be met again.
  while (!frontier_.empty() && *frontier_.begin() >= since) {
    if (--graph.steps_left_ < 0) return std::nullopt;
    const Node& node = graph.nodes_[frontier_.extract(frontier_.begin()).value()];
    frontier_.insert(node.parents.begin(), node.parents.end());
    if (node.waves == 0) continue;
    std::vector<WaveProgress>& waves = reached_[node.workgroup];
    waves.resize(node.waves);
    for (std::uint32_t i = 0; i < node.waves; ++i) waves[i].include(graph.progress_[node.first_wave + i]);
  }
  const auto found = reached_.find(workgroup);
  return found != reached_.end() ? found->second[wave] : WaveProgress{};
}

std::uint32_t GroupKnowledge::issue(int wave, const isa::Instruction& instruction) {
  using isa::Trait;
  WaveState& state = waves_[wave];
  const std::uint32_t number = ++state.issued;
  state.earlier_store = state.last_store;
  if (instruction.unit() == isa::Unit::smem) {
    if (instruction.has(Trait::invalidates_scalar_cache)) state.views[kScalarCache] = state.views[kAcquired];
  } else {
    state.in_flight.push_back(number);
    if (instruction.has(Trait::store)) state.last_store = number;
  }
  if (isa::is_fence(instruction, Trait::invalidates_l1, target_))
    state.views[kVectorCache] = state.views[kAcquired];
  if (isa::is_fence(instruction, Trait::writes_back_l2, target_)) {
    // The waves share one path to the L2, so it also follows what the others issued before the barrier.
    Awaited& awaited = state.awaited.emplace_back(Awaited{number});
    for (const WaveProgress& other : at_barrier_) awaited.written_back.push_back(other.issued);
    awaited.written_back[wave] = number;
  }
  wait(wave, {});
  return number;
}

void GroupKnowledge::acquire(int wave, const isa::Instruction& instruction, Release release) {
  WaveState& state = waves_[wave];
  if (release == kNoRelease || std::exchange(state.last_acquired, release) == release) return;
  if (instruction.unit() == isa::Unit::smem) {
    state.awaited_scalar = graph_.join(state.awaited_scalar, release);
  } else {
    state.awaited.push_back({state.issued, release});
  }
}

void GroupKnowledge::tell(std::size_t wave, std::span<WaveProgress> progress) const {
  const WaveState& state = waves_[wave];
  progress[wave].include({state.issued, state.done});
  for (std::size_t other = 0; other < state.written_back.size(); ++other)
    progress[other].include({0, state.written_back[other], state.written_back[other]});
}

Release GroupKnowledge::release(int wave) {
  const WaveState& state = waves_[wave];
  std::vector<WaveProgress> progress = at_barrier_;
  tell(wave, progress);
  // With one L2, LLVM lets a wave's own wait stand for those of the others, whose accesses went ahead of it.
  const bool covers_others = state.earlier_store <= state.done && !isa::feature::kSeparateL2s.on(target_);
  for (std::size_t other = 0; other < progress.size(); ++other) {
    if (covers_others && std::cmp_not_equal(other, wave)) progress[other].done = progress[other].issued;
  }
  return graph_.release(workgroup_, progress, state.views[kAcquired]);
}

void GroupKnowledge::gain(WaveState& state, Release release) {
  state.views[kAcquired] = graph_.join(state.views[kAcquired], release);
}

void GroupKnowledge::wait(int wave, isa::WaitCounts counts) {
  WaveState& state = waves_[wave];
  while (std::ssize(state.in_flight) > counts.vm) state.in_flight.pop_front();
  state.done = state.in_flight.empty() ? state.issued : state.in_flight.front() - 1;
  for (; !state.awaited.empty() && state.awaited.front().access <= state.done; state.awaited.pop_front()) {
    Awaited& awaited = state.awaited.front();
    gain(state, awaited.acquired);
    if (!awaited.written_back.empty()) state.written_back = std::move(awaited.written_back);
  }
  if (counts.lgkm == 0) gain(state, std::exchange(state.awaited_scalar, kNoRelease));
}

void GroupKnowledge::barrier() {
  ++barriers_;
  std::array<Release, 3> views = {kNoRelease, kNoRelease, kNoRelease};
  for (std::size_t wave = 0; wave < waves_.size(); ++wave) {
    const WaveState& state = waves_[wave];
    tell(wave, at_barrier_);
    for (std::size_t view = 0; view < views.size(); ++view) {
      if (wave == 0 || state.views[view] != waves_[wave - 1].views[view])
        views[view] = graph_.join(views[view], state.views[view]);
    }
  }
  for (WaveState& state : waves_) state.views = views;
}

std::optional<WaveProgress> GroupKnowledge::knows(int wave, View view, std::int64_t workgroup, int other,
                                                  Release since) {
  constexpr std::size_t kMostWalks = 8;
  const Release from = waves_[wave].views[view];
  if (from < since) return WaveProgress{};
  if (walks_.size() >= kMostWalks && !walks_.contains(from)) walks_.erase(walks_.begin());
  return walks_.try_emplace(from, from).first->second.progress(graph_, workgroup, other, since);
}

}  // namespace wavesim::sim
