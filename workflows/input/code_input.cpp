#include "workflows/input/code_input.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "isa/loader/load.h"
#include "sim/exec/dispatch.h"
#include "sim/exec/work_item_axes.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

/// The launch that Triton records beside a kernel's files.
struct TritonMetadata {
  std::string file;
  std::optional<int> workgroup_size, lds_bytes;
};

TritonMetadata triton_metadata(std::filesystem::path code) {
  constexpr std::uintmax_t kMostBytes = 1 << 20;
  const std::filesystem::path file = code.replace_extension(".json");
  if (!std::filesystem::is_regular_file(file) || std::filesystem::file_size(file) > kMostBytes) return {};
  const std::string text = read_text(file);
  if (!contains(text, "\"num_warps\"")) return {};  // such as a config of the same name
  return at_place(file.string(), [&] {
    const Json document = parse_json(text);
    TritonMetadata metadata{file.filename().string()};
    if (!document.is_object()) return metadata;  // such as a list of tuning results
    JsonReader reader(document);
    if (const auto waves = reader.find("num_warps"))
      metadata.workgroup_size = waves->integer(1, 16) * isa::kLanes;
    if (const auto bytes = reader.find("shared")) metadata.lds_bytes = bytes->integer(0, 1 << 20);
    return metadata;
  });
}

/// In the debug information of a code object or of assembly, which Triton writes by default.
bool names_triton_as_producer(const std::filesystem::path& code) {
  using namespace std::literals;
  constexpr std::array kSpellings = {"\0triton\0"sv, "\t.asciz\t\"triton\""sv};
  const std::string bytes = read_file(code);
  return std::ranges::any_of(kSpellings,
                             [&](std::string_view name) { return bytes.find(name) != bytes.npos; });
}

/// The shapes that the kernel may have been written for, the likeliest first. A descriptor gives only the
/// greatest size, which is the real one if the author bounded it, and the axes that may be in use.
std::vector<isa::Dim3> plausible_workgroups(const isa::Program& program) {
  constexpr int kWavePerSimd = isa::kSimds * isa::kLanes;
  if (!program.descriptor) return {{kWavePerSimd, 1, 1}};
  const int most = program.descriptor->max_workgroup_size;
  const bool bounded = most < isa::Descriptor().max_workgroup_size;
  const bool has_rows = sim::uses_second_axis(program);
  std::vector<isa::Dim3> shapes;
  for (const int size : bounded ? std::vector{most} : std::vector{kWavePerSimd, 1024, 512, 128, 64}) {
    for (const int x : {16, 32, 64, 8, 128}) {
      if (has_rows && size > x && size % x == 0) shapes.push_back({x, size / x, 1});
    }
    shapes.push_back({size, 1, 1});
  }
  return shapes;
}

void choose_workgroup(Code& code, const TritonMetadata& triton) {
  std::vector<isa::Dim3> shapes = plausible_workgroups(*code.launch.program);
  std::string reason = "which is a guess";
  if (triton.workgroup_size) {
    shapes = {{*triton.workgroup_size, 1, 1}};
    reason = "as " + triton.file + " says";
  } else if (shapes.size() == 1 && code.launch.program->descriptor) {
    reason = "the most that the kernel allows";
  }
  code.launch.workgroup = shapes.front();
  code.other_workgroups.assign(shapes.begin() + 1, shapes.end());
  code.assumptions.push_back(fmt::format("A workgroup has {} work-items, {}; --workgroup-size sets that.",
                                         shape_text(code.launch.workgroup), reason));
}

sim::ExecutionNotes dry_run(const isa::Launch& launch) {
  const sim::Dispatch dispatch(
      launch, {}, {.streamed_iterations = 4, .streamed_outer_iterations = 2, .record_lds_accesses = true});
  sim::Workgroup workgroup(dispatch, 0);
  try {
    for (int wave = 0; wave < workgroup.waves(); ++wave) {
      for (sim::Stream stream; !stream.last;) workgroup.wave(wave).refill(stream, 0);
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the real run reports it in its own way
  }
  return workgroup.notes();
}

/// Nothing in a code object says that dynamic LDS follows the declared part. An access that lies wholly past
/// that part suggests it, while an array that overflows has some lanes on each side.
bool has_dynamic_lds(const sim::ExecutionNotes& notes, int declared) {
  bool beyond = false;
  for (const traces::LdsAccess& access : notes.lds_accesses) {
    const bool outside =
        std::ranges::any_of(access.addresses, [&](int address) { return address >= declared; });
    if (outside && std::ranges::any_of(access.addresses,
                                       [&](int address) { return address >= 0 && address < declared; }))
      return false;
    beyond |= outside;
  }
  return beyond;
}

/// Zero where it stays unknown, which gives the kernel all of the LDS.
int lds_bytes_of(const isa::Launch& launch, const TritonMetadata& triton,
                 std::vector<std::string>& assumptions) {
  const isa::Program& program = *launch.program;
  if (!program.descriptor) return 0;
  const int declared = program.descriptor->lds_bytes;
  if (triton.lds_bytes) {
    assumptions.push_back(
        fmt::format("A workgroup has {} bytes of dynamic LDS, as {} says.", *triton.lds_bytes, triton.file));
    return declared + *triton.lds_bytes;
  }
  const auto uses_lds = [](const isa::Instruction& instruction) {
    return instruction.loads_to_lds() || instruction.has(isa::Trait::flat) ||
           (instruction.unit() == isa::Unit::lds &&
            (instruction.has(isa::Trait::load) || instruction.has(isa::Trait::store)));
  };
  if (std::ranges::none_of(program.instructions, uses_lds)) return declared;
  const sim::ExecutionNotes notes = dry_run(launch);
  if (declared > 0 && !has_dynamic_lds(notes, declared)) return declared;
  const int touched =
      std::min(notes.lds_bytes_touched, models::load_device(isa::name(program.target)).resources().lds_bytes);
  assumptions.push_back(fmt::format(
      "The kernel declares {} bytes of LDS, and is taken to be launched with {}; --lds-bytes sets that.",
      declared, touched > 0 ? fmt::format("the {} that it touches", touched) : "all there is"));
  return touched;
}

}  // namespace

std::string shape_text(const isa::Dim3& shape) {
  if (shape[2] > 1) return fmt::format("{}x{}x{}", shape[0], shape[1], shape[2]);
  return shape[1] > 1 ? fmt::format("{}x{}", shape[0], shape[1]) : std::to_string(shape[0]);
}

Code load_code(const CodeRequest& request) { return with_shape(load_unshaped_code(request), request); }

Code load_unshaped_code(const CodeRequest& request) {
  Code code;
  isa::Launch& launch = code.launch;
  const isa::LoadOptions options{request.target, request.kernel, request.flags};
  isa::DeclaredKernel kernel = request.for_launch
                                   ? isa::load_declared_kernel(request.path, options)
                                   : isa::DeclaredKernel{isa::load_kernel(request.path, options)};
  launch.program = std::make_shared<const isa::Program>(std::move(kernel.program));
  code.parameters = std::move(kernel.parameters);
  if (!request.flags.empty() && !isa::is_hip_source(request.path)) {
    code.warnings.push_back(
        fmt::format("compiler options have no effect on {}, which is not HIP source", request.path.string()));
  }
  const auto& descriptor = launch.program->descriptor;
  if (descriptor && !descriptor->damage.empty()) {
    code.warnings.push_back(
        fmt::format("the descriptor of {} is damaged: {}. The kernel is simulated as its metadata describes "
                    "it; build it again before it runs on a GPU",
                    launch.program->name, descriptor->damage));
  }
  code.from_triton = request.for_launch &&
                     (triton_metadata(request.path).workgroup_size || names_triton_as_producer(request.path));
  return code;
}

Code with_shape(Code code, const CodeRequest& request) {
  isa::Launch& launch = code.launch;
  const TritonMetadata triton = triton_metadata(request.path);
  if (request.workgroup) {
    launch.workgroup = *request.workgroup;
  } else {
    choose_workgroup(code, triton);
  }
  const auto& descriptor = launch.program->descriptor;
  if (descriptor && isa::volume(launch.workgroup) > descriptor->max_workgroup_size) {
    fail("{}: the kernel allows {} work-items in a workgroup, not {}; make the workgroup smaller",
         request.path.string(), descriptor->max_workgroup_size, isa::volume(launch.workgroup));
  }
  launch.lds_bytes = request.lds_bytes ? std::max(*request.lds_bytes, descriptor ? descriptor->lds_bytes : 0)
                                       : lds_bytes_of(launch, triton, code.assumptions);
  return code;
}

std::vector<std::string> kernel_names(const InputRequest& request) {
  if (kind_of(request.path) == InputKind::code) {
    return isa::list_kernels(request.path,
                             {named_target(request.overrides), request.kernel, request.overrides.flags});
  }
  std::vector<std::string> names;
  for (const isa::Launch& launch : load_input(request).job.launches) names.push_back(launch.program->name);
  return names;
}

}  // namespace wavesim::workflows
