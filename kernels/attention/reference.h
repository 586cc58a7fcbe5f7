#pragma once

#include "kernels/reference.h"

namespace wavesim::kernels::attention {

/// Seeded queries are this much larger than other inputs. A softmax of small scores is nearly flat, and would
/// hide a key that is misplaced or missing.
inline constexpr double kQueryMagnitude = 8;

/// Plain attention in doubles, for as many queries as `budget` multiplications allow, spread over all heads.
Reference reference(const AttentionProblem& problem, const Contents& inputs, isa::Target target,
                    std::int64_t budget);

}  // namespace wavesim::kernels::attention
