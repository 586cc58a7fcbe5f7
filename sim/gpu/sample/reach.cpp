#include "sim/gpu/sample/reach.h"

#include <algorithm>
#include <cstdio>

#include "sim/gpu/sample/line_feed.h"
#include "support/integers.h"
#include "support/parallel.h"

namespace wavesim::sim {

namespace {

/// Primes that divide the sets of a cache almost evenly, if their number is a power of two from 2,048 on.
constexpr std::array<std::uint32_t, 8> kPeriods = {1, 23, 89, 227, 409, 683, 2341, 4099};
constexpr std::int64_t kLeastSampledLines = 64;
/// The period is chosen to give about this many events.
constexpr double kEvents = 20'000;
/// A feed may end once this many times the cache's lines have come in.
constexpr double kTurnovers = 2;
/// Without that, it ends after this much effort, or ten times as much while the launch goes on bringing in lines.
constexpr std::int64_t kEffort = 8'000, kMostEffort = 1'500'000;
/// A line that came in less than this long ago is still on its way.
constexpr std::int64_t kInFlight = 300;
constexpr std::uint64_t kHotSpotLines = 64;

/// A sample of the sets of an L2, or of the Infinity Cache.
class SampledSets {
 public:
  SampledSets(Level level, std::int64_t lines, int line_bytes)
      : level_(level), line_bytes_(line_bytes), l2_(level == Level::l2 ? lines : 0, line_bytes),
        mall_(level == Level::l2 ? 0 : lines), fills_(std::max<std::int64_t>(lines, Cache::kWays)) {}

  /// Returns what the access asks of the next level.
  Reach::Beyond access(const LineEvent& event, const isa::Instruction& instruction, bool streams) {
    const Line line(event.line);
    Reach::Beyond beyond;
    if (instruction.has(isa::Trait::load)) {
      const auto [hit, slot] = read(line, streams);
      Fill& fill = fills_[slot];
      if (!hit) {
        fill.time = event.time;
        beyond.read_bytes = line_bytes_;
      }
      const bool waits = std::abs(event.time - fill.time) < kInFlight && fill.workgroup != event.workgroup;
      beyond.waiting_lines = !hit || waits ? 1 : 0;
      fill.workgroup = event.workgroup;
    }
    if (instruction.has(isa::Trait::store)) {
      beyond.written_bytes = bytes_in(level_ == Level::l2 ? l2_.write(line, event.bytes, streams)
                                                          : mall_.write(line, event.bytes.pieces(), streams));
    }
    return beyond;
  }

  void end_launch(bool writes_back) {
    l2_.end_launch(writes_back);
    std::ranges::fill(fills_, Fill());
  }

 private:
  struct Fill {
    std::int64_t time = -kInFlight;
    std::uint32_t workgroup = 0;  ///< the last to read it
  };

  Cache::Lookup read(const Line& line, bool streams) {
    if (level_ != Level::l2) return mall_.read(line, streams);
    double& filled_at = l2_.read(line, streams);
    return {std::exchange(filled_at, 0) != L2Tags::kAbsent, l2_.slot_of(filled_at)};
  }

  Level level_;
  int line_bytes_;
  L2Tags l2_;
  MallTags mall_;
  std::vector<Fill> fills_;  ///< by slot
};

void add(Reach::Beyond& sum, const Reach::Beyond& more, double times = 1) {
  sum.read_bytes += more.read_bytes * times;
  sum.written_bytes += more.written_bytes * times;
  sum.waiting_lines += more.waiting_lines * times;
}

/// The start of a launch, as far as it was fed.
struct Window {
  std::vector<LineEvent> events;
  std::vector<FedAccesses> accesses;
  double share = 1;  ///< of the launch's accesses
  bool rounds = false;  ///< Its later half repeats the instructions of the earlier.
  double brought_in = 0;  ///< lines
  double footprint_lines = 0;  ///< that the whole launch would bring in, at the rate at which the window ends
};

/// Measures what passes one level of cache in each launch of a job.
class LevelFeed {
 public:
  LevelFeed(Level level, std::span<const FedLaunch> launches, const models::Device& device, bool hot)
      : level_(level), launches_(launches), device_(device), hot_(hot),
        line_bytes_(device.chip().l1.line_bytes),
        lines_((level == Level::l2 ? device.chip().l2.bytes : mall_bytes(device.chip())) / line_bytes_),
        period_(choose_period()) {}

  /// Sets that level's part of `reach`.
  void measure(std::vector<std::vector<Reach>>& reach) {
    std::vector<Window> windows;
    double footprint_lines = 0;
    for (const FedLaunch& launch : launches_) footprint_lines += windows.emplace_back(feed(launch)).footprint_lines;
    // The job's previous run left its end in the cache, which a window shows only if it is the whole launch or
    // nothing was displaced.
    const bool fits = std::min(footprint_lines, buffer_lines()) <= lines_;
    SampledSets sets = empty_sets();
    for (int run = hot_ ? 0 : 1; run < 2; ++run) {
      for (std::size_t index = 0; index < windows.size(); ++index) {
        const Window& window = windows[index];
        if (run == 1 || fits || window.share == 1) play(*launches_[index].launch, window, sets, reach[index]);
        if (!fits && window.share < 1) sets = empty_sets();
        sets.end_launch(writes_back_at_end(device_, hot_));
      }
    }
  }

 private:
  SampledSets empty_sets() const {
    const double sets = std::max(std::round(lines_ / period_ / Cache::kWays), 1.0);
    return {level_, static_cast<std::int64_t>(sets) * Cache::kWays, line_bytes_};
  }

  double buffer_lines() const {
    const PreparedLaunch& any = *launches_.front().launch;
    double bytes = 0;
    for (const FedLaunch& each : launches_) bytes += scratch_bytes(*each.launch);
    for (const isa::Buffer& buffer : any.memory.buffers()) bytes += static_cast<double>(buffer.bytes);
    return bytes / line_bytes_;
  }

  LineFeed::Workgroups workgroups_of(const FedLaunch& fed) const {
    const models::Resources& resources = device_.resources();
    const std::int64_t step = level_ == Level::l2 ? resources.xcds : 1, first = level_ == Level::l2 ? fed.xcd : 0;
    return {first, step, ceil_div(fed.launch->workgroups - first, step),
            resources.compute_units / step * fed.launch->occupancy.workgroups};
  }

  /// A feed covers at least a round of workgroups, and the lines that turn the cache over.
  std::uint32_t choose_period() const {
    double events = 0;
    for (const FedLaunch& fed : launches_) {
      const LineFeed::Workgroups workgroups = workgroups_of(fed);
      const double each = fed.census->accesses / static_cast<double>(fed.launch->workgroups) * 512 / line_bytes_;
      const double least = std::max(each * 2 * static_cast<double>(workgroups.places), kTurnovers * lines_);
      events = std::max(events, std::min(least, each * static_cast<double>(workgroups.count)));
    }
    std::uint32_t chosen = 1;
    for (const std::uint32_t period : kPeriods) {
      if (events / chosen > kEvents && lines_ / period >= kLeastSampledLines) chosen = period;
    }
    return chosen;
  }

  CachePolicy policy_of(const PreparedLaunch& launch, std::size_t instruction, const FedAccesses& accesses) const {
    return cache_policy(launch.launch.program->instructions[instruction], device_.target(), accesses.uncached);
  }
  bool bypasses(CachePolicy policy) const { return level_ == Level::l2 ? policy.skips_l2 : policy.skips_mall(); }

  Window feed(const FedLaunch& fed) const {
    const LineFeed::Workgroups workgroups = workgroups_of(fed);
    const std::int64_t waves = std::min(workgroups.places, workgroups.count) * fed.launch->launch.waves();
    for (std::int64_t most_accesses = std::max<std::int64_t>(8 * kEffort / waves, 256);;) {
      LineFeed feed(*fed.launch, line_bytes_, workgroups, period_, most_accesses);
      Window window = fill_window(fed, feed);
      const bool turned_over = window.brought_in >= (level_ == Level::l2 ? kTurnovers : 1) * lines_;
      const std::int64_t growth = std::min<std::int64_t>(kMostEffort / feed.effort(), 8);
      if (!feed.cut() || turned_over || growth < 2 || window.footprint_lines == 0 || settled(window)) return window;
      most_accesses *= growth;
    }
  }

  /// Whether the later half of the window finds all of its lines among those of the earlier.
  bool settled(const Window& window) const {
    Cache seen(static_cast<std::int64_t>(kTurnovers * lines_ / period_));
    std::size_t last_new = 0;
    for (std::size_t at = 0; at < window.events.size(); ++at) {
      if (!seen.touch(Line(window.events[at].line)).hit) last_new = at;
    }
    return 2 * last_new < window.events.size();
  }

  Window fill_window(const FedLaunch& fed, LineFeed& feed) const {
    const LineFeed::Workgroups workgroups = workgroups_of(fed);
    Window window;
    Cache seen(static_cast<std::int64_t>(lines_ / period_));
    std::vector<double> brought_in = {0};  // lines, after each round
    const auto take = [&](const std::vector<LineEvent>& events) {
      double lines = brought_in.back();
      for (const LineEvent& event : events) lines += seen.touch(Line(event.line)).hit ? 0 : period_;
      window.events.insert(window.events.end(), events.begin(), events.end());
      return lines;
    };
    const auto recent = [&] { return brought_in.back() - brought_in[brought_in.size() / 2]; };
    do {
      brought_in.push_back(take(feed.next_round()));
      const bool repeats = brought_in.size() > 2;
      const bool cheap_enough = feed.effort() < kEffort;
      if (repeats && (brought_in.back() >= kTurnovers * lines_ || (recent() == 0 && !cheap_enough))) break;
      if (level_ != Level::l2 && !cheap_enough && brought_in.back() >= lines_ / 2 && brought_in.size() == 2) break;
    } while (!feed.exhausted() && feed.effort() < kMostEffort);
    brought_in.back() = take(feed.rest());

    window.accesses = std::move(feed.accesses);
    double executions = 0;
    for (const FedAccesses& accesses : window.accesses) executions += accesses.executions;
    const double all = fed.census->accesses / static_cast<double>(workgroups.step);
    const bool whole = feed.started() == workgroups.count && !feed.cut();
    window.share = whole ? 1 : std::min(executions / std::max(all, 1.0), 0.99);
    window.brought_in = brought_in.back();
    window.rounds = brought_in.size() > 2 || feed.cut();
    const double rate = brought_in.size() > 2 ? 2 * recent() : settled(window) ? 0 : brought_in.back();
    window.footprint_lines = brought_in.back() + rate * (1 / std::max(window.share, 1e-12) - 1);
    if (getenv("WSD")) fprintf(stderr, "feed level %d period %u wgs %ld/%ld rounds %zu events %zu effort %ld cut %d share %g in %g foot %g cap %g\n", (int)level_, period_, feed.started(), workgroups.count, brought_in.size() - 1, window.events.size(), feed.effort(), feed.cut(), window.share, brought_in.back(), window.footprint_lines, lines_);
    return window;
  }

  /// The rest of the launch is taken to go on as the later half of the window does.
  void play(const PreparedLaunch& launch, const Window& window, SampledSets& sets, std::vector<Reach>& reach) const {
    struct Count {
      Reach::Beyond all, late;
      double events = 0, late_events = 0;
      double after_waits = 0, repeated_waits = 0;  ///< events that follow a wait in their workgroup, and those that wait
    };
    const std::vector<isa::Instruction>& code = launch.launch.program->instructions;
    std::vector<Count> counts(code.size());
    std::vector<std::uint64_t> waited(1 << 14);  // by a hash: the workgroups and instructions whose last event waited
    for (std::size_t at = 0; at < window.events.size(); ++at) {
      const LineEvent& event = window.events[at];
      const CachePolicy policy = policy_of(launch, event.instruction, window.accesses[event.instruction]);
      if (bypasses(policy)) continue;
      const Reach::Beyond beyond = sets.access(event, code[event.instruction], policy.streams);
      Count& count = counts[event.instruction];
      add(count.all, beyond);
      ++count.events;
      const std::uint64_t key = (std::uint64_t{event.workgroup} << 32 | event.instruction) + 1;
      if (std::exchange(waited[mix_bits(key) % waited.size()], beyond.waiting_lines > 0 ? key : 0) == key) {
        ++count.after_waits;
        count.repeated_waits += beyond.waiting_lines;
      }
      if (2 * at < window.events.size() || !window.rounds) continue;
      add(count.late, beyond);
      ++count.late_events;
    }

    Count pooled[2];  // of loads, and of stores
    for (std::size_t at = 0; at < code.size(); ++at) {
      Count& pool = pooled[code[at].has(isa::Trait::store) ? 1 : 0];
      add(pool.all, counts[at].all);
      pool.events += counts[at].events;
    }
    for (std::size_t at = 0; at < code.size(); ++at) {
      if (code[at].unit() != isa::Unit::vmem) continue;
      const FedAccesses& accesses = window.accesses[at];
      const Count& count = counts[at];
      Reach::Beyond& beyond = level_ == Level::l2 ? reach[at].fabric : reach[at].hbm;
      beyond = {};
      const bool hot_spot = accesses.lines > 0 && accesses.highest - accesses.lowest < kHotSpotLines;
      if (level_ == Level::l2) reach[at].hot_spot = hot_spot;
      // Lines that are unknown, or that the window never came to, are taken to be new.
      const double unseen = accesses.executions > 0 ? accesses.unknown_executions / accesses.executions : 1;
      const double bytes = code[at].opcode->lane_bytes * isa::kLanes;
      add(beyond, missing(code[at], bytes / line_bytes_, bytes), unseen);
      if (accesses.lines == 0) continue;
      const double lines = accesses.lines / accesses.executions;
      if (bypasses(policy_of(launch, at, accesses))) {
        add(beyond, missing(code[at], lines, accesses.piece_bytes / accesses.executions));
      } else if (count.events > 0) {
        const double late = count.late_events > 0 ? 1 - window.share : 0;
        add(beyond, count.all, lines / count.events * (1 - late));
        if (late > 0) add(beyond, count.late, lines / count.late_events * late);
        const double usual = beyond.waiting_lines / lines;
        const double in_spell = (count.repeated_waits + 2 * usual) / (count.after_waits + 2);
        if (usual > 0 && in_spell > usual) {
          beyond.spells = usual / in_spell;
          beyond.waiting_lines = in_spell * lines;
        }
        if (getenv("WSD3")) fprintf(stderr, "L%d i%zu lines %g miss %.3f usual %.3f spell %.3f n %g\n", (int)level_, at, lines, beyond.read_bytes/lines/line_bytes_, usual, in_spell, count.after_waits);
      } else if (const Count& pool = pooled[code[at].has(isa::Trait::store) ? 1 : 0];
                 pool.events > 0 && accesses.lines < 8.0 * period_) {
        add(beyond, pool.all, lines / pool.events);
      }
    }
  }

  Reach::Beyond missing(const isa::Instruction& instruction, double lines, double piece_bytes) const {
    const double read = instruction.has(isa::Trait::load) ? lines : 0;
    return {read * line_bytes_, instruction.has(isa::Trait::store) ? piece_bytes : 0, read};
  }

  Level level_;
  std::span<const FedLaunch> launches_;
  const models::Device& device_;
  bool hot_;
  int line_bytes_;
  double lines_;  ///< of the whole cache
  std::uint32_t period_;
};

/// Whether every line that the job can touch is still in the Infinity Cache from its previous run.
bool stays_in_mall(std::span<const FedLaunch> launches, const models::Device& device) {
  double bytes = 0;
  for (const FedLaunch& each : launches) {
    bytes += scratch_bytes(*each.launch);
    for (const isa::Instruction& instruction : each.launch->launch.program->instructions) {
      if (instruction.unit() == isa::Unit::vmem && cache_policy(instruction, device.target(), false).skips_mall())
        return false;
    }
  }
  for (const isa::Buffer& buffer : launches.front().launch->memory.buffers()) {
    if (buffer.uncached) return false;
    bytes += static_cast<double>(buffer.bytes);
  }
  return bytes <= 0.8 * mall_bytes(device.chip());
}

}  // namespace

std::vector<std::vector<Reach>> find_reach(std::span<const FedLaunch> launches, const models::Device& device,
                                           const models::Conditions& conditions) {
  std::vector<std::vector<Reach>> reach;
  for (const FedLaunch& fed : launches) reach.emplace_back(fed.launch->launch.program->instructions.size());
  const bool hot = !conditions.rotating, has_mall = device.chip().mall_mib > 0;
  parallel_for(has_mall && !(hot && stays_in_mall(launches, device)) ? 2 : 1, [&](std::size_t part) {
    LevelFeed(part == 0 ? Level::l2 : Level::fabric, launches, device, hot).measure(reach);
  });
  for (std::vector<Reach>& launch : reach) {
    for (auto& [fabric, hbm, hot_spot] : launch) {
      if (!has_mall) hbm = fabric;
      // Only what leaves an L2 comes to the Infinity Cache.
      hbm = {std::min(hbm.read_bytes, fabric.read_bytes), std::min(hbm.written_bytes, fabric.written_bytes),
             std::min(hbm.waiting_lines, fabric.waiting_lines), std::min(hbm.spells, fabric.spells)};
    }
  }
  return reach;
}

}  // namespace wavesim::sim
