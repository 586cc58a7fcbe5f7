#include "sim/exec/group_run.h"

#include <fmt/core.h>

#include <list>
#include <numbers>
#include <numeric>

#include "sim/exec/endless_loop.h"

namespace wavesim::sim {
namespace {

/// A wave's turn ends after this many runs, in case it waits for another wave without a barrier.
constexpr int kRunsPerTurn = 4096;
constexpr std::int64_t kPatience = 8;
/// Before a deadlock is declared, the waiting workgroups share this many polls: a loop may be long, yet end.
constexpr std::int64_t kLastPolls = 1 << 17;

std::unique_ptr<Memory> make_lds(const LaunchContext& context) {
  constexpr std::uint64_t kSeed = 2;
  const Purpose purpose = context.executable->purpose;
  if (purpose != Purpose::numbers)
    return std::make_unique<SparseMemory>(purpose == Purpose::seeded || context.guess ? kSeed : 0);
  const std::optional<isa::Descriptor>& descriptor = context.launch.program->descriptor;
  return std::make_unique<LdsMemory>(
      std::max(context.launch.lds_bytes, descriptor ? descriptor->lds_bytes : kMaxLdsBytes));
}

std::vector<std::uint32_t> register_bits(const Registers& registers) {
  std::vector<std::uint32_t> bits(registers.scalars.bits.begin(), registers.scalars.bits.end());
  for (unsigned reg = isa::kFirstVgpr; reg < isa::kRegCount; ++reg)
    for_each_lane(registers.known(reg), [&](int lane) { bits.push_back(registers.vector(reg)[lane]); });
  return bits;
}

/// Executes the straight run at which the wave stands.
void execute_run(Wave& wave) {
  const int end = wave.executable.sites[wave.position.pc].run_end;
  if (wave.group.observer == nullptr) {
    wave.execute(wave.executable.steps, end);
  } else {
    for (int index = wave.position.pc; index < end; ++index) {
      wave.group.observer->issue(wave, index);
      for (const Step& step : wave.executable.steps.of(index, index + 1)) step.run(wave, step);
    }
  }
  wave.leave_run(end - 1);
}

/// Runs one more iteration, and tells whether that left the registers as they were.
bool marks_time(Wave& wave) {
  const Position start = wave.position;
  const std::vector<std::uint32_t> before = register_bits(wave.registers);
  for (int runs = 0; runs < kRunsPerTurn; ++runs) {
    execute_run(wave);
    if (wave.position.ended || wave.position.barriers != start.barriers) return false;
    if (wave.position.pc == start.pc) return register_bits(wave.registers) == before;
  }
  return false;
}

/// Whether the wave has long been in a loop whose course no other wave can change, as when it polls through
/// its cache.
bool is_long_alone(const Wave& wave) {
  constexpr std::int64_t kLong = 1 << 16;
  const isa::ControlFlow& flow = wave.executable.flow;
  const int loop = flow.loop_around(wave.position.pc);
  if (wave.executable.purpose != Purpose::ordering || loop < 0 || wave.position.iterations[loop] < kLong ||
      wave.executable.loops[loop].has_flag)
    return false;
  const auto may_use_lds = [](const isa::Instruction& it) {
    return it.unit() == isa::Unit::lds || it.has(isa::Trait::flat);
  };
  return std::ranges::none_of(flow.loops[loop].blocks, [&](int block) {
    const auto code = wave.program().instructions.begin();
    return std::any_of(code + flow.blocks[block].begin, code + flow.blocks[block].end, may_use_lds);
  });
}

bool raises_again(const Wave& wave) {
  const Signals& signals = wave.signals;
  return wave.executable.sites[wave.position.pc].flag && signals.awaited >= 0 &&
         (signals.raised >= 0 || signals.chained) &&
         wave.program().instructions[wave.position.pc].has(isa::Trait::store);
}

}  // namespace

GroupRun::GroupRun(const LaunchContext& context, std::int64_t index, Memory& global,
                   const NumericOptions& options, std::unique_ptr<Observer> observer, Memory* data)
    : lds_(make_lds(context)),
      observer_(std::move(observer)),
      group_{context, index, &global, lds_.get(), observer_.get()},
      reversed_(options.reverse_waves) {
  group_.data = data;
  for (int number = 0; number < context.launch.waves(); ++number) {
    Wave& wave = waves_.emplace_back(group_, number);
    if (options.late_loads) wave.in_flight = std::make_unique<InFlight<Transfer>>();
    wave.start();
  }
}

void GroupRun::advance(Wave& wave, std::int64_t patience) {
  Position& position = wave.position;
  for (int runs = 0; runs < kRunsPerTurn && !position.ended && position.barriers == barriers_ &&
                     wave.polls.repeats < patience;
       ++runs) {
    if (gives_way_ && raises_again(wave)) {
      gives_way_ = false;
      wave.polls.repeats = patience;
      ++wave.polls.news;
      return;
    }
    try {
      wave.count_instructions(wave.executable.sites[position.pc].run_end - position.pc);
      if (runs + 1 == kRunsPerTurn && is_long_alone(wave)) {
        if (marks_time(wave)) wave.give_up();
        return;
      }
    } catch (EndlessLoop& loop) {
      loop.proven = marks_time(wave);
      throw;
    }
    execute_run(wave);
    if (position.ended) complete_transfers(wave, kWaitForAll);
  }
}

std::optional<Spin> GroupRun::run(std::int64_t patience) {
  for (Wave& wave : waves_) wave.polls.repeats = 0;
  while (true) {
    bool running = false;
    bool at_barrier = false;
    std::optional<Spin> spin;
    for (std::size_t i = 0; i < waves_.size(); ++i) {
      Wave& wave = waves_[reversed_ ? waves_.size() - 1 - i : i];
      advance(wave, patience);
      if (wave.position.ended) continue;
      if (wave.position.barriers > barriers_) {
        at_barrier = true;
      } else if (wave.polls.repeats >= patience) {
        spin = {group_.index, wave.polls.latest};
      } else {
        running = true;
      }
    }
    if (running) continue;
    if (spin || !at_barrier) return spin;
    ++barriers_;
    if (observer_) observer_->barrier();
  }
}

std::int64_t GroupRun::executed() const {
  std::int64_t sum = 0;
  for (const Wave& wave : waves_) sum += wave.executed();
  return sum;
}

std::size_t GroupRun::news() const {
  std::size_t sum = 0;
  for (const Wave& wave : waves_) sum += wave.polls.news;
  return sum;
}

std::optional<Spin> run_workgroups(const std::function<std::unique_ptr<GroupRun>()>& next,
                                   const std::function<void(const GroupRun&)>& finish, std::int64_t places) {
  std::list<std::unique_ptr<GroupRun>> waiting;
  std::optional<Spin> last_spin;
  const auto resume = [&](GroupRun& group, std::int64_t patience) {
    const std::optional<Spin> spin = group.run(patience);
    if (!spin && finish) finish(group);
    if (spin) last_spin = spin;
    return !spin;
  };
  // Returns whether anything happened.
  const auto resume_all = [&](std::int64_t patience) {
    bool moved = false;
    waiting.remove_if([&](const std::unique_ptr<GroupRun>& group) {
      const std::size_t before = group->news();
      const bool ended = resume(*group, patience);
      moved = moved || ended || group->news() != before;
      return ended;
    });
    return moved;
  };

  // Resumes waiting workgroups until at most `most` are left, and returns false if they are stuck before
  // that.
  const auto drain_to = [&](std::int64_t most) {
    while (std::ssize(waiting) > most) {
      if (resume_all(kPatience) || resume_all(kPatience + kLastPolls / std::ssize(waiting))) continue;
      // Workgroups mostly wait for later ones, so the last is the likeliest cause.
      last_spin->others = std::ssize(waiting) - 1;
      return false;
    }
    return true;
  };

  std::size_t crowded = 4;
  while (std::unique_ptr<GroupRun> group = next()) {
    if (!drain_to(places - 1)) {
      last_spin->chip_full = true;
      return last_spin;
    }
    if (!resume(*group, kPatience)) waiting.push_back(std::move(group));
    if (waiting.size() < crowded) continue;
    resume_all(kPatience);
    crowded = 2 * waiting.size() + 4;
  }
  return drain_to(0) ? std::nullopt : last_spin;
}

std::int64_t sampled_workgroup(std::int64_t turn, std::int64_t count) {
  if (turn < 2) return turn * (count - 1);
  const std::int64_t inner = count - 2;
  auto stride = static_cast<std::int64_t>(static_cast<double>(inner) / std::numbers::phi);
  while (std::gcd(stride, inner) != 1) ++stride;
  return 1 + (turn - 1) * stride % inner;
}

std::string describe(const Spin& spin, std::span<const isa::Buffer> buffers) {
  return fmt::format("workgroup {} waits for ever on the flag at {}, which stays {}{}{}", spin.workgroup,
                     describe_address(buffers, spin.poll.address), spin.poll.value,
                     spin.others > 0 ? fmt::format("; {} more cannot go on either", spin.others) : "",
                     spin.chip_full ? "; they fill the chip, so the rest of the grid never starts" : "");
}

}  // namespace wavesim::sim
