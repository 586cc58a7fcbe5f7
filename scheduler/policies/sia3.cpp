// Tensile's ScheduleIterAlg 3 (TensileLite, Components/SIA.py) gives every instruction an MFMA slot by
// formula. It plans backwards: the next pass's LDS reads end the loop, the barrier precedes them, and the LDS
// writes with their global reads fill the window before that. This follows its cost model, right or wrong,
// because its job is to predict the libraries' kernels. It departs in one thing: a rate too low for the
// window is raised and reported, where Tensile piles the rest into the last slot.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "isa/tables/features.h"
#include "isa/tables/mfma.h"
#include "models/instruction_cost.h"
#include "scheduler/policies/policies.h"
#include "scheduler/policies/sub_iterations.h"
#include "scheduler/policies/target_slots.h"
#include "scheduler/split_writes.h"
#include "support/integers.h"

namespace wavesim::scheduler {

namespace {

// Tensile counts time in quads of four cycles, and rates in hundredths of an instruction for each MFMA.
constexpr int kWhole = 100;
constexpr int kReturnQuadsPerDword = 10;
constexpr int kLdsQueueEntries = 16;
constexpr int kIncrementInstructions = 18;
constexpr int kWrite128Quads = 5, kWrite64Quads = 3, kWrite32Quads = 2;  ///< the time to issue each
constexpr int kSplitWriteQuads = 27;  ///< what a dword write with its bank conflicts takes

/// The order within a slot. Tensile's slot n ends with the MFMA of index n, so it follows the n-th.
constexpr double kRead = 0.1, kScalar = 0.2, kFreeBarrier = 0.3, kWrite = 0.4, kLoad = 0.5,
                 kFullBarrier = 0.6, kNextRead = 0.7, kPack = 0.8, kMfma = 0.9;

struct MfmaQuads {
  int length = 4;
  int room = 1;  ///< for other instructions
  int rows = 16;
};

MfmaQuads mfma_quads(const Graph& graph, isa::Target target) {
  if (graph.first_mfma() == nullptr) return {};
  const isa::Mfma& mfma = isa::mfma_of(*graph.first_mfma(), target);
  // On gfx950 TensileLite plans 16-bit MFMAs as if they took twice as long (rocm-libraries PR 2997).
  const int widest_fast = isa::feature::kDoubleKMfmas.on(target) ? 8 : 16;
  if (isa::feature::kDoubleRateXdl.on(target) && mfma.blocks == 1 && isa::bits(mfma.a_type) <= widest_fast) {
    return {mfma.m / 4, mfma.m / 4 - 2, mfma.m};
  }
  return {mfma.m / 2, std::max(mfma.m / 2 - 3, 0), mfma.m};
}

int read_dwords(const Operation& read) { return models::lane_dwords(read.copies[0].back().instruction); }

/// Deals LDS reads into slots as their issue cost and the wave's share of the LDS queue allow.
class ReadDealer {
 public:
  ReadDealer(MfmaQuads mfma, int waves)
      : mfma_(mfma), depth_(ceil_div(kLdsQueueEntries, waves)), room_(mfma.room) {}

  int deal(const Operation& read, int earliest) {
    const bool wide = read_dwords(read) >= 4;
    const int cost = static_cast<int>(read.copies[0].size()) * (wide ? 4 : 2);
    if (room_ < cost && room_ < mfma_.room) earliest = std::max(earliest, slot_ + 1);
    if (wide && std::ssize(queue_) == depth_) {
      const int quads = std::max(4 * kReturnQuadsPerDword - depth_ * mfma_.length, 0);
      earliest = std::max(earliest, queue_.front() + ceil_div(quads, mfma_.length));
      queue_.pop_front();
    }
    if (earliest > slot_) room_ = mfma_.room;
    slot_ = std::max(slot_, earliest);
    room_ -= cost;
    if (wide) queue_.push_back(slot_);
    return slot_;
  }

  /// The slot by which all reads have issued, and the quads left in it.
  int end() const { return slot_ + (room_ < 0 ? 1 : 0); }
  int room() const { return std::max(room_, 0); }

 private:
  MfmaQuads mfma_;
  int depth_;
  int slot_ = 0;
  int room_;
  std::deque<int> queue_;
};

/// The length of Tensile's list for `items` instructions, in hundredths, padded so that the last one's global
/// read gets a slot.
int padded_length(int items, int rate) {
  const int length = (items - 1) * kWhole + 1;
  return length + rate - length % rate + rate % kWhole;
}

/// The rate that spreads `items` over `slots`. The padding depends on the rate, so Tensile iterates.
int spreading_rate(int items, int slots) {
  int rate = kWhole;
  for (int round = 0; round < 10; ++round) rate = ceil_div(padded_length(items, rate), slots);
  return rate;
}

int hundredths(double rate) { return std::max(static_cast<int>(std::ceil(rate * kWhole - 1e-9)), 1); }

class Planner {
 public:
  Planner(const PolicyInput& input, const Options& options, std::vector<std::string>& warnings)
      : graph_(input.graph),
        options_(options),
        warnings_(warnings),
        waves_(input.waves),
        steps_(graph_),
        targets_(graph_),
        mfma_(mfma_quads(graph_, input.device.target())),
        paired_(graph_.stages() > 2) {}

  Order plan() && {
    for (int i = 0; i < steps_.mfmas(); ++i) targets_.set(graph_.of(Role::mfma)[i], i + kMfma);
    place_current_reads();
    place_next_reads();
    if (graph_.stages() == 1) {
      targets_.set(graph_.of(Role::global_read), -1 + kRead);
    } else {
      if (!paired_) place_loads_first();
      place_writes();
    }
    place_scalars();
    place_packs();
    return std::move(targets_).arrange();
  }

 private:
  int slots_for(int quads) const { return ceil_div(std::max(quads, 0), mfma_.length); }
  int scalars_per_slot() const { return std::max(ceil_div(mfma_.room, 2), 1); }

  /// Targets the reads at `slots`, or spreads them evenly up to slot `last` if they would pass it.
  void place_reads(std::span<const int> reads, const std::vector<int>& slots, int last, double order) {
    for (std::size_t i = 0; i < reads.size(); ++i) {
      const int first = std::min(slots.front(), last);
      const int even = first + static_cast<int>(i * (last - first + 1) / reads.size());
      targets_.set(reads[i], (slots.back() > last ? even : slots[i]) + order);
    }
  }

  /// Reads start with the first sub-iteration in which their registers are free.
  void place_current_reads() {
    ReadDealer dealer(mfma_, waves_);
    for (int k = 0; k < steps_.turn(); ++k) {
      const std::span<const int> reads = steps_.reads_in(k);
      if (reads.empty()) continue;
      int free = 0;
      for (const int read : reads) {
        const int last_user = static_cast<int>(targets_.earliest(read));
        if (last_user >= 0) free = std::max(free, std::min(steps_.containing(last_user) + 1, k));
      }
      std::vector<int> slots;
      for (const int read : reads)
        slots.push_back(dealer.deal(graph_.operation(read), std::max(steps_.start(free), 1)));
      place_reads(reads, slots, steps_.start(k + 1) - 1, kRead);
      reads_possible_ = std::max(reads_possible_, steps_.start(free));
      if (steps_.lead() == 0) place_reads_a_row_ahead(k);
      const int returned = read_dwords(graph_.operation(reads.back())) * kReturnQuadsPerDword - dealer.room();
      reads_done_ = std::min(dealer.end(), steps_.start(k + 1)) + slots_for(returned);
    }
  }

  /// Without prefetch, a read issues in its own sub-iteration, one row of MFMAs before its first use;
  /// those that are to be packed, all at its start.
  void place_reads_a_row_ahead(int k) {
    const int row = static_cast<int>(std::sqrt(steps_.start(k + 1) - steps_.start(k)));
    for (const int read : steps_.reads_in(k)) {
      const int slot = is_packed(read) ? 0 : steps_.first_use(read) - row;
      targets_.set(read, std::max(slot, steps_.start(k)) + kRead);
    }
  }

  /// The slots that the reads take to issue and return. Those after the second operand's first need not have
  /// returned, unless they are to be packed.
  int slots_to_prefetch(std::span<const int> reads) const {
    ReadDealer dealer(mfma_, waves_);
    const auto regions = [&](int read) { return graph_.operation(read).copies[0].back().regions; };
    auto trailing = std::ranges::count(reads, regions(reads.back()), regions) - 1;
    if (trailing + 1 == std::ssize(reads) || is_packed(reads.back())) trailing = 0;
    int awaited_end = 1;
    int awaited_room = 0;
    for (int i = 0; i < std::ssize(reads); ++i) {
      dealer.deal(graph_.operation(reads[i]), 1);
      if (i >= std::ssize(reads) - trailing) continue;
      awaited_end = dealer.end();
      awaited_room = dealer.room();
    }
    int quads = read_dwords(graph_.operation(reads.back())) * kReturnQuadsPerDword;
    if (trailing > 0) quads = std::min(quads, (dealer.end() - awaited_end) * mfma_.length);
    return dealer.end() + slots_for(quads - awaited_room - mfma_.length);
  }

  bool is_packed(int read) const {
    return std::ranges::any_of(graph_.successors(read), [&](const Edge& edge) {
      return edge.kind == Edge::Kind::value && graph_.is(edge.to, Role::vector);
    });
  }

  void place_next_reads() {
    const int turn = steps_.turn();
    barrier_ = steps_.mfmas();
    if (turn == steps_.count() || steps_.reads_in(turn).empty()) return;
    const int size = steps_.start(turn + 1) - steps_.start(turn);
    barrier_ = steps_.start(turn + 1) - std::min(slots_to_prefetch(steps_.reads_in(turn)), size - 1) - 1;
    targets_.set_fences(true, barrier_ + kFullBarrier);
    ReadDealer dealer(mfma_, waves_);
    for (int k = turn; k < steps_.count(); ++k) {
      std::vector<int> slots;
      for (const int read : steps_.reads_in(k)) {
        slots.push_back(dealer.deal(graph_.operation(read), std::max(barrier_ + 1, steps_.start(k))));
      }
      place_reads(steps_.reads_in(k), slots, steps_.start(k + 1) - 1, kNextRead);
    }
  }

  /// The last slot for a write. If each global read follows its write by a slot, that one gets a slot more.
  int last_write_slot(bool offset_loads) const {
    if (steps_.lead() == 0) return std::max(steps_.mfmas() - 1, 0);
    if (graph_.of(Role::lds_write).empty()) return std::max(barrier_, 0);
    return std::max(barrier_ - (mfma_.rows == 32 ? 2 : 3) + (offset_loads ? 1 : 0), 0);
  }

  void report(std::string_view option, int rate, int needed, int items, int first, int last) {
    warnings_.push_back(
        fmt::format("schedule.{}: at {:.2f}, {} instructions overflow slots {} to {}; using {:.2f}", option,
                    rate / double{kWhole}, items, first, last, needed / double{kWhole}));
  }

  /// With one iteration of prefetch, global reads open the loop.
  void place_loads_first() {
    const std::span<const int> loads = graph_.of(Role::global_read);
    const int count = static_cast<int>(loads.size());
    const int last = last_write_slot(false);
    const int needed = ceil_div(count * kWhole, last + 1);
    int rate = hundredths(options_.global_reads_per_mfma.value_or(1));
    if (rate < needed && options_.global_reads_per_mfma)
      report("global_reads_per_mfma", rate, needed, count, 0, last);
    rate = std::max(rate, needed);
    for (int i = 0; i < count; ++i) {
      const int slot = i * kWhole / rate;
      targets_.set(loads[i], slot + kScalar);
    }
    loads_done_ = std::max(ceil_div(count * kWhole, rate) - 1, 0);
  }

  bool has_one_buffer() const {
    return std::ranges::any_of(graph_.handovers(),
                               [](const Handover& h) { return !h.fills && h.distance == 0; });
  }

  int write_rate(int items) {
    const int last = last_write_slot(false);
    const int first = std::min(
        has_one_buffer() ? reads_done_ : 1 + ceil_div(kIncrementInstructions, scalars_per_slot()), last);
    const int needed = spreading_rate(items, last - first + 1);
    int rate = needed;
    if (options_.local_writes_per_mfma) {
      rate = hundredths(*options_.local_writes_per_mfma);
      if (rate < needed) report("local_writes_per_mfma", rate, needed, items, first, last);
      rate = std::max(rate, needed);
    } else if (!paired_) {
      rate = has_one_buffer() ? std::max(rate, kWhole) : kWhole;
    }
    return rate;
  }

  /// Whether a global read lands in registers that only an LDS write, or its preparation, reads.
  bool is_staged(int load) const {
    const auto feeds_other = [&](const Edge& edge) {
      return edge.kind == Edge::Kind::value && !graph_.is(edge.to, Role::mfma);
    };
    return std::ranges::any_of(graph_.successors(load), feeds_other) && !steps_.feeds_mfma(load);
  }

  /// With one buffer, the reads that have not issued by the barrier's slot are forced into it.
  void free_buffer(int slot) {
    if (has_one_buffer()) {
      slot = std::max(slot, reads_possible_);
      for (int k = 0; k < steps_.turn(); ++k) {
        for (const int read : steps_.reads_in(k)) targets_.hasten(read, slot + kRead);
      }
    }
    targets_.set_fences(false, slot + kFreeBarrier);
  }

  /// Each item of the list is one global read with the writes that it fills. With two iterations of prefetch
  /// the read follows those writes, and direct loads, which have none, go first as empty items.
  void place_writes() {
    std::vector<int> loads(graph_.of(Role::global_read).begin(), graph_.of(Role::global_read).end());
    const auto staged = std::ranges::stable_partition(loads, [&](int load) { return !is_staged(load); });
    const std::span<const int> writes = graph_.of(Role::lds_write);
    const int filled = writes.empty() ? 0 : std::max(static_cast<int>(staged.size()), 1);
    const int empty = paired_ ? static_cast<int>(staged.begin() - loads.begin()) : 0;
    const int items = empty + filled;
    if (items == 0) return;

    const int rate = write_rate(items);
    const int last = last_write_slot(paired_ && rate % kWhole != 0);
    const int slots = std::max(ceil_div(padded_length(items, rate) - 1, rate), 1);
    const int not_before = has_one_buffer() ? reads_possible_ : 0;
    const int first = std::max({last - slots + 1, std::min(loads_done_, last), not_before});
    const auto slot_at = [&](int position) {
      return std::min(first + position / rate, std::max(first, last));
    };

    free_buffer(std::max(first - 1, 0));
    for (int i = 0; i < std::ssize(writes); ++i) {
      const int slot = slot_at((empty + i * filled / static_cast<int>(writes.size())) * kWhole);
      targets_.set(writes[i], slot + kWrite);
      if (std::ssize(writes) == filled) targets_.split(writes[i], parts_for(writes[i], slot, rate));
    }
    for (int i = 0; paired_ && i < std::ssize(loads); ++i) {
      const int follows = static_cast<int>(targets_.earliest(loads[i])) + (rate < kWhole ? 1 : 0);
      const int slot = std::max(slot_at(i * kWhole + rate % kWhole), i < empty ? 0 : std::min(follows, last));
      targets_.set(loads[i], slot + kLoad);
    }
  }

  /// Unless the options decide, a write is split if only its parts fit under an MFMA.
  int parts_for(int write, int slot, int rate) const {
    const bool asked = options_.split_local_writes.has_value();
    if (!options_.split_local_writes.value_or(true) || most_parts(graph_.operation(write)) < 4) return 1;
    const int spare = mfma_.length - 1;
    if (!asked && (spare > kWrite128Quads || spare <= kWrite32Quads ||
                   kWhole / rate * mfma_.length <= kSplitWriteQuads))
      return 1;
    const int parts = spare > kWrite64Quads || (asked && 4 * rate >= kWhole) ? 2 : 4;
    const int settle = asked ? 0 : slots_for(kSplitWriteQuads);
    return rate * parts < kWhole && slot + parts - 1 + settle < barrier_ ? parts : 1;
  }

  void place_scalars() {
    int slot = paired_ ? 1 : 0;
    int used = 0;
    for (const int scalar : graph_.sequence()) {
      if (!graph_.is(scalar, Role::scalar)) continue;
      const bool after_loads = targets_.earliest(scalar) >= slot + 1;
      if (after_loads || used >= scalars_per_slot()) {
        slot = std::max(slot + 1, static_cast<int>(targets_.earliest(scalar)) + 1);
        used = 0;
      }
      targets_.set(scalar, slot + kScalar);
      used += static_cast<int>(graph_.operation(scalar).copies[0].size());
    }
  }

  /// Packs run in the sub-iteration that uses them: before each MFMA, what one A and one B fragment take, and
  /// two more before the first. Those that were prefetched with their reads can only close the pass.
  void place_packs() {
    std::vector<std::vector<int>> packs(steps_.count() + 1);
    for (const int pack : graph_.of(Role::vector)) {
      if (!steps_.feeds_mfma(pack)) continue;
      packs[std::min(steps_.containing(steps_.first_use(pack)), steps_.count())].push_back(pack);
    }
    for (int k = 0; k <= steps_.count(); ++k) {
      if (packs[k].empty()) continue;
      std::ranges::stable_sort(packs[k], {}, [&](int pack) { return steps_.first_use(pack); });
      const auto first_fragments = std::ranges::count(packs[k], steps_.first_use(packs[k][0]),
                                                      [&](int pack) { return steps_.first_use(pack); });
      const int per_slot = static_cast<int>(first_fragments);
      const int count = static_cast<int>(packs[k].size());
      const int first = steps_.start(k) - (k < steps_.count() ? 0 : ceil_div(count, per_slot) - 1);
      for (int i = 0; i < count; ++i) {
        const int later = std::max(i - 2, 0) / per_slot;
        targets_.set(packs[k][i], first + later + kPack);
      }
    }
  }

  const Graph& graph_;
  const Options& options_;
  std::vector<std::string>& warnings_;
  int waves_;
  SubIterations steps_;
  TargetSlots targets_;
  MfmaQuads mfma_;
  bool paired_;             ///< two or more iterations of global prefetch
  int reads_done_ = 0;      ///< the slot by which this pass's reads have returned
  int reads_possible_ = 0;  ///< the slot by which the registers of all of them are free
  int loads_done_ = 0;
  int barrier_ = 0;  ///< the slot of the barrier before the next pass's reads
};

}  // namespace

Order sia3(const PolicyInput& input, const Options& options, std::vector<std::string>& warnings) {
  return Planner(input, options, warnings).plan();
}

}  // namespace wavesim::scheduler
