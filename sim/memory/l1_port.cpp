#include "sim/memory/l1_port.h"

#include <algorithm>

#include "isa/launch.h"
#include "support/integers.h"

namespace wavesim::sim {

namespace {

/// Stand-ins for unknown addresses lie beyond every buffer.
constexpr std::uint64_t kFirstUnknownLine = std::uint64_t{1} << 62,
                        kUnknownLinesPerUnit = std::uint64_t{1} << 40;

template <typename T>
[[gnu::noinline]] void grow(boost::circular_buffer<T>& ring) {
  ring.set_capacity(2 * ring.size() + 1);
}

}  // namespace

L1Port::L1Port(const models::L1Cache& l1, isa::Target target, XcdMemory& beyond, int unit)
    : l1_(l1),
      target_(target),
      beyond_(&beyond),
      tags_(l1.bytes / l1.line_bytes),
      inbound_(l1.bytes_per_cycle),
      outbound_(l1.bytes_per_cycle),
      next_unknown_line_(kFirstUnknownLine + kUnknownLinesPerUnit * unit) {}

[[gnu::flatten]] MemoryReply L1Port::access(const MemoryRequest& request) {
  const isa::Instruction& instruction = *request.instruction;
  const Footprint& footprint = *request.footprint;
  L2Request onward{.instruction = request.index,
                   .region = footprint.known ? isa::region_of(footprint.base * kSectorBytes) : 0,
                   .policy = cache_policy(instruction, target_, footprint.uncached),
                   .cycle = accepts_at(request.cycle)};
  find_lines(request, onward);
  double done = onward.cycle;
  if (instruction.has(isa::Trait::load)) done = load(onward);
  if (instruction.has(isa::Trait::store)) done = std::max(done, store(onward, footprint));
  accepted_ = onward.cycle;
  return {static_cast<Cycle>(accepted_), static_cast<Cycle>(done + l1_.latency)};
}

/// Gives `onward` the lines that go past the L1. An access at unknown addresses is taken to be coalesced, and
/// to lines that nothing has touched.
void L1Port::find_lines(const MemoryRequest& request, L2Request& onward) {
  const Footprint& footprint = *request.footprint;
  const std::size_t most =
      footprint.known ? footprint.count
                      : ceil_div(request.instruction->opcode->lane_bytes * isa::kLanes, l1_.line_bytes);
  if (lines_.size() < most) lines_.resize(most);

  const bool stores = request.instruction->has(isa::Trait::store);
  const bool cached = footprint.known && !stores && !onward.policy.skips_l1;
  Line* end = lines_.data();
  int hits = 0;
  const auto add = [&](std::uint64_t number) {
    const Line line(number);
    if (cached && tags_.touch(line).hit) {
      ++hits;
    } else {
      *end++ = line;
    }
  };
  masks_.clear();
  if (!footprint.known) {
    for (std::size_t count = 0; count < most; ++count) add(next_unknown_line_++);
    if (stores) masks_.resize(most, ByteMask::whole(l1_.line_bytes));
  } else if (stores) {
    for_each_masked_line(footprint, l1_.line_bytes, [&](std::uint64_t line, const ByteMask& mask) {
      add(line);
      masks_.push_back(mask);
    });
  } else {
    for_each_line(footprint, l1_.line_bytes, add);
  }
  onward.masks = masks_;
  onward.lines = {lines_.data(), end};
  onward.bytes = static_cast<double>(std::ssize(onward.lines) * l1_.line_bytes);
  onward.touched_bytes = onward.bytes + hits * l1_.line_bytes;
}

double L1Port::wait_for_room(double cycle, double bytes) {
  while (!in_flight_.empty() &&
         (in_flight_.front().done <= cycle || in_flight_bytes_ + bytes > l1_.miss_bytes)) {
    cycle = std::max(cycle, in_flight_.front().done);
    in_flight_bytes_ -= in_flight_.front().bytes;
    in_flight_.pop_front();
  }
  in_flight_bytes_ += bytes;
  return cycle;
}

void L1Port::hold_room(double until, double bytes) {
  if (in_flight_.full()) grow(in_flight_);
  in_flight_.push_back({until, bytes});
}

double L1Port::load(L2Request& request) {
  request.cycle = wait_for_room(request.cycle, request.bytes);
  // The first line's passage is part of the latency.
  const double arrival = beyond_->read(request) - inbound_.cycles_for(l1_.line_bytes);
  const double done = std::max(request.cycle, inbound_.carry(arrival, request.bytes));
  if (request.bytes > 0) hold_room(done, request.bytes);
  return done;
}

double L1Port::store(L2Request& request, const Footprint& footprint) {
  if (footprint.known) {
    request.touched_bytes = footprint.bytes;
    request.bytes = footprint.count * kSectorBytes;
  }
  if (request.bytes == 0) {
    beyond_->write(request);
    return request.cycle;
  }
  request.cycle = wait_for_room(request.cycle, request.bytes);
  const double sending = outbound_.carry(request.cycle, request.bytes) - request.cycle;
  const double done = std::max(beyond_->write(request), request.cycle + sending);
  hold_room(done, request.bytes);
  return done;
}

}  // namespace wavesim::sim
