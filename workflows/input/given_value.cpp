#include "workflows/input/given_value.h"

#include <algorithm>

#include "support/error.h"

namespace wavesim::workflows {

std::vector<GivenValue> GivenValue::entries_of(const ArgumentList& list, std::string_view place) {
  std::vector<GivenValue> entries;
  entries.reserve(list.size());
  for (const ArgumentValue& entry : list)
    entries.emplace_back(entry, fmt::format("{}[{}]", place, entries.size()));
  return entries;
}

std::optional<double> GivenValue::number() const {
  if (const auto* real = as<double>()) return *real;
  if (const auto* integer = as<std::int64_t>()) return static_cast<double>(*integer);
  if (const auto* integer = as<std::uint64_t>()) return static_cast<double>(*integer);
  return std::nullopt;
}

std::vector<GivenValue> GivenValue::entries() const {
  const auto* list = as<ArgumentList>();
  return list != nullptr ? entries_of(*list, place_) : std::vector<GivenValue>();
}

std::vector<GivenValue> GivenValue::flattened() const {
  if (!is_list()) return {*this};
  std::vector<GivenValue> values;
  for (const GivenValue& entry : entries()) std::ranges::move(entry.flattened(), std::back_inserter(values));
  return values;
}

void GivenValue::reject(std::string_view cause) const { fail("{}: {}", place_, cause); }

}  // namespace wavesim::workflows
