#pragma once

#include <any>
#include <utility>

#include "support/error.h"
#include "support/json.h"

namespace wavesim::kernels {

/// What the user asks of a kernel, which is a config's `kernel`. It holds a value of the type in which the
/// problem's family takes its options, or a TensileName. An empty request leaves everything to the defaults.
class KernelRequest {
 public:
  KernelRequest() = default;
  /// The type's namespace must have a function `write_keys(const Options&, Json&)`.
  template <typename Options>
  explicit KernelRequest(Options options)
      : options_(std::move(options)), write_([](const std::any& held, Json& keys) {
          write_keys(std::any_cast<const Options&>(held), keys);
        }) {}

  explicit operator bool() const { return options_.has_value(); }

  /// Returns null unless the request holds this type.
  template <typename Options>
  const Options* get_if() const {
    return std::any_cast<Options>(&options_);
  }

  /// Returns the options, none of which is stated if the request is empty. Throws InputError if it holds
  /// those of another family.
  template <typename Options>
  Options get() const {
    if (const auto* options = get_if<Options>()) return *options;
    if (*this) fail("kernel: these options are for another operation than the problem's");
    return {};
  }

  /// Writes the request as a config holds it, unless it is empty.
  void write(Json& keys) const {
    if (*this) write_(options_, keys);
  }

 private:
  std::any options_;
  void (*write_)(const std::any&, Json&) = nullptr;
};

/// The options of a family whose kernel leaves nothing to choose.
struct NoOptions {};

void write_keys(const NoOptions& options, Json& keys);

}  // namespace wavesim::kernels
