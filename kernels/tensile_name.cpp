#include "kernels/tensile_name.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::kernels {
namespace {

using isa::DataType;

/// Longer spellings come first.
constexpr std::array<std::pair<std::string_view, DataType>, 15> kTypeLetters = {{
    {"4xi8", DataType::i8},
    {"F8N", DataType::fp8},
    {"B8N", DataType::bf8},
    {"F8", DataType::fp8},
    {"B8", DataType::bf8},
    {"F6", DataType::fp6},
    {"B6", DataType::bf6},
    {"F4", DataType::fp4},
    {"I8", DataType::i8},
    {"S", DataType::f32},
    {"D", DataType::f64},
    {"H", DataType::f16},
    {"B", DataType::bf16},
    {"I", DataType::i32},
    {"X", DataType::xf32},
}};

/// These keys contain digits, which are not their values.
constexpr std::array<std::string_view, 4> kKeysWithDigits = {"1LDSB", "AF0EM", "AF1EM", "U64SL"};

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

bool is_tile(std::string_view word) { return word.size() > 2 && word.starts_with("MT") && is_digit(word[2]); }

/// The name's words from "A<indices>" on; none if it is not a GEMM's.
std::vector<std::string_view> words_of(std::string_view name) {
  name = trim(name);
  if (name.ends_with(".kd")) name.remove_suffix(3);
  std::vector<std::string_view> words = split(name, '_');
  const std::size_t start = !words.empty() && words.front().starts_with("Custom") ? 1 : 0;
  if (words.size() < start + 4 || !words[start].starts_with("Cij") || !words[start + 1].starts_with('A') ||
      !words[start + 2].starts_with('B'))
    return {};
  words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(start) + 1);
  return words;
}

/// Returns no types unless the whole word consists of type letters.
std::vector<DataType> types_of(std::string_view word) {
  std::vector<DataType> types;
  while (!word.empty()) {
    const auto letter =
        std::ranges::find_if(kTypeLetters, [&](const auto& entry) { return word.starts_with(entry.first); });
    if (letter == kTypeLetters.end()) return {};
    types.push_back(letter->second);
    word.remove_prefix(letter->first.size());
  }
  return types;
}

/// Whether the first of these two words gives the types in which A and B are stored, and the second the type
/// that they are converted to and multiplied in, as in "F8H_HHS".
bool has_stored_types(const std::vector<DataType>& first, const std::vector<DataType>& second) {
  return first.size() == 2 && second.size() >= 3;
}

/// Reads the words between the indices and the tile: "BBS_BH", "B_BS_BH", "SB", "S_B", "F8H_HHS_BH",
/// "I8II_BH".
void read_types(std::span<const std::string_view> words, TensileName& name) {
  const auto types_at = [&](std::size_t i) {
    return i < words.size() ? types_of(words[i]) : std::vector<DataType>{};
  };
  std::size_t next = 0;
  if (has_stored_types(types_at(0), types_at(1))) name.features.emplace_back(words[next++]);
  std::vector<DataType> types = types_at(next++);
  if (types.empty())
    fail("no kernel can be generated for the name's types, '{}'", words.empty() ? "" : words[next - 1]);
  if (const std::vector<DataType> rest = types_at(next);
      types.size() == 1 && rest.size() == 2 && words[next] != "BH") {
    types.insert(types.end(), rest.begin(), rest.end());
    ++next;
  }
  // With one type, the letters that follow it are B for beta and H for wide sums.
  const bool three_types = types.size() >= 3 && !words[next - 1].ends_with("BH");
  name.problem.type = types.front();
  name.problem.out_type = three_types                     ? types[types.size() - 2]
                          : types.front() == DataType::i8 ? DataType::i32
                                                          : types.front();
  for (const std::string_view word : words.subspan(std::min(next, words.size()))) {
    if (word == "MX" && name.problem.type == DataType::f32)
      name.problem.type = DataType::xf32;
    else if (word != "B" && word != "BH" && word != "UserArgs")
      name.features.emplace_back(word);
  }
}

/// Reads the types in "BiasSH" or "Bias_SH".
std::vector<DataType> bias_types_of(std::span<const std::string_view> words) {
  constexpr std::string_view kBias = "Bias";
  const auto bias =
      std::ranges::find_if(words, [&](std::string_view word) { return word.starts_with(kBias); });
  if (bias == words.end()) return {};
  return types_of(*bias == kBias && bias + 1 != words.end() ? bias[1] : bias->substr(kBias.size()));
}

/// Reads a number such as "8", "n1" or "0p25".
std::optional<double> number_of(std::string_view text) {
  std::string plain(text);
  std::ranges::replace(plain, 'n', '-');
  std::ranges::replace(plain, 'p', '.');
  return !text.empty() && is_digit(text.back()) ? parse_number(plain) : std::nullopt;
}

void read_parameters(std::span<const std::string_view> words, TensileName& name) {
  std::vector<double> repeated;
  std::vector<double>* values = &repeated;
  for (std::string_view word : words) {
    if (!number_of(word)) {
      const auto odd =
          std::ranges::find_if(kKeysWithDigits, [&](std::string_view key) { return word.starts_with(key); });
      const std::string_view key = odd != kKeysWithDigits.end()
                                       ? *odd
                                       : word.substr(0, word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
      if (const auto target =
              isa::find_target(key == "ISA" ? "gfx" + std::string(word.substr(key.size())) : word))
        name.target = target;
      // TensileLite gives the multiples of M and of N the same key.
      const bool of_n = key == "AFEM" && name.parameters.contains(key);
      const auto [entry, added] = name.parameters.try_emplace(of_n ? "AF1EM" : std::string(key));
      values = added ? &entry->second : &repeated;
      word.remove_prefix(key.size());
    }
    for (const std::string_view part : split(word, 'x')) {
      if (const auto number = number_of(part)) values->push_back(*number);
    }
  }
}

}  // namespace

std::optional<int> TensileName::find(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    const auto found = parameters.find(key);
    if (found == parameters.end()) continue;
    return found->second.empty()
               ? 1
               : static_cast<int>(std::clamp<double>(found->second.front(), INT32_MIN, INT32_MAX));
  }
  return std::nullopt;
}

bool is_tensile_gemm(std::string_view name) { return !words_of(name).empty(); }

std::string unsupported_operands(std::string_view name) {
  const std::vector<std::string_view> all = words_of(name);
  if (all.empty()) return "";
  const std::span<const std::string_view> words(all.begin() + 2,
                                                std::find_if(all.begin() + 2, all.end(), is_tile));
  if (words.empty()) return "";
  const std::vector<DataType> types = types_of(words[0]);
  const auto differ = [](std::string_view spelling) {
    return fmt::format(
        "Wavesim generates no GEMM whose A and B differ in type, from each other or from what is "
        "multiplied, as in {}; launch its code",
        spelling);
  };
  if (words.size() > 1 && has_stored_types(types, types_of(words[1])))
    return differ(fmt::format("{}_{}", words[0], words[1]));
  // "F8B8BS" and "F8B8_BS" multiply fp8 by bf8, where "F8B8S" only writes bf8.
  const bool two_inputs =
      (types.size() == 2 || types.size() == 4) && isa::bits(types[0]) <= 8 && isa::bits(types[1]) <= 8;
  if (two_inputs && types[0] != types[1]) return differ(words[0]);
  const auto is_scale = [](std::string_view word) {
    return word.starts_with("MXA") || word.starts_with("MXB");
  };
  if ((!types.empty() && isa::bits(types[0]) < 8) || std::ranges::any_of(words, is_scale))
    return "Wavesim generates no block-scaled GEMM from a Tensile name; give options, or launch its code";
  return "";
}

TensileName parse_tensile_name(std::string_view text) {
  constexpr std::size_t kShown = 60;
  std::vector<std::string_view> words = words_of(text);
  if (words.empty())
    fail("'{}' is not the name of a Tensile GEMM, which starts like Cijk_Alik_Bljk_", text.substr(0, kShown));
  TensileName name{.text = std::string(text)};
  name.truncated = words.back().ends_with("...");
  if (name.truncated) words.pop_back();
  name.problem.trans_a = words[0].starts_with("Al");
  name.problem.trans_b = !words[1].starts_with("Bl");
  const auto tile = std::find_if(words.begin() + 2, words.end(), is_tile);
  read_types({words.begin() + 2, tile}, name);
  name.bias_types = bias_types_of({words.begin() + 2, tile});
  read_parameters({tile, words.end()}, name);
  return name;
}

}  // namespace wavesim::kernels
