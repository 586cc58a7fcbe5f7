#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "traces/run.h"

namespace wavesim::sim {

using traces::Cycle;

/// One executed instruction, as the timing core needs it. It has no initialisers, so that vectors copy it in
/// bulk.
struct StreamOp {
  enum Flags : std::uint8_t {
    kTaken = 1,       ///< a branch that jumped
    kConflict = 2,    ///< `lds_cycles` includes bank conflicts
    kUnknown = 4,     ///< the addresses are unknown, so the costs are assumed
    kFromBuffer = 8,  ///< a scalar load that has a footprint; others read the kernel's arguments
  };

  std::uint32_t instruction;
  /// The cycles on the banks, for LDS instructions and loads to LDS.
  std::uint16_t lds_cycles;
  /// The cycles in the address unit, which coalescing decides, for vector memory instructions.
  std::uint8_t address_cycles;
  std::uint8_t flags;
};
static_assert(sizeof(StreamOp) == 8 && std::is_trivial_v<StreamOp>);

inline constexpr int kSectorBytes = 64;

/// The distinct 64-byte sectors that one memory instruction touches: `base + offsets[i]`, ascending.
/// A loop's access usually keeps its offsets and moves only its base, so the offsets are shared.
struct Footprint {
  std::uint64_t base = 0;  ///< in sectors
  const std::int64_t* offsets = nullptr;
  std::uint16_t count = 0;
  std::uint16_t bytes = 0;  ///< really read or written
  bool known = true;
  bool uncached = false;

  /// A bit for each byte of the `i`th sector that is touched. These follow the offsets.
  std::uint64_t byte_mask(int i) const { return static_cast<std::uint64_t>(offsets[count + i]); }
  /// The requests that an atomic makes to the `i`th sector. These follow the masks.
  int requests(int i) const { return static_cast<int>(offsets[2 * count + i]); }
};

/// A stream chunk: a stretch of one wave's execution. Footprints stay valid until the next refill.
struct Stream {
  std::vector<StreamOp> ops;
  std::vector<Footprint>
      footprints;     ///< one for each vector memory op and scalar load from a buffer, in order
  bool last = false;  ///< the wave ends here: at s_endpgm, or where a loop body or recorded path runs out
  /// Whole iterations of the loop at `skipped_header` that were fast-forwarded just before this chunk, which
  /// starts there.
  std::int64_t skipped_iterations = 0;
  std::int32_t skipped_header = 0;
  std::int32_t iterations_before_skip = 0;  ///< streamed since the wave entered that loop
  Cycle skipped_cycles = 0;  ///< what they stand for; zero for as long as the streamed ones took
};

/// Feeds one wave of the timing core.
class StreamSource {
 public:
  virtual ~StreamSource() = default;

  /// Replaces `stream` with the next chunk, which is never empty. A barrier ends a chunk. The core
  /// calls this once the previous chunk has issued, and if that ended with a barrier, once it has opened.
  /// An instruction that reads or writes a flag starts a chunk.
  virtual void refill(Stream& stream, Cycle now) = 0;

  /// A hint that `refill` is near, so that its state can start on its way into the host's cache.
  virtual void prefetch() const {}
};

}  // namespace wavesim::sim
