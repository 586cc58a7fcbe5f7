// docs/config.schema.json against the parser: the same keys, the same choices and the same bounds.

#include <nlohmann/json.hpp>
#include <set>

#include "kernels/gemm/keys.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/support/expect_error.h"
#include "workflows/config/problem_json.h"
#include "workflows/input/input.h"

namespace wavesim::workflows {
namespace {

/// A definition of the schema, the smallest valid value for it, and the parser's reader of such values.
struct Part {
  std::string name;
  std::string smallest;
  std::function<void(const Json&)> read;
};

const Json& definitions() {
  static const Json kSchema = parse_json(read_text("docs/config.schema.json"));
  return kSchema["$defs"];
}

std::vector<Part> parts() {
  const auto problem = [](const Json& value) { read_problem(JsonReader(value)); };
  const auto kernel = [](const Json& value) { kernels::gemm::read_options(JsonReader(value)); };
  return {
      {"gemm", R"({"m": 1, "n": 1, "k": 1})", problem},
      {"attention", R"({"op": "attention", "heads": 2147483647, "kv_heads": 1, "seq_q": 1, "head_dim": 1})",
       problem},
      {"memset", R"({"op": "memset", "bytes": 1})", problem},
      {"probe", R"({"op": "probe", "kind": "lds"})", problem},
      {"conditions", "{}", [](const Json& value) { read_conditions(JsonReader(value)); }},
      {"buffer", R"({"bytes": 4})", [](const Json& value) { read_launch_buffer("x", JsonReader(value)); }},
      {"gemm_kernel", "{}", kernel},
      {"operand", "{}", [=](const Json& value) { kernel({{"a", value}}); }},
      {"result", "{}", [=](const Json& value) { kernel({{"d", value}}); }},
      {"schedule", "{}",
       [](Json value) {
         if (value.contains("staggered") || value.contains("alignment") || value.contains("early_waits"))
           value["order"] = {"barrier"};
         scheduler::read_options(JsonReader(value));
       }},
  };
}

/// Values that the rule allows, and values just outside it.
std::pair<Json, Json> samples(const Json& rule) {
  if (rule.contains("$ref")) return samples(definitions()[rule["$ref"].get<std::string>().substr(8)]);
  if (rule.contains("anyOf")) return {samples(rule["anyOf"][0]).first, {"nonsense"}};
  if (rule.contains("enum")) return {rule["enum"], {"nonsense"}};
  if (rule["type"] == "boolean") return {{true, false}, {1}};
  if (rule["type"] == "string") return {{"text"}, {1}};
  if (rule["type"] == "object") return {Json::array({Json::object()}), {1}};
  Json good = Json::array();
  Json bad = {"text"};
  if (rule["type"] == "array") {
    const auto [items, wrong] = samples(rule["items"]);
    const std::size_t size = rule.value("minItems", 1);
    for (const Json& item : items) good.push_back(std::vector<Json>(size, item));
    for (const Json& item : wrong) bad.push_back(std::vector<Json>(size, item));
    return {good, bad};
  }
  for (const auto& [bound, step] : {std::pair("minimum", -1), std::pair("maximum", 1)}) {
    if (!rule.contains(bound)) continue;
    good.push_back(rule[bound]);
    bad.push_back(rule[bound].get<double>() + step);
  }
  return {good, bad};
}

TEST(Schema, TheParserTakesWhatItAllowsAndNothingJustOutside) {
  for (const Part& part : parts()) {
    for (const auto& [key, rule] : definitions()[part.name]["properties"].items()) {
      const auto [good, bad] = samples(rule);
      Json value = parse_json(part.smallest);
      for (const Json& sample : good) {
        value[key] = sample;
        EXPECT_NO_THROW(part.read(value)) << part.name << value;
      }
      for (const Json& sample : bad) {
        value[key] = sample;
        EXPECT_THROW(part.read(value), InputError) << part.name << value;
      }
    }
  }
}

/// The keys that the parser lists when it meets an unknown one.
std::set<std::string> keys_known_to(const std::function<void(const Json&)>& read, Json value) {
  value["zzzzzzzzzzzzzzzzzzzz"] = 1;
  std::set<std::string> keys;
  try {
    read(value);
  } catch (const InputError& error) {
    const std::string message = error.what();
    for (const auto key : split(std::string_view(message).substr(message.find("one of") + 6), ','))
      keys.emplace(trim(key));
  }
  return keys;
}

std::set<std::string> keys_of(const Json& definition) {
  std::set<std::string> keys;
  for (const auto& member : definition["properties"].items()) keys.insert(member.key());
  return keys;
}

TEST(Schema, ListsEveryKeyThatTheParserKnows) {
  const Json attention = parse_json(R"({"op": "attention", "seq_q": 64, "head_dim": 64})");
  const auto load = [](const Json& config) { load_input(read_config(config, {.device = "mi300x"})); };
  std::vector<Part> all = parts();
  all.push_back({"attention_kernel", "{}",
                 [&](const Json& value) { load({{"problem", attention}, {"kernel", value}}); }});
  all.push_back({"launch", R"({"file": "k.s"})", [&](const Json& value) { load({{"launch", value}}); }});
  all.push_back({"data_rule", "{}", [](const Json& value) { read_buffer_data(JsonReader(value)); }});
  for (const Part& part : all) {
    EXPECT_EQ(keys_known_to(part.read, parse_json(part.smallest)), keys_of(definitions()[part.name]))
        << part.name;
  }
  EXPECT_EQ(keys_known_to(load, Json::object()), keys_of(parse_json(read_text("docs/config.schema.json"))));
}

}  // namespace
}  // namespace wavesim::workflows
