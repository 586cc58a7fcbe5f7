// Every mnemonic that LLVM accepts for the four targets. tests/isa/encoding_test.cpp holds it to that.
#include "isa/tables/opcode_table.h"

namespace wavesim::isa {
namespace {

template <typename... Traits>
constexpr std::uint64_t with(Traits... traits) {
  return ((std::uint64_t{1} << static_cast<int>(traits)) | ...);
}

using enum Trait;
using enum ValuClass;
using F = Format;

constexpr std::uint8_t kAll = 0b1111, k908 = 0b0001, k90a = 0b0010, k942 = 0b0100, k950 = 0b1000;
constexpr std::uint8_t kTo90a = k908 | k90a, kFrom942 = k942 | k950, kFrom90a = k90a | kFrom942;

constexpr std::uint64_t kSetsScc = with(writes_scc), kKeeps = with(reads_destination), kPacked = with(packed);
constexpr std::uint64_t kLoad = with(load), kStore = with(store), kAtomic = with(load, store, atomic);
constexpr std::uint64_t kBuffer = with(buffer), kGlobal = with(global), kScratch = with(scratch),
                        kFlat = with(flat);
constexpr std::uint64_t kM0Use = with(reads_m0), kTwo = with(two_address),
                        kToLds = with(load, to_lds, reads_m0);
constexpr std::uint64_t kSetsIndex = with(reads_m0, writes_m0, gpr_indexing);
constexpr std::uint64_t kEitherPipe = with(fits_side_pipe), kSidePipe = kEitherPipe | with(prefers_side_pipe);
constexpr std::uint64_t kHardwareRegister = with(hardware_register, hidden_state);

// Lists that several address spaces share. They are macros so that they join the literals around them.
#define LOADS "load_{{u,s}{byte,short},dword{,x2,x3,x4}}"
#define HALF_LOADS "load_{ubyte,sbyte,short}_d16{,_hi}"
#define STORES "store_{{byte,short}{,_d16_hi},dword{,x2,x3,x4}}"
#define ATOMICS "atomic_{swap,add,sub,{s,u}{min,max},and,or,xor,inc,dec}"
#define FORMATS "format_{,d16_}{x,xy,xyz,xyzw}"
#define COMPARISONS \
  "{{f,lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt,tru}_f,{f,lt,eq,le,gt,ne,ge,t}_{i,u}}{16,32,64}"

// clang-format off
constexpr OpcodeRow kRows[] = {
    // Scalar arithmetic
    {F::sop, "s=c,c", "s_{add,sub,min,max}_{i,u}32 s_{and,or,xor,andn2,orn2,nand,nor,xnor}_b{32,64} s_absdiff_i32 "
                      "s_lshl{1,2,3,4}_add_u32", kSetsScc},
    {F::sop, "s=c,c", "s_{addc,subb}_u32", with(reads_scc, writes_scc)},
    {F::sop, "s=c,c", "s_cselect_b{32,64}", with(reads_scc)},
    {F::sop, "s=c,c1", "s_{lshl_b,lshr_b,ashr_i,bfe_u,bfe_i}{32,64}", kSetsScc},
    {F::sop, "s=c1,c1", "s_bfm_b{32,64} s_mul_i32 s_mul_hi_{i,u}32 s_pack_{ll,lh,hh}_b32_b16"},
    {F::sop, "s=c", "s_{mov,brev}_b{32,64} s_sext_i32_i{8,16}"},
    {F::sop, "s=c", "s_{not,wqm,quadmask}_b{32,64} s_abs_i32", kSetsScc},
    {F::sop, "s=c", "s_cmov_b{32,64}", with(reads_scc, reads_destination)},
    {F::sop, "s1=c", "s_bcnt{0,1}_i32_b{32,64}", kSetsScc},
    {F::sop, "s1=c", "s_{ff0,ff1,flbit}_i32_b{32,64} s_flbit_i32{,_i64}"},
    {F::sop, "s=c1", "s_bitset{0,1}_b{32,64}", kKeeps},
    {F::sop, "s2=c1", "s_bitreplicate_b64_b32"},
    {F::sop, "s=c", "s_{and,or,xor,nand,nor,xnor,{and,or}n{1,2}}_saveexec_b64 s_andn{1,2}_wrexec_b64",
     with(writes_exec, writes_scc)},
    {F::sop, "s=c", "s_movrels_b{32,64}", with(reads_m0, relative_source)},
    {F::sop, "s=c", "s_movreld_b{32,64}", with(reads_m0, relative_destination)},
    {F::sop, "s=", "s_getpc_b64", with(reads_pc, hidden_state)},
    {F::sop, "=c,c", "s_cmp_{eq,lg,gt,ge,lt,le}_{i,u}32 s_cmp_{eq,lg}_u64", kSetsScc},
    {F::sop, "=c,c1", "s_bitcmp{0,1}_b{32,64}", kSetsScc},
    {F::sop, "=c,c", "s_setvskip", with(hidden_state)},
    {F::sop, "=c,k", "s_set_gpr_idx_on", kSetsIndex | with(starts_gpr_indexing)},
    {F::sop, "=c", "s_set_gpr_idx_idx", kSetsIndex},
    {F::sopk, "s=k", "s_movk_i32", with(signed_immediate)},
    {F::sopk, "s=k", "s_cmovk_i32", with(reads_scc, reads_destination, signed_immediate)},
    {F::sopk, "s=k", "s_addk_i32", with(writes_scc, reads_destination, signed_immediate)},
    {F::sopk, "s=k", "s_mulk_i32", with(reads_destination, signed_immediate)},
    {F::sopk, "=s,k", "s_cmpk_{eq,lg,gt,ge,lt,le}_i32", with(writes_scc, signed_immediate)},
    {F::sopk, "=s,k", "s_cmpk_{eq,lg,gt,ge,lt,le}_u32", kSetsScc},
    {F::sopk, "s=k", "s_getreg_b32", kHardwareRegister},
    {F::sopk, "=k,s", "s_setreg_b32", kHardwareRegister},
    {F::sopk, "=k,l", "s_setreg_imm32_b32", kHardwareRegister},

    // Control
    {F::sopp, "=", "s_branch"},
    {F::sopp, "=", "s_cbranch_scc0", with(conditional, reads_scc)},
    {F::sopp, "=", "s_cbranch_scc1", with(conditional, reads_scc, taken_if_nonzero)},
    {F::sopp, "=", "s_cbranch_vccz", with(conditional, reads_vcc)},
    {F::sopp, "=", "s_cbranch_vccnz", with(conditional, reads_vcc, taken_if_nonzero)},
    {F::sopp, "=", "s_cbranch_execz", with(conditional, tests_exec)},
    {F::sopp, "=", "s_cbranch_execnz", with(conditional, tests_exec, taken_if_nonzero)},
    {F::sopp, "=", "s_cbranch_{cdbguser,cdbgsys{,_or_user,_and_user}}", with(conditional, taken_if_nonzero)},
    {F::sopk, "s=", "s_call_b64", with(call)},
    {F::sop, "s=c", "s_swappc_b64", with(call, indirect)},
    {F::sop, "=c", "s_setpc_b64 s_rfe_b64", with(indirect)},
    {F::sop, "=c,c1", "s_rfe_restore_b64", with(indirect)},
    {F::sopk, "=s2", "s_cbranch_i_fork", with(conditional, writes_exec)},
    {F::sop, "=c2,c2", "s_cbranch_g_fork", with(conditional, indirect, writes_exec)},
    {F::sop, "=c", "s_cbranch_join", with(conditional, indirect, writes_exec)},
    {F::sopp, "=k", "s_waitcnt", with(wait)},
    {F::sopp, "=k", "s_nop", with(nop)},
    {F::sopp, "=", "s_barrier", with(barrier)},
    {F::sopp, "=k", "s_setprio", with(set_priority)},
    {F::sopp, "=", "s_endpgm{,_saved,_ordered_ps_done}", with(end)},
    {F::sopp, "=k", "s_sleep", with(Trait::sleep)},
    {F::sopp, "=k", "s_{sethalt,setkill,incperflevel,decperflevel}"},
    {F::sopp, "=k", "s_trap", with(trap)},
    {F::sopp, "=k", "s_sendmsg{,halt}", kM0Use},
    {F::sopp, "=k", "s_set_gpr_idx_mode", kSetsIndex},
    {F::sopp, "=", "s_ttracedata", kM0Use},
    {F::sopp, "=", "s_set_gpr_idx_off", with(gpr_indexing)},
    {F::sopp, "=", "s_{wakeup,icache_inv}"},

    // Scalar memory
    {F::smem, "s=s2,c1", "s_load_dword{,x2,x4,x8,x16}", kLoad},
    {F::smem, "s=s4,c1", "s_buffer_load_dword{,x2,x4,x8,x16}", kLoad | kBuffer},
    {F::smem, "s=s2,c1", "s_scratch_load_dword{,x2,x4}", kLoad | kScratch},
    {F::smem, "=s,s2,c1", "s_store_dword{,x2,x4}", kStore},
    {F::smem, "=s,s4,c1", "s_buffer_store_dword{,x2,x4}", kStore | kBuffer},
    {F::smem, "=s,s2,c1", "s_scratch_store_dword{,x2,x4}", kStore | kScratch},
    {F::smem, "=s,s2,c1", "s_" ATOMICS "{,_x2}", kAtomic},
    {F::smem, "=S,s2,c1", "s_atomic_cmpswap{,_x2}", kAtomic},
    {F::smem, "=s,s4,c1", "s_buffer_" ATOMICS "{,_x2}", kAtomic | kBuffer},
    {F::smem, "=S,s4,c1", "s_buffer_atomic_cmpswap{,_x2}", kAtomic | kBuffer},
    {F::smem, "s2=", "s_mem{,real}time", with(hidden_state)},
    {F::smem, "=", "s_dcache_inv{,_vol}", with(invalidates_scalar_cache)},
    {F::smem, "=", "s_dcache_wb{,_vol}"},
    {F::smem, "=s2,c1", "s_dcache_discard{,_x2}"},
    {F::smem, "=k,s0,c1", "s_atc_probe{,_buffer}"},

    // Vector arithmetic with one source
    {F::vop1, "v=x", "v_mov_b32", kSidePipe},
    {F::vop1, "v=x", "v_{not,bfrev,ffbl,screen_partition_4se}_b32 v_ffbh_{i,u}32 v_sat_pk_u8_i16 "
                     "v_{fract,trunc,ceil,rndne,floor,frexp_mant}_f{16,32} v_frexp_exp_{i32_f32,i16_f16} "
                     "v_cvt_f32_{i32,u32,f16,ubyte{0,1,2,3}} v_cvt_{i32,u32,f16,rpi_i32,flr_i32}_f32 "
                     "v_cvt_off_f32_i4 v_cvt_f16_{i,u}16 v_cvt_{,norm_}{i,u}16_f16"},
    {F::vop1, "v=x", "v_{exp,log,rcp,rsq,sqrt,sin,cos}_f{16,32} v_{rcp_iflag,exp_legacy,log_legacy}_f32", 0, kAll,
     transcendental},
    {F::vop1, "v=x", "v_{rcp,rsq,sqrt}_f64", 0, kAll, transcendental_f64},
    {F::vop1, "v=x", "v_{fract,trunc,ceil,rndne,floor,frexp_mant}_f64", 0, kAll, f64},
    {F::vop1, "v1=x2", "v_cvt_{i,u,f}32_f64 v_frexp_exp_i32_f64", 0, kAll, f64},
    {F::vop1, "v2=x1", "v_cvt_f64_{i,u,f}32", 0, kAll, f64},
    {F::vop1, "=", "v_nop v_clrexcp"},
    {F::vop1, "v=x", "v_mov_b64 v_cvt_f32_{fp8,bf8}", 0, kFrom942},
    {F::vop1, "v2=x", "v_cvt_pk_f32_{fp8,bf8}", 0, kFrom942},
    {F::vop1, "v=x", "v_prng_b32 v_cvt_f32_bf16", 0, k950},

    // Moves between lanes and register files
    {F::vop32, "s=v", "v_readfirstlane_b32", with(lane_access)},
    {F::vop3, "s=v,c", "v_readlane_b32", with(lane_access)},
    {F::vop3, "v=c,c", "v_writelane_b32", with(lane_access, reads_destination)},
    {F::vop32, "v,v=", "v_swap_b32", kKeeps},
    {F::vop1, "v,v=", "v_permlane{16,32}_swap_b32", with(lane_swap, reads_destination), k950, two_pass},
    {F::vop3p, "v=x", "v_accvgpr_{read,write}_b32"},
    {F::vop32, "v=v", "v_accvgpr_mov_b32", 0, kFrom90a},

    // Vector arithmetic with two sources
    {F::vop2, "v=x,x", "v_{add,sub,subrev,mul}_f32", kSidePipe},
    {F::vop2, "v=x,x", "v_{add,sub,subrev}_u32 v_{lshrrev_b,ashrrev_i}32 v_{and,or,xor}_b32", kEitherPipe},
    {F::vop2, "v=x,x", "v_{add,sub,subrev}_{f,u}16 v_{min,max}_{f,i,u}{16,32} v_mul_{f16,lo_u16} "
                       "v_mul_{,hi_}{i32_i24,u32_u24} v_{lshlrev_b,lshrrev_b,ashrrev_i}16 "
                       "v_{lshlrev,xnor}_b32 v_ldexp_f16"},
    {F::vop2, "v=x,x", "v_mul_legacy_f32", with(displaced_by_fmac_f64)},
    {F::vop2, "v=x,x,s2", "v_cndmask_b32", kEitherPipe | with(opcode_zero)},
    {F::vop2, "v,s2=x,x", "v_{add,sub,subrev}_co_u32", kEitherPipe},
    {F::vop2, "v,s2=x,x,s2", "v_{addc,subb,subbrev}_co_u32", kEitherPipe},
    {F::vop2, "v=x,x", "v_mac_f16 v_pk_fmac_f16", kKeeps},
    {F::vop2, "v=x,x", "v_fmac_f32", kKeeps | kSidePipe},
    {F::vop2, "v=x,x", "v_mac_f32", kKeeps, kTo90a},
    {F::vop2, "v=x,x", "v_fmac_f64", kKeeps, kFrom90a, f64},
    {F::vop2, "v=x,x", "v_dot2c_{f32_f16,i32_i16} v_dot4c_i32_i8 v_dot8c_i32_i4", kKeeps, kAll, dot},
    {F::vop2, "v=x,x", "v_dot2c_f32_bf16", kKeeps, k950, dot},
    {F::vop32, "v=x,l,v", "v_madmk_f16"},
    {F::vop32, "v=x,v,l", "v_madak_f16"},
    {F::vop32, "v=x,l,v", "v_madmk_f32", 0, kTo90a},
    {F::vop32, "v=x,v,l", "v_madak_f32", 0, kTo90a},
    {F::vop32, "v=x,l,v", "v_fmamk_f32", kSidePipe, kFrom942},
    {F::vop32, "v=x,v,l", "v_fmaak_f32", kSidePipe, kFrom942},
    {F::vop3, "v=x,x", "v_{add,sub}_i{16,32} v_ldexp_f32 v_{bcnt,mbcnt_lo,mbcnt_hi}_u32_b32 v_bfm_b32 v_pack_b32_f16 "
                       "v_cvt_pknorm_{i,u}16_f{16,32} v_cvt_pkrtz_f16_f32 v_cvt_pk_{u16_u32,i16_i32}"},
    {F::vop3, "v=x,x", "v_cvt_pkaccum_u8_f32", kKeeps},
    {F::vop3, "v=x,x", "v_mul_{lo_u,hi_u,hi_i}32", 0, kAll, multiply_32},
    {F::vop3, "v=x,x", "v_{add,mul,min,max}_f64", 0, kAll, f64},
    {F::vop3, "v=x,x1", "v_{ldexp,trig_preop}_f64", 0, kAll, f64},
    {F::vop3, "v=x1,x", "v_{lshlrev_b,lshrrev_b,ashrrev_i}64"},

    // Comparisons
    {F::vopc, "s2=x,x", "v_cmp_" COMPARISONS},
    {F::vopc, "s2=x,x", "v_cmpx_" COMPARISONS, with(writes_exec)},
    {F::vopc, "s2=x,x1", "v_cmp_class_f{16,32,64}"},
    {F::vopc, "s2=x,x1", "v_cmpx_class_f{16,32,64}", with(writes_exec)},

    // Vector arithmetic with three sources
    {F::vop3, "v=x,x,x", "v_fma_f32", kSidePipe},
    {F::vop3, "v=x,x,x", "v_mad_{i32_i24,u32_u24,i32_i16,u32_u16,{,legacy_}{f,i,u}16} v_cube{id,sc,tc,ma}_f32 "
                         "v_{fma,div_fixup}_{,legacy_}f16 v_div_fixup_f32 v_{min3,max3,med3}_{f,i,u}{16,32} v_bfe_{i,u}32 "
                         "v_{bfi,alignbit,alignbyte,perm,lshl_or,and_or,or3}_b32 v_{xad,lshl_add,add_lshl,add3}_u32 "
                         "v_{lerp,sad,sad_hi,msad}_u8 v_sad_u{16,32} v_cvt_pk_u8_f32"},
    {F::vop3, "v=x,x,x", "v_mad_{,legacy_}f32", 0, kTo90a},
    {F::vop3, "v=x,x,x", "v_{fma,div_fixup}_f64", 0, kAll, f64},
    {F::vop3, "v,s2=x,x,x", "v_div_scale_f32"},
    {F::vop3, "v,s2=x,x,x", "v_div_scale_f64", 0, kAll, f64},
    {F::vop3, "v=x,x,x", "v_div_fmas_f32", with(reads_vcc)},
    {F::vop3, "v=x,x,x", "v_div_fmas_f64", with(reads_vcc), kAll, f64},
    {F::vop3, "v2,s2=x,x,x2", "v_mad_{u64_u32,i64_i32}", 0, kAll, multiply_32},
    {F::vop3, "v2=x2,x,x2", "v_{qsad,mqsad}_pk_u16_u8"},
    {F::vop3, "v4=x2,x,x4", "v_mqsad_u32_u8"},
    {F::vop3, "v=x,x1,x", "v_lshl_add_u64", 0, kFrom942},
    {F::vop3, "v=x,x,x", "v_bitop3_b32", kEitherPipe, k950},
    {F::vop3, "v=x,x,x", "v_ashr_pk_{i,u}8_i32 v_{minimum3,maximum3}_f32", 0, k950},
    {F::vop3, "v=x,x,x", "v_bitop3_b16", 0, k950, two_pass},

    // Conversions of narrow floats. Those that fill part of a dword keep the rest.
    {F::vop3, "v=x,x", "v_cvt_{pk,sr}_{fp8,bf8}_f32", kKeeps, kFrom942},
    {F::vop3, "v=x,x", "v_cvt_pk_{f16,bf16}_f32 v_cvt_scalef32_f32_{fp8,bf8} "
                       "v_cvt_scalef32_pk_{f16,bf16}_{fp8,bf8,fp4}", 0, k950},
    {F::vop3, "v=x,x", "v_cvt_sr_{f16,bf16}_f32 v_cvt_scalef32_f16_{fp8,bf8} "
                       "v_cvt_scalef32_pk_{fp8,bf8,fp4}_{f16,bf16}", kKeeps, k950},
    {F::vop3, "v=x,x,x", "v_cvt_scalef32_pk_{fp8,bf8,fp4}_f32 v_cvt_scalef32_sr_{fp8,bf8}_{f32,f16,bf16} "
                         "v_cvt_scalef32_sr_pk_fp4_{f16,bf16}", kKeeps, k950},
    {F::vop3, "v=x2,x,x", "v_cvt_scalef32_sr_pk_fp4_f32", kKeeps, k950},
    {F::vop3, "v2=x,x", "v_cvt_scalef32_pk_f32_{fp8,bf8,fp4}", 0, k950},
    {F::vop3, "v6=x16,x16,x", "v_cvt_scalef32_2xpk16_{fp6,bf6}_f32", 0, k950},
    {F::vop3, "v6=x16,x", "v_cvt_scalef32_pk32_{fp6,bf6}_{f16,bf16}", 0, k950},
    {F::vop3, "v6=x16,x,x", "v_cvt_scalef32_sr_pk32_{fp6,bf6}_{f16,bf16}", 0, k950},
    {F::vop3, "v6=x32,x,x", "v_cvt_scalef32_sr_pk32_{fp6,bf6}_f32", 0, k950},
    {F::vop3, "v16=x6,x", "v_cvt_scalef32_pk32_{f16,bf16}_{fp6,bf6}", 0, k950},
    {F::vop3, "v32=x6,x", "v_cvt_scalef32_pk32_f32_{fp6,bf6}", 0, k950},

    // Packed and mixed precision
    {F::vop3p, "v=x,x", "v_pk_{add,sub,min,max}_{i,u}16 v_pk_{add,mul,min,max}_f16 "
                        "v_pk_{mul_lo_u,lshlrev_b,lshrrev_b,ashrrev_i}16", kPacked},
    {F::vop3p, "v=x,x,x", "v_pk_mad_{i,u}16", kPacked},
    {F::vop3p, "v=x,x,x", "v_pk_fma_f16", with(packed, sums_packed_f16)},
    {F::vop3p, "v=x,x,x", "v_pk_{minimum3,maximum3}_f16", kPacked, k950},
    {F::vop3p, "v2=x2,x2", "v_pk_{add_f,mul_f,mov_b}32", kPacked, kFrom90a, packed_f32},
    {F::vop3p, "v2=x2,x2,x2", "v_pk_fma_f32", kPacked, kFrom90a, packed_f32},
    {F::vop3p, "v=x,x,x", "v_fma_mix_f32"},
    {F::vop3p, "v=x,x,x", "v_fma_mix{lo,hi}_f16", kKeeps, kAll, two_pass},
    {F::vop3p, "v=x,x,x", "v_dot2_{f32_f16,i32_i16,u32_u16} v_dot4_{i32_i8,u32_u8} v_dot8_{i32_i4,u32_u4}", kPacked,
     kAll, dot},
    {F::vop3p, "v=x,x,x", "v_dot2_f32_bf16", kPacked, k950, dot},

    // Matrix instructions. mfma.cpp takes shapes and widths from these names.
    {F::vop3p, "v0=v0,v0,x0", "v_mfma_f32_{32x32x{1,2},16x16x{1,4},4x4x1}f32 "
                              "v_mfma_f32_{32x32x{4,8},16x16x{4,16},4x4x4}f16 "
                              "v_mfma_i32_{32x32x{4,8},16x16x{4,16},4x4x4}i8 "
                              "v_mfma_f32_{32x32x{2,4},16x16x{2,8},4x4x2}bf16", 0, kTo90a},
    {F::vop3p, "v0=v0,v0,x0", "v_mfma_f32_{32x32x{4,8},16x16x{4,16},4x4x4}bf16_1k v_mfma_f64_{16x16,4x4}x4f64", 0, k90a},
    {F::vop3p, "v0=v0,v0,x0", "v_mfma_f32_{32x32x{1_2b,2},16x16x{1_4b,4},4x4x1_16b}_f32 "
                              "v_mfma_f32_{32x32x{4_2b,8},16x16x{4_4b,16},4x4x4_16b}_{f16,bf16} "
                              "v_mfma_i32_{32x32x{4_2b,16},16x16x{4_4b,32},4x4x4_16b}_i8 "
                              "v_mfma_f32_{32x32x16,16x16x32}_{fp8,bf8}_{fp8,bf8} "
                              "v_mfma_f64_{16x16x4,4x4x4_4b}_f64", 0, kFrom942},
    {F::vop3p, "v0=v0,v0,x0", "v_mfma_f32_{32x32x4,16x16x8}_xf32", 0, k942},
    {F::vop3p, "v0=v0,v0,x0", "v_mfma_f32_{32x32x16,16x16x32}_{f16,bf16} v_mfma_i32_{32x32x32,16x16x64}_i8 "
                              "v_mfma_f32_{32x32x64,16x16x128}_f8f6f4", 0, k950},
    {F::vop3p, "v0=v0,v0,x0,x,x", "v_mfma_scale_f32_{32x32x64,16x16x128}_f8f6f4", 0, k950},
    {F::vop3p, "=x,x", "v_mfma_ld_scale_b32", kPacked, k950},
    {F::vop3p, "v0=v0,v0,v", "v_smfmac_f32_{32x32x16,16x16x32}_{f16,bf16} v_smfmac_i32_{32x32x32,16x16x64}_i8 "
                             "v_smfmac_f32_{32x32x32,16x16x64}_{fp8,bf8}_{fp8,bf8}", kKeeps, kFrom942},
    {F::vop3p, "v0=v0,v0,v", "v_smfmac_f32_{32x32x32,16x16x64}_{f16,bf16} v_smfmac_i32_{32x32x64,16x16x128}_i8 "
                             "v_smfmac_f32_{32x32x64,16x16x128}_{fp8,bf8}_{fp8,bf8}", kKeeps, k950},

    // LDS
    {F::ds, "v=v1", "ds_read_{{i,u}{8,16},b{32,64,96,128}}", kLoad},
    {F::ds, "v=v1", "ds_read_{u8,i8,u16}_d16{,_hi}", kLoad | kKeeps},
    {F::ds, "v=v1", "ds_read_b64_tr_b{4,8,16}", kLoad, k950},
    {F::ds, "v=v1", "ds_read_b96_tr_b6", with(load, unaligned_vgprs), k950},
    {F::ds, "V=v1", "ds_read2{,st64}_b{32,64}", kLoad | kTwo},
    {F::ds, "v=", "ds_read_addtid_b32", kLoad | kM0Use},
    {F::ds, "=v1,v", "ds_write_b{{8,16}{,_d16_hi},32,64,96,128}", kStore},
    {F::ds, "=v1,v,v", "ds_write2{,st64}_b{32,64}", kStore | kTwo},
    {F::ds, "=v", "ds_write_addtid_b32", kStore | kM0Use},
    {F::ds, "=v1,v", "ds_{{add,sub,rsub,inc,dec}_u,{min,max}_{i,u,f},{and,or,xor}_b}{32,64} ds_add_f32", kAtomic},
    {F::ds, "v=v1,v", "ds_{{add,sub,rsub,inc,dec}_rtn_u,{min,max}_rtn_{i,u,f},{and,or,xor,wrxchg}_rtn_b}{32,64} "
                      "ds_add_rtn_f32 ds_condxchg32_rtn_b64", kAtomic},
    {F::ds, "=v1,v,v", "ds_{mskor_b,cmpst_b,cmpst_f}{32,64}", kAtomic},
    {F::ds, "v=v1,v,v", "ds_{mskor_rtn_b,cmpst_rtn_b,cmpst_rtn_f}{32,64} ds_wrap_rtn_b32", kAtomic},
    {F::ds, "V=v1,v,v", "ds_wrxchg2{,st64}_rtn_b{32,64}", kAtomic | kTwo},
    {F::ds, "=v1,v", "ds_add_f64", kAtomic, kFrom90a},
    {F::ds, "v=v1,v", "ds_add_rtn_f64", kAtomic, kFrom90a},
    {F::ds, "=v1,v", "ds_pk_add_{f16,bf16}", kAtomic, kFrom942},
    {F::ds, "v=v1,v", "ds_pk_add_rtn_{f16,bf16}", kAtomic, kFrom942},
    {F::ds, "=v1", "ds_{{add,sub,rsub,inc,dec}_src2_u,{min,max}_src2_{i,u,f},{and,or,xor,write}_src2_b}{32,64} "
                   "ds_add_src2_f32", kAtomic, k908},
    {F::ds, "v=", "ds_{append,consume}", kAtomic | kM0Use},
    {F::ds, "v=v", "ds_ordered_count", kAtomic | kM0Use, k908},
    {F::ds, "v=v", "ds_swizzle_b32"},
    {F::ds, "v=v,v", "ds_{permute,bpermute}_b32"},
    {F::ds, "=v", "ds_gws_{init,sema_br,barrier}", kM0Use},
    {F::ds, "=", "ds_gws_sema_{v,p,release_all}", kM0Use},
    {F::ds, "=", "ds_nop"},

    // Buffers
    {F::mubuf, "v=o,s4,c1", "buffer_" LOADS " buffer_load_" FORMATS, kLoad | kBuffer},
    {F::mubuf, "v=o,s4,c1", "buffer_" HALF_LOADS " buffer_load_format_d16_hi_x", kLoad | kBuffer | kKeeps},
    {F::mubuf, "=v,o,s4,c1", "buffer_" STORES " buffer_store_{" FORMATS ",format_d16_hi_x}", kStore | kBuffer},
    {F::mubuf, "=v,o,s4,c1", "buffer_" ATOMICS "{,_x2} buffer_atomic_{add_f32,pk_add_f16}", kAtomic | kBuffer},
    {F::mubuf, "=V,o,s4,c1", "buffer_atomic_cmpswap{,_x2}", kAtomic | kBuffer},
    {F::mubuf, "=v,o,s4,c1", "buffer_atomic_{add,min,max}_f64", kAtomic | kBuffer, kFrom90a},
    {F::mubuf, "=v,o,s4,c1", "buffer_atomic_pk_add_bf16", kAtomic | kBuffer, k950},
    {F::mubuf, "=s4,c1", "buffer_store_lds_dword", kStore | kBuffer | kM0Use, kTo90a},
    {F::mubuf, "=", "buffer_wbinvl1{,_vol}", with(invalidates_l1), kTo90a},
    {F::mubuf, "=", "buffer_invl2", 0, k90a},
    {F::mubuf, "=", "buffer_wbl2", with(writes_back_l2), kFrom90a},
    {F::mubuf, "=", "buffer_inv", with(invalidates_l1), kFrom942},
    {F::mtbuf, "v=o,s4,c1", "tbuffer_load_" FORMATS, kLoad | kBuffer},
    {F::mtbuf, "=v,o,s4,c1", "tbuffer_store_" FORMATS, kStore | kBuffer},

    // Global, scratch and flat addresses
    {F::flat, "v=v0,o", "global_" LOADS, kLoad | kGlobal},
    {F::flat, "v=v0,o", "global_" HALF_LOADS, kLoad | kGlobal | kKeeps},
    {F::flat, "=v0,o", "global_load_lds_{{u,s}{byte,short},dword}", kToLds | kGlobal, kFrom942},
    {F::flat, "=v0,o", "global_load_lds_dwordx{3,4}", kToLds | kGlobal, k950},
    {F::flat, "=v0,v,o", "global_" STORES, kStore | kGlobal},
    {F::flat, "v=v0,v,o", "global_" ATOMICS "{,_x2} global_atomic_{add_f32,pk_add_f16}", kAtomic | kGlobal},
    {F::flat, "v=v0,V,o", "global_atomic_cmpswap{,_x2}", kAtomic | kGlobal},
    {F::flat, "v=v0,v,o", "global_atomic_{add,min,max}_f64", kAtomic | kGlobal, kFrom90a},
    {F::flat, "v=v0,v,o", "global_atomic_pk_add_bf16", kAtomic | kGlobal, kFrom942},
    {F::flat, "v=o,o", "scratch_" LOADS, kLoad | kScratch},
    {F::flat, "v=o,o", "scratch_" HALF_LOADS, kLoad | kScratch | kKeeps},
    {F::flat, "=o,o", "scratch_load_lds_{{u,s}{byte,short},dword}", kToLds | kScratch, kFrom942},
    {F::flat, "=o,v,o", "scratch_" STORES, kStore | kScratch},
    {F::flat, "v=v2", "flat_" LOADS, kLoad | kFlat},
    {F::flat, "v=v2", "flat_" HALF_LOADS, kLoad | kFlat | kKeeps},
    {F::flat, "=v2,v", "flat_" STORES, kStore | kFlat},
    {F::flat, "v=v2,v", "flat_" ATOMICS "{,_x2}", kAtomic | kFlat},
    {F::flat, "v=v2,V", "flat_atomic_cmpswap{,_x2}", kAtomic | kFlat},
    {F::flat, "v=v2,v", "flat_atomic_{add,min,max}_f64", kAtomic | kFlat, kFrom90a},
    {F::flat, "v=v2,v", "flat_atomic_{add_f32,pk_add_f16,pk_add_bf16}", kAtomic | kFlat, kFrom942},

    // What the first two generations kept of graphics
    {F::mimg, "v0=v0,s0", "image_load{,_mip}{,_pck,_pck_sgn} image_get_resinfo", kLoad, kTo90a},
    {F::mimg, "=v0,v0,s0", "image_store{,_mip}{,_pck}", kStore, kTo90a},
    {F::mimg, "=v0,v0,s0", "image_" ATOMICS " image_atomic_cmpswap", kAtomic, kTo90a},
    {F::mimg, "v0=v0,s0,s4", "image_sample", kLoad, kTo90a},
    {F::mimg, "v0=v0,s0,s4", "image_sample{_o,_c,_c_o} image_sample{,_c}_{cl,l,lz,{b,d,cd}{,_cl}}{,_o} "
                             "image_gather4{,_c}{,_cl,_l,_lz,_b,_b_cl}{,_o} image_gather4h image_get_lod", kLoad, k908},
    {F::vintrp, "v=v,n", "v_interp_p{1,2}_f32", kM0Use, k908},
    {F::vintrp, "v=n,n", "v_interp_mov_f32", kM0Use, k908},
    {F::vop3, "v=x,n", "v_interp_p1ll_f16", kM0Use, k908},
    {F::vop3, "v=x,n,x", "v_interp_{p1lv,p2,p2_legacy}_f16", kM0Use, k908},
    {F::exp, "=n,o,o,o,o", "exp", 0, k908},
};

constexpr ArithmeticRow kArithmeticRows[] = {
    {Arithmetic::move, "{s,v}_mov_b{32,64}"},
    {Arithmetic::select, "s_cselect_b{32,64}"},
    {Arithmetic::add, "s_add_{i,u}32 v_add_u32"},
    {Arithmetic::subtract, "s_sub_{i,u}32 v_sub_u32"},
    {Arithmetic::other_sum, "s_{addc,subb}_u32 s_addk_i32 v_{subrev,add3}_u32"},
    {Arithmetic::shift_add, "v_lshl_add_u{32,64}"},
    {Arithmetic::multiply, "s_mul_i32"},
    {Arithmetic::shift_left, "s_lshl_b32"},
    {Arithmetic::absolute, "s_abs_i32"},
    {Arithmetic::min_or_max, "s_{min,max}_{i,u}32"},
    {Arithmetic::bit_and, "v_and_b32"},
    {Arithmetic::bit_or, "s_or_b{32,64}"},
    {Arithmetic::extract_bits, "v_bfe_u32"},
    {Arithmetic::or_save_exec, "s_or_saveexec_b64"},
    {Arithmetic::other_save_exec, "s_{and,xor,nand,nor,xnor,{and,or}n{1,2}}_saveexec_b64"},
    {Arithmetic::compare_equal, "s_cmp{,k}_eq_{i,u}32 s_cmp_eq_u64"},
    {Arithmetic::compare_unequal, "s_cmp{,k}_lg_{i,u}32 s_cmp_lg_u64"},
    {Arithmetic::compare_order, "s_cmp{,k}_{gt,ge,lt,le}_{i,u}32"},
    {Arithmetic::test_bit, "s_bitcmp{0,1}_b32"},
    {Arithmetic::either_is_nan, "v_cmp_u_f{16,32,64}"},
    {Arithmetic::neither_is_nan, "v_cmp_o_f{16,32,64}"},
};
// clang-format on

}  // namespace

std::span<const OpcodeRow> opcode_rows() { return kRows; }
std::span<const ArithmeticRow> arithmetic_rows() { return kArithmeticRows; }

}  // namespace wavesim::isa
