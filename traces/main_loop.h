#pragma once

#include <span>
#include <vector>

#include "traces/weighted_wave.h"

namespace wavesim::traces {

/// The steady state of the loops `copies`, indices in `flow.loops`, of which the first is shown step by step.
/// Some wave must have entered that one.
MainLoop profile_main_loop(const Run& run, const isa::ControlFlow& flow, std::span<const WeightedWave> waves,
                           std::span<const SimdActivity> simds, std::span<const int> copies);

/// Drops the costs that hold nothing, scales the rest and sorts them by `key`, largest first.
/// `costs` comes indexed by instruction.
std::vector<InstructionCost> rank_costs(std::vector<InstructionCost> costs, double scale,
                                        double (Breakdown::*key)() const);

}  // namespace wavesim::traces
