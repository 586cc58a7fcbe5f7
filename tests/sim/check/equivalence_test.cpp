#include "sim/check/equivalence.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/sim/exec/fixture.h"

namespace wavesim::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Role = isa::Buffer::Role;

/// Lines are separated by '|'. Each lane has its own dword address in v1.
std::string kernel(std::string text) {
  std::ranges::replace(text, '|', '\n');
  return "v_lshlrev_b32 v1, 2, v0\n" + text + "s_endpgm";
}

isa::Job fragment(const std::string& text) { return {{bare_launch(kernel(text))}}; }

/// With a descriptor, but without arguments.
isa::Job whole(const std::string& text) { return job_of(kernel(text), {}); }

std::string difference(const isa::Job& old_job, const isa::Job& new_job, EquivalenceOptions options = {}) {
  return check_equivalence(old_job, new_job, options).difference.value_or("none");
}

const std::string kStore = "global_store_dword v1, v0, s[4:5]|";
const std::string kMfma = "v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[2:3], a[0:3]|";

TEST(DroppedWork, ShowsInAFragmentWhateverElseItStores) {
  for (const std::string& work : std::vector<std::string>{
           kMfma, "v_add_f32 v9, v9, v8|", "v_accvgpr_write_b32 a9, 0|", "s_add_u32 s9, s9, 1|",
           "s_mov_b32 m0, 64|", "v_cmp_eq_u32 vcc, 3, v0|", "ds_read_b32 v9, v1|", "ds_write_b32 v1, v0|",
           "ds_add_u32 v1, v0|", "s_mov_b32 s9, 0|scratch_store_dword off, v0, s9|",
           "global_store_dword v1, v0, s[6:7]|", "global_atomic_add v1, v0, s[6:7]|",
           "buffer_store_dword v0, v1, s[8:11], 0 offen|"}) {
    for (const std::string& rest : {std::string(), kStore}) {
      EXPECT_THAT(difference(fragment(rest + work), fragment(rest)), HasSubstr("only by the old"))
          << rest << work;
      EXPECT_THAT(difference(fragment(rest), fragment(rest + work)), HasSubstr("only by the new"))
          << rest << work;
      EXPECT_EQ(difference(fragment(rest + work), fragment(rest + "s_nop 0|" + work)), "none")
          << rest << work;
    }
  }
}

TEST(DroppedWork, TemporariesOfAStoreMayChange) {
  const auto through = [](const std::string& reg, const std::string& offset) {
    return fragment("v_add_u32 " + reg + ", 7, v0|ds_write_b32 v1, " + reg + " offset:" + offset +
                    "|ds_read_b32 " + reg + ", v1 offset:" + offset +
                    "|s_waitcnt lgkmcnt(0)|global_store_dword v1, " + reg + ", s[4:5]|");
  };
  EXPECT_EQ(difference(through("v8", "0"), through("v9", "256")), "none");
}

TEST(DroppedWork, AWholeKernelMayLoseDeadCodeButNotItsMfmas) {
  EXPECT_EQ(difference(whole(kStore + "v_mov_b32 v9, 0|ds_write_b32 v1, v0|"), whole(kStore)), "none");
  EXPECT_THAT(difference(whole(kStore + kMfma), whole(kStore)), HasSubstr("a0 of wave 0"));
}

TEST(DroppedWork, AnAddressOfCodeIsNoResult) {
  const std::string text = "s_getpc_b64 s[8:9]|s_mov_b64 s[10:11], s[8:9]|";
  EXPECT_EQ(difference(fragment(text), fragment("s_nop 0|" + text)), "none");
}

TEST(DroppedWork, ShowsOffTheChosenPath) {
  const auto with_side_path = [](const std::string& work) {
    return whole("s_cmp_eq_u32 s20, 0|s_cbranch_scc1 side|" + kStore + "s_endpgm|side: v_mov_b32 v2, 1|" +
                 work + "global_store_dword v1, v2, s[6:7]|");
  };
  const isa::Job original = with_side_path("v_add_u32 v2, 1, v2|");
  EXPECT_THAT(difference(original, with_side_path("")), HasSubstr("on the path through line 6"));
  const Equivalence same = check_equivalence(original, with_side_path("v_lshlrev_b32 v2, 1, v2|"));
  EXPECT_EQ(same.difference, std::nullopt);
  EXPECT_THAT(same.unchecked, IsEmpty());
}

TEST(DroppedWork, ShowsInCodeThatNoLaneRuns) {
  const auto masked = [](const std::string& text) { return whole(kStore + "s_mov_b64 exec, 0|" + text); };
  const std::string low = "global_store_dword v1, v2, s[6:7]|";
  const isa::Job original = masked(low + "global_store_dword v1, v3, s[6:7] offset:4|");
  EXPECT_THAT(difference(original, masked(low)), HasSubstr("drops stores"));
  EXPECT_THAT(difference(masked(low), original), HasSubstr("adds stores"));
  const Equivalence joined = check_equivalence(original, masked("global_store_dwordx2 v1, v[2:3], s[6:7]|"));
  EXPECT_EQ(joined.difference, std::nullopt);
  EXPECT_THAT(joined.unchecked, ElementsAre(HasSubstr("seeded arguments hide")));
}

TEST(DroppedWork, ShowsWhereSeededArgumentsHideItsResults) {
  // Under every seed the stride is 0, so that the second store overwrites the first.
  const std::string next = "s_lshr_b32 s9, s9, 31|v_add_u32 v1, s9, v1|";
  EXPECT_THAT(difference(whole(kStore + next + kStore), whole(next + kStore)), HasSubstr("drops stores"));
  const std::string hidden = kStore + "s_mov_b64 exec, 0|global_store_dword v1, a0, s[6:7]|";
  EXPECT_THAT(difference(whole(kMfma + kMfma + hidden), whole(kMfma + hidden)), HasSubstr("drops MFMA work"));
}

TEST(DroppedWork, ADeadStoreMayGo) {
  const Equivalence result =
      check_equivalence(whole("global_store_dword v1, v9, s[4:5]|" + kStore), whole(kStore));
  EXPECT_EQ(result.difference, std::nullopt);
  EXPECT_THAT(result.unchecked, IsEmpty());
}

isa::Job launched(const std::string& text, Role second = Role::output,
                  isa::DataType type = isa::DataType::f32) {
  std::vector buffers = {buffer("d", 1 << 14, Role::output), buffer("e", 1 << 14, second)};
  buffers[1].type = type;
  return job_of(kernel("v_lshl_add_u32 v1, s2, 8, v1|" + text), buffers, 64);
}

TEST(DroppedWork, ShowsInASampleOfWorkgroups) {
  const isa::Job both = launched(kStore + "global_store_dword v1, v0, s[6:7]|");
  EXPECT_THAT(difference(both, launched(kStore), {.budget = 10}), HasSubstr("only by the old"));
  EXPECT_THAT(difference(launched(kStore), both, {.budget = 10}), HasSubstr("only by the new"));
  EXPECT_THAT(difference(both, launched(""), {.budget = 10}), HasSubstr("only by the old"));
}

TEST(DroppedWork, ARemappedSampleIsNoDifference) {
  const std::string store = "global_store_dword v1, v1, s[4:5]|";
  const Equivalence result =
      check_equivalence(launched(store), launched("v_xor_b32 v1, 256, v1|" + store), {.budget = 10});
  EXPECT_EQ(result.difference, std::nullopt);
  EXPECT_THAT(result.unchecked, ElementsAre(HasSubstr("only one kernel wrote")));
}

TEST(DroppedWork, ShowsInBuffersThatStartFilled) {
  const std::string sum = "global_atomic_add v1, v0, s[6:7]|";
  EXPECT_THAT(difference(launched(kStore + sum, Role::zeroed), launched(kStore, Role::zeroed)),
              HasSubstr("e + 4"));
  const auto scales = [](const std::string& text) {
    return launched(text, Role::output, isa::DataType::e8m0);
  };
  EXPECT_THAT(difference(scales(kStore + sum), scales(kStore)), HasSubstr("e + 4"));
  EXPECT_THAT(difference(launched(sum, Role::workspace), launched("", Role::workspace)), HasSubstr("e + 0"));
}

}  // namespace
}  // namespace wavesim::sim
