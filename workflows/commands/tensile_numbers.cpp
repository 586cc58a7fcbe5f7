#include "workflows/commands/tensile_numbers.h"

#include <algorithm>

#include "isa/tables/mfma.h"
#include "kernels/gemm/storage.h"
#include "sim/exec/semantics/semantics.h"
#include "support/error.h"
#include "workflows/input/tensile/choices.h"

namespace wavesim::workflows::tensile {
namespace {

bool multiplies_other_types(const isa::Program& program, isa::DataType type) {
  return std::ranges::any_of(program.instructions, [&](const isa::Instruction& instruction) {
    if (instruction.unit() != isa::Unit::mfma) return false;
    const isa::Mfma& mfma = isa::mfma_of(instruction, program.target);
    return mfma.a_type != type || mfma.b_type != type;
  });
}

/// Why the reference cannot stand for this kernel, if it cannot.
std::string_view obstacle(const Kernel& kernel, const kernels::GemmProblem& p, const Choices& choices) {
  if (choices.partials) return "another kernel adds up the partials";
  if (p.block_scaled || kernel.has_feature("STA") || kernel.has_feature("STB"))
    return "the layout of its inputs or scales is the library's own";
  if (kernel.stored != std::array{p.type, p.type} || multiplies_other_types(*kernel.program, p.type))
    return "it mixes types";
  if (kernel.takes("e") || kernel.takes("addramaxout") || kernel.has_feature("Grad"))
    return "it computes more than a GEMM";
  const auto is_opaque = [](const isa::Instruction& instruction) {
    return instruction.unit() != isa::Unit::branch && sim::semantics_of(*instruction.opcode).run == nullptr;
  };
  if (std::ranges::any_of(kernel.program->instructions, is_opaque))
    return "it has an instruction whose result is not modelled";
  return {};
}

/// A number of workgroups that shares the reduced problem out in the same way as the whole one.
std::int64_t workgroups_alike(const Kernel& kernel, const Tiling& whole, const Tiling& reduced,
                              const Choices& choices, std::int64_t batch) {
  if (kernel.is_persistent()) return batch;
  if (!kernel.is_stream_k()) return reduced.tiles * choices.split;
  if (whole.tiles % choices.workgroups == 0) return reduced.tiles;
  return choices.workgroups < whole.tiles && reduced.tiles > 2 ? reduced.tiles - 1 : 2 * reduced.tiles + 1;
}

}  // namespace

std::optional<Numerics> check_numbers(const Input& input, sim::Verdict& verdict) {
  const auto* stated = std::get_if<kernels::GemmProblem>(input.problem());
  if (stated == nullptr || input.own_launch() == nullptr) return std::nullopt;
  if (input.job.launches.size() > 1) {
    verdict.unchecked.emplace_back(
        "The numbers, because the reference stands for one launch and not for a list.");
    return std::nullopt;
  }
  const isa::Launch& launched = input.job.launches.front();
  const isa::Program& program = *launched.program;
  if (!names_arguments(program)) return std::nullopt;

  const Kernel kernel = identify(program, *stated);
  const Choices whole = choose(kernel, *stated, input.device, isa::volume(launched.grid));
  if (const std::string_view reason = obstacle(kernel, *stated, whole); !reason.empty()) {
    verdict.unchecked.push_back(fmt::format("The numbers, because {}.", reason));
    return std::nullopt;
  }
  constexpr int kIterations = 6;
  const std::array tile = {static_cast<int>(kernel.tile_m), static_cast<int>(kernel.tile_n),
                           static_cast<int>(kernel.depth)};
  kernels::GemmProblem p = kernels::gemm::reduce(
      *stated, tile, kIterations * static_cast<int>(std::min<std::int64_t>(whole.split, 4)));
  Numerics numerics{.problem = kernels::describe(p), .reduced = p != *stated, .compiled = true};
  const Choices choices =
      numerics.reduced ? choose(kernel, p, input.device,
                                workgroups_alike(kernel, {kernel, *stated}, {kernel, p}, whole, p.batch))
                       : whole;
  p.out_type = kernel.out_type;
  // The reference's bias has the type of D.
  p.bias = p.bias && fill(kernel, p, choices).buffers.at(4).type == p.out_type;
  if (choices.adds_to_d) p.beta = 0;
  TensileLaunch launch = fill(kernel, p, choices);
  if (choices.adds_to_d)
    std::ranges::find(launch.buffers, "d", &isa::Buffer::name)->role = isa::Buffer::Role::zeroed;
  isa::Launch dispatch = dispatch_of(launch, program);
  std::tie(dispatch.workgroup, dispatch.lds_bytes) = std::tie(launched.workgroup, launched.lds_bytes);
  const auto report = [&](std::string message) {
    verdict.findings.push_back({.cause = sim::FindingCause::wrong_values, .message = std::move(message)});
  };
  try {
    const kernels::Comparison& comparison = numerics.comparison =
        run_with_numbers({{dispatch}, launch.buffers}, p, program.target);
    if (!comparison.ok())
      report(fmt::format("{} of {} outputs are wrong: {}", comparison.wrong, comparison.compared,
                         comparison.first_wrong));
  } catch (const InputError& error) {
    report(fmt::format("the run with numbers stopped: {}", error.what()));
    return std::nullopt;
  }
  return numerics;
}

}  // namespace wavesim::workflows::tensile
