#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/csv.h"

namespace wavesim::timings {

/// A column's names, in order of preference.
using Aliases = std::initializer_list<std::string_view>;

/// A header row. Names match on their letters and digits alone, so "Time (µs)" is "time_us".
class Columns {
 public:
  Columns(std::vector<std::string> names, char separator);

  std::optional<std::size_t> find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name).has_value(); }
  const std::vector<std::string>& names() const { return names_; }
  /// The names as they are matched: their letters and digits, in lower case.
  const std::vector<std::string>& keys() const { return keys_; }
  char separator() const { return separator_; }

  /// '.' or ',', where the numbers under the header tell.
  std::optional<char> decimal_mark() const { return decimal_mark_; }
  /// Spreadsheets separate cells by semicolons where the comma is the decimal mark.
  char usual_mark() const { return separator_ == ';' ? ',' : '.'; }
  void set_decimal_mark(std::optional<char> mark) { decimal_mark_ = mark; }

 private:
  std::vector<std::string> names_;
  std::vector<std::string> keys_;
  char separator_;
  std::optional<char> decimal_mark_;
};

/// A record read by column name, from the first alias whose cell is filled. An empty cell is an absent one;
/// a malformed one throws InputError.
class Cells {
 public:
  Cells(const Columns& columns, const CsvRecord& record) : columns_(columns), record_(record) {}

  const std::string& text(Aliases names) const { return at(column_of(names)); }
  std::optional<double> number(Aliases names) const { return number_at(column_of(names)); }
  std::optional<double> positive(Aliases names) const;
  std::optional<std::int64_t> count(Aliases names) const;
  std::int64_t required_count(Aliases names) const;
  /// Whether the cell is "true", "yes" or a number other than zero.
  bool flag(Aliases names) const;
  /// The index of the cell among `choices`, in any letter case.
  std::optional<std::size_t> choice(Aliases names, const std::vector<std::string>& choices) const;
  /// For a tool's result, which is NaN or not above zero where the tool has none.
  std::optional<double> result_at(std::size_t column) const;

  /// A separator within a cell shifts the later ones, and would have them read under the wrong names.
  void refuse_extra_cells() const;

  const Columns& columns() const { return columns_; }
  const CsvRecord& record() const { return record_; }

 private:
  /// Past the last cell if none of them is filled.
  std::size_t column_of(Aliases names) const;
  const std::string& at(std::size_t column) const;
  std::optional<double> number_at(std::size_t column) const;
  [[noreturn]] void reject(std::size_t column, std::string_view remedy) const;

  const Columns& columns_;
  const CsvRecord& record_;
};

}  // namespace wavesim::timings
