#include "sim/gpu/sample/reach.h"

#include <algorithm>
#include <array>

#include "sim/exec/executable.h"
#include "sim/gpu/sample/sampled_sets.h"
#include "support/integers.h"
#include "support/parallel.h"

namespace wavesim::sim {

namespace {

constexpr std::uint64_t kHotSpotLines = 64;
/// The bounds of Waiting::rest_of_flight.
constexpr double kRestOfFlight = 0.98, kLeastRestOfFlight = 0.2;

/// What some events asked of the next level.
struct Count {
  double events = 0, misses = 0, waits = 0, written_bytes = 0;

  void add(const Count& other, double times = 1) {
    events += other.events * times;
    misses += other.misses * times;
    waits += other.waits * times;
    written_bytes += other.written_bytes * times;
  }
};

struct InstructionCount {
  Count all, late;    ///< in the window, and in its later half
  Count after_waits;  ///< of the events whose workgroup had waited in its previous one
};

double executions(const FedLaunch& fed, std::size_t instruction) {
  return fed.census->visits[fed.launch->executable->flow.block_of[instruction]];
}

CachePolicy policy_of(const isa::Program& program, std::size_t instruction, const Window& window) {
  return cache_policy(program.instructions[instruction], program.target,
                      window.accesses[instruction].uncached);
}

bool bypasses(const WatchedCache& cache, CachePolicy policy) {
  return cache.level == Level::l2 ? policy.skips_l2 : policy.skips_mall();
}

struct Counts {
  std::vector<InstructionCount> by_instruction;
  std::vector<Count> by_workgroup;  ///< of loads
};

Counts play(const isa::Program& program, const Window& window, const WatchedCache& cache, SampledSets& sets) {
  Counts counts{std::vector<InstructionCount>(program.instructions.size())};
  std::vector<std::uint64_t> waited(1
                                    << 13);  // by a hash: workgroups and instructions whose last event waited
  for (std::size_t at = 0; at < window.events.size(); ++at) {
    const LineEvent& event = window.events[at];
    const CachePolicy policy = policy_of(program, event.instruction, window);
    if (bypasses(cache, policy)) continue;
    const auto [misses, waits, written_bytes] =
        sets.access(event, program.instructions[event.instruction], policy.streams);
    const Count one{1, misses ? 1.0 : 0.0, waits ? 1.0 : 0.0, static_cast<double>(written_bytes)};
    if (event.workgroup >= counts.by_workgroup.size()) counts.by_workgroup.resize(event.workgroup + 1);
    if (program.instructions[event.instruction].has(isa::Trait::load))
      counts.by_workgroup[event.workgroup].add(one);
    InstructionCount& count = counts.by_instruction[event.instruction];
    count.all.add(one);
    if (window.repeats && 2 * at >= window.events.size()) count.late.add(one);
    const std::uint64_t key = (std::uint64_t{event.workgroup} << 32 | event.instruction) + 1;
    if (std::exchange(waited[mix_bits(key) % waited.size()], waits ? key : 0) == key)
      count.after_waits.add(one);
  }
  return counts;
}

/// What one line of an instruction asks on average. The rest of the launch goes on as the window's later half
/// does.
Count mean_line(const InstructionCount& count, const Window& window) {
  const double late = count.late.events > 0 ? 1 - window.share : 0;
  Count mean;
  mean.add(count.all, (1 - late) / count.all.events);
  if (late > 0) mean.add(count.late, late / count.late.events);
  return mean;
}

/// The same for lines that all go on to the next level.
Count passing_line(const isa::Instruction& instruction, double bytes) {
  const double reads = instruction.has(isa::Trait::load) ? 1 : 0;
  return {1, reads, reads, instruction.has(isa::Trait::store) ? bytes : 0};
}

/// How many times as often as the mean the unluckiest workgroup waits, as far as chance does not explain it.
double worst_luck(std::span<const Count> by_workgroup) {
  constexpr double kDeviations = 3;
  Count all;
  for (const Count& count : by_workgroup) all.add(count);
  if (all.waits == 0) return 1;
  const double usual = all.waits / all.events;
  double worst = usual;
  for (const Count& count : by_workgroup) {
    if (count.events > 0)
      worst =
          std::max(worst, (count.waits - 1 - kDeviations * std::sqrt(count.events * usual * (1 - usual))) /
                              count.events);
  }
  return worst / usual;
}

/// What decides how long waits are, beside their number.
struct Waiting {
  Waiting(const FedLaunch& fed, const WatchedCache& cache, const Counts& played) {
    const PreparedLaunch& launch = *fed.launch;
    const double rounds = launch.rounds(cache.resources);
    if (rounds <= 1) luck = worst_luck(played.by_workgroup);
    const double started =
        static_cast<double>(launch.workgroups) / std::max(rounds, 1.0) / cache.resources.xcds;
    const double lag = started * dispatch_interval(cache.chip.launch, launch.launch);
    const auto span = static_cast<double>(fed.census->classes.front().work.span);
    rest_of_flight = std::max(kRestOfFlight - lag / (span * std::max(rounds, 1.0)), kLeastRestOfFlight);
  }

  double luck = 1;  ///< A launch of one round lasts as long as its unluckiest workgroup.
  /// The share of a miss's latency after which a line that is already on its way has come. Workgroups that
  /// start late find it there, until they have caught up.
  double rest_of_flight;
};

/// What one execution asks, if its lines add up to `sum`.
Reach::Beyond beyond_of(const Count& sum, const Count& after_waits, const Waiting& waiting, int line_bytes) {
  Reach::Beyond beyond{sum.misses * line_bytes, sum.written_bytes};
  if (sum.waits == 0) return beyond;
  // Two events at the usual rate keep a few chance ones from looking like a spell.
  const double usual = sum.waits / sum.events;
  const double in_spell = std::max((after_waits.waits + 2 * usual) / (after_waits.events + 2), usual);
  beyond.waiting_lines = in_spell * sum.events;
  const double own = sum.misses / sum.waits, others = (1 - own) * waiting.rest_of_flight;
  beyond.latency_share = std::min(waiting.luck * usual / in_spell, 1.0) * (own + others);
  beyond.for_others = others / (own + others);
  return beyond;
}

/// Sets one cache's part of `reach`.
void set_reach(const FedLaunch& fed, const Window& window, const WatchedCache& cache, const Counts& played,
               LaunchReach& reach) {
  const Waiting waiting(fed, cache, played);
  const std::vector<InstructionCount>& counts = played.by_instruction;
  const isa::Program& program = *fed.launch->launch.program;
  const auto kind = [&](std::size_t at) { return program.instructions[at].has(isa::Trait::store) ? 1 : 0; };
  std::array<Count, 2> pooled;  // of loads, and of stores
  for (std::size_t at = 0; at < counts.size(); ++at) pooled[kind(at)].add(counts[at].all);

  for (std::size_t at = 0; at < counts.size(); ++at) {
    const isa::Instruction& instruction = program.instructions[at];
    if (instruction.unit() != isa::Unit::vmem && window.accesses[at].executions == 0) continue;
    const FedAccesses& accesses = window.accesses[at];
    const double seen = std::max(accesses.executions, 1.0), lines = accesses.lines / seen;
    // Lines that are unknown, or that the window never came to, are taken to be new.
    const double unseen = accesses.executions > 0 ? accesses.unknown_executions / seen : 1;
    Count sum;
    sum.add(passing_line(instruction, cache.line_bytes),
            instruction.unit() == isa::Unit::vmem
                ? unseen * instruction.opcode->lane_bytes * isa::kLanes / cache.line_bytes
                : 0);
    if (lines > 0 && bypasses(cache, policy_of(program, at, window))) {
      sum.add(passing_line(instruction, accesses.piece_bytes / accesses.lines), lines);
    } else if (counts[at].all.events > 0) {
      sum.add(mean_line(counts[at], window), lines);
    } else if (const Count& pool = pooled[kind(at)]; pool.events > 0 && accesses.lines < 8.0 * cache.period) {
      sum.add(pool, lines / pool.events);
    } else {
      sum.events += lines;  // It goes again and again to so few lines that none is watched.
    }

    Reach& own = reach.by_instruction[at];
    (cache.level == Level::l2 ? own.fabric : own.hbm) =
        beyond_of(sum, counts[at].after_waits, waiting, cache.line_bytes);
    if (cache.level != Level::l2) continue;
    own.hot_spot = lines > 0 && accesses.highest - accesses.lowest < kHotSpotLines;
    Traffic::Bytes& asked = reach.traffic[Level::l2];
    (kind(at) == 0 ? asked.read : asked.written) += sum.events * cache.line_bytes * executions(fed, at);
  }
}

/// Deals with what a short window of the Infinity Cache cannot show. If nothing is displaced, no buffer comes
/// from the HBM twice. Otherwise whatever seems to is in doubt, as is all that a little more effort would
/// settle.
void bound_rereads(const FedLaunch& fed, const Window& window, int line_bytes, bool fits,
                   LaunchReach& reach) {
  const std::vector<isa::Buffer>& buffers = fed.launch->memory.buffers();
  const isa::Program& program = *fed.launch->launch.program;
  std::vector<std::vector<std::size_t>> readers(buffers.size());
  for (std::size_t at = 0; at < window.accesses.size(); ++at) {
    const FedAccesses& accesses = window.accesses[at];
    const std::uint32_t buffer = isa::region_of(accesses.lowest * line_bytes) - 1;
    if (accesses.lines > 0 && buffer < buffers.size() && !policy_of(program, at, window).skips_mall() &&
        buffer == isa::region_of(accesses.highest * line_bytes) - 1)
      readers[buffer].push_back(at);
  }
  for (std::size_t buffer = 0; buffer < buffers.size(); ++buffer) {
    double bytes = 0;
    for (const std::size_t at : readers[buffer])
      bytes += reach.by_instruction[at].hbm.read_bytes * executions(fed, at);
    const auto size = static_cast<double>(buffers[buffer].bytes);
    const bool affordable = static_cast<double>(window.effort) < window.share * kAffordableEffort;
    if (!window.turned_over)
      reach.doubtful_bytes += affordable ? bytes : fits ? 0 : std::max(bytes - size, 0.0);
    if (!fits || bytes <= size) continue;
    for (const std::size_t at : readers[buffer]) {
      reach.by_instruction[at].hbm.read_bytes *= size / bytes;
      reach.by_instruction[at].hbm.latency_share *= std::sqrt(size / bytes);
    }
  }
}

}  // namespace

ReachFinder::ReachFinder(std::span<const FedLaunch> launches, const models::Device& device,
                         const models::Conditions& conditions)
    : launches_(launches), device_(device), hot_(!conditions.rotating) {
  caches_.push_back({{Level::l2, device, launches}});
  if (device.chip().mall_mib > 0 && !stays_in_mall()) caches_.push_back({{Level::fabric, device, launches}});
  parallel_for(caches_.size(), [&](std::size_t index) {
    auto& [cache, windows, ends] = caches_[index];
    for (const FedLaunch& fed : launches) {
      windows.push_back(feed_window(fed, cache, index == 0 ? kMostEffort : kQuickEffort));
      const bool handed_on = cache.level != Level::l2 || l2_keeps(device, hot_) != Keeps::nothing;
      const bool followed = handed_on && (&fed != &launches.back() || (hot_ && launches.size() > 1));
      ends.push_back(followed ? feed_end(fed, cache, windows.back()) : Window());
    }
  });
}

void ReachFinder::feed_further(std::size_t launch) {
  Window& window = caches_.back().windows[launch];
  window = feed_window(launches_[launch], caches_.back().cache, kMostEffort, window);
}

double ReachFinder::buffer_bytes() const {
  double bytes = launches_.front().launch->memory.bytes();
  for (const FedLaunch& fed : launches_) bytes += scratch_bytes(*fed.launch);
  return bytes;
}

/// Whether every line that the job can touch is still there from its previous run.
bool ReachFinder::stays_in_mall() const {
  const auto goes_past = [&](const isa::Instruction& instruction) {
    return instruction.unit() == isa::Unit::vmem &&
           cache_policy(instruction, device_.target(), false).skips_mall();
  };
  const auto has_such = [&](const FedLaunch& fed) {
    return std::ranges::any_of(fed.launch->launch.program->instructions, goes_past);
  };
  constexpr double kSafeShare = 0.8;
  return hot_ && buffer_bytes() <= kSafeShare * mall_bytes(device_.chip()) &&
         std::ranges::none_of(launches_, has_such) &&
         std::ranges::none_of(launches_.front().launch->memory.buffers(), &isa::Buffer::uncached);
}

/// A launch leaves its end in the cache, and its window too if that is all of it or nothing was displaced.
void ReachFinder::measure(const FedCache& fed, double scale, std::vector<LaunchReach>& reach) const {
  const auto& [cache, windows, ends] = fed;
  double footprint_lines = 0;
  for (const Window& window : windows) footprint_lines += window.footprint_lines;
  const bool fits = std::min(footprint_lines, buffer_bytes() / cache.line_bytes) <= scale * cache.lines;
  SampledSets sets(cache, scale);
  for (const bool warms : {true, false}) {
    if (warms && !hot_) continue;
    for (std::size_t index = 0; index < windows.size(); ++index) {
      const Window& window = windows[index];
      const isa::Program& program = *launches_[index].launch->launch.program;
      const bool lasts = fits || window.share == 1;
      if (lasts || !warms) {
        const Counts counts = play(program, window, cache, sets);
        if (!warms) set_reach(launches_[index], window, cache, counts, reach[index]);
      }
      if (!warms && cache.level != Level::l2 && window.share < 1)
        bound_rereads(launches_[index], window, cache.line_bytes, fits, reach[index]);
      if (!lasts) sets = SampledSets(cache, scale);
      if (window.share < 1 && !ends[index].events.empty()) play(program, ends[index], cache, sets);
      sets.end_launch(l2_keeps(device_, hot_));
    }
  }
}

std::vector<LaunchReach> ReachFinder::find(double scale) const {
  std::vector<LaunchReach> reach;
  for (const FedLaunch& fed : launches_)
    reach.push_back({std::vector<Reach>(fed.launch->launch.program->instructions.size())});
  for (const FedCache& cache : caches_) measure(cache, scale, reach);
  for (std::size_t index = 0; index < reach.size(); ++index) {
    const FedLaunch& fed = launches_[index];
    for (std::size_t at = 0; auto& [fabric, hbm, hot_spot] : reach[index].by_instruction) {
      if (device_.chip().mall_mib == 0) hbm = fabric;
      // Only what leaves an L2 comes to the Infinity Cache.
      hbm = {std::min(hbm.read_bytes, fabric.read_bytes), std::min(hbm.written_bytes, fabric.written_bytes),
             std::min(hbm.waiting_lines, fabric.waiting_lines),
             std::min(hbm.latency_share, fabric.latency_share), hbm.for_others};
      reach[index].traffic.add(
          {{{{}, {}, {fabric.read_bytes, fabric.written_bytes}, {hbm.read_bytes, hbm.written_bytes}}}},
          executions(fed, at++));
    }
  }
  return reach;
}

}  // namespace wavesim::sim
