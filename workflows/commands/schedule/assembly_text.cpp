#include "workflows/commands/schedule/assembly_text.h"

#include <algorithm>
#include <numeric>

#include "isa/text/scanner.h"
#include "isa/text/text.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

using Edit = scheduler::OwnLoop::Edit;

std::string_view indentation(std::string_view line) { return line.substr(0, line.find_first_not_of(" \t")); }

}  // namespace

AssemblyText::AssemblyText(std::string_view text, const isa::Program& program) : program_(program) {
  for (const std::string_view line : split(text, '\n')) lines_.push_back({line});
  classify();
}

void AssemblyText::classify() {
  bool in_block = false;
  int location = -1;
  for (int i = 0; i < std::ssize(lines_); ++i) {
    Line& line = lines_[i];
    const bool starts_in_block = in_block;
    const std::string blanked = isa::blank_comments(line.text, in_block);
    line.splits_comment = starts_in_block || in_block;
    const std::string_view code = trim(blanked);
    const std::string_view word = code.substr(0, code.find_first_of(" \t:"));
    if (code.substr(word.size()).starts_with(':')) line.label_end = blanked.find(':') + 1;
    line.aligns = word.starts_with(".p2align") || word.starts_with(".balign") || word == ".align";
    if (word == ".loc") {
      line.kind = Kind::location;
      location = i;
    } else if (word.starts_with(".Ltmp") && code.size() == word.size() + 1) {
      line.kind = Kind::debug_label;
    } else if (!code.empty()) {
      line.kind = Kind::code;
    }
    line.location = location;
  }
}

bool AssemblyText::follows_directive(int instruction) const {
  const int line = line_of(instruction);
  if (instruction == 0 || line < 0 || line >= std::ssize(lines_)) return true;
  const int previous = line_of(instruction - 1);
  if (previous == line) return false;
  return previous < 0 || previous > line || lines_[line].label_end > 0 || lines_[line].splits_comment ||
         lines_[previous].splits_comment ||
         std::any_of(lines_.begin() + previous + 1, lines_.begin() + line,
                     [](const Line& l) { return l.kind == Kind::code; });
}

/// A nop that aligns code has the line of the instruction before it. After a macro, it cannot be told from
/// the macro's own nops.
std::vector<int> AssemblyText::alignment_fill() const {
  const std::vector<isa::Instruction>& code = program_.instructions;
  std::vector<int> fill;
  for (int first = 0, end = 0; first < std::ssize(code); first = end) {
    const int line = line_of(first);
    while (end < std::ssize(code) && line_of(end) == line) ++end;
    if (end == first + 1 || end == std::ssize(code) || line < 0 || line_of(end) < line ||
        line_of(end) >= std::ssize(lines_))
      continue;
    const std::string_view statement = trim(lines_[line].text.substr(lines_[line].label_end));
    if (!statement.starts_with(code[first].opcode->name) ||
        std::none_of(&lines_[line], &lines_[line_of(end)], [](const Line& l) { return l.aligns; }))
      continue;
    for (int i = first + 1; i < end; ++i) fill.push_back(i);
  }
  std::erase_if(fill, [&](int i) { return !code[i].has(isa::Trait::nop); });
  return fill;
}

bool AssemblyText::is_expanded(int instruction) const {
  const int line = line_of(instruction);
  return (instruction > 0 && line_of(instruction - 1) == line) ||
         (instruction + 1 < std::ssize(program_.origins) && line_of(instruction + 1) == line);
}

/// An edit of one instruction of a macro takes in the rest, unless that holds a branch or a branch's target.
std::vector<Edit> AssemblyText::widened(std::span<const Edit> edits) const {
  const std::vector<isa::Instruction>& code = program_.instructions;
  const isa::ControlFlow flow = isa::control_flow(program_);
  const auto continues_line = [&](int i) {
    return i > 0 && i < std::ssize(code) && line_of(i - 1) == line_of(i) &&
           flow.block_of[i - 1] == flow.block_of[i];
  };
  std::vector<Edit> wide;
  for (auto edit = edits.begin(); edit != edits.end();) {
    int begin = edit->begin;
    while (continues_line(begin)) --begin;
    Edit& whole = wide.emplace_back(Edit{begin, begin});
    do {
      if (edit != edits.end() && edit->begin == whole.end) {
        std::ranges::copy(edit->instructions, std::back_inserter(whole.instructions));
        whole.end = (edit++)->end;
      } else {
        whole.instructions.push_back({whole.end, code[whole.end]});
        ++whole.end;
      }
    } while (continues_line(whole.end));
  }
  return wide;
}

/// The new text of each line that branches by a number, over code whose size the edits change.
std::map<int, std::string> AssemblyText::renumbered_branches(std::span<const Edit> edits) const {
  const std::vector<isa::Instruction>& code = program_.instructions;
  std::vector<int> shift(code.size() + 1);  // in bytes, of the place just before each instruction
  for (const Edit& edit : edits) {
    for (int i = edit.begin; i < edit.end; ++i) shift[edit.end] -= code[i].bytes;
    for (const auto& placed : edit.instructions)
      shift[edit.end] += isa::encoded_size(placed.instruction, program_.target);
  }
  std::partial_sum(shift.begin(), shift.end(), shift.begin());

  std::map<int, std::string> lines;
  for (int i = 0; i < std::ssize(code); ++i) {
    const int target = code[i].target;
    if (target == isa::Instruction::kNoTarget || shift[target] == shift[i + 1] || line_of(i) < 0 ||
        line_of(i) >= std::ssize(lines_))
      continue;
    std::string text(lines_[line_of(i)].text);
    bool in_block = false;
    const std::string blanked = isa::blank_comments(text, in_block);
    const std::string_view statement = trim(blanked);
    const std::string_view operand = statement.substr(statement.find_last_of(" \t") + 1);
    if (!operand.starts_with("0x") && !parse_integer(operand)) continue;
    const int bytes = static_cast<int>(code[target].address - code[i].address) - code[i].bytes +
                      shift[target] - shift[i + 1];
    lines[line_of(i)] = text.replace(operand.data() - blanked.data(), operand.size(),
                                     std::to_string(static_cast<std::uint16_t>(bytes / 4)));
  }
  return lines;
}

class AssemblyText::Writer {
 public:
  explicit Writer(const AssemblyText& source) : source_(source), lines_(source.lines_) {}

  void write(const Edit& edit) {
    const int first = source_.line_of(edit.begin);
    const int last = source_.line_of(edit.end - 1);
    require_whole_lines(edit, first, last);
    copy_until(first);
    if (lines_[first].label_end > 0) add(lines_[first].text.substr(0, lines_[first].label_end));
    indent_ = lines_[first].label_end > 0 ? "  " : indentation(lines_[first].text);
    location_ = lines_[first].location;
    for (const auto& [original, instruction] : edit.instructions) {
      if (original >= 0) write_surroundings(original, edit);
      if (original < 0 || source_.is_expanded(original)) {
        add(std::string(indent_) + isa::to_text(instruction, source_.program_.target));
      } else {
        const Line& line = lines_[source_.line_of(original)];
        add(line.text.substr(line.label_end));
      }
    }
    for (int i = first; i <= last; ++i) {
      if (lines_[i].kind == Kind::debug_label) add(lines_[i].text);
    }
    locate(lines_[last].location);
    next_ = last + 1;
  }

  std::string finish() && {
    copy_until(static_cast<int>(lines_.size()));
    out_.pop_back();
    return std::move(out_);
  }

 private:
  void require_whole_lines(const Edit& edit, int first, int last) const {
    const auto& origins = source_.program_.origins;
    const bool alone = first >= next_ && last < std::ssize(lines_) &&
                       (edit.begin == 0 || origins[edit.begin - 1].line <= first) &&
                       (edit.end == std::ssize(origins) || origins[edit.end].line > last + 1);
    const bool branch_in_macro = source_.is_expanded(edit.end - 1) &&
                                 source_.program_.instructions[edit.end - 1].unit() == isa::Unit::branch;
    if (!alone || branch_in_macro) {
      fail(
          "{}:{}: the loop's labels or branches lie within a macro, a repeated block or an included file, "
          "so its lines cannot be moved; expand it first, with llvm-mc",
          source_.program_.file, first + 1);
    }
  }

  /// Derived lines end as the file's own do.
  void add(std::string_view text) {
    out_ += text;
    if (lines_[0].text.ends_with('\r') && !text.ends_with('\r')) out_ += '\r';
    out_ += '\n';
  }

  void copy_until(int end) {
    for (; next_ < end; ++next_) (out_ += lines_[next_].text) += '\n';
  }

  void locate(int location) {
    if (location != location_ && location >= 0) add(lines_[location].text);
    location_ = location;
  }

  /// The comments above an instruction, and above the dropped waits and nops just before it.
  void write_surroundings(int instruction, const Edit& edit) {
    const int line = source_.line_of(instruction);
    int previous = instruction - 1;
    const auto is_dropped = [&](int i) {
      return std::ranges::count(edit.instructions, i, &scheduler::OwnLoop::Placed::original) == 0;
    };
    while (previous >= edit.begin && is_dropped(previous)) --previous;
    const int from = previous < edit.begin ? source_.line_of(edit.begin) : source_.line_of(previous) + 1;
    for (int i = from; i < line; ++i) {
      if (lines_[i].kind == Kind::comment) add(lines_[i].text);
    }
    locate(lines_[line].location);
    if (source_.is_expanded(instruction) && from <= line) {
      add(fmt::format("{}; {}", indent_, trim(lines_[line].text.substr(lines_[line].label_end))));
    }
  }

  const AssemblyText& source_;
  const std::vector<Line>& lines_;
  std::string out_;
  std::string_view indent_;
  int next_ = 0;  ///< the first line not yet written
  int location_ = -1;
};

std::string AssemblyText::edited(std::span<const Edit> edits) const {
  const std::map<int, std::string> branches = renumbered_branches(edits);
  AssemblyText renumbered = *this;
  for (const auto& [line, text] : branches) renumbered.lines_[line].text = text;
  Writer writer(renumbered);
  for (const Edit& edit : widened(edits)) writer.write(edit);
  return std::move(writer).finish();
}

}  // namespace wavesim::workflows
