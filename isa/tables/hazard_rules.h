#pragma once

#include <array>
#include <cstdint>

#include "isa/tables/opcode.h"

namespace wavesim::isa {

/// LLVM and AMD's guides differ on some rules. Generated code obeys the larger value, which is `safe`, and
/// checked code fails only below the smaller.
enum class Margin : std::uint8_t { safe, minimal };

}  // namespace wavesim::isa

namespace wavesim::isa::hazard {

/// What the earlier instruction did to some registers.
enum class Cause : std::uint8_t {
  xdl_result,
  sgemm_result,
  dgemm_16x16_result,
  dgemm_4x4_result,
  xdl_read_c,
  sgemm_read_c,
  dgemm_issued,  ///< It needs no register in common, so it marks EXEC.
  valu_wrote_vgpr,
  valu_wrote_agpr,
  valu_wrote_sgpr,  ///< VCC and EXEC included
  valu_wrote_exec,
  valu_wrote_part,          ///< of a dword, by dst_sel or op_sel
  valu_wrote_low_part,      ///< byte 0 or word 0, by dst_sel; it replaces valu_wrote_part
  valu_wrote_before_dgemm,  ///< This and the next are hazards among three instructions.
  valu_wrote_before_copy,   ///< to or from an AGPR
  narrow_result,            ///< part of a dword, whatever op_sel says
  packed_result,
  transcendental_result,
  dot_result,
  accvgpr_read_result,
  wide_store_data,
  wide_store_data_with_sgpr_offset,
  salu_wrote_m0,
  wrote_hardware_register,
  count,
};

/// What the later instruction does to them. One operand can do several of these.
enum Use : std::uint32_t {
  kValuRead = 1 << 0,  ///< not by an MFMA, and not as a carry
  kValuWrite = 1 << 1,
  kPlainRead = 1 << 2,  ///< by VALU work that is not transcendental
  kCarryIn = 1 << 3,
  kDivideScale = 1 << 4,  ///< VCC, by v_div_fmas
  kDppRead = 1 << 5,      ///< this and the next two include the implicit read of EXEC
  kLaneRead = 1 << 6,
  kLaneSwap = 1 << 7,
  kLaneSelect = 1 << 8,
  kCopyToAgpr = 1 << 9,
  kZeroTest = 1 << 10,  ///< vccz or execz as a VALU operand
  kMfmaAB = 1 << 11,
  kMfmaExec = 1 << 12,
  kMfmaWrite = 1 << 13,
  kXdlC = 1 << 14,  ///< this and the next two: C overlaps the registers
  kSgemmC = 1 << 15,
  kDgemmC = 1 << 16,
  kExactC = 1 << 17,       ///< C is exactly an earlier MFMA's result
  kOtherShapeC = 1 << 18,  ///< C is that of an MFMA that takes as long but differs in K
  kLdsRead = 1 << 19,
  kVmemRead = 1 << 20,
  kVmemExec = 1 << 21,
  kLoadWrite = 1 << 22,
  kImplicitM0 = 1 << 23,
  kHardwareRegister = 1 << 24,
  kMergingWrite = 1 << 25,  ///< of part of a dword, which reads the rest in order to keep it
  kDoubleFma = 1 << 26,     ///< EXEC, by a fused multiply-add of f64
  kSelectMask = 1 << 27,    ///< the mask of v_cndmask, in place of kValuRead
  kDppUnmoved = 1 << 28,    ///< an operand of a DPP instruction that stays in its lane, in place of kDppRead
  kLdsLoadBase = 1 << 29,   ///< M0, by a load to LDS, in place of kImplicitM0
};
inline constexpr int kUseCount = 30;
inline constexpr std::uint32_t kOverlappingC = kXdlC | kSgemmC | kDgemmC;

/// The rules for one cause, on one target.
struct Demands {
  std::array<std::uint8_t, kUseCount> wait_states{};  ///< by the bit number of a Use
  std::uint32_t uses = 0;                             ///< those that need any
  int longest = 0;
};

/// The rules are indexed by cause, and then by the base-2 logarithm of an MFMA's passes, which is 0 for other
/// instructions.
using Rules = std::array<std::array<Demands, 5>, static_cast<int>(Cause::count)>;

const Rules& rules(Target target, Margin margin);

/// The families of instructions that some rule singles out by name.
enum class Family : std::uint8_t {
  none,
  keeps_half,      ///< 16-bit arithmetic that leaves the other half of its destination as it is
  stochastic_fp4,  ///< a conversion to fp4 with stochastic rounding
  narrow,          ///< any other scaled conversion to fp8, bf8 or fp4, and v_fma_mixhi_f16
  double_fma,
  nop,  ///< s_nop and v_nop
};

Family family_of(const Opcode& opcode);

}  // namespace wavesim::isa::hazard
