// Sparse products and table look-ups.
#include "common.h"

// A CSR matrix times a vector, with a work-item for each row.
KERNEL csr_scalar(const int* starts, const int* columns, const float* values, const float* x, float* y) {
  const int row = global_id();
  float sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * x[columns[i]];
  y[row] = sum;
}

// The same with a wave for each row, and rows that state their own lengths.
KERNEL csr_vector(const int* starts, const int* lengths, const int* columns, const float* values,
                  const float* x, float* y) {
  const int row = global_id() / 64, end = starts[row] + lengths[row];
  float sum = 0;
  for (int i = starts[row] + threadIdx.x % 64; i < end; i += 64) sum += values[i] * x[columns[i]];
  sum = wave_sum(sum);
  if (threadIdx.x % 64 == 0) y[row] = sum;
}

// Each wave sums a bag of up to `most` rows of a table. A row has 256 floats.
KERNEL embedding_bag(const int* ids, const int* sizes, const Float4* table, Float4* out, int most) {
  const int bag = global_id() / 64;
  Float4 sum = 0;
  for (int i = 0; i < sizes[bag]; i++) sum += table[ids[bag * most + i] * 64 + threadIdx.x % 64];
  out[global_id()] = sum;
}

// Decoding over a paged cache, without the softmax's scaling. A page has 16 keys and 16 values of 64 floats.
KERNEL paged_decode(const int* pages, const int* counts, const Float4* cache, Float4* state, int most) {
  const Float4 query = state[global_id()];
  Float4 sum = 0;
  for (int i = 0; i < counts[blockIdx.x]; i++) {
    const Float4* page = cache + pages[blockIdx.x * most + i] * 512;
    const Float4 product = query * page[threadIdx.x];
    float score = product.x + product.y + product.z + product.w;
    for (int mask = 8; mask; mask /= 2) score += exchange(score, mask);
    sum += __builtin_amdgcn_exp2f(score) * page[256 + threadIdx.x];
  }
  state[global_id()] = sum;
}
