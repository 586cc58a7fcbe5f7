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
  std::string problem;    ///< describes the problem that ran
  bool reduced = false;   ///< it is smaller than the config's, with the same edges and tails
  bool compiled = false;  ///< the code came from clang's code object
};

/// An s_waitcnt that waits for more than is needed. All those of one Check can be loosened together.
struct TightWait {
  int instruction = 0;
  isa::WaitCounts loosest;
  double cycles = 0;           ///< what loosening it saves in the simulator
  bool per_iteration = false;  ///< The cycles are per iteration of the main loop, not of the whole run.
};

/// What an edit changed.
struct Change {
  std::int64_t values = 0;  ///< dwords that were compared
  bool same = true;
  bool complete = true;                   ///< Every workgroup ran, and so did all of the edited code.
  double old_cycles = 0, new_cycles = 0;  ///< simulated
  bool per_iteration = false;             ///< as in TightWait
};

struct Check {
  Input input;  ///< as it was checked: for a generated kernel, with the reduced problem
  sim::Verdict verdict;
  std::vector<sim::Finding> accepted;  ///< findings and notes that were taken out of the verdict
  std::optional<Numerics> numerics;
  std::vector<TightWait> advice;
  std::optional<Change> change;

  /// With `strict`, a note fails it too.
  bool passes(bool strict) const { return verdict.findings.empty() && (!strict || verdict.notes.empty()); }
  const isa::Program& program(int launch = 0) const { return *input.job.launches[launch].program; }
};

/// Looks for missing waits, hazards, races, unwritten values, stray accesses and deadlock. A generated kernel
/// runs on its reduced problem. Of a thread trace, only the waits and hazards can be checked. Needs no LLVM.
sim::Verdict check_job(const Input& input);

/// Does what `check_job` does. It also checks the numbers of a generated or Tensile kernel, and advises on
/// the waits of a kernel that Wavesim did not generate.
Check check(const Input& input);

/// Does what `check` does, and runs both kernels on the same seeded inputs. The first value that differs is a
/// finding. Throws InputError if there is no value to compare.
Check check_against(const Input& input, const Input& old);

/// The same code on a problem small enough to run with numbers. Other inputs come back as they are.
Input reduced(const Input& input);

/// Runs a generated job on seeded inputs. Throws InputError if it faults.
kernels::Comparison run_with_numbers(const isa::Job& job, const kernels::Problem& problem, isa::Target target,
                                     const sim::NumericOptions& options = {});

}  // namespace wavesim::workflows
