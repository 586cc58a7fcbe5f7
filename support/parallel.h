#pragma once

#include <cstddef>
#include <functional>

namespace wavesim {

/// Caps the threads of every later parallel_for. The default is one per core.
void limit_threads(int count);

int thread_count();

/// Calls `body(i)` for each i below `count`, in any order and on any thread. Calls may nest.
/// An exception from `body` is rethrown.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);

}  // namespace wavesim
