#include "kernels/gemm/keys.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "kernels/keys.h"

namespace wavesim::kernels::gemm {
namespace {

const std::vector<std::string> kMatrixNames = {"a", "b", "c", "d"};

using Pitch = std::optional<std::int64_t> GemmProblem::*;
constexpr std::pair<const char*, Pitch> kPitches[] = {
    {"lda", &GemmProblem::lda},           {"ldb", &GemmProblem::ldb},
    {"ldc", &GemmProblem::ldc},           {"stride_a", &GemmProblem::stride_a},
    {"stride_b", &GemmProblem::stride_b}, {"stride_c", &GemmProblem::stride_c}};
constexpr std::pair<const char*, bool GemmProblem::*> kSwitches[] = {
    {"row_major", &GemmProblem::row_major},
    {"block_scaled", &GemmProblem::block_scaled},
    {"bias", &GemmProblem::bias}};

template <typename Owner>
struct IntegerKey {
  const char* name;
  std::optional<int> Owner::* field;
  int least, most;
};

constexpr int kMostSwizzleTerms = 4;

constexpr std::array<IntegerKey<RequestedOptions>, 18> kIntegers = {{
    {"prefetch_global", &RequestedOptions::prefetch_global, 0, 2},
    {"prefetch_local", &RequestedOptions::prefetch_local, 0, 64},
    {"lds_buffers", &RequestedOptions::lds_buffers, 1, 2},
    {"fragment_sets", &RequestedOptions::fragment_sets, 1, 256},
    {"k_run", &RequestedOptions::k_run, 1, 32},
    {"local_split_k", &RequestedOptions::local_split_k, 1, 16},
    {"split_k", &RequestedOptions::split_k, 1, 1024},
    {"stream_k_grid", &RequestedOptions::stream_k_grid, 1, 1 << 24},
    {"mapping", &RequestedOptions::mapping, -1024, 1024},
    {"xcd_remap", &RequestedOptions::xcd_remap, 1, 64},
    {"xcd_group", &RequestedOptions::xcd_group, 0, 1 << 16},
    {"stagger", &RequestedOptions::stagger, 0, 256},
    {"stagger_step", &RequestedOptions::stagger_step, 1, 256},
    {"store_width", &RequestedOptions::store_width, 1, 16},
    {"store_remap", &RequestedOptions::store_remap, 0, 16},
    {"idle_vectors", &RequestedOptions::idle_vectors, 0, 2},
    {"idle_setup", &RequestedOptions::idle_setup, 0, 4096},
    {"min_lds_bytes", &RequestedOptions::min_lds_bytes, 0, 1 << 20},
}};

constexpr std::array<IntegerKey<RequestedOperand>, 5> kOperandIntegers = {{
    {"load_width", &RequestedOperand::load_width, 1, 32},
    {"read_width", &RequestedOperand::read_width, 1, 32},
    {"interleave", &RequestedOperand::interleave, 1, 16},
    {"pad_bytes", &RequestedOperand::pad_bytes, 0, 1024},
    {"pad_interval", &RequestedOperand::pad_interval, 0, kLongestStride},
}};

constexpr std::array<std::pair<const char*, std::optional<bool> RequestedOptions::*>, 3> kBooleans = {{
    {"stream_k", &RequestedOptions::stream_k},
    {"swap_operands", &RequestedOptions::swap_operands},
    {"pack_ahead", &RequestedOptions::pack_ahead},
}};

constexpr std::array<std::pair<const char*, Path>, 2> kDirectPaths = {{
    {"direct_to_lds", Path::direct_to_lds},
    {"direct_to_vgpr", Path::direct_to_vgpr},
}};

constexpr std::array<std::pair<const char*, CacheHint RequestedOptions::*>, 2> kResultHints = {{
    {"c", &RequestedOptions::cache_c},
    {"d", &RequestedOptions::cache_d},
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

void read_operand(JsonReader reader, RequestedOperand& operand) {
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

Json operand_json(const RequestedOperand& operand) {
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
void read_paths(JsonReader& reader, RequestedOptions& options) {
  for (const auto& [key, path] : kDirectPaths) {
    const auto list = reader.find(key);
    if (!list) continue;
    for (RequestedOperand& operand : options.operands) operand.path = operand.path.value_or(Path::staged);
    for (const JsonReader& item : list->array()) {
      std::optional<Path>& chosen = options.operands[item.choice(kOperandNames)].path;
      if (chosen != Path::staged && chosen != path)
        item.reject("cannot go both directly to LDS and to VGPRs");
      chosen = path;
    }
  }
}

}  // namespace

void read_problem_keys(JsonReader& reader, GemmProblem& problem) {
  problem.m = read_size(reader, "m");
  problem.n = read_size(reader, "n");
  problem.k = read_size(reader, "k");
  problem.batch = read_size_or(reader, "batch", 1);
  if (const auto value = reader.find("type"); value && read_data_type(*value) != problem.type) {
    problem.type = read_data_type(*value);
    problem.out_type = default_out_type(problem.type);
    // Two elements share a byte along K, so only TN exists.
    problem.trans_a |= problem.type == isa::DataType::fp4;
  }
  if (const auto value = reader.find("out_type")) problem.out_type = read_data_type(*value);
  if (const auto value = reader.find("trans")) set_transposes(problem, value->choice(kTransposeNames));
  if (const auto value = reader.find("alpha")) problem.alpha = value->number();
  if (const auto value = reader.find("beta")) problem.beta = value->number();
  problem.block_scaled = problem.type == isa::DataType::fp4;  // There is no unscaled fp4.
  for (const auto& [key, member] : kSwitches) {
    if (const auto value = reader.find(key)) problem.*member = value->boolean();
  }
  for (const auto& [key, member] : kPitches) {
    if (const auto value = reader.find(key)) problem.*member = read_span(*value);
  }
  if (const auto value = reader.find("uncached")) {
    for (const JsonReader& operand : value->array())
      problem.uncached.push_back(kMatrixNames[operand.choice(kMatrixNames)]);
  }
}

void write_problem_keys(const GemmProblem& problem, Json& keys) {
  keys = {{"m", problem.m},
          {"n", problem.n},
          {"k", problem.k},
          {"batch", problem.batch},
          {"type", name(problem.type)},
          {"out_type", name(problem.out_type)},
          {"trans", transpose_name(problem)},
          {"alpha", problem.alpha},
          {"beta", problem.beta}};
  for (const auto& [key, member] : kSwitches) {
    if (problem.*member) keys[key] = true;
  }
  for (const auto& [key, member] : kPitches) {
    if (problem.*member) keys[key] = *(problem.*member);
  }
  if (!problem.uncached.empty()) keys["uncached"] = problem.uncached;
}

bool is_in_range(const RequestedOptions& options) {
  const auto allows = [&](const IntegerKey<RequestedOptions>& key) {
    const std::optional<int>& value = options.*key.field;
    return !value || (*value >= key.least && *value <= key.most);
  };
  const auto is_side = [](int side) { return side >= 1 && side <= kLargestSide; };
  return std::ranges::all_of(kIntegers, allows) &&
         (!options.tile || std::ranges::all_of(*options.tile, is_side));
}

RequestedOptions read_options(JsonReader reader) {
  RequestedOptions options;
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

void write_keys(const RequestedOptions& options, Json& keys) {
  keys = Json::object();
  if (options.tile) keys["tile"] = *options.tile;
  if (options.waves) keys["waves"] = *options.waves;
  if (options.mfma) keys["mfma"] = *options.mfma;
  write_integers(keys, kIntegers, options);
  for (const auto& [key, field] : kBooleans) {
    if (options.*field) keys[key] = *(options.*field);
  }
  for (const auto& [key, path] : kDirectPaths) {
    for (std::size_t i = 0; i < kOperandNames.size(); ++i) {
      if (options.operands[i].path && !keys.contains(key)) keys[key] = Json::array();
      if (options.operands[i].path == path) keys[key].push_back(kOperandNames[i]);
    }
  }
  for (std::size_t i = 0; i < kOperandNames.size(); ++i) {
    if (Json operand = operand_json(options.operands[i]); !operand.empty())
      keys[kOperandNames[i]] = std::move(operand);
  }
  for (const auto& [key, field] : kResultHints) {
    if (options.*field != CacheHint{}) keys[key]["cache"] = hint_json(options.*field);
  }
}

}  // namespace wavesim::kernels::gemm
