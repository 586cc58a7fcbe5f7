// The results of `emit`, `measure` and `devices`.

#include <nlohmann/json.hpp>

#include "workflows/emit.h"
#include "workflows/measure.h"
#include "workflows/results/json_parts.h"
#include "workflows/results/results.h"

namespace wavesim::workflows {

std::string emitted_json(const Emitted& emitted) {
  Json kernels = Json::array(), files = Json::array();
  for (const auto& [symbol, instructions, descriptor] : emitted.kernels) {
    kernels.push_back({{"symbol", symbol},
                       {"instructions", instructions},
                       {"vgprs", descriptor.vgprs},
                       {"agprs", descriptor.agprs},
                       {"sgprs", descriptor.sgprs},
                       {"lds_bytes", descriptor.lds_bytes}});
  }
  for (const auto& file : emitted.files) files.push_back(file.string());
  return result_text({{"target", name(emitted.target)},
                      {"kernels", kernels},
                      {"workspace_bytes", emitted.workspace_bytes},
                      {"compiled", emitted.compiled},
                      {"files", files}});
}

std::string measurements_json(const std::vector<Measured>& results) {
  Json rows = Json::array();
  for (const auto& [problem, row, operations] : results) {
    rows.push_back({{"problem", problem},
                    {"time_us", or_null(row.time_us)},
                    {"spread", or_null(row.spread)},
                    {"clock_mhz", or_null(row.conditions.clock_mhz)},
                    {"fault", row.fault}});
  }
  return result_text({{"rows", rows}});
}

std::string devices_json() {
  Json list = Json::array();
  for (const std::string& name : models::device_names()) {
    const models::Device device = models::load_device(name);
    list.push_back({{"name", name},
                    {"target", isa::name(device.target())},
                    {"compute_units", device.resources().compute_units}});
  }
  return result_text({{"devices", list}});
}

}  // namespace wavesim::workflows
