// What to measure, and how, as plain data. It uses only the standard library, because `wavesim emit` copies
// it into the measuring kit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wavesim::kernels::hip {

using Bytes = std::vector<std::uint8_t>;

struct Allocation {
  std::string name;
  std::uint64_t bytes = 0;
  bool uncached = false;
  bool input = false;
  Bytes pattern;  ///< repeated to fill it; zeros if empty
};

/// A kernel argument that holds an offset into an allocation, until the allocation's address is added.
struct Relocation {
  std::size_t argument_offset = 0;
  std::size_t allocation = 0;
};

struct Dispatch {
  std::string symbol;
  unsigned workgroups = 0, work_items = 0;
  Bytes arguments;
  std::vector<Relocation> relocations;
};

/// Launches that run one after the other on the same allocations.
struct Workload {
  std::vector<Allocation> allocations;
  std::vector<Dispatch> dispatches;
};

/// The least and the greatest right value of one output element, as bit patterns.
struct Bound {
  std::uint64_t offset = 0;
  std::uint64_t low = 0, high = 0;
};

struct Expectation {
  std::size_t allocation = 0;
  int element_bytes = 4;
  bool floating = true;  ///< sign and magnitude, else two's complement
  std::vector<Bound> bounds;
};

struct Task {
  std::string device;
  int compute_units = 0;
  Workload sample;  ///< run once and checked
  Expectation expected;
  Workload timed;
};

struct Settings {
  int gpu = 0;
  int iterations = 20;  ///< launches between two events
  int samples = 15;
  int warmup_ms = 500;  ///< long enough for the power limit to set the clock
  int rotating_mb = 0;  ///< launches take turns on copies of the buffers that fill this much
  bool zero_inputs = false;
  std::optional<std::string> runtime;  ///< the HIP library, if not the installed one
  std::string pci_devices = "/sys/bus/pci/devices";
};

struct Measurement {
  double time_us = 0;  ///< the median sample, for one run of the workload
  double spread = 0;   ///< the samples' interquartile range over their median
  std::optional<double> clock_mhz;
};

}  // namespace wavesim::kernels::hip
