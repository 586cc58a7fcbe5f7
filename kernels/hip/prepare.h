#pragma once

#include <array>
#include <map>
#include <string>

#include "kernels/hip/source.h"
#include "kernels/hip/task.h"
#include "kernels/problem.h"
#include "models/conditions.h"
#include "models/device.h"

namespace wavesim::kernels::hip {

/// What the inputs hold while they are timed. It matters, as data sets the power and so the clock.
enum class Initialization : std::uint8_t { hpl, rand_int, trig_float, zero };
inline constexpr std::array kInitializationNames = {"hpl", "rand_int", "trig_float", "zero"};

struct TaskRequest {
  const Plan& plan;
  const models::Device& device;
  SourceOptions source;
  const Problem& sample_problem;
  const Values& sample_values;
  const Values& timed_values;
  Initialization initialization = Initialization::hpl;
};

/// The launches, data and right answers that the harness needs.
Task prepare_task(const TaskRequest& request);

/// The measuring kit, by file name: the harness, a main program and the task. It prints `row`, a timing table
/// of one row, with its time.
std::map<std::string, std::string> kit_files(Task task, std::string_view row, isa::Target target);

}  // namespace wavesim::kernels::hip
