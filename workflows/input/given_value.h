#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workflows/config/launch.h"

namespace wavesim::workflows {

/// A value among a launch's arguments, with the place that messages name for it, such as "launch.args[2][0]".
/// The value must outlive this view of it.
class GivenValue {
 public:
  GivenValue(const ArgumentValue& value, std::string place) : value_(&value), place_(std::move(place)) {}

  /// The entries of a list that stands at `place`.
  static std::vector<GivenValue> entries_of(const ArgumentList& list, std::string_view place);

  /// Null unless the value has this type.
  template <typename Type>
  const Type* as() const {
    return std::get_if<Type>(&value_->value);
  }
  bool is_list() const { return as<ArgumentList>() != nullptr; }
  bool is_buffer() const { return as<std::string>() != nullptr; }
  bool is_integer() const { return as<std::int64_t>() != nullptr || as<std::uint64_t>() != nullptr; }
  bool is_zero() const { return number() == 0; }
  /// An integer or a float, as the nearest double. True and false are not numbers.
  std::optional<double> number() const;

  /// Empty unless the value is a list.
  std::vector<GivenValue> entries() const;
  /// The values of a list and of the lists within it, in order. Any other value gives itself.
  std::vector<GivenValue> flattened() const;

  std::string text() const { return to_text(*value_); }
  const std::string& place() const { return place_; }
  [[noreturn]] void reject(std::string_view cause) const;

 private:
  const ArgumentValue* value_;
  std::string place_;
};

}  // namespace wavesim::workflows
