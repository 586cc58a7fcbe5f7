#include "models/device.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "models/chip.h"
#include "models/core_timing.h"
#include "support/embedded.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace wavesim::models {

std::span<const EmbeddedFile> device_files();

namespace {

constexpr int kVersion = 2;
constexpr std::uintmax_t kMaxDeviceBytes = 1 << 20;

constexpr std::array kNames = {"mi100",  "mi210",  "mi250x", "mi300a", "mi300x",
                               "mi308x", "mi325x", "mi350x", "mi355x"};

constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
    {"gfx908", "mi100"},  {"gfx90a", "mi250x"}, {"gfx942", "mi300x"},
    {"gfx950", "mi355x"}, {"mi300", "mi300x"},  {"mi308", "mi308x"},
    {"mi325", "mi325x"},  {"mi350", "mi350x"},  {"mi355", "mi355x"},
};

struct Settings {
  Resources resources;
  Chip chip;
  CoreTiming core;
};

Fields all_fields(Settings& settings) {
  Resources& resources = settings.resources;
  Fields fields = {
      {&resources.compute_units, {"resources.compute_units", "units", 1, 2048}},
      {&resources.xcds, {"resources.xcds", "dies", 1, 32}},
      {&resources.wave_slots, {"resources.wave_slots", "waves/SIMD", 1, 10}},
      {&resources.lds_bytes, {"resources.lds_bytes", "bytes", 1024, 1 << 20}},
      {&resources.lds_granule, {"resources.lds_granule", "bytes", 4, 1 << 16}},
      {&resources.lds_banks, {"resources.lds_banks", "banks", 32, 64}},
      {&resources.vgpr_granule, {"resources.vgpr_granule", "registers", 1, 64}},
  };
  for (const Fields& more : {fields_of(settings.chip), fields_of(settings.core)}) {
    fields.insert(fields.end(), more.begin(), more.end());
  }
  return fields;
}

std::vector<std::string> paths_of(const Fields& fields) {
  std::vector<std::string> paths;
  for (const Field& field : fields) paths.emplace_back(field.parameter.path);
  return paths;
}

const Field& field_at(const Fields& fields, std::string_view path) {
  const auto found = std::ranges::find(fields, path, [](const Field& field) { return field.parameter.path; });
  if (found == fields.end())
    fail("a device has no parameter '{}'; {}", path, suggest(path, paths_of(fields)));
  return *found;
}

Json::json_pointer pointer_to(std::string_view path) {
  Json::json_pointer pointer;
  for (const std::string_view key : split(path, '.')) pointer /= std::string(key);
  return pointer;
}

bool is_setting(const Json& node) { return !node.is_object() || node.contains("value"); }

/// Sections merge member by member. A setting is replaced whole, so no source outlives its value.
void overlay(Json& base, Json changes) {
  for (auto& [name, change] : changes.get_ref<Json::object_t&>()) {
    const std::string key = to_lower(name);
    Json& member = base[key];
    if (is_setting(change) || key == "calibration") {
      member = std::move(change);
      continue;
    }
    if (is_setting(member)) member = Json::object();
    overlay(member, std::move(change));
  }
}

std::optional<Json> built_in(const std::string& name) {
  const auto files = device_files();
  const auto file = std::ranges::find(files, name + ".json", &EmbeddedFile::name);
  return file == files.end() ? std::nullopt : std::optional(Json::parse(file->text));
}

Json completed(Json document) {
  Json whole = {{"version", nullptr}, {"name", nullptr}, {"description", ""}, {"target", nullptr}};
  if (const auto base = JsonReader(document).find("base")) {
    std::optional<Json> parent = built_in(to_lower(base->string()));
    if (!parent) base->reject("not a built-in device; " + suggest(base->string(), device_names()));
    whole = completed(*std::move(parent));
  }
  overlay(whole, std::move(document));
  whole.erase("base");
  return whole;
}

/// The parameters and sections that version 1 lacks.
constexpr std::array kAdded = {"memory.jitter_cycles",
                               "memory.l1.sets",
                               "memory.scalar_cache",
                               "memory.tlb",
                               "memory.l2.store_cycles",
                               "memory.l2.line_bytes",
                               "memory.l2.scatters_sets",
                               "memory.l2.flush_cycles",
                               "memory.l2.partial_write_cycles",
                               "memory.l2.partial_write_share",
                               "memory.hbm.spread_ns",
                               "memory.hbm.loaded_ns",
                               "memory.hbm.write_wait_ns",
                               "memory.hbm.turnaround",
                               "memory.hbm.streaming_gain",
                               "memory.atomics",
                               "power.burst_watts",
                               "power.wide_valu_pj"};

isa::Target read_target(const JsonReader& reader) {
  std::vector<std::string> names;
  for (const isa::Target target : isa::kTargets) names.emplace_back(isa::name(target));
  return isa::kTargets[reader.choice(names)];
}

/// Brings a completed document of version 1 up to date, and returns what the user should know about that. One
/// that took its version from its base may be of either.
std::vector<std::string> migrate(Json& document, bool states_version) {
  std::vector<std::string> notes;
  if (JsonReader(document).at("version").integer(1, kVersion) == kVersion && states_version) return notes;
  document["version"] = kVersion;
  const isa::Target target = read_target(JsonReader(document).at("target"));
  const Json usual = load_device(isa::name(target)).document();
  for (const std::string_view path : kAdded) {
    const Json::json_pointer pointer = pointer_to(path);
    const Json::json_pointer section = pointer.parent_pointer();
    if (document.contains(section) && document[section].is_object())
      document[section].emplace(pointer.back(), Json(usual[pointer]));
  }
  if (Json& dispatch = document["dispatch"]; dispatch.is_object() && dispatch.erase("drift_cycles") > 0) {
    notes.emplace_back(
        "dispatch.drift_cycles no longer applies, since compute units drift apart by memory.jitter_cycles; "
        "remove it, and calibrate again if the device was fitted");
  }
  return notes;
}

void assign(const Field& field, const Json& node) {
  const Parameter& parameter = field.parameter;
  const Json& number = node.is_object() ? node.at("value") : node;
  const double value = number.is_number() ? number.get<double>() : NAN;
  int* const* whole = std::get_if<int*>(&field.member);
  if (!(value >= parameter.least && value <= parameter.most) || (whole && value != std::floor(value))) {
    fail("{}: expected a {}number from {} to {} ({}), found {:.40}", parameter.path, whole ? "whole " : "",
         parameter.least, parameter.most, parameter.unit,
         number.dump(-1, ' ', true, Json::error_handler_t::replace));
  }
  if (whole) {
    **whole = static_cast<int>(value);
  } else {
    *std::get<double*>(field.member) = value;
  }
}

/// Assigns every setting under `node`, and strikes it from `unset`.
void read_settings(const Json& node, const std::string& path, const Fields& fields,
                   std::vector<bool>& unset) {
  if (is_setting(node)) {
    const Field& field = field_at(fields, path);
    assign(field, node);
    unset[&field - fields.data()] = false;
    return;
  }
  for (const auto& [key, member] : node.get_ref<const Json::object_t&>()) {
    read_settings(member, path + "." + key, fields, unset);
  }
}

void check_consistency(const Settings& settings) {
  const Resources& resources = settings.resources;
  if (resources.compute_units % resources.xcds != 0) {
    fail("resources.compute_units: {} do not divide among {} XCDs; change either", resources.compute_units,
         resources.xcds);
  }
  const std::pair<std::string_view, int> powers_of_two[] = {
      {"resources.lds_banks", resources.lds_banks},
      {"memory.l1.line_bytes", settings.chip.l1.line_bytes},
      {"memory.l1.sets", settings.chip.l1.sets},
      {"memory.tlb.page_bytes", settings.chip.tlb.page_bytes},
      {"memory.l2.line_bytes", settings.chip.l2.line_bytes},
      {"memory.l2.channels", settings.chip.l2.channels},
      {"memory.l2.interleave_bytes", settings.chip.l2.interleave_bytes}};
  for (const auto& [path, value] : powers_of_two) {
    if (!std::has_single_bit(static_cast<unsigned>(value)))
      fail("{}: expected a power of two, found {}", path, value);
  }
  if (settings.chip.power.idle_watts >= settings.chip.power.limit_watts) {
    fail("power.idle_watts: the idle chip would exceed power.limit_watts; change either");
  }
}

std::vector<std::string> read_strings(const std::optional<JsonReader>& list) {
  std::vector<std::string> strings;
  if (!list) return strings;
  for (const JsonReader& entry : list->array()) strings.push_back(entry.string());
  return strings;
}

std::vector<Calibration::Group> read_groups(std::optional<JsonReader> section) {
  std::vector<Calibration::Group> groups;
  if (!section) return groups;
  for (const std::string& name : section->keys()) {
    JsonReader group = section->at(name);
    groups.push_back(
        {name, static_cast<int>(group.at("rows").integer(1, INT32_MAX)), group.at("error_percent").number()});
    group.finish();
  }
  return groups;
}

Calibration read_calibration(JsonReader reader) {
  Calibration calibration{.device = reader.at("device").string(),
                          .data = read_strings(reader.find("data")),
                          .kinds = read_strings(reader.find("kinds"))};
  if (const auto rows = reader.find("rows")) calibration.rows = static_cast<int>(rows->integer(0, INT32_MAX));
  if (const auto error = reader.find("error_percent")) calibration.error_percent = error->number();
  if (auto ranges = reader.find("ranges")) {
    for (const std::string& name : ranges->keys()) {
      const std::vector<JsonReader> ends = ranges->at(name).array(2, 2);
      calibration.ranges.push_back({name, ends[0].number(), ends[1].number()});
    }
  }
  calibration.groups = read_groups(reader.find("groups"));
  calibration.families = read_groups(reader.find("families"));
  reader.finish();
  return calibration;
}

/// Whole numbers print without a fraction.
Json number_json(double value) {
  return value == std::floor(value) && std::abs(value) < 1e15 ? Json(static_cast<std::int64_t>(value))
                                                              : Json(value);
}

ParameterValue setting_of(const Field& field, const Json& document) {
  const Json& node = document.at(pointer_to(field.parameter.path));
  const bool has_source = node.contains("source") && node["source"].is_string();
  return {field.parameter, std::visit([](auto* member) -> double { return *member; }, field.member),
          std::holds_alternative<int*>(field.member), has_source ? node["source"].get<std::string>() : ""};
}

std::string laid_out(const Json& node, std::size_t indent) {
  if (!node.is_structured()) return node.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::vector<std::string> members;
  for (const auto& [key, member] : node.items()) {
    members.push_back((node.is_object() ? Json(key).dump() + ": " : "") + laid_out(member, indent + 2));
  }
  if (node.is_array()) return "[" + join(members, ", ") + "]";
  if (is_setting(node)) return "{" + join(members, ", ") + "}";
  const std::string margin = "\n" + std::string(indent, ' ');
  return "{" + margin + "  " + join(members, "," + margin + "  ") + margin + "}";
}

/// Keeps each device that it loads, since most commands ask for theirs more than once.
std::optional<Device> built_in_device(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, Device> loaded;
  const std::scoped_lock lock(mutex);
  if (const auto found = loaded.find(name); found != loaded.end()) return found->second;
  // The other built-in files hold only a core's timing.
  const std::optional<Json> document = name.starts_with("mi") ? built_in(name) : std::nullopt;
  if (!document) return std::nullopt;
  return loaded.emplace(name, Device(*document)).first->second;
}

std::string canonical_name(std::string_view spelling) {
  std::string name = to_lower(trim(spelling.substr(0, spelling.find(':'))));
  for (const std::string_view prefix : {"amd ", "instinct "}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  const auto* alias = std::ranges::find(kAliases, name, [](const auto& row) { return row.first; });
  return alias == std::end(kAliases) ? name : std::string(alias->second);
}

}  // namespace

struct Device::Data {
  Json document;
  std::string name, description;
  isa::Target target{};
  Settings settings;
  Calibration calibration;
  std::vector<std::string> migration_notes;
};

Device::Device(const Json& document) {
  auto data = std::make_shared<Data>();
  data->document = completed(document);
  data->migration_notes = migrate(data->document, JsonReader(document).find("version").has_value());
  JsonReader reader(data->document);
  reader.at("version").integer(kVersion, kVersion);
  data->name = reader.at("name").string();
  data->description = reader.at("description").string();
  data->target = read_target(reader.at("target"));
  if (const auto calibration = reader.find("calibration")) data->calibration = read_calibration(*calibration);

  const Fields fields = all_fields(data->settings);
  std::vector<bool> unset(fields.size(), true);
  for (const char* section : {"resources", "clock", "memory", "dispatch", "power", "core"}) {
    read_settings(reader.at(section).value(), section, fields, unset);
  }
  reader.finish();
  if (const auto missing = std::ranges::find(unset, true); missing != unset.end()) {
    fail("{} is missing; add it, or name in \"base\" a built-in device to take it from",
         fields[missing - unset.begin()].parameter.path);
  }
  check_consistency(data->settings);
  data_ = std::move(data);
}

const std::string& Device::name() const { return data_->name; }
const std::string& Device::description() const { return data_->description; }
isa::Target Device::target() const { return data_->target; }
const Resources& Device::resources() const { return data_->settings.resources; }
const CoreTiming& Device::core() const { return data_->settings.core; }
const Chip& Device::chip() const { return data_->settings.chip; }
const Calibration& Device::calibration() const { return data_->calibration; }
const std::vector<std::string>& Device::migration_notes() const { return data_->migration_notes; }
const Json& Device::document() const { return data_->document; }

std::vector<ParameterValue> Device::settings() const {
  Settings copy = data_->settings;
  std::vector<ParameterValue> settings;
  for (const Field& field : all_fields(copy)) settings.push_back(setting_of(field, document()));
  return settings;
}

ParameterValue Device::setting(std::string_view path) const {
  Settings copy = data_->settings;
  return setting_of(field_at(all_fields(copy), to_lower(path)), document());
}

Device Device::with(std::string_view path, double value, std::string_view source) const {
  return with(std::array{Change{path, value, std::string(source)}});
}

Device Device::with(std::span<const Change> changes) const {
  auto data = std::make_shared<Data>(*data_);
  const Fields fields = all_fields(data->settings);
  for (const auto& [path, value, source] : changes) {
    const Field& field = field_at(fields, to_lower(path));
    assign(field, data->document[pointer_to(field.parameter.path)] = {{"value", number_json(value)},
                                                                      {"source", source}});
  }
  check_consistency(data->settings);
  Device changed = *this;
  changed.data_ = std::move(data);
  return changed;
}

Device Device::with(const Calibration& calibration) const {
  Json changed = document();
  Json& section = changed["calibration"] = {{"device", calibration.device},
                                            {"data", calibration.data},
                                            {"rows", calibration.rows},
                                            {"kinds", calibration.kinds}};
  if (calibration.error_percent) section["error_percent"] = *calibration.error_percent;
  for (const auto& [name, least, most] : calibration.ranges) {
    section["ranges"][name] = Json::array({number_json(least), number_json(most)});
  }
  const auto write_groups = [&](const char* key, std::span<const Calibration::Group> groups) {
    for (const auto& [name, rows, error] : groups)
      section[key][name] = {{"rows", rows}, {"error_percent", error}};
  };
  write_groups("groups", calibration.groups);
  write_groups("families", calibration.families);
  return Device(changed);
}

std::string device_text(const Device& device) { return laid_out(device.document(), 0) + "\n"; }

std::vector<std::string> device_names() { return {kNames.begin(), kNames.end()}; }

Device load_device(std::string_view name_or_path) {
  const std::string name = canonical_name(name_or_path);
  if (std::optional<Device> device = built_in_device(name)) return *std::move(device);
  const std::filesystem::path path(name_or_path);
  std::error_code ignored;
  if (!path.has_extension() && !path.has_parent_path() && !std::filesystem::exists(path, ignored)) {
    fail("unknown device '{:.60}'; {}", name_or_path, suggest(name, device_names()));
  }
  const std::string text = read_text(path, kMaxDeviceBytes);
  return at_place(path.string(), [&] { return Device(parse_json(text)); });
}

}  // namespace wavesim::models
