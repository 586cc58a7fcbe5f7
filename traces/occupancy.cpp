// A thread trace's occupancy.json: when each wave of the traced shader engines started and ended.

#include <algorithm>
#include <map>
#include <tuple>

#include "traces/trace_format.h"
#include "traces/trace_json.h"

namespace wavesim::traces {
namespace {

/// The waves of a workgroup start a few slots apart.
constexpr Cycle kLaunchGap = 32;

/// A wave takes or leaves a slot.
struct Event {
  Cycle time = 0;
  std::int64_t cu = 0, simd = 0, slot = 0;
  bool starts = false;
  std::int64_t kernel = 0;
};

/// Early versions of rocprofiler-sdk write an event as one number, with time in steps of 8 cycles.
Event unpack(std::uint64_t word) {
  const auto take = [&](int bits) {
    const std::uint64_t field = word & ((std::uint64_t{1} << bits) - 1);
    word >>= bits;
    return static_cast<std::int64_t>(field);
  };
  Event event;
  event.kernel = take(12);
  event.simd = take(2);
  event.slot = take(4);
  event.starts = take(1) != 0;
  event.cu = take(4);
  event.time = 8 * take(41);
  return event;
}

Event read_event(json::value value) {
  if (value.type() != json::json_type::array) return unpack(value.get_uint64());
  const auto [time, cu, simd, slot, starts, kernel] = read_numbers<6>(value);
  return {time, cu, simd, slot, starts != 0, kernel};
}

/// A wave's stay in a slot.
struct Stay {
  int engine = 0;
  std::int64_t cu = 0;
  Cycle begin = 0, end = 0;
  std::int64_t kernel = 0;
};

std::vector<Stay> read_stays(json::object engines) {
  std::vector<Stay> stays;
  for_each_numbered(engines, [&](int engine, json::array events) {
    std::map<std::array<std::int64_t, 3>, Event> starts;  // by place
    for (json::value value : events) {
      const Event event = read_event(value);
      const std::array place = {event.cu, event.simd, event.slot};
      if (event.starts) {
        starts[place] = event;
      } else if (const auto start = starts.extract(place); start && start.mapped().time <= event.time) {
        stays.push_back({engine, event.cu, start.mapped().time, event.time, start.mapped().kernel});
      }
    }
  });
  return stays;
}

/// Other kernels can show up at either end of the record; the traced one is that which ran longest.
void keep_traced_kernel(std::vector<Stay>& stays) {
  std::map<std::int64_t, double> cycles;
  for (const Stay& stay : stays) cycles[stay.kernel] += static_cast<double>(stay.end - stay.begin);
  const auto longest = std::ranges::max_element(cycles, {}, [](const auto& entry) { return entry.second; });
  std::erase_if(stays, [&](const Stay& stay) { return stay.kernel != longest->first; });
}

/// Each engine counts time from an origin of its own.
void start_engines_at_zero(std::vector<Stay>& stays) {
  std::ranges::sort(stays, {}, &Stay::begin);
  std::map<int, Cycle> origins;
  for (Stay& stay : stays) {
    const Cycle origin = origins.try_emplace(stay.engine, stay.begin).first->second;
    stay.begin -= origin;
    stay.end -= origin;
  }
}

}  // namespace

std::vector<WorkgroupSpan> read_occupancy(const std::filesystem::path& folder) {
  if (!std::filesystem::exists(folder / kOccupancyFile)) return {};
  std::vector<Stay> stays = read_json(folder / kOccupancyFile, read_stays);
  keep_traced_kernel(stays);
  start_engines_at_zero(stays);
  std::ranges::sort(stays, {}, [](const Stay& stay) { return std::tie(stay.engine, stay.cu, stay.begin); });

  std::vector<WorkgroupSpan> spans;
  int cu = -1;
  for (std::size_t i = 0; i < stays.size(); ++i) {
    const Stay& stay = stays[i];
    const bool new_cu = i == 0 || stay.engine != stays[i - 1].engine || stay.cu != stays[i - 1].cu;
    if (new_cu) ++cu;
    if (new_cu || stay.begin - stays[i - 1].begin > kLaunchGap)
      spans.push_back({std::ssize(spans), cu, stay.begin});
    spans.back().end = std::max(spans.back().end, stay.end);
  }
  return spans;
}

}  // namespace wavesim::traces
