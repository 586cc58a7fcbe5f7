#include "isa/analysis/counters.h"

#include <algorithm>
#include <tuple>

#include "isa/analysis/dataflow.h"

namespace wavesim::isa {
namespace {

enum Counter : std::uint8_t { kVm, kLgkm };
constexpr std::array kLargest = {WaitCounts::kMaxVm, WaitCounts::kMaxLgkm};

/// A memory instruction that may not have returned.
struct Pending {
  int instruction;
  int stamp;  ///< its counter's `issued` just after it
  Tags tags;
  RegRange registers;
  Counter counter;
  bool ordered;

  auto key() const { return std::pair(instruction, counter); }
};

/// A quick test for whether any pending destination is among some registers.
class RegisterSet {
 public:
  void add(RegRange range) {
    const auto [word, low, high] = bits_of(range);
    words_[word] |= low;
    words_[word + 1] |= high;
  }
  bool meets(RegRange range) const {
    const auto [word, low, high] = bits_of(range);
    return ((words_[word] & low) | (words_[word + 1] & high)) != 0;
  }

 private:
  static std::tuple<int, std::uint64_t, std::uint64_t> bits_of(RegRange range) {
    const std::uint64_t ones = (std::uint64_t{1} << range.count) - 1;
    const int shift = range.first % 64;
    return {range.first / 64, ones << shift, ones >> 1 >> (63 - shift)};
  }

  std::array<std::uint64_t, kRegCount / 64 + 1> words_{};
};

/// What may be in flight at one point of the program, on any path to it.
class InFlight {
 public:
  /// Returns what `instruction` must wait for. The producer is -1 if it need not wait.
  MissingWait needed_by(const Instruction& instruction, Tags tags) const {
    MissingWait need{.producer = -1};
    if (pending_.empty()) return need;
    int youngest = INT32_MAX;
    const auto require = [&](const Pending& pending, RegRange registers) {
      int& count = pending.counter == kVm ? need.counts.vm : need.counts.lgkm;
      count = std::min({count, age(pending), kLargest[pending.counter] - 1});
      if (age(pending) < youngest)
        std::tie(youngest, need.producer, need.registers) =
            std::tuple(age(pending), pending.instruction, registers);
    };
    const auto touch = [&](RegRange registers, bool is_result) {
      if (!busy_.meets(registers)) return;
      for (const Pending& pending : pending_) {
        if (pending.registers.overlaps(registers) && !(is_result && returns_after(instruction, pending)))
          require(pending, pending.registers);
      }
    };
    if (instruction.has(Trait::barrier)) {
      for (const Pending& pending : pending_) {
        if ((pending.tags & tags) != 0) require(pending, {});
      }
      return need;
    }
    const RegisterUse use = register_use(instruction);
    // A 16-bit load lists its destination first among its reads, but merges into it only when it returns.
    const bool merges = instruction.has(Trait::load) && instruction.has(Trait::reads_destination);
    for (int i = merges ? 1 : 0; i < use.reads.size; ++i) touch(use.reads.ranges[i], false);
    for (const RegRange registers : use.writes) touch(registers, true);
    return need;
  }

  void wait(WaitCounts counts, int slack) {
    const std::array limits = {counts.vm, counts.lgkm};
    const auto returned = [&](const Pending& pending) {
      return age(pending) >= limits[pending.counter] &&
             limits[pending.counter] <= kLargest[pending.counter] - slack;
    };
    if (std::erase_if(pending_, returned) == 0) return;
    busy_ = {};
    for (const Pending& pending : pending_) busy_.add(pending.registers);
  }

  void issue(const Instruction& instruction, int index, Tags tags) {
    const Unit unit = instruction.unit();
    if (unit != Unit::lds && unit != Unit::vmem && unit != Unit::smem) return;
    const RegRange registers = instruction.results() > 0 ? instruction.operand[0].range() : RegRange{};
    const bool ordered = is_ordered(instruction);
    if (ordered && busy_.meets(registers)) {
      std::erase_if(pending_, [&](const Pending& older) {
        return older.registers == registers && (older.tags & ~tags) == 0 && returns_after(instruction, older);
      });
    }
    const auto count_on = [&](Counter counter) {
      if (ordered) ++issued_[counter];
      if (registers.count > 0 || tags != 0)
        pending_.push_back({index, issued_[counter], tags, registers, counter, ordered});
    };
    count_on(unit == Unit::vmem ? kVm : kLgkm);
    if (instruction.has(Trait::flat)) count_on(kLgkm);
    busy_.add(registers);
  }

  /// Brings the state to the form that `merge` needs: nothing issued, and one sorted entry for each
  /// instruction.
  void settle() {
    for (Pending& pending : pending_) pending.stamp = -std::min(age(pending), kLargest[pending.counter]);
    issued_ = {};
    std::ranges::sort(pending_, youngest_first);
    keep_youngest();
  }

  bool merge(const InFlight& other) {
    std::vector<Pending> before(pending_.size() + other.pending_.size());
    std::ranges::merge(pending_, other.pending_, before.begin(), youngest_first);
    pending_.swap(before);
    keep_youngest();
    for (const Pending& pending : other.pending_) busy_.add(pending.registers);
    return !std::ranges::equal(pending_, before, {}, &Pending::stamp, &Pending::stamp);
  }

 private:
  static bool is_ordered(const Instruction& instruction) {
    return instruction.unit() != Unit::smem && !instruction.has(Trait::flat);
  }

  static bool returns_after(const Instruction& instruction, const Pending& pending) {
    return pending.ordered && is_ordered(instruction) &&
           instruction.unit() == (pending.counter == kVm ? Unit::vmem : Unit::lds);
  }

  static bool youngest_first(const Pending& a, const Pending& b) {
    return std::pair(a.key(), b.stamp) < std::pair(b.key(), a.stamp);
  }

  void keep_youngest() {
    pending_.erase(std::ranges::unique(pending_, {}, &Pending::key).begin(), pending_.end());
  }

  /// How many later instructions are sure to return after it.
  int age(const Pending& pending) const {
    return pending.ordered ? issued_[pending.counter] - pending.stamp : 0;
  }

  std::vector<Pending> pending_;
  std::array<int, 2> issued_{};
  RegisterSet busy_;
};

}  // namespace

WaitCounts both(WaitCounts a, WaitCounts b) {
  return {std::min(a.vm, b.vm), std::min(a.lgkm, b.lgkm), std::min(a.exp, b.exp)};
}

std::vector<MissingWait> find_missing_waits(const Program& program, const ControlFlow& flow, Margin margin,
                                            std::span<const Tags> tags) {
  const int slack = margin == Margin::safe ? 1 : 0;
  const auto run = [&](const Block& block, InFlight& in_flight) {
    std::vector<MissingWait> missing;
    for (int i = block.begin; i < block.end; ++i) {
      const Instruction& instruction = program.instructions[i];
      if (instruction.has(Trait::wait)) {
        in_flight.wait(WaitCounts::decode(instruction.operand[0].value), slack);
        continue;
      }
      const Tags own_tags = tags.empty() ? 0 : tags[i];
      // A suggested count is always below the largest, which would read as no wait at all.
      if (MissingWait need = in_flight.needed_by(instruction, own_tags); need.producer >= 0) {
        need.consumer = i;
        missing.push_back(need);
        in_flight.wait(need.counts, slack);
      }
      in_flight.issue(instruction, i, own_tags);
    }
    in_flight.settle();
    return missing;
  };
  return collect_forward<InFlight>(program, flow, run);
}

void insert_waits(Program& program, std::span<const Tags> tags) {
  const ControlFlow flow = control_flow(program);
  const Opcode& wait = *find_opcode("s_waitcnt");
  std::vector<Insertion> waits;
  for (const MissingWait& need : find_missing_waits(program, flow, Margin::safe, tags)) {
    const int previous = need.consumer - 1;
    if (previous >= 0 && flow.block_of[previous] == flow.block_of[need.consumer] &&
        program.instructions[previous].has(Trait::wait)) {
      Operand& field = program.instructions[previous].operand[0];
      field = both(WaitCounts::decode(field.value), need.counts).encode();
    } else {
      waits.push_back({need.consumer, Instruction(wait, {need.counts.encode()})});
    }
  }
  insert(program, waits);
}

}  // namespace wavesim::isa
