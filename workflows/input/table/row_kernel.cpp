#include "workflows/input/table/row_kernel.h"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <regex>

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

std::string unsupported_operands(std::string_view kernel) {
  if (!kernels::is_tensile_gemm(kernel)) return "";
  // "F8B8BS" multiplies fp8 by bf8, where "F8B8S" only writes bf8. "F8H_HHS" converts A to f16 as it loads
  // it.
  static const std::regex kTwoInputs(
      "_B[a-l]+_((F8N?B8N?|B8N?F8N?)_?([SHB]|[FB]8N?)S|([FB]8N?[HB]|[HB][FB]8N?)_[HB]([SHB]|[FB]8N?)S)_");
  constexpr std::size_t kLongestStart = 200;
  static const std::regex kBlockScales("_MX[AB]");
  const std::string start(kernel.substr(0, kernel.find("_MT")).substr(0, kLongestStart));
  if (std::smatch found; std::regex_search(start, found, kTwoInputs))
    return fmt::format("Wavesim generates no GEMM whose A and B differ in type, as in {}", found.str(1));
  if (std::regex_search(start, kBlockScales))
    return "Wavesim generates no block-scaled GEMM from a Tensile name";
  return "";
}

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
