// The conventions are those of ContractionSolution.cpp in Tensile and TensileLite.

#include "workflows/tensile_launch.h"

#include <algorithm>
#include <bit>

#include "kernels/tensile_name.h"
#include "support/error.h"
#include "support/integers.h"

namespace wavesim::workflows {

namespace {

using Arguments = std::map<std::string, std::uint64_t>;
using Role = isa::Buffer::Role;

constexpr int kLargestTile = 4096;
constexpr std::string_view kLaunchByHand =
    "remove `problem`, and give `grid`, `buffers` and `args` by offset";

struct Tiling {
  std::int64_t along_m = 0, along_n = 0, iterations = 0, tile_elements = 0, depth = 0;
};

/// Multiplier and shift for unsigned division. The shift's top bit stands for the multiplier's 33rd.
void add_divider(Arguments& arguments, const std::string& multiplier, const std::string& shift,
                 std::int64_t divisor) {
  const int bits = std::bit_width(static_cast<std::uint64_t>(divisor - 1));
  const std::uint64_t magic = ((std::uint64_t{1} << (32 + bits)) - 1) / divisor + 1;
  arguments[multiplier] = magic & UINT32_MAX;
  arguments[shift] = bits | (magic >> 32) << 31;
}

std::uint64_t add_buffer(TensileLaunch& launch, const std::string& name, std::int64_t elements,
                         isa::DataType type, Role role) {
  const std::uint64_t address = isa::buffer_address(static_cast<int>(launch.buffers.size()));
  const auto bytes = static_cast<std::uint64_t>(ceil_div(elements * isa::bits(type), 8));
  launch.buffers.push_back({name, address, bytes, type, role});
  return address;
}

struct Matrix {
  std::string name;
  std::int64_t rows = 0, columns = 0;
  std::optional<std::int64_t> leading, stride;
  isa::DataType type{};
  Role role = Role::input;
};

void add_matrix(TensileLaunch& launch, const Matrix& matrix, const traces::GemmProblem& p) {
  const std::int64_t leading = matrix.leading.value_or(matrix.rows);
  const double reach = static_cast<double>(matrix.stride.value_or(0)) * p.batch +
                       static_cast<double>(leading) * matrix.columns * (matrix.stride ? 1 : p.batch);
  if (reach > 0x1p39) fail("matrix {} has more than 2^39 elements; use a smaller problem", matrix.name);
  const std::int64_t stride = matrix.stride.value_or(leading * matrix.columns);
  if (p.batch > 1 && stride > UINT32_MAX) fail("Tensile's batch strides have 32 bits; use a smaller problem");
  const std::int64_t one = matrix.columns == 0 ? 0 : (matrix.columns - 1) * leading + matrix.rows;
  const std::uint64_t address =
      add_buffer(launch, matrix.name, (p.batch - 1) * stride + one, matrix.type, matrix.role);
  launch.buffers.back().uncached = std::ranges::count(p.uncached, matrix.name) != 0;
  // The second name of each is that of rocBLAS's later kernels.
  Arguments& arguments = launch.arguments;
  const std::string& name = matrix.name;
  arguments[name] = arguments["address" + name] = address;
  arguments["stride" + name + "0"] = arguments["strides" + name + "0"] = leading;
  arguments["stride" + name + "1"] = arguments["strides" + name + "1"] = stride;
  arguments["size" + name] = arguments["tensor2dsize" + name] = leading * matrix.columns;
}

void add_matrices(TensileLaunch& launch, const traces::GemmProblem& p, std::int64_t split) {
  add_matrix(launch, {"a", p.trans_a ? p.k : p.m, p.trans_a ? p.m : p.k, p.lda, p.stride_a, p.type}, p);
  add_matrix(launch, {"b", p.trans_b ? p.n : p.k, p.trans_b ? p.k : p.n, p.ldb, p.stride_b, p.type}, p);
  add_matrix(launch, {"c", p.m, p.n, p.ldc, p.stride_c, p.out_type}, p);
  add_matrix(launch, {"d", p.m, p.n, p.ldc, p.stride_c, p.out_type, Role::output}, p);
  launch.arguments["dstd"] = launch.arguments["d"];
  if (split > 1) {
    launch.arguments["d"] = launch.arguments["addressd"] =
        add_buffer(launch, "partials", split * p.m * p.n * p.batch, isa::DataType::f64, Role::workspace);
    launch.assumptions.emplace_back("Tensile's separate kernel that adds up split-K partials is not timed.");
  }
  if (p.bias) launch.arguments["bias"] = add_buffer(launch, "bias", p.m, isa::DataType::f32, Role::input);
}

/// Stream-K mode 2 and 3: one round of tiles and the remainder are shared out by iteration.
void add_stream_k(TensileLaunch& launch, const Tiling& tiling, std::int64_t batch, int mode,
                  int compute_units) {
  const std::int64_t tiles = tiling.along_m * tiling.along_n * batch;
  if (tiles * tiling.iterations > INT32_MAX)
    fail("stream-K counts its iterations in 31 bits; use a smaller problem");
  const std::int64_t grid = std::min<std::int64_t>(compute_units, tiles * tiling.iterations);
  const std::int64_t shared = mode == 1 || tiles < grid ? tiles : grid + tiles % grid;
  const std::int64_t iterations = shared * tiling.iterations;
  launch.grid = {grid, 1, 1};
  Arguments& arguments = launch.arguments;
  arguments["addressws"] =
      add_buffer(launch, "workspace", grid * tiling.tile_elements, isa::DataType::f64, Role::workspace);
  arguments.insert({{"iterspertile", tiling.iterations},
                    {"totaliters", tiles * tiling.iterations},
                    {"skitersperwg", mode == 1 ? ceil_div(iterations, grid) : iterations / grid},
                    {"skgrid", grid},
                    {"sktiles", shared},
                    {"skgridandtiles", grid << 16 | shared},
                    {"skextraiters", iterations % grid}});
  add_divider(arguments, "magicnumberiterspertile", "magicshiftiterspertile", tiling.iterations);
  add_divider(arguments, "magicnumberproblemnumgrouptiles0", "magicshiftproblemnumgrouptiles0",
              tiling.along_m);
  add_divider(arguments, "magicnumproblemnumgrouptiles0by1", "magicshiftproblemnumgrouptiles0by1",
              tiling.along_m * tiling.along_n);
  launch.assumptions.push_back(fmt::format("The stream-K grid is {} workgroups.", grid));
}

/// How workgroups start at different places along K, so that they do not all load from one channel.
struct Stagger {
  std::uint32_t places = 0;
  std::uint32_t stride_shift = 0;  ///< two places are 2 to this power iterations apart
  std::uint32_t mapping = 0;       ///< which workgroup id picks the place

  /// As TensileLite passes it.
  std::uint32_t packed() const { return places | stride_shift << 8 | mapping << 13; }
  /// As Tensile does: a mask for as many places as the loop has room for.
  std::uint32_t mask(std::int64_t iterations) const {
    std::int64_t fitting = places;
    while (fitting > 1 && iterations < fitting << stride_shift) fitting /= 2;
    return std::max<std::int64_t>(0, fitting - 1);
  }
};

Stagger stagger_of(const kernels::TensileName& name, const Tiling& tiling, isa::DataType type) {
  const auto value = [&](std::string_view key, int most) -> std::uint32_t {
    return std::clamp(name.find({key}).value_or(0), 0, most);
  };
  const std::uint64_t stride = 8 * value("SUS", 1 << 20) / (tiling.depth * isa::bits(type));
  return {value("SU", 255), static_cast<std::uint32_t>(std::bit_width(stride / 2)), value("SUM", 7)};
}

/// Mapping and stagger: classic Tensile passes them worked out, TensileLite packs them in two words.
void add_mapping(TensileLaunch& launch, const kernels::TensileName& name, const Tiling& tiling,
                 const traces::GemmProblem& p, std::int64_t split, std::int64_t compute_units) {
  const auto small_divider = [](std::int64_t divisor) { return (std::int64_t{1} << 31) / divisor + 1; };
  const std::int64_t mapping = name.find({"WGM"}).value_or(1);
  if (!name.find({"WGM"}))
    launch.assumptions.emplace_back("The kernel's name gives no workgroup mapping, so it is 1.");
  const std::int64_t band = std::max<std::int64_t>(1, std::abs(mapping));
  const std::int64_t last_band = (tiling.along_n - 1) % band + 1;
  const std::int64_t xcds = name.find({"WGMXCC"}).value_or(1);
  const Stagger stagger = stagger_of(name, tiling, p.type);
  const std::int64_t options = split | stagger.packed() << 16;
  const std::int64_t options_and_band = options | std::min<std::int64_t>(band, 255) << 8;
  launch.arguments.insert(
      {{"origstaggeruiter", stagger.mask(tiling.iterations / split)},
       {"numworkgroups0", tiling.along_m},
       {"numworkgroups1", tiling.along_n},
       {"gridnumworkgroups0", tiling.along_m},
       {"magicnumberproblemnumgrouptiles0", small_divider(tiling.along_m)},
       {"numfullblocks", tiling.along_n / band},
       {"wgmremainder1", last_band},
       {"magicnumberwgmremainder1", small_divider(last_band)},
       {"gemm info", 1},
       {"kernel info", options_and_band},
       {"internalargs", options_and_band},
       {"gsu", split},
       {"kernel info0", options},
       {"kernel info1", (xcds > 1 ? compute_units << 22 | xcds << 16 : 0) | (mapping & 0xffff)}});
}

void require_served(const isa::Program& program, const kernels::TensileName& name,
                    const traces::GemmProblem& p) {
  if (p.type != name.problem.type || p.trans_a != name.problem.trans_a || p.trans_b != name.problem.trans_b ||
      p.row_major) {
    traces::GemmProblem served = name.problem;
    std::tie(served.m, served.n, served.k) = std::tie(p.m, p.n, p.k);
    fail("the kernel computes column-major {}; give `problem` that type and trans", traces::describe(served));
  }
  const auto& listed = program.descriptor->arguments;
  const auto info = std::ranges::find(listed, "Gemm info", &isa::Argument::name);
  if (info != listed.end() && info->offset != 0)
    fail("the kernel's metadata does not list its arguments as Tensile passes them; {}", kLaunchByHand);
  if (p.m == 0 || p.n == 0 || p.batch == 0)
    fail("the problem is empty, so Tensile launches nothing; give it a size");
}

Tiling tiling_of(const kernels::TensileName& name, const traces::GemmProblem& p) {
  const auto tile = name.parameters.find("MT");
  const auto possible = [](double size) { return size >= 1 && size <= kLargestTile; };
  if (tile == name.parameters.end() || tile->second.size() != 3 ||
      !std::ranges::all_of(tile->second, possible))
    fail("the kernel's name gives no tile; {}", kLaunchByHand);
  const auto size = [&](int axis) { return static_cast<std::int64_t>(tile->second[axis]); };
  return {.along_m = ceil_div(p.m, size(0)),
          .along_n = ceil_div(p.n, size(1)),
          .iterations = std::max<std::int64_t>(1, ceil_div(p.k, size(2))),
          .tile_elements = size(0) * size(1),
          .depth = size(2)};
}

}  // namespace

TensileLaunch tensile_launch(const isa::Program& program, const traces::GemmProblem& p,
                             const models::Device& device) {
  const kernels::TensileName name = kernels::parse_tensile_name(program.name);
  require_served(program, name, p);
  const Tiling tiling = tiling_of(name, p);
  const std::int64_t split = std::max(1, name.find({"GSU"}).value_or(1));
  const int compute_units = device.resources().compute_units;

  TensileLaunch launch{.grid = {tiling.along_m, tiling.along_n * split, p.batch}};
  add_matrices(launch, p, split);
  Arguments& arguments = launch.arguments;
  arguments["addressflags"] = add_buffer(launch, "flags", 1 << 20, isa::DataType::i32, Role::zeroed);
  arguments["synchronizer"] = arguments["addressflags"];
  if (const auto mode = name.find({"SK"}); mode > 0)
    add_stream_k(launch, tiling, p.batch, *mode, compute_units);
  add_mapping(launch, name, tiling, p, split, compute_units);

  using enum isa::DataType;
  const isa::DataType scalar = p.type == f64 ? f64 : p.out_type == i32 ? i32 : f32;
  arguments.insert({{"sizesfree0", p.m},
                    {"sizesfree1", p.n},
                    {"sizesfree2", p.batch},
                    {"sizessum0", p.k},
                    {"alpha", isa::encode(scalar, p.alpha, program.target)},
                    {"beta", isa::encode(scalar, p.beta, program.target)},
                    {"numwg", isa::volume(launch.grid)}});
  // Kernels that are told their number of workgroups take a flat grid.
  if (std::ranges::count(program.descriptor->arguments, "numWG", &isa::Argument::name) != 0) {
    launch.grid = {isa::volume(launch.grid), 1, 1};
  }
  return launch;
}

}  // namespace wavesim::workflows
