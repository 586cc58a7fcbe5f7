#include "workflows/measure.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "support/error.h"
#include "support/text.h"
#include "workflows/results/results.h"

namespace wavesim::cli {
namespace {

std::size_t choice(const char* option, const std::string& word, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, to_lower(word));
  if (found == choices.end()) fail("{}: '{}' is unknown; {}", option, word, suggest(word, choices));
  return found - choices.begin();
}

workflows::MeasureRequest request_of(const Arguments& arguments) {
  workflows::MeasureRequest request{.configs = {arguments.inputs.begin(), arguments.inputs.end()},
                                    .overrides = overrides_of(arguments),
                                    .probes = arguments.probes,
                                    .progress = progress_printer()};
  if (!arguments.output.empty()) request.table = arguments.output;
  kernels::hip::Settings& settings = request.settings;
  settings.gpu = arguments.gpu.value_or(settings.gpu);
  settings.iterations = arguments.iterations.value_or(settings.iterations);
  settings.samples = arguments.samples.value_or(settings.samples);
  settings.warmup_ms = arguments.warmup_ms.value_or(settings.warmup_ms);
  settings.rotating_mb = arguments.rotating_mib.value_or(settings.rotating_mb);
  if (!arguments.init.empty()) {
    const auto& names = kernels::hip::kInitializationNames;
    request.initialization = static_cast<kernels::hip::Initialization>(
        choice("--init", arguments.init, {names.begin(), names.end()}));
  }
  const std::vector<std::string> operands = {"a", "b", "c", "d"};
  for (const std::string& operand : arguments.uncached)
    request.uncached.push_back(operands[choice("--uncached", operand, operands)]);
  return request;
}

void print(const std::vector<workflows::Measured>& results) {
  Table table({"problem", ">time us", ">spread", ">MHz", ">TFLOPS", ""});
  for (const auto& [problem, row, operations] : results) {
    if (!row.time_us) {
      table.add({problem, "", "", "", "", row.fault});
      continue;
    }
    table.add({problem, short_number(*row.time_us), percent(*row.spread),
               row.conditions.clock_mhz ? whole(*row.conditions.clock_mhz) : "",
               operations > 0 ? short_number(operations / *row.time_us / 1e6) : "", ""});
  }
  table.print();
}

}  // namespace

int run_measure(const Arguments& arguments) {
  const workflows::MeasureRequest request = request_of(arguments);
  const std::vector<workflows::Measured> results = workflows::measure(request);
  const auto timed =
      std::ranges::count_if(results, [](const auto& result) { return result.row.fault.empty(); });
  if (arguments.json) {
    print_json(workflows::measurements_json(results));
  } else {
    print(results);
    fmt::print("\n{} of {} rows added to {}\n", timed, results.size(), request.table.string());
  }
  return timed == std::ssize(results) ? 0 : 1;
}

}  // namespace wavesim::cli
