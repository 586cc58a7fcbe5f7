#include "workflows/results/json_parts.h"

#include <nlohmann/json.hpp>
#include <set>

#include "workflows/config/version.h"

namespace wavesim::workflows {

std::string result_text(const Json& object) {
  Json result = {{"version", kFormatVersion}};
  result.update(object);
  return result.dump(2, ' ', false, Json::error_handler_t::replace);
}

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json percent_or_null(std::optional<double> share) { return share ? Json(100 * *share) : Json(); }

Json row_devices_json(std::span<const Case> rows) {
  Json devices = Json::array();
  std::set<std::string> names;
  for (const auto& [name, reason, count] : devices_taken(rows)) {
    devices.push_back({{"name", name}, {"reason", reason}, {"rows", count}});
    names.insert(name);
  }
  return {{"device", names.size() == 1 ? Json(*names.begin()) : Json()}, {"devices", devices}};
}

Json row_device_json(const Case& entry) { return entry.config ? Json(entry.config->device.name()) : Json(); }

void add_row_fault(Json& json, const timings::Timing& row) {
  json[row.fault.empty() ? "skipped" : "error"] = row.fault + row.skipped;
}

}  // namespace wavesim::workflows
