#include "sim/gpu/prepared_job.h"

#include "sim/exec/group_run.h"
#include "sim/exec/walks/steering.h"
#include "support/error.h"

namespace wavesim::sim {

namespace {

using Filling = JobMemory::Filling;

models::Occupancy checked_occupancy(const isa::Launch& launch, const models::Device& device) {
  const models::Demand demand = models::demand_of(*launch.program, launch.waves(), launch.lds_bytes);
  const models::Occupancy occupancy = models::occupancy(device, demand);
  if (occupancy.workgroups == 0) {
    fail(
        "{}: a workgroup of {} waves with {} vector registers each and {} bytes of LDS does not fit a "
        "compute unit of {}, for lack of {}; make the workgroup smaller",
        launch.program->name, demand.waves, demand.vgprs + demand.agprs, demand.lds_bytes, device.name(),
        name(occupancy.limit));
  }
  return occupancy;
}

/// Follows the contents of a job's buffers from launch to launch. What a launch writes is unknown afterwards,
/// unless a later one needs it: then the launches that led to it are computed in full.
class ContentsHistory {
 public:
  ContentsHistory(const isa::Job& job, isa::Target target) : job_(job), memory_(job.buffers, target) {
    for (const isa::Launch& launch : job.launches) narrow_.push_back(prepare(launch.program));
  }

  const JobMemory& memory() const { return memory_; }

  Steering steer(std::size_t index) {
    const isa::Launch& launch = job_.launches[index];
    const bool steers_later = std::ranges::any_of(std::span(narrow_).subspan(index + 1),
                                                  [](const auto& later) { return may_be_steered(*later); });
    Steering steering = find_steering(launch, narrow_[index], memory_, steers_later);
    for (BufferSet wanted; (steering.missing & written_ & ~computed_).any();) {
      wanted |= (steering.missing & written_) | (steering.read & computed_);
      compute(wanted);
      steering = find_steering(launch, narrow_[index], memory_, steers_later);
    }
    if (steering.missing.any()) refuse(launch, steering);
    return steering;
  }

  void pass(std::size_t index, const Steering& steering) {
    const BufferSet written = steering.written | steering.signalled;
    earlier_.emplace_back(index, written);
    written_ |= written;
    computed_ &= ~written;
    memory_.forget(written);
  }

 private:
  /// Runs the earlier launches that lead to the buffers' contents, from the start of the job.
  void compute(BufferSet wanted) {
    std::vector<char> leads(earlier_.size());
    for (std::size_t at = earlier_.size(); at-- > 0;) {
      const auto& [index, written] = earlier_[at];
      leads[at] = (written & wanted).any();
      if (leads[at]) wanted |= buffers_passed(job_.launches[index], job_.buffers);
    }
    sources_ = wanted;
    memory_ = JobMemory(job_.buffers, job_.launches.front().program->target);
    computed_.reset();
    for (std::size_t at = 0; at < earlier_.size(); ++at) {
      const auto& [index, written] = earlier_[at];
      if (leads[at]) {
        run_in_full(job_.launches[index]);
        computed_ |= written;
      } else {
        memory_.forget(written);
        computed_ &= ~written;
      }
    }
  }

  void run_in_full(const isa::Launch& launch) {
    const LaunchContext context(launch, std::make_shared<const Executable>(launch.program, Purpose::seeded),
                                {});
    std::int64_t started = 0;
    run_workgroups([&] {
      return started < isa::volume(launch.grid) ? std::make_unique<GroupRun>(context, started++, memory_)
                                                : nullptr;
    });
  }

  [[noreturn]] void refuse(const isa::Launch& launch, const Steering& steering) const {
    const std::string names = buffer_names(job_.buffers, steering.missing);
    const bool several = steering.missing.count() > 1;
    std::string cause = fmt::format(
        R"(which {} no data; give {} a `type` and `data`, as in {{"bytes": N, "type": "i32", "data": 0}} or )"
        R"({{"bytes": N, "type": "f32", "data": {{"uniform": [1, 2]}}}})",
        several ? "hold" : "holds", several ? "each" : "it");
    if (const BufferSet sources = sources_ & memory_.with(Filling::unknown) & ~written_;
        (steering.missing & written_).any() && sources.any()) {
      cause = fmt::format(
          "which an earlier launch computes from buffers without data; give a `type` and `data` to "
          "those that it needs, among {}",
          buffer_names(job_.buffers, sources));
    }
    throw InputError(error_at(*launch.program, steering.instruction,
                              fmt::format("an address or a trip count depends on {} {}, {}",
                                          several ? "buffers" : "buffer", names, cause)));
  }

  const isa::Job& job_;
  JobMemory memory_;
  std::vector<std::shared_ptr<const Executable>> narrow_;   ///< by launch
  std::vector<std::pair<std::size_t, BufferSet>> earlier_;  ///< each launch, with what it writes
  BufferSet written_, computed_;
  BufferSet sources_;  ///< those from which the computed ones may derive
};

}  // namespace

Dispatch PreparedLaunch::dispatch(JobMemory& contents, DispatchOptions options) const {
  if (has_data) options.data = &contents;
  return {launch, memory.buffers(), options, executable};
}

JobMemory flags_at_start(JobMemory memory) {
  memory.fill(memory.with(Filling::unknown) | memory.with(Filling::seeded), Filling::zeros);
  memory.kept.set();
  return memory;
}

double scratch_bytes(const PreparedLaunch& launch) {
  const auto& descriptor = launch.launch.program->descriptor;
  const std::int64_t waves = std::min(launch.workgroups * launch.launch.waves(), kScratchRegions);
  return descriptor ? static_cast<double>(waves) * descriptor->scratch_bytes * isa::kLanes : 0;
}

std::vector<std::unique_ptr<const PreparedLaunch>> prepare_job(const isa::Job& job,
                                                               const models::Device& device,
                                                               const models::Conditions& conditions) {
  std::vector<std::unique_ptr<const PreparedLaunch>> prepared;
  ContentsHistory history(job, device.target());
  for (std::size_t index = 0; index < job.launches.size(); ++index) {
    const isa::Launch& launch = job.launches[index];
    if (launch.program->target != device.target()) {
      fail("{} is code for {}, but {} is {}; choose a device of that target", launch.program->name,
           isa::name(launch.program->target), device.name(), isa::name(device.target()));
    }
    if (isa::volume(launch.grid) == 0) {
      prepared.emplace_back();
      continue;
    }
    const models::Occupancy occupancy = checked_occupancy(launch, device);
    const Steering steering = history.steer(index);
    JobMemory memory = history.memory();
    memory.fill(steering.guarding, conditions.zero_data ? Filling::zeros : Filling::seeded);
    const bool has_data = steering.executable->influence.reads_buffers && !memory.knows_nothing();
    const bool keeps_stores = steering.executable->stores == Stores::all;
    const BufferSet rewritten = keeps_stores ? steering.read & steering.written : BufferSet();
    memory.kept = rewritten;
    prepared.push_back(std::make_unique<const PreparedLaunch>(
        PreparedLaunch{launch, steering.executable, occupancy, isa::volume(launch.grid), std::move(memory),
                       has_data || keeps_stores, steering.guarding, rewritten.any(),
                       (steering.read & ~steering.signalled).any()}));
    history.pass(index, steering);
  }
  return prepared;
}

}  // namespace wavesim::sim
