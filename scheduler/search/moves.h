#pragma once

#include <cstdint>
#include <random>

#include "scheduler/policies/policies.h"

namespace wavesim::scheduler {

/// A small change to an order. It names its step as well as its place, so that it can also be applied to an
/// order that other moves have changed.
struct Move {
  enum class Kind : std::uint8_t {
    shift,   ///< one step goes `amount` places on, taking along what depends on it
    slide,   ///< `count` steps that are not MFMAs go one MFMA slot on, or back
    stream,  ///< as slide, for steps of one role
    cross,   ///< as shift, but past barriers, which are then added where they are missing
    split,   ///< a write becomes `count` parts
    drop,    ///< a barrier or a change of priority goes
    align,   ///< the loop starts `amount` bytes into a fetch block
    waits,   ///< early waits are switched on or off
  };

  Kind kind = Kind::shift;
  OrderEntry step;
  int place = 0;
  int amount = 0;  ///< negative is earlier
  int count = 1;
  bool takes_later = false;  ///< a slide or stream takes the steps from `place` on, and not those up to it
};

/// The standard fixes this engine's output but not that of its distributions, so draws are made from it
/// directly.
using Random = std::mt19937_64;

inline int draw(Random& random, std::size_t choices) { return static_cast<int>(random() % choices); }

/// Draws a random move of a step near `place`.
Move propose(const PolicyInput& input, const Order& order, int place, Random& random);

/// Returns false, and leaves the order as it was, if the move changes nothing or would make it illegal.
bool apply(const Graph& graph, const Move& move, Order& order);

}  // namespace wavesim::scheduler
