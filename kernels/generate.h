#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/plan.h"
#include "kernels/problem.h"
#include "kernels/request.h"
#include "models/device.h"
#include "scheduler/options.h"

namespace wavesim::kernels {

/// The ways to build one kernel that `tune` wants timed. It takes the first that fits the device.
using Proposal = std::vector<KernelRequest>;

/// Kernels that share out the problem in the same way, with the most promising first.
struct Shortlist {
  std::vector<Proposal> proposals;
  std::size_t batch = 0;  ///< how many to try at a time
};

/// Names a kernel in a ranking.
struct KernelLabel {
  std::string shape;    ///< its tile, waves and way of splitting the work; a ranking keeps the best of each
  std::string details;  ///< its other main options
};

/// A change that may cure a loss which the simulator has found.
enum class Remedy : std::uint8_t { even_out_work, read_lds_earlier, prefetch_further, drop_a_barrier };

/// A request with one option changed.
struct Amendment {
  std::string setting;  ///< the change as `--set` takes it, such as "kernel.stream_k=true"
  KernelRequest request;
};

/// A kernel with every option decided. Each family derives one that holds its resolved options.
class ResolvedKernel {
 public:
  virtual ~ResolvedKernel() = default;

  /// Generates the code, which is the costly part. It may be called from any thread.
  virtual Plan plan() const = 0;
  /// Returns the request that states every option, and so gives this kernel for any problem that it serves.
  virtual KernelRequest pinned() const { return KernelRequest(NoOptions{}); }
  /// Lists the shape and the main options for a report, as in {"tile 256x256x64", "waves 2x2"}.
  virtual std::vector<std::string> summary() const { return {}; }
  virtual KernelLabel label() const { return {"default"}; }

  /// Lists the kernels that differ from this one in one respect, given the request that it was resolved from.
  /// For one problem, the n-th always makes the same change, and is empty where that would change nothing.
  virtual std::vector<Proposal> neighbours(const KernelRequest& /*asked*/) const { return {}; }
  /// Applies a remedy to the request that this kernel was resolved from, if it has an option for that.
  virtual std::optional<Amendment> amend(const KernelRequest& /*asked*/, Remedy /*remedy*/) const {
    return std::nullopt;
  }
};

/// The kernel that was chosen for one problem on one device.
struct Choice {
  std::shared_ptr<const ResolvedKernel> kernel;
  /// Choices with equal keys generate equal plans, so a plan and its programs can serve many problems.
  std::string key;
  Values values;  ///< the plan's parameters, for this problem
  /// What a Tensile name says about its schedule. A config's own `schedule` overrides it.
  std::optional<scheduler::Options> named_schedule;
  std::vector<std::string> approximations;  ///< where the kernel differs from the one that was named
  std::vector<std::string> warnings;
  /// A problem small enough to run with numbers, with the same edges and tails; the problem itself if that
  /// is small. Choosing the pinned kernel for it gives the same key.
  Problem reduced;

  Plan plan() const { return kernel->plan(); }
  KernelRequest pinned() const { return kernel->pinned(); }
};

/// Decides what the request leaves open. If that includes the waves, each SIMD gets `waves_per_simd` of them,
/// as the schedule may need. Throws InputError for options that contradict each other or do not fit the
/// device.
Choice choose_kernel(const Problem& problem, const KernelRequest& request, const models::Device& device,
                     int waves_per_simd = 1);

/// Lists the kernels from which `tune` starts. There are none for a family that has nothing to tune.
std::vector<Shortlist> shortlists(const Problem& problem, const models::Device& device);

}  // namespace wavesim::kernels
