#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace wavesim {

struct ProcessResult {
  int status = 0;  ///< The exit status, if the process neither crashed nor timed out.
  bool crashed = false;
  bool timed_out = false;
  std::string out;
  std::string err;

  bool ok() const { return status == 0 && !crashed && !timed_out; }
};

/// Runs a program without a shell or standard input, and kills it when `limit` has passed. Neither its
/// children nor its temporary files outlive the call.
ProcessResult run_process(const std::filesystem::path& program, const std::vector<std::string>& arguments,
                          std::chrono::milliseconds limit = std::chrono::seconds(30),
                          std::optional<std::uint64_t> memory_bytes = {});

/// Looks a program up on PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

}  // namespace wavesim
