#include "cli/requests.h"

#include "cli/printing.h"
#include "isa/loader/hip_flags.h"

namespace wavesim::cli {

workflows::Overrides overrides_of(const Arguments& arguments) {
  std::vector<std::string> flags;
  for (const std::string& macro : arguments.macros) flags.insert(flags.end(), {"-D", macro});
  for (const std::string& folder : arguments.include_folders) flags.insert(flags.end(), {"-I", folder});
  return {arguments.device, arguments.settings, arguments.clock_mhz, isa::checked_flags(flags, "."),
          print_warning_once};
}

workflows::InputRequest input_request(const Arguments& arguments, const std::string& path) {
  return {path,
          overrides_of(arguments),
          arguments.kernel,
          arguments.workgroup,
          arguments.lds_bytes,
          progress_printer()};
}

workflows::SimulateOptions simulate_options(const Arguments& arguments) {
  return {.exact = arguments.exact,
          .loop = arguments.loop,
          .spans = !arguments.html.empty(),
          .iterations = arguments.iterations,
          .groups_per_cu = arguments.groups_per_cu.value_or(1)};
}

workflows::TableRequest table_request(const Arguments& arguments, const std::string& path) {
  workflows::TableRequest request{path, overrides_of(arguments), arguments.kernel, arguments.match};
  if (!arguments.problems.empty()) request.problems = arguments.problems;
  return request;
}

}  // namespace wavesim::cli
