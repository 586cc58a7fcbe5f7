#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "isa/tables/target.h"

namespace wavesim::models {

/// What a log may say about its GPU beyond the target.
struct GpuFacts {
  std::optional<std::int64_t> compute_units;
  std::optional<double> peak_mhz;
  std::optional<double> memory_gb;

  bool operator==(const GpuFacts&) const = default;
};

struct Identification {
  std::string device;   ///< a built-in one
  std::string reason;   ///< such as "gfx942 with 80 compute units"
  bool certain = true;  ///< no other device fits as well
};

/// The target's device that is nearest in compute units, then in peak clock, then in memory. Of several that
/// are equally near, the target's usual one goes first.
Identification identify_device(isa::Target target, const GpuFacts& facts);

}  // namespace wavesim::models
