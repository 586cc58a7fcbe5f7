#include "workflows/config/launch.h"

#include <nlohmann/json.hpp>
#include <set>

#include "support/error.h"
#include "support/text.h"
#include "workflows/config/problem_json.h"

namespace wavesim::workflows {

namespace {

constexpr std::int64_t kMaxWorkgroups = UINT32_MAX;
constexpr std::int64_t kMaxWorkItems = 1024;
constexpr int kMaxLdsBytes = 1 << 20;
constexpr std::int64_t kMaxBufferBytes = std::int64_t{1} << 41;
constexpr std::size_t kMaxBuffers = 60;  // More would not fit into 48-bit addresses.

/// The names are in the order of isa::Buffer::Role.
std::vector<std::string> role_names() { return {"input", "output", "workspace", "zeroed"}; }

void require_size(std::string_view key, const std::optional<isa::Dim3>& size, std::int64_t most) {
  if (!size) return;
  double volume = 1;
  for (const std::int64_t axis : *size) {
    if (axis < 1) fail("launch.{}: has an axis of {}; make each at least 1", key, axis);
    volume *= static_cast<double>(axis);
  }
  if (volume > static_cast<double>(most))
    fail("launch.{}: is more than {} in all; make it smaller", key, most);
}

isa::Dim3 read_size(const JsonReader& reader, std::int64_t most) {
  isa::Dim3 size = {1, 1, 1};
  const auto axes = reader.is_array() ? reader.array(1, 3) : std::vector{reader};
  for (std::size_t i = 0; i < axes.size(); ++i) size[i] = axes[i].integer(1, most);
  return size;
}

/// Unlike JsonReader::at, this takes the key in its own letter case, and does not treat null as absent.
JsonReader exact_member(const JsonReader& object, const std::string& key) {
  return JsonReader(object.value()[key], object.path() + "." + key);
}

/// An entry is a number of bytes, or an object with `bytes` and optionally `type`, `role` and `uncached`.
LaunchBuffer read_buffer(const std::string& name, JsonReader entry) {
  LaunchBuffer buffer{name};
  buffer.bytes = (entry.is_object() ? entry.at("bytes") : entry).integer(0, kMaxBufferBytes);
  if (!entry.is_object()) return buffer;
  if (const auto type = entry.find("type")) buffer.type = read_data_type(*type);
  if (const auto role = entry.find("role"))
    buffer.role = static_cast<isa::Buffer::Role>(role->choice(role_names()));
  if (const auto uncached = entry.find("uncached")) buffer.uncached = uncached->boolean();
  entry.finish();
  return buffer;
}

ArgumentList read_values(const JsonReader& list);

ArgumentValue read_value(const JsonReader& reader) {
  const Json& json = reader.value();
  if (json.is_array()) return {read_values(reader)};
  if (json.is_string()) return {reader.string()};
  if (json.is_boolean()) return {reader.boolean()};
  if (json.is_number_float()) return {reader.number()};
  if (json.is_number_unsigned()) return {json.get<std::uint64_t>()};
  if (json.is_number_integer()) return {json.get<std::int64_t>()};
  reader.reject("expected a buffer's name, a number, or for a struct a list; a null pointer is 0");
}

ArgumentList read_values(const JsonReader& list) {
  ArgumentList values;
  for (const JsonReader& entry : list.array()) values.push_back(read_value(entry));
  return values;
}

ArgumentValues read_arguments(const JsonReader& reader) {
  if (reader.is_array()) return read_values(reader);
  KeyedArguments arguments;
  for (const std::string& key : reader.keys())
    arguments.push_back({key, read_value(exact_member(reader, key))});
  return arguments;
}

Json size_json(const isa::Dim3& size) { return size[1] == 1 && size[2] == 1 ? Json(size[0]) : Json(size); }

Json buffer_json(const LaunchBuffer& buffer) {
  const LaunchBuffer usual;
  Json json = {{"bytes", buffer.bytes}};
  if (buffer.type != usual.type) json["type"] = name(buffer.type);
  if (buffer.role != usual.role) json["role"] = role_names()[static_cast<int>(buffer.role)];
  if (buffer.uncached) json["uncached"] = true;
  return json.size() == 1 ? Json(buffer.bytes) : json;
}

/// Visits ArgumentValues, and the values within them.
struct ArgumentWriter {
  Json operator()(const auto& scalar) const { return scalar; }

  Json operator()(const ArgumentList& list) const {
    Json json = Json::array();
    for (const ArgumentValue& entry : list) json.push_back(std::visit(*this, entry.value));
    return json;
  }

  Json operator()(const KeyedArguments& arguments) const {
    Json json = Json::object();
    for (const auto& [key, entry] : arguments) json[key] = std::visit(*this, entry.value);
    return json;
  }
};

}  // namespace

void require_valid(const LaunchConfig& launch, std::span<const isa::Buffer> implied) {
  require_size("workgroup", launch.workgroup, kMaxWorkItems);
  require_size("grid", launch.grid, kMaxWorkgroups);
  if (const int bytes = launch.lds_bytes.value_or(0); bytes < 0 || bytes > kMaxLdsBytes)
    fail("launch.lds_bytes: is {}; give a number from 0 to {}", bytes, kMaxLdsBytes);
  if (implied.size() + launch.buffers.size() > kMaxBuffers)
    fail("launch.buffers: has more than {} buffers; merge some", kMaxBuffers);
  std::set<std::string> names;
  for (const LaunchBuffer& buffer : launch.buffers) {
    if (buffer.bytes > kMaxBufferBytes)
      fail("launch.buffers.{}: has more than {} bytes; make it smaller", buffer.name, kMaxBufferBytes);
    if (!names.insert(to_lower(buffer.name)).second)
      fail("launch.buffers: '{}' appears twice; keep one", buffer.name);
  }
  for (const isa::Buffer& buffer : implied) {
    if (names.contains(to_lower(buffer.name)))
      fail("launch.buffers: '{}' follows from `problem`; remove it, and set the sizes there", buffer.name);
  }
}

LaunchConfig read_launch(const Json& value) {
  JsonReader reader(value, "launch");
  LaunchConfig launch{.file = reader.at("file").string()};
  if (const auto kernel = reader.find("kernel")) launch.kernel = kernel->string();
  if (const auto size = reader.find("workgroup")) launch.workgroup = read_size(*size, kMaxWorkItems);
  if (const auto bytes = reader.find("lds_bytes"))
    launch.lds_bytes = static_cast<int>(bytes->integer(0, kMaxLdsBytes));
  if (const auto flags = reader.find("flags")) {
    for (const JsonReader& flag : flags->array()) launch.flags.push_back(flag.string());
  }
  if (const auto size = reader.find("grid")) launch.grid = read_size(*size, kMaxWorkgroups);
  if (const auto buffers = reader.find("buffers")) {
    for (const std::string& name : buffers->keys())
      launch.buffers.push_back(read_buffer(name, exact_member(*buffers, name)));
  }
  if (const auto arguments = reader.find("args")) launch.arguments = read_arguments(*arguments);
  reader.finish();
  require_valid(launch);
  return launch;
}

Json to_json(const LaunchConfig& launch) {
  Json json = {{"file", launch.file.string()}};
  if (!launch.kernel.empty()) json["kernel"] = launch.kernel;
  if (launch.grid) json["grid"] = size_json(*launch.grid);
  if (launch.workgroup) json["workgroup"] = size_json(*launch.workgroup);
  if (launch.lds_bytes) json["lds_bytes"] = *launch.lds_bytes;
  for (const LaunchBuffer& buffer : launch.buffers) json["buffers"][buffer.name] = buffer_json(buffer);
  if (launch.arguments) json["args"] = std::visit(ArgumentWriter(), *launch.arguments);
  if (!launch.flags.empty()) json["flags"] = launch.flags;
  return json;
}

std::string to_text(const ArgumentValue& value) {
  return std::visit(ArgumentWriter(), value.value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace wavesim::workflows
