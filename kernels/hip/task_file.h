// A task as bytes, for the measuring kit. One list of members serves both directions. The reader is always
// the copy of this header that was written beside the file.
#pragma once

#include <iostream>
#include <type_traits>

#include "task.h"

namespace wavesim::kernels::hip {

inline void transfer_bytes(std::ostream& stream, void* data, std::size_t size) {
  stream.write(static_cast<const char*>(data), static_cast<std::streamsize>(size));
}

inline void transfer_bytes(std::istream& stream, void* data, std::size_t size) {
  stream.read(static_cast<char*>(data), static_cast<std::streamsize>(size));
}

/// Writes `value` to an output stream, or reads it from an input stream.
template <typename Stream, typename T>
void transfer(Stream& stream, T& value) {
  const auto each = [&](auto&... members) { (transfer(stream, members), ...); };
  if constexpr (std::is_trivially_copyable_v<T>) {
    transfer_bytes(stream, &value, sizeof value);
  } else if constexpr (std::is_same_v<T, Task>) {
    each(value.device, value.compute_units, value.sample, value.expected, value.timed);
  } else if constexpr (std::is_same_v<T, Workload>) {
    each(value.allocations, value.dispatches);
  } else if constexpr (std::is_same_v<T, Allocation>) {
    each(value.name, value.bytes, value.uncached, value.input, value.pattern);
  } else if constexpr (std::is_same_v<T, Dispatch>) {
    each(value.symbol, value.workgroups, value.work_items, value.arguments, value.relocations);
  } else if constexpr (std::is_same_v<T, Expectation>) {
    each(value.allocation, value.element_bytes, value.floating, value.bounds);
  } else {
    std::size_t size = value.size();
    each(size);
    value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      transfer_bytes(stream, value.data(), size * sizeof value[0]);
    } else {
      for (auto& element : value) each(element);
    }
  }
}

}  // namespace wavesim::kernels::hip
