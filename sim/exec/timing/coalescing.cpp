// The L1 takes four accesses in a cycle. Lanes wider than a dword go four neighbours at a time. Narrower ones
// go in rows of 16, where each quad of neighbours has one of the four ports: in one pass if every quad stays
// within 16 bytes, and otherwise one lane of each at a time. These rules give every stride of the gpu-strides
// benchmark of RRZE-HPC/gpu-benches on the MI210.

#include "sim/exec/timing/coalescing.h"

#include <algorithm>
#include <array>

#include "sim/exec/stream.h"

namespace wavesim::sim {
namespace {

constexpr int kQuad = 4, kRow = 16, kDwordBytes = 4, kTagBanks = 4, kDataBanks = 16;

/// The accesses that the four ports offer together.
class Pass {
 public:
  explicit Pass(int line_bytes) : line_bytes_(line_bytes) {}

  void add(std::int64_t address, int bytes) {
    const Access access{address / line_bytes_, address / kDwordBytes, (address + bytes - 1) / kDwordBytes};
    const auto earlier = std::span(accesses_).first(count_);
    if (std::ranges::find(earlier, access.line, &Access::line) == earlier.end())
      cycles_ = std::max<int>(cycles_, ++on_tags_[access.line % kTagBanks]);
    for (std::int64_t dword = access.first; dword <= access.last; ++dword) {
      const auto has_it = [&](const Access& other) { return other.first <= dword && dword <= other.last; };
      if (std::ranges::none_of(earlier, has_it))
        cycles_ = std::max<int>(cycles_, ++on_data_[dword % kDataBanks]);
    }
    accesses_[count_++] = access;
  }

  int cycles() const { return cycles_; }

 private:
  struct Access {
    std::int64_t line = 0, first = 0, last = 0;  ///< the last two in dwords
  };

  int line_bytes_;
  std::array<Access, kQuad> accesses_;
  int count_ = 0, cycles_ = 1;
  std::array<std::uint8_t, kTagBanks> on_tags_{};
  std::array<std::uint8_t, kDataBanks> on_data_{};
};

/// The cycles of four lanes, `step` apart. A lane that is not aligned counts with the dwords that it starts
/// in.
int pass_cycles(const LaneAddresses& addresses, int first, int step, int line_bytes) {
  Pass pass(line_bytes);
  for (int lane = first; lane < first + kQuad * step; lane += step) {
    if (addresses.is_active(lane)) pass.add(addresses.at(lane) & -kDwordBytes, addresses.lane_bytes);
  }
  return pass.cycles();
}

int row_cycles(const LaneAddresses& addresses, int first, int line_bytes) {
  Pass together(line_bytes);
  for (int quad = first; quad < first + kRow; quad += kQuad) {
    std::int64_t lowest = INT64_MAX, highest = -1;
    for (int lane = quad; lane < quad + kQuad; ++lane) {
      if (!addresses.is_active(lane)) continue;
      lowest = std::min(lowest, addresses.at(lane));
      highest = std::max(highest, addresses.at(lane));
    }
    if (highest < 0) continue;
    if (highest - lowest >= kQuad * kDwordBytes) {
      int cycles = 0;
      for (int lane = first; lane < first + kQuad; ++lane)
        cycles += pass_cycles(addresses, lane, kQuad, line_bytes);
      return cycles;
    }
    together.add(lowest, static_cast<int>(highest - lowest) + 1);
  }
  return together.cycles();
}

}  // namespace

int address_cycles(const LaneAddresses& addresses, int line_bytes) {
  const bool narrow = addresses.lane_bytes <= kDwordBytes;
  int cycles = 0;
  for (int first = 0; first < kLanes; first += narrow ? kRow : kQuad)
    cycles +=
        narrow ? row_cycles(addresses, first, line_bytes) : pass_cycles(addresses, first, 1, line_bytes);
  return cycles;
}

void count_atomic_requests(const LaneAddresses& addresses, std::span<const std::int64_t> sectors,
                           std::span<std::int64_t> requests) {
  for (int first = 0; first < kLanes; first += kRow) {
    std::array<std::uint8_t, 2 * kLanes> passes{};  // by sector
    for (int lane = first; lane < first + kRow; ++lane) {
      if (!addresses.is_active(lane)) continue;
      int turn = 1;
      for (int other = first; other < lane; ++other)
        turn += addresses.is_active(other) && addresses.at(other) == addresses.at(lane) ? 1 : 0;
      const auto sector =
          std::ranges::lower_bound(sectors, addresses.at(lane) / kSectorBytes) - sectors.begin();
      if (turn <= passes[sector]) continue;
      ++passes[sector];
      ++requests[sector];
    }
  }
}

}  // namespace wavesim::sim
