#include "workflows/input/table/table.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "kernels/tensile_name.h"
#include "models/chip.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"
#include "workflows/config/problem_json.h"
#include "workflows/input/launch_code.h"
#include "workflows/input/own_launch.h"
#include "workflows/input/table/profile_match.h"
#include "workflows/input/table/row_device.h"
#include "workflows/input/table/row_kernel.h"

namespace wavesim::workflows {

namespace {

bool is_open(const timings::Timing& row) { return row.skipped.empty() && row.fault.empty(); }

template <typename Action>
void or_fault(timings::Timing& row, Action&& action) {
  try {
    action();
  } catch (const InputError& error) {
    row.fault = error.what();
  }
}

/// What `--kernel` supplies: some keys of a config.
Json supplied_keys(const TableRequest& request) {
  if (request.kernel.empty() || request.kernel == "default") return Json::object();
  if (kernels::is_tensile_gemm(request.kernel)) return {{"kernel", request.kernel}};
  if (!std::filesystem::exists(request.kernel)) {
    fail("--kernel {}: is neither a file nor a Tensile kernel name; give a config, a name or 'default'",
         request.kernel);
  }
  Config config = load_config(
      request.kernel, {.device = request.overrides.device, .on_migration = request.overrides.on_migration});
  for (LaunchConfig& launch : config.launches)
    launch = with_absolute_paths(launch, config.file.parent_path());
  return to_json(config);
}

/// The row's problem. Types and transposes that it leaves open come from its kernel's name or the config.
Json problem_of(const timings::StatedProblem& stated, const Json& document, const ConfigReader& reader) {
  Json problem = to_json(kernels::Problem(stated.gemm));
  const Json given = document.value("problem", Json::object());
  const bool named = document.contains("kernel") && document["kernel"].is_string();
  for (const auto& [key, known] :
       {std::pair("type", stated.has_types), std::pair("out_type", stated.has_types),
        std::pair("trans", stated.has_transposes)}) {
    if (known) continue;
    problem.erase(key);
    if (named || reader.sets(fmt::format("problem.{}", key))) continue;
    if (!given.contains(key) && key == std::string_view("out_type")) continue;
    if (!given.contains(key)) {
      fail("the file does not give the GEMM's {0}; add that column, or --set problem.{0}=...", key);
    }
    problem[key] = given[key];
  }
  return problem;
}

/// Whether the copies of the buffers overflow a cache that could hold one, or all the caches.
bool leaves_caches(const timings::Rotation& rotation, const kernels::GemmProblem& p,
                   const models::Device& device) {
  constexpr double kMib = 1 << 20;
  const auto mib = [&](std::int64_t rows, std::int64_t columns, isa::DataType type) {
    return 1.0 * rows * columns * p.batch * isa::bits(type) / 8 / kMib;
  };
  const double one =
      mib(p.m, p.k, p.type) + mib(p.k, p.n, p.type) + mib(p.m, p.n, p.out_type) * (p.beta == 0 ? 1 : 2);
  const double all = rotation.copies ? *rotation.copies * one : std::max(rotation.mib, one);
  const double l2 = 1.0 * device.chip().l2.bytes * device.resources().xcds / kMib;
  return all > l2 && (one <= l2 || all > device.chip().mall_mib);
}

/// Drops what the row states about its conditions where it had no effect.
void settle_conditions(timings::Timing& row, Config& config, const TableRequest& request,
                       const ConfigReader& reader) {
  // A clock sampled around a short run is the idle one, and says nothing of the kernel's.
  const auto is_idle = [&](std::optional<double> mhz) {
    return mhz && *mhz < config.device.chip().peak_mhz / 4;
  };
  if (is_idle(row.conditions.clock_mhz)) config.conditions.clock_mhz = request.overrides.clock_mhz;
  if (is_idle(row.measured_mhz)) row.measured_mhz.reset();
  const auto* gemm = config.problem ? std::get_if<kernels::GemmProblem>(&*config.problem) : nullptr;
  if (row.rotation && gemm != nullptr && !reader.sets("conditions.cache")) {
    row.conditions.rotating = config.conditions.rotating = leaves_caches(*row.rotation, *gemm, config.device);
  }
}

/// The row's config as far as its problem, kernel and conditions go.
Json document_of(const timings::Timing& row, bool row_has_conditions, const Json& supplied,
                 const TableRequest& request, const ConfigReader& reader) {
  Json document = supplied;
  const bool own_kernel =
      kernels::is_tensile_gemm(row.kernel) || (!row.kernel.empty() && request.kernel.empty());
  if (!row.config.empty()) {
    document = at_place("config", [&] { return parse_json(row.config); });
    if (!document.is_object()) fail("config is not a JSON object; correct it or empty the cell");
  } else if (own_kernel) {
    document = {{"kernel", row.kernel}, {"device", supplied.value("device", Json())}};
  } else if (request.kernel.empty() && !request.default_kernel) {
    fail("names no kernel; give one with --kernel");
  }
  if (row.problem && (row.config.empty() || !document.contains("problem"))) {
    document["problem"] = problem_of(*row.problem, document, reader);
  }
  if (row.problem) apply_tuning(*row.problem, document);
  if (row_has_conditions) document["conditions"] = to_json(row.conditions);
  return document;
}

/// A profiler times the kernel that sums the parts of K as a dispatch of its own, unless the GEMM's kernel
/// sums them itself.
bool is_dispatch(timings::TimingFormat format, const std::string& kernel) {
  return format == timings::TimingFormat::profile && kernels::is_tensile_gemm(kernel) &&
         !kernels::parse_tensile_name(kernel).find({"GSUAMBSK"});
}

Build main_kernel_of(Build built) {
  const auto& main = built.kernels->programs[built.kernels->main];
  if (std::erase_if(built.job.launches, [&](const isa::Launch& launch) { return launch.program != main; }) >
      0)
    built.winning_run.reset();
  return built;
}

void require_whole_file(const timings::TimingFile& file, const Json& supplied, const TableRequest& request) {
  const auto none = [&](auto has) {
    return std::ranges::any_of(file.rows, is_open) &&
           std::ranges::none_of(file.rows, [&](const auto& row) { return !row.config.empty() || has(row); });
  };
  const std::string_view format = name(file.format);
  if (!request.default_kernel && file.format == timings::TimingFormat::call_log) {
    fail("{}: this {} gives problems but no times; give it to --problems, beside a profile of the same run",
         file.path, format);
  }
  std::vector<std::string> lacks;
  if (request.kernel.empty() && !request.default_kernel &&
      none([](const auto& row) { return !row.kernel.empty(); })) {
    lacks.emplace_back(
        "gives the problems but not the kernels; add --kernel with a Tensile name or a config "
        "(hipblaslt-bench prints names with --print_kernel_info), or --kernel default for Wavesim's own");
  }
  if (!request.overrides.device && !supplied.contains("device") &&
      none([](const auto& row) { return !row.device.empty(); })) {
    lacks.emplace_back("does not name its GPU; add --device");
  }
  if (!lacks.empty()) fail("{}: this {} {}", file.path, format, join(lacks, ". It also "));
}

/// In a table of launches on several devices, a device that is asked for chooses the rows.
void skip_other_devices(std::span<timings::Timing> rows, const std::string& wanted) {
  std::map<std::string, std::vector<timings::Timing*>> by_device;
  for (timings::Timing& row : rows) {
    if (!is_open(row)) continue;
    const Json config = parse_json(row.config);
    if (config.value("device", Json()).is_string())
      by_device[to_lower(config["device"].get<std::string>())].push_back(&row);
  }
  if (by_device.size() < 2) return;
  const models::Device device = models::load_device(wanted);
  for (const auto& [name, own_rows] : by_device) {
    for (timings::Timing* row : own_rows) {
      or_fault(*row, [&] {
        if (!may_have_run_on(*row, models::load_device(name), device)) row->skipped = "ran on " + name;
      });
    }
  }
  if (std::ranges::none_of(rows, is_open))
    fail("no row ran on {}; of a table with several devices, --device chooses the rows, so name one of them",
         device.name());
}

/// The open cases, by index, in groups that share their code. Groups are kept small, so that one popular
/// kernel does not leave the other cores idle.
std::vector<std::vector<std::size_t>> groups_of(std::span<const Case> cases,
                                                std::span<const std::optional<Recipe>> recipes) {
  constexpr std::size_t kGroupSize = 16;
  std::vector<std::vector<std::size_t>> groups;
  std::map<std::string, std::size_t> latest;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::optional<Config>& config = cases[i].config;
    if (!config || !is_open(cases[i].row)) continue;
    const std::string key =
        config->launches.empty() ? recipes[i]->key : config->device.name() + to_json(config->launches).dump();
    auto [entry, is_new] = latest.try_emplace(key);
    if (is_new || groups[entry->second].size() == kGroupSize) {
      entry->second = groups.size();
      groups.emplace_back();
    }
    groups[entry->second].push_back(i);
  }
  return groups;
}

}  // namespace

Cases load_cases(const TableRequest& request) {
  timings::TimingFile file = timings::read_timings(request.path);
  const Json supplied = supplied_keys(request);
  const bool of_launches = file.format == timings::TimingFormat::launches;
  const RowDevices devices(request.overrides, of_launches ? request.path : "");
  if (file.format == timings::TimingFormat::profile) {
    match_problems(file, request, supplied.contains("problem"));
  }
  for (timings::Timing& row : file.rows) {
    std::string reason = kernels::unsupported_operands(row.kernel);
    if (reason.empty() || !row.skipped.empty()) continue;
    // A log holds whatever ran, but each row of a table was asked for.
    row.fault.clear();
    (file.format == timings::TimingFormat::table ? row.fault : row.skipped) = std::move(reason);
  }
  require_whole_file(file, supplied, request);
  if (of_launches && request.overrides.device) skip_other_devices(file.rows, *request.overrides.device);
  Cases cases{file.format, std::vector<Case>(file.rows.size())};
  parallel_for(file.rows.size(), [&](std::size_t i) {
    Case& entry = cases.rows[i];
    entry.row = std::move(file.rows[i]);
    if (!is_open(entry.row)) return;
    or_fault(entry.row, [&] {
      entry.is_dispatch = is_dispatch(file.format, entry.row.kernel);
      std::tie(entry.config, entry.device_reason) =
          devices.read(document_of(entry.row, !of_launches, supplied, request, devices.reader()), entry.row);
      if (of_launches) entry.row.conditions = entry.config->conditions;
      settle_conditions(entry.row, *entry.config, request, devices.reader());
    });
  });
  return cases;
}

std::vector<DeviceTaken> devices_taken(std::span<const Case> cases) {
  std::vector<DeviceTaken> devices;
  for (const Case& entry : cases) {
    if (!entry.config) continue;
    const std::string& name = entry.config->device.name();
    auto known = std::ranges::find_if(devices, [&](const DeviceTaken& device) {
      return device.name == name && device.reason == entry.device_reason;
    });
    if (known == devices.end()) known = devices.insert(known, {name, entry.device_reason});
    ++known->rows;
  }
  return devices;
}

std::vector<std::string> approximations_of(const Case& entry, const Build& built) {
  std::vector<std::string> approximations = built.recipe.choice.approximations;
  if (entry.row.problem && !entry.row.problem->omitted.empty())
    approximations.insert(approximations.begin(), "not simulated: " + join(entry.row.problem->omitted, ", "));
  return approximations;
}

void for_each_build(std::span<Case> cases, const std::function<void(std::size_t, const Build&)>& use,
                    const Progress& progress) {
  std::vector<std::optional<Recipe>> recipes(cases.size());
  parallel_for(cases.size(), [&](std::size_t i) {
    if (!cases[i].config || !cases[i].config->launches.empty()) return;
    or_fault(cases[i].row, [&] { recipes[i] = recipe_of(*cases[i].config); });
  });

  const std::vector<std::vector<std::size_t>> groups = groups_of(cases, recipes);
  std::mutex mutex;
  std::size_t done = 0;
  parallel_for(groups.size(), [&](std::size_t group) {
    std::optional<Build> built;
    std::vector<Code> own_code;
    for (const std::size_t i : groups[group]) {
      or_fault(cases[i].row, [&] {
        const Config& config = *cases[i].config;
        if (!config.launches.empty()) {
          if (own_code.empty()) own_code = load_launch_code(config);
          return use(i, {.job = load_own_launch(config, own_code).job});
        }
        built = built ? reuse(*built, std::move(*recipes[i])) : build(config, std::move(*recipes[i]));
        if (cases[i].is_dispatch) return use(i, main_kernel_of(*built));
        use(i, *built);
      });
    }
    const std::scoped_lock lock(mutex);
    done += groups[group].size();
    if (progress) progress(fmt::format("{} of {} rows", done, cases.size()));
  });
}

std::vector<std::optional<Prediction>> predict(std::span<Case> cases, bool exact, const Progress& progress) {
  std::vector<std::optional<Prediction>> predictions(cases.size());
  const auto time = [&](std::size_t i, const Build& built) {
    predictions[i] = {time_build(built, *cases[i].config, {.exact = exact}),
                      approximations_of(cases[i], built)};
    for (sim::LaunchResult& launch : predictions[i]->gpu.launches) launch.run = {};  // It holds the program.
  };
  for_each_build(cases, time, progress);
  return predictions;
}

}  // namespace wavesim::workflows
