// Loops that each keep one part of the chip busy and do nothing else.
#include "kernels/microbenchmark/plan.h"

#include <algorithm>

#include "isa/tables/mfma.h"
#include "kernels/common/buffer.h"
#include "kernels/common/lds.h"
#include "support/error.h"

namespace wavesim::kernels {
namespace {

using Kind = MicrobenchmarkProblem::Kind;

constexpr int kPerIteration = 8;
constexpr int kMfmasPerIteration = 64;  // With this many, the branch hardly counts.
constexpr int kLoadsPerIteration = 4;
constexpr int kOperandBytes = 64 * 1024;
constexpr std::int64_t kMaxCount = 1 << 22;

bool walks_memory(Kind kind) { return kind == Kind::bandwidth || kind == Kind::latency; }

const isa::Mfma& fastest_mfma(isa::Target target, isa::DataType type) {
  const auto depth = [&](const isa::Mfma& mfma) {
    const bool plain = mfma.m == 16 && mfma.blocks == 1 && !mfma.sparse && !mfma.scaled && mfma.a_regs <= 4;
    return plain && mfma.a_type == type && mfma.b_type == type && isa::bits(type) >= 8 ? mfma.k : 0;
  };
  const isa::Mfma& best = *std::ranges::max_element(isa::mfmas(target), {}, depth);
  if (depth(best) == 0)
    fail("problem.type: {} has no MFMA to benchmark with {}; use bf16", name(target), name(type));
  return best;
}

class MicrobenchmarkKernel {
 public:
  MicrobenchmarkKernel(Kind kind, isa::DataType type, isa::Target target)
      : kind_(kind), type_(type), b_("probe", target, microbenchmark_waves(kind)) {}

  KernelPlan generate(const Formula& source_bytes) && {
    const Formula workgroups = Formula::parameter("workgroups");
    Operand source, counts, trip_count;
    b_.load_arguments({{&source, "source", ValueType::pointer, Formula::parameter("source")},
                       {&counts, "trips_done", ValueType::pointer, Formula::parameter("trips_done")},
                       {&trip_count, "trips", ValueType::u32, Formula::parameter("trips")},
                       {&bytes_, "bytes", ValueType::u32, source_bytes},
                       // An odd stride brings a workgroup to every part of the memory in turn.
                       {&stride_, "stride", ValueType::u32, workgroups / 2 * 2 + 1}});
    buffer_ = new_buffer(b_);
    b_.emit("s_mov_b64", {buffer_.address(), source});
    b_.emit("s_mov_b32", {buffer_.range(), bytes_});
    lane_offset_ = b_.vgpr();
    b_.emit("v_mul_u32_u24", {lane_offset_, kWidestAccess, kThreadId});
    const Statements iteration = prepare_iteration();

    const scheduler::Label again = b_.label(), done = b_.label();
    const Operand count = b_.scalar("s_mov_b32", 0);
    b_.branch_if("s_cmp_eq_u32", trip_count, 0, done);
    b_.place(again);
    b_.append(iteration);
    if (kind_ == Kind::latency) b_.wait_for_memory();
    b_.emit("s_add_u32", {count, count, 1});
    b_.branch_if("s_cmp_lt_u32", count, trip_count, again);
    b_.place(done);
    store_count(counts, count);
    return std::move(b_).finish(workgroups, kind_ == Kind::lds ? sweep_bytes() : 0);
  }

 private:
  /// What the workgroup moves with one instruction.
  int sweep_bytes() const { return b_.threads() * kWidestAccess; }
  Operand wide_registers() { return b_.vgpr(registers_for(kWidestAccess)); }

  Statements prepare_iteration() {
    if (kind_ == Kind::mfma) return multiply();
    if (kind_ == Kind::lds) return read_lds();
    return kind_ == Kind::launch ? Statements()
                                 : walk_memory(kind_ == Kind::latency ? 1 : kLoadsPerIteration);
  }

  /// Operands differ from one MFMA to the next, as in a real kernel, which matters for power.
  Statements multiply() {
    const isa::Mfma& mfma = fastest_mfma(b_.target(), type_);
    std::vector<Operand> operands;
    for (int i = 0; i < kPerIteration; ++i) {
      b_.emit(buffer_.load(4 * mfma.a_regs, operands.emplace_back(b_.vgpr(mfma.a_regs)), lane_offset_));
      b_.emit("v_add_u32", {lane_offset_, sweep_bytes(), lane_offset_});
    }
    Statements iteration;
    for (int i = 0; i < kPerIteration; ++i) {
      const Operand sum = b_.registers().accumulator(mfma.d_regs);
      for (int j = 0; j < sum.count; ++j) b_.emit("v_accvgpr_write_b32", {sum[j], 0});
      iteration.push_back(
          {{mfma.opcode->name, {sum, operands[i], operands[(i / 2 + 3) % kPerIteration], sum}}});
    }
    b_.wait_for_memory();
    for (int i = 0; i < kMfmasPerIteration - kPerIteration; ++i) iteration.push_back(iteration[i]);
    return iteration;
  }

  Statements read_lds() {
    const Operand first = wide_registers();
    b_.emit(buffer_.load(kWidestAccess, first, lane_offset_));
    b_.emit(lds_write(kWidestAccess, first, {lane_offset_}));
    Statements iteration;
    for (int i = 0; i < kPerIteration; ++i)
      iteration.push_back({lds_read(kWidestAccess, wide_registers(), {lane_offset_})});
    return iteration;
  }

  /// The workgroups read neighbouring chunks, move on together, and wrap around at the end.
  Statements walk_memory(int loads) {
    const Operand mask = b_.scalar("s_sub_u32", bytes_, 1);
    const Operand position = b_.scalar("s_mul_i32", kWorkgroupId[0], loads * sweep_bytes());
    const Operand step = b_.scalar("s_mul_i32", stride_, loads * sweep_bytes()), chunk = b_.sgpr();
    Statements iteration, requests;
    for (int i = 0; i < loads; ++i) {
      const Operand offset = b_.vgpr();
      iteration.push_back({{"s_add_u32", {chunk, position, i * sweep_bytes()}}});
      iteration.push_back({{"s_and_b32", {chunk, chunk, mask}}});
      iteration.push_back({{"v_add_u32", {offset, chunk, lane_offset_}}});
      requests.push_back({buffer_.load(kWidestAccess, wide_registers(), offset)});
    }
    iteration.push_back({{"s_add_u32", {position, position, step}}});
    iteration.insert(iteration.end(), requests.begin(), requests.end());
    return iteration;
  }

  /// The range leaves out all lanes but the first.
  void store_count(Operand counts, Operand count) {
    const Operand wave = b_.scalar("s_mul_i32", kWorkgroupId[0], microbenchmark_waves(kind_)),
                  value = b_.vgpr();
    b_.emit("s_add_u32", {wave, wave, b_.wave_index()});
    b_.add_product(buffer_.address(), counts, wave, 4);
    b_.emit("s_mov_b32", {buffer_.range(), 4});
    b_.emit("v_and_b32", {lane_offset_, isa::kLanes - 1, kThreadId});
    b_.emit("v_lshlrev_b32", {lane_offset_, 2, lane_offset_});
    b_.emit("v_mov_b32", {value, count});
    b_.emit(buffer_.store(4, value, lane_offset_));
  }

  Kind kind_;
  isa::DataType type_;
  Builder b_;
  Buffer buffer_;
  Operand bytes_, stride_, lane_offset_;
};

}  // namespace

int microbenchmark_waves(Kind kind) { return kind == Kind::latency ? 1 : isa::kSimds; }

Plan microbenchmark_plan(Kind kind, isa::DataType type, isa::Target target) {
  const Formula workgroups = Formula::parameter("workgroups");
  const Formula bytes = walks_memory(kind) ? Formula::parameter("bytes") : kOperandBytes;
  return {
      .parameters = {{"workgroups"}, {"trips"}, {"bytes"}},
      .buffers = {{"source", bytes, type},
                  {"trips_done", workgroups * microbenchmark_waves(kind) * 4, isa::DataType::i32,
                   isa::Buffer::Role::output}},
      .kernels = {MicrobenchmarkKernel(kind, type, target).generate(bytes)},
      .requirements = {in_range("workgroups", 0, kMaxCount),
                       in_range("trips", 0, kMaxCount),
                       {at_most(4096, bytes) && at_most(bytes, kOutOfRange) && equal(bytes & (bytes - 1), 0),
                        "bytes is a power of two from 2^12 to 2^31"}}};
}

MicrobenchmarkProblem reduced_microbenchmark(MicrobenchmarkProblem problem) {
  problem.workgroups = std::min<std::int64_t>(problem.workgroups, 3);
  problem.trip_count = std::min<std::int64_t>(problem.trip_count, 5);
  problem.bytes = std::min<std::int64_t>(problem.bytes, kOperandBytes);
  return problem;
}

}  // namespace wavesim::kernels
