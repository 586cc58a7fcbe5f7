#include "isa/tables/memory_access.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "support/text.h"

namespace wavesim::isa {
namespace {

AtomicOperation atomic_operation_of(std::string name) {
  using enum AtomicOperation;
  // The first stem with which the operation's name starts applies.
  constexpr std::pair<std::string_view, AtomicOperation> kStems[] = {
      {"add_f", float_add},
      {"min_f", float_min},
      {"max_f", float_max},
      {"cmpst_f", float_compare_store},
      {"pk_add_f16", packed_f16_add},
      {"pk_add_bf16", packed_bf16_add},
      {"add", add},
      {"sub", subtract},
      {"rsub", reverse_subtract},
      {"inc", increment},
      {"dec", decrement},
      {"and", bit_and},
      {"ordered", none},
      {"or", bit_or},
      {"xor", bit_xor},
      {"mskor", mask_or},
      {"wrap", wrap},
      {"smin", signed_min},
      {"min_i", signed_min},
      {"smax", signed_max},
      {"max_i", signed_max},
      {"umin", unsigned_min},
      {"min_u", unsigned_min},
      {"umax", unsigned_max},
      {"max_u", unsigned_max},
      {"swap", swap},
      {"wrxchg", swap},
      {"cmpst_b", compare_store},
      {"cmpswap", compare_swap},
  };
  constexpr std::string_view kReturning = "_rtn", kPrefix = "atomic_";
  if (contains(name, kReturning)) name.erase(name.find(kReturning), kReturning.size());
  name.erase(0, contains(name, kPrefix) ? name.find(kPrefix) + kPrefix.size() : name.find('_') + 1);
  const auto* stem =
      std::ranges::find_if(kStems, [&](const auto& row) { return name.starts_with(row.first); });
  return stem == std::end(kStems) ? none : stem->second;
}

}  // namespace

MemoryAccess memory_access_of(const Opcode& opcode) {
  const std::string_view name = opcode.name;
  if (opcode.format == Format::mimg || contains(name, "src2")) return {};

  const bool wide = opcode.source_type == SourceType::any64;
  MemoryAccess access{.bytes = opcode.lane_bytes};
  if (opcode.has(Trait::two_address)) {
    access.bytes = wide ? 8 : 4;
    access.offset_scale = access.bytes * (contains(name, "st64") ? 64 : 1);
  }
  if (opcode.has(Trait::atomic)) {
    access.bytes = wide || name.ends_with("_x2") ? 8 : 4;
    access.operation = atomic_operation_of(opcode.name);
  }
  if (name.ends_with("_d16")) access.half = MemoryAccess::Half::low;
  if (name.ends_with("_d16_hi")) access.half = MemoryAccess::Half::high;
  access.sign_extends = contains(name, "_sbyte") || contains(name, "_sshort") || contains(name, "read_i");
  access.adds_lane = contains(name, "addtid");
  access.converts_format = contains(name, "format");
  if (contains(name, "_tr_b")) access.transposed_bits = std::stoi(opcode.name.substr(name.rfind('b') + 1));
  return access;
}

}  // namespace wavesim::isa
