#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace wavesim::cli {

/// The command line. A command's options are absent, empty or false unless the user gave them.
struct Arguments {
  std::string command;
  std::vector<std::string> inputs;
  std::string output;
  std::set<std::string> given;  ///< the long names of the options that the user gave

  std::optional<std::string> device;
  std::vector<std::string> settings;
  std::optional<double> clock_mhz;
  std::optional<int> threads;
  bool json = false, csv = false, exact = false;

  // Someone's own kernel.
  std::string kernel;
  bool list = false;
  std::vector<std::string> macros, include_folders;
  std::optional<std::array<std::int64_t, 3>> workgroup;
  std::optional<int> lds_bytes, iterations, groups_per_cu, loop;

  // simulate
  std::string att, perfetto, html;
  bool instructions = false, timeline = false;
  std::vector<std::string> sweeps;

  // check, which also takes `baseline`
  std::string against, new_baseline;
  bool strict = false, all = false;

  // tune
  std::optional<int> top;
  std::string baseline;

  // emit
  bool compile = false;
  std::string name;

  // measure, which also takes `iterations`
  bool probes = false;
  std::optional<int> samples, warmup_ms, rotating_mib, gpu;
  std::string init;
  std::vector<std::string> uncached;

  // compare and calibrate, which also take `kernel`
  std::string problems, match;
  std::optional<double> max_error;
  std::vector<std::string> parameters;
  std::optional<int> rows;
};

/// The arguments, or the exit status if there is nothing left to do, as after --help.
/// Throws InputError for a wrong command line.
std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv);

/// For options that the command takes, but not with this input. `where` is such as "on a table".
void warn_if_given(const Arguments& arguments, std::initializer_list<const char*> options,
                   std::string_view where);

}  // namespace wavesim::cli
