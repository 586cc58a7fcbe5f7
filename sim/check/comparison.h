#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>

#include "sim/check/outcome.h"

namespace wavesim::sim {

/// Holds parts of one outcome against another, counts the values, and notes the first that differs.
class Comparison {
 public:
  struct Side {
    const isa::Job& job;
    const Outcome& outcome;
  };

  Comparison(Side before, Side after, Equivalence& result)
      : before_(before), after_(after), result_(result) {}

  /// Compares what the jobs wrote to global memory, other than workspace.
  void global(bool with_zeroed);
  /// Compares the workspace too, for jobs that write nothing else.
  void workspace();
  /// Compares LDS and scratch memory. With `unread`, it takes only what stores left there that no load ever
  /// reads back.
  void local_memory(bool unread);
  /// Compares every register that either kernel changed.
  void registers();
  void registers(const std::set<WaveRegister>& chosen);

 private:
  struct Mismatch {
    std::uint64_t address = 0;
    bool in_old = false, in_new = false;
    std::uint32_t was = 0, is = 0;
  };

  bool has_same_grids() const;
  void global_except(std::initializer_list<isa::Buffer::Role> roles);
  void local_memory(const Written& before, const Written& after, bool unread);
  std::optional<Mismatch> compare(const SparseMemory& before, const Addresses& old_written,
                                  const SparseMemory& after, const Addresses& new_written);
  void compare(WaveRegister key);
  void report(const std::string& place, const Mismatch& mismatch);
  static Mismatch as_stored(const Written& before, const Written& after, Mismatch mismatch);
  std::string stored_by(const Written& before, const Written& after, const Mismatch& mismatch) const;
  std::string differing_element(std::uint64_t address) const;

  Side before_, after_;
  Equivalence& result_;
};

}  // namespace wavesim::sim
