#pragma once

#include "kernels/attention/shape.h"

namespace wavesim::kernels::attention {

/// Probabilities are stored times this, which keeps those of long sequences out of f16's subnormal range.
inline constexpr float kProbabilityScale = 0x1p14F;

/// Rows of scores and of probabilities are padded to a multiple of this many elements.
inline constexpr int kRowAlignment = 8;

/// The math backend's middle launch: turns each row of f32 scores into probabilities of the variant's type.
/// Both matrices have a row for each query of each head, `pitch` elements apart.
KernelPlan softmax_kernel(const Variant& variant, const Formula& scores, const Formula& probabilities,
                          const Formula& pitch);

}  // namespace wavesim::kernels::attention
