#pragma once

// The memory system with real tags, for runs of every compute unit. XCDs run apart for a short while, each
// seeing the Infinity Cache and the HBM's queue as they were at the last `SharedMemory::synchronize`. So no
// result depends on the order in which threads run.

#include <cstdint>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "models/chip.h"
#include "sim/memory/cache.h"
#include "sim/memory/l1_port.h"
#include "sim/memory/outer_path.h"
#include "sim/memory/traffic.h"

namespace wavesim::sim {

/// One XCD's L2 with its channels, and its link to the fabric.
class XcdMemory final : public BeyondL1 {
 public:
  XcdMemory(const models::Chip& chip, int xcds, double clock_mhz, Warm warm, const Cache& mall);

  /// No later request is earlier than `cycle`.
  void advance(double cycle);

  double read(const L2Request& request) override;
  double write(const L2Request& request) override;

 private:
  friend class SharedMemory;

  /// A line that went over the fabric since the last synchronisation.
  struct Crossing {
    /// This lets `emplace_back` build it in place, since copying a temporary's narrow members stalls the
    /// host.
    Crossing(const Line& line, float written_bytes, bool streams, bool uncached)
        : line(line), written_bytes(written_bytes), streams(streams), uncached(uncached) {}

    Line line;
    float written_bytes;  ///< zero for a read
    bool streams;
    bool uncached;
  };

  double occupy_channels(std::span<const Line> lines, double cycles_each);
  double look_up(const L2Request& request);
  double fetch(const Line& line, double cycle, CachePolicy policy);

  const models::Chip* chip_;
  Warm warm_;
  const Cache* mall_;
  Cache tags_;
  std::vector<double> filled_at_;  ///< by slot
  std::vector<Link> channels_;
  int interleave_shift_;
  OuterPath outer_;
  double horizon_ = 0, latency_;
  std::vector<std::pair<const Line*, std::size_t>> misses_;  ///< of one request, with their slots
  std::vector<Crossing> crossings_;
  Traffic traffic_;
};

class SharedMemory {
 public:
  /// `footprint_bytes` only saves tags that a small job would never use.
  SharedMemory(const models::Chip& chip, int xcds, double clock_mhz, Warm warm, double footprint_bytes);

  XcdMemory& xcd(int index) { return xcds_[index]; }

  /// Applies what the XCDs did from `begin` until `end` to the Infinity Cache and the HBM. Returns whether
  /// that was anything.
  bool synchronize(double begin, double end);

  /// When every write-back has left.
  double drained() const;
  Traffic traffic() const;

 private:
  const models::Chip* chip_;
  Cache mall_;
  Hbm hbm_;
  std::deque<XcdMemory> xcds_;
  Traffic::Bytes hbm_bytes_;
};

}  // namespace wavesim::sim
