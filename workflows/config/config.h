#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kernels/problem.h"
#include "kernels/request.h"
#include "models/conditions.h"
#include "models/device.h"
#include "scheduler/options.h"
#include "support/json.h"
#include "workflows/config/launch.h"

namespace wavesim::workflows {

/// What the command line changes in a config or a device.
struct Overrides {
  std::optional<std::string> device;
  /// "key.path=value", for a key of the config or a parameter of the device.
  std::vector<std::string> settings;
  std::optional<double> clock_mhz;
  std::vector<std::string> flags;  ///< compiler options for HIP source, which follow those of a `launch`
  /// Hears what no longer applies in a device of an earlier format version. It may be called from several
  /// threads at once, and again for each config that has the device.
  std::function<void(const std::string&)> on_migration;
};

struct Config {
  models::Device device;
  std::optional<kernels::Problem> problem;  ///< only a `launch` can do without
  models::Conditions conditions;
  kernels::KernelRequest kernel;
  std::vector<LaunchConfig> launches;  ///< They run in order. There are none for a generated kernel.
  std::optional<scheduler::Options> schedule;
  std::filesystem::path file;      ///< empty if it came from none
  std::vector<std::string> flags;  ///< the command line's compiler options
};

/// Errors name the file and the key.
Config load_config(const std::filesystem::path& file, const Overrides& overrides = {});
/// `file` only says where relative paths start.
Config read_config(const Json& document, const Overrides& overrides = {},
                   const std::filesystem::path& file = {});

/// Reads many configs under the same overrides, on any threads, and loads each device once.
class ConfigReader {
 public:
  /// Throws InputError for a malformed setting, and for a named device that cannot be loaded or set.
  explicit ConfigReader(Overrides overrides);

  /// Reads a config as `read_config` does.
  Config read(const Json& document, const std::filesystem::path& file = {}) const;
  /// Whether a setting gives this key, such as "problem.type".
  bool sets(std::string_view path) const;

 private:
  Config read_as_it_is(const Json& document, const std::filesystem::path& file) const;
  models::Device device_of(const JsonReader& reader, const std::filesystem::path& folder) const;

  Overrides overrides_;
  std::optional<models::Device> named_device_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, std::filesystem::path>, models::Device>
      devices_;  ///< by key and folder
};

/// Whether "key.path=value" is for a config, as opposed to a device.
bool sets_config(const std::string& setting);

/// The named device, or `fallback`, with the settings that concern it applied.
models::Device resolve_device(const Overrides& overrides, const models::Device& fallback);

/// A document that `read_config` turns into the same config.
Json to_json(const Config& config);
/// Lays the config out as a file: a line for each key, with short lists and objects kept on one line.
std::string config_text(const Config& config);

}  // namespace wavesim::workflows
