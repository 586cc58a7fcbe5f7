#pragma once

#include <filesystem>
#include <string>

#include "isa/launch.h"
#include "workflows/config/launch_buffer.h"

namespace wavesim::workflows {

/// The buffer with its size, type and contents, but no address yet. A file of data is sought from `folder`.
/// Throws InputError, which names the buffer as `place` does, if the data do not suit the type or the size.
isa::Buffer load_buffer(const LaunchBuffer& stated, const std::string& place,
                        const std::filesystem::path& folder, isa::Target target);

}  // namespace wavesim::workflows
