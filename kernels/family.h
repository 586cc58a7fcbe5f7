// To add an operation, make a folder with its problem's type and a Family for it, and list that type in
// kernels/problem.h. kernels/memset is the smallest example.
#pragma once

#include "kernels/generate.h"
#include "kernels/keys.h"
#include "kernels/reference.h"

namespace wavesim::kernels {

/// Everything that Wavesim knows about one operation. The problem's type returns the one instance from its
/// static member `family()`. Other code calls the functions of the same names in problem.h, keys.h,
/// generate.h and reference.h, which take any Problem and say more about each.
template <typename ProblemType>
class Family {
 public:
  virtual ~Family() = default;

  // The keys of a config.

  /// Returns the value of `problem.op`.
  virtual std::string op() const = 0;
  /// Reads the other keys of `problem`. Those that are absent keep the value that they have in `problem`.
  virtual void read_problem(JsonReader& reader, ProblemType& problem) const = 0;
  virtual void write_problem(const ProblemType& problem, Json& keys) const = 0;
  virtual KernelRequest read_request(const JsonReader& reader) const { return read_no_options(reader, op()); }

  // The problem.

  virtual std::string describe(const ProblemType& problem) const = 0;
  virtual std::vector<std::string> contract(const ProblemType& problem) const = 0;
  virtual Extent extent(const ProblemType& problem) const = 0;
  virtual double operations(const ProblemType& /*problem*/) const { return 0; }
  virtual std::optional<std::int64_t> bytes_moved(const ProblemType& /*problem*/) const {
    return std::nullopt;
  }
  virtual std::optional<std::int64_t> result_bytes(const ProblemType& /*problem*/) const {
    return std::nullopt;
  }
  virtual bool isolates_parameter() const { return false; }

  // Its kernels.

  /// The choice's `key` needs to hold only what the code depends on besides the target and the options.
  virtual Choice choose(const ProblemType& problem, const KernelRequest& request,
                        const models::Device& device, int waves_per_simd) const = 0;
  virtual std::vector<Shortlist> shortlists(const ProblemType& /*problem*/,
                                            const models::Device& /*device*/) const {
    return {};
  }

  // Its results.

  /// Returns the factor by which the seeded values of an input are scaled.
  virtual double magnitude(const isa::Buffer& /*input*/) const { return 1; }
  /// Overwrites seeded contents so that a kernel gives a wrong result if it reads or skips what it must not.
  virtual void poison(const ProblemType& /*problem*/, Contents& /*contents*/, isa::Target /*target*/) const {}
  virtual Reference reference(const ProblemType& problem, const Contents& contents, isa::Target target,
                              std::int64_t budget) const = 0;
};

}  // namespace wavesim::kernels
