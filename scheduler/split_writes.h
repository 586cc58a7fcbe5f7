#pragma once

#include "scheduler/loop.h"

namespace wavesim::scheduler {

/// Into how many dword writes the operation can be cut: 4 for a lone ds_write_b128, 2 for a lone
/// ds_write_b64, and otherwise 1. A narrow write holds its wave for less time, so it fits under an MFMA.
int most_parts(const Operation& operation);

/// One of `parts` equal parts of such a write.
isa::Instruction part_of(const isa::Instruction& write, int part, int parts);

}  // namespace wavesim::scheduler
