// What tools print around assembly. Each function keeps the lines where they are, so that their numbers hold.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace wavesim::isa {

inline constexpr std::size_t kMostAssemblyBytes = std::size_t{256} << 20;

/// Throws TooLong if a text, with what it includes, is beyond any real one.
void require_assembly_fits(std::size_t bytes, std::size_t lines);

/// The GPU that a target triple in this line ends with, as in "gfx942:xnack-"; empty if there is none.
std::string processor_in(std::string_view line);

/// Consecutive lines of a file.
struct TextPart {
  std::string name;
  int lines_before = 0;
  std::string text;

  /// Returns the text after as many empty lines as stood before it, so that it keeps its line numbers.
  std::string in_place() const { return std::string(lines_before, '\n') + text; }
};

/// The GPU code that `hipcc -S` writes beside the host's, named by processor. None if the text is no bundle.
std::vector<TextPart> bundled_assembly(std::string_view text);

/// The kernels that `llvm-objdump -d` printed, as assembly. None if the text is no listing.
std::vector<TextPart> listed_kernels(std::string_view text);

}  // namespace wavesim::isa
