// The part of MainLoop for partial tiles along K. It loads them with the loop's own wide accesses, zeroes
// what lies past K, and multiplies only the steps that hold anything.

#include <algorithm>

#include "kernels/gemm/main_loop.h"

namespace wavesim::kernels::gemm {
namespace {

/// Consecutive loads of one input.
struct Loads {
  const TileMover* mover = nullptr;
  Operand line_bytes, pitch;
  int first = 0;
  std::vector<Operand> data;
};

void clean_and_store(Builder& b, const Loads& loads) {
  const TileSpec& tile = loads.mover->spec();
  const GlobalTile& global = loads.mover->global();
  global.mend_last_dword(b, loads.first, loads.data, std::max(bytes_of(1, tile.shape.type), 1),
                         loads.line_bytes, loads.pitch);
  if (tile.k_contiguous) global.clear_line_ends(b, loads.first, loads.data, loads.line_bytes);
  for (int i = 0; tile.path != Path::direct_to_vgpr && i < std::ssize(loads.data); ++i)
    loads.mover->write_to_lds(b, loads.first + i, loads.data[i]);
}

}  // namespace

/// Works in as few rounds as the registers that the pipelined loop has freed allow.
void MainLoop::load_partial_tiles(Builder& b, std::span<const Operand> line_bytes) const {
  constexpr int kTemporaries = 10;
  std::size_t input = 0;
  int next = 0;
  while (input < movers_.size()) {
    const auto staging = b.scope();
    int room = std::min(b.registers().spare_vgprs(), b.registers().free_vgprs() - kTemporaries);
    std::vector<Loads> round;
    while (input < movers_.size()) {
      const TileMover& mover = movers_[input];
      const bool direct = mover.spec().path == Path::direct_to_vgpr;
      const int size = direct ? 0 : registers_for(mover.global().bytes());
      if (size > room && !round.empty()) break;
      room -= size;
      if (round.empty() || round.back().mover != &mover)
        round.push_back({&mover, line_bytes[input], inputs_[input].pitch, next});
      round.back().data.push_back(direct ? mover.direct_destination(0, next) : b.vgpr(size));
      b.emit(mover.global().load(next, round.back().data.back()));
      if (++next < mover.global().loads()) continue;
      next = 0;
      ++input;
    }
    for (const Loads& loads : round) clean_and_store(b, loads);
  }
}

void MainLoop::emit_tail(Builder& b, const TileWork& task, Operand iteration) {
  const auto tail_registers = b.scope();
  const scheduler::Label next = b.label(), done = b.label();
  b.place(next);
  b.branch_if("s_cmp_ge_u32", iteration, task.end, done);
  const Operand depth = b.scalar("s_mul_i32", iteration, design_.depth());
  b.branch_if("s_cmp_ge_u32", depth, k_, done);
  b.emit("s_sub_u32", {depth, k_, depth});
  b.emit("s_min_u32", {depth, depth, design_.depth()});

  std::vector<Operand> line_bytes;
  Operand own_depth = depth;
  for (int i = 0; i < std::ssize(movers_); ++i) {
    if (i == 2) {
      own_depth = b.scalar("s_add_u32", depth, kScaleBlock - 1);
      b.emit("s_lshr_b32", {own_depth, own_depth, log2_of(kScaleBlock)});
    }
    line_bytes.push_back(aim(b, i, task.tile, iteration, own_depth));
    if (movers_[i].spec().path == Path::direct_to_vgpr)
      movers_[i].allocate_fragments(b.registers(), design_.steps());
  }
  b.emit("s_add_u32", {iteration, iteration, 1});
  b.emit("s_barrier");
  load_partial_tiles(b, line_bytes);
  b.emit("s_barrier");

  for (const bool vgprs : {true, false}) {
    for (TileMover& mover : movers_) {
      if (mover.spec().path != Path::direct_to_vgpr && mover.needs_vgprs() == vgprs)
        mover.allocate_fragments(b.registers(), 1);
    }
  }
  for (int step = 0; step < design_.steps(); ++step) {
    if (step > 0) b.branch_if("s_cmp_le_u32", depth, step * design_.tiles[0].shape.step_depth(), done);
    b.run(step_operations(step));
  }
  b.branch("s_branch", next);
  b.place(done);
}

}  // namespace wavesim::kernels::gemm
