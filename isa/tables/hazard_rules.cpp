// The hazard catalogue, from the "required independent instructions" tables of AMD's CDNA ISA guides and from
// what LLVM's hazard recognizer inserts.
#include "isa/tables/hazard_rules.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "isa/tables/stems.h"

namespace wavesim::isa::hazard {
namespace {

/// In a rule, stands for the passes of the earlier MFMA. A pass is four cycles.
constexpr int P = 100;  // NOLINT(readability-identifier-naming): as in the guides

struct Rule {
  Cause cause;
  std::uint32_t uses;
  std::array<int, kTargets.size()> wait_states;
  Margin margin = Margin::minimal;  ///< `safe` where only one of the sources asks for this much
  int passes = 0;                   ///< if it holds only for these
};

using enum Cause;
constexpr std::uint32_t kMemoryRead = kLdsRead | kVmemRead;
constexpr std::uint32_t kMfmaRead = kMfmaAB | kOverlappingC;

// A later row overrides an earlier one.
// clang-format off
constexpr Rule kRules[] = {
    //                                                 gfx908 gfx90a gfx942 gfx950
    // Results of MFMAs with narrow inputs
    {xdl_result, kValuRead | kMemoryRead,              {P + 2, P + 3, P + 3, P + 4}},
    {xdl_result, kValuWrite | kLoadWrite,              {P - 1, P + 3, P + 3, P + 4}},
    {xdl_result, kMfmaAB,                              {4,     P + 3, P + 3, P + 4}},
    {xdl_result, kXdlC | kSgemmC,                      {2,     P,     P + 1, P + 2}},
    {xdl_result, kDgemmC,                              {0,     P + 1, P + 1, P + 2}},
    // In neither source: https://github.com/llvm/llvm-project/pull/218363
    {xdl_result, kOtherShapeC,                         {0,     0,     0,     P + 1}},
    // Two passes take no longer on gfx950, and cannot forward their accumulator from gfx942 on.
    {xdl_result, kValuRead | kMemoryRead | kMfmaAB,    {4,     5,     5,     5}, Margin::minimal, 2},
    {xdl_result, kValuWrite | kLoadWrite,              {1,     5,     5,     5}, Margin::minimal, 2},
    {xdl_result, kSgemmC,                              {2,     2,     3,     3}, Margin::minimal, 2},
    {xdl_result, kDgemmC,                              {0,     3,     3,     3}, Margin::minimal, 2},
    {xdl_result, kExactC | kOtherShapeC,               {0,     0,     2,     2}, Margin::minimal, 2},

    // Results of f32 MFMAs
    {sgemm_result, kValuRead | kMemoryRead,            {P + 2, P + 3, P + 2, P + 2}},
    {sgemm_result, kValuWrite | kLoadWrite,            {P - 1, P + 3, P + 2, P + 2}},
    {sgemm_result, kMfmaAB,                            {4,     P + 3, P + 2, P + 2}},
    {sgemm_result, kSgemmC,                            {2,     P,     P,     P}},
    {sgemm_result, kDgemmC,                            {0,     P + 1, P,     P}},
    {sgemm_result, kXdlC,                              {2,     P,     0,     0}},
    {sgemm_result, kXdlC,                              {2,     P,     P,     P}, Margin::safe},
    {sgemm_result, kExactC,                            {0,     0,     2,     2}, Margin::minimal, 2},

    // Results of f64 MFMAs
    {dgemm_16x16_result, kValuRead | kMfmaAB,          {0,     11,    11,    19}},
    {dgemm_16x16_result, kValuWrite | kLoadWrite,      {0,     11,    11,    11}},
    {dgemm_16x16_result, kValuWrite,                   {0,     11,    11,    19}, Margin::safe},
    {dgemm_16x16_result, kMemoryRead,                  {0,     18,    18,    18}},
    {dgemm_16x16_result, kDgemmC,                      {0,     9,     9,     17}},
    {dgemm_16x16_result, kSgemmC,                      {0,     0,     9,     17}},
    {dgemm_4x4_result, kValuRead | kMfmaAB,            {0,     6,     6,     6}},
    {dgemm_4x4_result, kValuWrite | kLoadWrite,        {0,     6,     6,     6}},
    {dgemm_4x4_result, kMemoryRead,                    {0,     9,     9,     9}},
    {dgemm_4x4_result, kDgemmC | kExactC,              {0,     4,     4,     4}},
    {dgemm_4x4_result, kSgemmC,                        {0,     0,     4,     4}},
    {dgemm_issued, kDoubleFma,                         {0,     2,     2,     2}, Margin::safe},

    // Overwriting a C that an MFMA still reads
    {xdl_read_c, kValuWrite | kLoadWrite,              {P - 3, P - 1, P - 1, P - 1}},
    {sgemm_read_c, kValuWrite | kLoadWrite,            {P - 3, P - 1, 0,     0}},

    // Vector registers written by the VALU
    {valu_wrote_vgpr, kMfmaRead | kDppRead,            {2,     2,     2,     2}},
    {valu_wrote_vgpr, kDppUnmoved,                     {2,     2,     2,     2}},
    {valu_wrote_vgpr, kCopyToAgpr,                     {2,     0,     0,     0}},
    {valu_wrote_vgpr, kLaneRead,                       {0,     0,     1,     1}},
    {valu_wrote_vgpr, kLaneSwap,                       {0,     0,     0,     2}},
    {valu_wrote_agpr, kMfmaAB,                         {3,     2,     2,     2}},
    {valu_wrote_agpr, kOverlappingC,                   {1,     2,     2,     2}},
    {valu_wrote_agpr, kValuRead,                       {3,     0,     0,     0}},
    {accvgpr_read_result, kVmemRead,                   {2,     0,     0,     0}},
    {accvgpr_read_result, kLdsRead,                    {2,     0,     0,     0}, Margin::safe},
    // The hardware fails to hold a memory instruction back if one of these lies between it and the VALU.
    {valu_wrote_before_dgemm, kMemoryRead,             {0,     2,     0,     0}},
    {valu_wrote_before_copy, kMemoryRead,              {2,     0,     0,     0}, Margin::safe},
    // https://github.com/llvm/llvm-project/pull/100276, and 118589 for fp4
    {valu_wrote_part, kValuRead | kMergingWrite,       {0,     0,     1,     1}},
    {valu_wrote_part, kValuWrite | kMfmaWrite,         {0,     0,     1,     1}, Margin::safe},
    // The guides name only results that change their bit position, and hipBLASLt merges into a low half at once.
    {valu_wrote_low_part, kValuRead,                   {0,     0,     1,     1}},
    {valu_wrote_low_part, kValuWrite | kMfmaWrite,     {0,     0,     1,     1}, Margin::safe},
    // LLVM goes by op_sel, but its pull requests 117844 and 140218 report that any op_sel needs this.
    {narrow_result, kValuRead | kMergingWrite,         {0,     0,     1,     1}, Margin::safe},
    {packed_result, kValuRead | kValuWrite | kMfmaWrite, {0,   0,     1,     1}, Margin::safe},
    {transcendental_result, kPlainRead,                {0,     0,     1,     1}},
    {dot_result, kValuRead | kValuWrite,               {0,     3,     3,     3}},
    {dot_result, kMemoryRead | kMfmaRead | kLoadWrite, {0,     3,     3,     3}, Margin::safe},

    // Scalar registers written by the VALU
    {valu_wrote_sgpr, kVmemRead | kZeroTest,           {5,     5,     5,     5}},
    {valu_wrote_sgpr, kLaneSelect | kDivideScale,      {4,     4,     4,     4}},
    {valu_wrote_sgpr, kValuRead | kMfmaAB | kSelectMask, {0,     0,     2,     2}},
    {valu_wrote_sgpr, kCarryIn,                        {0,     0,     2,     2}, Margin::safe},
    {valu_wrote_exec, kDppRead,                        {5,     5,     5,     5}},
    {valu_wrote_exec, kMfmaExec,                       {4,     4,     4,     4}},
    {valu_wrote_exec, kLaneRead,                       {0,     0,     4,     4}},
    {valu_wrote_exec, kLaneSwap,                       {0,     0,     0,     4}},
    {valu_wrote_exec, kVmemExec,                       {5,     5,     5,     5}, Margin::safe},

    // The rest
    {wide_store_data, kValuWrite | kMfmaWrite,         {1,     1,     2,     2}},
    // Not in LLVM 22: https://github.com/llvm/llvm-project/pull/197267
    {wide_store_data_with_sgpr_offset, kValuWrite | kMfmaWrite, {0, 0, 1,    1}},
    {salu_wrote_m0, kImplicitM0 | kLdsLoadBase,        {1,     1,     1,     1}},
    {wrote_hardware_register, kHardwareRegister,       {2,     2,     2,     2}},
};

/// Each family, by the starts of its mnemonics.
constexpr std::pair<Family, std::string_view> kFamilies[] = {
    {Family::keeps_half, "v_mad_f16 v_mad_i16 v_mad_u16 v_fma_f16 v_div_fixup_f16 v_madmk_f16 v_madak_f16 "
                         "v_add_i16 v_sub_i16 v_min3_f16 v_min3_i16 v_min3_u16 v_max3_f16 v_max3_i16 v_max3_u16 "
                         "v_med3_f16 v_med3_i16 v_med3_u16 v_bitop3_b16 v_ashr_pk_"},
    {Family::stochastic_fp4, "v_cvt_scalef32_sr_pk_fp4_"},
    {Family::narrow, "v_cvt_scalef32_pk_fp8_ v_cvt_scalef32_pk_bf8_ v_cvt_scalef32_pk_fp4_ v_cvt_scalef32_sr_fp8_ "
                     "v_cvt_scalef32_sr_bf8_ v_fma_mixhi_f16"},
    {Family::double_fma, "v_fma_f64 v_fmac_f64"},
    {Family::nop, "s_nop v_nop"},
};
// clang-format on

void apply(const Rule& rule, Target target, int passes, Demands& demands) {
  int states = rule.wait_states[static_cast<int>(target)];
  if (states > P / 2) states = std::max(0, states - P + passes);
  for (int use = 0; use < kUseCount; ++use) {
    if ((rule.uses >> use & 1) != 0) demands.wait_states[use] = states;
  }
  demands.uses = states > 0 ? demands.uses | rule.uses : demands.uses & ~rule.uses;
  demands.longest = std::ranges::max(demands.wait_states);
}

std::array<Rules, kTargets.size()> tabulate(Margin margin) {
  std::array<Rules, kTargets.size()> tables{};
  for (const Target target : kTargets) {
    for (const Rule& rule : kRules) {
      if (rule.margin == Margin::safe && margin != Margin::safe) continue;
      int passes = 1;
      for (Demands& demands : tables[static_cast<int>(target)][static_cast<int>(rule.cause)]) {
        if (rule.passes == 0 || rule.passes == passes) apply(rule, target, passes, demands);
        passes *= 2;
      }
    }
  }
  return tables;
}

}  // namespace

const Rules& rules(Target target, Margin margin) {
  static const std::array kTables = {tabulate(Margin::safe), tabulate(Margin::minimal)};
  return kTables[static_cast<int>(margin)][static_cast<int>(target)];
}

Family family_of(const Opcode& opcode) {
  static const std::vector<Family> kByOpcode = by_stems<Family>(kFamilies);
  return kByOpcode[opcode.id];
}

}  // namespace wavesim::isa::hazard
