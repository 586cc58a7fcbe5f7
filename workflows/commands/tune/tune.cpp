#include "workflows/commands/tune/tune.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "workflows/commands/accuracy.h"
#include "workflows/input/input.h"
#include "workflows/input/table/row_device.h"
#include "workflows/input/table/table.h"

namespace wavesim::workflows {

// How results travel between the processes of a cluster.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ranked, kernel, details, schedule, time_us, tflops, mfma_utilization,
                                   config)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ranking, kernels, simulated, own_time_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tuning, line, problem, device, ranking, fault, error_percent, accuracy,
                                   baseline_us, verdict)

namespace {

/// What is taken for the error of a device that has not been compared with measurements.
constexpr double kAssumedErrorPercent = 15;

/// A table's own kernels are left out: its rows only say what to tune for.
std::vector<Case> cases_of(const TuneRequest& request) {
  const InputKind kind = kind_of(request.path);
  if (kind == InputKind::config) return {{.config = load_config(request.path, request.overrides)}};
  if (kind != InputKind::timings)
    fail("{}: tune needs a problem; give a config or a table", request.path.string());
  std::vector<Case> cases =
      load_cases({.path = request.path, .overrides = request.overrides, .default_kernel = true}).rows;
  for (Case& entry : cases) {
    if (!entry.config) continue;
    entry.config->kernel = {};
    if (auto& schedule = entry.config->schedule)
      schedule = {.seed = schedule->seed, .evaluations = schedule->evaluations};
  }
  return cases;
}

bool same_gemm(const kernels::Problem& a, const kernels::Problem& b) {
  const auto* x = std::get_if<kernels::GemmProblem>(&a);
  const auto* y = std::get_if<kernels::GemmProblem>(&b);
  const auto key = [](const kernels::GemmProblem& p) {
    return std::tuple(p.m, p.n, p.k, p.batch, p.type, p.out_type, p.trans_a, p.trans_b, p.row_major,
                      p.beta == 0);
  };
  return x != nullptr && y != nullptr && key(*x) == key(*y);
}

/// Finds the fastest measurement of the config's problem on its device.
const Case* find_baseline(const std::vector<Case>& measured, const Config& config) {
  const Case* best = nullptr;
  for (const Case& entry : measured) {
    if (!entry.config || !entry.config->problem || !entry.row.time_us ||
        entry.row.source == timings::kSimulatedSource)
      continue;
    if (!may_have_run_on(entry.row, entry.config->device, config.device) ||
        !same_gemm(*entry.config->problem, *config.problem))
      continue;
    if (best == nullptr || *entry.row.time_us < *best->row.time_us) best = &entry;
  }
  return best;
}

std::vector<Case> load_baseline(const std::filesystem::path& path, const models::Device& device) {
  const std::vector<timings::Timing> rows = timings::read_timings(path).rows;
  const bool names_device =
      std::ranges::any_of(rows, [](const timings::Timing& row) { return !row.device.empty(); });
  TableRequest request{.path = path, .default_kernel = true};
  if (!names_device) request.overrides.device = isa::name(device.target());
  return load_cases(request).rows;
}

Tuning::Verdict verdict_of(const Tuning& tuning) {
  const double error = (tuning.error_percent > 0 ? tuning.error_percent : kAssumedErrorPercent) / 100;
  const double change = tuning.ranking.kernels.front().time_us / tuning.baseline_us - 1;
  if (std::abs(change) <= error) return Tuning::Verdict::within_error;
  return change < 0 ? Tuning::Verdict::faster : Tuning::Verdict::slower;
}

Tuning tune_one(Config config, const std::vector<Case>& measured, const TuneRequest& request) {
  if (!config.launches.empty()) fail("tune generates its kernels; remove 'launch'");
  Tuning tuning{.problem = kernels::describe(*config.problem), .device = config.device.name()};
  // A fair race is timed in the same way: with the baseline's timer, buffers and data.
  const Case* baseline = find_baseline(measured, config);
  if (baseline != nullptr) {
    const std::optional<double> clock = config.conditions.clock_mhz;
    config.conditions = baseline->config->conditions;
    if (clock) config.conditions.clock_mhz = clock;
  }
  tuning.ranking = rank_kernels(config, request.kernels, request.progress);
  tuning.error_percent = config.device.calibration().error_percent.value_or(0);
  tuning.accuracy = accuracy_note(config.device, config.problem);
  if (baseline != nullptr) {
    tuning.baseline_us = *baseline->row.time_us;
    tuning.verdict = verdict_of(tuning);
  }
  return tuning;
}

Tuning tune_row(const Config& config, const std::vector<Case>& measured, const TuneRequest& request) {
  try {
    return tune_one(config, measured, request);
  } catch (const InputError& error) {
    if (!config.file.empty()) fail("{}: {}", config.file.string(), error.what());
    return {.problem = config.problem ? kernels::describe(*config.problem) : "", .fault = error.what()};
  }
}

}  // namespace

void tune(const TuneRequest& request, const std::function<void(const Tuning&)>& finished, Cluster* cluster) {
  const std::vector<Case> cases = cases_of(request);
  const auto first = std::ranges::find_if(cases, [](const Case& entry) { return entry.config.has_value(); });
  const std::vector<Case> measured = request.baseline && first != cases.end()
                                         ? load_baseline(*request.baseline, first->config->device)
                                         : std::vector<Case>();
  const int rank = cluster != nullptr ? cluster->rank() : 0;
  const int processes = cluster != nullptr ? cluster->size() : 1;

  std::map<std::string, Tuning> tuned;
  for (const Case& entry : cases) {
    Tuning tuning{.fault = entry.row.fault + entry.row.skipped};
    if (entry.config) {
      const int owner = static_cast<int>(tuned.size()) % processes;
      const auto [place, is_new] = tuned.try_emplace(to_json(*entry.config).dump());
      Tuning& result = place->second;
      if (is_new && owner == rank) {
        result = tune_row(*entry.config, measured, request);
        if (rank != 0) cluster->send(nlohmann::json(result).dump());
      } else if (is_new && rank == 0) {
        nlohmann::json::parse(cluster->receive(owner)).get_to(result);
      }
      tuning = result;
    }
    tuning.line = entry.row.line;
    if (rank == 0) finished(tuning);
  }
}

}  // namespace wavesim::workflows
