#include "kernels/hip/template.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/embedded.h"
#include "support/text.h"

namespace wavesim::kernels::hip {

std::span<const EmbeddedFile> embedded_files();

std::string fill_template(std::string_view file, const Blanks& blanks) {
  std::string text;
  bool is_key = false;
  for (const auto part : split(std::ranges::find(embedded_files(), file, &EmbeddedFile::name)->text, '@')) {
    text += is_key ? std::string_view(blanks.at(std::string(part))) : part;
    is_key = !is_key;
  }
  return text;
}

std::string literal(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace wavesim::kernels::hip
