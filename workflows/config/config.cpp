#include "workflows/config/config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kernels/tensile_name.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/config/problem_json.h"
#include "workflows/config/version.h"
#include "workflows/input/build.h"

namespace wavesim::workflows {

namespace {

constexpr std::uintmax_t kMaxConfigBytes = 16 << 20;

const std::vector<std::string> kConfigSections = {"problem", "kernel", "schedule", "launch", "conditions"};

struct Setting {
  std::string path;  ///< in lower case
  std::string value;

  std::string_view section() const { return std::string_view(path).substr(0, path.find('.')); }
  bool is_for_config() const {
    return path == "device" || std::ranges::count(kConfigSections, section()) != 0;
  }
};

Setting setting_of(const std::string& text) {
  const std::size_t equals = text.find('=');
  Setting setting{to_lower(trim(text.substr(0, equals)))};
  if (equals != std::string::npos) setting.value = trim(text.substr(equals + 1));
  if (setting.path.empty() || setting.value.empty())
    fail("--set {}: needs a key and a value; write key.path=value", text);
  // Messages name a launch of a list as "launch[2]", which is the key "launch.2".
  constexpr std::string_view kListed = "launch[";
  if (const std::size_t end = setting.path.find(']');
      setting.path.starts_with(kListed) && end != std::string::npos)
    setting.path.erase(end, 1)[kListed.size() - 1] = '.';
  return setting;
}

std::vector<Setting> settings_of(const Overrides& overrides) {
  std::vector<Setting> settings;
  for (const std::string& text : overrides.settings) settings.push_back(setting_of(text));
  return settings;
}

/// Reads JSON, or true, false, null or a number in any spelling. Anything else is text.
Json item_of(std::string_view text) {
  if (Json::accept(text)) return parse_json(text);
  const std::string lower = to_lower(text);
  if (lower == "true" || lower == "false" || lower == "null") return parse_json(lower);
  if (const auto number = parse_number(text)) return *number;
  return text;
}

/// Reads an item or a list: 256x128x64, 256,128,64, or [a,b], which is what a shell leaves of ["a","b"].
Json value_of(std::string_view text) {
  Json item = item_of(text);
  if (!item.is_string() || text.starts_with('"')) return item;
  Json list = Json::array();
  if (text.starts_with('[') && text.ends_with(']')) {
    for (const std::string_view part : split(text.substr(1, text.size() - 2), ','))
      list.push_back(item_of(trim(part)));
    return list;
  }
  const std::string lower = to_lower(text);
  for (const std::string_view part : split(lower, lower.find(',') == std::string::npos ? 'x' : ',')) {
    const auto number = parse_integer(trim(part));
    if (!number) return item;
    list.push_back(*number);
  }
  return list;
}

/// The member with this key in any letter case, which is added if there is none.
Json& member_of(Json& object, std::string_view key) {
  for (const auto& member : object.items()) {
    if (to_lower(member.key()) == key) return member.value();
  }
  return object[std::string(key)];
}

Json& listed_launch(Json& launches, std::string_view key, const Setting& setting) {
  const auto index = parse_integer(key);
  if (!index || *index < 0 || *index >= std::ssize(launches)) {
    fail("--set {}: `launch` is a list of {}; name one by its index from 0, as in launch.0.grid",
         setting.path, launches.size());
  }
  return launches[*index];
}

void apply(const Setting& setting, Json& document) {
  if (setting.path == "schedule.policy") {
    Json& schedule = member_of(document, "schedule");
    if (schedule.is_object() && JsonReader(schedule).find("order")) schedule = nullptr;
  }
  Json* place = &document;
  const std::vector<std::string_view> keys = split(setting.path, '.');
  for (const std::string_view& key : keys) {
    if (setting.section() == "launch" && &key == keys.data() + 1 && place->is_array()) {
      place = &listed_launch(*place, key, setting);
      continue;
    }
    if (!place->is_object() && !place->is_null())
      fail("--set {}: '{}' is inside a value that has no keys; set the whole value", setting.path, key);
    place = &member_of(*place, key);
  }
  *place = value_of(setting.value);
}

models::Device with_setting(const models::Device& device, Setting setting) {
  constexpr std::string_view kPrefix = "device.";
  if (setting.path.starts_with(kPrefix)) setting.path.erase(0, kPrefix.size());
  if (!device.document().contains(setting.section())) {
    std::vector<std::string> sections = kConfigSections;
    for (const models::ParameterValue& known : device.settings()) {
      const std::string section(split(known.parameter.path, '.')[0]);
      if (std::ranges::count(sections, section) == 0) sections.push_back(section);
    }
    fail("--set {}: a key starts with its section, as in problem.m; {}", setting.path,
         suggest(setting.section(), sections));
  }
  const auto number = parse_number(setting.value);
  if (!number)
    fail("--set {}: '{}' is no number; a device's parameters are numbers", setting.path, setting.value);
  return at_place("--set", [&] { return device.with(setting.path, *number, "set by the user"); });
}

/// Every device that a user gives passes through here.
models::Device with_settings(models::Device device, const Overrides& overrides) {
  if (overrides.on_migration) {
    for (const std::string& note : device.migration_notes())
      overrides.on_migration(fmt::format("device {:.60}: {}", device.name(), note));
  }
  for (const Setting& setting : settings_of(overrides)) {
    if (!setting.is_for_config()) device = with_setting(device, setting);
  }
  return device;
}

models::Device read_device(const JsonReader& reader, const std::filesystem::path& folder) {
  return at_place(reader.path(), [&] {
    if (reader.is_object()) return models::Device(reader.value());
    const std::string name(trim(JsonReader(reader.value()).string()));
    return models::load_device(std::filesystem::is_regular_file(folder / name) ? (folder / name).string()
                                                                               : name);
  });
}

/// A built-in device goes by its name; any other is stored whole, so that the config stands alone.
Json device_json(const models::Device& device) {
  const bool built_in = std::ranges::count(models::device_names(), device.name()) != 0 &&
                        models::load_device(device.name()).document() == device.document();
  return built_in ? Json(device.name()) : device.document();
}

bool names_kernel(const Json& document) {
  const auto kernel = JsonReader(document).find("kernel");
  return kernel && kernel->is_string() && kernels::is_tensile_gemm(kernel->string());
}

/// A kernel's name has no keys to set, but the options that it stands for do.
Config with_options_stated(Config config) {
  const Recipe recipe = recipe_of(config);
  config.kernel = recipe.choice.pinned();
  if (!recipe.policy_is_open) config.schedule = recipe.schedule;
  return config;
}

/// A `schedule` with neither a policy nor an order adjusts the one that the kernel's name stands for.
scheduler::Options read_schedule(JsonReader reader, const Config& config) {
  scheduler::Options given = scheduler::read_options(reader);
  if (config.kernel.get_if<kernels::TensileName>() == nullptr || reader.find("policy") ||
      reader.find("order"))
    return given;
  Json merged = scheduler::to_json(recipe_of(config).schedule);
  for (const auto& member : reader.value().items()) merged[to_lower(member.key())] = member.value();
  return scheduler::read_options(JsonReader(merged, reader.path()));
}

void lay_out(const Json& value, int indent, std::string& text) {
  constexpr std::size_t kWidth = 80;
  if (!value.is_structured() || value.empty()) {
    text += value.dump();
    return;
  }
  const bool one_line = indent > 0 && value.dump().size() < kWidth;
  const std::string margin = one_line ? "" : "\n" + std::string(indent + 2, ' ');
  text += value.is_object() ? '{' : '[';
  for (auto member = value.begin(); member != value.end(); ++member) {
    if (member != value.begin()) text += one_line ? ", " : ",";
    text += margin + (value.is_object() ? Json(member.key()).dump() + ": " : "");
    lay_out(*member, indent + 2, text);
  }
  text += (one_line ? "" : "\n" + std::string(indent, ' ')) + (value.is_object() ? '}' : ']');
}

}  // namespace

bool sets_config(const std::string& setting) { return setting_of(setting).is_for_config(); }

models::Device resolve_device(const Overrides& overrides, const models::Device& fallback) {
  return with_settings(overrides.device ? models::load_device(*overrides.device) : fallback, overrides);
}

ConfigReader::ConfigReader(Overrides overrides) : overrides_(std::move(overrides)) {
  for (const std::string& text : overrides_.settings) setting_of(text);
  if (overrides_.device) named_device_ = with_settings(models::load_device(*overrides_.device), overrides_);
}

bool ConfigReader::sets(std::string_view path) const {
  return std::ranges::count(settings_of(overrides_), path, &Setting::path) != 0;
}

models::Device ConfigReader::device_of(const JsonReader& reader, const std::filesystem::path& folder) const {
  const std::pair key(reader.value().dump(-1, ' ', false, Json::error_handler_t::replace), folder);
  const std::scoped_lock lock(mutex_);
  auto known = devices_.find(key);
  if (known == devices_.end())
    known = devices_.emplace(key, with_settings(read_device(reader, folder), overrides_)).first;
  return known->second;
}

Config ConfigReader::read(const Json& document, const std::filesystem::path& file) const {
  std::vector<Setting> settings = settings_of(overrides_);
  std::erase_if(settings, [](const Setting& setting) { return !setting.is_for_config(); });
  if (settings.empty() || !document.is_object()) return read_as_it_is(document, file);

  // The kernel's settings go last, because what its name stands for depends on the problem and the device.
  std::ranges::stable_partition(settings,
                                [](const Setting& setting) { return setting.section() != "kernel"; });
  Json changed = document;
  for (const Setting& setting : settings) {
    if (setting.section() == "kernel" && names_kernel(changed)) {
      if (setting.path != "kernel") {
        changed = to_json(with_options_stated(read_as_it_is(changed, file)));
      } else if (!value_of(setting.value).is_string()) {  // The name goes, but its types and transposes stay.
        const Json problem = to_json(*read_as_it_is(changed, file).problem);
        member_of(changed, "problem") = problem;
      }
    }
    apply(setting, changed);
  }
  return read_as_it_is(changed, file);
}

Config ConfigReader::read_as_it_is(const Json& document, const std::filesystem::path& file) const {
  JsonReader reader(document);
  reader.find("$schema");
  if (const auto version = reader.find("version"); version && version->number() != kFormatVersion) {
    version->reject(fmt::format("this Wavesim reads version {}; use a later release", kFormatVersion));
  }
  const auto device = reader.find("device");
  const auto problem = reader.find("problem");
  const auto kernel = reader.find("kernel");
  const auto launch = reader.find("launch");
  const auto schedule = reader.find("schedule");
  const auto conditions = reader.find("conditions");
  reader.finish();
  if (!device && !named_device_) fail("'device' is missing; add it, or give --device");
  if (!problem && !launch) fail("'problem' is missing; add it");
  if (launch && (kernel || schedule)) fail("'launch' runs a kernel as it is; remove 'kernel' and 'schedule'");

  Config config{.device = named_device_ ? *named_device_ : device_of(*device, file.parent_path()),
                .file = file,
                .flags = overrides_.flags};
  kernels::GemmProblem implied;
  if (kernel && kernel->is_string()) {
    implied = at_place("kernel", [&] { return kernels::parse_tensile_name(kernel->string()).problem; });
  }
  if (problem) config.problem = read_problem(*problem, implied);
  if (kernel) config.kernel = kernels::read_request(*kernel, *config.problem);
  if (launch) config.launches = read_launches(launch->value());
  if (schedule) config.schedule = read_schedule(*schedule, config);
  if (conditions) config.conditions = read_conditions(*conditions);
  if (overrides_.clock_mhz) config.conditions.clock_mhz = overrides_.clock_mhz;
  return config;
}

Config read_config(const Json& document, const Overrides& overrides, const std::filesystem::path& file) {
  return ConfigReader(overrides).read(document, file);
}

Config load_config(const std::filesystem::path& file, const Overrides& overrides) {
  const std::string text = read_text(file, kMaxConfigBytes);
  const ConfigReader reader(overrides);
  return at_place(file.string(), [&] { return reader.read(parse_json(text), file); });
}

Json to_json(const Config& config) {
  Json json = {{"version", kFormatVersion}, {"device", device_json(config.device)}};
  if (config.problem) json["problem"] = to_json(*config.problem);
  if (const Json conditions = to_json(config.conditions); !conditions.empty())
    json["conditions"] = conditions;
  if (config.kernel) json["kernel"] = to_json(config.kernel);
  if (!config.launches.empty()) json["launch"] = to_json(config.launches);
  if (config.schedule) json["schedule"] = scheduler::to_json(*config.schedule);
  return json;
}

std::string config_text(const Config& config) {
  std::string text;
  lay_out(to_json(config), 0, text);
  return text + '\n';
}

}  // namespace wavesim::workflows
