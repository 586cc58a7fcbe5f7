#pragma once

#include "kernels/gemm/design.h"
#include "models/device.h"

namespace wavesim::kernels::gemm {

/// Decides whatever `asked` leaves open besides the shape, as if registers and LDS were plentiful.
/// Throws InputError for options that contradict each other.
Design complete(const Kind& kind, const Shape& shape, const RequestedOptions& asked,
                const models::Device& device);

/// Chooses two LDS buffers, unless that would leave no room for a second workgroup and nothing needs them.
/// `tile_bytes` are those of A and B together.
int default_buffers(const Kind& kind, const RequestedOptions& asked, int tile_bytes, int waves,
                    int lds_bytes);

/// The widest loads of an operand's tile that the threads can share evenly, but no narrower than a dword.
int default_load_bytes(const Kind& kind, int operand, int rows, int depth, int threads);

/// The fewest sets of fragments, from `least` on, that rotate evenly through one or two tiles.
int even_fragment_sets(int least, int steps);

}  // namespace wavesim::kernels::gemm
