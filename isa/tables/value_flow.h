// How the sources of an instruction reach its result, for analyses that follow values without their bits.
#pragma once

#include <cstdint>

#include "isa/tables/opcode.h"

namespace wavesim::isa {

/// Which sources a result depends on.
enum class Flow : std::uint8_t {
  mixes,        ///< all of them
  accumulates,  ///< all of them, and what the destination held
  copies,       ///< its one source, bit for bit
  multiplies,   ///< all of them, unless one is the constant zero
  cancels,      ///< all of them, unless they are one register
  masks,        ///< Any source may switch the others off.
  ands,         ///< The same, by a plain AND.
  selects,      ///< one of its first two, by a mask of lanes or by SCC
  picks,        ///< some bits of its first two
  pulls,        ///< its second, from the lane that its first names
  packs,        ///< Each of its first two fills a part.
};

Flow flow_of(const Opcode& opcode);

/// What an integer instruction of the kinds that compute addresses makes of its sources a, b and c.
enum class IntegerForm : std::uint8_t {
  other,
  copy,
  select,       ///< a or b
  sum,          ///< of all its sources
  disjoint_or,  ///< the same, where they have no bit in common
  bit_and,
  bit_xor,
  difference,  ///< a - b
  reversed_difference,
  product,         ///< a * b, plus c if there is one
  high_product,    ///< the upper half of a * b
  shift,           ///< a << b, plus c if there is one
  reversed_shift,  ///< b << a
  shifted_sum,     ///< (a + b) << c
  scaled_sum_1,    ///< This and the next three are (a << N) + b.
  scaled_sum_2,
  scaled_sum_3,
  scaled_sum_4,
};

IntegerForm integer_form_of(const Opcode& opcode);

}  // namespace wavesim::isa
