#include "workflows/input/data/generated_data.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "support/error.h"
#include "support/integers.h"
#include "workflows/input/data/element_contents.h"
#include "workflows/input/data/shuffle.h"

namespace wavesim::workflows {

namespace {

using SharedContents = std::shared_ptr<const isa::Contents>;

std::uint64_t last_index(std::uint64_t count) { return count > 0 ? count - 1 : 0; }

void require_exact_indices(const Elements& elements, std::uint64_t last) {
  const ElementCodec& codec = elements.codec;
  const auto is_exact = [&](std::uint64_t index) {
    return codec.holds(index) && codec.decode(codec.encode_index(index)) == index;
  };
  // A float that holds two neighbouring integers holds all the smaller ones.
  if (is_exact(0) && is_exact(last_index(last)) && is_exact(last)) return;
  fail(
      "{}: the indices go up to {}, which {} cannot hold; give the buffer a wider integer `type`, or fewer "
      "bytes",
      elements.place, last, name(codec.type()));
}

/// The number nearest to `goal` that `accepts` takes. It takes `start`, and changes its answer at most once
/// on the way.
double nearest_accepted(double start, double goal, const auto& accepts) {
  if (accepts(goal)) return goal;
  while (true) {
    const double middle = std::midpoint(start, goal);
    if (middle == start || middle == goal) return start;
    (accepts(middle) ? start : goal) = middle;
  }
}

SharedContents uniform_reals(double low, double high, const Elements& elements, const std::string& place) {
  const ElementCodec& codec = elements.codec;
  codec.require(high, place, "HIGH");
  // Rounding to the type must not carry a value out of the range.
  const auto from_low = [&](double value) { return codec.rounded(value) >= low; };
  const auto below_high = [&](double value) { return codec.rounded(value) < high; };
  const double least = nearest_accepted(high, low, from_low);
  if (!from_low(least) || !below_high(least))
    fail("{}: {} has no value from {} up to {}; widen the range", place, name(codec.type()), low, high);
  const double most = nearest_accepted(least, high, below_high);
  return computed_contents(codec.type().bits(), [=, seed = elements.seed](std::uint64_t index) {
    const double share =
        static_cast<double>(static_cast<std::int64_t>(seeded_bits(seed, index) >> 11)) * 0x1p-53;
    return codec.encode_real(std::clamp(low * (1 - share) + high * share, least, most));
  });
}

}  // namespace

SharedContents generate(const RepeatedData& data, const Elements& elements) {
  const ElementCodec& codec = elements.codec;
  const std::size_t size = data.values.size();
  if (size == 0 || size > std::max<std::uint64_t>(elements.count, 1)) {
    fail("{}: has {} values, but the buffer holds {} of {}; correct the list or `bytes`", elements.place,
         size, elements.count, name(codec.type()));
  }
  for (std::size_t i = 0; i < size; ++i) {
    if (!codec.holds(data.values[i]))
      codec.require(data.values[i], size == 1 ? elements.place : fmt::format("{}[{}]", elements.place, i),
                    "the value");
  }
  // Several copies end with a whole byte at any width, and spare most reads of a short list a second pass.
  constexpr std::size_t kCopies = 16, kShortList = 1024;
  const int bits = codec.type().bits();
  const std::size_t copies = size < kShortList || bits % 8 != 0 ? kCopies : 1;
  return std::make_shared<const StoredContents>(packed_elements(
      bits, copies * size, [&](std::uint64_t index) { return codec.encode(data.values[index % size]); }));
}

SharedContents generate(const IotaData& data, const Elements& elements) {
  const ElementCodec& codec = elements.codec;
  const std::string place = elements.place + ".iota";
  codec.require(data.step, place, "the step");
  codec.require(data.step * last_index(elements.count), place, "the last element");
  const int bits = codec.type().bits();
  if (!codec.type().is_real())
    return computed_contents(bits,
                             [step = codec.encode(data.step)](std::uint64_t index) { return index * step; });
  return computed_contents(bits, [codec, step = static_cast<double>(data.step)](std::uint64_t index) {
    return codec.encode_real(index == 0 ? 0 : static_cast<double>(index) * step);  // The first is never -0.
  });
}

SharedContents generate(const UniformData& data, const Elements& elements) {
  const ElementCodec& codec = elements.codec;
  const std::string place = elements.place + ".uniform";
  if (!(data.low < data.high)) {
    fail("{}: {} is not below {}; give [LOW, HIGH] with LOW below HIGH, which is excluded", place,
         number_text(data.low), number_text(data.high));
  }
  codec.require(data.low, place, "LOW");
  if (codec.type().is_real())
    return uniform_reals(static_cast<double>(data.low), static_cast<double>(data.high), elements, place);
  codec.require(data.high - 1, place, "HIGH - 1");
  const std::uint64_t low = codec.encode(data.low);
  const __uint128_t choices = __uint128_t{codec.encode(data.high - 1) - low} + 1;
  return computed_contents(codec.type().bits(), [=, seed = elements.seed](std::uint64_t index) {
    return low + static_cast<std::uint64_t>(seeded_bits(seed, index) * choices >> 64);
  });
}

SharedContents generate(const CycleData& data, const Elements& elements) {
  if (data.stride < 1) fail("{}.cycle: is {}; give a stride of at least 1", elements.place, data.stride);
  const auto stride = static_cast<std::uint64_t>(data.stride);
  const std::uint64_t stops = ceil_div(elements.count, stride);
  require_exact_indices(elements, last_index(stops) * stride);
  const ElementCodec& codec = elements.codec;
  const Shuffle order(stops, elements.seed);
  // Every lane of a chase comes by the same stops, so a short cycle remembers each one's successor, plus one.
  constexpr std::uint64_t kMostRemembered = 1 << 22;
  const auto remembered =
      std::make_shared<std::vector<std::atomic<std::uint32_t>>>(stops <= kMostRemembered ? stops : 0);
  const auto successor = [=](std::uint64_t stop) {
    const std::uint64_t next = order.position_of(stop) + 1;
    return order.at(next == stops ? 0 : next);
  };
  return computed_contents(codec.type().bits(), [=](std::uint64_t index) -> std::uint64_t {
    if (index % stride != 0) return 0;
    const std::uint64_t stop = index / stride;
    if (remembered->empty()) return codec.encode_index(successor(stop) * stride);
    std::uint32_t next = (*remembered)[stop].load(std::memory_order_relaxed);
    if (next == 0) (*remembered)[stop].store(next = successor(stop) + 1, std::memory_order_relaxed);
    return codec.encode_index((next - 1) * stride);
  });
}

SharedContents generate(const PermutationData&, const Elements& elements) {
  require_exact_indices(elements, last_index(elements.count));
  const ElementCodec& codec = elements.codec;
  const Shuffle order(elements.count, elements.seed);
  return computed_contents(codec.type().bits(),
                           [=](std::uint64_t index) { return codec.encode_index(order.at(index)); });
}

}  // namespace wavesim::workflows
