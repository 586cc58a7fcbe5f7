#include "workflows/input/table/row_kernel.h"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "kernels/tensile_name.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

/// Whether a word of a name is the key with a number, as "WGM8" and "WGMn8" are and "WGMXCC8" is not.
bool states(std::string_view word, std::string_view key) {
  if (!word.starts_with(key)) return false;
  word.remove_prefix(key.size());
  if (word.starts_with('n')) word.remove_prefix(1);
  return !word.empty() && std::isdigit(static_cast<unsigned char>(word.front())) != 0;
}

/// The parameter goes right after the tile, because a name's end may be cut off.
std::string with_parameter(std::string_view name, std::string_view key, int value) {
  std::vector<std::string> words;
  for (const std::string_view word : split(name, '_')) {
    if (!states(word, key)) words.emplace_back(word);
    if (states(word, "MT"))
      words.push_back(fmt::format("{}{}{}", key, value < 0 ? "n" : "", std::abs(value)));
  }
  return join(words, "_");
}

}  // namespace

void apply_tuning(const timings::StatedProblem& call, Json& config) {
  if (call.split_k == 0 && call.mapping == 0) return;
  if (config.contains("launch"))
    fail("splitK and wgm cannot change a launch; give it the grid and arguments that they imply");
  Json& kernel = config["kernel"];
  if (!kernel.is_string()) {
    if (!kernel.is_null() && !kernel.is_object()) return;  // Reading the config refuses it.
    if (call.split_k != 0) kernel["split_k"] = call.split_k;
    if (call.mapping != 0) kernel["mapping"] = call.mapping;
    return;
  }
  std::string name = kernel.get<std::string>();
  if (call.split_k > 1 && kernels::parse_tensile_name(name).find({"SK"}) > 0)
    fail("splitK is {}, but a stream-K kernel takes none; give the kernel that ran", call.split_k);
  if (call.split_k != 0) name = with_parameter(name, "GSU", call.split_k);
  if (call.mapping != 0) name = with_parameter(name, "WGM", call.mapping);
  kernel = name;
}

}  // namespace wavesim::workflows
