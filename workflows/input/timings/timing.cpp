#include "workflows/input/timings/timing.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <fstream>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

/// These are indexed by TimingFormat.
constexpr std::array<std::string_view, 8> kFormatNames = {
    "timing table",       "hipblaslt-bench or rocblas-bench log",
    "Tensile client log", "Tensile results table",
    "rocprof profile",    "TunableOp file",
    "log of BLAS calls",  "table of launches"};

struct SheetReader {
  TimingFormat format;
  bool (*recognises)(const Columns&);
  std::vector<Timing> (*read)(std::span<const Sheet>);
};

// A bench header has m, n and k too, so it is tried before the table's.
constexpr std::array<SheetReader, 5> kSheetReaders = {{
    {TimingFormat::bench_log, is_bench_header, read_bench_log},
    {TimingFormat::table, is_table_header, read_table},
    {TimingFormat::tensile_log, is_tensile_header, read_tensile_log},
    {TimingFormat::tensile_winners, is_winners_header, read_tensile_winners},
    {TimingFormat::profile, is_profile_header, read_profile},
}};

constexpr std::array<std::string_view, 6> kTotalLabels = {"total", "totals",  "grand total",
                                                          "sum",   "average", "mean"};

void refuse_database(const std::filesystem::path& path) {
  constexpr std::string_view kMagic = "SQLite format 3";
  if (!std::filesystem::is_regular_file(path)) return;
  std::string start(kMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  if (start != kMagic) return;
  fail(
      "{}: is a rocpd database; convert it, and give the kernel trace that this writes:\n"
      "  rocpd convert -i '{}' --output-format csv",
      path.string(), boost::replace_all_copy(path.string(), "'", R"('\'')"));
}

TimingFile read_sheets(std::vector<Sheet> sheets) {
  const Sheet last = sheets.back();
  std::erase_if(sheets, [](const Sheet& sheet) { return trim(sheet.body).empty(); });
  const TimingFormat format = sheets.empty() ? last.format : sheets.front().format;
  for (const Sheet& sheet : sheets) {
    if (sheet.format == format) continue;
    fail("line {}: a {} follows a {}; give each a file of its own", sheet.line, name(sheet.format),
         name(format));
  }
  auto rows = std::ranges::find(kSheetReaders, format, &SheetReader::format)->read(sheets);
  if (rows.empty()) fail("is a {} without rows; add some below line {}", name(format), last.line);
  return {.format = format, .rows = std::move(rows)};
}

std::optional<TimingFile> read_without_header(std::string_view text) {
  TimingFile file{.format = TimingFormat::tunable_op, .rows = read_tunable_op(text)};
  if (file.rows.empty()) file = {.format = TimingFormat::call_log, .rows = read_calls(text)};
  if (file.rows.empty()) return std::nullopt;
  return file;
}

/// Headers go first, since a bench log may start with its command.
TimingFile read_any_format(std::string_view text) {
  if (holds_launches(text)) return {.format = TimingFormat::launches, .rows = read_launches(text)};
  if (auto sheets = find_sheets(text); !sheets.empty()) return read_sheets(std::move(sheets));
  if (auto file = read_without_header(text)) return std::move(*file);
  fail(
      "has no header that Wavesim knows; give a timing table (columns m, n and k, or config), a table of "
      "launches, the output of "
      "hipblaslt-bench, rocblas-bench or the Tensile client, a rocprof CSV or a TunableOp file");
}

}  // namespace

std::string_view name(TimingFormat format) { return kFormatNames[static_cast<int>(format)]; }

std::optional<TimingFormat> format_of(const Columns& columns) {
  for (const SheetReader& reader : kSheetReaders) {
    if (reader.recognises(columns)) return reader.format;
  }
  return std::nullopt;
}

Timing read_row(int line, const std::function<void(Timing&)>& fill) {
  Timing row{.line = line};
  try {
    fill(row);
  } catch (const InputError& error) {
    row.fault = error.what();
  }
  return row;
}

Timing read_record(const Cells& cells, const std::function<void(const Cells&, Timing&)>& fill) {
  const CsvRecord& record = cells.record();
  if (std::ranges::count(kTotalLabels, to_lower(record.cells.front())) > 0) {
    return {.line = record.line, .skipped = "sums up other rows"};
  }
  return read_row(record.line, [&](Timing& row) {
    cells.refuse_extra_cells();
    fill(cells, row);
  });
}

void read_gpu(const Cells& cells, const Banner& banner, Timing& row) {
  row.device = to_lower(cells.text({"device"}));
  if (row.device.empty()) {
    row.device = banner.device;
    row.gpu = banner.gpu;
  }
  if (row.device.empty()) row.device = to_lower(cells.text({"gcnArchName"}));
  if (const auto units = cells.count({"CUs", "num_cu", "num-cus"}); units > 0) row.gpu.compute_units = units;
}

bool holds_timings(std::string_view text) { return !find_sheets(text).empty() || read_without_header(text); }

TimingFile read_timings(const std::filesystem::path& path) {
  refuse_database(path);
  const std::string text = read_text(path);
  TimingFile file = at_place(path.string(), [&] { return read_any_format(text); });
  file.path = path.string();
  if (file.format == TimingFormat::profile) read_agent_info(path, file.rows);
  return file;
}

}  // namespace wavesim::timings
