// Validates and times a task on a GPU. `wavesim measure` calls it, and `wavesim emit` copies it into the
// measuring kit, so it is one header that uses only the standard library.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "runtime.h"
#include "task.h"

namespace wavesim::kernels::hip {

/// A workload with memory of its own, ready to launch.
class Resident {
 public:
  Resident(const Runtime& hip, void* module, const Workload& workload, bool zero_inputs)
      : hip_(hip), dispatches_(workload.dispatches) {
    for (const Allocation& allocation : workload.allocations) allocate(allocation, zero_inputs);
    for (Dispatch& dispatch : dispatches_) {
      hip.call("hipModuleGetFunction", &functions_.emplace_back(), module, dispatch.symbol.c_str());
      for (const Relocation& relocation : dispatch.relocations) {
        std::uint64_t address = 0;
        std::memcpy(&address, &dispatch.arguments[relocation.argument_offset], sizeof address);
        address += reinterpret_cast<std::uintptr_t>(memory_[relocation.allocation].get());
        std::memcpy(&dispatch.arguments[relocation.argument_offset], &address, sizeof address);
      }
    }
  }

  /// Enqueues every dispatch on the default stream.
  void launch() {
    for (std::size_t i = 0; i < dispatches_.size(); ++i) {
      Dispatch& dispatch = dispatches_[i];
      std::size_t size = dispatch.arguments.size();
      void* extra[] = {Runtime::kLaunchBuffer, dispatch.arguments.data(), Runtime::kLaunchBufferSize, &size,
                       Runtime::kLaunchEnd};
      hip_.check(kLaunch, launch_(functions_[i], dispatch.workgroups, 1, 1, dispatch.work_items, 1, 1, 0,
                                  nullptr, nullptr, extra));
    }
  }

  Bytes download(std::size_t allocation, std::size_t size) const {
    Bytes bytes(size);
    hip_.call("hipDeviceSynchronize");
    if (size != 0) copy(bytes.data(), memory_[allocation].get(), size, Runtime::kDeviceToHost);
    return bytes;
  }

 private:
  static constexpr const char* kLaunch = "hipModuleLaunchKernel";

  void copy(void* to, const void* from, std::size_t size, int direction) const {
    hip_.call("hipMemcpy", to, from, size, direction);
  }

  void allocate(const Allocation& allocation, bool zero_inputs) {
    const std::size_t size = allocation.bytes;
    memory_.push_back(allocation.uncached
                          ? hip_.acquire("hipExtMallocWithFlags", "hipFree", size, Runtime::kMallocUncached)
                          : hip_.acquire("hipMalloc", "hipFree", size));
    if (size == 0) return;
    auto* memory = static_cast<std::uint8_t*>(memory_.back().get());
    if (allocation.pattern.empty() || (allocation.input && zero_inputs))
      return hip_.call("hipMemset", static_cast<void*>(memory), 0, size);
    std::size_t filled = std::min(size, allocation.pattern.size());
    copy(memory, allocation.pattern.data(), filled, Runtime::kHostToDevice);
    for (; filled < size; filled *= 2)
      copy(memory + filled, memory, std::min(filled, size - filled), Runtime::kDeviceToDevice);
  }

  const Runtime& hip_;
  std::vector<Dispatch> dispatches_;
  std::vector<Runtime::Handle> memory_;
  std::vector<void*> functions_;
  /// Looked up once, to keep dlsym out of the timed launches.
  int (*launch_)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**,
                 void**) = hip_.find<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                     unsigned, void*, void**, void**>(kLaunch);
};

class Harness {
 public:
  /// Throws Unavailable.
  explicit Harness(Settings settings) : settings_(std::move(settings)), hip_(settings_.runtime) {
    int count = 0;
    if (hip_.find<int*>("hipGetDeviceCount")(&count) != 0 || count == 0)
      throw Unavailable("the HIP runtime finds no GPU");
    if (settings_.gpu >= count) throw Unavailable("there is no GPU " + std::to_string(settings_.gpu));
    hip_.call("hipSetDevice", settings_.gpu);
  }

  /// Throws RunFailure, also for a wrong output, and Unavailable if the GPU is not the task's device.
  Measurement measure(const Task& task, const std::string& code_object) const {
    require_device(task);
    const auto module =
        hip_.acquire("hipModuleLoadData", "hipModuleUnload", static_cast<const void*>(code_object.data()));
    validate(task, module.get());
    return time(task.timed, module.get());
  }

 private:
  static constexpr int kMostCopies = 4096;

  std::string device_text(const char* query) const {
    char text[256] = {};
    hip_.call(query, &text[0], static_cast<int>(sizeof text - 1), settings_.gpu);
    return text;
  }

  /// A row of a timing table names a device model, so it must not hold another GPU's time.
  void require_device(const Task& task) const {
    int units = 0;
    hip_.call("hipDeviceGetAttribute", &units, Runtime::kMultiprocessorCount, settings_.gpu);
    if (units == task.compute_units) return;
    throw Unavailable("the GPU is " + device_text("hipDeviceGetName") + " with " + std::to_string(units) +
                      " compute units, but the kernel is for " + task.device + " with " +
                      std::to_string(task.compute_units));
  }

  /// Maps bit patterns to integers in the order of their values. NaNs lie outside all numbers.
  static std::int64_t ordinal(std::uint64_t pattern, const Expectation& expected) {
    const std::uint64_t sign = std::uint64_t{1} << (8 * expected.element_bytes - 1);
    const std::uint64_t magnitude = pattern & (sign - 1);
    if ((pattern & sign) == 0) return static_cast<std::int64_t>(magnitude);
    return static_cast<std::int64_t>(expected.floating ? -magnitude : magnitude - sign);
  }

  void validate(const Task& task, void* module) const {
    const Expectation& expected = task.expected;
    const Allocation& allocation = task.sample.allocations[expected.allocation];
    Resident sample(hip_, module, task.sample, false);
    sample.launch();
    const Bytes output = sample.download(expected.allocation, allocation.bytes);
    for (const Bound& bound : expected.bounds) {
      std::uint64_t pattern = 0;
      std::memcpy(&pattern, &output[bound.offset], expected.element_bytes);
      const std::int64_t value = ordinal(pattern, expected);
      if (value < ordinal(bound.low, expected) || value > ordinal(bound.high, expected)) {
        throw RunFailure("the output is wrong: " + allocation.name +
                         " differs from the CPU reference at byte " + std::to_string(bound.offset));
      }
    }
  }

  std::vector<Resident> make_copies(const Workload& workload, void* module) const {
    std::uint64_t bytes = 1;
    for (const Allocation& allocation : workload.allocations) bytes += allocation.bytes;
    const std::uint64_t wanted = (static_cast<std::uint64_t>(settings_.rotating_mb) << 20) / bytes + 1;
    const std::uint64_t count =
        settings_.rotating_mb == 0 ? 1 : std::clamp<std::uint64_t>(wanted, 2, kMostCopies);
    std::vector<Resident> copies;
    copies.reserve(count);
    while (copies.size() < count) copies.emplace_back(hip_, module, workload, settings_.zero_inputs);
    return copies;
  }

  /// The amdgpu driver's sensor for the shader clock, in Hz. Empty if it is hidden, as in some containers.
  std::filesystem::path clock_sensor() const {
    std::string bus = device_text("hipDeviceGetPCIBusId");
    for (char& c : bus) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    std::error_code absent;
    const std::filesystem::directory_iterator monitor(settings_.pci_devices + "/" + bus + "/hwmon", absent);
    return monitor == std::filesystem::directory_iterator() ? "" : monitor->path() / "freq1_input";
  }

  static double quantile(std::vector<double> values, double share) {
    std::sort(values.begin(), values.end());
    const double place = share * static_cast<double>(values.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    const double above = values[std::min(below + 1, values.size() - 1)];
    return values[below] + (above - values[below]) * (place - static_cast<double>(below));
  }

  Measurement time(const Workload& workload, void* module) const {
    std::vector<Resident> copies = make_copies(workload, module);
    const auto start = hip_.acquire("hipEventCreate", "hipEventDestroy");
    const auto stop = hip_.acquire("hipEventCreate", "hipEventDestroy");
    const std::filesystem::path sensor = clock_sensor();
    void* const stream = nullptr;
    std::size_t turn = 0;
    std::vector<double> times_us, clocks_mhz;

    const auto sample_ms = [&] {
      copies[turn++ % copies.size()].launch();  // The first event then waits behind work, not on an idle GPU.
      hip_.call("hipEventRecord", start.get(), stream);
      for (int i = 0; i < settings_.iterations; ++i) copies[turn++ % copies.size()].launch();
      hip_.call("hipEventRecord", stop.get(), stream);
      double hertz = 0;  // Read while the launches run.
      if (std::ifstream(sensor) >> hertz && hertz > 0) clocks_mhz.push_back(hertz / 1e6);
      hip_.call("hipEventSynchronize", stop.get());
      float elapsed = 0;
      hip_.call("hipEventElapsedTime", &elapsed, start.get(), stop.get());
      if (!(elapsed > 0)) throw RunFailure("the events measured no time");
      return static_cast<double>(elapsed);
    };

    double warm_ms = sample_ms();
    while (warm_ms < settings_.warmup_ms) warm_ms += sample_ms();
    clocks_mhz.clear();
    for (int i = 0; i < settings_.samples; ++i) times_us.push_back(sample_ms() * 1000 / settings_.iterations);

    Measurement result;
    result.time_us = quantile(times_us, 0.5);
    result.spread = (quantile(times_us, 0.75) - quantile(times_us, 0.25)) / result.time_us;
    if (!clocks_mhz.empty()) result.clock_mhz = quantile(clocks_mhz, 0.5);
    return result;
  }

  Settings settings_;
  Runtime hip_;
};

}  // namespace wavesim::kernels::hip
