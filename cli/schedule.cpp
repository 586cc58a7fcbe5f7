#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/commands/schedule/reorder.h"
#include "workflows/commands/schedule/slots.h"
#include "workflows/results/results.h"

namespace wavesim::cli {

namespace {

using workflows::LoopTiming;
using workflows::SearchGain;

std::string_view idle_cause(traces::Cause cause) {
  return cause == traces::Cause::none ? "issuing other instructions" : traces::describe(cause);
}

/// The schedule that the search's result is explained against: the one that the libraries would ship, or else
/// the best rival.
const LoopTiming& reference_schedule(const SearchGain& gain) {
  const auto sia3 = std::ranges::find(gain.rivals, "sia3", &LoopTiming::schedule);
  return sia3 == gain.rivals.end() ? gain.rivals.front() : *sia3;
}

void print_gain(const SearchGain& gain) {
  const bool timed = gain.found.time_us > 0;
  Table table({"schedule", ">loop cycles", ">MFMA use", timed ? ">time (us)" : ""});
  const auto add = [&](const LoopTiming& timing) {
    table.add({timing.schedule, whole(timing.cycles_per_iteration), percent(timing.mfma_utilization),
               timed ? short_number(timing.time_us) : ""});
  };
  add(gain.found);
  std::ranges::for_each(gain.rivals, add);
  fmt::print("\nSimulated, after {} orders were tried:\n", whole(static_cast<double>(gain.evaluations)));
  table.print(2);

  const LoopTiming& before = reference_schedule(gain);
  traces::Breakdown either = before.mfma_idle;
  either += gain.found.mfma_idle;
  Table causes({"idle cycles, by cause", ">" + before.schedule, ">" + gain.found.schedule, ">change"});
  for (const traces::Cause cause : either.ranked()) {
    if (either[cause] < 1) continue;
    const double was = std::round(before.mfma_idle[cause]);
    const double is = std::round(gain.found.mfma_idle[cause]);
    causes.add({std::string(idle_cause(cause)), whole(was), whole(is), fmt::format("{:+.0f}", is - was)});
  }
  fmt::print("\n");
  causes.print(2);
}

void print_slots(const std::vector<workflows::Slot>& slots) {
  Table table({">slot", "after", ">idle", "cause", "work"});
  for (const workflows::Slot& slot : slots) {
    const bool idles = slot.idle_cycles >= 0.5;
    if (slot.work.empty() && !idles) continue;
    table.add({slot.number < 0 ? "top" : std::to_string(slot.number), slot.mfma,
               idles ? whole(slot.idle_cycles) : "", idles ? std::string(name(slot.cause)) : "",
               join(slot.work, ", ")});
  }
  fmt::print("\n");
  table.print();
}

void show_config(const Arguments& arguments) {
  warn_if_given(arguments, {"--iterations", "--groups-per-cu", "--loop"}, "on a config's schedule");
  const workflows::ScheduleView view =
      workflows::show_schedule(input_request(arguments, arguments.inputs[0]));
  const workflows::Simulation& simulation = view.simulation;
  print_warnings(simulation.input.warnings);
  if (!arguments.output.empty()) write_file(arguments.output, view.saved_config);
  if (arguments.json) return print_json(workflows::schedule_json(view));

  fmt::print("{} on {}\n", title_of(simulation.input), simulation.input.device.name());
  print_field("schedule", view.slots.empty() ? "none: this kernel has no pipelined loop" : view.policy);
  if (const auto& loop = simulation.profile.loop) {
    print_field("main loop", fmt::format("{} cycles an iteration, MFMA use {} (simulated)",
                                         whole(loop->cycles_per_iteration), percent(loop->mfma_utilization)));
  }
  if (!view.slots.empty()) print_slots(view.slots);
  if (const SearchGain* gain = search_gain(simulation.input)) print_gain(*gain);
}

void print_side_by_side(const workflows::Reordering& result) {
  constexpr std::size_t kWidth = 58;
  Table table({"before", "after"});
  const auto cell = [](const std::vector<std::string>& lines, std::size_t i) {
    return i < lines.size() ? clipped(lines[i], kWidth) : "";
  };
  for (std::size_t i = 0; i < std::max(result.before.size(), result.after.size()); ++i) {
    table.add({cell(result.before, i), cell(result.after, i)});
  }
  fmt::print("\n");
  table.print(2);
}

std::string outcome_of(const workflows::Reordering& result) {
  const double before = result.gain.rivals.front().cycles_per_iteration;
  if (result.improved) {
    return percent(1 - result.gain.found.cycles_per_iteration / before) +
           " fewer cycles in the loop; the new file assembles, adds no finding to check, "
           "and computes the same values in the executor";
  }
  if (!result.refusal.empty())
    return "nothing gained: the faster orders failed their proof, so the file is unchanged";
  return fmt::format(
      "nothing gained: no order beats the original's {} cycles an iteration (simulated), "
      "so the file is unchanged",
      whole(before));
}

std::string describe_kept_nops(const std::vector<int>& lines) {
  constexpr std::size_t kShown = 12;
  if (lines.size() == 1)
    return fmt::format("no known rule explains the nop at line {}, so it keeps its distance", lines[0]);
  std::vector<std::string> shown;
  for (const int line : std::span(lines).first(std::min(kShown, lines.size())))
    shown.push_back(std::to_string(line));
  return fmt::format("no known rule explains the nops at lines {}{}, so each keeps its distance",
                     join(shown, ", "),
                     lines.size() > kShown ? fmt::format(" and {} more", lines.size() - kShown) : "");
}

void reorder_assembly(const Arguments& arguments) {
  const workflows::Reordering result =
      workflows::reorder(input_request(arguments, arguments.inputs[0]), simulate_options(arguments));
  if (!arguments.output.empty()) write_file(arguments.output, result.text);
  if (arguments.json) return print_json(workflows::reordering_json(result));

  fmt::print("{} on {}, main loop at lines {} to {}\n", clipped(result.title, 100), result.device,
             result.first_line, result.last_line);
  if (result.improved) {
    print_side_by_side(result);
    print_gain(result.gain);
    fmt::print("\n");
  }
  print_field("result", outcome_of(result));
  if (!result.improved && !result.refusal.empty()) print_field("cause", result.refusal);
  if (!result.kept_nops.empty()) print_field("kept", describe_kept_nops(result.kept_nops));
  print_fields("unchecked", result.unchecked);
  print_fields("assumed", result.assumptions);
}

}  // namespace

int run_schedule(const Arguments& arguments) {
  if (workflows::kind_of(arguments.inputs[0]) == workflows::InputKind::code) {
    reorder_assembly(arguments);
  } else {
    show_config(arguments);
  }
  return 0;
}

}  // namespace wavesim::cli
