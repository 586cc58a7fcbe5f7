#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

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
  call,         ///< a branch that saves its return address
  packed,       ///< op_sel_hi starts with all ones
  two_address,  ///< an LDS instruction with offset0 and offset1
  lane_access,  ///< v_readlane, v_readfirstlane and v_writelane
  lane_swap,    ///< v_permlane16_swap and v_permlane32_swap
  writes_m0,    ///< without naming it
};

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
  std::uint8_t results = 0;     ///< how many leading operands are written; see also Instruction::results
  std::uint8_t lane_bytes = 0;  ///< data bytes that a memory or LDS instruction moves per lane
  std::uint8_t slot_count = 0;
  std::array<Slot, kMaxOperands> slots{};  ///< a flat atomic's first is there only if it returns a value
  std::uint64_t traits = 0;

  int sources() const { return slot_count - results; }
  bool has(Trait trait) const { return (traits >> static_cast<int>(trait) & 1) != 0; }
  bool exists_on(Target target) const { return (targets >> static_cast<int>(target) & 1) != 0; }
};

std::span<const Opcode> opcodes();
/// Null if no target has the mnemonic.
const Opcode* find_opcode(std::string_view name);
/// Null if `target` does not have it. Also knows other spellings, such as older ones of MFMAs.
const Opcode* find_opcode(std::string_view name, Target target);

}  // namespace wavesim::isa
