// Backward liveness over registers, seeded by addresses and branch conditions. Memory takes part as a whole:
// once a needed value is read from LDS, scratch or a flag, the stores that could have put it there are
// needed.

#include "sim/exec/slice.h"

#include <algorithm>
#include <bitset>
#include <ranges>
#include <utility>

#include "isa/tables/features.h"
#include "isa/tables/value_flow.h"
#include "sim/exec/semantics/lane_function.h"

namespace wavesim::sim {
namespace {

using isa::Arithmetic;
using isa::Flag;
using isa::Instruction;
using isa::Operand;
using isa::RegRange;
using isa::Trait;
using isa::Unit;

/// Wider accesses carry matrices, not indices. Leaving them out keeps main loops out of the slice.
constexpr int kWidestIndex = 8;

/// A set of registers. The ranges that it is given are at most 64 registers long.
class RegisterSet {
 public:
  bool meets(RegRange range) const {
    const auto [low, high] = bits(range);
    return ((words_[range.first / 64] & low) | (words_[range.first / 64 + 1] & high)) != 0;
  }
  void add(RegRange range) {
    const auto [low, high] = bits(range);
    words_[range.first / 64] |= low;
    words_[range.first / 64 + 1] |= high;
  }
  void remove(RegRange range) {
    const auto [low, high] = bits(range);
    words_[range.first / 64] &= ~low;
    words_[range.first / 64 + 1] &= ~high;
  }
  /// Returns whether the set grew.
  bool add(const RegisterSet& other) {
    const auto before = words_;
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
    return words_ != before;
  }

 private:
  static std::pair<std::uint64_t, std::uint64_t> bits(RegRange range) {
    const std::uint64_t mask = first_lanes(range.count);
    return {mask << range.first % 64, mask >> 1 >> (63 - range.first % 64)};
  }

  std::array<std::uint64_t, isa::kRegCount / 64 + 1> words_{};
};

/// What is live at a point within a block. Of some vector registers only the lanes that are active there are
/// read later, so a write under the same EXEC ends their life even if it is not full.
struct Liveness {
  RegisterSet whole, active;

  bool meets(RegRange range) const { return whole.meets(range) || active.meets(range); }
  void add(RegRange range, bool by_lane) {
    (by_lane && range.first >= isa::kFirstVgpr ? active : whole).add(range);
  }
  const RegisterSet& under_any_exec() {
    whole.add(std::exchange(active, {}));
    return whole;
  }
};

/// Whether each active lane reads only its own elements, and writes all of its own.
bool works_by_lane(const Step& step) {
  const Semantics& semantics = *step.semantics;
  if (semantics.run == run_lanes)
    return step.instruction->encoding != isa::Encoding::dpp && !semantics.lane.keeps_other_half;
  return step.instruction->unit() == Unit::vmem && semantics.memory.bytes != 0;
}

/// The SGPR pairs, EXEC among them, that are sure to hold every lane of the wave.
using FullMasks = std::bitset<isa::kExec + 1>;

void follow_masks(const Instruction& instruction, const isa::RegisterUse& use, FullMasks& full) {
  const auto is_full = [&](const Operand& mask) {
    return mask.is_reg() ? mask.value <= isa::kExec && full[mask.value] : mask == Operand(-1);
  };
  bool result = false;
  bool exec = false;
  if (instruction.unit() == Unit::salu && instruction.operand[0].count == 2) {
    if (instruction.is(Arithmetic::move)) result = is_full(instruction.operand[1]);
    if (instruction.is(Arithmetic::bit_or))
      result = is_full(instruction.operand[1]) || is_full(instruction.operand[2]);
    if (instruction.is(Arithmetic::or_save_exec) || instruction.is(Arithmetic::other_save_exec))
      result = full[isa::kExec];
    if (instruction.is(Arithmetic::or_save_exec)) exec = result || is_full(instruction.operand[1]);
  }
  for (const RegRange range : use.writes) {
    for (int reg = std::max(range.first - 1, 0); reg < std::min(range.end(), isa::kExec + 1); ++reg)
      full[reg] = false;
  }
  if (result && instruction.operand[0].value <= isa::kExec) full[instruction.operand[0].value] = true;
  if (exec) full[isa::kExec] = true;
}

bool is_narrow_global(const Step& step) {
  const int bytes = step.semantics->memory.bytes;
  return bytes != 0 && bytes <= kWidestIndex && step.instruction->unit() != Unit::lds &&
         !step.instruction->has(Trait::scratch) && !step.semantics->memory.is_float_atomic();
}

/// What a sweep needs for its own sake, beside branches.
enum class Seeds : std::uint8_t { loops_only, branches, global_addresses, all_addresses, lane_masks };

class Slicer {
 public:
  Slicer(const isa::Program& program, const isa::ControlFlow& flow)
      : program_(program), flow_(flow), live_in_(flow.blocks.size()), stale_(flow.blocks.size(), true) {
    const auto& code = program.instructions;
    slice_.needed.resize(code.size());
    slice_.forgets.resize(code.size());
    slice_.steps.reserve(code.size());
    uses_.reserve(code.size());
    slice_.buffers_may_spill = !isa::feature::kArchitectedFlatScratch.on(program.target) &&
                               program.descriptor && program.descriptor->scratch_bytes > 0;
    for (const Instruction& instruction : code) {
      const Semantics& semantics = semantics_of(*instruction.opcode);
      slice_.steps.push_back({nullptr, &instruction, &semantics, static_cast<std::int32_t>(uses_.size()),
                              operand_roles(instruction, semantics.memory)});
      slice_.steps.back().has_footprint = instruction.unit() == Unit::vmem;
      uses_.push_back(isa::register_use(instruction));
      slice_.indexes_registers = slice_.indexes_registers || instruction.has(Trait::starts_gpr_indexing);
    }
    find_full_exec();
  }

  Slice run(Stores stores, bool with_parts) {
    slice_.stores = stores;
    slice_.keeps_lds = slice_.keeps_flags = stores == Stores::signals;
    do {
      while (sweep(slice_.needed, Seeds::all_addresses)) {
      }
    } while (need_stores());
    if (stores == Stores::signals) need_lane_masks();
    const std::vector<RegisterSet> live_in = live_in_;
    for (const int outer : {0, 1}) slice_.needed_to_fast_forward[outer] = slice_loops(live_in, outer == 1);
    if (with_parts) {
      slice_.paths = slice_part(Seeds::branches);
      slice_.addresses = slice_part(Seeds::global_addresses);
    }
    slice_.uses = std::move(uses_);
    return std::move(slice_);
  }

 private:
  /// A vector write hides the register's earlier value only while EXEC is full.
  void find_full_exec() {
    slice_.replaces.resize(uses_.size());
    std::vector<FullMasks> at_start(flow_.blocks.size(), ~FullMasks());
    for (std::size_t block = 0; block < at_start.size(); ++block) {
      if (flow_.blocks[block].predecessors.empty()) at_start[block].reset();
    }
    at_start[flow_.block_of[program_.entry]] = FullMasks().set(isa::kExec);
    std::vector<char> stale(flow_.blocks.size(), true);
    while (std::ranges::count(stale, true) > 0) {
      for (const int block : flow_.order) {
        if (!std::exchange(stale[block], false)) continue;
        FullMasks full = at_start[block];
        for (int i = flow_.blocks[block].begin; i < flow_.blocks[block].end; ++i) {
          slice_.replaces[i] = full[isa::kExec] && program_.instructions[i].encoding != isa::Encoding::dpp &&
                               !slice_.steps[i].semantics->lane.keeps_other_half;
          follow_masks(program_.instructions[i], uses_[i], full);
        }
        for (const int next : flow_.blocks[block].successors) {
          // The code before the entry only loads the arguments that the hardware did not preload.
          if (flow_.blocks[next].begin == program_.entry && flow_.blocks[block].begin < program_.entry)
            continue;
          if ((at_start[next] & ~full).any()) stale[next] = true;
          at_start[next] &= full;
        }
      }
    }
  }

  /// A check also wants to know which lanes run each instruction, and which source each v_cndmask or
  /// ds_bpermute takes, where integers decide that. This makes no flag and needs no store.
  void need_lane_masks() {
    for (const Step& step : slice_.steps) {
      const bool on_floats = step.semantics->lane.source[0] >= LaneType::f16;
      slice_.forgets[step.index] = on_floats && !slice_.needed[step.index] ? 1 : 0;
    }
    std::ranges::fill(stale_, true);
    while (sweep(slice_.needed, Seeds::lane_masks)) {
    }
  }

  /// Marks the instructions that are needed to go round the innermost loops, or else the outer ones, and to
  /// leave their live registers right.
  std::vector<char> slice_loops(const std::vector<RegisterSet>& live_in, bool outer) {
    std::vector<char> holds_loop(flow_.loops.size());
    for (const isa::Loop& loop : flow_.loops) {
      if (loop.parent >= 0) holds_loop[loop.parent] = 1;
    }
    std::ranges::fill(live_in_, RegisterSet());
    for (std::size_t loop = 0; loop < holds_loop.size(); ++loop) {
      if ((holds_loop[loop] != 0) != outer) continue;
      const int header = flow_.block_of[flow_.loops[loop].header];
      live_in_[header] = live_in[header];
      for (const int block : flow_.loops[loop].blocks) stale_[block] = 1;
    }
    const std::vector<char> inside = stale_;
    std::vector<char> needed(uses_.size());
    while (sweep(needed, Seeds::loops_only))
      std::ranges::transform(stale_, inside, stale_.begin(), std::bit_and{});
    return needed;
  }

  SlicePart slice_part(Seeds seeds) {
    SlicePart part;
    for (const Step& step : slice_.steps) part.needed.push_back(step.flag ? 1 : 0);
    std::ranges::fill(live_in_, RegisterSet());
    live_at_any_entry_ = {};
    std::ranges::fill(stale_, true);
    do {
      while (sweep(part.needed, seeds)) {
      }
    } while (need_kept_stores(part));
    for (const isa::Loop& loop : flow_.loops) {
      auto& live = part.live.emplace_back();
      for (isa::Reg reg = 0; reg < isa::kRegCount; ++reg)
        live[reg] = live_in_[flow_.block_of[loop.header]].meets({reg, 1});
    }
    return part;
  }

  /// A part that reads back any memory needs every store of the whole slice. Returns whether it grew.
  bool need_kept_stores(SlicePart& part) {
    bool reads_back = false;
    for (const Step& step : slice_.steps) {
      if (!part.needed[step.index] || step.roles.result < 0 || step.flag) continue;
      part.reads_lds |= reaches_lds(step);
      reads_back |= part.reads_lds || reaches_scratch(step) || slice_.stores == Stores::all;
    }
    bool grew = false;
    for (const Step& step : slice_.steps) {
      if (reads_back && slice_.needed[step.index] && stores_data(step)) grew |= need(part.needed, step);
    }
    return grew;
  }

  /// Returns whether the step was not needed before.
  bool need(std::vector<char>& needed, const Step& step) {
    if (std::exchange(needed[step.index], true)) return false;
    stale_[flow_.block_of[step.index]] = true;
    return true;
  }

  /// One pass over the stale blocks. Returns whether anything became live.
  bool sweep(std::vector<char>& needed, Seeds seeds) {
    const bool everywhere = seeds != Seeds::loops_only;
    bool changed = false;
    for (const int block : std::views::reverse(flow_.order)) {
      const isa::Block& range = flow_.blocks[block];
      const bool indirect = jumps_anywhere(range.end - 1);
      if (!std::exchange(stale_[block], false) && !(indirect && everywhere)) continue;
      if (!everywhere && flow_.loop_of[block] < 0) continue;
      Liveness live{indirect ? live_at_any_entry_ : RegisterSet()};
      for (const int next : range.successors) live.whole.add(live_in_[next]);
      for (int i = range.end - 1; i >= range.begin; --i) {
        step_back(i, live, needed[i]);
        const bool global = program_.instructions[i].unit() != Unit::lds;
        if (seeds >= (global ? Seeds::global_addresses : Seeds::all_addresses))
          need_address(slice_.steps[i], live);
        if (seeds == Seeds::lane_masks) need_masks(program_.instructions[i], live);
      }
      if (!live_in_[block].add(live.under_any_exec())) continue;
      changed = true;
      for (const int previous : range.predecessors) stale_[previous] = true;
      if (range.predecessors.empty() ||
          (range.begin > 0 && program_.instructions[range.begin - 1].has(Trait::call))) {
        live_at_any_entry_.add(live.whole);
      }
    }
    return changed;
  }

  bool jumps_anywhere(int index) const {
    const Instruction& instruction = program_.instructions[index];
    return instruction.unit() == Unit::branch && instruction.target == Instruction::kNoTarget;
  }

  bool has_effect_beyond_registers(const Instruction& instruction) const {
    if (instruction.unit() == Unit::branch) return true;
    if (instruction.unit() == Unit::salu && instruction.has(Trait::reads_m0)) return true;
    return slice_.indexes_registers && !instruction.has(Trait::wait) &&
           (instruction.results() > 0 || !counts_as_memory(instruction.unit()));
  }

  void step_back(int index, Liveness& live, char& needed) {
    const Step& step = slice_.steps[index];
    const Instruction& instruction = *step.instruction;
    const isa::RegisterUse& use = uses_[index];

    if (std::ranges::any_of(use.writes,
                            [](RegRange range) { return range.overlaps(isa::kExecPair.range()); }))
      live.under_any_exec();
    needed = needed || has_effect_beyond_registers(instruction) ||
             std::ranges::any_of(use.writes, [&](RegRange range) { return live.meets(range); });
    if (!needed) return;

    const bool by_lane = works_by_lane(step) && !slice_.indexes_registers;
    for (const RegRange range : use.writes) {
      const bool replaces = range.first < isa::kFirstVgpr || slice_.replaces[index];
      if (replaces) live.whole.remove(range);
      if (replaces || by_lane) live.active.remove(range);
    }
    // What the matrix core computes is unknown anyway.
    if (instruction.unit() == Unit::mfma || slice_.forgets[index]) return;
    for (const RegRange range : use.reads) live.add(range, by_lane);
    const bool indexes_scalars = instruction.unit() == Unit::salu && instruction.has(Trait::reads_m0) &&
                                 !instruction.has(Trait::writes_m0);
    for (isa::Reg reg = 0; indexes_scalars && reg < isa::kSgprCount; ++reg) live.whole.add({reg, 1});
  }

  static void need_address(const Step& step, Liveness& live) {
    if (step.semantics->memory.bytes == 0) return;
    for (const int role : {step.roles.address, step.roles.base, step.roles.offset}) {
      if (role >= 0 && step.operand(role).is_reg()) live.add(step.operand(role).range(), true);
    }
    live.whole.add(isa::kExecPair.range());
    if (step.instruction->loads_to_lds() || step.semantics->memory.adds_lane) live.whole.add({isa::kM0, 1});
  }

  static void need_masks(const Instruction& instruction, Liveness& live) {
    if (instruction.unit() == Unit::valu || instruction.unit() == Unit::lds)
      live.whole.add(isa::kExecPair.range());
    if (isa::flow_of(*instruction.opcode) == isa::Flow::selects && instruction.operand[3].is_reg())
      live.whole.add(instruction.operand[3].range());
    if (isa::flow_of(*instruction.opcode) == isa::Flow::pulls) live.whole.add(instruction.operand[1].range());
  }

  bool reaches_lds(const Step& step) const {
    const int bytes = step.semantics->memory.bytes;
    return (step.instruction->unit() == Unit::lds || step.instruction->has(Trait::flat)) && bytes != 0 &&
           (bytes <= kWidestIndex || slice_.stores == Stores::all);
  }

  bool stores_data(const Step& step) const {
    return step.roles.data >= 0 || (slice_.stores == Stores::all && step.instruction->loads_to_lds());
  }

  bool reaches_scratch(const Step& step) const {
    const Instruction& instruction = *step.instruction;
    return instruction.has(Trait::scratch) || instruction.has(Trait::flat) ||
           (slice_.buffers_may_spill && instruction.unit() == Unit::vmem && instruction.has(Trait::buffer));
  }

  /// A flag is raised by an atomic, or by a store of a plain number; results are stored in other ways.
  bool raises_flag(const Step& step, const Instruction* producer) const {
    const Instruction& instruction = *step.instruction;
    if (!is_narrow_global(step)) return false;
    if (instruction.has(Trait::atomic) || instruction.unit() == Unit::smem) return true;
    if (producer == nullptr) return false;
    const bool moves = producer->is(Arithmetic::move);
    if (moves && !producer->operand[1].is_vector_reg()) return true;
    return has_device_scope(instruction, program_.target) &&
           (producer->is(Arithmetic::add) || (moves && producer->operand[0].count == 1));
  }

  /// Returns whether the slice grew.
  bool need_stores() {
    for (Step& step : slice_.steps) {
      if (!slice_.needed[step.index] || step.roles.result < 0) continue;
      const Instruction& instruction = *step.instruction;
      step.flag = is_narrow_global(step) &&
                  (instruction.has(Trait::atomic) || has_device_scope(instruction, program_.target));
      slice_.reads_flags |= step.flag;
      slice_.keeps_flags |= step.flag;
      slice_.keeps_lds |= reaches_lds(step);
      slice_.keeps_scratch |= reaches_scratch(step);
    }
    const bool keeps_all = slice_.stores == Stores::all;
    if (!slice_.keeps_flags && !slice_.keeps_lds && !slice_.keeps_scratch && !keeps_all) return false;

    bool grew = false;
    std::array<const Instruction*, isa::kRegCount> producers{};
    for (Step& step : slice_.steps) {
      if (step.roles.data >= 0)
        step.flag |= slice_.keeps_flags && raises_flag(step, producers[step.operand(step.roles.data).value]);
      const bool kept = keeps_all || step.flag || (slice_.keeps_lds && reaches_lds(step)) ||
                        (slice_.keeps_scratch && reaches_scratch(step));
      if (kept && stores_data(step)) grew |= need(slice_.needed, step);
      for (const RegRange range : uses_[step.index].writes) {
        std::fill_n(producers.begin() + range.first, range.count, step.instruction);
      }
    }
    return grew;
  }

  const isa::Program& program_;
  const isa::ControlFlow& flow_;
  Slice slice_;
  std::vector<isa::RegisterUse> uses_;
  std::vector<RegisterSet> live_in_;
  RegisterSet live_at_any_entry_;  ///< of the blocks that a jump through a register may reach
  std::vector<char> stale_;
};

}  // namespace

bool Slice::loads_nothing_kept(const Step& step) const {
  return step.roles.result >= 0 && step.roles.data < 0 && step.instruction->unit() == Unit::lds &&
         step.semantics->memory.bytes > kWidestIndex && stores != Stores::all;
}

bool Slice::loads_from_buffer(const Step& step) const {
  const Instruction& instruction = *step.instruction;
  if (step.roles.result < 0 || step.roles.data >= 0 || step.flag || instruction.unit() != Unit::vmem)
    return false;
  return instruction.has(Trait::buffer)
             ? !buffers_may_spill
             : step.semantics->memory.bytes > kWidestIndex && instruction.has(Trait::global);
}

Slice slice_program(const isa::Program& program, const isa::ControlFlow& flow, Stores stores,
                    bool with_parts) {
  return Slicer(program, flow).run(stores, with_parts);
}

}  // namespace wavesim::sim
