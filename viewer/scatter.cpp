#include "viewer/scatter.h"

#include <nlohmann/json.hpp>

#include "viewer/document.h"

namespace wavesim::viewer {

std::string scatter_page(std::string_view title, std::string_view unit,
                         std::span<const ScatterPoint> points) {
  Json rows = Json::array();
  for (const auto& [label, measured, simulated, detail] : points) {
    rows.push_back({{"label", label}, {"measured", measured}, {"simulated", simulated}, {"detail", detail}});
  }
  return document("scatter.js", {{"title", title}, {"unit", unit}, {"points", std::move(rows)}});
}

}  // namespace wavesim::viewer
