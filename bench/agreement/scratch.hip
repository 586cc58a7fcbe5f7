// Kernels that keep values in scratch memory.
#include "common.h"

// More live values than the registers that the launch bounds leave.
extern "C" __global__ __launch_bounds__(256, 8) void spilled_state(float* x, int n, int steps) {
  constexpr int kValues = 80;
  float state[kValues];
#pragma unroll
  for (int i = 0; i < kValues; i++) state[i] = x[i * n + global_id()];
  for (int step = 0; step < steps; step++) {
#pragma unroll
    for (int i = 0; i < kValues; i++) state[i] += state[(i + 7) % kValues] * state[(i + 31) % kValues];
  }
#pragma unroll
  for (int i = 0; i < kValues; i++) x[i * n + global_id()] = state[i];
}

// A private table that is too large for registers, indexed by a hash that a wave shares.
KERNEL private_table(float* x, int steps) {
  float table[160], value = x[global_id()];
  for (int i = 0; i < 160; i++) table[i] = value + i;
  for (int step = 0; step < steps; step++) value += table[mix(global_id() / 64 + step) % 160] *= 0.5f;
  x[global_id()] = value;
}
