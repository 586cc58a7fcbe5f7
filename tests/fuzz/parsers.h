#pragma once

// Every parser that the project wrote, and the code that first meets its result, behind one signature. Each
// either succeeds or throws InputError.

#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "isa/analysis/control_flow.h"
#include "isa/loader/code_object.h"
#include "isa/text/saved_text.h"
#include "isa/text/text.h"
#include "kernels/generate.h"
#include "kernels/tensile_name.h"
#include "sim/check/code.h"
#include "sim/check/execution.h"
#include "sim/cu/standalone.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "traces/profile.h"
#include "traces/thread_trace.h"
#include "workflows/config/config.h"
#include "workflows/input/data/npy.h"
#include "workflows/input/timings/timing.h"

namespace wavesim::fuzz {

inline const TempDir& scratch() {
  static const TempDir kFolder;
  return kFolder;
}

inline void parse_assembly(std::string_view text) {
  const isa::Program program = isa::parse_program(text, isa::kTargets[text.size() % isa::kTargets.size()]);
  for (const isa::Instruction& instruction : program.instructions) isa::register_use(instruction);
  isa::control_flow(program);
  isa::to_text(program);
}

/// Code that parses must also be checked and timed, or be refused.
inline void run_assembly(std::string_view text) {
  static const models::Device kDevice = models::load_device("mi355x");
  const auto program = std::make_shared<const isa::Program>(isa::parse_program(text, kDevice.target()));
  sim::check_code(*program);
  sim::check_execution({.launches = {{.program = program, .workgroup = {128, 1, 1}}}}, {.budget = 20'000});
  traces::profile(sim::run_standalone(program, kDevice, {.workgroup = {128, 1, 1}, .iterations = 4}));
}

inline void parse_listing(std::string_view text) {
  isa::bundled_assembly(text);
  isa::listed_kernels(text);
}

inline void parse_occupancy(std::string_view text) {
  traces::read_occupancy(scratch().write("occupancy.json", text).parent_path());
}

inline void parse_config(std::string_view text) {
  const workflows::Config config =
      workflows::read_config(parse_json(text), {}, scratch().path() / "config.json");
  if (config.problem) kernels::choose_kernel(*config.problem, config.kernel, config.device);
}

inline void parse_name(std::string_view text) {
  static const models::Device kDevice = models::load_device("mi355x");
  const kernels::TensileName name = kernels::parse_tensile_name(text);
  kernels::GemmProblem problem = name.problem;
  problem.m = problem.n = problem.k = 1000;
  kernels::choose_kernel(problem, kernels::KernelRequest(name), kDevice);
}

/// Three lines: the index, the code and one wave.
inline void parse_trace(std::string_view text) {
  auto lines = split(text, '\n');
  lines.resize(3);
  scratch().write("filenames.json", lines[0]);
  scratch().write("code.json", lines[1]);
  scratch().write("se0_sm0_sl0_wv0.json", lines[2]);
  traces::profile(traces::read_thread_trace(scratch().path()).run);
}

/// By the name of their folder under cases/.
inline const std::map<std::string, void (*)(std::string_view)> kParsers = {
    {"assembly", parse_assembly},
    {"calls", [](std::string_view text) { timings::read_problem_log(scratch().write("calls", text)); }},
    {"config", parse_config},
    {"device", [](std::string_view text) { models::Device(parse_json(text)).settings(); }},
    {"kernel", run_assembly},
    {"listing", parse_listing},
    {"name", parse_name},
    {"npy", [](std::string_view bytes) { workflows::parse_npy(std::string(bytes)); }},
    {"object", [](std::string_view bytes) { isa::read_code_object(std::string(bytes), std::nullopt); }},
    {"occupancy", parse_occupancy},
    {"timings",
     [](std::string_view text) {
       timings::table_text(timings::read_timings(scratch().write("timings", text)).rows);
     }},
    {"trace", parse_trace},
};

/// Whether the parser took the input.
inline bool accepts(const std::string& parser, std::string_view input) {
  try {
    kParsers.at(parser)(input);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace wavesim::fuzz
