#include "isa/text/scanner.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether a character can be part of a word, indexed by its code.
constexpr auto kInWord = [] {
  std::array<bool, 256> in_word{};
  for (const unsigned char c : std::string_view("0123456789_.$")) in_word[c] = true;
  for (int letter = 0; letter < 26; ++letter) in_word['a' + letter] = in_word['A' + letter] = true;
  return in_word;
}();

}  // namespace

bool Scanner::at_number() {
  return is_digit(peek()) || (peek() == '-' && rest_.size() > 1 && is_digit(rest_[1]));
}

void Scanner::expect(std::string_view text) {
  if (!take(text)) reject(fmt::format("'{}'", text));
}

std::string_view Scanner::word() {
  peek();
  const auto in_word = [](unsigned char c) { return kInWord[c]; };
  const std::string_view found(rest_.begin(), std::ranges::find_if_not(rest_, in_word));
  rest_.remove_prefix(found.size());
  return found;
}

int Scanner::one_of(std::span<const std::string_view> words, std::string_view prefix) {
  if (!prefix.empty()) expect(prefix);
  const auto found = std::ranges::find(words, peek_word());
  if (found == words.end() || found->empty())
    reject(fmt::format("a name such as {}{}", prefix, words.back()));
  word();
  return static_cast<int>(found - words.begin());
}

std::int64_t Scanner::integer(std::int64_t least, std::int64_t most) {
  const Scanner start = *this;
  const bool negative = take("-");
  int base = 10;
  if (take("0x") || take("0X")) {
    base = 16;
  } else if (take("0b")) {
    base = 2;
  } else if (peek() == '0') {
    base = 8;
  }
  const std::string_view digits = word();
  std::uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), magnitude, base);
  const auto value = static_cast<std::int64_t>(negative ? -magnitude : magnitude);
  if (error != std::errc() || end != digits.data() + digits.size() || value < least || value > most) {
    *this = start;
    reject(fmt::format("a number from {} to {}", least, most));
  }
  return value;
}

std::optional<double> Scanner::real() {
  peek();
  const std::size_t point = rest_.find_first_not_of("-0123456789");
  if (point == std::string_view::npos || rest_[point] != '.') return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  if (error != std::errc()) reject("a number");
  rest_.remove_prefix(end - rest_.data());
  return value;
}

void Scanner::reject(std::string_view expected) {
  constexpr std::size_t kShown = 40;
  if (peek() == '\0') fail("expected {} at the end of the line", expected);
  fail("expected {} at '{}'", expected, rest_.substr(0, kShown));
}

std::string_view without_comment(std::string_view line) {
  return trim(line.substr(0, std::min(line.find(';'), line.find("//"))));
}

std::string blank_comments(std::string_view line, bool& in_block) {
  std::string code(line.size(), ' ');
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::string_view rest = line.substr(i);
    if (rest.starts_with(in_block ? "*/" : "/*")) {
      in_block = !in_block;
      ++i;
    } else if (!in_block) {
      if (rest.starts_with(';') || rest.starts_with("//")) break;
      code[i] = line[i];
    }
  }
  return code;
}

}  // namespace wavesim::isa
