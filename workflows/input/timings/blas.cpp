// A GEMM in the terms of hipBLASLt and rocBLAS.

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

namespace {

/// The type in which A and B are multiplied, as the call spells it; empty if it is their own.
std::string multiplied_type(const Cells& cells) {
  const std::string compute = to_lower(cells.text({"compute_type"}));
  if (compute == "x" || contains(compute, "xf32") || cells.text({"math_mode"}) == "1") return "xf32";
  // "f32_bf16_r" converts to bf16, and sums in f32.
  if (compute.starts_with("f32_") && compute.size() > 5) return compute.substr(4);
  return cells.text({"compute_input_typeA", "compute_input_typeB"});
}

/// Returns why Wavesim generates no GEMM of these types, or "".
std::string read_types(const Cells& cells, StatedProblem& problem) {
  const std::string& a = cells.text({"type", "a_type", "precision", "r", "d_type"});
  const std::string& b = cells.text({"b_type"});
  const std::string& out = cells.text({"out_type", "d_type", "c_type"});
  if (a.empty()) return "";
  for (const std::string& word : {a, b, out}) {
    if (!word.empty() && !isa::find_data_type(word)) return fmt::format("Wavesim has no type '{}'", word);
  }
  const isa::DataType type = *isa::find_data_type(a);
  if (!b.empty() && isa::find_data_type(b) != type)
    return fmt::format("Wavesim generates no GEMM of {} by {}", a, b);
  problem.has_types = true;
  problem.gemm.type = type;
  problem.gemm.out_type = out.empty() ? kernels::default_out_type(type) : *isa::find_data_type(out);
  const std::string multiplied = multiplied_type(cells);
  if (multiplied == "xf32") {  // The libraries ignore this mode for other types than f32.
    if (type == isa::DataType::f32) problem.gemm.type = isa::DataType::xf32;
  } else if (!multiplied.empty() && isa::find_data_type(multiplied) != type) {
    problem.unsupported = fmt::format("Wavesim generates no GEMM that converts {} to {}", a, multiplied);
  }
  return "";
}

void read_transposes(const Cells& cells, StatedProblem& problem) {
  const std::vector<std::string> letters = {"N", "T", "C"};
  const auto a = cells.choice({"transA", "transposeA"}, letters);
  const auto b = cells.choice({"transB", "transposeB"}, letters);
  const auto both = cells.choice({"trans"}, kernels::kTransposeNames);
  problem.has_transposes = both || (a && b);
  problem.gemm.trans_a = a > 0;
  problem.gemm.trans_b = b > 0;
  if (both) kernels::set_transposes(problem.gemm, *both);
}

void read_sizes(const Cells& cells, kernels::GemmProblem& p) {
  p.m = cells.required_count({"m"});
  p.n = cells.required_count({"n"});
  p.k = cells.required_count({"k"});
  // Under adaptive timing, hipblaslt-bench's "batch" counts the launches in one of its "samples".
  const bool is_adaptive = cells.columns().has("samples") && cells.columns().has("hot_iters");
  p.batch = (is_adaptive ? cells.count({"batch_count"})
                         : cells.count({"batch_count", "batch", "batch_size", "bs", "b"}))
                .value_or(1);
  p.lda = cells.count({"lda"});
  p.ldb = cells.count({"ldb"});
  // C and D have one layout here. D's goes first, since C is read only if beta is not zero.
  p.ldc = cells.count({"ldd", "ldc"});
  if (p.batch <= 1) return;
  p.stride_a = cells.count({"stride_a"});
  p.stride_b = cells.count({"stride_b"});
  p.stride_c = cells.count({"stride_d", "stride_c"});
}

enum class Scaling : std::uint8_t { none, outside_loop, blocks_of_32, other_blocks };

/// The numbers are those of hipblaslt_scaling_format. Older logs of calls have "s" for a scalar and "v" for a
/// vector.
Scaling scaling_of(const Cells& cells, std::string_view operand) {
  const std::string word = to_lower(cells.text({operand}));
  if (word == "s" || word == "v") return Scaling::outside_loop;
  if (!cells.flag({operand})) return Scaling::none;
  const auto format = parse_number(word).value_or(1);
  if (format == 1 || format == 2) return Scaling::outside_loop;
  return format == 3 || format == 1001 ? Scaling::blocks_of_32 : Scaling::other_blocks;
}

void read_scales(const Cells& cells, StatedProblem& problem) {
  const Scaling a = scaling_of(cells, "scaleA"), b = scaling_of(cells, "scaleB");
  problem.gemm.block_scaled = cells.flag({"block_scaled"});
  if (a == Scaling::blocks_of_32 && b == a) {
    problem.gemm.block_scaled = true;
  } else if (std::max(a, b) > Scaling::outside_loop) {
    problem.unsupported = "Wavesim generates block scales only as e8m0 for each 32 elements of both A and B";
  } else if (std::max(a, b) == Scaling::outside_loop) {
    problem.omitted.emplace_back(kInputScales);
  }
}

/// What the call asks for beyond alpha op(A) op(B) + beta C + bias.
void read_extras(const Cells& cells, StatedProblem& problem) {
  if (cells.flag({"use_e"})) problem.unsupported = "Wavesim generates no GEMM with a second output (use_e)";
  if (cells.flag({"gradient"})) problem.unsupported = "Wavesim generates no GEMM that computes a gradient";
  read_activation(cells, problem);
  for (const char* name : {"scaleC", "scaleD", "scaleAlpha_vector", "amaxD", "swizzle_a", "swizzle_b"}) {
    if (cells.flag({name})) problem.omitted.emplace_back(name);
  }
  const kernels::GemmProblem& p = problem.gemm;
  const auto c_type = isa::find_data_type(cells.text({"c_type"}));
  const bool c_differs = (c_type && c_type != p.out_type) ||
                         (cells.count({"ldc"}) > 0 && cells.count({"ldc"}) != p.ldc) ||
                         (p.stride_c && cells.count({"stride_c"}).value_or(*p.stride_c) != p.stride_c);
  if (p.beta != 0 && c_differs) problem.omitted.emplace_back("a type or layout of C other than D's");
}

int tuning_value(const Cells& cells, std::string_view name, int least) {
  constexpr int kMost = 1024;
  const double value = cells.number({name}).value_or(0);
  if (value < least || value > kMost || value != std::floor(value))
    fail("{} is {}; write a whole number from {} to {}", name, value, least, kMost);
  return static_cast<int>(value);
}

}  // namespace

bool is_plain_gemm(const Cells& cells) {
  const std::string function = to_lower(cells.text({"function", "f"}));
  const auto has = [&](std::string_view word) { return function.find(word) != std::string::npos; };
  const bool is_gemm = has("gemm") && !has("gemmt") && !has("grouped");
  return (function.empty() || function == "matmul" || is_gemm) && !cells.flag({"grouped_gemm"});
}

void read_activation(const Cells& cells, StatedProblem& problem) {
  const std::string activation = to_lower(cells.text({"activation_type"}));
  if (!activation.empty() && activation != "none") problem.omitted.push_back("the activation " + activation);
}

void read_blas_problem(const Cells& cells, Timing& row) {
  StatedProblem problem;
  row.skipped = read_types(cells, problem);
  if (!row.skipped.empty()) return;
  read_transposes(cells, problem);
  read_sizes(cells, problem.gemm);
  problem.gemm.alpha = cells.number({"alpha"}).value_or(1);
  problem.gemm.beta = cells.number({"beta"}).value_or(0);
  problem.gemm.bias = cells.flag({"bias", "bias_vector"});
  read_scales(cells, problem);
  read_extras(cells, problem);
  problem.split_k = tuning_value(cells, "splitK", 0);
  problem.mapping = tuning_value(cells, "wgm", -1024);
  row.skipped = problem.unsupported;
  row.problem = std::move(problem);
}

void read_bench_options(const Cells& options, Timing& row) {
  constexpr double kMib = 1 << 20;
  if (to_lower(options.text({"initialization"})) == "zero") row.conditions.zero_data = true;
  // The first two are hipblaslt-bench's column and option, and the others rocblas-bench's options.
  Rotation rotation{.mib = options.number({"rotating_buffer", "rotating"}).value_or(0)};
  if (const auto bytes = options.count({"flush_memory_size"}); bytes > 0)
    rotation.mib = static_cast<double>(*bytes) / kMib;
  if (const auto copies = options.count({"flush_batch_count"}); copies > 1) rotation.copies = copies;
  if (rotation.mib <= 0 && !rotation.copies) return;
  row.conditions.rotating = true;
  row.rotation = rotation;
}

}  // namespace wavesim::timings
