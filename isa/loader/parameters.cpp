#include "isa/loader/parameters.h"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <unordered_map>

#include "isa/loader/load.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

using Kind = Field::Kind;
using Fields = std::vector<Field>;

constexpr int kPointerBits = 64;

/// A built-in type as the demangler spells it, or one of HIP's classes that stand for a number.
std::optional<Field> named_field(std::string_view type) {
  const auto real = [](DataType format) { return Field{Kind::real, bits(format), format}; };
  static const std::map<std::string_view, Field> kTypes = {
      {"bool", {Kind::boolean, 8}},
      {"char", {Kind::signed_integer, 8}},
      {"signed char", {Kind::signed_integer, 8}},
      {"unsigned char", {Kind::unsigned_integer, 8}},
      {"short", {Kind::signed_integer, 16}},
      {"unsigned short", {Kind::unsigned_integer, 16}},
      {"int", {Kind::signed_integer, 32}},
      {"unsigned int", {Kind::unsigned_integer, 32}},
      {"long", {Kind::signed_integer, 64}},
      {"unsigned long", {Kind::unsigned_integer, 64}},
      {"long long", {Kind::signed_integer, 64}},
      {"unsigned long long", {Kind::unsigned_integer, 64}},
      {"double", real(DataType::f64)},
      {"float", real(DataType::f32)},
      {"half", real(DataType::f16)},
      {"_Float16", real(DataType::f16)},
      {"__fp16", real(DataType::f16)},
      {"__half", real(DataType::f16)},
      {"__bf16", real(DataType::bf16)},
      {"__hip_bfloat16", real(DataType::bf16)},
      {"hip_bfloat16", real(DataType::bf16)}};
  const auto found = kTypes.find(type);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

/// Adds the fields of a member that starts at `first_bit`.
void append(Fields& whole, const Fields& member, std::int64_t first_bit, const std::string& path) {
  constexpr std::int64_t kMostBits = 8 << 16;
  if (first_bit > kMostBits) fail("a parameter of the kernel has more than 64 KiB; pass a pointer to it");
  for (Field field : member) {
    field.first_bit += static_cast<int>(first_bit);
    field.path = path + field.path;
    whole.push_back(std::move(field));
  }
}

Fields array_of(const Fields& element, std::int64_t count, std::int64_t stride_bits) {
  Fields fields;
  for (std::int64_t i = 0; i < count; ++i) append(fields, element, i * stride_bits, fmt::format("[{}]", i));
  return fields;
}

/// The types between the last parentheses of a demangled name.
std::vector<std::string> parameter_types(std::string_view function) {
  std::vector<std::string> types;
  if (!function.ends_with(')')) return types;
  std::size_t end = function.size() - 1;
  int depth = 0;
  for (std::size_t i = end; i-- > 0 && depth >= 0;) {
    const char letter = function[i];
    depth += letter == ')' || letter == '>' ? 1 : letter == '(' || letter == '<' ? -1 : 0;
    if (depth > 0 || (depth == 0 && letter != ',')) continue;
    if (i + 1 < end) types.emplace(types.begin(), trim(function.substr(i + 1, end - i - 1)));
    end = i;
  }
  return types;
}

std::optional<Fields> demangled_fields(std::string type) {
  constexpr std::string_view kVector = "HIP_vector_type<";
  for (const char* qualifier : {" const", " volatile", " restrict"}) boost::erase_all(type, qualifier);
  if (type.ends_with('*') || type.ends_with('&')) return Fields{{Kind::pointer, kPointerBits}};
  if (const auto field = named_field(type)) return Fields{*field};
  const std::size_t comma = type.find(',');
  if (!type.starts_with(kVector) || comma == type.npos) return std::nullopt;
  const auto element = named_field(type.substr(kVector.size(), comma - kVector.size()));
  const auto count = parse_integer(type.substr(comma + 2, 1));
  if (!element || !count) return std::nullopt;
  return array_of({*element}, *count, element->bits);
}

/// The metadata of a module, whose lines read `!7 = !DIBasicType(name: "float", size: 32)` or `!8 = !{!7}`.
class DebugInfo {
 public:
  explicit DebugInfo(const std::vector<std::string_view>& lines) {
    for (const std::string_view line : lines) {
      if (line.starts_with('!')) nodes_[line.substr(0, line.find(' '))] = line;
    }
  }

  std::vector<Parameter> parameters(std::string_view subprogram) const {
    const std::string_view function = node(subprogram);
    const std::vector<std::string_view> types = list(follow(follow(function, "type"), "types"));
    std::vector<Parameter> parameters;
    for (std::size_t i = 1; i < types.size(); ++i) parameters.push_back({.fields = fields_of(types[i])});
    for (const std::string_view variable : list(follow(function, "retainedNodes"))) {
      const std::int64_t position = number(variable, "arg");
      if (position > 0 && position <= std::ssize(parameters))
        parameters[position - 1].name = text(variable, "name");
    }
    return parameters;
  }

 private:
  /// Empty if the node has no such key.
  static std::string_view text(std::string_view node, std::string_view key) {
    std::size_t at = node.find(fmt::format(" {}: ", key));
    if (at == node.npos) at = node.find(fmt::format("({}: ", key));
    if (at == node.npos) return {};
    const std::string_view rest = node.substr(at + key.size() + 3);
    return rest.starts_with('"') ? rest.substr(1, rest.find('"', 1) - 1)
                                 : rest.substr(0, rest.find_first_of(",)"));
  }
  static std::int64_t number(std::string_view node, std::string_view key) {
    return parse_integer(text(node, key)).value_or(0);
  }
  std::string_view node(std::string_view reference) const {
    const auto found = nodes_.find(reference);
    return found == nodes_.end() ? std::string_view() : found->second;
  }
  std::string_view follow(std::string_view from, std::string_view key) const { return node(text(from, key)); }
  std::vector<std::string_view> list(std::string_view tuple) const {
    std::vector<std::string_view> items;
    const std::size_t open = tuple.find('{');
    if (open == tuple.npos) return items;
    for (const std::string_view item : split(tuple.substr(open + 1, tuple.rfind('}') - open - 1), ','))
      items.push_back(node(trim(item)));
    return items;
  }

  /// Typedefs and qualifiers state no size of their own.
  std::int64_t size_of(std::string_view type) const {
    const std::int64_t size = number(type, "size");
    return size > 0 || type.empty() ? size : size_of(follow(type, "baseType"));
  }

  Fields fields_of(std::string_view type) const {
    const std::string_view tag = text(type, "tag"), name = text(type, "name");
    const auto size = static_cast<int>(size_of(type));
    if (size == 0) return {};
    if (tag.ends_with("pointer_type") || tag.ends_with("reference_type")) return {{Kind::pointer, size}};
    if (name == "uintptr_t" || name == "intptr_t") return {{Kind::unknown, size}};  // It may hold an address.
    if (const auto field = named_field(name); field && field->bits == size && !tag.ends_with("typedef"))
      return {*field};
    if (tag.ends_with("array_type")) {
      const std::string_view element = follow(type, "baseType");
      std::int64_t count = 1;
      for (const std::string_view range : list(follow(type, "elements"))) count *= number(range, "count");
      return array_of(fields_of(element), count, size_of(element));
    }
    if (const std::string_view base = follow(type, "baseType"); !base.empty()) return fields_of(base);
    if (text(type, "elements").empty()) return {{Kind::unknown, size}};
    return members_of(type, tag.ends_with("union_type"));
  }

  Fields members_of(std::string_view record, bool is_union) const {
    std::vector<std::string_view> members = list(follow(record, "elements"));
    std::erase_if(members, [](std::string_view member) {
      const std::string_view tag = text(member, "tag");
      return (tag != "DW_TAG_member" && tag != "DW_TAG_inheritance") ||
             text(member, "flags").find("StaticMember") != member.npos;
    });
    if (is_union && !members.empty())
      members = {std::ranges::max(members, {}, [&](std::string_view member) { return size_of(member); })};
    Fields fields;
    for (const std::string_view member : members) {
      Fields inner = fields_of(follow(member, "baseType"));
      if (inner.size() == 1 && text(member, "flags").find("BitField") != member.npos)
        inner[0].bits = static_cast<int>(number(member, "size"));
      const std::string_view name = text(member, "name");
      append(fields, inner, number(member, "offset"), name.empty() ? "" : fmt::format(".{}", name));
    }
    return fields;
  }

  std::unordered_map<std::string_view, std::string_view> nodes_;
};

}  // namespace

std::vector<Parameter> mangled_parameters(const std::string& symbol) {
  std::vector<Parameter> parameters;
  if (!symbol.starts_with("_Z")) return parameters;
  // `demangled` spells __bf16 as it does _Float16, so it goes through as a type that no kernel takes.
  std::string function = demangled(boost::replace_all_copy(symbol, "DF16b", "De"));
  boost::replace_all(function, "decimal128", "__bf16");
  for (const std::string& type : parameter_types(function))
    parameters.push_back({.fields = demangled_fields(type)});
  return parameters;
}

std::vector<Parameter> declared_parameters(std::string_view module, const std::string& symbol) {
  constexpr std::string_view kAttachment = " !dbg ";
  const std::vector<std::string_view> lines = split(module, '\n');
  const std::string name = fmt::format(" @{}(", symbol);
  const auto definition = std::ranges::find_if(lines, [&](std::string_view line) {
    return line.starts_with("define ") && line.find(name) != line.npos && line.find(kAttachment) != line.npos;
  });
  if (definition == lines.end()) return mangled_parameters(symbol);
  const std::string_view rest = definition->substr(definition->find(kAttachment) + kAttachment.size());
  return DebugInfo(lines).parameters(rest.substr(0, rest.find(' ')));
}

}  // namespace wavesim::isa
