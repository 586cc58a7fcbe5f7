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

// With an even number of XCDs, only every other one has work.
KERNEL odd_busy(float* x) {
  if (blockIdx.x % 2 == 0) return;
  float value = threadIdx.x;
#pragma unroll
  for (int i = 0; i < 200; i++) value = value * value + 1;
  x[threadIdx.x] = value;
}

// The same instructions scatter their loads in some of the iterations.
KERNEL scatters_a_while(const float* in, float* out, int iterations, int from, int to) {
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < iterations; i++) {
    const unsigned scatters = i >= from && i < to ? 1 : 0;
    sum += in[threadIdx.x + scatters * (mix(global_id() * 1024 + i) % 8192)];
  }
  out[threadIdx.x] = sum;
}
