#include "isa/loader/load.h"

#include <cxxabi.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <functional>
#include <future>
#include <memory>
#include <utility>

#include "isa/analysis/control_flow.h"
#include "isa/loader/assembly_file.h"
#include "isa/loader/hip_source.h"
#include "isa/loader/llvm.h"
#include "isa/tables/features.h"
#include "isa/text/saved_text.h"
#include "isa/text/text.h"
#include "support/error.h"
#include "support/files.h"
#include "support/regex.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

namespace fs = std::filesystem;

/// A file's kernels. Code that names none is one kernel with an empty name.
struct Contents {
  std::vector<std::string> names;
  std::function<Program(std::size_t)> decode;  ///< by index; call it once
};

std::vector<Target> candidates(std::optional<Target> wanted) {
  return wanted ? std::vector{*wanted} : std::vector(kLikeliestTargets.begin(), kLikeliestTargets.end());
}

/// Calls `read` with one target after another, for as long as it throws WrongTarget. If
/// each target is wrong, throws the first one's error.
template <typename Read>
auto on_any_target(std::optional<Target> wanted, Read read) {
  std::exception_ptr first;
  for (const Target target : candidates(wanted)) {
    try {
      return read(target);
    } catch (const WrongTarget&) {
      if (!first) first = std::current_exception();
    }
  }
  std::rethrow_exception(first);
}

bool is_bundle(std::string_view bytes) {
  return bytes.starts_with("__CLANG_OFFLOAD_BUNDLE__") || bytes.starts_with("CCOB");
}

/// The index of the bundled code to take.
std::size_t choose_processor(std::vector<std::string> processors, std::optional<Target> wanted) {
  for (const Target target : candidates(wanted)) {
    const auto found = std::ranges::find(processors, target, find_target);
    if (found != processors.end()) return found - processors.begin();
  }
  std::ranges::sort(processors);
  fail("the offload bundle has code for {}, and none for {}; choose another device, or build for this one",
       join(processors, ", "), wanted ? name(*wanted) : "a CDNA GPU");
}

std::string unbundle(const fs::path& path, std::optional<Target> wanted) {
  constexpr std::chrono::seconds kLimit(60);
  const std::string input = "--input=" + fs::absolute(path).string();
  const std::string listing = run_llvm("clang-offload-bundler", {"--list", "--type=o", input}, kLimit);
  std::vector<std::string> entries, processors;
  for (const std::string_view entry : split(listing, '\n')) {
    if (processor_in(entry).empty()) continue;
    entries.emplace_back(entry);
    processors.push_back(processor_in(entry));
  }
  if (entries.empty()) fail("the offload bundle is damaged, or holds no code for an AMD GPU");
  const std::string& entry = entries[choose_processor(processors, wanted)];
  const TempDir folder;
  const std::string output = folder.path() / "kernel.hsaco";
  run_llvm("clang-offload-bundler",
           {"--unbundle", "--type=o", input, "--targets=" + entry, "--output=" + output}, kLimit);
  return read_file(output);
}

bool has_extension(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, to_lower(path.extension().string())) > 0;
}

/// Slips that the parser lets pass, since they harm no later stage, but that no assembler would.
bool looks_unencodable(const Instruction& instruction) {
  const bool valu = instruction.unit() == Unit::valu;
  const Format format = instruction.opcode->format;
  if (format <= Format::sopp && instruction.modifiers != Modifiers{}) return true;
  if (valu && instruction.modifiers.offset != 0) return true;
  if (instruction.encoding > Encoding::e64 && encoding_of(instruction) == Encoding::automatic) return true;
  std::optional<std::uint32_t> on_bus;  // The VALU reads one scalar register or literal at most.
  for (int i = 0; i < instruction.operand_count; ++i) {
    const Operand operand = encoded_operand(instruction, i);
    if (!valu && (operand.neg || operand.abs || operand.sext)) return true;
    const bool scalar = operand.is_scalar_reg();
    if (scalar && operand.value < kSgprCount && operand.value % std::min<int>(operand.count, 4) != 0)
      return true;
    if (!valu || i < instruction.results() || instruction.has(Trait::lane_access) ||
        !(scalar || operand.literal))
      continue;
    if (std::exchange(on_bus, operand.value).value_or(operand.value) != operand.value) return true;
  }
  return false;
}

Program parse_plain(const std::string& text, Target target) {
  Program program = parse_program(text, target);
  const auto slip = std::ranges::find_if(program.instructions, looks_unencodable);
  if (slip == program.instructions.end()) return program;
  fail("line {}: {} cannot take these operands", program.origins[slip - program.instructions.begin()].line,
       slip->opcode->name);
}

template <typename Named>
std::vector<std::string> names_of(const std::vector<Named>& all) {
  std::vector<std::string> names;
  std::ranges::transform(all, std::back_inserter(names), &Named::name);
  return names;
}

Contents contents_of(CodeObject object) {
  std::vector<std::string> names = names_of(object.kernels);
  return {std::move(names),
          [object = std::move(object)](std::size_t i) { return disassemble(object, object.kernels[i]); }};
}

Contents read_with_llvm(const std::string& text, const fs::path& path, std::optional<Target> wanted) {
  AssemblyFile assembly(path, text);
  if (!assembly.processor().empty()) wanted = agreed_target(assembly.processor(), wanted);
  CodeObject object;
  try {
    object = on_any_target(wanted, [&](Target target) { return assembly.assemble(target); });
  } catch (const TooLong&) {
    throw;
  } catch (const InputError& error) {
    if (wanted) throw;
    fail("{}\nthe file names no GPU; if it is for another, name that with --device", error.what());
  }
  std::vector<std::string> names = names_of(object.kernels);
  return {std::move(names), [assembly = std::move(assembly), object = std::move(object)](std::size_t i) {
            return assembly.decode(object, object.kernels[i]);
          }};
}

Contents read_assembly(const std::string& text, const fs::path& path, std::optional<Target> wanted) {
  std::string objection;
  bool names_other_targets = false;
  try {
    Program program = on_any_target(wanted, [&](Target target) { return parse_plain(text, target); });
    return {{""}, [program = std::move(program)](std::size_t) mutable { return std::move(program); }};
  } catch (const TooLong&) {
    throw;
  } catch (const WrongTarget& error) {
    objection = error.what();
    names_other_targets = true;
  } catch (const InputError& error) {
    objection = error.what();
  }
  try {
    return read_with_llvm(text, path, wanted);
  } catch (const ToolError& error) {
    throw ToolError(
        fmt::format("{}: not plain assembly ({}), and {}", path.string(), objection, error.what()));
  } catch (const InputError&) {
    if (names_other_targets) fail("{}", objection);  // That helps more than LLVM's message.
    throw;
  }
}

/// Assembly, alone or as a tool printed it.
Contents read_saved_text(std::string bytes, const fs::path& path, std::optional<Target> wanted) {
  std::optional<std::string> text = decode_text(std::move(bytes));
  if (!text) fail("is binary or UTF-16, but no code object or offload bundle; save text as UTF-8");
  require_assembly_fits(text->size(), std::ranges::count(*text, '\n'));
  boost::replace_all(*text, "\u00A0", " ");  // as web pages indent
  if (const std::vector<TextPart> parts = bundled_assembly(*text); !parts.empty()) {
    const TextPart& part = parts[choose_processor(names_of(parts), wanted)];
    return read_assembly(part.in_place(), path, find_target(part.name));
  }
  if (const std::vector<TextPart> kernels = listed_kernels(*text); !kernels.empty()) {
    return {names_of(kernels),
            [=](std::size_t i) { return read_assembly(kernels[i].in_place(), path, wanted).decode(0); }};
  }
  return read_assembly(*text, path, wanted);
}

/// Returns the file's bytes, or for HIP source those of its code object. Its errors name the file.
std::string read_code(const fs::path& path, const LoadOptions& options) {
  std::string bytes = read_file(path);
  if (!is_hip_source(path) || is_bundle(bytes)) return bytes;
  return compile_hip(path, candidates(options.target).front(), options.flags);
}

Contents read_contents(std::string bytes, const fs::path& path, const LoadOptions& options) {
  const std::optional<Target> wanted = options.target;
  if (is_bundle(bytes)) {
    bytes = unbundle(path, wanted);
  } else if (!is_elf(bytes)) {
    if (has_extension(path, {".co", ".hsaco", ".o"})) fail("not a code object or an offload bundle");
    return read_saved_text(std::move(bytes), path, wanted);
  }
  return contents_of(read_code_object(std::move(bytes), wanted));
}

/// The indices of the names that are `pattern`, or else that it is found in; mangled or demangled.
std::vector<std::size_t> matching(const std::vector<std::string>& names, const std::string& pattern) {
  const auto where = [&](const auto& holds) {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (holds(names[i]) || (names[i].starts_with("_Z") && holds(demangled(names[i])))) found.push_back(i);
    }
    return found;
  };
  // Bare code has no name to tell it by.
  if (pattern.empty() || names == std::vector<std::string>{""})
    return where([](const std::string&) { return true; });
  if (auto exact = where([&](const std::string& name) { return name == pattern; }); !exact.empty())
    return exact;
  const Regex expression(pattern);
  return where([&](const std::string& name) { return expression.find(name).has_value(); });
}

std::size_t choose_kernel(const std::vector<std::string>& names, const std::string& pattern) {
  constexpr std::size_t kShown = 5;
  std::vector<std::size_t> found = matching(names, pattern);
  if (found.size() == 1) return found.front();
  const std::string cause = pattern.empty() ? fmt::format("it holds {} kernels", found.size())
                                            : fmt::format("{} kernels match '{}'", found.size(), pattern);
  if (found.empty()) found = matching(names, "");
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(kShown, found.size()); ++i) shown.push_back(names[found[i]]);
  fail("{}; choose one with --kernel REGEX or a launch's \"kernel\", among {}{}", cause, join(shown, ", "),
       found.size() > kShown ? " and the others that --list shows" : "");
}

/// Bare code that has a loop of its own is not itself a loop body. Other code must not run off its end.
void close_end(Program& program) {
  const auto& code = program.instructions;
  if (code.empty()) fail("it holds no instructions");
  if (!falls_through(code.back()) || !reachable(program).back()) return;
  // Nothing but padding need follow a trap.
  const auto last =
      std::find_if(code.rbegin(), code.rend(), [](const Instruction& each) { return !each.has(Trait::nop); });
  if (last != code.rend() && last->has(Trait::trap)) return append_end(program);
  if (program.descriptor) fail("the kernel runs past its last instruction; end it with s_endpgm");
  const auto loops = [&](const Instruction& branch) {
    return branch.target != Instruction::kNoTarget && branch.target <= &branch - code.data();
  };
  if (!is_loop_body(program) || std::ranges::any_of(code, loops)) append_end(program);
}

/// Bare code is named after its file.
std::string name_or_stem(const std::string& name, const fs::path& path) {
  return name.empty() ? path.stem().string() : name;
}

Program take_kernel(const Contents& contents, const fs::path& path, const std::string& pattern) {
  const std::size_t index = choose_kernel(contents.names, pattern);
  Program program = contents.decode(index);
  close_end(program);
  program.name = name_or_stem(contents.names[index], path);
  program.file = path;
  return program;
}

}  // namespace

std::string demangled(std::string symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  // Not every C++ library knows the codes of _Float16 and __bf16, so "half" stands in for both.
  std::string known = symbol;
  for (const char* code : {"DF16_", "DF16b"}) boost::replace_all(known, code, "Dh");
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(known.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : symbol;
}

bool is_hip_source(const fs::path& path) {
  return has_extension(path, {".hip", ".cpp", ".cc", ".cxx", ".cu"});
}

DeclaredKernel load_declared_kernel(const fs::path& path, const LoadOptions& options) {
  if (!is_hip_source(path) || is_bundle(read_file(path))) {
    DeclaredKernel kernel{load_kernel(path, options)};
    kernel.parameters = mangled_parameters(kernel.program.name);
    return kernel;
  }
  // Debug information can change the code, so the types come from a second run of clang's front end.
  std::future<std::string> module = std::async(std::launch::async, [&] {
    return hip_debug_module(path, candidates(options.target).front(), options.flags);
  });
  DeclaredKernel kernel{load_kernel(path, options)};
  kernel.parameters = at_place(path, [&] { return declared_parameters(module.get(), kernel.program.name); });
  return kernel;
}

Program load_kernel(const fs::path& path, const LoadOptions& options) {
  std::string bytes = read_code(path, options);
  return at_place(path, [&] {
    return take_kernel(read_contents(std::move(bytes), path, options), path, options.kernel);
  });
}

Program load_assembly(std::string bytes, const fs::path& path, const LoadOptions& options) {
  return at_place(path, [&] {
    return take_kernel(read_saved_text(std::move(bytes), path, options.target), path, options.kernel);
  });
}

std::vector<std::string> list_kernels(const fs::path& path, const LoadOptions& options) {
  std::string bytes = read_code(path, options);
  return at_place(path, [&] {
    const std::vector<std::string> all = read_contents(std::move(bytes), path, options).names;
    std::vector<std::string> names;
    for (const std::size_t i : matching(all, options.kernel)) names.push_back(name_or_stem(all[i], path));
    return names;
  });
}

Program load_code_object(std::string bytes, const LoadOptions& options) {
  return take_kernel(contents_of(read_code_object(std::move(bytes), options.target)), {}, options.kernel);
}

}  // namespace wavesim::isa
