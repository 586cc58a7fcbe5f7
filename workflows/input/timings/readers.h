#pragma once

// The parts of read_timings, shared by the files of this folder.

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "workflows/input/timings/sheet.h"

namespace wavesim::timings {

/// The format that has such a header.
std::optional<TimingFormat> format_of(const Columns& columns);

/// Runs `fill` on a fresh row, and turns its InputError into the row's fault.
Timing read_row(int line, const std::function<void(Timing&)>& fill);
/// The same for a record of a sheet, which may also be too wide, or hold totals.
Timing read_record(const Cells& cells, const std::function<void(const Cells&, Timing&)>& fill);

/// Gives the row the GPU that its own cells state, and the banner's where they say less.
void read_gpu(const Cells& cells, const Banner& banner, Timing& row);

/// The bench programs also run other BLAS functions, and grouped GEMMs.
bool is_plain_gemm(const Cells& cells);
inline constexpr std::string_view kNoPlainGemm = "not a plain GEMM";

void read_activation(const Cells& cells, StatedProblem& problem);
/// An entry of StatedProblem::omitted.
inline constexpr std::string_view kInputScales = "the scales of A and B";

/// Gives the row its problem from columns or options named as in hipblaslt-bench and rocblas-bench, and marks
/// it as skipped if Wavesim generates no such GEMM.
void read_blas_problem(const Cells& cells, Timing& row);

/// Adds to the row's conditions what a bench program's options or columns say about its buffers.
void read_bench_options(const Cells& options, Timing& row);
/// The options of the last such command in the text, as a header and one record.
std::optional<std::pair<Columns, CsvRecord>> last_command(std::string_view text);

// Formats with a header.

bool is_table_header(const Columns& columns);
bool is_bench_header(const Columns& columns);
bool is_tensile_header(const Columns& columns);
bool is_winners_header(const Columns& columns);
bool is_profile_header(const Columns& columns);

std::vector<Timing> read_table(std::span<const Sheet> sheets);
std::vector<Timing> read_bench_log(std::span<const Sheet> sheets);
std::vector<Timing> read_tensile_log(std::span<const Sheet> sheets);
std::vector<Timing> read_tensile_winners(std::span<const Sheet> sheets);
std::vector<Timing> read_profile(std::span<const Sheet> sheets);

/// Gives a profile's rows the GPU in the agent_info.csv that rocprofv3 wrote beside it, if there is one.
void read_agent_info(const std::filesystem::path& profile, std::span<Timing> rows);

// Formats whose lines stand alone. These give no rows for a text of another kind.

std::vector<Timing> read_calls(std::string_view text);
std::vector<Timing> read_tunable_op(std::string_view text);

bool holds_launches(std::string_view text);
std::vector<Timing> read_launches(std::string_view text);

}  // namespace wavesim::timings
