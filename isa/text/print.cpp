#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "isa/tables/features.h"
#include "isa/tables/mfma.h"
#include "isa/tables/syntax.h"
#include "isa/text/text.h"

namespace wavesim::isa {
namespace {

std::string hex_or_small(std::uint32_t value) {
  const auto number = static_cast<std::int32_t>(value);
  return syntax::is_inline_integer(number) ? std::to_string(number) : fmt::format("{:#x}", value);
}

std::string signed_hex(std::uint32_t value) { return fmt::format("{:#x}", static_cast<std::int32_t>(value)); }

std::string wait_text(std::uint32_t bits) {
  const WaitCounts counts = WaitCounts::decode(bits);
  const bool all = counts == WaitCounts{};
  std::string text;
  if (all || counts.vm != WaitCounts::kMaxVm) text += fmt::format(" vmcnt({})", counts.vm);
  if (all || counts.exp != WaitCounts::kMaxExp) text += fmt::format(" expcnt({})", counts.exp);
  if (all || counts.lgkm != WaitCounts::kMaxLgkm) text += fmt::format(" lgkmcnt({})", counts.lgkm);
  return text.substr(1);
}

std::string hardware_register_text(std::uint32_t bits) {
  constexpr std::uint32_t kLastOnEveryTarget = 7;
  const std::uint32_t id = bits & 63, offset = bits >> 6 & 31, width = (bits >> 11 & 31) + 1;
  const std::string name = id > 0 && id <= kLastOnEveryTarget
                               ? fmt::format("HW_REG_{}", syntax::kHardwareRegisters[id])
                               : std::to_string(id);
  return offset == 0 && width == 32 ? fmt::format("hwreg({})", name)
                                    : fmt::format("hwreg({}, {}, {})", name, offset, width);
}

std::string constant_text(const Instruction& instruction, int index) {
  const Opcode& opcode = *instruction.opcode;
  const Operand operand = encoded_operand(instruction, index);
  const Slot slot = instruction.slot(index);
  if (slot.kind == Slot::Kind::symbol) return syntax::symbols().at(operand.value);
  if (opcode.has(Trait::wait)) return wait_text(operand.value);
  if (slot.kind == Slot::Kind::field) {
    if (syntax::is_hardware_register(opcode, index)) return hardware_register_text(operand.value);
    return opcode.format == Format::sopk ? fmt::format("{:#x}", operand.value & 0xffff)
                                         : hex_or_small(operand.value);
  }
  if (opcode.unit == Unit::smem) return signed_hex(operand.value);
  if (operand.literal) {
    Instruction plain = instruction;
    plain.operand[index].literal = false;
    const bool forced = slot.regs != 2 && !encoded_operand(plain, index).literal;
    return forced ? fmt::format("lit({:#x})", operand.value) : fmt::format("{:#x}", operand.value);
  }
  if (operand.kind == Operand::Kind::integer) return hex_or_small(operand.value);
  const auto* real = std::ranges::find(syntax::kInlineReals, std::bit_cast<float>(operand.value),
                                       &syntax::InlineReal::value);
  // 1/(2 pi) needs all its digits to be recognised as a double.
  return real->text.size() > 4 && opcode.source_type == SourceType::any64 && slot.regs != 1
             ? "0.15915494309189532"
             : std::string(real->text);
}

std::string operand_text(const Instruction& instruction, int index) {
  const Operand& operand = instruction.operand[index];
  if (operand.kind == Operand::Kind::off) return "off";
  std::string text = operand.is_reg() ? to_text(operand.range()) : constant_text(instruction, index);
  if (operand.sext) return "sext(" + text + ")";
  if (operand.abs) text = '|' + text + '|';
  if (operand.neg) return operand.is_reg() || operand.abs ? '-' + text : "neg(" + text + ")";
  return text;
}

/// Appends an instruction's modifiers in the order that LLVM's assembler demands.
class ModifierPrinter {
 public:
  ModifierPrinter(const Instruction& instruction, Target target, std::string& text)
      : instruction_(instruction),
        opcode_(*instruction.opcode),
        modifiers_(instruction.modifiers),
        target_(target),
        text_(text) {}

  void print() {
    if (opcode_.unit == Unit::mfma) {
      matrix();
    } else if (opcode_.unit == Unit::valu) {
      vector();
    } else {
      memory();
    }
  }

 private:
  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    text_ += ' ';
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
  }

  void number(std::string_view name, int value) {
    if (value != 0) add("{}:{}", name, value);
  }

  void list(std::string_view name, int packed, int length, int usual = 0, int bits_each = 1) {
    if (packed == usual) return;
    add("{}:", name);
    for (int i = 0; i < length; ++i) {
      text_ += i == 0 ? '[' : ',';
      text_ += static_cast<char>('0' + (packed >> (i * bits_each) & ((1 << bits_each) - 1)));
    }
    text_ += ']';
  }

  void flags(std::span<const syntax::NamedFlag> names) {
    const bool older = !feature::kScopeBits.on(target_) || opcode_.unit == Unit::smem;
    for (const syntax::NamedFlag& flag : names) {
      if (instruction_.has(flag.flag)) add("{}", older ? flag.older_name : flag.name);
    }
  }

  void memory() {
    if (opcode_.format == Format::mtbuf && modifiers_.format != 1) add("format:{}", modifiers_.format);
    if (opcode_.format == Format::mimg && modifiers_.format != 0) add("dmask:{:#x}", modifiers_.format);
    flags(syntax::kAddressFlags);
    if (opcode_.unit == Unit::smem) {
      if (modifiers_.offset != 0) add("offset:{}", signed_hex(modifiers_.offset));
    } else {
      number(opcode_.has(Trait::two_address) ? "offset0" : "offset", modifiers_.offset);
      number("offset1", modifiers_.offset1);
    }
    flags(syntax::kMemoryFlags);
  }

  void matrix() {
    const Mfma& mfma = mfma_of(instruction_, target_);
    if (mfma.scaled) {
      list("op_sel", modifiers_.op_sel, 3);
      list("op_sel_hi", modifiers_.op_sel_hi, 3, -1);
    }
    number("cbsz", modifiers_.cbsz);
    number("abid", modifiers_.abid);
    if (mfma.family == MfmaFamily::dgemm && feature::kDgemmNegation.on(target_)) {
      list("neg", modifiers_.blgp, 3);
    } else {
      number("blgp", modifiers_.blgp);
    }
  }

  void vector() {
    const int sources = opcode_.sources();
    if (modifiers_.bitop3 != 0)
      add("bitop3:{}",
          modifiers_.bitop3 <= 10 ? std::to_string(modifiers_.bitop3) : signed_hex(modifiers_.bitop3));
    if (opcode_.format == Format::vop3p) {
      list("op_sel", modifiers_.op_sel, sources);
      list("op_sel_hi", modifiers_.op_sel_hi, sources, opcode_.has(Trait::packed) ? (1 << sources) - 1 : 0);
      list("neg_lo", modifiers_.neg_lo, sources);
      list("neg_hi", modifiers_.neg_hi, sources);
    } else {
      list("op_sel", modifiers_.op_sel, std::max<int>(sources + 1, std::bit_width(modifiers_.op_sel)));
    }
    flags(syntax::kValuFlags);
    if (modifiers_.output_modifier != 0) add("{}", syntax::kOutputModifiers[modifiers_.output_modifier]);
    const Encoding encoding = encoding_of(instruction_);
    if (encoding == Encoding::sdwa) sdwa();
    if (encoding == Encoding::dpp) dpp();
    number("bound_ctrl", instruction_.has(Flag::bound_ctrl) ? 1 : 0);
    number("fi", instruction_.has(Flag::fetch_inactive) ? 1 : 0);
  }

  void sdwa() {
    const auto select = [&](std::string_view name, Select value) {
      add("{}:{}", name, syntax::kSelects[static_cast<int>(value)]);
    };
    const bool from_8_bits = opcode_.source_type == SourceType::float8;
    if (opcode_.format != Format::vopc && opcode_.results > 0 && !from_8_bits) {
      select("dst_sel", modifiers_.dst_sel);
      add("dst_unused:{}", syntax::kUnused[static_cast<int>(modifiers_.dst_unused)]);
    }
    if (opcode_.sources() > 0) select("src0_sel", modifiers_.src0_sel);
    if (opcode_.sources() > 1) select("src1_sel", modifiers_.src1_sel);
  }

  void dpp() {
    if (modifiers_.dpp_control <= 0xff) list("quad_perm", modifiers_.dpp_control, 4, -1, 2);
    for (const syntax::DppControl& control : syntax::kDppControls) {
      const int amount = modifiers_.dpp_control - control.base;
      if (amount < control.least || amount > control.most) continue;
      add("{}{}", control.name, control.most == 0 ? "" : fmt::format(":{}", amount));
    }
    add("row_mask:{:#x} bank_mask:{:#x}", modifiers_.row_mask, modifiers_.bank_mask);
  }

  const Instruction& instruction_;
  const Opcode& opcode_;
  const Modifiers& modifiers_;
  Target target_;
  std::string& text_;
};

std::string instruction_text(const Instruction& instruction, Target target, std::string_view label_prefix) {
  const Opcode& opcode = *instruction.opcode;
  std::string text = opcode.name;
  const Encoding encoding = encoding_of(instruction);
  const bool bare =
      (opcode.slot_count == 0 && encoding == Encoding::e32) || lacks_short_encoding(opcode, target);
  if (!bare) text += syntax::kEncodingSuffixes[static_cast<int>(encoding)];
  for (int i = 0; i < instruction.operand_count; ++i) {
    text += i == 0 || (i == 1 && opcode.format == Format::exp) ? " " : ", ";
    const bool unresolved_branch = i == opcode.slot_count;
    text += unresolved_branch ? std::to_string(instruction.operand[i].value & 0xffff)
                              : operand_text(instruction, i);
  }
  if (syntax::is_direct_branch(opcode) && instruction.target != Instruction::kNoTarget) {
    text +=
        fmt::format("{}{}{}", instruction.operand_count == 0 ? " " : ", ", label_prefix, instruction.target);
  }
  ModifierPrinter(instruction, target, text).print();
  return text;
}

}  // namespace

std::string to_text(RegRange registers) {
  for (const auto& [name, file] : syntax::kRegisterFiles) {
    if (registers.first < file.first || registers.first >= file.end()) continue;
    const int first = registers.first - file.first;
    return registers.count == 1 ? fmt::format("{}{}", name, first)
                                : fmt::format("{}[{}:{}]", name, first, first + registers.count - 1);
  }
  for (const auto& [name, range] : syntax::kNamedRegisters) {
    if (range == registers || (range.count == 0 && range.first == registers.first)) return std::string(name);
  }
  return fmt::format("s[{}:{}]", registers.first, registers.end() - 1);
}

std::string to_text(const Instruction& instruction, Target target) {
  return instruction_text(instruction, target, "L");
}

std::string to_text(const Program& program, std::string_view label_prefix) {
  const auto& code = program.instructions;
  std::vector<bool> labelled(code.size());
  for (const Instruction& instruction : code) {
    if (instruction.target != Instruction::kNoTarget) labelled.at(instruction.target) = true;
  }
  std::string text;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (labelled[i]) text += fmt::format("{}{}:\n", label_prefix, i);
    text += "  " + instruction_text(code[i], program.target, label_prefix) + '\n';
  }
  return text;
}

}  // namespace wavesim::isa
