#include "workflows/input/table/profile_match.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/tensile_name.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/regex.h"

namespace wavesim::workflows {

namespace {

using timings::StatedProblem;
using timings::Timing;

/// How many workgroups the dispatch has for each tile of the problem, if its grid tells.
std::optional<double> workgroups_per_tile(const kernels::TensileName& name, const Timing& row,
                                          const kernels::GemmProblem& p) {
  const auto tile = name.parameters.find("MT");
  const bool stream_k = name.find({"SK"}) > 0;  // whose grid follows the chip, not the problem
  if (!row.workgroups || stream_k || tile == name.parameters.end() || tile->second.size() < 2)
    return std::nullopt;
  const auto along = [&](std::int64_t size, int axis) {
    return static_cast<double>(ceil_div(size, std::max<std::int64_t>(1, std::llround(tile->second[axis]))));
  };
  return static_cast<double>(*row.workgroups) /
         (along(p.m, 0) * along(p.n, 1) * static_cast<double>(p.batch));
}

/// Whether the kernel could have run the problem: by types, transposes and, if known, the size of its grid.
bool could_run(const kernels::TensileName& name, const Timing& row, const StatedProblem& stated) {
  constexpr int kMostParts = 1024;
  const kernels::GemmProblem& p = stated.gemm;
  const kernels::GemmProblem& own = name.problem;
  if (stated.has_types && (p.type != own.type || p.out_type != own.out_type)) return false;
  if (stated.has_transposes && (p.trans_a != own.trans_a || p.trans_b != own.trans_b)) return false;
  const auto parts = workgroups_per_tile(name, row, p);
  if (!parts) return true;
  const int split = stated.split_k > 0 ? stated.split_k : name.find({"GSU"}).value_or(0);
  // A kernel's name omits a split that is set at run time.
  return split > 0 ? parts == split : parts == std::floor(*parts) && parts <= kMostParts;
}

/// Gives a matched row the split of K that its grid shows, or skips it if its call cannot be generated.
void complete(Timing& row) {
  if (!row.problem) return;
  row.skipped = row.problem->unsupported;
  const auto parts = workgroups_per_tile(kernels::parse_tensile_name(row.kernel), row, row.problem->gemm);
  if (parts > 1) row.problem->split_k = static_cast<int>(*parts);
}

struct Gemm {
  std::size_t row = 0;
  kernels::TensileName name;
};

/// A dispatch of a GEMM.
struct Call {
  timings::Dispatch dispatch;
  const Gemm* gemm = nullptr;
};

std::vector<Call> calls_in_order(const std::vector<Timing>& rows, const std::vector<Gemm>& gemms) {
  std::vector<Call> calls;
  for (const Gemm& gemm : gemms) {
    for (const timings::Dispatch& dispatch : rows[gemm.row].dispatches) calls.push_back({dispatch, &gemm});
  }
  std::ranges::stable_sort(calls, {}, [](const Call& call) { return call.dispatch.id; });
  return calls;
}

/// A log of the same run has one call for each GEMM dispatch, in order.
bool is_same_run(const std::vector<Timing>& rows, const std::vector<Call>& calls,
                 const timings::ProblemLog& log) {
  return std::ranges::equal(calls, log.calls, [&](const Call& call, std::size_t logged) {
    return could_run(call.gemm->name, rows[call.gemm->row], log.problems[logged]);
  });
}

/// Splits each GEMM's row by the problems of its dispatches.
void match_in_order(std::vector<Timing>& rows, const std::vector<Call>& calls,
                    const timings::ProblemLog& log) {
  std::map<std::size_t, std::vector<Timing>> parts;  // by row
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const std::size_t row = calls[i].gemm->row;
    const StatedProblem& problem = log.problems[log.calls[i]];
    rows[row].dispatches.clear();
    std::vector<Timing>& own = parts[row];
    auto part = std::ranges::find(own, problem, &Timing::problem);
    if (part == own.end()) {
      part = own.insert(own.end(), rows[row]);
      part->problem = problem;
      part->calls = 0;
    }
    *part->time_us += (calls[i].dispatch.time_us - *part->time_us) / static_cast<double>(++part->calls);
  }
  for (const auto& [row, own] : parts) {
    rows[row] = own.front();
    rows.insert(rows.end(), own.begin() + 1, own.end());
  }
}

void match_by_shape(Timing& row, const kernels::TensileName& name, const std::vector<StatedProblem>& calls) {
  for (const StatedProblem& call : calls) {
    if (row.problem == call || !could_run(name, row, call)) continue;
    if (row.problem) {
      row.fault =
          fmt::format("could have run {} or {}; log the same run that was profiled, or keep one in the log",
                      describe(row.problem->gemm), describe(call.gemm));
      row.problem.reset();
      return;
    }
    row.problem = call;
  }
  if (!row.problem) row.fault = "no logged problem fits its types, transposes and grid; log the same run";
}

/// The rows of Tensile GEMMs. Any other kernel is skipped, unless the request's config stands for it.
std::vector<Gemm> find_gemms(std::vector<Timing>& rows, const TableRequest& request,
                             bool config_has_problem) {
  const Regex pattern = at_place("--match", [&] {
    return Regex(request.kernel_pattern.empty() ? "^wavesim_" : request.kernel_pattern);
  });
  constexpr std::size_t kMostMatched = 2000;  // std::regex recurses by character
  std::vector<Gemm> gemms;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Timing& row = rows[i];
    if (!row.fault.empty() || !row.skipped.empty()) continue;
    if (config_has_problem && pattern.find(row.kernel.substr(0, kMostMatched))) continue;
    if (!kernels::is_tensile_gemm(row.kernel)) {
      row.skipped = "not a Tensile GEMM";
      continue;
    }
    try {
      gemms.push_back({i, kernels::parse_tensile_name(row.kernel)});
    } catch (const InputError& error) {
      row.skipped = error.what();
    }
  }
  return gemms;
}

}  // namespace

void match_problems(timings::TimingFile& profile, const TableRequest& request, bool config_has_problem) {
  std::vector<Timing>& rows = profile.rows;
  const std::vector<Gemm> gemms = find_gemms(rows, request, config_has_problem);
  if (request.problems) {
    const timings::ProblemLog log = timings::read_problem_log(*request.problems);
    if (const auto calls = calls_in_order(rows, gemms); is_same_run(rows, calls, log)) {
      match_in_order(rows, calls, log);
    } else {
      for (const Gemm& gemm : gemms) match_by_shape(rows[gemm.row], gemm.name, log.problems);
    }
    std::ranges::for_each(rows, complete);
  } else if (config_has_problem) {
    for (const Gemm& gemm : gemms) rows[gemm.row].skipped = "its problem is unknown without --problems";
  } else if (!gemms.empty()) {
    fail(
        "{}: this profile gives the kernels but not their problems; "
        "run the program with HIPBLASLT_LOG_MASK=32 and add --problems LOG",
        profile.path);
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Timing& row) { return row.time_us.value_or(0) * row.calls; });
}

}  // namespace wavesim::workflows
