#include "workflows/input/timings/columns.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "support/error.h"
#include "support/text.h"
#include "workflows/input/timings/numerals.h"

namespace wavesim::timings {

namespace {

bool is_ignored(unsigned char letter) { return std::isalnum(letter) == 0; }

std::string key_of(std::string_view name) {
  // hipblaslt-bench numbers its headers, as in "[0]:transA".
  if (const std::size_t end = name.find("]:"); end != std::string_view::npos) name.remove_prefix(end);
  std::string key = to_lower(name);
  for (const std::string_view micro : {"\u00b5", "\u03bc"}) boost::replace_all(key, micro, "u");
  std::erase_if(key, is_ignored);
  return key;
}

bool is_whole(std::optional<double> value) { return value && *value == std::floor(*value); }

}  // namespace

Columns::Columns(std::vector<std::string> names, char separator)
    : names_(std::move(names)), separator_(separator) {
  std::ranges::transform(names_, std::back_inserter(keys_), key_of);
}

std::optional<std::size_t> Columns::find(std::string_view name) const {
  std::string key = to_lower(name);
  std::erase_if(key, is_ignored);
  const auto found = std::ranges::find(keys_, key);
  if (found == keys_.end()) return std::nullopt;
  return found - keys_.begin();
}

std::size_t Cells::column_of(Aliases names) const {
  for (const std::string_view name : names) {
    if (const auto column = columns_.find(name); column && !at(*column).empty()) return *column;
  }
  return record_.cells.size();
}

const std::string& Cells::at(std::size_t column) const {
  static const std::string kEmpty;
  return column < record_.cells.size() ? record_.cells[column] : kEmpty;
}

void Cells::reject(std::size_t column, std::string_view remedy) const {
  fail("{:.40} is '{}'; {}", columns_.names()[column], at(column).substr(0, 40), remedy);
}

std::optional<double> Cells::number_at(std::size_t column) const {
  if (at(column).empty()) return std::nullopt;
  const Numeral numeral(at(column));
  if (!numeral.is_number()) reject(column, "write a number");
  if (!numeral.is_ambiguous()) return numeral.with_point ? numeral.with_point : numeral.with_comma;

  // Spreadsheets group digits only when told to, so the usual decimal mark is taken for one. The other may be
  // either.
  const char usual_mark = columns_.usual_mark();
  if (!columns_.decimal_mark() && at(column).find(usual_mark) == std::string::npos) {
    reject(column,
           fmt::format("it could be {} or {}, so write it with '{}' as the decimal mark and no grouping",
                       *numeral.with_point, *numeral.with_comma, usual_mark));
  }
  return columns_.decimal_mark().value_or(usual_mark) == '.' ? numeral.with_point : numeral.with_comma;
}

std::optional<double> Cells::positive(Aliases names) const {
  const std::size_t column = column_of(names);
  const auto value = number_at(column);
  if (value && *value <= 0) reject(column, "write a number above zero");
  return value;
}

std::optional<std::int64_t> Cells::count(Aliases names) const {
  constexpr double kLargest = 1e15;  // a double holds every whole number up to it
  const std::size_t column = column_of(names);
  if (at(column).empty()) return std::nullopt;
  const Numeral numeral(at(column));
  std::optional<double> value;
  if (is_whole(numeral.with_point) !=
      is_whole(numeral.with_comma)) {  // only one reading of "8,192" is a count
    value = is_whole(numeral.with_point) ? numeral.with_point : numeral.with_comma;
  } else if (numeral.is_ambiguous() && !columns_.decimal_mark()) {
    reject(column, fmt::format("it could be {} or {}, so write its digits alone", *numeral.with_point,
                               *numeral.with_comma));
  } else {
    value = number_at(column);
  }
  if (!is_whole(value) || *value < 0 || *value > kLargest) {
    reject(column, fmt::format("write a whole number from 0 to {:g}", kLargest));
  }
  return static_cast<std::int64_t>(*value);
}

std::int64_t Cells::required_count(Aliases names) const {
  const auto value = count(names);
  if (!value) fail("{} is empty; fill it in", *names.begin());
  return *value;
}

bool Cells::flag(Aliases names) const {
  const std::string word = to_lower(text(names));
  if (word == "true" || word == "yes") return true;
  if (word == "false" || word == "no" || word == "none") return false;
  return number(names).value_or(0) != 0;
}

std::optional<std::size_t> Cells::choice(Aliases names, const std::vector<std::string>& choices) const {
  const std::size_t column = column_of(names);
  if (at(column).empty()) return std::nullopt;
  const auto found = std::ranges::find(choices, to_lower(at(column)), to_lower);
  if (found == choices.end()) reject(column, suggest(at(column), choices));
  return found - choices.begin();
}

std::optional<double> Cells::result_at(std::size_t column) const {
  const std::string word = to_lower(at(column));
  if (word.ends_with("nan") || word.ends_with("inf")) return std::nullopt;
  const auto value = number_at(column);
  return value > 0 ? value : std::nullopt;
}

void Cells::refuse_extra_cells() const {
  if (record_.cells.size() <= columns_.names().size()) return;
  fail("has {} cells under a header of {}; put quotes around a cell that holds '{}'", record_.cells.size(),
       columns_.names().size(), columns_.separator());
}

}  // namespace wavesim::timings
