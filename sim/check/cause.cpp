#include "sim/check/cause.h"

#include <algorithm>
#include <array>

namespace wavesim::sim {
namespace {

// docs/check-evidence.md has the counts behind each piece of evidence.
// clang-format off
constexpr CauseFacts kCauses[] = {
    {FindingCause::deadlock,               FindingKind::deadlock,      "never_ends"},
    {FindingCause::wrong_values,           FindingKind::numerics,      "wrong_values"},
    {FindingCause::bad_descriptor,         FindingKind::bounds,        "bad_descriptor"},
    {FindingCause::outside_buffer,         FindingKind::bounds,        "outside_buffer"},
    {FindingCause::outside_lds,            FindingKind::bounds,        "outside_lds"},
    {FindingCause::outside_scratch,        FindingKind::bounds,        "outside_scratch"},
    {FindingCause::wrapped_offset,         FindingKind::overflow,      "wrapped_offset"},
    {FindingCause::output_unwritten,       FindingKind::bounds,        "output_unwritten"},
    {FindingCause::output_written_twice,   FindingKind::bounds,        "output_written_twice"},
    {FindingCause::unwritten_register,     FindingKind::uninitialised, "unwritten_register"},
    {FindingCause::unwritten_lds,          FindingKind::uninitialised, "unwritten_lds"},
    {FindingCause::unwritten_scratch,      FindingKind::uninitialised, "unwritten_scratch"},
    {FindingCause::register_in_flight,     FindingKind::wait,          "register_in_flight"},
    {FindingCause::lds_load_in_flight,     FindingKind::wait,          "lds_load_in_flight"},
    {FindingCause::lds_without_barrier,    FindingKind::race,          "lds_without_barrier"},
    {FindingCause::lds_pending_at_barrier, FindingKind::race,          "lds_pending_at_barrier"},
    {FindingCause::global_unordered,       FindingKind::race,          "global_unordered"},
    {FindingCause::global_not_released,    FindingKind::race,          "global_not_released"},
    {FindingCause::global_not_acquired,    FindingKind::race,          "global_not_acquired"},
    {FindingCause::lds_access_overtaken,   FindingKind::wait,          "lds_access_overtaken"},
    {FindingCause::mfma_wait_states,       FindingKind::hazard,        "mfma_wait_states"},
    {FindingCause::store_wait_states,      FindingKind::hazard,        "store_wait_states"},
    {FindingCause::valu_wait_states,       FindingKind::hazard,        "valu_wait_states"},
    {FindingCause::scalar_wait_states,     FindingKind::hazard,        "scalar_wait_states"},
    {FindingCause::load_far_behind,        FindingKind::wait,          "load_far_behind",
     "aiter's MoE, paged attention and MLA kernels let as many later loads stand in for the wait"},
    {FindingCause::distant_lds_race,       FindingKind::race,          "distant_lds_race",
     "aiter's MoE, attention and fp4 GEMM kernels, and Tensile's, leave as much time in place of the wait or barrier"},
    {FindingCause::distant_lds_use,        FindingKind::wait,          "distant_lds_use",
     "aiter's MoE, attention and fp4 GEMM kernels, and Tensile's, leave as much time in place of the wait"},
    {FindingCause::time_passes_anyway,       FindingKind::hazard,        "time_passes_anyway",
     "the time passes anyway, and aiter's MoE, attention and GEMM kernels, and Tensile's, count on that"},
    {FindingCause::lane_read_then_use,     FindingKind::hazard,        "lane_read_then_use",
     "aiter's top-k kernels use a lane's value at once, as others use the mask of a compare"},
    {FindingCause::dpp_unmoved_operand,    FindingKind::hazard,        "dpp_unmoved_operand",
     "aiter's MoE and attention kernels wait only for the operand that DPP moves"},
    {FindingCause::compare_then_select,    FindingKind::hazard,        "compare_then_select",
     "aiter's MoE, attention and GEMM kernels, and Tensile's, select by a mask at once"},
    {FindingCause::m0_then_lds_load,       FindingKind::hazard,        "m0_then_lds_load",
     "aiter's MoE, attention and GEMM kernels, and Tensile's, load to LDS at once"},
};
// clang-format on

static_assert(std::ranges::all_of(kCauses, [](const CauseFacts& facts) {
  return &facts - kCauses == static_cast<int>(facts.cause);
}));

}  // namespace

std::span<const CauseFacts> causes() { return kCauses; }

std::string_view name(FindingKind kind) {
  constexpr std::array kNames = {"wait",     "race",     "hazard",        "bounds",
                                 "deadlock", "numerics", "uninitialised", "overflow"};
  return kNames[static_cast<int>(kind)];
}

}  // namespace wavesim::sim
