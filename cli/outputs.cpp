#include "cli/outputs.h"

#include <set>

#include "support/error.h"

namespace wavesim::cli {

namespace fs = std::filesystem;

void protect_inputs(const Arguments& arguments, const fs::path& output) {
  std::vector<std::string> inputs = {arguments.against, arguments.baseline, arguments.problems,
                                     arguments.kernel};
  // These two may write over what they improve.
  if (arguments.command != "schedule")
    inputs.insert(inputs.end(), arguments.inputs.begin(), arguments.inputs.end());
  if (arguments.command != "calibrate") inputs.push_back(arguments.device.value_or(""));
  for (const std::string& input : inputs) {
    std::error_code missing;
    if (fs::equivalent(output, input, missing))
      fail("{}: is an input; name another file to write", output.string());
  }
}

void check_outputs(const Arguments& arguments) {
  const bool makes_folder = arguments.command == "emit" || arguments.command == "tune";
  std::set<fs::path> named;
  for (const auto& [output, needs_folder] : {std::pair(arguments.output, !makes_folder),
                                             {arguments.att, false},
                                             {arguments.perfetto, true},
                                             {arguments.html, true},
                                             {arguments.new_baseline, true}}) {
    if (output.empty()) continue;
    protect_inputs(arguments, output);
    const fs::path path = fs::absolute(output).lexically_normal();
    if (!named.insert(path).second) fail("{}: is named for two outputs; give each a file of its own", output);
    if (needs_folder && !fs::is_directory(fs::absolute(output).parent_path()))
      fail("{}: its folder does not exist; create that folder or choose another", output);
  }
}

}  // namespace wavesim::cli
