#include "scheduler/code.h"

#include <utility>

namespace wavesim::scheduler {

isa::Instruction& Code::emit(std::string_view mnemonic, std::initializer_list<isa::Operand> operands) {
  return emit(isa::Instruction(mnemonic, operands));
}

isa::Instruction& Code::emit(const isa::Instruction& instruction, Regions regions) {
  statements_.push_back({instruction, regions, static_cast<int>(notes_.size()) - 1});
  return statements_.back().instruction;
}

void Code::append(std::span<const Statement> statements) {
  for (const Statement& statement : statements) emit(statement.instruction, statement.regions);
}

void Code::wait_for_memory() { emit("s_waitcnt", {isa::WaitCounts{.vm = 0, .lgkm = 0}.encode()}); }

void Code::branch(std::string_view mnemonic, Label destination) { emit(mnemonic).target = destination.id; }

Label Code::label() {
  labels_.push_back(-1);
  return {static_cast<int>(labels_.size()) - 1};
}

void Code::place(Label label) { labels_[label.id] = static_cast<int>(statements_.size()); }

void Code::note(std::string text) { notes_.push_back(std::move(text)); }

}  // namespace wavesim::scheduler
