// What hipblaslt-bench and rocblas-bench print, and hipblaslt-bench's tuning file.

#include <algorithm>

#include "support/error.h"
#include "support/text.h"
#include "workflows/input/timings/numerals.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

/// The slowest XCD decides when a kernel ends.
std::optional<double> logged_clock(const Cells& cells) {
  std::optional<double> lowest;
  const std::vector<std::string>& keys = cells.columns().keys();
  for (std::size_t column = 0; column < keys.size(); ++column) {
    if (keys[column] != "lowestavgfreq" && !keys[column].starts_with("avgfreq")) continue;
    const auto clock = cells.result_at(column);
    if (clock && (!lowest || clock < lowest)) lowest = clock;
  }
  return lowest;
}

bool has_gemm_sizes(const Columns& columns) {
  return columns.has("m") && columns.has("k") && columns.has("transB");
}

/// What stands above a run's first header, and holds for all of its solutions.
struct Preamble {
  std::optional<std::pair<Columns, CsvRecord>> command;  ///< if the log echoes it
  std::optional<double> copies;                          ///< of the rotating buffers

  void update(std::string_view text) {
    if (auto options = last_command(text)) command = std::move(options);
    for_each_line(to_lower(text), 1, [&](std::string_view line, int) {
      if (const auto count = number_after(line, "needed block count: ")) copies = count;
    });
  }

  /// Adds to a row that has been read. A command for other sizes is that of an earlier run.
  void apply(Timing& row) const {
    if (command && row.problem) {
      const Cells options(command->first, command->second);
      const kernels::GemmProblem& p = row.problem->gemm;
      const auto states = [&](std::string_view name, std::int64_t size) {
        return parse_integer(options.text({name})) == size;
      };
      if (states("m", p.m) && states("n", p.n) && states("k", p.k)) read_bench_options(options, row);
    }
    if (row.rotation && copies) row.rotation->copies = copies;
  }
};

void read_bench_row(const Cells& cells, Timing& row) {
  row.kernel = cells.text({"kernel", "kernel_name"});
  if (!has_gemm_sizes(cells.columns()) || !is_plain_gemm(cells)) {
    row.skipped = kNoPlainGemm;
    return;
  }
  read_blas_problem(cells, row);
  read_bench_options(cells, row);
  row.time_us = cells.positive({"us"});
  if (const auto column = cells.columns().find("cv")) row.spread = cells.result_at(*column);
  row.conditions.clock_mhz = logged_clock(cells);
}

/// A row's names stand below it. The solution's comes first, and has run-time options that the kernel's
/// lacks. A remark after it, "(Custom tuning: GSU: 2, WGM: 4)", only repeats the row's splitK and wgm.
void name_kernels(const Sheet& sheet, std::span<Timing> rows) {
  for_each_line(sheet.body, sheet.line + 1, [&](std::string_view line, int number) {
    const std::string lower = to_lower(line);
    if (!contains(lower, "--solution name:") && !contains(lower, "--kernel name:")) return;
    const auto below = std::ranges::upper_bound(rows, number, {}, &Timing::line);
    if (below == rows.begin() || !below[-1].kernel.empty()) return;
    const std::string cell = parse_line(line, sheet.columns.separator(), number).cells.front();
    const std::string name = cell.substr(cell.find(':') + 1);
    below[-1].kernel = trim(std::string_view(name).substr(0, name.find(" (")));
  });
}

bool same_gemm(const Timing& a, const Timing& b) {
  return a.problem && b.problem ? a.problem->gemm == b.problem->gemm : a.problem == b.problem;
}

}  // namespace

bool is_bench_header(const Columns& columns) {
  const bool of_rocblas = columns.has("rocblas-Gflops") || columns.has("rocblas-GB/s");
  return columns.has("us") && (of_rocblas || has_gemm_sizes(columns));
}

std::vector<Timing> read_bench_log(std::span<const Sheet> sheets) {
  std::vector<Timing> rows;
  Preamble preamble;
  for (const Sheet& sheet : sheets) {
    const std::size_t first = rows.size();
    preamble.update(sheet.preamble);
    for_each_record(sheet, [&](const Cells& record) {
      // The script that ran the program may print numbers of its own between the runs.
      if (rows.size() > first && 2 * record.record().cells.size() <= sheet.columns.names().size()) return;
      rows.push_back(read_record(record, [&](const Cells& cells, Timing& row) {
        read_gpu(cells, sheet.banner, row);
        read_bench_row(cells, row);
        preamble.apply(row);
      }));
    });
    name_kernels(sheet, std::span(rows).subspan(first));
    // A search over solutions ends by printing its best once more.
    const bool is_winner = to_lower(sheet.preamble).find("winner:") != std::string::npos;
    if (is_winner && first > 0 && first < rows.size() && same_gemm(rows[first], rows[first - 1])) {
      rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(first));
    }
  }
  return rows;
}

}  // namespace wavesim::timings
