#include "workflows/input/table/row_device.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "models/chip.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

/// Returns the target, if the name is no more than one, as "gfx942:xnack-" is.
std::optional<isa::Target> bare_target(std::string_view device) {
  return isa::find_target(to_lower(trim(device.substr(0, device.find(':')))));
}

/// Returns nothing for a device that Wavesim does not know.
std::optional<isa::Target> target_of(const std::string& device) try {
  return models::load_device(device).target();
} catch (const InputError&) {
  return bare_target(device);
}

Overrides without_target(Overrides overrides) {
  if (bare_target(overrides.device.value_or(""))) overrides.device.reset();
  return overrides;
}

}  // namespace

RowDevices::RowDevices(const Overrides& overrides, std::filesystem::path file)
    : target_(bare_target(overrides.device.value_or(""))),
      is_named_(overrides.device && !target_),
      reader_(without_target(overrides)),
      file_(std::move(file)) {}

std::pair<Config, std::string> RowDevices::read(Json document, timings::Timing& row) const {
  const bool is_overridden = is_named_ || reader_.sets("device");
  const bool is_of_other_target = target_ && !row.device.empty() && target_of(row.device) != target_;
  // A target does not tell the model, so the device of --kernel's config goes before it.
  const bool config_decides = !target_ && !document.value("device", Json()).is_null() &&
                              (!row.config.empty() || row.device.empty() || bare_target(row.device));
  if (is_overridden) return {reader_.read(document, file_), "named on the command line"};
  if (config_decides) return {reader_.read(document, file_), "named by the config"};
  if (is_of_other_target) {
    document["device"] = isa::name(*target_);
    return {reader_.read(document, file_), "taken for " + models::identify_device(*target_, {}).reason};
  }
  std::string reason = choose(document, row);
  Config config = reader_.read(document, file_);
  reason += follow_facts(config, row.gpu);
  return {std::move(config), std::move(reason)};
}

std::string RowDevices::choose(Json& document, timings::Timing& row) const {
  const std::optional<isa::Target> target = row.device.empty() ? target_ : bare_target(row.device);
  if (!target) {
    if (!row.device.empty()) document["device"] = row.device;
    return "named by the file";
  }
  const models::Identification found = models::identify_device(*target, row.gpu);
  document["device"] = found.device;
  if (found.certain) row.device = found.device;
  return "taken for " + found.reason;
}

/// Gives the device the file's peak clock. A partition of a chip has a share of its memory system that the
/// file does not state, so other compute units are refused.
std::string RowDevices::follow_facts(Config& config, const models::GpuFacts& facts) const {
  constexpr double kRounding = 0.01;
  const auto is_set = [&](const std::string& path) {
    return reader_.sets(path) || reader_.sets("device." + path);
  };
  const int units = config.device.resources().compute_units;
  if (facts.compute_units && facts.compute_units != units && !is_set("resources.compute_units")) {
    fail("the GPU had {} compute units, and {} has {}; give --device a file that describes it",
         *facts.compute_units, config.device.name(), units);
  }
  const double peak = config.device.chip().peak_mhz;
  if (!(facts.peak_mhz > 0) || std::abs(*facts.peak_mhz / peak - 1) < kRounding || is_set("clock.peak_mhz"))
    return "";
  config.device = config.device.with("clock.peak_mhz", *facts.peak_mhz, "stated by the measurements");
  return fmt::format("; its peak clock is set to the file's {} MHz", *facts.peak_mhz);
}

bool may_have_run_on(const timings::Timing& row, const models::Device& taken, const models::Device& device) {
  if (taken.target() != device.target()) return false;
  const int units = device.resources().compute_units;
  const bool names_model = row.device.empty() ? !row.config.empty() : !bare_target(row.device);
  if (!names_model) return row.gpu.compute_units.value_or(units) == units;
  const bool is_built_in = std::ranges::count(models::device_names(), device.name()) != 0;
  return taken.resources().compute_units == units && (!is_built_in || taken.name() == device.name());
}

}  // namespace wavesim::workflows
