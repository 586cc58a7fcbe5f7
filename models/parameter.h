#pragma once

#include <string_view>
#include <variant>
#include <vector>

namespace wavesim::models {

/// One named number of a device model. The same row serves loading, validation, `--set`, sweeps and
/// calibration.
struct Parameter {
  std::string_view path;  ///< dotted, as in the device file: "core.lds.queue_entries"
  std::string_view unit;
  double least = 0;  ///< what is physically possible, inclusive
  double most = 0;
};

/// A parameter and the member of a settings struct that holds it. An `int` takes whole numbers only.
struct Field {
  std::variant<int*, double*> member;
  Parameter parameter;
};

/// Each settings struct has an overload `Fields fields_of(Settings&)`: a table with a row for each member.
using Fields = std::vector<Field>;

}  // namespace wavesim::models
