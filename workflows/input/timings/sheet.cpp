#include "workflows/input/timings/sheet.h"

#include <algorithm>
#include <map>
#include <utility>

#include "support/error.h"
#include "support/text.h"
#include "workflows/input/timings/numerals.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

/// Removes the first line from `text`, and returns it with its line end.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
  text.remove_prefix(line.size());
  return line;
}

/// Spreadsheets pad every line to the width of the longest.
void drop_padding(CsvRecord& record) {
  while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
}

bool is_number(std::string_view cell) { return Numeral(trim(cell)).is_number(); }

/// No header or banner has a cell that is a number, so this spares the rows a closer look.
bool is_row(std::string_view line, char separator) {
  return std::ranges::any_of(split(line, separator), is_number);
}

/// NumPy writes a header as "# m,n,k", but "# sorted by size, m, n, k" is none.
bool is_remark(std::string_view line) {
  if (!line.starts_with('#')) return false;
  return trim(line.substr(1, line.find_first_of(kSeparators) - 1)).find(' ') != std::string_view::npos;
}

std::optional<Sheet> sheet_headed_by(std::string_view line, int number) {
  for (const char separator : kSeparators) {
    if (line.find(separator) == std::string_view::npos) continue;
    Columns columns(parse_line(line, separator, number).cells, separator);
    if (const auto format = format_of(columns)) {
      return Sheet{.format = *format, .columns = std::move(columns), .header = line, .line = number};
    }
  }
  return std::nullopt;
}

/// The mark that the sheet's first numbers show, unless some show each.
std::optional<char> find_decimal_mark(const Sheet& sheet) {
  constexpr int kMostLines = 2000;
  bool points = false, commas = false;
  std::string_view rest = sheet.body;
  for (int number = 0; number < kMostLines && !rest.empty(); ++number) {
    for (const std::string& cell : parse_line(take_line(rest), sheet.columns.separator(), number).cells) {
      const Numeral numeral(cell);
      points |= numeral.with_point && !numeral.with_comma;
      commas |= numeral.with_comma && !numeral.with_point;
    }
  }
  if (points == commas) return std::nullopt;
  return points ? '.' : ',';
}

/// A bench log has a sheet for each row, so one whose own numbers show no mark takes that of a like sheet.
void settle_decimal_marks(std::vector<Sheet>& sheets) {
  std::map<char, std::optional<char>> by_separator;
  for (Sheet& sheet : sheets) {
    const auto mark = find_decimal_mark(sheet);
    sheet.columns.set_decimal_mark(mark);
    if (mark) by_separator.try_emplace(sheet.columns.separator(), mark);
  }
  for (Sheet& sheet : sheets) {
    if (!sheet.columns.decimal_mark())
      sheet.columns.set_decimal_mark(by_separator[sheet.columns.separator()]);
  }
}

/// A spreadsheet's errors, such as "#N/A" and "#REF!", start alike, and are a row's faults.
bool is_comment(const CsvRecord& record) {
  const std::string& first = record.cells.front();
  return first.starts_with('#') && first != "#N/A" && !first.ends_with('!') && !first.ends_with('?');
}

bool has_digit(const std::string& cell) { return cell.find_first_of("0123456789") != std::string::npos; }

}  // namespace

std::vector<Sheet> find_sheets(std::string_view text) {
  constexpr int kMaxPreambleLines = 100'000;
  std::vector<Sheet> sheets;
  Banner banner;
  std::string prose;          // since the latest header
  auto since = text.begin();  // the end of the latest header
  std::string_view rest = text;
  for (int number = 1; !rest.empty(); ++number) {
    if (sheets.empty() && number > kMaxPreambleLines) break;
    const std::string_view line = take_line(rest);
    if (!sheets.empty() && is_row(line, sheets.back().columns.separator())) continue;
    auto sheet = !sheets.empty() && is_remark(line) ? std::nullopt : sheet_headed_by(line, number);
    if (!sheet) {
      prose += line;
      continue;
    }
    banner.update(std::exchange(prose, ""));
    sheet->banner = banner;
    sheet->preamble = {since, line.begin()};
    since = rest.begin();
    if (!sheets.empty()) sheets.back().body = sheet->preamble;
    sheets.push_back(std::move(*sheet));
    sheets.back().body = rest;
  }
  settle_decimal_marks(sheets);
  return sheets;
}

void for_each_record(const Sheet& sheet, const std::function<void(const Cells&)>& visit) {
  const char separator = sheet.columns.separator();
  const auto visit_if = [&](CsvRecord record, auto marks_a_row) {
    drop_padding(record);
    if (std::ranges::none_of(record.cells, marks_a_row) || is_comment(record)) return;
    visit({sheet.columns, record});
  };
  if (sheet.format == TimingFormat::table) {  // whose cells may span lines, and need not be numbers
    for (CsvRecord& record : parse_csv(sheet.body, separator, sheet.line + 1))
      visit_if(std::move(record), has_digit);
  } else {
    for_each_line(sheet.body, sheet.line + 1, [&](std::string_view line, int number) {
      visit_if(parse_line(line, separator, number), is_number);
    });
  }
}

void for_each_line(std::string_view text, int first,
                   const std::function<void(std::string_view, int)>& visit) {
  for (int number = first; !text.empty(); ++number) visit(take_line(text), number);
}

CsvRecord parse_line(std::string_view line, char separator, int number) {
  std::vector<CsvRecord> records;
  try {
    records = parse_csv(line, separator, number);
  } catch (const InputError&) {
    std::string unquoted(line);
    std::erase(unquoted, '"');
    records = parse_csv(unquoted, separator, number);
  }
  return records.empty() ? CsvRecord{number} : std::move(records.front());
}

}  // namespace wavesim::timings
