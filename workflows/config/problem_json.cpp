#include "workflows/config/problem_json.h"

#include <nlohmann/json.hpp>

#include "support/error.h"

namespace wavesim::workflows {

using namespace models;

Conditions read_conditions(JsonReader reader) {
  Conditions conditions;
  if (const auto value = reader.find("timer")) {
    conditions.timer = static_cast<Conditions::Timer>(value->choice(kTimerNames));
  }
  if (const auto value = reader.find("cache")) conditions.rotating = value->choice(kCacheNames) == 1;
  if (const auto value = reader.find("init")) conditions.zero_data = value->choice(kInitNames) == 1;
  if (const auto value = reader.find("clock_mhz")) {
    conditions.clock_mhz = value->number();
    if (conditions.clock_mhz < kLeastClockMhz || conditions.clock_mhz > kMostClockMhz) {
      value->reject(fmt::format("expected from {} to {} MHz", kLeastClockMhz, kMostClockMhz));
    }
  }
  reader.finish();
  return conditions;
}

Json to_json(const Conditions& conditions) {
  Json json = Json::object();
  if (conditions.timer != Conditions::Timer::loop)
    json["timer"] = kTimerNames[static_cast<int>(conditions.timer)];
  if (conditions.rotating) json["cache"] = kCacheNames[1];
  if (conditions.zero_data) json["init"] = kInitNames[1];
  if (conditions.clock_mhz) json["clock_mhz"] = *conditions.clock_mhz;
  return json;
}

}  // namespace wavesim::workflows
