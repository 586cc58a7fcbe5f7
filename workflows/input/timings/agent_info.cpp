// The list of CPUs and GPUs that rocprofv3 writes beside each of its other CSV files.

#include <algorithm>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

/// "123_kernel_trace.csv" goes with "123_agent_info.csv".
std::optional<std::filesystem::path> agent_file(const std::filesystem::path& profile) {
  const std::string name = profile.filename().string();
  for (const std::string_view kind : {"kernel_trace", "kernel_stats", "counter_collection"}) {
    const std::size_t found = name.rfind(kind);
    if (found == std::string::npos) continue;
    std::filesystem::path path = profile.parent_path() / (name.substr(0, found) + "agent_info.csv");
    if (std::filesystem::is_regular_file(path)) return path;
  }
  return std::nullopt;
}

std::vector<Banner> gpus_in(std::string_view text) {
  const std::vector<CsvRecord> records = parse_csv(text, ',', 1);
  if (records.empty()) return {};
  const Columns columns(records.front().cells, ',');
  std::vector<Banner> gpus;
  for (const CsvRecord& record : records) {
    const Cells cells(columns, record);
    if (cells.text({"Agent_Type"}) != "GPU") continue;
    Banner& agent = gpus.emplace_back();
    agent.update(cells.text({"Product_Name"}) + " " + cells.text({"Name"}));
    agent.gpu = {.compute_units = cells.count({"Cu_Count"}),
                 .peak_mhz = cells.number({"Max_Engine_Clk_Fcompute"})};
  }
  return gpus;
}

}  // namespace

void read_agent_info(const std::filesystem::path& profile, std::span<Timing> rows) {
  const auto path = agent_file(profile);
  if (!path) return;
  const std::string text = read_text(*path);
  const std::vector<Banner> gpus = at_place(path->string(), [&] { return gpus_in(text); });
  // A row sums up the dispatches on all GPUs, so it has a device only if they are alike.
  if (gpus.empty() || std::ranges::count(gpus, gpus.front()) != std::ssize(gpus)) return;
  for (Timing& row : rows) {
    row.device = gpus.front().device;
    row.gpu = gpus.front().gpu;
  }
}

}  // namespace wavesim::timings
