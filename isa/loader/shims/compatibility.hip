// What older HIP headers expect of the compiler and the device libraries, and newer ones no longer provide.
#pragma once

#ifndef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif

#if HIP_VERSION_MAJOR < 6
// The headers declare this with enumerations of their own, so it is defined under another name.
#define WAVESIM_FENCE(scope)                                                        \
  if (order == __ATOMIC_ACQUIRE) __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope); \
  if (order == __ATOMIC_RELEASE) __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope); \
  if (order == __ATOMIC_ACQ_REL) __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, scope); \
  if (order == __ATOMIC_SEQ_CST) __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, scope)
__attribute__((device)) void wavesim_fence(unsigned, int order, int scope) asm("__atomic_work_item_fence");
__attribute__((device, always_inline, nodebug)) void wavesim_fence(unsigned, int order, int scope) {
  if (scope == __OPENCL_MEMORY_SCOPE_SUB_GROUP) {
    WAVESIM_FENCE("wavefront");
  } else if (scope == __OPENCL_MEMORY_SCOPE_WORK_GROUP) {
    WAVESIM_FENCE("workgroup");
  } else if (scope == __OPENCL_MEMORY_SCOPE_DEVICE) {
    WAVESIM_FENCE("agent");
  } else if (scope == __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES) {
    WAVESIM_FENCE("");
  }
}
#undef WAVESIM_FENCE
#endif

// HIP 5's hip_fp16.h uses these two.
#define __llvm_amdgcn_rcp_f16(x) __builtin_amdgcn_rcph(x)
#define __llvm_amdgcn_rcp_2f16(pair)                                           \
  _Float16_2 {                                                                 \
    __builtin_amdgcn_rcph(static_cast<__half2_raw>(pair).data.x),              \
        __builtin_amdgcn_rcph(static_cast<__half2_raw>(pair).data.y)           \
  }
