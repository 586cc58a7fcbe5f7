#include "kernels/gemm/problem.h"

namespace wavesim::kernels {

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

}  // namespace wavesim::kernels
