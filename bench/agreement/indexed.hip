// Accesses through a buffer of indices.
#include "common.h"

// Reads through an index.
KERNEL gather(const int* index, const float* in, float* out, int n) {
  if (global_id() < n) out[global_id()] = in[index[global_id()]];
}

// Writes through an index.
KERNEL scatter(const int* index, const float* in, float* out, int n) {
  if (global_id() < n) out[index[global_id()]] = in[global_id()];
}

// Counts keys with global atomics.
KERNEL count_keys(const int* keys, int* counts, int n) {
  if (global_id() < n) atomicAdd(counts + keys[global_id()], 1);
}

// Each wave walks a linked list from a node of its own.
KERNEL walk_list(const int* next, int* ends, int stride, int hops) {
  int node = global_id() / 64 * stride;
  for (int hop = 0; hop < hops; hop++) node = next[node];
  ends[global_id()] = node;
}
