// Compiled against HIP's own header, so each function has the signature that the real runtime has.
#include "tests/kernels/hip/stand_in.h"

#include <elf.h>
#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <cstring>

#include "isa/loader/load.h"
#include "kernels/hip/runtime.h"
#include "sim/exec/numeric.h"
#include "support/error.h"
#include "support/files.h"

using wavesim::kernels::hip::Runtime;
using wavesim::tests::stand_in;
namespace isa = wavesim::isa;

static_assert(Runtime::kHostToDevice == hipMemcpyHostToDevice &&
              Runtime::kDeviceToHost == hipMemcpyDeviceToHost &&
              Runtime::kDeviceToDevice == hipMemcpyDeviceToDevice &&
              Runtime::kMultiprocessorCount == hipDeviceAttributeMultiprocessorCount);

wavesim::tests::StandIn& wavesim::tests::stand_in() {
  static StandIn state;
  return state;
}

struct ihipModuleSymbol_t {
  std::shared_ptr<const isa::Program> program;
};

struct ihipModule_t {
  std::string image;
  std::map<std::string, ihipModuleSymbol_t> functions;
};

struct ihipEvent_t {
  double time_us = -1;
  bool complete = false;
};

namespace {

/// Kernels of host code that was built from kernel.hip, by the address that names them there.
std::map<const void*, std::pair<hipModule_t, std::string>> registered;

/// The host's copy of a range of device memory; null unless all of it lies in one live block.
std::uint8_t* backing(const void* pointer, std::size_t size) {
  const auto address = reinterpret_cast<std::uint64_t>(pointer);
  const std::uint64_t block = address / isa::buffer_address(0) - 1, offset = address % isa::buffer_address(0);
  auto& memory = stand_in().memory;
  if (block >= memory.size() || offset + size > memory[block].bytes.size()) return nullptr;
  return memory[block].bytes.data() + offset;
}

template <typename T>
T read_at(const char* image, std::size_t offset) {
  T value;
  std::memcpy(&value, image + offset, sizeof value);
  return value;
}

/// HIP passes an image without its size. It is a code object, or an offload bundle that lists some.
std::size_t size_of_image(const char* image) {
  if (std::memcmp(image, ELFMAG, SELFMAG) == 0) {
    const auto header = read_at<Elf64_Ehdr>(image, 0);
    return header.e_shoff + header.e_shnum * header.e_shentsize;
  }
  std::size_t size = 0, entry = 32;
  for (auto count = read_at<std::uint64_t>(image, 24); count > 0; --count) {
    const auto [offset, bytes, name_bytes] = read_at<std::array<std::uint64_t, 3>>(image, entry);
    size = std::max(size, offset + bytes);
    entry += 24 + name_bytes;
  }
  return size;
}

hipError_t run(hipFunction_t function, dim3 grid, dim3 block, const void* arguments, hipStream_t stream) {
  auto& state = stand_in();
  const isa::Descriptor& descriptor = *function->program->descriptor;
  if (grid.x * grid.y * grid.z == 0 || static_cast<int>(block.x) > descriptor.max_workgroup_size)
    return hipErrorInvalidConfiguration;
  const auto* bytes = static_cast<const std::uint8_t*>(arguments);
  isa::Job job{{{function->program,
                 {grid.x - (state.skip_last_workgroup ? 1 : 0), grid.y, grid.z},
                 {block.x, block.y, block.z},
                 descriptor.lds_bytes,
                 {bytes, bytes + descriptor.arguments.at(0).bytes}}}};
  std::vector<std::span<std::uint8_t>> contents;
  for (auto& memory : state.memory) {
    job.buffers.push_back({.name = fmt::format("block {}", contents.size()),
                           .address = isa::buffer_address(static_cast<int>(contents.size())),
                           .bytes = memory.bytes.size(),
                           .role = isa::Buffer::Role::workspace});
    contents.emplace_back(memory.bytes);
  }
  state.argument_segments.insert(job.launches[0].arguments);
  state.last_stream = stream;
  state.now_us += state.launch_us[state.samples % state.launch_us.size()];
  ++state.launches;
  try {
    wavesim::sim::run_job(job, contents);
  } catch (const wavesim::InputError& error) {
    state.fault = error.what();
    return hipErrorLaunchFailure;
  }
  return hipSuccess;
}

template <typename Handle>
hipError_t create(Handle** handle, Handle value) {
  *handle = new Handle(std::move(value));
  ++stand_in().live_handles;
  return hipSuccess;
}

template <typename Handle>
hipError_t destroy(Handle* handle) {
  delete handle;
  --stand_in().live_handles;
  return hipSuccess;
}

hipError_t copy_text(char* buffer, int size, const std::string& text) {
  std::snprintf(buffer, size, "%s", text.c_str());
  return hipSuccess;
}

}  // namespace

// ---- Devices ----

const char* hipGetErrorString(hipError_t) { return stand_in().fault.c_str(); }
hipError_t hipDeviceSynchronize() { return hipSuccess; }
hipError_t hipSetDevice(int device) { return device < stand_in().gpus ? hipSuccess : hipErrorInvalidDevice; }
hipError_t hipDeviceGetName(char* name, int size, hipDevice_t) { return copy_text(name, size, "Stand-in"); }
hipError_t hipDeviceGetPCIBusId(char* id, int size, int) { return copy_text(id, size, "0000:C1:00.0"); }

hipError_t hipGetDevice(int* device) {
  *device = stand_in().gpus - 1;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int* count) {
  *count = stand_in().gpus;
  return *count == 0 ? hipErrorNoDevice : hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int) {
  return copy_text(properties->gcnArchName, sizeof properties->gcnArchName, stand_in().architecture);
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int) {
  *value = stand_in().compute_units;
  return attribute == hipDeviceAttributeMultiprocessorCount ? hipSuccess : hipErrorInvalidValue;
}

// ---- Memory ----

hipError_t hipMalloc(void** pointer, size_t size) {
  *pointer = nullptr;
  if (size == 0) return hipSuccess;
  auto& memory = stand_in().memory;
  auto block = std::ranges::find(memory, false, &wavesim::tests::StandIn::Block::live);
  if (block == memory.end()) block = memory.emplace(block);
  *block = {true, std::vector<std::uint8_t>(size, 0xff)};
  *pointer = reinterpret_cast<void*>(isa::buffer_address(block - memory.begin()));  // NOLINT(*-int-to-ptr)
  ++stand_in().live_handles;
  return hipSuccess;
}

hipError_t hipExtMallocWithFlags(void** pointer, size_t size, unsigned flags) {
  if (flags == Runtime::kMallocUncached) ++stand_in().uncached_allocations;
  return hipMalloc(pointer, size);
}

hipError_t hipFree(void* pointer) {
  if (pointer == nullptr) return hipSuccess;
  stand_in().memory.at(reinterpret_cast<std::uint64_t>(pointer) / isa::buffer_address(0) - 1) = {};
  --stand_in().live_handles;
  return hipSuccess;
}

hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind kind) {
  if (kind != hipMemcpyDeviceToHost) to = backing(to, size);
  if (kind != hipMemcpyHostToDevice) from = backing(from, size);
  if (to == nullptr || from == nullptr) return hipErrorInvalidValue;
  std::memcpy(to, from, size);
  return hipSuccess;
}

hipError_t hipMemset(void* to, int value, size_t size) {
  if (backing(to, size) == nullptr) return hipErrorInvalidValue;
  std::memset(backing(to, size), value, size);
  return hipSuccess;
}

hipError_t hipMemsetAsync(void* to, int value, size_t size, hipStream_t) {
  return hipMemset(to, value, size);
}

// ---- Events ----

hipError_t hipEventCreate(hipEvent_t* event) { return create(event, {}); }
hipError_t hipEventDestroy(hipEvent_t event) { return destroy(event); }

hipError_t hipEventRecord(hipEvent_t event, hipStream_t) {
  *event = {stand_in().now_us};
  return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  event->complete = true;
  return hipSuccess;
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  if (start->time_us < 0 || stop->time_us < 0) return hipErrorInvalidHandle;
  if (!stop->complete) return hipErrorNotReady;
  *milliseconds = static_cast<float>((stop->time_us - start->time_us) / 1000);
  ++stand_in().samples;
  return hipSuccess;
}

// ---- Modules ----

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  return create(module, {std::string(bytes, size_of_image(bytes))});
}

hipError_t hipModuleUnload(hipModule_t module) { return destroy(module); }

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  *function = &module->functions[name];
  if ((*function)->program) return hipSuccess;
  const wavesim::TempDir folder;
  const auto file = folder.write("module.co", module->image);
  (*function)->program = std::make_shared<isa::Program>(isa::load_kernel(file, {.kernel = name}));
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 hipStream_t stream, void** parameters, void** extra) {
  const bool well_formed = parameters == nullptr && extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER &&
                           extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END;
  const std::size_t declared = function->program->descriptor->arguments.at(0).bytes;
  if (!well_formed || shared_bytes != 0 || *static_cast<std::size_t*>(extra[3]) != declared)
    return hipErrorInvalidValue;
  return run(function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, extra[1], stream);
}

// ---- What clang's host code calls ----

extern "C" {

struct FatBinary {
  std::uint32_t magic, version;
  const void* image;
};

hipModule_t __hipRegisterFatBinary(const FatBinary* binary) {
  hipModule_t module = nullptr;
  return hipModuleLoadData(&module, binary->image) == hipSuccess ? module : nullptr;
}

void __hipUnregisterFatBinary(hipModule_t module) { delete module; }

void __hipRegisterFunction(hipModule_t module, const void* handle, char*, const char* name, unsigned, void*,
                           void*, void*, void*, int*) {
  registered[handle] = {module, name};
}

}  // extern "C"

hipError_t __hipPopCallConfiguration(dim3*, dim3*, size_t*, hipStream_t*) { return hipErrorNotSupported; }

hipError_t hipLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments, size_t,
                           hipStream_t stream) {
  const auto& [module, name] = registered.at(handle);
  hipFunction_t function = nullptr;
  const hipError_t status = hipModuleGetFunction(&function, module, name.c_str());
  return status == hipSuccess ? run(function, grid, block, arguments[0], stream) : status;
}
