#pragma once

#include <memory>
#include <string_view>

#include "isa/text/text.h"
#include "traces/activity.h"

namespace wavesim::traces {

/// A loop of two MFMAs of 16 cycles each, and the indices of its instructions.
inline constexpr std::string_view kLoopKernel = R"(
  s_mov_b32 s0, 0
top:
  ds_read_b64 v[0:1], v4
  s_waitcnt lgkmcnt(0)
  v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[2:3], a[0:3]
  v_add_u32 v5, v5, v6
  v_mfma_f32_16x16x16_bf16 a[4:7], v[0:1], v[2:3], a[4:7]
  s_cbranch_scc1 top
  s_endpgm
)";
enum LoopInstruction : std::uint8_t { kSetup, kRead, kWait, kFirstMfma, kAdd, kSecondMfma, kBranch, kEnd };

inline Run run_of(std::string_view text = kLoopKernel) {
  return {.program = std::make_shared<isa::Program>(isa::parse_program(text, isa::Target::gfx942))};
}

/// Appends an instruction that issues after a stall.
inline Issue& issue(WaveRun& wave, int instruction, Cycle stall = 0, Cause cause = Cause::none) {
  const Cycle ready = ready_at(wave, wave.issues.size());
  wave.end = ready + stall + kSlot;
  return wave.issues.emplace_back(
      Issue{.attempt = ready, .issue = ready + stall, .instruction = instruction, .stall = cause});
}

/// An iteration of kLoopKernel, or of a copy `shift` instructions on, that takes 32 cycles and `wait` more.
inline void add_iteration(WaveRun& wave, Cycle wait, int shift = 0) {
  const int read = static_cast<int>(wave.issues.size());
  issue(wave, shift + kRead);
  issue(wave, shift + kWait, wait, Cause::lds_wait).waited_for = read;
  issue(wave, shift + kFirstMfma);
  issue(wave, shift + kAdd);
  issue(wave, shift + kSecondMfma, 8, Cause::mfma_busy);
  issue(wave, shift + kBranch);
}

/// A wave of kLoopKernel whose first iteration waits 400 cycles and whose others take 80 in all.
inline WaveRun loop_wave(int iterations, Cycle begin = 0, int slot = 0) {
  WaveRun wave{.slot = slot, .begin = begin};
  issue(wave, kSetup);
  for (int iteration = 0; iteration < iterations; ++iteration) add_iteration(wave, iteration == 0 ? 400 : 48);
  issue(wave, kEnd);
  return wave;
}

inline Run loop_run(int iterations) {
  Run run = run_of();
  run.waves = {loop_wave(iterations)};
  return run;
}

}  // namespace wavesim::traces
