#include "kernels/problem.h"

#include <fmt/core.h>

#include <algorithm>

namespace wavesim::kernels {

namespace {

/// As in BLAS, nothing is multiplied where alpha is zero.
double operations_of(const GemmProblem& p) { return p.alpha == 0 ? 0 : 2.0 * p.m * p.n * p.k * p.batch; }

double operations_of(const AttentionProblem& p) {
  const double diagonal = std::min(p.seq_q, p.seq_kv);
  const double all = static_cast<double>(p.seq_q) * p.seq_kv;
  const double visible = p.causal ? diagonal * p.seq_kv - diagonal * diagonal / 2 : all;
  return 4.0 * p.batch * p.heads * p.head_dim * visible;
}

double operations_of(const MemsetProblem&) { return 0; }

double operations_of(const ProbeProblem&) { return 0; }

std::string text_of(const GemmProblem& p) {
  std::string text =
      fmt::format("{}{}{} {} {}x{}x{}", p.row_major ? "row-major " : "",
                  p.block_scaled ? "block-scaled " : "", name(p.type), transpose_name(p), p.m, p.n, p.k);
  return p.batch == 1 ? text : fmt::format("{}, batch {}", text, p.batch);
}

std::string text_of(const AttentionProblem& p) {
  return fmt::format("{} {}attention, batch {}, {}/{} heads of {}, {}x{}", name(p.type),
                     p.causal ? "causal " : "", p.batch, p.heads, p.kv_heads, p.head_dim, p.seq_q, p.seq_kv);
}

std::string text_of(const MemsetProblem& p) { return fmt::format("memset of {} bytes", p.bytes); }

std::string text_of(const ProbeProblem& p) {
  std::string text =
      fmt::format("{} probe, {} workgroups, {} iterations",
                  ProbeProblem::kKindNames.at(static_cast<int>(p.kind)), p.workgroups, p.trip_count);
  if (p.kind == ProbeProblem::Kind::mfma) return fmt::format("{} {}", name(p.type), text);
  return p.bytes == 0 ? text : fmt::format("{} over {} bytes", text, p.bytes);
}

}  // namespace

const std::string& transpose_name(const GemmProblem& problem) {
  return kTransposeNames[(problem.trans_a ? 2 : 0) + (problem.trans_b ? 1 : 0)];
}

void set_transposes(GemmProblem& problem, std::size_t index) {
  problem.trans_a = kTransposeNames[index][0] == 'T';
  problem.trans_b = kTransposeNames[index][1] == 'T';
}

isa::DataType default_out_type(isa::DataType type) {
  using enum isa::DataType;
  if (type == i8) return i32;
  if (type == xf32) return f32;
  return isa::bits(type) <= 8 ? bf16 : type;
}

double operations(const Problem& problem) {
  return std::visit([](const auto& p) { return operations_of(p); }, problem);
}

std::string describe(const Problem& problem) {
  return std::visit([](const auto& p) { return text_of(p); }, problem);
}

}  // namespace wavesim::kernels
