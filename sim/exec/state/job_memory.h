#pragma once

#include <bit>
#include <bitset>
#include <cstdint>
#include <vector>

#include "isa/launch.h"
#include "sim/exec/state/memory.h"
#include "sim/exec/stream.h"

namespace wavesim::sim {

/// Some of a job's buffers, by index.
using BufferSet = std::bitset<64>;

/// The index of the buffer in which an address lies, or -1.
int buffer_at(std::span<const isa::Buffer> buffers, std::uint64_t address);

/// The same for the first byte that an access touches.
inline int buffer_touched(std::span<const isa::Buffer> buffers, const Footprint& footprint) {
  if (!footprint.known || footprint.count == 0) return -1;
  return buffer_at(buffers, (footprint.base + footprint.offsets[0]) * kSectorBytes +
                                std::countr_zero(footprint.byte_mask(0)));
}

/// Global memory in a run that computes only some values: the buffers' data, and what was stored over it.
/// Any number of threads may read it while none writes and no log is kept.
class JobMemory final : public Memory {
 public:
  /// What a buffer holds where nothing was stored.
  enum class Filling : std::uint8_t { unknown, data, zeros, ones, seeded };

  /// Buffers that hold no data start with `otherwise`.
  JobMemory(std::vector<isa::Buffer> buffers, isa::Target target, Filling otherwise = Filling::unknown);

  void read(std::uint64_t address, int bytes, Datum& datum) override;
  void write(std::uint64_t address, int bytes, const Datum& datum) override;
  bool may_know(std::uint64_t address) override;

  const std::vector<isa::Buffer>& buffers() const { return buffers_; }
  /// Of all buffers together.
  double bytes() const;
  BufferSet with(Filling filling) const;
  /// Those that are unknown, or to which something unknown was stored.
  BufferSet unknown() const { return with(Filling::unknown) | tainted_; }
  bool knows_nothing() const { return with(Filling::unknown).count() == buffers_.size() && stored_.none(); }

  /// Gives the buffers another filling, beneath what was stored.
  void fill(BufferSet buffers, Filling filling);
  /// Makes all of the buffers unknown, what was stored included.
  void forget(BufferSet buffers);

  BufferSet kept = ~BufferSet();  ///< Stores to other buffers are dropped.
  BufferSet* log = nullptr;       ///< gains each buffer that is read

 private:
  bool is_beside_ones(std::uint64_t address) const;
  void read_filling(int buffer, std::uint64_t offset, std::span<std::uint8_t> bytes) const;

  std::vector<isa::Buffer> buffers_;
  isa::Target target_;
  std::vector<Filling> fillings_;
  std::vector<std::vector<std::uint8_t>> seeded_;  ///< by buffer: random elements to draw from
  std::vector<SparseMemory> stores_;               ///< by buffer
  BufferSet stored_, tainted_;
};

}  // namespace wavesim::sim
