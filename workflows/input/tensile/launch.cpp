#include "workflows/input/tensile/launch.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"
#include "workflows/input/tensile/choices.h"

namespace wavesim::workflows {
namespace {

std::vector<std::string> assumptions_of(const tensile::Kernel& kernel, const tensile::Choices& choices,
                                        bool chose_grid) {
  std::vector<std::string> assumptions;
  if (chose_grid && choices.workgroups > 0) {
    assumptions.push_back(fmt::format("The {} grid is {} workgroups, as the library would choose.",
                                      kernel.is_stream_k() ? "stream-K" : "persistent", choices.workgroups));
  }
  if (choices.split > 1) assumptions.push_back(fmt::format("K is split {} ways.", choices.split));
  if (choices.partials)
    assumptions.emplace_back("Tensile's separate kernel that adds up split-K partials is not timed.");
  if (choices.adds_to_d)
    assumptions.emplace_back("Tensile's separate kernel that first sets D to beta C is not timed.");
  if (!kernel.built_in_mapping && !kernel.name.find({"WGM"}))
    assumptions.emplace_back("The kernel's name gives no workgroup mapping, so it is 1.");
  return assumptions;
}

/// How many of an argument's first bytes say what work there is, or who does it.
int bytes_that_share_work(const isa::Argument& argument) {
  constexpr std::string_view kPrefixes[] = {"sizes",         "sk",      "iterspertile", "totaliters", "numwg",
                                            "numworkgroups", "gridnum", "gemm info"};
  const std::string name = to_lower(argument.name);
  if (std::ranges::count(tensile::kSplitArguments, name) != 0) return std::min(argument.bytes, 1);
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); })
             ? argument.bytes
             : 0;
}

}  // namespace

bool is_tensile_kernel(const isa::Program& program) {
  return kernels::is_tensile_gemm(program.name) || tensile::names_arguments(program);
}

TensileLaunch tensile_launch(const isa::Program& program, const kernels::GemmProblem& problem,
                             const models::Device& device, std::optional<isa::Dim3> grid) {
  if (std::max({problem.m, problem.n, problem.k, problem.batch}) > INT32_MAX ||
      static_cast<double>(problem.m) * static_cast<double>(problem.n) * static_cast<double>(problem.batch) >
          0x1p39)
    fail("Tensile's sizes have 31 bits, and D may have 2^39 elements; use a smaller problem");
  const tensile::Kernel kernel = tensile::identify(program, problem);
  if (!grid && !tensile::names_arguments(program) && kernel.name.find({"SK"}) > 0)
    fail(
        "the metadata of this stream-K kernel does not name its arguments; give `grid`, and `args` by "
        "offset");
  // Where the user gives every argument by offset, the grid is theirs too.
  const bool by_hand = grid && !tensile::names_arguments(program);
  const tensile::Choices choices = tensile::choose(
      kernel, problem, device, grid && !by_hand ? std::optional(isa::volume(*grid)) : std::nullopt);
  TensileLaunch launch = tensile::fill(kernel, problem, choices);
  if (by_hand) launch.grid = *grid;
  const std::vector<std::string> assumptions = assumptions_of(kernel, choices, !grid);
  launch.assumptions.insert(launch.assumptions.begin(), assumptions.begin(), assumptions.end());
  return launch;
}

void require_same_work(const TensileLaunch& launch, const isa::Program& program,
                       std::span<const std::uint8_t> segment) {
  if (!tensile::names_arguments(program)) return;
  const std::vector<std::uint8_t> filled = tensile::dispatch_of(launch, program).arguments;
  for (const isa::Argument& argument : program.descriptor->arguments) {
    const auto part = [&](std::span<const std::uint8_t> bytes) {
      return bytes.subspan(argument.offset, bytes_that_share_work(argument));
    };
    if (!std::ranges::equal(part(filled), part(segment))) {
      fail(
          "`args` changes {}, so the kernel would not do the problem's work; set the sizes in `problem`, and "
          "the "
          "split or the stream-K grid with `grid`",
          argument.name);
    }
  }
}

}  // namespace wavesim::workflows
