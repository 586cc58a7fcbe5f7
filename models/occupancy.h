#pragma once

#include <cstdint>
#include <string_view>

#include "isa/program.h"
#include "models/device.h"

namespace wavesim::models {

/// What one workgroup holds while it runs.
struct Demand {
  int waves = 1;
  int vgprs = 0, agprs = 0, sgprs = 0;  ///< of each wave
  int lds_bytes = 0;
};

struct Occupancy {
  enum class Limit : std::uint8_t { wave_slots, vector_registers, scalar_registers, lds, barriers };

  int workgroups = 0;  ///< on one compute unit; 0 if not even one fits
  double waves_per_simd = 0;
  Limit limit = Limit::wave_slots;
};

/// The limit's name in a report, such as "vector registers".
std::string_view name(Occupancy::Limit limit);

Occupancy occupancy(const Device& device, const Demand& demand);

/// The demand of a program. Without a descriptor, the registers are those that its instructions name.
Demand demand_of(const isa::Program& program, int waves, int lds_bytes);

}  // namespace wavesim::models
