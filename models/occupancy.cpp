#include "models/occupancy.h"

#include <algorithm>
#include <array>
#include <limits>

#include "isa/tables/features.h"
#include "support/integers.h"

namespace wavesim::models {

namespace {

constexpr int kNamedVectorRegisters = 256;  // of each kind
constexpr int kScalarRegistersPerSimd = 800;
constexpr int kScalarGranule = 16;
constexpr int kBarriers = 16;  // a workgroup of one wave needs none
constexpr int kAgprAlignment = 4;
constexpr int kUnlimited = std::numeric_limits<int>::max();

int waves_by_vector_registers(const Device& device, const Demand& demand) {
  const int granule = device.resources().vgpr_granule;
  if (!isa::feature::kUnifiedRegisterFile.on(device.target())) {
    return kNamedVectorRegisters / round_up(std::max({demand.vgprs, demand.agprs, 1}), granule);
  }
  const int registers = round_up(std::max(demand.vgprs, 1), kAgprAlignment) + demand.agprs;
  return 2 * kNamedVectorRegisters / round_up(registers, granule);
}

}  // namespace

std::string_view name(Occupancy::Limit limit) {
  constexpr std::array<std::string_view, 5> kNames = {"wave slots", "vector registers", "scalar registers",
                                                      "LDS", "barriers"};
  return kNames[static_cast<int>(limit)];
}

Occupancy occupancy(const Device& device, const Demand& demand) {
  const Resources& resources = device.resources();
  const int waves = std::max(demand.waves, 1);
  const auto groups_of = [&](int waves_per_simd) { return waves_per_simd * isa::kSimds / waves; };
  const std::array by_limit = {
      groups_of(resources.wave_slots), groups_of(waves_by_vector_registers(device, demand)),
      groups_of(kScalarRegistersPerSimd / round_up(std::max(demand.sgprs, 1), kScalarGranule)),
      demand.lds_bytes > 0 ? resources.lds_bytes / round_up(demand.lds_bytes, resources.lds_granule)
                           : kUnlimited,
      waves > 1 ? kBarriers : kUnlimited};
  const auto* tightest = std::ranges::min_element(by_limit);
  return {*tightest, static_cast<double>(*tightest * waves) / isa::kSimds,
          static_cast<Occupancy::Limit>(tightest - by_limit.begin())};
}

Demand demand_of(const isa::Program& program, int waves, int lds_bytes) {
  if (const auto& descriptor = program.descriptor) {
    return {waves, descriptor->vgprs, descriptor->agprs, descriptor->sgprs, lds_bytes};
  }
  Demand demand{.waves = waves, .lds_bytes = lds_bytes};
  for (const isa::Instruction& instruction : program.instructions) {
    for (const isa::Operand& operand : instruction.operands()) {
      const int end = operand.range().end();
      if (operand.is_agpr()) {
        demand.agprs = std::max(demand.agprs, end - isa::kFirstAgpr);
      } else if (operand.is_vector_reg()) {
        demand.vgprs = std::max(demand.vgprs, end - isa::kFirstVgpr);
      } else if (operand.is_reg() && end <= isa::kVcc) {
        demand.sgprs = std::max(demand.sgprs, end);
      }
    }
  }
  return demand;
}

}  // namespace wavesim::models
