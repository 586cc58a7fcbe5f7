#include "kernels/plan.h"

#include <cstring>

#include "support/error.h"
#include "support/integers.h"
#include "support/text.h"

namespace wavesim::kernels {
namespace {

std::vector<std::uint8_t> pack_arguments(const KernelPlan& kernel, const Values& values) {
  std::vector<std::uint8_t> bytes(kernel.source.descriptor.kernarg_bytes);
  for (const KernelArgument& argument : kernel.arguments) {
    const std::int64_t value = argument.value.evaluate(values);
    if (argument.type == ValueType::u32 && (value < INT32_MIN || value > UINT32_MAX))
      fail("the problem is too large: the kernel's {} would be {}, past 32 bits", argument.name, value);
    const std::size_t end = argument.offset + size_of(argument.type);
    if (bytes.size() < end) bytes.resize(end);
    std::memcpy(&bytes[argument.offset], &value, size_of(argument.type));
  }
  return bytes;
}

[[noreturn]] void refuse(const Requirement& requirement, const Plan& plan, const Values& values) {
  std::vector<std::string> sizes;
  for (const auto& [name, type] : plan.parameters) {
    if (type == ValueType::i64 && requirement.holds.uses(name))
      sizes.push_back(fmt::format("{} is {}", name, values.at(name)));
  }
  fail("this kernel requires that {}{}{}", requirement.text,
       sizes.empty() ? "" : " (here " + join(sizes, ", ") + ")",
       requirement.remedy.empty() ? "" : "; " + requirement.remedy);
}

}  // namespace

Requirement in_range(const std::string& parameter, std::int64_t least, std::int64_t most) {
  const Formula value = Formula::parameter(parameter);
  return {at_most(least, value) && at_most(value, most),
          fmt::format("{} is from {} to {}", parameter, least, most)};
}

int KernelPlan::add_argument(const std::string& name, ValueType type, const Formula& value) {
  constexpr int kScalarLoadBytes = 64;  // The widest load of the last argument stays inside the segment.
  const int bytes = size_of(type);
  const int offset =
      arguments.empty() ? 0 : round_up(arguments.back().offset + size_of(arguments.back().type), bytes);
  arguments.push_back({name, type, offset, value});

  isa::Descriptor& descriptor = source.descriptor;
  descriptor.arguments.push_back(
      {name, type == ValueType::pointer ? "global_buffer" : "by_value", offset, bytes});
  descriptor.kernarg_bytes = round_up(offset + bytes, kScalarLoadBytes);
  descriptor.kernarg_sgpr = kKernargPointer.range().first;
  for (int axis = 0; axis < kWorkgroupId.count; ++axis)
    descriptor.workgroup_id_sgpr[axis] = kWorkgroupId[axis].range().first;
  return offset;
}

isa::Job bind(const Plan& plan, std::span<const std::shared_ptr<const isa::Program>> programs,
              Values values) {
  for (std::size_t i = 0; i < plan.buffers.size(); ++i)
    values.try_emplace(plan.buffers[i].name, isa::buffer_address(static_cast<int>(i)));
  for (const Requirement& requirement : plan.requirements) {
    if (requirement.holds.evaluate(values) == 0) refuse(requirement, plan, values);
  }

  isa::Job job;
  for (const BufferPlan& buffer : plan.buffers) {
    job.buffers.push_back({buffer.name, static_cast<std::uint64_t>(values.at(buffer.name)),
                           static_cast<std::uint64_t>(buffer.bytes.evaluate(values)), buffer.type,
                           buffer.role, buffer.uncached});
  }
  for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
    const KernelPlan& kernel = plan.kernels[i];
    const std::int64_t workgroups = kernel.workgroups.evaluate(values);
    if (workgroups == 0) continue;
    // A dispatch packet counts work-items in 32 bits.
    if (const std::int64_t most = UINT32_MAX / kernel.work_items(); workgroups > most) {
      fail("the problem is too large: {} workgroups do not fit one launch, which takes {}; split the problem",
           workgroups, most);
    }
    job.launches.push_back({.program = programs[i],
                            .grid = {workgroups, 1, 1},
                            .workgroup = {kernel.work_items(), 1, 1},
                            .lds_bytes = kernel.source.descriptor.lds_bytes,
                            .arguments = pack_arguments(kernel, values)});
  }
  return job;
}

}  // namespace wavesim::kernels
