#pragma once

// Finds what can make one wave of a launch take another path than the next.

#include <array>
#include <vector>

#include "isa/launch.h"
#include "sim/exec/slice.h"

namespace wavesim::sim {

struct Influence {
  std::array<bool, 3> workgroup_axes{};  ///< whether a branch can depend on the workgroup's id along each
  bool work_items = false;               ///< or on a work-item's id
  bool reads_buffers = false;            ///< whether an address or a branch can depend on a buffer's data
  std::vector<std::int32_t> scalar_buffer_loads;  ///< the scalar loads whose address derives from an argument
};

/// A grid without the axes on which no branch depends.
class VaryingGrid {
 public:
  VaryingGrid(const isa::Dim3& grid, const Influence& influence);

  std::int64_t places() const { return isa::volume(varying_); }
  std::int64_t place_of(std::int64_t workgroup) const;
  /// The first workgroup at a place.
  std::int64_t workgroup_at(std::int64_t place) const;

 private:
  isa::Dim3 grid_, varying_;
};

Influence find_influence(const isa::Program& program, const isa::ControlFlow& flow, const Slice& slice);

}  // namespace wavesim::sim
