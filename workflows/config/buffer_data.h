// A buffer's `data`: what the user says that its elements are. workflows/input/data turns it into bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "support/json.h"

namespace wavesim::workflows {

/// It holds every double and every 64-bit integer exactly.
using DataNumber = long double;

/// These values, repeated to fill the buffer. A constant is a list of one.
struct RepeatedData {
  std::vector<DataNumber> values;
  bool operator==(const RepeatedData&) const = default;
};

/// Each element is its index times the step.
struct IotaData {
  DataNumber step = 1;
  bool operator==(const IotaData&) const = default;
};

/// Seeded values from `low` up to `high`, which is excluded.
struct UniformData {
  DataNumber low = 0, high = 1;
  bool operator==(const UniformData&) const = default;
};

/// Every `stride`th element holds the index of the next in one random cycle through them all. The others are
/// 0.
struct CycleData {
  std::int64_t stride = 1;
  bool operator==(const CycleData&) const = default;
};

/// The indices of the elements, shuffled.
struct PermutationData {
  bool operator==(const PermutationData&) const = default;
};

/// An array that NumPy saved.
struct FileData {
  std::filesystem::path path;  ///< A relative path starts at the config's folder.
  bool operator==(const FileData&) const = default;
};

using BufferData = std::variant<RepeatedData, IotaData, UniformData, CycleData, PermutationData, FileData>;

/// Reads the form alone. Whether the values suit the buffer is seen when it is loaded.
BufferData read_buffer_data(JsonReader reader);
/// A value that `read_buffer_data` turns into the same data.
Json to_json(const BufferData& data);

/// Whether this valid `data` is written in whole numbers that are as likely to be meant for integers as for
/// floats.
bool leaves_type_in_doubt(JsonReader reader);

/// The number as a config spells it, for messages.
std::string number_text(DataNumber number);

}  // namespace wavesim::workflows
