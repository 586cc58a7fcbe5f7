// Workgroups and waves that differ in their amount of work.
#include "common.h"

// One workgroup in `period` takes many more steps than the rest.
KERNEL rare_slow(float* x, int period, int usual, int slow) {
  x[global_id()] = iterate(x[global_id()], blockIdx.x % period == period - 3 ? slow : usual);
}

// Each workgroup's trip count is a hash of its index, cubed so that long ones are rare.
KERNEL hashed_trips(float* x, int scale) {
  const int draw = mix(blockIdx.x) % 16;
  x[global_id()] = iterate(x[global_id()], 8 + draw * draw * draw * scale / 16);
}

// The last wave of each workgroup works on while the others wait at the barrier.
KERNEL slow_wave(float* x, int rounds, int steps) {
  float value = x[global_id()];
  for (int round = 0; round < rounds; round++)
    value = workgroup_sum(iterate(value, threadIdx.x >= 192 ? 8 * steps : steps)) / 256;
  x[global_id()] = value;
}

// A padded batch: the tiles past the end of each sequence leave at once.
KERNEL padded_batch(const Float4* in, Float4* out, const int* lengths, int width) {
  if (blockIdx.x >= lengths[blockIdx.y]) return;
  const int row = (blockIdx.y * gridDim.x + blockIdx.x) * width;
  for (int i = threadIdx.x; i < width; i += 256) out[row + i] = in[row + i] * in[row + i];
}
