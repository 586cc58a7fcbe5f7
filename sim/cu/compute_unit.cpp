// How workgroups enter a compute unit, meet at barriers and leave, and what can be asked of it in between.

#include "sim/cu/compute_unit.h"

#include <algorithm>
#include <bit>

#include "sim/cu/core.h"
#include "support/error.h"
#include "support/prefetch.h"

namespace wavesim::sim {

ComputeUnit::Core::Core(const TimedProgram& program, MemoryPort& memory, const CoreOptions& options)
    : ops_(program.ops()),
      recorder_(options.record ? std::make_unique<Recorder>(options.record_limit) : nullptr),
      watched_(options.watched_instruction),
      overruns_(options.overruns),
      timing_(program.timing()),
      throttle_(timing_.valu),
      lds_(timing_.lds),
      vmem_(timing_.vmem, program.program(), memory) {}

/// Returns the wave's index in `waves_`.
int ComputeUnit::Core::place(const WaveStart& start) {
  int simd = start.simd;
  if (simd < 0) {
    const auto load = [&](int candidate) { return std::popcount(resident_ & simd_mask(candidate)); };
    simd = *std::ranges::min_element(kSimdOrder, {}, load);
  }
  const WaveMask wanted =
      start.slot < 0 ? simd_mask(simd) : WaveMask{1} << (simd * kSlotsPerSimd + start.slot);
  const WaveMask free = wanted & ~resident_;
  if (free == 0) fail("SIMD {} has no free slot for another wave", simd);
  return std::countr_zero(free);
}

void ComputeUnit::Core::add_workgroup(std::int64_t id, std::span<const WaveStart> starts, Cycle cycle) {
  cycle = std::max(slot_at(cycle), wheel_.now() + kSlot);
  auto group = std::ranges::find(groups_, false, &std::optional<FinishedWorkgroup>::has_value);
  if (group == groups_.end()) group = groups_.emplace(group);
  FinishedWorkgroup& totals = group->emplace(FinishedWorkgroup{.id = id, .begin = cycle});
  WaveMask siblings = 0;
  for (const WaveStart& start : starts) {
    const Cycle begin = cycle + slot_at(start.delay);
    ResidentWave& wave = launch(place(start), *start.source, begin);
    wave.group = static_cast<int>(group - groups_.begin());
    wave.index = static_cast<int>(totals.waves.size());
    siblings |= wave.bit;
    totals.waves.emplace_back();
    if (recorder_) recorder_->start(wave, id, begin);
  }
  for (ResidentWave& wave : each(siblings)) wave.siblings = siblings;
}

ResidentWave& ComputeUnit::Core::launch(int place, StreamSource& source, Cycle begin) {
  if (!waves_[place]) waves_[place] = std::make_unique<ResidentWave>();
  ResidentWave& wave = *waves_[place];
  const auto simd = static_cast<std::uint8_t>(place / kSlotsPerSimd);
  wave = {.issued = begin - kSlot,
          .free = begin + timing_.start_cycles,
          .block = begin + timing_.start_cycles,
          .wake = begin,
          .bit = WaveMask{1} << place,
          .units = &simds_[simd],
          .simd = simd,
          .source = &source,
          .footprints = std::move(wave.footprints),
          .serial = waves_started_++};
  wave.units->add(wave);
  resident_ |= wave.bit;
  wheel_.add(wave.bit, wave.free - kSlot);
  return wave;
}

void ComputeUnit::Core::refill(ResidentWave& wave) {
  Stream& stream = incoming_;
  wave.source->refill(stream, wave.free);
  instructions_streamed_ += std::ssize(stream.ops);
  wave.chunk = share(stream.ops);
  wave.at = wave.chunk->data();
  wave.stop = wave.at + wave.chunk->size();
  wave.footprints.swap(stream.footprints);
  wave.footprint = wave.footprints.data();
  wave.last_chunk = stream.last;
  if (recorder_ && stream.skipped_iterations > 0) recorder_->skip(wave, stream);
}

void ComputeUnit::Core::stamp(ResidentWave& wave) {
  groups_[wave.group]->waves[wave.index].iterations.push_back({wave.attempt, wave.units->mfma_cycles()});
}

void ComputeUnit::Core::arrive(ResidentWave& wave) {
  at_barrier_ |= wave.bit;
  open_barrier(wave.siblings);
}

/// Does nothing until all of the waves have arrived.
void ComputeUnit::Core::open_barrier(WaveMask waves) {
  if ((waves & ~at_barrier_) != 0) return;
  at_barrier_ ^= waves;
  Cycle cycle = wheel_.now() + kSlot;
  for (ResidentWave& wave : each(waves)) cycle = std::max(cycle, wave.attempt + timing_.barrier_cycles);
  for (ResidentWave& wave : each(waves)) {
    if (recorder_) recorder_->issue(wave, cycle, traces::Cause::barrier);
    wave.source->prefetch();
    wave.issue(cycle);
    wave.wake = cycle;
  }
  wheel_.add(waves, cycle);
}

void ComputeUnit::Core::finish(ResidentWave& wave) {
  std::optional<FinishedWorkgroup>& group = groups_[wave.group];
  group->end = group->waves[wave.index].end = wheel_.now();
  if (recorder_) recorder_->finish(wave, wheel_.now());
  resident_ ^= wave.bit;
  finishing_ ^= wave.bit;
  wave.units->remove(wave);
  for (ResidentWave& other : each(wave.siblings ^ wave.bit)) other.siblings ^= wave.bit;
  if (wave.siblings == wave.bit) {
    finished_.push_back(*std::exchange(group, std::nullopt));
  } else {
    open_barrier(wave.siblings ^ wave.bit);
  }
}

ComputeUnit::ComputeUnit(const TimedProgram& program, MemoryPort& memory, const CoreOptions& options)
    : core_(Core::create(program, memory, options)) {}
ComputeUnit::ComputeUnit(ComputeUnit&&) noexcept = default;
ComputeUnit::~ComputeUnit() = default;

void ComputeUnit::add_workgroup(std::int64_t id, std::span<const WaveStart> waves, Cycle cycle) {
  core_->add_workgroup(id, waves, cycle);
}

std::optional<FinishedWorkgroup> ComputeUnit::run(Cycle until) {
  core_->run(std::min(until, kForever));
  std::vector<FinishedWorkgroup>& finished = core_->finished_;
  if (finished.empty()) return std::nullopt;
  FinishedWorkgroup first = std::move(finished.front());
  finished.erase(finished.begin());
  return first;
}

void ComputeUnit::prefetch() const {
  constexpr std::size_t kOftenUsedBytes = sizeof(ResidentWave) - sizeof(ResidentWave::vm);
  wavesim::prefetch(std::span(reinterpret_cast<const std::byte*>(core_.get()), sizeof(Core)));
  for (const ResidentWave& wave : core_->each(core_->resident_ & ~core_->at_barrier_)) {
    wavesim::prefetch(std::as_bytes(std::span(&wave, 1)).first(kOftenUsedBytes));
  }
  for (const ResidentWave& wave : core_->each(core_->want_vmem_)) __builtin_prefetch(wave.footprint);
}

Cycle ComputeUnit::next_event() const {
  return core_->finished_.empty() ? core_->wheel_.next() : core_->wheel_.now();
}

std::int64_t ComputeUnit::instructions() const {
  std::int64_t issued = core_->instructions_streamed_;
  for (const ResidentWave& wave : core_->each(core_->resident_)) issued -= wave.stop - wave.at;
  return issued;
}

Cycle ComputeUnit::lds_cycles() const { return core_->lds_.bank_cycles(); }

void ComputeUnit::take_record(traces::Run& run, int engine, int cu) {
  if (const auto recorder = std::exchange(core_->recorder_, nullptr)) recorder->take(run, engine, cu);
}

}  // namespace wavesim::sim
