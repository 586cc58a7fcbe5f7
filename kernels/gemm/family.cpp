#include "kernels/family.h"

#include "kernels/gemm/choose.h"
#include "kernels/gemm/keys.h"
#include "kernels/gemm/reference.h"
#include "kernels/gemm/tuning.h"
#include "kernels/tensile_name.h"

namespace wavesim::kernels {
namespace {

class GemmFamily final : public Family<GemmProblem> {
 public:
  std::string op() const override { return "gemm"; }

  void read_problem(JsonReader& reader, GemmProblem& p) const override { gemm::read_problem_keys(reader, p); }
  void write_problem(const GemmProblem& p, Json& keys) const override { gemm::write_problem_keys(p, keys); }

  KernelRequest read_request(const JsonReader& reader) const override {
    if (!reader.is_string()) return KernelRequest(gemm::read_options(reader));
    // The name is refused this early because it also supplies the problem's types, which would be wrong.
    if (const std::string reason = unsupported_operands(reader.string()); !reason.empty())
      reader.reject(reason);
    return KernelRequest(parse_tensile_name(reader.string()));
  }

  std::string describe(const GemmProblem& p) const override {
    std::string text =
        fmt::format("{}{}{} {} {}x{}x{}", p.row_major ? "row-major " : "",
                    p.block_scaled ? "block-scaled " : "", name(p.type), transpose_name(p), p.m, p.n, p.k);
    return p.batch == 1 ? text : fmt::format("{}, batch {}", text, p.batch);
  }

  std::vector<std::string> contract(const GemmProblem& p) const override {
    std::vector<std::string> lines = {
        fmt::format("D = alpha {} {} + beta C{}, for each of `batch` products.",
                    p.trans_a ? "transpose(A)" : "A", p.trans_b ? "transpose(B)" : "B",
                    p.bias ? " + bias" : ""),
        fmt::format("All matrices are {}-major: A is stored as {}, B as {}, and C and D as m x n.",
                    p.row_major ? "row" : "column", p.trans_a ? "k x m" : "m x k",
                    p.trans_b ? "n x k" : "k x n"),
        "Leading dimensions and batch strides count elements. D has those of C. If beta is 0, c may be "
        "null."};
    if (p.bias)
      lines.emplace_back("The bias has m elements, one for each row of D, and serves the whole batch.");
    if (p.block_scaled) {
      lines.emplace_back(
          "scale_a and scale_b hold an e8m0 byte for each 32 elements along k, packed with k contiguous.");
      lines.emplace_back("The batch shares an operand's scales if that operand's stride is 0.");
    }
    return lines;
  }

  Extent extent(const GemmProblem& p) const override {
    return {fmt::format("{} GEMM", name(p.type)), {{"m", p.m}, {"n", p.n}, {"k", p.k}, {"batch", p.batch}}};
  }

  /// As in BLAS, nothing is multiplied where alpha is zero.
  double operations(const GemmProblem& p) const override {
    return p.alpha == 0 ? 0 : 2.0 * p.m * p.n * p.k * p.batch;
  }

  std::optional<std::int64_t> result_bytes(const GemmProblem& p) const override {
    return p.m * p.n * p.batch * isa::bits(p.out_type) / 8;
  }

  Choice choose(const GemmProblem& p, const KernelRequest& request, const models::Device& device,
                int waves_per_simd) const override {
    return gemm::choose(p, request, device, waves_per_simd);
  }

  std::vector<Shortlist> shortlists(const GemmProblem& p, const models::Device& device) const override {
    return gemm::shortlists(p, device);
  }

  void poison(const GemmProblem& p, Contents& contents, isa::Target target) const override {
    gemm::poison(p, contents, target);
  }

  Reference reference(const GemmProblem& p, const Contents& contents, isa::Target target,
                      std::int64_t budget) const override {
    return gemm::reference(p, contents, target, budget);
  }
};

}  // namespace

const Family<GemmProblem>& GemmProblem::family() {
  static const GemmFamily kFamily;
  return kFamily;
}

}  // namespace wavesim::kernels
