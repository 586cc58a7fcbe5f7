#pragma once

// Reading the JSON of a thread trace, with every number checked.

#include <simdjson.h>

#include <array>
#include <cstdint>
#include <filesystem>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace wavesim::traces {

namespace json = simdjson::ondemand;

/// This limit is hours of GPU time, and keeps sums of stamps far from overflow.
inline constexpr std::int64_t kMaxStamp = std::int64_t{1} << 48;
/// No engine, compute unit or slot has a higher number.
inline constexpr int kMaxPlace = 1 << 16;

/// Hands the file's top-level object to `read`, and names the file in any error.
template <typename Read>
auto read_json(const std::filesystem::path& path, Read read) {
  if (!std::filesystem::exists(path)) {
    fail("{}: the file is missing; copy the whole ui_output_* folder that rocprofv3 --att wrote",
         path.string());
  }
  const std::string bytes = read_file(path);
  const simdjson::padded_string text(
      std::string_view(bytes).substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  return at_place(path.string(), [&] {
    try {
      if (!trim(bytes).ends_with('}')) throw simdjson::simdjson_error(simdjson::INCOMPLETE_ARRAY_OR_OBJECT);
      json::parser parser;
      json::document document = parser.iterate(text);
      return read(json::object(document.get_object()));
    } catch (const simdjson::simdjson_error& error) {
      fail("it is cut short, damaged or not part of a thread trace ({}); copy or decode the trace again",
           error.what());
    }
  });
}

inline std::int64_t bounded(std::int64_t number, std::int64_t limit) {
  if (number < 0 || number >= limit) fail("the number {} is out of range; decode the trace again", number);
  return number;
}

/// Calls `visit(number, value)` for each member of an object whose keys are numbers.
template <typename Visit>
void for_each_numbered(json::object object, Visit visit) {
  for (json::field field : object) {
    const std::string_view key = field.unescaped_key();
    if (const auto number = parse_integer(key))
      visit(static_cast<int>(bounded(*number, kMaxPlace)), field.value());
  }
}

/// The first N numbers of an array.
template <std::size_t N>
std::array<std::int64_t, N> read_numbers(json::array array) {
  std::array<std::int64_t, N> numbers{};
  std::size_t count = 0;
  for (auto element : array) {
    if (count < N) numbers[count++] = bounded(element.get_int64(), kMaxStamp);
  }
  if (count < N) fail("a record has {} fields, not {}; decode the trace again", count, N);
  return numbers;
}

}  // namespace wavesim::traces
