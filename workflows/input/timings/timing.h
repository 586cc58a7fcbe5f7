#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/problem.h"
#include "models/conditions.h"
#include "models/identify.h"

namespace wavesim::timings {

/// A GEMM as far as a file states it. A Tensile kernel name supplies the types and transposes if it does not.
struct StatedProblem {
  kernels::GemmProblem gemm;
  bool has_types = false;
  bool has_transposes = false;
  /// What the call asks for in place of its kernel's own GSU and WGM; 0 leaves those.
  int split_k = 0, mapping = 0;
  std::vector<std::string> omitted;  ///< small parts of the call that are not simulated, such as "amaxD"
  std::string unsupported;           ///< why no generated kernel does the call's work

  bool operator==(const StatedProblem&) const = default;
};

/// One dispatch in a profile.
struct Dispatch {
  std::int64_t id = 0;
  double time_us = 0;
};

/// How far a bench program rotates its buffers. Too few copies stay in a cache.
struct Rotation {
  double mib = 0;                ///< that the copies are to fill
  std::optional<double> copies;  ///< if the log states them: there is at most one for each iteration
};

/// One measurement, or one request for a prediction. Empty members are what the file does not say.
struct Timing {
  int line = 0;
  std::string device;  ///< a model, or only a target
  models::GpuFacts gpu;
  std::optional<StatedProblem> problem;
  std::string kernel;
  std::string config;  ///< pinned JSON
  models::Conditions conditions;
  std::optional<Rotation> rotation;
  std::optional<double> time_us;
  std::optional<double> spread;  ///< of repeated runs, as a share of the time
  std::string source;

  std::string name;
  std::string family;                  ///< Rows of one family are held out of a fit together.
  std::optional<double> measured_mhz;  ///< the clock that the chip chose

  // A profile has one Timing for each kernel and grid.
  std::int64_t calls = 1;
  std::optional<std::int64_t> workgroups;
  std::vector<Dispatch> dispatches;

  std::string skipped;  ///< why the row is no measurement of a kernel that Wavesim generates
  std::string fault;    ///< why the row cannot be read, with the remedy
};

enum class TimingFormat : std::uint8_t {
  table,
  bench_log,
  tensile_log,
  tensile_winners,
  profile,
  tunable_op,
  call_log,
  launches
};

std::string_view name(TimingFormat format);

struct TimingFile {
  std::string path;
  TimingFormat format = TimingFormat::table;
  std::vector<Timing> rows;
};

/// Reads a timing table, table of launches, benchmark log, profile, TunableOp file or log of calls,
/// recognised by its content. Throws InputError if it is none of them; a bad row only gets a `fault`.
TimingFile read_timings(const std::filesystem::path& path);

/// Whether the text is in a format that `read_timings` knows.
bool holds_timings(std::string_view text);

/// The GEMMs in a log written under HIPBLASLT_LOG_MASK or ROCBLAS_LAYER.
struct ProblemLog {
  std::vector<StatedProblem> problems;  ///< one for each distinct command
  std::vector<std::size_t> calls;       ///< indices in `problems`, in order
};

ProblemLog read_problem_log(const std::filesystem::path& path);

/// The `source` of rows whose time was simulated, so that nobody takes them for measurements.
inline constexpr std::string_view kSimulatedSource = "simulated";

struct ExtraColumns {
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> cells;  ///< by row
};

/// The rows as a timing table, with its header.
std::string table_text(const std::vector<Timing>& rows, const ExtraColumns& extra = {});

/// Adds rows to a timing table, or starts one. The file's own rows, columns and separator stay.
void append_to_table(const std::filesystem::path& path, const std::vector<Timing>& rows);

}  // namespace wavesim::timings
