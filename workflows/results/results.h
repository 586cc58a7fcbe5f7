// The result of each command as the text of a JSON object, exactly as `--json` prints it. The first key is
// the format's `version`. The result types are only declared here, so that this header costs nothing to
// include.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wavesim::workflows {

struct Advice;
struct CalibrationResult;
struct Case;
struct Check;
struct Comparison;
struct Emitted;
struct Measured;
struct Prediction;
struct Reordering;
struct SavedTuning;
struct ScheduleView;
struct Simulation;
struct Sweep;
struct TraceComparison;
struct ViewedRun;

// simulate
std::string simulation_json(const Simulation& simulation, const std::optional<Advice>& advice);
std::string sweep_json(const Sweep& sweep);
/// There is one prediction for each row, as `predict` gives them.
std::string predictions_json(const std::vector<Case>& rows,
                             const std::vector<std::optional<Prediction>>& predictions);
std::string kernel_names_json(const std::vector<std::string>& names);

// check and view
std::string check_json(const Check& check);
/// `page` is the file that the runs were written to.
std::string view_json(const std::vector<ViewedRun>& runs, const std::string& page);

// schedule and tune
std::string schedule_json(const ScheduleView& view);
std::string reordering_json(const Reordering& reordering);
std::string tuning_json(const SavedTuning& saved);
std::string table_tuning_json(const std::vector<Case>& rows, const std::vector<SavedTuning>& tunings);

// compare and calibrate
std::string comparison_json(const Comparison& comparison);
std::string trace_comparison_json(const TraceComparison& comparison);
std::string calibration_json(const CalibrationResult& result);

// emit, measure and devices
std::string emitted_json(const Emitted& emitted);
std::string measurements_json(const std::vector<Measured>& results);
/// Lists the built-in devices.
std::string devices_json();

}  // namespace wavesim::workflows
