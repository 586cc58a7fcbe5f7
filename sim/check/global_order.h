#pragma once

// Checks that the accesses of a launch to the same global memory happen one before the other, and that the
// later one sees the earlier through the caches.

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/check/finding_log.h"
#include "sim/check/happens_before.h"
#include "sim/exec/state/job_memory.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// Two stores that nothing orders, which is harmless if they store the same.
struct Overwrite {
  Finding finding;
  std::array<std::int64_t, 2> workgroups{};
  const isa::Buffer* buffer = nullptr;
};

/// By their instructions.
using Overwrites = std::map<std::pair<int, int>, Overwrite>;

class GlobalOrder {
 public:
  /// Reads are followed in the buffers `written`, and in any other from its first write on.
  GlobalOrder(std::span<const isa::Buffer> buffers, BufferSet written, FindingLog& log)
      : buffers_(buffers), written_(written), log_(log) {}

  ReleaseGraph& releases() { return releases_; }
  /// `buffer` is one of `buffers`, and `number` is what GroupKnowledge::issue gave the access. Its addresses
  /// and lanes must be known.
  void access(GroupKnowledge& group, const Wave& wave, const Step& step, const Access& access,
              const isa::Buffer& buffer, std::uint32_t number);

  BufferSet written() const { return written_; }
  /// These are not in the log.
  const Overwrites& overwrites() const { return overwrites_; }
  /// Whether flags were taken to order two accesses, because their chain was too long, or within a workgroup.
  bool gave_up() const { return gave_up_; }
  std::int64_t host_bytes() const;

 private:
  static constexpr int kPageDwords = 64;

  /// One instruction of one wave.
  struct Event {
    std::int64_t workgroup = 0;
    int wave = 0, instruction = 0;
    std::uint32_t number = 0, barriers = 0;
    Release since = 0;  ///< No earlier release can know of it.
    bool reads = false, writes = false, scalar = false;
    bool coherent = false;  ///< It goes past every cache that other workgroups do not share.
    bool flag = false;
    bool steers = false;  ///< A branch or an address depends on what it returns.
    bool in_loop = false;
    bool compares = false;  ///< It is a compare-and-swap.

    bool stores() const { return writes && !reads; }
    bool updates() const { return writes && reads; }
  };

  /// An event, counted from 1, and the bytes of a dword that it touched.
  struct Trace {
    std::uint32_t event : 28 = 0, bytes : 4 = 0;
  };

  /// The last store to a dword, and since then the first read or atomic and the last by another wave.
  struct Cell {
    Trace store, first_use, last_use;
  };

  using Page = std::array<Cell, kPageDwords>;

  Event event_of(const GroupKnowledge& group, const Wave& wave, const Step& step, const Access& access,
                 const isa::Buffer& buffer, std::uint32_t number) const;
  Cell& cell(std::uint64_t address);
  void record(Cell& cell, Trace now) const;
  static bool needs_no_order(const Event& one, const Event& other, const isa::Buffer& buffer);
  void judge(GroupKnowledge& group, const Event& earlier, const Event& later, const isa::Buffer& buffer,
             std::uint64_t address);
  void pass_signal(GroupKnowledge& group, const Wave& wave, const Step& step, const Access& access);

  std::span<const isa::Buffer> buffers_;
  BufferSet written_;
  Overwrites overwrites_;
  bool gave_up_ = false;
  FindingLog& log_;
  ReleaseGraph releases_;
  std::vector<Event> events_;
  std::unordered_map<std::uint64_t, Page> pages_;
  std::pair<const std::uint64_t, Page>* latest_ = nullptr;
  std::unordered_map<std::uint64_t, Release> signals_;  ///< by flag: what a read of it acquires
};

}  // namespace wavesim::sim
