#include "workflows/config/element_type.h"

#include <algorithm>
#include <array>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

struct IntegerRow {
  std::string_view spellings;  ///< The first is the name.
  ElementType::Kind kind;
  int bits;
};

constexpr std::array<IntegerRow, 9> kIntegerTypes = {{
    {"i64,int64,int64_t,long,long long", ElementType::Kind::signed_integer, 64},
    {"u64,uint64,uint64_t,ulong,unsigned long,unsigned long long,size_t", ElementType::Kind::unsigned_integer,
     64},
    {"i32,int32_t", ElementType::Kind::signed_integer, 32},
    {"u32,uint32,uint32_t,uint,unsigned,unsigned int", ElementType::Kind::unsigned_integer, 32},
    {"i16,int16,int16_t,short", ElementType::Kind::signed_integer, 16},
    {"u16,uint16,uint16_t,ushort,unsigned short", ElementType::Kind::unsigned_integer, 16},
    {"i8,int8_t,char,signed char", ElementType::Kind::signed_integer, 8},
    {"u8,uint8,uint8_t,uchar,unsigned char", ElementType::Kind::unsigned_integer, 8},
    {"bool", ElementType::Kind::boolean, 8},
}};

std::string name_of(const IntegerRow& row) { return std::string(split(row.spellings, ',').front()); }

}  // namespace

ElementType::ElementType(isa::DataType type)
    : kind_(type == isa::DataType::i32 || type == isa::DataType::i8 ? Kind::signed_integer : Kind::real),
      bits_(isa::bits(type)),
      data_type_(type) {}

ElementType::ElementType(Kind kind, int bits)
    : kind_(kind), bits_(bits), data_type_(bits >= 32 ? isa::DataType::i32 : isa::DataType::i8) {}

std::string name(const ElementType& type) {
  for (const IntegerRow& row : kIntegerTypes) {
    if (type == ElementType(row.kind, row.bits)) return name_of(row);
  }
  return std::string(isa::name(type.data_type()));
}

std::optional<ElementType> find_element_type(std::string_view spelling) {
  if (const auto type = isa::find_data_type(spelling)) return *type;
  constexpr std::string_view kTorch = "torch.";
  std::string word = to_lower(spelling);
  if (word.starts_with(kTorch)) word.erase(0, kTorch.size());
  for (const IntegerRow& row : kIntegerTypes) {
    if (std::ranges::count(split(row.spellings, ','), word) != 0) return ElementType(row.kind, row.bits);
  }
  return std::nullopt;
}

ElementType read_element_type(const JsonReader& reader) {
  const std::string word = reader.string();
  if (const auto type = find_element_type(trim(word))) return *type;
  std::vector<std::string> usual = {"f64", "f32", "xf32", "f16", "bf16", "fp8", "bf8", "fp4"};
  for (const IntegerRow& row : kIntegerTypes) usual.push_back(name_of(row));
  reader.reject(fmt::format("'{}' is no type; {}", word, suggest(word, usual)));
}

}  // namespace wavesim::workflows
