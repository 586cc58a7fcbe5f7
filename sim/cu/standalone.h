#pragma once

#include <cstdint>
#include <memory>

#include "isa/launch.h"
#include "models/device.h"
#include "traces/run.h"

namespace wavesim::sim {

/// The level that serves every load of a kernel whose global addresses are unknown.
enum class ServedBy : std::uint8_t { l2, hbm };

struct StandaloneOptions {
  isa::Dim3 workgroup = {64, 1, 1};
  int groups = 1;        ///< workgroups that share the compute unit
  int lds_bytes = 0;     ///< of each workgroup; 0 is all of the LDS
  int iterations = 32;   ///< iterations of a loop whose count is unknown
  int loop_header = -1;  ///< the instruction that heads the loop to run; negative for the main loop
  ServedBy served_by = ServedBy::l2;
};

/// Runs a kernel without a launch on one compute unit, and records it. The run's assumptions say what was
/// unknown. Throws InputError if the kernel does not end.
traces::Run run_standalone(std::shared_ptr<const isa::Program> program, const models::Device& device,
                           const StandaloneOptions& options);

}  // namespace wavesim::sim
