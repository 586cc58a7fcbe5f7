#include "scheduler/graph.h"

#include <algorithm>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <boost/graph/filtered_graph.hpp>
#include <numeric>
#include <stdexcept>

#include "scheduler/dependences.h"

namespace wavesim::scheduler {

namespace {

using Rows = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Edge>;

Rows make_rows(const std::vector<Edge>& edges, int vertices, int Edge::* source, int Edge::* target) {
  std::vector<std::pair<std::size_t, std::size_t>> ends;
  ends.reserve(edges.size());
  for (const Edge& edge : edges) ends.emplace_back(edge.*source, edge.*target);
  return {boost::edges_are_unsorted_multi_pass, ends.begin(), ends.end(), edges.begin(),
          static_cast<std::size_t>(vertices)};
}

/// A row's edges are contiguous.
std::span<const Edge> row(const Rows& rows, std::size_t vertex) {
  const std::size_t count = boost::out_degree(vertex, rows);
  if (count == 0) return {};
  return {&rows[*boost::out_edges(vertex, rows).first], count};
}

/// A row starts with its edges of distance 0.
std::span<const Edge> in_pass(std::span<const Edge> edges) {
  while (!edges.empty() && edges.back().distance > 0) edges = edges.first(edges.size() - 1);
  return edges;
}

struct WithinPass {
  const Rows* rows = nullptr;
  bool operator()(Rows::edge_descriptor edge) const { return (*rows)[edge].distance == 0; }
};

struct SequenceVisitor : boost::default_dfs_visitor {
  std::vector<int>* sequence = nullptr;
  const Rows* rows = nullptr;
  std::span<const Operation> operations;

  void finish_vertex(std::size_t vertex, const auto& /*graph*/) const {
    sequence->push_back(static_cast<int>(vertex));
  }
  void back_edge(Rows::edge_descriptor descriptor, const auto& /*graph*/) const {
    const Edge& edge = (*rows)[descriptor];
    throw std::logic_error("the stages leave no legal order for " +
                           operations[std::min(edge.from, edge.to)].name);
  }
};

/// A depth-first walk against the edges, from the MFMAs first, lists each vertex after what it needs.
std::vector<int> legal_sequence(const Rows& backward, std::span<const Operation> operations) {
  std::vector<int> roots(boost::num_vertices(backward));
  std::iota(roots.begin(), roots.end(), 0);
  std::ranges::stable_partition(roots, [&](int vertex) {
    return vertex < std::ssize(operations) && operations[vertex].role == Role::mfma;
  });

  std::vector<int> sequence;
  std::vector<boost::default_color_type> colors(roots.size(), boost::white_color);
  const boost::filtered_graph pass(backward, WithinPass{&backward});
  const SequenceVisitor visitor{{}, &sequence, &backward, operations};
  for (const int root : roots) {
    if (colors[root] == boost::white_color) boost::depth_first_visit(pass, root, visitor, colors.data());
  }
  return sequence;
}

}  // namespace

struct Graph::Adjacency {
  Rows forward, backward;
};

Graph::Graph(std::span<const Operation> operations, const Constraints& constraints)
    : operations_(operations) {
  for (const Operation& operation : operations) {
    stages_ = std::max(stages_, operation.stage + 1);
    unroll_ = std::lcm(unroll_, static_cast<int>(operation.copies.size()));
  }
  std::vector<Edge> edges = register_edges(operations, unroll_, constraints.all_registers_live);
  edges.insert(edges.end(), constraints.edges.begin(), constraints.edges.end());

  handovers_ = find_handovers(operations, unroll_);
  const auto unfenced = std::ranges::stable_partition(
      handovers_, [](const Handover& handover) { return handover.fills || handover.distance == 0; });
  fences_ = static_cast<int>(unfenced.begin() - handovers_.begin());
  for (const int fence : fences()) {
    const Handover& handover = handover_of(fence);
    if (handover.distance <= 1) {
      for (const int operation : handover.before) edges.push_back({operation, fence, handover.distance});
    }
    for (const int operation : handover.after) edges.push_back({fence, operation});
  }

  std::ranges::stable_sort(edges, {}, &Edge::distance);
  adjacency_ = std::make_unique<Adjacency>(Adjacency{make_rows(edges, vertices(), &Edge::from, &Edge::to),
                                                     make_rows(edges, vertices(), &Edge::to, &Edge::from)});
  sequence_ = legal_sequence(adjacency_->backward, operations);
  for (int i = 0; i < this->operations(); ++i) {
    if (!is(i, Role::mfma)) by_role_[static_cast<int>(operations[i].role)].push_back(i);
  }
  std::ranges::copy_if(sequence_, std::back_inserter(by_role_[static_cast<int>(Role::mfma)]),
                       [&](int vertex) { return is(vertex, Role::mfma); });
}

Graph::~Graph() = default;

const isa::Instruction* Graph::first_mfma() const {
  if (of(Role::mfma).empty()) return nullptr;
  for (const Statement& statement : operation(of(Role::mfma)[0]).copies[0]) {
    if (statement.instruction.unit() == isa::Unit::mfma) return &statement.instruction;
  }
  return nullptr;
}

std::span<const Edge> Graph::successors(int vertex) const { return row(adjacency_->forward, vertex); }
std::span<const Edge> Graph::predecessors(int vertex) const { return row(adjacency_->backward, vertex); }
std::span<const Edge> Graph::successors_in_pass(int vertex) const { return in_pass(successors(vertex)); }
std::span<const Edge> Graph::predecessors_in_pass(int vertex) const { return in_pass(predecessors(vertex)); }

}  // namespace wavesim::scheduler
