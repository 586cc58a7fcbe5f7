// Holds the opcode table, the parser and the printer against LLVM, by sweeping the space of encodings.
#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

#include "isa/loader/llvm.h"
#include "isa/text/text.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

/// Instructions of one format: fixed bits, an opcode field, and second words that suit its operands.
struct Space {
  std::uint32_t first;
  int opcode_shift, opcodes;
  std::vector<std::uint32_t> seconds;
  std::uint32_t first_noise = 0, second_noise = 0;  ///< bits that are also tried at random
};

constexpr std::uint32_t kNop = 0xbf800000;
constexpr std::uint32_t kV8 = 264, kV32 = 288, kV64 = 320;

const std::vector<Space> kSpaces = {
    {0x80040c08, 23, 96, {kNop}},                                   // SOP2
    {0x80040cff, 23, 96, {0x12345}},                                // with a literal
    {0x8004c1f2, 23, 96, {kNop}},                                   // with inline constants
    {0xb0000001, 23, 29, {kNop}, 0x0004ffff},                       // SOPK
    {0xbe840008, 8, 64, {kNop}, 0x00720072},                        // SOP1
    {0xbe8400ff, 8, 64, {0xfffffff0, 0x3ff00000}},                  //
    {0xbf000c08, 16, 32, {kNop}},                                   // SOPC
    {0xbf800000, 16, 32, {kNop}, 0xcf7f},                           // SOPP
    {0xc0020404, 18, 256, {16}, 0x14000, 0x1e0010ff},               // SMEM
    {0xc0000404, 18, 256, {16, 0}},                                 //
    {0xc0000000, 18, 64, {0}},                                      //
    {0x7e080108, 9, 256, {kNop}},                                   // VOP1
    {0x7e000000, 9, 64, {kNop}},                                    //
    {0x7e0800ff, 9, 128, {0x40490fdb, 0x4300}},                     //
    {0x7e0800f8, 9, 128, {kNop}},                                   //
    {0x7e0800f9, 9, 128, {0x00060608, 0x00010008}, 0, 0x0008e000},  // SDWA
    {0x7e0800fa, 9, 128, {0xff015108}, 0, 0xff08ff00},              // DPP
    {0x7c001908, 17, 256, {kNop}},                                  // VOPC
    {0x7c0018f9, 17, 256, {0x06058408}, 0, 0x30300000},             //
    {0x00081908, 25, 62, {0x3f800001, 0x4300}},                     // VOP2
    {0x000818f9, 25, 62, {0x04051608}, 0, 0x30302000},              //
    {0x000818fa, 25, 62, {0xff010108}, 0, 0xfff87f00},              //
    {0xd0000004,
     16,
     896,
     {0, kV8, kV8 | kV32 << 9, kV8 | kV32 << 9 | kV64 << 18, kV8 | 12 << 9, 8 | 128 << 9,
      kV8 | kV32 << 9 | 16 << 18, kV8 << 9, 1 << 9}},  // VOP3
    {0xd0000004, 16, 896, {kV8, kV8 | 242 << 9, kV8 | kV32 << 9 | kV64 << 18}, 0xfb00, 0xf8000000},
    {0xd3804060,
     16,
     128,
     {kV8 | 3U << 27, kV8 | kV32 << 9 | 3U << 27, kV8 | kV32 << 9 | kV64 << 18},
     0xff00,
     0xf8000000},  // VOP3P
    {0xd3808060, 16, 128, {kV8 | kV32 << 9 | kV64 << 18, kV8 | kV32 << 9 | 128 << 18}},
    {0xd4100408, 16, 3, {kNop}},  // VINTRP
    {0xd4100400, 16, 3, {kNop}},  //
    {0xd8000000,
     17,
     256,
     {0, 8, 0x0c08, 0x0c00, 0x100c08, 0x04000000, 0x04000008, 0x04000c08, 0x04100c08},
     0x0200ffff},                                                             // DS
    {0xd8010000, 17, 256, {0, 8, 0x04000008}},                                //
    {0xdc000000, 18, 128, {0x04000008, 0x04000c08, 0x0c08}, 0x02030fff},      // FLAT
    {0xdc004000, 18, 128, {0x047f0c08, 0x04020008, 0x007f0008}, 0x02033fff},  // scratch
    {0xdc008000, 18, 128, {0x047f0c08, 0x04020c08, 0x007f0008}, 0x02033fff},  // global
    {0xe0001000, 18, 128, {0x80020408}, 0x3ffff, 0x00800000},                 // MUBUF
    {0xe0000000, 18, 128, {0}},                                               //
    {0xe0010000, 18, 128, {0x80020000}},                                      //
    {0xe8201000, 15, 16, {0x80020408}, 0x03f87fff},                           // MTBUF
    {0xf0000100, 18, 128, {0x00020408}, 0x0202fe00, 0x80000000},              // MIMG
    {0xf0000300, 18, 32, {0x00020408}},                                       //
    {0xc400000f, 4, 64, {0x03020100}, 0x1c0f},                                // EXP
};

/// What the sweep cannot reach: two encodings in one instruction, and names that need particular bits.
constexpr std::string_view kSpelledOut = R"(
v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[0:3], v[8:13], a[0:3], v1, v2 op_sel:[1,0,0] op_sel_hi:[0,1,0] cbsz:4 blgp:3
v_mfma_scale_f32_32x32x64_f8f6f4 v[0:15], a[0:7], v[16:23], 0, v1, v2
v_mfma_ld_scale_b32 v0, v1
v_permlane16_swap_b32 v0, v1 bound_ctrl:1 fi:1
v_mov_b32 v0, v1 row_bcast:31
v_mov_b32 v0, v1 row_bcast:15
v_mov_b32 v0, v1 wave_ror:1
v_mov_b32 v0, v1 row_half_mirror
v_add_f32 v0, neg(1.0), -|v1| div:2
v_add_u32 v0, src_shared_base, v1
v_add_u32 v0, lit(1), v1
s_mov_b64 ttmp[2:3], flat_scratch
s_mov_b64 s[0:1], src_private_base
s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 1)
s_sendmsg sendmsg(MSG_SYSMSG, SYSMSG_OP_REG_RD)
s_getreg_b32 s0, hwreg(HW_REG_XCC_ID, 0, 4)
ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,8,3)
ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE,16)
ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,4)
)";

std::string sweep() {
  std::mt19937 random(1);
  std::string text;
  const auto add = [&](std::uint32_t first, std::uint32_t second) {
    // The last word keeps a short instruction's neighbour from running out of bytes, on which LLVM crashes.
    text += '[';
    for (const std::uint32_t word : {first, second, kNop}) {
      for (int byte = 0; byte < 4; ++byte) text += std::to_string(word >> 8 * byte & 255) + ' ';
    }
    text += "]\n";
  };
  for (const Space& space : kSpaces) {
    const int variants = (space.first_noise | space.second_noise) == 0 ? 0 : 3;
    for (std::uint32_t opcode = 0; opcode < static_cast<std::uint32_t>(space.opcodes); ++opcode) {
      const std::uint32_t first = space.first | opcode << space.opcode_shift;
      for (const std::uint32_t second : space.seconds) {
        add(first, second);
        const auto sparse = [&] {
          const auto mask = random();
          return static_cast<std::uint32_t>(random() & mask);
        };
        for (int i = 0; i < variants; ++i)
          add(first ^ (sparse() & space.first_noise), second ^ (sparse() & space.second_noise));
      }
    }
  }
  return text;
}

std::string llvm_mc(Target target, const std::string& mode, std::string_view input) {
  const TempDir folder;
  const ProcessResult result = run_process(
      find_llvm_tool("llvm-mc").value(),
      {"-triple=amdgcn", "-mcpu=" + std::string(name(target)), mode, folder.write("input", input)},
      std::chrono::seconds(120));
  EXPECT_FALSE(result.crashed || result.timed_out);
  return result.out;
}

/// The encoding of each line that the assembler accepts, by its own spelling of the line.
std::map<std::string, std::string> assemble(Target target, std::string_view text) {
  std::map<std::string, std::string> encodings;
  const std::string output = llvm_mc(target, "-show-encoding", text);
  for (const std::string_view line : split(output, '\n')) {
    if (const std::size_t at = line.find("; encoding:"); at != line.npos)
      encodings.emplace(trim(line.substr(0, at)), line.substr(at));
  }
  return encodings;
}

bool covers(const RegList& list, RegRange range) { return std::ranges::count(list, range) > 0; }

class Encodings : public testing::TestWithParam<Target> {};

TEST_P(Encodings, EveryInstructionThatLlvmAcceptsKeepsItsBytes) {
  const Target target = GetParam();
  std::set<std::string_view> lines;
  const std::string disassembly = llvm_mc(target, "--disassemble", sweep());
  for (const std::string_view line : split(disassembly, '\n')) {
    if (line.find("nvalid") == line.npos) lines.insert(line);
  }
  std::string unique(kSpelledOut);
  for (const std::string_view line : lines) (unique += line) += '\n';
  const auto accepted = assemble(target, unique);
  EXPECT_GT(accepted.size(), 4000);

  std::set<const Opcode*> seen;
  std::map<std::string, std::string> wrong;  // one example for each mnemonic
  std::string printed;
  for (const auto& [text, encoding] : accepted) {
    const auto report = [&](const std::string& what) {
      wrong.emplace(text.substr(0, text.find(' ')), text + ": " + what);
    };
    try {
      const Instruction instruction = parse_instruction(text, target);
      seen.insert(instruction.opcode);
      printed += to_text(instruction, target) + '\n';
      if (encoded_size(instruction, target) != std::ranges::count(encoding, ',') + 1) report("wrong size");
      const RegisterUse use = register_use(instruction);
      for (const Operand& operand : instruction.operands()) {
        const bool plain = operand.is_reg() && operand.value != kVccz && operand.value != kExecz;
        if (plain && !covers(use.reads, operand.range()) && !covers(use.writes, operand.range()))
          report("a register is lost");
      }
    } catch (const InputError& error) {
      report(error.what());
    }
  }
  const auto reassembled = assemble(target, printed);
  for (const auto& [text, encoding] : accepted) {
    const std::string mnemonic = text.substr(0, text.find(' '));
    // These have a field that changes nothing, and that is dropped.
    const bool redundant = mnemonic == "s_endpgm" || text.find("offset:0x0") != text.npos;
    if (!reassembled.contains(text) && !redundant && !wrong.contains(mnemonic)) {
      wrong.emplace(mnemonic, text + ": printed as " + to_text(parse_instruction(text, target), target));
    }
  }
  for (const Opcode& opcode : opcodes()) {
    if (opcode.exists_on(target) && !seen.contains(&opcode))
      wrong.emplace(opcode.name, opcode.name + ": unknown to LLVM");
  }
  for (const auto& [mnemonic, example] : wrong) ADD_FAILURE() << example;
  RecordProperty("forms", static_cast<int>(accepted.size()));
  RecordProperty("mnemonics", static_cast<int>(seen.size()));
}

INSTANTIATE_TEST_SUITE_P(Targets, Encodings, testing::ValuesIn(kTargets),
                         [](const auto& info) { return std::string(name(info.param)); });

}  // namespace
}  // namespace wavesim::isa
