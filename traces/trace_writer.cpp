#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <tuple>

#include "isa/text/text.h"
#include "support/error.h"
#include "support/files.h"
#include "support/json.h"
#include "support/parallel.h"
#include "traces/activity.h"
#include "traces/trace_format.h"

namespace wavesim::traces {
namespace {

namespace fs = std::filesystem;
using isa::Trait;
using isa::Unit;

constexpr std::string_view kLayoutVersion = "3.0.0";

/// The states of a wave, as its "timeline" numbers them.
enum class State : std::uint8_t { idle = 1, executing, waiting, stalled };

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// The instruction's text as a disassembler prints it: a direct branch has its distance in dwords, as 16
/// bits.
std::string row_text(const isa::Program& program, const isa::Instruction& instruction) {
  std::string text = to_text(instruction, program.target);
  if (instruction.target == isa::Instruction::kNoTarget || instruction.has(Trait::indirect)) return text;
  const std::int64_t distance = std::int64_t{program.instructions[instruction.target].address} -
                                instruction.address - instruction.bytes;
  return text.substr(0, text.rfind('L')) + std::to_string(static_cast<std::uint16_t>(distance / 4));
}

std::vector<CodeRow> list_rows(const isa::Program& program) {
  std::vector<CodeRow> rows = {{.text = "; " + program.name}};
  for (int i = 0; i < std::ssize(program.instructions); ++i) {
    const isa::Instruction& instruction = program.instructions[i];
    rows.push_back(
        {row_text(program, instruction), program.origins[i].source, 0, instruction.address, i, i + 1});
  }
  return rows;
}

/// The file of each wave. `known` holds the files of the trace that the run replays, if any.
std::vector<WaveFile> name_files(const Run& run, std::vector<WaveFile> known) {
  using Slot = std::tuple<int, int, int>;
  std::map<Slot, std::vector<WaveFile>> unused;  // the next is at the back
  std::ranges::sort(known, std::greater{}, &WaveFile::number);
  for (WaveFile& file : known) unused[{file.engine, file.simd, file.slot}].push_back(std::move(file));

  std::vector<std::size_t> order(run.waves.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return run.waves[i].begin; });
  std::map<Slot, int> next_number;
  std::vector<WaveFile> files(run.waves.size());
  for (const std::size_t i : order) {
    const WaveRun& wave = run.waves[i];
    const Slot slot = {wave.engine, wave.simd, wave.slot};
    int& number = next_number[slot];
    if (auto& names = unused[slot]; names.empty()) {
      files[i] = {fmt::format("se{}_sm{}_sl{}_wv{}.json", wave.engine, wave.simd, wave.slot, number),
                  wave.engine, wave.simd, wave.slot, number};
    } else {
      files[i] = std::move(names.back());
      names.pop_back();
    }
    number = files[i].number + 1;
  }
  return files;
}

Category category_of(const isa::Instruction& instruction, bool taken) {
  switch (instruction.unit()) {
    case Unit::salu:
      return Category::salu;
    case Unit::smem:
      return Category::smem;
    case Unit::valu:
    case Unit::mfma:
      return Category::valu;
    case Unit::lds:
      return Category::lds;
    case Unit::vmem:
      return instruction.has(Trait::buffer) ? Category::vmem : Category::flat;
    case Unit::branch:
      return taken ? Category::taken : Category::not_taken;
    case Unit::internal:
      break;
  }
  return instruction.has(Trait::end) ? Category::message : Category::immediate;
}

/// The last four columns of a row of code.json.
struct RowTotals {
  std::int64_t hits = 0, latency = 0, stall = 0, idle = 0;
};

class TraceWriter {
 public:
  TraceWriter(const Run& run, const TraceLayout* layout)
      : run_(run),
        rows_(layout != nullptr ? layout->rows : list_rows(*run.program)),
        files_(name_files(run, layout != nullptr ? layout->files : std::vector<WaveFile>{})),
        line_of_(run.program->instructions.size()) {
    for (const CodeRow& row : rows_) {
      if (row.instruction >= 0) line_of_[row.instruction] = row.line;
    }
  }

  void write(const fs::path& folder) const {
    parallel_for(files_.size(), [&](std::size_t i) { write_file(folder / files_[i].name, wave_text(i)); });
    write_file(folder / kCodeFile, dump(code()));
    write_file(folder / kOccupancyFile, dump(occupancy()));
    write_file(folder / kIndexFile, dump(index()));
  }

 private:
  Record record(const WaveRun& wave, std::size_t index) const {
    const Issue& issue = wave.issues[index];
    const Category category = category_of(run_.program->instructions[issue.instruction], issue.taken);
    const int line = line_of_[issue.instruction];
    const Cycle done = issue.issue + kSlot;
    if (category == Category::immediate) {
      const Cycle time = index == 0 ? issue.attempt : ready_at(wave, index);
      return {time, category, done - time, done - time, line};
    }
    const Cycle end = category == Category::message ? std::max(done, wave.end) : done;
    return {issue.attempt, category, issue.issue - issue.attempt, end - issue.attempt, line};
  }

  std::string records_text(const WaveRun& wave) const {
    fmt::memory_buffer text;
    for (std::size_t i = 0; i < wave.issues.size(); ++i) {
      const Record one = record(wave, i);
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{}[{},{},{},{},{}]"), i == 0 ? "" : ",", one.time,
                     static_cast<int>(one.category), one.stall, one.duration, one.line);
    }
    return to_string(text);
  }

  std::string timeline_text(const WaveRun& wave) const {
    std::vector<std::array<Cycle, 2>> runs;
    const auto add = [&](State state, Cycle cycles) {
      if (cycles <= 0) return;
      if (runs.empty() || runs.back()[0] != static_cast<Cycle>(state))
        runs.push_back({static_cast<Cycle>(state), 0});
      runs.back()[1] += cycles;
    };
    for (std::size_t i = 0; i < wave.issues.size(); ++i) {
      const Record one = record(wave, i);
      add(State::idle, one.time - ready_at(wave, i));
      add(one.category == Category::immediate ? State::waiting : State::stalled, one.stall);
      add(State::executing, one.duration - one.stall);
    }
    fmt::memory_buffer text;
    for (const auto& [state, cycles] : runs) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{}[{},{}]"), text.size() == 0 ? "" : ",", state,
                     cycles);
    }
    return to_string(text);
  }

  /// For each wait that ran, the rows that it covered.
  std::string waits_text(const WaveRun& wave) const {
    const auto waits = covering_waits(*run_.program, wave);
    std::map<std::int32_t, std::string> covered;
    for (std::size_t i = 0; i < waits.size(); ++i) {
      if (waits[i] < 0) continue;
      std::string& list = covered[waits[i]];
      list +=
          fmt::format(FMT_COMPILE("{}[{},0]"), list.empty() ? "" : ",", line_of_[wave.issues[i].instruction]);
    }
    std::string text;
    for (const auto& [wait, list] : covered) {
      text +=
          fmt::format("{}[{},[{}]]", text.empty() ? "" : ",", line_of_[wave.issues[wait].instruction], list);
    }
    return text;
  }

  std::string skips_text(const WaveRun& wave) const {
    Json skips;
    for (const Skip& skip : wave.skips)
      skips.push_back({skip.before_issue, line_of_[skip.header], skip.iterations, skip.cycles});
    return skips.empty() ? "" : fmt::format(R"(,"{}":{})", kSkipsKey, dump(skips));
  }

  std::string wave_text(std::size_t number) const {
    const WaveRun& wave = run_.waves[number];
    return fmt::format(
        R"({{"duration":{0},"name":"SE{1}","num_insts":{2},"num_stitched":{2},"wave":{{"begin":{3},"cu":{4},)"
        R"("end":{5},"id":{6},"instructions":[{7}],"simd":{8},"slot":{9},"timeline":[{10}],"waitcnt":[{11}]{12}}}}})",
        wave.end - wave.begin, wave.engine, wave.issues.size(), wave.begin, wave.cu, wave.end,
        files_[number].number, records_text(wave), wave.simd, wave.slot, timeline_text(wave),
        waits_text(wave), skips_text(wave));
  }

  Json code() const {
    std::vector<RowTotals> totals(line_of_.size());  // by instruction
    for (const WaveRun& wave : run_.waves) {
      for (std::size_t i = 0; i < wave.issues.size(); ++i) {
        const Record one = record(wave, i);
        RowTotals& total = totals[wave.issues[i].instruction];
        ++total.hits;
        total.latency += one.duration;
        total.stall += one.stall;
        total.idle += one.time - ready_at(wave, i);
      }
    }
    Json rows = Json::array();
    for (const CodeRow& row : rows_) {
      const auto [hits, latency, stall, idle] = row.instruction < 0 ? RowTotals{} : totals[row.instruction];
      rows.push_back(
          {row.text, 0, row.line, row.source, row.code_object, row.address, hits, latency, stall, idle});
    }
    return {{"code", std::move(rows)},
            {"header", "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle"},
            {"version", kLayoutVersion}};
  }

  Json occupancy() const {
    constexpr Cycle kKernel = 1;
    std::map<int, std::vector<std::array<Cycle, 6>>> events;
    for (const WaveRun& wave : run_.waves) {
      events[wave.engine].push_back({wave.begin, wave.cu, wave.simd, wave.slot, 1, kKernel});
      events[wave.engine].push_back({wave.end, wave.cu, wave.simd, wave.slot, 0, kKernel});
    }
    Json json;
    for (auto& [engine, list] : events) {
      std::ranges::sort(list);
      json[std::to_string(engine)] = list;
    }
    json["dispatches"] = {{"0", "0 / 0x0"}, {std::to_string(kKernel), run_.program->name}};
    json["version"] = kLayoutVersion;
    return json;
  }

  Json index() const {
    Json json = {{"counter_names", Json::array()},
                 {"gfxip", 9},
                 {"gfxv", "vega"},
                 {"global_begin_time", 0},
                 {"version", kLayoutVersion},
                 {"wave_filenames", Json::object()}};
    if (!run_.measured) json[std::string(kSimulatedKey)] = "wavesim";
    for (std::size_t i = 0; i < files_.size(); ++i) {
      const WaveFile& file = files_[i];
      Json* entry = &json["wave_filenames"];
      for (const int key : {file.engine, file.simd, file.slot, file.number})
        entry = &(*entry)[std::to_string(key)];
      *entry = {file.name, run_.waves[i].begin, run_.waves[i].end};
    }
    return json;
  }

  const Run& run_;
  std::vector<CodeRow> rows_;
  std::vector<WaveFile> files_;  ///< by wave
  std::vector<int> line_of_;     ///< by instruction
};

/// Only what can be made again may be replaced: never a measurement, nor a file that the user added.
bool is_replaceable(const fs::path& folder) {
  if (!fs::is_directory(folder)) return false;
  const auto is_of_trace = [](const fs::directory_entry& entry) {
    return is_trace_file(entry.path().filename().native());
  };
  return fs::is_empty(folder) ||
         (std::ranges::all_of(fs::directory_iterator(folder), is_of_trace) && is_simulated_trace(folder));
}

}  // namespace

void write_thread_trace(const fs::path& folder, const Run& run, const TraceLayout* layout) {
  try {
    fs::path place = fs::weakly_canonical(fs::absolute(folder));
    if (!place.has_filename()) place = place.parent_path();
    if (fs::exists(place) && !is_replaceable(place)) {
      fail("{}: it exists and holds more than a simulated trace; name a new or empty folder",
           folder.string());
    }
    fs::create_directories(place.parent_path());
    const TempDir scratch(place.parent_path());
    const fs::path fresh = scratch.path() / "new";
    fs::create_directory(fresh);
    TraceWriter(run, layout).write(fresh);
    if (fs::exists(place)) fs::rename(place, scratch.path() / "old");
    fs::rename(fresh, place);
  } catch (const fs::filesystem_error& error) {
    fail("{}: cannot write the trace: {}; check the path, the free space and the permissions",
         folder.string(), error.code().message());
  }
}

}  // namespace wavesim::traces
