#include "workflows/input/tensile/kernel.h"

#include <algorithm>

#include "isa/tables/mfma.h"
#include "support/error.h"
#include "support/text.h"
#include "workflows/input/tensile/trial.h"

namespace wavesim::workflows::tensile {
namespace {

using isa::DataType;
using kernels::GemmProblem;

constexpr std::string_view kLaunchByHand =
    "remove `problem`, and give `grid`, `buffers` and `args` by offset";

/// The type that the kernel multiplies, which is `wanted` if it does so among others. Without matrix
/// instructions, only the name tells.
std::optional<DataType> multiplied_type(const Kernel& kernel, DataType wanted) {
  std::optional<DataType> found;
  for (const isa::Instruction& instruction : kernel.program->instructions) {
    if (instruction.unit() != isa::Unit::mfma) continue;
    const isa::Mfma& mfma = isa::mfma_of(instruction, kernel.program->target);
    if (mfma.a_type == wanted || mfma.b_type == wanted) return wanted;
    found = mfma.a_type;
  }
  const bool named = kernels::is_tensile_gemm(kernel.program->name);
  // On gfx950, xf32 is made of several bf16 products.
  const bool may_be_xf32 = named ? kernel.name.problem.type == DataType::xf32 : wanted == DataType::xf32;
  if (found == DataType::bf16 && may_be_xf32) return DataType::xf32;
  return !found && named ? kernel.name.problem.type : found;
}

/// The first of the `likely` types, and then of the usual ones, that has this width.
DataType type_with_bits(int bits, std::initializer_list<DataType> likely) {
  using enum DataType;
  for (const auto& types : {likely, {fp4, fp6, fp8, f16, f32, f64}}) {
    const auto* found = std::ranges::find(types, bits, isa::bits);
    if (found != types.end()) return *found;
  }
  fail("the kernel's elements have {} bits; {}", bits, kLaunchByHand);
}

void require_arguments_for(const Kernel& kernel, const GemmProblem& p) {
  // A grouped kernel that is told its number of GEMMs can also take a single one in the usual way.
  if ((kernel.has_feature("GG") && !kernel.takes("gemm info")) || kernel.has_feature("GB"))
    fail("the kernel reads its matrices' addresses from memory, which `problem` cannot fill; {}",
         kLaunchByHand);
  if (p.row_major) fail("the kernel computes column-major matrices; swap A with B and m with n in `problem`");
  if (p.m == 0 || p.n == 0 || p.batch == 0)
    fail("the problem is empty, so Tensile launches nothing; give it a size");
  if (!names_arguments(*kernel.program)) return;
  if (p.block_scaled != kernel.takes("mxsa"))
    fail("the kernel takes {}block scales; set `block_scaled` to {}", p.block_scaled ? "no " : "",
         !p.block_scaled);
  if (p.block_scaled && std::ranges::any_of(kernel.name.features, [](const std::string& word) {
        return word.starts_with("MX") && !word.ends_with("32");
      }))
    fail("the kernel's scales are not for blocks of 32; {}", kLaunchByHand);
  if (p.bias && !kernel.takes("bias")) fail("the kernel adds no bias; remove `bias`");
  if (p.beta != 0 && !kernel.takes("beta")) fail("the kernel takes no beta; remove `beta`");
  const isa::Argument* sizes = find_argument(*kernel.program, "sizesfree");
  if (p.batch > 1 && (sizes != nullptr ? sizes->bytes < 12 : !kernel.takes("sizesfree2")))
    fail("the kernel takes no batch; remove `batch`");
  for (const std::string_view array : {"stridesa", "stridesb", "stridesc", "stridesd"}) {
    if (const isa::Argument* strides = find_argument(*kernel.program, array);
        strides != nullptr && strides->bytes > 8)
      fail("the kernel takes more strides than a GEMM has; {}", kLaunchByHand);
  }
}

/// The library offers a kernel only the sizes that it was generated for.
void require_multiples(const kernels::TensileName& name, const GemmProblem& p) {
  const auto require = [](char size, std::int64_t value, std::optional<int> multiple) {
    if (multiple > 1 && value % *multiple != 0)
      fail("the kernel needs {} to be a multiple of {}, and it is {}; choose another kernel", size, *multiple,
           value);
  };
  require('m', p.m, name.find({"AF0EM", "AFEM"}));
  require('n', p.n, name.find({"AF1EM"}));
  require('k', p.k, name.find({"ASEM"}));
}

void take_named_tile(Kernel& kernel) {
  constexpr int kLargestTile = 4096;
  const auto tile = kernel.name.parameters.find("MT");
  const auto possible = [](double size) { return size >= 1 && size <= kLargestTile; };
  if (tile == kernel.name.parameters.end() || tile->second.size() != 3 ||
      !std::ranges::all_of(tile->second, possible))
    return;
  kernel.tile_m = static_cast<std::int64_t>(tile->second[0]);
  kernel.tile_n = static_cast<std::int64_t>(tile->second[1]);
  kernel.depth = static_cast<std::int64_t>(tile->second[2]);
}

/// Corrects the kernel, and the problem that it `serves`, by what a trial has shown.
void take_trial(const Trial& trial, Kernel& kernel, GemmProblem& serves) {
  if (trial.lost)
    fail("the kernel does not take its arguments where its metadata lists them; {}", kLaunchByHand);
  kernel.always_splits = trial.synchronises;
  if (trial.tile) std::tie(kernel.tile_m, kernel.tile_n) = std::tie(trial.tile->rows, trial.tile->columns);
  if (trial.depth) kernel.depth = *trial.depth;
  if (trial.split && kernel.built_in_split) kernel.built_in_split = trial.split;
  if (trial.tile && trial.split.value_or(1) == 1)
    serves.out_type = type_with_bits(trial.tile->bits, {serves.out_type, kernel.out_type});
  for (int input = 0; input < 2; ++input) {
    if (!trial.inputs[input]) continue;
    kernel.stored[input] = type_with_bits(trial.inputs[input]->bits, {serves.type});
    (input == 0 ? serves.trans_a : serves.trans_b) = trial.inputs[input]->k_contiguous == (input == 0);
  }
}

void require_served(const Kernel& kernel, const GemmProblem& serves, const GemmProblem& p) {
  if (p.type != serves.type || p.trans_a != serves.trans_a || p.trans_b != serves.trans_b)
    fail("the kernel computes column-major {}; give `problem` that type and trans",
         kernels::describe(serves));
  if (isa::bits(p.out_type) != isa::bits(serves.out_type))
    fail("the kernel writes {}; give `problem` that out_type", isa::name(serves.out_type));
  if (p.type == DataType::i8 && kernel.stored[0] != DataType::i8)
    fail("the kernel counts K in packs of four; {}", kLaunchByHand);
  if (kernel.tile_m == 0 || (kernel.depth == 0 && kernel.is_stream_k()))
    fail("neither a trial run of the kernel nor its name gives its tile; {}", kLaunchByHand);
}

}  // namespace

const isa::Argument* find_argument(const isa::Program& program, std::string_view name) {
  const auto& listed = program.descriptor->arguments;
  const auto found = std::ranges::find_if(
      listed, [&](const isa::Argument& argument) { return to_lower(argument.name) == name; });
  return found == listed.end() ? nullptr : &*found;
}

bool names_arguments(const isa::Program& program) {
  return find_argument(program, "sizesfree") != nullptr || find_argument(program, "sizesfree0") != nullptr;
}

bool Kernel::has_feature(std::string_view prefix) const {
  return std::ranges::any_of(name.features,
                             [&](const std::string& word) { return word.starts_with(prefix); });
}

Kernel identify(const isa::Program& program, const GemmProblem& p) {
  Kernel kernel{.program = &program, .stored = {p.type, p.type}, .out_type = p.out_type};
  GemmProblem serves = p;
  if (kernels::is_tensile_gemm(program.name)) {
    kernel.name = kernels::parse_tensile_name(program.name);
    const GemmProblem& named = kernel.name.problem;
    std::tie(serves.trans_a, serves.trans_b, serves.out_type) =
        std::tie(named.trans_a, named.trans_b, named.out_type);
  }
  require_arguments_for(kernel, p);
  require_multiples(kernel.name, p);
  const std::optional<DataType> multiplied = multiplied_type(kernel, p.type);
  serves.type = multiplied.value_or(p.type);
  take_named_tile(kernel);
  const auto takes = [&](std::string_view argument) { return kernel.takes(argument); };
  if (std::ranges::none_of(kSplitArguments, takes))
    kernel.built_in_split = std::max(1, kernel.name.find({"GSU"}).value_or(1));

  const Trials trials(program, p);
  take_trial(trials.first_tile(kernel), kernel, serves);
  if (!multiplied) serves.type = kernel.stored[0];
  require_served(kernel, serves, p);
  kernel.out_type = serves.out_type;
  // Only stream-K needs the depth to be right. Elsewhere it just scales the stagger.
  constexpr int kUsualDepth = 32;
  if (kernel.depth == 0) kernel.depth = kUsualDepth;
  if (kernel.takes("numfullblocks")) {
    kernel.built_in_mapping = trials.mapping(kernel);
    if (!kernel.built_in_mapping && !kernel.name.find({"WGM"}))
      fail("neither a trial run of the kernel nor its name gives its workgroup mapping; {}", kLaunchByHand);
  }
  return kernel;
}

}  // namespace wavesim::workflows::tensile
