#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "traces/thread_trace.h"

// What the reader and the writer of rocprofv3's layout share. The fields are those of trace_decoder_types.h
// in ROCm/rocprof-trace-decoder.

namespace wavesim::traces {

inline constexpr std::string_view kIndexFile = "filenames.json";
inline constexpr std::string_view kCodeFile = "code.json";
inline constexpr std::string_view kOccupancyFile = "occupancy.json";
/// A key of the index that marks a folder as simulated.
inline constexpr std::string_view kSimulatedKey = "simulated_by";

/// A key of a simulated wave, for its Skips: [before issue, header's line, iterations, cycles].
inline constexpr std::string_view kSkipsKey = "skipped";

inline bool is_trace_file(std::string_view name) {
  const bool is_wave =
      name.starts_with("se") && name.find("_wv") != std::string_view::npos && name.ends_with(".json");
  return is_wave || name == kIndexFile || name == kCodeFile || name == kOccupancyFile;
}

enum class Category : std::uint8_t {
  smem = 1,
  salu,
  vmem,
  flat,
  lds,
  valu,
  taken,
  not_taken,
  immediate,  ///< waits, nops and barriers: the hardware reports only the slot in which they finish
  context,
  message,
};

/// One element of a wave's "instructions".
struct Record {
  Cycle time = 0;
  Category category = Category::salu;
  Cycle stall = 0, duration = 0;
  std::int64_t line = 0;  ///< a CodeRow::line

  Cycle issue() const { return category == Category::immediate ? time + duration - kSlot : time + stall; }
};

/// Whether the folder holds a trace that `write_thread_trace` wrote.
bool is_simulated_trace(const std::filesystem::path& folder);

/// Decodes the rows in order of address, and numbers those that are instructions. Without a `target`, the
/// likeliest that fits is taken.
isa::Program decode_rows(std::vector<CodeRow>& rows, std::optional<isa::Target> target);

/// Fills in what a trace does not record, as far as the kinds of instruction tell: the causes of stalls, and
/// what each wait waited for.
void infer_causes(const isa::Program& program, WaveRun& wave);

}  // namespace wavesim::traces
