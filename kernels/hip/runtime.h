// The few calls of the HIP runtime that measuring needs, found with dlopen so that nothing else needs ROCm.
// It uses only the standard library, because `wavesim emit` copies it into the measuring kit.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace wavesim::kernels::hip {

/// There is no runtime or no GPU, or not the GPU that the kernel is for.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A call failed, or a kernel's output was wrong.
struct RunFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Runtime {
 public:
  // Values from hip_runtime_api.h.
  static constexpr int kHostToDevice = 1, kDeviceToHost = 2, kDeviceToDevice = 3;
  static constexpr int kMultiprocessorCount = 63;
  static constexpr unsigned kMallocUncached = 3;                             // Older runtimes refuse it.
  static inline void* const kLaunchBuffer = reinterpret_cast<void*>(1);      // NOLINT(*-int-to-ptr)
  static inline void* const kLaunchBufferSize = reinterpret_cast<void*>(2);  // NOLINT(*-int-to-ptr)
  static inline void* const kLaunchEnd = reinterpret_cast<void*>(3);         // NOLINT(*-int-to-ptr)

  /// Memory, a module or an event, which is given back on destruction.
  using Handle = std::unique_ptr<void, int (*)(void*)>;

  /// The library stays loaded: it starts threads that outlive any call.
  explicit Runtime(const std::optional<std::string>& path) {
    std::vector<std::string> candidates = {"libamdhip64.so", "/opt/rocm/lib/libamdhip64.so",
                                           "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
    if (path) candidates = {*path};
    for (const std::string& candidate : candidates) {
      library_ = dlopen(candidate.c_str(), RTLD_NOW);
      if (library_ != nullptr) return;
    }
    throw Unavailable("cannot load the HIP runtime (" + candidates.front() + ")");
  }

  /// A function that returns hipError_t. The arguments' types must be those of its declaration.
  template <typename... Arguments>
  auto find(const char* name) const {
    return function<int(Arguments...)>(name);
  }

  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(name, find<Arguments...>(name)(arguments...));
  }

  /// Calls a function whose first argument receives something that `release` gives back.
  template <typename... Arguments>
  Handle acquire(const char* name, const char* release, Arguments... arguments) const {
    void* handle = nullptr;
    call(name, &handle, arguments...);
    return {handle, find<void*>(release)};
  }

  void check(const char* name, int status) const {
    if (status == 0) return;
    throw RunFailure(std::string(name) +
                     " failed: " + function<const char*(int)>("hipGetErrorString")(status));
  }

 private:
  template <typename Signature>
  Signature* function(const char* name) const {
    void* address = dlsym(library_, name);
    if (address == nullptr) throw Unavailable(std::string("the HIP runtime has no ") + name);
    return reinterpret_cast<Signature*>(address);
  }

  void* library_ = nullptr;
};

}  // namespace wavesim::kernels::hip
