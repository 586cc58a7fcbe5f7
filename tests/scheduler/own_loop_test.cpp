#include "scheduler/own_loop.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "isa/analysis/hazards.h"
#include "isa/text/text.h"

namespace wavesim::scheduler {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// A kernel with one loop, whose lines are separated by '|'.
class Kernel {
 public:
  explicit Kernel(std::string text) {
    std::ranges::replace(text, '|', '\n');
    program_ = isa::parse_program(text + "\ns_endpgm", isa::Target::gfx942);
    const isa::ControlFlow flow = isa::control_flow(program_);
    std::vector<OwnLoop::Visit> path;
    for (int i = 0; i < std::ssize(program_.instructions); ++i) {
      if (flow.loop_around(i) >= 0) path.push_back({i});
    }
    loop_.emplace(program_, path, std::vector<int>{});
  }

  const OwnLoop& loop() const { return *loop_; }

  /// Two instructions change places.
  Order swapping(int first, int second) const {
    Order order = loop_->original_order();
    std::swap(order.steps[loop_->step_of(first)->value], order.steps[loop_->step_of(second)->value]);
    return order;
  }

  /// The wait states of the nops that an order adds.
  int padding(const Order& order) const {
    int states = 0;
    for (const OwnLoop::Edit& edit : loop_->edits(order)) {
      for (const auto& [original, instruction] : edit.instructions)
        states += original < 0 && isa::is_nop(instruction) ? isa::wait_states_of(instruction) : 0;
    }
    return states;
  }

 private:
  isa::Program program_;
  std::optional<OwnLoop> loop_;
};

const std::string kWrite = "v_mov_b32 v1, 0|", kRead = "v_mov_b32 v2, v1|";
const std::string kBack = "s_cbranch_scc1 top|";

/// Instructions that share no register with any other.
std::string fillers(int first, int count) {
  std::string text;
  for (int reg = first; reg < first + count; ++reg) text += "s_mov_b32 s" + std::to_string(reg) + ", 0|";
  return text;
}

TEST(KeptNops, NothingCrossesOne) {
  for (const std::string nop : {"s_nop 3|", "v_nop|"}) {
    const Kernel kernel("top: " + fillers(0, 1) + nop + fillers(1, 1) + kBack);
    EXPECT_THAT(kernel.loop().kept_nops().instructions(), ElementsAre(1));
    EXPECT_TRUE(find_violation(kernel.loop().graph(), kernel.swapping(0, 1)));
    EXPECT_TRUE(find_violation(kernel.loop().graph(), kernel.swapping(1, 2)));
    EXPECT_EQ(kernel.padding(kernel.loop().original_order()), 0);
  }
}

TEST(KeptNops, InstructionsThatShareARegisterStayAsFarApart) {
  const Kernel kernel("top: " + kWrite + fillers(0, 6) + "s_nop 0|" + fillers(6, 3) + kRead + fillers(9, 20) +
                      kBack);
  EXPECT_EQ(kernel.padding(kernel.swapping(0, 4)), 4);
  EXPECT_EQ(kernel.padding(kernel.swapping(10, 11)), 1);
  EXPECT_EQ(kernel.padding(kernel.swapping(11, 12)), 0);
  EXPECT_EQ(kernel.padding(kernel.swapping(1, 4)), 0);
  EXPECT_EQ(kernel.padding(kernel.swapping(1, 6)), 2);  // Any pair keeps a short distance.

  const auto length = [&](const Order& order) {
    int states = 0;
    for (const isa::Instruction& instruction :
         kernel.loop().steady_passes(order, {.block_bytes = 32}).instructions)
      states += isa::wait_states_of(instruction);
    return states;
  };
  EXPECT_EQ(length(kernel.swapping(0, 4)) - length(kernel.loop().original_order()), 4);
}

TEST(KeptNops, DroppedWaitsAreMadeUpFor) {
  const Kernel kernel("top: " + kWrite + "s_waitcnt lgkmcnt(0)|s_nop 0|" + kRead + kBack);
  EXPECT_EQ(kernel.padding(kernel.loop().original_order()), 1);
}

TEST(KeptNops, DistancesHoldAcrossTheBackEdge) {
  const Kernel kernel("top: " + fillers(0, 5) + kRead + fillers(5, 20) + kWrite + "s_nop 0|" + kBack);
  EXPECT_EQ(kernel.padding(kernel.swapping(2, 5)), 3);
}

TEST(KeptNops, DistancesHoldIntoAndOutOfTheLoop) {
  const Kernel entered(kWrite + "s_nop 0|top: " + fillers(0, 5) + kRead + kBack);
  EXPECT_EQ(entered.padding(entered.swapping(5, 7)), 2);
  const Kernel left("top: " + kWrite + fillers(0, 5) + kBack + "s_nop 0|" + kRead);
  EXPECT_EQ(left.padding(left.swapping(0, 3)), 3);
  const Kernel far("s_nop 0|" + fillers(0, 20) + "top: " + kWrite + kBack);
  EXPECT_THAT(far.loop().kept_nops().instructions(), IsEmpty());
}

}  // namespace
}  // namespace wavesim::scheduler
