#include "workflows/input/overrun.h"

#include "sim/check/overrun.h"
#include "sim/exec/place.h"
#include "sim/exec/state/memory.h"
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

/// Those of a Tensile kernel follow from its problem instead, and are not the user's to correct.
bool states_its_buffers(const Input& input) {
  if (!input.config || !input.config->launch) return true;
  const std::optional<JsonReader> stated = JsonReader(*input.config->launch).find("buffers");
  return input.job.buffers.size() == (stated ? stated->keys().size() : 0);
}

}  // namespace

void refuse_overrun(const Input& input) {
  if (!states_its_buffers(input)) return;
  for (const isa::Launch& launch : input.job.launches) {
    const std::optional<sim::Overrun> overrun = sim::find_overrun(launch, input.job.buffers);
    if (!overrun) continue;
    const std::string file = input.config ? input.config->file.string() : "";
    fail("{}{}launch: {}", file, file.empty() ? "" : ": ",
         sim::error_at(*launch.program, overrun->instruction, describe(*overrun, input.job.buffers)));
  }
}

}  // namespace wavesim::workflows
