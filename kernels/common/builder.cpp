#include "kernels/common/builder.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "support/error.h"

namespace wavesim::kernels {

void extend(Operations& operations, Operations more) {
  std::ranges::move(more, std::back_inserter(operations));
}

Divisor Divisor::constant(int value) { return {value, std::int64_t{UINT32_MAX} / value}; }

void Divisor::bind(std::vector<Binding>& bindings, const std::string& name, const Formula& formula) {
  bindings.push_back({&value, name, ValueType::u32, formula});
  bindings.push_back({&reciprocal, name + "_reciprocal", ValueType::u32, UINT32_MAX / max(formula, 1)});
}

Builder::Builder(std::string name, isa::Target target, int waves) : registers_(target, waves) {
  kernel_.source.name = std::move(name);
  kernel_.source.target = target;
  kernel_.source.waves = waves;
}

void Builder::load_arguments(std::vector<Binding> bindings) {
  constexpr unsigned kWidestLoad = 16;
  // With the wide ones first, the arguments lie in memory without gaps, as they do in the registers.
  std::ranges::stable_partition(bindings, [](const Binding& binding) { return size_of(binding.type) == 8; });
  int dwords = 0;
  for (const Binding& binding : bindings) dwords += size_of(binding.type) / 4;
  const Operand block = sgpr(dwords);

  const std::size_t first = kernel_.arguments.size();
  for (const Binding& binding : bindings) {
    const int offset = kernel_.add_argument(binding.name, binding.type, binding.value);
    *binding.operand = block.slice((offset - kernel_.arguments[first].offset) / 4, size_of(binding.type) / 4);
  }
  for (int done = 0; done < dwords;) {
    const int count = static_cast<int>(std::min(std::bit_floor<unsigned>(dwords - done), kWidestLoad));
    emit(count == 1 ? "s_load_dword" : fmt::format("s_load_dwordx{}", count),
         {block.slice(done, count), kKernargPointer, kernel_.arguments[first].offset + 4 * done});
    done += count;
  }
}

Operand Builder::scalar(std::string_view mnemonic, Operand a) {
  const Operand result = sgpr();
  emit(mnemonic, {result, a});
  return result;
}

Operand Builder::scalar(std::string_view mnemonic, Operand a, Operand b) {
  const Operand result = sgpr();
  emit(mnemonic, {result, a, b});
  return result;
}

Operand Builder::constant(std::int64_t value) {
  return value >= -16 && value <= 64 ? Operand(value) : scalar("s_mov_b32", value);
}

Operand Builder::wave_index() {
  const Operand index = scalar("v_readfirstlane_b32", kThreadId);
  emit("s_lshr_b32", {index, index, log2_of(isa::kLanes)});
  return index;
}

void Builder::branch_if(std::string_view comparison, Operand a, Operand b, scheduler::Label destination) {
  emit(comparison, {a, b});
  branch("s_cbranch_scc1", destination);
}

void Builder::add_product(Operand sum, Operand base, Operand a, Operand b) {
  const auto temporaries = scope();
  const Operand b_low = b.count == 2 ? b[0] : b;
  const Operand low = scalar("s_mul_i32", a, b_low);
  const Operand high = scalar("s_mul_hi_u32", a, b_low);
  if (b.count == 2) emit("s_add_u32", {high, high, scalar("s_mul_i32", a, b[1])});
  emit("s_add_u32", {sum[0], base[0], low});
  emit("s_addc_u32", {sum[1], base[1], high});
}

void Builder::divide(Operand quotient, Operand remainder, Operand dividend, const Divisor& divisor) {
  const auto temporaries = scope();
  // The estimate is right or one too low.
  const Operand estimate = scalar("s_mul_hi_u32", dividend, divisor.reciprocal);
  const Operand scratch = scalar("s_mul_i32", estimate, divisor.value);
  emit("s_sub_u32", {remainder, dividend, scratch});
  emit("s_cmp_ge_u32", {remainder, divisor.value});
  emit("s_cselect_b32", {scratch, divisor.value, 0});
  emit("s_addc_u32", {quotient, estimate, 0});
  emit("s_sub_u32", {remainder, remainder, scratch});
}

void Builder::run(const Operations& operations) {
  for (const scheduler::Operation& operation : operations) append(operation.copies.front());
}

void Builder::place_loop(scheduler::Loop loop) {
  kernel_.source.loop = std::move(loop);
  kernel_.source.loop_position = static_cast<int>(statements().size());
}

KernelPlan Builder::finish(const Formula& workgroups, int lds_bytes) && {
  if (!registers_.fits()) {
    fail("{} needs {} VGPRs, {} AGPRs and {} SGPRs, more than a wave can have; use a smaller tile",
         kernel_.source.name, registers_.vgprs(), registers_.agprs(), registers_.sgprs());
  }
  emit("s_endpgm");
  isa::Descriptor& descriptor = kernel_.source.descriptor;
  descriptor.vgprs = registers_.vgprs();
  descriptor.agprs = registers_.agprs();
  descriptor.sgprs = registers_.sgprs();
  descriptor.lds_bytes = lds_bytes;
  descriptor.max_workgroup_size = threads();
  kernel_.workgroups = workgroups;
  kernel_.source.code = std::move(static_cast<scheduler::Code&>(*this));
  return std::move(kernel_);
}

}  // namespace wavesim::kernels
