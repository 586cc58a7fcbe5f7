#pragma once

#include <string>
#include <vector>

#include "workflows/commands/schedule/gain.h"
#include "workflows/simulate.h"

namespace wavesim::workflows {

struct Reordering {
  std::string title;
  std::string device;
  /// The file with its main loop reordered; exactly as it was unless `improved`.
  std::string text;
  bool improved = false;
  SearchGain gain;                         ///< its one rival is the original
  int first_line = 0, last_line = 0;       ///< of the loop, in the original
  std::vector<std::string> before, after;  ///< the loop's instructions, in order of issue
  std::vector<int> kept_nops;              ///< the lines of nops that no known rule explains
  std::vector<std::string> assumptions;
  std::string refusal;                 ///< why a faster order was not taken, if one was not
  std::vector<std::string> unchecked;  ///< what the proof of the new kernel could not decide
};

/// Searches for a faster order of the main loop of an assembly file. An order is taken only if the new file
/// assembles, adds no finding to `check`, computes the same values in the executor and simulates faster.
/// Throws InputError for other kinds of code, and for a kernel without a loop that can be reordered.
Reordering reorder(const InputRequest& request, const SimulateOptions& options);

}  // namespace wavesim::workflows
