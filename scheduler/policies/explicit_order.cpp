// An order that a person wrote, or that was saved. It is taken as it is, or refused with the reason.

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "isa/text/text.h"
#include "scheduler/policies/policies.h"
#include "scheduler/split_writes.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::scheduler {

namespace {

constexpr int kPriorities = 4;

/// Every step that an order for this loop may hold.
std::unordered_map<std::string, OrderEntry> vocabulary(const Graph& graph) {
  std::unordered_map<std::string, OrderEntry> steps;
  const auto add = [&](OrderEntry step) { steps.emplace(name(graph, step), step); };
  add(OrderEntry::barrier());
  for (int level = 0; level < kPriorities; ++level) add(OrderEntry::priority(level));
  for (int operation = 0; operation < graph.operations(); ++operation) {
    for (int parts = most_parts(graph.operation(operation)); parts > 0; parts /= 2) {
      for (int part = 0; part < parts; ++part) add(OrderEntry::part_of(operation, part, parts));
    }
  }
  return steps;
}

std::string remedy_for_unknown(const Graph& graph, const std::string& word) {
  if (word.starts_with("priority")) return fmt::format("write priority.0 to priority.{}", kPriorities - 1);
  if (word.starts_with("s_waitcnt") || word.starts_with("s_nop") || word.starts_with("loop."))
    return "waits, nops and the loop's control are derived, so remove it";
  std::vector<std::string> names = {"barrier"};
  for (int operation = 0; operation < graph.operations(); ++operation) {
    const std::string& whole = graph.operation(operation).name;
    if (word.starts_with(whole + '[')) {
      const int most = most_parts(graph.operation(operation));
      if (most == 1) return fmt::format("'{}' cannot be split", whole);
      return fmt::format("give it as {} parts, such as '{}[1/2]'", most == 2 ? "2" : "2 or 4", whole);
    }
    names.push_back(whole);
  }
  const std::string hint = suggest(word, names);
  return (hint.starts_with("did you mean") ? hint + " If not, " : "") +
         "take the names from `wavesim schedule -o`, with a policy and the same kernel options";
}

void require_each_once(const Graph& graph, const Order& order) {
  std::vector<int> parts(graph.operations(), 1);
  std::vector<unsigned> seen(graph.operations());
  for (const OrderEntry step : order.steps) {
    if (!step.is_operation()) continue;
    const int operation = step.value;
    if (seen[operation] != 0 && (parts[operation] != step.parts || (seen[operation] >> step.part & 1) != 0)) {
      fail("schedule.order: '{}' repeats work that the order already holds; remove one", name(graph, step));
    }
    parts[operation] = step.parts;
    seen[operation] |= 1U << step.part;
  }
  for (int operation = 0; operation < graph.operations(); ++operation) {
    const int part = std::countr_one(seen[operation]);
    if (part < parts[operation]) {
      fail("schedule.order: '{}' is missing; every operation appears once",
           name(graph, OrderEntry::part_of(operation, part, parts[operation])));
    }
  }
}

[[noreturn]] void reject_violation(const Graph& graph, const Order& order, const Violation& violation) {
  const std::string& first = graph.operation(violation.first).name;
  const std::string& second = graph.operation(violation.second).name;
  if (violation.edge == nullptr) {
    const std::string_view barriers = order.staggered ? "two barriers" : "a barrier";
    if (violation.reversed) {
      fail("schedule.order: '{}' uses LDS before '{}' is done with it; move it later, with {} between them",
           second, first, barriers);
    }
    fail("schedule.order: '{}' needs {} after '{}', since other waves use the same LDS; add or move one",
         second, barriers, first);
  }
  const std::string reg = isa::to_text(isa::RegRange{violation.edge->reg, 1});
  if (violation.edge->kind == Edge::Kind::value) {
    fail("schedule.order: '{}' reads {} before '{}' writes it; move it later", second, reg, first);
  }
  fail("schedule.order: '{}' overwrites {} before '{}' is done with it; move it later", second, reg, first);
}

}  // namespace

Order explicit_order(const PolicyInput& input, const Options& options) {
  const Graph& graph = input.graph;
  if (options.staggered && !input.can_stagger) {
    fail("schedule.staggered needs two waves on each SIMD, but the workgroup has {} in all; use 8 waves",
         input.waves);
  }
  const auto known = vocabulary(graph);
  Order order{
      .staggered = options.staggered, .alignment = options.alignment, .early_waits = options.early_waits};
  for (const std::string& word : options.order) {
    const auto found = known.find(word);
    if (found == known.end()) {
      fail("schedule.order: this kernel has no operation '{}'; {}", word, remedy_for_unknown(graph, word));
    }
    order.steps.push_back(found->second);
  }
  require_each_once(graph, order);
  if (const auto violation = find_violation(graph, order)) reject_violation(graph, order, *violation);
  return order;
}

}  // namespace wavesim::scheduler
