#include "sim/check/wrapped_offsets.h"

#include <fmt/core.h>

#include "isa/tables/value_flow.h"
#include "sim/check/bounds.h"

namespace wavesim::sim {
namespace {

using isa::IntegerForm;

constexpr std::int64_t kWrap = std::int64_t{1} << 32;

std::uint64_t widened(std::uint32_t bits) { return std::int64_t{static_cast<std::int32_t>(bits)}; }

/// `b` may be negative only because nothing showed it to be unsigned, and must not make the result too large.
std::uint64_t difference_of(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::int64_t>(b) < 0 ? widened(static_cast<std::uint32_t>(a - b)) : a - b;
}

std::uint64_t ideal_result(IntegerForm form, std::uint64_t a, std::uint64_t b, std::uint64_t c,
                           unsigned width) {
  switch (form) {
    case IntegerForm::sum:
    case IntegerForm::disjoint_or:
      return a + b + c;
    case IntegerForm::bit_and:
      return a & b;
    case IntegerForm::bit_xor:
      return a ^ b;
    case IntegerForm::difference:
      return difference_of(a, b);
    case IntegerForm::reversed_difference:
      return difference_of(b, a);
    case IntegerForm::product:
      return a * b + c;
    case IntegerForm::shift:
      return (a << b % width) + c;
    case IntegerForm::reversed_shift:
      return b << a % width;
    case IntegerForm::shifted_sum:
      return (a + b) << c % width;
    case IntegerForm::scaled_sum_1:
    case IntegerForm::scaled_sum_2:
    case IntegerForm::scaled_sum_3:
    case IntegerForm::scaled_sum_4:
      return (a << (1 + static_cast<int>(form) - static_cast<int>(IntegerForm::scaled_sum_1))) + b;
    default:
      return a;
  }
}

}  // namespace

bool can_wrap_within(const isa::Buffer& buffer) { return buffer.bytes > kWrap; }

/// An ideal that does not end in the register's bits comes from a form that was only nearly right.
WrappedOffsets::Ideals WrappedOffsets::ideals_of(const Wave& wave, const isa::Operand& operand) const {
  Ideals ideals;
  if (operand.is_vector_reg()) {
    std::ranges::transform(wave.registers.vector(operand.value), ideals.begin(), widened);
  } else {
    ideals.fill(widened(static_cast<std::uint32_t>(wave.registers.scalar(operand).bits)));
  }
  const Shadow& shadow = waves_[wave.index];
  if (!operand.is_reg() || !shadow.followed[operand.value]) return ideals;
  const Ideals& kept = shadow.ideals.at(operand.value);
  for (int lane = 0; lane < kLanes; ++lane) {
    if (static_cast<std::uint32_t>(kept[lane] ^ ideals[lane]) == 0) ideals[lane] = kept[lane];
  }
  return ideals;
}

std::optional<WrappedOffsets::Ideals> WrappedOffsets::result_of(const Wave& wave,
                                                                const isa::Instruction& instruction) const {
  const IntegerForm form = isa::integer_form_of(*instruction.opcode);
  if (form == IntegerForm::other || form == IntegerForm::high_product ||
      instruction.encoding == isa::Encoding::dpp)
    return std::nullopt;
  const bool in_place = isa::flow_of(*instruction.opcode) == isa::Flow::accumulates;
  const auto sources = instruction.operands().subspan(in_place ? 0 : instruction.opcode->results);
  std::array<Ideals, 3> in{};
  for (std::size_t i = 0; i < std::min(sources.size(), in.size()); ++i) in[i] = ideals_of(wave, sources[i]);
  if (instruction.has(isa::Trait::signed_immediate))
    in[1].fill(std::int64_t{static_cast<std::int16_t>(in[1][0])});
  if (instruction.has(isa::Trait::lane_access))
    in[0].fill(+in[0][std::countr_zero(wave.registers.active()) % kLanes]);

  LaneMask takes_second = 0;
  if (form == IntegerForm::select) {
    takes_second = sources.size() < 3    ? all_if(wave.registers.scalar(isa::kScc).bits == 0)
                   : sources[2].is_reg() ? wave.registers.pair(sources[2].value).bits
                                         : widened(sources[2].value);
  }
  Ideals result;
  for (int lane = 0; lane < kLanes; ++lane) {
    result[lane] = has_lane(takes_second, lane) ? in[1][lane]
                                                : ideal_result(form, in[0][lane], in[1][lane], in[2][lane],
                                                               32 * instruction.operand[0].count);
  }
  return result;
}

void WrappedOffsets::note_address(const Wave& wave, const isa::Instruction& instruction) {
  const OperandRoles roles = operand_roles(instruction, semantics_of(*instruction.opcode).memory);
  offsets_.fill(instruction.modifiers.offset);
  for (const int role : {roles.address, roles.base, roles.offset}) {
    if (role < 0 || instruction.operand[role].kind == isa::Operand::Kind::off) continue;
    const bool indexed = role == roles.address && instruction.has(isa::Flag::idxen);
    if (indexed && !instruction.has(isa::Flag::offen)) continue;
    const Ideals part = ideals_of(wave, indexed ? instruction.operand[role][1] : instruction.operand[role]);
    std::ranges::transform(offsets_, part, offsets_.begin(), std::plus{});
  }
  const bool has_range = instruction.has(isa::Trait::buffer) && roles.base >= 0;
  range_ = has_range ? static_cast<std::int64_t>(ideals_of(wave, instruction.operand[roles.base][2])[0]) : 0;
}

void WrappedOffsets::issue(const Wave& wave, int index, const isa::RegisterUse& use) {
  const isa::Instruction& instruction = wave.program().instructions[index];
  Shadow& shadow = waves_[wave.index];
  if (instruction.unit() == isa::Unit::vmem || instruction.unit() == isa::Unit::smem)
    note_address(wave, instruction);
  std::optional<Ideals> result = result_of(wave, instruction);
  const isa::Operand& destination = instruction.operand[0];
  if (result && destination.is_vector_reg()) {
    const Ideals old = ideals_of(wave, destination);
    for_each_lane(~wave.registers.active(), [&](int lane) { (*result)[lane] = old[lane]; });
  }
  // A division works on a 32-bit number as it is, as after a hash.
  const bool divides = isa::integer_form_of(*instruction.opcode) == IntegerForm::high_product;
  for (const isa::RegList& list : {use.writes, divides ? use.reads : isa::RegList{}}) {
    for (const isa::RegRange range : list) {
      for (int reg = range.first; reg < range.end(); ++reg) shadow.followed.reset(reg);
    }
  }
  if (!result) return;
  shadow.followed.set(destination.value);
  shadow.ideals[destination.value] = *result;
}

void WrappedOffsets::access(const Wave& wave, const Step& step, const Access& access,
                            const isa::Buffer& buffer) {
  if (!can_wrap_within(buffer) || log_.has(FindingCause::wrapped_offset, step.index)) return;
  const auto size = static_cast<std::int64_t>(buffer.bytes);
  const char* verb = access.writes ? "writes" : "reads";
  for_each_lane(access.lanes & (step.instruction->unit() == isa::Unit::smem ? 1 : kAllLanes), [&](int lane) {
    const auto actual = static_cast<std::int64_t>(access.address[lane] - buffer.address);
    const auto ideal = static_cast<std::int64_t>(offsets_[lane]);
    if (actual < 0 || actual >= size) return;
    if (ideal > actual && ideal < size && (ideal - actual) % kWrap == 0) {
      log_.add(FindingCause::wrapped_offset, {step.index},
               fmt::format(
                   "{} {} at {} + {}, because its offset of {} wraps at 32 bits; compute it in 64 bits, or "
                   "move the base",
                   lane_name(wave, lane), verb, buffer.name, actual, ideal));
    } else if (access.in_range[lane] == 0 && range_ >= kWrap && range_ <= size && ideal == actual &&
               actual < range_) {
      log_.add(
          FindingCause::wrapped_offset, {step.index},
          fmt::format("{} {} nothing at {} + {}, because the range of {} bytes wraps at 32 bits; give each "
                      "part of the buffer a descriptor of its own",
                      lane_name(wave, lane), verb, buffer.name, actual, range_));
    }
  });
}

}  // namespace wavesim::sim
