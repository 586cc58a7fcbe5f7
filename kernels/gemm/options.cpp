#include "kernels/gemm/options.h"

#include <nlohmann/json.hpp>
#include <utility>

namespace wavesim::kernels::gemm {
namespace {

template <typename Owner>
struct IntegerKey {
  const char* name;
  std::optional<int> Owner::* field;
  int least, most;
};

constexpr int kMostSwizzleTerms = 4;

constexpr std::array<IntegerKey<Options>, 18> kIntegers = {{
    {"prefetch_global", &Options::prefetch_global, 0, 2},
    {"prefetch_local", &Options::prefetch_local, 0, 64},
    {"lds_buffers", &Options::lds_buffers, 1, 2},
    {"fragment_sets", &Options::fragment_sets, 1, 256},
    {"k_run", &Options::k_run, 1, 32},
    {"local_split_k", &Options::local_split_k, 1, 16},
    {"split_k", &Options::split_k, 1, 1024},
    {"stream_k_grid", &Options::stream_k_grid, 1, 1 << 24},
    {"mapping", &Options::mapping, -1024, 1024},
    {"xcd_remap", &Options::xcd_remap, 1, 64},
    {"xcd_group", &Options::xcd_group, 0, 1 << 16},
    {"stagger", &Options::stagger, 0, 256},
    {"stagger_step", &Options::stagger_step, 1, 256},
    {"store_width", &Options::store_width, 1, 16},
    {"store_remap", &Options::store_remap, 0, 16},
    {"idle_vectors", &Options::idle_vectors, 0, 2},
    {"idle_setup", &Options::idle_setup, 0, 4096},
    {"min_lds_bytes", &Options::min_lds_bytes, 0, 1 << 20},
}};

constexpr std::array<IntegerKey<OperandOptions>, 5> kOperandIntegers = {{
    {"load_width", &OperandOptions::load_width, 1, 32},
    {"read_width", &OperandOptions::read_width, 1, 32},
    {"interleave", &OperandOptions::interleave, 1, 16},
    {"pad_bytes", &OperandOptions::pad_bytes, 0, 1024},
    {"pad_interval", &OperandOptions::pad_interval, 0, kLongestStride},
}};

constexpr std::array<std::pair<const char*, std::optional<bool> Options::*>, 3> kBooleans = {{
    {"stream_k", &Options::stream_k},
    {"swap_operands", &Options::swap_operands},
    {"pack_ahead", &Options::pack_ahead},
}};

constexpr std::array<std::pair<const char*, Path>, 2> kDirectPaths = {{
    {"direct_to_lds", Path::direct_to_lds},
    {"direct_to_vgpr", Path::direct_to_vgpr},
}};

constexpr std::array<std::pair<const char*, CacheHint Options::*>, 2> kResultHints = {{
    {"c", &Options::cache_c},
    {"d", &Options::cache_d},
}};

constexpr std::array kHintBits = {&CacheHint::sc0, &CacheHint::sc1, &CacheHint::nt};
const std::vector<std::string> kHintNames = {"sc0", "sc1", "nt"};
const std::vector<std::string> kOperandNames = {"a", "b"};
const std::vector<std::string> kOrderNames = {"k", "mn", "transposing"};

template <std::size_t N>
std::array<int, N> read_sizes(const JsonReader& reader, int most) {
  const std::vector<JsonReader> items = reader.array(N, N);
  std::array<int, N> sizes{};
  for (std::size_t i = 0; i < N; ++i) sizes[i] = static_cast<int>(items[i].integer(1, most));
  return sizes;
}

template <typename Owner, std::size_t N>
void read_integers(JsonReader& reader, const std::array<IntegerKey<Owner>, N>& keys, Owner& owner) {
  for (const auto& key : keys) {
    if (const auto value = reader.find(key.name)) owner.*key.field = value->integer(key.least, key.most);
  }
}

template <typename Owner, std::size_t N>
void write_integers(Json& json, const std::array<IntegerKey<Owner>, N>& keys, const Owner& owner) {
  for (const auto& key : keys) {
    if (owner.*key.field) json[key.name] = *(owner.*key.field);
  }
}

CacheHint read_hint(JsonReader& reader) {
  CacheHint hint;
  if (const auto bits = reader.find("cache")) {
    for (const JsonReader& bit : bits->array()) hint.*kHintBits[bit.choice(kHintNames)] = true;
  }
  return hint;
}

Json hint_json(CacheHint hint) {
  Json bits = Json::array();
  for (std::size_t i = 0; i < kHintBits.size(); ++i) {
    if (hint.*kHintBits[i]) bits.push_back(kHintNames[i]);
  }
  return bits;
}

void read_operand(JsonReader reader, OperandOptions& operand) {
  read_integers(reader, kOperandIntegers, operand);
  if (const auto order = reader.find("lds_order"))
    operand.lds_order = static_cast<FragmentReader::Source>(order->choice(kOrderNames));
  if (const auto swizzle = reader.find("swizzle")) {
    if (swizzle->is_array()) {
      operand.swizzle.emplace();
      for (const JsonReader& term : swizzle->array(0, kMostSwizzleTerms)) {
        const auto [stride, phases, chunk] = read_sizes<3>(term, kLongestStride);
        operand.swizzle->push_back({stride, phases, chunk});
      }
    } else if (!swizzle->boolean()) {
      operand.swizzle.emplace();
    } else {
      operand.choose_swizzle = true;
    }
  }
  operand.cache = read_hint(reader);
  reader.finish();
}

Json operand_json(const OperandOptions& operand) {
  Json json = Json::object();
  write_integers(json, kOperandIntegers, operand);
  if (operand.lds_order) json["lds_order"] = kOrderNames[static_cast<int>(*operand.lds_order)];
  if (operand.choose_swizzle) json["swizzle"] = true;
  if (operand.swizzle) {
    Json& terms = json["swizzle"] = Json::array();
    for (const Digit& term : *operand.swizzle) terms.push_back({term.divisor, term.modulus, term.scale});
  }
  if (operand.cache != CacheHint{}) json["cache"] = hint_json(operand.cache);
  return json;
}

/// Once either list is given, an operand that is in neither is staged.
void read_paths(JsonReader& reader, Options& options) {
  for (const auto& [key, path] : kDirectPaths) {
    const auto list = reader.find(key);
    if (!list) continue;
    for (OperandOptions& operand : options.operands) operand.path = operand.path.value_or(Path::staged);
    for (const JsonReader& item : list->array()) {
      std::optional<Path>& chosen = options.operands[item.choice(kOperandNames)].path;
      if (chosen != Path::staged && chosen != path)
        item.reject("cannot go both directly to LDS and to VGPRs");
      chosen = path;
    }
  }
}

}  // namespace

Options read_options(JsonReader reader) {
  Options options;
  if (const auto tile = reader.find("tile")) options.tile = read_sizes<3>(*tile, kLargestSide);
  if (const auto waves = reader.find("waves")) options.waves = read_sizes<2>(*waves, 16);
  if (const auto mfma = reader.find("mfma")) options.mfma = read_sizes<3>(*mfma, kLargestSide);
  read_integers(reader, kIntegers, options);
  for (const auto& [key, field] : kBooleans) {
    if (const auto value = reader.find(key)) options.*field = value->boolean();
  }
  read_paths(reader, options);
  for (std::size_t i = 0; i < kOperandNames.size(); ++i) {
    if (const auto operand = reader.find(kOperandNames[i])) read_operand(*operand, options.operands[i]);
  }
  for (const auto& [key, field] : kResultHints) {
    if (auto result = reader.find(key)) {
      options.*field = read_hint(*result);
      result->finish();
    }
  }
  reader.finish();
  return options;
}

std::string to_json(const Options& options) {
  Json json = Json::object();
  if (options.tile) json["tile"] = *options.tile;
  if (options.waves) json["waves"] = *options.waves;
  if (options.mfma) json["mfma"] = *options.mfma;
  write_integers(json, kIntegers, options);
  for (const auto& [key, field] : kBooleans) {
    if (options.*field) json[key] = *(options.*field);
  }
  for (const auto& [key, path] : kDirectPaths) {
    for (std::size_t i = 0; i < kOperandNames.size(); ++i) {
      if (options.operands[i].path && !json.contains(key)) json[key] = Json::array();
      if (options.operands[i].path == path) json[key].push_back(kOperandNames[i]);
    }
  }
  for (std::size_t i = 0; i < kOperandNames.size(); ++i) {
    if (Json operand = operand_json(options.operands[i]); !operand.empty())
      json[kOperandNames[i]] = std::move(operand);
  }
  for (const auto& [key, field] : kResultHints) {
    if (options.*field != CacheHint{}) json[key]["cache"] = hint_json(options.*field);
  }
  return json.dump();
}

Options transposed(Options options) {
  if (options.tile) std::swap((*options.tile)[0], (*options.tile)[1]);
  if (options.waves) std::swap((*options.waves)[0], (*options.waves)[1]);
  if (options.mapping) options.mapping = -*options.mapping;
  std::swap(options.operands[0], options.operands[1]);
  return options;
}

}  // namespace wavesim::kernels::gemm
