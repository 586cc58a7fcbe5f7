#pragma once

// Each policy orders one steady pass. None derives a wait or a nop, so none can make a wrong kernel.

#include <string>
#include <vector>

#include "models/device.h"
#include "scheduler/options.h"
#include "scheduler/order.h"

namespace wavesim::scheduler {

/// What a policy is given.
struct PolicyInput {
  const Graph& graph;
  const models::Device& device;
  int waves = 1;               ///< in a workgroup
  bool can_stagger = false;    ///< see scheduler::can_stagger
  bool only_reorders = false;  ///< someone else's loop: no write is split, and no barrier or nop added
};

PolicyInput policy_input(const Source& source, const Graph& graph, const models::Device& device);

/// The order that the options ask for, by any policy but `search`.
Order order_by_policy(const PolicyInput& input, const Options& options, std::vector<std::string>& warnings);
/// Options that ask for exactly this order.
Options pin(const Graph& graph, const Order& order);

Order sia0(const PolicyInput& input);
Order sia1(const PolicyInput& input);
Order sia2(const PolicyInput& input);
Order sia3(const PolicyInput& input, const Options& options, std::vector<std::string>& warnings);

/// The heuristic settings of the `list` policy, which a search may vary.
struct ListTuning {
  int parts =
      0;  ///< Each wide LDS write is split into so many; 0 splits it if it does not fit under an MFMA.
  double lds_pace = 1.5;   ///< LDS accesses lie this many times their cost apart, where there is room
  double load_pace = 1.5;  ///< the same for global loads
  int lds_latency = 96;    ///< cycles allowed for an LDS access, queueing included
  int grace = 64;          ///< cycles past its deadline for which an operation still waits for room
  double spread = 1;       ///< the share of their window over which refills are spread
  bool share_barriers = true;
};

ListTuning usual_tuning(const Graph& graph);
Order list(const PolicyInput& input, const ListTuning& tuning);

/// Throws InputError unless the waves can be staggered.
Order pingpong(const PolicyInput& input);
/// Returns pingpong's best order for each number of phases, or none if the waves cannot be staggered.
std::vector<Order> pingpong_variants(const PolicyInput& input);

/// Throws InputError for an order that is incomplete or would change the result.
Order explicit_order(const PolicyInput& input, const Options& options);

}  // namespace wavesim::scheduler
