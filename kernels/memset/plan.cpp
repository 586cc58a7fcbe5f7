// The aligned middle goes in 16-byte stores, a span for each workgroup. The first workgroup also stores the
// single bytes before and after it. Descriptor ranges cut every part to its size.
#include "kernels/memset/plan.h"

#include "kernels/common/buffer.h"

namespace wavesim::kernels {
namespace {

constexpr int kWaves = 4;
constexpr int kThreads = kWaves * isa::kLanes;
constexpr int kStores = 4;
constexpr int kStoreSpan = kThreads * kWidestAccess;
constexpr int kSpan = kStores * kStoreSpan;
/// The middle starts on a cache line, and has no more bytes before it than a workgroup has threads.
constexpr int kAlignment = kThreads;
constexpr std::int64_t kMaxBytes = std::int64_t{1} << 37;

KernelPlan memset_kernel(isa::Target target, const Formula& address, const Formula& bytes,
                         const Formula& value) {
  const Formula head_bytes = min((0 - address) & (kAlignment - 1), bytes).named("head_bytes");
  const Formula tail_bytes = ((bytes - head_bytes) % kWidestAccess).named("tail_bytes");
  const Formula middle_bytes = (bytes - head_bytes - tail_bytes).named("middle_bytes");
  const Formula spans = max(ceil_div(middle_bytes, kSpan), less(0, bytes)).named("spans");

  Builder b("memset", target, kWaves);
  Operand head, middle, tail, head_size, tail_size, last_span, last_size, pattern;
  b.load_arguments({{&head, "head", ValueType::pointer, address},
                    {&middle, "middle", ValueType::pointer, address + head_bytes},
                    {&tail, "tail", ValueType::pointer, address + bytes - tail_bytes},
                    {&head_size, "head_size", ValueType::u32, head_bytes},
                    {&tail_size, "tail_size", ValueType::u32, tail_bytes},
                    {&last_span, "last_span", ValueType::u32, spans - 1},
                    {&last_size, "last_size", ValueType::u32, middle_bytes - (spans - 1) * kSpan},
                    {&pattern, "pattern", ValueType::u32, (value & 0xff) * 0x01010101}});
  const Buffer buffer = new_buffer(b);
  const Operand offsets = b.vgpr(kStores), data = b.vgpr(registers_for(kWidestAccess));
  b.emit("v_lshlrev_b32", {offsets[0], log2_of(kWidestAccess), kThreadId});
  for (int i = 1; i < kStores; ++i) b.emit("v_add_u32", {offsets[i], i * kStoreSpan, offsets[0]});
  for (int i = 0; i < data.count; ++i) b.emit("v_mov_b32", {data[i], pattern});

  b.note("middle");
  b.add_product(buffer.address(), middle, kWorkgroupId[0], kSpan);
  b.emit("s_cmp_eq_u32", {kWorkgroupId[0], last_span});
  b.emit("s_cselect_b32", {buffer.range(), last_size, kSpan});
  for (int i = 0; i < kStores; ++i) b.emit(buffer.store(kWidestAccess, data, offsets[i]));

  b.note("ends");
  const scheduler::Label done = b.label();
  b.branch_if("s_cmp_lg_u32", kWorkgroupId[0], 0, done);
  for (const auto& [start, size] : {std::pair(head, head_size), {tail, tail_size}}) {
    b.emit("s_mov_b64", {buffer.address(), start});
    b.emit("s_mov_b32", {buffer.range(), size});
    b.emit(buffer.store(1, data[0], kThreadId));
  }
  b.place(done);
  return std::move(b).finish(spans, 0);
}

}  // namespace

Plan memset_plan(isa::Target target) {
  const Formula bytes = Formula::parameter("bytes");
  return {.parameters = {{"bytes"}, {"value", ValueType::u32}},
          .buffers = {{"dst", bytes, isa::DataType::i8, isa::Buffer::Role::output}},
          .kernels = {memset_kernel(target, Formula::parameter("dst"), bytes, Formula::parameter("value"))},
          .requirements = {in_range("bytes", 0, kMaxBytes)}};
}

MemsetProblem reduced_memset(MemsetProblem problem) {
  if (problem.bytes > 4 * kSpan) problem.bytes = 3 * kSpan + problem.bytes % kSpan;
  return problem;
}

}  // namespace wavesim::kernels
