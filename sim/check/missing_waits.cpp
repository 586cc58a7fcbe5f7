#include "sim/check/missing_waits.h"

#include <numeric>
#include <set>

#include "isa/tables/value_flow.h"
#include "sim/exec/group_run.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

using WaitsByConsumer = std::map<int, isa::MissingWait>;

void add_missing_waits(const isa::Program& program, const isa::ControlFlow& flow, WaitsByConsumer& waits) {
  for (const isa::MissingWait& wait : isa::find_missing_waits(program, flow, isa::Margin::minimal)) {
    isa::WaitCounts& counts = waits.emplace(wait.consumer, wait).first->second.counts;
    counts = isa::both(counts, wait.counts);
  }
}

/// Whether the block's branch goes by the lowest bit of a scalar, directly or through a compare.
bool branches_on_parity(const isa::Program& program, const isa::Block& block) {
  const auto& code = program.instructions;
  if (!code[block.end - 1].has(isa::Trait::conditional) || !code[block.end - 1].has(isa::Trait::reads_scc))
    return false;
  isa::RegRange tested = {isa::kScc, 1};
  for (int i = block.end - 2; i >= block.begin; --i) {
    const isa::Instruction& instruction = code[i];
    const isa::RegList writes = isa::register_use(instruction).writes;
    if (std::ranges::none_of(writes, [&](isa::RegRange range) { return range.overlaps(tested); })) continue;
    if (instruction.opcode->is_scalar_compare()) {
      tested = instruction.operand[instruction.operand[0].is_reg() ? 0 : 1].range();
    } else if (isa::flow_of(*instruction.opcode) == isa::Flow::ands) {
      return instruction.operand[1] == isa::Operand(1) || instruction.operand[2] == isa::Operand(1);
    } else {
      return instruction.is(isa::Arithmetic::test_bit) && instruction.operand[1] == isa::Operand(0);
    }
  }
  return false;
}

/// Notes the instructions that each wave runs, as a chain of blocks.
class PathRecorder final : public Observer {
 public:
  explicit PathRecorder(std::vector<isa::ControlFlow>& paths) : paths_(paths) {}

  void issue(const Wave& wave, int instruction) override {
    std::vector<isa::Block>& blocks = paths_[wave.index].blocks;
    if (blocks.empty() || blocks.back().end != instruction) {
      if (!blocks.empty()) blocks.back().successors = {static_cast<int>(blocks.size())};
      blocks.push_back({.begin = instruction});
    }
    blocks.back().end = instruction + 1;
  }

 private:
  std::vector<isa::ControlFlow>& paths_;
};

/// The distinct paths of a workgroup's waves, when all its arguments are one of some sizes.
std::vector<isa::ControlFlow> paths_at_small_sizes(const isa::Program& program) {
  constexpr int kMostWorkItems = 512, kTrips = 6;
  const int work_items =
      program.descriptor ? std::min(program.descriptor->max_workgroup_size, kMostWorkItems) : kLanes;
  const isa::Launch launch = {.program = std::make_shared<const isa::Program>(program),
                              .workgroup = {work_items, 1, 1}};
  const auto executable = std::make_shared<const Executable>(launch.program, Purpose::ordering);
  const auto bounds = [](const isa::Block& block) { return std::pair(block.begin, block.end); };
  std::vector<isa::ControlFlow> distinct;
  for (const std::uint32_t size :
       {1, 2, 3, 4, 5, 8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256, 320, 384, 512, 640}) {
    const LaunchContext context(launch, executable, {.trip_count = kTrips}, Guess{size});
    std::vector<isa::ControlFlow> paths(launch.waves());
    SparseMemory flags;
    try {
      GroupRun(context, 0, flags, {}, std::make_unique<PathRecorder>(paths)).run_alone();
    } catch (const InputError&) {
      return {};  // The checks that run the kernel tell why.
    }
    for (isa::ControlFlow& path : paths) {
      const auto is_same = [&](const isa::ControlFlow& other) {
        return std::ranges::equal(path.blocks, other.blocks, {}, bounds, bounds);
      };
      if (std::ranges::any_of(distinct, is_same)) continue;
      std::vector<int> order(path.blocks.size());
      std::iota(order.begin(), order.end(), 0);
      path.set_order(std::move(order));
      distinct.push_back(std::move(path));
    }
  }
  return distinct;
}

}  // namespace

MissingWaits find_missing_waits(const isa::Program& program, const isa::ControlFlow& paths) {
  MissingWaits missing;
  add_missing_waits(program, paths, missing.by_consumer);
  if (missing.by_consumer.empty()) return missing;

  isa::ControlFlow cut = paths;
  for (isa::Block& block : cut.blocks) {
    if (branches_on_parity(program, block)) block.successors.clear();
  }
  WaitsByConsumer shown;
  add_missing_waits(program, cut, shown);
  const auto is_shown = [&](const auto& wait) { return shown.contains(wait.first); };
  if (std::ranges::all_of(missing.by_consumer, is_shown)) return missing;

  std::vector<char> ran(program.instructions.size());
  for (const isa::ControlFlow& path : paths_at_small_sizes(program)) {
    add_missing_waits(program, path, shown);
    for (const isa::Block& block : path.blocks)
      std::fill(ran.begin() + block.begin, ran.begin() + block.end, 1);
  }
  for (const auto& [consumer, wait] : missing.by_consumer) {
    if (ran[consumer] != 0 && !shown.contains(consumer)) missing.ruled_out.push_back(consumer);
  }
  for (const int consumer : missing.ruled_out) missing.by_consumer.erase(consumer);
  missing.by_consumer.merge(shown);
  return missing;
}

}  // namespace wavesim::sim
