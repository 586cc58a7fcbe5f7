#include "workflows/commands/tune/tune.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "cli/rows.h"
#include "support/csv.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/results/labels.h"
#include "workflows/results/results.h"
#include "workflows/results/saved_tuning.h"

namespace wavesim::cli {

namespace {

using workflows::Ranked;
using workflows::Tuning;

constexpr std::size_t kShown = 10;

std::string with_error(const Tuning& tuning, double time_us) {
  if (tuning.error_percent == 0) return short_number(time_us);
  return fmt::format("{} +- {}", short_number(time_us), short_number(time_us * tuning.error_percent / 100));
}

/// An output that ends in .json names the best config, any other a folder. The rest are named after the best.
std::vector<std::string> save(const Tuning& tuning, const Arguments& arguments) {
  if (arguments.output.empty() && !arguments.top) return {};
  std::filesystem::path best = arguments.output.empty() ? "tuned" : arguments.output;
  if (to_lower(best.extension().string()) != ".json") best /= "best.json";
  std::filesystem::create_directories(std::filesystem::absolute(best).parent_path());
  const std::string line = tuning.line > 0 ? fmt::format("-line{}", tuning.line) : "";
  const std::size_t count = std::min<std::size_t>(arguments.top.value_or(1), tuning.ranking.kernels.size());
  std::vector<std::string> files;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string rank = i > 0 ? fmt::format("-{}", i + 1) : "";
    files.push_back(best.parent_path() /
                    fmt::format("{}{}{}{}", best.stem().string(), line, rank, best.extension().string()));
    protect_inputs(arguments, files.back());
    write_file(files.back(), tuning.ranking.kernels[i].config);
  }
  return files;
}

void print_ranking(const Tuning& tuning, const std::vector<std::string>& files, bool has_baseline) {
  const workflows::Ranking& ranking = tuning.ranking;
  fmt::print("{} on {}: {} kernels simulated\n\n", tuning.problem, tuning.device, ranking.simulated);
  Table table({">rank", ">time (us)", ">TFLOPS", ">MFMA use", "kernel", "", "schedule"});
  int rank = 0;
  for (const Ranked& kernel : ranking.kernels) {
    table.add({std::to_string(++rank), with_error(tuning, kernel.time_us), short_number(kernel.tflops),
               percent(kernel.mfma_utilization), kernel.kernel, kernel.details, kernel.schedule});
  }
  table.print();
  fmt::print("\n");
  const double best = ranking.kernels.front().time_us;
  if (ranking.own_time_us > 0) {
    print_field("config",
                fmt::format("takes {} us as it stands; the pick takes {} less",
                            short_number(ranking.own_time_us), percent(1 - best / ranking.own_time_us)));
  }
  if (tuning.baseline_us > 0) {
    print_field("baseline", fmt::format("measured {} us; the pick's simulated time is {}: {}",
                                        short_number(tuning.baseline_us),
                                        signed_percent(best / tuning.baseline_us - 1), verdict_of(tuning)));
  } else if (has_baseline) {
    print_field("baseline", "has no time for this problem on this kind of device");
  }
  print_field("accuracy", tuning.accuracy);
  if (!files.empty()) print_field("saved", join(files, " "));
}

void print_row(const Tuning& tuning) {
  if (!tuning.fault.empty()) return;
  const Ranked& best = tuning.ranking.kernels.front();
  const std::string baseline =
      tuning.baseline_us > 0
          ? fmt::format("; baseline {} us: {}", short_number(tuning.baseline_us), verdict_of(tuning))
          : "";
  fmt::print("line {}: {}: {} us, {} TFLOPS with {}{}\n", tuning.line, tuning.problem,
             with_error(tuning, best.time_us), short_number(best.tflops), best.kernel, baseline);
}

void print_csv(const Tuning& tuning, std::size_t count, bool first) {
  const auto print = [](const std::vector<std::string>& cells) { fmt::print("{}", csv_line(cells)); };
  const auto number = [](double value) { return value > 0 ? fmt::format("{:.7g}", value) : ""; };
  if (first) {
    print({"line", "device", "problem", "rank", "time_us", "error_percent", "tflops", "baseline_us",
           "verdict", "source", "config", "note"});
  }
  const std::string line = std::to_string(tuning.line);
  if (!tuning.fault.empty())
    print({line, tuning.device, tuning.problem, "", "", "", "", "", "", "", "", tuning.fault});
  for (std::size_t i = 0; i < std::min(count, tuning.ranking.kernels.size()); ++i) {
    const Ranked& kernel = tuning.ranking.kernels[i];
    print({line, tuning.device, tuning.problem, std::to_string(i + 1), number(kernel.time_us),
           number(tuning.error_percent), number(kernel.tflops), number(tuning.baseline_us),
           i == 0 ? verdict_of(tuning) : "", "simulated", workflows::config_line(kernel.config), ""});
  }
}

}  // namespace

int run_tune(const Arguments& arguments) {
  const std::string& path = arguments.inputs[0];
  const bool is_table = workflows::kind_of(path) == workflows::InputKind::timings;
  const std::size_t top = arguments.top.value_or(1);
  const std::unique_ptr<workflows::Cluster> cluster = workflows::join_cluster();
  const bool prints = cluster == nullptr || cluster->rank() == 0;
  workflows::TuneRequest request{path, overrides_of(arguments), is_table ? top : std::max(top, kShown)};
  if (!arguments.baseline.empty()) request.baseline = arguments.baseline;
  if (prints) request.progress = progress_printer();

  std::vector<workflows::Case> cases;
  if (is_table && prints && !arguments.csv) {
    cases =
        workflows::load_cases({.path = path, .overrides = request.overrides, .default_kernel = true}).rows;
    if (!arguments.json) print_devices(cases);
  }

  std::vector<workflows::SavedTuning> rows;
  int status = 0;
  const auto finished = [&](const Tuning& tuning) {
    const std::vector<std::string> files = save(tuning, arguments);
    if (!tuning.fault.empty()) {
      print_error(fmt::format("{}:{}: {}", path, tuning.line, tuning.fault));
      status = 1;
    }
    if (arguments.csv) {
      print_csv(tuning, request.kernels, rows.empty());
    } else if (!arguments.json && is_table) {
      print_row(tuning);
    } else if (!arguments.json) {
      print_ranking(tuning, files, request.baseline.has_value());
    }
    flush_results();
    rows.push_back({tuning, files});
  };
  workflows::tune(request, finished, cluster.get());
  if (arguments.json && prints)
    print_json(is_table ? workflows::table_tuning_json(cases, rows) : workflows::tuning_json(rows.at(0)));
  return status;
}

}  // namespace wavesim::cli
