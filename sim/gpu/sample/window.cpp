#include "sim/gpu/sample/window.h"

#include <algorithm>
#include <cmath>

#include "support/integers.h"

namespace wavesim::sim {

namespace {

/// Primes that divide the sets of a cache almost evenly, if their number is a power of two from 2,048 on.
constexpr std::array<std::uint32_t, 8> kPeriods = {1, 23, 89, 227, 409, 683, 2341, 4093};
constexpr std::int64_t kLeastWatchedLines = 64;
/// The period is chosen to give about this many events, if an access touches this many bytes.
constexpr double kEvents = 20'000, kUsualAccessBytes = 512;
/// A feed that brings in nothing new ends after this effort.
constexpr std::int64_t kEffort = 8'000;
/// A wave is at first followed for at least this many accesses.
constexpr std::int64_t kLeastAccesses = 192;

/// A window may end once this many times the cache's lines have come in.
double turnovers(const WatchedCache& cache) { return cache.level == Level::l2 ? 2 : 1; }

/// Whether the later half of the window finds all of its lines among those of the earlier.
bool is_saturated(const Window& window, const WatchedCache& cache) {
  Cache seen(static_cast<std::int64_t>(2 * cache.lines / cache.period));
  std::size_t last_new = 0;
  for (std::size_t at = 0; at < window.events.size(); ++at) {
    if (!seen.touch(Line(window.events[at].line)).hit) last_new = at;
  }
  return 2 * last_new < window.events.size();
}

Window fill_window(const FedLaunch& fed, const WatchedCache& cache, LineFeed& feed,
                   std::int64_t most_effort) {
  Window window;
  Cache seen(static_cast<std::int64_t>(cache.lines / cache.period));
  std::vector<double> brought_in = {0};  // lines, after each round
  const auto take = [&](const std::vector<LineEvent>& events) {
    for (const LineEvent& event : events)
      window.brought_in += seen.touch(Line(event.line)).hit ? 0 : cache.period;
    window.events.insert(window.events.end(), events.begin(), events.end());
    return window.brought_in;
  };
  const auto recent = [&] { return brought_in.back() - brought_in[brought_in.size() / 2]; };
  do {
    brought_in.push_back(take(feed.next_round()));
    const bool first = brought_in.size() == 2, costly = feed.effort() >= kEffort;
    // A round that fills half of the Infinity Cache leaves the next little to find there.
    if (first && costly && cache.level != Level::l2 && window.brought_in >= cache.lines / 2) break;
    if (!first && (window.brought_in >= 2 * cache.lines || (costly && recent() == 0))) break;
    if (!first && feed.effort() >= kQuickEffort && window.brought_in >= turnovers(cache) * cache.lines) break;
  } while (!feed.exhausted() && feed.effort() < most_effort);
  brought_in.back() = take(feed.rest());

  const LineFeed::Workgroups workgroups = cache.workgroups_of(fed);
  window.accesses = std::move(feed.accesses);
  double executions = 0;
  for (const FedAccesses& accesses : window.accesses) executions += accesses.executions;
  const double all = fed.census->accesses / static_cast<double>(workgroups.step);
  const bool whole = feed.started() == workgroups.count && !feed.cut();
  window.share = whole ? 1 : std::clamp(executions / std::max(all, 1.0), 1e-12, 0.99);
  window.effort = feed.effort();
  window.repeats = brought_in.size() > 2 || feed.cut();
  const double rate = brought_in.size() > 2         ? 2 * recent()
                      : is_saturated(window, cache) ? 0
                                                    : window.brought_in;
  window.turned_over = window.brought_in >= turnovers(cache) * cache.lines;
  window.footprint_lines = window.brought_in + rate * (1 / window.share - 1);
  return window;
}

}  // namespace

/// A window covers at least two rounds of workgroups, and the lines that turn the cache over.
WatchedCache::WatchedCache(Level level, const models::Device& device, std::span<const FedLaunch> launches)
    : level(level),
      resources(device.resources()),
      chip(device.chip()),
      line_bytes(device.chip().l1.line_bytes),
      lines((level == Level::l2 ? device.chip().l2.bytes : mall_bytes(device.chip())) / line_bytes) {
  double events = 0;
  for (const FedLaunch& fed : launches) {
    const LineFeed::Workgroups workgroups = workgroups_of(fed);
    const double each =
        fed.census->accesses / static_cast<double>(fed.launch->workgroups) * kUsualAccessBytes / line_bytes;
    const double least = 2 * std::max(each * static_cast<double>(workgroups.places), lines);
    events = std::max(events, std::min(least, each * static_cast<double>(workgroups.count)));
  }
  for (const std::uint32_t longer : kPeriods) {
    if (events / period > kEvents && lines / longer >= kLeastWatchedLines) period = longer;
  }
}

LineFeed::Workgroups WatchedCache::workgroups_of(const FedLaunch& fed) const {
  const std::int64_t step = level == Level::l2 ? resources.xcds : 1, first = level == Level::l2 ? fed.xcd : 0;
  return {first, step, ceil_div(fed.launch->workgroups - first, step),
          resources.compute_units / step * fed.launch->occupancy.workgroups};
}

/// Waves that are too long to follow to their ends are followed further, until that is enough.
Window feed_window(const FedLaunch& fed, const WatchedCache& cache, std::int64_t most_effort,
                   const Window& shorter) {
  constexpr std::int64_t kGrowth = 8;
  const LineFeed::Workgroups workgroups = cache.workgroups_of(fed);
  const std::int64_t waves = std::min(workgroups.places, workgroups.count) * fed.launch->launch.waves();
  for (std::int64_t most_accesses =
           std::max({kGrowth * kEffort / waves, kLeastAccesses, kGrowth * shorter.cut_after});
       ;) {
    LineFeed feed(*fed.launch, cache.line_bytes, workgroups, cache.period, most_accesses);
    Window window = fill_window(fed, cache, feed, most_effort);
    if (!feed.cut()) return window;
    window.cut_after = most_accesses;
    const std::int64_t growth = std::min(most_effort / feed.effort(), kGrowth);
    if (window.turned_over || growth < 2 || window.brought_in == 0 || is_saturated(window, cache))
      return window;
    most_accesses *= growth;
  }
}

Window feed_end(const FedLaunch& fed, const WatchedCache& cache, const Window& start) {
  Window end;
  if (start.share == 1 || start.cut_after > 0) return end;
  LineFeed::Workgroups last = cache.workgroups_of(fed);
  const double share = std::min({turnovers(cache) * cache.lines / start.footprint_lines,
                                 start.share * kAffordableEffort / static_cast<double>(start.effort), 1.0});
  const auto count = static_cast<std::int64_t>(std::ceil(share * static_cast<double>(last.count)));
  last.first += (last.count - count) * last.step;
  last.count = count;
  LineFeed feed(*fed.launch, cache.line_bytes, last, cache.period, kAffordableEffort);
  while (!feed.exhausted()) std::ranges::copy(feed.next_round(), std::back_inserter(end.events));
  end.accesses = std::move(feed.accesses);
  return end;
}

/// A few rows of workgroups, each with one on every XCD, show whether it is worth looking at more.
double xcd_weight(const FedLaunch& fed, const models::Device& device) {
  constexpr std::int64_t kFewRows = 3, kManyRows = 24;
  constexpr double kClearly = 0.1;
  const int xcds = device.resources().xcds;
  const std::int64_t rows = fed.launch->workgroups / xcds;
  if (xcds == 1) return 1;
  Outliner outliner(*fed.launch, device.chip().l1.line_bytes, 1, kLeastAccesses);
  FedAccesses own, all;
  double weight = 1;
  for (std::int64_t turn = 0; turn < std::min(rows, kManyRows); ++turn) {
    const std::int64_t row = rows <= kManyRows ? turn : static_cast<std::int64_t>(mix_bits(turn) % rows);
    for (int xcd = 0; xcd < xcds; ++xcd) {
      for (const auto& [sweep, pattern] : outliner.outline(row * xcds + xcd).entries) {
        for (FedAccesses* sum : {&all, &own}) {
          if (sum == &own && xcd != fed.xcd) continue;
          sum->executions += static_cast<double>(sweep.count * pattern->waves);
          sum->lines += static_cast<double>(sweep.count * std::ssize(pattern->lines));
        }
      }
    }
    if (own.lines > 0) weight = all.lines / all.executions / (own.lines / own.executions);
    if (turn + 1 >= kFewRows && std::abs(weight - 1) < kClearly / 2) break;
  }
  return std::abs(weight - 1) < kClearly ? 1 : weight;
}

}  // namespace wavesim::sim
