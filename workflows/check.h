#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/reference.h"
#include "sim/check/finding.h"
#include "sim/exec/numeric.h"
#include "workflows/input/input.h"

namespace wavesim::workflows {

/// A generated job's outputs against a CPU reference.
struct Numerics {
  kernels::Comparison comparison;
  std::string problem;    ///< the one that ran
  bool reduced = false;   ///< it is smaller than the config's, with the same edges and tails
  bool compiled = false;  ///< the code came from clang's code object
};

/// An s_waitcnt that waits for more than is needed. All of a result's can be loosened together.
struct TightWait {
  int instruction = 0;
  isa::WaitCounts loosest;
  double cycles = 0;           ///< simulated: what loosening it saves
  bool per_iteration = false;  ///< of the main loop; else of the whole run
};

/// What an edit changed.
struct Change {
  std::int64_t values = 0;  ///< dwords that were compared
  bool same = true;
  bool complete = true;                   ///< every workgroup ran, and all of the edited code
  double old_cycles = 0, new_cycles = 0;  ///< simulated
  bool per_iteration = false;             ///< as in TightWait
};

struct Check {
  Input input;  ///< as it was checked: for a generated kernel, with the reduced problem
  sim::Verdict verdict;
  std::optional<Numerics> numerics;
  std::vector<TightWait> advice;
  std::optional<Change> change;
};

/// Waits, hazards, races, bounds and deadlock. A generated kernel runs on its reduced problem. Needs no LLVM.
sim::Verdict check_job(const Input& input);

/// That, with numbers for a generated kernel and advice on waits for anyone else's.
Check check(const Input& input);

/// That, and both kernels on the same seeded inputs. The first value that differs is a finding. Throws
/// InputError if there is no value to compare.
Check check_against(const Input& input, const Input& old);

/// Waits and hazards in the code of a thread trace.
Check check_trace(const InputRequest& request);

/// The same code on a problem small enough to run with numbers. Other inputs come back as they are.
Input reduced(Input input);

/// Runs a generated job on seeded inputs. Throws InputError if it faults.
kernels::Comparison run_with_numbers(const isa::Job& job, const kernels::Problem& problem, isa::Target target,
                                     const sim::NumericOptions& options = {});

}  // namespace wavesim::workflows
