#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "isa/launch.h"
#include "kernels/problem.h"

namespace wavesim::kernels {

/// The bytes of a job's buffers, by name.
using Contents = std::map<std::string, std::vector<std::uint8_t>, std::less<>>;

/// Contents for every buffer: seeded values in inputs, zeros where the job asks for them, and NaN in outputs,
/// in workspace and in any input that must not be read.
Contents seeded_contents(const Problem& problem, std::span<const isa::Buffer> buffers, isa::Target target);

/// A byte that, repeated, is NaN in the type, if it has one.
std::uint8_t nan_byte(isa::DataType type, isa::Target target);
double element(std::span<const std::uint8_t> bytes, isa::DataType type, std::int64_t index,
               isa::Target target);

/// An element of an output, and how far from `value` it may be.
struct Expected {
  std::int64_t index = 0;
  double value = 0, allowed = 0;
};

/// Describes a result that may be `error` from `value` before it is stored as `type`.
Expected expect(std::int64_t index, double value, double error, isa::DataType type, isa::Target target);

inline constexpr std::int64_t kMostExpected = 1 << 22;

/// At most `count` indices below `size`, evenly spread, with the first and the last.
std::vector<std::int64_t> spread(std::int64_t size, std::int64_t count);

struct Reference {
  std::string buffer;
  isa::DataType type = isa::DataType::f32;
  std::vector<Expected> expected;
};

/// The outputs that a plain CPU computation gives for the inputs in `contents`. Where that would take more
/// than about `budget` multiplications, a spread of them.
Reference reference(const Problem& problem, const Contents& contents, isa::Target target,
                    std::int64_t budget);

struct Comparison {
  /// The largest difference from the reference and the largest allowed, over the largest result.
  double max_error = 0, tolerance = 0;
  std::int64_t compared = 0, wrong = 0;
  std::string first_wrong;  ///< such as "d[317] is 1.5 and should be 2.25"

  bool ok() const { return wrong == 0; }
};

/// Checks the outputs in `after` against the `reference` for its inputs.
Comparison compare_with_reference(const Problem& problem, const Contents& after, isa::Target target,
                                  std::int64_t budget = 400'000'000);

}  // namespace wavesim::kernels
