#include "support/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "support/error.h"

namespace wavesim {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void cannot_write(std::string_view reason = std::strerror(errno)) {
  fail("cannot be written: {}; check the free space and the permissions", reason);
}

void write_in_place(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) cannot_write();
}

/// The standard stream that leads where `path` does, or null.
std::FILE* stream_to(const fs::path& path) {
  struct stat named{}, opened{};
  if (stat(path.c_str(), &named) != 0) return nullptr;
  for (std::FILE* stream : {stdout, stderr}) {
    if (fstat(fileno(stream), &opened) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
      return stream;
  }
  return nullptr;
}

void replace_file(fs::path target, std::string_view bytes) {
  while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);
  const bool exists = fs::exists(target);
  if (exists && access(target.c_str(), W_OK) != 0) cannot_write();
  const TempDir staging(target.parent_path());
  const fs::path staged = staging.path() / target.filename();
  write_in_place(staged, bytes);
  if (exists) fs::permissions(staged, fs::status(target).permissions());
  fs::rename(staged, target);
}

fs::path folder_for_temporaries() {
  std::error_code error;
  fs::path folder = fs::temp_directory_path(error);
  if (error) fail("there is no folder for temporary files: {}; set TMPDIR to one", error.message());
  return folder;
}

fs::path make_folder_in(const fs::path& parent) {
  std::string pattern = parent / ".wavesim-XXXXXX";
  if (mkdtemp(pattern.data()) != nullptr) return pattern;
  const int error = errno;
  fail("cannot write in {}: {}; {}", parent.string(), std::strerror(error),
       error == ENOENT ? "create that folder or choose another" : "choose another folder");
}

}  // namespace

std::string read_file(const fs::path& path, std::uintmax_t limit) {
  constexpr std::uintmax_t kChunkBytes = 1 << 16;
  const auto cannot_read = [&] {
    fail("{}: cannot be read: {}; check the path", path.string(), std::strerror(errno));
  };
  const auto require_within_limit = [&](std::uintmax_t size) {
    if (size > limit) fail("{}: is larger than the limit of {} MiB; split it", path.string(), limit >> 20);
  };
  std::ifstream file(path, std::ios::binary);
  if (!file) cannot_read();
  if (fs::is_directory(path)) fail("{}: is a folder; name a file", path.string());
  const std::uintmax_t expected = fs::is_regular_file(path) ? fs::file_size(path) : 0;
  require_within_limit(expected);
  std::string bytes;
  for (std::uintmax_t chunk = expected + 1; file; chunk = kChunkBytes) {
    const std::size_t have = bytes.size();
    bytes.resize(have + chunk);
    file.read(bytes.data() + have, static_cast<std::streamsize>(chunk));
    bytes.resize(have + file.gcount());
    require_within_limit(bytes.size());
  }
  if (file.bad()) cannot_read();
  return bytes;
}

std::optional<std::string> decode_text(std::string bytes) {
  if (bytes.find('\0') != std::string::npos) return std::nullopt;
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  if (bytes.find('\r') == std::string::npos) return bytes;
  for (std::size_t at = bytes.find('\r'); at != std::string::npos; at = bytes.find('\r', at + 1)) {
    if (bytes[at + 1] != '\n') bytes[at] = '\n';
  }
  std::erase(bytes, '\r');
  return bytes;
}

std::string read_text(const fs::path& path, std::uintmax_t limit) {
  std::optional<std::string> text = decode_text(read_file(path, limit));
  if (!text) fail("{}: is binary or UTF-16; give a text file, and save it as UTF-8", path.string());
  return *std::move(text);
}

void write_file(const fs::path& path, std::string_view bytes) {
  at_place(path.string(), [&] {
    try {
      if (fs::is_directory(path)) fail("is a folder; name a file to write");
      if (std::FILE* stream = stream_to(path)) {
        if (std::fwrite(bytes.data(), 1, bytes.size(), stream) != bytes.size()) cannot_write();
      } else if (fs::is_other(path)) {  // a device or a pipe
        write_in_place(path, bytes);
      } else {
        replace_file(fs::absolute(path), bytes);
      }
    } catch (const fs::filesystem_error& error) {
      cannot_write(error.code().message());
    }
  });
}

TempDir::TempDir() : TempDir(folder_for_temporaries()) {}

TempDir::TempDir(const fs::path& parent)
    : cleanup_([&] { path_ = make_folder_in(parent); },
               [this] {
                 std::error_code ignored;
                 fs::remove_all(path_, ignored);
               }) {}

fs::path TempDir::write(std::string_view name, std::string_view bytes) const {
  fs::path file = path_ / name;
  at_place(file.string(), [&] { write_in_place(file, bytes); });
  return file;
}

}  // namespace wavesim
