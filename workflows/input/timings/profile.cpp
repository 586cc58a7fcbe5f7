// rocprof's CSV files, of all three generations: kernel traces, counter collections and statistics.

#include <algorithm>
#include <map>
#include <set>

#include "support/error.h"
#include "support/integers.h"
#include "support/text.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

constexpr double kNanosecondsPerMicrosecond = 1e3;
/// Counts stop here, short of overflow.
constexpr std::int64_t kMostCounted = std::int64_t{1} << 62;

std::string kernel_of(const Cells& cells) {
  std::string kernel = cells.text({"Kernel_Name", "Name"});
  for (const std::string_view suffix : {" [clone .kd]", " (.kd)", ".kd"}) {
    if (kernel.ends_with(suffix)) kernel.erase(kernel.rfind(suffix));
  }
  return kernel;
}

/// rocprof counts a grid in work-items, along each axis or in all.
std::optional<std::int64_t> workgroups_of(const Cells& cells) {
  const auto along = [&](Aliases grid, Aliases workgroup) {
    const auto size = cells.count(workgroup);
    return size > 0 ? static_cast<double>(ceil_div(cells.count(grid).value_or(0), *size)) : 0;
  };
  const double workgroups =
      along({"Grid_Size", "grd", "Grid_Size_X"}, {"Workgroup_Size", "wgr", "Workgroup_Size_X"}) *
      std::max(1.0, along({"Grid_Size_Y"}, {"Workgroup_Size_Y"})) *
      std::max(1.0, along({"Grid_Size_Z"}, {"Workgroup_Size_Z"}));
  if (workgroups < 1 || workgroups > static_cast<double>(kMostCounted)) return std::nullopt;
  return static_cast<std::int64_t>(workgroups);
}

double duration_of(const Cells& cells) {
  if (const auto nanoseconds = cells.positive({"AverageNs", "DurationNs"})) {
    return *nanoseconds / kNanosecondsPerMicrosecond;
  }
  const std::string& begin = cells.text({"Start_Timestamp", "BeginNs"});
  const std::string& end = cells.text({"End_Timestamp", "EndNs"});
  if (begin.empty() || end.empty()) fail("has no timestamps; profile again with --kernel-trace");
  const auto first = parse_integer(begin);
  const auto last = parse_integer(end);
  if (!first || !last || *first < 0 || *last <= *first) {
    fail("the timestamps {} and {} give no duration; a spreadsheet rounds them, so use rocprof's own file",
         begin.substr(0, 30), end.substr(0, 30));
  }
  return static_cast<double>(*last - *first) / kNanosecondsPerMicrosecond;
}

void read_dispatch(const Cells& cells, Timing& row) {
  row.kernel = kernel_of(cells);
  row.conditions.timer = models::Conditions::Timer::kernel;
  row.workgroups = workgroups_of(cells);
  row.calls = cells.count({"Calls"}).value_or(1);
  row.time_us = duration_of(cells);
  const auto id = cells.count({"Dispatch_Id", "Index"});
  if (id) row.dispatches.push_back({*id, *row.time_us});
}

void merge(Timing& group, const Timing& row) {
  group.calls = std::min(group.calls + row.calls, kMostCounted);
  if (!group.time_us || !row.time_us || group.calls == 0) return;
  const double share = static_cast<double>(row.calls) / static_cast<double>(group.calls);
  *group.time_us += share * (*row.time_us - *group.time_us);
  group.dispatches.insert(group.dispatches.end(), row.dispatches.begin(), row.dispatches.end());
}

/// Gathers dispatches into a row for each kernel and grid.
class Groups {
 public:
  void add(const Sheet& sheet) {
    // Each run numbers its dispatches anew, and a counter collection has a line for each counter of one.
    const std::int64_t first_id = next_id_;
    const bool has_counters = sheet.columns.has("Counter_Name");
    std::set<std::pair<std::string, std::string>> seen;
    for_each_record(sheet, [&](const Cells& cells) {
      if (has_counters && !seen.emplace(cells.text({"Process_Id"}), cells.text({"Dispatch_Id"})).second)
        return;
      Timing row = read_record(cells, read_dispatch);
      for (Dispatch& dispatch : row.dispatches) {
        dispatch.id = std::min(dispatch.id + first_id, kMostCounted);
        next_id_ = std::max(next_id_, dispatch.id + 1);
      }
      add(std::move(row));
    });
  }

  std::vector<Timing> finish() && { return std::move(rows_); }

 private:
  void add(Timing row) {
    const auto [group, is_new] =
        row_of_.try_emplace({row.kernel, row.workgroups, row.fault.empty()}, rows_.size());
    if (is_new) {
      rows_.push_back(std::move(row));
    } else {
      merge(rows_[group->second], row);
    }
  }

  std::vector<Timing> rows_;
  std::map<std::tuple<std::string, std::optional<std::int64_t>, bool>, std::size_t> row_of_;
  std::int64_t next_id_ = 0;
};

}  // namespace

bool is_profile_header(const Columns& columns) {
  return columns.has("Kernel_Name") || (columns.has("Name") && columns.has("AverageNs"));
}

std::vector<Timing> read_profile(std::span<const Sheet> sheets) {
  Groups groups;
  for (const Sheet& sheet : sheets) groups.add(sheet);
  return std::move(groups).finish();
}

}  // namespace wavesim::timings
