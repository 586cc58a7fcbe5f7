#include "sim/exec/work_item_axes.h"

#include <gtest/gtest.h>

#include "isa/text/text.h"

namespace wavesim::sim {
namespace {

bool has_rows(const std::string& text, isa::Target target = isa::Target::gfx942) {
  isa::Program program = isa::parse_program(text + "\n ds_read_b32 v5, v4\n s_endpgm", target);
  program.descriptor = {.work_item_axes = 3};
  return uses_second_axis(program);
}

TEST(WorkItemAxes, AnIdThatIsUnpackedAndDroppedIsNotUsed) {
  const std::string unpack = "v_lshrrev_b32 v1, 10, v0\n v_and_b32 v0, 0x3ff, v0\n";
  EXPECT_FALSE(has_rows(unpack + "v_lshlrev_b32 v4, 2, v0"));
  EXPECT_TRUE(has_rows(unpack + "v_lshl_add_u32 v4, v1, 6, v0"));
}

TEST(WorkItemAxes, Gfx908HasARegisterForEachId) {
  EXPECT_FALSE(has_rows("v_lshlrev_b32 v4, 2, v0", isa::Target::gfx908));
  EXPECT_TRUE(has_rows("v_lshlrev_b32 v4, 2, v1", isa::Target::gfx908));
}

}  // namespace
}  // namespace wavesim::sim
