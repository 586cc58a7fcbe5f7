#include "kernels/gemm/main_loop.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

namespace wavesim::kernels::gemm {
namespace {

using scheduler::Operation;
using scheduler::Role;

/// The tail and the epilogue need some registers even where the loop needs few.
constexpr int kFewestWorkingRegisters = 24;

/// Whether the matrix's last dword can be partial without the K of its tile being so.
bool has_ragged_rows(const TileSpec& tile) { return !tile.k_contiguous && isa::bits(tile.shape.type) < 32; }

/// Stands in for the part of a library kernel's prologue that this generator has no need of.
void emit_idle_setup(Builder& b, int instructions) {
  if (instructions == 0) return;
  b.note("idle_setup");
  const auto temporaries = b.scope();
  const Operand scalar = b.sgpr(), vector = b.vgpr();
  for (int i = 0; i < instructions; ++i) {
    if (i % 2 == 0)
      b.emit("s_mov_b32", {scalar, 0});
    else
      b.emit("v_mov_b32", {vector, 0});
  }
}

}  // namespace

MainLoop::MainLoop(const Design& design) : design_(design) {
  for (const TileSpec& tile : design.tiles) {
    const int first_region = static_cast<int>(movers_.size()) * tile.lds_buffers;
    lds_bytes_ += movers_.emplace_back(tile, design.kind.target, design.threads(), lds_bytes_, first_region)
                      .lds_bytes();
  }
}

void MainLoop::allocate_accumulators(Registers& registers) {
  accumulators_.resize(design_.m().blocks * design_.n().blocks);
  for (Operand& block : accumulators_) block = registers.accumulator(design_.mfma->d_regs);
}

void MainLoop::allocate_addresses(Registers& registers) {
  for (TileMover& mover : movers_) mover.allocate_addresses(registers);
}

void MainLoop::allocate_fragments(Registers& registers) {
  for (const bool vgprs : {true, false}) {
    for (TileMover& mover : movers_) {
      if (mover.needs_vgprs() == vgprs) mover.allocate_fragments(registers, mover.spec().fragment_sets);
    }
  }
}

void MainLoop::allocate_staging(Registers& registers) {
  for (TileMover& mover : movers_) mover.allocate_staging(registers);
}

MainLoop::RegisterCounts MainLoop::count_registers(Registers& registers) {
  const auto count = [&](void (MainLoop::*allocate)(Registers&)) {
    const int before = registers.vgprs() + registers.agprs();
    (this->*allocate)(registers);
    return registers.vgprs() + registers.agprs() - before;
  };
  const RegisterCounts counts = {count(&MainLoop::allocate_accumulators),
                                 count(&MainLoop::allocate_addresses), count(&MainLoop::allocate_fragments),
                                 count(&MainLoop::allocate_staging)};
  if (const int missing = kFewestWorkingRegisters - counts.fragments - counts.staging; missing > 0)
    registers.vgpr(missing);
  return counts;
}

void MainLoop::load_arguments(Builder& b, const Formulas& formulas, const Formula& k) {
  constexpr int kLinesAfterRaggedEnd = 3;  // They hold the rest of a dword even if they are one byte apart.
  std::vector<Binding> bindings = {{&k_, "k", ValueType::u32, k},
                                   {&whole_iterations_, "whole_trips", ValueType::u32, k / design_.depth()}};
  if (std::ranges::any_of(design_.tiles, has_ragged_rows))
    bindings.push_back({&safe_iterations_, "safe_trips", ValueType::u32,
                        max(k - kLinesAfterRaggedEnd, 0) / design_.depth()});
  for (std::size_t i = 0; i < movers_.size(); ++i) {
    const TileSpec& tile = movers_[i].spec();
    const MatrixFormulas& matrix = formulas.inputs[i];
    const int bits = isa::bits(tile.shape.type);
    bindings.push_back({&inputs_[i].address, tile.name, ValueType::pointer, matrix.address});
    bindings.push_back({&inputs_[i].pitch, "pitch_" + tile.name, ValueType::u32, matrix.ld * bits / 8});
    bindings.push_back(
        {&inputs_[i].stride, "batch_pitch_" + tile.name, ValueType::i64, matrix.stride * bits / 8});
  }
  b.load_arguments(std::move(bindings));
}

/// Points an input's descriptor at the tile of an iteration, which has `depth` of its own elements along K.
Operand MainLoop::aim(Builder& b, int input, const Tile& tile, Operand first_iteration, Operand depth) const {
  const TileMover& mover = movers_[input];
  const Buffer& buffer = mover.global().buffer();
  b.add_product(buffer.address(), inputs_[input].address, tile.batch, inputs_[input].stride);
  // The descriptor's last word is free to hold the position until it is set again.
  b.emit("s_mul_i32", {buffer.descriptor[3], first_iteration, mover.spec().shape.depth});
  const Operand line_bytes = mover.aim(
      b, {buffer.address(), tile.first[input % 2], tile.count[input % 2], buffer.descriptor[3], depth});
  buffer.initialize(b);
  return line_bytes;
}

/// Where a tile's lines end within a dword, the pipelined loop reads that dword whole. So it leaves the
/// matrix's last lines to the tail.
Operand MainLoop::count_whole_iterations(Builder& b, const TileWork& task) const {
  const Operand iterations = b.scalar("s_min_u32", task.end, whole_iterations_);
  const auto temporaries = b.scope();
  for (const int side : {0, 1}) {
    if (!has_ragged_rows(design_.tiles[side])) continue;
    const Operand limit = b.scalar("s_and_b32", task.tile.count[side], elements_in(4, design_.kind.type) - 1);
    b.emit("s_cselect_b32", {limit, safe_iterations_, iterations});
    b.emit("s_min_u32", {iterations, iterations, limit});
  }
  if (task.begin.is_reg()) {
    b.emit("s_max_u32", {iterations, iterations, task.begin});
    b.emit("s_sub_u32", {iterations, iterations, task.begin});
  }
  return iterations;
}

/// Aims every input at its first tile, and returns the operations that move them on. Staggered workgroups
/// start some way along K and wrap around.
Operations MainLoop::start_inputs(Builder& b, const TileWork& task, Operand iterations) const {
  const int stagger = design_.options.stagger;
  Operand first = task.begin, skipped;
  if (stagger > 1) {
    skipped = b.scalar("s_and_b32", task.tile.row_index, stagger - 1);
    b.emit("s_mul_i32", {skipped, skipped, design_.options.stagger_step});
    first = b.scalar("s_flbit_i32_b32", iterations);
    b.emit("s_lshr_b32", {first, INT32_MAX, first});
    b.emit("s_and_b32", {skipped, skipped, first});  // Now it is less than the iterations.
    b.emit("s_add_u32", {first, skipped, task.begin});
  }
  Operations operations;
  for (int i = 0; i < std::ssize(movers_); ++i) {
    const TileSpec& tile = movers_[i].spec();
    const Buffer& buffer = movers_[i].global().buffer();
    {
      const auto temporaries = b.scope();
      const Operand line_bytes = aim(b, i, task.tile, first, tile.shape.depth);
      if (has_ragged_rows(tile)) {
        b.emit("s_sub_u32", {line_bytes, 0, line_bytes});
        b.emit("s_and_b32", {line_bytes, line_bytes, 3});
        b.emit("s_add_u32", {buffer.range(), buffer.range(), line_bytes});
      }
    }
    const Operand step =
        tile.k_contiguous ? tile.line_bytes() : b.scalar("s_mul_i32", inputs_[i].pitch, tile.shape.depth);
    const int stage = load_stage(movers_[i]);
    if (stagger <= 1) {
      operations.push_back({"advance." + tile.name, Role::scalar, stage, 0, {buffer.advance(step)}});
      continue;
    }
    const Operand back = b.scalar("s_sub_i32", 1, iterations),
                  back_high = b.scalar("s_mul_hi_i32", back, step);
    b.emit("s_mul_i32", {back, back, step});
    const Operand countdown = b.scalar("s_sub_u32", skipped, iterations), low = b.sgpr(), high = b.sgpr();
    const Statements choose = {{{"s_add_u32", {countdown, countdown, 1}}},  // Carries at the last tile.
                               {{"s_cselect_b32", {low, back, step}}},
                               {{"s_cselect_b32", {high, back_high, 0}}}};
    operations.push_back({"wrap." + tile.name, Role::scalar, stage, 0, {choose}});
    operations.push_back({"advance." + tile.name, Role::scalar, stage, 0, {buffer.advance(low, high)}});
  }
  return operations;
}

int MainLoop::read_stage(int step) const {
  const int multiply = design_.options.prefetch_global;
  return step < design_.options.prefetch_local ? std::max(multiply - 1, 0) : multiply;
}

int MainLoop::load_stage(const TileMover& mover) const {
  return mover.spec().path == Path::direct_to_vgpr ? std::max(design_.options.prefetch_global - 1, 0) : 0;
}

isa::Instruction MainLoop::mfma(int iteration, int k, int i, int j) const {
  const isa::Mfma& shape = *design_.mfma;
  const Operand sum = accumulators_[j * design_.m().blocks + i];
  const int first = design_.options.swap_operands ? 1 : 0;
  const auto input = [&](int index) { return movers_[index].operand(iteration, k, index % 2 == 0 ? i : j); };
  isa::Instruction instruction =
      shape.scaled ? isa::Instruction(shape.opcode->name, {sum, input(first), input(1 - first), sum,
                                                           input(2 + first), input(3 - first)})
                   : isa::Instruction(shape.opcode->name, {sum, input(first), input(1 - first), sum});
  instruction.modifiers.cbsz = shape.cbsz;
  instruction.modifiers.blgp = shape.blgp;
  return instruction;
}

Operations MainLoop::step_operations(int step) const {
  const int stage = design_.options.prefetch_global, per_step = design_.tiles[0].shape.mfmas_per_step();
  // Reads are listed as the MFMAs need them: the first block's of each input, then the others'.
  Operations operations, later_reads;
  int period = 1;
  for (const TileMover& mover : movers_) {
    Operations reads = mover.lds_reads(step, read_stage(step));
    const auto rest = reads.begin() + std::min<std::ptrdiff_t>(mover.reads_per_block(), std::ssize(reads));
    std::move(reads.begin(), rest, std::back_inserter(operations));
    std::move(rest, reads.end(), std::back_inserter(later_reads));
    period = std::lcm(period, mover.operand_period());
  }
  extend(operations, std::move(later_reads));

  for (int k = step * per_step; k < (step + 1) * per_step; ++k) {
    const auto pack = [&](const TileMover& mover, int block) {
      extend(operations, mover.packs(k, block, mover.spec().pack_ahead ? read_stage(step) : stage));
    };
    for (int j = 0; j < design_.n().blocks; ++j) {
      for (int i = 0; i < design_.m().blocks; ++i) {
        if (j == 0) pack(movers_[0], i);
        if (i == 0) pack(movers_[1], j);
        Operation& multiply =
            operations.emplace_back(Operation{fmt::format("mfma.k{}.{}.{}", k, i, j), Role::mfma, stage, k});
        for (int iteration = 0; iteration < period; ++iteration)
          multiply.copies.push_back({{mfma(iteration, k, i, j)}});
      }
    }
  }
  return operations;
}

void MainLoop::emit_pipelined(Builder& b, const TileWork& task, Operand iterations) {
  const auto loop_registers = b.scope();
  b.note("descriptors");
  Operations advances = start_inputs(b, task, iterations);
  scheduler::Loop loop{.iterations = b.scalar("s_mov_b32", iterations),
                       .wave = design_.waves() > isa::kSimds ? b.wave_index() : Operand()};
  allocate_fragments(b.registers());
  allocate_staging(b.registers());

  for (const TileMover& mover : movers_) extend(loop.operations, mover.global_reads(load_stage(mover)));
  extend(loop.operations, std::move(advances));
  for (const TileMover& mover : movers_)
    extend(loop.operations, mover.lds_writes(std::max(design_.options.prefetch_global - 1, 0)));
  for (int step = 0; step < design_.steps(); ++step) extend(loop.operations, step_operations(step));
  for (const Operand block : accumulators_) {
    for (int i = 0; i < block.count; ++i)
      loop.setup.push_back({{block.is_agpr() ? "v_accvgpr_write_b32" : "v_mov_b32", {block[i], 0}}});
  }
  b.place_loop(std::move(loop));
}

void MainLoop::emit(Builder& b, const Formulas& formulas, const Formula& k, Work& work,
                    const TileWork& task) {
  allocate_accumulators(b.registers());
  const auto temporaries = b.scope();
  b.note("addresses");
  load_arguments(b, formulas, k);
  allocate_addresses(b.registers());
  work.locate(b, task, [&] {
    for (const TileMover& mover : movers_) mover.initialize_lds(b);
  });
  b.note("addresses");
  for (std::size_t i = 0; i < movers_.size(); ++i) movers_[i].initialize_global(b, inputs_[i].pitch);

  emit_idle_setup(b, design_.options.idle_setup);
  const Operand iterations = count_whole_iterations(b, task);
  emit_pipelined(b, task, iterations);
  b.note("tail");
  b.emit("s_add_u32", {iterations, iterations, task.begin});
  emit_tail(b, task, iterations);
}

}  // namespace wavesim::kernels::gemm
