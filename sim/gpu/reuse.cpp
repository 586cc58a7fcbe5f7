#include "sim/gpu/reuse.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sim/memory/access.h"

namespace wavesim::sim {

namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// The workgroups' addresses are compared during this many of their longest visits to loops.
constexpr int kMaxMoments = 4;
constexpr int kBisections = 20;
/// The miss rate and the lifetime of a line depend on each other, and this many fixed-point steps settle
/// both.
constexpr int kPasses = 3;

/// The argument in [low, high] at which a rising function reaches `value`.
template <typename Function>
double solve(Function function, double value, double low, double high) {
  if (function(low) >= value) return low;
  if (function(high) <= value) return high;
  for (int step = 0; step < kBisections; ++step) {
    const double middle = std::sqrt(low * high);
    (function(middle) < value ? low : high) = middle;
  }
  return low;
}

/// Where a sample reads a buffer once it has run `iteration` iterations of its loops.
Cursor cursor_at(const WorkgroupSample& sample, std::size_t buffer, double iteration) {
  for (const Visit& visit : sample.visits) {
    if (iteration < visit.iterations) {
      Cursor cursor = visit.cursors[buffer];
      cursor.sector += iteration * cursor.stride;
      return cursor;
    }
    iteration -= visit.iterations;
  }
  return {};
}

std::vector<Cursor> cursors_at(std::span<const WorkgroupSample* const> samples, std::size_t buffer,
                               double iteration) {
  std::vector<Cursor> cursors;
  for (const WorkgroupSample* sample : samples) {
    if (const Cursor cursor = cursor_at(*sample, buffer, iteration); cursor.valid) cursors.push_back(cursor);
  }
  if (!cursors.empty()) return cursors;
  for (const WorkgroupSample* sample : samples) {
    if (sample->first_reads[buffer].valid) cursors.push_back(sample->first_reads[buffer]);
  }
  return cursors;
}

/// Returns the iterations until `follower` is where `leader` is now. They are negative if it has been there.
double lag(const Cursor& follower, const Cursor& leader, double iterations) {
  const double distance = leader.sector - follower.sector;
  if (distance == 0) return 0;
  if (std::abs(distance) >= iterations * follower.stride) return kNever;
  const double step = follower.stride / follower.steps, steps = std::rint(distance / step);
  return std::abs(distance - steps * step) < 1 ? steps / follower.steps : kNever;
}

/// For each cursor, how far ahead the nearest other is on the same path.
std::vector<double> lags_behind(std::span<const Cursor> cursors, double iterations) {
  std::vector<double> lags(cursors.size(), kNever);
  for (std::size_t follower = 0; follower < cursors.size(); ++follower) {
    for (std::size_t leader = 0; leader < cursors.size(); ++leader) {
      const double behind = lag(cursors[follower], cursors[leader], iterations);
      if (behind > 0 || (behind == 0 && leader < follower)) lags[follower] = std::min(lags[follower], behind);
    }
  }
  return lags;
}

/// The share of `population` workgroups that fetch their lines themselves, from the lags of a random sample
/// of them. The L2 turns over in `reach` iterations, and its fuller sets in half that.
double leading_share(std::span<const double> lags, double reach, double population) {
  if (lags.empty()) return 1;
  double leaders = 0;
  for (const double lag : lags) leaders += lag == kNever ? 1 : std::clamp(2 * lag / reach - 1, 0.0, 1.0);
  // A sample leaves out many of the workgroups that share lines with its members.
  const double unsampled = std::max(1 - static_cast<double>(lags.size()) / population, 0.0);
  const auto leaders_seen = [&](double groups) {
    return groups * (1 - std::pow(unsampled, population / groups));
  };
  return solve(leaders_seen, leaders, 1, population) / population;
}

/// How much of one buffer one generation fetches, as shares of what it reads.
struct Fetched {
  double by_l2 = 0;
  double by_chip = 0;
};

/// A time in the life of a generation, and the share of that life that it stands for.
struct Moment {
  double iteration = 0, share = 1;
};

std::vector<Moment> moments_of(const Generation& generation) {
  if (generation.glanced) return {Moment{}};
  std::vector<Moment> moments;
  double iteration = 0;
  for (const Visit& visit : generation.typical->visits) {
    moments.push_back({std::floor(iteration + visit.iterations / 2), visit.iterations * visit.weight});
    iteration += visit.iterations;
  }
  if (moments.empty()) return {Moment{}};
  std::ranges::stable_sort(moments, std::greater{}, &Moment::share);
  if (moments.size() > kMaxMoments) moments.resize(kMaxMoments);
  double total = 0;
  for (const Moment& moment : moments) total += moment.share;
  for (Moment& moment : moments) moment.share /= total;
  return moments;
}

/// How many XCDs read each line: one, and the others as far as their workgroups follow the same addresses as
/// the first XCD's.
double xcds_sharing(const Generation& generation, std::span<const Cursor> same_xcd, std::size_t buffer,
                    double iteration, double iterations, double paths_seen) {
  const std::vector<Cursor> other_xcds = cursors_at(generation.other_xcds, buffer, iteration);
  if (other_xcds.empty()) return 1;
  const auto met = std::ranges::count_if(other_xcds, [&](const Cursor& remote) {
    return std::ranges::any_of(same_xcd,
                               [&](const Cursor& other) { return lag(remote, other, iterations) != kNever; });
  });
  const double share = static_cast<double>(met) / static_cast<double>(other_xcds.size()) / paths_seen;
  return 1 + (generation.xcds - 1) * std::min(share, 1.0);
}

std::vector<Fetched> fetched_by_a_generation(const Generation& generation, std::span<const BufferUse> uses,
                                             double l2_bytes) {
  const double longest = generation.typical->longest_visit();
  const double xcd_iterations =
      std::max(generation.typical->iterations(), 1.0) * generation.workgroups / generation.per_xcd;

  std::vector<Fetched> fetched(uses.size());
  for (const Moment& moment : moments_of(generation)) {
    std::vector<std::vector<Cursor>> cursors;
    std::vector<std::vector<double>> lags;
    for (std::size_t buffer = 0; buffer < uses.size(); ++buffer) {
      cursors.push_back(cursors_at(generation.same_xcd, buffer, moment.iteration));
      lags.push_back(lags_behind(cursors.back(), longest));
    }
    // Misses shorten a line's life, which makes for more misses.
    std::vector<double> leading(uses.size());
    double reach = kNever;
    for (int pass = 0; pass < kPasses; ++pass) {
      double bytes_per_iteration = 0;
      for (std::size_t buffer = 0; buffer < uses.size(); ++buffer) {
        leading[buffer] = leading_share(lags[buffer], reach, generation.per_xcd);
        bytes_per_iteration += uses[buffer].read_bytes / xcd_iterations * leading[buffer];
      }
      reach = l2_bytes / std::max(bytes_per_iteration, 1.0);
    }
    for (std::size_t buffer = 0; buffer < uses.size(); ++buffer) {
      const double paths = leading_share(lags[buffer], kNever, generation.per_xcd);
      const double seen =
          static_cast<double>(std::ranges::count(lags[buffer], kNever)) / (paths * generation.per_xcd);
      const double xcds =
          xcds_sharing(generation, cursors[buffer], buffer, moment.iteration, longest, std::max(seen, 0.01));
      fetched[buffer].by_l2 += moment.share * leading[buffer];
      fetched[buffer].by_chip += moment.share * paths / xcds;
    }
  }
  return fetched;
}

/// The distinct bytes of one buffer that pass through a cache: in one generation, and in all of them.
struct Growth {
  double first = 0, last = 0;

  double after(double generations, double all) const {
    return first <= 0 || all <= 1 ? first
                                  : first * std::pow(last / first, std::log(generations) / std::log(all));
  }
};

/// Given what a generation fetches of each buffer, the share that earlier ones have not left in the cache.
std::vector<double> not_left_behind(std::span<const BufferUse> uses, std::span<const double> fetched,
                                    double caches, double generations, double capacity) {
  std::vector<Growth> growths;
  double written = 0;
  for (std::size_t buffer = 0; buffer < uses.size(); ++buffer) {
    const double bytes = uses[buffer].read_bytes / caches * fetched[buffer], size = uses[buffer].size;
    growths.push_back({std::min(bytes / generations, size), std::min(bytes, size)});
    written += uses[buffer].written_bytes / caches / generations;
  }
  const auto distinct = [&](double window) {
    double bytes = written * window;
    for (const Growth& growth : growths) bytes += growth.after(window, generations);
    return bytes;
  };
  const double window = solve(distinct, capacity, 1, generations);
  const bool holds_one = distinct(1) <= capacity;
  std::vector<double> shares(uses.size(), 1);
  for (std::size_t buffer = 0; buffer < uses.size(); ++buffer) {
    const double bytes = uses[buffer].read_bytes / caches * fetched[buffer] / generations * window;
    if (holds_one && bytes > 0) shares[buffer] = growths[buffer].after(window, generations) / bytes;
  }
  return shares;
}

}  // namespace

std::vector<Reuse> estimate_reuse(const Generation& generation, std::span<const BufferUse> uses,
                                  const models::Chip& chip, Warm warm) {
  if (warm == Warm::l2) return {uses.size(), Reuse{0, 0, 0, 0}};
  std::vector<double> by_l2, by_chip;
  for (const Fetched& fetched : fetched_by_a_generation(generation, uses, chip.l2.bytes)) {
    by_l2.push_back(fetched.by_l2);
    by_chip.push_back(fetched.by_chip);
  }

  // A persistent workgroup starts a new generation with each long visit of its loop.
  const double long_visits =
      generation.typical->iterations() / std::max(generation.typical->longest_visit(), 1.0);
  const double generations = std::max(generation.workgroups / (generation.per_xcd * generation.xcds), 1.0) *
                             std::max(long_visits, 1.0);
  const std::vector<double> far = not_left_behind(uses, by_l2, generation.xcds, generations, chip.l2.bytes);
  const std::vector<double> farthest = not_left_behind(uses, by_chip, 1, generations, mall_bytes(chip));

  std::vector<Reuse> reuse;
  for (std::size_t buffer = 0; buffer < uses.size(); ++buffer) {
    const double l2_misses = by_l2[buffer] * far[buffer];
    if (warm == Warm::mall) {
      reuse.push_back({l2_misses, 0, far[buffer], 0});
    } else if (chip.mall_mib == 0) {
      reuse.push_back({l2_misses, l2_misses, far[buffer], far[buffer]});
    } else {
      reuse.push_back({l2_misses, std::min(by_chip[buffer] * farthest[buffer], l2_misses), far[buffer],
                       std::min(farthest[buffer], far[buffer])});
    }
  }
  return reuse;
}

}  // namespace wavesim::sim
