#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/own_loop.h"

namespace wavesim::workflows {

/// A user's assembly file, for moving its lines about. An instruction travels with its comment, the comment
/// lines above it and its source location.
class AssemblyText {
 public:
  /// `program` was loaded from `text`. Both must outlive this.
  AssemblyText(std::string_view text, const isa::Program& program);

  /// Whether nothing may move across the start of the instruction: a label or directive lies there, or a
  /// comment that runs on from or into an instruction's line.
  bool follows_directive(int instruction) const;

  /// The nops that the assembler adds for .p2align and its like, in order.
  std::vector<int> alignment_fill() const;

  /// The whole file with the edits made. A macro that is moved is replaced by its instructions, and a branch
  /// by a number of dwords, as in a disassembly, gets its new distance.
  /// Throws InputError if an edit begins or ends within a macro or a repeated block.
  std::string edited(std::span<const scheduler::OwnLoop::Edit> edits) const;

 private:
  enum class Kind : std::uint8_t { comment, location, debug_label, code };
  struct Line {
    std::string_view text;  ///< without its "\n"
    Kind kind = Kind::comment;
    std::size_t label_end = 0;    ///< past the colon, if a label starts the line
    bool splits_comment = false;  ///< it starts or ends within a /* comment
    bool aligns = false;          ///< it is .p2align or its like
    int location = -1;            ///< the line of the .loc in force
  };
  class Writer;

  void classify();
  int line_of(int instruction) const { return program_.origins[instruction].line - 1; }
  bool is_expanded(int instruction) const;
  std::vector<scheduler::OwnLoop::Edit> widened(std::span<const scheduler::OwnLoop::Edit> edits) const;
  std::map<int, std::string> renumbered_branches(std::span<const scheduler::OwnLoop::Edit> edits) const;

  const isa::Program& program_;
  std::vector<Line> lines_;
};

}  // namespace wavesim::workflows
