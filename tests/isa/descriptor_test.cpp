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

TEST(Descriptor, OneThatNoAssemblerWritesIsRefused) {
  EXPECT_EQ(load_code_object(patched(0, 0x38)).descriptor->lds_bytes, 0x1238);
  EXPECT_INPUT_ERROR(load_code_object(patched(kRsrc3, 27)),
                     "8 vector registers in all, yet counts 112 VGPRs");
  EXPECT_INPUT_ERROR(load_code_object(patched(kRsrc1 + 1, 9)), "has bits set that must be 0");
}

TEST(Descriptor, OneThatWithholdsTheWorkgroupIdFromItsCodeIsRefused) {
  EXPECT_INPUT_ERROR(load_code_object(patched(kRsrc2, 4)), "the code reads one from s2");
  EXPECT_INPUT_ERROR(load_code_object(patched(kRsrc2, 8)), "the code reads one from s2");
}

}  // namespace
}  // namespace wavesim::isa
