#include "scheduler/dependences.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <bitset>
#include <stdexcept>
#include <tuple>

#include "isa/text/text.h"

namespace wavesim::scheduler {

namespace {

/// An operation in one pass of the pipelined loop.
struct Instance {
  int operation = -1;
  int pass = 0;
};

const std::vector<Statement>& copy_for(const Operation& operation, int iteration) {
  return operation.copies[iteration % operation.copies.size()];
}

[[noreturn]] void reject_stages(std::span<const Operation> operations, Instance from, Instance to,
                                std::string_view what) {
  throw std::logic_error(fmt::format("{} (stage {}) would run before {} (stage {}), with which it shares {}",
                                     operations[to.operation].name, operations[to.operation].stage,
                                     operations[from.operation].name, operations[from.operation].stage,
                                     what));
}

/// The registers that each copy of each operation takes from outside, and those that it writes.
class Footprints {
 public:
  explicit Footprints(std::span<const Operation> operations) {
    for (const Operation& operation : operations) {
      first_copy_.push_back(static_cast<int>(reads_.size()));
      for (const std::vector<Statement>& copy : operation.copies) add(copy);
    }
  }

  std::span<const isa::Reg> reads(int operation, int copy) const {
    return slice(reads_, operation, copy, read_regs_);
  }
  std::span<const isa::Reg> writes(int operation, int copy) const {
    return slice(writes_, operation, copy, written_regs_);
  }
  bool is_read(isa::Reg reg) const { return read_[reg]; }

 private:
  struct Extent {
    std::size_t begin = 0, end = 0;
  };

  void add(const std::vector<Statement>& copy) {
    const std::size_t first_read = read_regs_.size();
    const std::size_t first_write = written_regs_.size();
    std::bitset<isa::kRegCount> written;
    for (const Statement& statement : copy) {
      const isa::RegisterUse use = isa::register_use(statement.instruction);
      for (const isa::RegRange range : use.reads) {
        for (int reg = range.first; reg < range.end(); ++reg) {
          if (written[reg]) continue;
          read_regs_.push_back(static_cast<isa::Reg>(reg));
          read_[reg] = true;
        }
      }
      for (const isa::RegRange range : use.writes) {
        for (int reg = range.first; reg < range.end(); ++reg) {
          if (!written[reg]) written_regs_.push_back(static_cast<isa::Reg>(reg));
          written[reg] = true;
        }
      }
    }
    reads_.push_back({first_read, read_regs_.size()});
    writes_.push_back({first_write, written_regs_.size()});
  }

  std::span<const isa::Reg> slice(const std::vector<Extent>& extents, int operation, int copy,
                                  const std::vector<isa::Reg>& regs) const {
    const Extent extent = extents[first_copy_[operation] + copy];
    return {regs.data() + extent.begin, extent.end - extent.begin};
  }

  std::vector<int> first_copy_;
  std::vector<Extent> reads_, writes_;
  std::vector<isa::Reg> read_regs_, written_regs_;
  std::bitset<isa::kRegCount> read_;
};

/// Follows each register's last writer and its readers since.
class RegisterTracker {
 public:
  RegisterTracker(std::span<const Operation> operations, bool all_live)
      : operations_(operations), footprints_(operations), all_live_(all_live), linked_(operations.size()) {
    newest_reader_.fill(-1);
  }

  void run(int operation, int iteration, bool record) {
    const Instance self{operation, iteration + operations_[operation].stage};
    const int copy = iteration % static_cast<int>(operations_[operation].copies.size());
    if (record) link_predecessors(self, copy);
    for (const isa::Reg reg : footprints_.reads(operation, copy)) {
      readers_.push_back({self, newest_reader_[reg]});
      newest_reader_[reg] = static_cast<int>(readers_.size()) - 1;
    }
    for (const isa::Reg reg : footprints_.writes(operation, copy)) {
      writer_[reg] = self;
      newest_reader_[reg] = -1;
    }
  }

  std::vector<Edge> take_edges() {
    const auto key = [](const Edge& edge) { return std::tuple(edge.to, edge.from, edge.distance); };
    std::ranges::stable_sort(edges_, {}, key);
    edges_.erase(std::ranges::unique(edges_, {}, key).begin(), edges_.end());
    return std::move(edges_);
  }

 private:
  struct Reader {
    Instance instance;
    int older = -1;
  };

  void link_predecessors(Instance self, int copy) {
    ++visit_;
    for (const isa::Reg reg : footprints_.reads(self.operation, copy))
      link(writer_[reg], self, Edge::Kind::value, reg);
    for (const isa::Reg reg : footprints_.writes(self.operation, copy)) {
      if (!all_live_ && !footprints_.is_read(reg)) continue;
      if (newest_reader_[reg] < 0) link(writer_[reg], self, Edge::Kind::reuse, reg);
      for (int i = newest_reader_[reg]; i >= 0; i = readers_[i].older) {
        link(readers_[i].instance, self, Edge::Kind::reuse, reg);
      }
    }
  }

  void link(Instance from, Instance to, Edge::Kind kind, isa::Reg reg) {
    if (from.operation < 0 || from.operation == to.operation) return;
    const std::pair stamp(visit_, from.pass);
    if (linked_[from.operation] == stamp) return;
    linked_[from.operation] = stamp;
    if (to.pass < from.pass) reject_stages(operations_, from, to, isa::to_text(isa::RegRange{reg, 1}));
    if (to.pass - from.pass <= 1)
      edges_.push_back({from.operation, to.operation, to.pass - from.pass, kind, reg});
  }

  std::span<const Operation> operations_;
  Footprints footprints_;
  bool all_live_;
  std::array<Instance, isa::kRegCount> writer_{};
  std::array<int, isa::kRegCount> newest_reader_{};
  std::vector<Reader> readers_;
  std::vector<Edge> edges_;
  /// By operation: the visit and pass of its latest link, as a tuple's registers repeat one edge.
  std::vector<std::pair<int, int>> linked_;
  int visit_ = 0;
};

/// A run of writes of one region with no read between them, or a run of reads.
struct Phase {
  bool writes = false;
  int first_iteration = 0;
  std::vector<Instance> members;
};

std::vector<int> operations_in_pass(const Phase& phase, int pass) {
  std::vector<int> result;
  for (const Instance member : phase.members) {
    if (member.pass == pass && (result.empty() || result.back() != member.operation))
      result.push_back(member.operation);
  }
  return result;
}

/// Only the last pass of one phase and the first of the next can come near each other.
Handover hand_over(std::span<const Operation> operations, const Phase& before, const Phase& after) {
  const Instance last = std::ranges::max(before.members, {}, &Instance::pass);
  const Instance first = std::ranges::min(after.members, {}, &Instance::pass);
  if (first.pass < last.pass) reject_stages(operations, last, first, "an LDS region");
  return {operations_in_pass(before, last.pass), operations_in_pass(after, first.pass),
          first.pass - last.pass, before.writes};
}

}  // namespace

std::vector<Edge> register_edges(std::span<const Operation> operations, int unroll, bool all_registers_live) {
  RegisterTracker tracker(operations, all_registers_live);
  for (int iteration = 0; iteration < 2 * unroll; ++iteration) {
    for (int i = 0; i < std::ssize(operations); ++i) tracker.run(i, iteration, iteration >= unroll);
  }
  return tracker.take_edges();
}

std::vector<Handover> find_handovers(std::span<const Operation> operations, int unroll) {
  std::array<std::vector<Phase>, std::numeric_limits<Regions>::digits> phases;
  // A third rotation completes the phases that start in the second.
  for (int iteration = 0; iteration < 3 * unroll; ++iteration) {
    for (int i = 0; i < std::ssize(operations); ++i) {
      for (const Statement& statement : copy_for(operations[i], iteration)) {
        for (Regions rest = statement.regions; rest != 0; rest &= rest - 1) {
          std::vector<Phase>& region = phases[std::countr_zero(rest)];
          const bool writes = writes_lds(statement.instruction);
          if (region.empty() || region.back().writes != writes) region.push_back({writes, iteration, {}});
          region.back().members.push_back({i, iteration + operations[i].stage});
        }
      }
    }
  }
  std::vector<Handover> handovers;
  for (const std::vector<Phase>& region : phases) {
    for (std::size_t i = 1; i < region.size(); ++i) {
      if (region[i].first_iteration / unroll != 1) continue;
      Handover handover = hand_over(operations, region[i - 1], region[i]);
      if (std::ranges::find(handovers, handover) == handovers.end()) handovers.push_back(std::move(handover));
    }
  }
  return handovers;
}

}  // namespace wavesim::scheduler
