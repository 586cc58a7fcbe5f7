#pragma once

#include <span>
#include <string>
#include <string_view>

namespace wavesim::viewer {

/// Both values are positive.
struct ScatterPoint {
  std::string label;
  double measured = 0, simulated = 0;
  std::string detail;  ///< shown with the label: the kernel, or the likely cause of an error
};

/// A self-contained HTML page that plots simulated against measured values, which are in `unit`.
std::string scatter_page(std::string_view title, std::string_view unit, std::span<const ScatterPoint> points);

}  // namespace wavesim::viewer
