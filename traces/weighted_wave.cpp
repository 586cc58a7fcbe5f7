#include "traces/weighted_wave.h"

#include <algorithm>
#include <map>
#include <utility>

namespace wavesim::traces {

WeightedWave::WeightedWave(const WaveRun& wave, const isa::ControlFlow& flow) : wave_(&wave) {
  if (wave.skips.empty()) return;
  weights_.resize(wave.issues.size());
  std::map<int, int> previous_skip;  // by header
  for (const Skip& skip : wave.skips) {
    const int loop = flow.loop_around(skip.header);
    const int earliest = std::exchange(previous_skip[skip.header], skip.before_issue);
    std::vector<int> starts;  // of the iterations since the loop was entered, latest first
    for (int i = std::min(skip.before_issue, size() - 1); i >= earliest; --i) {
      if (i < skip.before_issue && !flow.in_loop(instruction(i), loop)) break;
      if (instruction(i) == skip.header) starts.push_back(i);
    }
    // The earlier half was still settling.
    if (starts.size() > 1) {
      stand_in(skip, starts[std::max<std::size_t>(1, (starts.size() - 1) / 2)], starts[0]);
    } else if (!starts.empty()) {
      stand_in(skip, starts[0], std::min(skip.before_issue, size()));
    }
  }
}

void WeightedWave::stand_in(const Skip& skip, int begin, int end) {
  InstructionCost sample;
  double cycles = 0, iterations = 0;
  for (int i = begin; i < end; ++i) {
    cycles += charge(i, sample);
    if (instruction(i) == skip.header) iterations += count(i);
  }
  if (iterations == 0) return;
  const double copies = static_cast<double>(skip.iterations) / iterations;
  const double issuing = sample.executions * kSlot;
  const double skipped_stalls = std::max(0.0, static_cast<double>(skip.cycles) - copies * issuing);
  const double stall_copies = cycles > issuing ? skipped_stalls / (cycles - issuing) : copies;
  for (int i = begin; i < end; ++i) {
    weights_[i].count *= 1 + copies;
    weights_[i].stall *= 1 + stall_copies;
  }
}

}  // namespace wavesim::traces
