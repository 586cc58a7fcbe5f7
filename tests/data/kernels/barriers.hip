// Everyday kernels that share LDS, each for a workgroup of 256. Every barrier here is needed.
#define KERNEL extern "C" __global__ __launch_bounds__(256) void

KERNEL tiled_matmul(float* c, const float* a, const float* b, int m, int n, int k) {
  __shared__ float tile_a[16][16], tile_b[16][16];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  const int row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int at = 0; at < k; at += 16) {
    tile_a[y][x] = row < m && at + x < k ? a[row * k + at + x] : 0;
    tile_b[y][x] = column < n && at + y < k ? b[(at + y) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < 16; ++i) sum += tile_a[y][i] * tile_b[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

KERNEL guarded_transpose(float* out, const float* in, int rows, int columns) {
  __shared__ float tile[32][33];
  const int x = threadIdx.x % 32, y = threadIdx.x / 32;
  for (int r = y; r < 32; r += 8) {
    const int row = blockIdx.y * 32 + r, column = blockIdx.x * 32 + x;
    if (row < rows && column < columns) tile[r][x] = in[row * columns + column];
  }
  __syncthreads();
  for (int r = y; r < 32; r += 8) {
    const int column = blockIdx.x * 32 + r, row = blockIdx.y * 32 + x;
    if (row < rows && column < columns) out[column * rows + row] = tile[x][r];
  }
}

KERNEL guarded_reverse(float* data, int n) {
  __shared__ float held[256];
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) held[threadIdx.x] = data[i];
  __syncthreads();
  if (i < n) data[i] = held[255 - threadIdx.x];
}

KERNEL tree_sum(float* sums, const float* in, int n) {
  __shared__ float partial[256];
  float sum = 0;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) sum += in[i];
  partial[threadIdx.x] = sum;
  for (unsigned step = blockDim.x / 2; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

KERNEL shuffled_norm(float* rows, int n) {
  __shared__ float by_wave[4], scale;
  float* row = rows + blockIdx.x * n;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += 256) sum += row[i] * row[i];
  for (int delta = 32; delta > 0; delta /= 2) sum += __shfl_down(sum, delta);
  if (threadIdx.x % 64 == 0) by_wave[threadIdx.x / 64] = sum;
  __syncthreads();
  if (threadIdx.x == 0) scale = __builtin_amdgcn_rsqf(by_wave[0] + by_wave[1] + by_wave[2] + by_wave[3]);
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += 256) row[i] *= scale;
}

KERNEL count_positive(int* total, const float* in, int n) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += 256)
    if (in[i] > 0) atomicAdd(&count, 1);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, count);
}

KERNEL double_buffered(float* out, const float* in, int tiles) {
  __shared__ float tile[2][256];
  float sum = 0;
  tile[0][threadIdx.x] = in[threadIdx.x];
  for (int t = 0; t < tiles; ++t) {
    __syncthreads();
    if (t + 1 < tiles) tile[(t + 1) % 2][threadIdx.x] = in[(t + 1) * 256 + threadIdx.x];
    sum += tile[t % 2][(threadIdx.x + 64) % 256] * tile[t % 2][255 - threadIdx.x];
  }
  out[threadIdx.x] = sum;
}

KERNEL stencil(float* out, const float* in, int n) {
  __shared__ float line[258];
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i >= n) return;
  line[threadIdx.x + 1] = in[i];
  if (threadIdx.x == 0) line[0] = i > 0 ? in[i - 1] : 0;
  if (threadIdx.x == 255 || i == n - 1) line[threadIdx.x + 2] = i + 1 < n ? in[i + 1] : 0;
  __syncthreads();
  out[i] = line[threadIdx.x] + 2 * line[threadIdx.x + 1] + line[threadIdx.x + 2];
}

KERNEL prefix_sum(int* data) {
  __shared__ int sums[256];
  int sum = data[threadIdx.x];
  for (unsigned step = 1; step < 256; step *= 2) {
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= step) sum += sums[threadIdx.x - step];
    __syncthreads();
  }
  data[threadIdx.x] = sum;
}

KERNEL bitonic_sort(int* data) {
  __shared__ int keys[256];
  const unsigned i = threadIdx.x;
  keys[i] = data[i];
  for (unsigned size = 2; size <= 256; size *= 2) {
    for (unsigned step = size / 2; step > 0; step /= 2) {
      __syncthreads();
      const unsigned other = i ^ step;
      if (other < i) continue;
      const int mine = keys[i], theirs = keys[other];
      if ((mine > theirs) == ((i & size) == 0)) keys[i] = theirs, keys[other] = mine;
    }
  }
  data[i] = keys[i];
}

KERNEL staged_weights(float* out, const float* weights, int n) {
  __shared__ float staged[512];
  for (int i = threadIdx.x; i < n; i += 256) staged[i] = weights[i];
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < n; ++i) sum = sum * threadIdx.x + staged[i];
  out[threadIdx.x] = sum;
}

KERNEL chosen_writer(float* out, const float* in, int chosen) {
  __shared__ float value;
  if (threadIdx.x == chosen) value = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = value;
}

KERNEL any_negative(int* out, const float* in) {
  __shared__ int found;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  if (in[threadIdx.x] < 0) found = 1;
  __syncthreads();
  out[threadIdx.x] = found;
}

KERNEL argmax(int* out, const float* in) {
  __shared__ float best[256];
  __shared__ int where[256];
  const unsigned i = threadIdx.x;
  best[i] = in[i], where[i] = i;
  for (unsigned step = 128; step > 0; step /= 2) {
    __syncthreads();
    if (i < step && best[i + step] > best[i]) best[i] = best[i + step], where[i] = where[i + step];
  }
  if (i == 0) *out = where[0];
}

KERNEL halves(float* out, const float* in, int split) {
  __shared__ float held[256];
  if (threadIdx.x < split) {
    held[threadIdx.x] = in[threadIdx.x];
  } else {
    held[255 - threadIdx.x + split] = 0;
  }
  __syncthreads();
  out[threadIdx.x] = held[(threadIdx.x + 64) % 256];
}
