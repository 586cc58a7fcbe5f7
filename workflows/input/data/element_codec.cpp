#include "workflows/input/data/element_codec.h"

#include <cmath>
#include <limits>

#include "support/error.h"

namespace wavesim::workflows {

ElementCodec::ElementCodec(ElementType type, isa::Target target) : type_(type), target_(target) {
  const DataNumber patterns = std::ldexp(DataNumber{1}, type.bits());
  switch (type.kind()) {
    case ElementType::Kind::real:
      most_ = rounded(std::numeric_limits<double>::infinity());
      least_ = -most_;
      break;
    case ElementType::Kind::signed_integer:
      least_ = -patterns / 2;
      most_ = patterns / 2 - 1;
      break;
    case ElementType::Kind::unsigned_integer:
      most_ = patterns - 1;
      break;
    case ElementType::Kind::boolean:
      most_ = 1;
      break;
  }
}

bool ElementCodec::holds(DataNumber value) const {
  if (value < least_ || value > most_) return false;
  if (!type_.is_real()) return value == std::floor(value);
  return std::isfinite(value) == std::isfinite(rounded(static_cast<double>(value)));
}

void ElementCodec::require(DataNumber value, std::string_view place, std::string_view what) const {
  if (holds(value)) return;
  const std::string range =
      type_.is_real() ? "a number within its range"
                      : fmt::format("a whole number from {} to {}", number_text(least_), number_text(most_));
  fail("{}: {} is {}, which does not fit {}; make it {}, or change the buffer's `type`", place, what,
       number_text(value), name(type_), range);
}

std::uint64_t ElementCodec::encode(DataNumber value) const {
  if (type_.is_real()) return encode_real(static_cast<double>(value));
  return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                   : static_cast<std::uint64_t>(value);
}

DataNumber ElementCodec::decode(std::uint64_t pattern) const {
  const int unused = 64 - type_.bits();
  if (type_.kind() == ElementType::Kind::signed_integer)
    return static_cast<std::int64_t>(pattern << unused) >> unused;
  pattern = pattern << unused >> unused;
  if (type_.is_real()) return isa::decode(type_.data_type(), pattern, target_);
  return pattern;
}

}  // namespace wavesim::workflows
