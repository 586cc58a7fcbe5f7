// A stand-in for the HIP runtime, to test what `measure` prints. It runs no kernel and its memory reads as
// zero, so only a kernel whose output is zero passes validation. Every sample takes the same scripted time.

#include <stdlib.h>
#include <string.h>

#define SUCCEEDS(name) \
  int name() { return 0; }

SUCCEEDS(hipDeviceGetName)
SUCCEEDS(hipDeviceGetPCIBusId)
SUCCEEDS(hipDeviceSynchronize)
SUCCEEDS(hipEventCreate)
SUCCEEDS(hipEventDestroy)
SUCCEEDS(hipEventRecord)
SUCCEEDS(hipEventSynchronize)
SUCCEEDS(hipMemset)
SUCCEEDS(hipModuleGetFunction)
SUCCEEDS(hipModuleLaunchKernel)
SUCCEEDS(hipModuleLoadData)
SUCCEEDS(hipModuleUnload)
SUCCEEDS(hipSetDevice)

int hipGetDeviceCount(int* count) {
  *count = 1;
  return 0;
}

int hipDeviceGetAttribute(int* compute_units) {
  *compute_units = 304;
  return 0;
}

int hipEventElapsedTime(float* milliseconds) {
  *milliseconds = 0.25f;
  return 0;
}

int hipMalloc(void** memory, size_t bytes) {
  *memory = calloc(bytes, 1);
  return 0;
}

int hipFree(void* memory) {
  free(memory);
  return 0;
}

int hipMemcpy(void* to, const void* from, size_t bytes) {
  memset(to, 0, bytes);
  return 0;
}
