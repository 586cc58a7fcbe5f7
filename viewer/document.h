#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "support/json.h"

namespace wavesim::viewer {

/// An HTML page that runs the bundled `script` on `data` and `columns` (web/unpack.ts reads them back).
/// Both travel deflated and in base 64, so that no text of the user's can become markup.
std::string document(std::string_view script, const Json& data, std::span<const std::int32_t> columns = {});

}  // namespace wavesim::viewer
