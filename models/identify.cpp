#include "models/identify.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "models/chip.h"
#include "models/device.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::models {

namespace {

/// The sizes are from ROCm's GPU hardware specifications. No simulated time depends on them, so device files
/// do not hold them.
double memory_gb(const Device& device) {
  constexpr double kGbPerGib = 1.073741824;
  static const std::map<std::string, int> kGib = {{"mi100", 32},   {"mi210", 64},   {"mi250x", 64},
                                                  {"mi300a", 128}, {"mi300x", 192}, {"mi308x", 192},
                                                  {"mi325x", 256}, {"mi350x", 288}, {"mi355x", 288}};
  return kGib.at(device.name()) * kGbPerGib;
}

}  // namespace

Identification identify_device(isa::Target target, const GpuFacts& facts) {
  const Device usual = load_device(isa::name(target));
  std::vector<Device> devices = {usual};
  for (const std::string& name : device_names()) {
    const Device device = load_device(name);
    if (device.target() == target && name != usual.name()) devices.push_back(device);
  }
  std::vector<std::string> deciding;
  const auto keep_nearest = [&](std::optional<double> stated, std::string_view unit, auto value_of) {
    if (!stated) return;
    const auto distance = [&](const Device& device) { return std::abs(value_of(device) - *stated); };
    const double least = distance(std::ranges::min(devices, {}, distance));
    if (std::erase_if(devices, [&](const Device& device) { return distance(device) > least; }) > 0)
      deciding.push_back(fmt::format("{} {}", *stated, unit));
  };
  keep_nearest(facts.compute_units, "compute units",
               [](const Device& device) { return device.resources().compute_units; });
  keep_nearest(facts.peak_mhz, "MHz", [](const Device& device) { return device.chip().peak_mhz; });
  keep_nearest(facts.memory_gb, "GB", memory_gb);

  std::string reason =
      fmt::format("{}{}{}", isa::name(target), deciding.empty() ? "" : " with ", join(deciding, " and "));
  std::vector<std::string> others;
  for (const Device& device : std::span(devices).subspan(1)) others.push_back(device.name());
  if (!others.empty())
    reason += fmt::format(", which could also be {}; --device names another", join(others, " or "));
  return {devices.front().name(), reason, others.empty()};
}

}  // namespace wavesim::models
