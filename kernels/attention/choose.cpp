#include "kernels/attention/choose.h"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "kernels/attention/backends.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::kernels::attention {
namespace {

struct Backend {
  std::string_view name;
  std::string (*refusal)(const Request&);
  Choice (*choose)(const Request&);
};

/// In the usual order of preference. The last is the fallback.
constexpr std::array<Backend, 2> kBackends = {
    {{"flash", flash_refusal, choose_flash}, {"math", math_refusal, choose_math}}};

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  for (const Backend& backend : kBackends) names.emplace_back(backend.name);
  return names;
}

int power_of_two(const JsonReader& reader, int least, int most) {
  const auto value = static_cast<unsigned>(reader.integer(least, most));
  if (!std::has_single_bit(value))
    reader.reject(fmt::format("{} is no power of two; use {}", value, std::bit_floor(value)));
  return static_cast<int>(value);
}

Options read_options(const Json& kernel) {
  Options options;
  if (kernel.is_null()) return options;
  JsonReader reader(kernel, "kernel");
  if (!reader.is_object()) reader.reject("attention takes an object, such as {\"backends\": [\"flash\"]}");
  if (const auto list = reader.find("backends")) {
    const std::vector<std::string> names = backend_names();
    for (const JsonReader& name : list->array(1, names.size()))
      options.backends.push_back(names[name.choice(names)]);
  }
  if (const auto tile = reader.find("tile")) {
    const std::vector<JsonReader> sides = tile->array(2, 2);
    options.queries = power_of_two(sides[0], 32, 512);
    options.keys = power_of_two(sides[1], 32, 128);
  }
  if (const auto waves = reader.find("waves")) options.waves = power_of_two(*waves, 1, 8);
  if (const auto buffers = reader.find("lds_buffers")) options.lds_buffers = buffers->integer(1, 2);
  if (const auto gemm = reader.find("scores_gemm")) options.scores_gemm = &gemm->value();
  if (const auto gemm = reader.find("output_gemm")) options.output_gemm = &gemm->value();
  reader.finish();
  return options;
}

/// The backends to try in turn, which include the fallback.
std::vector<std::string> candidates_for(const Request& request) {
  constexpr double kAffordableScores = 1 << 30;
  const Options& options = request.options;
  std::vector<std::string> names = options.backends;
  if (!names.empty()) {
    if (std::ranges::count(names, kBackends.back().name) == 0) names.emplace_back(kBackends.back().name);
    return names;
  }
  const AttentionProblem& p = request.problem;
  const bool wants_flash =
      options.queries || options.waves || options.lds_buffers || request.waves_per_simd > 1;
  const bool math_is_better = flash_refusal(request).empty() && flash_leaves_chip_idle(request) &&
                              1.0 * p.batch * p.heads * p.seq_q * p.seq_kv <= kAffordableScores;
  return math_is_better && !wants_flash ? std::vector<std::string>{"math"} : backend_names();
}

Choice choose_backend(const Backend& backend, const Request& request) {
  Choice choice = backend.choose(request);
  Json pinned = {{"backends", {backend.name}}};
  pinned.update(parse_json(choice.pinned));
  choice.pinned = pinned.dump();
  const AttentionProblem& p = request.problem;
  const models::Resources& resources = request.device.resources();
  choice.key = fmt::format("attention {} {} {} {} {} {}", name(p.type), p.head_dim, p.causal,
                           resources.compute_units, resources.xcds, resources.lds_bytes);
  return choice;
}

}  // namespace

AttentionProblem reduced_problem(AttentionProblem p, std::int64_t unit) {
  const std::int64_t group = std::min<std::int64_t>(p.heads / p.kv_heads, p.seq_q == 1 ? unit : 2);
  p.kv_heads = std::min<std::int64_t>(p.kv_heads, 2);
  p.batch = std::min(p.batch, 2 / p.kv_heads);
  p.heads = group * p.kv_heads;
  for (std::int64_t* length : {&p.seq_q, &p.seq_kv}) {
    if (*length > 2 * unit) *length = unit + (*length - 1) % unit + 1;
  }
  return p;
}

Choice choose(const AttentionProblem& problem, const Json& kernel, const models::Device& device,
              int waves_per_simd) {
  const Request request{problem, device, read_options(kernel), waves_per_simd};
  std::vector<std::string> reasons;
  for (const std::string& candidate : candidates_for(request)) {
    const Backend& backend = *std::ranges::find(kBackends, candidate, &Backend::name);
    if (const std::string reason = backend.refusal(request); !reason.empty()) {
      reasons.push_back(fmt::format("{} {}", candidate, reason));
      continue;
    }
    Choice choice = choose_backend(backend, request);
    if (!reasons.empty())
      choice.warnings.insert(choice.warnings.begin(),
                             fmt::format("{}; falling back to {}", join(reasons, "; "), candidate));
    return choice;
  }
  fail("problem: no attention backend can serve it: {}", join(reasons, "; "));
}

}  // namespace wavesim::kernels::attention
