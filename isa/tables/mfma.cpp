#include "isa/tables/mfma.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <vector>

#include "isa/tables/features.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

/// What cbsz and blgp select in the f8f6f4 instructions.
constexpr std::array kMixedFormats = {DataType::fp8, DataType::bf8, DataType::fp6, DataType::bf6,
                                      DataType::fp4};
constexpr std::uint8_t kMixedCount = kMixedFormats.size();

/// Reads "v_mfma_f32_16x16x32_fp8_bf8" and its older form "v_mfma_f32_16x16x16bf16_1k".
Mfma read_name(const Opcode& opcode) {
  std::vector<std::string_view> parts = split(opcode.name, '_');
  Mfma mfma{.opcode = &opcode,
            .sparse = parts[1] == "smfmac",
            .scaled = parts[2] == "scale",
            .mixed = parts.back() == "f8f6f4"};
  std::erase_if(parts,
                [](std::string_view part) { return part == "scale" || part == "1k" || part.ends_with('b'); });
  mfma.d_type = find_data_type(parts[2]).value_or(DataType::f32);
  std::string_view rest = parts[3];
  for (int* size : {&mfma.m, &mfma.n, &mfma.k}) {
    if (rest.starts_with('x')) rest.remove_prefix(1);
    rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), *size).ptr - rest.data());
  }
  mfma.a_type = find_data_type(rest.empty() ? parts[4] : rest).value_or(DataType::fp8);
  mfma.b_type = find_data_type(rest.empty() ? parts.back() : rest).value_or(DataType::fp8);
  return mfma;
}

int cycles_of(const Mfma& mfma, Target target) {
  if (mfma.family == MfmaFamily::dgemm)
    return (mfma.m == 16 ? 32 : 16) * (feature::kHalfRateDgemm.on(target) ? 2 : 1);
  const bool eight_bit_mixed = mfma.mixed && std::max(bits(mfma.a_type), bits(mfma.b_type)) == 8;
  const bool fast = feature::kDoubleRateXdl.on(target) && mfma.family == MfmaFamily::xdl &&
                    mfma.blocks == 1 && !eight_bit_mixed;
  return fast ? mfma.m : 2 * mfma.m;
}

/// Fills in the members that follow from the shape and the types.
Mfma completed(Mfma mfma, Target target) {
  if (mfma.a_type == DataType::f32) mfma.family = MfmaFamily::sgemm;
  if (mfma.a_type == DataType::f64) mfma.family = MfmaFamily::dgemm;
  // A shape too small to give each lane its least number of elements is repeated in blocks.
  const bool short_bf16 = mfma.a_type == DataType::bf16 && mfma.opcode->exists_on(Target::gfx908);
  const int least = bits(mfma.a_type) >= 32 ? 1 : (short_bf16 ? 2 : 4);
  mfma.blocks = std::max(1, kLanes * least / (mfma.m * mfma.k));
  const auto regs = [&](int elements, DataType type) {
    return elements * mfma.blocks * bits(type) / (32 * kLanes);
  };
  mfma.a_regs = regs(mfma.m * mfma.k / (mfma.sparse ? 2 : 1), mfma.a_type);
  mfma.b_regs = regs(mfma.n * mfma.k, mfma.b_type);
  mfma.d_regs = regs(mfma.m * mfma.n, mfma.d_type);
  mfma.cycles = cycles_of(mfma, target);
  return mfma;
}

struct Table {
  std::vector<Mfma> rows;
  std::vector<int> first_row = std::vector<int>(opcodes().size(), -1);  ///< by opcode id

  explicit Table(Target target) {
    for (const Opcode& opcode : opcodes()) {
      if (opcode.unit != Unit::mfma || !opcode.exists_on(target)) continue;
      first_row[opcode.id] = static_cast<int>(rows.size());
      Mfma mfma = read_name(opcode);
      if (!mfma.mixed) {
        rows.push_back(completed(mfma, target));
        continue;
      }
      for (mfma.cbsz = 0; mfma.cbsz < kMixedCount; ++mfma.cbsz) {
        for (mfma.blgp = 0; mfma.blgp < kMixedCount; ++mfma.blgp) {
          mfma.a_type = kMixedFormats[mfma.cbsz];
          mfma.b_type = kMixedFormats[mfma.blgp];
          rows.push_back(completed(mfma, target));
        }
      }
    }
  }
};

const Table& table(Target target) {
  static const std::array kTables = {Table(Target::gfx908), Table(Target::gfx90a), Table(Target::gfx942),
                                     Table(Target::gfx950)};
  return kTables[static_cast<int>(target)];
}

ElementPlace place_in_lane(int lane, int bit) { return {lane, bit / 32, bit % 32}; }

/// An operand of eight registers is laid out as two of half the K, one after the other.
ElementPlace place_of_input(const Mfma& mfma, DataType type, int regs, int block, int row, int k) {
  const int halves = regs == 8 ? 2 : 1;
  const int depth = mfma.k / halves;
  const int per_lane = depth * mfma.m * mfma.blocks / kLanes;
  const int lane = row + mfma.m * (block + mfma.blocks * (k % depth / per_lane));
  return place_in_lane(lane, (k / depth * per_lane + k % per_lane) * bits(type));
}

ElementPlace place_of_group(const Mfma& mfma, int i, int k, int group_bits) {
  const int per_lane = mfma.k * mfma.m / kLanes;
  return place_in_lane(i + mfma.m * (k / per_lane), k % per_lane / 4 * group_bits);
}

}  // namespace

std::span<const Mfma> mfmas(Target target) { return table(target).rows; }

const Mfma& mfma_of(const Instruction& instruction, Target target) {
  const Table& known = table(target);
  std::size_t row = known.first_row[instruction.opcode->id];
  if (row >= known.rows.size()) {
    throw std::logic_error(
        fmt::format("{} is no matrix instruction of {}", instruction.opcode->name, name(target)));
  }
  if (known.rows[row].mixed) {
    const auto format = [](std::size_t code) { return code < kMixedCount ? code : 0; };
    row += format(instruction.modifiers.cbsz) * kMixedCount + format(instruction.modifiers.blgp);
  }
  return known.rows[row];
}

ElementPlace place_of_a(const Mfma& mfma, int block, int i, int k) {
  if (mfma.sparse) return place_of_group(mfma, i, k, 2 * bits(mfma.a_type));
  return place_of_input(mfma, mfma.a_type, mfma.a_regs, block, i, k);
}

ElementPlace place_of_b(const Mfma& mfma, int block, int k, int j) {
  return place_of_input(mfma, mfma.b_type, mfma.b_regs, block, j, k);
}

ElementPlace place_of_d(const Mfma& mfma, int block, int i, int j) {
  if (mfma.family == MfmaFamily::dgemm) {
    return mfma.m == 16 ? ElementPlace{j + 16 * (i % 4), 2 * (i / 4)}
                        : ElementPlace{j + 4 * block + 16 * i, 0};
  }
  // Groups of four rows fill the lanes first, and then further registers.
  const int group = (block * mfma.m + i) / 4;
  const int groups_across = kLanes / mfma.n;
  return {j + mfma.n * (group % groups_across), 4 * (group / groups_across) + i % 4};
}

ElementPlace place_of_index(const Mfma& mfma, int i, int k) { return place_of_group(mfma, i, k, 4); }

}  // namespace wavesim::isa
