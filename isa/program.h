#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/instruction.h"

namespace wavesim::isa {

/// A kernel argument, as the metadata note lists it.
struct Argument {
  std::string name;
  std::string kind;  ///< "by_value", "global_buffer", "hidden_block_count_x", ...
  int offset = 0;
  int bytes = 0;
};

/// The registers that a compiler moved to scratch memory, or from SGPRs to the lanes of VGPRs.
struct Spills {
  int vgprs = 0, sgprs = 0;
};

/// What a kernel asks of the hardware, and the registers that it starts with. An SGPR of -1 is not set up.
struct Descriptor {
  int vgprs = 0, agprs = 0, sgprs = 0;
  int lds_bytes = 0, scratch_bytes = 0, kernarg_bytes = 0;
  int max_workgroup_size = 1024;
  int scratch_descriptor_sgpr = -1, dispatch_packet_sgpr = -1, kernarg_sgpr = -1;
  int preload_sgpr = -1, preload_dwords = 0, preload_first_dword = 0;
  std::array<int, 3> workgroup_id_sgpr = {-1, -1, -1};
  int scratch_offset_sgpr = -1;
  int entry_sgprs = kSgprCount;  ///< The SGPRs from this one on get no value.
  int work_item_axes = 1;
  bool enables_scratch = true;
  bool has_dynamic_stack = false;  ///< The runtime adds to `scratch_bytes`.
  std::vector<Argument> arguments;
  std::optional<Spills> spills;  ///< absent if the metadata does not count them
  /// What the file's descriptor says that cannot be so. Unless this is empty, the fields above are those that
  /// the compiler must have meant, and a GPU would not run the kernel properly.
  std::string damage;
};

/// Where an instruction came from. Zero and empty mean unknown.
struct Origin {
  int line = 0;        ///< in the user's assembly
  std::string source;  ///< "file:line" from debug information, or a generated operation's name
};

/// Constant data of a code object, which code reaches from s_getpc_b64.
struct DataSegment {
  std::int64_t offset = 0;  ///< from the program's address 0
  std::string bytes;
};

/// One kernel. What is timed, checked and compiled are these instructions.
struct Program {
  std::string name;
  std::string file;
  Target target = Target::gfx942;
  std::vector<Instruction> instructions;
  std::vector<Origin> origins;  ///< one for each instruction
  int entry = 0;                ///< index of the first instruction to run
  /// Absent for bare assembly, which starts with the work-item id in v0 and all else unknown.
  std::optional<Descriptor> descriptor;
  std::vector<DataSegment> data;
};

/// Whether the program is bare assembly without s_endpgm, so that its first instruction follows its last.
bool is_loop_body(const Program& program);

/// The encoding that an instruction with several will get; `automatic` for those with only one.
Encoding encoding_of(const Instruction& instruction);
/// Operand `index` as the hardware sees it: an integer that spells an inline real, such as 0x3f800000, is
/// that real, and `literal` is set on exactly those constants that take a dword.
Operand encoded_operand(const Instruction& instruction, int index);
/// Bytes in the shortest encoding that holds the instruction, or in the one that it names.
int encoded_size(const Instruction& instruction, Target target);
/// Sets every instruction's size and address.
void lay_out(Program& program);
/// The index of the instruction at `address`, or Instruction::kNoTarget.
int instruction_at(const Program& program, std::int64_t address);

/// An instruction to add ahead of another, whose origin it takes.
struct Insertion {
  int before = 0;
  Instruction instruction;
};

/// Adds instructions, given in order. A branch to `before` comes to lead to the first one added there.
/// Addresses are stale until the next `lay_out`.
void insert(Program& program, const std::vector<Insertion>& insertions);

}  // namespace wavesim::isa
