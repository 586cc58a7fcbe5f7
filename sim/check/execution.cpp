#include "sim/check/execution.h"

#include <fmt/core.h>

#include <numeric>

#include "sim/check/equal_writes.h"
#include "sim/check/guesses.h"
#include "sim/check/polling.h"
#include "sim/check/unchecked.h"
#include "sim/check/workgroup_check.h"
#include "sim/exec/endless_loop.h"
#include "sim/exec/group_run.h"
#include "sim/exec/walks/steering.h"

namespace wavesim::sim {
namespace {

/// Whether guessed lanes took some waves past more barriers than others.
bool split_at_barriers(const GroupRun& run) {
  const auto differs = [&](const Wave& wave) {
    return wave.position.barriers != run.waves().front().position.barriers;
  };
  return run.group().assumptions.made(Assumption::exec) && std::ranges::any_of(run.waves(), differs);
}

/// `size` workgroups of a grid: the first and the last, their neighbours along each axis, which are the
/// likeliest to share memory with them, and then others from all over it.
std::vector<std::int64_t> sample_of(const isa::Dim3& grid, std::int64_t size) {
  const std::int64_t count = isa::volume(grid);
  std::vector<std::int64_t> sample;
  std::set<std::int64_t> taken;
  const auto take = [&](std::int64_t index) {
    if (std::ssize(sample) < size && index >= 0 && index < count && taken.insert(index).second)
      sample.push_back(index);
  };
  take(0);
  take(count - 1);
  for (const std::int64_t step : {std::int64_t{1}, grid[0], grid[0] * grid[1]}) {
    take(step);
    take(count - 1 - step);
  }
  for (std::int64_t turn = 2; std::ssize(sample) < size; ++turn) take(sampled_workgroup(turn, count));
  return sample;
}

std::vector<std::int64_t> first_workgroups(std::int64_t count) {
  std::vector<std::int64_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

class LaunchCheck {
 public:
  LaunchCheck(const isa::Job& job, const isa::Launch& launch, const ExecutionCheckOptions& options,
              JobState& state)
      : job_(job),
        launch_(launch),
        options_(options),
        state_(state),
        executable_(std::make_shared<const Executable>(launch.program, Purpose::ordering)),
        code_(launch),
        seen_(executable_->sites.size()) {
    for (std::size_t i = 0; i < std::min(job.buffers.size(), written_.size()); ++i)
      written_[i] = job.buffers[i].role != isa::Buffer::Role::input;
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
    report_sightings();
    const Unchecked missed =
        what_runs_missed(launch_, code_, seen_, branched_ ? options_.path.trip_count : 0);
    for (const std::string& sentence : missed.sentences) leave(sentence);
    if (missed.misses_lds) state_.log.miss_lds();
  }

 private:
  void run_paths() {
    const std::int64_t count = launch_.arguments.empty() ? 1 : isa::volume(launch_.grid);
    const std::int64_t size = count <= 1 ? count : std::min(count, affordable());
    if (size < count) {
      if (executable_->reads_flags) follow_first_flags(size);
      state_.flags.forget(~BufferSet());  // Without their producers, the flags are unknown.
      state_.saw_every_store = false;
      leave(
          fmt::format("All but {} of the {} workgroups, and so deadlock, races with the others and whether "
                      "every output is "
                      "written.",
                      size, count));
    }
    const std::optional<Spin> spin = run_on(
        state_, size < count ? sample_of(launch_.grid, size) : first_workgroups(count), options_.path.loop);
    if (spin && size == count)
      state_.log.add(FindingCause::deadlock, {spin->poll.instruction}, describe(*spin, job_.buffers));

    const bool doubts = std::ranges::any_of(seen_.fates, &Fate::unknown_lanes) || has_doubtful_use();
    if (!launch_.arguments.empty()) {
      if (doubts) try_guesses({Guess{}});  // Only the data is unknown.
    } else if (branched_ || doubts) {
      try_guesses(guesses_for(*launch_.program));
      if (branched_) try_missed_loops();
    }
  }

  /// Also learns which buffers the launch writes.
  std::int64_t affordable() {
    JobState spare(job_);
    spare.flags.forget(~BufferSet());
    spare.order.emplace(job_.buffers, written_, spare.log);
    Sightings unused(seen_.fates.size());
    const LaunchContext context(launch_, executable_, options_.path);
    GroupRun first(context, 0, spare.flags, {},
                   std::make_unique<WorkgroupCheck>(launch_, code_, RunRecipe{}, unused, &spare, false),
                   &spare.data);
    first.run(1);
    written_ = spare.order->written();
    const std::int64_t host_bytes =
        std::max<std::int64_t>({spare.bounds.host_bytes(), spare.order->host_bytes(), 1});
    return std::max<std::int64_t>(
        std::min(options_.budget / first.executed(), options_.host_bytes / host_bytes), 2);
  }

  /// A sample has no flags to go by. Workgroups that hand work to each other are mostly neighbours, so the
  /// first few run once more with theirs.
  void follow_first_flags(std::int64_t size) {
    JobState window(job_);
    window.data = state_.data;
    window.flags = state_.flags;
    run_on(window, first_workgroups(size), options_.path.loop);
    for (const Finding& finding : window.log.verdict().findings) {
      if (finding.kind() == Finding::Kind::race)
        state_.log.add(finding.cause, finding.instructions, finding.message);
    }
  }

  std::optional<Spin> run_on(JobState& state, const std::vector<std::int64_t>& workgroups, int loop) {
    const LaunchContext context(launch_, executable_, {loop, options_.path.trip_count});
    state.order.emplace(job_.buffers, written_, state.log);
    auto turn = workgroups.begin();
    const auto next = [&]() -> std::unique_ptr<GroupRun> {
      if (turn == workgroups.end()) return nullptr;
      const RunRecipe recipe = {*turn++, loop};
      auto run = std::make_unique<GroupRun>(
          context, recipe.workgroup, state.flags, NumericOptions{},
          std::make_unique<WorkgroupCheck>(launch_, code_, recipe, seen_, &state, true), &state.data);
      run->give_way();
      return run;
    };
    const auto finish = [&](const GroupRun& run) {
      for (const Assumption kind :
           {Assumption::trip_count, Assumption::branch, Assumption::call, Assumption::jump}) {
        branched_ = branched_ || run.group().assumptions.made(kind);
      }
    };
    const std::optional<Spin> spin = run_workgroups(
        next, finish,
        options_.device != nullptr ? places_for(launch_, *options_.device) : std::ssize(workgroups));
    if (state.order->gave_up()) {
      state_.log.miss_flags();
      leave(
          "Ordering in global memory by flags within a workgroup, or by chains of them that are too long to "
          "follow.");
    }
    overwrites_.insert(state.order->overwrites().begin(), state.order->overwrites().end());
    state.saw_every_store = state.saw_every_store && !spin && !branched_;
    return spin;
  }

  bool has_doubtful_use() const {
    return std::ranges::any_of(seen_.unwritten.uses, [](const auto& use) { return !use.second.sure; });
  }

  /// A kernel need not be right for every size. A guess that overflows the LDS or splits the waves at a
  /// barrier is taken to be one that it does not allow, and what was found under it is dropped. A steered
  /// path may be one that cannot run, so a value that is unwritten there counts only if it is so under every
  /// guess that comes to use it.
  void try_guesses(const std::vector<Guess>& guesses) {
    std::set<int> confirmed, refuted;
    for (const Guess guess : guesses) {
      Sightings guessed(seen_.fates.size());
      guessed.fates = seen_.fates;
      const bool splits = run_guess(guess, guessed);
      seen_.fates = std::move(guessed.fates);
      if (guessed.left_lds || splits) continue;
      seen_.conflicts.add(guessed.conflicts);
      for (const auto& [index, use] : seen_.unwritten.uses) {
        if (guessed.unwritten.tested[index] != 0)
          (guessed.unwritten.uses.contains(index) ? confirmed : refuted).insert(index);
      }
    }
    for (const int index : confirmed) seen_.unwritten.uses[index].sure |= !refuted.contains(index);
  }

  /// Returns whether the waves split at barriers.
  bool run_guess(Guess guess, Sightings& seen) {
    const LaunchContext context(launch_, executable_, options_.path, guess);
    const RunRecipe recipe = {0, options_.path.loop, guess};
    SparseMemory flags;
    GroupRun run(context, 0, flags, {},
                 std::make_unique<WorkgroupCheck>(launch_, code_, recipe, seen, nullptr, has_doubtful_use()),
                 &state_.data);
    run.run_alone();
    return split_at_barriers(run);
  }

  void try_missed_loops() {
    const isa::ControlFlow& flow = executable_->flow;
    for (int loop = 0; loop < std::ssize(flow.loops); ++loop) {
      const auto has_unseen_access = [&](int block) {
        for (int i = flow.blocks[block].begin; i < flow.blocks[block].end; ++i) {
          if (addresses_lds(launch_.program->instructions[i]) && !seen_.fates[i].reached) return true;
        }
        return false;
      };
      if (std::ranges::any_of(flow.loops[loop].blocks, has_unseen_access)) run_on(state_, {0}, loop);
    }
  }

  void report_sightings() {
    EqualWrites equal_writes(launch_, job_.buffers, code_, options_.path.trip_count);
    const auto are_equal = [&](const auto& writes) {
      if (!equal_writes.agree(writes)) return false;
      leave("Whether the waves that write the same values to the same place do so on other data too.");
      return true;
    };
    std::set<int> racing;
    for (const LdsConflict& conflict : seen_.conflicts.all()) {
      if (conflict.depends_on_values && are_equal(conflict)) continue;
      state_.log.add(conflict.cause, {conflict.first, conflict.second}, conflict.message);
      racing.insert({conflict.first, conflict.second});
    }
    for (const auto& [instructions, overwrite] : overwrites_) {
      const Finding& finding = overwrite.finding;
      if (!are_equal(overwrite)) state_.log.add(finding.cause, finding.instructions, finding.message);
    }
    for (const auto& [index, use] : seen_.unwritten.uses) {
      // A read that races may just have come before its write, and one that strays has its finding.
      const Finding& finding = use.finding;
      const int read = finding.instructions.front();
      const bool explained = racing.contains(read) || state_.log.has(FindingCause::outside_lds, read);
      if (use.sure && (finding.cause == FindingCause::unwritten_register || !explained))
        state_.log.add(finding.cause, finding.instructions, finding.message);
    }
  }

  void list_missing_data() {
    if (launch_.arguments.empty() || isa::volume(launch_.grid) == 0) return;
    const BufferSet missing = find_steering(launch_, prepare(launch_.program), state_.data, false).missing;
    if (missing.none()) return;
    leave(fmt::format("The addresses and trip counts that depend on {}, whose contents are unknown.",
                      buffer_names(job_.buffers, missing)));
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
  CodeFacts code_;
  Sightings seen_;
  Overwrites overwrites_;
  BufferSet written_;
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
