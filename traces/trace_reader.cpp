#include <algorithm>
#include <numeric>

#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"
#include "traces/activity.h"
#include "traces/trace_format.h"
#include "traces/trace_json.h"

namespace wavesim::traces {
namespace {

namespace fs = std::filesystem;

/// The records take about 1.5 times their text in memory.
constexpr std::uintmax_t kMaxTraceBytes = std::uintmax_t{2} << 30;
/// This is far more instructions than any code object has.
constexpr int kMaxLines = 1 << 24;

struct Index {
  std::vector<WaveFile> files;
  bool simulated = false;
};

void add_wave_files(json::object engines, std::vector<WaveFile>& files) {
  for_each_numbered(engines, [&](int engine, json::value simds) {
    for_each_numbered(simds, [&](int simd, json::value slots) {
      for_each_numbered(slots, [&](int slot, json::value waves) {
        for_each_numbered(waves, [&](int number, json::value entry) {
          const std::string name(entry.at(0).get_string().value());
          if (fs::path(name).filename() != name) fail("the wave file '{}' lies outside the folder", name);
          files.push_back({name, engine, static_cast<int>(bounded(simd, isa::kSimds)), slot, number});
        });
      });
    });
  });
}

Index read_index(json::object object) {
  Index index;
  bool has_version = false, has_engine_files = false;
  for (json::field field : object) {
    const std::string_view key = field.unescaped_key();
    has_version |= key == "version";
    has_engine_files |= key == "se_filenames";
    index.simulated |= key == kSimulatedKey;
    if (key == "wave_filenames" && !field.value().is_null()) add_wave_files(field.value(), index.files);
  }
  if (has_engine_files && !has_version) {
    fail(
        "this is rocprofv2's layout, which has neither addresses nor stall times; record the trace with "
        "rocprofv3 --att");
  }
  if (index.files.empty()) {
    fail(
        "it lists no waves; the traced compute unit ran none, so trace a larger grid or another "
        "--att-target-cu");
  }
  return index;
}

std::vector<CodeRow> read_rows(json::object object) {
  enum Column : std::uint8_t { text = 0, line = 2, source = 3, code_object = 4, address = 5 };
  std::vector<CodeRow> rows;
  for (json::array cells : object["code"]) {
    CodeRow& row = rows.emplace_back();
    int column = 0;
    for (json::value cell : cells) {
      if (column == text) row.text = cell.get_string().value();
      if (column == line) row.line = static_cast<int>(bounded(cell.get_int64(), kMaxLines));
      if (column == source) row.source = cell.get_string().value();
      if (column == code_object) row.code_object = cell.get_int64();
      if (column == address) row.address = bounded(cell.get_int64(), kMaxStamp);
      ++column;
    }
    if (column <= address) fail("row {} has no address; decode the trace with rocprofv3", rows.size() - 1);
  }
  return rows;
}

/// Finds instructions by the line numbers that waves give.
class Lines {
 public:
  explicit Lines(const std::vector<CodeRow>& rows) {
    // The decoder gives line 0 to what it cannot match. A comment may share its line with an instruction.
    instructions_.resize(std::ranges::max(rows, {}, &CodeRow::line).line + 1, kAbsent);
    instructions_[0] = kNone;
    for (const CodeRow& row : rows) {
      int& known = instructions_[row.line];
      if (known == kAbsent || known == kNone) {
        known = row.instruction;
      } else if (row.instruction != kNone) {
        known = kSeveral;
      }
    }
  }

  /// Returns -1 for a line without an instruction.
  int instruction_at(std::int64_t line) const {
    const int instruction = line < std::ssize(instructions_) ? instructions_[line] : kAbsent;
    if (instruction == kAbsent)
      fail("it names row {}, which {} lacks; the files are from different traces", line, kCodeFile);
    if (instruction == kSeveral)
      fail("it names row {}, and {} has several; trace one kernel at a time", line, kCodeFile);
    return instruction;
  }

 private:
  static constexpr int kNone = -1, kAbsent = -2, kSeveral = -3;

  std::vector<int> instructions_;
};

/// Returns how many records the decoder could not match to code.
int read_issues(json::array records, const Lines& lines, WaveRun& wave) {
  int unmatched = 0;
  for (json::array fields : records) {
    const auto [time, category, stall, duration, line] = read_numbers<5>(fields);
    const int instruction = lines.instruction_at(line);
    if (instruction < 0) {
      ++unmatched;
      continue;
    }
    const Record record{time, static_cast<Category>(category), stall, duration, line};
    const bool backdated = record.category == Category::immediate && !wave.issues.empty();
    wave.issues.push_back({.attempt = backdated ? 0 : time,
                           .issue = record.issue(),
                           .instruction = instruction,
                           .taken = record.category == Category::taken});
  }
  return unmatched;
}

void read_skips(json::array skips, const Lines& lines, WaveRun& wave) {
  for (json::array fields : skips) {
    const auto [before, line, iterations, cycles] = read_numbers<4>(fields);
    wave.skips.push_back({static_cast<std::int32_t>(bounded(before, std::ssize(wave.issues) + 1)),
                          static_cast<std::int32_t>(bounded(lines.instruction_at(line), INT32_MAX)),
                          iterations, cycles});
  }
}

/// Makes the stamps rise as a WaveRun promises, whatever was rounded or erased.
void order_stamps(WaveRun& wave) {
  for (std::size_t i = 0; i < wave.issues.size(); ++i) {
    Issue& issue = wave.issues[i];
    issue.issue = std::max(issue.issue, ready_at(wave, i));
    issue.attempt = std::clamp(issue.attempt, ready_at(wave, i), issue.issue);
  }
  wave.end = std::max(wave.end, ready_at(wave, wave.issues.size()));
}

int read_wave(json::object object, const Lines& lines, WaveRun& wave) {
  int unmatched = 0;
  for (json::field field : object["wave"].get_object()) {
    const std::string_view key = field.unescaped_key();
    if (key == "begin") wave.begin = bounded(field.value(), kMaxStamp);
    if (key == "end") wave.end = bounded(field.value(), kMaxStamp);
    if (key == "cu") wave.cu = static_cast<int>(bounded(field.value(), kMaxPlace));
    if (key == "instructions") unmatched = read_issues(field.value(), lines, wave);
    if (key == kSkipsKey) read_skips(field.value(), lines, wave);
  }
  if (wave.issues.empty())
    fail("the wave has no instructions; decode the trace again, with its code objects");
  order_stamps(wave);
  return unmatched;
}

void check_size(const fs::path& folder, const std::vector<WaveFile>& files) {
  std::uintmax_t bytes = 0;
  for (const WaveFile& file : files) {
    if (fs::is_regular_file(folder / file.name)) bytes += fs::file_size(folder / file.name);
  }
  if (bytes > kMaxTraceBytes) {
    fail("{}: the trace holds {} MiB, and the limit is {}; trace fewer shader engines or a smaller problem",
         folder.string(), bytes >> 20, kMaxTraceBytes >> 20);
  }
}

/// Reads the waves in order of engine and start, and puts `files` in the same order.
void read_waves(const fs::path& folder, const isa::Program& program, ThreadTrace& trace) {
  auto& files = trace.layout.files;
  const Lines lines(trace.layout.rows);
  std::vector<WaveRun> waves(files.size());
  std::vector<int> unmatched(files.size());
  std::vector<std::string> errors(files.size());  // so that the first is reported, whatever the threads do
  parallel_for(files.size(), [&](std::size_t i) {
    waves[i] = {.engine = files[i].engine, .simd = files[i].simd, .slot = files[i].slot};
    try {
      unmatched[i] = read_json(folder / files[i].name,
                               [&](json::object object) { return read_wave(object, lines, waves[i]); });
      infer_causes(program, waves[i]);
    } catch (const InputError& error) {
      errors[i] = error.what();
    }
  });
  for (const std::string& error : errors) {
    if (!error.empty()) throw InputError(error);
  }

  std::vector<std::size_t> order(files.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t i) { return std::pair(waves[i].engine, waves[i].begin); });
  std::vector<WaveFile> sorted;
  for (const std::size_t i : order) {
    sorted.push_back(std::move(files[i]));
    trace.run.waves.push_back(std::move(waves[i]));
  }
  files = std::move(sorted);
  if (const int count = std::reduce(unmatched.begin(), unmatched.end()); count > 0) {
    trace.run.assumptions.push_back(fmt::format("{} records match no instruction and were left out.", count));
  }
}

void note_cut_waves(const isa::Program& program, Run& run) {
  const auto cut = std::ranges::count_if(run.waves, [&](const WaveRun& wave) {
    return !program.instructions[wave.issues.back().instruction].has(isa::Trait::end);
  });
  if (cut > 0) {
    run.assumptions.push_back(
        fmt::format("The trace is cut: {} of {} waves stop before s_endpgm.", cut, run.waves.size()));
  }
}

bool holds_trace_files(const fs::path& folder) {
  return std::ranges::any_of(fs::directory_iterator(folder), [](const fs::directory_entry& entry) {
    return is_trace_file(entry.path().filename().native());
  });
}

/// rocprofv3 writes a folder for each dispatch, and users often name the one that holds them.
void check_is_trace(const fs::path& folder) {
  if (!fs::is_directory(folder) || holds_trace_files(folder)) return;
  std::vector<fs::path> inner;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (entry.filename().string().starts_with("ui_output")) inner.push_back(entry);
  }
  fail("{}: the folder is no thread trace; name one ui_output_* folder of rocprofv3 --att{}", folder.string(),
       inner.empty() ? "" : ", such as " + std::ranges::min(inner).string());
}

/// The comment above the entry names the kernel. A symbol of size 0 gets none.
std::string kernel_name(const std::vector<CodeRow>& rows, int entry) {
  const auto start = std::ranges::find(rows, entry, &CodeRow::instruction);
  for (auto below = start; below != rows.begin() && below->code_object == start->code_object; --below) {
    const std::string_view text = trim(below[-1].text);
    if (text.starts_with(';')) return std::string(trim(text.substr(1)));
  }
  return fmt::format("the kernel at {:#x}", start->address);
}

}  // namespace

bool is_simulated_trace(const fs::path& folder) {
  return fs::exists(folder / kIndexFile) && read_json(folder / kIndexFile, [](json::object object) {
           return object[kSimulatedKey].error() == simdjson::SUCCESS;
         });
}

ThreadTrace read_thread_trace(const fs::path& folder, std::optional<isa::Target> target) {
  check_is_trace(folder);
  Index index = read_json(folder / kIndexFile, read_index);
  check_size(folder, index.files);
  ThreadTrace trace{.run = {.measured = !index.simulated},
                    .layout = {read_json(folder / kCodeFile, read_rows), std::move(index.files)}};
  isa::Program program =
      at_place((folder / kCodeFile).string(), [&] { return decode_rows(trace.layout.rows, target); });
  read_waves(folder, program, trace);
  note_cut_waves(program, trace.run);
  program.entry = trace.run.waves.front().issues.front().instruction;
  program.name = kernel_name(trace.layout.rows, program.entry);
  program.file = (folder / kCodeFile).string();
  trace.run.program = std::make_shared<const isa::Program>(std::move(program));
  return trace;
}

}  // namespace wavesim::traces
