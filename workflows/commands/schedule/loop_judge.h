#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "isa/launch.h"
#include "models/device.h"
#include "scheduler/search/search.h"
#include "sim/exec/dispatch.h"
#include "workflows/progress.h"

namespace wavesim::workflows {

/// What each wave's memory operations cost, which depends on their addresses and so not on the order.
class CachedStreams {
 public:
  CachedStreams(int operations, int waves);

  /// Executes one workgroup through the first iterations of its loop. `step_of` gives the step that an
  /// instruction of the launch's program belongs to, if any.
  void record(const sim::Dispatch& dispatch,
              const std::function<std::optional<scheduler::OrderEntry>(int)>& step_of);

  int waves() const { return static_cast<int>(costs_.size()); }
  const sim::StreamOp& cost(int wave, scheduler::OrderEntry step) const { return costs_[wave][slot(step)]; }

 private:
  static std::size_t slot(scheduler::OrderEntry step);

  std::vector<std::vector<sim::StreamOp>> costs_;
};

/// Times an order's steady passes on one compute unit, with the simulator's own core and no executor.
class LoopJudge final : public scheduler::Judge {
 public:
  /// Gives a program as scheduler::lower_trial does.
  using Lowering = std::function<isa::Program(const scheduler::Order&)>;

  /// `groups` workgroups share the unit, and the loop holds `unroll` iterations.
  LoopJudge(models::Device device, Lowering lowering, CachedStreams streams, int groups, int unroll);

  /// Centres the latencies on the one at which these orders come nearest to the MFMA use that they have on
  /// the whole GPU. Without this they lie from the L2's to the HBM's.
  void match(std::span<const scheduler::Order> orders, std::span<const double> mfma_use);

  /// Under the likeliest latency.
  double estimate(const scheduler::Order& order) const override;
  /// The mean over all the latencies.
  double score(const scheduler::Order& order) const override;
  std::vector<double> blame(const scheduler::Order& order) const override;

  /// By default, the evaluations that take about a second of one core, for an order of this length.
  scheduler::SearchBudget budget(const scheduler::Options& options, const scheduler::Order& order,
                                 const Progress& progress) const;

 private:
  class Trial;

  models::Device device_;
  Lowering lowering_;
  CachedStreams streams_;
  int groups_, unroll_;
  std::array<double, 3> latencies_;  ///< beyond the L1: the likeliest first
};

}  // namespace wavesim::workflows
