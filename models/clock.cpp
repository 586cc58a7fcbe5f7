#include "models/clock.h"

#include <algorithm>
#include <cmath>

namespace wavesim::models {

namespace {

/// The firmware does not slow the shaders further, however much the memory draws.
constexpr double kLeastClockShare = 0.25;

double picojoules_per_cycle(const Power& power, isa::DataType type) {
  using enum isa::DataType;
  switch (type) {
    case f64:
      return power.mfma_f64_pj;
    case f32:
      return power.mfma_f32_pj;
    case xf32:
    case f16:
      return power.mfma_f16_pj;
    case bf16:
      return power.mfma_bf16_pj;
    case fp6:
    case bf6:
    case fp4:
      return power.mfma_4bit_pj;
    default:
      return power.mfma_8bit_pj;
  }
}

double seconds_at(const Load& load, double clock_mhz) {
  return (load.cycles / clock_mhz + load.idle_us) * 1e-6;
}

}  // namespace

double mfma_picojoules(const Power& power, const isa::Mfma& mfma) {
  const int registers = mfma.a_regs + mfma.b_regs + 2 * mfma.d_regs;
  return mfma.cycles * picojoules_per_cycle(power, mfma.a_type) + registers * power.register_pj;
}

double watts_at(const Chip& chip, const Load& load, double clock_mhz) {
  const Power& power = chip.power;
  const double voltage_squared = std::pow(clock_mhz / chip.peak_mhz, power.exponent - 1);
  const double toggling = load.zero_data ? power.zero_data_share : 1;
  const double joules =
      (load.energy.base + load.energy.core * toggling) * voltage_squared + load.energy.outer * toggling;
  return power.idle_watts + (joules > 0 ? joules / seconds_at(load, clock_mhz) : 0);
}

double sustained_clock_mhz(const Chip& chip, const Load& load) {
  const Power& power = chip.power;
  const double unsettled = std::exp(-load.cycles / chip.peak_mhz / power.burst_us);
  const double limit = power.limit_watts + (load.back_to_back ? 0 : power.burst_watts * unsettled);
  const double share = std::lerp(1, load.back_to_back ? power.burst_share : 1, unsettled);
  Load counted = load;
  counted.energy.base /= share;
  counted.energy.core /= share;
  const auto allowed = [&](double clock_mhz) { return watts_at(chip, counted, clock_mhz) <= limit; };
  if (load.cycles <= 0 || allowed(chip.peak_mhz)) return chip.peak_mhz;
  double low = kLeastClockShare * chip.peak_mhz, high = chip.peak_mhz;
  while (high - low > 1e-3) {
    const double middle = (low + high) / 2;
    (allowed(middle) ? low : high) = middle;
  }
  return low;
}

}  // namespace wavesim::models
