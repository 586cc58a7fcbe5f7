#pragma once

#include <functional>
#include <list>

namespace wavesim {

/// Owns something that must not outlive the process, such as a temporary folder or a child process. It is
/// released on destruction, or on an interrupt after `clean_up_on_interrupt`.
class Cleanup {
 public:
  /// No interrupt comes between `acquire` and the promise to call `release`, which must not throw.
  Cleanup(const std::function<void()>& acquire, std::function<void()> release);
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup();

 private:
  std::list<std::function<void()>>::iterator release_;
};

/// Makes Ctrl-C, SIGTERM and SIGHUP release every live Cleanup, the newest first, before the process ends.
/// Call before any thread starts.
void clean_up_on_interrupt();

}  // namespace wavesim
