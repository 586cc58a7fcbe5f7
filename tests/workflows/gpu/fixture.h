#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "isa/loader/hip_source.h"
#include "support/files.h"
#include "workflows/simulate.h"

namespace wavesim::workflows {

// Indices into the `levels` of a device that has an Infinity Cache.
inline constexpr int kL1 = 0, kL2 = 1, kMall = 2, kHbm = 3;

/// A config's `launch` of a kernel for gfx942, with 256 work-items in a workgroup. Each source is compiled
/// once.
inline Json launch_of(const std::string& source, const std::string& kernel, const Json& grid,
                      const std::string& buffers, const std::string& arguments) {
  static const TempDir kFolder;
  const std::string name = std::filesystem::path(source).stem().string() + ".hsaco";
  if (!std::filesystem::exists(kFolder.path() / name))
    kFolder.write(name, isa::compile_hip(source, isa::Target::gfx942));
  return {{"file", (kFolder.path() / name).string()},
          {"kernel", "^" + kernel + "$"},
          {"grid", grid},
          {"workgroup", 256},
          {"buffers", parse_json("{" + buffers + "}")},
          {"args", parse_json("[" + arguments + "]")}};
}

/// One launch or a list of them on an MI300X, whose caches start empty unless a setting says otherwise.
inline Input input_of(const Json& launch, const std::vector<std::string>& settings = {}) {
  const Json document = {{"device", "mi300x"}, {"launch", launch}, {"conditions", {{"cache", "rotating"}}}};
  return load_input(read_config(document, {.settings = settings}));
}

/// Without `exact` this takes a sample, even where the default mode would rather run a job of this size
/// whole.
inline sim::GpuResult gpu_result(const Input& input, bool exact) {
  return sim::simulate_job(input.job, input.device, input.conditions, {.exact = exact, .whole_work = 0});
}

/// What a launch moved at one level for a buffer, which is nothing if it left the buffer alone.
inline sim::LevelTraffic traffic_of(const sim::LaunchResult& launch, std::string_view buffer, int level) {
  const auto found = std::ranges::find(launch.buffers, buffer, &sim::BufferTraffic::name);
  return found != launch.buffers.end() ? found->levels.at(level) : sim::LevelTraffic{};
}

inline auto is_within(double share, double value) { return testing::DoubleNear(value, share * value); }

}  // namespace wavesim::workflows
