#pragma once

#include <span>
#include <string_view>

namespace wavesim {

/// A text file compiled into the binary by CMake's wavesim_embed.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

}  // namespace wavesim
