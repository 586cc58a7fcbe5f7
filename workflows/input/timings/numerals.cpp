#include "workflows/input/timings/numerals.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <string>

#include "support/text.h"

namespace wavesim::timings {

namespace {

/// What locales put between thousands, other than a point or comma: spaces that do not break, apostrophes.
constexpr std::string_view kOtherGroupMarks[] = {" ", "\u00a0", "\u202f", "\u2009", "'", "\u2019"};

bool groups_thousands(std::string_view whole, char mark) {
  if (whole.starts_with('-')) whole.remove_prefix(1);
  const auto groups = split(whole, mark);
  const auto is_full = [](std::string_view group) { return group.size() == 3; };
  return groups[0].size() <= 3 && parse_integer(groups[0]) > 0 &&
         std::all_of(groups.begin() + 1, groups.end(), is_full);
}

std::optional<double> read_with(std::string text, char decimal_mark, char group_mark) {
  for (const std::string_view other : kOtherGroupMarks)
    boost::replace_all(text, other, std::string{group_mark});
  if (text.find(group_mark) != std::string::npos) {
    const std::size_t fraction = text.find(decimal_mark);
    if (text.rfind(group_mark) > fraction || !groups_thousands(text.substr(0, fraction), group_mark)) {
      return std::nullopt;
    }
    std::erase(text, group_mark);
  }
  std::ranges::replace(text, decimal_mark, '.');
  return parse_number(text);
}

}  // namespace

Numeral::Numeral(std::string_view text) {
  if (text.find_first_of("0123456789+-.,") != 0) return;
  if (text.find_first_not_of("0123456789") == std::string_view::npos) {
    with_point = with_comma = parse_number(text);
    return;
  }
  with_point = read_with(std::string(text), '.', ',');
  with_comma = read_with(std::string(text), ',', '.');
}

std::optional<double> number_after(std::string_view text, std::string_view words) {
  const std::size_t found = text.find(words);
  if (found == std::string_view::npos) return std::nullopt;
  text.remove_prefix(found + words.size());
  return parse_number(text.substr(0, text.find_first_not_of("-0123456789.")));
}

}  // namespace wavesim::timings
