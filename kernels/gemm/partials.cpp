#include "kernels/gemm/partials.h"

#include "kernels/gemm/output.h"

namespace wavesim::kernels::gemm {

Partials::Partials(std::vector<Binding>& bindings, const Design& design, const Formulas& formulas,
                   int batches, int registers)
    : type_(design.mfma->d_type),
      threads_(design.threads() / design.options.local_split_k),
      batches_(batches),
      registers_(registers) {
  bindings.push_back({&sums_, "partial_sums", ValueType::pointer, Formula::parameter(sums_name(formulas))});
  bindings.push_back({&flags_, "flags", ValueType::pointer, Formula::parameter(flags_name(formulas))});
}

Buffer Partials::flag_of(Builder& b, Operand workgroup) const {
  const Buffer flag = new_buffer(b, CacheHint::coherent(b.target()));
  b.add_product(flag.address(), flags_, workgroup, 4);
  b.emit("s_mov_b32", {flag.range(), 4});
  return flag;
}

/// Only the first thread's offset is in range.
void Partials::set_flag(Builder& b, const Buffer& flag, int value) const {
  const auto temporaries = b.scope();
  const Operand offset = b.vgpr(), data = b.vgpr();
  b.emit("v_lshlrev_b32", {offset, 2, kThreadId});
  b.emit("v_mov_b32", {data, value});
  b.emit(flag.store(4, data, offset));
}

void Partials::await(Builder& b, const Work& work, const TileWork& task) {
  b.note("await_partials");
  id_ = work.id();
  begin_ = task.begin;
  last_peer_ = b.scalar("s_mov_b32", id_);
  const auto temporaries = b.scope();
  const scheduler::Label next = b.label(), spin = b.label(), lower = b.label(), done = b.label();
  b.branch_if("s_cmp_lg_u32", begin_, 0, done);
  const Operand covered = b.scalar("s_mov_b32", task.end);
  b.branch_if("s_cmp_ge_u32", covered, work.iterations(), done);
  b.place(next);
  b.emit("s_add_u32", {last_peer_, last_peer_, 1});
  b.emit("s_cmp_lt_u32", {last_peer_, work.shares().extra});
  b.emit("s_addc_u32", {covered, covered, work.shares().each});

  const Buffer flag = flag_of(b, last_peer_);
  const Operand zero = b.vgpr(), seen = b.vgpr();
  b.emit("v_mov_b32", {zero, 0});
  b.place(spin);
  b.emit(flag.load(4, seen, zero));
  b.branch_if("s_cmp_eq_u32", b.scalar("v_readfirstlane_b32", seen), 0, spin);
  b.branch_if("s_cmp_lt_u32", covered, work.iterations(), next);

  b.emit("s_barrier");  // Every wave has seen the flags.
  const Operand peer = b.scalar("s_mov_b32", id_);
  b.place(lower);
  b.emit("s_add_u32", {peer, peer, 1});
  set_flag(b, flag_of(b, peer), 0);
  b.branch_if("s_cmp_lt_u32", peer, last_peer_, lower);
  b.place(done);
}

/// Calls `access(buffer, first register, offset VGPR)` for each four registers of a batch.
template <typename Access>
void Partials::for_each_vector(Builder& b, Operand workgroup, Operand batch, const Access& access) const {
  const auto temporaries = b.scope();
  const Buffer sums = new_buffer(b, CacheHint::coherent(b.target()));
  b.add_product(sums.address(), sums_, workgroup, bytes_per_workgroup());
  b.add_product(sums.address(), sums.address(), batch, batch_bytes());
  b.emit("s_mov_b32", {sums.range(), batch_bytes()});
  const Operand offset = b.vgpr();
  b.emit("v_mul_u32_u24", {offset, kWidestAccess, kThreadId});
  for (int first = 0; first < registers_; first += 4) {
    if (first > 0) b.emit("v_add_u32", {offset, threads_ * kWidestAccess, offset});
    access(sums, first, offset);
  }
}

void Partials::exchange(Builder& b, Operand batch, Operand values, scheduler::Label stored) const {
  b.note("partials");
  const auto temporaries = b.scope();
  const scheduler::Label next = b.label(), complete = b.label();
  const Operand peer = b.scalar("s_mov_b32", id_);
  b.branch_if("s_cmp_eq_u32", begin_, 0, next);
  for_each_vector(b, id_, batch, [&](const Buffer& sums, int first, Operand offset) {
    b.emit(sums.store(kWidestAccess, values.slice(first, 4), offset));
  });
  b.branch("s_branch", stored);

  b.place(next);
  b.branch_if("s_cmp_eq_u32", peer, last_peer_, complete);
  b.emit("s_add_u32", {peer, peer, 1});
  const Operand terms = b.vgpr(registers_);
  for_each_vector(b, peer, batch, [&](const Buffer& sums, int first, Operand offset) {
    b.emit(sums.load(kWidestAccess, terms.slice(first, 4), offset));
  });
  add_elements(b, type_, values, terms);
  b.branch("s_branch", next);
  b.place(complete);
}

void Partials::announce(Builder& b) const {
  b.note("announce_partials");
  const auto temporaries = b.scope();
  const scheduler::Label done = b.label();
  b.branch_if("s_cmp_eq_u32", begin_, 0, done);
  b.wait_for_memory();
  b.emit("s_barrier");
  set_flag(b, flag_of(b, id_), 1);
  b.place(done);
}

}  // namespace wavesim::kernels::gemm
