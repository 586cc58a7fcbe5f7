#include "kernels/common/lds.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "isa/tables/features.h"
#include "kernels/common/buffer.h"
#include "sim/exec/timing/lds_banks.h"
#include "support/integers.h"

namespace wavesim::kernels {
namespace {

/// These are indexed by the logarithm of the width in bytes.
constexpr std::array<std::string_view, 5> kReads = {"ds_read_u8", "ds_read_u16", "ds_read_b32", "ds_read_b64",
                                                    "ds_read_b128"};
constexpr std::array<std::string_view, 5> kWrites = {"ds_write_b8", "ds_write_b16", "ds_write_b32",
                                                     "ds_write_b64", "ds_write_b128"};
constexpr std::array<std::string_view, 2> kHighWrites = {"ds_write_b8_d16_hi", "ds_write_b16_d16_hi"};

LaneMap lane_position(const Pattern& pattern, int pitch) { return pattern.line * pitch + pattern.column; }
int position_of(Point point, int pitch) { return point.line * pitch + point.column; }

/// Sorts positions into families, within which addresses differ by the same amount in every thread.
class Families {
 public:
  Families(const LaneMap& lanes, int threads, const LdsLayout& layout)
      : layout_(layout), period_(layout.period()) {
    for (int thread = 0; thread < threads; ++thread) lanes_.push_back(lanes(thread) % period_);
    std::ranges::sort(lanes_);
    lanes_.erase(std::ranges::unique(lanes_).begin(), lanes_.end());
  }

  int of(int position) {
    const auto [known, added] = by_phase_.try_emplace(position % period_);
    if (!added) return known->second;
    std::vector<int> shape;
    for (const int lane : lanes_)
      shape.push_back(layout_.address(lane + position) - layout_.address(position));
    known->second = static_cast<int>(std::ranges::find(shapes_, shape) - shapes_.begin());
    if (known->second == std::ssize(shapes_)) shapes_.push_back(std::move(shape));
    return known->second;
  }

 private:
  LdsLayout layout_;
  int period_;
  std::vector<int> lanes_;
  std::vector<std::vector<int>> shapes_;
  std::map<int, int> by_phase_;
};

/// One instruction of the first wave, by each lane's position in the tile.
struct Sample {
  sim::LdsPattern kind;
  std::array<int, isa::kLanes> positions{};
};

/// The first two and the last of the reads, and of the writes.
std::vector<Sample> samples_of(const LdsTraffic& traffic) {
  constexpr std::size_t kFirst = 2;
  std::vector<Sample> samples;
  for (const Pattern* pattern : {&traffic.reads, &traffic.writes}) {
    const LaneMap lanes = lane_position(*pattern, traffic.pitch);
    for (std::size_t i = 0; i < pattern->points.size(); ++i) {
      if (i >= kFirst && i + 1 < pattern->points.size()) continue;
      Sample sample{{traffic.target, pattern->bytes, pattern == &traffic.writes}};
      for (int lane = 0; lane < isa::kLanes; ++lane)
        sample.positions[lane] = lanes(lane) + position_of(pattern->points[i], traffic.pitch);
      samples.push_back(sample);
    }
  }
  return samples;
}

/// Stops counting once it has `enough`.
int conflict_cycles(std::span<const Sample> samples, const LdsLayout& layout, int enough = INT32_MAX) {
  int cycles = 0;
  for (const Sample& sample : samples) {
    std::array<std::uint32_t, isa::kLanes> addresses{};
    for (int lane = 0; lane < isa::kLanes; ++lane) addresses[lane] = layout.address(sample.positions[lane]);
    cycles += sim::lds_cycles(sample.kind, addresses) - sim::ideal_lds_cycles(sample.kind);
    if (cycles >= enough) break;
  }
  return cycles;
}

/// `base` with one more digit in its swizzle, or with padding.
std::vector<LdsLayout> refinements(const LdsTraffic& traffic, const LdsLayout& base) {
  constexpr std::size_t kMostStrides = 6;
  const int bank_row = 4 * isa::feature::kLdsBanks.on(traffic.target);  // A row has a dword in each bank.
  const int narrowest = std::max({traffic.reads.bytes, traffic.writes.bytes, 4});
  std::vector<int> strides;
  for (int stride = traffic.pitch; stride <= kLongestStride && strides.size() < kMostStrides; stride *= 2)
    strides.push_back(stride);

  std::vector<LdsLayout> layouts;
  for (int phases = 2; phases * narrowest <= bank_row; phases *= 2) {
    for (int chunk = narrowest; phases * chunk <= bank_row; chunk *= 2) {
      for (const int stride : strides) layouts.emplace_back(base).swizzle.push_back({stride, phases, chunk});
    }
  }
  for (int pad = narrowest; pad < bank_row && base.pad == 0 && !traffic.writes.points.empty(); pad *= 2) {
    for (const int stride : strides) layouts.push_back({base.swizzle, pad, stride});
  }
  std::erase_if(layouts, [&](const LdsLayout& layout) {
    return !layout.has_valid_swizzle() || layout.widest_access() < narrowest;
  });
  return layouts;
}

/// Adds to the layout whatever helps most, for as long as something does.
LdsLayout refine(const LdsTraffic& traffic, const LdsLayout& start) {
  constexpr int kRounds = 3;
  LdsLayout best = start;
  const std::vector<Sample> samples = samples_of(traffic);
  int fewest = conflict_cycles(samples, best);
  for (int round = 0; round < kRounds && fewest > 0; ++round) {
    const int before = fewest;
    for (LdsLayout& layout : refinements(traffic, best)) {
      const int cycles = conflict_cycles(samples, layout, fewest);
      if (cycles < fewest) best = std::move(layout);
      fewest = std::min(fewest, cycles);
      if (fewest == 0) break;
    }
    if (fewest == before) break;
  }
  return best;
}

}  // namespace

int LdsLayout::swizzled(int x) const {
  for (const Digit& digit : swizzle) x ^= digit(x);
  return x;
}

void LdsLayout::emit_swizzled(Builder& b, Operand x) const {
  for (const Digit& digit : swizzle) {
    const auto temporaries = b.scope();
    const Operand flips = b.vgpr();
    digit.emit(b, flips, x, 0);
    b.emit("v_xor_b32", {x, x, flips});
  }
}

void LdsLayout::emit_padded(Builder& b, Operand x) const {
  if (pad != 0) Digit{pad_interval, Digit::kUnbounded, pad}.emit(b, x, x, x);
}

int LdsLayout::mixed_bytes() const {
  int bytes = 1;
  for (const Digit& digit : swizzle) bytes = std::max(bytes, digit.modulus * digit.scale);
  return bytes;
}

bool LdsLayout::has_valid_swizzle() const {
  return std::ranges::all_of(swizzle, [&](const Digit& digit) {
    return is_power_of_two(digit.modulus * digit.scale) && digit.divisor % mixed_bytes() == 0;
  });
}

int LdsLayout::footprint(int tile_bytes) const {
  return round_up(padded(round_up(tile_bytes, mixed_bytes())), kWidestAccess);
}

int LdsLayout::widest_access() const {
  int bytes = std::gcd(kWidestAccess, pad == 0 ? 0 : std::gcd(pad, pad_interval));
  for (const Digit& digit : swizzle) bytes = std::gcd(bytes, digit.scale);
  return bytes;
}

int LdsLayout::period() const {
  std::int64_t bytes = pad == 0 ? 1 : pad_interval;
  for (const Digit& digit : swizzle)
    bytes = std::min<std::int64_t>(std::lcm(bytes, digit.divisor * digit.modulus), INT32_MAX);
  return static_cast<int>(bytes);
}

isa::Instruction lds_read(int bytes, Operand data, LdsPlace place) {
  return isa::Instruction(kReads[log2_of(bytes)], {data, place.base}).offset(place.offset);
}

isa::Instruction lds_write(int bytes, Operand data, LdsPlace place, bool high_half) {
  const int size = log2_of(bytes);
  return isa::Instruction(high_half ? kHighWrites[size] : kWrites[size], {place.base, data})
      .offset(place.offset);
}

LdsAddresses::LdsAddresses(const Pattern& pattern, int pitch, const LdsLayout& layout,
                           std::span<const int> starts, int threads)
    : lane_position_(lane_position(pattern, pitch)), layout_(layout) {
  Families families(lane_position_, threads, layout);
  for (const int start : starts) {
    std::vector<Use>& uses = uses_.emplace_back();
    for (const Point point : pattern.points) {
      const int position = position_of(point, pitch);
      uses.push_back(find_base({position, start, families.of(position)}));
    }
  }
}

LdsAddresses::Use LdsAddresses::find_base(const Base& wanted) {
  constexpr int kOffsetLimit = 1 << 16;
  const auto address = [&](const Base& base) { return base.start + layout_.address(base.position); };
  for (int i = 0; i < std::ssize(bases_); ++i) {
    if (bases_[i].family != wanted.family) continue;
    const int offset = address(wanted) - address(bases_[i]);
    if (offset >= 0 && offset < kOffsetLimit) return {i, offset};
  }
  bases_.push_back(wanted);
  return {static_cast<int>(bases_.size()) - 1, 0};
}

void LdsAddresses::allocate(Registers& registers) {
  for (Base& base : bases_) base.vgpr = registers.vgpr();
}

void LdsAddresses::initialize(Builder& b) const {
  if (bases_.empty()) return;
  const auto temporaries = b.scope();
  const Operand lane = lane_position_.emit(b);
  for (const Base& base : bases_) {
    b.emit("v_add_u32", {base.vgpr, base.position, lane});
    layout_.emit_swizzled(b, base.vgpr);
    layout_.emit_padded(b, base.vgpr);
    if (base.start != 0) b.emit("v_add_u32", {base.vgpr, base.start, base.vgpr});
  }
}

LdsPlace LdsAddresses::at(int copy, int point) const {
  const Use use = uses_[copy][point];
  return {bases_[use.base].vgpr, use.offset};
}

int conflict_cycles(const LdsTraffic& traffic, const LdsLayout& layout) {
  return conflict_cycles(samples_of(traffic), layout);
}

LdsLayout conflict_free_layout(const LdsTraffic& traffic, const LdsLayout& start) {
  LdsLayout best = refine(traffic, start);
  const bool may_split = !traffic.writes.points.empty() && traffic.reads.bytes >= 8 &&
                         traffic.reads.bytes < traffic.writes.bytes;
  if (!may_split || conflict_cycles(traffic, best) == 0) return best;
  // Reads narrower than the writes may need a swizzle so fine that it splits the writes.
  LdsTraffic split = traffic;
  split.writes.bytes = traffic.reads.bytes;
  LdsLayout finer = refine(split, start);
  return finer.widest_access() == split.writes.bytes && conflict_cycles(split, finer) == 0 ? finer : best;
}

}  // namespace wavesim::kernels
