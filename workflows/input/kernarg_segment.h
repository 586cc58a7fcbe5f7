#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workflows/input/code_input.h"
#include "workflows/input/given_value.h"

namespace wavesim::workflows {

/// Turns a launch's `args` into bytes, and refuses values that the kernel's parameters cannot take.
class KernargSegment {
 public:
  /// The code must have a descriptor. The buffers must outlive the segment.
  KernargSegment(const Code& code, std::span<const isa::Buffer> buffers);

  /// Takes bit patterns by lower-case name. An argument without one of its own may be an array of dwords,
  /// whose values are "name0" and so on.
  void fill_by_name(const std::map<std::string, std::uint64_t>& values);
  /// Takes the values that the user gave. They replace those that were filled in by name. `place` is their
  /// key, such as "launch.args".
  void fill(const ArgumentValues& values, std::string_view place);

  /// Names each argument or member that still needs a value, with its offset.
  std::vector<std::string> missing() const;
  const std::vector<std::string>& assumptions() const { return assumptions_; }
  const std::vector<std::uint8_t>& bytes() const { return bytes_; }

 private:
  /// The place of one value. Its field's `first_bit` counts from the start of the segment, and its `path` is
  /// the whole name, if there is one.
  struct Slot {
    isa::Field field;
    bool given = false;
    bool optional = false;  ///< padding, or a value that the runtime supplies

    int offset() const { return field.first_bit / 8; }
  };

  struct Argument {
    isa::Argument listed;
    std::vector<Slot> slots;
    bool declared = false;  ///< Its type is known. If not, one slot covers all of it.

    bool hidden() const { return listed.kind.starts_with("hidden_"); }
  };

  void add(isa::Argument listed, const isa::Parameter* parameter);
  std::string describe(const Argument& argument, const Slot& slot) const;

  void put_in_order(const ArgumentList& list, std::string_view place);
  void put_by_key(const std::string& key, const GivenValue& value);
  void put_at(int offset, const GivenValue& value);
  void put_argument(Argument& argument, const GivenValue& value);
  void put_members(Argument& argument, const GivenValue& list);
  void put_undeclared_members(Argument& argument, const GivenValue& list);
  void put(const isa::Field& field, const GivenValue& value);
  std::uint64_t address_of(const isa::Field& field, const GivenValue& name) const;
  void store(int first_bit, int bits, std::uint64_t pattern);

  std::vector<Argument> arguments_;
  std::span<const isa::Buffer> buffers_;
  bool from_triton_;
  bool marks_pointers_;  ///< The metadata tells pointers from numbers.
  std::vector<std::uint8_t> bytes_;
  std::vector<std::string> assumptions_;
};

}  // namespace wavesim::workflows
