#pragma once

#include <optional>
#include <string_view>

namespace wavesim::timings {

/// The text as a number under each decimal mark, with the other mark grouping thousands. "1,234" reads as
/// 1234 and as 1.234; "1,5" only as 1.5; and "12" the same both ways.
struct Numeral {
  explicit Numeral(std::string_view text);

  bool is_number() const { return with_point || with_comma; }
  bool is_ambiguous() const { return with_point && with_comma && with_point != with_comma; }

  std::optional<double> with_point, with_comma;
};

/// The number that a program printed right after the first place where `text` has these words.
std::optional<double> number_after(std::string_view text, std::string_view words);

}  // namespace wavesim::timings
