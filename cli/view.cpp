#include "workflows/view.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "support/files.h"
#include "viewer/page.h"
#include "workflows/results/results.h"

namespace wavesim::cli {

namespace {

using workflows::ViewedRun;

void print_text(const std::vector<ViewedRun>& runs, const std::string& page) {
  Table table({"input", "run", ">cycles per iteration", ">MFMA use", ">findings"});
  for (const ViewedRun& viewed : runs) {
    const auto& loop = viewed.profile.loop;
    table.add({clipped(viewed.input, 40), viewed.run.measured ? "measured" : "simulated",
               loop ? whole(loop->cycles_per_iteration) : "no loop",
               loop ? percent(loop->mfma_utilization) : "", std::to_string(viewed.findings.size())});
  }
  table.print();
  fmt::print("Wrote {}; open it in a browser.\n", page);
}

}  // namespace

int run_view(const Arguments& arguments) {
  std::vector<workflows::InputRequest> inputs;
  for (const std::string& path : arguments.inputs) inputs.push_back(input_request(arguments, path));
  if (std::ranges::count(arguments.inputs, workflows::InputKind::config, workflows::kind_of) == 0)
    warn_if_given(arguments, {"--exact"}, "on a kernel without a launch");
  const std::vector<ViewedRun> runs = workflows::view(inputs, simulate_options(arguments));
  write_file(arguments.output, viewer::run_page(runs));
  if (arguments.json) {
    print_json(workflows::view_json(runs, arguments.output));
  } else {
    print_text(runs, arguments.output);
  }
  return 0;
}

}  // namespace wavesim::cli
