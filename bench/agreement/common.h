// What the suite's kernels share. None of it needs a HIP header.
#pragma once

#define KERNEL extern "C" __global__ __launch_bounds__(256) void

using Float4 = float __attribute__((ext_vector_type(4)));

__device__ inline int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline unsigned mix(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352d;
  x = (x ^ x >> 15) * 0x846ca68b;
  return x ^ x >> 16;
}

// The value of the lane whose number differs from this one's by the bits of `mask`.
__device__ inline float exchange(float value, int mask) {
  const int from = threadIdx.x % 64 ^ mask;
  return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute(from * 4, __builtin_bit_cast(int, value)));
}

__device__ inline float wave_sum(float value) {
  for (int mask = 32; mask; mask /= 2) value += exchange(value, mask);
  return value;
}

__device__ inline float wave_max(float value) {
  for (int mask = 32; mask; mask /= 2) value = __builtin_fmaxf(value, exchange(value, mask));
  return value;
}

// The sum over a workgroup of 256 work-items, in each of them.
__device__ inline float workgroup_sum(float value) {
  __shared__ float sums[4];
  value = wave_sum(value);
  __syncthreads();
  if (threadIdx.x % 64 == 0) sums[threadIdx.x / 64] = value;
  __syncthreads();
  return sums[0] + sums[1] + sums[2] + sums[3];
}

// Arithmetic that takes as long as `steps` says: the logistic map.
__device__ inline float iterate(float x, int steps) {
  for (int i = 0; i < steps; i++) x = 3.7f * x * (1 - x);
  return x;
}
