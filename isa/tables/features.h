// How the targets differ: one row for each feature, and one column for each target. Code outside isa/tables
// asks for a feature, as in `feature::kOcpFp8.on(target)`, and never compares targets.
#pragma once

#include <array>

#include "isa/tables/target.h"

namespace wavesim::isa {

/// A property of the architecture, with its value on each target.
template <typename Value>
class PerTarget {
 public:
  constexpr PerTarget(Value gfx908, Value gfx90a, Value gfx942, Value gfx950)
      : values_{gfx908, gfx90a, gfx942, gfx950} {}

  constexpr Value on(Target target) const { return values_[static_cast<int>(target)]; }

 private:
  std::array<Value, kTargets.size()> values_;
};

namespace feature {

using Flag = PerTarget<bool>;
using Count = PerTarget<int>;

// clang-format off
//                                              gfx908 gfx90a gfx942 gfx950
// Registers and the state at launch

/// VGPRs and AGPRs share one file, and an MFMA may accumulate in either. Otherwise they are two files, which
/// are allocated alike, and the VALU reaches an MFMA's result only through a copy.
inline constexpr Flag kUnifiedRegisterFile     {false, true,  true,  true};
/// An operand of several vector registers must start at an even register.
inline constexpr Flag kAlignedVgprs            {false, true,  true,  true};
/// The three axes of the work-item id arrive in v0, ten bits each, and not in v0, v1 and v2.
inline constexpr Flag kPackedWorkItemId        {false, true,  true,  true};
/// The hardware sets up scratch. Otherwise a wave gets its offset in an SGPR, and may spill through a buffer.
inline constexpr Flag kArchitectedFlatScratch  {false, false, true,  true};

// Memory

/// Vector memory instructions name a scope with sc0 and sc1, and stream with nt. Otherwise they have glc and
/// slc, which are held as sc0 and nt.
inline constexpr Flag kScopeBits               {false, false, true,  true};
/// Atomics are carried out beyond the L2, where all XCDs see them.
inline constexpr Flag kAtomicsBeyondL2         {false, false, true,  true};
/// Each XCD has an L2 of its own, which keeps a store of a narrower scope than the device until it is written back.
inline constexpr Flag kSeparateL2s             {false, false, true,  true};
/// The L1 looks up four lines of this size in a cycle, if they differ in the two lowest bits of their numbers.
inline constexpr Count kL1TagLineBytes         {64,    64,    128,   128};
/// The range check of a raw buffer access counts the scalar offset.
inline constexpr Flag kRangeCountsSoffset      {false, true,  true,  true};
/// A buffer swizzles only if it also adds the lane number, and without a swizzle an index replaces that number.
inline constexpr Flag kSwizzleNeedsAddTid      {false, true,  true,  true};

// LDS

/// The most LDS that a workgroup can address, in KiB.
inline constexpr Count kAddressableLdsKib      {64,    64,    64,    160};
/// The LDS has this many banks, each a dword wide.
inline constexpr Count kLdsBanks               {32,    32,    32,    64};
/// A load to LDS takes its base address from this many low bits of M0.
inline constexpr Count kLdsBaseBitsInM0        {16,    16,    16,    18};
/// A load to LDS can move 12 or 16 bytes for each lane, and not only up to 4.
inline constexpr Flag kWideLoadsToLds          {false, false, false, true};
/// The target has ds_read_b64_tr_b16 and the other reads that transpose.
inline constexpr Flag kTransposingLdsReads     {false, false, false, true};

// Number formats and the VALU

/// The target has conversions to and from fp8 and bf8.
inline constexpr Flag kFp8Conversions          {false, false, true,  true};
/// fp8 and bf8 are the OCP formats. Otherwise they are FNUZ: the bias is one higher and minus zero is NaN.
inline constexpr Flag kOcpFp8                  {false, false, false, true};
/// The target has v_cvt_pk_bf16_f32.
inline constexpr Flag kBf16Conversions         {false, false, false, true};
/// The target has v_permlane16_swap_b32 and v_permlane32_swap_b32.
inline constexpr Flag kPermlaneSwap            {false, false, false, true};
/// A transcendental instruction takes two issue slots, and not four.
inline constexpr Flag kFastTranscendentals     {false, false, false, true};

// The matrix core

/// An MFMA of one block with inputs narrower than f32 takes half the passes that it took on CDNA 2.
inline constexpr Flag kDoubleRateXdl           {false, false, true,  true};
/// The target has MFMAs of 16-bit inputs with twice the K, such as v_mfma_f32_16x16x32_f16.
inline constexpr Flag kDoubleKMfmas            {false, false, false, true};
/// An f64 MFMA takes twice the passes that it took on CDNA 2 and 3.
inline constexpr Flag kHalfRateDgemm           {false, false, false, true};
/// The blgp field of an f64 MFMA negates its operands, and is written as neg.
inline constexpr Flag kDgemmNegation           {false, false, true,  true};

// Encoding and spelling

/// The assembler takes both spellings of an MFMA, such as 16x16x16f16 and 16x16x16_f16.
inline constexpr Flag kMfmaAliases             {false, false, true,  true};
/// v_fmac_f64 has taken the short encoding of v_mul_legacy_f32, which is left with only the long one.
inline constexpr Flag kFmacF64                 {false, true,  true,  true};
/// The wait states that one s_nop gives. Its field has four bits, but LLVM uses only three before gfx942.
inline constexpr Count kLongestNop             {8,     8,     16,    16};
/// The target runs code that was built for gfx9-4-generic.
inline constexpr Flag kRunsGfx94Generic        {false, false, true,  true};
// clang-format on

}  // namespace feature

/// The order in which to try targets on code that names none. Most such code comes from the two newest.
inline constexpr std::array kLikeliestTargets = {Target::gfx942, Target::gfx950, Target::gfx90a,
                                                 Target::gfx908};
static_assert(kLikeliestTargets.size() == kTargets.size());

}  // namespace wavesim::isa
