#pragma once

// The memory system beyond the L1s, for one launch at one clock. XCDs run apart for a short while, each
// seeing the Infinity Cache and the HBM's queue as they were at the last `MemorySystem::synchronize`. So no
// result depends on the order in which threads run.
//
// Where every compute unit runs, each request looks up the job's tags. Where only some do, those tags would
// lack the lines of the others, so a request reaches as far as the tags have shown for its instruction, and
// it loads the links for the absent units too. Where one whole XCD runs, that holds only behind its L2.

#include <cmath>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "models/chip.h"
#include "sim/memory/access.h"
#include "sim/memory/atomic_lines.h"
#include "sim/memory/delays.h"
#include "sim/memory/outer_path.h"
#include "sim/memory/tags.h"
#include "sim/memory/traffic.h"

namespace wavesim::sim {

/// What one instruction sends past the L1.
struct L2Request {
  std::uint32_t instruction = 0;
  std::uint32_t region = 0;
  CachePolicy policy;
  double cycle = 0;
  double touched_bytes = 0;  ///< whole lines of a load, L1 hits included; the data of a store
  double bytes = 0;          ///< on the way to the L2: the lines that a load missed, or a store's sectors
  double partial_share = 0;  ///< of a store's sectors, that it writes only in part
  bool held_up = false;      ///< It had to wait for room in the L1.
  std::span<const Line> lines;
  std::span<const ByteMask> masks;  ///< of a store, by line
};

/// What one execution of an instruction asks of the levels behind the L2, on average.
struct Reach {
  struct Beyond {
    double read_bytes = 0, written_bytes = 0;
    /// Its own misses, and lines that are on their way for others. They come in spells, as when a workgroup
    /// is the first to read a tile, and this is their number during one.
    double waiting_lines = 0;
    double latency_share = 0;  ///< of a miss's latency, that such a wait takes on average over all times
    double for_others = 0;     ///< the part of that which is for lines on their way for others

    /// Workgroups that wait for room in their L1s fall out of step. Whole runs show that they then wait half
    /// as long for the lines of others.
    double waited_share(const L2Request& request) const {
      return latency_share * (request.held_up ? 1 - for_others / 2 : 1);
    }
  };

  Beyond fabric, hbm;
  bool hot_spot = false;  ///< All workgroups go to the same few lines, and so to the same channels.
};

/// How many compute units each one that runs stands for, on its XCD and on the chip.
struct Crowd {
  double on_xcd = 1, on_chip = 1;
};

/// The Infinity Cache during one launch.
struct MallView {
  /// When it has the line, if that is there or on its way. It is asked at `cycle`.
  std::optional<double> has_at(const Line& line, double cycle) const {
    const auto [hit, slot] = lines->find(line);
    if (!hit) return std::nullopt;
    return cycle < last_fill ? std::max<double>(cycle, filled_at[slot]) : cycle;
  }
  void fill(std::size_t slot, float cycle) {
    filled_at.resize(lines->slots());
    filled_at[slot] = cycle;
    last_fill = std::max(last_fill, cycle);
  }

  const Cache* lines = nullptr;
  std::vector<float> filled_at;  ///< by slot; empty until the first miss
  float last_fill = 0;
};

/// One XCD's L2 with its channels, and its link to the fabric.
class XcdMemory {
 public:
  /// `reach` has an entry for each instruction, and serves the levels that have no tags here. If it is empty
  /// and there are no tags at all, the L2 holds everything.
  XcdMemory(const models::Chip& chip, int xcds, double clock_mhz, int index, L2Tags* tags,
            const MallView* mall, std::span<const Reach> reach);

  /// No later request is earlier than `cycle`.
  void advance(double cycle);

  /// These return the cycle of the answer, without the L1's own latency. A load that hits the L1 throughout
  /// has no lines.
  double read(const L2Request& request);
  double write(const L2Request& request);
  /// These return how long the request waits for its turn, and for the work that it asks.
  double perform_atomics(const L2Request& request, const Footprint& footprint);
  double write_back(double cycle);
  /// The cycles beyond the L1 of a line that no cache has.
  double cold_latency() const { return latency_ + outer_.arrival(0, 0) + outer_.hbm_delay(HUGE_VAL, 1); }

  /// A seeded delay whose mean is zero: never less than minus Chip::jitter_cycles, and now and then long.
  double jitter() { return chip_->jitter_cycles * (delays_.next() - 1); }

  const TrafficLog& log() const { return log_; }

  Crowd crowd;

 private:
  friend class MemorySystem;

  /// A line that went over the fabric since the last synchronisation.
  struct Crossing {
    /// This lets `emplace_back` build it in place, since copying a temporary's narrow members stalls the
    /// host.
    Crossing(const Line& line, std::int32_t entry, PieceMask written, CachePolicy policy, double ready = 0)
        : line(line),
          entry(entry),
          ready(static_cast<float>(ready)),
          written(written),
          streams(policy.streams),
          uncached(policy.skips_mall()) {}

    Line line;
    std::int32_t entry;  ///< in the log
    float ready;         ///< when a read is answered
    PieceMask written;   ///< zero for a read
    bool streams;
    bool uncached;
  };

  double occupy_channels(const L2Request& request, double cycles_each);
  double look_up(const L2Request& request, std::int32_t entry);
  double fetch(const Line& line, const L2Request& request, std::int32_t entry);
  double read_by_reach(const L2Request& request, Traffic& traffic);
  void read_hbm(Traffic& traffic, double bytes, bool streams);
  double dirty(const L2Request& request, std::int32_t entry);
  double dirty_by_reach(const L2Request& request, Traffic& traffic);

  const models::Chip* chip_;
  L2Tags* tags_;
  const MallView* mall_;
  std::span<const Reach> reach_;
  std::vector<Reach> owed_;  ///< by instruction: what its executions have asked for, and not yet been charged
  std::vector<Link> channels_;
  Link all_channels_;  ///< carries the crowd's requests, whose channels are unknown
  Spread channel_of_;
  int interleave_shift_;
  OuterPath outer_;
  double horizon_ = 0, latency_;
  Delays delays_;
  Link atomics_, flushes_{1};
  const AtomicLines* atomic_lines_ = nullptr;            ///< as they were at the last synchronisation
  std::vector<AtomicLines::Turn> turns_;                 ///< since then
  std::vector<std::pair<const Line*, double*>> misses_;  ///< of one request, each with its time of arrival
  std::vector<Crossing> crossings_;
  Traffic::Bytes hbm_bytes_;  ///< since the last synchronisation; streamed reads count for less
  TrafficLog log_;
};

class MemorySystem {
 public:
  /// All XCDs, on the job's caches.
  MemorySystem(const models::Chip& chip, double clock_mhz, Caches& caches);
  /// One of the chip's `xcds`. With `l2`, all of its units must run. Both must outlive this.
  MemorySystem(const models::Chip& chip, int xcds, double clock_mhz, std::span<const Reach> reach,
               L2Tags* l2 = nullptr);

  MemorySystem(const MemorySystem&) = delete;
  MemorySystem& operator=(const MemorySystem&) = delete;

  XcdMemory& xcd(int index) { return xcds_[index]; }
  const std::deque<XcdMemory>& xcds() const { return xcds_; }

  /// Applies what the XCDs did from `begin` until `end` to the Infinity Cache and the HBM. Returns whether
  /// that was anything.
  bool synchronize(double begin, double end);

  /// The units of the crowd have drifted this far apart, so the bursts of those that run are not theirs too.
  void spread_crowd(double cycles);

  /// When every write-back has left, and every atomic is done.
  double drained() const;
  /// The atomics' requests that went to the busiest line.
  double hottest_line_requests() const { return atomic_lines_.most_requests(); }
  /// The cycles of writes to the HBM that the Infinity Cache may still hold then.
  double write_slack() const { return xcds_.front().outer_.hbm_slack(); }

 private:
  void cross(XcdMemory& xcd);

  const models::Chip* chip_;
  MallTags* mall_ = nullptr;
  MallView mall_view_;
  SharedLink hbm_;
  Traffic::Bytes recent_;  ///< of the HBM; the older count for less
  AtomicLines atomic_lines_;
  std::deque<XcdMemory> xcds_;
};

}  // namespace wavesim::sim
