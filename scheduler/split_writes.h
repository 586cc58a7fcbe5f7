#pragma once

#include "scheduler/loop.h"

namespace wavesim::scheduler {

/// Into how many dword writes the operation can be cut: 4 for a lone ds_write_b128, 2 for a lone
/// ds_write_b64, and otherwise 1. A narrow write holds its wave for less time, so it fits under an MFMA.
int most_pieces(const Operation& operation);

/// One of `pieces` equal parts of such a write.
isa::Instruction piece_of(const isa::Instruction& write, int piece, int pieces);

}  // namespace wavesim::scheduler
