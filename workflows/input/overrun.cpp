#include "workflows/input/overrun.h"

#include "sim/check/overrun.h"
#include "sim/exec/place.h"
#include "sim/exec/state/memory.h"
#include "sim/exec/walks/steering.h"
#include "support/error.h"

namespace wavesim::workflows {

namespace {

std::string describe(const sim::Overrun& overrun, std::span<const isa::Buffer> buffers) {
  const std::string access = fmt::format("workgroup {} {} {} bytes at", overrun.workgroup,
                                         overrun.writes ? "writes" : "reads", overrun.bytes);
  const isa::Buffer* buffer = sim::nearest_buffer(buffers, overrun.address);
  if (buffer == nullptr || overrun.address < isa::buffer_address(0) / 2) {
    return fmt::format(
        "{} address {:#x}, which is in no buffer; give a buffer for each pointer that the kernel uses",
        access, overrun.address);
  }
  return fmt::format(
      "{} {}, but {} has {} bytes; enlarge the buffer, or correct `grid`, `workgroup` or `args`", access,
      sim::describe_address(buffers, overrun.address), buffer->name, buffer->bytes);
}

/// The buffers, with only the data that stays as it was given.
std::vector<isa::Buffer> with_lasting_data(const isa::Job& job) {
  std::vector<isa::Buffer> buffers = job.buffers;
  if (std::ranges::none_of(buffers, [](const isa::Buffer& buffer) { return buffer.data != nullptr; }))
    return buffers;
  for (const isa::Launch& launch : job.launches) {
    const sim::BufferSet written =
        sim::find_steering(launch, sim::prepare(launch.program), {job.buffers, launch.program->target}, true)
            .written;
    for (std::size_t buffer = 0; buffer < buffers.size(); ++buffer) {
      if (written[buffer]) buffers[buffer].data = nullptr;
    }
  }
  return buffers;
}

}  // namespace

void refuse_overrun(const isa::Job& job, const OwnLaunch& own) {
  if (own.has_implied_buffers) return;
  const std::vector<isa::Buffer> buffers = with_lasting_data(job);
  for (std::size_t i = 0; i < job.launches.size(); ++i) {
    const isa::Launch& launch = job.launches[i];
    const std::optional<sim::Overrun> overrun = sim::find_overrun(launch, buffers);
    if (!overrun) continue;
    const std::string file = own.config_file.string();
    fail("{}{}{}: {}", file, file.empty() ? "" : ": ", launch_place(i, job.launches.size()),
         sim::error_at(*launch.program, overrun->instruction, describe(*overrun, job.buffers)));
  }
}

}  // namespace wavesim::workflows
