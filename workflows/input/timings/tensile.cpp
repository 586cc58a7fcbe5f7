// The Tensile client's two outputs: a line for each run, and a table with a column for each kernel.

#include <algorithm>

#include "support/error.h"
#include "support/text.h"
#include "workflows/input/timings/numerals.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

constexpr std::string_view kSkipped = "the Tensile client skipped it";

/// "(m,n,batch,k)", the order of Tensile's indices.
StatedProblem read_sizes(std::string_view cell) {
  std::vector<std::int64_t> sizes;
  if (cell.starts_with('(') && cell.ends_with(')')) {
    for (const std::string_view size : split(cell.substr(1, cell.size() - 2), ',')) {
      sizes.push_back(parse_integer(trim(size)).value_or(-1));
    }
  }
  if (sizes.size() != 4 || std::ranges::min(sizes) < 0) {
    fail("problem-sizes is '{}'; a GEMM has (m,n,batch,k)", cell.substr(0, 60));
  }
  return {{.m = sizes[0], .n = sizes[1], .k = sizes[3], .batch = sizes[2]}};
}

std::optional<double> result_under(const Cells& cells, std::string_view name) {
  const auto column = cells.columns().find(name);
  return column ? cells.result_at(*column) : std::nullopt;
}

void read_run(const Cells& cells, Timing& row) {
  if (const std::string& note = cells.text({"operation"}); to_lower(note).starts_with("solution skipped")) {
    row.kernel = trim(note.substr(note.find(':') + 1));
    row.skipped = kSkipped;
    return;
  }
  row.kernel = cells.text({"solution"});
  row.problem = read_sizes(cells.text({"problem-sizes"}));
  const std::string bias = to_lower(cells.text({"bias-type"}));
  row.problem->gemm.bias =
      !bias.empty() && bias != "none" && to_lower(row.kernel).find("bias") != std::string::npos;
  read_activation(cells, *row.problem);
  row.conditions.clock_mhz = result_under(cells, "clock-sys");
  const std::string& verdict = cells.text({"validation"});
  if (to_lower(verdict) != "failed" && to_lower(verdict) != "invalid")
    row.time_us = result_under(cells, "time-us");
  if (!row.time_us) row.skipped = fmt::format("the Tensile client has no valid time ({})", verdict);
}

/// The client prints "Rotating buffer set to: BYTES. Rotating num: N" above a problem's rows, for N more
/// copies of its buffers. Lines up to `earlier_run` belong to another run.
void read_rotations(const Sheet& sheet, int earlier_run, std::span<Timing> rows) {
  std::optional<double> copies;
  auto row = rows.begin();
  const auto visit = [&](std::string_view line, int number) {
    if (number <= earlier_run) return;
    if (const auto more = number_after(to_lower(line), "rotating num: ")) copies = *more + 1;
    if (row == rows.end() || row->line != number) return;
    if (copies) {
      row->conditions.rotating = true;
      row->rotation = {.copies = copies};
    }
    ++row;
  };
  for_each_line(sheet.preamble, sheet.line - static_cast<int>(std::ranges::count(sheet.preamble, '\n')),
                visit);
  for_each_line(sheet.body, sheet.line + 1, visit);
}

/// The row of the kernel whose rate, in GFLOPS, stands in `column`.
Timing read_rate(const Cells& record, std::size_t column, const std::string& kernel) {
  return read_record(record, [&](const Cells& cells, Timing& row) {
    row.kernel = kernel;
    const kernels::GemmProblem problem = {.m = cells.required_count({"SizeI"}),
                                          .n = cells.required_count({"SizeJ"}),
                                          .k = cells.required_count({"SizeL"}),
                                          .batch = cells.required_count({"SizeK"}),
                                          .lda = cells.count({"LDA"}),
                                          .ldb = cells.count({"LDB"}),
                                          .ldc = cells.count({"LDD", "LDC"})};
    row.problem = {problem};
    const auto gflops = cells.result_at(column);
    if (gflops && kernels::operations(problem) > 0) {
      row.time_us = kernels::operations(problem) / *gflops / 1e3;
    } else {
      row.skipped = kSkipped;
    }
  });
}

/// A row for each kernel's column, and one for the winner if it has no column.
void add_rates(const Cells& cells, std::vector<Timing>& rows) {
  const Columns& columns = cells.columns();
  for (std::size_t column = 0; column < columns.names().size(); ++column) {
    if (columns.keys()[column].find("cijk") == std::string::npos) continue;
    rows.push_back(read_rate(cells, column, columns.names()[column]));
  }
  const std::string& winner = cells.text({"WinnerName"});
  const auto rate = columns.find("WinnerGFlops");
  if (rate && !winner.empty() && !columns.has(winner)) rows.push_back(read_rate(cells, *rate, winner));
}

}  // namespace

bool is_tensile_header(const Columns& columns) {
  return columns.has("problem-sizes") && columns.has("time-us");
}

bool is_winners_header(const Columns& columns) { return columns.has("SizeI") && columns.has("TotalFlops"); }

std::vector<Timing> read_tensile_log(std::span<const Sheet> sheets) {
  std::vector<Timing> rows;
  for (const Sheet& sheet : sheets) {
    const std::size_t first = rows.size();
    for_each_record(sheet, [&](const Cells& record) {
      // The client also prints prose with lists of numbers, such as a tensor's sizes.
      if (!Numeral(record.text({"run"})).is_number() || record.text({"operation"}).empty()) return;
      rows.push_back(read_record(record, [&](const Cells& cells, Timing& row) {
        read_gpu(cells, sheet.banner, row);
        read_run(cells, row);
      }));
    });
    read_rotations(sheet, first == 0 ? 0 : rows[first - 1].line, std::span(rows).subspan(first));
  }
  return rows;
}

std::vector<Timing> read_tensile_winners(std::span<const Sheet> sheets) {
  std::vector<Timing> rows;
  for (const Sheet& sheet : sheets) {
    if (sheet.columns.has("GFlopsPerCU")) {
      fail("line {}: rates for each CU in use give no times; give the Tensile client's log, which has them",
           sheet.line);
    }
    for_each_record(sheet, [&](const Cells& cells) { add_rates(cells, rows); });
  }
  return rows;
}

}  // namespace wavesim::timings
