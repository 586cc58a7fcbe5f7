#include "sim/memory/memory_system.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace wavesim::sim {

namespace {

/// The Infinity Cache's tags do not fit the host's caches, so they are asked for this many lines early.
constexpr std::size_t kLookAhead = 16;

/// No line takes longer in the HBM than this many times the mean of what varies.
constexpr double kWorstLuck = 6.3;

/// Reads and writes that come within about so many cycles share the HBM's bus.
constexpr double kMixCycles = 4096;

/// Takes as many whole lines as a request has from those that are owed. Returns how many.
int take_lines(double& owed, std::size_t lines) {
  const double taken = std::min(std::floor(owed + 0.5), static_cast<double>(lines));
  owed = std::min(owed - taken, static_cast<double>(lines));
  return static_cast<int>(taken);
}

double share(double part, double whole) { return whole > 0 ? std::min(part / whole, 1.0) : 0; }

}  // namespace

XcdMemory::XcdMemory(const models::Chip& chip, int xcds, double clock_mhz, int index, L2Tags* tags,
                     const MallView* mall, std::span<const Reach> reach)
    : chip_(&chip),
      tags_(tags),
      mall_(mall),
      reach_(reach),
      owed_(reach.size()),
      channels_(chip.l2.channels, Link(chip.l2.read_bytes_per_cycle)),
      all_channels_(chip.l2.read_bytes_per_cycle * chip.l2.channels),
      channel_of_(chip.l2.channels),
      interleave_shift_(
          std::countr_zero(static_cast<unsigned>(chip.l2.interleave_bytes / chip.l1.line_bytes))),
      outer_(chip, xcds, clock_mhz),
      latency_(chip.l2.latency),
      delays_(index + 1),
      atomics_(bytes_per_cycle(chip.atomics.gb_per_s / xcds, clock_mhz)) {}

void XcdMemory::advance(double cycle) {
  horizon_ = cycle;
  outer_.advance(cycle);
  all_channels_.measure(cycle);
  latency_ = loaded_latency(chip_->l2.latency, chip_->queueing, all_channels_.load());
}

/// Returns when the last of the lines has passed its channel. Meanwhile the host loads their sets.
double XcdMemory::occupy_channels(const L2Request& request, double cycles_each) {
  const double horizon = horizon_;
  const double together = cycles_each * static_cast<double>(request.lines.size()) / chip_->l2.channels;
  double passed = all_channels_.occupy(horizon, together * crowd.on_xcd) - together * (crowd.on_xcd - 1) / 2;
  if (!reach_.empty() && reach_[request.instruction].hot_spot) cycles_each *= crowd.on_xcd;
  for (const Line& line : request.lines) {
    if (tags_ != nullptr) tags_->prefetch(line);
    passed = std::max(passed,
                      channels_[channel_of_(line.number >> interleave_shift_)].occupy(horizon, cycles_each));
  }
  return passed;
}

/// Returns when all of the lines are in the L2. Misses are fetched last, so that the host can load the
/// Infinity Cache's tags for all of them at once.
double XcdMemory::look_up(const L2Request& request, std::int32_t entry) {
  double ready = 0;
  if (request.policy.skips_l2) {
    for (const Line& line : request.lines) ready = std::max(ready, fetch(line, request, entry));
    return ready;
  }
  misses_.clear();
  // A unit that waits for room asks for lines ahead of its time. One that comes for them earlier fetches
  // them.
  const double queued = std::max(request.cycle, outer_.carry_read(0));
  const double if_missed = outer_.arrival(queued, 0) + outer_.hbm_delay(queued, kWorstLuck);
  for (const Line& line : request.lines) {
    if (double& filled_at = tags_->read(line, request.policy.streams); filled_at != L2Tags::kAbsent) {
      ready = std::max(ready, filled_at = std::min(filled_at, if_missed));
    } else {
      if (mall_ != nullptr) mall_->lines->prefetch(line);
      misses_.emplace_back(&line, &filled_at);
    }
  }
  for (const auto& [line, filled_at] : misses_)
    ready = std::max(ready, *filled_at = fetch(*line, request, entry));
  return ready;
}

double XcdMemory::fetch(const Line& line, const L2Request& request, std::int32_t entry) {
  const int bytes = chip_->l1.line_bytes;
  Traffic& traffic = log_.entries[entry].traffic;
  traffic[Level::fabric].read += bytes;
  const double queued = std::max(request.cycle, outer_.carry_read(bytes)), near = outer_.arrival(queued, 0);
  if (!reach_.empty()) {
    const auto& [fabric, hbm, hot_spot] = reach_[request.instruction];
    double& owed = owed_[request.instruction].hbm.waiting_lines;
    owed += share(hbm.waiting_lines, fabric.waiting_lines);
    if (take_lines(owed, 1) == 0) return near;
    return near + outer_.hbm_delay(queued, delays_.next(), share(hbm.latency_share, fabric.latency_share));
  }
  const std::optional<double> cached =
      mall_ != nullptr && !request.policy.skips_mall() ? mall_->has_at(line, near) : std::nullopt;
  const double ready = cached ? *cached : near + outer_.hbm_delay(queued, delays_.next());
  crossings_.emplace_back(line, entry, 0, request.policy, ready);
  return ready;
}

void XcdMemory::read_hbm(Traffic& traffic, double bytes, bool streams) {
  traffic[Level::hbm].read += bytes;
  if (streams) traffic.streamed_bytes += bytes;
  hbm_bytes_.read += bytes * crowd.on_chip / (streams ? chip_->hbm.streaming_gain : 1);
}

double XcdMemory::read_by_reach(const L2Request& request, Traffic& traffic) {
  const Reach& reach = reach_[request.instruction];
  Reach& owed = owed_[request.instruction];
  read_hbm(traffic, reach.hbm.read_bytes, request.policy.streams);
  if (tags_ != nullptr) return 0;
  traffic[Level::fabric].read += reach.fabric.read_bytes;
  owed.fabric.read_bytes += reach.fabric.read_bytes;
  owed.fabric.waiting_lines += reach.fabric.waiting_lines;
  owed.hbm.waiting_lines += reach.hbm.waiting_lines;
  if (request.lines.empty()) return 0;

  const double carried = outer_.carry_read(std::exchange(owed.fabric.read_bytes, 0), crowd.on_xcd);
  if (take_lines(owed.fabric.waiting_lines, request.lines.size()) == 0) return 0;
  const double queued = std::max(request.cycle, carried);
  const double ready = std::lerp(queued, outer_.arrival(queued, 0), reach.fabric.waited_share(request));
  const int from_hbm = take_lines(owed.hbm.waiting_lines, request.lines.size());
  if (from_hbm == 0) return ready;
  return ready + outer_.hbm_delay(queued, delays_.longest_of(from_hbm), reach.hbm.waited_share(request));
}

[[gnu::flatten]] double XcdMemory::read(const L2Request& request) {
  const std::int32_t entry = log_.find(request.instruction, request.region);
  Traffic& traffic = log_.entries[entry].traffic;
  traffic[Level::l1].read += request.touched_bytes;
  traffic[Level::l2].read += request.bytes;
  double ready = reach_.empty() ? 0 : read_by_reach(request, traffic);
  if (request.lines.empty()) return request.cycle;
  ready = std::max(ready, occupy_channels(request, channels_.front().cycles_for(chip_->l1.line_bytes)));
  if (tags_ != nullptr) ready = std::max(ready, look_up(request, entry));
  return std::max(request.cycle, ready) + latency_ + jitter();
}

/// Returns the bytes that the store adds to the write-backs.
double XcdMemory::dirty(const L2Request& request, std::int32_t entry) {
  int bytes = 0;
  for (std::size_t at = 0; at < request.lines.size(); ++at) {
    const Line& line = request.lines[at];
    const PieceMask pieces = request.policy.skips_l2
                                 ? request.masks[at].pieces()
                                 : tags_->write(line, request.masks[at], request.policy.streams);
    if (pieces != 0 && reach_.empty()) crossings_.emplace_back(line, entry, pieces, request.policy);
    bytes += bytes_in(pieces);
  }
  if (reach_.empty()) return bytes;
  const Reach& reach = reach_[request.instruction];
  const double leaving = bytes * share(reach.hbm.written_bytes, reach.fabric.written_bytes);
  log_.entries[entry].traffic[Level::hbm].written += leaving;
  hbm_bytes_.written += leaving * crowd.on_chip;
  return bytes;
}

double XcdMemory::dirty_by_reach(const L2Request& request, Traffic& traffic) {
  if (reach_.empty()) return 0;
  const Reach& reach = reach_[request.instruction];
  traffic[Level::hbm].written += reach.hbm.written_bytes;
  hbm_bytes_.written += reach.hbm.written_bytes * crowd.on_chip;
  return reach.fabric.written_bytes;
}

double XcdMemory::write(const L2Request& request) {
  const std::int32_t entry = log_.find(request.instruction, request.region);
  Traffic& traffic = log_.entries[entry].traffic;
  double taken = request.cycle;
  if (!request.lines.empty()) {
    const double sectors = request.partial_share * request.bytes / kSectorBytes;
    const double cycles =
        request.bytes / chip_->l2.write_bytes_per_cycle + sectors * chip_->l2.partial_write_cycles;
    traffic.partial_sectors += sectors;
    taken = std::max(taken, occupy_channels(request, cycles / static_cast<double>(request.lines.size())));
  }
  const double leaving = tags_ != nullptr ? dirty(request, entry) : dirty_by_reach(request, traffic);
  traffic[Level::l1].written += request.touched_bytes;
  traffic[Level::l2].written += request.bytes;
  traffic[Level::fabric].written += leaving;
  const double partial = leaving * request.partial_share;
  traffic.partial_bytes += partial;
  if (leaving > 0)
    taken = outer_.write(taken, (leaving + partial * chip_->l2.partial_write_share) * crowd.on_xcd);
  const bool passes = request.policy.skips_l2 && (tags_ != nullptr || !reach_.empty());
  return (passes ? outer_.arrival(taken, 0) : taken) + latency_ + chip_->l2.store_cycles + jitter();
}

/// Absent units load the chip's rate, but take no turns at these lines.
double XcdMemory::perform_atomics(const L2Request& request, const Footprint& footprint) {
  if (atomic_lines_ == nullptr) return 0;
  const std::size_t first = turns_.size();
  double requests = footprint.known ? 0 : request.bytes / kSectorBytes;
  for (int at = 0; footprint.known && at < footprint.count; ++at) {
    const std::uint32_t queue =
        AtomicLines::queue_of(AtomicLines::line_of(footprint.base + footprint.offsets[at]));
    if (turns_.size() == first || turns_.back().queue != queue) turns_.push_back({queue});
    turns_.back().requests += footprint.requests(at);
    requests += footprint.requests(at);
  }
  log_.entries[log_.find(request.instruction, request.region)].traffic.atomic_requests += requests;
  double done = std::max(request.cycle, atomics_.carry(horizon_, requests * kSectorBytes * crowd.on_xcd));
  for (const AtomicLines::Turn& turn : std::span(turns_).subspan(first))
    done = std::max(done, atomic_lines_->end_of(turn, request.cycle));
  return done - request.cycle;
}

double XcdMemory::write_back(double cycle) {
  const double own = chip_->l2.flush_cycles, flushed = flushes_.occupy(horizon_, own * crowd.on_xcd);
  return std::max(flushed, cycle + own) + latency_ - cycle;
}

MemorySystem::MemorySystem(const models::Chip& chip, double clock_mhz, Caches& caches)
    : chip_(&chip),
      mall_(chip.mall_mib > 0 ? &caches.mall : nullptr),
      mall_view_{&caches.mall.lines()},
      hbm_(chip.hbm, 1, clock_mhz),
      atomic_lines_(chip.atomics.line_ns * clock_mhz / 1000) {
  const auto xcds = static_cast<int>(caches.l2.size());
  for (int index = 0; index < xcds; ++index)
    xcds_.emplace_back(chip, xcds, clock_mhz, index, &caches.l2[index],
                       mall_ != nullptr ? &mall_view_ : nullptr, std::span<const Reach>());
  for (XcdMemory& xcd : xcds_) xcd.atomic_lines_ = &atomic_lines_;
}

MemorySystem::MemorySystem(const models::Chip& chip, int xcds, double clock_mhz, std::span<const Reach> reach,
                           L2Tags* l2)
    : chip_(&chip), hbm_(chip.hbm, 1, clock_mhz), atomic_lines_(chip.atomics.line_ns * clock_mhz / 1000) {
  xcds_.emplace_back(chip, xcds, clock_mhz, 0, l2, nullptr, reach).atomic_lines_ = &atomic_lines_;
}

/// Takes the XCD's lines through the Infinity Cache.
void MemorySystem::cross(XcdMemory& xcd) {
  const std::span<const XcdMemory::Crossing> crossings = xcd.crossings_;
  for (std::size_t at = 0; at < crossings.size(); ++at) {
    if (mall_ != nullptr && at + kLookAhead < crossings.size())
      mall_->lines().prefetch(crossings[at + kLookAhead].line);
    const auto& [line, entry, ready, written, streams, uncached] = crossings[at];
    const bool cached = mall_ != nullptr && !uncached;
    Traffic& logged = xcd.log_.entries[entry].traffic;
    if (written != 0) {
      const int bytes = bytes_in(cached ? mall_->write(line, written, streams) : written);
      logged[Level::hbm].written += bytes;
      xcd.hbm_bytes_.written += bytes;
      continue;
    }
    if (cached) {
      const auto [hit, slot] = mall_->read(line, streams);
      if (hit) continue;
      mall_view_.fill(slot, ready);
    }
    xcd.read_hbm(logged, chip_->l1.line_bytes, streams);
  }
  xcd.crossings_.clear();
}

bool MemorySystem::synchronize(double begin, double end) {
  Traffic::Bytes bytes;
  bool has_turns = false;
  for (XcdMemory& xcd : xcds_) {
    for (const AtomicLines::Turn& turn : xcd.turns_) atomic_lines_.add(turn, begin);
    has_turns |= !xcd.turns_.empty();
    xcd.turns_.clear();
    cross(xcd);
    bytes.read += std::exchange(xcd.hbm_bytes_.read, 0);
    bytes.written += std::exchange(xcd.hbm_bytes_.written, 0);
  }
  const double kept = kMixCycles / (kMixCycles + end - begin);
  recent_ = {recent_.read * kept + bytes.read, recent_.written * kept + bytes.written};
  const double read_share = share(recent_.read, recent_.read + recent_.written);
  hbm_.read(begin, bytes.read);
  hbm_.write(begin, bytes.written * (1 + chip_->hbm.turnaround * read_share));
  hbm_.measure(end);
  for (XcdMemory& xcd : xcds_) xcd.outer_.see_hbm(hbm_, 1 - read_share);
  return bytes.read + bytes.written > 0 || has_turns;
}

void MemorySystem::spread_crowd(double cycles) {
  hbm_.spread_over(cycles);
  xcds_.front().outer_.spread_over(cycles);
  xcds_.front().all_channels_.spread_over(cycles);
  xcds_.front().atomics_.spread_over(cycles);
}

double MemorySystem::drained() const {
  double cycle = std::max(hbm_.reads().free(), atomic_lines_.drained());
  for (const XcdMemory& xcd : xcds_) cycle = std::max(cycle, xcd.outer_.drained());
  return cycle;
}

}  // namespace wavesim::sim
