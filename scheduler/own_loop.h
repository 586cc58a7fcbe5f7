#pragma once

#include <optional>
#include <vector>

#include "isa/program.h"
#include "models/core_timing.h"
#include "scheduler/kept_nops.h"
#include "scheduler/order.h"

namespace wavesim::scheduler {

/// The main loop of someone's own kernel, as operations of one instruction each. Instructions move only
/// within a run of straight-line code, and keep their registers.
class OwnLoop {
 public:
  /// What the caller knows about one instruction of a steady iteration.
  struct Visit {
    int instruction = 0;
    bool starts_run = false;     ///< nothing may move past its start, say because a symbol is redefined there
    bool known_address = false;  ///< for an LDS access
  };

  /// An instruction of the reordered kernel.
  struct Placed {
    int original = -1;  ///< its index; -1 for a derived wait or nop
    isa::Instruction instruction;

    bool operator==(const Placed& other) const {
      return original == other.original && instruction.opcode == other.instruction.opcode &&
             instruction.operand == other.instruction.operand;
    }
  };

  /// What replaces the original instructions [begin, end).
  struct Edit {
    int begin = 0, end = 0;
    std::vector<Placed> instructions;

    bool operator==(const Edit&) const = default;
  };

  /// `path` starts at the loop's header, and `fill` is as for KeptNops. The program must outlive this. Throws
  /// InputError for a loop whose dependences cannot be told from its text.
  OwnLoop(const isa::Program& program, const std::vector<Visit>& path, std::vector<int> fill);
  OwnLoop(const OwnLoop&) = delete;
  OwnLoop& operator=(const OwnLoop&) = delete;

  const Graph& graph() const { return *graph_; }
  const KeptNops& kept_nops() const { return *kept_nops_; }
  Order original_order() const;
  std::optional<OrderEntry> step_of(int instruction) const;

  /// The loop alone in this order, in the form that lower_steady_passes gives for a generated loop.
  isa::Program steady_passes(const Order& order, const models::FetchTiming& fetch) const;
  /// The edits that give the kernel this order, sorted by place. Outside the loop they only add the waits and
  /// nops that the new order needs.
  std::vector<Edit> edits(const Order& order) const;

 private:
  struct Run {
    int begin = 0, end = 0;
  };

  void add_operations(const std::vector<Visit>& path, bool keeps_waits);
  std::vector<Edit> derive(const std::vector<Edit>& moves) const;
  void keep_distances(std::vector<Edit>& edits) const;

  const isa::Program& program_;
  std::vector<Run> runs_;
  std::vector<Operation> operations_;
  std::vector<Visit> visits_;  ///< by operation; the empty one that closes a run has instruction -1
  std::vector<int> run_of_;    ///< by operation
  std::optional<KeptNops> kept_nops_;
  std::optional<Graph> graph_;
};

}  // namespace wavesim::scheduler
