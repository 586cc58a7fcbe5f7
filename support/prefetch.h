#pragma once

#include <cstddef>
#include <span>

namespace wavesim {

/// Starts to bring the elements into the host's cache.
template <typename T, std::size_t N>
void prefetch(std::span<T, N> elements) {
  constexpr std::size_t kLineBytes = 64;
  const auto bytes = std::as_bytes(elements);
  for (std::size_t offset = 0; offset < bytes.size(); offset += kLineBytes)
    __builtin_prefetch(&bytes[offset]);
}

}  // namespace wavesim
