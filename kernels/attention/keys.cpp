#include "kernels/attention/keys.h"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "kernels/gemm/keys.h"
#include "kernels/keys.h"

namespace wavesim::kernels::attention {
namespace {

int power_of_two(const JsonReader& reader, int least, int most) {
  const auto value = static_cast<unsigned>(reader.integer(least, most));
  if (!std::has_single_bit(value))
    reader.reject(fmt::format("{} is no power of two; use {}", value, std::bit_floor(value)));
  return static_cast<int>(value);
}

}  // namespace

void read_problem_keys(JsonReader& reader, AttentionProblem& problem) {
  problem.batch = read_size_or(reader, "batch", 1);
  problem.heads = read_size_or(reader, "heads", 1, 1);
  problem.kv_heads = read_size_or(reader, "kv_heads", problem.heads, 1);
  problem.seq_q = read_size(reader, "seq_q");
  problem.seq_kv = read_size_or(reader, "seq_kv", std::max<std::int64_t>(problem.seq_q, 1), 1);
  problem.head_dim = read_size(reader, "head_dim", 1);
  if (const auto value = reader.find("causal")) problem.causal = value->boolean();
  if (const auto value = reader.find("type")) problem.type = read_data_type(*value);
  if (problem.heads % problem.kv_heads != 0) {
    reader.reject(fmt::format("{} heads do not divide among {} kv_heads; make heads a multiple",
                              problem.heads, problem.kv_heads));
  }
}

void write_problem_keys(const AttentionProblem& problem, Json& keys) {
  keys = {{"batch", problem.batch},   {"heads", problem.heads},    {"kv_heads", problem.kv_heads},
          {"seq_q", problem.seq_q},   {"seq_kv", problem.seq_kv},  {"head_dim", problem.head_dim},
          {"causal", problem.causal}, {"type", name(problem.type)}};
}

RequestedOptions read_options(JsonReader reader) {
  if (!reader.is_object()) reader.reject(R"(attention takes an object, such as {"backends": ["flash"]})");
  RequestedOptions options;
  if (const auto list = reader.find("backends")) {
    for (const JsonReader& backend : list->array(1, kBackendNames.size()))
      options.backends.push_back(static_cast<Backend>(backend.choice(kBackendNames)));
  }
  if (const auto tile = reader.find("tile")) {
    const std::vector<JsonReader> sides = tile->array(2, 2);
    options.tile = {power_of_two(sides[0], 32, 512), power_of_two(sides[1], 32, 128)};
  }
  if (const auto waves = reader.find("waves")) options.waves = power_of_two(*waves, 1, 8);
  if (const auto buffers = reader.find("lds_buffers")) options.lds_buffers = buffers->integer(1, 2);
  if (const auto product = reader.find("scores_gemm")) options.scores_gemm = gemm::read_options(*product);
  if (const auto product = reader.find("output_gemm")) options.output_gemm = gemm::read_options(*product);
  reader.finish();
  return options;
}

void write_keys(const RequestedOptions& options, Json& keys) {
  keys = Json::object();
  for (const Backend backend : options.backends) keys["backends"].push_back(backend_name(backend));
  if (options.tile) keys["tile"] = *options.tile;
  if (options.waves) keys["waves"] = *options.waves;
  if (options.lds_buffers) keys["lds_buffers"] = *options.lds_buffers;
  if (options.scores_gemm) gemm::write_keys(*options.scores_gemm, keys["scores_gemm"]);
  if (options.output_gemm) gemm::write_keys(*options.output_gemm, keys["output_gemm"]);
}

}  // namespace wavesim::kernels::attention
