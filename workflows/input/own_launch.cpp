#include "workflows/input/own_launch.h"

#include <algorithm>

#include "isa/loader/hip_flags.h"
#include "support/error.h"
#include "support/text.h"
#include "workflows/input/kernarg_segment.h"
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

void allocate(const std::vector<LaunchBuffer>& wanted, std::vector<isa::Buffer>& buffers) {
  for (const auto& [name, bytes, type, role, uncached] : wanted)
    buffers.push_back(
        {name, isa::buffer_address(static_cast<int>(buffers.size())), bytes, type, role, uncached});
}

/// A Tensile kernel shares its tile among a fixed number of work-items.
void require_built_workgroup(const isa::Launch& launch) {
  const int size = launch.program->descriptor->max_workgroup_size;
  if (launch.workgroup != isa::Dim3{size, 1, 1}) {
    fail(
        "launch.workgroup: the kernel is built for {} work-items, and would get the problem wrong with {}; "
        "remove `workgroup`",
        size, shape_text(launch.workgroup));
  }
}

const LaunchConfig& stated_launch(const Config& config) {
  if (!config.launch) fail("'launch' is missing; add it");
  require_valid(*config.launch);
  return *config.launch;
}

}  // namespace

Code load_launch_code(const Config& config) {
  const LaunchConfig& stated = stated_launch(config);
  const std::filesystem::path folder = config.file.parent_path();
  CodeRequest request{
      .path = folder / stated.file,
      .target = config.device.target(),
      .kernel = stated.kernel,
      .workgroup = stated.workgroup,
      .lds_bytes = stated.lds_bytes,
      .flags = at_place("launch.flags", [&] { return isa::checked_flags(stated.flags, folder); }),
      .for_launch = true};
  request.flags.insert(request.flags.end(), config.flags.begin(), config.flags.end());
  return load_code(request);
}

Input load_own_launch(const Config& config) { return load_own_launch(config, load_launch_code(config)); }

Input load_own_launch(const Config& config, Code code) {
  const LaunchConfig& stated = stated_launch(config);
  Input input{.device = config.device, .conditions = config.conditions};
  input.assumptions = code.assumptions;
  input.warnings = code.warnings;
  isa::Launch& launch = code.launch;
  const isa::Program& program = *launch.program;
  if (!program.descriptor)
    fail("launch: the file has no kernel descriptor; add one, or simulate the file itself");

  TensileLaunch tensile;
  const auto* gemm = config.problem ? std::get_if<kernels::GemmProblem>(&*config.problem) : nullptr;
  const bool is_tensile = gemm != nullptr && is_tensile_kernel(program);
  if (is_tensile) {
    tensile = at_place("launch", [&] { return tensile_launch(program, *gemm, config.device, stated.grid); });
    if (!stated.arguments && !tensile::names_arguments(program))
      fail("launch: the kernel's metadata does not name its arguments; give `args` by offset");
    require_valid(stated, tensile.buffers);
    if (stated.workgroup && tensile::names_arguments(program)) require_built_workgroup(launch);
    launch.grid = tensile.grid;
  } else if (stated.grid) {
    launch.grid = *stated.grid;
  } else {
    fail("launch: 'grid' is missing; add the number of workgroups");
  }
  input.source = OwnLaunch{config.problem, config.file, !tensile.buffers.empty()};
  input.job.buffers = tensile.buffers;
  allocate(stated.buffers, input.job.buffers);

  KernargSegment segment(code, input.job.buffers);
  segment.fill_by_name(hidden_arguments(launch));
  segment.fill_by_name(tensile.arguments);
  if (stated.arguments) segment.fill(*stated.arguments);
  if (const auto missing = segment.missing(); !missing.empty())
    fail("launch: no value for {}; add to `args`", join(missing, ", "));
  std::ranges::copy(segment.assumptions(), std::back_inserter(input.assumptions));
  launch.arguments = segment.bytes();
  if (is_tensile) at_place("launch", [&] { require_same_work(tensile, program, launch.arguments); });
  launch.arguments.resize(std::max<std::size_t>(launch.arguments.size(), 4));  // Empty would mean unknown.
  input.assumptions.insert(input.assumptions.end(), tensile.assumptions.begin(), tensile.assumptions.end());
  input.job.launches.push_back(std::move(launch));
  return input;
}

}  // namespace wavesim::workflows
