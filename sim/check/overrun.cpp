#include "sim/check/overrun.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <ranges>
#include <set>

#include "isa/analysis/join.h"
#include "sim/exec/endless_loop.h"
#include "sim/exec/fast_forward/fast_forward.h"
#include "sim/exec/fast_forward/streamed_iterations.h"
#include "sim/exec/group_run.h"
#include "sim/exec/state/job_memory.h"

namespace wavesim::sim {
namespace {

// Budgets, in wave instructions and fast-forwarded iterations.
constexpr std::int64_t kWorkgroupBudget = 200'000;  ///< counts only the instructions
constexpr std::int64_t kEdgeBudget = 100'000;
constexpr std::int64_t kSampleBudget = 10'000;
/// Once a wave has run this many instructions, its loops are fast-forwarded to their last two iterations.
constexpr std::int64_t kWholeWaveBudget = 500;
constexpr int kFirstIterations = 2;  ///< These run in any case.

/// Checks the accesses of one workgroup after another.
class OverrunObserver final : public Observer {
 public:
  OverrunObserver(std::span<const isa::Buffer> buffers, SparseMemory& lds, std::deque<Wave>& waves)
      : buffers_(buffers), lds_(lds), waves_(waves) {}

  void access(const Wave& wave, const Step& step, const Accesses& accesses) override {
    for (const Access& part : accesses.parts()) watch_local_memory(wave, step, part);
    const Access& access = accesses.part[0];
    if (accesses.count == 0 || access.space != Space::global || !access.known || !knows_lanes(wave)) return;
    for_each_lane(access.lanes, [&](int lane) {
      const std::uint64_t address = access.address[lane];
      const int bytes = access.in_range[lane];
      if (bytes == 0 || is_constant_address(address)) return;
      ++lanes_checked;
      if (!holds(address, bytes)) latest_ = nearest_buffer(buffers_, address);
      if (!holds(address, bytes) && !overrun)
        overrun = {step.index, wave.group.index, address, bytes, access.writes};
    });
  }

  std::optional<Overrun> overrun;
  std::int64_t lanes_checked = 0;
  bool diverged = false;              ///< The workgroup has entered code that only unknown lanes run.
  bool local_memory_unknown = false;  ///< A write may have changed any of the LDS or scratch memory.

 private:
  /// Runs before the access does, so that a read finds nothing that an uncertain write may have replaced.
  void watch_local_memory(const Wave& wave, const Step& step, const Access& access) {
    const bool local =
        access.space != Space::global || (!access.known && step.instruction->has(isa::Trait::flat));
    if (!local) return;
    if (access.writes && !(access.known && knows_lanes(wave))) local_memory_unknown = true;
    if (!access.reads || !local_memory_unknown) return;
    lds_.clear();
    waves_[wave.index].scratch.clear();
  }

  bool holds(std::uint64_t address, int bytes) const {
    return latest_ != nullptr && address >= latest_->address &&
           address - latest_->address + bytes <= latest_->bytes;
  }

  /// After a divergence, EXEC counts as known again once a guessed mask covers the lanes that ran before. If
  /// those were few, it may cover them by chance, so the mask is then not trusted.
  bool knows_lanes(const Wave& wave) const {
    return wave.registers.exec_known() && (!diverged || std::popcount(wave.registers.active()) > kLanes / 2);
  }

  std::span<const isa::Buffer> buffers_;
  SparseMemory& lds_;
  std::deque<Wave>& waves_;
  const isa::Buffer* latest_ = nullptr;
};

/// Here a flag is as unknown as any other data, so a loop that has one is like any other.
std::shared_ptr<const Executable> without_flags(const isa::Launch& launch) {
  auto executable = std::make_shared<Executable>(launch.program, Purpose::ordering);
  for (Site& site : executable->sites) site.flag = false;
  for (LoopFacts& loop : executable->loops) loop.has_flag = false;
  return executable;
}

/// What may happen between a branch and the place where its ways meet again.
struct Diamond {
  int join = 0;  ///< instruction index
  std::set<isa::Reg> written;
  bool writes_local_memory = false;
};

/// Returns nothing if the ways may not meet, or if they do more than a Diamond can say.
std::optional<Diamond> diamond_after(const Executable& executable, int branch) {
  using enum isa::Trait;
  const isa::ControlFlow& flow = executable.flow;
  const std::optional<isa::Join> join = isa::join_after(flow, flow.block_of[branch]);
  if (!join) return std::nullopt;
  Diamond diamond = {flow.blocks[join->block].begin};
  for (const int block : join->between) {
    for (int i = flow.blocks[block].begin; i < flow.blocks[block].end; ++i) {
      const isa::Instruction& each = executable.program->instructions[i];
      if (each.has(barrier) || each.has(call) || each.has(gpr_indexing) || each.has(relative_destination))
        return std::nullopt;
      for (const isa::RegRange range : isa::register_use(each).writes) {
        for (int reg = range.first; reg < range.end(); ++reg) diamond.written.insert(reg);
      }
      diamond.writes_local_memory |= each.loads_to_lds() || (each.has(store) && !each.has(global));
    }
  }
  return diamond;
}

class Search {
 public:
  Search(const isa::Launch& launch, std::span<const isa::Buffer> buffers)
      : context_(launch, without_flags(launch), {}),
        data_({buffers.begin(), buffers.end()}, launch.program->target),
        observer_(buffers, lds_, waves_),
        group_{.context = context_, .lds = &lds_, .observer = &observer_, .data = &data_} {
    data_.forget(data_.with(JobMemory::Filling::zeros));
    for (int number = 0; number < launch.waves(); ++number) waves_.emplace_back(group_, number);
  }

  std::optional<Overrun> run() {
    const isa::Dim3& grid = context_.launch.grid;
    const std::int64_t count = isa::volume(grid);
    work_of(count - 1);
    work_of(0);
    const isa::Dim3 strides = {1, grid[0], grid[0] * grid[1]};
    std::int64_t last_full = 0, last_partial = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const auto [full, partial] = find_edge(grid[axis], strides[axis]);
      last_full += full * strides[axis];
      last_partial += partial * strides[axis];
    }
    // Kernels may walk an axis backwards, so any corner of the grid can hold the end of the data.
    const std::int64_t x = grid[0] - 1, y = (grid[1] - 1) * strides[1], z = (grid[2] - 1) * strides[2];
    for (const std::int64_t corner : {last_full, last_partial, y + z, x + z, x + y}) {
      if (spent_ < kEdgeBudget) work_of(corner);
    }
    for (std::int64_t turn = 2; turn < count && spent_ < kSampleBudget && !observer_.overrun; ++turn)
      work_of(sampled_workgroup(turn, count));
    return observer_.overrun;
  }

 private:
  /// Where a grid is larger than its data, or strides over it, the data ends among the last workgroup along
  /// the axis that does as much work as the first, and the last that does any. Returns those two.
  std::pair<std::int64_t, std::int64_t> find_edge(std::int64_t size, std::int64_t stride) {
    const auto last_with = [&](std::int64_t least_work) {
      std::int64_t low = 0, high = size;
      for (std::int64_t next = size - 1; low + 1 < high && spent_ < kEdgeBudget; next = (low + high) / 2)
        (work_of(next * stride) >= least_work ? low : high) = next;
      return low;
    };
    return {last_with(work_of(0)), last_with(1)};
  }

  /// Runs a workgroup once, and returns a measure of how much memory it accesses.
  std::int64_t work_of(std::int64_t index) {
    const auto [entry, is_new] = work_.try_emplace(index);
    if (!is_new || observer_.overrun) return entry->second;
    group_.index = index;
    lds_.clear();
    observer_.lanes_checked = skipped_ = executed_ = 0;
    observer_.diverged = observer_.local_memory_unknown = false;
    last_unknown_branch_ = -1;
    try {
      run_waves();
    } catch (const EndlessLoop&) {
      spent_ += kEdgeBudget;  // The simulation reports it.
    }
    spent_ += executed_ + skipped_;
    return entry->second = observer_.lanes_checked + skipped_ * kLanes * kWorkgroupBudget;
  }

  /// Takes the waves from barrier to barrier. If one loses its way at an unknown branch, it stops, and the
  /// others at the next barrier, since it might have written the LDS before that.
  void run_waves() {
    for (Wave& wave : waves_) wave.start();
    const auto barriers = [](const Wave& wave) {
      return wave.position.ended ? INT64_MAX : wave.position.barriers;
    };
    for (bool certain = true; certain && !observer_.overrun;) {
      const std::int64_t opened = barriers(*std::ranges::min_element(waves_, {}, barriers));
      if (opened == INT64_MAX) return;
      for (Wave& wave : std::views::reverse(waves_)) {
        bool on_path = true;
        while (on_path && barriers(wave) == opened) on_path = advance(wave);
        certain = certain && on_path;
      }
    }
  }

  /// Runs up to the next branch. Returns whether the wave is sure to be where the real one would.
  bool advance(Wave& wave) {
    const Executable& executable = *context_.executable;
    group_.assumptions = {};
    skip_iterations(wave);
    if (guessed_path()) return false;
    const int end = executable.sites[wave.position.pc].run_end;
    const int count = end - wave.position.pc;
    executed_ += count;
    wave.execute(executable.steps, end);
    wave.count_instructions(count);
    const Site& last = executable.sites[end - 1];
    if (last.control >= Control::scc && !wave.condition(last).known) {
      if (!skip_to_join(wave, end - 1)) return false;
    } else {
      wave.leave_run(end - 1);
    }
    return !guessed_path() && executed_ < kWorkgroupBudget;
  }

  /// Goes on where both ways of an unknown branch lead, and forgets what either may write.
  bool skip_to_join(Wave& wave, int branch) {
    const auto [entry, is_new] = diamonds_.try_emplace(branch);
    std::optional<Diamond>& diamond = entry->second;
    if (is_new) diamond = diamond_after(wave.executable, branch);
    if (!diamond) return false;
    for (const isa::Reg reg : diamond->written) {
      if (reg < isa::kFirstVgpr) {
        wave.registers.set_scalar(reg, {0, false});
      } else {
        wave.registers.overwrite(reg, kAllLanes, 0);
      }
    }
    observer_.local_memory_unknown |= diamond->writes_local_memory;
    observer_.diverged = observer_.diverged || !wave.registers.exec_known();
    last_unknown_branch_ = branch;
    wave.go(branch, diamond->join);
    return true;
  }

  bool guessed_path() const {
    return std::ranges::any_of(
        std::array{Assumption::trip_count, Assumption::branch, Assumption::call, Assumption::jump},
        [&](Assumption kind) { return group_.assumptions.made(kind); });
  }

  void skip_iterations(Wave& wave) {
    const int loop = context_.executable->sites[wave.position.pc].heads;
    if (loop < 0 || wave.executed() < kWholeWaveBudget) return;
    const auto done = static_cast<std::uint64_t>(wave.position.iterations[loop] - 1);
    if (done < kFirstIterations || !std::has_single_bit(done)) return;
    // Fast-forwarding would guess at an unknown branch.
    if (last_unknown_branch_ >= 0 && wave.executable.flow.in_loop(last_unknown_branch_, loop)) return;
    if (!timing_) timing_ = prepare(context_.launch.program);
    const LoopFacts& facts = timing_->loops[loop];
    if (facts.writes_kept_memory) return;
    PassMemo memo;
    skipped_ += FastForward(wave, timing_->fast_forward_code[facts.has_loop ? 1 : 0], memo)
                    .run_until_last(StreamedIterations().last, {});
  }

  const LaunchContext context_;
  std::shared_ptr<const Executable> timing_;  ///< has the steps that fast-forward a loop
  JobMemory data_;
  SparseMemory lds_;
  std::deque<Wave> waves_;
  OverrunObserver observer_;
  Group group_;
  std::map<std::int64_t, std::int64_t> work_;       ///< by workgroup
  std::map<int, std::optional<Diamond>> diamonds_;  ///< by branch
  int last_unknown_branch_ = -1;
  std::int64_t spent_ = 0;
  std::int64_t executed_ = 0, skipped_ = 0;  ///< by the current workgroup
};

}  // namespace

std::optional<Overrun> find_overrun(const isa::Launch& launch, std::span<const isa::Buffer> buffers) {
  return Search(launch, buffers).run();
}

}  // namespace wavesim::sim
