// The vocabulary of LLVM's assembly that the parser and the printer share.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "isa/instruction.h"

namespace wavesim::isa::syntax {

struct NamedRegister {
  std::string_view name;
  RegRange range;  ///< a count of 0 stands for any width
};

inline constexpr NamedRegister kNamedRegisters[] = {
    {"vcc", {kVcc, 2}},
    {"vcc_lo", {kVcc, 1}},
    {"vcc_hi", {kVcc + 1, 1}},
    {"exec", {kExec, 2}},
    {"exec_lo", {kExec, 1}},
    {"exec_hi", {kExec + 1, 1}},
    {"m0", {kM0, 1}},
    {"flat_scratch", {102, 2}},
    {"flat_scratch_lo", {102, 1}},
    {"flat_scratch_hi", {103, 1}},
    {"xnack_mask", {104, 2}},
    {"xnack_mask_lo", {104, 1}},
    {"xnack_mask_hi", {105, 1}},
    {"null", {125, 0}},
    {"src_shared_base", {kSharedBase, 0}},
    {"src_shared_limit", {kSharedBase + 1, 0}},
    {"src_private_base", {kSharedBase + 2, 0}},
    {"src_private_limit", {kSharedBase + 3, 0}},
    {"src_pops_exiting_wave_id", {239, 0}},
    {"src_vccz", {kVccz, 0}},
    {"src_execz", {kExecz, 0}},
    {"src_scc", {kScc, 0}},
    {"src_lds_direct", {254, 0}},
};

/// Numbered registers. The printer takes the first file that holds a register.
inline constexpr NamedRegister kRegisterFiles[] = {{"v", {kFirstVgpr, 256}},
                                                   {"s", {0, kSgprCount}},
                                                   {"a", {kFirstAgpr, 256}},
                                                   {"acc", {kFirstAgpr, 256}},
                                                   {"ttmp", {108, 16}}};

struct InlineReal {
  std::string_view text;
  float value;
  std::uint16_t as_f16;
};

inline constexpr InlineReal kInlineReals[] = {
    {"0.5", 0.5F, 0x3800},   {"-0.5", -0.5F, 0xb800}, {"1.0", 1.0F, 0x3c00},
    {"-1.0", -1.0F, 0xbc00}, {"2.0", 2.0F, 0x4000},   {"-2.0", -2.0F, 0xc000},
    {"4.0", 4.0F, 0x4400},   {"-4.0", -4.0F, 0xc400}, {"0.15915494", 0.15915494F, 0x3118}};

constexpr bool is_inline_integer(std::int64_t value) { return value >= -16 && value <= 64; }

struct NamedFlag {
  Flag flag;
  std::string_view name;
  std::string_view older_name = name;  ///< before gfx942, and for scalar memory
};

/// The flags of memory instructions, in the order in which they follow the offset.
inline constexpr NamedFlag kMemoryFlags[] = {
    {Flag::unorm, "unorm"}, {Flag::sc0, "sc0", "glc"}, {Flag::nt, "nt", "slc"}, {Flag::sc1, "sc1", "scc"},
    {Flag::lds, "lds"},     {Flag::gds, "gds"},        {Flag::a16, "a16"},      {Flag::tfe, "tfe"},
    {Flag::lwe, "lwe"},     {Flag::da, "da"},          {Flag::d16, "d16"},      {Flag::done, "done"},
    {Flag::compr, "compr"}, {Flag::vm, "vm"}};
inline constexpr NamedFlag kAddressFlags[] = {{Flag::idxen, "idxen"}, {Flag::offen, "offen"}};
inline constexpr NamedFlag kValuFlags[] = {{Flag::high, "high"}, {Flag::clamp, "clamp"}};

/// A DPP control "name:N" encodes as `base + N`, for N from `least` to `most`.
struct DppControl {
  std::string_view name;
  int base, least, most;
};

inline constexpr DppControl kDppControls[] = {
    {"row_shl", 0x100, 1, 15},    {"row_shr", 0x110, 1, 15},    {"row_ror", 0x120, 1, 15},
    {"wave_shl", 0x12f, 1, 1},    {"wave_rol", 0x133, 1, 1},    {"wave_shr", 0x137, 1, 1},
    {"wave_ror", 0x13b, 1, 1},    {"row_mirror", 0x140, 0, 0},  {"row_half_mirror", 0x141, 0, 0},
    {"row_bcast", 0x133, 15, 15}, {"row_bcast", 0x124, 31, 31}, {"row_newbcast", 0x150, 0, 15}};

// Each of these lists is indexed by the encoded value.
inline constexpr std::string_view kEncodingSuffixes[] = {"", "_e32", "_e64", "_sdwa", "_dpp"};
inline constexpr std::string_view kSelects[] = {"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3",
                                                "WORD_0", "WORD_1", "DWORD"};
inline constexpr std::string_view kUnused[] = {"UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"};
inline constexpr std::string_view kOutputModifiers[] = {"", "mul:2", "mul:4", "div:2"};
/// In the text, each of these names follows "HW_REG_".
// clang-format off
inline constexpr std::string_view kHardwareRegisters[] = {
    "", "MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS",
    "", "", "", "", "", "", "", "SH_MEM_BASES",
    "TBA_LO", "TBA_HI", "TMA_LO", "TMA_HI", "XCC_ID", "SQ_PERF_SNAPSHOT_DATA", "SQ_PERF_SNAPSHOT_DATA1",
    "SQ_PERF_SNAPSHOT_PC_LO", "SQ_PERF_SNAPSHOT_PC_HI"};
// clang-format on

/// The words of Slot::Kind::symbol. Such an operand holds its word's index.
const std::vector<std::string>& symbols();

/// Whether the text names a destination, which Instruction keeps as `target`.
inline bool is_direct_branch(const Opcode& opcode) {
  return opcode.unit == Unit::branch && !opcode.has(Trait::indirect);
}

/// A direct branch whose destination is no instruction of the program.
inline bool is_unresolved(const Instruction& instruction) {
  return is_direct_branch(*instruction.opcode) && instruction.target == Instruction::kNoTarget;
}

/// Where an unresolved branch leads. Its last operand counts dwords from the end of its first.
inline std::int64_t branch_address(const Instruction& branch) {
  const auto dwords = static_cast<std::int16_t>(branch.operand[branch.operand_count - 1].value);
  return std::int64_t{branch.address} + 4 + 4 * std::int64_t{dwords};
}

/// Whether operand `index` is a hwreg(...).
inline bool is_hardware_register(const Opcode& opcode, int index) {
  return opcode.has(Trait::hardware_register) && opcode.slots[index].kind == Slot::Kind::field;
}

}  // namespace wavesim::isa::syntax
