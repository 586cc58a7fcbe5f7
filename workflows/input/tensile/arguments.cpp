#include "workflows/input/tensile/arguments.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows::tensile {
namespace {

using Arguments = std::map<std::string, std::uint64_t>;
using Role = isa::Buffer::Role;
using isa::DataType;

/// Multiplier and shift for unsigned division. The shift's top bit stands for the multiplier's 33rd.
void add_divider(Arguments& arguments, const std::string& multiplier, const std::string& shift,
                 std::int64_t divisor) {
  const int bits = std::bit_width(static_cast<std::uint64_t>(divisor - 1));
  const std::uint64_t magic = ((std::uint64_t{1} << (32 + bits)) - 1) / divisor + 1;
  arguments[multiplier] = magic & UINT32_MAX;
  arguments[shift] = bits | (magic >> 32) << 31;
}

struct Matrix {
  std::string name;
  std::int64_t rows = 0, columns = 0;
  std::optional<std::int64_t> leading, stride;
  DataType type{};
  Role role = Role::input;
};

/// How workgroups start at different places along K, so that they do not all load from one channel.
struct Stagger {
  std::uint32_t places = 0;
  std::uint32_t stride_shift = 0;  ///< two places are 2 to this power iterations apart
  std::uint32_t mapping = 0;       ///< which workgroup id picks the place

  /// Packs the stagger into one argument, as TensileLite does.
  std::uint32_t packed() const { return places | stride_shift << 8 | mapping << 13; }
  /// Returns a mask for as many places as the loop has room for, as Tensile does.
  std::uint32_t mask(std::int64_t iterations) const {
    std::int64_t fitting = places;
    while (fitting > 1 && iterations < fitting << stride_shift) fitting /= 2;
    return std::max<std::int64_t>(0, fitting - 1);
  }
};

Stagger stagger_of(const Kernel& kernel, DataType type) {
  const auto value = [&](std::string_view key, int most) -> std::uint32_t {
    return std::clamp(kernel.name.find({key}).value_or(0), 0, most);
  };
  // The stride may be built into the code, and a wrong one leads past the end of K. No stagger is always
  // right.
  if (!kernel.name.find({"SUS"})) return {};
  const std::uint64_t stride = 8 * value("SUS", 1 << 20) / (kernel.depth * isa::bits(type));
  return {value("SU", 255), static_cast<std::uint32_t>(std::bit_width(stride / 2)), value("SUM", 7)};
}

/// Zero turns these off, or is what the host library passes for a plain GEMM.
bool is_optional(const std::string& name) {
  constexpr std::string_view kPrefixes[] = {"activation", "addressscale", "bias",      "stridebias",
                                            "factordim",  "gsusync",      "offset",    "batchoffset",
                                            "padding",    "rndseed",      "esmruntime"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

class Filler {
 public:
  Filler(const Kernel& kernel, const kernels::GemmProblem& problem, const Choices& choices)
      : kernel_(kernel), p_(problem), choices_(choices), tiling_(kernel, problem) {}

  TensileLaunch fill() && {
    add_grid();
    add_matrices();
    if (p_.block_scaled) add_block_scales();
    if (p_.bias) add_bias();
    if (kernel_.takes("addressflags") || kernel_.takes("synchronizer"))
      arguments_["addressflags"] = arguments_["synchronizer"] =
          add_buffer("flags", 1 << 20, DataType::i32, Role::zeroed);
    if (choices_.split > 1) redirect_output();
    if (kernel_.is_stream_k()) add_stream_k();
    add_mapping();
    add_scalars();
    zero_the_optional();
    put_common_arguments_first();
    return std::move(launch_);
  }

 private:
  std::uint64_t add_buffer(const std::string& name, std::int64_t elements, DataType type, Role role) {
    const std::uint64_t address = isa::buffer_address(static_cast<int>(launch_.buffers.size()));
    const auto bytes = static_cast<std::uint64_t>(ceil_div(elements * isa::bits(type), 8));
    launch_.buffers.push_back({name, address, bytes, type, role, std::ranges::count(p_.uncached, name) != 0});
    return address;
  }

  /// The second name of each is that of rocBLAS's later kernels.
  void point(const std::string& name, std::uint64_t address, std::int64_t leading, std::int64_t stride) {
    arguments_[name] = arguments_["address" + name] = address;
    arguments_["stride" + name + "0"] = arguments_["strides" + name + "0"] = leading;
    arguments_["stride" + name + "1"] = arguments_["strides" + name + "1"] = stride;
  }

  void add_matrix(const Matrix& matrix, const std::string& name) {
    const std::int64_t leading = matrix.leading.value_or(matrix.rows);
    const double reach = static_cast<double>(matrix.stride.value_or(0)) * p_.batch +
                         static_cast<double>(leading) * matrix.columns * (matrix.stride ? 1 : p_.batch);
    if (reach > 0x1p39) fail("matrix {} has more than 2^39 elements; use a smaller problem", matrix.name);
    const std::int64_t stride = matrix.stride.value_or(leading * matrix.columns);
    if (leading > UINT32_MAX || (p_.batch > 1 && stride > UINT32_MAX))
      fail("Tensile's strides have 32 bits; use a smaller problem");
    const std::int64_t one = matrix.columns == 0 ? 0 : (matrix.columns - 1) * leading + matrix.rows;
    point(name, add_buffer(matrix.name, (p_.batch - 1) * stride + one, matrix.type, matrix.role), leading,
          stride);
    arguments_["size" + name] = arguments_["tensor2dsize" + name] = leading * matrix.columns;
  }

  void add_grid() {
    const bool along_batch = kernel_.is_stream_k() || kernel_.takes("numworkgroups2");
    launch_.grid = choices_.workgroups > 0
                       ? isa::Dim3{choices_.workgroups, 1, along_batch ? 1 : p_.batch}
                       : isa::Dim3{tiling_.along_m, tiling_.along_n * choices_.split, p_.batch};
    // Kernels that are told their number of workgroups take a flat grid.
    if (kernel_.takes("numwg")) launch_.grid = {isa::volume(launch_.grid), 1, 1};
    arguments_["numwg"] = arguments_["gridnumworkgroups0"] = launch_.grid[0];
  }

  void add_matrices() {
    const Role of_d = choices_.partials ? Role::workspace : Role::output;
    for (const Matrix& matrix : {Matrix{"a", p_.trans_a ? p_.k : p_.m, p_.trans_a ? p_.m : p_.k, p_.lda,
                                        p_.stride_a, kernel_.stored[0]},
                                 Matrix{"b", p_.trans_b ? p_.n : p_.k, p_.trans_b ? p_.k : p_.n, p_.ldb,
                                        p_.stride_b, kernel_.stored[1]},
                                 Matrix{"c", p_.m, p_.n, p_.ldc, p_.stride_c, kernel_.out_type},
                                 Matrix{"d", p_.m, p_.n, p_.ldc, p_.stride_c, kernel_.out_type, of_d}}) {
      add_matrix(matrix, matrix.name);
    }
    arguments_["dstd"] = arguments_["d"];
  }

  /// They lie as their matrix does, padded to 8 blocks along K and to 32 lines.
  void add_block_scales() {
    const std::int64_t blocks = round_up(ceil_div(p_.k, 32), 8);
    const auto add = [&](const std::string& input, std::int64_t lines, bool k_contiguous) {
      Matrix scales{
          .name = "scale_" + input, .rows = round_up(lines, 32), .columns = blocks, .type = DataType::e8m0};
      if (k_contiguous) std::swap(scales.rows, scales.columns);
      add_matrix(scales, "mxs" + input);
    };
    add("a", p_.m, p_.trans_a);
    add("b", p_.n, !p_.trans_b);
  }

  /// The bias has D's type, if the kernel has code for that.
  void add_bias() {
    // The values of TensileLite's DataType.
    static const std::map<DataType, int> kCodes = {
        {DataType::f32, 0}, {DataType::f64, 1}, {DataType::f16, 4}, {DataType::i32, 6}, {DataType::bf16, 7}};
    const std::vector<DataType>& offered = kernel_.name.bias_types;
    DataType type = offered.empty() || std::ranges::count(offered, kernel_.out_type) != 0 ? kernel_.out_type
                                                                                          : offered.front();
    if (!kCodes.contains(type)) type = DataType::f32;
    arguments_["bias"] = add_buffer("bias", p_.m, type, Role::input);
    arguments_["biastype"] = kCodes.at(type);
    arguments_["stridebias"] = 0;
  }

  /// For the parts of whole tiles, in the widest type that they are summed in.
  std::uint64_t add_workspace(std::int64_t tiles) {
    const DataType sums = p_.type == DataType::f64 ? DataType::f64 : DataType::f32;
    return add_buffer("workspace", tiles * kernel_.tile_m * kernel_.tile_n, sums, Role::workspace);
  }

  void redirect_output() {
    if (kernel_.sums_splits()) arguments_["d"] = add_workspace(tiling_.tiles * choices_.split);
    if (!choices_.partials) return;
    const std::int64_t copies = choices_.partials->atomic ? 1 : choices_.split;
    const std::uint64_t address =
        add_buffer("partials", copies * p_.m * p_.n * p_.batch, choices_.partials->type, Role::output);
    for (const char* matrix : {"c", "d"}) point(matrix, address, p_.m, p_.m * p_.n);
  }

  /// Basic stream-K shares all tiles out by iteration. The two-tile kinds share one round of tiles and the
  /// remainder, and compute the others whole.
  void add_stream_k() {
    const std::int64_t grid = choices_.workgroups, tiles = tiling_.tiles;
    const bool basic = !kernel_.takes("sktiles") && !kernel_.takes("skgridandtiles");
    const std::int64_t shared = basic || tiles < grid ? tiles : grid + tiles % grid;
    const std::int64_t iterations = shared * tiling_.iterations;
    if (kernel_.takes("skgridandtiles") && std::max(grid, shared) > UINT16_MAX)
      fail("the kernel counts its workgroups and shared tiles in 16 bits; give a smaller `grid`");
    if (kernel_.takes("addressws")) arguments_["addressws"] = add_workspace(grid);
    arguments_.insert({{"iterspertile", tiling_.iterations},
                       {"totaliters", tiles * tiling_.iterations},
                       {"skitersperwg", basic ? ceil_div(iterations, grid) : iterations / grid},
                       {"skgrid", grid},
                       {"sktiles", shared},
                       {"skgridandtiles", grid << 16 | shared},
                       {"skextraiters", iterations % grid}});
    add_divider(arguments_, "magicnumberiterspertile", "magicshiftiterspertile", tiling_.iterations);
    if (choices_.split == 1) return;
    // Without flags, the kernel leaves the sums to another, and reads the split where the tiles would be.
    arguments_["addressflags"] = 0;
    arguments_["sktiles"] = choices_.split;
  }

  /// Mapping and stagger: classic Tensile passes them worked out, TensileLite packs them in two words.
  void add_mapping() {
    const auto small_divider = [](std::int64_t divisor) { return (std::int64_t{1} << 31) / divisor + 1; };
    const auto flag = [&](std::string_view key) { return kernel_.name.find({key}) > 0 ? 1 : 0; };
    const std::int64_t band = std::abs(choices_.mapping);
    const std::int64_t banded = choices_.mapping < 0 ? tiling_.along_m : tiling_.along_n;
    const std::int64_t last_band = (banded - 1) % band + 1;
    const std::int64_t split = kernel_.is_stream_k() ? 1 : choices_.split;
    const Stagger stagger = stagger_of(kernel_, p_.type);
    const std::int64_t options = split | stagger.packed() << 16;
    const std::int64_t options_and_band = options | std::min<std::int64_t>(band, 255) << 8;
    const std::int64_t of_xcds = choices_.xcds > 1 ? choices_.xcd_group << 22 | choices_.xcds << 16 : 0;
    arguments_.insert({{"origstaggeruiter", stagger.mask(tiling_.iterations / split)},
                       {"numworkgroups0", tiling_.along_m},
                       {"numworkgroups1", tiling_.along_n},
                       {"numworkgroups2", p_.batch},
                       {"magicnumberproblemnumgrouptiles0", small_divider(tiling_.along_m)},
                       {"numfullblocks", banded / band},
                       {"wgmremainder1", last_band},
                       {"magicnumberwgmremainder1", small_divider(last_band)},
                       {"gemm info", 1},
                       {"kernel info", options_and_band},
                       {"internalargs", options_and_band},
                       {"gsu", split},
                       {"kernel info0", options | flag("GSUC") << 15 | flag("GSUWGMRR") << 14},
                       {"kernel info1", of_xcds | (choices_.mapping & 0xffff)}});
    if (choices_.workgroups == 0) return;
    add_divider(arguments_, "magicnumberproblemnumgrouptiles0", "magicshiftproblemnumgrouptiles0",
                tiling_.along_m);
    add_divider(arguments_, "magicnumproblemnumgrouptiles0by1", "magicshiftproblemnumgrouptiles0by1",
                tiling_.along_m * tiling_.along_n);
  }

  void add_scalars() {
    using enum DataType;
    const bool sums_halves =
        p_.type == f16 &&
        std::ranges::any_of(
            kernel_.program->instructions,
            [](const isa::Instruction& each) { return each.has(isa::Trait::sums_packed_f16); }) &&
        std::ranges::count(kernel_.program->instructions, isa::Unit::mfma, &isa::Instruction::unit) == 0;
    const auto scalar = [&](double value) {
      const isa::Target target = kernel_.program->target;
      if (sums_halves) return isa::encode(f16, value, target) * 0x10001;
      return isa::encode(p_.type == f64 ? f64 : kernel_.out_type == i32 ? i32 : f32, value, target);
    };
    arguments_.insert({{"sizesfree0", p_.m},
                       {"sizesfree1", p_.n},
                       {"sizesfree2", p_.batch},
                       {"sizessum0", p_.k},
                       {"alpha", scalar(p_.k == 0 ? 0 : p_.alpha)},
                       {"beta", scalar(p_.beta)}});
  }

  void zero_the_optional() {
    std::vector<std::string> names;
    for (const isa::Argument& argument : kernel_.program->descriptor->arguments) {
      const std::string name = to_lower(argument.name);
      if (is_optional(name) && arguments_.emplace(name, 0).second) names.push_back(argument.name);
    }
    if (!names.empty())
      launch_.assumptions.push_back("These arguments are zero unless `args` sets them: " + join(names, ", ") +
                                    ".");
  }

  /// Some releases list "Gemm info" and "kernel info" after the sizes, although they are passed before them.
  void put_common_arguments_first() {
    const isa::Argument* info = find_argument(*kernel_.program, "gemm info");
    if (info == nullptr || info->offset == 0) return;
    const std::array<std::string, 6> listed = {"sizesfree0", "sizesfree1", "sizesfree2",
                                               "sizessum0",  "gemm info",  "kernel info"};
    std::array<std::uint64_t, listed.size()> values{};
    for (int i = 0; i < std::ssize(listed); ++i) {
      const isa::Argument* argument = find_argument(*kernel_.program, listed[i]);
      if (argument == nullptr || argument->offset != 4 * i)
        fail("the kernel's metadata does not list its arguments as Tensile passes them; correct it");
      values[(i + 2) % listed.size()] = arguments_.at(listed[i]);
    }
    for (std::size_t i = 0; i < listed.size(); ++i) arguments_[listed[i]] = values[i];
  }

  const Kernel& kernel_;
  const kernels::GemmProblem& p_;
  const Choices& choices_;
  Tiling tiling_;
  TensileLaunch launch_;
  Arguments& arguments_ = launch_.arguments;
};

}  // namespace

TensileLaunch fill(const Kernel& kernel, const kernels::GemmProblem& problem, const Choices& choices) {
  return Filler(kernel, problem, choices).fill();
}

isa::Launch dispatch_of(const TensileLaunch& launch, const isa::Program& program) {
  const isa::Descriptor& descriptor = *program.descriptor;
  // The caller keeps the program alive, so the pointer owns nothing.
  isa::Launch dispatch{.program = {std::shared_ptr<void>(), &program},
                       .grid = launch.grid,
                       .workgroup = {descriptor.max_workgroup_size, 1, 1},
                       .lds_bytes = descriptor.lds_bytes,
                       .arguments = std::vector<std::uint8_t>(descriptor.kernarg_bytes)};
  const auto put = [&](const std::string& name, int offset, int bytes) {
    const auto found = launch.arguments.find(name);
    if (found == launch.arguments.end()) return false;
    std::memcpy(&dispatch.arguments[offset], &found->second, std::min(bytes, 8));
    return true;
  };
  for (const isa::Argument& argument : descriptor.arguments) {
    const std::string name = to_lower(argument.name);
    if (argument.bytes == 0 || put(name, argument.offset, argument.bytes)) continue;
    for (int i = 0; i < argument.bytes / 4 && put(name + std::to_string(i), argument.offset + 4 * i, 4);
         ++i) {
    }
  }
  return dispatch;
}

}  // namespace wavesim::workflows::tensile
