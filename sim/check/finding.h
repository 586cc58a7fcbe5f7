#pragma once

#include <string>
#include <vector>

#include "sim/check/cause.h"
#include "sim/exec/place.h"

namespace wavesim::sim {

/// A fault in a kernel, or with the cause of a note, a broken rule that shipped kernels show to be harmless.
struct Finding {
  using Kind = FindingKind;

  FindingCause cause{};
  int launch = 0;                 ///< index in the job
  std::vector<int> instructions;  ///< indices in that launch's program, the earlier access first
  std::string message;            ///< what happens and its remedy; the instructions are shown beside it

  Kind kind() const { return facts_of(cause).kind; }
};

/// What one or more checks found.
struct Verdict {
  std::vector<Finding> findings, notes;
  std::vector<std::string> unchecked;  ///< what could not be decided, and why
  bool misses_lds = false;             ///< Some LDS accesses are among what is unchecked.
  bool misses_flags = false;           ///< So are flags that a simulation would not follow either.

  void add(Finding finding) { (is_note(finding.cause) ? notes : findings).push_back(std::move(finding)); }

  void add(const Verdict& other) {
    findings.insert(findings.end(), other.findings.begin(), other.findings.end());
    notes.insert(notes.end(), other.notes.begin(), other.notes.end());
    unchecked.insert(unchecked.end(), other.unchecked.begin(), other.unchecked.end());
    misses_flags = misses_flags || other.misses_flags;
    misses_lds = misses_lds || other.misses_lds;
  }
};

}  // namespace wavesim::sim
