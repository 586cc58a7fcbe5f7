#include "workflows/config/launch.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

constexpr std::int64_t kMaxWorkgroups = UINT32_MAX;
constexpr std::int64_t kMaxWorkItems = 1024;
constexpr int kMaxLdsBytes = 1 << 20;
constexpr std::size_t kMaxLaunches = 1000;
constexpr std::size_t kMaxBuffers = 60;  // More would not fit into 48-bit addresses.

void require_size(std::string_view key, const std::optional<isa::Dim3>& size, std::int64_t most) {
  if (!size) return;
  double volume = 1;
  for (const std::int64_t axis : *size) {
    if (axis < 1) fail("{}: has an axis of {}; make each at least 1", key, axis);
    volume *= static_cast<double>(axis);
  }
  if (volume > static_cast<double>(most)) fail("{}: is more than {} in all; make it smaller", key, most);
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

void require_valid_launch(const LaunchConfig& launch, const std::string& place) {
  require_size(place + ".workgroup", launch.workgroup, kMaxWorkItems);
  require_size(place + ".grid", launch.grid, kMaxWorkgroups);
  if (const int bytes = launch.lds_bytes.value_or(0); bytes < 0 || bytes > kMaxLdsBytes)
    fail("{}.lds_bytes: is {}; give a number from 0 to {}", place, bytes, kMaxLdsBytes);
  std::set<std::string> names;
  for (const LaunchBuffer& buffer : launch.buffers) {
    require_valid(buffer, place + ".buffers." + buffer.name);
    if (!names.insert(to_lower(buffer.name)).second)
      fail("{}.buffers: '{}' appears twice; keep one", place, buffer.name);
  }
}

void require_launch_count(std::size_t count) {
  if (count == 0) fail("launch: is an empty list; add a launch");
  if (count > kMaxLaunches) fail("launch: has {} launches; give at most {}", count, kMaxLaunches);
}

LaunchConfig read_launch(JsonReader reader) {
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
      launch.buffers.push_back(read_launch_buffer(name, exact_member(*buffers, name)));
  }
  if (const auto arguments = reader.find("args")) launch.arguments = read_arguments(*arguments);
  reader.finish();
  return launch;
}

Json stated_launch_json(const LaunchConfig& launch) {
  Json json = {{"file", launch.file.string()}};
  if (!launch.kernel.empty()) json["kernel"] = launch.kernel;
  if (launch.grid) json["grid"] = size_json(*launch.grid);
  if (launch.workgroup) json["workgroup"] = size_json(*launch.workgroup);
  if (launch.lds_bytes) json["lds_bytes"] = *launch.lds_bytes;
  for (const LaunchBuffer& buffer : launch.buffers) json["buffers"][buffer.name] = to_json(buffer);
  if (launch.arguments) json["args"] = std::visit(ArgumentWriter(), *launch.arguments);
  if (!launch.flags.empty()) json["flags"] = launch.flags;
  return json;
}

}  // namespace

std::string launch_place(std::size_t index, std::size_t count) {
  return count == 1 ? "launch" : fmt::format("launch[{}]", index);
}

std::vector<StatedBuffer> distinct_buffers(std::span<const LaunchConfig> launches,
                                           std::span<const isa::Buffer> implied) {
  std::vector<StatedBuffer> distinct;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const std::string place = launch_place(i, launches.size()) + ".buffers";
    for (const LaunchBuffer& buffer : launches[i].buffers) {
      const auto has_its_name = [&](const auto& other) {
        return to_lower(other.name) == to_lower(buffer.name);
      };
      if (const auto same = std::ranges::find_if(implied, has_its_name); same != implied.end())
        fail("{}: '{}' follows from `problem`; remove it, and set the sizes there", place, same->name);
      const auto first = std::ranges::find_if(
          distinct, [&](const StatedBuffer& known) { return has_its_name(*known.buffer); });
      if (first == distinct.end()) {
        distinct.push_back({&buffer, place + "." + buffer.name});
      } else if (const auto key = conflicting_key(*first->buffer, buffer)) {
        fail(
            "{}.{}: its `{}` differs from that of {}, which is the same buffer; state it only there, or "
            "rename one",
            place, buffer.name, *key, first->place);
      }
      if (implied.size() + distinct.size() > kMaxBuffers)
        fail("{}: has more than {} buffers{}; merge some", place, kMaxBuffers,
             i > 0 ? ", with the earlier launches'" : "");
    }
  }
  return distinct;
}

void require_valid(std::span<const LaunchConfig> launches) {
  require_launch_count(launches.size());
  for (std::size_t i = 0; i < launches.size(); ++i)
    require_valid_launch(launches[i], launch_place(i, launches.size()));
  distinct_buffers(launches);
}

std::vector<LaunchConfig> read_launches(const Json& value) {
  const JsonReader reader(value, "launch");
  if (reader.is_array()) require_launch_count(value.size());
  std::vector<LaunchConfig> launches;
  for (const JsonReader& entry : reader.is_array() ? reader.array() : std::vector{reader})
    launches.push_back(read_launch(entry));
  require_valid(launches);
  return launches;
}

Json to_json(std::span<const LaunchConfig> launches) {
  Json list = Json::array();
  for (const LaunchConfig& launch : launches) list.push_back(stated_launch_json(launch));
  return list.size() == 1 ? list.front() : list;
}

LaunchConfig with_absolute_paths(LaunchConfig launch, const std::filesystem::path& folder) {
  launch.file = std::filesystem::absolute(folder / launch.file);
  for (LaunchBuffer& buffer : launch.buffers) {
    if (const FileData* data = buffer.file())
      buffer.data = FileData{std::filesystem::absolute(folder / data->path)};
  }
  return launch;
}

std::string to_text(const ArgumentValue& value) {
  return std::visit(ArgumentWriter(), value.value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace wavesim::workflows
