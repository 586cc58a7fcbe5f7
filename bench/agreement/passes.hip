// Kernels with several phases, most of which read their data again.
#include "common.h"

// A wave for each row, and three passes over it.
KERNEL softmax(const float* in, float* out, int width) {
  const int first = global_id() / 64 * width + threadIdx.x % 64, end = (global_id() / 64 + 1) * width;
  float top = -1e30f, sum = 0;
  for (int i = first; i < end; i += 64) top = __builtin_fmaxf(top, in[i]);
  top = wave_max(top);
  for (int i = first; i < end; i += 64) sum += __builtin_amdgcn_exp2f(in[i] - top);
  const float scale = 1 / wave_sum(sum);
  for (int i = first; i < end; i += 64) out[i] = __builtin_amdgcn_exp2f(in[i] - top) * scale;
}

// A workgroup for each row, and two passes over it. All rows share the weights.
KERNEL layernorm(const float* in, const float* weights, float* out, int width) {
  in += blockIdx.x * width, out += blockIdx.x * width;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < width; i += 256) sum += in[i], squares += in[i] * in[i];
  const float mean = workgroup_sum(sum) / width;
  const float scale = __builtin_amdgcn_rsqf(workgroup_sum(squares) / width - mean * mean + 1e-5f);
  for (int i = threadIdx.x; i < width; i += 256) out[i] = (in[i] - mean) * scale * weights[i];
}

// A phase of loads, one of arithmetic and one of stores, which overlap only between workgroups.
KERNEL load_compute_store(const Float4* in, Float4* out, int depth, int steps) {
  const int first = blockIdx.x * depth * 256 + threadIdx.x;
  Float4 sum = 0;
  for (int i = 0; i < depth; i++) sum += in[first + i * 256];
  const float value = iterate(workgroup_sum(sum.x + sum.y + sum.z + sum.w), steps);
  for (int i = 0; i < depth; i++) out[first + i * 256] = sum * (value + i);
}

// The grid's first part copies, and the rest computes, as when two kernels are fused side by side.
KERNEL two_roles(const Float4* in, Float4* out, float* x, int copiers, int steps) {
  if (blockIdx.x < copiers) {
    for (int i = 0; i < 4; i++) out[i * copiers * 256 + global_id()] = in[i * copiers * 256 + global_id()];
  } else {
    x[global_id()] = iterate(x[global_id()], steps);
  }
}
