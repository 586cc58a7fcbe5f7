// Dense products as people first write them.
#include "common.h"

// Tiles of 64 x 64 through LDS, with 4 x 4 sums for each work-item.
KERNEL tiled_matmul(const float* a, const float* b, float* c, int n, int k) {
  __shared__ float tile_a[16][65], tile_b[16][64];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16, top = blockIdx.y * 64, left = blockIdx.x * 64;
  float sums[4][4] = {};
  for (int first = 0; first < k; first += 16) {
    for (int i = 0; i < 64; i += 16) {
      tile_a[x][y + i] = a[(top + y + i) * k + first + x];
      tile_b[y][x + i] = b[(first + y) * n + left + x + i];
    }
    __syncthreads();
    for (int step = 0; step < 16; step++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sums[i][j] += tile_a[step][y * 4 + i] * tile_b[step][x * 4 + j];
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(top + y * 4 + i) * n + left + x * 4 + j] = sums[i][j];
}

// No LDS, so that all reuse is the caches'.
KERNEL cached_matmul(const float* a, const float* b, float* c, int n, int k) {
  const int column = global_id(), row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
#pragma unroll 4
  for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
  c[row * n + column] = sum;
}

// A wave for each row. All of them read the vector.
KERNEL matvec(const Float4* matrix, const Float4* x, float* y, int width) {
  const int row = global_id() / 64;
  Float4 sum = 0;
  for (int i = threadIdx.x % 64; i < width; i += 64) sum += matrix[row * width + i] * x[i];
  const float total = wave_sum(sum.x + sum.y + sum.z + sum.w);
  if (threadIdx.x % 64 == 0) y[row] = total;
}
