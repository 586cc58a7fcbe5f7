// Kernels that make the accesses of the benchmarks in launches.jsonl.

static __device__ int item() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void nothing() {}

extern "C" __global__ void set_all(double* y, int n) {
  if (item() < n) y[item()] = 2;
}

extern "C" __global__ void triple(double* y, const double* x, int n) {
  if (item() < n) y[item()] = 3 * x[item()];
}

extern "C" __global__ void multiply_add(double* y, const double* u, const double* v, const double* w, int n) {
  if (item() < n) y[item()] = u[item()] * v[item()] + w[item()];
}

extern "C" __global__ void add_floats(float* y, const float* u, const float* v, int n) {
  if (item() < n) y[item()] = u[item()] + v[item()];
}

extern "C" __global__ void count(int* total, int each) {
  for (int done = 0; done < each; ++done) atomicAdd(total, 1);
}
