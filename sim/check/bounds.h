#pragma once

// Checks where a job's accesses land: inside their buffers, and on each output once.

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/check/finding_log.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {

/// As "workgroup 3, wave 0, lane 63".
std::string lane_name(const Wave& wave, int lane);

/// The lanes of an LDS access that leave the workgroup's allocation, and are not masked off by their address.
LaneMask lanes_outside_lds(const Wave& wave, const Access& access);

class BoundsCheck {
 public:
  BoundsCheck(std::span<const isa::Buffer> buffers, FindingLog& log) : buffers_(buffers), log_(log) {}

  /// Returns the buffer that the access reaches, if any.
  const isa::Buffer* global_access(const Wave& wave, const Step& step, const Access& access);
  void lds_access(const Wave& wave, const Step& step, const Access& access);
  void scratch_access(const Wave& wave, const Step& step, const Access& access);
  /// A later launch may write an output again.
  void end_launch();
  /// Call once every workgroup of every launch has run.
  void find_unwritten(const std::map<std::string, std::uint64_t>& result_bytes);
  /// What following the outputs has taken so far.
  std::int64_t host_bytes() const { return std::ssize(pages_) * std::int64_t{sizeof(Page)}; }

 private:
  static constexpr std::uint64_t kPageBytes = 256;
  // A byte's state is one of these, or else kFirstWriter plus the instruction that stored it.
  static constexpr std::int32_t kUnwritten = 0;
  /// Written, but by an atomic or an earlier launch, or read since.
  static constexpr std::int32_t kMayChange = 1;
  static constexpr std::int32_t kFirstWriter = 2;

  using Page = std::array<std::int32_t, kPageBytes>;

  std::int32_t& state(std::uint64_t address);
  void cover(const Wave& wave, const Step& step, const Access& access, int lane);

  std::span<const isa::Buffer> buffers_;
  FindingLog& log_;
  std::unordered_map<std::uint64_t, Page> pages_;
  std::pair<const std::uint64_t, Page>* latest_ = nullptr;
  std::map<const isa::Buffer*, std::pair<int, int>> last_store_;  ///< launch and instruction
};

}  // namespace wavesim::sim
