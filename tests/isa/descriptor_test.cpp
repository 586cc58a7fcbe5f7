#include <gmock/gmock.h>

#include "isa/loader/llvm.h"
#include "isa/loader/load.h"
#include "tests/support/expect_error.h"

namespace wavesim::isa {
namespace {

constexpr std::size_t kRsrc3 = 44, kRsrc1 = 48, kRsrc2 = 52;

/// A code object with one byte of its kernel's descriptor replaced.
std::string patched(std::size_t offset, char byte) {
  static const std::string kObject = compile_freestanding(R"(
      extern "C" __attribute__((global)) void k(int* y) {
        __attribute__((shared)) volatile int lds[0x1234 / 4];
        y[__builtin_amdgcn_workgroup_id_x()] = lds[__builtin_amdgcn_workitem_id_x()];
      })",
                                                          Target::gfx942);
  std::string object = kObject;
  // The descriptor starts with the sizes of the LDS and of scratch memory.
  object.at(object.find(std::string("\x34\x12\0\0\0\0\0\0", 8)) + offset) = byte;
  return object;
}

TEST(Descriptor, OneThatNoAssemblerWritesGivesWayToTheMetadata) {
  const Descriptor sound = load_code_object(patched(0, 0x38)).descriptor.value();
  EXPECT_EQ(sound.lds_bytes, 0x1238);
  EXPECT_EQ(sound.damage, "");
  const Descriptor too_many = load_code_object(patched(kRsrc3, 27)).descriptor.value();
  EXPECT_THAT(too_many.damage, testing::HasSubstr("8 vector registers in all, yet counts 112 VGPRs"));
  EXPECT_EQ(too_many.vgprs, sound.vgprs);
  EXPECT_THAT(load_code_object(patched(kRsrc1 + 1, 9)).descriptor->damage,
              testing::HasSubstr("has bits set that must be 0"));
}

TEST(Descriptor, OnePatchedInTheWrongPlaceKeepsItsRegistersAndIds) {
  std::string bytes = compile_freestanding(
      R"(__attribute__((global)) void k(int* p) { asm volatile("" ::: "v108"); p[__builtin_amdgcn_workgroup_id_y()] = 0; })",
      Target::gfx942);
  const Descriptor sound = load_code_object(bytes).descriptor.value();
  EXPECT_EQ(sound.damage, "");
  // MGPUSim's stencil2d object has COMPUTE_PGM_RSRC2 and the properties written four bytes early.
  const std::string before_rsrc1 = std::string(20, '\0') + std::string("\x1b\0\0\0", 4);
  const std::size_t rsrc1 = bytes.find(before_rsrc1) + before_rsrc1.size();
  ASSERT_EQ(rsrc1 % 64, 48);
  bytes.replace(rsrc1, 2, bytes.substr(rsrc1 + 4, 2));
  bytes[rsrc1 + 4] = bytes[rsrc1 + 8];
  const Descriptor patched = load_code_object(bytes).descriptor.value();
  EXPECT_THAT(patched.damage, testing::HasSubstr("grants 40 vector registers"));
  EXPECT_EQ(patched.vgprs, 112);
  EXPECT_EQ(patched.workgroup_id_sgpr, sound.workgroup_id_sgpr);
}

TEST(Descriptor, OneThatWithholdsTheWorkgroupIdFromItsCodeIsRefused) {
  EXPECT_INPUT_ERROR(load_code_object(patched(kRsrc2, 4)), "the code reads one from s2");
  EXPECT_INPUT_ERROR(load_code_object(patched(kRsrc2, 8)), "the code reads one from s2");
}

}  // namespace
}  // namespace wavesim::isa
