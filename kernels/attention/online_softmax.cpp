#include "kernels/attention/online_softmax.h"

#include <fmt/core.h>

#include <limits>

#include "isa/tables/features.h"

namespace wavesim::kernels::attention {
namespace {

using isa::Instruction;
using Limits = std::numeric_limits<float>;

/// Enough that a value is not used right after it is moved.
constexpr int kMoveRegisters = 4;

/// f16 probabilities go up to 2 to this power, not to 1. Otherwise those of a long sequence would be
/// subnormal, which gfx90a's matrix cores take as zero. The sum grows alike, so the factor cancels.
constexpr float kHeadroomOfF16 = 12;

}  // namespace

OnlineSoftmax::OnlineSoftmax(Builder& b, const Variant& variant, int index, int key_blocks,
                             int late_exponentials)
    : variant_(variant),
      index_(index),
      late_exponentials_(late_exponentials),
      accumulates_apart_(!isa::feature::kUnifiedRegisterFile.on(variant.target)) {
  Registers& registers = b.registers();
  for (Operand& set : scores_) set = b.vgpr(key_blocks * kBlockRegisters);
  for (int block = 0; block < variant.head_dim / kBlock; ++block)
    output_.push_back(accumulates_apart_ ? registers.accumulator(kBlockRegisters) : b.vgpr(kBlockRegisters));
  if (accumulates_apart_) {
    raw_scores_ = registers.accumulator(score_count());
    moves_ = b.vgpr(kMoveRegisters);
  }
  for (Operand* single : {&correction_[0], &correction_[1], &maximum_, &sum_, &peak_, &other_peak_})
    *single = b.vgpr();
  scale_ = b.constant(bits_of(variant.exponent_scale()));
  if (isa::feature::kPermlaneSwap.on(variant.target)) return;
  partner_address_ = b.vgpr();
  b.emit("v_xor_b32", {partner_address_, kBlock, kThreadId});
  b.emit("v_lshlrev_b32", {partner_address_, 2, partner_address_});
}

template <typename Make>
void OnlineSoftmax::add(Operations& operations, std::string_view what, int number, int stage,
                        const Make& make) const {
  scheduler::Operation& operation =
      operations.emplace_back(fmt::format("{}.q{}.{}", what, index_, number), scheduler::Role::vector, stage);
  for (int iteration = 0; iteration < kScoreSets; ++iteration)
    operation.copies.push_back({{make(iteration)}});
}

Operand OnlineSoftmax::scores(int iteration, int key_block) const {
  return (accumulates_apart_ ? raw_scores_ : scores_[iteration % kScoreSets])
      .slice(key_block * kBlockRegisters, kBlockRegisters);
}

Operand OnlineSoftmax::probabilities(int iteration, int first, int count) const {
  return scores_[iteration % kScoreSets].slice(first / 2, count / 2);
}

/// The maximum starts finite, so that a query whose keys are all hidden subtracts no infinity from another.
Statements OnlineSoftmax::reset() const {
  Statements code = {{{"v_mov_b32", {maximum_, bits_of(Limits::lowest())}}}, {{"v_mov_b32", {sum_, 0}}}};
  for (const Operand block : output_) {
    for (int i = 0; i < block.count; ++i)
      code.push_back({{accumulates_apart_ ? "v_accvgpr_write_b32" : "v_mov_b32", {block[i], 0}}});
  }
  return code;
}

Operations OnlineSoftmax::clear_scores() const {
  Operations operations;
  for (int i = 0; i < raw_scores_.count; ++i) {
    add(operations, "clear", i, kScoreStage,
        [&](int) { return Instruction("v_accvgpr_write_b32", {raw_scores_[i], 0}); });
  }
  return operations;
}

Operations OnlineSoftmax::fetch_scores() const {
  Operations operations;
  for (int i = 0; i < raw_scores_.count; ++i) {
    add(operations, "fetch", i, kScoreStage, [&](int iteration) {
      return Instruction("v_accvgpr_read_b32", {score(iteration, i), raw_scores_[i]});
    });
  }
  return operations;
}

void OnlineSoftmax::mask(Builder& b, Operand visible) const {
  constexpr int kRun = 4;  // A lane's keys come four together, and then the other half has four.
  const auto temporaries = b.scope();
  const Operand shown = b.sgpr(2 * kRun), hidden_score = peak_;
  b.emit("v_bfe_u32", {peak_, kThreadId, log2_of(kBlock), 1});
  b.emit("v_mad_i32_i24", {visible, peak_, -kRun, visible});
  b.emit("v_mov_b32", {hidden_score, bits_of(-Limits::infinity())});
  for (int first = 0; first < score_count(); first += kRun) {
    const int key = 2 * first % kBlock;
    if (first != 0 && key == 0) b.emit("v_subrev_u32", {visible, kBlock, visible});
    for (int i = 0; i < kRun; ++i) b.emit("v_cmp_lt_i32", {shown.slice(2 * i, 2), key + i, visible});
    for (int i = 0; i < kRun; ++i)
      b.emit("v_cndmask_b32",
             {score(0, first + i), hidden_score, score(0, first + i), shown.slice(2 * i, 2)});
  }
}

Statements OnlineSoftmax::exchange_halves(Operand value, Operand other) const {
  if (partner_address_.is_reg()) return {{{"ds_bpermute_b32", {other, partner_address_, value}}}};
  return {{{"v_mov_b32", {other, value}}}, {{"v_permlane32_swap_b32", {value, other}}}};
}

/// Also leaves the factor by which what was summed under the old maximum shrinks.
void OnlineSoftmax::update_maximum(Operations& operations) const {
  int number = 0;
  const auto step = [&](const auto& make) { add(operations, "max", number++, kScoreStage, make); };
  const auto fixed = [&](const Instruction& instruction) { step([&](int) { return instruction; }); };
  step([&](int iteration) {
    return Instruction("v_max_f32", {peak_, score(iteration, 0), score(iteration, 1)});
  });
  for (int i = 2; i < score_count(); i += 2)
    step([&](int iteration) {
      return Instruction("v_max3_f32", {peak_, peak_, score(iteration, i), score(iteration, i + 1)});
    });
  for (const scheduler::Statement& statement : exchange_halves(peak_, other_peak_))
    fixed(statement.instruction);
  fixed({"v_max_f32", {peak_, peak_, other_peak_}});
  fixed({"v_mul_f32", {peak_, scale_, peak_}});
  if (variant_.type == isa::DataType::f16) fixed({"v_add_f32", {peak_, bits_of(-kHeadroomOfF16), peak_}});
  fixed({"v_sub_f32", {other_peak_, maximum_, peak_}});
  fixed({"v_max_f32", {maximum_, maximum_, peak_}});
  // The clamp caps it at 1, for a maximum that did not grow.
  step([&](int iteration) {
    return Instruction("v_exp_f32", {correction_[iteration], other_peak_}).set(isa::Flag::clamp);
  });
}

Operations OnlineSoftmax::exponentiate() const {
  Operations operations;
  update_maximum(operations);
  for (int i = 0; i < score_count(); ++i) {
    add(operations, "shift", i, kScoreStage, [&](int iteration) {
      return Instruction("v_fma_f32", {score(iteration, i), score(iteration, i), scale_, negated(maximum_)});
    });
  }
  for (int i = 0; i < score_count(); ++i) {
    add(operations, "exp", i, i < score_count() - late_exponentials_ ? kScoreStage : kOutputStage,
        [&](int iteration) { return Instruction("v_exp_f32", {score(iteration, i), score(iteration, i)}); });
  }
  return operations;
}

Operations OnlineSoftmax::rescale_output() const {
  Operations operations;
  const int count = static_cast<int>(output_.size()) * kBlockRegisters;
  const auto element = [&](int i) { return output_[i / kBlockRegisters][i % kBlockRegisters]; };
  const auto value = [&](int i) { return accumulates_apart_ ? moves_[i % kMoveRegisters] : element(i); };
  for (int first = 0; first < count; first += kMoveRegisters) {
    const auto each = [&](std::string_view what, const auto& make) {
      for (int i = first; i < first + kMoveRegisters; ++i)
        add(operations, what, i, kOutputStage, [&](int iteration) { return make(iteration, i); });
    };
    if (accumulates_apart_)
      each("take", [&](int, int i) { return Instruction("v_accvgpr_read_b32", {value(i), element(i)}); });
    each("rescale", [&](int iteration, int i) {
      return Instruction("v_mul_f32", {value(i), correction_[iteration], value(i)});
    });
    if (accumulates_apart_)
      each("put", [&](int, int i) { return Instruction("v_accvgpr_write_b32", {element(i), value(i)}); });
  }
  return operations;
}

Operations OnlineSoftmax::sum_and_pack(const Packer& packer) const {
  Operations operations;
  int number = 0;
  for (int i = 0; i < score_count(); ++i) {
    add(operations, "sum", i, kOutputStage, [&](int iteration) {
      return i == 0 ? Instruction("v_fma_f32", {sum_, sum_, correction_[iteration], score(iteration, i)})
                    : Instruction("v_add_f32", {sum_, sum_, score(iteration, i)});
    });
    if (i % 2 == 0) continue;
    std::array<Statements, kScoreSets> packs;
    for (int iteration = 0; iteration < kScoreSets; ++iteration)
      packs[iteration] = packer.pack_finite(score(iteration, i / 2), scores_[iteration].slice(i - 1, 2));
    for (std::size_t j = 0; j < packs[0].size(); ++j)
      add(operations, "pack", number++, kOutputStage,
          [&](int iteration) { return packs[iteration][j].instruction; });
  }
  return operations;
}

Operand OnlineSoftmax::inverse_sum(Builder& b) const {
  b.append(exchange_halves(sum_, other_peak_));
  b.emit("v_add_f32", {sum_, sum_, other_peak_});
  emit_inverse_sum(b, sum_);
  return sum_;
}

}  // namespace wavesim::kernels::attention
