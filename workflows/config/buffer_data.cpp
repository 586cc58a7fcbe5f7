#include "workflows/config/buffer_data.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

static_assert(std::numeric_limits<DataNumber>::digits >= 64);

constexpr std::int64_t kMaxCycleStride = std::int64_t{1} << 41;
constexpr std::string_view kPermutation = "permutation";
constexpr std::string_view kDataForms =
    R"(give a number, a list of numbers, {"iota": STEP}, {"uniform": [LOW, HIGH]}, {"cycle": STRIDE}, )"
    R"("permutation" or "FILE.npy")";

DataNumber read_data_number(const JsonReader& reader) {
  if (reader.value().is_boolean()) return reader.boolean() ? 1 : 0;
  return reader.value().is_number_integer() ? reader.value().get<DataNumber>() : reader.number();
}

BufferData read_named_data(const JsonReader& reader) {
  const std::string text(trim(reader.string()));
  if (to_lower(text) == kPermutation) return PermutationData{};
  if (to_lower(text).ends_with(".npy")) return FileData{text};
  reader.reject(fmt::format("'{}' is unknown; {}", text, kDataForms));
}

BufferData read_data_rule(JsonReader& reader) {
  const auto iota = reader.find("iota");
  const auto uniform = reader.find("uniform");
  const auto cycle = reader.find("cycle");
  reader.finish();
  if (iota.has_value() + uniform.has_value() + cycle.has_value() != 1)
    reader.reject("needs exactly one of 'iota', 'uniform' and 'cycle'; give one");
  if (iota) return IotaData{read_data_number(*iota)};
  if (cycle) return CycleData{cycle->integer(1, kMaxCycleStride)};
  const std::vector<JsonReader> bounds = uniform->array(2, 2);
  return UniformData{read_data_number(bounds[0]), read_data_number(bounds[1])};
}

Json data_number_json(DataNumber number) {
  const bool is_whole = number == std::floor(number);
  if (is_whole && number < 0 && number >= INT64_MIN) return static_cast<std::int64_t>(number);
  if (is_whole && !std::signbit(number) && number <= UINT64_MAX) return static_cast<std::uint64_t>(number);
  return static_cast<double>(number);
}

struct DataWriter {
  Json operator()(const RepeatedData& data) const {
    Json list = Json::array();
    for (const DataNumber value : data.values) list.push_back(data_number_json(value));
    return list.size() == 1 ? list.front() : list;
  }
  Json operator()(const IotaData& data) const { return {{"iota", data_number_json(data.step)}}; }
  Json operator()(const UniformData& data) const {
    return {{"uniform", Json::array({data_number_json(data.low), data_number_json(data.high)})}};
  }
  Json operator()(const CycleData& data) const { return {{"cycle", data.stride}}; }
  Json operator()(const PermutationData&) const { return kPermutation; }
  Json operator()(const FileData& data) const { return data.path.string(); }
};

/// Whether no number of a scalar or a list is written as a float, and one is further from 0 than `harmless`.
bool has_only_integers(const Json& numbers, double harmless) {
  const auto matters = [&](const Json& number) {
    return number.is_boolean() ? number.get<bool>() : std::abs(number.get<double>()) > harmless;
  };
  return std::none_of(numbers.begin(), numbers.end(),
                      [](const Json& number) { return number.is_number_float(); }) &&
         std::any_of(numbers.begin(), numbers.end(), matters);
}

}  // namespace

BufferData read_buffer_data(JsonReader reader) {
  if (reader.is_string()) return read_named_data(reader);
  if (reader.is_object()) return read_data_rule(reader);
  if (reader.is_array() && reader.value().empty())
    reader.reject(fmt::format("is an empty list; {}", kDataForms));
  RepeatedData data;
  for (const JsonReader& entry : reader.is_array() ? reader.array() : std::vector{reader})
    data.values.push_back(read_data_number(entry));
  return data;
}

Json to_json(const BufferData& data) { return std::visit(DataWriter(), data); }

bool leaves_type_in_doubt(JsonReader reader) {
  if (reader.is_string()) return false;
  // Zeros have the same bits in either type.
  if (!reader.is_object()) return has_only_integers(reader.value(), 0);
  if (const auto step = reader.find("iota")) return has_only_integers(step->value(), 0);
  // Nobody draws integers from [0, 1) or [-1, 1).
  const auto bounds = reader.find("uniform");
  return bounds && has_only_integers(bounds->value(), 1);
}

std::string number_text(DataNumber number) {
  return std::isfinite(number) && std::abs(number) <= std::numeric_limits<double>::max()
             ? data_number_json(number).dump()
             : fmt::format("{:g}", number);
}

}  // namespace wavesim::workflows
