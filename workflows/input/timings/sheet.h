#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "workflows/input/timings/banner.h"
#include "workflows/input/timings/columns.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::timings {

/// The comma is last because it also stands within cells, as a decimal mark.
inline constexpr std::string_view kSeparators = "\t;|,";

/// A header and the lines up to the next. A file has several if its tool repeats the header, or if files were
/// joined.
struct Sheet {
  TimingFormat format = TimingFormat::table;
  Columns columns;
  Banner banner;              ///< the latest
  std::string_view preamble;  ///< the lines since the header before
  std::string_view header;    ///< with its line end
  std::string_view body;
  int line = 1;  ///< of the header
};

std::vector<Sheet> find_sheets(std::string_view text);

/// Calls `visit` with each record of the body that could be a row. Titles, units, rules, comments and the
/// prose of a log are left out, as are empty cells at the end of a record.
void for_each_record(const Sheet& sheet, const std::function<void(const Cells&)>& visit);

/// Calls `visit(line, number)` for each line, counting from `first`.
void for_each_line(std::string_view text, int first, const std::function<void(std::string_view, int)>& visit);

/// One line's cells. Logs mix CSV with prose, so a quote ends with its line.
CsvRecord parse_line(std::string_view line, char separator, int number);

}  // namespace wavesim::timings
