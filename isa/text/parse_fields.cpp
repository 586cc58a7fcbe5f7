#include "isa/text/parse_fields.h"

#include <algorithm>

#include "isa/tables/syntax.h"

namespace wavesim::isa {
namespace {

int number(Scanner& scanner, int least, int most) { return static_cast<int>(scanner.integer(least, most)); }

int next_argument(Scanner& scanner, int least, int most) {
  scanner.expect(",");
  return number(scanner, least, most);
}

std::uint32_t wait_counts(Scanner& scanner) {
  constexpr std::string_view kCounters[] = {"vmcnt", "expcnt", "lgkmcnt"};
  WaitCounts counts;
  do {
    int& count = *std::array{&counts.vm, &counts.exp, &counts.lgkm}[scanner.one_of(kCounters)];
    scanner.expect("(");
    count = number(scanner, 0, count);
    scanner.expect(")");
  } while (scanner.take("&") || scanner.take(",") || scanner.peek() != '\0');
  return counts.encode();
}

std::uint32_t hardware_register(Scanner& scanner) {
  const int id =
      scanner.at_number() ? number(scanner, 0, 63) : scanner.one_of(syntax::kHardwareRegisters, "HW_REG_");
  if (scanner.peek() != ',') return id | 31 << 11;
  const int offset = next_argument(scanner, 0, 31);
  return id | offset << 6 | (next_argument(scanner, 1, 32) - 1) << 11;
}

std::uint32_t message(Scanner& scanner) {
  // clang-format off
  constexpr std::string_view kMessages[] = {
      "", "INTERRUPT", "GS", "GS_DONE", "SAVEWAVE", "STALL_WAVE_GEN", "HALT_WAVES", "ORDERED_PS_DONE",
      "EARLY_PRIM_DEALLOC", "GS_ALLOC_REQ", "GET_DOORBELL", "", "", "", "", "SYSMSG"};
  // clang-format on
  constexpr std::string_view kGeometry[] = {"NOP", "CUT", "EMIT", "EMIT_CUT"};
  constexpr std::string_view kSystem[] = {"", "ECC_ERR_INTERRUPT", "REG_RD", "HOST_TRAP_ACK", "TTRACE_PC"};
  int bits = scanner.at_number() ? number(scanner, 0, 15) : scanner.one_of(kMessages, "MSG_");
  if (!scanner.take(",")) return bits;
  if (scanner.at_number()) {
    bits |= number(scanner, 0, 7) << 4;
  } else {
    bits |= (scanner.take("GS_OP_") ? scanner.one_of(kGeometry) : scanner.one_of(kSystem, "SYSMSG_OP_")) << 4;
  }
  return scanner.peek() == ',' ? bits | next_argument(scanner, 0, 3) << 8 : bits;
}

std::uint32_t indexed_operands(Scanner& scanner) {
  constexpr std::string_view kOperands[] = {"SRC0", "SRC1", "SRC2", "DST"};
  std::uint32_t bits = 0;
  for (; scanner.peek() != ')'; scanner.take(",")) bits |= 1U << scanner.one_of(kOperands);
  return bits;
}

int swizzle_masks(int keep, int set, int flip) { return keep | set << 5 | flip << 10; }

/// One letter for each bit of the lane number, highest first: 0, 1, p to preserve it, i to invert it.
int swizzle_bitmask(Scanner& scanner) {
  scanner.expect(",");
  scanner.expect("\"");
  const std::string_view letters = scanner.peek_word();
  if (letters.size() != 5 || letters.find_first_not_of("01pi") != std::string_view::npos)
    scanner.reject("five of 0, 1, p and i");
  int bits = 0;
  for (const char letter : scanner.word()) {
    bits = bits << 1 | swizzle_masks(letter == 'p' || letter == 'i' ? 1 : 0, letter == '1' ? 1 : 0,
                                     letter == 'i' ? 1 : 0);
  }
  scanner.expect("\"");
  return bits;
}

int swizzle(Scanner& scanner) {
  if (scanner.take("QUAD_PERM")) {
    int bits = 0x8000;
    for (int lane = 0; lane < 4; ++lane) bits |= next_argument(scanner, 0, 3) << 2 * lane;
    return bits;
  }
  if (scanner.take("BITMASK_PERM")) return swizzle_bitmask(scanner);
  if (scanner.take("SWAP")) return swizzle_masks(31, 0, next_argument(scanner, 1, 16));
  if (scanner.take("REVERSE")) return swizzle_masks(31, 0, next_argument(scanner, 2, 32) - 1);
  if (scanner.take("FFT")) return 0xe000 | next_argument(scanner, 0, 31);
  if (scanner.take("ROTATE")) {
    const int direction = next_argument(scanner, 0, 1);
    return 0xc000 | direction << 10 | next_argument(scanner, 0, 31) << 5;
  }
  scanner.expect("BROADCAST");
  const int group = next_argument(scanner, 2, 32);
  return swizzle_masks(32 - group, next_argument(scanner, 0, group - 1), 0);
}

int offset(Scanner& scanner, const Opcode& opcode) {
  if (scanner.take("swizzle(")) {
    const int bits = swizzle(scanner);
    scanner.expect(")");
    return bits;
  }
  if (opcode.unit == Unit::smem) return number(scanner, -(1 << 20), (1 << 20) - 1);
  if (opcode.unit == Unit::lds) return number(scanner, 0, 0xffff);
  return number(scanner, opcode.format == Format::flat ? -4096 : 0, opcode.has(Trait::flat) ? 8191 : 4095);
}

int buffer_format(Scanner& scanner) {
  constexpr std::string_view kData[] = {"INVALID",     "8",          "16",          "8_8",
                                        "32",          "16_16",      "10_11_11",    "11_11_10",
                                        "10_10_10_2",  "2_10_10_10", "8_8_8_8",     "32_32",
                                        "16_16_16_16", "32_32_32",   "32_32_32_32", "RESERVED_15"};
  constexpr std::string_view kNumeric[] = {"UNORM", "SNORM", "USCALED",    "SSCALED",
                                           "UINT",  "SINT",  "RESERVED_6", "FLOAT"};
  if (!scanner.take("[")) return number(scanner, 0, 127);
  int data = 1, numeric = 0;
  do {
    if (scanner.take("BUF_DATA_FORMAT_")) {
      data = scanner.one_of(kData);
    } else {
      numeric = scanner.one_of(kNumeric, "BUF_NUM_FORMAT_");
    }
  } while (scanner.take(","));
  scanner.expect("]");
  return data | numeric << 4;
}

int list(Scanner& scanner, int bits_each = 1) {
  scanner.expect("[");
  int packed = 0, length = 0;
  do {
    packed |= number(scanner, 0, (1 << bits_each) - 1) << length * bits_each;
  } while (++length < 4 && scanner.take(","));
  scanner.expect("]");
  return packed;
}

struct NumberField {
  std::string_view name;
  std::uint8_t Modifiers::* member;
  int most;  ///< 0 for a list of bits
};

constexpr NumberField kNumberFields[] = {
    {"offset1", &Modifiers::offset1, 255},   {"op_sel", &Modifiers::op_sel, 0},
    {"op_sel_hi", &Modifiers::op_sel_hi, 0}, {"neg_lo", &Modifiers::neg_lo, 0},
    {"neg_hi", &Modifiers::neg_hi, 0},       {"neg", &Modifiers::blgp, 0},
    {"cbsz", &Modifiers::cbsz, 7},           {"abid", &Modifiers::abid, 15},
    {"blgp", &Modifiers::blgp, 7},           {"bitop3", &Modifiers::bitop3, 255},
    {"row_mask", &Modifiers::row_mask, 15},  {"bank_mask", &Modifiers::bank_mask, 15},
    {"dmask", &Modifiers::format, 15}};

bool sdwa_modifier(Scanner& scanner, std::string_view name, Instruction& instruction) {
  constexpr std::pair<std::string_view, Select Modifiers::*> kSelectFields[] = {
      {"dst_sel", &Modifiers::dst_sel},
      {"src0_sel", &Modifiers::src0_sel},
      {"src1_sel", &Modifiers::src1_sel}};
  const auto* field = std::ranges::find_if(kSelectFields, [&](const auto& row) { return row.first == name; });
  if (field == std::end(kSelectFields) && name != "dst_unused") return false;
  if (instruction.encoding != Encoding::sdwa) instruction.modifiers.dst_unused = Unused::preserve;
  instruction.encoding = Encoding::sdwa;
  if (name == "dst_unused") {
    instruction.modifiers.dst_unused = static_cast<Unused>(scanner.one_of(syntax::kUnused));
  } else {
    instruction.modifiers.*field->second = static_cast<Select>(scanner.one_of(syntax::kSelects));
  }
  return true;
}

bool dpp_modifier(Scanner& scanner, std::string_view name, Instruction& instruction) {
  int bits = -1;
  if (name == "quad_perm") {
    bits = list(scanner, 2);
  } else if (std::ranges::count(syntax::kDppControls, name, &syntax::DppControl::name) > 0) {
    const int amount = scanner.at_number() ? number(scanner, 0, 31) : 0;
    for (const syntax::DppControl& control : syntax::kDppControls) {
      if (control.name == name && amount >= control.least && amount <= control.most)
        bits = control.base + amount;
    }
  }
  if (bits < 0) return false;
  instruction.modifiers.dpp_control = bits;
  instruction.encoding = Encoding::dpp;
  return true;
}

/// Reads what follows "name:".
bool valued_modifier(Scanner& scanner, std::string_view name, Instruction& instruction) {
  Modifiers& modifiers = instruction.modifiers;
  if (name == "offset") {
    modifiers.offset = offset(scanner, *instruction.opcode);
  } else if (name == "offset0") {
    modifiers.offset = number(scanner, 0, 255);
  } else if (const auto* field = std::ranges::find(kNumberFields, name, &NumberField::name);
             field != std::end(kNumberFields)) {
    modifiers.*field->member = field->most == 0 ? list(scanner) : number(scanner, 0, field->most);
  } else if (name == "format") {
    modifiers.format = buffer_format(scanner);
  } else if (name == "mul") {
    modifiers.output_modifier = number(scanner, 1, 4) / 2;
  } else if (name == "div") {
    modifiers.output_modifier = number(scanner, 1, 2) == 2 ? 3 : 0;
  } else if (name == "bound_ctrl") {
    // In DPP, "bound_ctrl:0" is an old spelling of "bound_ctrl:1".
    if (number(scanner, 0, 1) == 1 || !instruction.has(Trait::lane_swap)) instruction.set(Flag::bound_ctrl);
  } else if (name == "fi") {
    if (number(scanner, 0, 1) == 1) instruction.set(Flag::fetch_inactive);
  } else {
    return sdwa_modifier(scanner, name, instruction) || dpp_modifier(scanner, name, instruction);
  }
  return true;
}

bool flag(std::string_view name, Instruction& instruction) {
  using Flags = std::span<const syntax::NamedFlag>;
  const auto among = [&](Flags flags) {
    const auto found = std::ranges::find_if(
        flags, [&](const auto& row) { return row.name == name || row.older_name == name; });
    if (found != flags.end()) instruction.set(found->flag);
    return found != flags.end();
  };
  if (instruction.unit() == Unit::valu) return among(syntax::kValuFlags);
  if (instruction.unit() == Unit::smem) return name == "glc" && among(syntax::kMemoryFlags);
  if (instruction.unit() == Unit::lds) return name == "gds" && among(syntax::kMemoryFlags);
  if (instruction.unit() != Unit::vmem || (name == "lds" && instruction.has(Trait::atomic))) return false;
  return among(syntax::kAddressFlags) || among(syntax::kMemoryFlags);
}

}  // namespace

std::uint32_t parse_field(Scanner& scanner, const Opcode& opcode) {
  if (scanner.at_number()) return number(scanner, -0x8000, 0xffff) & 0xffff;
  if (opcode.has(Trait::wait)) return wait_counts(scanner);
  constexpr std::pair<std::string_view, std::uint32_t (*)(Scanner&)> kFunctions[] = {
      {"hwreg(", hardware_register}, {"sendmsg(", message}, {"gpr_idx(", indexed_operands}};
  for (const auto& [opening, read] : kFunctions) {
    if (!scanner.take(opening)) continue;
    const std::uint32_t bits = read(scanner);
    scanner.expect(")");
    return bits;
  }
  scanner.reject("a number");
}

bool parse_modifier(Scanner& scanner, Instruction& instruction) {
  Scanner ahead = scanner;
  const std::string_view name = ahead.word();
  const bool known = ahead.take(":") || name.ends_with("_mirror") ? valued_modifier(ahead, name, instruction)
                                                                  : flag(name, instruction);
  if (known) scanner = ahead;
  return known;
}

}  // namespace wavesim::isa
