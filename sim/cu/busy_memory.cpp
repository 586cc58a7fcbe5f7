#include "sim/cu/busy_memory.h"

#include <algorithm>
#include <cmath>

#include "isa/tables/target.h"

namespace wavesim::sim {

Cycle BusyMemory::latency() {
  // The standard's distributions differ between libraries; its engines do not.
  const double uniform = static_cast<double>(random_()) / std::minstd_rand::modulus;
  return timing_.load_latency - std::lround(timing_.load_spread * std::log(uniform));
}

MemoryReply BusyMemory::access(const MemoryRequest& request) {
  // A wave's spills stay close by.
  if (request.instruction->has(isa::Trait::scratch))
    return {request.cycle, request.cycle + timing_.scratch_latency};

  const int bytes = request.instruction->opcode->lane_bytes * isa::kLanes;
  Cycle accepted = request.cycle;
  for (bytes_in_flight_ += bytes; bytes_in_flight_ > timing_.bytes_in_flight; flights_.pop_front()) {
    accepted = std::max(accepted, flights_.front().done);
    bytes_in_flight_ -= flights_.front().bytes;
  }
  flights_.push_back({accepted + latency(), bytes});
  return {accepted, flights_.back().done};
}

}  // namespace wavesim::sim
