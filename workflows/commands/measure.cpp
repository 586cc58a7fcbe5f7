#include "workflows/measure.h"

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "kernels/hip/compile.h"
#include "kernels/hip/harness.h"
#include "support/error.h"

namespace wavesim::workflows {
namespace {

namespace hip = kernels::hip;

/// The host holds the validated problem's buffers too.
constexpr std::uint64_t kValidatedBytes = std::uint64_t{2} << 30;

void make_uncached(Config& config, const std::vector<std::string>& operands) {
  auto* gemm = config.problem ? std::get_if<kernels::GemmProblem>(&*config.problem) : nullptr;
  for (const std::string& operand : operands) {
    if (gemm == nullptr) fail("{}: only a GEMM's operands can be un-cached", config.file.string());
    if (std::ranges::count(gemm->uncached, operand) == 0) gemm->uncached.push_back(operand);
  }
}

std::vector<Config> configs_of(const MeasureRequest& request) {
  std::vector<Config> configs;
  for (const auto& path : request.configs) {
    Config& config = configs.emplace_back(load_config(path, request.overrides));
    make_uncached(config, request.uncached);
  }
  if (request.probes) {
    if (!request.overrides.device)
      fail("--probes needs to know the GPU; add --device, as in --device mi300x");
    std::ranges::move(microbenchmark_configs(models::load_device(*request.overrides.device)),
                      std::back_inserter(configs));
  }
  if (configs.empty()) fail("there is nothing to measure; name a config, or add --probes");
  for (Config& config : configs) {
    config.conditions = {.rotating = request.settings.rotating_mb != 0,
                         .zero_data = request.initialization == hip::Initialization::zero};
  }
  return configs;
}

/// Refuses a bad kernel or problem, without the cost of scheduling it.
void require_servable(const Config& config) {
  at_place(config.file.string(), [&] {
    const kernels::Choice choice = recipe_of(config).choice;
    const kernels::Plan plan = choice.plan();
    kernels::bind(plan, std::vector<std::shared_ptr<const isa::Program>>(plan.kernels.size()), choice.values);
  });
}

/// A measurement takes time, so a table that cannot take its row is refused first.
void require_appendable(const std::filesystem::path& table) {
  if (std::filesystem::exists(table)) return timings::append_to_table(table, {});
  if (!std::filesystem::is_directory(std::filesystem::absolute(table).parent_path()))
    fail("{}: its folder does not exist; make it, or name another table", table.string());
}

Measured measure_one(const Config& config, const hip::Harness& harness, const MeasureRequest& request) {
  const Build built = at_place(config.file.string(), [&] { return build(config, request.progress); });
  Measured result{kernels::describe(*config.problem), row_of(config, built),
                  kernels::operations(*config.problem)};
  try {
    const hip::Compiled code = hip::compile(built.kernels->plan, built.kernels->programs);
    const hip::Task task = measuring_task(
        config, built, {.initialization = request.initialization, .validated_bytes = kValidatedBytes});
    const hip::Measurement measurement = harness.measure(task, code.code_object);
    result.row.time_us = measurement.time_us;
    result.row.spread = measurement.spread;
    result.row.conditions.clock_mhz = measurement.clock_mhz;
    timings::append_to_table(request.table, {result.row});
  } catch (const hip::RunFailure& error) {
    result.row.fault = error.what();
  } catch (const hip::Mismatch& error) {
    result.row.fault = error.what();
  }
  return result;
}

}  // namespace

timings::Timing row_of(const Config& config, const Build& built) {
  timings::Timing row{
      .device = config.device.name(),
      .config = to_json(pinned(config, built)).dump(),
      .conditions = {.rotating = config.conditions.rotating, .zero_data = config.conditions.zero_data},
      .source = "wavesim-measure"};
  if (const auto* gemm = std::get_if<kernels::GemmProblem>(&*config.problem))
    row.problem = timings::StatedProblem{*gemm, true, true};
  return row;
}

hip::Task measuring_task(const Config& config, const Build& built, const TaskOptions& options) {
  std::uint64_t bytes = 0;
  for (const isa::Buffer& buffer : built.job.buffers) bytes += buffer.bytes;
  const kernels::Choice& choice = built.recipe.choice;
  const kernels::Problem& sample = bytes <= options.validated_bytes ? *config.problem : choice.reduced;
  const kernels::Choice sample_choice = kernels::choose_kernel(sample, choice.pinned(), config.device);
  return hip::prepare_task({built.kernels->plan, config.device, options.source, sample, sample_choice.values,
                            choice.values, options.initialization});
}

std::vector<Measured> measure(const MeasureRequest& request) {
  const std::vector<Config> configs = configs_of(request);
  for (const Config& config : configs) require_servable(config);
  require_appendable(request.table);
  std::vector<Measured> results;
  try {
    const hip::Harness harness(request.settings);
    for (const Config& config : configs) {
      if (request.progress) {
        request.progress(fmt::format("measuring {} of {}: {}", results.size() + 1, configs.size(),
                                     kernels::describe(*config.problem)));
      }
      results.push_back(measure_one(config, harness, request));
    }
  } catch (const hip::Unavailable& error) {
    throw ToolError(fmt::format(
        "{}; run this command on a machine with that GPU and ROCm. If that machine has no Wavesim, run "
        "`wavesim emit CONFIG -o DIR --compile` here, copy DIR there, and follow the first lines of "
        "DIR/measure/measure.cpp",
        error.what()));
  }
  return results;
}

}  // namespace wavesim::workflows
