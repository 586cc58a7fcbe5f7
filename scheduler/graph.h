#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <ranges>
#include <span>
#include <vector>

#include "scheduler/loop.h"

namespace wavesim::scheduler {

/// `to` follows `from`: later in the same pass at distance 0, and in the next pass at distance 1. Longer
/// distances hold in any order and are left out.
struct Edge {
  enum class Kind : std::uint8_t {
    value,     ///< `to` reads what `from` wrote
    reuse,     ///< `to` overwrites what `from` read or wrote
    ordering,  ///< into or out of a fence, or stated by the caller
  };

  int from = 0, to = 0;
  int distance = 0;
  Kind kind = Kind::ordering;
  isa::Reg reg = 0;  ///< for `value` and `reuse`
};

/// An LDS region passing from its writers to its readers, or back. Those belong to different waves, so a
/// barrier must lie between the last of `before` and the first of `after`.
struct Handover {
  std::vector<int> before, after;
  int distance = 0;    ///< in passes
  bool fills = false;  ///< `before` are the writes

  bool operator==(const Handover&) const = default;
};

/// What a loop taken from someone's assembly adds to the dependences of its registers.
struct Constraints {
  std::vector<Edge> edges;
  bool all_registers_live = false;  ///< none is scratch, as later code may read any
};

/// The dependences of one steady pass. The first vertices are the operations. Each of the rest is a fence:
/// the place of the barrier for one handover, in the pass of its `after`.
class Graph {
 public:
  /// The operations must outlive the graph. Throws std::logic_error if their stages cannot be pipelined.
  explicit Graph(std::span<const Operation> operations, const Constraints& constraints = {});
  ~Graph();

  int operations() const { return static_cast<int>(operations_.size()); }
  int vertices() const { return operations() + fences_; }
  const Operation& operation(int vertex) const { return operations_[vertex]; }
  bool is_fence(int vertex) const { return vertex >= operations(); }
  bool is(int vertex, Role role) const { return !is_fence(vertex) && operation(vertex).role == role; }
  const Handover& handover_of(int fence) const { return handovers_[fence - operations()]; }
  /// The fences, as vertices.
  auto fences() const { return std::views::iota(operations(), vertices()); }
  /// These include the handovers without a fence, which are reads that the writes of a later pass overwrite.
  std::span<const Handover> handovers() const { return handovers_; }

  std::span<const Edge> successors(int vertex) const;
  std::span<const Edge> predecessors(int vertex) const;
  /// These two give only the edges of distance 0, which are what an order must respect.
  std::span<const Edge> successors_in_pass(int vertex) const;
  std::span<const Edge> predecessors_in_pass(int vertex) const;
  /// Every vertex in a legal order, which keeps the MFMAs in the iteration's order where it can.
  std::span<const int> sequence() const { return sequence_; }
  /// The operations of a role. MFMAs are in the order of `sequence`, and others in that of the iteration.
  std::span<const int> of(Role role) const { return by_role_[static_cast<int>(role)]; }

  /// The first MFMA instruction of the pass, which policies take as typical; null if there is none.
  const isa::Instruction* first_mfma() const;

  int stages() const { return stages_; }
  /// The passes after which registers and regions are back where they started.
  int unroll() const { return unroll_; }

 private:
  struct Adjacency;

  std::span<const Operation> operations_;
  std::vector<Handover> handovers_;  ///< those with a fence first
  int fences_ = 0;
  int stages_ = 1;
  int unroll_ = 1;
  std::unique_ptr<Adjacency> adjacency_;
  std::vector<int> sequence_;
  std::array<std::vector<int>, static_cast<int>(Role::scalar) + 1> by_role_;
};

}  // namespace wavesim::scheduler
