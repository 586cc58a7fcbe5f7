#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <numeric>
#include <random>
#include <sstream>

#include "isa/tables/mfma.h"
#include "sim/exec/semantics/semantics.h"
#include "support/files.h"
#include "tests/sim/exec/fixture.h"
#include "tests/support/expect_error.h"

namespace wavesim::sim {
namespace {

using isa::Target;
using Role = isa::Buffer::Role;
using u32 = std::uint32_t;

/// Runs code that finds its lane in v0, four times that in v1, and the dwords 1000, 1001... at s[4:5], and
/// returns each lane's v2.
std::vector<u32> run_lanes(const std::string& code, const NumericOptions& options = {}) {
  const isa::Job job = job_of(
      "v_lshlrev_b32 v1, 2, v0\n v_mov_b32 v2, 77\n s_mov_b64 s[8:9], s[4:5]\n s_mov_b32 s11, 0x20000\n" +
          code + "\n s_mov_b64 exec, -1\n global_store_dword v1, v2, s[6:7]\n s_endpgm",
      {buffer("in", 1024), buffer("out", 256, Role::output)}, 1, 64, Target::gfx950);
  BufferContents contents = allocate_buffers(job);
  std::iota(as<u32>(contents[0]).begin(), as<u32>(contents[0]).end(), 1000);
  run_job(job, contents, options);
  return {as<u32>(contents[1]).begin(), as<u32>(contents[1]).end()};
}

struct LaneCase {
  std::string code;
  std::function<u32(u32)> expected;
};

TEST(Numbers, LanesGetWhatTheGuidesDescribe) {
  const std::vector<LaneCase> cases = {
      {"v_mov_b32_dpp v2, v0 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf", [](u32 l) { return l ^ 1; }},
      {"v_mov_b32_dpp v2, v0 row_shr:3 row_mask:0xf bank_mask:0xf",
       [](u32 l) { return l % 16 < 3 ? 77 : l - 3; }},
      {"v_add_u32_dpp v2, v0, v0 row_shl:1 row_mask:0xf bank_mask:0xf bound_ctrl:1",
       [](u32 l) { return l % 16 == 15 ? l : 2 * l + 1; }},
      {"v_mov_b32_dpp v2, v0 row_bcast:15 row_mask:0xa bank_mask:0xf",
       [](u32 l) { return l / 16 % 2 == 1 ? l / 16 * 16 - 1 : 77; }},
      {"v_add_u32_sdwa v2, v0, v1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0 src1_sel:WORD_0",
       [](u32 l) { return 5 * l % 256 << 16 | 77; }},
      {"v_mov_b32_sdwa v2, sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_0",
       [](u32 l) { return l < 32 ? 4 * l : 4 * l - 256; }},
      {"v_mov_b32 v3, v0\n v_permlane32_swap_b32 v2, v3", [](u32 l) { return l < 32 ? 77 : l - 32; }},
      {"v_mov_b32 v3, v0\n v_permlane16_swap_b32 v3, v2",
       [](u32 l) { return l / 16 % 2 == 0 ? l + 16 : 77; }},
      {"ds_bpermute_b32 v2, v1, v0 offset:8", [](u32 l) { return (l + 2) % 64; }},
      {"ds_permute_b32 v2, v1, v0 offset:8", [](u32 l) { return (l + 62) % 64; }},
      {"ds_swizzle_b32 v2, v0 offset:swizzle(SWAP,4)", [](u32 l) { return l ^ 4; }},
      {"v_mbcnt_lo_u32_b32 v2, -1, 0\n v_mbcnt_hi_u32_b32 v2, -1, v2", [](u32 l) { return l; }},
      {"v_cmpx_gt_u32 vcc, 10, v0\n v_mov_b32 v2, 5", [](u32 l) { return l < 10 ? 5 : 77; }},
      {"v_pk_add_u16 v2, v0, v1 op_sel:[0,0] op_sel_hi:[0,1]", [](u32 l) { return l << 16 | 5 * l; }},
      {"v_mad_u16 v2, v0, v0, v0 op_sel:[0,0,0,1]", [](u32 l) { return (l * l + l) << 16 | 77; }},
      {"v_cvt_pk_bf16_f32 v2, 1.0, -2.0", [](u32) { return 0xc0003f80; }},
      {"v_cvt_pk_fp8_f32 v2, 1.0, -2.0 op_sel:[0,0,1]", [](u32) { return 0xc0380000 | 77; }},
      {"v_mov_b32 v3, 0x3800\n v_cvt_f32_fp8_sdwa v2, v3 src0_sel:BYTE_1", [](u32) { return 0x3f800000; }},
      {"s_mov_b64 s[12:13], 0xffffffff\n v_cndmask_b32 v2, 0, 1, s[12:13]",
       [](u32 l) { return l < 32 ? 1 : 0; }},
      {"s_mov_b32 s10, 42\n buffer_load_dword v2, v1, s[8:11], 8 offen offset:4",
       [](u32 l) { return l < 7 ? 1003 + l : 0; }},
      {"s_mov_b32 s10, 64\n s_mov_b32 s12, -4\n buffer_load_dword v2, v1, s[8:11], s12 offen offset:4",
       [](u32) { return 0; }},
      {"s_mov_b32 s10, 64\n v_subrev_u32 v3, 16, v1\n buffer_load_dword v2, v3, s[8:11], 0 offen offset:8",
       [](u32 l) { return l >= 2 && l < 18 ? 998 + l : 0; }},
      {"s_mov_b32 s10, 256\n s_mov_b32 s11, 0\n buffer_load_dword v2, v1, s[8:11], 0 offen",
       [](u32) { return 0; }},
      {"s_mov_b32 s10, 256\n s_mov_b32 s11, 0\n s_buffer_load_dword s12, s[8:11], 8\n v_mov_b32 v2, s12",
       [](u32) { return 1002; }},
      // A stride of 8: by index, by the lane's number without a range, and by an index that replaces the
      // lane.
      {"s_or_b32 s9, s9, 0x80000\n s_mov_b32 s10, 5\n buffer_load_dword v2, v0, s[8:11], 64 idxen",
       [](u32 l) { return l < 5 ? 1016 + 2 * l : 0; }},
      {"s_or_b32 s9, s9, 0x80000\n s_mov_b64 s[10:11], 0\n s_bitset1_b32 s11, 23\n"
       "buffer_load_dword v2, off, s[8:11], 4",
       [](u32 l) { return 1001 + 2 * l; }},
      {"s_or_b32 s9, s9, 0x80000\n s_mov_b32 s10, 64\n s_mov_b32 s11, 0x800000\n"
       "buffer_load_dword v2, v0, s[8:11], 0 idxen",
       [](u32 l) { return 1000 + 2 * l; }},
      // A swizzle interleaves 8 records, but only where the lane is added.
      {"s_or_b32 s9, s9, 0x80080000\n s_mov_b32 s11, 0x800000\n buffer_load_dword v2, off, s[8:11], 0 "
       "offset:4",
       [](u32 l) { return 1008 + l / 8 * 16 + l % 8; }},
      {"s_or_b32 s9, s9, 0x80080000\n s_mov_b32 s10, 256\n buffer_load_dword v2, v1, s[8:11], 0 offen",
       [](u32 l) { return 1000 + l; }},
      {"s_mov_b32 s10, 24\n buffer_load_dwordx2 v[2:3], v1, s[8:11], 0 offen\n v_add_u32 v2, v2, v3",
       [](u32 l) { return l < 5    ? 2001 + 2 * l
                          : l == 5 ? 1005
                                   : 0; }},
      {"global_load_short_d16_hi v2, v1, s[4:5]", [](u32 l) { return (1000 + l) << 16; }},
      {"s_mov_b32 s10, 64\n s_mov_b32 m0, 512\n buffer_load_dword v1, s[8:11], 0 offen offset:16 lds\n "
       "ds_read_b32 v2, v1 offset:528",
       [](u32 l) { return l < 12 ? 1004 + l : 0; }},
      {"ds_write2st64_b32 v1, v1, v0 offset0:1 offset1:2\n ds_read2_b32 v[2:3], v1 offset0:128 offset1:64",
       [](u32 l) { return l; }},
      {"ds_write_b16 v1, v0\n v_lshlrev_b32 v3, 3, v0\n v_lshlrev_b32 v4, 1, v0\n ds_write_b16 v4, v0\n "
       "v_and_b32 v3, 127, v3\n"
       "ds_read_b64_tr_b16 v[2:3], v3",
       [](u32 l) { return (16 + l % 16) << 16 | l % 16; }},
      {"v_mov_b32 v3, 0\n ds_write_b32 v3, v3\n ds_add_rtn_u32 v2, v3, v0",
       [](u32 l) { return l * (l - 1) / 2; }},
      {"v_mov_b32 v4, 9\n v_mov_b32 v5, 1003\n global_atomic_cmpswap v1, v[4:5], s[4:5]\n global_load_dword "
       "v2, v1, s[4:5]",
       [](u32 l) { return l == 3 ? 9 : 1000 + l; }},
      {"s_mov_b32 s12, 5\n s_atomic_dec s12, s[4:5], 0 glc\n s_load_dword s13, s[4:5], 0\n s_add_u32 s12, "
       "s12, s13\n v_mov_b32 v2, s12",
       [](u32) { return 1005; }},
  };
  for (const LaneCase& test : cases) {
    std::vector<u32> expected;
    for (u32 lane = 0; lane < 64; ++lane) expected.push_back(test.expected(lane));
    EXPECT_EQ(run_lanes(test.code), expected) << test.code;
  }
}

TEST(Numbers, LateLoadsLandOnlyAtTheirWait) {
  const std::string loads = "global_load_dword v3, v1, s[4:5]\n global_load_dword v2, v1, s[4:5]\n";
  EXPECT_EQ(run_lanes(loads + "s_waitcnt vmcnt(1)")[0], 1000);
  EXPECT_EQ(run_lanes(loads + "s_waitcnt vmcnt(1)", {.late_loads = true})[0], 77);
  EXPECT_EQ(run_lanes(loads + "s_waitcnt vmcnt(0)", {.late_loads = true})[0], 1000);
}

TEST(Numbers, FaultsAreErrorsThatNameThePlace) {
  EXPECT_INPUT_ERROR(run_lanes("global_load_dword v2, v1, s[4:5] offset:800"), "in + 1024");
  EXPECT_INPUT_ERROR(run_lanes("v_cubeid_f32 v2, v0, v0, v0"), "cannot compute v_cubeid_f32");
}

TEST(Numbers, WorkgroupsMayWaitForLaterOnes) {
  const isa::Job job = job_of(flag_chain(40), {buffer("flags", 160, Role::zeroed)}, 40);
  BufferContents contents = allocate_buffers(job);
  run_job(job, contents, {.late_loads = true});
  EXPECT_EQ(std::ranges::count(as<u32>(contents[0]), 1), 40);

  const isa::Job stuck = job_of(flag_chain(40), {buffer("flags", 160, Role::zeroed)}, 3);
  contents = allocate_buffers(stuck);
  EXPECT_INPUT_ERROR(run_job(stuck, contents), "deadlock");
}

/// One MFMA on small random integers, whose products are exact in every type. A, B and C lie in registers 16,
/// 32 and 48 onwards, as an image in memory.
class MatrixCase {
 public:
  MatrixCase(const isa::Mfma& mfma, Target target) : mfma_(mfma), target_(target) {}

  void check(int cbsz, int abid) {
    const auto tuple = [](const char* file, int first, int count) {
      return file + ("[" + std::to_string(first) + ":" + std::to_string(first + count - 1) + "]");
    };
    std::string code =
        "v_lshlrev_b32 v1, 9, v0\n v_mov_b32 v2, 128\n v_mov_b32 v3, 129\n v_mov_b32 v4, 0xdddddddd\n";
    const auto each = [&](int first, int count,
                          const std::function<std::string(std::string, std::string)>& line) {
      for (int reg = first; reg < first + count; ++reg)
        code += line(std::to_string(reg), " offset:" + std::to_string(4 * reg) + "\n");
    };
    each(16, 64, [](const auto& reg, const auto& offset) {
      return "global_load_dword v" + reg + ", v1, s[4:5]" + offset + "v_accvgpr_write_b32 a" + reg + ", v" +
             reg + "\n";
    });
    const std::string d = tuple("a", 48, mfma_.d_regs);
    code += mfma_.opcode->name + " " + d + ", " + tuple("v", 16, mfma_.a_regs) + ", " +
            tuple("v", 32, mfma_.b_regs) + ", " + (mfma_.sparse ? "v4" : d);
    if (mfma_.scaled) code += ", v2, v3 op_sel_hi:[0,0,0]";
    code += " cbsz:" + std::to_string(cbsz + mfma_.cbsz);
    code += abid != 0         ? " abid:" + std::to_string(abid)
            : mfma_.blgp != 0 ? " blgp:" + std::to_string(mfma_.blgp)
                              : "";
    code += "\n";
    each(48, 32, [](const auto& reg, const auto& offset) {
      return "v_accvgpr_read_b32 v5, a" + reg + "\n global_store_dword v1, v5, s[4:5]" + offset;
    });

    const isa::Job job =
        job_of(code + "s_endpgm", {buffer("registers", 64 * 512, Role::zeroed)}, 1, 64, target_);
    image_ = allocate_buffers(job);
    const std::vector<double> expected = fill(cbsz, abid);
    run_job(job, image_);
    std::vector<double> got;
    for (int at = 0; at < mfma_.blocks * mfma_.m * mfma_.n; ++at) {
      got.push_back(
          get(48, isa::place_of_d(mfma_, at / mfma_.n / mfma_.m, at / mfma_.n % mfma_.m, at % mfma_.n)));
    }
    EXPECT_TRUE(got == expected) << mfma_.opcode->name << " on " << name(target_) << " cbsz "
                                 << cbsz + mfma_.cbsz << " blgp " << +mfma_.blgp;
  }

 private:
  static int bit_of(int first, isa::ElementPlace place) {
    return 8 * (512 * place.lane + 4 * (first + place.reg)) + place.bit;
  }

  double put(int first, isa::ElementPlace place, isa::DataType type) {
    const double value = static_cast<double>(random_() % 7) - 3;
    const std::uint64_t pattern = isa::encode(type, value, target_);
    for (int i = 0, bit = bit_of(first, place); i < isa::bits(type); ++i, ++bit)
      image_[0][bit / 8] |= (pattern >> i & 1) << bit % 8;
    return value;
  }

  double get(int first, isa::ElementPlace place) {
    std::uint64_t pattern = 0;
    std::memcpy(&pattern, &image_[0][bit_of(first, place) / 8], isa::bits(mfma_.d_type) / 8);
    return isa::decode(mfma_.d_type, pattern, target_);
  }

  /// The indices 0xd put a sparse A's values at k = 1 and 3 of each four.
  double put_a(int block, int i, int k) {
    if (!mfma_.sparse) return put(16, isa::place_of_a(mfma_, block, i, k), mfma_.a_type);
    const int per_lane = mfma_.k * mfma_.m / 64;
    const int bit = k % per_lane / 2 * isa::bits(mfma_.a_type);
    return k % 2 == 0 ? 0 : put(16, {i + mfma_.m * (k / per_lane), bit / 32, bit % 32}, mfma_.a_type);
  }

  std::vector<double> fill(int cbsz, int abid) {
    const int m = mfma_.m, n = mfma_.n, depth = mfma_.k;
    std::vector<double> a, b, d;
    for (int at = 0; at < mfma_.blocks * m * depth; ++at) {
      a.push_back(put_a(at / depth / m, at / depth % m, at % depth));
      b.push_back(put(32, isa::place_of_b(mfma_, at / depth / n, at % depth, at / depth % n), mfma_.b_type));
    }
    for (int at = 0; at < mfma_.blocks * m * n; ++at) {
      const int block = at / n / m, i = at / n % m, j = at % n;
      const double* row = &a[(((block >> cbsz << cbsz) + abid) * m + i) * depth];
      const double product = std::inner_product(row, row + depth, &b[(block * n + j) * depth], 0.0);
      d.push_back(put(48, isa::place_of_d(mfma_, block, i, j), mfma_.d_type) +
                  (mfma_.scaled ? 8 : 1) * product);
    }
    return d;
  }

  const isa::Mfma& mfma_;
  Target target_;
  BufferContents image_;
  std::mt19937 random_{1};
};

TEST(Numbers, EveryMatrixInstructionMultiplies) {
  for (const Target target : isa::kTargets) {
    for (const isa::Mfma& mfma : isa::mfmas(target)) {
      MatrixCase(mfma, target).check(0, 0);
      if (mfma.blocks > 1 && mfma.d_type != isa::DataType::f64) MatrixCase(mfma, target).check(1, 1);
    }
  }
}

TEST(Coverage, OnlyGraphicsAndRareConversionsLackSemantics) {
  constexpr std::array kLacking = {"image_",
                                   "_format_",
                                   "v_interp",
                                   "v_cube",
                                   "_src2_",
                                   "_sr_",
                                   "p6",
                                   "f6",
                                   "tr_b6",
                                   "wrxchg2",
                                   "ds_append",
                                   "ds_consume",
                                   "ds_ordered",
                                   "ds_condxchg",
                                   "buffer_store_lds",
                                   "s_setvskip",
                                   "exp",
                                   "v_screen",
                                   "v_trig_preop",
                                   "v_mqsad_u32",
                                   "v_cvt_pkaccum",
                                   "v_mfma_ld_scale",
                                   "scalef32_f16_"};
  for (const isa::Opcode& opcode : isa::opcodes()) {
    if (opcode.unit == isa::Unit::branch || semantics_of(opcode).run != nullptr) continue;
    EXPECT_TRUE(std::ranges::any_of(kLacking, [&](const char* part) {
      return opcode.name.find(part) != std::string::npos;
    })) << opcode.name;
  }
}

TEST(Coverage, EveryInstructionOfRealKernelsHasSemantics) {
  const char* data = std::getenv("WAVESIM_DATA");
  if (data == nullptr) GTEST_SKIP() << "needs WAVESIM_DATA";
  std::istringstream rows(read_text(std::string(data) + "/isa/opcodes.csv"));
  std::string row;
  for (std::getline(rows, row); std::getline(rows, row);) {
    std::string mnemonic = row.substr(0, row.find(','));
    if (mnemonic.ends_with("_sdwa") || mnemonic.ends_with("_dpp")) mnemonic.erase(mnemonic.rfind('_'));
    const isa::Opcode* opcode = isa::find_opcode(mnemonic);
    ASSERT_NE(opcode, nullptr) << mnemonic;
    EXPECT_TRUE(opcode->unit == isa::Unit::branch || semantics_of(*opcode).run != nullptr) << mnemonic;
  }
}

}  // namespace
}  // namespace wavesim::sim
