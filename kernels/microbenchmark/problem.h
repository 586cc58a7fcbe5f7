#pragma once

#include <array>
#include <cstdint>

#include "isa/tables/data_type.h"

namespace wavesim::kernels {

template <typename ProblemType>
class Family;

/// A small kernel that stresses one part of the chip, so that its time determines that part's parameters.
/// Configs call this operation "probe".
struct MicrobenchmarkProblem {
  enum class Kind : std::uint8_t { launch, mfma, lds, bandwidth, latency };
  static constexpr std::array kKindNames = {"launch", "mfma", "lds", "bandwidth", "latency"};

  Kind kind = Kind::launch;
  std::int64_t workgroups = 1, trip_count = 0;
  std::int64_t bytes = 0;                    ///< the memory that it reads, over and over
  isa::DataType type = isa::DataType::bf16;  ///< the type of the MFMA operands

  static const Family<MicrobenchmarkProblem>& family();
  bool operator==(const MicrobenchmarkProblem&) const = default;
};

}  // namespace wavesim::kernels
