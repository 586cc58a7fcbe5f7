// The semantics of memory and LDS instructions, which follow from the access that isa/tables describes.

#include "sim/exec/semantics/lane_function.h"
#include "sim/exec/semantics/transfer.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {
namespace {

using isa::Trait;

template <typename T, typename Function>
constexpr AtomicFunction on(Function) {
  return [](u64 old, u64 data, u64 second) -> u64 {
    return to_bits(static_cast<T>(Function{}(from_bits<T>(old), from_bits<T>(data), from_bits<T>(second))));
  };
}

/// One operation on 32 bits, and on 64.
struct Atomic {
  AtomicFunction narrow = nullptr, wide = nullptr;
};

template <typename Narrow = u32, typename Wide = u64, typename Function>
constexpr Atomic atomic(Function function) {
  return {on<Narrow>(function), on<Wide>(function)};
}

constexpr auto kAtomicAdd = [](auto old, auto data, auto) { return old + data; };
constexpr auto kAtomicMin = [](auto old, auto data, auto) { return data < old ? data : old; };
constexpr auto kAtomicMax = [](auto old, auto data, auto) { return data > old ? data : old; };
constexpr auto kCompareFirst = [](auto old, auto data, auto second) { return old == data ? second : old; };

u32 add_bf16(u32 a, u32 b) { return to_bf16(from_bits<float>(a << 16) + from_bits<float>(b << 16)); }
u32 add_f16(u32 a, u32 b) { return to_bits(static_cast<f16>(from_bits<f16>(a) + from_bits<f16>(b))); }

template <u32 (*kAddHalves)(u32, u32)>
constexpr auto kAddPairs =
    [](u32 old, u32 data, u32) { return pack(kAddHalves(old, data), kAddHalves(old >> 16, data >> 16)); };

Atomic functions_of(isa::AtomicOperation operation) {
  using enum isa::AtomicOperation;
  switch (operation) {
    case none:
      break;
    case add:
      return atomic(kAtomicAdd);
    case subtract:
      return atomic([](auto old, auto data, auto) { return old - data; });
    case reverse_subtract:
      return atomic([](auto old, auto data, auto) { return data - old; });
    case increment:
      return atomic([](auto old, auto data, auto) { return old >= data ? 0 : old + 1; });
    case decrement:
      return atomic([](auto old, auto data, auto) { return old == 0 || old > data ? data : old - 1; });
    case bit_and:
      return atomic([](auto old, auto data, auto) { return old & data; });
    case bit_or:
      return atomic([](auto old, auto data, auto) { return old | data; });
    case bit_xor:
      return atomic([](auto old, auto data, auto) { return old ^ data; });
    case mask_or:
      return atomic([](auto old, auto data, auto second) { return (old & ~data) | second; });
    case wrap:
      return atomic([](auto old, auto data, auto second) { return old >= data ? old - data : old + second; });
    case signed_min:
      return atomic<i32, i64>(kAtomicMin);
    case signed_max:
      return atomic<i32, i64>(kAtomicMax);
    case unsigned_min:
      return atomic(kAtomicMin);
    case unsigned_max:
      return atomic(kAtomicMax);
    case swap:
      return atomic([](auto, auto data, auto) { return data; });
    case compare_store:
      return atomic(kCompareFirst);
    case compare_swap:
      return atomic([](auto old, auto data, auto second) { return old == second ? data : old; });
    case float_add:
      return atomic<float, double>(kAtomicAdd);
    case float_min:
      return atomic<float, double>(kAtomicMin);
    case float_max:
      return atomic<float, double>(kAtomicMax);
    case float_compare_store:
      return atomic<float, double>(kCompareFirst);
    case packed_f16_add:
      return {on<u32>(kAddPairs<add_f16>)};
    case packed_bf16_add:
      return {on<u32>(kAddPairs<add_bf16>)};
  }
  return {};
}

Semantics describe(const isa::Opcode& opcode) {
  if (!opcode.has(Trait::load) && !opcode.has(Trait::store)) return {run_unaddressed};
  MemoryFunction function{isa::memory_access_of(opcode)};
  if (function.bytes == 0) return {};
  const Atomic functions = functions_of(function.operation);
  function.atomic = function.bytes == 8 ? functions.wide : functions.narrow;

  // Format conversions and the 6-bit transpose have their addresses here, but not their data.
  const bool known =
      !function.converts_format && function.transposed_bits != 6 &&
      (!opcode.has(Trait::atomic) || (function.atomic != nullptr && function.offset_scale == 0));
  return {known ? run_memory : nullptr, {}, function};
}

}  // namespace

void bind_memory_ops(SemanticsTable& table) {
  for (const isa::Opcode& opcode : isa::opcodes()) {
    if (counts_as_memory(opcode.unit)) table[opcode.name] = describe(opcode);
  }
  table.bind("ds_append ds_consume ds_ordered_count ds_condxchg32_rtn_b64 buffer_store_lds_dword",
             Semantics{});
  table.bind("s_waitcnt", [](Wave& wave, const Step& step) {
    complete_transfers(wave, isa::WaitCounts::decode(step.operand(0).value));
  });
}

}  // namespace wavesim::sim
