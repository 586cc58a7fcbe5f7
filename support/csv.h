#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wavesim {

struct CsvRecord {
  int line = 0;
  std::vector<std::string> cells;  ///< without surrounding spaces
};

/// Every record with a cell that is not empty. Throws InputError for a quote that never closes.
std::vector<CsvRecord> parse_csv(std::string_view text, char separator, int first_line = 1);

/// One line, with its "\n". Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string csv_line(std::span<const std::string> cells, char separator = ',');

}  // namespace wavesim
