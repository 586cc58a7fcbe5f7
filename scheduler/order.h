#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/graph.h"

namespace wavesim::scheduler {

/// One entry of an order.
struct OrderEntry {
  enum class Kind : std::uint8_t { operation, barrier, priority };

  int value = 0;  ///< the operation, or the priority
  Kind kind = Kind::operation;
  std::uint8_t part = 0, parts = 1;  ///< of a split LDS write

  static OrderEntry barrier() { return {0, Kind::barrier}; }
  static OrderEntry priority(int level) { return {level, Kind::priority}; }
  static OrderEntry part_of(int operation, int part, int parts) {
    return {operation, Kind::operation, static_cast<std::uint8_t>(part), static_cast<std::uint8_t>(parts)};
  }

  bool is_operation() const { return kind == Kind::operation; }
  bool is_barrier() const { return kind == Kind::barrier; }
  bool operator==(const OrderEntry&) const = default;
};

/// One steady pass. This is all that a policy decides.
struct Order {
  std::vector<OrderEntry> steps;
  bool staggered = false;    ///< the upper half of the waves runs one barrier behind the lower
  int alignment = 0;         ///< of the loop's first instruction, in bytes past a fetch block's start
  bool early_waits = false;  ///< the wait for a write or barrier goes in the slot before, if that has room

  bool operator==(const Order&) const = default;
};

/// A step's name as a config spells it, such as "lds_read.a.k1.3", "lds_write.b.0[1/2]", "barrier",
/// "priority.3".
std::string name(const Graph& graph, OrderEntry step);

/// Two operations in an order that would change the result.
struct Violation {
  int first = 0, second = 0;   ///< `first` must come before `second`
  const Edge* edge = nullptr;  ///< null if they share an LDS region, so that barriers must part them
  bool reversed = false;       ///< they are the wrong way round, which no barrier mends
};

/// The order must hold each operation, or each part of it, exactly once.
std::optional<Violation> find_violation(const Graph& graph, const Order& order);

/// Adds the barriers that handovers still lack, each as late as it may be. Returns false if a handover is
/// reversed.
bool add_missing_barriers(const Graph& graph, Order& order);

}  // namespace wavesim::scheduler
