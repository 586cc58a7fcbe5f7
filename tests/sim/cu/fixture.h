#pragma once

#include <fmt/core.h>

#include <memory>
#include <string>
#include <string_view>

#include "isa/text/text.h"
#include "models/core_timing.h"
#include "sim/cu/standalone.h"
#include "traces/profile.h"

namespace wavesim::sim {

using traces::Cause;
using traces::Cycle;
using traces::kSlot;

inline constexpr std::string_view kMfma16 = "v_mfma_f32_16x16x16_bf16 a[0:3], v[4:5], v[8:9], a[0:3]\n";
inline constexpr std::string_view kWideMfma32 =
    "v_mfma_f32_32x32x16_bf16 a[0:15], v[4:7], v[8:11], a[0:15]\n";
inline constexpr std::string_view kValu = "v_add_u32_e32 v20, v21, v22\n";
inline constexpr std::string_view kScalar = "s_add_u32 s20, s21, s22\n";
inline constexpr std::string_view kLoad = "global_load_dwordx4 v[24:27], v1, s[4:5]\n";

inline const models::Device& gfx942() {
  static const models::Device kDevice = models::load_device("mi300x");
  return kDevice;
}

inline const models::Device& gfx950() {
  static const models::Device kDevice = models::load_device("mi355x");
  return kDevice;
}

inline std::string repeat(int count, std::string_view text) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

/// Sets v1 to the lane's number times `stride`, and lets every interlock and the fetch settle.
inline std::string lane_addresses(int stride) {
  return fmt::format("v_and_b32 v1, 63, v0\nv_mul_u32_u24 v1, {}, v1\n.p2align 5\ns_nop 15\n", stride);
}

inline std::string loop_of(std::string_view body) {
  return fmt::format(".p2align 5\nloop:\n{}s_sub_u32 s20, s20, 1\ns_cmp_lg_u32 s20, 0\ns_cbranch_scc1 loop\n",
                     body);
}

inline traces::Run run(const models::Device& device, std::string_view code, int waves = 1, int groups = 1) {
  const auto program = std::make_shared<const isa::Program>(
      isa::parse_program(std::string(code) + "s_endpgm\n", device.target()));
  return run_standalone(program, device, {.workgroup = {waves * isa::kLanes, 1, 1}, .groups = groups});
}

/// Counted from the end of the wave's code: 1 is its last instruction before s_endpgm.
inline const traces::Issue& from_end(const traces::Run& run, int place, int wave = 0) {
  const auto& issues = run.waves.at(wave).issues;
  return issues.at(issues.size() - 1 - place);
}

/// Between the last two instructions.
inline Cycle last_gap(const traces::Run& run, int wave = 0) {
  return from_end(run, 1, wave).issue - from_end(run, 2, wave).issue;
}

inline double loop_cycles(const traces::Run& run) { return traces::profile(run).loop->cycles_per_iteration; }

}  // namespace wavesim::sim
