// Kernels on which a sample of the launch easily goes wrong.
#include "../../../bench/agreement/common.h"

KERNEL one_busy(float* x, int steps) { x[global_id()] = iterate(x[global_id()], blockIdx.x == 0 ? steps : 8); }

// Each wave reads 4 KiB of its own again and again. The L1 holds that for two waves a SIMD, but not for four.
KERNEL own_rows(const Float4* in, Float4* out, int passes) {
  const Float4* row = in + global_id() / 64 * 256 + threadIdx.x % 64;
  Float4 sum = 0;
#pragma unroll 1
  for (int i = 0; i < passes * 4; i++) sum += row[i % 4 * 64];
  out[global_id()] = sum;
}
