// Lets a source that includes no HIP header compile without them, which is several times faster.
// It may hold only what compiles to the same code as HIP's own definition. A source that needs more fails here,
// and is then compiled with the real headers.
#pragma once

// Clang's own math and qualifiers, in the form that needs no C++ library.
#define __HIPCC_RTC__
#include <__clang_hip_runtime_wrapper.h>
#undef __HIPCC_RTC__

#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads, ...) \
  __attribute__((amdgpu_flat_work_group_size(1, threads) __VA_OPT__(, amdgpu_waves_per_eu(__VA_ARGS__))))
#define WAVESIM_INLINE __device__ __forceinline__ __attribute__((nodebug))  // Stalls go to the caller's line.

#define WAVESIM_AXIS(axis, value)                               \
  static WAVESIM_INLINE unsigned get_##axis() { return value; } \
  __declspec(property(get = get_##axis)) unsigned axis;
#define WAVESIM_INDEX(name, x_value, y_value, z_value) \
  struct Wavesim_##name {                              \
    WAVESIM_AXIS(x, x_value)                           \
    WAVESIM_AXIS(y, y_value)                           \
    WAVESIM_AXIS(z, z_value)                           \
  };                                                   \
  static constexpr __device__ Wavesim_##name name {}
#define WAVESIM_BUILTIN_INDEX(name, builtin) WAVESIM_INDEX(name, builtin##_x(), builtin##_y(), builtin##_z())
#define WAVESIM_BLOCK_COUNT(axis) \
  ((const unsigned __attribute__((address_space(4)))*)__builtin_amdgcn_implicitarg_ptr())[axis]

WAVESIM_BUILTIN_INDEX(threadIdx, __builtin_amdgcn_workitem_id);
WAVESIM_BUILTIN_INDEX(blockIdx, __builtin_amdgcn_workgroup_id);
WAVESIM_BUILTIN_INDEX(blockDim, __builtin_amdgcn_workgroup_size);
WAVESIM_INDEX(gridDim, WAVESIM_BLOCK_COUNT(0), WAVESIM_BLOCK_COUNT(1), WAVESIM_BLOCK_COUNT(2));
constexpr int warpSize = 64;

// Vector types differ between versions of HIP, so they come from the installed one, or else are as HIP 7's.
#if defined(WAVESIM_HIP_VECTORS)
#define __HIPCC_RTC__
#include <hip/amd_detail/amd_hip_vector_types.h>
#undef __HIPCC_RTC__
#elif defined(WAVESIM_OWN_VECTORS)
#define WAVESIM_VECTORS(type, name)                                        \
  struct __align__(2 * sizeof(type)) name##2 { type x, y; };               \
  struct __align__(4 * sizeof(type)) name##4 { type x, y, z, w; };         \
  WAVESIM_INLINE name##2 make_##name##2(type x, type y) { return {x, y}; } \
  WAVESIM_INLINE name##4 make_##name##4(type x, type y, type z, type w) { return {x, y, z, w}; }
WAVESIM_VECTORS(float, float)
WAVESIM_VECTORS(double, double)
WAVESIM_VECTORS(int, int)
WAVESIM_VECTORS(unsigned, uint)
#endif

WAVESIM_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
WAVESIM_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }

template <typename T>
WAVESIM_INLINE T atomicAdd(T* sum, decltype(T()) value) {
  return __hip_atomic_fetch_add(sum, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
