// Wavesim's own timing table: reading, printing and appending.

#include <algorithm>
#include <map>
#include <utility>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

const std::vector<std::string> kColumns = {"device", "m",       "n",      "k",         "batch",
                                           "lda",    "ldb",     "ldc",    "clock_mhz", "cache",
                                           "timer",  "time_us", "source", "kernel"};
/// Written only where a row needs them.
const std::vector<std::string> kOptionalColumns = {
    "beta", "init",     "spread",   "type",         "out_type",     "trans",  "alpha",
    "bias", "stride_a", "stride_b", "stride_c",     "block_scaled", "splitK", "wgm",
    "CUs",  "name",     "family",   "measured_mhz", "config"};

models::Conditions read_conditions(const Cells& cells) {
  return {.timer = static_cast<models::Conditions::Timer>(
              cells.choice({"timer"}, models::kTimerNames).value_or(0)),
          .rotating = cells.choice({"cache"}, models::kCacheNames) == 1,
          .zero_data = to_lower(cells.text({"init"})).starts_with(models::kInitNames[1]),
          .clock_mhz = cells.positive({"clock_mhz"})};
}

void read_table_row(const Cells& cells, Timing& row) {
  read_gpu(cells, {}, row);
  row.kernel = cells.text({"kernel", "kernel_name"});
  row.config = cells.text({"config"});
  row.source = cells.text({"source"});
  row.name = cells.text({"name"});
  row.family = cells.text({"family"});
  row.measured_mhz = cells.positive({"measured_mhz"});
  if (row.config.empty() || !cells.text({"m"}).empty()) read_blas_problem(cells, row);
  // A log holds whatever ran, but each row of a table was asked for.
  if (!row.skipped.empty()) fail("{}; correct the row or remove it", std::exchange(row.skipped, ""));
  row.conditions = read_conditions(cells);
  if (cells.text({"cache"}).empty()) read_bench_options(cells, row);
  row.time_us = cells.positive({"time_us", "us"});
  row.spread = cells.number({"spread"});
}

void refuse_repeated_columns(const Sheet& sheet) {
  const std::vector<std::string>& keys = sheet.columns.keys();
  for (const auto* group : {&kColumns, &kOptionalColumns}) {
    for (const std::string& name : *group) {
      const auto column = sheet.columns.find(name);
      if (column && std::ranges::count(keys, keys[*column]) > 1) {
        fail("line {}: the column '{}' appears twice; keep one", sheet.line, name);
      }
    }
  }
}

/// A row's cells by the name of their column.
using NamedCells = std::map<std::string, std::string>;

template <typename Number>
std::string cell_of(const std::optional<Number>& value) {
  if constexpr (std::is_floating_point_v<Number>) return value ? fmt::format("{:.7g}", *value) : "";
  return value ? fmt::format("{}", *value) : "";
}

NamedCells cells_of(const Timing& row) {
  NamedCells cells = {
      {"device", row.device},
      {"clock_mhz", cell_of(row.conditions.clock_mhz)},
      {"cache", models::kCacheNames[row.conditions.rotating ? 1 : 0]},
      {"timer", models::kTimerNames[static_cast<int>(row.conditions.timer)]},
      {"time_us", cell_of(row.time_us)},
      {"source", row.source},
      {"kernel", row.kernel},
      {"init", row.conditions.zero_data ? models::kInitNames[1] : ""},
      {"spread", cell_of(row.spread)},
      {"name", row.name},
      {"family", row.family},
      {"measured_mhz", cell_of(row.measured_mhz)},
      {"config", row.config},
      {"CUs", cell_of(row.gpu.compute_units)},
  };
  // Without its sizes, a GEMM that these columns cannot describe does not read back as a plain one.
  if (!row.problem || !row.problem->unsupported.empty()) return cells;
  const kernels::GemmProblem& p = row.problem->gemm;
  cells.insert({{"m", std::to_string(p.m)},
                {"n", std::to_string(p.n)},
                {"k", std::to_string(p.k)},
                {"batch", std::to_string(p.batch)},
                {"lda", cell_of(p.lda)},
                {"ldb", cell_of(p.ldb)},
                {"ldc", cell_of(p.ldc)},
                {"stride_a", cell_of(p.stride_a)},
                {"stride_b", cell_of(p.stride_b)},
                {"stride_c", cell_of(p.stride_c)},
                {"alpha", p.alpha == 1 ? "" : fmt::format("{}", p.alpha)},
                {"beta", p.beta == 0 ? "" : fmt::format("{}", p.beta)},
                {"bias", p.bias ? "1" : ""},
                {"block_scaled", p.block_scaled ? "1" : ""},
                {"splitK", row.problem->split_k == 0 ? "" : std::to_string(row.problem->split_k)},
                {"wgm", row.problem->mapping == 0 ? "" : std::to_string(row.problem->mapping)}});
  if (row.problem->has_types) {
    cells["type"] = name(p.type);
    cells["out_type"] = name(p.out_type);
  }
  if (row.problem->has_transposes) cells["trans"] = kernels::transpose_name(p);
  return cells;
}

std::vector<NamedCells> cells_of(const std::vector<Timing>& rows) {
  std::vector<NamedCells> cells;
  cells.reserve(rows.size());
  for (const Timing& row : rows) cells.push_back(cells_of(row));
  return cells;
}

/// The header's names, and after them those that the rows need too.
std::vector<std::string> names_for(const std::vector<NamedCells>& rows, const Columns& header) {
  std::vector<std::string> names = header.names();
  for (const auto* group : {&kColumns, &kOptionalColumns}) {
    for (const std::string& name : *group) {
      const auto needs = [&](const NamedCells& cells) {
        return cells.contains(name) && !cells.at(name).empty();
      };
      if (!header.has(name) && std::ranges::any_of(rows, needs)) names.push_back(name);
    }
  }
  return names;
}

std::string lines_of(const std::vector<NamedCells>& rows, const Columns& columns) {
  std::string text;
  for (const NamedCells& cells : rows) {
    std::vector<std::string> line(columns.names().size());
    for (auto [name, cell] : cells) {
      if (cell.empty()) continue;
      if (parse_number(cell))
        std::ranges::replace(cell, '.', columns.decimal_mark().value_or(columns.usual_mark()));
      line[*columns.find(name)] = std::move(cell);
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

std::vector<Timing> read_table(std::span<const Sheet> sheets) {
  std::vector<Timing> rows;
  for (const Sheet& sheet : sheets) {
    refuse_repeated_columns(sheet);
    for_each_record(sheet, [&](const Cells& cells) { rows.push_back(read_record(cells, read_table_row)); });
  }
  return rows;
}

std::string table_text(const std::vector<Timing>& rows, const ExtraColumns& extra) {
  std::vector<NamedCells> cells = cells_of(rows);
  std::vector<std::string> names = names_for(cells, Columns(kColumns, ','));
  names.insert(names.end(), extra.names.begin(), extra.names.end());
  for (std::size_t row = 0; row < extra.cells.size(); ++row) {
    for (std::size_t i = 0; i < extra.names.size(); ++i) cells[row][extra.names[i]] = extra.cells[row][i];
  }
  return csv_line(names) + lines_of(cells, Columns(names, ','));
}

void append_to_table(const std::filesystem::path& path, const std::vector<Timing>& rows) {
  const std::string text = std::filesystem::is_regular_file(path) ? read_text(path) : "";
  if (trim(text).empty()) return write_file(path, table_text(rows));
  const std::vector<Sheet> sheets = find_sheets(text);
  if (sheets.empty() || sheets.back().format != TimingFormat::table) {
    fail("{}: is not a timing table, so nothing was added; name another file", path.string());
  }
  const Sheet& last = sheets.back();
  const std::vector<NamedCells> cells = cells_of(rows);
  Columns columns(names_for(cells, last.columns), last.columns.separator());
  columns.set_decimal_mark(last.columns.decimal_mark());
  std::string kept = text.substr(0, text.size() - last.header.size() - last.body.size());
  kept.append(csv_line(columns.names(), columns.separator())).append(last.body);
  if (!kept.ends_with('\n')) kept += '\n';
  write_file(path, kept + lines_of(cells, columns));
}

}  // namespace wavesim::timings
