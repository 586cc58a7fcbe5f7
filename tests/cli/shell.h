#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/json.h"
#include "support/process.h"

namespace wavesim::cli {

/// Runs command lines as a user would type them, in a scratch folder that has the project's examples.
class Shell {
 public:
  Shell() {
    std::filesystem::create_directory_symlink(std::filesystem::absolute("examples"),
                                              folder.path() / "examples");
  }

  ProcessResult run(const std::string& line) const {
    const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    return run_process(find_program("bash").value(),
                       {"-c", R"(cd "$1"; PATH=$2:$PATH; eval "$3")", "shell", folder.path(), programs, line},
                       std::chrono::minutes(10));
  }

  /// The result of a command that must succeed.
  Json json(const std::string& line) const {
    const ProcessResult result = run(line + " --json");
    EXPECT_TRUE(result.ok()) << line << '\n' << result.err;
    return parse_json(result.out);
  }

  TempDir folder;
};

}  // namespace wavesim::cli
