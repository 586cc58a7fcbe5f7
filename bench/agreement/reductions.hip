// Sums over a whole array, or over its columns.
#include "common.h"

// A tree in LDS, from which waves drop out.
KERNEL tree_sum(const float* in, float* sums) {
  __shared__ float partial[256];
  partial[threadIdx.x] = in[global_id()];
  for (int half = 128; half; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

// A dot product in fixed point, which ends in one atomic for each wave.
KERNEL atomic_dot(const float* x, const float* y, int* total, int n) {
  float sum = 0;
  for (int i = global_id(); i < n; i += gridDim.x * 256) sum += x[i] * y[i];
  sum = wave_sum(sum);
  if (threadIdx.x % 64 == 0) atomicAdd(total, int(sum * 256));
}

// A work-item for each column: few workgroups, with long loops.
KERNEL column_sums(const float* in, float* sums, int rows, int columns) {
  if (global_id() >= columns) return;
  float sum = 0;
  for (int row = 0; row < rows; row++) sum += in[row * columns + global_id()];
  sums[global_id()] = sum;
}
