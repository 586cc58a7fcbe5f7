// Reads the arrays that numpy.save writes, in versions 1 to 3 of the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "workflows/config/element_type.h"

namespace wavesim::workflows {

struct NpyArray {
  /// Absent for raw bytes, which is how NumPy saves the types that it does not know, such as bfloat16.
  std::optional<ElementType> type;
  int element_bytes = 1;
  std::string bytes;  ///< the elements in C order

  std::uint64_t count() const { return bytes.size() / element_bytes; }
};

/// Takes the bytes of a file. Throws InputError unless they hold a whole array of little-endian numbers in C
/// order.
NpyArray parse_npy(std::string file);

}  // namespace wavesim::workflows
