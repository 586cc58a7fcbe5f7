#include "sim/memory/memory_share.h"

#include <algorithm>

namespace wavesim::sim {

namespace {

/// Compute units start together and then drift apart, so a burst can use what this one left idle before it.
/// Within one round, this drift makes the model agree with runs of every unit.
constexpr double kFirstRoundDriftCycles = 1200;
constexpr double kStartSpreadCycles = 64;

}  // namespace

MemoryShare::MemoryShare(const models::Chip& chip, int xcds, double clock_mhz, Warm warm, Sharers sharers,
                         std::span<const Reach> reach)
    : chip_(&chip),
      warm_(warm),
      reach_(reach),
      drift_cycles_(kFirstRoundDriftCycles + sharers.later_rounds * chip.launch.drift_cycles),
      l2_(chip.l2.read_bytes_per_cycle * chip.l2.channels / sharers.of_l2),
      outer_(chip, xcds, clock_mhz, 1 / sharers.of_l2, 1 / sharers.of_chip),
      tally_index_(reach.size(), -1) {}

MemoryShare::Tally& MemoryShare::tally_of(std::uint32_t instruction) {
  std::int32_t& index = tally_index_[instruction];
  if (index < 0) {
    index = static_cast<std::int32_t>(tallies_.size());
    tallies_.emplace_back();
  }
  return tallies_[index];
}

double MemoryShare::advance(double cycle) {
  if (!first_request_) first_request_ = cycle;
  const double horizon = std::max(cycle - drift_cycles_, *first_request_ - kStartSpreadCycles);
  l2_.measure(cycle);
  outer_.hbm.measure(cycle);
  outer_.advance(horizon, cycle);
  return horizon;
}

double MemoryShare::read(const L2Request& request) {
  const Reach& reach = reach_[request.instruction];
  Tally& tally = tally_of(request.instruction);
  ++tally.reads;
  tally.traffic[Level::l1].read += request.touched_bytes;
  tally.traffic[Level::l2].read += request.bytes;
  tally.traffic[Level::fabric].read += reach.fabric_bytes;
  tally.traffic[Level::hbm].read += reach.hbm_bytes;

  const double horizon = advance(request.cycle);
  outer_.hbm.read(horizon, reach.hbm_bytes);
  const double filled = outer_.read(request.cycle, reach.fabric_bytes, reach.far, reach.farthest);
  if (request.lines.empty()) return request.cycle;
  return std::max(filled, l2_.carry(horizon, request.bytes)) +
         loaded_latency(chip_->l2.latency, chip_->queueing, l2_.load());
}

double MemoryShare::write(const L2Request& request) {
  const models::L2Cache& l2 = chip_->l2;
  const CachePolicy policy = request.policy;
  Tally& tally = tally_of(request.instruction);
  ++tally.writes;
  tally.traffic[Level::l1].written += request.touched_bytes;
  tally.traffic[Level::l2].written += request.bytes;

  const double horizon = advance(request.cycle);
  double taken = std::max(
      request.cycle, l2_.carry(horizon, request.bytes * l2.read_bytes_per_cycle / l2.write_bytes_per_cycle));
  if (reaches_hbm(policy, warm_)) {
    tally.traffic[Level::hbm].written += request.touched_bytes;
    outer_.hbm.write(horizon, request.touched_bytes);
  }
  if (leaves_l2(policy, warm_, *chip_)) {
    tally.traffic[Level::fabric].written += request.touched_bytes;
    taken = outer_.write(taken, request.touched_bytes);
  }
  if (policy.skips_l2) taken = outer_.read(taken, 0, 1, 0);
  return taken + loaded_latency(l2.latency, chip_->queueing, l2_.load());
}

Traffic MemoryShare::traffic(std::span<const double> executions) const {
  Traffic total;
  for (std::size_t instruction = 0; instruction < tally_index_.size(); ++instruction) {
    if (tally_index_[instruction] < 0) continue;
    const Tally& tally = tallies_[tally_index_[instruction]];
    total.add(tally.traffic, executions[instruction] / std::max(tally.reads, tally.writes));
  }
  return total;
}

}  // namespace wavesim::sim
