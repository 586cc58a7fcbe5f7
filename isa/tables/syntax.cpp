#include "isa/tables/syntax.h"

#include <fmt/core.h>

namespace wavesim::isa::syntax {

const std::vector<std::string>& symbols() {
  static const std::vector<std::string> kSymbols = [] {
    std::vector<std::string> words = {"p10", "p20", "p0", "mrtz", "null"};
    for (const auto& [stem, count] : {std::pair{"mrt", 8}, {"pos", 4}, {"param", 32}}) {
      for (int i = 0; i < count; ++i) words.push_back(fmt::format("{}{}", stem, i));
    }
    for (int i = 0; i < 256; ++i) words.push_back(fmt::format("attr{}.{}", i / 4, "xyzw"[i % 4]));
    return words;
  }();
  return kSymbols;
}

}  // namespace wavesim::isa::syntax
