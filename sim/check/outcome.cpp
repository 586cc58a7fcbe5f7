#include "sim/check/outcome.h"

#include <fmt/core.h>

#include <algorithm>

#include "sim/exec/group_run.h"

namespace wavesim::sim {
namespace {

/// Notes which store wrote each dword, because seeded addresses mean nothing to a reader, and which stores
/// are read back.
class StoreLog final : public Observer {
 public:
  explicit StoreLog(Outcome& outcome) : outcome_(outcome) {}

  void access(const Wave& wave, const Step& step, const Accesses& accesses) override {
    for (const Access& access : accesses.parts()) {
      // An atomic that returns nothing passes no value on.
      const bool reads = access.reads && (!access.writes || step.instruction->results() > 0);
      Written& written = space_of(access, wave);
      if (!access.writes && written.last_stores.empty()) continue;
      for_each_lane(access.lanes, [&](int lane) {
        for (int byte = 0; byte < access.in_range[lane]; byte += 4) {
          const std::uint64_t dword = (access.address[lane] + byte) & ~std::uint64_t{3};
          const auto last = written.last_stores.find(dword);
          if (reads && last != written.last_stores.end()) written.read_back.insert(last->second.instruction);
          if (!access.writes) continue;
          written.last_stores[dword] = {step.index, wave.index, lane, access.address[lane] + byte};
          if (access.space != Space::global || access.known || access.reads)
            outcome_.stores.insert(step.index);
        }
      });
    }
  }

 private:
  Written& space_of(const Access& access, const Wave& wave) const {
    if (access.space == Space::global) return outcome_.global;
    return access.space == Space::lds ? outcome_.lds : outcome_.scratch[wave.index];
  }

  Outcome& outcome_;
};

void seed_buffers(const isa::Job& job, SparseMemory& memory) {
  memory.fill_data(job.buffers);
  for (const isa::Buffer& buffer : job.buffers) {
    if (buffer.type != isa::DataType::e8m0 || buffer.holds_data()) continue;
    std::vector<std::uint8_t> scales(buffer.bytes);
    for (std::size_t i = 0; i < scales.size(); ++i) scales[i] = 126 + seeded_value(buffer.address + i) % 3;
    memory.fill(buffer.address, scales);
  }
}

/// Drops the register pairs that are given an address of code, and those that hold a copy of one.
void drop_code_addresses(const Wave& wave, WaveRegisterValues& values) {
  const auto drop_pair = [&](unsigned first) {
    for (const unsigned reg : {first, first + 1}) values.erase({wave.index, reg});
  };
  bool takes_any = false;
  for (const isa::Instruction& instruction : wave.program().instructions) {
    if (!instruction.has(isa::Trait::call) && !instruction.has(isa::Trait::reads_pc)) continue;
    takes_any = true;
    drop_pair(instruction.operand[0].value);
  }
  for (unsigned reg = 0; takes_any && reg < isa::kSgprCount; reg += 2) {
    if (wave.registers.scalar(reg + 1).bits == kCodeAddress >> 32) drop_pair(reg);
  }
}

WaveRegisterValues registers_of(const GroupRun& run) {
  WaveRegisterValues values;
  for (const Wave& wave : run.waves()) {
    for (isa::Reg reg = 0; reg < isa::kExec + 2; ++reg)
      values[{wave.index, reg}].fill(static_cast<std::uint32_t>(wave.registers.scalar(reg).bits));
    drop_code_addresses(wave, values);
    for (isa::Reg reg = isa::kFirstVgpr; reg < isa::kRegCount; ++reg) {
      if (wave.executable.slots.slot[reg - isa::kFirstVgpr] != 0)
        values[{wave.index, reg}] = wave.registers.vector(reg);
    }
  }
  return values;
}

void keep_state(const GroupRun& run, Outcome& outcome) {
  const LaunchContext& context = run.group().context;
  outcome.assumptions = run.group().assumptions.describe(*context.launch.program, context.path.trip_count());
  outcome.lds.memory = static_cast<const SparseMemory&>(*run.group().lds);
  for (const Wave& wave : run.waves()) outcome.scratch[wave.index].memory = wave.scratch;
  for (const auto& [address, store] : outcome.global.last_stores) outcome.stores.insert(store.instruction);
  outcome.stores.insert(outcome.global.read_back.begin(), outcome.global.read_back.end());
  outcome.last_registers = registers_of(run);
}

}  // namespace

Outcome run_seeded(const isa::Job& job, const EquivalenceOptions& options, const Outcome* like) {
  Outcome outcome;
  seed_buffers(job, outcome.prepared);
  outcome.global.memory = outcome.prepared;
  for (const isa::Launch& launch : job.launches) {
    const bool launched = !launch.arguments.empty();
    const LaunchContext context(
        launch,
        std::make_shared<const Executable>(launch.program, launched ? Purpose::numbers : Purpose::seeded),
        options.path);
    const std::int64_t count = launched ? isa::volume(launch.grid) : 1;
    const bool repeats = like != nullptr && outcome.workgroups.size() < like->workgroups.size();
    const std::int64_t wanted =
        repeats && !like->complete ? std::min(count, like->workgroups[outcome.workgroups.size()]) : count;
    std::int64_t turn = 0;
    std::int64_t executed = 0;
    const auto next = [&]() -> std::unique_ptr<GroupRun> {
      if (turn == wanted || (!repeats && executed > options.budget)) return nullptr;
      // Workgroups that signal to each other are neighbours.
      const std::int64_t index = context.executable->reads_flags ? turn : sampled_workgroup(turn, count);
      ++turn;
      auto run = std::make_unique<GroupRun>(context, index, outcome.global.memory,
                                            NumericOptions{.late_loads = true},
                                            launched ? nullptr : std::make_unique<StoreLog>(outcome));
      if (!launched) outcome.first_registers = registers_of(*run);
      return run;
    };
    const std::optional<Spin> spin = run_workgroups(next, [&](const GroupRun& run) {
      executed += run.executed();
      if (!launched) keep_state(run, outcome);
    });
    outcome.workgroups.push_back(turn);
    if (turn < count) {
      outcome.complete = false;
      outcome.assumptions.push_back(
          fmt::format("Only {} of the {} workgroups of {} ran.", turn, count, launch.program->name));
    } else if (spin) {
      outcome.deadlock = describe(*spin, job.buffers);
    }
  }
  return outcome;
}

std::uint32_t dword_at(const SparseMemory& memory, std::uint64_t address) {
  Datum datum{};
  memory.peek(address, 4, datum);
  return datum.dwords[0];
}

Addresses Outcome::global_writes() const {
  const Addresses filled = prepared.written();
  Addresses addresses = global.memory.written();
  std::erase_if(addresses, [&](std::uint64_t address) {
    return std::ranges::binary_search(filled, address) &&
           dword_at(prepared, address) == dword_at(global.memory, address);
  });
  return addresses;
}

}  // namespace wavesim::sim
