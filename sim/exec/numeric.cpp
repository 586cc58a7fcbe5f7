#include "sim/exec/numeric.h"

#include "sim/exec/group_run.h"
#include "support/error.h"

namespace wavesim::sim {

BufferContents allocate_buffers(const isa::Job& job) {
  BufferContents contents;
  for (const isa::Buffer& buffer : job.buffers) {
    contents.emplace_back(buffer.bytes, buffer.role == isa::Buffer::Role::zeroed ? 0 : 0xff);
    if (buffer.data) buffer.data->read(0, contents.back());
  }
  return contents;
}

void run_job(const isa::Job& job, BufferContents& contents, const NumericOptions& options) {
  run_job(job, std::vector<std::span<std::uint8_t>>(contents.begin(), contents.end()), options);
}

void run_job(const isa::Job& job, std::span<const std::span<std::uint8_t>> contents,
             const NumericOptions& options) {
  BufferMemory memory(job.buffers, contents);
  for (const isa::Launch& launch : job.launches) {
    const LaunchContext context(launch, std::make_shared<const Executable>(launch.program, Purpose::numbers),
                                {});
    std::int64_t started = 0;
    const std::optional<Spin> spin = run_workgroups([&] {
      return started < isa::volume(launch.grid)
                 ? std::make_unique<GroupRun>(context, started++, memory, options)
                 : nullptr;
    });
    if (spin)
      throw InputError(
          error_at(*launch.program, spin->poll.instruction, "deadlock: " + describe(*spin, job.buffers)));
  }
}

}  // namespace wavesim::sim
