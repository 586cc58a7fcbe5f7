// An entry of a launch's `buffers`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "isa/launch.h"
#include "workflows/config/buffer_data.h"
#include "workflows/config/element_type.h"

namespace wavesim::workflows {

/// A buffer as the user asks for it. It gets its address and its contents when the launch is loaded.
struct LaunchBuffer {
  std::string name;
  std::optional<std::uint64_t> bytes;  ///< Only a file's data can do without.
  std::optional<ElementType> type;
  std::optional<isa::Buffer::Role> role;
  bool uncached = false;
  std::optional<BufferData> data;

  /// Null unless the data come from a file.
  const FileData* file() const { return data ? std::get_if<FileData>(&*data) : nullptr; }
  /// The stated type, else i32 for indices and f32 for the rest. A file without a stated type has its own.
  ElementType type_or_default() const;
  isa::Buffer::Role role_or_default() const { return role.value_or(isa::Buffer::Role::input); }
};

/// Throws InputError for a size that is missing or out of range, and for data that the role excludes. `place`
/// names the buffer in messages, as in "launch.buffers.x".
void require_valid(const LaunchBuffer& buffer, const std::string& place);

/// The first key that `later` states, and to which `first` gives another value.
std::optional<std::string> conflicting_key(const LaunchBuffer& first, const LaunchBuffer& later);

/// An entry is a number of bytes, or an object with `bytes`, `type`, `role`, `uncached` and `data`.
LaunchBuffer read_launch_buffer(const std::string& name, JsonReader entry);
/// A value that `read_launch_buffer` turns into the same buffer.
Json to_json(const LaunchBuffer& buffer);

}  // namespace wavesim::workflows
