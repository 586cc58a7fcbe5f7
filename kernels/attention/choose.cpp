#include "kernels/attention/choose.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::kernels::attention {
namespace {

/// Lists the backends to try in turn, which include the fallback.
std::vector<Backend> candidates_for(const Request& request) {
  constexpr double kAffordableScores = 1 << 30;
  const RequestedOptions& options = request.options;
  std::vector<Backend> backends = options.backends;
  if (!backends.empty()) {
    if (std::ranges::count(backends, Backend::math) == 0) backends.push_back(Backend::math);
    return backends;
  }
  const AttentionProblem& p = request.problem;
  const bool wants_flash = options.tile || options.waves || options.lds_buffers || request.waves_per_simd > 1;
  const bool math_is_better = flash_refusal(request).empty() && flash_leaves_chip_idle(request) &&
                              1.0 * p.batch * p.heads * p.seq_q * p.seq_kv <= kAffordableScores;
  if (math_is_better && !wants_flash) return {Backend::math};
  return {Backend::flash, Backend::math};
}

Choice choose_backend(Backend backend, const Request& request) {
  Choice choice = backend == Backend::flash ? choose_flash(request) : choose_math(request);
  const AttentionProblem& p = request.problem;
  const models::Resources& resources = request.device.resources();
  choice.key = fmt::format("{} {} {} {} {} {}", name(p.type), p.head_dim, p.causal, resources.compute_units,
                           resources.xcds, resources.lds_bytes);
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

Choice choose(const Request& request) {
  std::vector<std::string> reasons;
  for (const Backend backend : candidates_for(request)) {
    const std::string reason = backend == Backend::flash ? flash_refusal(request) : math_refusal(request);
    if (!reason.empty()) {
      reasons.push_back(fmt::format("{} {}", backend_name(backend), reason));
      continue;
    }
    Choice choice = choose_backend(backend, request);
    if (!reasons.empty())
      choice.warnings.insert(
          choice.warnings.begin(),
          fmt::format("{}; falling back to {}", join(reasons, "; "), backend_name(backend)));
    return choice;
  }
  fail("problem: no attention backend can serve it: {}", join(reasons, "; "));
}

}  // namespace wavesim::kernels::attention
