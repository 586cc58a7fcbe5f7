#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wavesim::models {

/// How a time was, or is to be, taken.
struct Conditions {
  enum class Timer : std::uint8_t {
    loop,    ///< the mean of launches back to back
    events,  ///< events around one launch
    kernel,  ///< a profiler's start and end stamps
  };

  Timer timer = Timer::loop;
  bool rotating = false;   ///< fresh buffers for each launch, so nothing starts in a cache
  bool zero_data = false;  ///< all-zero inputs draw less power
  std::optional<double> clock_mhz;
};

/// As configs and timing tables spell Conditions::timer, Conditions::rotating and Conditions::zero_data.
inline const std::vector<std::string> kTimerNames = {"loop", "events", "kernel"};
inline const std::vector<std::string> kCacheNames = {"hot", "rotating"};
inline const std::vector<std::string> kInitNames = {"random", "zero"};
inline constexpr double kLeastClockMhz = 50, kMostClockMhz = 10'000;

}  // namespace wavesim::models
