#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wavesim {

using Json = nlohmann::ordered_json;

/// Parses JSON. Errors name the line; duplicate keys and deep nesting are refused.
Json parse_json(std::string_view text);

/// A place in a parsed document, read with type and range checks. Errors name the key's path.
/// The document must outlive the reader.
class JsonReader {
 public:
  explicit JsonReader(const Json& value, std::string path = "");

  /// A member of this object, in any letter case. Asking for a key makes it known to `finish`.
  std::optional<JsonReader> find(std::string_view key);
  JsonReader at(std::string_view key);
  /// Refuses any member that was not asked for, and suggests the nearest known key.
  void finish() const;

  bool boolean() const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  double number() const;
  std::string string() const;
  /// The index of this string among `choices`, in any letter case.
  std::size_t choice(const std::vector<std::string>& choices) const;
  std::vector<JsonReader> array(std::size_t least = 0, std::size_t most = SIZE_MAX) const;
  std::vector<std::string> keys() const;

  bool is_string() const;
  bool is_number() const;
  bool is_object() const;
  bool is_array() const;
  const Json& value() const { return *value_; }
  const std::string& path() const { return path_; }
  [[noreturn]] void reject(std::string_view cause) const;

 private:
  const Json* value_;
  std::string path_;
  std::vector<std::string> known_;
};

}  // namespace wavesim
