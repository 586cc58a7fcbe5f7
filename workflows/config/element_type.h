#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "isa/tables/data_type.h"
#include "support/json.h"

namespace wavesim::workflows {

/// The type of the elements of a launch's buffer. Besides the types that instructions compute with, it can be
/// any integer that a program keeps indices, lengths or flags in.
class ElementType {
 public:
  enum class Kind : std::uint8_t { real, signed_integer, unsigned_integer, boolean };

  ElementType(isa::DataType type);
  /// An integer of 8, 16, 32 or 64 bits, or a boolean of 8.
  ElementType(Kind kind, int bits);

  Kind kind() const { return kind_; }
  bool is_real() const { return kind_ == Kind::real; }
  int bits() const { return bits_; }
  /// The same type if isa::DataType has it, and otherwise an integer whose width divides this one's.
  isa::DataType data_type() const { return data_type_; }

  bool operator==(const ElementType&) const = default;

 private:
  Kind kind_;
  int bits_;
  isa::DataType data_type_;
};

std::string name(const ElementType& type);

/// Accepts the usual spellings in any letter case, such as "u32", "int64", "long", "uint8_t" and "half".
std::optional<ElementType> find_element_type(std::string_view spelling);
ElementType read_element_type(const JsonReader& reader);

}  // namespace wavesim::workflows
