#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "support/cleanup.h"

namespace wavesim {

inline constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{1} << 30;

/// The file's bytes. Throws InputError if it cannot be read or is larger than `limit`.
std::string read_file(const std::filesystem::path& path, std::uintmax_t limit = kMaxFileBytes);

/// The text with "\n" line ends and no byte order mark; nothing if the bytes are binary.
std::optional<std::string> decode_text(std::string bytes);

/// As read_file, decoded. Refuses a binary file.
std::string read_text(const std::filesystem::path& path, std::uintmax_t limit = kMaxFileBytes);

/// Replaces the file in one step: after a failure or an interrupt it is as it was. It keeps its permissions,
/// and a symbolic link stays a link. Devices, pipes and the standard streams are written as they are.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// A fresh folder, removed with its contents on destruction or an interrupt.
class TempDir {
 public:
  TempDir();
  explicit TempDir(const std::filesystem::path& parent);

  const std::filesystem::path& path() const { return path_; }

  /// Writes a file in the folder and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
  Cleanup cleanup_;
};

}  // namespace wavesim
