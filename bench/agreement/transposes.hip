// Accesses that use a line in parts, or with long strides.
#include "common.h"

// Reads rows and writes columns.
KERNEL direct_transpose(const float* in, float* out, int n) {
  const int x = global_id(), y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) out[x * n + y] = in[y * n + x];
}

// Turns tiles of 32 x 32 in LDS, for each matrix of a batch.
KERNEL tiled_transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][33];
  const int base = blockIdx.z * n * n, left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += 8)
    if (left + x < n && top + y < n) tile[y][x] = in[base + (top + y) * n + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8)
    if (top + x < n && left + y < n) out[base + (left + y) * n + top + x] = tile[x][y];
}

// Splits records into an array for each field. Each iteration returns to the same lines.
KERNEL split_fields(const float* in, float* out, int n, int fields) {
  for (int field = 0; field < fields; field++) out[field * n + global_id()] = in[global_id() * fields + field];
}
