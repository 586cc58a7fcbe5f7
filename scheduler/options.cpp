#include "scheduler/options.h"

#include <nlohmann/json.hpp>

#include "models/core_timing.h"
#include "support/text.h"

namespace wavesim::scheduler {

namespace {

constexpr std::size_t kMostSteps = 100'000;
constexpr std::int64_t kMostEvaluations = 10'000'000;

const std::vector<std::string>& policy_names() {
  static const std::vector<std::string> kNames = {"sia0", "sia1",     "sia2",  "sia3",
                                                  "list", "pingpong", "search"};
  return kNames;
}

double read_rate(const JsonReader& reader) {
  const double rate = reader.number();
  if (!(rate >= 0.01 && rate <= 32)) reader.reject("must be from 0.01 to 32");
  return rate;
}

void read_order(JsonReader& reader, Options& options) {
  if (const auto order = reader.find("order")) {
    for (const JsonReader& step : order->array(1, kMostSteps))
      options.order.push_back(to_lower(trim(step.string())));
  }
  const auto find = [&](std::string_view key) {
    std::optional<JsonReader> found = reader.find(key);
    if (found && options.order.empty()) found->reject("applies only with an order");
    return found;
  };
  if (const auto value = find("staggered")) options.staggered = value->boolean();
  if (const auto value = find("early_waits")) options.early_waits = value->boolean();
  if (const auto value = find("alignment")) {
    options.alignment = static_cast<int>(value->integer(0, models::FetchTiming::kLargestBlockBytes - 4));
    if (options.alignment % 4 != 0) value->reject("must be a multiple of 4");
  }
}

}  // namespace

std::string_view name(Policy policy) { return policy_names()[static_cast<std::size_t>(policy)]; }

Options read_options(JsonReader reader) {
  Options options;
  read_order(reader, options);
  if (const auto policy = reader.find("policy")) {
    if (!options.order.empty()) policy->reject("cannot stand beside an order; remove one of them");
    options.policy = static_cast<Policy>(policy->choice(policy_names()));
  }
  if (const auto rate = reader.find("global_reads_per_mfma"))
    options.global_reads_per_mfma = read_rate(*rate);
  if (const auto rate = reader.find("local_writes_per_mfma"))
    options.local_writes_per_mfma = read_rate(*rate);
  if (const auto split = reader.find("split_local_writes")) options.split_local_writes = split->boolean();
  if (const auto seed = reader.find("seed")) options.seed = seed->integer(0, INT64_MAX);
  if (const auto budget = reader.find("evaluations"))
    options.evaluations = budget->integer(1, kMostEvaluations);
  reader.finish();
  return options;
}

Json to_json(const Options& options) {
  Json json = Json::object();
  if (!options.order.empty()) {
    if (options.staggered) json["staggered"] = true;
    if (options.alignment != 0) json["alignment"] = options.alignment;
    if (options.early_waits) json["early_waits"] = true;
    json["order"] = options.order;
    return json;
  }
  json["policy"] = name(options.policy);
  if (options.global_reads_per_mfma) json["global_reads_per_mfma"] = *options.global_reads_per_mfma;
  if (options.local_writes_per_mfma) json["local_writes_per_mfma"] = *options.local_writes_per_mfma;
  if (options.split_local_writes) json["split_local_writes"] = *options.split_local_writes;
  if (options.policy == Policy::search) json["seed"] = options.seed;
  if (options.evaluations) json["evaluations"] = *options.evaluations;
  return json;
}

}  // namespace wavesim::scheduler
