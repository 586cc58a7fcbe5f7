// What hipBLASLt and rocBLAS print: the output of their bench programs, and their logs of calls.

#include <algorithm>
#include <map>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "traces/timings/readers.h"

namespace wavesim::traces {

namespace {

bool is_set(const std::string& cell) { return !cell.empty() && cell != "0" && to_lower(cell) != "false"; }

void read_types(const Cells& cells, StatedProblem& problem, std::string& skipped) {
  const std::string in = cells.text({"type", "a_type", "precision", "r", "d_type"});
  if (in.empty()) return;
  const std::string out = cells.text({"out_type", "d_type", "c_type"});
  const auto type = isa::find_data_type(in);
  const auto out_type = out.empty() ? type : isa::find_data_type(out);
  const std::string other = cells.text({"b_type"});
  if (!type || !out_type || (!other.empty() && isa::find_data_type(other) != type)) {
    skipped = fmt::format("Wavesim generates no GEMM of {} by {}", in, other.empty() ? in : other);
    return;
  }
  problem.has_types = true;
  problem.gemm.type = cells.text({"compute_type"}).starts_with("xf32") ? isa::DataType::xf32 : *type;
  problem.gemm.out_type = out.empty() ? default_out_type(*type) : *out_type;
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

/// The slowest XCD decides when a kernel ends.
std::optional<double> logged_clock(const Cells& cells) {
  std::optional<double> lowest;
  for (const std::string& key : cells.columns().keys()) {
    if (key != "lowestavgfreq" && !key.starts_with("avgfreq")) continue;
    const auto clock = cells.number({key});
    if (clock > 0 && (!lowest || clock < lowest)) lowest = clock;
  }
  return lowest;
}

void read_bench_row(const Cells& cells, Timing& row) {
  const std::string function = cells.text({"function"});
  if (is_set(cells.text({"grouped_gemm"})) ||
      (!function.empty() && function.find("gemm") == std::string::npos)) {
    row.skipped = "not a plain GEMM";
    return;
  }
  row.problem = read_blas_problem(cells, row.skipped);
  row.time_us = cells.positive({"us"});
  row.conditions.rotating = is_set(cells.text({"rotating_buffer"}));
  row.conditions.clock_mhz = logged_clock(cells);
}

/// A bench command's options, as a header and one record.
std::pair<Columns, CsvRecord> options_of(std::string_view command) {
  std::vector<std::string> names;
  CsvRecord values;
  for (const std::string_view word : split(command, ' ')) {
    if (word.starts_with('-') && !parse_number(word)) {
      names.emplace_back(word);
      values.cells.emplace_back("1");
    } else if (!word.empty() && !names.empty()) {
      values.cells.back() = word;
    }
  }
  return {Columns(names, ' '), values};
}

void for_each_call(std::string_view text, int number,
                   const std::function<void(std::string_view, Timing)>& visit) {
  for (const std::string_view line : split(text, '\n')) {
    const int current = number++;
    if (!is_logged_call(line)) continue;
    const std::string_view command = trim(line.substr(line.find("-bench ") + 7));
    const auto options = options_of(command);
    const Cells cells(options.first, options.second);
    const std::string function = cells.text({"f"});
    if (!function.empty() && !function.starts_with("gemm")) continue;
    visit(command,
          read_row(current, [&](Timing& row) { row.problem = read_blas_problem(cells, row.skipped); }));
  }
}

}  // namespace

std::optional<StatedProblem> read_blas_problem(const Cells& cells, std::string& skipped) {
  StatedProblem problem;
  read_types(cells, problem, skipped);
  if (!skipped.empty()) return std::nullopt;
  read_transposes(cells, problem);
  GemmProblem& p = problem.gemm;
  p.m = cells.required_count({"m"});
  p.n = cells.required_count({"n"});
  p.k = cells.required_count({"k"});
  p.batch = cells.count({"batch", "batch_count"}).value_or(1);
  p.alpha = cells.number({"alpha"}).value_or(1);
  p.beta = cells.number({"beta"}).value_or(0);
  p.bias = is_set(cells.text({"bias_vector"}));
  p.lda = cells.count({"lda"});
  p.ldb = cells.count({"ldb"});
  p.ldc = cells.count({"ldc"});
  if (p.batch > 1) {
    p.stride_a = cells.count({"stride_a"});
    p.stride_b = cells.count({"stride_b"});
    p.stride_c = cells.count({"stride_c"});
  }
  return problem;
}

std::string device_in_banner(std::string_view text) {
  const std::string lower = to_lower(text);
  for (const std::string_view lead : {"instinct mi", "gfx9"}) {
    const std::size_t at = lower.find(lead);
    if (at == std::string::npos) continue;
    const std::size_t begin = at + lead.rfind(' ') + 1;
    return lower.substr(begin,
                        lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789", begin) - begin);
  }
  return "";
}

bool is_bench_header(const Columns& columns) {
  return columns.has("us") && columns.has("m") && columns.has("transB");
}

std::vector<Timing> read_bench_log(const Sheet& sheet) {
  const std::string device = device_in_banner(sheet.preamble);
  std::vector<Timing> rows;
  std::optional<Columns> header;  // set while the line of values is due
  bool winner = false;            // "Winner:" repeats the best of the rows above it
  bool naming = false;
  for_each_line(sheet, [&](const CsvRecord& record) {
    std::vector<std::string> names = record.cells;
    if (names[0].starts_with('[')) names[0].erase(0, names[0].find(':') + 1);
    const std::string first = to_lower(record.cells[0]);
    if (Columns columns(names, sheet.columns.separator()); is_bench_header(columns)) {
      if (!std::exchange(winner, false)) header = std::move(columns);
      naming = false;
    } else if (header && record.cells.size() > 1 &&
               (!naming || record.cells.size() == header->names().size())) {
      rows.push_back(read_row(record.line, [&](Timing& row) { read_bench_row({*header, record}, row); }));
      rows.back().device = device;
      naming = true;
    } else if (first.starts_with("winner:")) {
      winner = true;
      header.reset();
    } else if (naming && (first.starts_with("--solution name:") || first.starts_with("--kernel name:"))) {
      // The solution's name comes first, and has the run-time options that the kernel's lacks.
      if (rows.back().kernel.empty()) rows.back().kernel = trim(record.cells[0].substr(first.find(':') + 1));
    }
  });
  return rows;
}

bool is_logged_call(std::string_view line) {
  return line.find("-bench ") != std::string_view::npos && line.find(" -k ") != std::string_view::npos;
}

std::vector<Timing> read_calls(const Sheet& sheet) {
  std::vector<Timing> rows;
  std::map<std::string_view, std::size_t> first_of;
  for_each_call(sheet.body, sheet.line, [&](std::string_view command, Timing row) {
    const auto [first, is_new] = first_of.try_emplace(command, rows.size());
    if (is_new) {
      rows.push_back(std::move(row));
    } else {
      ++rows[first->second].calls;
    }
  });
  return rows;
}

std::vector<StatedProblem> read_problem_log(const std::filesystem::path& path) {
  std::vector<StatedProblem> problems;
  for_each_call(read_text(path), 1, [&](std::string_view /*command*/, const Timing& row) {
    if (!row.fault.empty()) fail("{}:{}: {}", path.string(), row.line, row.fault);
    if (row.problem) problems.push_back(*row.problem);
  });
  if (problems.empty()) {
    fail(
        "{}: holds no hipblaslt-bench or rocblas-bench command; run the program with HIPBLASLT_LOG_MASK=32 "
        "or ROCBLAS_LAYER=2 and save what it logs",
        path.string());
  }
  return problems;
}

}  // namespace wavesim::traces
