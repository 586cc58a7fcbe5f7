#pragma once

#include <string>
#include <string_view>

#include "models/identify.h"

namespace wavesim::timings {

/// What the prose of a log says about its GPU.
struct Banner {
  std::string device;  ///< the model, or else the target; empty if it names neither
  models::GpuFacts gpu;

  /// Takes the GPU that more of the log names, if it names one.
  void update(std::string_view prose);

  bool operator==(const Banner&) const = default;
};

}  // namespace wavesim::timings
