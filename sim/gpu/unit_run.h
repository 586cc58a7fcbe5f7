#pragma once

#include <cstdint>

#include "models/device.h"
#include "sim/cu/timed_program.h"
#include "sim/gpu/survey.h"
#include "traces/run.h"

namespace wavesim::sim {

/// The cycles that the busiest compute unit takes if all of its workgroups are of one class, fast-forwarded
/// iterations included: `fixed`, and `each` for each workgroup.
struct ClassTiming {
  double fixed = 0, each = 0;
  double per_loop_instruction = 0;  ///< the cycles for each further loop instruction of a lead wave
  Traffic traffic;                  ///< of one workgroup
  std::int64_t instructions = 0;    ///< really issued
  traces::Run run;
};

/// Replays a class's workgroup on one compute unit, for as many rounds as it takes to settle.
ClassTiming time_class(const Survey& survey, const WorkgroupClass& group, const TimedProgram& program,
                       const models::Device& device, double clock_mhz, bool record);

}  // namespace wavesim::sim
