#pragma once

#include <bit>
#include <cstdint>

namespace wavesim::isa {

/// All 32-bit registers in one numbering, which below 512 is the hardware's source encoding.
using Reg = std::uint16_t;
inline constexpr Reg kSgprCount = 102;
inline constexpr Reg kVcc = 106;
inline constexpr Reg kM0 = 124;
inline constexpr Reg kExec = 126;
inline constexpr Reg kSharedBase = 235;  ///< then shared limit, private base and private limit
inline constexpr Reg kVccz = 251;
inline constexpr Reg kExecz = 252;
inline constexpr Reg kScc = 253;
inline constexpr Reg kFirstVgpr = 256;
inline constexpr Reg kFirstAgpr = 512;
inline constexpr Reg kRegCount = 768;

/// Consecutive registers.
struct RegRange {
  Reg first = 0;
  std::uint16_t count = 0;

  constexpr int end() const { return first + count; }
  constexpr bool overlaps(RegRange other) const { return first < other.end() && other.first < end(); }
  constexpr bool operator==(const RegRange&) const = default;
};

struct Operand {
  enum class Kind : std::uint8_t {
    off,      ///< absent, printed as "off"
    reg,      ///< `count` registers from `value`
    integer,  ///< inline constant or literal; `value` holds its low 32 bits
    real,     ///< an inline constant such as 1.0; `value` holds it as an f32, whatever the operand's type
  };

  std::uint32_t value = 0;
  Kind kind = Kind::off;
  std::uint8_t count = 0;
  bool neg : 1 = false;
  bool abs : 1 = false;
  bool sext : 1 = false;
  /// A literal dword although `value` looks like an inline constant, as 0xffffffff is in a 64-bit operand.
  bool literal : 1 = false;

  constexpr Operand() = default;
  /// Implicit, so that generators write integers as they are.
  constexpr Operand(std::int64_t integer) : value(static_cast<std::uint32_t>(integer)), kind(Kind::integer) {}

  static constexpr Operand registers(int first, int count = 1) {
    Operand operand(first);
    operand.kind = Kind::reg;
    operand.count = static_cast<std::uint8_t>(count);
    return operand;
  }
  static constexpr Operand real(float number) {
    Operand operand(std::bit_cast<std::uint32_t>(number));
    operand.kind = Kind::real;
    return operand;
  }

  constexpr bool is_reg() const { return kind == Kind::reg; }
  constexpr bool is_scalar_reg() const { return is_reg() && value < kFirstVgpr; }
  constexpr bool is_vector_reg() const { return is_reg() && value >= kFirstVgpr; }
  constexpr bool is_agpr() const { return is_reg() && value >= kFirstAgpr; }
  constexpr RegRange range() const { return {static_cast<Reg>(value), count}; }
  /// Part of a register tuple.
  constexpr Operand slice(int offset, int length) const {
    return registers(static_cast<int>(value) + offset, length);
  }
  constexpr Operand operator[](int offset) const { return slice(offset, 1); }
  constexpr bool operator==(const Operand&) const = default;
};

constexpr Operand sgpr(int first, int count = 1) { return Operand::registers(first, count); }
constexpr Operand vgpr(int first, int count = 1) { return Operand::registers(kFirstVgpr + first, count); }
constexpr Operand agpr(int first, int count = 1) { return Operand::registers(kFirstAgpr + first, count); }
inline constexpr Operand kOff;
inline constexpr Operand kVccPair = sgpr(kVcc, 2);
inline constexpr Operand kExecPair = sgpr(kExec, 2);
inline constexpr Operand kM0Operand = sgpr(kM0);

}  // namespace wavesim::isa
