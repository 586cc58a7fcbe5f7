#include "support/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "support/error.h"
#include "support/text.h"

namespace wavesim {

namespace {

constexpr int kMaxDepth = 64;
constexpr std::size_t kMaxKeys = 4096;

std::string excerpt(const Json& value) {
  constexpr std::size_t kLength = 40;
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > kLength ? text.substr(0, kLength) + "..." : text;
}

/// Refuses deep nesting and duplicate keys. It keeps no value, because a parser with a callback searches the
/// enclosing list at the end of each object.
void check_structure(std::string_view text) {
  using enum Json::parse_event_t;
  std::vector<std::set<std::string>> open_objects;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxDepth) fail("is nested more than {} deep; check its brackets", kMaxDepth);
    if (event == object_start) open_objects.emplace_back();
    if (event == object_end) open_objects.pop_back();
    if (event == key && !open_objects.back().insert(to_lower(parsed.get<std::string>())).second)
      fail("the key {} appears twice in one object; keep one", excerpt(parsed));
    if (event == key && open_objects.back().size() > kMaxKeys)
      fail("an object has more than {} keys; remove some", kMaxKeys);
    return event == object_start || event == array_start || event == key;
  };
  std::ignore = Json::parse(text, check, true, /*ignore_comments=*/true);
}

/// The library blames the bracket that follows such a comma. `stop` is how many bytes it had read.
void reject_trailing_comma(std::string_view text, std::size_t stop) {
  if (stop == 0 || stop > text.size() || (text[stop - 1] != '}' && text[stop - 1] != ']')) return;
  if (!trim(text.substr(0, stop - 1)).ends_with(',')) return;
  const auto line_at = [&](std::size_t offset) {
    return std::ranges::count(text.substr(0, offset), '\n') + 1;
  };
  fail("line {}: a comma comes just before the closing '{}' of line {}; remove the comma",
       line_at(text.rfind(',', stop - 1)), text[stop - 1], line_at(stop));
}

}  // namespace

Json parse_json(std::string_view text) {
  constexpr std::size_t kLongestMessage = 300;
  try {
    check_structure(text);
    return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    if (const auto* syntax = dynamic_cast<const Json::parse_error*>(&error))
      reject_trailing_comma(text, syntax->byte);
    // As in "[json.exception.parse_error.101] parse error at line 3".
    const std::string_view message = error.what();
    fail("{}; correct the JSON there", message.substr(message.find(' ') + 1, kLongestMessage));
  }
}

JsonReader::JsonReader(const Json& value, std::string path) : value_(&value), path_(std::move(path)) {}

void JsonReader::reject(std::string_view cause) const {
  if (path_.empty()) fail("{}", cause);
  fail("{}: {}", path_, cause);
}

std::optional<JsonReader> JsonReader::find(std::string_view key) {
  if (!is_object()) reject(fmt::format("expected an object, found {}", excerpt(*value_)));
  known_.emplace_back(key);
  for (const auto& [name, member] : value_->get_ref<const Json::object_t&>()) {
    if (name.size() != key.size() || member.is_null() || (name != key && to_lower(name) != key)) continue;
    return JsonReader(member, path_.empty() ? name : path_ + "." + name);
  }
  return std::nullopt;
}

JsonReader JsonReader::at(std::string_view key) {
  if (auto member = find(key)) return *std::move(member);
  const std::vector<std::string> wanted = {std::string(key)};
  for (const std::string& name : keys()) {
    if (std::ranges::count(known_, to_lower(name)) == 0 && suggest(name, wanted).ends_with('?')) {
      reject(fmt::format("'{}' is missing; add it, or correct '{}' if that was meant", key, name));
    }
  }
  reject(fmt::format("'{}' is missing; add it", key));
}

void JsonReader::finish() const {
  for (const std::string& name : keys()) {
    if (std::ranges::count(known_, name) == 0 && std::ranges::count(known_, to_lower(name)) == 0) {
      reject(fmt::format("unknown key '{}'; {}", name, suggest(name, known_)));
    }
  }
}

bool JsonReader::boolean() const {
  if (!value_->is_boolean()) reject(fmt::format("expected true or false, found {}", excerpt(*value_)));
  return value_->get<bool>();
}

std::int64_t JsonReader::integer(std::int64_t least, std::int64_t most) const {
  const auto number = is_number() ? value_->get<long double>() : NAN;
  if (number != std::floor(number) || number < least || number > most) {
    reject(fmt::format("expected a whole number from {} to {}, found {}", least, most, excerpt(*value_)));
  }
  return static_cast<std::int64_t>(number);
}

double JsonReader::number() const {
  if (!is_number()) reject(fmt::format("expected a number, found {}", excerpt(*value_)));
  return value_->get<double>();
}

std::string JsonReader::string() const {
  if (!is_string()) reject(fmt::format("expected text in quotes, found {}", excerpt(*value_)));
  return value_->get<std::string>();
}

std::size_t JsonReader::choice(const std::vector<std::string>& choices) const {
  const std::string word = string();
  const auto found = std::ranges::find(choices, to_lower(trim(word)), to_lower);
  if (found == choices.end())
    reject(fmt::format("{} is unknown; {}", excerpt(*value_), suggest(word, choices)));
  return found - choices.begin();
}

std::vector<JsonReader> JsonReader::array(std::size_t least, std::size_t most) const {
  if (!is_array()) reject(fmt::format("expected a list in brackets, found {}", excerpt(*value_)));
  const std::size_t size = value_->size();
  if (size < least) reject(fmt::format("expected at least {} entries, found {}", least, size));
  if (size > most) reject(fmt::format("expected at most {} entries, found {}", most, size));
  std::vector<JsonReader> entries;
  for (const Json& entry : *value_) entries.emplace_back(entry, fmt::format("{}[{}]", path_, entries.size()));
  return entries;
}

std::vector<std::string> JsonReader::keys() const {
  if (!is_object()) reject(fmt::format("expected an object, found {}", excerpt(*value_)));
  std::vector<std::string> names;
  for (const auto& member : value_->get_ref<const Json::object_t&>()) names.push_back(member.first);
  return names;
}

bool JsonReader::is_string() const { return value_->is_string(); }
bool JsonReader::is_number() const { return value_->is_number(); }
bool JsonReader::is_object() const { return value_->is_object(); }
bool JsonReader::is_array() const { return value_->is_array(); }

}  // namespace wavesim
