#pragma once

#include <cstdint>
#include <span>

namespace wavesim::isa {

/// What a buffer holds at the start of a job. Its bytes are worked out when they are read, so a large buffer
/// takes no room. It is immutable, and serves any number of threads.
class Contents {
 public:
  virtual ~Contents() = default;

  /// Fills `bytes` with those of the buffer from `offset` on. They all lie within the buffer.
  virtual void read(std::uint64_t offset, std::span<std::uint8_t> bytes) const = 0;
};

}  // namespace wavesim::isa
