#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace wavesim::isa {

/// Reads one line of assembly from left to right, skipping blanks. What does not match throws InputError.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  /// The next character, or 0 at the end.
  char peek() {
    while (rest_.starts_with(' ') || rest_.starts_with('\t') || rest_.starts_with('\r'))
      rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_[0];
  }
  bool at_number();
  /// Consumes `text` if it comes next.
  bool take(std::string_view text) {
    if (peek() != text[0] || !rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }
  void expect(std::string_view text);

  /// Letters, digits, '_', '.' and '$'; empty if none come next.
  std::string_view word();
  std::string_view peek_word() const { return Scanner(*this).word(); }
  /// The index of the next word among `words`, after `prefix`.
  int one_of(std::span<const std::string_view> words, std::string_view prefix = "");
  std::int64_t integer(std::int64_t least, std::int64_t most);
  /// Consumes a number only if it has a decimal point.
  std::optional<double> real();

  [[noreturn]] void reject(std::string_view expected);

 private:
  std::string_view rest_;
};

/// The line up to any ";" or "//".
std::string_view without_comment(std::string_view line);

/// The line with spaces in place of its comments. `in_block` carries a block comment from line to line.
std::string blank_comments(std::string_view line, bool& in_block);

}  // namespace wavesim::isa
