#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "isa/contents.h"
#include "isa/program.h"
#include "isa/tables/data_type.h"

namespace wavesim::isa {

using Dim3 = std::array<std::int64_t, 3>;

constexpr std::int64_t volume(const Dim3& size) { return size[0] * size[1] * size[2]; }

/// An allocation in the simulated address space.
struct Buffer {
  enum class Role : std::uint8_t {
    input,
    output,
    workspace,  ///< undefined at the start of the job
    zeroed,     ///< workspace that holds zeros at the start of the job
  };

  std::string name;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;  ///< exact, so that an access past it is a fault
  DataType type = DataType::f32;
  Role role = Role::input;
  bool uncached = false;
  std::shared_ptr<const Contents> data;  ///< null if none was given

  bool holds_data() const { return data != nullptr || role == Role::zeroed; }
};

/// Where the `index`th buffer of a job lies: far apart, so that a stray access hits no neighbour.
constexpr std::uint64_t buffer_address(int index) { return (std::uint64_t{1} + index) << 42; }
/// One more than the index of the buffer that is nearest to an address, and zero for what lies below them
/// all.
constexpr std::uint32_t region_of(std::uint64_t address) {
  return static_cast<std::uint32_t>((address + buffer_address(0) / 2) / buffer_address(0));
}

/// One dispatch of a kernel.
struct Launch {
  std::shared_ptr<const Program> program;
  Dim3 grid = {1, 1, 1};        ///< in workgroups
  Dim3 workgroup = {64, 1, 1};  ///< in work-items
  int lds_bytes = 0;            ///< static and dynamic together
  /// The kernarg segment. Bytes past its end are unknown, so it is empty for a kernel without arguments
  /// given.
  std::vector<std::uint8_t> arguments;

  int waves() const { return static_cast<int>((volume(workgroup) + kLanes - 1) / kLanes); }
};

/// Launches that run one after the other on the same buffers.
struct Job {
  std::vector<Launch> launches;
  std::vector<Buffer> buffers;
};

}  // namespace wavesim::isa
