#pragma once

#include "isa/tables/mfma.h"
#include "models/chip.h"

namespace wavesim::models {

/// The energy of one launch on the whole chip, in joules at the peak clock.
struct Energy {
  double base = 0;   ///< clock trees and control of the compute units in use
  double core = 0;   ///< data paths on the shader clock: matrix cores, VALU, LDS and L2
  double outer = 0;  ///< fabric and HBM, which have their own voltage
};

/// Picojoules that one matrix instruction takes at the peak clock.
double mfma_picojoules(const Power& power, const isa::Mfma& mfma);

/// A launch as the power controller sees it.
struct Load {
  Energy energy;
  double cycles = 0;
  double idle_us = 0;  ///< before the next launch
  bool zero_data = false;
  bool back_to_back = false;  ///< one of a run of launches with no pause between them
};

double watts_at(const Chip& chip, const Load& load, double clock_mhz);

/// The highest clock that the power limit allows.
double sustained_clock_mhz(const Chip& chip, const Load& load);

}  // namespace wavesim::models
