// The shuffles that the test kernels use, since they compile without HIP's headers.
WAVESIM_INLINE int lane_id() { return __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)); }
WAVESIM_INLINE float from_lane(float value, int lane) {
  return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute(4 * (lane & 63), __builtin_bit_cast(int, value)));
}
WAVESIM_INLINE float __shfl_xor(float value, int mask) { return from_lane(value, lane_id() ^ mask); }
WAVESIM_INLINE float __shfl_down(float value, int delta) {
  return from_lane(value, lane_id() + (lane_id() + delta < 64 ? delta : 0));
}
