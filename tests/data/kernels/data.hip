// Kernels whose trip counts, addresses and branches depend on what their buffers hold.
#include "../../../bench/agreement/common.h"

// A workgroup reads 1 KiB in each iteration.
__device__ inline void sum_row(const float* in, float* out, int pitch, int length) {
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < length; i++) sum += in[(blockIdx.x * pitch + i) * 256 + threadIdx.x];
  out[global_id()] = sum;
}

KERNEL ragged_rows(const int* lengths, const float* in, float* out, int pitch) {
  sum_row(in, out, pitch, lengths[blockIdx.x]);
}

KERNEL even_rows(int length, const float* in, float* out, int pitch) { sum_row(in, out, pitch, length); }

KERNEL gather(const int* index, const float* in, float* out) { out[global_id()] = in[index[global_id()]]; }

KERNEL store_above(const float* in, float* out, float threshold) {
  const float value = in[global_id()];
  if (value > threshold) out[global_id()] = value;
}

KERNEL make_index(int* index, int step) { index[global_id()] = global_id() * step; }

KERNEL copy(const int* in, int* out) { out[global_id()] = in[global_id()]; }

KERNEL set_once(int* count, int workgroup, int iteration, int iterations, int value) {
#pragma unroll 1
  for (int i = 0; i < iterations; i++) {
    if (blockIdx.x == workgroup && i == iteration) *count = value;
    asm volatile("" ::: "memory");
  }
}

KERNEL rare_row(const int* count, const float* in, float* out, int pitch, int workgroup) {
  if (blockIdx.x == workgroup) sum_row(in, out, pitch, *count);
}
