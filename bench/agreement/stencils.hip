// Workgroups that share their halos.
#include "common.h"

// A Jacobi sweep of five points.
KERNEL jacobi(const float* in, float* out, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x + 1 >= width || y + 1 >= height) return;
  const int i = y * width + x;
  out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

// A box filter of 5 x 5 through LDS, with clamped edges.
KERNEL blur(const float* in, float* out, int side) {
  __shared__ float tile[20][20];
  const auto clamp = [side](int i) { return i < 0 ? 0 : i < side ? i : side - 1; };
  const int left = blockIdx.x * 16, top = blockIdx.y * 16;
  for (int i = threadIdx.y * 16 + threadIdx.x; i < 400; i += 256)
    tile[i / 20][i % 20] = in[clamp(top + i / 20 - 2) * side + clamp(left + i % 20 - 2)];
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < 25; i++) sum += tile[threadIdx.y + i / 5][threadIdx.x + i % 5];
  out[(top + threadIdx.y) * side + left + threadIdx.x] = sum / 25;
}

// All 27 neighbours in a cube, on a grid of three dimensions.
KERNEL box_3d(const float* in, float* out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
            z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || y < 1 || z < 1 || x + 1 >= n || y + 1 >= n || z + 1 >= n) return;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 27; i++) sum += in[((z + i / 9 - 1) * n + y + i / 3 % 3 - 1) * n + x + i % 3 - 1];
  out[(z * n + y) * n + x] = sum / 27;
}

// Seven points, marching along z with the column in registers. The box has a border of one cell.
KERNEL march_z(const double* in, double* out, int pitch, int depth) {
  const int plane = pitch * pitch;
  int i = plane + (blockIdx.y * blockDim.y + threadIdx.y + 1) * pitch + global_id() + 1;
  double below = in[i - plane], here = in[i];
  for (int z = 0; z < depth; z++, i += plane) {
    const double above = in[i + plane];
    out[i] = below + above + in[i - 1] + in[i + 1] + in[i - pitch] + in[i + pitch] - 6 * here;
    below = here, here = above;
  }
}
