#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/instruction.h"

namespace wavesim::scheduler {

/// A set of LDS regions, one bit each, numbered by the generator: say, operand A's half of buffer 0.
using Regions = std::uint32_t;

struct Label {
  int id = -1;
};

/// An instruction before waits and nops are derived. A branch's `target` is a label's id.
struct Statement {
  isa::Instruction instruction;
  Regions regions = 0;  ///< the LDS that it reads or writes
  int note = -1;        ///< index in Code::notes
};

/// Straight-line and branching code as a generator writes it. Nops are derived, and so are the waits that
/// registers need and those that LDS regions need before an s_barrier.
class Code {
 public:
  /// Appends an instruction. The reference lasts until the next one.
  isa::Instruction& emit(std::string_view mnemonic, std::initializer_list<isa::Operand> operands = {});
  isa::Instruction& emit(const isa::Instruction& instruction, Regions regions = 0);
  void append(std::span<const Statement> statements);
  /// Waits for every earlier load and store, as memory ordering needs before a flag is raised.
  void wait_for_memory();
  void branch(std::string_view mnemonic, Label destination);

  Label label();
  void place(Label label);
  /// Names what the following instructions do; it becomes their Origin::source.
  void note(std::string text);

  const std::vector<Statement>& statements() const { return statements_; }
  /// For each label, the statement that follows it.
  const std::vector<int>& labels() const { return labels_; }
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::vector<Statement> statements_;
  std::vector<int> labels_;
  std::vector<std::string> notes_;
};

}  // namespace wavesim::scheduler
