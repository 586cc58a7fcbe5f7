#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/tables/target.h"
#include "models/parameter.h"
#include "support/json.h"

namespace wavesim::models {

struct CoreTiming;  // models/core_timing.h
struct Chip;        // models/chip.h

/// What a kernel must fit into.
struct Resources {
  int compute_units = 0;
  int xcds = 1;
  int wave_slots = 0;  ///< per SIMD
  int lds_bytes = 0;   ///< per compute unit
  int lds_granule = 0;
  int lds_banks = 0;
  int vgpr_granule = 0;
};

/// How well a device model matched measured kernels, and on which.
struct Calibration {
  /// The least and greatest value of one dimension of the problems, such as "k".
  struct Range {
    std::string name;
    double least = 0, most = 0;
  };

  /// Some of the rows that were held out.
  struct Group {
    std::string name;
    int rows = 0;
    double error_percent = 0;
  };

  std::string device;                   ///< the one that was measured, which may be this model's base
  std::vector<std::string> data;        ///< names of the measurements
  int rows = 0;                         ///< how many were held out of the fit
  std::optional<double> error_percent;  ///< mean absolute error on those rows
  std::vector<std::string> kinds;       ///< the kinds of problem, such as "gemm bf16"
  std::vector<Range> ranges;
  std::vector<Group> groups;    ///< by bound and length, as in "bandwidth/short"
  std::vector<Group> families;  ///< by the family that their table names, or "none"
};

/// A parameter's value in one device, and where that comes from.
struct ParameterValue {
  Parameter parameter;
  double value = 0;
  bool whole = false;  ///< takes whole numbers only
  std::string source;
};

/// A new value for the parameter at a dotted path.
struct Change {
  std::string_view path;
  double value = 0;
  std::string source;
};

/// An immutable device model, cheap to copy, read from a JSON document that gives each number's source.
class Device {
 public:
  /// The document is complete, or names in "base" the built-in device that it alters.
  explicit Device(const Json& document);

  const std::string& name() const;
  const std::string& description() const;
  isa::Target target() const;
  const Resources& resources() const;
  const CoreTiming& core() const;
  const Chip& chip() const;
  const Calibration& calibration() const;
  /// What no longer applies, if the document was of an earlier version.
  const std::vector<std::string>& migration_notes() const;
  /// The document with everything filled in from its base.
  const Json& document() const;

  std::vector<ParameterValue> settings() const;
  /// Finds a parameter by its dotted path, such as "core.lds.queue_entries". Throws InputError, naming the
  /// nearest, if there is none.
  ParameterValue setting(std::string_view path) const;

  /// A copy with the number at a dotted path replaced. Throws InputError if it is out of bounds.
  Device with(std::string_view path, double value, std::string_view source) const;
  Device with(std::span<const Change> changes) const;
  Device with(const Calibration& calibration) const;

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

/// The document as a device file is laid out, with a line for each parameter.
std::string device_text(const Device& device);

std::vector<std::string> device_names();

/// A built-in device by any usual spelling ("MI300X", "gfx942"), or else a device file.
Device load_device(std::string_view name_or_path);

}  // namespace wavesim::models
