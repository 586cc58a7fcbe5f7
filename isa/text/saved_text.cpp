#include "isa/text/saved_text.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "isa/analysis/control_flow.h"
#include "isa/tables/syntax.h"
#include "isa/text/scanner.h"
#include "isa/text/text.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

/// A listing's line such as "0000000000001800 <name>:". Under --no-leading-addr the address is 0.
struct Heading {
  std::int64_t address = 0;
  std::string_view name;
};

std::optional<Heading> heading_in(std::string_view line) {
  const std::size_t bracket = line.find('<');
  if (!line.ends_with(">:") || bracket == line.npos) return std::nullopt;
  const auto address = bracket == 0 ? 0 : parse_integer(trim(line.substr(0, bracket)), 16);
  if (!address) return std::nullopt;
  return Heading{*address, line.substr(bracket + 1, line.size() - bracket - 3)};
}

bool is_title(std::string_view line) { return contains(line, "file format elf64-amdgpu"); }

/// The lines of a listing, trimmed, and emptied unless they are headings or instructions of the code.
std::vector<std::string_view> code_lines(std::string_view listing) {
  std::vector<std::string_view> lines = split(listing, '\n');
  // Lines before the title, such as the command that printed the listing, are not code.
  bool in_code = std::ranges::none_of(lines, is_title);
  for (std::string_view& line : lines) {
    line = trim(line);
    const bool section = line.starts_with("Disassembly of section ");
    if (section) in_code = contains(line, " .text");
    const bool zeros = line == "..." || line.ends_with(": 00000000");
    if (!in_code || section || zeros || is_title(line)) line = {};
  }
  return lines;
}

/// The labels that the listing's branches name.
std::unordered_set<std::string_view> branch_labels(const std::vector<std::string_view>& lines) {
  std::unordered_set<std::string_view> labels;
  for (const std::string_view line : lines) {
    const Opcode* opcode = find_opcode(Scanner(line).word());
    if (opcode == nullptr || !syntax::is_direct_branch(*opcode)) continue;
    const std::string_view branch = without_comment(line);
    labels.insert(branch.substr(branch.find_last_of(" \t,") + 1));
  }
  return labels;
}

bool is_padding(std::string_view mnemonic) {
  const Opcode* opcode = find_opcode(mnemonic);
  return opcode != nullptr && opcode->has(Trait::nop);
}

/// A listing does not say which symbols are kernels. They are aligned, and nothing runs or branches into
/// them.
bool may_be_kernel(const Heading& heading, std::string_view previous_mnemonic) {
  constexpr int kKernelAlignment = 256;
  const Opcode* previous = find_opcode(previous_mnemonic);
  const bool apart = previous != nullptr && !falls_through(Instruction(*previous, {}));
  const bool tensile_label = heading.name.starts_with("label_") || heading.name.ends_with("_preloaded");
  return apart && !tensile_label && heading.address % kKernelAlignment == 0;
}

}  // namespace

void require_assembly_fits(std::size_t bytes, std::size_t lines) {
  constexpr std::size_t kMostLines = 5'000'000;
  if (bytes <= kMostAssemblyBytes && lines <= kMostLines) return;
  throw TooLong(fmt::format("the assembly is past the limit of {} MiB or {} lines; give one kernel of it",
                            kMostAssemblyBytes >> 20, kMostLines));
}

std::string processor_in(std::string_view line) {
  line = line.substr(std::min(line.find("gfx"), line.size()));
  line = line.substr(0, line.find_first_of("\"' \t"));
  // Before features had signs, they were listed as in "gfx908+sram-ecc".
  return std::string(line.find(':') == line.npos ? line.substr(0, line.find('+')) : line);
}

std::vector<TextPart> bundled_assembly(std::string_view text) {
  constexpr std::string_view kStart = "# __CLANG_OFFLOAD_BUNDLE____START__ ";
  std::vector<TextPart> parts;
  int lines_before = 0;
  for (std::size_t start = text.find(kStart); start != text.npos; start = text.find(kStart, 1)) {
    lines_before += static_cast<int>(std::ranges::count(text.substr(0, start), '\n'));
    text.remove_prefix(start);
    const std::string processor = processor_in(text.substr(0, text.find('\n')));
    if (!processor.empty())
      parts.push_back({processor, lines_before, std::string(text.substr(0, text.find(kStart, 1)))});
  }
  return parts;
}

std::vector<TextPart> listed_kernels(std::string_view text) {
  if (!contains(text, ">:")) return {};
  const std::vector<std::string_view> lines = code_lines(text);
  if (std::ranges::none_of(lines, [](std::string_view line) { return heading_in(line).has_value(); }))
    return {};
  const std::unordered_set<std::string_view> labels = branch_labels(lines);

  std::vector<TextPart> kernels(1);
  std::string_view previous_mnemonic;  // other than padding
  for (int i = 0; i < std::ssize(lines); ++i) {
    const std::optional<Heading> heading = heading_in(lines[i]);
    if (!heading) {
      kernels.back().text += lines[i];
      const std::string_view mnemonic = Scanner(lines[i]).word();
      if (!mnemonic.empty() && !is_padding(mnemonic)) previous_mnemonic = mnemonic;
    } else if (labels.contains(heading->name)) {
      (kernels.back().text += heading->name) += ':';
    } else if (previous_mnemonic.empty() && kernels.back().name.empty()) {
      if (heading->name != ".text") kernels.back().name = heading->name;
    } else if (may_be_kernel(*heading, previous_mnemonic)) {
      kernels.push_back({std::string(heading->name), i, {}});
      previous_mnemonic = {};
    }
    kernels.back().text += '\n';
  }
  return kernels;
}

}  // namespace wavesim::isa
