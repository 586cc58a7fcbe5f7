#include "sim/check/cause.h"

#include <algorithm>
#include <array>

namespace wavesim::sim {
namespace {

// docs/check.md has the counts behind each piece of evidence.
// clang-format off
constexpr CauseFacts kCauses[] = {
    {Cause::deadlock,               FindingKind::deadlock,      "never_ends"},
    {Cause::wrong_values,           FindingKind::numerics,      "wrong_values"},
    {Cause::bad_descriptor,         FindingKind::bounds,        "bad_descriptor"},
    {Cause::outside_buffer,         FindingKind::bounds,        "outside_buffer"},
    {Cause::outside_lds,            FindingKind::bounds,        "outside_lds"},
    {Cause::outside_scratch,        FindingKind::bounds,        "outside_scratch"},
    {Cause::wrapped_offset,         FindingKind::overflow,      "wrapped_offset"},
    {Cause::output_unwritten,       FindingKind::bounds,        "output_unwritten"},
    {Cause::output_written_twice,   FindingKind::bounds,        "output_written_twice"},
    {Cause::unwritten_register,     FindingKind::uninitialised, "unwritten_register"},
    {Cause::unwritten_lds,          FindingKind::uninitialised, "unwritten_lds"},
    {Cause::unwritten_scratch,      FindingKind::uninitialised, "unwritten_scratch"},
    {Cause::register_in_flight,     FindingKind::wait,          "register_in_flight"},
    {Cause::lds_load_in_flight,     FindingKind::wait,          "lds_load_in_flight"},
    {Cause::lds_without_barrier,    FindingKind::race,          "lds_without_barrier"},
    {Cause::lds_pending_at_barrier, FindingKind::race,          "lds_pending_at_barrier"},
    {Cause::global_unordered,       FindingKind::race,          "global_unordered"},
    {Cause::global_not_released,    FindingKind::race,          "global_not_released"},
    {Cause::global_not_acquired,    FindingKind::race,          "global_not_acquired"},
    {Cause::lds_access_overtaken,   FindingKind::wait,          "lds_access_overtaken"},
    {Cause::mfma_wait_states,       FindingKind::hazard,        "mfma_wait_states"},
    {Cause::store_wait_states,      FindingKind::hazard,        "store_wait_states"},
    {Cause::valu_wait_states,       FindingKind::hazard,        "valu_wait_states"},
    {Cause::scalar_wait_states,     FindingKind::hazard,        "scalar_wait_states"},
    {Cause::load_far_behind,        FindingKind::wait,          "load_far_behind",
     "aiter's MoE, paged attention and MLA kernels let as many later loads stand in for the wait"},
    {Cause::distant_lds_race,       FindingKind::race,          "distant_lds_race",
     "aiter's MoE, attention and fp4 GEMM kernels, and Tensile's, leave as much time in place of the wait or barrier"},
    {Cause::distant_lds_use,        FindingKind::wait,          "distant_lds_use",
     "aiter's MoE, attention and fp4 GEMM kernels, and Tensile's, leave as much time in place of the wait"},
    {Cause::time_passes_anyway,       FindingKind::hazard,        "time_passes_anyway",
     "the time passes anyway, and aiter's MoE, attention and GEMM kernels, and Tensile's, count on that"},
    {Cause::lane_read_then_use,     FindingKind::hazard,        "lane_read_then_use",
     "aiter's top-k kernels use a lane's value at once, as others use the mask of a compare"},
    {Cause::dpp_unmoved_operand,    FindingKind::hazard,        "dpp_unmoved_operand",
     "aiter's MoE and attention kernels wait only for the operand that DPP moves"},
    {Cause::compare_then_select,    FindingKind::hazard,        "compare_then_select",
     "aiter's MoE, attention and GEMM kernels, and Tensile's, select by a mask at once"},
    {Cause::m0_then_lds_load,       FindingKind::hazard,        "m0_then_lds_load",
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
