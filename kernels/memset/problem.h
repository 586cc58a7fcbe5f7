#pragma once

#include <cstdint>

namespace wavesim::kernels {

template <typename ProblemType>
class Family;

struct MemsetProblem {
  std::int64_t bytes = 0;
  int value = 0;
  int offset = 0;  ///< how far the first byte lies past an aligned address

  static const Family<MemsetProblem>& family();
  bool operator==(const MemsetProblem&) const = default;
};

}  // namespace wavesim::kernels
