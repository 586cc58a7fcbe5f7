#include "sim/memory/shared_memory.h"

#include <algorithm>
#include <bit>

#include "support/prefetch.h"

namespace wavesim::sim {

namespace {

/// The Infinity Cache's tags do not fit the host's caches, so they are asked for this many lines early.
constexpr std::size_t kLookAhead = 16;

std::int64_t mall_lines(const models::Chip& chip, Warm warm, double footprint_bytes) {
  if (warm != Warm::none) return 0;
  return static_cast<std::int64_t>(std::min(mall_bytes(chip), 4 * footprint_bytes) / chip.l1.line_bytes);
}

}  // namespace

XcdMemory::XcdMemory(const models::Chip& chip, int xcds, double clock_mhz, Warm warm, const Cache& mall)
    : chip_(&chip),
      warm_(warm),
      mall_(&mall),
      tags_(chip.l2.bytes / chip.l1.line_bytes),
      filled_at_(tags_.slots()),
      channels_(chip.l2.channels, Link(chip.l2.read_bytes_per_cycle)),
      interleave_shift_(
          std::countr_zero(static_cast<unsigned>(chip.l2.interleave_bytes / chip.l1.line_bytes))),
      outer_(chip, xcds, clock_mhz, 1, 1),
      latency_(chip.l2.latency) {}

void XcdMemory::advance(double cycle) {
  horizon_ = cycle;
  outer_.advance(cycle);
  double load = 0;
  for (Link& channel : channels_) {
    channel.measure(cycle);
    load += channel.load();
  }
  latency_ = loaded_latency(chip_->l2.latency, chip_->queueing, load / chip_->l2.channels);
}

/// Returns when the last of the lines has passed its channel. Meanwhile the host loads their sets.
double XcdMemory::occupy_channels(std::span<const Line> lines, double cycles_each) {
  const std::span channels(channels_);
  const double horizon = horizon_;
  double passed = 0;
  for (const Line& line : lines) {
    prefetch(std::span(filled_at_).subspan(tags_.prefetch(line)).first<Cache::kWays>());
    const Line block = interleave_shift_ == 0 ? line : Line(line.number >> interleave_shift_);
    passed = std::max(passed, channels[block.place_among(channels.size())].occupy(horizon, cycles_each));
  }
  return passed;
}

/// Returns when all of the lines are in the L2. Misses are fetched last, so that the host can load the
/// Infinity Cache's tags for all of them at once.
double XcdMemory::look_up(const L2Request& request) {
  const bool streams = request.policy.streams;
  double ready = 0;
  misses_.clear();
  for (const Line& line : request.lines) {
    if (const auto [hit, slot] = tags_.touch(line, streams); hit) {
      ready = std::max(ready, filled_at_[slot]);
    } else {
      mall_->prefetch(line);
      misses_.emplace_back(&line, slot);
    }
  }
  for (const auto& [line, slot] : misses_) {
    filled_at_[slot] = fetch(*line, request.cycle, request.policy);
    ready = std::max(ready, filled_at_[slot]);
  }
  return ready;
}

double XcdMemory::fetch(const Line& line, double cycle, CachePolicy policy) {
  const int bytes = chip_->l1.line_bytes;
  const bool uncached = policy.skips_mall();
  const bool held = warm_ != Warm::none && !uncached;
  if (!held) crossings_.emplace_back(line, 0, policy.streams, uncached);
  traffic_[Level::fabric].read += bytes;
  const bool in_mall = held || (!uncached && chip_->mall_mib > 0 && mall_->contains(line));
  return outer_.read(cycle, bytes, 1, in_mall ? 0 : 1);
}

[[gnu::flatten]] double XcdMemory::read(const L2Request& request) {
  traffic_[Level::l1].read += request.touched_bytes;
  traffic_[Level::l2].read += request.bytes;
  if (request.lines.empty()) return request.cycle;
  const double line_cycles = channels_.front().cycles_for(chip_->l1.line_bytes);
  double ready = std::max(request.cycle, occupy_channels(request.lines, line_cycles));
  if (request.policy.skips_l2) {
    for (const Line& line : request.lines)
      ready = std::max(ready, fetch(line, request.cycle, request.policy));
  } else if (warm_ != Warm::l2) {
    ready = std::max(ready, look_up(request));
  }
  return ready + latency_;
}

double XcdMemory::write(const L2Request& request) {
  const CachePolicy policy = request.policy;
  const auto lines = static_cast<double>(request.lines.size());
  const double cycles_per_line = request.bytes / lines / chip_->l2.write_bytes_per_cycle;
  const auto bytes_per_line = static_cast<float>(request.touched_bytes / lines);
  const bool leaves = leaves_l2(policy, warm_, *chip_);
  traffic_[Level::l1].written += request.touched_bytes;
  traffic_[Level::l2].written += request.bytes;

  double taken = std::max(request.cycle, occupy_channels(request.lines, cycles_per_line));
  for (const Line& line : request.lines) {
    if (leaves && !policy.skips_l2) filled_at_[tags_.touch(line, policy.streams).slot] = 0;
    if (reaches_hbm(policy, warm_)) crossings_.emplace_back(line, bytes_per_line, policy.streams, false);
  }
  if (leaves) {
    traffic_[Level::fabric].written += request.touched_bytes;
    taken = outer_.write(taken, request.touched_bytes);
  }
  return (policy.skips_l2 ? outer_.read(taken, 0, 1, 0) : taken) + latency_;
}

SharedMemory::SharedMemory(const models::Chip& chip, int xcds, double clock_mhz, Warm warm,
                           double footprint_bytes)
    : chip_(&chip), mall_(mall_lines(chip, warm, footprint_bytes)), hbm_(chip, clock_mhz, 1) {
  for (int index = 0; index < xcds; ++index) xcds_.emplace_back(chip, xcds, clock_mhz, warm, mall_);
}

bool SharedMemory::synchronize(double begin, double end) {
  const bool crossed =
      std::ranges::any_of(xcds_, [](const XcdMemory& xcd) { return !xcd.crossings_.empty(); });
  Traffic::Bytes bytes;
  for (XcdMemory& xcd : xcds_) {
    const std::span<const XcdMemory::Crossing> crossings = xcd.crossings_;
    for (std::size_t at = 0; at < crossings.size(); ++at) {
      if (at + kLookAhead < crossings.size()) mall_.prefetch(crossings[at + kLookAhead].line);
      const auto& [line, written_bytes, streams, uncached] = crossings[at];
      const bool hit = chip_->mall_mib > 0 && !uncached && mall_.touch(line, streams).hit;
      bytes.written += written_bytes;
      if (!hit && written_bytes == 0) bytes.read += chip_->l1.line_bytes;
    }
    xcd.crossings_.clear();
  }
  hbm_.read(begin, bytes.read);
  hbm_.write(begin, bytes.written);
  hbm_.measure(end);
  hbm_bytes_.read += bytes.read;
  hbm_bytes_.written += bytes.written;
  for (XcdMemory& xcd : xcds_) xcd.outer_.hbm = hbm_;
  return crossed;
}

double SharedMemory::drained() const {
  double cycle = hbm_.reads().free();
  for (const XcdMemory& xcd : xcds_) cycle = std::max(cycle, xcd.outer_.drained());
  return cycle;
}

Traffic SharedMemory::traffic() const {
  Traffic total;
  for (const XcdMemory& xcd : xcds_) total.add(xcd.traffic_);
  total[Level::hbm] = hbm_bytes_;
  return total;
}

}  // namespace wavesim::sim
