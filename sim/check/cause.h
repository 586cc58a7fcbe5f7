// Why a kernel is at fault. Findings are grouped, ranked and accepted by their causes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace wavesim::sim {

enum class FindingKind : std::uint8_t {
  wait,  ///< a register or LDS byte used too early, within one wave
  race,  ///< between waves
  hazard,
  bounds,  ///< also outputs written twice or never
  deadlock,
  numerics,
  uninitialised,
  overflow,
};

/// The worst come first: what goes wrong on every run, and then what goes wrong on some.
enum class FindingCause : std::uint8_t {
  deadlock,
  wrong_values,
  bad_descriptor,
  outside_buffer,
  outside_lds,
  outside_scratch,
  wrapped_offset,
  output_unwritten,
  output_written_twice,
  unwritten_register,
  unwritten_lds,
  unwritten_scratch,
  register_in_flight,
  lds_load_in_flight,
  lds_without_barrier,
  lds_pending_at_barrier,
  global_unordered,
  global_not_released,
  global_not_acquired,
  lds_access_overtaken,
  mfma_wait_states,
  store_wait_states,
  valu_wait_states,
  scalar_wait_states,
  // The rest are notes.
  load_far_behind,
  distant_lds_race,
  distant_lds_use,
  time_passes_anyway,
  lane_read_then_use,
  dpp_unmoved_operand,
  compare_then_select,
  m0_then_lds_load,
};

struct CauseFacts {
  FindingCause cause;
  FindingKind kind;
  std::string_view name;
  /// For a note: the shipped kernels that break its rule where a fault would show in their results.
  std::string_view evidence = {};
};

/// In the order of FindingCause.
std::span<const CauseFacts> causes();

inline const CauseFacts& facts_of(FindingCause cause) { return causes()[static_cast<int>(cause)]; }
inline std::string_view name(FindingCause cause) { return facts_of(cause).name; }
inline bool is_note(FindingCause cause) { return !facts_of(cause).evidence.empty(); }
std::string_view name(FindingKind kind);

}  // namespace wavesim::sim
