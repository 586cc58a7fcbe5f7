// Plain assembly, without LLVM.
#include <unordered_map>

#include "isa/tables/syntax.h"
#include "isa/text/scanner.h"
#include "isa/text/text.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

class Assembler {
 public:
  explicit Assembler(Target target) { program_.target = target; }

  void read(const std::vector<std::string_view>& lines) {
    constexpr int kMostLines = 2'000'000;
    for (int count = 0; line_ < std::ssize(lines); ++count) {
      if (count == kMostLines || std::ssize(program_.instructions) > kMostLines)
        throw TooLong(fmt::format("the code expands to more than {} lines; shorten it", kMostLines));
      try {
        statement(without_comment(lines[line_++]));
      } catch (const InputError& error) {
        rethrow(error, "line {}: {}", line_, error.what());
      }
    }
    if (!repeats_.empty()) fail("line {}: .rept has no .endr", repeats_.back().line);
  }

  Program finish() {
    for (const auto& [index, label] : references_) {
      const auto found = labels_.find(label);
      if (found == labels_.end())
        fail("line {}: label '{}' is not defined", program_.origins[index].line, label);
      // A label after the last instruction needs something to stand on.
      if (found->second == program_.instructions.size()) add(Instruction("s_endpgm", {}));
      Instruction& branch = program_.instructions[index];
      branch.target = static_cast<int>(found->second);
      --branch.operand_count;
    }
    resolve_branches(program_);
    for (std::size_t i = 0; i < program_.instructions.size(); ++i) {
      if (syntax::is_unresolved(program_.instructions[i]))
        fail("line {}: the branch leads out of the kernel", program_.origins[i].line);
    }
    return std::move(program_);
  }

 private:
  struct Repeat {
    int line = 0;
    std::int64_t left = 0;
  };

  void statement(std::string_view text) {
    Scanner scanner(text);
    for (Scanner ahead = scanner; !ahead.word().empty() && ahead.take(":"); scanner = ahead) {
      const std::string_view label = scanner.word();
      if (!labels_.emplace(label, program_.instructions.size()).second)
        fail("label '{}' is defined twice", label);
      text.remove_prefix(text.find(':') + 1);
    }
    if (scanner.peek() == '.') {
      directive(scanner);
    } else if (scanner.peek() != '\0') {
      instruction(text);
    }
  }

  void add(Instruction instruction) {
    instruction.address = address_;
    instruction.bytes = encoded_size(instruction, program_.target);
    address_ += instruction.bytes;
    program_.instructions.push_back(instruction);
    program_.origins.push_back({.line = line_, .source = {}});
  }

  void directive(Scanner& scanner) {
    constexpr int kMostAlignment = 12;
    const std::string_view name = scanner.word();
    if (name == ".p2align") {
      const std::uint32_t alignment = 1U << scanner.integer(0, kMostAlignment);
      while (address_ % alignment != 0) add(Instruction("s_nop", {0}));
    } else if (name == ".rept") {
      repeats_.push_back({line_, scanner.integer(1, INT64_MAX)});
    } else if (name == ".endr" && !repeats_.empty()) {
      if (--repeats_.back().left > 0) {
        line_ = repeats_.back().line;
      } else {
        repeats_.pop_back();
      }
    } else if (name != ".text") {
      fail("the directive {} needs LLVM's assembler", name);
    }
    if (scanner.peek() != '\0') scanner.reject("the end of the line");
  }

  void instruction(std::string_view text) {
    const Opcode* opcode = find_opcode(to_lower(Scanner(text).word()));
    const std::size_t last = text.find_last_of(" \t,") + 1;
    const std::string_view label = text.substr(last);
    if (opcode == nullptr || !syntax::is_direct_branch(*opcode) || label == opcode->name ||
        Scanner(label).at_number()) {
      add(parse_instruction(text, program_.target));
      return;
    }
    references_.emplace_back(program_.instructions.size(), label);
    add(parse_instruction(fmt::format("{} 0", text.substr(0, last)), program_.target));
  }

  Program program_;
  int line_ = 0;  ///< counted from 1, so also the index of the next
  std::vector<Repeat> repeats_;
  std::uint32_t address_ = 0;
  std::unordered_map<std::string_view, std::size_t> labels_;
  std::vector<std::pair<std::size_t, std::string_view>> references_;
};

}  // namespace

Program parse_program(std::string_view text, Target target) {
  Assembler assembler(target);
  assembler.read(split(text, '\n'));
  return assembler.finish();
}

}  // namespace wavesim::isa
