#pragma once

// Random GEMM problems and kernels over all options, for property tests.

#include <fmt/core.h>

#include <functional>
#include <initializer_list>
#include <map>
#include <string>

#include "kernels/gemm/design.h"
#include "kernels/keys.h"
#include "models/device.h"

namespace wavesim::kernels::fixtures {

/// Loading a device takes longer than running a small kernel.
inline const models::Device& device_named(const std::string& name) {
  static std::map<std::string, models::Device> loaded;
  const auto known = loaded.find(name);
  return (known != loaded.end() ? known : loaded.emplace(name, models::load_device(name)).first)->second;
}

struct GemmCase {
  std::string device;
  kernels::GemmProblem problem;
  std::string kernel = "null";  ///< a config's `kernel`, as JSON

  std::string describe() const {
    const auto text = [](const std::optional<std::int64_t>& value) {
      return value ? std::to_string(*value) : "-";
    };
    return fmt::format("{} {} alpha {} beta {} ld {} {} {} strides {} {} {}: {}", device,
                       kernels::describe(problem), problem.alpha, problem.beta, text(problem.lda),
                       text(problem.ldb), text(problem.ldc), text(problem.stride_a), text(problem.stride_b),
                       text(problem.stride_c), kernel);
  }
};

/// Most cases can be generated, and the rest are refused for options that contradict each other. All are
/// small enough to run with numbers.
class RandomGemm {
 public:
  /// `below(n)` gives a number from 0 to n - 1. Zero is always the plainest choice, so cases shrink well.
  explicit RandomGemm(std::function<int(int)> below) : below_(std::move(below)) {}

  GemmCase operator()() {
    GemmCase result{one_of({"mi300x", "mi350x", "mi350x", "mi210", "mi100"})};
    const isa::Target target = device_named(result.device).target();
    result.problem = types(target);
    const gemm::RequestedOptions kernel = options(gemm::Kind(result.problem, target));
    choose_sizes(result.problem, *kernel.tile);
    result.kernel = json_text(KernelRequest(result.problem.row_major ? gemm::transposed(kernel) : kernel));
    return result;
  }

 private:
  using DataType = isa::DataType;

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below_(static_cast<int>(choices.size()))];
  }
  bool one_in(int n) { return below_(n) == n - 1; }
  template <typename T>
  void sometimes(std::optional<T>& option, int n, std::initializer_list<T> choices) {
    if (one_in(n)) option = one_of(choices);
  }

  kernels::GemmProblem types(isa::Target target) {
    using enum DataType;
    kernels::GemmProblem problem;
    problem.type = target == isa::Target::gfx908   ? one_of({bf16, f16, f32, i8})
                   : target == isa::Target::gfx90a ? one_of({bf16, f16, f32, i8, f64})
                   : target == isa::Target::gfx942 ? one_of({bf16, f16, f32, i8, f64, xf32, fp8, bf8})
                                                   : one_of({bf16, f16, f32, i8, f64, fp8, fp8, bf8, fp4});
    problem.out_type = kernels::default_out_type(problem.type);
    if (problem.type != i8 && problem.type != f64 && one_in(3))
      problem.out_type =
          target >= isa::Target::gfx942 ? one_of({f32, f16, bf16, fp8, bf8}) : one_of({f32, f16, bf16});
    problem.block_scaled =
        target == isa::Target::gfx950 && (problem.type == fp8 || problem.type == fp4) && one_in(2);
    problem.row_major = one_in(5);
    problem.trans_a = problem.type == fp4 ? !problem.row_major : one_in(2);
    problem.trans_b = problem.type == fp4 ? problem.row_major : one_in(2);
    problem.bias = one_in(4);
    problem.alpha = one_of({1, 1, 1, 2, -3, 1, 1, 0});
    problem.beta = one_of({0, 1, -2});
    return problem;
  }

  void choose_sizes(kernels::GemmProblem& problem, std::array<int, 3> tile) {
    const auto size = [&](int unit, int tiles) {
      return below_(tiles + 1) * unit + (one_in(4) ? unit : one_in(8) ? 1 + below_(3) : 1 + below_(unit));
    };
    const int unit = problem.type == DataType::fp4 ? 2 : 1;
    if (problem.row_major) std::swap(tile[0], tile[1]);
    problem.m = size(tile[0], tile[0] > 64 ? 1 : 2);
    problem.n = size(tile[1], tile[1] > 64 ? 1 : 2);
    problem.k = one_in(30) ? 0 : size(tile[2], one_of({5, 5, 12})) / unit * unit;
    problem.batch = one_of({1, 1, 1, 2});
    if (one_in(3)) {
      problem.lda = (problem.trans_a != problem.row_major ? problem.k : problem.m) + unit * below_(9);
      problem.ldb = (problem.trans_b != problem.row_major ? problem.n : problem.k) + unit * below_(9);
      problem.ldc = (problem.row_major ? problem.n : problem.m) + below_(9);
    }
    sometimes<std::int64_t>(problem.stride_a, 4, {0, 6, 100002});
    sometimes<std::int64_t>(problem.stride_b, 4, {0, 6, 100002});
    sometimes<std::int64_t>(problem.stride_c, 4, {300001});
  }

  void choose_operand(const gemm::Kind& kind, gemm::RequestedOperand& operand, int blocks) {
    using Source = FragmentReader::Source;
    const int widest = 128 / isa::bits(kind.type);
    sometimes(operand.path, 2, {Path::staged, Path::staged, Path::direct_to_lds, Path::direct_to_vgpr});
    if (operand.path != Path::direct_to_lds) {
      sometimes(operand.load_width, 3,
                {widest, widest / 2, std::max(widest / 4, 1), std::max(widest / 16, 1)});
      if (kind.type != DataType::fp4)
        sometimes(operand.lds_order, 3, {Source::k_contiguous, Source::rows_contiguous});
      sometimes(operand.pad_bytes, 3, {0, 8, 16, 32});
      if (operand.pad_bytes) sometimes(operand.pad_interval, 2, {128, 256, 384});
    } else {
      sometimes(operand.pad_bytes, 4, {16, 32});
    }
    sometimes(operand.read_width, 4, {widest / 2, std::max(widest / 4, 1)});
    sometimes(operand.interleave, 2, {1, blocks});
    sometimes<std::vector<Digit>>(operand.swizzle, 8, {{}, {{128, 8, 16}}, {{192, 2, 32}, {384, 2, 16}}});
    operand.choose_swizzle = !operand.swizzle && one_in(6);
    operand.cache = {.sc0 = one_in(8), .nt = one_in(8)};
  }

  gemm::RequestedOptions options(const gemm::Kind& kind) {
    const std::vector<const isa::Mfma*> mfmas = kind.mfmas();
    const isa::Mfma& mfma = *mfmas[below_(static_cast<int>(mfmas.size()))];
    gemm::RequestedOptions kernel;
    kernel.mfma = {mfma.m, mfma.n, mfma.k};
    kernel.waves = one_of<std::array<int, 2>>({{1, 1}, {2, 2}, {2, 2}, {2, 1}, {1, 4}, {4, 2}, {1, 3}});
    if ((*kernel.waves)[0] * (*kernel.waves)[1] <= 4) sometimes(kernel.local_split_k, 5, {2, 2, 3});
    const std::array blocks = {1 + below_(mfma.m == 16 ? 4 : 2), 1 + below_(mfma.m == 16 ? 4 : 2)};
    kernel.tile = {blocks[0] * mfma.m * (*kernel.waves)[0], blocks[1] * mfma.n * (*kernel.waves)[1],
                   mfma.k * one_of({2, 1, 4, 3}) * kernel.local_split_k.value_or(1)};
    sometimes(kernel.prefetch_global, 2, {0, 1, 2});
    sometimes(kernel.prefetch_local, 2, {0, 1, 1, 2});
    sometimes(kernel.lds_buffers, 2, {1, 2});
    sometimes(kernel.fragment_sets, 12, {2, 4});
    sometimes(kernel.k_run, 6, {std::min(gemm::per_lane(mfma), 128 / isa::bits(kind.type))});
    if (one_in(3)) {
      kernel.stream_k_grid = 1 + below_(12);
    } else {
      sometimes(kernel.split_k, 3, {2, 3, 11});
    }
    sometimes(kernel.mapping, 2, {1, 2, -2, 3});
    sometimes(kernel.xcd_remap, 2, {1, 2, 3});
    sometimes(kernel.xcd_group, 4, {4, 6});
    sometimes(kernel.stagger, 3, {2, 4});
    sometimes(kernel.stagger_step, 3, {2, 3});
    sometimes(kernel.store_width, 3, {1, 2, 4});
    sometimes(kernel.idle_vectors, 6, {1, 2});
    sometimes(kernel.idle_setup, 6, {7});
    sometimes(kernel.swap_operands, 2, {false, true});
    sometimes(kernel.pack_ahead, 3, {false, true});
    if (kernel.swap_operands != true && !kernel.local_split_k) sometimes(kernel.store_remap, 5, {2, 4});
    for (const int operand : {0, 1}) choose_operand(kind, kernel.operands[operand], blocks[operand]);
    kernel.cache_d.nt = one_in(6);
    return kernel;
  }

  std::function<int(int)> below_;
};

}  // namespace wavesim::kernels::fixtures
