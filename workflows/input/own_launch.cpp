#include "workflows/input/own_launch.h"

#include <algorithm>
#include <tuple>

#include "support/error.h"
#include "support/text.h"
#include "workflows/input/data/load_buffer.h"
#include "workflows/input/kernarg_segment.h"
#include "workflows/input/launch_code.h"
#include "workflows/input/tensile/kernel.h"
#include "workflows/input/tensile/launch.h"

namespace wavesim::workflows {

namespace {

std::map<std::string, std::uint64_t> hidden_arguments(const isa::Launch& launch) {
  std::map<std::string, std::uint64_t> values = {
      {"hidden_grid_dims", 3},
      {"hidden_dynamic_lds_size", launch.lds_bytes - launch.program->descriptor->lds_bytes}};
  for (int axis = 0; axis < 3; ++axis) {
    values[fmt::format("hidden_block_count_{}", "xyz"[axis])] = launch.grid[axis];
    values[fmt::format("hidden_group_size_{}", "xyz"[axis])] = launch.workgroup[axis];
  }
  return values;
}

/// A Tensile kernel shares its tile among a fixed number of work-items.
void require_built_workgroup(const isa::Launch& launch, const std::string& place) {
  const int size = launch.program->descriptor->max_workgroup_size;
  if (launch.workgroup != isa::Dim3{size, 1, 1}) {
    fail(
        "{}.workgroup: the kernel is built for {} work-items, and would get the problem wrong with {}; "
        "remove `workgroup`",
        place, size, shape_text(launch.workgroup));
  }
}

/// A launch that has its grid, and waits for the job's buffers to get its arguments.
struct PendingLaunch {
  const LaunchConfig* stated;
  const Code* code;
  std::string place;
  isa::Launch launch;
  std::optional<TensileLaunch> tensile;  ///< for a Tensile kernel whose config has a GEMM
};

PendingLaunch pending_launch(const Config& config, std::size_t index, const Code& code) {
  const LaunchConfig& stated = config.launches[index];
  const std::string place = launch_place(index, config.launches.size());
  PendingLaunch pending{&stated, &code, place, code.launch};
  const isa::Program& program = *code.launch.program;
  if (!program.descriptor)
    fail("{}: the file has no kernel descriptor; add one, or simulate the file itself", place);
  const auto* gemm = config.problem ? std::get_if<kernels::GemmProblem>(&*config.problem) : nullptr;
  if (gemm != nullptr && is_tensile_kernel(program)) {
    pending.tensile =
        at_place(place, [&] { return tensile_launch(program, *gemm, config.device, stated.grid); });
    if (!stated.arguments && !tensile::names_arguments(program))
      fail("{}: the kernel's metadata does not name its arguments; give `args` by offset", place);
    if (stated.workgroup && tensile::names_arguments(program)) require_built_workgroup(code.launch, place);
    pending.launch.grid = pending.tensile->grid;
  } else if (stated.grid) {
    pending.launch.grid = *stated.grid;
  } else {
    fail("{}: 'grid' is missing; add the number of workgroups", place);
  }
  return pending;
}

/// The buffers that follow from the problem. All of a job's Tensile kernels must agree on them.
std::vector<isa::Buffer> implied_buffers(std::span<const PendingLaunch> launches) {
  const auto layout = [](const isa::Buffer& buffer) {
    return std::tie(buffer.name, buffer.address, buffer.bytes, buffer.type, buffer.role);
  };
  std::vector<isa::Buffer> buffers;
  for (const PendingLaunch& pending : launches) {
    if (!pending.tensile) continue;
    if (buffers.empty()) buffers = pending.tensile->buffers;
    if (!std::ranges::equal(buffers, pending.tensile->buffers, {}, layout, layout)) {
      fail(
          "{}: needs other buffers for `problem` than an earlier Tensile kernel; give it a config of its own",
          pending.place);
    }
  }
  return buffers;
}

/// Puts the buffers that the launches state after those that follow from the problem.
void add_stated_buffers(const Config& config, std::vector<isa::Buffer>& buffers) {
  for (const auto& [stated, place] : distinct_buffers(config.launches, buffers)) {
    const std::uint64_t address = isa::buffer_address(static_cast<int>(buffers.size()));
    buffers.push_back(load_buffer(*stated, place, config.file.parent_path(), config.device.target()));
    buffers.back().address = address;
  }
}

/// Returns what had to be assumed about the arguments.
std::vector<std::string> fill_arguments(PendingLaunch& pending, std::span<const isa::Buffer> buffers) {
  isa::Launch& launch = pending.launch;
  KernargSegment segment(*pending.code, buffers);
  segment.fill_by_name(hidden_arguments(launch));
  if (pending.tensile) segment.fill_by_name(pending.tensile->arguments);
  if (pending.stated->arguments) segment.fill(*pending.stated->arguments, pending.place + ".args");
  if (const auto missing = segment.missing(); !missing.empty())
    fail("{}: no value for {}; add to `args`", pending.place, join(missing, ", "));
  launch.arguments = segment.bytes();
  if (pending.tensile)
    at_place(pending.place, [&] { require_same_work(*pending.tensile, *launch.program, launch.arguments); });
  launch.arguments.resize(std::max<std::size_t>(launch.arguments.size(), 4));  // Empty would mean unknown.
  return segment.assumptions();
}

void add_new_remarks(std::vector<std::string>& all, const std::string& prefix,
                     std::span<const std::string> remarks) {
  for (const std::string& remark : remarks) {
    if (std::ranges::count(all, prefix + remark) == 0) all.push_back(prefix + remark);
  }
}

}  // namespace

Input load_own_launch(const Config& config) { return load_own_launch(config, load_launch_code(config)); }

Input load_own_launch(const Config& config, const std::vector<Code>& code) {
  require_valid(config.launches);
  std::vector<PendingLaunch> launches;
  for (std::size_t i = 0; i < config.launches.size(); ++i)
    launches.push_back(pending_launch(config, i, code.at(i)));

  Input input{.device = config.device, .conditions = config.conditions};
  input.job.buffers = implied_buffers(launches);
  input.source = OwnLaunch{config.problem, config.file, !input.job.buffers.empty()};
  add_stated_buffers(config, input.job.buffers);

  for (PendingLaunch& pending : launches) {
    // In a list, a remark names its kernel, and is made once however often that is launched.
    const std::string prefix = launches.size() > 1 ? title_of(*pending.launch.program) + ": " : "";
    add_new_remarks(input.warnings, prefix, pending.code->warnings);
    add_new_remarks(input.assumptions, prefix, pending.code->assumptions);
    add_new_remarks(input.assumptions, prefix, fill_arguments(pending, input.job.buffers));
    if (pending.tensile) add_new_remarks(input.assumptions, prefix, pending.tensile->assumptions);
    input.job.launches.push_back(std::move(pending.launch));
  }
  return input;
}

}  // namespace wavesim::workflows
