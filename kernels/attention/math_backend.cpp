// Attention as three launches: scores = K Q^T, a softmax over each query's scores, and O = V^T P. Read as
// column-major matrices the tensors need no copy, and the query heads of a group are one wide matrix.
#include "kernels/attention/backends.h"
#include "kernels/attention/softmax.h"
#include "kernels/gemm/fit.h"
#include "kernels/gemm/kernels.h"
#include "support/error.h"

namespace wavesim::kernels::attention {
namespace {

using isa::DataType;

constexpr std::int64_t kMaxScores = std::int64_t{1} << 38;

/// The two products in terms of the plan's parameters.
struct Products {
  Formula pitch, elements;  ///< the scores and the probabilities share this layout
  gemm::Formulas scores, output;
};

Products products_of(const Variant& variant) {
  const Sizes s;
  const Formula pitch = (ceil_div(s.seq_kv, kRowAlignment) * kRowAlignment).named("pitch");
  const Formula queries = (s.group * s.seq_q).named("group_queries"), batch = s.batch * s.kv_heads;
  const auto matrix = [](const char* name, const Formula& ld, const Formula& lines) {
    return gemm::MatrixFormulas{Formula::parameter(name), ld, ld * lines};
  };
  const int dim = variant.head_dim;
  return {pitch,
          batch * queries * pitch,
          {.prefix = "scores_",
           .m = s.seq_kv,
           .n = queries,
           .k = dim,
           .batch = batch,
           .inputs = {matrix("k", dim, s.seq_kv), matrix("q", dim, queries)},
           .d = matrix("scores", pitch, queries),
           .alpha = bits_of(1)},
          {.prefix = "output_",
           .m = dim,
           .n = queries,
           .k = s.seq_kv,
           .batch = batch,
           .inputs = {matrix("v", dim, s.seq_kv), matrix("probabilities", pitch, queries)},
           .d = matrix("o", dim, queries),
           .alpha = bits_of(1 / kProbabilityScale)}};
}

gemm::Design design_of(const Request& request, const GemmProblem& types, const gemm::Formulas& product,
                       const std::optional<gemm::RequestedOptions>& asked) {
  const Values values = values_of(request.problem);
  const auto value = [&](const Formula& formula) { return formula.evaluate(values); };
  const gemm::Sizes sizes{value(product.m),
                          value(product.n),
                          value(product.k),
                          value(product.batch),
                          {value(product.inputs[0].ld), value(product.inputs[1].ld), value(product.d.ld)}};
  return gemm::fit({types, request.device.target()}, sizes, asked.value_or(gemm::RequestedOptions{}),
                   request.device);
}

std::vector<std::string> workspace_warnings(const Request& request, const Products& products) {
  constexpr double kNotableGb = 16;
  const int element_bytes = bytes_of(1, DataType::f32) + bytes_of(1, request.problem.type);
  const double gb = 1e-9 * element_bytes * products.elements.evaluate(values_of(request.problem));
  if (gb < kNotableGb) return {};
  return {fmt::format(
      "math keeps every score, in {:.0f} GB of workspace; split the batch if the GPU has less", gb)};
}

Plan math_plan(const Variant& variant, const gemm::Design& scores, const gemm::Design& output) {
  const Products products = products_of(variant);
  Plan plan = plan_of_tensors(variant);
  plan.requirements.push_back(
      {at_most(products.elements, kMaxScores), "there are at most 2^38 scores", "split the batch"});
  for (const auto& [name, type] : {std::pair("scores", DataType::f32), {"probabilities", variant.type}})
    plan.buffers.push_back({name, products.elements * bytes_of(1, type), type, isa::Buffer::Role::workspace});
  gemm::add_gemm(plan, scores, products.scores);
  plan.kernels.push_back(
      softmax_kernel(variant, products.scores.d.address, products.output.inputs[1].address, products.pitch));
  gemm::add_gemm(plan, output, products.output);
  return plan;
}

class ResolvedMath final : public ResolvedKernel {
 public:
  ResolvedMath(const Variant& variant, gemm::Design scores, gemm::Design output)
      : variant_(variant), scores_(std::move(scores)), output_(std::move(output)) {}

  Plan plan() const override { return math_plan(variant_, scores_, output_); }

  KernelRequest pinned() const override {
    return KernelRequest(RequestedOptions{.backends = {Backend::math},
                                          .scores_gemm = gemm::pin(scores_.options),
                                          .output_gemm = gemm::pin(output_.options)});
  }

  std::vector<std::string> summary() const override { return {"backends math"}; }

 private:
  Variant variant_;
  gemm::Design scores_, output_;
};

}  // namespace

std::string math_refusal(const Request& request) {
  const AttentionProblem& p = request.problem;
  if (p.type != DataType::f16 && p.type != DataType::bf16 && p.type != DataType::f32)
    return fmt::format("serves f16, bf16 and f32, not {}", name(p.type));
  if (p.head_dim > kMaxHeadDim)
    return fmt::format("serves head sizes up to {}, not {}", kMaxHeadDim, p.head_dim);
  return "";
}

Choice choose_math(const Request& request) {
  constexpr int kUsualTile = 256;
  const Variant variant = request.variant();
  const Products products = products_of(variant);
  const gemm::Design scores =
      design_of(request, {.type = variant.type, .out_type = DataType::f32, .trans_a = true}, products.scores,
                request.options.scores_gemm);
  const gemm::Design output = design_of(request, {.type = variant.type, .out_type = variant.type},
                                        products.output, request.options.output_gemm);
  return {.kernel = std::make_shared<ResolvedMath>(variant, scores, output),
          .values = values_of(request.problem),
          .warnings = workspace_warnings(request, products),
          .reduced = reduced_problem(request.problem, kUsualTile)};
}

}  // namespace wavesim::kernels::attention
