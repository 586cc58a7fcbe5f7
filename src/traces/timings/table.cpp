// Wavesim's own timing table: reading, printing and appending.

#include <algorithm>
#include <map>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "traces/timings/readers.h"

namespace wavesim::traces {

namespace {

const std::vector<std::string> kColumns = {"device", "m",       "n",      "k",         "batch",
                                           "lda",    "ldb",     "ldc",    "clock_mhz", "cache",
                                           "timer",  "time_us", "source", "kernel"};
const std::vector<std::string> kOptionalColumns = {"beta",     "init",  "spread", "type",
                                                   "out_type", "trans", "config"};

void read_conditions(const Cells& cells, Timing& row) {
  row.conditions.clock_mhz = cells.positive({"clock_mhz"});
  row.conditions.rotating = cells.choice({"cache"}, kCacheNames) == 1;
  row.conditions.timer = static_cast<Conditions::Timer>(cells.choice({"timer"}, kTimerNames).value_or(0));
  row.conditions.zero_data = to_lower(cells.text({"init"})).starts_with("zero");
}

void read_table_row(const Cells& cells, Timing& row) {
  row.device = to_lower(cells.text({"device"}));
  row.kernel = cells.text({"kernel"});
  row.config = cells.text({"config"});
  row.source = cells.text({"source"});
  const auto& all = cells.record().cells;
  const std::size_t width = cells.columns().names().size();
  if (all.size() > width && !std::all_of(all.begin() + width, all.end(), std::mem_fn(&std::string::empty))) {
    fail("has {} cells under a header of {}; put quotes around text that holds '{}'", all.size(), width,
         cells.columns().separator());
  }
  if (row.config.empty() || !cells.text({"m"}).empty()) row.problem = read_blas_problem(cells, row.skipped);
  read_conditions(cells, row);
  row.time_us = cells.positive({"time_us"});
  row.spread = cells.number({"spread"});
}

template <typename Number>
std::string cell_of(const std::optional<Number>& value) {
  if constexpr (std::is_floating_point_v<Number>) return value ? fmt::format("{:.7g}", *value) : "";
  return value ? fmt::format("{}", *value) : "";
}

std::map<std::string, std::string> cells_of(const Timing& row) {
  std::map<std::string, std::string> cells = {
      {"device", row.device},
      {"clock_mhz", cell_of(row.conditions.clock_mhz)},
      {"cache", kCacheNames[row.conditions.rotating ? 1 : 0]},
      {"timer", kTimerNames[static_cast<int>(row.conditions.timer)]},
      {"time_us", cell_of(row.time_us)},
      {"source", row.source},
      {"kernel", row.kernel},
      {"init", row.conditions.zero_data ? "zero" : ""},
      {"spread", cell_of(row.spread)},
      {"config", row.config},
  };
  if (!row.problem) return cells;
  const GemmProblem& p = row.problem->gemm;
  cells.insert({{"m", std::to_string(p.m)},
                {"n", std::to_string(p.n)},
                {"k", std::to_string(p.k)},
                {"batch", std::to_string(p.batch)},
                {"lda", cell_of(p.lda)},
                {"ldb", cell_of(p.ldb)},
                {"ldc", cell_of(p.ldc)},
                {"beta", p.beta == 0 ? "" : fmt::format("{}", p.beta)}});
  if (row.problem->has_types) {
    cells["type"] = name(p.type);
    cells["out_type"] = name(p.out_type);
  }
  if (row.problem->has_transposes) cells["trans"] = transpose_name(p);
  return cells;
}

/// The rows' lines under `columns`, which grows by whatever they need.
std::string lines_of(const std::vector<Timing>& rows, Columns& columns, const ExtraColumns& extra = {}) {
  std::vector<std::map<std::string, std::string>> filled;
  std::ranges::transform(rows, std::back_inserter(filled), cells_of);
  std::vector<std::string> names = columns.names();
  for (const auto* group : {&kColumns, &kOptionalColumns}) {
    for (const std::string& name : *group) {
      const bool used = std::ranges::any_of(filled, [&](auto& cells) { return !cells[name].empty(); });
      if (used && !columns.has(name)) names.push_back(name);
    }
  }
  names.insert(names.end(), extra.names.begin(), extra.names.end());
  for (std::size_t row = 0; row < extra.cells.size(); ++row) {
    for (std::size_t i = 0; i < extra.names.size(); ++i) filled[row][extra.names[i]] = extra.cells[row][i];
  }
  const bool decimal_comma = columns.decimal_mark() == ',';
  columns = Columns(names, columns.separator());
  std::string text;
  for (const auto& cells : filled) {
    std::vector<std::string> line(names.size());
    for (auto [name, cell] : cells) {
      if (decimal_comma && parse_number(cell)) std::ranges::replace(cell, '.', ',');
      if (const auto column = columns.find({name})) line[*column] = cell;
    }
    text += csv_line(line, columns.separator());
  }
  return text;
}

}  // namespace

bool is_table_header(const Columns& columns) {
  return (columns.has("m") && columns.has("n") && columns.has("k")) ||
         (columns.has("config") && (columns.has("device") || columns.has("time_us")));
}

std::vector<Timing> read_table(const Sheet& sheet) {
  Columns columns = sheet.columns;
  for (const std::string& name : kColumns) {
    const auto column = columns.find({name});
    if (column && std::ranges::count(columns.keys(), columns.keys()[*column]) > 1) {
      fail("line {}: the column '{}' appears twice; keep one", sheet.line, name);
    }
  }
  const auto records = parse_csv(sheet.body, columns.separator(), sheet.line);
  columns.learn_decimal_mark(records);
  std::vector<Timing> rows;
  for (const CsvRecord& record : records) {
    if (record.cells == columns.names() || record.cells[0].starts_with('#')) continue;
    rows.push_back(read_row(record.line, [&](Timing& row) { read_table_row({columns, record}, row); }));
  }
  return rows;
}

std::string table_text(const std::vector<Timing>& rows, const ExtraColumns& extra) {
  Columns columns(kColumns, ',');
  const std::string lines = lines_of(rows, columns, extra);
  return csv_line(columns.names()) + lines;
}

void append_to_table(const std::filesystem::path& path, const std::vector<Timing>& rows) {
  const std::string text = std::filesystem::is_regular_file(path) ? read_text(path) : "";
  if (trim(text).empty()) return write_file(path, table_text(rows));
  const auto sheet = find_sheet(text);
  if (!sheet || sheet->format != TimingFormat::table) {
    fail("{}: is not a timing table, so nothing was added; name another file", path.string());
  }
  Columns columns = sheet->columns;
  columns.learn_decimal_mark(parse_csv(sheet->body, columns.separator()));
  const std::string added = lines_of(rows, columns);
  std::string kept(sheet->body.substr(std::min(sheet->body.find('\n'), sheet->body.size() - 1) + 1));
  if (!kept.empty() && !kept.ends_with('\n')) kept += '\n';
  write_file(path,
             std::string(sheet->preamble) + csv_line(columns.names(), columns.separator()) + kept + added);
}

}  // namespace wavesim::traces
