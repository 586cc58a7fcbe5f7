#include "isa/loader/assembly_file.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "isa/loader/llvm.h"
#include "isa/text/saved_text.h"
#include "isa/text/scanner.h"
#include "isa/text/text.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCopyName = "wavesim-input.s";
constexpr std::size_t kMostOpenFiles = 32;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// A directive, mnemonic or macro name.
std::string_view first_word_after_labels(std::string_view line) {
  Scanner scanner(line);
  std::string_view word = scanner.word();
  while (!word.empty() && scanner.take(":")) word = scanner.word();
  return word;
}

/// The last string in double quotes.
std::string_view last_quoted(std::string_view line) {
  const std::vector<std::string_view> parts = split(line, '"');
  return parts.size() < 3 ? "" : parts[parts.size() - 2];
}

/// The assembler would take these for comments, and so assemble both sides of an #if. Real comments start
/// with "if" and "include" too, so the one is known by its #endif and the other by its file name.
bool is_for_preprocessor(std::string_view line) {
  line = trim(line);
  if (!line.starts_with('#') || line.starts_with("# ")) return false;
  Scanner scanner(line.substr(1));
  const std::string_view word = scanner.word();
  if (word == "include") return scanner.take("\"") || scanner.take("<");
  return is_among(word, {"define", "ifdef", "ifndef", "endif"});
}

/// A line marker looks like `# 12 "file"`. The assembler would renumber the lines after it.
bool is_line_marker(std::string_view line) {
  return line.starts_with("# ") && Scanner(line.substr(2)).at_number() && !last_quoted(line).empty();
}

/// Older assemblers took commas before a buffer access's cache bits.
std::string without_old_commas(std::string line) {
  boost::replace_all(line, ", glc", " glc");
  boost::replace_all(line, ", slc", " slc");
  return line;
}

/// Runs a tool that expands macros, which can take any time and memory.
std::string expand_with(const std::string& tool, const std::vector<std::string>& arguments,
                        std::size_t text_bytes) {
  constexpr std::uint64_t kLeastMemory = std::uint64_t{2} << 30, kMemoryPerByte = 32;
  return run_llvm(tool, arguments, std::chrono::seconds(8 + text_bytes / 1'000'000),
                  kLeastMemory + kMemoryPerByte * text_bytes);
}

}  // namespace

AssemblyFile::AssemblyFile(const fs::path& path, std::string_view text) : open_files_{fs::absolute(path)} {
  const std::vector<std::string_view> lines = split(text, '\n');
  text_.reserve(text.size() + 1);
  origins_.reserve(lines.size() + 1);
  if (std::ranges::any_of(lines, is_for_preprocessor)) {
    read_preprocessed(text);
  } else {
    int number = 0;
    for (const std::string_view line : lines) read_line(line, {.line = ++number, .source = {}});
  }
  // A section of nothing but data gets no lines. After a kernel's end, a nop is only padding.
  if (has_descriptor_) {
    for (const char* line : {".text", "s_nop 0"}) append(line, Origin(origins_.back()));
  }
}

void AssemblyFile::read_preprocessed(std::string_view text) {
  const TempDir folder;
  const fs::path copy = folder.write(kCopyName, text);
  const std::vector<std::string> arguments = {
      "-E", "-undef", "-x", "assembler-with-cpp", "-I", open_files_.front().parent_path(), "-I", ".", copy};
  std::string output;
  try {
    output = expand_with("clang++", arguments, text.size());
  } catch (const InputError& error) {
    fail("{}", boost::replace_all_copy(std::string(error.what()), copy.string() + ":", "line "));
  }
  std::string header;  // empty within the user's file
  int own_line = 1, header_line = 1;
  for (const std::string_view line : split(output, '\n')) {
    if (is_line_marker(line)) {
      header = fs::path(last_quoted(line)).filename();
      if (header == kCopyName) header.clear();
      (header.empty() ? own_line : header_line) =
          static_cast<int>(Scanner(line.substr(2)).integer(0, INT32_MAX / 2));
    } else if (header.empty()) {
      read_line(line, {.line = own_line++, .source = {}});
    } else {
      read_line(line, {.line = own_line, .source = fmt::format("{}:{}", header, header_line++)});
    }
  }
}

void AssemblyFile::read_line(std::string_view line, const Origin& place) {
  // Tensile keeps its own settings among the metadata, in YAML that LLVM may refuse.
  in_tensile_settings_ =
      line.starts_with("custom.config:") || (in_tensile_settings_ && (line.empty() || line.starts_with(' ')));
  if (line.starts_with("amdhsa.target:") && processor_.empty()) processor_ = processor_in(line);

  const bool in_metadata = metadata_begin_ > metadata_end_;
  const std::string_view word = first_word_after_labels(line);
  // Labels stay even where their directive does not.
  if (const std::string_view labels(line.begin(), word.begin());
      word.starts_with('.') && !trim(labels).empty() && !in_metadata) {
    read_line(labels, place);
    return read_line(line.substr(labels.size()), place);
  }
  if (word == ".include" || in_block_comment_ || contains(line, "/*")) {
    const std::string code = blank_comments(line, in_block_comment_);
    // A comment that this line leaves open would swallow the file's text.
    if (word == ".include" && !in_block_comment_ && read_included(last_quoted(code), place.line)) return;
  }
  const bool stays = word.starts_with('.') ? read_directive(word, line) : !is_line_marker(line);
  if (!stays || in_debug_section_ || in_tensile_settings_) return;

  // The assembler numbers only instructions, but hipBLASLt ships whole kernels as data.
  const bool may_be_data = is_among(word, {".long", ".int", ".byte", ".quad"}) || macros_.contains(word);
  if (may_be_data && macro_depth_ == 0 && !in_metadata)
    append(fmt::format(".loc 0 {}", origins_.size() + 1), place);

  if (word == ".amdgpu_metadata") metadata_begin_ = text_.size();
  if (word.starts_with("buffer_") && contains(line, "lc")) {
    append(without_old_commas(std::string(line)), place);
  } else {
    append(line, place);
  }
  if (word == ".end_amdgpu_metadata") metadata_end_ = text_.size();
}

bool AssemblyFile::read_included(std::string_view name, int line) {
  const std::array candidates = {open_files_.back().parent_path() / name,
                                 open_files_.front().parent_path() / name, fs::absolute(".") / name};
  std::error_code ignored;
  const auto* file = std::ranges::find_if(
      candidates, [&](const fs::path& path) { return fs::is_regular_file(path, ignored); });
  const auto is_it = [&](const fs::path& open) { return fs::equivalent(open, *file, ignored); };
  if (file == candidates.end()) return false;
  // Where a file guards against a second inclusion, the assembler never comes to this line.
  if (std::ranges::count_if(open_files_, is_it) > 1) {
    append(R"(.error "the file includes itself; guard it with .ifndef")",
           {.line = line, .source = file->filename()});
    return true;
  }
  if (open_files_.size() > kMostOpenFiles)
    fail("line {}: files include each other more than {} deep; merge some", line, kMostOpenFiles);

  const std::string text = read_text(*file, kMostAssemblyBytes);
  const std::string file_name = file->filename();
  open_files_.push_back(*file);
  int number = 0;
  for (const std::string_view included : split(text, '\n'))
    read_line(included, {.line = line, .source = fmt::format("{}:{}", file_name, ++number)});
  open_files_.pop_back();
  return true;
}

bool AssemblyFile::read_directive(std::string_view name, std::string_view line) {
  Scanner operands(line.substr(name.data() + name.size() - line.data()));
  if (is_among(name, {".section", ".text", ".rodata", ".data", ".bss", ".amdgpu_metadata"})) {
    operands.take("\"");
    in_debug_section_ = operands.word().starts_with(".debug_");
  } else if (name == ".macro") {
    ++macro_depth_;
    macros_.emplace(operands.word());
  } else if (name == ".endm" || name == ".endmacro") {
    --macro_depth_;
  } else if (name == ".amdhsa_kernel") {
    has_descriptor_ = true;
  } else if (name == ".amdgcn_target") {
    processor_ = processor_in(line);
    return false;
  } else if (name == ".amdhsa_code_object_version") {
    // LLVM aborts on versions that it does not know.
    return is_among(operands.word(), {"4", "5", "6"});
  } else if (name == ".file") {
    if (const auto number = parse_integer(operands.word()))
      source_files_[*number] = fs::path(last_quoted(line)).filename();
    return false;
  } else if (name == ".loc") {
    const auto file = source_files_.find(parse_integer(operands.word()).value_or(-1));
    const std::string_view number = operands.word();
    source_ = file == source_files_.end() || number == "0" ? "" : fmt::format("{}:{}", file->second, number);
    return false;
  }
  return !name.starts_with(".cfi_");
}

void AssemblyFile::append(std::string_view line, const Origin& place) {
  require_assembly_fits(text_.size(), origins_.size());
  (text_ += line) += '\n';
  origins_.push_back({place.line, place.source.empty() ? source_ : place.source});
}

CodeObject AssemblyFile::assemble(Target target) const {
  try {
    return assemble(text_, target);
  } catch (const InputError& error) {
    const std::string message = to_lower(error.what());
    if (metadata_begin_ >= metadata_end_ || (!contains(message, "metadata") && !contains(message, "yaml")))
      throw;
  }
  // LLVM has grown stricter about metadata, and a kernel runs without it.
  std::string text = text_;
  std::replace_if(&text[metadata_begin_], &text[metadata_end_], [](char c) { return c != '\n'; }, ' ');
  return assemble(text, target);
}

CodeObject AssemblyFile::assemble(const std::string& text, Target target) const {
  const TempDir folder;
  const fs::path copy = folder.write(kCopyName, text), object = folder.path() / "kernel.o";
  // From DWARF 5 on, the file itself has the number 0.
  std::vector<std::string> arguments = {"-g", "-dwarf-version=5", "-triple=amdgcn-amd-amdhsa",
                                        "-filetype=obj"};
  arguments.insert(arguments.end(), {"-I", open_files_.front().parent_path(), copy, "-o", object});
  arguments.push_back(fmt::format("-mcpu={}", name(target)));
  for (const std::string_view feature : split(processor_, ':')) {
    if (feature.ends_with('+') || feature.ends_with('-'))
      arguments.push_back(fmt::format("-mattr={}{}", feature.back(), feature.substr(0, feature.size() - 1)));
  }
  try {
    expand_with("llvm-mc", arguments, text.size());
  } catch (const InputError& error) {
    rethrow(error, "assembling for {}: {}", name(target),
            relocated(boost::replace_all_copy(std::string(error.what()), copy.string(), kCopyName)));
  }
  return read_code_object(read_file(object), target);
}

Program AssemblyFile::decode(const CodeObject& object, const CodeObject::Function& kernel) const {
  Program program;
  try {
    program = disassemble(object, kernel);
  } catch (const InputError& error) {
    fail("{}", relocated(error.what()));
  }
  for (Origin& origin : program.origins) {
    const std::string_view place = origin.source;
    const std::int64_t line = parse_integer(place.substr(place.rfind(':') + 1)).value_or(0);
    const bool known = place.starts_with(kCopyName) && line > 0 && line < std::ssize(origins_);
    origin = known ? origins_[line] : Origin{};
  }
  return program;
}

std::string AssemblyFile::relocated(std::string_view message) const {
  std::vector<std::string> lines;
  for (const std::string_view line : split(message, '\n')) {
    const std::vector<std::string_view> parts = split(line, ':');  // "file:line:column: cause"
    const std::int64_t number =
        parts.size() > 2 && parts[0] == kCopyName ? parse_integer(parts[1]).value_or(0) : 0;
    if (number <= 0) {
      lines.emplace_back(line);
      continue;
    }
    const Origin& origin = origins_[std::min(number, std::ssize(origins_) - 1)];
    const std::string source = origin.source.empty() ? "" : " (" + origin.source + ")";
    const std::string_view cause = line.substr(std::min(line.find(": "), line.size()));
    lines.push_back(fmt::format("line {}{}{}", origin.line, source, cause));
  }
  return join(lines, "\n");
}

}  // namespace wavesim::isa
