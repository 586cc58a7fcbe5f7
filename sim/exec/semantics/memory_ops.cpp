// Reads what a memory or LDS instruction does from its mnemonic.

#include <string>

#include "sim/exec/semantics/lane_function.h"
#include "sim/exec/semantics/transfer.h"
#include "sim/exec/state/wave.h"
#include "support/text.h"

namespace wavesim::sim {
namespace {

using isa::Trait;

template <typename T, typename Function>
constexpr AtomicFunction on(Function) {
  return [](u64 old, u64 data, u64 second) -> u64 {
    return to_bits(static_cast<T>(Function{}(from_bits<T>(old), from_bits<T>(data), from_bits<T>(second))));
  };
}

struct Atomic {
  std::string_view name;  ///< without the type, or with the one that it is limited to
  AtomicFunction narrow = nullptr, wide = nullptr;
};

template <typename Narrow = u32, typename Wide = u64, typename Function>
constexpr Atomic atomic(std::string_view name, Function function) {
  return {name, on<Narrow>(function), on<Wide>(function)};
}

constexpr auto kAtomicAdd = [](auto old, auto data, auto) { return old + data; };
constexpr auto kAtomicMin = [](auto old, auto data, auto) { return data < old ? data : old; };
constexpr auto kAtomicMax = [](auto old, auto data, auto) { return data > old ? data : old; };
constexpr auto kSwap = [](auto, auto data, auto) { return data; };
constexpr auto kCompareFirst = [](auto old, auto data, auto second) { return old == data ? second : old; };

u32 add_bf16(u32 a, u32 b) { return to_bf16(from_bits<float>(a << 16) + from_bits<float>(b << 16)); }
u32 add_f16(u32 a, u32 b) { return to_bits(static_cast<f16>(from_bits<f16>(a) + from_bits<f16>(b))); }

template <u32 (*kAddHalves)(u32, u32)>
constexpr auto kAddPairs =
    [](u32 old, u32 data, u32) { return pack(kAddHalves(old, data), kAddHalves(old >> 16, data >> 16)); };

// The first row that starts an operation's name applies.
constexpr Atomic kFloatAtomics[] = {
    atomic<float, double>("add_f", kAtomicAdd),  atomic<float, double>("min_f", kAtomicMin),
    atomic<float, double>("max_f", kAtomicMax),  atomic<float, double>("cmpst_f", kCompareFirst),
    {"pk_add_f16", on<u32>(kAddPairs<add_f16>)}, {"pk_add_bf16", on<u32>(kAddPairs<add_bf16>)},
};

constexpr Atomic kIntegerAtomics[] = {
    atomic("add", kAtomicAdd),
    atomic("sub", [](auto old, auto data, auto) { return old - data; }),
    atomic("rsub", [](auto old, auto data, auto) { return data - old; }),
    atomic("inc", [](auto old, auto data, auto) { return old >= data ? 0 : old + 1; }),
    atomic("dec", [](auto old, auto data, auto) { return old == 0 || old > data ? data : old - 1; }),
    atomic("and", [](auto old, auto data, auto) { return old & data; }),
    atomic("or", [](auto old, auto data, auto) { return old | data; }),
    atomic("xor", [](auto old, auto data, auto) { return old ^ data; }),
    atomic("mskor", [](auto old, auto data, auto second) { return (old & ~data) | second; }),
    atomic("wrap", [](auto old, auto data, auto second) { return old >= data ? old - data : old + second; }),
    atomic<i32, i64>("smin", kAtomicMin),
    atomic<i32, i64>("min_i", kAtomicMin),
    atomic<i32, i64>("smax", kAtomicMax),
    atomic<i32, i64>("max_i", kAtomicMax),
    atomic("umin", kAtomicMin),
    atomic("min_u", kAtomicMin),
    atomic("umax", kAtomicMax),
    atomic("max_u", kAtomicMax),
    atomic("swap", kSwap),
    atomic("wrxchg", kSwap),
    atomic("cmpst_b", kCompareFirst),
    atomic("cmpswap", [](auto old, auto data, auto second) { return old == second ? data : old; }),
};

void find_atomic(std::string name, MemoryFunction& function) {
  constexpr std::string_view kReturning = "_rtn";
  constexpr std::string_view kAtomic = "atomic_";
  if (contains(name, kReturning)) name.erase(name.find(kReturning), kReturning.size());
  name.erase(0, contains(name, kAtomic) ? name.find(kAtomic) + kAtomic.size() : name.find('_') + 1);
  const auto search = [&](std::span<const Atomic> rows) -> AtomicFunction {
    const auto row =
        std::ranges::find_if(rows, [&](const Atomic& atomic) { return name.starts_with(atomic.name); });
    return row == rows.end() ? nullptr : function.bytes == 8 ? row->wide : row->narrow;
  };
  function.atomic = search(kFloatAtomics);
  function.integer = function.atomic == nullptr;
  if (function.integer) function.atomic = search(kIntegerAtomics);
}

Semantics describe(const isa::Opcode& opcode) {
  const std::string_view name = opcode.name;
  const bool addressed = opcode.has(Trait::load) || opcode.has(Trait::store) || opcode.has(Trait::atomic);
  if (!addressed) return {run_unaddressed};
  if (opcode.lane_bytes == 0 || opcode.format == isa::Format::mimg || contains(name, "src2")) return {};

  MemoryFunction function;
  function.bytes = opcode.lane_bytes;
  if (opcode.has(Trait::two_address)) {
    function.bytes = name.ends_with("b64") ? 8 : 4;
    function.offset_scale = function.bytes * (contains(name, "st64") ? 64 : 1);
  }
  if (opcode.has(Trait::atomic)) {
    function.bytes = name.ends_with("64") || name.ends_with("_x2") ? 8 : 4;
    find_atomic(opcode.name, function);
  }
  if (name.ends_with("_d16")) function.half = MemoryFunction::Half::low;
  if (name.ends_with("_d16_hi")) function.half = MemoryFunction::Half::high;
  function.sign_extends = contains(name, "_sbyte") || contains(name, "_sshort") || contains(name, "read_i");
  function.adds_lane = contains(name, "addtid");
  if (contains(name, "b64_tr_b"))
    function.transposed_bits = std::stoi(opcode.name.substr(name.rfind('b') + 1));

  // Format conversions and the 6-bit transpose have their addresses here, but not their data.
  const bool known =
      !contains(name, "format") && !contains(name, "tr_b6") &&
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
