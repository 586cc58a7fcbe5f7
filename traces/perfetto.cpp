// Perfetto rounds times to nanoseconds, colours a slice by its name, and wants the slices of a track to nest.
// So a cycle is a whole microsecond, slices are named by opcode or cause, and loads in flight are async.

#include "traces/perfetto.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "isa/text/text.h"
#include "support/json.h"
#include "traces/activity.h"
#include "traces/excerpt.h"

namespace wavesim::traces {
namespace {

/// About 200 MB of JSON, past which Perfetto's web page struggles.
constexpr std::int64_t kMaxIssues = 750'000;
constexpr int kMatrixTrack = 1;
constexpr int kFirstSlotTrack = 2;

std::string quote(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Each SIMD is a process, and its matrix core and wave slots are the threads.
class Exporter {
 public:
  explicit Exporter(const Run& run) : run_(run), excerpt_(excerpt(run, kMaxIssues)) {
    const isa::Program& program = *run.program;
    for (std::size_t i = 0; i < program.instructions.size(); ++i) {
      arguments_.push_back(fmt::format(R"({{"text":{},"line":{},"source":{}}})",
                                       quote(to_text(program.instructions[i], program.target)),
                                       program.origins[i].line, quote(program.origins[i].source)));
    }
  }

  std::string finish() && {
    for (const SimdActivity& simd : simd_activity(run_)) add_simd(simd);
    if (!excerpt_.cut.empty()) add(R"("ph":"i","s":"g","ts":0,"name":{})", quote(excerpt_.cut));
    return fmt::format("{{\"otherData\":{{\"kernel\":{},\"origin\":\"{}\"}},\"traceEvents\":[{}\n]}}\n",
                       quote(run_.program->name), origin(), std::string_view(text_.data(), text_.size()));
  }

 private:
  std::string_view origin() const { return run_.measured ? "measured" : "simulated"; }
  const std::string& opcode(const Issue& issue) const {
    return run_.program->instructions[issue.instruction].opcode->name;
  }

  template <typename... Args>
  void add(fmt::format_string<Args...> fields, Args&&... args) {
    text_.append(std::string_view(text_.size() == 0 ? "\n{" : ",\n{"));
    fmt::format_to(fmt::appender(text_), fields, std::forward<Args>(args)...);
    fmt::format_to(fmt::appender(text_), R"(,"pid":{},"tid":{}}})", process_, track_);
  }

  void add_name(std::string_view of, const std::string& name) {
    add(R"("ph":"M","name":"{}_name","args":{{"name":"{}"}})", of, name);
  }

  void add_slice(std::string_view category, std::string_view name, Cycle begin, Cycle end,
                 std::string_view arguments = "{}") {
    if (end <= begin) return;
    add(R"("ph":"X","cat":"{}","name":"{}","ts":{},"dur":{},"args":{})", category, name, begin, end - begin,
        arguments);
  }

  void add_simd(const SimdActivity& simd) {
    const WaveRun& first = run_.waves[simd.waves.front()];
    ++process_;
    track_ = kMatrixTrack;
    add_name("process", fmt::format("SE {} CU {} SIMD {} ({}; 1 us is 1 cycle)", first.engine, first.cu,
                                    first.simd, origin()));
    add_name("thread", "matrix core");
    for (const MatrixSpan& span : simd.matrix) {
      const auto [zero, kept] = excerpt_.waves[span.wave];
      if (span.issue >= kept) continue;
      add_slice("mfma", opcode(run_.waves[span.wave].issues[span.issue]), span.begin - zero, span.end - zero);
    }
    std::set<int> named;
    for (const int wave : simd.waves) {
      const int slot = run_.waves[wave].slot;
      track_ = kFirstSlotTrack + slot;
      if (named.insert(slot).second) add_name("thread", fmt::format("wave slot {}", slot));
      add_wave(wave);
    }
  }

  void add_wave(int number) {
    const WaveRun& wave = run_.waves[number];
    const auto [zero, kept] = excerpt_.waves[number];
    const auto flights = flight_cycles(*run_.program, wave);
    for (int i = 0; i < kept; ++i) {
      const Issue& issue = wave.issues[i];
      const Cycle at = issue.issue - zero;
      add_slice("stall", name(issue.idle), ready_at(wave, i) - zero, issue.attempt - zero);
      add_slice("stall", name(issue.stall), issue.attempt - zero, at);
      add_slice("issue", opcode(issue), at, at + kSlot, arguments_[issue.instruction]);
      if (flights[i] > 0) add_pair("b", "e", "in flight", opcode(issue), at, at + flights[i]);
      if (issue.waited_for >= 0)
        add_pair("s", "f", "wait", "waited for", wave.issues[issue.waited_for].issue - zero, at);
    }
    for (const Skip& skip : wave.skips) {
      if (skip.before_issue >= kept) continue;
      add(R"("ph":"i","s":"t","ts":{},"name":"{} iterations fast-forwarded, {} cycles")",
          ready_at(wave, skip.before_issue) - zero, skip.iterations, skip.cycles);
    }
  }

  /// Two events that an id joins: the ends of an async slice, or of an arrow.
  void add_pair(std::string_view start, std::string_view stop, std::string_view category,
                std::string_view name, Cycle begin, Cycle end) {
    ++last_id_;
    add(R"("ph":"{}","cat":"{}","name":"{}","id":{},"ts":{})", start, category, name, last_id_, begin);
    add(R"("ph":"{}","bp":"e","cat":"{}","name":"{}","id":{},"ts":{})", stop, category, name, last_id_, end);
  }

  const Run& run_;
  Excerpt excerpt_;
  std::vector<std::string> arguments_;  ///< by instruction
  fmt::memory_buffer text_;
  int process_ = 0, track_ = 0;
  std::int64_t last_id_ = 0;
};

}  // namespace

std::string to_perfetto(const Run& run) { return Exporter(run).finish(); }

}  // namespace wavesim::traces
