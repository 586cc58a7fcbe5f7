#pragma once

#include <optional>
#include <string>

#include "workflows/config/config.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::workflows {

/// Chooses the device of each row of a file, from the command line, the row's config and what the file says.
class RowDevices {
 public:
  /// Relative paths in the rows' configs start beside `file`.
  RowDevices(const Overrides& overrides, std::filesystem::path file);

  /// Reads the row's config on its device, and gives the reason for that device. `document` has a device if
  /// the row's own config or --kernel's has.
  std::pair<Config, std::string> read(Json document, timings::Timing& row) const;

  const ConfigReader& reader() const { return reader_; }

 private:
  /// Puts the device into the document, and returns the reason for it.
  std::string choose(Json& document, timings::Timing& row) const;
  std::string follow_facts(Config& config, const models::GpuFacts& facts) const;

  /// A target given to --device leaves the file to tell which of its devices ran.
  std::optional<isa::Target> target_;
  bool is_named_;
  ConfigReader reader_;
  std::filesystem::path file_;
};

/// Whether a row, which was read as running on `taken`, may have been measured on `device`. A file that gives
/// only a target rules out just the devices that its other facts contradict. A device of the user's own
/// stands for any model with its target and compute units.
bool may_have_run_on(const timings::Timing& row, const models::Device& taken, const models::Device& device);

}  // namespace wavesim::workflows
