#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "isa/operand.h"
#include "isa/tables/opcode.h"

namespace wavesim::isa {

/// The suffix of a VALU mnemonic. `automatic` stands for the shortest encoding that fits the operands.
enum class Encoding : std::uint8_t { automatic, e32, e64, sdwa, dpp };

/// Modifiers without a value. On gfx908 and gfx90a, sc0 is spelled glc, nt is slc and sc1 is scc.
enum class Flag : std::uint8_t {
  offen,
  idxen,
  sc0,
  sc1,
  nt,
  lds,
  gds,
  clamp,
  bound_ctrl,
  fetch_inactive,
  // Graphics only.
  high,
  tfe,
  lwe,
  unorm,
  da,
  a16,
  d16,
  done,
  compr,
  vm,
};

/// Part of a dword, for SDWA.
enum class Select : std::uint8_t { byte0, byte1, byte2, byte3, word0, word1, dword };
enum class Unused : std::uint8_t { pad, sign_extend, preserve };

/// Everything after the operands. Per-source lists such as op_sel:[0,1,0] are masks, source 0 in bit 0.
/// An op_sel entry for the destination follows those of the sources, as in the text.
struct Modifiers {
  std::int32_t offset = 0;  ///< also offset0 of two-address LDS forms, and ds_swizzle's pattern
  std::uint32_t flags = 0;
  std::uint16_t dpp_control = 0;  ///< as encoded
  std::uint8_t offset1 = 0;
  std::uint8_t row_mask = 0xf;
  std::uint8_t bank_mask = 0xf;
  std::uint8_t op_sel = 0;
  std::uint8_t op_sel_hi = 0;  ///< in effect: packed math starts with all ones
  std::uint8_t neg_lo = 0;
  std::uint8_t neg_hi = 0;
  std::uint8_t output_modifier = 0;  ///< 1 is mul:2, 2 is mul:4, 3 is div:2
  std::uint8_t cbsz = 0;
  std::uint8_t abid = 0;
  std::uint8_t blgp = 0;
  std::uint8_t bitop3 = 0;
  std::uint8_t format = 0;  ///< of typed buffer accesses, as encoded; dmask of image instructions
  Select dst_sel = Select::dword;
  Select src0_sel = Select::dword;
  Select src1_sel = Select::dword;
  Unused dst_unused = Unused::pad;

  bool operator==(const Modifiers&) const = default;
};

/// One machine instruction with physical registers. Operands are those of LLVM's disassembly, in its order
/// (so `vcc` is there when LLVM prints it). s_waitcnt, hwreg(), sendmsg() and gpr_idx() are one integer, as
/// encoded. A direct branch has no operand for its destination: that is `target`.
struct Instruction {
  static constexpr int kMaxOperands = isa::kMaxOperands;
  static constexpr std::int32_t kNoTarget = -1;

  const Opcode* opcode = nullptr;
  std::array<Operand, kMaxOperands> operand{};
  Modifiers modifiers;
  std::uint8_t operand_count = 0;
  Encoding encoding = Encoding::automatic;
  std::uint8_t bytes = 0;           ///< encoded size, set by `lay_out` or by the loader
  std::uint32_t address = 0;        ///< from the start of the program
  std::int32_t target = kNoTarget;  ///< index of the instruction that a branch leads to, where known

  Instruction() = default;
  /// Throws std::logic_error for an unknown mnemonic: this is for generators, not for users' text.
  Instruction(std::string_view mnemonic, std::initializer_list<Operand> operands);
  Instruction(const Opcode& code, std::initializer_list<Operand> operands);

  std::span<const Operand> operands() const { return {operand.data(), operand_count}; }
  Unit unit() const { return opcode->unit; }
  bool has(Trait trait) const { return opcode->has(trait); }
  bool is(Arithmetic arithmetic) const { return opcode->arithmetic == arithmetic; }
  bool has(Flag flag) const { return (modifiers.flags >> static_cast<int>(flag) & 1) != 0; }
  bool loads_to_lds() const { return has(Trait::to_lds) || (has(Flag::lds) && has(Trait::load)); }
  /// How many leading operands are written. A load to LDS has none, and a memory atomic has one only with
  /// sc0.
  int results() const {
    if (has(Trait::atomic) && unit() != Unit::lds) return has(Flag::sc0) ? 1 : 0;
    return has(Flag::lds) ? 0 : opcode->results;
  }
  /// What operand `index` may be.
  Slot slot(int index) const {
    const bool omits_result = has(Flag::lds) || (opcode->format == Format::flat && has(Trait::atomic));
    return opcode->slots[omits_result ? index + opcode->results - results() : index];
  }

  Instruction& set(Flag flag) {
    modifiers.flags |= 1U << static_cast<int>(flag);
    return *this;
  }
  Instruction& offset(std::int32_t bytes_past) {
    modifiers.offset = bytes_past;
    return *this;
  }
};

/// A short list of register ranges.
struct RegList {
  std::array<RegRange, 9> ranges{};
  std::uint8_t size = 0;

  void add(RegRange range) { ranges[size++] = range; }
  const RegRange* begin() const { return ranges.data(); }
  const RegRange* end() const { return ranges.data() + size; }
};

/// The registers that an instruction reads and writes, implicit ones (SCC, VCC, M0, EXEC) included.
struct RegisterUse {
  RegList reads;
  RegList writes;
};

RegisterUse register_use(const Instruction& instruction);

/// Whether a VALU instruction writes only part of its destination dword, by dst_sel or op_sel.
bool writes_part(const Instruction& instruction);

/// Whether a memory instruction's modifiers ask for the scope of the device or a wider one.
bool has_device_scope(const Instruction& instruction, Target target);
/// Whether an instruction that invalidates or writes back a cache has a scope that asks for it.
bool is_fence(const Instruction& instruction, Trait action, Target target);

/// The fields of s_waitcnt. A field at its maximum waits for nothing.
struct WaitCounts {
  static constexpr int kMaxVm = 63;
  static constexpr int kMaxLgkm = 15;
  static constexpr int kMaxExp = 7;

  int vm = kMaxVm;
  int lgkm = kMaxLgkm;
  int exp = kMaxExp;

  static constexpr WaitCounts decode(std::uint32_t bits) {
    return {static_cast<int>((bits & 15) | (bits >> 10 & 48)), static_cast<int>(bits >> 8 & 15),
            static_cast<int>(bits >> 4 & 7)};
  }
  constexpr std::uint32_t encode() const { return (vm & 15) | (vm & 48) << 10 | lgkm << 8 | exp << 4; }
  constexpr bool operator==(const WaitCounts&) const = default;
};

}  // namespace wavesim::isa
