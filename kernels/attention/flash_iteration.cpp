#include "kernels/attention/flash_iteration.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "isa/tables/features.h"

namespace wavesim::kernels::attention {
namespace {

using scheduler::Operation;
using scheduler::Role;
using Source = FragmentReader::Source;

/// A lane reads 16 bytes of a query or key at once.
constexpr int kDotRun = 8;
/// An MFMA's result gives a lane four neighbouring keys, so values must be read in that order.
constexpr int kKeyRun = 4;

int per_mfma(const Variant& variant) { return block_mfma(variant).k * kBlock / isa::kLanes; }

FragmentShape dot_shape(const Variant& variant, const Axis& rows) {
  return {variant.type, rows, variant.head_dim, per_mfma(variant), kDotRun};
}

/// Padding needs fewer address registers than a swizzle, and registers are what flash attention lacks.
LdsLayout layout_of(const TileSpec& spec, const Variant& variant, const FlashTiling& tiling) {
  const LdsTraffic traffic = lds_traffic(spec, variant.target, tiling.threads());
  for (int pad = kWidestAccess; tiling.pads_lds && pad <= kLargestPad; pad *= 2) {
    const LdsLayout padded{.pad = pad, .pad_interval = traffic.pitch};
    if (conflict_cycles(traffic, padded) == 0) return padded;
  }
  return conflict_free_layout(traffic);
}

/// Keeps a few registers of operands in flight, in at least two steps.
TileMover mover(TileSpec spec, const Variant& variant, const FlashTiling& tiling, int lds_start,
                int first_region) {
  constexpr int kRegistersInFlight = 16;
  const int step_registers = spec.shape.rows.blocks * spec.shape.per_step() / 2;
  spec.fragment_sets = std::min(std::max(kRegistersInFlight / step_registers, 2), spec.shape.steps());
  spec.load_bytes = std::min(kWidestAccess, spec.lines() * spec.line_bytes() / tiling.threads());
  spec.lds_buffers = tiling.lds_buffers;
  spec.layout = layout_of(spec, variant, tiling);
  return {spec, variant.target, tiling.threads(), lds_start, first_region};
}

TileMover key_mover(const Variant& variant, const FlashTiling& tiling) {
  return mover({"k", dot_shape(variant, {kBlock, tiling.keys / kBlock})}, variant, tiling, 0, 0);
}

/// V lies with the head's dimension contiguous, but MFMAs want keys so. Without transposing reads, a lane
/// reads one element for each block at once, and permutes.
TileMover value_mover(const Variant& variant, const FlashTiling& tiling, int lds_start) {
  const bool transposes = isa::feature::kTransposingLdsReads.on(variant.target);
  const int blocks = variant.head_dim / kBlock;
  const Axis rows{kBlock, blocks, transposes ? 1 : blocks};
  return mover({.name = "v",
                .shape = {variant.type, rows, tiling.keys, per_mfma(variant), kKeyRun},
                .k_contiguous = false,
                .lds_source = transposes ? Source::transposing : Source::rows_contiguous},
               variant, tiling, lds_start, tiling.lds_buffers);
}

/// How many exponentials wait for the output stage, so that both products have equal vector work beside them.
/// Work is counted in issue slots, for one block of queries.
int late_exponentials(const Variant& variant, const FlashTiling& tiling) {
  constexpr int kMergingMaxima = 8;
  const int scores = tiling.keys / 2, outputs = variant.head_dim / 2;  // of a lane
  const int exponential = isa::feature::kFastTranscendentals.on(variant.target) ? 2 : 4;
  const int maxima = scores / 2 + kMergingMaxima, shifts = scores, sums = scores;
  const int packs = scores / 2 * (isa::feature::kBf16Conversions.on(variant.target) ? 1 : 3);
  const int permutes = isa::feature::kTransposingLdsReads.on(variant.target)
                           ? 0
                           : scores * variant.head_dim / isa::kLanes / tiling.query_blocks();
  const int beside_output = maxima + shifts + scores * exponential + permutes;
  const int beside_scores = outputs + sums + packs;
  return std::clamp((beside_output - beside_scores) / (2 * exponential), 0, scores);
}

/// Moves a tile's descriptor on. Its range shrinks to match, down to nothing.
Operation advance(const TileMover& mover, int stage) {
  const Buffer& buffer = mover.global().buffer();
  const int step = mover.spec().lines() * mover.spec().line_bytes();
  Statements code = buffer.advance(step);
  code.push_back({{"s_sub_i32", {buffer.range(), buffer.range(), step}}});
  code.push_back({{"s_max_i32", {buffer.range(), buffer.range(), 0}}});
  return {"advance." + mover.spec().name, Role::scalar, stage, 0, {code}};
}

}  // namespace

const isa::Mfma& block_mfma(const Variant& variant) {
  const auto depth = [&](const isa::Mfma& mfma) {
    return mfma.a_type == variant.type && mfma.m == kBlock && mfma.blocks == 1 && !mfma.sparse ? mfma.k : 0;
  };
  return *std::ranges::max_element(isa::mfmas(variant.target), {}, depth);
}

FlashIteration::FlashIteration(Builder& b, const Variant& variant, const FlashTiling& tiling,
                               const Packer& packer)
    : variant_(variant),
      tiling_(tiling),
      mfma_(block_mfma(variant)),
      packer_(packer),
      queries_{.edge = kBlock, .blocks = tiling.query_blocks(), .waves = tiling.waves},
      query_reader_(dot_shape(variant, queries_), Source::k_contiguous, kWidestAccess),
      query_tile_(query_reader_.pattern(), {}),
      keys_(key_mover(variant, tiling)),
      values_(value_mover(variant, tiling, keys_.lds_bytes())) {
  for (int block = 0; block < queries_.blocks; ++block)
    softmaxes_.emplace_back(b, variant, block, tiling.keys / kBlock, late_exponentials(variant, tiling));
  query_tile_.allocate(b.registers());
  keys_.allocate_addresses(b.registers());
  values_.allocate_addresses(b.registers());
}

void FlashIteration::initialize(Builder& b, Operand pitch) {
  Registers& registers = b.registers();
  query_tile_.initialize(b, pitch);
  for (TileMover* mover : {&values_, &keys_}) {
    mover->initialize_global(b, pitch);
    mover->initialize_lds(b);
  }
  for (TileMover* mover : {&values_, &keys_}) {
    mover->allocate_fragments(registers, mover->spec().fragment_sets);
    mover->allocate_staging(registers);
  }
  query_steps_ = query_reader_.allocate_sets(registers, keys_.spec().shape.steps(), false, false);
}

void FlashIteration::load_queries(Builder& b, Operand matrix, Operand rows, Operand pitch) const {
  b.emit("s_mov_b64", {query_tile_.buffer().address(), matrix});
  b.emit("s_mul_i32", {query_tile_.buffer().range(), rows, pitch});
  int index = 0;
  for (const Fragments& step : query_steps_) {
    for (const Operand data : step.reads) b.emit(query_tile_.load(index++, data));
  }
}

void FlashIteration::aim(Builder& b, Operand keys, Operand values, Operand rows) const {
  for (const auto& [mover, matrix] : {std::pair(&keys_, keys), std::pair(&values_, values)}) {
    const Buffer& buffer = mover->global().buffer();
    b.emit("s_mov_b64", {buffer.address(), matrix});
    b.emit("s_mul_i32", {buffer.range(), rows, mover->spec().line_bytes()});
  }
}

/// Each tile is loaded two passes before its product, and is in LDS one pass before.
Operations FlashIteration::fetch() const {
  Operations operations;
  for (const auto& [mover, stage] :
       {std::pair(&keys_, kScoreStage - 2), std::pair(&values_, kOutputStage - 2)}) {
    extend(operations, mover->global_reads(stage));
    operations.push_back(advance(*mover, stage));
  }
  return operations;
}

Operations FlashIteration::share() const {
  Operations operations = keys_.lds_writes(kScoreStage - 1);
  extend(operations, values_.lds_writes(kOutputStage - 1));
  return operations;
}

Operation FlashIteration::score_mfma(int k, int key_block, int query_block) const {
  const int per_step = keys_.spec().shape.mfmas_per_step();
  const Operand query = query_steps_[k / per_step].operands[query_block * per_step + k % per_step];
  Operation operation{fmt::format("mfma.qk.k{}.{}.q{}", k, key_block, query_block), Role::mfma, kScoreStage,
                      k};
  for (int iteration = 0; iteration < std::lcm(kScoreSets, keys_.operand_period()); ++iteration) {
    const Operand scores = softmaxes_[query_block].scores(iteration, key_block);
    const Operand addend = k == 0 && !scores.is_agpr() ? 0 : scores;
    operation.copies.push_back(
        {{{mfma_.opcode->name, {scores, keys_.operand(iteration, k, key_block), query, addend}}}});
  }
  return operation;
}

Operations FlashIteration::score() const {
  const TileSpec& spec = keys_.spec();
  const int per_step = spec.shape.mfmas_per_step();
  Operations operations;
  for (int step = 0; step < spec.fragment_sets; ++step)
    extend(operations, keys_.lds_reads(step, kScoreStage - 1));
  for (const OnlineSoftmax& softmax : softmaxes_) extend(operations, softmax.clear_scores());
  for (int k = 0; k < score_mfmas_along_k(); ++k) {
    for (int block = 0; block < spec.shape.rows.blocks; ++block) {
      for (int query_block = 0; query_block < queries_.blocks; ++query_block)
        operations.push_back(score_mfma(k, block, query_block));
    }
    const int next = k / per_step + spec.fragment_sets;
    if ((k + 1) % per_step == 0 && next < spec.shape.steps())
      extend(operations, keys_.lds_reads(next, kScoreStage));
  }
  for (const OnlineSoftmax& softmax : softmaxes_) extend(operations, softmax.fetch_scores());
  return operations;
}

Operation FlashIteration::output_mfma(int k, int block, int query_block) const {
  const OnlineSoftmax& softmax = softmaxes_[query_block];
  const Operand output = softmax.output()[block];
  const int count = values_.spec().shape.per_mfma;
  Operation operation{fmt::format("mfma.pv.k{}.{}.q{}", k, block, query_block), Role::mfma, kOutputStage,
                      score_mfmas_along_k() + k};
  for (int iteration = 0; iteration < std::lcm(kScoreSets, values_.operand_period()); ++iteration) {
    const Operand probabilities = softmax.probabilities(iteration, k * count, count);
    operation.copies.push_back(
        {{{mfma_.opcode->name, {output, values_.operand(iteration, k, block), probabilities, output}}}});
  }
  return operation;
}

Operations FlashIteration::value_reads(int step) const {
  if (step >= values_.spec().shape.steps()) return {};
  Operations reads = values_.lds_reads(step, kOutputStage);
  for (Operation& read : reads) read.sub_iteration += score_mfmas_along_k();
  return reads;
}

Operations FlashIteration::accumulate() const {
  const TileSpec& spec = values_.spec();
  const int per_step = spec.shape.mfmas_per_step();
  Operations operations;
  for (int step = 0; step < spec.fragment_sets; ++step) extend(operations, value_reads(step));
  for (const OnlineSoftmax& softmax : softmaxes_) {
    extend(operations, softmax.exponentiate());
    extend(operations, softmax.rescale_output());
    extend(operations, softmax.sum_and_pack(packer_));
  }
  for (int k = 0; k < tiling_.keys / mfma_.k; ++k) {
    for (int block = 0; block < spec.shape.rows.blocks; ++block)
      extend(operations, values_.packs(k, block, kOutputStage));
    for (int block = 0; block < spec.shape.rows.blocks; ++block) {
      for (int query_block = 0; query_block < queries_.blocks; ++query_block)
        operations.push_back(output_mfma(k, block, query_block));
    }
    if ((k + 1) % per_step == 0) extend(operations, value_reads(k / per_step + spec.fragment_sets));
  }
  return operations;
}

}  // namespace wavesim::kernels::attention
