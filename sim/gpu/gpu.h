#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/launch.h"
#include "models/conditions.h"
#include "models/device.h"
#include "models/occupancy.h"
#include "traces/run.h"

namespace wavesim::sim {

struct GpuOptions {
  /// Runs every wave on every compute unit, in place of a sample of them.
  bool exact = false;
  /// Keeps the instructions of one compute unit.
  bool record = false;
  /// With `record`, also keeps the workgroups' places in time.
  bool spans = true;
  /// Where a sample could mislead, a job of up to this much work runs whole, in seconds at most. A wave
  /// instruction counts as one, and a cache line as three.
  double whole_work = 2e7;
};

/// For timing many variants of a job, where a sample is trusted even if it could mislead.
inline constexpr GpuOptions kTrustingSamples{.whole_work = 0};

/// What passed through one level of the memory system, for the whole chip.
struct LevelTraffic {
  std::string_view name;  ///< "L1", "L2", "Infinity Cache" or "HBM"
  double read_bytes = 0, written_bytes = 0;
  std::optional<double> hit_rate;  ///< of reads; HBM has none
  double gb_per_s = 0;
  double utilization = 0;  ///< the share of the launch for which its bandwidth was in use
};

/// What a launch moved from and to one buffer.
struct BufferTraffic {
  std::string name;
  std::vector<LevelTraffic> levels;
};

/// How much of a launch was run.
struct Extent {
  bool whole = false;
  int compute_units = 0;
  std::int64_t workgroups = 0;
  std::int64_t instructions = 0;  ///< that the timing core issued, at all clocks that were tried
};

/// The resource that sets a launch's time.
enum class Bound : std::uint8_t {
  matrix_cores,
  power,
  lds,
  issue,
  l1,
  l2,
  fabric,
  hbm,
  atomics,
  latency,
  parallelism,
  launch
};

/// Returns the words that a report uses, such as "HBM bandwidth".
std::string_view name(Bound bound);

struct LaunchResult {
  double cycles = 0;
  double clock_mhz = 0;
  double sustainable_mhz = 0;  ///< what the power limit allows, even if the conditions fix the clock
  double watts = 0;
  bool power_limited = false;
  double time_us = 0;           ///< cycles over clock, without launch cost
  double mfma_utilization = 0;  ///< over the whole launch and every matrix core

  models::Occupancy occupancy;
  std::int64_t workgroups = 0;
  double rounds = 0;      ///< workgroups over the chip's room for them
  double tail_share = 0;  ///< of compute-unit time that stays empty while the last workgroups end

  std::vector<LevelTraffic> levels;
  std::vector<BufferTraffic> buffers;  ///< those that it touches
  Bound bound = Bound::issue;
  double instructions = 0;  ///< of all waves
  Extent extent;

  /// GpuOptions::record fills this with the run of one compute unit. In the default mode its waves have
  /// Skips.
  traces::Run run;
  /// GpuOptions::spans fills this with at most the first kMaxSpans workgroups.
  std::vector<traces::WorkgroupSpan> spans;
};

inline constexpr std::size_t kMaxSpans = 100'000;

struct GpuResult {
  double time_us = 0;    ///< as the conditions' timer would read it, so with `launch_us` and `timer_us`
  double launch_us = 0;  ///< of all launches
  double timer_us = 0;
  double cycles = 0;                        ///< of all launches
  double clock_mhz = 0;                     ///< their mean
  double instructions = 0;                  ///< of all waves
  std::int64_t simulated_instructions = 0;  ///< the instructions that the timing core really issued
  std::vector<LaunchResult> launches;       ///< one for each of the job's
  std::vector<std::string> assumptions;

  /// The launch that takes longest. The job must have one.
  std::size_t main_launch() const;
};

/// A job whose cycles are known. Immutable and cheap to copy.
class TimedJob {
 public:
  /// The device may differ from the timed one in parameters that do not change cycles.
  GpuResult result(const models::Device& device) const;

 private:
  friend class SurveyedJob;
  struct Data;
  std::shared_ptr<const Data> data_;
};

/// Whether a device parameter changes a launch's cycles. Others only set the clock, or add time outside the
/// kernel.
bool changes_cycles(const models::Parameter& parameter);

/// A job whose paths and hit rates are known, which is half the cost of timing it. Immutable and cheap to
/// copy.
class SurveyedJob {
 public:
  /// Surveys the job for the default mode, which then keeps no record, and trusts its samples.
  SurveyedJob(const isa::Job& job, const models::Device& device, const models::Conditions& conditions);

  /// The device may differ from the surveyed one in its speeds and energies, but not in resources or sizes.
  /// With `near`, the same job on a similar device, each launch runs once, at the clock that it ran at there.
  TimedJob time(const models::Device& device, const TimedJob* near = nullptr) const;

 private:
  friend class TimedJob;
  struct Data;
  std::shared_ptr<const Data> data_;
};

/// Times a job on the whole GPU. Throws InputError if a kernel does not fit a compute unit, lacks data or
/// does not end.
GpuResult simulate_job(const isa::Job& job, const models::Device& device,
                       const models::Conditions& conditions, const GpuOptions& options = {});

}  // namespace wavesim::sim
