#include "sim/gpu/launch_result.h"

#include <algorithm>

#include "traces/activity.h"

namespace wavesim::sim {

namespace {

/// A unit busier than this bounds the launch.
constexpr double kSaturated = 0.7;

struct Case {
  const PreparedLaunch& launch;
  const Activity& activity;
  const models::Device& device;

  double simds() const { return device.resources().compute_units * isa::kSimds; }
};

std::vector<LevelTraffic> levels_of(const Case& run, const Traffic& traffic, const LaunchResult& result) {
  constexpr std::array<std::string_view, kLevels> kNames = {"L1", "L2", "Infinity Cache", "HBM"};
  const std::array<double, kLevels> busy = busy_cycles(traffic, run.device, result.clock_mhz);
  std::vector<LevelTraffic> levels;
  for (int level = 0; level < kLevels; ++level) {
    if (static_cast<Level>(level) == Level::fabric && run.device.chip().mall_mib == 0) continue;
    const auto [read, written] = traffic.levels[level];
    LevelTraffic& row =
        levels.emplace_back(LevelTraffic{.name = kNames[level],
                                         .read_bytes = read,
                                         .written_bytes = written,
                                         .gb_per_s = (read + written) / result.time_us / 1000,
                                         .utilization = std::min(busy[level] / result.cycles, 1.0)});
    if (level + 1 < kLevels && read > 0)
      row.hit_rate = std::max(1 - traffic.levels[level + 1].read / read, 0.0);
  }
  return levels;
}

Bound bound_of(const Case& run, const Traffic& traffic, const LaunchResult& result) {
  const models::Chip& chip = run.device.chip();
  if (result.time_us < chip.launch.gap_us + chip.launch.start_cycles / result.clock_mhz * 2)
    return Bound::launch;
  const Activity& activity = run.activity;
  const auto [l1, l2, fabric, hbm] = busy_cycles(traffic, run.device, result.clock_mhz);
  const double in_use = 1 - result.tail_share;
  const double waves =
      std::min(result.occupancy.waves_per_simd,
               static_cast<double>(result.workgroups) * run.launch.launch.waves() / run.simds() / in_use);
  const std::pair<double, Bound> units[] = {
      {activity.mfma_cycles() / run.simds(), Bound::matrix_cores},
      {activity.lds_cycles / run.device.resources().compute_units, Bound::lds},
      {std::max(activity.instructions / waves, activity.valu_instructions) * traces::kSlot / run.simds() *
           kSaturated,
       Bound::issue}};
  const std::pair<double, Bound> levels[] = {
      {l1, Bound::l1},
      {l2, Bound::l2},
      {fabric, chip.mall_mib > 0 ? Bound::fabric : Bound::hbm},
      {hbm, Bound::hbm},
      {atomic_cycles(traffic, chip, result.clock_mhz), Bound::atomics}};
  const std::pair<double, Bound> unit = std::ranges::max(units);
  const auto [cycles, bound] = std::max(unit, std::ranges::max(levels));
  // A lowered clock is the bound only of matrix cores that are busy in most of its cycles.
  const Bound saturated = bound == Bound::matrix_cores && result.power_limited ? Bound::power : bound;
  if (cycles > kSaturated * result.cycles) return saturated;
  if (in_use < kSaturated) return Bound::parallelism;
  if (cycles > kSaturated * in_use * result.cycles) return saturated;
  // A memory level with room to spare would carry more, if more loads were in flight.
  return unit.first > kSaturated * kSaturated * result.cycles ? unit.second : Bound::latency;
}

}  // namespace

std::string_view name(Bound bound) {
  constexpr std::array<std::string_view, 12> kNames = {
      "matrix cores", "power",        "LDS bandwidth",      "instruction issue",
      "L1 bandwidth", "L2 bandwidth", "fabric bandwidth",   "HBM bandwidth",
      "atomics",      "latency",      "too few workgroups", "launch cost"};
  return kNames[static_cast<int>(bound)];
}

LaunchResult result_of(const PreparedLaunch& launch, const TimedLaunch& timed, const LaunchClock& clock,
                       const models::Device& device, const models::Conditions& conditions) {
  const LaunchTiming& timing = timed.timing;
  const Case run{launch, timing.activity, device};
  const double cycles = timed.line.at(clock.mhz);
  LaunchResult result{.cycles = cycles,
                      .clock_mhz = clock.mhz,
                      .sustainable_mhz = clock.sustainable_mhz,
                      .watts = clock.watts,
                      .power_limited = !conditions.clock_mhz && clock.mhz < device.chip().peak_mhz,
                      .time_us = cycles / clock.mhz,
                      .mfma_utilization = timing.activity.mfma_cycles() / run.simds() / cycles,
                      .occupancy = launch.occupancy,
                      .workgroups = launch.workgroups,
                      .rounds = launch.rounds(device.resources()),
                      .tail_share = std::max(1 - timing.occupied, 0.0),
                      .instructions = timing.activity.instructions,
                      .extent = timing.extent};
  result.levels = levels_of(run, timing.traffic, result);
  for (std::size_t buffer = 0; buffer < timing.by_buffer.size(); ++buffer) {
    const Traffic& traffic = timing.by_buffer[buffer];
    if (traffic[Level::l1].read + traffic[Level::l1].written > 0)
      result.buffers.push_back({launch.memory.buffers()[buffer].name, levels_of(run, traffic, result)});
  }
  result.bound = bound_of(run, timing.traffic, result);
  return result;
}

}  // namespace wavesim::sim
