#include "sim/check/lds_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace wavesim::sim {
namespace {

using enum LdsTouch::Use;

constexpr auto kForget = [](const auto&) {};
constexpr std::size_t kMostWitnesses = 4096;
/// No load in the public thread traces returns sooner.
constexpr int kLeastLoadCycles = 80;

// These two are indexed by LdsTouch::Use.
constexpr std::array kVerbs = {"reads", "writes", "updates"};
constexpr std::array kNouns = {"read", "write", "update"};

/// Reads go together, and so do atomics.
bool are_rivals(LdsTouch::Use one, LdsTouch::Use other) { return one != other || one == kWrite; }

/// Two writes also meet if a guessed size lets one array run into the next, or if guessed data lets several
/// work-items through where real data singles one out. Neither explains two stores to one variable, nor a
/// load to LDS, whose place is fixed.
bool may_be_the_guess(const LdsTouch& first, const LdsTouch& second) {
  if (first.use != kWrite || second.use != kWrite || !(first.guessed || second.guessed)) return false;
  if (first.from_memory || second.from_memory) return false;
  return first.instruction == second.instruction || !first.has_one_address() || !second.has_one_address();
}

/// Visits the entry of each byte that is touched. The usual widths are constants, so that this is vectorised.
void for_each_user(auto* users, const LdsTouch& touch, const auto& visit) {
  const auto with_width = [&](auto bytes) {
    for_each_lane(touch.lanes, [&](int lane) {
      auto* const first = users + touch.address[lane];
      for (int byte = 0; byte < bytes; ++byte) visit(first[byte]);
    });
  };
  if (touch.bytes == 16) return with_width(std::integral_constant<int, 16>());
  if (touch.bytes == 8) return with_width(std::integral_constant<int, 8>());
  if (touch.bytes == 4) return with_width(std::integral_constant<int, 4>());
  with_width(touch.bytes);
}

/// The least time from the issue of an LDS instruction to the effect of a later access.
std::int64_t lead_of(const LdsTouch& early, const LdsTouch& late) {
  return late.moment.cycle - early.moment.cycle + (late.from_memory ? kLeastLoadCycles : 0);
}

}  // namespace

LdsOrder::~LdsOrder() {
  for (std::size_t place = 0; place < reads_.size(); ++place) {
    const auto is_dropped = [&](const auto& read) {
      return waves_[read.first].path.drops_result(code_, read.second);
    };
    const LdsConflict& conflict = of_reads_.all()[place];
    if (!std::ranges::all_of(reads_[place], is_dropped))
      conflicts_.add(conflict, [&] { return conflict.message; });
  }
}

void LdsOrder::report(const LdsTouch& first, const LdsTouch& second, FindingCause cause,
                      bool depends_on_values, const auto& describe) {
  const LdsConflict conflict = {first.instruction, second.instruction, cause, depends_on_values, {}, {run_}};
  const LdsTouch& read = first.use == kRead ? first : second;
  if (read.use != kRead) {
    conflicts_.add(conflict, describe);
    return;
  }
  const std::size_t place = of_reads_.add(conflict, describe);
  reads_.resize(of_reads_.all().size());
  reads_[place].emplace(read.wave, read.moment.position);
}

void LdsOrder::access(const Wave& wave, const Step& step, const Accesses& accesses, bool usable) {
  Follower& follower = waves_[wave.index];
  computes_everything_ = wave.computes_everything();
  if (step.instruction->unit() == isa::Unit::vmem) follower.now.in_step = false;
  Operation operation;
  for (int part = 0; part < accesses.count; ++part) {
    if (accesses.part[part].space != Space::lds) continue;
    if (!usable) {
      if (accesses.part[part].writes) settled_.clear();
      continue;
    }
    const LdsTouch& touch = operation.emplace_back(wave, step, accesses, part, follower.now);
    if (touch.from_memory) {
      find_early_load(touch);
    } else {
      find_early_use(touch);
    }
    if (waves_.size() == 1) continue;
    if (users_[0].size() < touch.extent.end) {
      for (auto& users : users_) users.resize(touch.extent.end);
    }
    if (meets_another_wave(touch) && is_open(touch.instruction)) find_races(touch);
    mark(touch);
  }
  follower.in_flight.issue(counted_as(step, accesses), operation, kForget);
}

void LdsOrder::find_early_use(const LdsTouch& touch) {
  InFlight<Operation>& in_flight = waves_[touch.wave].in_flight;
  const std::deque<Operation>& pending = in_flight.memory();
  for (int later = 0; later < std::ssize(pending); ++later) {
    for (const LdsTouch& load : pending[pending.size() - 1 - later]) {
      const auto shared = load.from_memory ? touch.shared_with(load) : std::nullopt;
      if (!shared) continue;
      report(load, touch, FindingCause::lds_load_in_flight, false, [&] {
        return fmt::format("LDS byte {} is {} before the load into it has landed; wait for vmcnt({}) first",
                           *shared, touch.use == kRead ? "read" : "written", later);
      });
      // Going on as if it were mended keeps one fault from showing as many. A read may yet prove harmless.
      if (touch.use != kRead) in_flight.wait({.vm = later}, kForget);
      return;
    }
  }
}

/// A load to LDS goes through the vector memory path, so it can overtake the wave's own LDS instructions.
void LdsOrder::find_early_load(const LdsTouch& load) {
  InFlight<Operation>& in_flight = waves_[load.wave].in_flight;
  const std::deque<Operation>& pending = in_flight.lds();
  for (int later = 0; later < std::ssize(pending); ++later) {
    for (const LdsTouch& touch : pending[pending.size() - 1 - later]) {
      const auto shared = touch.shared_with(load);
      if (!shared) continue;
      const bool distant = touch.use == kRead && lead_of(touch, load) >= kLdsQueueCycles;
      const FindingCause cause = distant ? FindingCause::distant_lds_use : FindingCause::lds_access_overtaken;
      report(touch, load, cause, false, [&] {
        return fmt::format(
            "LDS byte {} is loaded into while the wave's own {} of it may still be pending; wait for "
            "lgkmcnt({}) "
            "first",
            *shared, kNouns[touch.use], later);
      });
      return in_flight.wait({.lgkm = later}, kForget);
    }
  }
}

/// A faulty loop could take long to judge again and again, so an instruction has only so many turns in a run.
bool LdsOrder::is_open(int instruction) {
  constexpr int kMostTurns = 256;
  return !conflicts_.is_at_fault(instruction) &&
         (!of_reads_.is_at_fault(instruction) || ++turns_[instruction] <= kMostTurns);
}

bool LdsOrder::meets_another_wave(const LdsTouch& touch) const {
  std::uint16_t met = 0;
  for (const LdsTouch::Use use : {kRead, kWrite, kAtomic}) {
    if (!are_rivals(use, touch.use) || !extents_[use].overlaps(touch.extent)) continue;
    for_each_user(users_[use].data(), touch, [&](std::uint16_t users) { met |= users; });
  }
  return (met & ~(1U << touch.wave)) != 0;
}

void LdsOrder::find_races(const LdsTouch& touch) {
  lane_at_.resize(users_[0].size(), -1);
  for_each_lane(touch.lanes,
                [&](int lane) { std::fill_n(&lane_at_[touch.address[lane]], touch.bytes, lane); });
  for (const LdsTouch& witness : witnesses_) {
    if (witness.wave == touch.wave || !are_rivals(witness.use, touch.use) ||
        !witness.extent.overlaps(touch.extent) || may_be_the_guess(witness, touch))
      continue;
    if (const std::optional<Clash> clash = clash_of(witness, touch)) report_race(witness, touch, *clash);
  }
  std::fill(&lane_at_[touch.extent.begin], lane_at_.data() + touch.extent.end, -1);
}

const LdsTouch* LdsOrder::own_write(const LdsTouch& read, std::uint32_t byte) const {
  if (!has_lane(users_[kWrite][byte] | users_[kAtomic][byte], read.wave)) return nullptr;
  const auto found = std::find_if(witnesses_.rbegin(), witnesses_.rend(), [&](const LdsTouch& write) {
    return write.wave == read.wave && write.use != kRead && write.moment.cycle < read.moment.cycle &&
           write.lane_at(byte) >= 0;
  });
  return found != witnesses_.rend() ? &*found : nullptr;
}

/// A write is harmless if it stores what the other write does, or what the read would find without it.
std::optional<LdsOrder::Clash> LdsOrder::clash_of(const LdsTouch& witness, const LdsTouch& touch) const {
  constexpr int kUnknown = LdsTouch::kUnknown;
  for (LaneMask rest = witness.lanes; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    for (std::uint32_t byte = witness.address[lane]; byte < witness.address[lane] + witness.bytes; ++byte) {
      if (lane_at_[byte] < 0) continue;
      if (witness.use == kAtomic || touch.use == kAtomic) return Clash{byte};
      bool both_write = true;
      const auto value_of = [&](const LdsTouch& side, int its_lane) -> int {
        if (side.use == kWrite) return side.value_at(its_lane, byte);
        // Under other data, a write by guessed lanes might not take place.
        const LdsTouch* write = own_write(side, byte);
        if (write != nullptr && !write->guessed) return write->value_at(write->lane_at(byte), byte);
        both_write = false;
        return write == nullptr && byte < settled_.size() ? settled_[byte] : kUnknown;
      };
      const int one = value_of(witness, lane), other = value_of(touch, lane_at_[byte]);
      if (one == kUnknown || other == kUnknown) return Clash{byte, both_write};
      if (one != other) return Clash{byte};
    }
  }
  return std::nullopt;
}

/// A read that issued before a barrier is over before another wave has got far past it. So is one
/// after it, if nothing can have kept its wave behind the others.
bool LdsOrder::are_distant(const LdsTouch& one, const LdsTouch& other) const {
  const auto& [early, late] = std::minmax(
      one, other, [](const LdsTouch& a, const LdsTouch& b) { return a.moment.cycle < b.moment.cycle; });
  if (early.use != kRead || witnesses_.size() >= kMostWitnesses || lead_of(early, late) < kLdsQueueCycles)
    return false;
  return early.moment.epoch < late.moment.epoch || early.moment.in_step;
}

void LdsOrder::report_race(const LdsTouch& first, const LdsTouch& second, Clash clash) {
  const bool pending = first.moment.epoch < second.moment.epoch;
  const FindingCause cause = are_distant(first, second) ? FindingCause::distant_lds_race
                             : pending                  ? FindingCause::lds_pending_at_barrier
                                                        : FindingCause::lds_without_barrier;
  report(first, second, cause, clash.depends_on_values, [&] {
    const std::string_view counter = first.from_memory ? "vmcnt" : "lgkmcnt";
    const std::string earlier =
        fmt::format("wave {}'s {} it", first.wave,
                    first.from_memory ? "load into" : std::string(kNouns[first.use]) + " of");
    const std::string fault =
        pending
            ? fmt::format("while {} may still be pending; wait for {} before the barrier between them",
                          earlier, counter)
            : fmt::format(
                  "with no barrier between that and {}; put a wait for {} and then a barrier between them",
                  earlier, counter);
    return fmt::format("wave {} {} LDS byte {} {}", second.wave, kVerbs[second.use], clash.byte, fault);
  });
}

void LdsOrder::mark(const LdsTouch& touch) {
  const auto bit = static_cast<std::uint16_t>(1U << touch.wave);
  std::uint16_t before = bit;
  for_each_user(users_[touch.use].data(), touch, [&](std::uint16_t& users) {
    before &= users;
    users |= bit;
  });
  extents_[touch.use].include(touch.extent);
  if (before == 0 || witnesses_.size() < kMostWitnesses) witnesses_.push_back(touch);
}

void LdsOrder::wait(const Wave& wave, isa::WaitCounts counts) {
  Follower& follower = waves_[wave.index];
  const bool for_memory = std::ssize(follower.in_flight.memory()) > counts.vm ||
                          (counts.lgkm == 0 && !follower.in_flight.scalar().empty());
  if (for_memory) follower.now.in_step = false;
  follower.in_flight.wait(counts, kForget);
}

/// Seeded values are left out, since seeded sizes and strides can make every tile the same.
void LdsOrder::settle_writes() {
  if (computes_everything_ || witnesses_.size() >= kMostWitnesses) return settled_.clear();
  for (const LdsTouch& write : witnesses_) {
    if (write.use == kRead || (write.known == 0 && write.extent.begin >= settled_.size())) continue;
    const InFlight<Operation>& in_flight = waves_[write.wave].in_flight;
    const auto holds_it = [&](const Operation& operation) {
      return !operation.empty() && operation.front().moment.cycle == write.moment.cycle;
    };
    if (std::ranges::any_of(write.from_memory ? in_flight.memory() : in_flight.lds(), holds_it)) continue;
    settled_.resize(std::max<std::size_t>(settled_.size(), write.extent.end), LdsTouch::kUnknown);
    for_each_lane(write.lanes, [&](int lane) {
      for (std::uint32_t byte = write.address[lane]; byte < write.address[lane] + write.bytes; ++byte)
        settled_[byte] = static_cast<std::int16_t>(write.value_at(lane, byte));
    });
  }
}

void LdsOrder::barrier() {
  std::int64_t opened = 0;
  for (const Follower& follower : waves_) opened = std::max(opened, follower.clock.any);
  for (Follower& follower : waves_) {
    follower.clock.any = opened;
    follower.now = {follower.now.epoch + 1, opened, code_.has_simds_alone};
  }
  if (waves_.size() == 1) return;
  settle_writes();
  for (const LdsTouch::Use use : {kRead, kWrite, kAtomic}) {
    const auto [begin, end] = std::exchange(extents_[use], {});
    if (begin < end) std::fill(users_[use].begin() + begin, users_[use].begin() + end, 0);
  }
  witnesses_.clear();
  for (const Follower& follower : waves_) {
    for (const auto* queue :
         {&follower.in_flight.lds(), &follower.in_flight.memory(), &follower.in_flight.scalar()}) {
      for (const Operation& operation : *queue) {
        for (const LdsTouch& touch : operation) mark(touch);
      }
    }
  }
}

}  // namespace wavesim::sim
