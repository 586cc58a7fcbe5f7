#pragma once

// The stores that back global memory, LDS and scratch.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "isa/launch.h"
#include "isa/tables/features.h"

namespace wavesim::sim {

// Where the executor puts what a launch gets beside its buffers. All of it lies below the first buffer.
inline constexpr std::uint64_t kArgumentAddress = std::uint64_t{1} << 36;
inline constexpr std::uint64_t kPacketAddress = std::uint64_t{2} << 36;
inline constexpr std::uint64_t kCodeAddress = std::uint64_t{3} << 36;
inline constexpr std::uint64_t kScratchAddress = std::uint64_t{4} << 36;
/// Each wave has a region of scratch memory, and they take this many in turn.
inline constexpr std::int64_t kScratchRegions = 1 << 14;
// The high dwords of flat addresses that lead to LDS and to scratch.
inline constexpr std::uint32_t kLdsAperture = 0x10000;
inline constexpr std::uint32_t kScratchAperture = 0x20000;

/// The most LDS of any target, which the newest has.
inline constexpr int kMaxLdsBytes = isa::feature::kAddressableLdsKib.on(isa::kTargets.back()) * 1024;
/// A NaN in every floating-point format of 16 bits or more.
inline constexpr std::uint32_t kPoison = 0x7ff87ff8;

constexpr bool is_constant_address(std::uint64_t address) {
  return address >= kArgumentAddress && address < kScratchAddress;
}

/// The same bits for the same key, and a number near 1 in every format that kernels multiply.
std::uint32_t seeded_value(std::uint64_t key);

/// An address as "d + 128", by the nearest buffer.
std::string describe_address(std::span<const isa::Buffer> buffers, std::uint64_t address);
/// The buffer that holds an address, or else the nearest; null if there is none.
const isa::Buffer* nearest_buffer(std::span<const isa::Buffer> buffers, std::uint64_t address);

/// What one lane moves.
struct Datum {
  std::array<std::uint32_t, 4> dwords;
  std::uint8_t known;  ///< a bit for each dword
};

inline constexpr std::uint8_t kAllKnown = 0xf;

class Memory {
 public:
  virtual ~Memory() = default;

  /// Fills the first `bytes` of `datum`, and says which dwords are known.
  virtual void read(std::uint64_t address, int bytes, Datum& datum) = 0;
  virtual void write(std::uint64_t address, int bytes, const Datum& datum) = 0;
  /// False only if nothing is known of the whole allocation that holds the address.
  virtual bool may_know(std::uint64_t /*address*/) { return true; }
};

/// A workgroup's LDS with real data. Past its end, reads give zero and writes vanish.
class LdsMemory final : public Memory {
 public:
  explicit LdsMemory(int bytes);

  void read(std::uint64_t address, int bytes, Datum& datum) override;
  void write(std::uint64_t address, int bytes, const Datum& datum) override;

 private:
  std::vector<std::uint8_t> bytes_;
};

/// A job's buffers with real data. An access outside them throws InputError.
class BufferMemory final : public Memory {
 public:
  BufferMemory(std::span<const isa::Buffer> buffers, std::span<const std::span<std::uint8_t>> contents);

  void read(std::uint64_t address, int bytes, Datum& datum) override;
  void write(std::uint64_t address, int bytes, const Datum& datum) override;

 private:
  std::uint8_t* locate(std::uint64_t address, int bytes);

  std::span<const isa::Buffer> buffers_;
  std::span<const std::span<std::uint8_t>> contents_;
  std::size_t latest_ = 0;
};

/// A whole address space, of which only what was written takes room. The rest is unknown, with seeded bits.
class SparseMemory final : public Memory {
 public:
  SparseMemory() = default;
  explicit SparseMemory(std::uint64_t seed) : seed_(seed) {}

  void read(std::uint64_t address, int bytes, Datum& datum) override { peek(address, bytes, datum); }
  void write(std::uint64_t address, int bytes, const Datum& datum) override;

  void peek(std::uint64_t address, int bytes, Datum& datum) const;
  /// Replaces those bytes of `datum` that were written here.
  void overlay(std::uint64_t address, int bytes, Datum& datum) const;
  void fill(std::uint64_t address, std::span<const std::uint8_t> bytes);
  /// Makes the start of each buffer that holds data known.
  void fill_data(std::span<const isa::Buffer> buffers);
  void clear() {
    if (!pages_.empty()) pages_.clear();
  }
  /// The addresses of the dwords that were written to, ascending.
  std::vector<std::uint64_t> written() const;

 private:
  static constexpr int kPageBytes = 64;

  struct Page {
    std::array<std::uint8_t, kPageBytes> bytes;
    std::uint64_t known = 0, written = 0;  ///< a bit for each byte
  };

  Page blank(std::uint64_t number) const;
  Page& page(std::uint64_t number);

  std::uint64_t seed_ = 0;
  std::unordered_map<std::uint64_t, Page> pages_;
};

}  // namespace wavesim::sim
