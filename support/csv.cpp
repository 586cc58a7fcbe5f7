#include "support/csv.h"

#include <csv.h>

#include <algorithm>
#include <memory>

#include "support/error.h"
#include "support/text.h"

namespace wavesim {

namespace {

struct Collector {
  std::vector<CsvRecord> records;
  CsvRecord current;
  bool record_ended = false;
};

void add_cell(void* bytes, std::size_t size, void* context) {
  static_cast<Collector*>(context)->current.cells.emplace_back(trim({static_cast<char*>(bytes), size}));
}

void end_record(int /*terminator*/, void* context) {
  Collector& collector = *static_cast<Collector*>(context);
  if (!std::ranges::all_of(collector.current.cells, &std::string::empty)) {
    collector.records.push_back(std::move(collector.current));
  }
  collector.current = {};
  collector.record_ended = true;
}

}  // namespace

std::vector<CsvRecord> parse_csv(std::string_view text, char separator, int first_line) {
  csv_parser parser;
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> release(&parser, csv_free);
  csv_set_delim(&parser, separator);
  csv_set_space_func(&parser, [](unsigned char letter) -> int { return letter == ' '; });

  Collector collector;
  int number = first_line;
  for (const std::string_view line : split(text, '\n')) {
    if (collector.current.line == 0) collector.current.line = number;
    collector.record_ended = false;
    for (const std::string_view part : {line, std::string_view("\n")}) {
      csv_parse(&parser, part.data(), part.size(), add_cell, end_record, &collector);
    }
    ++number;
  }
  if (!collector.record_ended)
    fail("line {}: a quote never closes; add the closing quote", collector.current.line);
  return std::move(collector.records);
}

std::string csv_line(std::span<const std::string> cells, char separator) {
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += separator;
    const bool formula = cell.find_first_of("=+-@\t\r") == 0 && !parse_number(cell);
    const std::string text = formula ? "'" + cell : cell;
    if (text.find_first_of(std::string{'"', '\n', '\r', separator}) == std::string::npos) {
      line += text;
      continue;
    }
    std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
    csv_write(quoted.data(), quoted.size(), text.data(), text.size());
    line += quoted;
  }
  return line + '\n';
}

}  // namespace wavesim
