#include "workflows/input/own_launch.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "isa/loader/hip_flags.h"
#include "support/error.h"
#include "support/text.h"
#include "workflows/config/problem_json.h"
#include "workflows/input/kernarg_segment.h"
#include "workflows/input/tensile/kernel.h"
#include "workflows/input/tensile/launch.h"

namespace wavesim::workflows {

namespace {

isa::Dim3 read_size(const JsonReader& reader, std::int64_t most) {
  isa::Dim3 size = {1, 1, 1};
  const auto axes = reader.is_array() ? reader.array(1, 3) : std::vector{reader};
  for (std::size_t i = 0; i < axes.size(); ++i) size[i] = axes[i].integer(1, most);
  if (static_cast<double>(size[0]) * size[1] * size[2] > most)
    reader.reject(fmt::format("is more than {} in all; make it smaller", most));
  return size;
}

/// "name": bytes, or "name": {"bytes": ..., "type": ..., "role": ..., "uncached": ...}.
void read_buffers(const JsonReader& reader, std::vector<isa::Buffer>& buffers) {
  constexpr std::int64_t kMaxBytes = std::int64_t{1} << 41;
  constexpr std::size_t kMaxBuffers = 60;  // addresses have 48 bits
  for (const std::string& name : reader.keys()) {
    if (buffers.size() == kMaxBuffers)
      reader.reject(fmt::format("has more than {} buffers; merge some", kMaxBuffers));
    JsonReader entry(reader.value()[name], reader.path() + "." + name);
    isa::Buffer buffer{.name = name, .address = isa::buffer_address(static_cast<int>(buffers.size()))};
    buffer.bytes = (entry.is_object() ? entry.at("bytes") : entry).integer(0, kMaxBytes);
    if (entry.is_object()) {
      if (const auto type = entry.find("type")) buffer.type = read_data_type(*type);
      if (const auto role = entry.find("role")) {
        buffer.role =
            static_cast<isa::Buffer::Role>(role->choice({"input", "output", "workspace", "zeroed"}));
      }
      if (const auto uncached = entry.find("uncached")) buffer.uncached = uncached->boolean();
      entry.finish();
    }
    buffers.push_back(buffer);
  }
}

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

std::vector<std::string> read_flags(const JsonReader& reader, const std::filesystem::path& folder) {
  std::vector<std::string> flags;
  for (const JsonReader& flag : reader.array()) flags.push_back(flag.string());
  return at_place(reader.path(), [&] { return isa::checked_flags(flags, folder); });
}

/// The keys of `launch`.
struct LaunchKeys {
  CodeRequest code;
  std::optional<JsonReader> grid, buffers, arguments;
};

LaunchKeys read_keys(const Config& config) {
  JsonReader reader(*config.launch, "launch");
  CodeRequest code{.path = config.file.parent_path() / reader.at("file").string(),
                   .target = config.device.target(),
                   .for_launch = true};
  if (const auto kernel = reader.find("kernel")) code.kernel = kernel->string();
  if (const auto size = reader.find("workgroup")) code.workgroup = read_size(*size, 1024);
  if (const auto bytes = reader.find("lds_bytes"))
    code.lds_bytes = static_cast<int>(bytes->integer(0, 1 << 20));
  if (const auto flags = reader.find("flags")) code.flags = read_flags(*flags, config.file.parent_path());
  code.flags.insert(code.flags.end(), config.flags.begin(), config.flags.end());
  LaunchKeys keys{code, reader.find("grid"), reader.find("buffers"), reader.find("args")};
  reader.finish();
  return keys;
}

}  // namespace

Code load_launch_code(const Config& config) { return load_code(read_keys(config).code); }

Input load_own_launch(const Config& config) { return load_own_launch(config, load_launch_code(config)); }

Input load_own_launch(const Config& config, Code code) {
  const LaunchKeys keys = read_keys(config);
  Input input{.device = config.device, .conditions = config.conditions, .config = config};
  input.assumptions = code.assumptions;
  input.warnings = code.warnings;
  isa::Launch& launch = code.launch;
  const isa::Program& program = *launch.program;
  if (!program.descriptor)
    fail("launch: the file has no kernel descriptor; add one, or simulate the file itself");

  TensileLaunch tensile;
  const auto* gemm = config.problem ? std::get_if<kernels::GemmProblem>(&*config.problem) : nullptr;
  const bool is_tensile = gemm != nullptr && is_tensile_kernel(program);
  const auto grid = keys.grid ? std::optional(read_size(*keys.grid, UINT32_MAX)) : std::nullopt;
  if (is_tensile)
    tensile = at_place("launch", [&] { return tensile_launch(program, *gemm, config.device, grid); });
  if (is_tensile && !keys.arguments && !tensile::names_arguments(program))
    fail("launch: the kernel's metadata does not name its arguments; give `args` by offset");
  if (!is_tensile && !grid) fail("launch: 'grid' is missing; add the number of workgroups");
  launch.grid = is_tensile ? tensile.grid : *grid;
  input.job.buffers = tensile.buffers;
  if (keys.buffers) read_buffers(*keys.buffers, input.job.buffers);

  KernargSegment segment(code, input.job.buffers);
  segment.fill_by_name(hidden_arguments(launch));
  segment.fill_by_name(tensile.arguments);
  if (keys.arguments) segment.read(*keys.arguments);
  if (const auto missing = segment.missing(); !missing.empty())
    fail("launch: no value for {}; add to `args`", join(missing, ", "));
  std::ranges::copy(segment.assumptions(), std::back_inserter(input.assumptions));
  launch.arguments = segment.bytes();
  if (is_tensile) at_place("launch", [&] { require_same_work(tensile, program, launch.arguments); });
  launch.arguments.resize(std::max<std::size_t>(launch.arguments.size(), 4));  // empty would mean unknown
  input.assumptions.insert(input.assumptions.end(), tensile.assumptions.begin(), tensile.assumptions.end());
  input.job.launches.push_back(std::move(launch));
  return input;
}

}  // namespace wavesim::workflows
