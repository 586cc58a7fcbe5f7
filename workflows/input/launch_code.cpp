#include "workflows/input/launch_code.h"

#include <algorithm>
#include <exception>
#include <map>
#include <tuple>

#include "isa/loader/hip_flags.h"
#include "support/error.h"
#include "support/parallel.h"

namespace wavesim::workflows {

namespace {

CodeRequest code_request(const Config& config, std::size_t index) {
  const LaunchConfig& stated = config.launches[index];
  const std::filesystem::path folder = config.file.parent_path();
  CodeRequest request{.path = folder / stated.file,
                      .target = config.device.target(),
                      .kernel = stated.kernel,
                      .workgroup = stated.workgroup,
                      .lds_bytes = stated.lds_bytes,
                      .flags = at_place(launch_place(index, config.launches.size()) + ".flags",
                                        [&] { return isa::checked_flags(stated.flags, folder); }),
                      .for_launch = true};
  request.flags.insert(request.flags.end(), config.flags.begin(), config.flags.end());
  return request;
}

/// A kernel that one or more launches run. Its error is kept, so that the one reported is that of the
/// earliest launch however the threads run.
struct SharedKernel {
  const CodeRequest* request;
  Code code;
  std::exception_ptr error;
};

}  // namespace

std::vector<Code> load_launch_code(const Config& config) {
  if (config.launches.empty()) fail("'launch' is missing; add it");
  require_valid(config.launches);
  const std::size_t count = config.launches.size();
  std::vector<CodeRequest> requests;
  for (std::size_t i = 0; i < count; ++i) requests.push_back(code_request(config, i));

  std::vector<SharedKernel> shared;
  std::vector<std::size_t> kernel_of_launch;
  std::map<std::tuple<std::filesystem::path, std::string, std::vector<std::string>>, std::size_t> known;
  for (const CodeRequest& request : requests) {
    const auto [entry, is_new] =
        known.try_emplace({request.path.lexically_normal(), request.kernel, request.flags}, shared.size());
    if (is_new) shared.push_back({&request});
    kernel_of_launch.push_back(entry->second);
  }
  parallel_for(shared.size(), [&](std::size_t i) {
    try {
      shared[i].code = load_unshaped_code(*shared[i].request);
    } catch (const InputError&) {
      shared[i].error = std::current_exception();
    }
  });

  std::vector<Code> code;
  for (std::size_t i = 0; i < count; ++i) {
    const auto shaped = [&] {
      const SharedKernel& kernel = shared[kernel_of_launch[i]];
      if (kernel.error) std::rethrow_exception(kernel.error);
      return with_shape(kernel.code, requests[i]);
    };
    code.push_back(count == 1 ? shaped() : at_place(launch_place(i, count), shaped));
  }
  return code;
}

}  // namespace wavesim::workflows
