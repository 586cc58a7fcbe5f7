// The logs of calls that hipBLASLt and rocBLAS write: a command of their bench program for each.

#include <unordered_map>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

constexpr std::string_view kProgramEnd = "-bench ";

/// What follows the program's name, if the line is a command with a GEMM's sizes.
std::string_view command_in(std::string_view line) {
  const std::size_t program = line.find(kProgramEnd);
  if (program == std::string_view::npos || line.find(" -k ", program) == std::string_view::npos) return {};
  return trim(line.substr(program + kProgramEnd.size()));
}

/// A command's options, as a header and one record. An option without a value is a flag that is set.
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
  return {Columns(std::move(names), ' '), std::move(values)};
}

void read_call(std::string_view command, Timing& row) {
  const auto [names, values] = options_of(command);
  const Cells cells(names, values);
  if (is_plain_gemm(cells)) {
    read_blas_problem(cells, row);
    read_bench_options(cells, row);
  } else {
    row.skipped = kNoPlainGemm;
  }
}

struct Calls {
  std::vector<Timing> rows;        ///< one for each distinct command
  std::vector<std::size_t> order;  ///< the row of each call
};

Calls find_calls(std::string_view text) {
  Calls calls;
  std::unordered_map<std::string_view, std::size_t> row_of;
  for_each_line(text, 1, [&](std::string_view line, int number) {
    const std::string_view command = command_in(line);
    if (command.empty()) return;
    const auto [entry, is_new] = row_of.try_emplace(command, calls.rows.size());
    if (is_new) {
      calls.rows.push_back(read_row(number, [&](Timing& row) { read_call(command, row); }));
    } else {
      ++calls.rows[entry->second].calls;
    }
    calls.order.push_back(entry->second);
  });
  return calls;
}

}  // namespace

std::optional<std::pair<Columns, CsvRecord>> last_command(std::string_view text) {
  std::string_view last;
  for_each_line(text, 1, [&](std::string_view line, int) {
    if (const std::string_view command = command_in(line); !command.empty()) last = command;
  });
  return last.empty() ? std::nullopt : std::optional(options_of(last));
}

std::vector<Timing> read_calls(std::string_view text) { return find_calls(text).rows; }

ProblemLog read_problem_log(const std::filesystem::path& path) {
  const Calls calls = find_calls(read_text(path));
  ProblemLog log;
  std::vector<std::size_t> problem_of;  // by row
  for (const Timing& row : calls.rows) {
    if (!row.fault.empty()) fail("{}:{}: {}", path.string(), row.line, row.fault);
    problem_of.push_back(log.problems.size());
    if (row.problem) log.problems.push_back(*row.problem);
  }
  for (const std::size_t row : calls.order) {
    if (calls.rows[row].problem) log.calls.push_back(problem_of[row]);
  }
  if (log.calls.empty()) {
    fail(
        "{}: holds no GEMM's hipblaslt-bench or rocblas-bench command; run the program with "
        "HIPBLASLT_LOG_MASK=32 or ROCBLAS_LAYER=2 and save what it logs",
        path.string());
  }
  return log;
}

}  // namespace wavesim::timings
