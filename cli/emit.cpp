#include "workflows/emit.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/printing.h"
#include "cli/requests.h"
#include "kernels/hip/compile.h"
#include "workflows/results/results.h"

namespace wavesim::cli {
namespace {

void print(const workflows::Emitted& emitted, const std::filesystem::path& folder) {
  fmt::print("{} for {}\n\n", emitted.problem, name(emitted.target));
  Table table({"kernel", ">instructions", ">VGPRs", ">AGPRs", ">SGPRs", ">LDS bytes"});
  for (const auto& [symbol, instructions, descriptor] : emitted.kernels) {
    table.add({symbol, whole(static_cast<double>(instructions)), whole(descriptor.vgprs),
               whole(descriptor.agprs), whole(descriptor.sgprs), whole(descriptor.lds_bytes)});
  }
  table.print();
  fmt::print("\n");
  print_field("source", (folder / "kernel.hip").string());
  print_field("workspace", whole(static_cast<double>(emitted.workspace_bytes)) + " bytes");
  if (emitted.compiled) {
    print_field("compiled",
                (folder / "kernel.hsaco").string() + ", with the simulated instructions and no spills");
  }
  print_field("measure",
              "with only ROCm, as the top of " + (folder / "measure/measure.cpp").string() + " says");
}

}  // namespace

int run_emit(const Arguments& arguments) try {
  workflows::EmitRequest request{.config = arguments.inputs[0],
                                 .overrides = overrides_of(arguments),
                                 .folder = arguments.output,
                                 .compile = arguments.compile,
                                 .progress = progress_printer()};
  if (!arguments.name.empty()) request.name = arguments.name;
  const workflows::Emitted emitted = workflows::emit(request);
  print_warnings(emitted.warnings);
  if (arguments.json) {
    print_json(workflows::emitted_json(emitted));
  } else {
    print(emitted, request.folder);
  }
  return 0;
} catch (const kernels::hip::Mismatch& error) {
  print_error(fmt::format("the compiler changed the kernel, so nothing was written: {}", error.what()));
  return 1;
}

}  // namespace wavesim::cli
