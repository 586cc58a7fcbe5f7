#include "sim/check/global_order.h"

#include <fmt/core.h>

#include "isa/tables/features.h"

namespace wavesim::sim {

std::int64_t GlobalOrder::host_bytes() const {
  return static_cast<std::int64_t>(pages_.size() * sizeof(Page) + std::span(events_).size_bytes()) +
         releases_.host_bytes();
}

GlobalOrder::Event GlobalOrder::event_of(const GroupKnowledge& group, const Wave& wave, const Step& step,
                                         const Access& access, const isa::Buffer& buffer,
                                         std::uint32_t number) const {
  const isa::Instruction& instruction = *step.instruction;
  const bool scalar = instruction.unit() == isa::Unit::smem;
  // The L1 writes through, so with one L2 every vector store reaches all workgroups.
  const bool writes_through = access.writes && !scalar && !isa::feature::kSeparateL2s.on(wave.target());
  return {.workgroup = wave.group.index,
          .wave = wave.index,
          .instruction = step.index,
          .number = number,
          .barriers = group.barriers(),
          .since = releases_.next(),
          .reads = access.reads,
          .writes = access.writes,
          .scalar = scalar,
          .coherent = buffer.uncached || writes_through || instruction.has(isa::Trait::atomic) ||
                      isa::has_device_scope(instruction, wave.target()),
          .flag = step.flag,
          .steers = step.moves_data && step.roles.result >= 0,
          .in_loop = wave.executable.flow.loop_around(step.index) >= 0,
          .compares = step.semantics->memory.operation == isa::AtomicOperation::compare_swap};
}

GlobalOrder::Cell& GlobalOrder::cell(std::uint64_t address) {
  const std::uint64_t dword = address / 4;
  if (latest_ == nullptr || latest_->first != dword / kPageDwords)
    latest_ = &*pages_.try_emplace(dword / kPageDwords).first;
  return latest_->second[dword % kPageDwords];
}

void GlobalOrder::record(Cell& cell, Trace now) const {
  const Event& event = events_[now.event - 1];
  const auto is_own = [&](Trace trace) {
    if (trace.event != 0 && events_[trace.event - 1].stores()) return false;
    return trace.event == 0 || (events_[trace.event - 1].workgroup == event.workgroup &&
                                events_[trace.event - 1].wave == event.wave);
  };
  Trace& trace = event.stores() ? cell.store : is_own(cell.first_use) ? cell.first_use : cell.last_use;
  if (trace.event == now.event) now.bytes |= trace.bytes;
  // The store of the dword's other bytes lives on among its uses.
  if (event.stores() && (trace.bytes & ~now.bytes) != 0)
    (cell.first_use.event == 0 ? cell.first_use : cell.last_use) = trace;
  trace = now;
  if (event.stores() && now.bytes == 0xf) cell.first_use = cell.last_use = {};
}

void GlobalOrder::access(GroupKnowledge& group, const Wave& wave, const Step& step, const Access& access,
                         const isa::Buffer& buffer, std::uint32_t number) {
  const auto index = static_cast<std::size_t>(&buffer - buffers_.data());
  if (access.writes) written_.set(index);
  if (!written_[index]) return;
  events_.push_back(event_of(group, wave, step, access, buffer, number));
  const auto event = static_cast<std::uint32_t>(events_.size());
  std::array<std::uint32_t, 3> judged{};  // Neighbouring dwords mostly have the same past.
  for_each_lane(access.lanes, [&](int lane) {
    const std::uint64_t end = access.address[lane] + access.in_range[lane];
    for (std::uint64_t at = access.address[lane]; at < end; at = at / 4 * 4 + 4) {
      const auto bytes = static_cast<std::uint32_t>(first_lanes(static_cast<int>(end - at)) << at % 4 & 0xf);
      Cell& past = cell(at);
      const std::array traces = {past.store, past.first_use, past.last_use};
      for (int i = 0; i < std::ssize(traces); ++i) {
        if ((traces[i].bytes & bytes) != 0 && std::exchange(judged[i], +traces[i].event) != traces[i].event)
          judge(group, events_[traces[i].event - 1], events_.back(), buffer, at);
      }
      record(past, {event, bytes});
    }
  });
  if (step.flag) pass_signal(group, wave, step, access);
}

/// An atomic adds to what the flag has released so far, and a store replaces it.
void GlobalOrder::pass_signal(GroupKnowledge& group, const Wave& wave, const Step& step,
                              const Access& access) {
  const Release own = access.writes ? group.release(wave.index) : kNoRelease;
  for_each_lane(access.lanes, [&](int lane) {
    for (int at = 0; at < access.in_range[lane]; at += 4) {
      Release& signal = signals_.try_emplace(access.address[lane] + at, kNoRelease).first->second;
      if (step.roles.result >= 0) group.acquire(wave.index, *step.instruction, signal);
      if (access.writes) signal = access.reads ? releases_.join(signal, own) : own;
    }
  });
}

bool GlobalOrder::needs_no_order(const Event& one, const Event& other, const isa::Buffer& buffer) {
  const auto either = [&](auto applies) { return applies(one, other) || applies(other, one); };
  if (!one.writes && !other.writes) return true;
  // A loop around a compare-and-swap starts from a plain read, and mends a stale one itself.
  if (either([](const Event& a, const Event& b) { return a.compares && !b.writes; })) return true;
  // A flag that is only looked at, as for an early exit, may arrive late.
  if (either([](const Event& a, const Event& b) { return a.flag && !a.writes && !a.in_loop && b.flag; }))
    return true;
  // BoundsCheck reports the outputs that are written twice.
  if (one.stores() && other.stores() && buffer.role == isa::Buffer::Role::output) return true;
  // Atomics go together, and so does the read of a flag with its writes.
  return one.coherent && other.coherent && either([](const Event& a, const Event& b) {
           return (a.updates() && b.updates()) || (a.flag && a.steers);
         });
}

void GlobalOrder::judge(GroupKnowledge& group, const Event& earlier, const Event& later,
                        const isa::Buffer& buffer, std::uint64_t address) {
  const bool same_group = earlier.workgroup == later.workgroup;
  if (same_group && (earlier.wave == later.wave || earlier.barriers < later.barriers)) return;
  if (needs_no_order(earlier, later, buffer)) return;
  // A flag of the workgroup's scope is polled like any other data.
  const auto polls = [](const Event& read, const Event& write) {
    return read.steers && read.in_loop && write.flag;
  };
  if (same_group && (polls(earlier, later) || polls(later, earlier))) group.note_local_flag();
  if (log_.has(FindingCause::global_unordered, earlier.instruction) &&
      log_.has(FindingCause::global_unordered, later.instruction))
    return;

  const auto report = [&](FindingCause cause, std::string_view fault) {
    const auto verb = [](const Event& event) {
      return !event.writes ? "read" : event.reads ? "update" : "write";
    };
    const auto who = [](const Event& event) {
      return fmt::format("workgroup {}, wave {}", event.workgroup, event.wave);
    };
    if (same_group && group.has_local_flag()) {
      gave_up_ = true;
      return;
    }
    const bool overwrites = earlier.stores() && later.stores();
    if (overwrites && overwrites_.contains({earlier.instruction, later.instruction})) return;
    Finding finding = {cause,
                       0,
                       {earlier.instruction, later.instruction},
                       fmt::format("{} {}s {}, which {} {}s too, {}", who(later), verb(later),
                                   describe_address(buffers_, address), who(earlier), verb(earlier), fault)};
    if (overwrites) {
      overwrites_[{earlier.instruction, later.instruction}] = {
          std::move(finding), {earlier.workgroup, later.workgroup}, &buffer};
    } else {
      log_.add(cause, finding.instructions, finding.message);
    }
  };
  const auto knows = [&](GroupKnowledge::View view) {
    const auto known = group.knows(later.wave, view, earlier.workgroup, earlier.wave, earlier.since);
    gave_up_ = gave_up_ || !known;
    return known.value_or(WaveProgress{earlier.number, earlier.number, earlier.number});
  };
  const WaveProgress known = knows(GroupKnowledge::kAcquired);
  if (known.issued < earlier.number) {
    return report(FindingCause::global_unordered,
                  same_group
                      ? "with no barrier between the two"
                      : "and nothing orders the two; use atomics, or a flag of the device's scope that is "
                        "raised after a barrier and awaited before one");
  }
  // A flag that was seen has arrived.
  if (known.done < earlier.number && !(earlier.flag && earlier.coherent && buffer.holds_data())) {
    return report(
        FindingCause::global_not_released,
        "but the flag between them is raised while that may still be pending; let that wave wait for "
        "vmcnt(0) first, before any barrier");
  }
  if (same_group) return;
  if (earlier.writes && !earlier.coherent && known.written_back < earlier.number) {
    return report(FindingCause::global_not_released,
                  earlier.scalar ? "but that can stay in the scalar cache; store with glc"
                                 : "but that can stay in the L2 of its XCD; store with sc1, or put "
                                   "buffer_wbl2 sc1 and then a wait for vmcnt(0) before the flag; "
                                   "__threadfence() should do both, but LLVM 22 can drop its wait");
  }
  const auto cache = later.scalar ? GroupKnowledge::kScalarCache : GroupKnowledge::kVectorCache;
  if (earlier.writes && !later.writes && !later.coherent && knows(cache).issued < earlier.number) {
    report(FindingCause::global_not_acquired,
           later.scalar ? "but can find a stale line in the scalar cache; load with glc, "
                          "or run s_dcache_inv after the flag"
                        : "but can find a stale line in its caches; load with the "
                          "device's scope (sc1, or glc before gfx942), "
                          "or invalidate them after the flag, as __threadfence() does");
  }
}

}  // namespace wavesim::sim
