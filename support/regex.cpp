#include "support/regex.h"

#include <regex>

#include "support/error.h"

namespace wavesim {

struct Regex::Compiled : std::regex {
  using std::regex::basic_regex;
};

Regex::Regex(const std::string& pattern, bool any_case) try
    : compiled_(std::make_shared<Compiled>(pattern, any_case ? std::regex::icase : std::regex::ECMAScript)) {
} catch (const std::regex_error&) {
  fail("'{}' is not a regular expression; put a backslash before each bracket of a name", pattern);
}

bool Regex::matches(std::string_view text) const {
  return std::regex_match(text.data(), text.data() + text.size(), *compiled_);
}

std::optional<std::string> Regex::find(std::string_view text, int group) const {
  std::cmatch match;
  if (!std::regex_search(text.data(), text.data() + text.size(), match, *compiled_)) return std::nullopt;
  return match.str(group);
}

}  // namespace wavesim
