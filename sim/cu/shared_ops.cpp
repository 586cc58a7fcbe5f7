#include "sim/cu/shared_ops.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace wavesim::sim {

const SharedOps& share(std::span<const StreamOp> ops) {
  constexpr std::size_t kSets = 61, kWays = 4;
  thread_local std::array<std::array<SharedOps, kWays>, kSets> recent;

  auto& candidates = recent[ops.front().instruction % kSets];  // the newest first
  for (const SharedOps& known : candidates) {
    if (known && known->size() == ops.size() &&
        std::memcmp(known->data(), ops.data(), ops.size_bytes()) == 0) {
      return known;
    }
  }
  std::shift_right(candidates.begin(), candidates.end(), 1);
  return candidates.front() = std::make_shared<const std::vector<StreamOp>>(ops.begin(), ops.end());
}

}  // namespace wavesim::sim
