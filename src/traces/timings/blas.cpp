// A GEMM in the terms of hipBLASLt and rocBLAS, and what their bench programs print.

#include <algorithm>

#include "support/error.h"
#include "support/text.h"
#include "traces/timings/readers.h"

namespace wavesim::traces {

namespace {

/// Returns why Wavesim generates no GEMM of these types, or "".
std::string read_types(const Cells& cells, StatedProblem& problem) {
  const std::string& a = cells.text({"type", "a_type", "precision", "r", "d_type"});
  const std::string& b = cells.text({"b_type"});
  const std::string& out = cells.text({"out_type", "d_type", "c_type"});
  if (a.empty()) return "";
  for (const std::string& word : {a, b, out}) {
    if (!word.empty() && !isa::find_data_type(word)) return fmt::format("Wavesim has no type '{}'", word);
  }
  const isa::DataType type = *isa::find_data_type(a);
  if (!b.empty() && isa::find_data_type(b) != type)
    return fmt::format("Wavesim generates no GEMM of {} by {}", a, b);
  problem.has_types = true;
  const bool xf32 = to_lower(cells.text({"compute_type"})).starts_with("xf32");
  problem.gemm.type = xf32 ? isa::DataType::xf32 : type;
  problem.gemm.out_type = out.empty() ? default_out_type(type) : *isa::find_data_type(out);
  return "";
}

void read_transposes(const Cells& cells, StatedProblem& problem) {
  const std::vector<std::string> letters = {"N", "T", "C"};
  const auto a = cells.choice({"transA", "transposeA"}, letters);
  const auto b = cells.choice({"transB", "transposeB"}, letters);
  const auto both = cells.choice({"trans"}, kTransposeNames);
  problem.has_transposes = both || (a && b);
  problem.gemm.trans_a = a > 0;
  problem.gemm.trans_b = b > 0;
  if (both) set_transposes(problem.gemm, *both);
}

void read_sizes(const Cells& cells, GemmProblem& p) {
  p.m = cells.required_count({"m"});
  p.n = cells.required_count({"n"});
  p.k = cells.required_count({"k"});
  p.batch = cells.count({"batch", "batch_count", "batch_size", "bs", "b"}).value_or(1);
  p.lda = cells.count({"lda"});
  p.ldb = cells.count({"ldb"});
  p.ldc = cells.count({"ldc"});
  if (p.batch <= 1) return;
  p.stride_a = cells.count({"stride_a"});
  p.stride_b = cells.count({"stride_b"});
  p.stride_c = cells.count({"stride_c"});
}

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

void read_bench_row(const Cells& cells, Timing& row) {
  // Bench programs print neither column, but people add them.
  row.device = to_lower(cells.text({"device"}));
  row.kernel = cells.text({"kernel", "kernel_name"});
  if (!has_gemm_sizes(cells.columns()) || !is_plain_gemm(cells)) {
    row.skipped = kNoPlainGemm;
    return;
  }
  read_blas_problem(cells, row);
  row.time_us = cells.positive({"us"});
  row.conditions.rotating = cells.flag({"rotating_buffer"});
  row.conditions.clock_mhz = logged_clock(cells);
}

/// A row's names stand below it. The solution's comes first, and has run-time options that the kernel's
/// lacks.
void name_kernels(const Sheet& sheet, std::span<Timing> rows) {
  for_each_line(sheet.body, sheet.line + 1, [&](std::string_view line, int number) {
    const std::string lower = to_lower(line);
    if (lower.find("--solution name:") == std::string::npos &&
        lower.find("--kernel name:") == std::string::npos)
      return;
    const auto below = std::ranges::upper_bound(rows, number, {}, &Timing::line);
    if (below == rows.begin() || !below[-1].kernel.empty()) return;
    const CsvRecord name = parse_line(line, sheet.columns.separator(), number);
    below[-1].kernel = trim(name.cells.front().substr(name.cells.front().find(':') + 1));
  });
}

}  // namespace

bool is_plain_gemm(const Cells& cells) {
  const std::string function = to_lower(cells.text({"function", "f"}));
  const bool is_gemm = function.find("gemm") != std::string::npos && !function.ends_with("gemmt");
  return (function.empty() || function == "matmul" || is_gemm) && !cells.flag({"grouped_gemm"});
}

void read_blas_problem(const Cells& cells, Timing& row) {
  StatedProblem problem;
  row.skipped = read_types(cells, problem);
  if (!row.skipped.empty()) return;
  read_transposes(cells, problem);
  read_sizes(cells, problem.gemm);
  problem.gemm.alpha = cells.number({"alpha"}).value_or(1);
  problem.gemm.beta = cells.number({"beta"}).value_or(0);
  problem.gemm.bias = cells.flag({"bias", "bias_vector"});
  row.problem = std::move(problem);
}

bool is_bench_header(const Columns& columns) {
  const bool of_rocblas = columns.has("rocblas-Gflops") || columns.has("rocblas-GB/s");
  return columns.has("us") && (of_rocblas || has_gemm_sizes(columns));
}

std::vector<Timing> read_bench_log(std::span<const Sheet> sheets) {
  std::vector<Timing> rows;
  for (const Sheet& sheet : sheets) {
    const std::size_t first = rows.size();
    for_each_record(sheet, [&](const Cells& cells) {
      // The script that ran the program may print numbers of its own between the runs.
      if (rows.size() > first && 2 * cells.record().cells.size() <= sheet.columns.names().size()) return;
      Timing& row = rows.emplace_back(read_record(cells, read_bench_row));
      if (row.device.empty()) row.device = sheet.device;
    });
    name_kernels(sheet, std::span(rows).subspan(first));
    // A search over solutions ends by printing its best once more.
    const bool is_winner = to_lower(sheet.preamble).find("winner:") != std::string::npos;
    if (is_winner && first > 0 && first < rows.size() && rows[first].problem == rows[first - 1].problem) {
      rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(first));
    }
  }
  return rows;
}

}  // namespace wavesim::traces
