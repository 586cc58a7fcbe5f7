#include "scheduler/search/moves.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "models/core_timing.h"
#include "scheduler/split_writes.h"

namespace wavesim::scheduler {

namespace {

using Steps = std::vector<OrderEntry>;

bool is_mfma(const Graph& graph, OrderEntry step) {
  return step.is_operation() && graph.is(step.value, Role::mfma);
}

/// Draws 1 most often, and each doubling up to `most` about half as often as the one before.
int draw_size(Random& random, int most) {
  const int scale = std::min(1 << std::countr_zero(random() | 1U << 16), most);
  return scale + (scale > 1 ? draw(random, scale) : 0);
}

/// The steps that travel with a moving one, because they must stay on its far side.
class Convoy {
 public:
  Convoy(const Graph& graph, bool forward, bool takes_barriers)
      : graph_(graph), forward_(forward), takes_barriers_(takes_barriers), tied_(graph.vertices()) {}

  void join(OrderEntry step) {
    steps_.push_back(step);
    if (step.is_operation()) tie_neighbours(step.value);
    if (!step.is_barrier()) return;
    for (const int fence : graph_.fences()) {
      if (tied_[fence] || steps_.size() == 1) tie_neighbours(fence);
    }
  }

  bool blocks(OrderEntry step) const {
    if (step.is_operation()) return tied_[step.value];
    return step.is_barrier() && takes_barriers_ &&
           std::ranges::any_of(graph_.fences(), [&](int fence) { return tied_[fence]; });
  }

  const Steps& steps() const { return steps_; }

 private:
  void tie_neighbours(int vertex) {
    tied_[vertex] = true;
    for (const Edge& edge :
         forward_ ? graph_.successors_in_pass(vertex) : graph_.predecessors_in_pass(vertex)) {
      tied_[forward_ ? edge.to : edge.from] = true;
    }
  }

  const Graph& graph_;
  bool forward_, takes_barriers_;
  std::vector<bool> tied_;
  Steps steps_;
};

/// Moves a step past `amount` others that do not depend on it.
void shift_step(const Graph& graph, Steps& steps, int place, int amount, bool takes_barriers) {
  const int direction = amount > 0 ? 1 : -1;
  Convoy convoy(graph, amount > 0, takes_barriers);
  convoy.join(steps[place]);
  int free = place;
  for (int i = place + direction; amount != 0 && i >= 0 && i < std::ssize(steps); i += direction) {
    if (convoy.blocks(steps[i])) {
      convoy.join(steps[i]);
      continue;
    }
    steps[free] = steps[i];
    free += direction;
    amount -= direction;
  }
  for (const OrderEntry step : convoy.steps()) {
    steps[free] = step;
    free += direction;
  }
}

/// How far the step at `place` must move to get just past the next MFMA, with the sign of `direction`.
int past_next_mfma(const Graph& graph, const Steps& steps, int place, int direction) {
  int i = place + direction;
  while (i >= 0 && i < std::ssize(steps) && !is_mfma(graph, steps[i])) i += direction;
  return i - place;
}

void slide_run(const Graph& graph, Steps& steps, int place, const Move& move) {
  const auto goes = [&](OrderEntry step) {
    if (move.kind == Move::Kind::slide) return !is_mfma(graph, step);
    return step.is_operation() && graph.operation(step.value).role == graph.operation(move.step.value).role;
  };
  const int reach = move.takes_later ? 1 : -1;
  std::vector<int> places;
  for (int i = place; i >= 0 && i < std::ssize(steps) && std::ssize(places) < move.count; i += reach) {
    if (goes(steps[i])) places.push_back(i);
  }
  // The foremost goes first, which leaves the places of the others as they are.
  const int direction = move.amount > 0 ? 1 : -1;
  if (reach == direction) std::ranges::reverse(places);
  for (const int i : places) shift_step(graph, steps, i, past_next_mfma(graph, steps, i, direction), true);
}

void split_write(const Graph& graph, Steps& steps, int operation, int parts) {
  const auto is_part = [&](OrderEntry step) { return step.is_operation() && step.value == operation; };
  const auto first = static_cast<int>(std::ranges::find_if(steps, is_part) - steps.begin());
  std::erase_if(steps, is_part);
  for (int part = 0; part < parts; ++part) {
    steps.insert(steps.begin() + first + part, OrderEntry::part_of(operation, part, parts));
  }
  for (int part = parts - 1; part > 0; --part) shift_step(graph, steps, first + part, 2 * part, true);
}

/// The place of the step, or of its equal, that is nearest to where it was; -1 if it is gone.
int find_near(const Steps& steps, OrderEntry step, int place) {
  for (int distance = 0; distance < std::ssize(steps); ++distance) {
    for (const int i : {place - distance, place + distance}) {
      if (i >= 0 && i < std::ssize(steps) && steps[i] == step) return i;
    }
  }
  return -1;
}

/// The place of something that the step at `place` may be waiting for, or `place` itself.
int place_of_input(const Graph& graph, const Steps& steps, int place, Random& random) {
  if (!steps[place].is_operation()) return place;
  const std::span<const Edge> inputs = graph.predecessors(steps[place].value);
  if (inputs.empty()) return place;
  const int input = inputs[draw(random, inputs.size())].from;
  const auto found = std::ranges::find_if(
      steps, [&](OrderEntry step) { return step.is_operation() && step.value == input; });
  return found == steps.end() ? place : static_cast<int>(found - steps.begin());
}

int draw_sign(Random& random) { return draw(random, 2) == 0 ? 1 : -1; }

/// The place of the step to move: one near `place`, or now and then what that waits for.
int draw_mover(const Graph& graph, const Steps& steps, int place, Random& random) {
  constexpr int kOneInputIn = 5, kOneMfmaIn = 8, kNear = 16;
  const int size = static_cast<int>(steps.size());
  const auto wrapped = [&](int i) { return (i % size + size) % size; };
  if (draw(random, kOneInputIn) == 0) {
    place = place_of_input(graph, steps, place, random);
  } else {
    const int distance = draw_size(random, kNear) - 1;
    place = wrapped(place + draw_sign(random) * distance);
  }
  // MFMAs are the frame that the rest moves in, so they are seldom the ones to move.
  if (draw(random, kOneMfmaIn) == 0) return place;
  const int direction = draw_sign(random);
  for (int tries = 0; tries < size && is_mfma(graph, steps[place]); ++tries)
    place = wrapped(place + direction);
  return place;
}

/// A kind of move that can be made with this step.
Move::Kind draw_kind(const PolicyInput& input, OrderEntry step, Random& random) {
  using enum Move::Kind;
  constexpr std::array kPercents = {std::pair(waits, 1),  std::pair(align, 2),   std::pair(split, 11),
                                    std::pair(slide, 14), std::pair(stream, 17), std::pair(shift, 52),
                                    std::pair(cross, 3)};
  auto entry = kPercents.begin();
  for (int roll = draw(random, 100); roll >= entry->second; ++entry) roll -= entry->second;
  const Move::Kind kind = entry->first;
  if (input.only_reorders && (kind == waits || kind == align || kind == split)) return slide;
  if (!step.is_operation()) return kind == split ? drop : kind == stream ? slide : kind;
  return kind == split && most_parts(input.graph.operation(step.value)) == 1 ? slide : kind;
}

}  // namespace

Move propose(const PolicyInput& input, const Order& order, int place, Random& random) {
  constexpr int kLongestRun = 32, kFarthest = 64;
  place = draw_mover(input.graph, order.steps, place, random);
  const OrderEntry step = order.steps[place];
  Move move{
      .kind = draw_kind(input, step, random), .step = step, .place = place, .amount = draw_sign(random)};
  switch (move.kind) {
    case Move::Kind::shift:
    case Move::Kind::cross:
      move.amount *= draw_size(random, kFarthest);
      break;
    case Move::Kind::slide:
    case Move::Kind::stream:
      move.count = 1 + draw_size(random, kLongestRun);
      move.takes_later = draw(random, 2) == 0;
      break;
    case Move::Kind::split:
      move.count = std::min(1 << draw(random, 3), most_parts(input.graph.operation(step.value)));
      break;
    case Move::Kind::align:
      move.amount = 4 * draw(random, input.device.core().fetch.block_bytes / 4);
      break;
    case Move::Kind::drop:
    case Move::Kind::waits:
      break;
  }
  return move;
}

bool apply(const Graph& graph, const Move& move, Order& order) {
  const int place = find_near(order.steps, move.step, move.place);
  if (place < 0) return false;
  Order changed = order;
  switch (move.kind) {
    case Move::Kind::shift:
      shift_step(graph, changed.steps, place, move.amount, true);
      break;
    case Move::Kind::slide:
    case Move::Kind::stream:
      slide_run(graph, changed.steps, place, move);
      break;
    case Move::Kind::cross:
      shift_step(graph, changed.steps, place, move.amount, false);
      break;
    case Move::Kind::split:
      split_write(graph, changed.steps, move.step.value, move.count);
      break;
    case Move::Kind::drop:
      changed.steps.erase(changed.steps.begin() + place);
      break;
    case Move::Kind::align:
      changed.alignment = move.amount;
      break;
    case Move::Kind::waits:
      changed.early_waits = !order.early_waits;
      break;
  }
  if (changed == order) return false;
  if (const auto violation = find_violation(graph, changed)) {
    if (move.kind != Move::Kind::cross || violation->reversed) return false;
    if (!add_missing_barriers(graph, changed)) return false;
  }
  order = std::move(changed);
  return true;
}

}  // namespace wavesim::scheduler
