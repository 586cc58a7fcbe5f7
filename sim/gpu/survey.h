#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "isa/launch.h"
#include "isa/tables/mfma.h"
#include "models/device.h"
#include "models/occupancy.h"
#include "sim/gpu/reuse.h"
#include "sim/gpu/wave_trace.h"
#include "sim/gpu/workgroup_sample.h"
#include "sim/memory/memory_share.h"

namespace wavesim::sim {

/// What waves do besides moving data, as far as it takes energy or fills a unit.
struct Activity {
  std::vector<std::pair<const isa::Mfma*, double>> mfmas;
  double valu_instructions = 0, lds_cycles = 0, instructions = 0;

  double mfma_cycles() const;
};

/// Workgroups that take much the same path, and one of them executed in full.
struct WorkgroupClass {
  std::size_t sample = 0;  ///< of that workgroup
  std::vector<WaveTrace> waves;
  double data_share = 0;  ///< how many such workgroups would move the data of the class
  /// This is indexed by instruction.
  std::vector<double> executions;
  std::vector<Reach> reach;
};

/// All that executing a sample of a launch's workgroups tells, before anything is timed. It depends on the
/// device's resources and cache sizes, but on none of its speeds.
class Survey {
 public:
  /// `cold` says that no cache holds the buffers at the start.
  Survey(const isa::Launch& launch, const std::vector<isa::Buffer>& buffers, const models::Device& device,
         bool cold, bool record);

  /// The sample most like a workgroup.
  std::size_t sample_for(std::int64_t workgroup) const;

  isa::Launch launch;
  models::Occupancy occupancy;
  std::int64_t workgroups = 0;
  int resident = 0;   ///< workgroups at once on the fullest compute unit
  int lead_wave = 0;  ///< the busiest of a workgroup, which samples follow

  std::deque<WorkgroupSample> samples;
  std::vector<double> members;          ///< by sample: how many workgroups it stands for
  std::vector<std::size_t> class_of;    ///< by sample
  std::vector<WorkgroupClass> classes;  ///< the most common first

  Activity activity;   ///< of the whole launch
  int code_lines = 0;  ///< the lines of code that the most common class runs
  double footprint_bytes = 0;
  Warm warm = Warm::none;
  ExecutionNotes notes;

 private:
  /// One coordinate that a kernel may derive from its workgroup's index.
  struct Axis {
    std::int64_t stride = 1, period = 1;

    std::int64_t key_of(std::int64_t workgroup) const { return workgroup / stride % period; }
  };

  void order_samples(int xcds);
  void count_members();
  void form_classes();

  Axis axis_;  ///< the coordinate that best predicts a workgroup's work
  std::vector<std::pair<std::int64_t, std::size_t>> samples_by_key_;
};

}  // namespace wavesim::sim
