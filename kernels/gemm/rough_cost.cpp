// The constants are round figures that rank candidates as the simulator does, over random problems of every
// type on every target. None of them is a measured quantity.
#include "kernels/gemm/rough_cost.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/gemm/defaults.h"
#include "models/chip.h"
#include "support/integers.h"

namespace wavesim::kernels::gemm {
namespace {

constexpr double kCyclesPerRead = 12;  // This covers an LDS instruction and its packing.
constexpr double kCyclesPerLoad = 48;  // This covers a global load and its write to LDS.
constexpr double kExposedShare = 0.4;  // This much of the other units' work shows beside the busiest's.
constexpr double kPrologue = 3500, kTail = 1800, kCyclesPerSum = 72;
constexpr double kSummingKernel = 10000, kCyclesPerPart = 160;
constexpr double kCyclesPerPeer = 1800;  // The owner of a stream-K tile takes its peers' sums in turn.

/// Besides its sums, a wave has registers for addresses, and holds what it loads again as MFMA operands.
constexpr double kOtherRegisters = 40, kRegistersPerLoaded = 3.5;
constexpr int kRegisterBytes = 4 * isa::kLanes;

bool reads_transposing(const Kind& kind, int operand) {
  return !kind.k_contiguous[operand] && kind.can_read_transposed();
}

/// Reads across rows are only as wide as a wave's blocks can be interleaved.
int read_bytes(const Kind& kind, int operand, int blocks) {
  if (kind.k_contiguous[operand] || reads_transposing(kind, operand)) return kWidestAccess;
  return bytes_of(std::gcd(blocks, elements_in(kWidestAccess, kind.type)), kind.type);
}

/// A tile whose edge cuts through a lane's rows is stored element by element. That is slowest with lanes
/// along N, as they are unless A is interleaved.
double store_slowdown(const Kind& kind, std::int64_t m, int rows, int blocks) {
  constexpr double kAlongM = 3, kAlongN = 14;
  if (m % 4 == 0) return 1;
  const bool interleaved = blocks % 2 == 0 && !reads_transposing(kind, 0);
  return 1 + (interleaved ? kAlongM : kAlongN) / ceil_div(m, rows);
}

}  // namespace

RoughCost::RoughCost(const Kind& kind, const Draft& draft, const Sizes& sizes, const models::Device& device)
    : device_(device),
      tiles_(sizes.tiles(draft.shape.tile)),
      iterations_(ceil_div(sizes.k, draft.shape.tile[2])),
      waves_(draft.shape.wave_count()),
      tile_bytes_(bytes_of((draft.shape.tile[0] + draft.shape.tile[1]) * draft.shape.tile[2], kind.type)),
      has_tail_(sizes.k % draft.shape.tile[2] != 0) {
  const auto& [shape, options] = draft;
  const auto [rows, columns, depth] = shape.tile;
  const isa::Mfma& mfma = kind.mfma(shape.mfma);
  all_sum_bytes_ = 1.0 * sizes.m * sizes.n * sizes.batch * bytes_of(1, mfma.d_type);
  sum_bytes_ = bytes_of(rows * columns, mfma.d_type);
  const models::L1Cache& l1 = device.chip().l1;
  const models::Resources& resources = device.resources();
  multiply_ = 1.0 * rows / mfma.m * columns / mfma.n * depth / mfma.k * mfma.cycles;
  for (const int operand : {0, 1}) {
    const int side = shape.tile[operand], bytes = bytes_of(side * depth, kind.type);
    const int readers = shape.waves[1 - operand], blocks = side / mfma.m / shape.waves[operand];
    const double reads = 1.0 * readers * bytes / read_bytes(kind, operand, blocks) / isa::kLanes;
    const double loads =
        1.0 * bytes / default_load_bytes(kind, operand, side, depth, waves_ * isa::kLanes) / isa::kLanes;
    issue_ += reads * kCyclesPerRead + loads * kCyclesPerLoad;
    lds_ += (readers + 1.0) * bytes / (4 * resources.lds_banks);

    // Rows past the matrix are not fetched, and short lines take whole cache lines.
    const int used = static_cast<int>(std::min<std::int64_t>(side, operand == 0 ? sizes.m : sizes.n));
    const auto [lines, length] = kind.k_contiguous[operand] ? std::pair(used, depth) : std::pair(depth, used);
    fetch_ += lines * std::max(bytes_of(length, kind.type), l1.line_bytes) / l1.bytes_per_cycle;
  }

  store_ =
      sum_bytes_ / l1.bytes_per_cycle * store_slowdown(kind, sizes.m, rows, rows / mfma.m / shape.waves[0]);

  const int buffers =
      options.lds_buffers.value_or(default_buffers(kind, options, tile_bytes_, waves_, resources.lds_bytes));
  const double registers =
      (sum_bytes_ + kRegistersPerLoaded * tile_bytes_) / kRegisterBytes / waves_ + kOtherRegisters;
  const int waves_per_simd = static_cast<int>(kSimdRegisters / registers);
  resident_ = std::max(
      std::min(waves_per_simd * isa::kSimds / waves_, resources.lds_bytes / (buffers * tile_bytes_)), 1);
}

double RoughCost::iteration(double overlap) const {
  const models::Chip& chip = device_.chip();
  const double simds = waves_ * overlap / std::ceil(waves_ * overlap / isa::kSimds);
  const double latency = chip.l2_latency() + chip.fabric.latency_ns * chip.peak_mhz / 1000;
  const std::array units = {multiply_ / simds, issue_ / simds, lds_, std::max(fetch_, latency / overlap)};
  return std::lerp(std::ranges::max(units), std::reduce(units.begin(), units.end()), kExposedShare);
}

double RoughCost::ends(double overlap) const {
  const models::Chip& chip = device_.chip();
  const double alone = chip.launch.relaunch_cycles + kPrologue + (has_tail_ ? kTail : 0) +
                       kCyclesPerSum * sum_bytes_ / kRegisterBytes / waves_;
  return alone / overlap + store_;
}

double RoughCost::through_fabric(double bytes) const {
  return bytes / device_.chip().fabric.read_gb_per_s * device_.chip().peak_mhz / 1000;
}

double RoughCost::split(int parts) const {
  const double rounds = std::ceil(tiles_ * parts / device_.resources().compute_units);
  const double overlap = std::clamp<double>(rounds, 1, resident_);
  const double products = rounds * (std::ceil(iterations_ / parts) * iteration(overlap) + ends(overlap));
  if (parts == 1) return products;
  const double launch = device_.chip().launch.gap_us * device_.chip().peak_mhz + kSummingKernel;
  return products + launch + parts * (kCyclesPerPart + through_fabric(2 * all_sum_bytes_));
}

double RoughCost::streamed(int grid) const {
  const double tiles = std::max(tiles_, 1.0), rest = std::fmod(tiles, grid);
  const double shared_tiles = rest == 0 ? 0 : std::min(tiles, grid + rest);
  const double whole = (tiles - shared_tiles) / grid * (iterations_ * iteration(1) + ends(1));
  if (shared_tiles == 0) return whole;

  // Only workgroups at the same place along K meet in an L2, and an XCD has all the parts of a few tiles.
  const bool even = std::fmod(grid, tiles) == 0;
  const double sharers = even ? std::max(std::sqrt(tiles / device_.resources().xcds / 2), 1.0) : 1;
  const double products = std::max(std::ceil(shared_tiles * iterations_ / grid) * iteration(1),
                                   through_fabric(shared_tiles * iterations_ * tile_bytes_ / sharers));
  const double tasks = even ? 1 : std::ceil(shared_tiles / grid) + 1;
  const double peers = std::ceil(grid / tiles) - (even ? 1 : 0);
  return whole + products + tasks * ends(1) +
         peers * (kCyclesPerPeer + sum_bytes_ / device_.chip().l1.bytes_per_cycle);
}

}  // namespace wavesim::kernels::gemm
