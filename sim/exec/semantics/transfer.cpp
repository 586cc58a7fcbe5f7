#include "sim/exec/semantics/transfer.h"

#include <algorithm>
#include <span>

#include "sim/exec/semantics/bit_functions.h"
#include "sim/exec/state/wave.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

using isa::Operand;
using Half = MemoryFunction::Half;

int dwords_of(const Access& access) { return (access.bytes + 3) / 4; }

void put(Datum& datum, int dword, u32 bits, bool known) {
  datum.dwords[dword] = bits;
  datum.known = (datum.known & ~(1U << dword)) | (known ? 1U : 0U) << dword;
}

/// Two dwords from `first` on, for the second of two addresses or operands.
Datum tail(const Datum& datum, int first) {
  return {{datum.dwords[first], datum.dwords[first + 1]}, static_cast<std::uint8_t>(datum.known >> first)};
}

u64 number(const Datum& datum, int dwords) {
  return (dwords > 1 ? u64{datum.dwords[1]} << 32 : 0) | datum.dwords[0];
}

int last_data_operand(const Step& step) {
  return step.instruction->unit() == isa::Unit::lds ? step.instruction->operand_count - 1 : step.roles.data;
}

bool sends_known(const Registers& registers, const Step& step) {
  for (int role = step.roles.data; role >= 0 && role <= last_data_operand(step); ++role) {
    const isa::RegRange data = step.operand(role).range();
    for (int reg = data.first; reg < data.end(); ++reg) {
      if ((registers.known(reg) & registers.active()) != 0) return true;
    }
  }
  return false;
}

/// In a sliced run, most kernels move nothing but unknown matrices through buffers and LDS.
bool moves_only_unknowns(const Wave& wave, const Step& step, const Access& access) {
  if (wave.computes_unknowns() || step.flag) return false;
  if (access.space == Space::lds) return !wave.group.lds_holds_known && !sends_known(wave.registers, step);
  if (access.space != Space::global || step.instruction->unit() != isa::Unit::vmem) return false;
  if (!access.known) return true;
  // Lanes that are out of range read zeros, whatever the buffer holds, and may point anywhere.
  for (LaneMask lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    if (access.in_range[lane] == 0) continue;
    Memory* const data = wave.group.data;
    if (is_constant_address(access.address[lane])) return false;
    return data == nullptr || (!access.writes && !data->may_know(access.address[lane]));
  }
  return wave.group.data == nullptr;
}

/// A write whose data is left out of the slice still replaces what the LDS was known to hold.
void forget_overwritten(Memory& lds, const Accesses& accesses) {
  for (const Access& access : accesses.parts()) {
    if (access.space != Space::lds || !access.writes || !access.known) continue;
    for_each_lane(access.lanes, [&](int lane) { lds.write(access.address[lane], access.bytes, Datum{}); });
  }
}

void gather_data(const Registers& registers, const Step& step, Transfer& transfer) {
  const int shift = step.semantics->memory.half == Half::high ? 16 : 0;
  int dword = 0;
  for (int role = step.roles.data; role <= last_data_operand(step); ++role) {
    const Operand& operand = step.operand(role);
    for (unsigned reg = operand.value; reg < operand.value + operand.count && dword < 4; ++reg, ++dword) {
      if (operand.is_scalar_reg()) {
        put(transfer.data[0], dword, static_cast<u32>(registers.scalar(reg).bits),
            registers.scalar(reg).known);
        continue;
      }
      const Lanes& value = registers.vector(reg);
      const LaneMask known = registers.known(reg);
      for (int lane = 0; lane < kLanes; ++lane)
        put(transfer.data[lane], dword, value[lane] >> shift, has_lane(known, lane));
    }
  }
}

/// Applies a transfer to memory.
class Performer {
 public:
  Performer(Wave& wave, Transfer& transfer) : wave_(wave), transfer_(transfer), step_(*transfer.step) {}

  void perform() {
    const bool to_lds = step_.instruction->loads_to_lds();
    for (int i = 0; i < transfer_.accesses.count; ++i) {
      const Access& access = transfer_.accesses.part[i];
      Memory* memory = memory_for(access);
      const int first = to_lds ? 0 : i * dwords_of(access);
      for_each_lane(access.lanes, [&](int lane) {
        Datum& datum = transfer_.data[lane];
        if (!access.reads) {
          write(memory, access, lane, first == 0 ? datum : tail(datum, first));
        } else if (access.writes) {
          datum = update(memory, access, lane, datum);
        } else if (first == 0) {
          datum = read(memory, access, lane);
        } else {
          const Datum second = read(memory, access, lane);
          for (int d = 0; d < first; ++d) put(datum, first + d, second.dwords[d], has_lane(second.known, d));
        }
      });
    }
    const Access& first = transfer_.accesses.part[0];
    if (!step_.flag || first.lanes == 0) return;
    for_each_lane(first.lanes, [&](int lane) {
      if (first.in_range[lane] != 0)
        wave_.signals.note(first.address[lane], first.writes, step_.roles.result >= 0,
                           wave_.position.tally.span);
    });
    if (first.reads) {
      const int lane = std::countr_zero(first.lanes);
      wave_.polls.note(
          {step_.index, first.address[lane], transfer_.data[lane].dwords[0], step_.instruction->opcode->id});
    }
  }

 private:
  /// Returns null for memory whose contents this run does not keep.
  Memory* memory_for(const Access& access) const {
    if (!access.known && !wave_.computes_everything()) return nullptr;
    if (access.space == Space::scratch) return &wave_.scratch;
    if (access.space == Space::lds) return wave_.group.lds;
    if (step_.flag || wave_.computes_everything()) return wave_.group.global;
    return !access.writes || wave_.executable.stores == Stores::all ? wave_.group.data : nullptr;
  }

  /// Under a guess, a scalar load is likely to be of a size, and a vector load of data that differs by lane.
  Datum unknown_at(u64 address) const {
    Datum datum{};
    const std::optional<Guess>& guess = wave_.group.context.guess;
    if (!guess) return datum;
    const bool scalar = step_.instruction->unit() == isa::Unit::smem;
    for (u32 i = 0; i < datum.dwords.size(); ++i)
      datum.dwords[i] = scalar ? guess->nth(i) : seeded_value(address + 4 * i + (u64{guess->first} << 32));
    // A narrow load leaves the rest of the dword zero.
    datum.dwords[0] = bit_field(datum.dwords[0], 0, 8 * step_.semantics->memory.bytes);
    return datum;
  }

  Datum read(Memory* memory, const Access& access, int lane) const {
    Datum datum = {{}, kAllKnown};
    const u64 address = access.address[lane];
    const int bytes = access.in_range[lane];
    if (bytes == 0) {
      // What is out of range reads as zero.
    } else if (access.space == Space::global && is_constant_address(address)) {
      wave_.group.context.constants.peek(address, bytes, datum);
    } else if (memory != nullptr && (!wave_.group.context.guess || memory->may_know(address))) {
      memory->read(address, bytes, datum);
    } else {
      datum = unknown_at(address);
    }
    if (!access.known) datum.known = 0;
    if (step_.semantics->memory.sign_extends)
      datum.dwords[0] = bit_field<i32>(datum.dwords[0], 0, 8 * access.bytes);
    return datum;
  }

  static void write(Memory* memory, const Access& access, int lane, const Datum& datum) {
    if (memory != nullptr && access.in_range[lane] != 0)
      memory->write(access.address[lane], access.in_range[lane], datum);
  }

  Datum update(Memory* memory, const Access& access, int lane, const Datum& operands) const {
    const int dwords = dwords_of(access);
    const Datum old = read(memory, access, lane);
    const u64 result = step_.semantics->memory.atomic(number(old, dwords), number(operands, dwords),
                                                      number(tail(operands, dwords), dwords));
    const bool known = (old.known & operands.known & 1) != 0;
    write(memory, access, lane,
          {{static_cast<u32>(result), high_dword(result)}, known ? kAllKnown : std::uint8_t{0}});
    return old;
  }

  Wave& wave_;
  Transfer& transfer_;
  const Step& step_;
};

/// Elements move within groups of 16 lanes, as AMD's emulator rocjitsu has it for 16 and 8 bits.
void transpose(std::array<Datum, kLanes>& data, int bits) {
  const int elements = 64 / bits;
  const std::array<Datum, kLanes> fetched = data;
  for (int lane = 0; lane < kLanes; ++lane) {
    u64 gathered = 0;
    std::uint8_t known = kAllKnown;
    for (int n = 0; n < elements; ++n) {
      const Datum& source = fetched[(lane & ~15) + 16 / elements * n + (lane & 15) / elements];
      gathered |= bit_field(number(source, 2), lane % elements * bits, bits) << n * bits;
      known &= source.known;
    }
    data[lane] = {{static_cast<u32>(gathered), high_dword(gathered)}, known};
  }
}

void write_result(Registers& registers, Transfer& transfer) {
  const Step& step = *transfer.step;
  const MemoryFunction& function = step.semantics->memory;
  const Operand& result = step.operand(step.roles.result);
  // An atomic's data registers may hold more than it returns.
  const int dwords = function.atomic != nullptr ? function.bytes / 4 : result.count;
  if (function.transposed_bits != 0) transpose(transfer.data, function.transposed_bits);
  for (int dword = 0; dword < dwords; ++dword) {
    if (result.is_scalar_reg()) {
      const Datum& datum = transfer.data[dword / 4];
      registers.set_scalar(result.value + dword, {datum.dwords[dword % 4], has_lane(datum.known, dword % 4)});
      continue;
    }
    Lanes value;
    LaneMask known = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      value[lane] = transfer.data[lane].dwords[dword];
      known |= LaneMask{has_lane(transfer.data[lane].known, dword)} << lane;
    }
    if (function.half != Half::whole) {
      // With ECC, which every Instinct GPU has, a d16 load zeroes the register's other half.
      for (u32& bits : value) bits = function.half == Half::high ? bits << 16 : bits & 0xffff;
    }
    registers.set_vector(result.value + dword, value, transfer.lanes, known);
  }
}

void complete(Wave& wave, Transfer& transfer) {
  try {
    Performer(wave, transfer).perform();
  } catch (const InputError& error) {
    wave.fail_at(transfer.step->index, error.what());
  }
  if (transfer.step->roles.result >= 0) write_result(wave.registers, transfer);
}

void issue(Wave& wave, const Step& step, Transfer& transfer) {
  if (wave.group.observer != nullptr) wave.group.observer->access(wave, step, transfer.accesses);
  if (!step.moves_data) return;
  transfer.step = &step;
  transfer.lanes = wave.registers.active();
  if (!wave.in_flight) return complete(wave, transfer);
  wave.in_flight->issue(counted_as(step, transfer.accesses), transfer,
                        [&](Transfer& oldest) { complete(wave, oldest); });
}

}  // namespace

void run_memory(Wave& wave, const Step& step) {
  Transfer transfer;
  resolve(wave, step, transfer.accesses);
  const Access& access = transfer.accesses.part[0];
  if (!step.moves_data || moves_only_unknowns(wave, step, access)) {
    if (wave.group.observer != nullptr) wave.group.observer->access(wave, step, transfer.accesses);
    if (step.moves_data) forget_results(wave, step);
    if (wave.group.lds_holds_known) forget_overwritten(*wave.group.lds, transfer.accesses);
    return;
  }
  const bool scalar = step.instruction->unit() == isa::Unit::smem;
  std::fill_n(transfer.data.begin(), scalar ? 4 : kLanes, Datum{});
  if (step.roles.data >= 0) gather_data(wave.registers, step, transfer);
  if (access.space == Space::lds || step.instruction->loads_to_lds()) wave.group.lds_holds_known = true;
  issue(wave, step, transfer);
}

void run_unaddressed(Wave& wave, const Step& step) {
  if (step.moves_data && step.instruction->opcode->results > 0) forget_results(wave, step);
  Transfer transfer;
  issue(wave, step, transfer);
}

void return_from_lds(Wave& wave, const Step& step, const Lanes& value, LaneMask known) {
  Transfer transfer;
  for (int lane = 0; lane < kLanes; ++lane) transfer.data[lane] = {{value[lane]}, has_lane(known, lane)};
  issue(wave, step, transfer);
}

void complete_transfers(Wave& wave, isa::WaitCounts counts) {
  if (wave.group.observer != nullptr) wave.group.observer->wait(wave, counts);
  if (wave.in_flight) wave.in_flight->wait(counts, [&](Transfer& oldest) { complete(wave, oldest); });
}

}  // namespace wavesim::sim
