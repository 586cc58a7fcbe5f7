#include "kernels/hip/prepare.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <sstream>

#include "kernels/hip/task_file.h"
#include "kernels/hip/template.h"
#include "kernels/reference.h"
#include "support/csv.h"

namespace wavesim::kernels::hip {
namespace {

/// Enough to find a wrong tile, and small enough for the kit's file.
constexpr std::int64_t kReferenceBudget = 100'000'000;

/// A buffer may start a little past its aligned address; its allocation starts at that address.
std::uint64_t misalignment(const isa::Buffer& buffer) { return buffer.address % isa::buffer_address(0); }

Dispatch dispatch_of(const isa::Launch& launch, const KernelPlan& kernel) {
  Dispatch dispatch{.symbol = launch.program->name,
                    .workgroups = static_cast<unsigned>(launch.grid[0]),
                    .work_items = static_cast<unsigned>(launch.workgroup[0]),
                    .arguments = launch.arguments};
  for (const KernelArgument& argument : kernel.arguments) {
    if (argument.type != ValueType::pointer) continue;
    std::uint64_t address = 0;
    std::memcpy(&address, &dispatch.arguments[argument.offset], sizeof address);
    if (address == 0) continue;
    dispatch.relocations.push_back(
        {static_cast<std::size_t>(argument.offset), address / isa::buffer_address(0) - 1});
    address %= isa::buffer_address(0);
    std::memcpy(&dispatch.arguments[argument.offset], &address, sizeof address);
  }
  return dispatch;
}

struct BoundWorkload {
  std::vector<isa::Buffer> buffers;
  Workload workload;
};

BoundWorkload bind_workload(const TaskRequest& request, const Values& values) {
  // The harness needs only each kernel's symbol, so empty programs of that name stand for the code.
  std::vector<std::shared_ptr<const isa::Program>> symbols;
  for (std::size_t i = 0; i < request.plan.kernels.size(); ++i)
    symbols.push_back(std::make_shared<isa::Program>(isa::Program{symbol(request.plan, i, request.source)}));
  const isa::Job job = kernels::bind(request.plan, symbols, values);

  Workload workload;
  for (const isa::Buffer& buffer : job.buffers) {
    workload.allocations.push_back({buffer.name, misalignment(buffer) + buffer.bytes, buffer.uncached,
                                    buffer.role == isa::Buffer::Role::input});
  }
  for (const isa::Launch& launch : job.launches) {
    const auto index = std::ranges::find(symbols, launch.program) - symbols.begin();
    workload.dispatches.push_back(dispatch_of(launch, request.plan.kernels[index]));
  }
  return {job.buffers, workload};
}

bool is_integer(isa::DataType type) { return type == isa::DataType::i8 || type == isa::DataType::i32; }

double initial_value(Initialization initialization, isa::DataType type, int index, std::mt19937& random) {
  if (type == isa::DataType::e8m0) return 1;
  if (initialization == Initialization::rand_int) return static_cast<int>(random() % 7) - 3;
  const double value =
      initialization == Initialization::hpl ? std::ldexp(random(), -32) - 0.5 : std::sin(index);
  return is_integer(type) ? std::round(value * 127) : value;
}

Bytes input_pattern(Initialization initialization, isa::DataType type, isa::Target target) {
  constexpr int kElements = 16381;  // A prime, so that no two nearby rows of a matrix are equal.
  if (initialization == Initialization::zero) return {};
  std::mt19937 random;
  Bytes pattern;
  for (int i = 0; i < kElements; ++i) {
    const std::uint64_t bits =
        isa::bits(type) < 8 ? random()
                            : isa::encode(type, initial_value(initialization, type, i, random), target);
    for (int shift = 0; shift < isa::bits(type); shift += 8) pattern.push_back(bits >> shift);
  }
  return pattern;
}

Expectation expectation_of(const Reference& reference, std::span<const isa::Buffer> buffers,
                           isa::Target target) {
  const auto output = std::ranges::find(buffers, reference.buffer, &isa::Buffer::name);
  Expectation expectation{.allocation = static_cast<std::size_t>(output - buffers.begin()),
                          .element_bytes = isa::bits(reference.type) / 8,
                          .floating = !is_integer(reference.type)};
  for (const Expected& element : reference.expected) {
    expectation.bounds.push_back({misalignment(*output) + element.index * expectation.element_bytes,
                                  isa::encode(reference.type, element.value - element.allowed, target),
                                  isa::encode(reference.type, element.value + element.allowed, target)});
  }
  return expectation;
}

/// The row's header and cells, without those that the kit's run fills in.
Blanks fixed_columns(std::string_view row) {
  constexpr std::array kMeasured = {"time_us", "spread", "clock_mhz", "cache", "init"};
  const std::vector<CsvRecord> table = parse_csv(row, ',');
  std::vector<std::string> header, cells;
  for (std::size_t i = 0; i < table[0].cells.size(); ++i) {
    if (std::ranges::count(kMeasured, table[0].cells[i]) != 0) continue;
    header.push_back(table[0].cells[i]);
    cells.push_back(table[1].cells[i]);
  }
  return {{"header", literal(csv_line(header))}, {"row", literal(csv_line(cells))}};
}

}  // namespace

Task prepare_task(const TaskRequest& request) {
  const isa::Target target = request.device.target();
  auto [buffers, sample] = bind_workload(request, request.sample_values);
  Contents contents = seeded_contents(request.sample_problem, buffers, target);
  Task task{.device = request.device.name(),
            .compute_units = request.device.resources().compute_units,
            .sample = std::move(sample),
            .expected = expectation_of(reference(request.sample_problem, contents, target, kReferenceBudget),
                                       buffers, target),
            .timed = bind_workload(request, request.timed_values).workload};

  for (std::size_t i = 0; i < buffers.size(); ++i) {
    Bytes& pattern = task.sample.allocations[i].pattern;
    if (buffers[i].role == isa::Buffer::Role::input) {
      pattern = std::move(contents.at(buffers[i].name));
      task.timed.allocations[i].pattern = input_pattern(request.initialization, buffers[i].type, target);
    } else if (buffers[i].role != isa::Buffer::Role::zeroed) {
      // It starts as one wrong byte over and over, so that an element that is never written shows.
      const Bytes& start = contents.at(buffers[i].name);
      pattern.assign(start.begin(), start.begin() + (start.empty() ? 0 : 1));
    }
  }
  return task;
}

std::map<std::string, std::string> kit_files(Task task, std::string_view row, isa::Target target) {
  std::map<std::string, std::string> files;
  for (const char* header : {"harness.h", "runtime.h", "task.h", "task_file.h"})
    files[header] = fill_template(header);
  Blanks blanks = fixed_columns(row);
  blanks["target"] = name(target);
  files["measure.cpp"] = fill_template("measure.cpp.in", blanks);
  std::ostringstream bytes;
  transfer(bytes, task);
  files["task.bin"] = bytes.str();
  return files;
}

}  // namespace wavesim::kernels::hip
