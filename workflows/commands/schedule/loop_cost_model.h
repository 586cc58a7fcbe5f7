#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "models/device.h"
#include "scheduler/search/search.h"
#include "sim/cu/steady_loop.h"
#include "workflows/progress.h"

namespace wavesim::workflows {

/// The number under which sim::ExecutedCosts keeps a step. Each way to split a write has its own, since it
/// has its own bank conflicts.
int operation_number(scheduler::OrderEntry step);

/// Scores an order by timing its steady passes on one compute unit, under three memory latencies.
class LoopCostModel final : public scheduler::CostModel {
 public:
  /// Turns an order into a program of the form that scheduler::lower_steady_passes gives.
  using Lowering = std::function<isa::Program(const scheduler::Order&)>;

  /// `groups` workgroups share the unit, and the loop holds `unroll` iterations.
  LoopCostModel(models::Device device, Lowering lowering, sim::ExecutedCosts costs, int groups, int unroll);

  /// Centres the latencies on the one at which these orders come nearest to the MFMA use that they have on
  /// the whole GPU. Without this they lie from the L2's to the HBM's.
  void match(std::span<const scheduler::Order> orders, std::span<const double> mfma_use);

  /// Times a few iterations under the likeliest latency.
  double estimate(const scheduler::Order& order) const override;
  /// Returns the mean over all the latencies.
  double score(const scheduler::Order& order) const override;
  std::vector<double> blame(const scheduler::Order& order) const override;

  /// Unless the options say otherwise, allows the evaluations that take about a second of one core, for an
  /// order of this length.
  scheduler::SearchBudget budget(const scheduler::Options& options, const scheduler::Order& order,
                                 const Progress& progress) const;

 private:
  sim::SteadyLoop loop_of(const scheduler::Order& order) const;
  double cycles(const sim::SteadyLoop& loop, double latency, int iterations,
                traces::Run* run = nullptr) const;

  models::Device device_;
  Lowering lowering_;
  sim::ExecutedCosts costs_;
  int groups_, unroll_;
  std::array<double, 3> latencies_;  ///< beyond the L1: the likeliest first
};

}  // namespace wavesim::workflows
