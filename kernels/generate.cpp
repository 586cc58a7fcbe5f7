#include "kernels/generate.h"

#include "kernels/family.h"
#include "kernels/keys.h"

namespace wavesim::kernels {

Choice choose_kernel(const Problem& problem, const KernelRequest& request, const models::Device& device,
                     int waves_per_simd) {
  return std::visit(
      [&](const auto& p) {
        Choice choice = p.family().choose(p, request, device, waves_per_simd);
        choice.key = fmt::format("{} {} {} {}", name(device.target()), p.family().op(), choice.key,
                                 json_text(choice.pinned()));
        return choice;
      },
      problem);
}

std::vector<Shortlist> shortlists(const Problem& problem, const models::Device& device) {
  return std::visit([&](const auto& p) { return p.family().shortlists(p, device); }, problem);
}

}  // namespace wavesim::kernels
