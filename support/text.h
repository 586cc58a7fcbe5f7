#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wavesim {

constexpr bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

/// The parts between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);

/// The whole text as a number, or nothing.
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);
std::optional<double> parse_number(std::string_view text);

/// The remedy for an unknown word: "did you mean 'x'?" if one is near, else the list of choices.
std::string suggest(std::string_view word, std::span<const std::string> choices);

}  // namespace wavesim
