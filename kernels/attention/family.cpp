#include "kernels/family.h"

#include <algorithm>

#include "kernels/attention/choose.h"
#include "kernels/attention/keys.h"
#include "kernels/attention/reference.h"

namespace wavesim::kernels {
namespace {

class AttentionFamily final : public Family<AttentionProblem> {
 public:
  std::string op() const override { return "attention"; }

  void read_problem(JsonReader& reader, AttentionProblem& p) const override {
    attention::read_problem_keys(reader, p);
  }
  void write_problem(const AttentionProblem& p, Json& keys) const override {
    attention::write_problem_keys(p, keys);
  }
  KernelRequest read_request(const JsonReader& reader) const override {
    return KernelRequest(attention::read_options(reader));
  }

  std::string describe(const AttentionProblem& p) const override {
    return fmt::format("{} {}attention, batch {}, {}/{} heads of {}, {}x{}", name(p.type),
                       p.causal ? "causal " : "", p.batch, p.heads, p.kv_heads, p.head_dim, p.seq_q,
                       p.seq_kv);
  }

  std::vector<std::string> contract(const AttentionProblem& p) const override {
    return {
        fmt::format("O = softmax(Q transpose(K) / sqrt({})) V, for each head.", p.head_dim),
        fmt::format(
            "q and o are packed as [batch, heads, seq_q, {0}], k and v as [batch, kv_heads, seq_kv, {0}].",
            p.head_dim),
        "Each head of K and V serves heads / kv_heads consecutive heads of Q.",
        p.causal ? "The mask is causal: query i sees keys up to i + seq_kv - seq_q. One that sees none gives "
                   "zeros."
                 : "There is no mask."};
  }

  Extent extent(const AttentionProblem& p) const override {
    return {fmt::format("{} attention", name(p.type)), {{"seq_q", p.seq_q}, {"seq_kv", p.seq_kv}}};
  }

  double operations(const AttentionProblem& p) const override {
    const double diagonal = std::min(p.seq_q, p.seq_kv);
    const double all = static_cast<double>(p.seq_q) * p.seq_kv;
    const double visible = p.causal ? diagonal * p.seq_kv - diagonal * diagonal / 2 : all;
    return 4.0 * p.batch * p.heads * p.head_dim * visible;
  }

  Choice choose(const AttentionProblem& p, const KernelRequest& request, const models::Device& device,
                int waves_per_simd) const override {
    return attention::choose({p, device, request.get<attention::RequestedOptions>(), waves_per_simd});
  }

  std::vector<Shortlist> shortlists(const AttentionProblem& /*problem*/,
                                    const models::Device& /*device*/) const override {
    return {attention::flash_shortlist()};
  }

  double magnitude(const isa::Buffer& input) const override {
    return input.name == "q" ? attention::kQueryMagnitude : 1;
  }

  Reference reference(const AttentionProblem& p, const Contents& contents, isa::Target target,
                      std::int64_t budget) const override {
    return attention::reference(p, contents, target, budget);
  }
};

}  // namespace

const Family<AttentionProblem>& AttentionProblem::family() {
  static const AttentionFamily kFamily;
  return kFamily;
}

}  // namespace wavesim::kernels
