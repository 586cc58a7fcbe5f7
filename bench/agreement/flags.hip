// Workgroups that signal each other through global memory.
#include "common.h"

__device__ inline void publish(int* flag, int value) {
  __hip_atomic_store(flag, value, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

// Waits until the flag is at least `least`, and returns it.
__device__ inline int await(int* flag, int least) {
  int value;
  while ((value = __hip_atomic_load(flag, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) < least)
    __builtin_amdgcn_s_sleep(16);
  return value;
}

__device__ inline float tile_sum(const float* in, int depth) {
  float sum = 0;
  for (int i = 0; i < depth; i++) sum += in[(blockIdx.x * depth + i) * 256 + threadIdx.x];
  return workgroup_sum(sum);
}

// Prefix sums of tiles, in which each workgroup waits for the one before it.
KERNEL chained_scan(const float* in, float* prefix, int* ready, int depth) {
  float sum = tile_sum(in, depth);
  if (threadIdx.x) return;
  if (blockIdx.x) await(ready + blockIdx.x - 1, 1), sum += prefix[blockIdx.x - 1];
  prefix[blockIdx.x] = sum;
  publish(ready + blockIdx.x, 1);
}

// The same with decoupled look-back. State 1 offers a tile's own sum, and 2 its prefix.
KERNEL look_back(const float* in, float* own, float* prefix, int* state, int depth) {
  float sum = tile_sum(in, depth);
  if (threadIdx.x) return;
  own[blockIdx.x] = sum;
  publish(state + blockIdx.x, 1);
  for (int tile = int(blockIdx.x) - 1; tile >= 0; tile--) {
    const bool whole = await(state + tile, 1) == 2;
    sum += whole ? prefix[tile] : own[tile];
    if (whole) break;
  }
  prefix[blockIdx.x] = sum;
  publish(state + blockIdx.x, 2);
}

// A reduction in which the last workgroup to arrive adds up the others' sums.
KERNEL last_one_adds(const float* in, float* sums, int* arrived, int depth) {
  __shared__ int ticket;
  float sum = tile_sum(in, depth);
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = sum;
    __threadfence();
    ticket = atomicAdd(arrived, 1);
  }
  __syncthreads();
  if (ticket != gridDim.x - 1) return;
  __threadfence();
  sum = 0;
  for (int i = threadIdx.x; i < gridDim.x; i += 256) sum += sums[i];
  sum = workgroup_sum(sum);
  if (threadIdx.x == 0) sums[0] = sum;
}

// Sweeps with a barrier over the whole grid between them. All workgroups must be resident together.
KERNEL grid_barrier(float* x, int* arrived, int n, int sweeps) {
  for (int sweep = 1; sweep <= sweeps; sweep++) {
    for (int i = global_id(); i < n; i += gridDim.x * 256) x[i] = iterate(x[i], 16);
    __syncthreads();
    if (threadIdx.x == 0) __threadfence(), atomicAdd(arrived, 1), await(arrived, sweep * gridDim.x);
    __syncthreads();
  }
}
