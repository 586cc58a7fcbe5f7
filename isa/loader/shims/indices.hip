// HIP's headers get a work-item's indices from the device libraries. Where those are missing, these compile to
// the same code. Nothing else of the libraries may go here, since it would not.
#pragma once

#define WAVESIM_BY_AXIS(name, x, y, z)                                                            \
  extern "C" __attribute__((device, always_inline, nodebug)) __SIZE_TYPE__ name(unsigned axis) { \
    return axis == 0 ? x : axis == 1 ? y : z;                                                     \
  }
#define WAVESIM_FROM_BUILTIN(name, builtin) WAVESIM_BY_AXIS(name, builtin##_x(), builtin##_y(), builtin##_z())
#define WAVESIM_BLOCK_COUNT(axis) \
  ((const unsigned __attribute__((address_space(4)))*)__builtin_amdgcn_implicitarg_ptr())[axis]

WAVESIM_FROM_BUILTIN(__ockl_get_local_id, __builtin_amdgcn_workitem_id)
WAVESIM_FROM_BUILTIN(__ockl_get_group_id, __builtin_amdgcn_workgroup_id)
WAVESIM_FROM_BUILTIN(__ockl_get_local_size, __builtin_amdgcn_workgroup_size)
WAVESIM_BY_AXIS(__ockl_get_num_groups, WAVESIM_BLOCK_COUNT(0), WAVESIM_BLOCK_COUNT(1), WAVESIM_BLOCK_COUNT(2))
#define WAVESIM_GLOBAL_SIZE(axis) unsigned(__ockl_get_num_groups(axis)) * unsigned(__ockl_get_local_size(axis))
WAVESIM_BY_AXIS(__ockl_get_global_size, WAVESIM_GLOBAL_SIZE(0), WAVESIM_GLOBAL_SIZE(1), WAVESIM_GLOBAL_SIZE(2))
