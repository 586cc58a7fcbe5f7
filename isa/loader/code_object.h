#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isa/program.h"

namespace wavesim::isa {

/// A linked AMDGPU ELF file, short of disassembly.
struct CodeObject {
  /// Machine code in [begin, end).
  struct Function {
    std::string name;
    std::uint64_t begin = 0, end = 0;
    std::optional<Descriptor> descriptor;  ///< for a kernel; its registers are those granted, not those used
    int first_unset_sgpr = 0;              ///< the first that its descriptor gives no value
  };

  std::string bytes;
  Target target = Target::gfx942;
  /// In order of address. Without any descriptor, all code is one kernel without a name.
  std::vector<Function> kernels;
  std::vector<Function> functions;  ///< those that kernels may call
  std::vector<DataSegment> constants;
  bool has_lines = false;
};

bool is_elf(std::string_view bytes);

/// Links the file first if it is relocatable. Throws InputError if it is damaged or not for `wanted`.
CodeObject read_code_object(std::string bytes, std::optional<Target> wanted);

/// The target that a file's own name for it stands for. Throws InputError if that is not CDNA or not
/// `wanted`.
Target agreed_target(std::string_view named, std::optional<Target> wanted);

/// Adds an s_endpgm to code that has its addresses, with the origin of the instruction before it.
void append_end(Program& program);

/// One kernel with the functions that it calls. Origin::source is "file:line" where the object has line
/// tables.
Program disassemble(const CodeObject& object, const CodeObject::Function& kernel);

}  // namespace wavesim::isa
