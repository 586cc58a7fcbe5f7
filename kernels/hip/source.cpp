// Prints a plan as HIP. kernel.hip.in holds the fixed text; this file fills in what the plan decides.
#include "kernels/hip/source.h"

#include <algorithm>
#include <bit>
#include <cctype>

#include "isa/tables/features.h"
#include "isa/text/text.h"
#include "kernels/hip/template.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::kernels::hip {
namespace {

using Role = isa::Buffer::Role;

/// How each ValueType is declared in the interface, and in a kernel's argument segment.
struct Spelling {
  std::string_view host, segment;
};
constexpr Spelling kSpellings[] = {{"void*", "uint64_t"},
                                   {"uint32_t", "uint32_t"},
                                   {"int64_t", "int64_t"},
                                   {"float", "uint32_t"},
                                   {"double", "uint64_t"}};

const Spelling& spelling(ValueType type) { return kSpellings[static_cast<int>(type)]; }

std::string text_of(ValueType type, std::int64_t value) {
  if (type == ValueType::f32)
    return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(value)));
  return type == ValueType::f64 ? fmt::format("{}", std::bit_cast<double>(value)) : std::to_string(value);
}

constexpr std::string_view kKeywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "decltype default delete do double dynamic_cast else enum explicit export extern false float for friend "
    "goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private "
    "protected public register reinterpret_cast requires return short signed sizeof static static_assert "
    "static_cast struct switch template this thread_local throw true try typedef typeid typename union "
    "unsigned using virtual void volatile wchar_t while xor xor_eq";

void require_identifier(const std::string& name) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_word))
    fail("the name '{}' is no C++ identifier; start with a letter, then use letters, digits and _", name);
  if (std::ranges::count(split(kKeywords, ' '), name) != 0)
    fail("the name '{}' is a C++ keyword; choose another", name);
}

/// No text can leave the comment: not by a line break, and not by a backslash at its end.
std::string comment(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return fmt::format("// {}{}\n", trim(text), trim(text).ends_with('\\') ? "." : "");
}

// ---- Kernels ----

/// Naming the last register of each file sizes the kernel's descriptor.
std::string clobbers(const isa::Program& program) {
  constexpr int kStackPointer = 32;
  // With separate register files the compiler keeps v255, but the allocation is rounded up to include it.
  constexpr int kLastFreeVgpr = 254;
  const isa::Descriptor& descriptor = *program.descriptor;
  int vgpr = descriptor.vgprs - 1;
  if (!isa::feature::kUnifiedRegisterFile.on(program.target)) vgpr = std::min(vgpr, kLastFreeVgpr);
  const int sgpr = std::min(descriptor.sgprs, kUsableSgprs) - 1;

  std::string text;
  if (vgpr > 0) text += fmt::format(R"("v{}", )", vgpr);
  if (descriptor.agprs > 0) text += fmt::format(R"("a{}", )", descriptor.agprs - 1);
  if (sgpr >= kWorkgroupId.range().end())
    text += fmt::format(R"("s{}", )", sgpr == kStackPointer ? sgpr + 1 : sgpr);
  return text + R"("vcc", "memory")";
}

std::string entry_statement(const isa::Program& program) {
  const int lds_bytes = program.descriptor->lds_bytes;
  std::string text = lds_bytes == 0 ? "" : fmt::format("  __shared__ char lds[{}];\n", lds_bytes);
  text += fmt::format(
      "  asm volatile(\"\" :\n               : \"{{s[{}:{}]}}\"(__builtin_amdgcn_kernarg_segment_ptr()),\n",
      kKernargPointer[0].value, kKernargPointer[1].value);
  for (int axis = 0; axis < kWorkgroupId.count; ++axis) {
    text += fmt::format("                 \"{{s{}}}\"(__builtin_amdgcn_workgroup_id_{}()),\n",
                        kWorkgroupId[axis].value, "xyz"[axis]);
  }
  if (lds_bytes != 0) text += "                 \"s\"((__attribute__((address_space(3))) char*)lds),\n";
  return text +
         fmt::format("                 \"{{v0}}\"(__builtin_amdgcn_workitem_id_x())\n               : {});\n",
                     clobbers(program));
}

/// The instructions, each with its purpose where that changes.
std::string body_statements(const isa::Program& program, const std::string& symbol) {
  constexpr int kStatementLines = 100;  // Clang takes quadratic time over one long statement.
  std::string text =
      fmt::format("  asm volatile(\n      \".p2align {}\\n\"\n", std::countr_zero<unsigned>(kBodyAlignment));
  const std::string listing = isa::to_text(program, ".L" + symbol + "_");
  std::size_t index = 0;
  std::string_view purpose;
  for (const std::string_view raw : split(listing, '\n')) {
    const std::string_view line = trim(raw);
    if (line.empty()) continue;
    if (line.ends_with(':')) {
      text += fmt::format("      \"{}\\n\"\n", line);
      continue;
    }
    const isa::Instruction& instruction = program.instructions[index];
    const bool derived = instruction.has(isa::Trait::wait) || instruction.has(isa::Trait::nop);
    const std::string_view origin = derived ? purpose : program.origins[index].source;
    const std::string quoted = fmt::format("      \"  {}\\n\"", line);
    text += origin.empty() || origin == purpose
                ? quoted + "\n"
                : fmt::format("{:<78}  {}", quoted, comment(std::string(origin)));
    purpose = origin;
    ++index;
    if (index % kStatementLines == 0 && index < program.instructions.size())
      text += "  );\n  asm volatile(\n";
  }
  return text + "  );\n";
}

std::string segment_struct(const KernelPlan& kernel, const std::string& symbol) {
  std::string text = fmt::format("\nstruct {}_segment {{\n", symbol);
  int end = 0;
  for (const KernelArgument& argument : kernel.arguments) {
    const bool real = argument.type == ValueType::f32 || argument.type == ValueType::f64;
    text += fmt::format("  {} {};  // at {}{}\n", spelling(argument.type).segment, argument.name,
                        argument.offset, real ? fmt::format(", a {}", spelling(argument.type).host) : "");
    end = argument.offset + size_of(argument.type);
  }
  const int padding = kernel.source.descriptor.kernarg_bytes - end;
  if (padding > 0) text += fmt::format("  char padding[{}];\n", padding);
  return text + "};\n";
}

std::string kernel_function(const KernelPlan& kernel, const isa::Program& program,
                            const std::string& symbol) {
  return segment_struct(kernel, symbol) +
         fmt::format(
             "\nextern \"C\" __global__ __attribute__((amdgpu_flat_work_group_size({0}, {0})))\n"
             "void {1}({1}_segment) {{\n#ifdef __{2}__\n{3}{4}  __builtin_unreachable();\n#endif\n}}\n",
             kernel.work_items(), symbol, name(program.target), entry_statement(program),
             body_statements(program, symbol));
}

// ---- Host code ----

/// An input goes unread if there is nothing to write, or if a kernel's argument `reads_<name>` is zero.
Formula bytes_used(const Plan& plan, const BufferPlan& buffer) {
  if (buffer.role != Role::input) return buffer.bytes;
  const auto output = std::ranges::find(plan.buffers, Role::output, &BufferPlan::role);
  Formula used = output == plan.buffers.end() ? 1 : output->bytes;
  for (const KernelPlan& kernel : plan.kernels) {
    const auto reads = std::ranges::find(kernel.arguments, "reads_" + buffer.name, &KernelArgument::name);
    if (reads != kernel.arguments.end()) used = used && reads->value;
  }
  return select(used, buffer.bytes, 0);
}

/// Fills the blanks of the interface, of `struct Dispatch` and of `launch`.
class HostCode {
 public:
  HostCode(const Plan& plan, const SourceOptions& options) : printer_(input_names(plan)) {
    for (const BufferPlan& buffer : plan.buffers) declare(buffer);
    for (const Parameter& parameter : plan.parameters) declare(parameter, options.example);
    for (const Requirement& requirement : plan.requirements) require(requirement);
    for (const BufferPlan& buffer : plan.buffers) size(buffer, bytes_used(plan, buffer));
    for (std::size_t i = 0; i < plan.kernels.size(); ++i) dispatch(plan.kernels[i], symbol(plan, i, options));
    for (const auto& [name, cpp] : printer_.definitions())
      blanks_["definitions"] += fmt::format("  int64_t {}() const {{ return {}; }}\n", name, cpp);
  }

  const Blanks& blanks() const { return blanks_; }

 private:
  static std::set<std::string> input_names(const Plan& plan) {
    std::set<std::string> names = {"unmet", "reserved", "workgroups", "in", "memory"};
    for (const Parameter& parameter : plan.parameters) names.insert(parameter.name);
    for (const BufferPlan& buffer : plan.buffers) names.insert({buffer.name, buffer.name + "_size"});
    return names;
  }

  void declare(const BufferPlan& buffer) {
    blanks_["members"] += fmt::format("  int64_t {} = 0;\n", buffer.name);
    if (is_workspace(buffer.role)) return;
    blanks_["arguments"] += fmt::format("  {}void* {};  // {}\n", buffer.role == Role::input ? "const " : "",
                                        buffer.name, name(buffer.type));
    blanks_["preparation"] += fmt::format("    {0} = bits_of(in.{0});\n", buffer.name);
  }

  void declare(const Parameter& parameter, const Values& example) {
    blanks_["members"] += fmt::format("  int64_t {} = 0;\n", parameter.name);
    const auto value = example.find(parameter.name);
    blanks_["arguments"] +=
        fmt::format("  {} {};{}\n", spelling(parameter.type).host, parameter.name,
                    value == example.end() ? "" : "  // " + text_of(parameter.type, value->second));
    blanks_["preparation"] += fmt::format("    {0} = bits_of(in.{0});\n", parameter.name);
  }

  void require(const Requirement& requirement) {
    const std::string holds = printer_.print(requirement.holds);
    if (holds == "1") return;
    blanks_["requirement_list"] += fmt::format("//   - {}\n", requirement.text);
    blanks_["preparation"] +=
        fmt::format("    if (!require({}, {})) return;\n", holds, literal(requirement.text));
  }

  void size(const BufferPlan& buffer, const Formula& bytes) {
    const std::string& name = buffer.name;
    blanks_["members"] += fmt::format("  int64_t {}_size = 0;\n", name);
    blanks_["preparation"] += fmt::format("    {}_size = {};\n", name, printer_.print(bytes));
    if (!is_workspace(buffer.role)) {
      blanks_["pointer_checks"] += fmt::format(
          "  if (dispatch.{0}_size != 0 && arguments.{0} == nullptr) return hipErrorInvalidValue;\n", name);
      return;
    }
    blanks_["preparation"] += fmt::format("    {0} = reserve(memory, {0}_size);\n", name);
    if (buffer.role != Role::zeroed) return;
    blanks_["steps"] += fmt::format(
        "  if (status == hipSuccess && dispatch.{0}_size != 0)\n"
        "    status = hipMemsetAsync(reinterpret_cast<void*>(dispatch.{0}), 0, dispatch.{0}_size, stream);\n",
        name);
  }

  void dispatch(const KernelPlan& kernel, const std::string& symbol) {
    blanks_["members"] +=
        fmt::format("  uint32_t {0}_grid = 0;\n  {0}_segment {0}_arguments = {{}};\n", symbol);
    std::string& text = blanks_["preparation"];
    text += fmt::format("\n    {}_grid = workgroups({}, {});\n", symbol, printer_.print(kernel.workgroups),
                        kernel.work_items());
    text += fmt::format("    if ({0}_grid != 0) {{\n      auto& segment = {0}_arguments;\n", symbol);
    for (const KernelArgument& argument : kernel.arguments) {
      const std::string value = printer_.print(argument.value);
      text += fmt::format("      segment.{} = {};\n", argument.name,
                          size_of(argument.type) == 4 ? "narrow(" + value + ")" : value);
    }
    text += "    }\n";
    blanks_["steps"] += fmt::format(
        "  if (status == hipSuccess)\n"
        "    status = enqueue({0}, dispatch.{0}_grid, {1}, dispatch.{0}_arguments, stream);\n",
        symbol, kernel.work_items());
  }

  FormulaPrinter printer_;
  Blanks blanks_ = {{"requirement_list", ""},
                    {"definitions", ""},
                    {"pointer_checks", ""},
                    {"contract", ""},
                    {"remarks", ""}};
};

}  // namespace

std::string symbol(const Plan& plan, std::size_t index, const SourceOptions& options) {
  const auto name_of = [](const KernelPlan& kernel) { return kernel.source.name; };
  const std::string name = name_of(plan.kernels[index]);
  const bool shared = std::ranges::count(plan.kernels, name, name_of) > 1;
  return fmt::format("{}_{}{}", options.name, name, shared ? fmt::format("_{}", index) : "");
}

std::string source(const Plan& plan, Programs programs, const SourceOptions& options) {
  require_identifier(options.name);
  Blanks blanks = HostCode(plan, options).blanks();
  blanks["alignment"] = std::to_string(kWorkspaceAlignment);
  blanks["name"] = options.name;
  blanks["target"] = name(programs.front()->target);
  for (const std::string& remark : options.remarks) blanks["remarks"] += comment(remark);
  for (const std::string& line : options.contract) blanks["contract"] += comment(line);
  for (std::size_t i = 0; i < programs.size(); ++i)
    blanks["kernels"] += kernel_function(plan.kernels[i], *programs[i], symbol(plan, i, options));
  return fill_template("kernel.hip.in", blanks);
}

}  // namespace wavesim::kernels::hip
