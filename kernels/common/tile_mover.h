#pragma once

#include <string>
#include <vector>

#include "kernels/common/fragments.h"
#include "kernels/common/global_tile.h"

namespace wavesim::kernels {

/// The way from global memory to MFMA operands.
enum class Path : std::uint8_t {
  staged,  ///< into registers, then LDS, then operands
  direct_to_lds,
  direct_to_vgpr,
};

struct TileSpec {
  std::string name;  ///< as in "lds_read.NAME.k1.3"
  FragmentShape shape;
  bool k_contiguous = true;  ///< in memory
  Path path = Path::staged;
  int load_bytes = kWidestAccess, read_bytes = kWidestAccess;  ///< the widest to use
  CacheHint hint;
  /// The tile's orientation in LDS. If it is not that in memory, the tile is written element by element.
  FragmentReader::Source lds_source = FragmentReader::Source::k_contiguous;
  LdsLayout layout;
  int lds_buffers = 1;
  /// Steps whose operands can be in registers at once. For Path::direct_to_vgpr, a multiple of the steps.
  int fragment_sets = 1;
  bool pack_ahead = false;  ///< see FragmentReader::allocate_sets

  /// The tile as it lies in memory.
  int lines() const { return k_contiguous ? shape.rows.extent() : shape.depth; }
  int line_bytes() const { return bytes_of(k_contiguous ? shape.depth : shape.rows.extent(), shape.type); }
};

/// How a tile goes through LDS, for `conflict_free_layout`. The spec's own layout only limits the widths.
LdsTraffic lds_traffic(const TileSpec& spec, isa::Target target, int threads);

/// Brings tile after tile of one matrix from global memory into MFMA operands, as operations of a pipelined
/// loop. Construction only does geometry. Then come the `allocate` calls, `initialize` calls and `aim`.
class TileMover {
 public:
  /// Its buffers lie in LDS from `lds_start` on, and take the region bits from `first_region` on.
  TileMover(TileSpec spec, isa::Target target, int threads, int lds_start, int first_region);

  const TileSpec& spec() const { return spec_; }
  const GlobalTile& global() const { return global_; }
  int lds_bytes() const { return spec_.lds_buffers * buffer_bytes_; }
  /// Whether its fragments must be VGPRs, so that they should be allocated before others'.
  bool needs_vgprs() const { return reader_.packs() || spec_.path == Path::direct_to_vgpr; }

  /// The descriptor, addresses and constants.
  void allocate_addresses(Registers& registers);
  /// These two may be called again once their registers have been freed.
  void allocate_fragments(Registers& registers, int sets);
  void allocate_staging(Registers& registers);

  /// What needs no kernel argument.
  void initialize_lds(Builder& b) const;
  /// `pitch` is an SGPR with the matrix's bytes per line.
  void initialize_global(Builder& b, Operand pitch);

  /// The part of a matrix that a tile holds, in elements, as SGPRs or integers. Neither count is zero.
  struct Window {
    Operand matrix;  ///< a pair of SGPRs with the address of element (0, 0)
    Operand first_row, rows, first_k, depth;
  };
  /// Points the descriptor at the window; lines past it read as zeros. Returns a new SGPR with the bytes of
  /// each line that lie in the window.
  Operand aim(Builder& b, const Window& window) const;

  /// One iteration's operations, in the order given here. `global().buffer().advance` leads to the next tile.
  Operations global_reads(int stage) const;
  Operations lds_writes(int stage) const;
  Operations lds_reads(int step, int stage) const;
  int reads_per_block() const { return reader_.reads_per_block(); }
  /// Returns the operations that pack the operand of MFMA `k` along the tile's depth.
  Operations packs(int k, int block, int stage) const;
  Operand operand(int iteration, int k, int block) const;
  /// Iterations after which the operands are in the same registers again.
  int operand_period() const;

  /// Outside the loop, for partial tiles: load `index` goes to `data`, and this puts it in buffer 0.
  void write_to_lds(Builder& b, int index, Operand data) const;
  /// Returns the registers that load `index` of an iteration fills, under Path::direct_to_vgpr.
  Operand direct_destination(int iteration, int index) const;

 private:
  const Fragments& fragments(int iteration, int step) const;
  scheduler::Regions region(int iteration) const {
    return 1U << (first_region_ + iteration % spec_.lds_buffers);
  }
  int direct_address(int iteration, int index) const;
  int writes_per_load() const { return global_.bytes() / write_bytes_; }
  Statements write(int iteration, int index, Operand data) const;
  scheduler::Statement read(int iteration, int step, int index) const;

  TileSpec spec_;
  int threads_, lds_start_, first_region_;
  int buffer_bytes_ = 0, write_bytes_ = 0;
  FragmentReader reader_;
  GlobalTile global_;
  LdsAddresses write_addresses_, read_addresses_;
  Operand pitch_;
  Operand wave_address_;  ///< of the wave's part of a direct load
  Operand scratch_;
  std::vector<Operand> staging_;
  std::vector<Fragments> sets_;
};

}  // namespace wavesim::kernels
