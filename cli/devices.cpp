#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "models/chip.h"
#include "support/error.h"
#include "workflows/results/results.h"

namespace wavesim::cli {

namespace {

void list_devices() {
  Table table({"name", "target", ">CUs", ">peak MHz", ">error", "calibrated on", "description"});
  for (const std::string& name : models::device_names()) {
    const models::Device device = models::load_device(name);
    const models::Calibration& calibration = device.calibration();
    const int units = device.resources().compute_units;
    table.add({name, std::string(isa::name(device.target())), std::to_string(units),
               fmt::format("{:.0f}", device.chip().peak_mhz),
               calibration.error_percent ? percent(*calibration.error_percent / 100) : "", calibration.device,
               device.description()});
  }
  table.print();
}

}  // namespace

int run_devices(const Arguments& arguments) {
  if (arguments.inputs.empty()) {
    if (!arguments.settings.empty()) fail("--set changes one device; name it, as in wavesim devices mi300x");
    if (arguments.json) {
      print_json(workflows::devices_json());
    } else {
      list_devices();
    }
    return 0;
  }
  for (const std::string& setting : arguments.settings) {
    if (workflows::sets_config(setting))
      fail("--set {}: is a key of a config; name a device's parameter", setting);
  }
  const models::Device device = models::load_device(arguments.inputs[0]);
  fmt::print("{}", models::device_text(workflows::resolve_device(overrides_of(arguments), device)));
  return 0;
}

}  // namespace wavesim::cli
