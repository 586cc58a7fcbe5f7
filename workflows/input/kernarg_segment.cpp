#include "workflows/input/kernarg_segment.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "support/error.h"
#include "support/integers.h"
#include "support/regex.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

using isa::Field;
using Kind = Field::Kind;

constexpr int kMaxArgumentBytes = 1 << 16;
constexpr int kWidest = 64;
/// Triton ends every kernel's parameters with pointers to its global scratch and its profiler's.
constexpr int kTritonPointers = 2;

bool is_pointer(const isa::Argument& argument) { return argument.kind == "global_buffer"; }

/// Hand-written metadata calls padding "pad". In source code that name may be a convolution's parameter, so
/// there only members such as "_pad1", "_p0" and "padding[3]" count.
bool is_padding(const std::string& path, bool in_source) {
  constexpr std::size_t kLongest = 200;
  static const Regex kListed(R"(_*pad(ding)?_?\d*)", /*any_case=*/true);
  static const Regex kMember(R"(\.(_+(p|pad|padding)_?\d*\b|pad(ding)?_?\d*\[))");
  if (path.size() > kLongest) return false;
  return in_source ? kMember.find(path).has_value() : kListed.matches(path);
}

/// Whether the declarations and the metadata describe the same arguments. A hand-written kernel may have a
/// mangled name that does not.
bool agree(std::span<const isa::Parameter> parameters, std::span<const isa::Argument> listed) {
  const auto fits = [](const isa::Parameter& parameter, const isa::Argument& argument) {
    return !parameter.fields || std::ranges::all_of(*parameter.fields, [&](const Field& field) {
      return field.first_bit + field.bits <= 8 * std::int64_t{argument.bytes};
    });
  };
  auto own = listed | std::views::filter([](const isa::Argument& argument) {
               return !argument.kind.starts_with("hidden_");
             });
  return std::ranges::equal(parameters, own, fits);
}

/// Where no type is known, an address and a number too large for 4 bytes take 8.
int natural_bytes(const GivenValue& value) {
  const double integer = value.is_integer() ? value.number().value_or(0) : 0;
  if (value.is_buffer() || integer < INT32_MIN || integer > UINT32_MAX) return 8;
  return value.as<bool>() != nullptr ? 1 : 4;
}

int natural_alignment(const GivenValue& value) {
  int alignment = 1;
  for (const GivenValue& member : value.flattened()) alignment = std::max(alignment, natural_bytes(member));
  return alignment;
}

/// Places a value or a struct at `end` or after it, as a C compiler would, and returns the new end.
int lay_out(const GivenValue& value, int end, std::vector<int>& offsets) {
  const int alignment = natural_alignment(value);
  end = round_up(end, alignment);
  if (!value.is_list()) return offsets.emplace_back(end) + natural_bytes(value);
  for (const GivenValue& member : value.entries()) end = lay_out(member, end, offsets);
  return round_up(end, alignment);
}

std::string name_of(const Field& field) {
  return field.path.empty() ? "the argument" : "'" + field.path + "'";
}

std::uint64_t real_bits(const Field& field, isa::DataType format, const GivenValue& value) {
  const std::optional<double> number = value.number();
  if (!number) value.reject(fmt::format("expected a number, found {}", value.text()));
  const std::uint64_t pattern = isa::encode(format, *number, isa::Target::gfx942);
  if (!std::isfinite(isa::decode(format, pattern, isa::Target::gfx942)))
    value.reject(
        fmt::format("is too large for {}, which is {}; give a smaller number", name_of(field), name(format)));
  return pattern;
}

std::uint64_t integer_bits(const Field& field, const GivenValue& value) {
  const std::uint64_t all = ~std::uint64_t{0} >> (kWidest - field.bits);
  const std::uint64_t most = field.kind == Kind::boolean          ? 1
                             : field.kind == Kind::signed_integer ? all / 2
                                                                  : all;
  const bool takes_sign = field.kind == Kind::signed_integer || field.kind == Kind::unknown;
  const std::int64_t least = takes_sign ? -static_cast<std::int64_t>(all / 2) - 1 : 0;
  if (const auto* flag = value.as<bool>()) return *flag ? 1 : 0;
  const auto fits = [&](const auto* integer) {
    return integer != nullptr && std::cmp_greater_equal(*integer, least) &&
           std::cmp_less_equal(*integer, most);
  };
  if (const auto* integer = value.as<std::int64_t>(); fits(integer)) return *integer;
  if (const auto* integer = value.as<std::uint64_t>(); fits(integer)) return *integer;
  if (!value.is_integer()) {
    value.reject(
        fmt::format("is the float {}, but {} is an integer; write a whole number from {} to {}, without a "
                    "decimal point or an exponent",
                    value.text(), name_of(field), least, most));
  }
  value.reject(fmt::format("{} does not fit {}; give a number from {} to {}", value.text(), name_of(field),
                           least, most));
}

std::uint64_t number_bits(const Field& field, const GivenValue& value) {
  if (field.kind == Kind::pointer) {
    if (value.is_zero()) return 0;
    value.reject(fmt::format("{} is a pointer; give a buffer's name, or 0", name_of(field)));
  }
  if (field.kind == Kind::real) return real_bits(field, field.format, value);
  if (field.kind == Kind::unknown && value.as<double>() != nullptr) {
    for (const isa::DataType format : {isa::DataType::f64, isa::DataType::f32, isa::DataType::f16}) {
      if (bits(format) == field.bits) return real_bits(field, format, value);
    }
  }
  return integer_bits(field, value);
}

}  // namespace

KernargSegment::KernargSegment(const Code& code, std::span<const isa::Buffer> buffers)
    : buffers_(buffers), from_triton_(code.from_triton) {
  const isa::Descriptor& descriptor = *code.launch.program->descriptor;
  bytes_.resize(descriptor.kernarg_bytes);
  marks_pointers_ = std::ranges::any_of(descriptor.arguments, is_pointer);
  const bool declared = agree(code.parameters, descriptor.arguments);
  std::size_t next = 0;
  for (const isa::Argument& listed : descriptor.arguments)
    add(listed, declared && !listed.kind.starts_with("hidden_") ? &code.parameters[next++] : nullptr);
  if (!from_triton_) return;
  int left = kTritonPointers;
  for (Argument& argument : std::views::reverse(arguments_)) {
    if (argument.hidden()) continue;
    if (left-- == 0 || !is_pointer(argument.listed)) break;
    for (Slot& slot : argument.slots) slot.optional = true;
  }
}

void KernargSegment::add(isa::Argument listed, const isa::Parameter* parameter) {
  if (listed.offset < 0 || listed.bytes < 0 || listed.offset > kMaxArgumentBytes ||
      listed.bytes > kMaxArgumentBytes)
    fail("the metadata puts an argument of {} bytes at {}; correct it", listed.bytes, listed.offset);
  if (parameter != nullptr && !parameter->name.empty()) listed.name = parameter->name;
  Argument& argument =
      arguments_.emplace_back(Argument{listed, {}, parameter != nullptr && parameter->fields});
  const Field whole = {is_pointer(listed) ? Kind::pointer : Kind::unknown, 8 * listed.bytes};
  for (Field field : argument.declared ? *parameter->fields : std::vector{whole}) {
    if (field.bits == 0) continue;
    field.first_bit += 8 * listed.offset;
    field.path = listed.name.empty() ? "" : listed.name + field.path;
    const bool padding = field.kind != Kind::pointer && is_padding(field.path, argument.declared);
    argument.slots.push_back({field, false, argument.hidden() || padding});
  }
}

std::string KernargSegment::describe(const Argument& argument, const Slot& slot) const {
  const std::string& path = slot.field.path;
  return fmt::format("{} at offset {}",
                     path.empty() ? fmt::format("argument {}", &argument - arguments_.data() + 1) : path,
                     slot.offset());
}

void KernargSegment::fill_by_name(const std::map<std::string, std::uint64_t>& values) {
  for (const Argument& argument : arguments_) {
    const isa::Argument& listed = argument.listed;
    const std::string name = argument.hidden() ? listed.kind : to_lower(listed.name);
    if (values.contains(name)) {
      store(8 * listed.offset, std::min(8 * listed.bytes, kWidest), values.at(name));
      continue;
    }
    for (int i = 0; 4 * i < listed.bytes && values.contains(name + std::to_string(i)); ++i)
      store(8 * (listed.offset + 4 * i), 32, values.at(name + std::to_string(i)));
  }
}

void KernargSegment::fill(const ArgumentValues& values, std::string_view place) {
  if (const auto* list = std::get_if<ArgumentList>(&values)) return put_in_order(*list, place);
  for (const auto& [key, value] : std::get<KeyedArguments>(values))
    put_by_key(key, {value, fmt::format("{}.{}", place, key)});
}

std::vector<std::string> KernargSegment::missing() const {
  std::vector<std::string> names;
  for (const Argument& argument : arguments_) {
    for (const Slot& slot : argument.slots) {
      if (!slot.given && !slot.optional) names.push_back(describe(argument, slot));
    }
  }
  return names;
}

void KernargSegment::put_in_order(const ArgumentList& list, std::string_view place) {
  std::vector<Argument*> own;
  for (Argument& argument : arguments_) {
    if (!argument.hidden()) own.push_back(&argument);
  }
  const std::vector<GivenValue> values = GivenValue::entries_of(list, place);
  if (values.size() > own.size()) {
    const char* remedy =
        own.empty() && !bytes_.empty() ? "if its metadata leaves them out, give them by byte offset"
        : from_triton_ ? "leave out each constexpr, and any integer that Triton specialised to 1"
                       : "remove the others, or put a struct's members in a list of their own";
    fail("{}: has {} values, but the kernel takes {}; {}", place, values.size(), own.size(), remedy);
  }
  for (std::size_t i = 0; i < values.size(); ++i) put_argument(*own[i], values[i]);
}

void KernargSegment::put_by_key(const std::string& key, const GivenValue& value) {
  std::vector<std::string> names;
  for (Argument& argument : arguments_) {
    if (argument.listed.name.empty()) continue;
    if (argument.listed.name == key) return put_argument(argument, value);
    for (const Slot& slot : argument.slots) {
      if (slot.field.path == key) return put(slot.field, value);
      if (!slot.optional) names.push_back(slot.field.path);
    }
  }
  const auto offset = key.starts_with("0x") ? parse_integer(key.substr(2), 16) : parse_integer(key);
  if (offset >= 0 && offset < kMaxArgumentBytes) return put_at(static_cast<int>(*offset), value);
  value.reject("the kernel has no such argument; " +
               (names.empty() ? "use byte offsets" : suggest(key, names)));
}

void KernargSegment::put_at(int offset, const GivenValue& value) {
  for (Argument& argument : arguments_) {
    const bool is_struct = argument.declared ? argument.slots.size() > 1 : argument.listed.bytes > 8;
    if (argument.listed.offset == offset && (value.is_list() || !is_struct))
      return put_argument(argument, value);
    for (const Slot& slot : argument.slots) {
      const Field& field = slot.field;
      if (field.kind == Kind::unknown || 8 * offset < field.first_bit ||
          8 * offset >= field.first_bit + field.bits)
        continue;
      if (8 * offset == field.first_bit) return put(field, value);
      if (value.is_zero()) return;  // A zero may stand for the upper half of an address or a size.
      value.reject(fmt::format("lies inside {}; give that as a whole", describe(argument, slot)));
    }
  }
  const auto holds = [&](const Argument& argument) {
    return offset >= argument.listed.offset && offset < argument.listed.offset + argument.listed.bytes;
  };
  const auto holder = std::ranges::find_if(arguments_, holds);
  // Hand-written metadata, which has names, may leave arguments out. A compiler's does not.
  const bool complete = !arguments_.empty() && (std::ranges::any_of(arguments_, &Argument::declared) ||
                                                std::ranges::all_of(arguments_, [](const Argument& argument) {
                                                  return argument.listed.name.empty();
                                                }));
  if (holder == arguments_.end() && complete && !value.is_zero())
    value.reject("the kernel has no argument at this offset; correct it, or remove it");
  if (holder != arguments_.end() && holder->declared && value.is_zero()) return store(8 * offset, 8, 0);
  put({.bits = 8 * natural_bytes(value), .first_bit = 8 * offset}, value);
}

void KernargSegment::put_argument(Argument& argument, const GivenValue& value) {
  const isa::Argument& listed = argument.listed;
  if (value.is_integer() && value.is_zero()) {
    for (const Slot& slot : argument.slots) store(slot.field.first_bit, slot.field.bits, 0);
    return;
  }
  if (argument.declared || is_pointer(listed) || listed.bytes == 0) return put_members(argument, value);
  if (value.is_list() || listed.bytes > 8) return put_undeclared_members(argument, value);
  const Field& field = argument.slots.front().field;
  if (value.is_buffer() && listed.bytes == 8 && marks_pointers_ && !argument.hidden()) {
    value.reject(
        fmt::format("names a buffer, but {} is no pointer; give a number, or [{}] if it does hold an address",
                    name_of(field), value.text()));
  }
  put(field, value);
}

void KernargSegment::put_members(Argument& argument, const GivenValue& list) {
  const std::vector<GivenValue> values = list.flattened();
  std::vector<Slot> slots = argument.slots;
  if (std::ranges::count(slots, false, &Slot::optional) == std::ssize(values))
    std::erase_if(slots, [](const Slot& slot) { return slot.optional; });
  if (values.size() > slots.size()) {
    list.reject(fmt::format("has {} values, but the argument at offset {} holds {}; remove the others",
                            values.size(), argument.listed.offset, slots.size()));
  }
  for (std::size_t i = 0; i < values.size(); ++i) put(slots[i].field, values[i]);
}

void KernargSegment::put_undeclared_members(Argument& argument, const GivenValue& list) {
  const isa::Argument& listed = argument.listed;
  const std::vector<GivenValue> values = list.flattened();
  if (values.size() == 1 && listed.bytes <= 8) return put(argument.slots.front().field, values.front());
  std::vector<int> offsets;
  if (const int bytes = lay_out(list, 0, offsets); bytes != listed.bytes) {
    list.reject(
        fmt::format("fills {} bytes, at 8 for an address and 4 for a number, but the argument at offset {} "
                    "has {}; list all "
                    "of its members, or give them by byte offset",
                    bytes, listed.offset, listed.bytes));
  }
  std::vector<std::string> places;
  for (std::size_t i = 0; i < values.size(); ++i) {
    put({.bits = 8 * natural_bytes(values[i]), .first_bit = 8 * (listed.offset + offsets[i])}, values[i]);
    places.push_back(std::to_string(listed.offset + offsets[i]));
  }
  assumptions_.push_back(fmt::format("The members of {} lie at offsets {}, with 4 bytes for a number.",
                                     list.place(), join(places, ", ")));
}

void KernargSegment::put(const Field& field, const GivenValue& value) {
  if (value.is_list())
    value.reject("expected a buffer's name or a number; for a struct, give a list in the argument's place");
  Field place = field;
  place.bits = std::min(field.bits, kWidest);
  store(place.first_bit, place.bits,
        value.is_buffer() ? address_of(place, value) : number_bits(place, value));
}

std::uint64_t KernargSegment::address_of(const Field& field, const GivenValue& name) const {
  if (field.kind != Kind::pointer && field.kind != Kind::unknown)
    name.reject(fmt::format("names a buffer, but {} is no pointer; give a number", name_of(field)));
  if (field.bits < kWidest)
    name.reject(fmt::format("names a buffer, but the argument has {} bytes; give a number", field.bits / 8));
  std::vector<std::string> names;
  std::ranges::transform(buffers_, std::back_inserter(names), &isa::Buffer::name);
  if (names.empty()) name.reject("names a buffer, but there are none; add `buffers`");
  const std::string& wanted = *name.as<std::string>();
  const auto found = std::ranges::find(names, to_lower(trim(wanted)), to_lower);
  if (found == names.end())
    name.reject(fmt::format("{} is unknown; {}", name.text(), suggest(wanted, names)));
  return buffers_[found - names.begin()].address;
}

void KernargSegment::store(int first_bit, int bits, std::uint64_t pattern) {
  bytes_.resize(std::max<std::size_t>(bytes_.size(), ceil_div(first_bit + bits, 8)));
  for (int bit = first_bit; bit < first_bit + bits; ++bit, pattern >>= 1) {
    std::uint8_t& byte = bytes_[bit / 8];
    byte = (byte & ~(1 << bit % 8)) | (pattern & 1) << bit % 8;
  }
  for (Argument& argument : arguments_) {
    for (Slot& slot : argument.slots) {
      slot.given = slot.given ||
                   (first_bit >= slot.field.first_bit && first_bit < slot.field.first_bit + slot.field.bits);
    }
  }
}

}  // namespace wavesim::workflows
