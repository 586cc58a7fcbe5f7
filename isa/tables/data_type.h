#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "isa/tables/target.h"

namespace wavesim::isa {

/// fp8 and bf8 are FNUZ on gfx942 and OCP on gfx950. e8m0 is a block scale.
enum class DataType : std::uint8_t { f64, f32, xf32, f16, bf16, fp8, bf8, fp6, bf6, fp4, e8m0, i32, i8 };

std::string_view name(DataType type);
/// Accepts the usual spellings in any letter case: "bf16", "bf16_r", "half", "float", "f8_r".
std::optional<DataType> find_data_type(std::string_view name);
/// Width in memory and registers.
int bits(DataType type);

/// The value that a bit pattern stands for, and the nearest pattern (ties to even) to a value.
double decode(DataType type, std::uint64_t pattern, Target target);
std::uint64_t encode(DataType type, double value, Target target);

}  // namespace wavesim::isa
