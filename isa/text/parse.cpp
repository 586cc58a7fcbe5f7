#include <algorithm>
#include <cmath>

#include "isa/tables/features.h"
#include "isa/tables/mfma.h"
#include "isa/tables/syntax.h"
#include "isa/text/parse_fields.h"
#include "isa/text/text.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

[[noreturn]] void reject_mnemonic(std::string_view mnemonic, Target target) {
  std::vector<std::string> others;
  for (const Target other : kTargets) {
    if (find_opcode(mnemonic, other) != nullptr) others.emplace_back(name(other));
  }
  if (others.empty()) fail("unknown instruction '{}'", mnemonic.substr(0, 60));
  throw WrongTarget(fmt::format("{} has no instruction {}; choose a device with {}", name(target), mnemonic,
                                join(others, " or ")));
}

Instruction parse_mnemonic(Scanner& scanner, Target target) {
  if (scanner.peek_word().empty()) scanner.reject("an instruction");
  const std::string lower = to_lower(scanner.word());
  std::string_view mnemonic = lower;
  Encoding encoding = Encoding::automatic;
  for (const Encoding named : {Encoding::e32, Encoding::e64, Encoding::sdwa, Encoding::dpp}) {
    const std::string_view suffix = syntax::kEncodingSuffixes[static_cast<int>(named)];
    if (!lower.ends_with(suffix)) continue;
    encoding = named;
    mnemonic.remove_suffix(suffix.size());
  }
  const Opcode* opcode = find_opcode(mnemonic, target);
  if (opcode == nullptr) reject_mnemonic(mnemonic, target);
  Instruction instruction(*opcode, {});
  instruction.encoding = encoding;
  if (encoding == Encoding::sdwa) instruction.modifiers.dst_unused = Unused::preserve;
  return instruction;
}

std::optional<Operand> numbered_register(Scanner& scanner) {
  const std::string_view word = scanner.peek_word();
  const std::string_view stem(word.begin(),
                              std::ranges::find_if(word, [](char c) { return c >= '0' && c <= '9'; }));
  const auto* file = std::ranges::find(syntax::kRegisterFiles, stem, &syntax::NamedRegister::name);
  if (file == std::end(syntax::kRegisterFiles)) return std::nullopt;
  scanner.take(stem);
  const int most = file->range.count - 1;
  const bool bracket = scanner.take("[");
  const auto first = static_cast<int>(scanner.integer(0, most));
  const auto last = bracket && scanner.take(":")
                        ? static_cast<int>(scanner.integer(first, std::min(most, first + 31)))
                        : first;
  if (bracket) scanner.expect("]");
  return Operand::registers(file->range.first + first, last - first + 1);
}

/// A real that is not an inline constant becomes a literal in the type of the instruction's sources.
Operand real_operand(double value, const Opcode& opcode, Slot slot) {
  if (value == 0 && !std::signbit(value)) return 0;
  for (const syntax::InlineReal& real : syntax::kInlineReals) {
    if (static_cast<float>(value) == real.value && slot.kind != Slot::Kind::literal)
      return Operand::real(real.value);
  }
  if (opcode.source_type == SourceType::any64 && slot.regs == 2)
    return static_cast<std::int64_t>(std::bit_cast<std::uint64_t>(value) >> 32);
  DataType type = DataType::f32;
  if (opcode.source_type == SourceType::f16) type = DataType::f16;
  if (opcode.source_type == SourceType::bf16) type = DataType::bf16;
  return static_cast<std::int64_t>(encode(type, value, Target::gfx950));
}

Operand constant(Scanner& scanner, const Opcode& opcode, Slot slot) {
  if (const std::optional<double> real = scanner.real()) return real_operand(*real, opcode, slot);
  const std::int64_t value = scanner.integer(INT32_MIN, UINT32_MAX);
  Operand operand(value);
  operand.literal = slot.regs == 2 && opcode.source_type == SourceType::any64 &&
                    !syntax::is_inline_integer(value) &&
                    syntax::is_inline_integer(static_cast<std::int32_t>(value));
  return operand;
}

Operand plain_operand(Scanner& scanner, const Opcode& opcode, Slot slot) {
  if (slot.kind == Slot::Kind::field) return parse_field(scanner, opcode);
  if (scanner.at_number()) return constant(scanner, opcode, slot);
  if (slot.kind == Slot::Kind::symbol) {
    const auto found = std::ranges::find(syntax::symbols(), scanner.peek_word());
    if (found == syntax::symbols().end()) scanner.reject("an attribute, parameter or export target");
    scanner.word();
    return found - syntax::symbols().begin();
  }
  if (const std::optional<Operand> numbered = numbered_register(scanner)) return *numbered;
  const std::string_view word = scanner.peek_word();
  if (word == "off") {
    scanner.word();
    return kOff;
  }
  for (const auto& [name, range] : syntax::kNamedRegisters) {
    if (word != name && (!name.starts_with("src_") || word != name.substr(4))) continue;
    scanner.word();
    return Operand::registers(range.first, range.count != 0 ? range.count : std::max<int>(slot.regs, 1));
  }
  scanner.reject("an operand or a modifier");
}

Operand parse_operand(Scanner& scanner, const Opcode& opcode, Slot slot) {
  int open = 0;
  const auto function = [&](std::string_view opening) {
    const bool found = scanner.take(opening);
    open += found ? 1 : 0;
    return found;
  };
  const bool sext = function("sext(");
  const bool neg = function("neg(") || (!scanner.at_number() && scanner.take("-"));
  const bool bars = scanner.take("|");
  const bool abs = bars || function("abs(");
  const bool literal = function("lit(");
  Operand operand = plain_operand(scanner, opcode, slot);
  if (literal) scanner.expect(")");
  if (bars) scanner.expect("|");
  for (int i = literal ? 1 : 0; i < open; ++i) scanner.expect(")");
  operand.sext = sext;
  operand.neg = neg;
  operand.abs = abs;
  operand.literal = operand.literal || (literal && !operand.is_reg());
  return operand;
}

void insert_operand(Instruction& instruction, int index, Operand operand) {
  auto& operands = instruction.operand;
  std::shift_right(operands.begin() + index, operands.end(), 1);
  operands[index] = operand;
  ++instruction.operand_count;
}

int expected_operands(const Instruction& instruction) {
  const Opcode& opcode = *instruction.opcode;
  const bool omits_result =
      instruction.has(Flag::lds) || (opcode.format == Format::flat && opcode.has(Trait::atomic));
  return opcode.slot_count - (omits_result ? opcode.results - instruction.results() : 0);
}

/// Brings what the assembler lets one omit, and what older versions print, to the form of today's
/// disassembly.
void normalize(Instruction& instruction) {
  const Opcode& opcode = *instruction.opcode;
  const auto short_by_one = [&] { return instruction.operand_count + 1 == opcode.slot_count; };
  if (opcode.format == Format::vop2 || opcode.format == Format::vopc) {
    for (int i = 0; i < opcode.slot_count && short_by_one(); ++i) {
      if (opcode.slots[i].kind == Slot::Kind::scalar) insert_operand(instruction, i, kVccPair);
    }
  }
  if (opcode.unit == Unit::smem && opcode.slot_count > 1 && short_by_one())
    insert_operand(instruction, instruction.operand_count, 0);
  if (instruction.has(Flag::lds) && opcode.results == 1 && instruction.operand_count == opcode.slot_count) {
    std::shift_left(instruction.operand.begin(), instruction.operand.end(), 1);
    instruction.operand[--instruction.operand_count] = kOff;
  }
  if (opcode.format == Format::vopc) instruction.modifiers.dst_unused = Unused::pad;
}

/// A buffer access has an address just if a modifier asks for one. A base, which comes last, is scalar.
bool fits_optional(const Instruction& instruction, int index) {
  const Operand& operand = instruction.operand[index];
  const bool off = operand.kind == Operand::Kind::off;
  if (instruction.has(Trait::buffer))
    return instruction.has(Flag::offen) || instruction.has(Flag::idxen) ? operand.is_vector_reg() : off;
  const bool is_base = instruction.opcode->format == Format::flat && index == instruction.operand_count - 1;
  return off || (is_base ? operand.is_scalar_reg() : operand.is_vector_reg());
}

bool fits(const Instruction& instruction, int index) {
  const Operand& operand = instruction.operand[index];
  const bool constant = !operand.is_reg() && operand.kind != Operand::Kind::off;
  switch (instruction.slot(index).kind) {
    case Slot::Kind::scalar:
      return operand.is_scalar_reg();
    case Slot::Kind::vector:
      return operand.is_vector_reg();
    case Slot::Kind::scalar_source:
      return constant || operand.is_scalar_reg();
    case Slot::Kind::source:
      return instruction.encoding == Encoding::dpp ? operand.is_vector_reg() : constant || operand.is_reg();
    case Slot::Kind::optional:
      return fits_optional(instruction, index);
    default:
      return constant;
  }
}

/// How many registers operand `index` must have; 0 for any number.
int required_width(const Instruction& instruction, int index, Target target) {
  if (instruction.has(Flag::tfe)) return 0;
  const Slot slot = instruction.slot(index);
  if (slot.regs != 0) return slot.regs;
  if (instruction.unit() == Unit::mfma) {
    const Mfma& mfma = mfma_of(instruction, target);
    return std::array{mfma.d_regs, mfma.a_regs, mfma.b_regs, mfma.d_regs}[index];
  }
  if (instruction.has(Trait::buffer) && instruction.unit() == Unit::vmem) {
    return instruction.has(Flag::offen) && instruction.has(Flag::idxen) ? 2 : 1;
  }
  if (instruction.has(Trait::global)) {
    const int base = instruction.operand_count - 1;
    return index != base && instruction.operand[base].is_reg() ? 1 : 2;
  }
  return instruction.has(Trait::scratch) ? 1 : 0;
}

void validate_operand(const Instruction& instruction, int index, Target target) {
  const Operand& operand = instruction.operand[index];
  const auto reject = [&](std::string_view cause) {
    fail("operand {} of {} {}", index + 1, instruction.opcode->name, cause);
  };
  if (!fits(instruction, index)) reject("is of the wrong kind");
  if (!operand.is_reg()) {
    const Format format = instruction.opcode->format;
    const bool has_room =
        format <= Format::sopk || format == Format::vop32 || encoding_of(instruction) == Encoding::e32;
    if (!has_room && encoded_operand(instruction, index).literal)
      reject("is a literal, which this encoding cannot hold; put it in a register");
    return;
  }
  const int width = required_width(instruction, index, target);
  if (width != 0 && width != operand.count)
    reject(fmt::format("takes {} registers, not {}", width, operand.count));
  if (feature::kAlignedVgprs.on(target) && operand.is_vector_reg() && operand.count > 1 &&
      operand.value % 2 != 0 && !instruction.has(Trait::unaligned_vgprs)) {
    reject("must start at an even register");
  }
}

/// Makes sure that later stages can index operands and registers without checks of their own.
void validate(const Instruction& instruction, Target target) {
  const int count = expected_operands(instruction);
  const int with_destination = count + (syntax::is_direct_branch(*instruction.opcode) ? 1 : 0);
  if (instruction.operand_count != with_destination) {
    fail("{} takes {} operands here, not {}", instruction.opcode->name, with_destination,
         instruction.operand_count);
  }
  for (int i = 0; i < count; ++i) validate_operand(instruction, i, target);
}

}  // namespace

Instruction parse_instruction(std::string_view text, Target target) {
  Scanner scanner(without_comment(text));
  Instruction instruction = parse_mnemonic(scanner, target);
  const Opcode& opcode = *instruction.opcode;
  if (opcode.has(Trait::end) && scanner.at_number()) parse_field(scanner, opcode);
  for (; scanner.peek() != '\0'; scanner.take(",")) {
    const int index = instruction.operand_count;
    const bool after_operands = index + 1 >= opcode.slot_count;
    if (after_operands && parse_modifier(scanner, instruction)) continue;
    if (index == kMaxOperands) scanner.reject("a modifier");
    const Slot slot = index < opcode.slot_count
                          ? opcode.slots[index]
                          : Slot{opcode.unit == Unit::branch ? Slot::Kind::field : Slot::Kind::source};
    instruction.operand[instruction.operand_count++] = parse_operand(scanner, opcode, slot);
  }
  normalize(instruction);
  validate(instruction, target);
  return instruction;
}

}  // namespace wavesim::isa
