#include "sim/exec/timing/shapes.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "isa/tables/features.h"
#include "sim/exec/stream.h"
#include "sim/exec/timing/coalescing.h"

namespace wavesim::sim {
namespace {

struct Summary {
  std::uint32_t base = 0, span = 0, hash = 0;
};

constexpr auto kHashFactors = [] {
  Lanes factors{};
  std::uint32_t factor = 1;
  for (std::uint32_t& each : factors) each = factor *= 0x9e3779b1;
  return factors;
}();

Summary normalise(const Lanes& values, LaneMask lanes, Lanes& __restrict offsets) {
  Lanes active;
  expand(lanes, active);
  std::uint32_t base = ~0U;
  std::uint32_t span = 0;
  std::uint32_t hash = 0;
  for (int lane = 0; lane < kLanes; ++lane) base = std::min(base, values[lane] | ~active[lane]);
  for (int lane = 0; lane < kLanes; ++lane) {
    const std::uint32_t offset = (values[lane] - base) & active[lane];
    offsets[lane] = offset;
    span = std::max(span, offset);
    hash += (offset ^ offset >> 7) * kHashFactors[lane];
  }
  return {base, span, hash};
}

}  // namespace

Shape& Shapes::intern(const Lanes& values, LaneMask lanes, std::uint32_t& base) {
  static const auto kNormalise = widest<&normalise>();
  Lanes offsets;
  const Summary summary = kNormalise(values, lanes, offsets);
  base = summary.base;
  const std::uint64_t hash = summary.hash + lanes * 0x9e3779b97f4a7c15;
  for (auto [same, end] = by_hash_.equal_range(hash); same != end; ++same) {
    if (same->second->lanes == lanes && same->second->offsets == offsets) return *same->second;
  }
  Shape& shape = shapes_.emplace_back(Shape{.lanes = lanes, .span = summary.span, .offsets = offsets});
  by_hash_.emplace(hash, &shape);
  return shape;
}

Shape& Shapes::strided(int stride, LaneMask lanes) {
  Shape*& latest = by_stride_[stride];
  if (latest == nullptr || latest->lanes != lanes) {
    Lanes values;
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = lane * stride;
    std::uint32_t base = 0;
    latest = &intern(values, lanes, base);
  }
  return *latest;
}

Lanes Shapes::addresses(const Shape& shape, std::uint32_t base) {
  Lanes addresses = shape.offsets;
  for (std::uint32_t& address : addresses) address += base;
  return addresses;
}

std::uint8_t Shapes::measure(const Shape& shape, LdsPattern pattern, std::uint32_t base) {
  return static_cast<std::uint8_t>(sim::lds_cycles(pattern, addresses(shape, base), shape.lanes));
}

const Coverage& Shapes::cover(Shape& shape, int lane_bytes, int alignment, bool atomic, isa::Target target) {
  std::array<std::pair<std::int64_t, std::uint64_t>, 2 * kLanes> sectors;  // each with its byte mask
  auto* end = sectors.begin();
  const auto add = [&](std::int64_t sector, std::uint64_t mask) {
    if (end == sectors.begin() || end[-1].first != sector) *end++ = {sector, 0};
    end[-1].second |= mask;
  };
  const std::uint64_t lane_mask = (std::uint64_t{1} << lane_bytes) - 1;
  for_each_lane(shape.lanes, [&](int lane) {
    const std::int64_t first = std::int64_t{shape.offsets[lane]} + alignment, at = first % kSectorBytes;
    add(first / kSectorBytes, lane_mask << at);
    if (at + lane_bytes > kSectorBytes) add(first / kSectorBytes + 1, lane_mask >> (kSectorBytes - at));
  });
  if (!std::is_sorted(sectors.begin(), end)) {
    std::sort(sectors.begin(), end);
    for (const auto& [sector, mask] : std::span(sectors.begin(), std::exchange(end, sectors.begin())))
      add(sector, mask);
  }
  const auto count = static_cast<std::uint16_t>(end - sectors.begin());
  const LaneAddresses addresses{shape.offsets, shape.lanes, alignment, lane_bytes};
  Coverage coverage{
      static_cast<std::uint8_t>(lane_bytes),
      static_cast<std::uint8_t>(alignment),
      atomic,
      static_cast<std::uint8_t>(address_cycles(addresses, isa::feature::kL1TagLineBytes.on(target))),
      static_cast<std::uint16_t>(std::min(std::popcount(shape.lanes) * lane_bytes, count * kSectorBytes)),
      count,
      std::vector<std::int64_t>((atomic ? 3 : 2) * count)};
  for (int i = 0; i < count; ++i) std::tie(coverage.sectors[i], coverage.sectors[count + i]) = sectors[i];
  const std::span numbers(coverage.sectors);
  if (atomic) count_atomic_requests(addresses, numbers.first(count), numbers.last(count));
  ++coverages_;
  return shape.coverages.emplace_back(std::move(coverage));
}

}  // namespace wavesim::sim
