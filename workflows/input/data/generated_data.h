// The contents that each rule of `data` stands for. Elements are worked out as they are read.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "isa/contents.h"
#include "workflows/input/data/element_codec.h"

namespace wavesim::workflows {

/// The elements that a rule is to fill.
struct Elements {
  ElementCodec codec;
  std::uint64_t count = 0;
  std::uint64_t seed = 0;
  std::string place;  ///< the key that messages name, such as "launch.buffers.x.data"
};

// Each throws InputError if an element would not fit the type.
std::shared_ptr<const isa::Contents> generate(const RepeatedData& data, const Elements& elements);
std::shared_ptr<const isa::Contents> generate(const IotaData& data, const Elements& elements);
std::shared_ptr<const isa::Contents> generate(const UniformData& data, const Elements& elements);
std::shared_ptr<const isa::Contents> generate(const CycleData& data, const Elements& elements);
std::shared_ptr<const isa::Contents> generate(const PermutationData& data, const Elements& elements);

}  // namespace wavesim::workflows
