#include "workflows/config/launch_buffer.h"

#include <nlohmann/json.hpp>

#include "support/error.h"

namespace wavesim::workflows {

namespace {

constexpr std::int64_t kMaxBufferBytes = std::int64_t{1} << 41;

/// The names are in the order of isa::Buffer::Role.
std::vector<std::string> role_names() { return {"input", "output", "workspace", "zeroed"}; }

}  // namespace

ElementType LaunchBuffer::type_or_default() const {
  const bool holds_indices =
      data && (std::holds_alternative<CycleData>(*data) || std::holds_alternative<PermutationData>(*data));
  return type.value_or(holds_indices ? isa::DataType::i32 : isa::DataType::f32);
}

void require_valid(const LaunchBuffer& buffer, const std::string& place) {
  if (!buffer.bytes && buffer.file() == nullptr) fail("{}: 'bytes' is missing; add it", place);
  if (buffer.bytes > std::uint64_t{kMaxBufferBytes})
    fail("{}: has more than {} bytes; make it smaller", place, kMaxBufferBytes);
  if (buffer.data && buffer.role == isa::Buffer::Role::zeroed)
    fail("{}.data: the role 'zeroed' already fills the buffer; remove `data` or `role`", place);
}

std::optional<std::string> conflicting_key(const LaunchBuffer& first, const LaunchBuffer& later) {
  const std::optional type = first.file() != nullptr ? first.type : first.type_or_default();
  if (later.bytes && later.bytes != first.bytes) return "bytes";
  if (later.type && later.type != type) return "type";
  if (later.role && later.role != first.role_or_default()) return "role";
  if (later.uncached && !first.uncached) return "uncached";
  if (later.data && later.data != first.data) return "data";
  return std::nullopt;
}

LaunchBuffer read_launch_buffer(const std::string& name, JsonReader entry) {
  LaunchBuffer buffer{name};
  if (!entry.is_object()) {
    buffer.bytes = entry.integer(0, kMaxBufferBytes);
    return buffer;
  }
  const auto data = entry.find("data");
  if (data) buffer.data = read_buffer_data(*data);
  if (const auto bytes = buffer.file() != nullptr ? entry.find("bytes") : entry.at("bytes"))
    buffer.bytes = bytes->integer(0, kMaxBufferBytes);
  if (const auto type = entry.find("type")) buffer.type = read_element_type(*type);
  if (const auto role = entry.find("role"))
    buffer.role = static_cast<isa::Buffer::Role>(role->choice(role_names()));
  if (const auto uncached = entry.find("uncached")) buffer.uncached = uncached->boolean();
  entry.finish();
  require_valid(buffer, entry.path());
  // A length that is stored as a float would be read as an integer of about a billion.
  if (data && !buffer.type && leaves_type_in_doubt(*data)) {
    data->reject(
        R"(has whole numbers, which could be integers or floats; add the buffer's `type`, such as "i32" or "f32")");
  }
  return buffer;
}

Json to_json(const LaunchBuffer& buffer) {
  Json json = Json::object();
  if (buffer.bytes) json["bytes"] = *buffer.bytes;
  // Whole numbers are written without a decimal point, so they need their type.
  if (buffer.type || (buffer.data && buffer.file() == nullptr)) json["type"] = name(buffer.type_or_default());
  if (buffer.role) json["role"] = role_names()[static_cast<int>(*buffer.role)];
  if (buffer.uncached) json["uncached"] = true;
  if (buffer.data) json["data"] = to_json(*buffer.data);
  return buffer.bytes && json.size() == 1 ? Json(*buffer.bytes) : json;
}

}  // namespace wavesim::workflows
