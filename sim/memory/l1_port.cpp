#include "sim/memory/l1_port.h"

#include <algorithm>

#include "isa/launch.h"
#include "support/integers.h"

namespace wavesim::sim {

namespace {

/// Stand-ins for unknown addresses lie beyond every buffer.
constexpr std::uint64_t kFirstUnknownLine = std::uint64_t{1} << 62,
                        kUnknownLinesPerUnit = std::uint64_t{1} << 40;

}  // namespace

L1Port::L1Port(const models::Chip& chip, isa::Target target, XcdMemory& beyond, int unit)
    : l1_(chip.l1),
      target_(target),
      beyond_(&beyond),
      tags_(l1_.bytes / l1_.line_bytes, {.parts = l1_.sets}),
      tlb_(chip.tlb, l1_.line_bytes),
      inbound_(l1_.bytes_per_cycle),
      outbound_(l1_.bytes_per_cycle),
      room_(l1_),
      next_unknown_line_(kFirstUnknownLine + kUnknownLinesPerUnit * unit),
      scalar_tags_(chip.scalar_cache_bytes / kSectorBytes),
      scalar_filled_at_(scalar_tags_.slots()) {}

[[gnu::flatten]] MemoryReply L1Port::access(const MemoryRequest& request) {
  const isa::Instruction& instruction = *request.instruction;
  const Footprint& footprint = *request.footprint;
  L2Request onward{.instruction = request.index,
                   .region = footprint.known ? isa::region_of(footprint.base * kSectorBytes) : 0,
                   .policy = cache_policy(instruction, target_, footprint.uncached),
                   .cycle = accepts_at(request.cycle)};
  find_lines(request, onward);
  const double translation = footprint.known ? tlb_.delay(onward.lines) : 0;
  double done = instruction.opcode->lane_bytes == 0 ? fence(instruction, onward.cycle) : onward.cycle;
  if (instruction.has(isa::Trait::load)) done = load(onward, translation);
  if (instruction.has(isa::Trait::store)) done = std::max(done, store(onward, request, translation));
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

double L1Port::load(L2Request& request, double translation) {
  const MissRoom::Claim claim = room_.of_lines(request.lines);
  const double asked = std::exchange(request.cycle, room_.wait(request.cycle, claim));
  request.held_up = request.cycle > asked;
  // The first line's passage is part of the latency.
  const double arrival = beyond_->read(request) + translation - inbound_.cycles_for(l1_.line_bytes);
  const double done = std::max(request.cycle, inbound_.carry(arrival, request.bytes));
  room_.hold(done, claim);
  return done;
}

double L1Port::store(L2Request& request, const MemoryRequest& asked, double translation) {
  const Footprint& footprint = *asked.footprint;
  if (footprint.known) {
    request.touched_bytes = footprint.bytes;
    request.bytes = footprint.count * kSectorBytes;
  }
  if (request.bytes == 0) {
    beyond_->write(request);
    return request.cycle;
  }
  for (int at = 0; footprint.known && at < footprint.count; ++at)
    request.partial_share += footprint.byte_mask(at) != UINT64_MAX ? 1.0 / footprint.count : 0;
  const MissRoom::Claim claim = MissRoom::of_stores(static_cast<int>(request.bytes) / kSectorBytes);
  request.cycle = room_.wait(request.cycle, claim);
  const double sent = outbound_.carry(request.cycle, request.bytes);
  double done = beyond_->write(request) + translation;
  if (asked.instruction->has(isa::Trait::atomic)) done += beyond_->perform_atomics(request, footprint);
  done = std::max(done, sent);
  room_.hold(done, claim);
  return done;
}

[[gnu::noinline]] double L1Port::fence(const isa::Instruction& instruction, double cycle) {
  if (isa::is_fence(instruction, isa::Trait::invalidates_l1, target_)) tags_.clear();
  return cycle +
         (isa::is_fence(instruction, isa::Trait::writes_back_l2, target_) ? beyond_->write_back(cycle) : 0);
}

/// The host has just written the arguments, so no cache has them.
double L1Port::arguments_ready(const isa::Instruction& instruction, double cycle) {
  if (!instruction.has(isa::Trait::load)) return cycle;
  const isa::Operand& offset = instruction.operands().back();
  const std::uint32_t first = instruction.modifiers.offset + (offset.is_reg() ? 0 : offset.value);
  double& ready = arguments_at_[first / kSectorBytes % arguments_at_.size()];
  if (ready == 0) ready = cycle + beyond_->cold_latency();
  return ready;
}

Cycle L1Port::scalar_delay(const MemoryRequest& request) {
  const auto cycle = static_cast<double>(request.cycle);
  if (request.footprint == nullptr)
    return static_cast<Cycle>(std::max(arguments_ready(*request.instruction, cycle) - cycle, 0.0));
  const Footprint& footprint = *request.footprint;
  if (!footprint.known) return static_cast<Cycle>(beyond_->cold_latency());

  // A scalar load lies in at most two sectors.
  std::array<Line, 2> lines;
  std::array<double*, 2> fills{};
  std::size_t misses = 0, distinct = 0;
  double ready = cycle;
  for (const std::int64_t offset : std::span(footprint.offsets, footprint.count)) {
    const auto [hit, slot] = scalar_tags_.touch(Line(footprint.base + offset));
    if (hit && !request.instruction->has(isa::Flag::sc0)) {
      ready = std::max(ready, scalar_filled_at_[slot]);
      continue;
    }
    fills[misses++] = &scalar_filled_at_[slot];
    const Line line((footprint.base + offset) >> line_shift(l1_.line_bytes));
    if (distinct == 0 || line.number != lines[0].number) lines[distinct++] = line;
  }
  const L2Request onward{
      .instruction = request.index,
      .region = isa::region_of(footprint.base * kSectorBytes),
      .policy = cache_policy(*request.instruction, target_, footprint.uncached),
      .cycle = cycle,
      .touched_bytes = static_cast<double>(std::max<std::size_t>(distinct, 1) * l1_.line_bytes),
      .bytes = static_cast<double>(distinct * l1_.line_bytes),
      .lines = std::span(lines).first(distinct)};
  const double filled = beyond_->read(onward) + tlb_.delay(onward.lines);
  for (double* fill : std::span(fills).first(misses)) *fill = filled;
  return static_cast<Cycle>(std::max(ready, filled) - cycle);
}

}  // namespace wavesim::sim
