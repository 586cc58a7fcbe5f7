#include "sim/cu/executed.h"

#include <fmt/core.h>

namespace wavesim::sim {

std::vector<WaveStart> wave_starts(Workgroup& workgroup) {
  std::vector<WaveStart> starts;
  for (int wave = 0; wave < workgroup.waves(); ++wave) starts.push_back({&workgroup.wave(wave)});
  return starts;
}

void add_notes(std::span<const Workgroup> workgroups, traces::Run& run) {
  ExecutionNotes notes;
  for (const Workgroup& workgroup : workgroups) notes.merge(workgroup.notes());
  run.lds_accesses = std::move(notes.lds_accesses);
  run.assumptions.insert(run.assumptions.end(), notes.assumptions.begin(), notes.assumptions.end());
  if (notes.path_disagreements > 0) {
    run.assumptions.push_back(
        fmt::format("The recorded path contradicts {} branch conditions, so the workgroup's shape may be "
                    "wrong; give --workgroup-size XxY.",
                    notes.path_disagreements));
  }
}

}  // namespace wavesim::sim
