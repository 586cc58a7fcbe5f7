#include <algorithm>
#include <map>

#include "isa/analysis/control_flow.h"
#include "isa/loader/code_object.h"
#include "isa/loader/llvm.h"
#include "isa/tables/features.h"
#include "isa/tables/syntax.h"
#include "isa/text/scanner.h"
#include "isa/text/text.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

using Function = CodeObject::Function;

/// Kernels start on this boundary, and a kernel whose arguments are preloaded is entered this far in.
constexpr std::uint64_t kEntryAlignment = 256;

/// Decoded code with the addresses of the file.
struct Listing {
  std::vector<Instruction> instructions;
  std::vector<std::string> sources;
  /// Why some words are not instructions, by address. That is an error only if they can run.
  std::map<std::uint32_t, std::string> undecoded;
};

/// The disassembler prints a label where it knows one, so the distance is taken from the encoding.
Instruction decode(std::string_view text, std::string_view first_word, Target target) {
  const Opcode* opcode = find_opcode(Scanner(text).word());
  if (opcode == nullptr || !syntax::is_direct_branch(*opcode)) return parse_instruction(text, target);
  const std::string_view others =
      text.substr(0, opcode->slot_count == 0 ? opcode->name.size() : text.find(','));
  return parse_instruction(fmt::format("{} {}", others, parse_integer(first_word, 16).value_or(0) & 0xffff),
                           target);
}

/// Reads a line such as "\ts_nop 0   // 000000001600: BF800000".
void read_instruction(std::string_view line, Target target, Listing& listing) {
  const std::size_t comment = line.rfind("// ");
  Scanner encoding(line.substr(comment + 3));
  const auto address = static_cast<std::uint32_t>(parse_integer(encoding.word(), 16).value_or(0));
  encoding.expect(":");
  const std::string_view text = trim(line.substr(0, comment));
  Instruction instruction;
  try {
    instruction = decode(text, encoding.peek_word(), target);
  } catch (const InputError& error) {
    instruction = Instruction("s_trap", {2});
    listing.undecoded.emplace(address, fmt::format("'{}': {}", text, error.what()));
  }
  instruction.address = address;
  while (encoding.word().size() == 8) instruction.bytes += 4;
  listing.instructions.push_back(instruction);
}

Listing run_disassembler(const CodeObject& object, std::uint64_t begin, std::uint64_t end) {
  constexpr std::uint64_t kMostBytes = 16 << 20;
  if (end - begin > kMostBytes || end > UINT32_MAX)
    fail("the code is longer than the limit of {} MiB; split the kernel", kMostBytes >> 20);
  const TempDir folder;
  std::vector<std::string> arguments = {"--disassemble",
                                        "--disassemble-zeroes",
                                        fmt::format("--mcpu={}", name(object.target)),
                                        fmt::format("--start-address={}", begin),
                                        fmt::format("--stop-address={}", end),
                                        folder.write("kernel.hsaco", object.bytes)};
  if (object.has_lines) arguments.emplace_back("--line-numbers");
  const std::string text = run_llvm("llvm-objdump", arguments, std::chrono::seconds(60));

  const std::vector<std::string_view> lines = split(text, '\n');
  Listing listing;
  listing.instructions.reserve(lines.size());
  listing.sources.reserve(lines.size());
  std::string_view source;
  for (const std::string_view line : lines) {
    if (line.starts_with("; ") && !line.ends_with(':'))
      source = line.substr(std::max<std::size_t>(line.rfind('/') + 1, 2));
    if (!line.starts_with('\t') || !contains(line, "// ")) continue;
    read_instruction(line, object.target, listing);
    listing.sources.emplace_back(source);
  }
  return listing;
}

/// What follows the last instruction that does anything is padding, up to the next function.
bool is_padding(const Instruction& instruction, const Listing& listing) {
  const bool zeros = instruction.has(Trait::opcode_zero) && instruction.operand[1] == sgpr(0);
  return zeros || instruction.has(Trait::nop) || listing.undecoded.contains(instruction.address);
}

/// The program made of some functions, which are in order of address. Its address 0 is `base`.
Program join_functions(const CodeObject& object, const Listing& listing,
                       const std::vector<const Function*>& functions, std::uint64_t base) {
  Program program;
  program.target = object.target;
  const auto& all = listing.instructions;
  program.instructions.reserve(all.size());
  program.origins.reserve(all.size());
  const auto index_of = [&](std::uint64_t address) {
    return std::ranges::lower_bound(all, address, {}, &Instruction::address) - all.begin();
  };
  for (const Function* function : functions) {
    const auto first = index_of(function->begin), last = index_of(function->end);
    auto used = last;
    while (used > first && is_padding(all[used - 1], listing)) --used;
    if (used == first || falls_through(all[used - 1])) used = last;
    for (auto i = first; i < used; ++i) {
      program.instructions.push_back(all[i]);
      program.instructions.back().address -= base;
      program.origins.push_back({.line = 0, .source = listing.sources[i]});
    }
  }
  return program;
}

/// An excerpt of a kernel may leave by a label after its last instruction, which needs something to stand on.
void end_excerpt(Program& program) {
  auto& code = program.instructions;
  if (code.empty()) return;
  const std::int64_t end = code.back().address + code.back().bytes;
  const auto leaves = [&](const Instruction& instruction) {
    return syntax::is_unresolved(instruction) && syntax::branch_address(instruction) == end;
  };
  if (std::ranges::any_of(code, leaves)) append_end(program);
}

/// Whether code that can run leads into `function`, or may.
bool is_called(const Function& function, const Program& program, const std::vector<bool>& runs,
               std::uint64_t base) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const Instruction& instruction = program.instructions[i];
    if (!runs[i]) continue;
    const std::uint64_t address = instruction.address + base;
    if (address >= function.begin && address < function.end) return true;
    if (instruction.has(Trait::call) && instruction.target == Instruction::kNoTarget) return true;
  }
  return false;
}

void require_sound(const Program& program, const Listing& listing, std::uint64_t base) {
  const std::vector<bool> runs = reachable(program);
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (!runs[i]) continue;
    const Instruction& instruction = program.instructions[i];
    const auto reject = [&](std::string_view cause) {
      const std::string& source = program.origins[i].source;
      fail("{}: {}", source.empty() ? fmt::format("offset {:#x}", instruction.address) : source, cause);
    };
    if (const auto found = listing.undecoded.find(instruction.address + base);
        found != listing.undecoded.end()) {
      reject(fmt::format("not a {} instruction: {}", name(program.target), found->second));
    }
    if (syntax::is_unresolved(instruction)) reject("a branch leads out of the kernel");
  }
}

Program extract(const CodeObject& object, const Listing& listing, const Function& kernel,
                const std::vector<const Function*>& functions, std::uint64_t base) {
  Program program = join_functions(object, listing, functions, base);
  if (!kernel.descriptor) end_excerpt(program);
  resolve_branches(program);
  program.name = kernel.name;
  program.descriptor = kernel.descriptor;
  const bool preloads = kernel.descriptor && kernel.descriptor->preload_dwords > 0;
  program.entry = instruction_at(
      program, static_cast<std::int64_t>(kernel.begin - base + (preloads ? kEntryAlignment : 0)));
  if (program.entry == Instruction::kNoTarget) fail("the kernel has no instruction at its entry point");
  return program;
}

/// The kernel with every function in the file, and then again without those that it does not call.
Program extract_with_callees(const CodeObject& object, Listing& listing, const Function& kernel,
                             std::uint64_t& base) {
  std::vector<const Function*> functions = {&kernel};
  for (const Function& function : object.functions) functions.push_back(&function);
  std::ranges::sort(functions, {}, &Function::begin);
  listing = run_disassembler(object, functions.front()->begin, functions.back()->end);
  base = functions.front()->begin / kEntryAlignment * kEntryAlignment;
  const Program whole = extract(object, listing, kernel, functions, base);
  const std::vector<bool> runs = reachable(whole);
  std::erase_if(functions,
                [&](const Function* function) { return !is_called(*function, whole, runs, base); });
  return extract(object, listing, kernel, functions, base);
}

bool reads_own_address(const Instruction& instruction) { return instruction.has(Trait::reads_pc); }

bool uses_agprs(const Instruction& instruction) {
  return std::ranges::any_of(instruction.operands(), &Operand::is_agpr);
}

/// Refuses code that starts by reading its workgroup id, if the descriptor asks for none.
void require_workgroup_id(const Program& program, const Function& kernel) {
  const std::optional<Descriptor>& descriptor = program.descriptor;
  if (!descriptor || std::ranges::max(descriptor->workgroup_id_sgpr) >= 0) return;
  const int id = kernel.first_unset_sgpr;
  const auto is_id = [&](RegRange range) { return range.overlaps({static_cast<Reg>(id), 1}); };
  for (const Instruction& instruction : std::span(program.instructions).subspan(program.entry)) {
    const RegisterUse use = register_use(instruction);
    if (std::ranges::any_of(use.reads, is_id)) {
      fail(
          "the descriptor of {} asks for no workgroup id, yet the code reads one from s{}; enable it, or "
          "build the kernel again",
          kernel.name, id);
    }
    if (std::ranges::any_of(use.writes, is_id) || !falls_through(instruction)) return;
  }
}

}  // namespace

void append_end(Program& program) {
  const Instruction& last = program.instructions.back();
  Instruction end("s_endpgm", {});
  end.address = last.address + last.bytes;
  end.bytes = encoded_size(end, program.target);
  program.instructions.push_back(end);
  program.origins.push_back(program.origins.back());
}

Program disassemble(const CodeObject& object, const Function& kernel) {
  if (kernel.descriptor && !kernel.descriptor->damage.empty() && kernel.descriptor->vgprs == 0) {
    fail("the descriptor of {} is damaged: {}. No metadata says what was meant, so build the kernel again",
         kernel.name, kernel.descriptor->damage);
  }
  std::uint64_t base = kernel.begin;
  Listing listing = run_disassembler(object, kernel.begin, kernel.end);
  Program program = extract(object, listing, kernel, {&kernel}, base);
  const auto leaves = [](const Instruction& instruction) {
    return instruction.unit() == Unit::branch && instruction.target == Instruction::kNoTarget;
  };
  const bool incomplete =
      std::ranges::any_of(program.instructions, leaves) || falls_through(program.instructions.back());
  if (!object.functions.empty() && incomplete) program = extract_with_callees(object, listing, kernel, base);
  require_sound(program, listing, base);
  require_workgroup_id(program, kernel);

  if (std::ranges::any_of(program.instructions, reads_own_address)) {
    program.data = object.constants;
    for (DataSegment& segment : program.data) segment.offset -= static_cast<std::int64_t>(base);
  }
  if (program.descriptor && std::ranges::none_of(program.instructions, uses_agprs)) {
    if (feature::kUnifiedRegisterFile.on(object.target))
      program.descriptor->vgprs += program.descriptor->agprs;
    program.descriptor->agprs = 0;
  }
  return program;
}

}  // namespace wavesim::isa
