#include "workflows/input/input.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "isa/loader/load.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "traces/trace_format.h"
#include "workflows/input/code_input.h"
#include "workflows/input/own_launch.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::workflows {

namespace {

InputKind kind_by_content(const std::filesystem::path& path) {
  constexpr std::size_t kBytesLookedAt = 1 << 20;
  std::string start(kBytesLookedAt, '\0');
  std::ifstream file(path, std::ios::binary);
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  if (start.starts_with("SQLite")) return InputKind::timings;
  const std::optional<std::string> text = decode_text(std::move(start));
  if (!text) return InputKind::code;
  if (trim(*text).starts_with('{')) return InputKind::config;
  return timings::holds_timings(*text) ? InputKind::timings : InputKind::code;
}

Input load_code_input(const InputRequest& request) {
  const Code code = load_code({request.path, named_target(request.overrides), request.kernel,
                               request.workgroup, request.lds_bytes, request.overrides.flags});
  Input input{.device = device_for(code.launch.program->target, request.overrides),
              .conditions = {.clock_mhz = request.overrides.clock_mhz},
              .job = {.launches = {code.launch}},
              .source = UnlaunchedCode{code.other_workgroups},
              .assumptions = code.assumptions,
              .warnings = code.warnings};
  if (!request.overrides.device)
    input.assumptions.push_back(
        fmt::format("The device is {}; --device names another.", input.device.name()));
  return input;
}

Input load_generated(const Config& config, const Progress& progress) {
  Build built = build(config, progress);
  Input input{.device = config.device,
              .conditions = config.conditions,
              .job = built.job,
              .assumptions = built.recipe.choice.approximations,
              .warnings = built.recipe.choice.warnings};
  std::ranges::copy(built.kernels->warnings, std::back_inserter(input.warnings));
  if (!config.flags.empty()) input.warnings.emplace_back("-D and -I have no effect on a generated kernel");
  input.source = GeneratedKernel{config, std::move(built)};
  return input;
}

}  // namespace

const kernels::Problem& GeneratedKernel::problem() const {
  if (!config.problem) fail("'problem' is missing; add it");
  return *config.problem;
}

const kernels::Problem* Input::problem() const {
  if (const GeneratedKernel* kernel = generated()) return &kernel->problem();
  const OwnLaunch* own = own_launch();
  return own != nullptr && own->problem ? &*own->problem : nullptr;
}

InputKind kind_of(const std::filesystem::path& path) {
  using enum InputKind;
  if (!std::filesystem::exists(path)) fail("{}: does not exist; check the path", path.string());
  if (std::filesystem::is_directory(path)) return thread_trace;
  if (traces::is_trace_file(path.filename().native()) &&
      std::filesystem::exists(path.parent_path() / traces::kIndexFile))
    fail("{}: is one file of a thread trace; name its folder", path.string());
  static const std::map<std::string, InputKind> kExtensions = {
      {".json", config}, {".s", code},      {".asm", code},   {".amdgcn", code},
      {".co", code},     {".hsaco", code},  {".o", code},     {".hip", code},
      {".cpp", code},    {".cc", code},     {".cxx", code},   {".cu", code},
      {".csv", timings}, {".tsv", timings}, {".db", timings}, {".jsonl", timings}};
  const auto known = kExtensions.find(to_lower(path.extension().string()));
  if (known != kExtensions.end()) return known->second;
  // A pipe can be read only once, and a config is what people pipe in.
  return std::filesystem::is_regular_file(path) ? kind_by_content(path) : config;
}

Input load_input(const Config& config, const Progress& progress) {
  const auto load = [&] {
    return config.launches.empty() ? load_generated(config, progress) : load_own_launch(config);
  };
  return config.file.empty() ? load() : at_place(config.file.string(), load);
}

Input load_input(const InputRequest& request) {
  const InputKind kind = kind_of(request.path);
  if (kind == InputKind::code) return load_code_input(request);
  if (kind != InputKind::config) {
    fail("{}: is a {}; give a config, assembly, a code object or HIP source", request.path.string(),
         kind == InputKind::timings ? "file of timings" : "folder");
  }
  if (request.workgroup || request.lds_bytes || !request.kernel.empty()) {
    fail("{}: a config states its own kernel, workgroup and LDS; change them with --set",
         request.path.string());
  }
  return load_input(load_config(request.path, request.overrides), request.progress);
}

Input load_trace(const InputRequest& request) {
  const auto trace = std::make_shared<const traces::ThreadTrace>(
      traces::read_thread_trace(request.path, named_target(request.overrides)));
  Input input{.device = device_for(trace->run.program->target, request.overrides),
              .conditions = {.clock_mhz = request.overrides.clock_mhz},
              .job = {.launches = {{.program = trace->run.program}}},
              .source = TracedRun{trace, request.path, request.workgroup}};
  if (!request.overrides.device) {
    input.assumptions.push_back(
        fmt::format("A trace does not name its GPU, so it is taken for {}; --device names another.",
                    input.device.name()));
  }
  return input;
}

std::string title_of(const isa::Program& program) {
  return program.name.empty() ? std::filesystem::path(program.file).filename().string()
                              : isa::demangled(program.name);
}

std::string title_of(const Input& input) {
  if (const kernels::Problem* problem = input.problem()) return kernels::describe(*problem);
  if (input.job.launches.empty()) return "thread trace";
  const std::string first = title_of(*input.job.launches.front().program);
  const std::size_t others = input.job.launches.size() - 1;
  return others == 0 ? first : fmt::format("{} and {} more launch{}", first, others, others == 1 ? "" : "es");
}

const SearchGain* search_gain(const Input& input) {
  const GeneratedKernel* kernel = input.generated();
  if (kernel == nullptr) return nullptr;
  const std::optional<SearchGain>& gain = kernel->built.kernels->gain;
  return gain ? &*gain : nullptr;
}

models::Device device_for(isa::Target target, const Overrides& overrides) {
  for (const std::string& setting : overrides.settings) {
    if (sets_config(setting))
      fail("--set {}: this input is no config; only the device's parameters can be set", setting);
  }
  return resolve_device(overrides, models::load_device(isa::name(target)));
}

std::optional<isa::Target> named_target(const Overrides& overrides) {
  if (!overrides.device) return std::nullopt;
  return models::load_device(*overrides.device).target();
}

}  // namespace wavesim::workflows
