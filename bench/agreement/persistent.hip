// Few workgroups that each take many pieces of work.
#include "common.h"

// A grid-stride loop.
KERNEL strided_axpy(const float* x, float* y, int n) {
  for (int i = global_id(); i < n; i += gridDim.x * blockDim.x) y[i] += 1.5f * x[i];
}

// Tiles are dealt out in turn. Each has an inner loop, a reduction and a store.
KERNEL dealt_tiles(const float* in, float* out, int tiles, int depth) {
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    float sum = 0;
    for (int i = 0; i < depth; i++) sum += iterate(in[(tile * depth + i) * 256 + threadIdx.x], 4);
    sum = workgroup_sum(sum);
    if (threadIdx.x == 0) out[tile] = sum;
  }
}

// Workgroups draw tasks of uneven cost from a counter.
KERNEL workgroup_queue(int* next, float* x, int tasks, int longest) {
  __shared__ int drawn;
  while (true) {
    if (threadIdx.x == 0) drawn = atomicAdd(next, 1);
    __syncthreads();
    const int task = drawn;
    __syncthreads();
    if (task >= tasks) return;
    x[task * 256 + threadIdx.x] = iterate(x[task * 256 + threadIdx.x], mix(task) % longest);
  }
}

// Waves draw rows from a counter, and read each row's length.
KERNEL wave_queue(int* next, const int* lengths, const float* in, float* out, int rows, int pitch) {
  const int lane = threadIdx.x % 64;
  while (true) {
    int row = 0;
    if (lane == 0) row = atomicAdd(next, 1);
    row = __builtin_amdgcn_readfirstlane(row);
    if (row >= rows) return;
    float sum = 0;
    for (int i = lane; i < lengths[row]; i += 64) sum += in[row * pitch + i];
    out[row * 64 + lane] = wave_sum(sum);
  }
}
