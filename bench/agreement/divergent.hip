// Lanes that take different paths.
#include "common.h"

// Escape times, which vary smoothly over the picture except at the set's edge.
KERNEL mandelbrot(int* picture, int side, int most) {
  const int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  const float real = 3.f * x / side - 2, imaginary = 3.f * y / side - 1.5f;
  float a = 0, b = 0;
  int steps = 0;
  for (; steps < most && a * a + b * b < 4; steps++) {
    const float next = a * a - b * b + real;
    b = 2 * a * b + imaginary, a = next;
  }
  picture[y * side + x] = steps;
}

// Euclid's algorithm on hashed pairs, so that each lane has a trip count of its own.
KERNEL hashed_gcd(unsigned* out) {
  unsigned a = mix(global_id()), b = mix(a) >> 8;
  while (b) {
    const unsigned rest = a % b;
    a = b, b = rest;
  }
  out[global_id()] = a;
}

// Runs of `run` neighbouring work-items share one of three materials, each with its own cost.
KERNEL materials(const float* in, float* out, int n, int run) {
  const int i = global_id(), material = mix(i / run) % 8;
  if (material == 0) out[i] = iterate(in[i], 200);
  else if (material < 3) out[i] = in[i] * in[n + i] + in[2 * n + i];
  else out[i] = 0;
}

// Stores only where a loaded float exceeds a threshold.
KERNEL guarded_store(const float* in, float* out, float threshold) {
  const float value = in[global_id()];
  if (value > threshold) out[global_id()] = value - threshold;
}

// Refines only the elements whose loaded error is large.
KERNEL guarded_refine(const float* error, float* x, float threshold) {
  if (error[global_id()] > threshold) x[global_id()] = iterate(x[global_id()], 100);
}
