// Working sets near the size of a cache.
#include "common.h"

// Passes over an array. With a `shift`, each pass gives a workgroup the part that another one had.
KERNEL sweeps(const float* in, float* out, int n, int passes, int shift) {
  float sum = 0;
  for (int pass = 0; pass < passes; pass++) {
    const int first = (blockIdx.x + pass * shift) % gridDim.x * 256 + threadIdx.x;
    for (int i = first; i < n; i += gridDim.x * 256) sum += in[i];
  }
  out[global_id()] = sum;
}

// Reads everything once, so that hits come only from the launch before.
KERNEL read_once(const Float4* in, float* sums) {
  const Float4 pair = in[blockIdx.x * 512 + threadIdx.x] + in[blockIdx.x * 512 + 256 + threadIdx.x];
  const float sum = wave_sum(pair.x + pair.y + pair.z + pair.w);
  if (threadIdx.x % 64 == 0) sums[global_id() / 64] = sum;
}

// A stream competes for the cache with a table, of which each wave reads hashed rows.
KERNEL stream_and_table(const float* in, const float* table, float* out, unsigned rows) {
  float value = in[global_id()];
  for (int i = 0; i < 4; i++) value += table[mix(global_id() / 64 * 4 + i) % rows * 64 + threadIdx.x % 64];
  out[global_id()] = value;
}

// Scales an array, from its start or from its end.
KERNEL scale(const float* in, float* out, int backwards) {
  const int i = (backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * 256 + threadIdx.x;
  out[i] = 0.5f * in[i];
}
