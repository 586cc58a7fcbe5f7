// Kernels that share global memory, use what they may not have written, or index large buffers. Each comes in a
// right form and in faulty ones. All run in workgroups of 128.

#define KERNEL(name) \
  extern "C" __global__ void name(const int* x, int* y, int* part, int* flag, char* big, unsigned n)
#define FENCE(order, scope) __builtin_amdgcn_fence(__ATOMIC_##order, scope)
#define LOAD(address) __hip_atomic_load(address, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define STORE(address, value) __hip_atomic_store(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define ADD(address, value) __hip_atomic_fetch_add(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)
#define ITEM (blockIdx.x * 128 + threadIdx.x)
#define OPAQUE() asm volatile("" ::: "memory")

enum Lack { kNothing, kRelease, kAcquire, kFirstBarrier, kSecondBarrier };

template <Lack lack>
__device__ void raise(int* flag) {
  if (lack != kFirstBarrier) __syncthreads();
  if (threadIdx.x != 0) return;
  if (lack == kRelease) FENCE(RELEASE, "workgroup"); else FENCE(RELEASE, "agent");
  ADD(flag, 1);
}

template <Lack lack>
__device__ void await(int* flag, int count) {
  if (threadIdx.x == 0) {
    while (LOAD(flag) < count) {
    }
    if (lack == kAcquire) FENCE(ACQUIRE, "workgroup"); else FENCE(ACQUIRE, "agent");
  }
  if (lack != kSecondBarrier) __syncthreads();
  OPAQUE();
}

// Each workgroup hands its values to the next, and the last also reads the first one's.
template <Lack lack>
__device__ void chain(const int* x, int* y, int* part, int* flag) {
  int sum = x[ITEM];
  if (blockIdx.x > 0) {
    await<lack>(flag + blockIdx.x - 1, 1);
    sum += part[ITEM - 128] + part[threadIdx.x];
  }
  y[ITEM] = part[ITEM] = sum;
  raise<lack>(flag + blockIdx.x);
}
KERNEL(chained) { chain<kNothing>(x, y, part, flag); }
KERNEL(chained_without_release) { chain<kRelease>(x, y, part, flag); }
KERNEL(chained_without_acquire) { chain<kAcquire>(x, y, part, flag); }
KERNEL(chained_without_first_barrier) { chain<kFirstBarrier>(x, y, part, flag); }
KERNEL(chained_without_second_barrier) { chain<kSecondBarrier>(x, y, part, flag); }

// Each round reads a neighbour's values, which the next round overwrites.
template <bool kAfterReading>
__device__ void rounds(const int* x, int* y, int* part, int* flag) {
  int value = x[ITEM], arrivals = 0;
  const auto grid_barrier = [&] {
    raise<kNothing>(flag);
    await<kNothing>(flag, arrivals += gridDim.x);
  };
  for (int round = 0; round < 3; ++round) {
    part[ITEM] = value;
    grid_barrier();
    value += part[(ITEM + 128) % (gridDim.x * 128)];
    if (kAfterReading) grid_barrier();
  }
  y[ITEM] = value;
}
KERNEL(in_rounds) { rounds<true>(x, y, part, flag); }
KERNEL(in_rounds_that_overlap) { rounds<false>(x, y, part, flag); }

template <bool kBarrier>
__device__ void locked(const int* x, int* y, int* part, int* flag) {
  if (threadIdx.x == 0) {
    while (__hip_atomic_exchange(flag, 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT) != 0) {
    }
  }
  __syncthreads();
  y[ITEM] = part[threadIdx.x] += x[ITEM];
  if (kBarrier) __syncthreads();
  if (threadIdx.x == 0) __hip_atomic_store(flag, 0, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}
KERNEL(under_a_lock) { locked<true>(x, y, part, flag); }
KERNEL(unlocked_early) { locked<false>(x, y, part, flag); }

// The workgroup with the last ticket sums all the parts, and clears the counter for the next launch.
KERNEL(last_one_sums) {
  __shared__ int is_last;
  y[ITEM] = part[ITEM] = x[ITEM];
  __syncthreads();
  if (threadIdx.x == 0) {
    FENCE(RELEASE, "agent");
    is_last = ADD(flag, 1) == gridDim.x - 1;
    FENCE(ACQUIRE, "agent");
  }
  __syncthreads();
  if (!is_last) return;
  int sum = 0;
  for (int group = 0; group < gridDim.x; ++group) sum += part[group * 128 + threadIdx.x];
  part[threadIdx.x] = sum;
  if (threadIdx.x == 0) *flag = 0;
}

template <bool kBarrier>
__device__ void reversed(const int* x, int* y, int* part) {
  part[ITEM] = x[ITEM];
  if (kBarrier) __syncthreads();
  OPAQUE();
  y[ITEM] = part[blockIdx.x * 128 + 127 - threadIdx.x];
}
KERNEL(through_memory) { reversed<true>(x, y, part); }
KERNEL(through_memory_without_barrier) { reversed<false>(x, y, part); }

KERNEL(stencil_in_place) { y[ITEM] = part[ITEM] = part[ITEM] + part[ITEM + 1]; }
KERNEL(cleared_by_the_first) {
  if (blockIdx.x == 0) part[threadIdx.x] = 0;
  y[ITEM] = x[ITEM];
  ADD(part + threadIdx.x, x[ITEM]);
}
KERNEL(all_set_one_flag) {
  y[ITEM] = x[ITEM];
  *flag = 1;
}
KERNEL(all_store_the_same) { y[ITEM] = part[threadIdx.x] = x[threadIdx.x] + threadIdx.x; }
KERNEL(all_store_their_own) { y[ITEM] = part[threadIdx.x] = x[threadIdx.x] + ITEM; }
KERNEL(zeroed_by_the_first) {
  if (blockIdx.x == 0) flag[threadIdx.x] = 0;
  y[ITEM] = x[ITEM];
  ADD(flag + threadIdx.x, x[ITEM]);
}
KERNEL(halves_of_two_workgroups) {
  volatile short* halves = reinterpret_cast<short*>(part) + blockIdx.x / 2 * 256 + 2 * threadIdx.x;
  halves[blockIdx.x % 2] = x[ITEM];
  y[ITEM] = blockIdx.x % 2 == 1 ? halves[0] : 0;
}
KERNEL(ticket_in_lds) {
  __shared__ int tickets;
  if (threadIdx.x == 0) tickets = 0;
  __syncthreads();
  part[ITEM] = x[ITEM];
  const int ticket = __hip_atomic_fetch_add(&tickets, 1, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_WORKGROUP);
  y[ITEM] = ticket >= 64 ? part[ITEM ^ 64] : 0;
}
KERNEL(swapped_in) {
  y[ITEM] = x[ITEM];
  int old = flag[threadIdx.x];
  while (!__hip_atomic_compare_exchange_strong(flag + threadIdx.x, &old, 3 * old + 1, __ATOMIC_RELAXED,
                                               __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) {
  }
}

// Only the first 100 elements of the tile are written.
__device__ int tile_at(const int* x, int index) {
  __shared__ int tile[128];
  if (threadIdx.x < 100) tile[threadIdx.x] = x[ITEM];
  __syncthreads();
  int value = tile[index];
  asm volatile("" : "+v"(value));
  return value;
}
KERNEL(unwritten_but_not_chosen) {
  const int value = tile_at(x, threadIdx.x);
  y[ITEM] = threadIdx.x < 100 ? value : 7;
}
KERNEL(unwritten_and_chosen) {
  const int value = tile_at(x, threadIdx.x);
  y[ITEM] = threadIdx.x < 101 ? value : 7;
}
KERNEL(unwritten_to_workspace) {
  part[ITEM] = tile_at(x, threadIdx.x);
  y[ITEM] = 0;
}
KERNEL(unwritten_shuffled) {
  const int value = __builtin_amdgcn_ds_bpermute(4 * (threadIdx.x + 1), tile_at(x, threadIdx.x));
  y[ITEM] = threadIdx.x < 100 ? value : 7;
}
KERNEL(unwritten_index) { y[ITEM] = x[tile_at(x, threadIdx.x) & 127]; }
KERNEL(unwritten_condition) {
  y[ITEM] = 0;
  if (tile_at(x, threadIdx.x) > 0) part[ITEM] = 1;
}

// n is 3.
template <int kWritten, int kPast>
__device__ void spilled(const int* x, int* y, unsigned n) {
  volatile int table[16];
  for (int i = 0; i < kWritten; ++i) table[i] = x[ITEM] + i;
  y[ITEM] = table[(threadIdx.x + n) % 16 + kPast * n];
}
KERNEL(scratch_written) { spilled<16, 0>(x, y, n); }
KERNEL(scratch_partly_written) { spilled<15, 0>(x, y, n); }
KERNEL(scratch_overrun) { spilled<16, 9>(x, y, n); }

// `big` has 24 GiB, x holds 3, and the grid has 4 workgroups.
KERNEL(page_in_64_bits) { y[ITEM] = big[x[ITEM] * (1ul << 31) + threadIdx.x]; }
KERNEL(page_in_32_bits) { y[ITEM] = big[x[ITEM] * (n << 29) + threadIdx.x]; }
KERNEL(element_in_32_bits) { y[ITEM] = reinterpret_cast<int*>(big)[blockIdx.x * (n << 29) + threadIdx.x]; }
KERNEL(aligned_in_32_bits) { y[ITEM] = big[(x[ITEM] * (n << 29) + n * threadIdx.x) & ~3u]; }
KERNEL(stepping_in_32_bits) {
  int sum = 0;
  unsigned offset = threadIdx.x;
#pragma unroll 1
  for (unsigned step = 0; step < 3 * n; ++step, offset += n << 28) sum += big[offset];
  y[ITEM] = sum;
}
KERNEL(stepping_back) {
  int sum = 0;
  const char* at = big + (23ul << 30) + threadIdx.x;
#pragma unroll 1
  for (unsigned step = 0; step < 3 * n; ++step, at -= static_cast<unsigned long>(n) << 29) sum += *at;
  y[ITEM] = sum;
}
KERNEL(hashed) { y[ITEM] = big[ITEM * 16777619u % (n * 1000003u)] + big[ITEM * 1664525u * n & 0xfffff]; }
