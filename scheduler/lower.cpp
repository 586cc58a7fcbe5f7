// Fill and drain are the steady order filtered by stage. With S stages, pass p of N iterations runs the
// stages from max(0, p - N + 1) to min(p, S - 1). A pass is therefore known by its lowest and highest stage
// and by its place in the rotation of registers, and each such pass is written once, whichever trip counts
// lead to it.

#include "scheduler/lower.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "isa/analysis/counters.h"
#include "scheduler/barrier_waits.h"
#include "scheduler/split_writes.h"

namespace wavesim::scheduler {

namespace {

using isa::Instruction;

constexpr std::string_view kControl = "loop.control";
constexpr std::string_view kBackEdge = "loop.repeat";
constexpr std::string_view kEnd = "loop.end";

/// An LDS write or a barrier can take a whole MFMA's shadow, so its wait moves to the shadow before, where
/// there is at most one other instruction. An MFMA is on no counter, so the count stays right.
void hoist_waits(isa::Program& program) {
  std::vector<Instruction>& code = program.instructions;
  std::vector<bool> is_target(code.size() + 1);
  for (const Instruction& instruction : code) {
    if (instruction.target != Instruction::kNoTarget) is_target[instruction.target] = true;
  }
  const auto is_mfma = [&](std::size_t i) { return code[i].unit() == isa::Unit::mfma; };
  for (std::size_t i = 3; i + 1 < code.size(); ++i) {
    if (!code[i].has(isa::Trait::wait) || is_target[i] || !is_mfma(i - 1)) continue;
    const bool long_consumer = code[i + 1].has(isa::Trait::barrier) ||
                               (code[i + 1].unit() == isa::Unit::lds && code[i + 1].has(isa::Trait::store));
    const bool room = is_mfma(i - 2) || (is_mfma(i - 3) && !code[i - 2].has(isa::Trait::store) &&
                                         !code[i - 2].has(isa::Trait::barrier));
    if (!long_consumer || !room) continue;
    std::swap(code[i - 1], code[i]);
    std::swap(program.origins[i - 1], program.origins[i]);
  }
}

/// Collects instructions whose branches lead to labels, and finishes them into a program.
class Assembler {
 public:
  Assembler(const Source& source, std::size_t expected)
      : source_(source), places_(source.code.labels().size()), code_labels_(places_.size()) {
    program_ = {.name = source.name, .target = source.target, .descriptor = source.descriptor};
    program_.instructions.reserve(expected);
    program_.origins.reserve(expected);
    sharing_.reserve(expected);
  }

  void emit(const Instruction& instruction, std::string_view name, Sharing sharing = {}) {
    emit(instruction, isa::Origin{0, std::string(name)}, sharing);
  }
  void emit(const Instruction& instruction, isa::Origin origin, Sharing sharing = {}) {
    program_.instructions.push_back(instruction);
    program_.origins.push_back(std::move(origin));
    sharing_.push_back(sharing);
  }
  void branch(std::string_view mnemonic, Label label, std::string_view origin = kControl) {
    Instruction instruction(mnemonic, {});
    instruction.target = label.id;
    emit(instruction, origin);
  }
  Label label() {
    places_.push_back(-1);
    return {static_cast<int>(places_.size()) - 1};
  }
  void place(Label label) { places_[label.id] = size(); }
  bool is_placed(Label label) const { return places_[label.id] >= 0; }
  int size() const { return static_cast<int>(sharing_.size()); }

  /// The generator's own statements [begin, end).
  void copy_code(int begin, int end) {
    const Code& code = source_.code;
    for (int i = begin; i < end; ++i) {
      const Statement& statement = code.statements()[i];
      emit(statement.instruction, statement.note < 0 ? std::string_view() : code.notes()[statement.note],
           {statement.regions});
    }
  }

  /// `loop_size` instructions went in before the generator's statement `loop_position`.
  isa::Program finish(int loop_position, int loop_size, const Order& order) && {
    for (std::size_t id = 0; id < code_labels_; ++id) {
      const int statement = source_.code.labels()[id];
      places_[id] = statement + (statement > loop_position ? loop_size : 0);
    }
    for (Instruction& instruction : program_.instructions) {
      if (instruction.target != Instruction::kNoTarget) instruction.target = places_[instruction.target];
    }
    isa::insert_waits(program_, wait_masks(program_, sharing_, order.staggered));
    if (order.early_waits) hoist_waits(program_);
    isa::insert_nops(program_);
    isa::lay_out(program_);
    return std::move(program_);
  }

 private:
  const Source& source_;
  isa::Program program_;
  std::vector<Sharing> sharing_;
  std::vector<int> places_;
  std::size_t code_labels_;
};

bool uses_scc(const Instruction& instruction) {
  return instruction.has(isa::Trait::reads_scc) || instruction.has(isa::Trait::writes_scc);
}

class Pipeline {
 public:
  Pipeline(Assembler& out, const Loop& loop, const Graph& graph, const Order& order, int waves)
      : out_(out),
        loop_(loop),
        graph_(graph),
        order_(order),
        waves_(waves),
        last_stage_(graph.stages() - 1),
        end_(out.label()),
        count_("s_sub_u32", {loop.iterations, loop.iterations, 1}),
        count_step_(counting_step()) {}

  void emit_steady_passes() {
    for (int i = 0; i < std::ssize(order_.steps); ++i) origins_.push_back({i + 1});
    out_.emit(count_, kControl);
    if (order_.staggered) offset_barrier("s_cmp_lt_u32");
    steady();
    for (const auto& [pass, label] : labels_) out_.place(label);
    out_.place(end_);
    out_.emit({"s_endpgm", {}}, kControl);
  }

  void emit() {
    for (const OrderEntry step : order_.steps) origins_.push_back({0, name(graph_, step)});
    if (order_.staggered) offset_barrier("s_cmp_lt_u32");
    fill();
    steady();
    drain();
    out_.place(end_);
    if (std::ranges::any_of(order_.steps,
                            [](OrderEntry step) { return step.kind == OrderEntry::Kind::priority; })) {
      out_.emit({"s_setprio", {0}}, kControl);
    }
    if (order_.staggered) offset_barrier("s_cmp_ge_u32");
    out_.emit({"s_nop", {0}}, kEnd);
  }

 private:
  struct Pass {
    int lowest = 0;  ///< stage
    int number = 0;
  };

  int highest(Pass pass) const { return std::min(pass.number, last_stage_); }

  /// The trip count goes down under the last MFMA if SCC survives from there, so the branch need not wait.
  int counting_step() const {
    for (int i = static_cast<int>(order_.steps.size()) - 1; i >= 0; --i) {
      const OrderEntry step = order_.steps[i];
      if (!step.is_operation()) continue;
      for (const std::vector<Statement>& copy : graph_.operation(step.value).copies) {
        if (std::ranges::any_of(copy, uses_scc, &Statement::instruction)) return i + 1;
      }
      if (graph_.is(step.value, Role::mfma)) return i;
    }
    return 0;
  }

  /// A barrier that the waves for which the comparison holds leave out.
  void offset_barrier(std::string_view comparison) {
    const Label skip = out_.label();
    out_.emit({comparison, {loop_.wave, waves_ / 2}}, kControl);
    out_.branch("s_cbranch_scc1", skip);
    out_.emit(barrier_, "loop.stagger", {0, Sharing::Barrier::offset});
    out_.place(skip);
  }

  void setup() {
    for (const Statement& statement : loop_.setup)
      out_.emit(statement.instruction, "loop.setup", {statement.regions});
  }

  /// Counting down borrows, and so sets SCC, when no iteration is left to start.
  void fill() {
    if (last_stage_ == 0) {
      setup();
      out_.emit(count_, kControl);
      out_.branch("s_cbranch_scc1", end_);
      return;
    }
    const Label loaded = out_.label();
    out_.emit(count_, kControl);
    out_.branch("s_cbranch_scc1", loaded);
    run({0, 0}, false);
    out_.place(loaded);
    setup();
    out_.emit({"s_cmp_eq_u32", {loop_.iterations, -1}}, kControl);
    out_.branch("s_cbranch_scc1", end_);
    out_.emit(count_, kControl);
    out_.branch("s_cbranch_scc1", label_of({1, 1}));
    for (int number = 1; number < last_stage_; ++number) {
      run({0, number}, true);
      out_.branch("s_cbranch_scc1", label_of({1, number + 1}));
    }
  }

  void steady() {
    const Label header = out_.label();
    out_.place(header);
    const int after = last_stage_ + graph_.unroll();
    for (int number = last_stage_; number < after; ++number) {
      run({0, number}, true);
      if (number + 1 < after) out_.branch("s_cbranch_scc1", label_of({1, number + 1}));
    }
    out_.branch("s_cbranch_scc0", header, kBackEdge);
    wanted_.insert(wanted_.begin(), {1, after});
  }

  /// Writes each chain of draining passes up to where it meets one that is written already.
  void drain() {
    const std::vector<Pass> starts = wanted_;
    std::optional<Label> pending_jump;
    for (Pass pass : starts) {
      if (pass.lowest > last_stage_ || out_.is_placed(label_of(pass))) continue;
      if (pending_jump) out_.branch("s_branch", *pending_jump);
      for (; pass.lowest <= last_stage_ && !out_.is_placed(label_of(pass));
           pass = {pass.lowest + 1, pass.number + 1}) {
        out_.place(label_of(pass));
        run(pass, false);
      }
      pending_jump = label_of(pass);
    }
    if (pending_jump && pending_jump->id != end_.id) out_.branch("s_branch", *pending_jump);
  }

  Label label_of(Pass pass) {
    if (pass.lowest > last_stage_) return end_;
    const auto [entry, added] =
        labels_.try_emplace({pass.lowest, highest(pass), pass.number % graph_.unroll()});
    if (added) {
      entry->second = out_.label();
      wanted_.push_back(pass);
    }
    return entry->second;
  }

  bool is_active(OrderEntry step, Pass pass) const {
    const int stage = graph_.operation(step.value).stage;
    return stage >= pass.lowest && stage <= highest(pass);
  }

  bool touches_lds(OrderEntry step) const {
    return step.is_operation() &&
           std::ranges::any_of(graph_.operation(step.value).copies[0],
                               [](const Statement& statement) { return statement.regions != 0; });
  }

  /// The steps of a pass whose barriers are kept: none is needed before the loop's first LDS access or after
  /// its last, but between those, even a pass that leaves the LDS alone may hold a handover's barrier.
  std::pair<int, int> barrier_range(Pass pass) const {
    int begin = static_cast<int>(order_.steps.size());
    int end = 0;
    for (int i = 0; i < std::ssize(order_.steps); ++i) {
      if (!touches_lds(order_.steps[i])) continue;
      const int stage = graph_.operation(order_.steps[i].value).stage;
      if (pass.number >= last_stage_ || stage <= pass.number) {
        begin = std::min(begin, pass.number < last_stage_ && stage == pass.number ? i : 0);
      }
      if (pass.lowest == 0 || stage > pass.lowest) end = static_cast<int>(order_.steps.size());
      if (stage == pass.lowest) end = std::max(end, i);
    }
    return {begin, end};
  }

  void run(Pass pass, bool count) {
    const auto [first_barrier, end_of_barriers] = barrier_range(pass);
    for (int i = 0; i < std::ssize(order_.steps); ++i) {
      if (count && i == count_step_) out_.emit(count_, kControl);
      const OrderEntry step = order_.steps[i];
      if (step.is_operation()) {
        if (is_active(step, pass)) run_operation(step, pass, origins_[i]);
      } else if (!step.is_barrier()) {
        out_.emit({"s_setprio", {step.value}}, origins_[i]);
      } else if (i >= first_barrier && i < end_of_barriers) {
        out_.emit(barrier_, origins_[i], {0, Sharing::Barrier::in_loop});
      }
    }
    if (count && count_step_ == std::ssize(order_.steps)) out_.emit(count_, kControl);
  }

  void run_operation(OrderEntry step, Pass pass, const isa::Origin& origin) {
    const Operation& operation = graph_.operation(step.value);
    for (const Statement& statement :
         operation.copies[(pass.number - operation.stage) % operation.copies.size()]) {
      out_.emit(
          step.parts == 1 ? statement.instruction : part_of(statement.instruction, step.part, step.parts),
          origin, {statement.regions});
    }
  }

  Assembler& out_;
  const Loop& loop_;
  const Graph& graph_;
  const Order& order_;
  int waves_;
  int last_stage_;
  Label end_;
  Instruction count_;
  Instruction barrier_{"s_barrier", {}};
  int count_step_;
  std::vector<isa::Origin> origins_;  ///< by step
  std::map<std::tuple<int, int, int>, Label> labels_;
  std::vector<Pass> wanted_;  ///< draining passes that a branch leads to
};

}  // namespace

isa::Program lower(const Source& source, const Graph& graph, const Order& order,
                   const models::FetchTiming& fetch) {
  const int statements = static_cast<int>(source.code.statements().size());
  Assembler out(
      source, statements + source.loop->setup.size() + order.steps.size() * graph.stages() * graph.unroll());
  out.copy_code(0, source.loop_position);
  Pipeline(out, *source.loop, graph, order, source.waves).emit();
  const int loop_size = out.size() - source.loop_position;
  out.copy_code(source.loop_position, statements);
  isa::Program program = std::move(out).finish(source.loop_position, loop_size, order);
  align(program, steady_header(program), order.alignment, fetch);
  // How fast the epilogue is fetched depends on its alignment, which should not change with the order.
  const auto end = std::ranges::find(program.origins, kEnd, &isa::Origin::source);
  align(program, static_cast<int>(end - program.origins.begin()) + 1, 0, fetch);
  return program;
}

isa::Program lower_steady_passes(const Source& source, const Graph& graph, const Order& order,
                                 const models::FetchTiming& fetch) {
  const Source bare{.target = source.target};
  Assembler out(bare, 2 * order.steps.size() * graph.unroll());
  Pipeline(out, *source.loop, graph, order, source.waves).emit_steady_passes();
  isa::Program program = std::move(out).finish(0, 0, order);
  align(program, steady_header(program), order.alignment, fetch);
  return program;
}

isa::Program lower(const Source& source) {
  const int statements = static_cast<int>(source.code.statements().size());
  Assembler out(source, statements);
  out.copy_code(0, statements);
  return std::move(out).finish(statements, 0, {});
}

void align(isa::Program& program, int header, int alignment, const models::FetchTiming& fetch) {
  const int block = fetch.block_bytes;
  const int bytes =
      (alignment + block - static_cast<int>(program.instructions[header].address % block)) % block;
  if (bytes == 0) return;
  isa::insert(program, std::vector<isa::Insertion>(bytes / 4, {header - 1, Instruction("s_nop", {0})}));
  isa::lay_out(program);
}

int steady_header(const isa::Program& program) {
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const int target = program.instructions[i].target;
    if (target != Instruction::kNoTarget && program.origins[i].source == kBackEdge) return target;
  }
  return -1;
}

}  // namespace wavesim::scheduler
