#include "isa/tables/opcode.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <vector>

#include "isa/tables/opcode_table.h"
#include "support/integers.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

/// Consumes a pattern up to an unmatched ',' or '}', and returns the words that it stands for.
std::vector<std::string> expand(std::string_view& pattern) {
  std::vector<std::string> words(1);
  while (true) {
    const std::string_view plain = pattern.substr(0, pattern.find_first_of("{,}"));
    pattern.remove_prefix(plain.size());
    for (std::string& word : words) word += plain;
    if (!pattern.starts_with('{')) return words;
    std::vector<std::string> longer;
    while (pattern.front() != '}') {
      pattern.remove_prefix(1);
      for (const std::string& ending : expand(pattern)) {
        for (const std::string& word : words) longer.push_back(word + ending);
      }
    }
    pattern.remove_prefix(1);
    words = std::move(longer);
  }
}

template <typename Action>
void for_each_name(std::string_view patterns, Action action) {
  for (std::string_view pattern : split(patterns, ' ')) {
    for (std::string& name : expand(pattern)) action(std::move(name));
  }
}

SourceType source_type_of(std::string_view name) {
  if (name.ends_with("64")) return SourceType::any64;
  if (name.ends_with("bf16")) return SourceType::bf16;
  if (name.ends_with("f16")) return SourceType::f16;
  if (name.ends_with("16")) return SourceType::integer16;
  return name.ends_with("fp8") || name.ends_with("bf8") ? SourceType::float8 : SourceType::other;
}

Unit unit_of(const Opcode& opcode) {
  const std::string_view name = opcode.name;
  if (opcode.has(Trait::conditional) || opcode.has(Trait::indirect) || opcode.has(Trait::call) ||
      name == "s_branch") {
    return Unit::branch;
  }
  switch (opcode.format) {
    case Format::sop:
    case Format::sopk:
      return Unit::salu;
    case Format::sopp:
      return Unit::internal;
    case Format::smem:
      return Unit::smem;
    case Format::ds:
      return Unit::lds;
    case Format::mubuf:
    case Format::mtbuf:
    case Format::flat:
    case Format::mimg:
    case Format::exp:
      return Unit::vmem;
    default:
      return opcode.results > 0 && (name.starts_with("v_mfma") || name.starts_with("v_smfmac")) ? Unit::mfma
                                                                                                : Unit::valu;
  }
}

/// The size of one datum of a memory instruction. The first part of the name that matches decides.
int datum_bytes(std::string_view name) {
  constexpr std::pair<std::string_view, int> kSizes[] = {
      {"x16", 64},    {"x8", 32},    {"x4", 16}, {"x3", 12},   {"x2", 8},   {"dword", 4}, {"byte", 1},
      {"short", 2},   {"128", 16},   {"96", 12}, {"64_tr", 8}, {"pk_", 4},  {"8", 1},     {"d16_xyzw", 8},
      {"d16_xyz", 6}, {"d16_xy", 4}, {"16", 2},  {"xyzw", 16}, {"xyz", 12}, {"xy", 8}};
  if (name.ends_with("64")) return 8;
  if (name.ends_with("32")) return 4;
  const auto* size =
      std::ranges::find_if(kSizes, [&](const auto& row) { return name.find(row.first) != name.npos; });
  return size == std::end(kSizes) ? 4 : size->second;
}

void read_signature(Opcode& opcode, std::string_view signature, int natural_regs) {
  bool counted = false;  // whether the last slot's width is being spelled out
  for (const char letter : signature) {
    if (letter == '=') opcode.results = opcode.slot_count;
    if (letter >= '0' && letter <= '9') {
      std::uint8_t& regs = opcode.slots[opcode.slot_count - 1].regs;
      regs = (counted ? regs * 10 : 0) + (letter - '0');
      counted = true;
    } else if (letter >= 'A') {
      const auto kind = static_cast<Slot::Kind>(std::tolower(letter));
      const int regs = kind == Slot::Kind::optional ? 0 : natural_regs * (letter <= 'Z' ? 2 : 1);
      opcode.slots[opcode.slot_count++] = {kind, static_cast<std::uint8_t>(regs)};
      counted = false;
    }
  }
}

Opcode make_opcode(const OpcodeRow& row, std::string name, std::size_t id) {
  Opcode opcode{.name = std::move(name),
                .id = static_cast<std::uint16_t>(id),
                .targets = row.targets,
                .valu_class = row.valu_class,
                .format = row.format,
                .traits = row.traits};
  opcode.source_type = source_type_of(opcode.name);
  if (opcode.name.starts_with("v_cvt"))
    opcode.traits |= std::uint64_t{1} << static_cast<int>(Trait::conversion);
  int bytes = opcode.source_type == SourceType::any64 ? 8 : 4;
  if (opcode.has(Trait::load) || opcode.has(Trait::store) ||
      (row.format == Format::ds && row.signature != "=")) {
    bytes = datum_bytes(opcode.name);
    opcode.lane_bytes = opcode.has(Trait::two_address) ? 2 * bytes : bytes;
  }
  read_signature(opcode, row.signature, ceil_div(bytes, 4));
  opcode.unit = unit_of(opcode);
  return opcode;
}

struct OpcodeIndex {
  std::vector<Opcode> opcodes;
  std::unordered_map<std::string_view, const Opcode*> by_name;

  OpcodeIndex() {
    constexpr int kRoom = 2048;
    opcodes.reserve(kRoom);
    by_name.reserve(kRoom);
    for (const OpcodeRow& row : opcode_rows()) {
      for_each_name(row.names, [&](std::string name) {
        opcodes.push_back(make_opcode(row, std::move(name), opcodes.size()));
      });
    }
    for (const Opcode& opcode : opcodes) by_name.emplace(opcode.name, &opcode);
    for (const ArithmeticRow& row : arithmetic_rows()) {
      for_each_name(row.names, [&](const std::string& name) {
        opcodes[by_name.at(name)->id].arithmetic = row.arithmetic;
      });
    }
  }
};

const OpcodeIndex& opcode_index() {
  static const OpcodeIndex kTable;
  return kTable;
}

/// What all spellings of a matrix instruction have in common: no underscores, no block count and no "1k".
std::string matrix_key(std::string_view name) {
  std::string key;
  for (const std::string_view part : split(name, '_')) {
    if (part != "1k" && !part.ends_with('b')) key += part;
  }
  return key;
}

}  // namespace

std::span<const Opcode> opcodes() { return opcode_index().opcodes; }

const Opcode* find_opcode(std::string_view name) {
  const auto& by_name = opcode_index().by_name;
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

const Opcode* find_opcode(std::string_view name, Target target) {
  if (const Opcode* opcode = find_opcode(name); opcode != nullptr && opcode->exists_on(target)) return opcode;
  if (name == "v_accvgpr_read" || name == "v_accvgpr_write") return find_opcode(std::string(name) + "_b32");
  if (!feature::kMfmaAliases.on(target) || !contains(name, "mfma")) return nullptr;
  const std::string key = matrix_key(name);
  for (const Opcode& opcode : opcodes()) {
    if (opcode.unit == Unit::mfma && opcode.exists_on(target) && matrix_key(opcode.name) == key)
      return &opcode;
  }
  return nullptr;
}

}  // namespace wavesim::isa
