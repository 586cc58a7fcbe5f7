// A table of launches: a JSON object on each line, with a config and the time that was measured for it.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/json.h"
#include "support/text.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

void read_launch(std::string_view line, Timing& row) {
  const Json document = parse_json(line);
  JsonReader reader(document);
  const auto text = [&](std::string_view key) {
    const std::optional<JsonReader> member = reader.find(key);
    return member ? member->string() : "";
  };
  const auto positive = [&](std::string_view key) -> std::optional<double> {
    const std::optional<JsonReader> member = reader.find(key);
    if (!member || member->value().is_null()) return std::nullopt;
    if (!(member->number() > 0)) member->reject("expected a positive number");
    return member->number();
  };
  row.name = text("name");
  row.family = text("family");
  row.source = text("source");
  const JsonReader config = reader.at("config");
  if (!config.value().is_object()) config.reject("expected the config itself, as an object");
  row.config = config.value().dump();
  row.time_us = positive("time_us");
  row.measured_mhz = positive("measured_mhz");
}

}  // namespace

bool holds_launches(std::string_view text) {
  const auto opens = [](std::string_view part, char bracket) {
    return trim(part).starts_with(bracket) && to_lower(part).find("\"config\"") != std::string::npos;
  };
  return opens(text, '[') ||
         std::ranges::any_of(split(text, '\n'), [&](std::string_view line) { return opens(line, '{'); });
}

std::vector<Timing> read_launches(std::string_view text) {
  if (trim(text).starts_with('[') && Json::accept(text))
    fail("is one JSON list; write each launch on a line of its own, as `jq -c '.[]'` does");
  std::vector<Timing> rows;
  for (int number = 0; const std::string_view line : split(text, '\n')) {
    ++number;
    const std::string_view content = trim(line);
    const bool is_title = rows.empty() && !content.starts_with('{');
    if (content.empty() || content.starts_with('#') || content.starts_with("```") || is_title) continue;
    rows.push_back(read_row(number, [&](Timing& row) { read_launch(content, row); }));
  }
  return rows;
}

}  // namespace wavesim::timings
