#include "sim/exec/dispatch.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "sim/exec/timing/timed_wave.h"

namespace wavesim::sim {

std::shared_ptr<const Executable> prepare(std::shared_ptr<const isa::Program> program) {
  return std::make_shared<const Executable>(std::move(program), Purpose::timing);
}

const isa::ControlFlow& control_flow_of(const Executable& executable) { return executable.flow; }
bool reads_flags(const Executable& executable) { return executable.reads_flags; }

void ExecutionNotes::merge(const ExecutionNotes& other) {
  for (const std::string& assumption : other.assumptions) {
    if (std::ranges::count(assumptions, assumption) == 0) assumptions.push_back(assumption);
  }
  lds_bytes_touched = std::max(lds_bytes_touched, other.lds_bytes_touched);
  path_disagreements += other.path_disagreements;
  for (const traces::LdsAccess& access : other.lds_accesses) {
    const auto place =
        std::ranges::lower_bound(lds_accesses, access.instruction, {}, &traces::LdsAccess::instruction);
    if (place == lds_accesses.end() || place->instruction != access.instruction) {
      lds_accesses.insert(place, access);
    } else if (access.cycles > place->cycles) {
      *place = access;
    }
  }
}

struct Dispatch::State {
  LaunchContext context;
  DispatchOptions options;
  std::vector<isa::Buffer> uncached;
  std::vector<StreamedIterations> streamed;
};

Dispatch::Dispatch(isa::Launch launch, std::vector<isa::Buffer> buffers, DispatchOptions options,
                   std::shared_ptr<const Executable> executable) {
  if (!executable) executable = prepare(launch.program);
  std::erase_if(buffers, [](const isa::Buffer& buffer) { return !buffer.uncached; });
  state_.reset(new State{{std::move(launch), executable, options.path},
                         options,
                         std::move(buffers),
                         plan_streamed_iterations(*executable, options)});
}

Dispatch::Dispatch(Dispatch&&) noexcept = default;
Dispatch::~Dispatch() = default;

const isa::Launch& Dispatch::launch() const { return state_->context.launch; }
const isa::ControlFlow& Dispatch::control_flow() const { return state_->context.executable->flow; }

struct Workgroup::State {
  TimedGroup shared;
  std::deque<TimedWave> waves;
};

Workgroup::Workgroup(const Dispatch& dispatch, std::int64_t index, const Workgroup* companion) {
  const Dispatch::State& launch = *dispatch.state_;
  state_.reset(new State{{{launch.context}, launch.streamed, launch.uncached}});
  TimedGroup& shared = state_->shared;
  shared.memo = companion != nullptr ? companion->state_->shared.memo : std::make_shared<SharedMemo>();
  shared.memo->block_visits.resize(launch.context.executable->flow.blocks.size());
  shared.made_memo = companion == nullptr;
  shared.skipped = launch.options.skipped;
  shared.group.global = launch.options.flags;
  shared.group.data = launch.options.data;
  shared.group.lds = &shared.lds;
  if (launch.options.record_lds_accesses)
    shared.memo->lds_accesses.resize(launch.context.executable->sites.size());
  for (int wave = 0; wave < launch.context.launch.waves(); ++wave) state_->waves.emplace_back(shared, wave);
  restart(index);
}

Workgroup::Workgroup(Workgroup&&) noexcept = default;
Workgroup& Workgroup::operator=(Workgroup&&) noexcept = default;
Workgroup::~Workgroup() = default;

void Workgroup::restart(std::int64_t index, int waves) {
  TimedGroup& shared = state_->shared;
  shared.group.index = index;
  shared.lds.clear();
  shared.skipped_barriers.clear();
  for (TimedWave& wave : state_->waves | std::views::take(waves)) wave.restart();
}

int Workgroup::waves() const { return static_cast<int>(state_->waves.size()); }
StreamSource& Workgroup::wave(int index) { return state_->waves[index]; }
TimedWave& Workgroup::timed_wave(int index) { return state_->waves[index]; }
std::span<const std::int64_t> Workgroup::block_visits() const { return state_->shared.memo->block_visits; }
void Workgroup::follow(int wave, std::span<const std::int32_t> path) { state_->waves[wave].follow(path); }

ExecutionNotes Workgroup::notes() const {
  const TimedGroup& shared = state_->shared;
  const LaunchContext& context = shared.group.context;
  ExecutionNotes notes = {
      shared.group.assumptions.describe(*context.launch.program, context.path.trip_count()),
      shared.lds_bytes_touched, shared.path_disagreements};
  if (!shared.made_memo) return notes;
  std::ranges::copy_if(shared.memo->lds_accesses, std::back_inserter(notes.lds_accesses),
                       [](const traces::LdsAccess& access) { return access.cycles > 0; });
  return notes;
}

}  // namespace wavesim::sim
