#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <span>
#include <vector>

#include "isa/launch.h"

namespace wavesim::tests {

/// Zeroed memory for a job's buffers, of which only the pages that are touched take room.
class SparseMemory {
 public:
  explicit SparseMemory(const isa::Job& job) {
    for (const isa::Buffer& buffer : job.buffers) {
      void* start = mmap(nullptr, buffer.bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (start == MAP_FAILED) {
        complete = false;
        return;
      }
      madvise(start, buffer.bytes, MADV_NOHUGEPAGE);
      buffers.emplace_back(static_cast<std::uint8_t*>(start), buffer.bytes);
    }
  }
  SparseMemory(const SparseMemory&) = delete;
  SparseMemory& operator=(const SparseMemory&) = delete;
  ~SparseMemory() {
    for (const std::span<std::uint8_t> bytes : buffers) munmap(bytes.data(), bytes.size());
  }

  std::vector<std::span<std::uint8_t>> buffers;
  bool complete = true;  ///< false where address space is limited
};

/// The job with only the last workgroup of its one launch, which reaches furthest into the buffers.
inline isa::Job last_workgroup(isa::Job job) {
  isa::Launch& launch = job.launches.at(0);
  auto program = std::make_shared<isa::Program>(*launch.program);
  const isa::Operand id = isa::sgpr(program->descriptor->workgroup_id_sgpr[0]);
  program->instructions.insert(program->instructions.begin(), {"s_mov_b32", {id, launch.grid[0] - 1}});
  program->origins.insert(program->origins.begin(), isa::Origin{});
  for (isa::Instruction& instruction : program->instructions) {
    if (instruction.target != isa::Instruction::kNoTarget) ++instruction.target;
  }
  launch.program = program;
  launch.grid[0] = 1;
  return job;
}

}  // namespace wavesim::tests
