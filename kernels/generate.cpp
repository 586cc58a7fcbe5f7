#include "kernels/generate.h"

#include <nlohmann/json.hpp>

#include "kernels/attention/choose.h"
#include "kernels/gemm/choose.h"
#include "kernels/memset/memset.h"
#include "kernels/probe/probe.h"
#include "support/error.h"

namespace wavesim::kernels {
namespace {

Choice choose_by_operation(const Problem& problem, const Json& kernel, const models::Device& device,
                           int waves_per_simd) {
  if (const auto* gemm = std::get_if<GemmProblem>(&problem))
    return gemm::choose(*gemm, kernel, device, waves_per_simd);
  if (const auto* heads = std::get_if<AttentionProblem>(&problem))
    return attention::choose(*heads, kernel, device, waves_per_simd);
  const auto* fill = std::get_if<MemsetProblem>(&problem);
  if (!kernel.is_null() && kernel != Json::object())
    fail("kernel: a {} has no options; leave 'kernel' out", fill != nullptr ? "memset" : "probe");
  if (fill != nullptr) return choose_memset(*fill, device);
  return choose_probe(std::get<ProbeProblem>(problem), device);
}

}  // namespace

Choice choose_kernel(const Problem& problem, const Json& kernel, const models::Device& device,
                     int waves_per_simd) {
  Choice choice = choose_by_operation(problem, kernel, device, waves_per_simd);
  choice.key = fmt::format("{} {} {}", name(device.target()), choice.key, choice.pinned);
  return choice;
}

}  // namespace wavesim::kernels
