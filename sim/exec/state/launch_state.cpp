// What a wave finds in its registers and in constant memory when it starts.

#include "isa/tables/features.h"
#include "sim/exec/semantics/access.h"
#include "sim/exec/state/wave.h"
#include "support/error.h"

namespace wavesim::sim {
namespace {

using isa::kMaxWorkgroupWaves;

constexpr std::uint32_t kMaxArgumentBytes = 4096;
/// The SGPRs and VCC.
constexpr unsigned kPlainScalars = isa::kVcc + 2;
constexpr isa::Reg kPrivateBase = isa::kSharedBase + 2;

/// Seeded scalars are positive, so that as sizes they mask no lane off.
std::uint32_t seeded_scalar(std::uint32_t key) { return seeded_value(key + 1) & 0x7fffffff; }

template <typename T>
void put(SparseMemory& memory, std::uint64_t address, std::int64_t value) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(T)>>(static_cast<T>(value));
  memory.fill(address, bytes);
}

void fill_constants(SparseMemory& constants, const isa::Launch& launch) {
  const isa::Program& program = *launch.program;
  for (int axis = 0; axis < 3; ++axis) {
    // The fields of hsa_kernel_dispatch_packet_t.
    put<std::uint16_t>(constants, kPacketAddress + 4 + 2 * axis, launch.workgroup[axis]);
    if (!launch.arguments.empty()) {
      put<std::uint32_t>(constants, kPacketAddress + 12 + 4 * axis,
                         launch.grid[axis] * launch.workgroup[axis]);
    }
  }
  put<std::uint16_t>(constants, kPacketAddress + 10, 0);
  if (program.descriptor) {
    for (const isa::Argument& argument : program.descriptor->arguments) {
      const int axis = argument.kind.empty() ? -1 : argument.kind.back() - 'x';
      const std::uint64_t address = kArgumentAddress + argument.offset;
      if (axis < 0 || axis > 2) continue;
      if (argument.kind.starts_with("hidden_group_size_"))
        put<std::uint16_t>(constants, address, launch.workgroup[axis]);
      if (argument.kind.starts_with("hidden_remainder_")) put<std::uint16_t>(constants, address, 0);
      if (argument.kind.starts_with("hidden_block_count_") && !launch.arguments.empty()) {
        put<std::uint32_t>(constants, address, launch.grid[axis]);
      }
    }
  }
  constants.fill(kArgumentAddress, launch.arguments);
  for (const isa::DataSegment& segment : program.data) {
    constants.fill(kCodeAddress + segment.offset,
                   {reinterpret_cast<const std::uint8_t*>(segment.bytes.data()), segment.bytes.size()});
  }
}

/// How many VGPRs hold the work-item id when a wave starts.
int work_item_registers(const isa::Launch& launch) {
  const isa::Program& program = *launch.program;
  if (isa::feature::kPackedWorkItemId.on(program.target)) return 1;
  if (program.descriptor) return program.descriptor->work_item_axes;
  if (launch.workgroup[2] > 1) return 3;
  return launch.workgroup[1] > 1 ? 2 : 1;
}

std::array<Lanes, 3> work_item_ids_of(const isa::Launch& launch, int wave) {
  const isa::Program& program = *launch.program;
  const int axes = program.descriptor ? program.descriptor->work_item_axes : 3;
  std::array<Lanes, 3> ids{};
  for (int lane = 0; lane < kLanes; ++lane) {
    auto rest = static_cast<std::uint32_t>(wave * kLanes + lane);
    for (int axis = 0; axis < axes; ++axis) {
      const auto size = static_cast<std::uint32_t>(launch.workgroup[axis]);
      if (isa::feature::kPackedWorkItemId.on(program.target)) {
        ids[0][lane] |= rest % size << 10 * axis;
      } else {
        ids[axis][lane] = rest % size;
      }
      rest /= size;
    }
  }
  return ids;
}

/// The instructions after which a wave counts as endless. Each limit is a few seconds' work at most.
std::int64_t instruction_limit_of(const isa::Launch& launch, Purpose purpose, int iterations) {
  const std::int64_t chosen = 4 * std::int64_t{iterations} * std::ssize(launch.program->instructions);
  if (launch.arguments.empty()) return std::max<std::int64_t>(chosen, 1 << 21);
  return purpose == Purpose::timing ? 1 << 27 : 1 << 24;
}

}  // namespace

LaunchContext::LaunchContext(isa::Launch dispatched, std::shared_ptr<const Executable> prepared,
                             PathChoice choice, std::optional<Guess> guessed)
    : launch(std::move(dispatched)),
      executable(std::move(prepared)),
      path(*executable, choice),
      guess(guessed),
      instruction_limit(instruction_limit_of(launch, executable->purpose, path.trip_count())) {
  if (std::ranges::min(launch.workgroup) < 1 ||
      std::ranges::max(launch.workgroup) > kMaxWorkgroupWaves * kLanes ||
      launch.waves() > kMaxWorkgroupWaves) {
    fail("a workgroup has 1 to {} work-items", kMaxWorkgroupWaves * kLanes);
  }
  if (guess || executable->purpose == Purpose::seeded) {
    for (std::uint32_t offset = 0; offset < kMaxArgumentBytes; offset += 4) {
      constants.write(kArgumentAddress + offset, 4,
                      {{guess ? guess->nth(offset / 4) : seeded_scalar(offset)}, 0});
    }
  }
  fill_constants(constants, launch);
  for (int wave = 0; wave < launch.waves(); ++wave) work_item_ids.push_back(work_item_ids_of(launch, wave));
}

void Wave::fill_registers() {
  for (unsigned reg = 0; reg < kPlainScalars; ++reg)
    registers.set_scalar(reg, {seeded() ? seeded_scalar(reg) : kPoison, false});
  for (unsigned reg = isa::kFirstVgpr; reg < isa::kRegCount; ++reg) {
    if (executable.slots.slot[reg - isa::kFirstVgpr] == 0) continue;
    Lanes& value = registers.overwrite(reg, kAllLanes, 0);
    value.fill(kPoison);
    if (!seeded()) continue;
    for (int lane = 0; lane < kLanes; ++lane)
      value[lane] = seeded_value((reg * kMaxWorkgroupWaves + index) * kLanes + lane);
  }
}

void Wave::set_up_scalars(const isa::Descriptor& descriptor) {
  const isa::Launch& launch = group.context.launch;
  const auto set_pair = [&](int reg, std::uint64_t value) {
    if (reg >= 0) registers.set_pair(reg, {value});
  };
  // Compilers merge lane masks into registers that hold nothing yet. Any value serves, but an unknown one
  // would spread.
  if (const int last_id = std::ranges::max(descriptor.workgroup_id_sgpr);
      purpose_ == Purpose::timing && !launch.arguments.empty() && last_id >= 0)
    std::fill(&registers.scalars.known[last_id + 1], &registers.scalars.known[kPlainScalars], true);
  set_pair(descriptor.dispatch_packet_sgpr, kPacketAddress);
  set_pair(descriptor.kernarg_sgpr, kArgumentAddress);
  if (descriptor.scratch_descriptor_sgpr >= 0) {
    set_pair(descriptor.scratch_descriptor_sgpr, kScratchAddress | BufferResource::kSwizzleEnable);
    set_pair(descriptor.scratch_descriptor_sgpr + 2,
             std::uint64_t{BufferResource::kAddLaneEnable} << 32 | UINT32_MAX);
  }
  if (descriptor.scratch_offset_sgpr >= 0) registers.set_scalar(descriptor.scratch_offset_sgpr, {0});
  for (int i = 0; i < descriptor.preload_dwords; ++i) {
    Datum datum{};
    group.context.constants.peek(kArgumentAddress + 4 * (descriptor.preload_first_dword + i), 4, datum);
    registers.set_scalar(descriptor.preload_sgpr + i, {datum.dwords[0], has_lane(datum.known, 0)});
  }
  std::int64_t rest = group.index;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t size = std::max<std::int64_t>(launch.grid[axis], 1);
    if (descriptor.workgroup_id_sgpr[axis] >= 0) {
      registers.set_scalar(descriptor.workgroup_id_sgpr[axis],
                           {static_cast<std::uint64_t>(rest % size), !launch.arguments.empty()});
    }
    rest /= size;
  }
}

void Wave::start() {
  const isa::Launch& launch = group.context.launch;
  const std::optional<isa::Descriptor>& descriptor = program().descriptor;
  registers.reset(first_lanes(static_cast<int>(isa::volume(launch.workgroup)) - index * kLanes));
  if (computes_everything()) fill_registers();
  if (const std::optional<Guess>& guess = group.context.guess) {
    // A fragment has its arguments in registers, so they are guessed alike.
    for (unsigned reg = 0; reg < kPlainScalars; ++reg) registers.set_scalar(reg, {guess->nth(reg), false});
    registers.set_scalar(isa::kScc, {guess->first & 1, false});
  }
  registers.set_pair(isa::kSharedBase, {std::uint64_t{kLdsAperture} << 32});
  registers.set_pair(kPrivateBase, {std::uint64_t{kScratchAperture} << 32});
  if (descriptor) set_up_scalars(*descriptor);
  for (int axis = 0; axis < work_item_registers(launch); ++axis) {
    registers.set_vector(isa::kFirstVgpr + axis, group.context.work_item_ids[index][axis], kAllLanes,
                         kAllLanes);
  }

  scratch.clear();
  polls = {};
  signals = {};
  executed_ = 0;
  position = {.iterations = std::move(position.iterations)};
  position.iterations.assign(executable.loops.size(), 0);
  go(-1, program().entry);
}

}  // namespace wavesim::sim
