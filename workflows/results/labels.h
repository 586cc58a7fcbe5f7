// Names and short texts that a result's JSON and its printed report share.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "isa/program.h"

namespace wavesim::workflows {

struct Build;
struct Case;
struct SweepPoint;
struct TightWait;

std::string instruction_text(const isa::Program& program, int index);
/// The row of an instruction in the listing of a thread trace.
int trace_row(const isa::Program& program, int index);
/// The instruction that could replace the wait.
std::string loosest_wait_text(const TightWait& wait, isa::Target target);

/// The shape of a generated kernel and the options that are switched on: "tile 256x256x64, waves 2x2, ...".
std::string kernel_summary(const Build& built);
/// The text of a config on one line, as a table's cell holds it.
std::string config_line(std::string_view config);

/// Describes a row's problem. Empty if the row states none.
std::string problem_label(const Case& entry);

/// One column of a sweep, at one point.
struct SweepFigure {
  const char* name;
  std::optional<double> value;
  bool is_share = false;
};

std::array<SweepFigure, 5> figures_of(const SweepPoint& point);

}  // namespace wavesim::workflows
