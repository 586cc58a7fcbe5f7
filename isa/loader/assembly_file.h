#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "isa/loader/code_object.h"

namespace wavesim::isa {

/// A user's assembly, made ready for llvm-mc.
///
/// `llvm-mc -g` maps instructions to lines only in a single file without debug information of its own. So it
/// gets a copy with the included files written in and the debug information left out, and each line of the
/// copy remembers where it came from.
class AssemblyFile {
 public:
  AssemblyFile(const std::filesystem::path& path, std::string_view text);

  /// The GPU that the file names, as in "gfx942:xnack-"; empty if it names none.
  const std::string& processor() const { return processor_; }
  CodeObject assemble(Target target) const;
  /// A kernel of what `assemble` made, with its assembly lines and source lines.
  Program decode(const CodeObject& object, const CodeObject::Function& kernel) const;

 private:
  void read_preprocessed(std::string_view text);
  /// `place` is the user's line, and for included text also "file:line".
  void read_line(std::string_view line, const Origin& place);
  /// False if there is no such file, which matters only if the assembler comes to the line.
  bool read_included(std::string_view name, int line);
  /// Whether the line stays.
  bool read_directive(std::string_view name, std::string_view line);
  void append(std::string_view line, const Origin& place);

  CodeObject assemble(const std::string& text, Target target) const;
  /// The message with the user's lines in place of the copy's.
  std::string relocated(std::string_view message) const;

  std::vector<std::filesystem::path> open_files_;  ///< the user's file, then those being included
  std::string text_;                               ///< the copy
  std::vector<Origin> origins_ = {{}};             ///< by its lines, counted from 1
  std::size_t metadata_begin_ = 0, metadata_end_ = 0;
  std::string processor_;
  bool has_descriptor_ = false;

  bool in_block_comment_ = false, in_debug_section_ = false, in_tensile_settings_ = false;
  int macro_depth_ = 0;
  std::set<std::string, std::less<>> macros_;
  std::map<std::int64_t, std::string> source_files_;  ///< by the number that .file gives them
  std::string source_;                                ///< from the last .loc
};

}  // namespace wavesim::isa
