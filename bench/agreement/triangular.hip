// Loops whose trip counts rise or fall across the grid.
#include "common.h"

// y = L x for a lower triangular matrix, with a wave for each row.
KERNEL lower_matvec(const float* matrix, const float* x, float* y, int n) {
  const int row = global_id() / 64;
  float sum = 0;
  for (int column = threadIdx.x % 64; column <= row; column += 64) sum += matrix[row * n + column] * x[column];
  sum = wave_sum(sum);
  if (threadIdx.x % 64 == 0) y[row] = sum;
}

// The potential energy of each body with those after it, among the `n` of its system.
KERNEL pair_energy(const Float4* __restrict__ bodies, float* __restrict__ energy, int n) {
  bodies += blockIdx.y * n;
  const Float4 own = bodies[global_id()];
  float sum = 0;
  for (int other = blockIdx.x * 256; other < n; other++) {
    const Float4 d = bodies[other] - own;
    if (other > global_id()) sum += bodies[other].w * __builtin_amdgcn_rsqf(d.x * d.x + d.y * d.y + d.z * d.z);
  }
  energy[blockIdx.y * n + global_id()] = sum;
}

// The lower triangle of A times its transpose, on a square grid whose upper half leaves at once.
KERNEL lower_gram(const float* a, float* c, int n, int k) {
  if (blockIdx.x > blockIdx.y) return;
  const int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
#pragma unroll 4
  for (int i = 0; i < k; i++) sum += a[i * n + row] * a[i * n + column];
  if (column <= row) c[row * n + column] = sum;
}
