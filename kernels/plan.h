#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "isa/launch.h"
#include "kernels/formula.h"
#include "scheduler/loop.h"

namespace wavesim::kernels {

/// Every generated kernel starts with these registers set, and the work-item id in v0. Its LDS starts at 0.
inline constexpr isa::Operand kKernargPointer = isa::sgpr(8, 2);
inline constexpr isa::Operand kWorkgroupId = isa::sgpr(10, 3);

/// The compiler keeps the SGPRs from here on to itself.
inline constexpr int kUsableSgprs = 100;

enum class ValueType : std::uint8_t { pointer, u32, i64, f32, f64 };

constexpr int size_of(ValueType type) { return type == ValueType::u32 || type == ValueType::f32 ? 4 : 8; }

/// An input of the host launch function, besides the buffers. In `Values`, f32 and f64 are bit patterns.
struct Parameter {
  std::string name;
  ValueType type = ValueType::i64;
};

/// A buffer's name is also a parameter in formulas, whose value is its address.
struct BufferPlan {
  std::string name;
  Formula bytes;
  isa::DataType type = isa::DataType::f32;
  isa::Buffer::Role role = isa::Buffer::Role::input;
  bool uncached = false;
};

struct KernelArgument {
  std::string name;
  ValueType type = ValueType::u32;
  int offset = 0;
  Formula value;
};

struct KernelPlan {
  scheduler::Source source;
  std::vector<KernelArgument> arguments;
  Formula workgroups = 1;  ///< along x; without any it is not launched

  int work_items() const { return source.waves * isa::kLanes; }
  /// Appends an argument at its natural alignment, lists it in the descriptor, and returns its offset.
  /// Also marks in the descriptor the registers that every generated kernel starts with.
  int add_argument(const std::string& name, ValueType type, const Formula& value);
};

struct Requirement {
  Formula holds;
  std::string text;    ///< such as "lda is at least m"
  std::string remedy;  ///< unless the text says enough
};

/// That a parameter is from `least` to `most`.
Requirement in_range(const std::string& parameter, std::int64_t least, std::int64_t most);

/// A generated job for a whole family of problems: sizes, strides and scalars are parameters.
struct Plan {
  std::vector<Parameter> parameters;
  std::vector<BufferPlan> buffers;
  std::vector<KernelPlan> kernels;
  std::vector<Requirement> requirements;
};

/// The job for one problem, given each kernel's scheduled program. Throws InputError if a requirement fails.
/// A buffer lies at the address that `values` gives its name, or else at isa::buffer_address(its index).
isa::Job bind(const Plan& plan, std::span<const std::shared_ptr<const isa::Program>> programs, Values values);

}  // namespace wavesim::kernels
