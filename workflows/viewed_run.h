#pragma once

#include <string>
#include <vector>

#include "sim/check/finding.h"
#include "traces/profile.h"

namespace wavesim::workflows {

/// All that the viewer shows of one run.
struct ViewedRun {
  std::string input;               ///< the name of the file or folder
  std::vector<std::string> facts;  ///< short phrases for the heading: device, problem, time
  traces::Run run;
  traces::Profile profile;
  std::vector<traces::WorkgroupSpan> workgroups;
  int compute_units = 0;  ///< that the workgroups could have used; 0 if only those that they name
  std::vector<sim::Finding> findings;
  std::vector<std::string> notes;  ///< what was assumed or left out
};

}  // namespace wavesim::workflows
