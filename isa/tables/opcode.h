#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "isa/tables/features.h"
#include "isa/tables/target.h"

namespace wavesim::isa {

/// What takes the instruction at issue.
enum class Unit : std::uint8_t {
  salu,
  smem,
  valu,
  mfma,
  lds,
  vmem,      ///< buffer, global, scratch and flat
  branch,    ///< also s_setpc_b64, s_swappc_b64 and s_call_b64
  internal,  ///< needs no unit: s_waitcnt, s_nop, s_barrier, s_setprio, s_endpgm and their like
};

/// Classes of VALU work that differ in cost, or in what they may overlap.
enum class ValuClass : std::uint8_t {
  plain,
  transcendental,
  transcendental_f64,
  f64,
  multiply_32,
  packed_f32,
  dot,
  two_pass,  ///< lane swaps and the few others measured at two slots
};

/// What an opcode is or does. Code outside isa/tables asks for these, and never looks at a mnemonic.
enum class Trait : std::uint8_t {
  load,  ///< memory and LDS instructions have load, store, or both and atomic
  store,
  atomic,
  buffer,
  global,
  scratch,
  flat,
  to_lds,             ///< always writes LDS in place of registers; buffer loads say so by Flag::lds
  reads_destination,  ///< v_fmac, d16 loads, s_cmov and others that keep part of the old value
  reads_scc,
  writes_scc,
  reads_vcc,  ///< without naming it, as s_cbranch_vccz and v_div_fmas do
  writes_exec,
  reads_m0,
  conditional,  ///< a branch that may fall through
  indirect,     ///< a branch to an address in registers
  wait,
  nop,
  barrier,
  set_priority,
  end,
  call,              ///< a branch that saves its return address
  packed,            ///< op_sel_hi starts with all ones
  two_address,       ///< an LDS instruction with offset0 and offset1
  lane_access,       ///< v_readlane, v_readfirstlane and v_writelane
  lane_swap,         ///< v_permlane16_swap and v_permlane32_swap
  writes_m0,         ///< without naming it
  tests_exec,        ///< a branch on whether EXEC is zero
  taken_if_nonzero,  ///< a conditional branch that jumps if what it tests is not zero
  sleep,
  trap,
  conversion,         ///< a VALU instruction that converts between number formats
  reads_pc,           ///< its result is the address of the next instruction
  hardware_register,  ///< it reads or writes the register that its hwreg(...) names
  hidden_state,       ///< it uses a mode, a clock or its own address, which no operand shows
  signed_immediate,   ///< its 16-bit constant is sign-extended
  gpr_indexing,       ///< it starts, changes or ends the indexing of VGPRs by M0
  starts_gpr_indexing,
  relative_source,  ///< M0 is added to the number of its source register
  relative_destination,
  unaligned_vgprs,  ///< its registers may start at an odd number on every target
  opcode_zero,      ///< a word of zeros decodes as this opcode
  sums_packed_f16,  ///< it multiplies and adds pairs of f16, and rounds the sums to f16
  invalidates_l1,   ///< With scope bits, it does so only at the scope of the device or wider.
  writes_back_l2,   ///< The same holds here.
  invalidates_scalar_cache,
  displaced_by_fmac_f64,  ///< see lacks_short_encoding
  fits_side_pipe,         ///< a VALU instruction that is simple enough for the second of the VALU's two pipes
  prefers_side_pipe,      ///< It goes there even if the main pipe is free.
};

/// The integer operations that analyses reason about without running them. kArithmeticRows in
/// opcode_table.cpp lists the opcodes of each; all the rest are `other`.
enum class Arithmetic : std::uint8_t {
  other,
  move,
  select,     ///< one of two sources, by SCC
  add,        ///< of exactly two sources
  subtract,   ///< the second source from the first
  other_sum,  ///< a sum or difference with a carry, in place, reversed, or of three sources
  shift_add,  ///< the first source, shifted left by the second, plus the third
  multiply,
  shift_left,
  absolute,
  min_or_max,
  bit_and,
  bit_or,
  extract_bits,     ///< an unsigned field, by offset and width
  or_save_exec,     ///< it ORs its source into EXEC, and its result is the old EXEC
  other_save_exec,  ///< the same with another logical operation
  compare_equal,    ///< This and the next two are scalar, and set SCC.
  compare_unequal,
  compare_order,
  test_bit,
  either_is_nan,
  neither_is_nan,
};

/// The type with which a mnemonic ends. It is that of the sources, so it decides how constants are encoded.
enum class SourceType : std::uint8_t { other, float8, integer16, f16, bf16, any64 };

/// The family of encodings, in AMD's terms. vop1, vop2 and vopc also come as e64, SDWA and DPP.
enum class Format : std::uint8_t {
  sop,
  sopk,
  sopp,
  smem,
  vop1,
  vop2,
  vopc,
  vop32,  ///< vop1 and vop2 instructions that have only their short form
  vop3,
  vop3p,
  ds,
  mubuf,
  mtbuf,
  flat,
  mimg,
  vintrp,
  exp,
};

/// What one operand may be.
struct Slot {
  enum class Kind : char {
    scalar = 's',
    vector = 'v',
    scalar_source = 'c',  ///< scalar registers or a constant
    source = 'x',         ///< any registers or a constant
    optional = 'o',       ///< any registers, or "off"
    field = 'k',          ///< a number held in the instruction word
    literal = 'l',        ///< a number in a dword of its own
    symbol = 'n',         ///< a graphics attribute, parameter or export target
  };

  Kind kind = Kind::source;
  std::uint8_t regs = 0;  ///< 0 where modifiers decide the width
};

inline constexpr int kMaxOperands = 6;

/// One mnemonic, without its encoding suffix. Rows live in a static table, so pointers compare.
struct Opcode {
  std::string name;
  std::uint16_t id = 0;      ///< index in `opcodes()`
  std::uint8_t targets = 0;  ///< a bit for each Target that has it
  Unit unit = Unit::salu;
  ValuClass valu_class = ValuClass::plain;
  Format format = Format::sop;
  Arithmetic arithmetic = Arithmetic::other;
  SourceType source_type = SourceType::other;
  std::uint8_t results = 0;     ///< how many leading operands are written; see also Instruction::results
  std::uint8_t lane_bytes = 0;  ///< data bytes that a memory or LDS instruction moves per lane
  std::uint8_t slot_count = 0;
  std::array<Slot, kMaxOperands> slots{};  ///< a flat atomic's first is there only if it returns a value
  std::uint64_t traits = 0;

  int sources() const { return slot_count - results; }
  bool has(Trait trait) const { return (traits >> static_cast<int>(trait) & 1) != 0; }
  bool exists_on(Target target) const { return (targets >> static_cast<int>(target) & 1) != 0; }
  bool is_scalar_compare() const {
    return arithmetic == Arithmetic::compare_equal || arithmetic == Arithmetic::compare_unequal ||
           arithmetic == Arithmetic::compare_order;
  }
  bool has_16_bit_sources() const {
    return source_type == SourceType::integer16 || source_type == SourceType::f16 ||
           source_type == SourceType::bf16;
  }
};

/// Whether an opcode of a format with several encodings has only the 8-byte one on this target.
inline bool lacks_short_encoding(const Opcode& opcode, Target target) {
  return opcode.has(Trait::displaced_by_fmac_f64) && feature::kFmacF64.on(target);
}

std::span<const Opcode> opcodes();
/// Null if no target has the mnemonic.
const Opcode* find_opcode(std::string_view name);
/// Null if `target` does not have it. Also knows other spellings, such as older ones of MFMAs.
const Opcode* find_opcode(std::string_view name, Target target);

}  // namespace wavesim::isa
