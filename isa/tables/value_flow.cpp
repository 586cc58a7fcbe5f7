#include "isa/tables/value_flow.h"

#include "isa/tables/stems.h"

namespace wavesim::isa {
namespace {

// clang-format off
constexpr std::pair<Flow, std::string_view> kFlows[] = {
    {Flow::accumulates, "v_fmac_ v_mac_ v_pk_fmac_ v_dot2c_ v_dot4c_ v_dot8c_ s_addk_ s_mulk_"},
    {Flow::copies, "v_mov_b v_accvgpr_ s_mov_b"},
    {Flow::multiplies, "s_mul_ v_mul_lo_ v_mul_hi_ v_mul_u32_ v_mul_i32_"},
    {Flow::cancels, "v_xor_b s_xor_b32 v_sub_u s_sub_"},
    {Flow::masks, "v_and_ v_bfi_ v_bitop3_ s_andn s_nand_ s_or_b64 s_or_save s_orn s_nor_ s_xor_b64 "
                  "s_xor_save s_xnor_"},
    {Flow::ands, "s_and_"},
    {Flow::selects, "v_cndmask_ s_cselect_"},
    {Flow::picks, "v_perm_b32 v_align v_pk_mov_ s_pack_"},
    {Flow::pulls, "ds_bpermute_"},
    {Flow::packs, "v_pack_ v_cvt_pk v_cvt_scalef32_pk_fp v_cvt_scalef32_pk_bf8"},
    {Flow::mixes, "v_cvt_pk_f32_"},
};

constexpr std::pair<IntegerForm, std::string_view> kIntegerForms[] = {
    {IntegerForm::copy, "s_mov_b v_mov_b v_accvgpr_ v_readfirstlane_"},
    {IntegerForm::select, "v_cndmask_ s_cselect_"},
    {IntegerForm::sum, "s_add_i32 s_add_u32 s_addk_ v_add_u32 v_add_i32 v_add_co_ v_add3_"},
    {IntegerForm::disjoint_or, "s_or_b32 s_or_b64 v_or_b32 v_or3_"},
    {IntegerForm::bit_and, "s_and_b32 v_and_b32"},
    {IntegerForm::bit_xor, "s_xor_b32 v_xor_b32"},
    {IntegerForm::difference, "s_sub_ v_sub_u32 v_sub_i32 v_sub_co_"},
    {IntegerForm::reversed_difference, "v_subrev_u32 v_subrev_co_"},
    {IntegerForm::product, "s_mul_i32 s_mulk_ v_mul_lo_u32 v_mul_u32_u24 v_mul_i32_i24 v_mad_u32_u24 v_mad_i32_i24 "
                           "v_mad_u64_ v_mad_i64_"},
    {IntegerForm::high_product, "s_mul_hi_ v_mul_hi_"},
    {IntegerForm::shift, "s_lshl_b v_lshl_add_ v_lshl_or_"},
    {IntegerForm::reversed_shift, "v_lshlrev_b32 v_lshlrev_b64"},
    {IntegerForm::shifted_sum, "v_add_lshl_"},
    {IntegerForm::scaled_sum_1, "s_lshl1_add_"},
    {IntegerForm::scaled_sum_2, "s_lshl2_add_"},
    {IntegerForm::scaled_sum_3, "s_lshl3_add_"},
    {IntegerForm::scaled_sum_4, "s_lshl4_add_"},
};
// clang-format on

}  // namespace

Flow flow_of(const Opcode& opcode) {
  static const std::vector<Flow> kByOpcode = by_stems<Flow>(kFlows);
  return kByOpcode[opcode.id];
}

IntegerForm integer_form_of(const Opcode& opcode) {
  static const std::vector<IntegerForm> kByOpcode = by_stems<IntegerForm>(kIntegerForms);
  return kByOpcode[opcode.id];
}

}  // namespace wavesim::isa
