#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace wavesim {

/// Wraps std::regex, which takes seconds to compile in every source that uses it.
class Regex {
 public:
  /// Throws InputError if the pattern is malformed.
  explicit Regex(const std::string& pattern, bool any_case = false);

  /// Whether the whole text matches.
  bool matches(std::string_view text) const;
  /// Returns the first match in the text, or one of its groups.
  std::optional<std::string> find(std::string_view text, int group = 0) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace wavesim
