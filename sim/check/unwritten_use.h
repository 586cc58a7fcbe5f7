#pragma once

// Finds the places where something that was never written reaches an output, an address or a branch.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/check/finding.h"
#include "sim/check/unwritten_values.h"

namespace wavesim::sim {

/// What one or more runs saw.
struct UnwrittenUses {
  struct Use {
    Finding finding;
    bool sure = false;  ///< The run had assumed no branch and no lanes.
  };

  std::map<int, Use> uses;    ///< by the instruction at which it matters
  std::vector<char> tested;   ///< by instruction: some run could have found a use there
  int first_lost = -1;        ///< an instruction past which an unwritten value was not followed
  int first_unfollowed = -1;  ///< an instruction after which a run took more than it writes for written
};

/// Follows one workgroup.
class UnwrittenUse {
 public:
  /// `registers` has an entry for each instruction.
  UnwrittenUse(std::span<const isa::RegisterUse> registers, UnwrittenUses& seen)
      : register_uses_(registers), seen_(seen) {}

  void issue(const Wave& wave, int instruction);
  /// `to_workspace` says that it is known to store to such a buffer, which may hold anything.
  void access(const Wave& wave, const Step& step, const Accesses& accesses, bool to_workspace);

 private:
  /// Which bytes of the LDS, or of a wave's scratch, hold something unwritten.
  class Bytes {
   public:
    Unwritten load(const Access& access, int dword, int instruction) const;
    void store(const Access& access, int dword, const Unwritten& value);
    void define_all() { all_written_ = true; }

   private:
    enum State : std::uint8_t { kNever, kWritten, kCopied, kPartlyCopied };

    static std::size_t place(const Access& access, int lane, int dword);
    bool is_written(const Access& access, int dword) const;

    std::vector<State> states_;
    Unwritten::Source copied_;  ///< of the last such value that was stored
    bool all_written_ = false;
  };

  struct WaveShadow {
    UnwrittenRegisters registers;
    Bytes scratch;
  };

  Unwritten address_of(const Wave& wave, const Step& step) const;
  void store(const Wave& wave, const Step& step, const Accesses& accesses, bool to_workspace);
  void load(const Wave& wave, const Step& step, const Accesses& accesses, const Unwritten& spoilt);
  Bytes& bytes_of(const Wave& wave, const Access& access);
  void test(const Wave& wave, int instruction, const Unwritten& value, std::string_view what);
  Unwritten exchanged(const Wave& wave, const Step& step) const;
  void give_up(int instruction);
  void lose(int instruction);

  std::span<const isa::RegisterUse> register_uses_;
  UnwrittenUses& seen_;
  std::vector<WaveShadow> waves_;
  Bytes lds_;
  bool assumed_lanes_ = false;
};

}  // namespace wavesim::sim
