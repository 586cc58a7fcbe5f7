// The matrix core. Every product is a chain of fused multiply-adds in the order of k. That is exact for f32
// and f64 inputs; for narrower ones the hardware sums in groups, so the last bits may differ.

#include <cstring>
#include <map>
#include <mutex>
#include <tuple>

#include "isa/tables/features.h"
#include "isa/tables/mfma.h"
#include "sim/exec/semantics/lane_function.h"
#include "sim/exec/state/wave.h"

namespace wavesim::sim {
namespace {

using isa::DataType;
using isa::ElementPlace;
using isa::Mfma;
using isa::Operand;

constexpr int kMaxElements = 2048;  // of one operand
constexpr int kScaleRun = 32;

/// How to read one input matrix from its registers.
struct Input {
  DataType type{};
  int bits = 0;
  std::vector<u32> places;        ///< the bit at which each element starts, row by row
  const float* values = nullptr;  ///< of every pattern, for types of up to 16 bits
};

/// An instruction's shape with its modifiers worked in.
struct Layout {
  const Mfma* mfma = nullptr;
  Input a, b;
  std::vector<u32> rows;  ///< the dword at which each row of D starts; its columns are in consecutive lanes
  u32 negations = 0;      ///< of A, B and C
};

u32 bit_position(ElementPlace place) { return (place.reg * kLanes + place.lane) * 32 + place.bit; }

/// The caller must hold the lock on the layouts.
const float* value_table(DataType type, isa::Target target) {
  static std::map<std::pair<DataType, isa::Target>, std::vector<float>> tables;
  if (isa::bits(type) > 16 || type == DataType::i8 || type == DataType::bf16) return nullptr;
  std::vector<float>& table = tables[{type, target}];
  for (u32 pattern = table.size(); pattern < 1U << isa::bits(type); ++pattern) {
    table.push_back(static_cast<float>(isa::decode(type, pattern, target)));
  }
  return table.data();
}

int broadcast_lane(int blgp, int lane) {
  if (blgp >= 4) return lane % 16 + 16 * (blgp - 4);
  return std::array{lane, lane % 32, lane % 32 + 32, (lane + 16) % kLanes}[blgp];
}

Layout make_layout(const Mfma& mfma, isa::Target target, int cbsz, int abid, int blgp) {
  Layout layout{&mfma, {mfma.a_type}, {mfma.b_type}};
  if (mfma.mixed) cbsz = blgp = 0;  // They have selected the row's formats, and broadcast nothing.
  if (mfma.d_type == DataType::f64 && isa::feature::kDgemmNegation.on(target))
    layout.negations = std::exchange(blgp, 0);
  for (Input* input : {&layout.a, &layout.b}) {
    input->bits = isa::bits(input->type);
    input->values = value_table(input->type, target);
  }
  for (int block = 0; block < mfma.blocks; ++block) {
    const int a_block = cbsz == 0 ? block : ((block >> cbsz << cbsz) + abid % (1 << cbsz)) % mfma.blocks;
    for (int i = 0; i < mfma.m; ++i) {
      layout.rows.push_back(bit_position(isa::place_of_d(mfma, block, i, 0)) / 32);
      for (int k = 0; k < mfma.k; k += mfma.sparse ? 2 : 1) {
        // A sparse A stores two values for each four k, side by side.
        const int second = mfma.sparse ? k % 4 / 2 * layout.a.bits : 0;
        layout.a.places.push_back(bit_position(isa::place_of_a(mfma, a_block, i, k)) + second);
      }
    }
    for (int element = 0; element < mfma.k * mfma.n; ++element) {
      ElementPlace place = isa::place_of_b(mfma, block, element / mfma.n, element % mfma.n);
      place.lane = broadcast_lane(blgp & 7, place.lane);
      layout.b.places.push_back(bit_position(place));
    }
  }
  return layout;
}

const Layout& layout_of(const isa::Instruction& instruction, isa::Target target) {
  using Key = std::tuple<const isa::Opcode*, isa::Target, int, int, int>;
  static std::mutex mutex;
  static std::map<Key, Layout> layouts;
  const isa::Modifiers& modifiers = instruction.modifiers;
  const Key key = {instruction.opcode, target, modifiers.cbsz, modifiers.abid, modifiers.blgp};
  const std::lock_guard lock(mutex);
  const auto found = layouts.find(key);
  if (found != layouts.end()) return found->second;
  return layouts[key] = make_layout(isa::mfma_of(instruction, target), target, modifiers.cbsz, modifiers.abid,
                                    modifiers.blgp);
}

/// An operand's registers as one array; a constant is spread over as many.
class Source {
 public:
  Source(const Registers& registers, const Operand& operand, int count, bool wide) {
    if (operand.is_vector_reg()) {
      first_ = &registers.vector(operand.value);
      return;
    }
    const u64 bits = wide ? wide_constant(operand, false) : registers.scalar(operand).bits;
    for (int i = 0; i <= count; ++i)
      spread_[i].fill(wide && i % 2 == 1 ? high_dword(bits) : static_cast<u32>(bits));
    first_ = spread_.data();
  }

  template <typename T>
  T at(u32 byte) const {
    T value;
    std::memcpy(&value, reinterpret_cast<const char*>(first_) + byte, sizeof(T));
    return value;
  }
  u32 dword(u32 index) const { return at<u32>(4 * index); }
  /// Joins a dword with the same lane of the next register.
  u64 pair(u32 index) const { return u64{dword(index + kLanes)} << 32 | dword(index); }

 private:
  const Lanes* first_;
  std::array<Lanes, 33> spread_;
};

template <typename T>
void unpack(const Input& input, const Source& source, T* __restrict out) {
  const auto each = [&](auto element) { std::ranges::transform(input.places, out, element); };
  if constexpr (std::is_same_v<T, double>) {
    each([&](u32 bit) { return from_bits<double>(source.pair(bit / 32)); });
  } else if constexpr (std::is_same_v<T, u32>) {
    each([&](u32 bit) { return static_cast<u32>(source.at<std::int8_t>(bit / 8)); });
  } else if (input.bits == 32) {
    const u32 kept = input.type == DataType::xf32 ? ~0x1fffU : ~0U;
    each([&](u32 bit) { return from_bits<float>(source.dword(bit / 32) & kept); });
  } else if (input.type == DataType::bf16) {
    each([&](u32 bit) { return from_bits<float>(u32{source.at<u16>(bit / 8)} << 16); });
  } else if (input.bits == 16) {
    each([&](u32 bit) { return input.values[source.at<u16>(bit / 8)]; });
  } else {
    each([&](u32 bit) { return input.values[source.pair(bit / 32) >> bit % 32 & ((1U << input.bits) - 1)]; });
  }
}

/// d += a b, for row-major matrices. Four rows at a time keep the multipliers busy.
template <typename T, int kColumns>
void multiply(const T* __restrict a, const T* __restrict b, T* __restrict d, int rows, int depth) {
  constexpr int kRows = 4;
  for (int row = 0; row < rows; row += kRows) {
    std::array<T, kRows * kColumns> sums;
    std::copy_n(d + row * kColumns, sums.size(), sums.begin());
    for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) {
        const T factor = a[(row + i) * depth + k];
#pragma GCC unroll 4
        for (int j = 0; j < kColumns; ++j) {
          T& sum = sums[i * kColumns + j];
          if constexpr (std::is_integral_v<T>) {
            sum += factor * b[k * kColumns + j];
          } else {
            sum = std::fma(factor, b[k * kColumns + j], sum);
          }
        }
      }
    }
    std::ranges::copy(sums, d + row * kColumns);
  }
}

template <typename T>
auto multiplier(int columns) {
  static const std::array kByWidth = {widest<&multiply<T, 4>>(), widest<&multiply<T, 16>>(),
                                      widest<&multiply<T, 32>>()};
  return kByWidth[columns / 16];
}

/// Spreads each pair of stored values over the group of four that the index register describes.
template <typename T>
void densify(const Mfma& mfma, const isa::Modifiers& modifiers, const Source& indices, T* a) {
  const int per_lane = mfma.k * mfma.m / kLanes;
  const int set = modifiers.cbsz == 0 ? modifiers.abid * per_lane % 32 : 0;
  for (int group = mfma.m * mfma.k / 4 - 1; group >= 0; --group) {
    const ElementPlace place = isa::place_of_index(mfma, 4 * group / mfma.k, 4 * group % mfma.k);
    const u32 positions = indices.dword(place.lane) >> (set + place.bit);
    const std::array stored = {a[2 * group], a[2 * group + 1]};
    std::fill_n(a + 4 * group, 4, T{});
    for (const int n : {0, 1}) a[4 * group + (positions >> 2 * n & 3)] += stored[n];
  }
}

/// Applies the block scales of A (side 0) or B. A lane scales a run of k in one row of A or column of B.
void scale(const Wave& wave, const Step& step, const Mfma& mfma, int side, float* matrix) {
  const isa::Modifiers& modifiers = step.instruction->modifiers;
  const Source scales(wave.registers, step.operand(4 + side), 1, false);
  const int byte = (modifiers.op_sel >> side & 1) + 2 * (modifiers.op_sel_hi >> side & 1);
  const auto [line_stride, k_stride] = side == 0 ? std::pair{mfma.k, 1} : std::pair{1, mfma.n};
  for (int lane = 0; lane < kLanes; ++lane) {
    u32 exponent = scales.at<std::uint8_t>(4 * lane + byte);
    if (wave.seeded()) exponent = 126 + exponent % 3;  // Arbitrary scales would flush every product to zero.
    const float factor = exponent == 255 ? NAN : std::ldexp(1.0F, static_cast<int>(exponent) - 127);
    float* run = matrix + lane % mfma.m * line_stride + lane / mfma.m * kScaleRun * k_stride;
    for (int k = 0; k < kScaleRun; ++k) run[k * k_stride] *= factor;
  }
}

template <typename T>
void negate(bool wanted, std::span<T> values) {
  if (wanted) std::ranges::transform(values, values.begin(), std::negate{});
}

template <typename T>
void compute(Wave& wave, const Step& step, const Layout& layout) {
  constexpr bool kWide = sizeof(T) == 8;
  const Mfma& mfma = *layout.mfma;
  Registers& registers = wave.registers;
  alignas(32) std::array<T, kMaxElements> a, b, d;
  unpack(layout.a, Source(registers, step.operand(1), mfma.a_regs, kWide), a.data());
  unpack(layout.b, Source(registers, step.operand(2), mfma.b_regs, kWide), b.data());
  if (mfma.sparse)
    densify(mfma, step.instruction->modifiers, Source(registers, step.operand(3), 1, false), a.data());
  if constexpr (std::is_same_v<T, float>) {
    if (mfma.scaled) scale(wave, step, mfma, 0, a.data());
    if (mfma.scaled) scale(wave, step, mfma, 1, b.data());
  }

  const Source c(registers, step.operand(mfma.sparse ? 0 : 3), mfma.d_regs, kWide);
  T* element = d.data();
  for (const u32 row : layout.rows) {
    for (int j = 0; j < mfma.n; j += 4, element += 4) {
      for (int i = 0; i < 4; ++i)
        element[i] = from_bits<T>(kWide ? c.pair(row + j + i) : c.dword(row + j + i));
    }
  }
  negate(has_lane(layout.negations, 0) != has_lane(layout.negations, 1),
         std::span(a.data(), layout.a.places.size()));
  negate(has_lane(layout.negations, 2), std::span(d.data(), element));

  for (int block = 0; block < mfma.blocks; ++block) {
    multiplier<T>(mfma.n)(&a[block * mfma.m * mfma.k], &b[block * mfma.k * mfma.n],
                          &d[block * mfma.m * mfma.n], mfma.m, mfma.k);
  }

  // The matrix core ignores EXEC. Its results never steer a sliced run, so they count as unknown.
  const unsigned first = step.operand(0).value;
  for (int reg = 1; reg < mfma.d_regs; ++reg) registers.overwrite(first + reg, kAllLanes, 0);
  Lanes* out = &registers.overwrite(first, kAllLanes, 0);
  element = d.data();
  for (const u32 row : layout.rows) {
    Lanes* reg = out + row / kLanes;
    if constexpr (kWide) {
      for (int j = 0; j < mfma.n; ++j) {
        reg[0][row % kLanes + j] = static_cast<u32>(to_bits(element[j]));
        reg[1][row % kLanes + j] = high_dword(to_bits(element[j]));
      }
    } else {
      for (int j = 0; j < mfma.n; j += 4) std::memcpy(&(*reg)[row % kLanes + j], element + j, 4 * sizeof(T));
    }
    element += mfma.n;
  }
}

void run_matrix(Wave& wave, const Step& step) {
  if (!wave.computes_everything()) {
    const Operand& result = step.operand(0);
    for (int reg = 0; reg < result.count; ++reg) wave.registers.overwrite(result.value + reg, kAllLanes, 0);
    return;
  }
  const Layout& layout = layout_of(*step.instruction, wave.target());
  switch (layout.mfma->d_type) {
    case DataType::f64:
      return compute<double>(wave, step, layout);
    case DataType::i32:
      return compute<u32>(wave, step, layout);
    default:
      return compute<float>(wave, step, layout);
  }
}

}  // namespace

void bind_matrix_ops(SemanticsTable& table) {
  for (const isa::Opcode& opcode : isa::opcodes()) {
    if (opcode.unit == isa::Unit::mfma && opcode.results > 0) table.bind(opcode.name, run_matrix);
  }
}

}  // namespace wavesim::sim
