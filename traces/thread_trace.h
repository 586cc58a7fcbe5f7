#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "traces/run.h"

namespace wavesim::traces {

/// A row of code.json: an instruction, or a comment that names a kernel.
struct CodeRow {
  std::string text;
  std::string source;
  std::int64_t code_object = 0;
  std::int64_t address = 0;
  int instruction = -1;  ///< -1 for a comment
  int line = 0;          ///< by which waves refer to it; not always its position
};

/// The `number`th wave to use a slot.
struct WaveFile {
  std::string name;
  int engine = 0, simd = 0, slot = 0, number = 0;
};

/// How a folder lists its code and names its waves. rocprofv3 lists a symbol whole and by address, but of one
/// of size 0, as Tensile's are, only the instructions that ran, in the order in which they first did.
struct TraceLayout {
  std::vector<CodeRow> rows;
  std::vector<WaveFile> files;
};

/// A folder that rocprofv3 decoded from one dispatch.
struct ThreadTrace {
  /// Waves are in order of engine and start. A trace names no workgroups, so `workgroup` and `index` are 0.
  /// Stall causes are inferred from the kind of instruction. An instruction's Origin::line is its row's
  /// line number.
  Run run;
  TraceLayout layout;  ///< `files` is in the order of `run.waves`
};

/// Without a `target` it is taken from the instructions. Throws InputError.
ThreadTrace read_thread_trace(const std::filesystem::path& folder,
                              std::optional<isa::Target> target = std::nullopt);

/// The stays on all compute units of the traced shader engines, from occupancy.json; empty without that file.
/// Waves that start together on a compute unit count as one workgroup.
std::vector<WorkgroupSpan> read_occupancy(const std::filesystem::path& folder);

/// Writes the run in rocprofv3's layout, in one step. An earlier simulated trace in `folder` is replaced;
/// any other contents are refused. Given the `layout` of the trace that the run replays, rows and file names
/// are the same: waves are matched by engine, SIMD, slot and order of start.
void write_thread_trace(const std::filesystem::path& folder, const Run& run,
                        const TraceLayout* layout = nullptr);

}  // namespace wavesim::traces
