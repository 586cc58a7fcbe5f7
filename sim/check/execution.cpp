#include "sim/check/execution.h"

#include <fmt/core.h>

#include "sim/check/bounds.h"
#include "sim/check/guesses.h"
#include "sim/check/ordering.h"
#include "sim/check/polling.h"
#include "sim/exec/endless_loop.h"
#include "sim/exec/group_run.h"
#include "sim/exec/walks/steering.h"

namespace wavesim::sim {
namespace {

/// What became of an instruction's accesses, over all runs of a launch.
struct Fate {
  bool reached = false;
  bool unknown_lds = false, unknown_global = false;  ///< Some address in that space was unknown.
  bool unknown_lanes = false;                        ///< The lanes of some LDS access were unknown.
};

/// What outlives a workgroup.
struct JobState {
  explicit JobState(const isa::Job& job)
      : bounds(job.buffers, log),
        data(job.buffers, job.launches.empty() ? isa::Target{} : job.launches.front().program->target),
        flags(data) {}

  FindingLog log;
  BoundsCheck bounds;
  JobMemory data;  ///< A buffer is forgotten once it is stored to.
  JobMemory flags;
  std::vector<Fate> fates;
  bool saw_every_store = true;
};

/// A flat access to an unknown address may lead to LDS.
bool may_reach_lds(const Step& step, const Access& access) {
  return access.lanes != 0 &&
         (access.space == Space::lds || (!access.known && step.instruction->has(isa::Trait::flat)));
}

/// Checks a workgroup that runs on what is known.
class Checker final : public Observer {
 public:
  Checker(JobState& state, int waves) : state_(state), ordering_(waves, state.log) {}

  void access(const Wave& wave, const Step& step, const Accesses& accesses) override {
    Fate& fate = state_.fates[step.index];
    fate.reached = true;
    const bool lanes_known = wave.registers.exec_known() || step.instruction->unit() == isa::Unit::smem;
    bool lds_known = true;
    bool partial_result = false;
    for (const Access& access : accesses.parts()) {
      const bool known = access.known && lanes_known;
      if (may_reach_lds(step, access) && !known) {
        lds_known = false;
        (lanes_known ? fate.unknown_lds : fate.unknown_lanes) = true;
      }
      if (access.lanes == 0 || access.space == Space::scratch) continue;
      const bool bounded = known && !assumed_path(wave);
      if (access.space == Space::global && access.writes && access.known) forget_data(access);
      if (access.space == Space::lds) {
        if (bounded) state_.bounds.lds_access(wave, step, access);
      } else if (bounded) {
        const isa::Buffer* buffer = state_.bounds.global_access(wave, step, access);
        if (!access.writes || buffer == nullptr) continue;
        if (buffer->holds_data()) store_to_flags(wave, step, access);
        partial_result = buffer->role == isa::Buffer::Role::workspace && !step.flag;
      } else if (!known || !is_constant_address(first_address(access))) {
        fate.unknown_global = true;
        state_.saw_every_store = state_.saw_every_store && !access.writes;
      }
    }
    ordering_.access(wave, step, accesses, lds_known, partial_result);
  }

  void wait(const Wave& wave, isa::WaitCounts counts) override { ordering_.wait(wave, counts); }
  void barrier() override { ordering_.barrier(); }

 private:
  static std::uint64_t first_address(const Access& access) {
    return access.address[std::countr_zero(access.lanes)];
  }

  void forget_data(const Access& access) {
    if (const int buffer = buffer_at(state_.data.buffers(), first_address(access)); buffer >= 0)
      state_.data.forget(BufferSet().set(buffer));
  }

  /// An address reached by an assumed number of iterations proves nothing about a size.
  static bool assumed_path(const Wave& wave) {
    const Assumptions& assumptions = wave.group.assumptions;
    return assumptions.made(Assumption::trip_count) || assumptions.made(Assumption::branch);
  }

  void store_to_flags(const Wave& wave, const Step& step, const Access& access) {
    if (!step.flag) {
      // The slice does not have this store's data, so the flags that it hits become unknown.
      for_each_lane(access.lanes,
                    [&](int lane) { state_.flags.write(access.address[lane], access.in_range[lane], {}); });
      return;
    }
    const isa::Operand& data = step.operand(step.roles.data);
    const std::uint64_t value = data.is_vector_reg()
                                    ? wave.registers.vector(data.value)[std::countr_zero(access.lanes)]
                                    : wave.registers.scalar(data).bits;
    if (value != 0 && !access.reads) ordering_.raise_flag(wave, step);
  }

  JobState& state_;
  OrderingCheck ordering_;
};

/// Checks a workgroup that runs on a guess. The guess decides branches and lanes but no address, so this sees
/// only the order of LDS accesses.
class GuessChecker final : public Observer {
 public:
  GuessChecker(int waves, std::vector<Fate>& fates, FindingLog& log, bool& strayed)
      : fates_(fates), strayed_(strayed), ordering_(waves, log) {}

  void access(const Wave& wave, const Step& step, const Accesses& accesses) override {
    Fate& fate = fates_[step.index];
    fate.reached = true;
    bool known = true;
    for (const Access& access : accesses.parts()) {
      if (!may_reach_lds(step, access)) continue;
      known = known && access.known;
      fate.unknown_lds = fate.unknown_lds || !access.known;
      fate.unknown_lanes = fate.unknown_lanes || !wave.registers.exec_known();
      strayed_ = strayed_ || (access.known && lanes_outside_lds(wave, access) != 0);
    }
    ordering_.access(wave, step, accesses, known, false);
  }

  void wait(const Wave& wave, isa::WaitCounts counts) override { ordering_.wait(wave, counts); }
  void barrier() override { ordering_.barrier(); }

 private:
  std::vector<Fate>& fates_;
  bool& strayed_;
  OrderingCheck ordering_;
};

/// Whether guessed lanes took some waves past more barriers than others.
bool split_at_barriers(const GroupRun& run) {
  const auto differs = [&](const Wave& wave) {
    return wave.position.barriers != run.waves().front().position.barriers;
  };
  return run.group().assumptions.made(Assumption::exec) && std::ranges::any_of(run.waves(), differs);
}

class LaunchCheck {
 public:
  LaunchCheck(const isa::Job& job, const isa::Launch& launch, const ExecutionCheckOptions& options,
              JobState& state)
      : job_(job),
        launch_(launch),
        options_(options),
        state_(state),
        executable_(std::make_shared<const Executable>(launch.program, Purpose::ordering)) {
    state.fates.assign(executable_->sites.size(), {});
  }

  void run() {
    list_missing_data();
    try {
      run_paths();
    } catch (const EndlessLoop& loop) {
      if (loop.proven) throw;
      state_.flags.forget(~BufferSet());
      state_.saw_every_store = false;
      state_.log.miss_lds();
      leave(fmt::format("Whether the loop at {} ends, and all that follows it: it runs too long to follow.",
                        place_of(*launch_.program, loop.header)));
    }
    list_unchecked();
  }

 private:
  void run_paths() {
    const LaunchContext context(launch_, executable_, options_.path);
    const std::int64_t count = launch_.arguments.empty() ? 1 : isa::volume(launch_.grid);
    const std::int64_t sample = count <= 1 ? count : std::min(count, affordable(context));
    if (sample < count) {
      state_.flags.forget(~BufferSet());  // Without their producers, the flags are unknown.
      state_.saw_every_store = false;
      leave(
          fmt::format("All but {} of the {} workgroups, and so deadlock and whether every output is written.",
                      sample, count));
    }
    run_sample(context, sample, count);
    const bool masked = std::ranges::any_of(state_.fates, &Fate::unknown_lanes);
    if (!launch_.arguments.empty()) {
      if (masked) try_guess({});  // Only the data is unknown.
    } else if (branched_ || masked) {
      for (const Guess guess : guesses_for(*launch_.program)) try_guess(guess);
      if (branched_) try_missed_loops();
    }
  }

  std::int64_t affordable(const LaunchContext& context) const {
    JobState spare(job_);
    spare.fates = state_.fates;
    spare.flags.forget(~BufferSet());
    GroupRun first(context, 0, spare.flags, {}, std::make_unique<Checker>(spare, launch_.waves()),
                   &spare.data);
    first.run(1);
    const std::int64_t by_memory = options_.host_bytes / std::max<std::int64_t>(spare.bounds.host_bytes(), 1);
    return std::max<std::int64_t>(std::min(options_.budget / first.executed(), by_memory), 2);
  }

  void run_sample(const LaunchContext& context, std::int64_t sample, std::int64_t count) {
    std::int64_t turn = 0;
    const auto next = [&]() -> std::unique_ptr<GroupRun> {
      if (turn == sample) return nullptr;
      const std::int64_t index = sample == count ? turn : sampled_workgroup(turn, count);
      ++turn;
      return std::make_unique<GroupRun>(context, index, state_.flags, NumericOptions{},
                                        std::make_unique<Checker>(state_, launch_.waves()), &state_.data);
    };
    const auto finish = [&](const GroupRun& run) {
      for (const Assumption kind :
           {Assumption::trip_count, Assumption::branch, Assumption::call, Assumption::jump}) {
        branched_ = branched_ || run.group().assumptions.made(kind);
      }
    };
    const std::optional<Spin> spin = run_workgroups(
        next, finish, options_.device != nullptr ? places_for(launch_, *options_.device) : count);
    state_.saw_every_store = state_.saw_every_store && !spin && !branched_;
    if (spin && sample == count) {
      state_.log.add(Finding::Kind::deadlock, {spin->poll.instruction}, describe(*spin, job_.buffers));
    }
  }

  /// A kernel need not be right for every size. A guess that overflows the LDS or splits the waves at a
  /// barrier is taken to be one that it does not allow, and what was found under it is dropped.
  void try_guess(Guess guess) {
    constexpr std::int64_t kPolls = 64;
    const LaunchContext context(launch_, executable_, options_.path, guess);
    FindingLog log = state_.log;
    SparseMemory flags;
    bool strayed = false;
    GroupRun run(context, 0, flags, {},
                 std::make_unique<GuessChecker>(launch_.waves(), state_.fates, log, strayed), &state_.data);
    run.run(kPolls);
    if (!strayed && !split_at_barriers(run)) state_.log = log;
  }

  void try_missed_loops() {
    const isa::ControlFlow& flow = executable_->flow;
    for (int loop = 0; loop < std::ssize(flow.loops); ++loop) {
      const auto has_unseen_access = [&](int block) {
        for (int i = flow.blocks[block].begin; i < flow.blocks[block].end; ++i) {
          if (uses_lds(i) && !state_.fates[i].reached) return true;
        }
        return false;
      };
      if (std::ranges::any_of(flow.loops[loop].blocks, has_unseen_access)) {
        run_sample({launch_, executable_, {loop, options_.path.trip_count}}, 1, 1);
      }
    }
  }

  bool uses_lds(int index) const {
    const isa::Instruction& instruction = launch_.program->instructions[index];
    return instruction.loads_to_lds() ||
           (instruction.unit() == isa::Unit::lds && semantics_of(*instruction.opcode).memory.bytes != 0);
  }

  /// Lists as unchecked the instructions to which the predicate applies, and returns whether there are any.
  template <typename Predicate>
  bool list(std::string_view what, Predicate applies) {
    std::vector<int> found;
    for (int i = 0; i < std::ssize(state_.fates); ++i) {
      if (applies(state_.fates[i], i)) found.push_back(i);
    }
    if (found.empty()) return false;
    leave(fmt::format("{}: {}{}.", what, place_of(*launch_.program, found[0]),
                      found.size() > 1 ? fmt::format(" and {} more", found.size() - 1) : ""));
    return true;
  }

  void list_missing_data() {
    if (launch_.arguments.empty() || isa::volume(launch_.grid) == 0) return;
    const BufferSet missing = find_steering(launch_, prepare(launch_.program), state_.data, false).missing;
    if (missing.none()) return;
    leave(fmt::format("The addresses and trip counts that depend on {}, whose contents are unknown.",
                      buffer_names(job_.buffers, missing)));
  }

  void list_unchecked() {
    const auto list_lds = [&](std::string_view which, auto applies) {
      if (list(fmt::format("LDS accesses {}", which), applies)) state_.log.miss_lds();
    };
    list_lds("whose addresses are unknown", [](Fate fate, int) { return fate.unknown_lds; });
    list_lds("whose lanes are unknown, for other values than were tried",
             [](Fate fate, int) { return fate.unknown_lanes && !fate.unknown_lds; });
    list("Bounds of global accesses whose addresses are unknown",
         [](Fate fate, int) { return fate.unknown_global; });
    if (!branched_) return;
    list_lds("on no path that was tried",
             [&](Fate fate, int index) { return !fate.reached && uses_lds(index); });
    leave(
        fmt::format("LDS ordering on other paths through unknown branches, and past {} iterations of a loop.",
                    options_.path.trip_count));
  }

  void leave(const std::string& what) {
    state_.log.leave_unchecked(job_.launches.size() > 1 ? fmt::format("{}: {}", launch_.program->name, what)
                                                        : what);
  }

  const isa::Job& job_;
  const isa::Launch& launch_;
  const ExecutionCheckOptions& options_;
  JobState& state_;
  std::shared_ptr<const Executable> executable_;
  bool branched_ = false;  ///< Some branch depended on an unknown value.
};

}  // namespace

Verdict check_execution(const isa::Job& job, const ExecutionCheckOptions& options) {
  JobState state(job);
  for (int launch = 0; launch < std::ssize(job.launches); ++launch) {
    state.log.begin_launch(launch);
    try {
      LaunchCheck(job, job.launches[launch], options, state).run();
    } catch (EndlessLoop& loop) {
      loop.launch = launch;
      throw;
    }
    state.bounds.end_launch();
  }
  if (state.saw_every_store) state.bounds.find_unwritten(options.result_bytes);
  return state.log.verdict();
}

}  // namespace wavesim::sim
