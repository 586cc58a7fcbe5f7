#include "scheduler/own_loop.h"

#include <algorithm>

#include "isa/analysis/counters.h"
#include "scheduler/lower.h"
#include "scheduler/memory_order.h"
#include "support/error.h"

namespace wavesim::scheduler {

namespace {

using isa::Instruction;
using isa::Trait;
using isa::Unit;
using Edit = OwnLoop::Edit;

Role role_of(const Instruction& instruction) {
  switch (instruction.unit()) {
    case Unit::mfma:
      return Role::mfma;
    case Unit::vmem:
      return Role::global_read;
    case Unit::lds:
      return instruction.has(Trait::store) ? Role::lds_write : Role::lds_read;
    case Unit::valu:
      return Role::vector;
    default:
      return Role::scalar;
  }
}

void require_plain_registers(const isa::Program& program, int index) {
  const Instruction& instruction = program.instructions[index];
  if (instruction.has(Trait::indirect) || instruction.has(Trait::call) ||
      instruction.has(Trait::gpr_indexing) || instruction.has(Trait::relative_source) ||
      instruction.has(Trait::relative_destination)) {
    fail("{}:{}: the loop holds {}, which hides the registers that it uses, so it cannot be reordered",
         program.file, program.origins[index].line, instruction.opcode->name);
  }
}

/// Without addresses, every barrier waits for every LDS access before it.
void add_waits_and_nops(isa::Program& program) {
  std::vector<isa::Tags> tags;
  for (const Instruction& instruction : program.instructions) {
    tags.push_back(instruction.unit() == Unit::lds || instruction.has(Trait::barrier) ? 1 : 0);
  }
  isa::insert_waits(program, tags);
  isa::insert_nops(program);
}

/// The edit that leaves an instruction as it is.
Edit unchanged(const isa::Program& program, int i) { return {i, i + 1, {{i, program.instructions[i]}}}; }

/// The edits, and between them one for each other instruction.
std::vector<Edit> covering(const isa::Program& program, const std::vector<Edit>& edits) {
  std::vector<Edit> cover;
  auto edit = edits.begin();
  for (int i = 0; i < std::ssize(program.instructions); i = cover.back().end)
    cover.push_back(edit != edits.end() && edit->begin == i ? *edit++ : unchanged(program, i));
  return cover;
}

/// The program that the edits of a `covering` make. Each instruction's line is its original index.
isa::Program joined(const isa::Program& program, const std::vector<Edit>& cover) {
  isa::Program changed{.target = program.target, .descriptor = program.descriptor};
  std::vector<int> start(program.instructions.size() + 1);
  for (const Edit& edit : cover) {
    start[edit.begin] = static_cast<int>(changed.instructions.size());
    for (const OwnLoop::Placed& placed : edit.instructions) {
      changed.instructions.push_back(placed.instruction);
      changed.origins.push_back({placed.original});
    }
  }
  start.back() = static_cast<int>(changed.instructions.size());
  changed.entry = start[program.entry];
  for (Instruction& instruction : changed.instructions) {
    if (instruction.target != Instruction::kNoTarget) instruction.target = start[instruction.target];
  }
  return changed;
}

}  // namespace

OwnLoop::OwnLoop(const isa::Program& program, const std::vector<Visit>& path, std::vector<int> fill)
    : program_(program) {
  const isa::ControlFlow flow = isa::control_flow(program);
  std::vector<int> members;
  for (const Visit& visit : path) {
    const int i = visit.instruction;
    members.push_back(i);
    require_plain_registers(program, i);
    if (runs_.empty() || runs_.back().end != i || visit.starts_run ||
        flow.block_of[i] != flow.block_of[i - 1]) {
      runs_.push_back({i, i});
    }
    ++runs_.back().end;
  }
  std::ranges::sort(members);
  kept_nops_.emplace(program, flow, members, std::move(fill));
  const bool strict = communicates(program, flow, path.front().instruction);
  add_operations(path, strict);
  std::vector<bool> known;
  for (const Visit& visit : visits_) known.push_back(visit.known_address);
  graph_.emplace(operations_, Constraints{memory_order(operations_, known, strict), true});
}

void OwnLoop::add_operations(const std::vector<Visit>& path, bool keeps_waits) {
  const auto add = [&](Visit visit, int run, Role role, std::vector<Statement> statements) {
    operations_.push_back({.role = role, .copies = {std::move(statements)}});
    visits_.push_back(visit);
    run_of_.push_back(run);
  };
  int run = 0;
  for (const Visit& visit : path) {
    const Instruction& instruction = program_.instructions[visit.instruction];
    const bool derived = instruction.has(Trait::nop) ? !kept_nops_->holds(visit.instruction)
                                                     : instruction.has(Trait::wait) && !keeps_waits;
    if (!derived) add(visit, run, role_of(instruction), {{instruction}});
    if (visit.instruction + 1 < runs_[run].end) continue;
    if (instruction.unit() != Unit::branch) add({-1}, run, Role::scalar, {});
    ++run;
  }
}

Order OwnLoop::original_order() const {
  Order order;
  for (int operation = 0; operation < std::ssize(operations_); ++operation)
    order.steps.push_back({operation});
  return order;
}

std::optional<OrderEntry> OwnLoop::step_of(int instruction) const {
  const auto visit = std::ranges::find(visits_, instruction, &Visit::instruction);
  if (visit == visits_.end()) return std::nullopt;
  return OrderEntry{static_cast<int>(visit - visits_.begin())};
}

isa::Program OwnLoop::steady_passes(const Order& order, const models::FetchTiming& fetch) const {
  isa::Program passes{.target = program_.target};
  const auto emit = [&](Instruction instruction, int step) {
    if (instruction.unit() == Unit::branch)
      instruction.target = static_cast<int>(passes.instructions.size()) + 1;
    passes.instructions.push_back(instruction);
    passes.origins.push_back({step + 1});
  };
  emit({"s_nop", {0}}, -1);
  for (int i = 0; i < std::ssize(order.steps); ++i) {
    for (const Statement& statement : operations_[order.steps[i].value].copies[0])
      emit(statement.instruction, i);
  }
  if (passes.instructions.back().unit() != Unit::branch) emit({"s_branch", {}}, -1);
  passes.instructions.back().target = 1;
  emit({"s_endpgm", {}}, -1);
  add_waits_and_nops(passes);
  std::vector<int> original;
  for (const isa::Origin& origin : passes.origins)
    original.push_back(origin.line == 0 ? -1 : visits_[order.steps[origin.line - 1].value].instruction);
  isa::insert(passes, kept_nops_->padding(passes, original));
  isa::lay_out(passes);
  align(passes, 1, static_cast<int>(program_.instructions[runs_[0].begin].address) % fetch.block_bytes,
        fetch);
  return passes;
}

std::vector<OwnLoop::Edit> OwnLoop::edits(const Order& order) const {
  std::vector<Edit> moves;
  for (const Run run : runs_) moves.push_back({run.begin, run.end});
  for (const OrderEntry step : order.steps) {
    const int i = visits_[step.value].instruction;
    if (i >= 0) moves[run_of_[step.value]].instructions.push_back({i, program_.instructions[i]});
  }
  // A run of nothing but waits and nops stays as it is.
  std::erase_if(moves, [](const Edit& move) { return move.instructions.empty(); });
  std::ranges::sort(moves, {}, &Edit::begin);

  // The rules are stricter than some authors. What they would add to the untouched kernel is left out.
  std::vector<Edit> result = derive(moves);
  const std::vector<Edit> anyway = derive({});
  std::erase_if(result, [&](const Edit& edit) {
    return !std::ranges::binary_search(moves, edit.begin, {}, &Edit::begin) &&
           std::ranges::find(anyway, edit) != anyway.end();
  });
  keep_distances(result);
  return result;
}

/// Lengthens each kept nop that instructions have come too close to.
void OwnLoop::keep_distances(std::vector<Edit>& edits) const {
  const isa::Program changed = joined(program_, covering(program_, edits));
  std::vector<int> original;
  for (const isa::Origin& origin : changed.origins) original.push_back(origin.line);
  for (const auto& [place, padding] : kept_nops_->padding(changed, original)) {
    const int nop = original[place];
    auto edit = std::ranges::upper_bound(edits, nop, {}, &Edit::end);
    if (edit == edits.end() || edit->begin > nop) edit = edits.insert(edit, unchanged(program_, nop));
    edit->instructions.insert(std::ranges::find(edit->instructions, nop, &Placed::original) + 1,
                              {-1, padding});
  }
}

/// Applies the moves, derives waits and nops over the whole kernel, and reads back all that differs.
std::vector<OwnLoop::Edit> OwnLoop::derive(const std::vector<Edit>& moves) const {
  const std::vector<Edit> cover = covering(program_, moves);
  isa::Program changed = joined(program_, cover);
  add_waits_and_nops(changed);

  // What was added has the origin of the instruction that it precedes.
  std::vector<Edit> result;
  std::size_t next = 0;
  for (const Edit& given : cover) {
    Edit edit{given.begin, given.end};
    for (const Placed& placed : given.instructions) {
      for (; next < changed.origins.size() && changed.origins[next].line == placed.original; ++next) {
        edit.instructions.push_back({-1, changed.instructions[next]});
      }
      if (edit.instructions.back().instruction.operand == placed.instruction.operand) {
        edit.instructions.back().original = placed.original;
      }
    }
    if (given.end - given.begin > 1 || edit != given) result.push_back(std::move(edit));
  }
  return result;
}

}  // namespace wavesim::scheduler
