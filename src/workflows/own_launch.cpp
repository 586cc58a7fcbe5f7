#include "workflows/own_launch.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/text.h"
#include "workflows/problem_json.h"
#include "workflows/tensile_launch.h"

namespace wavesim::workflows {

namespace {

constexpr int kMaxArgumentBytes = 1 << 16;

isa::Dim3 read_size(const JsonReader& reader, std::int64_t most) {
  isa::Dim3 size = {1, 1, 1};
  const auto axes = reader.is_array() ? reader.array(1, 3) : std::vector{reader};
  for (std::size_t i = 0; i < axes.size(); ++i) size[i] = axes[i].integer(1, most);
  if (static_cast<double>(size[0]) * size[1] * size[2] > most)
    reader.reject(fmt::format("is more than {} in all; make it smaller", most));
  return size;
}

/// "name": bytes, or "name": {"bytes": ..., "type": ..., "role": ..., "uncached": ...}.
void read_buffers(const JsonReader& reader, std::vector<isa::Buffer>& buffers) {
  constexpr std::int64_t kMaxBytes = std::int64_t{1} << 41;
  constexpr std::size_t kMaxBuffers = 60;  // addresses have 48 bits
  for (const std::string& name : reader.keys()) {
    if (buffers.size() == kMaxBuffers)
      reader.reject(fmt::format("has more than {} buffers; merge some", kMaxBuffers));
    JsonReader entry(reader.value()[name], reader.path() + "." + name);
    isa::Buffer buffer{.name = name, .address = isa::buffer_address(static_cast<int>(buffers.size()))};
    buffer.bytes = (entry.is_object() ? entry.at("bytes") : entry).integer(0, kMaxBytes);
    if (entry.is_object()) {
      if (const auto type = entry.find("type")) buffer.type = read_data_type(*type);
      if (const auto role = entry.find("role")) {
        buffer.role =
            static_cast<isa::Buffer::Role>(role->choice({"input", "output", "workspace", "zeroed"}));
      }
      if (const auto uncached = entry.find("uncached")) buffer.uncached = uncached->boolean();
      entry.finish();
    }
    buffers.push_back(buffer);
  }
}

/// The kernarg segment, and which of the metadata's arguments have a value.
class Segment {
 public:
  Segment(const isa::Descriptor& descriptor, std::span<const isa::Buffer> buffers)
      : listed_(descriptor.arguments),
        buffers_(buffers),
        bytes_(descriptor.kernarg_bytes),
        given_(listed_.size()) {}

  /// An argument without a value of its own may be an array of dwords, whose values are "name0" and so on.
  void fill_by_name(const std::map<std::string, std::uint64_t>& values) {
    for (const isa::Argument& argument : listed_) {
      const std::string name = argument.kind.starts_with("hidden_") ? argument.kind : to_lower(argument.name);
      if (values.contains(name)) {
        put(argument.offset, argument.bytes, values.at(name));
        continue;
      }
      for (int i = 0; 4 * i < argument.bytes && values.contains(name + std::to_string(i)); ++i)
        put(argument.offset + 4 * i, 4, values.at(name + std::to_string(i)));
    }
  }

  /// A list in the metadata's order, or an object whose keys are names or byte offsets.
  void read(const JsonReader& reader) {
    if (reader.is_array()) {
      const auto values = reader.array(0, listed_.size());
      for (std::size_t i = 0; i < values.size(); ++i) put(listed_[i].offset, values[i]);
      return;
    }
    for (const std::string& key : reader.keys()) {
      const JsonReader value(reader.value()[key], reader.path() + "." + key);
      put(offset_of(key, value), value);
    }
  }

  std::vector<std::string> missing() const {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < listed_.size(); ++i) {
      if (given_[i] || listed_[i].kind.starts_with("hidden_")) continue;
      names.push_back(listed_[i].name.empty()
                          ? fmt::format("argument {} at offset {}", i + 1, listed_[i].offset)
                          : listed_[i].name);
    }
    return names;
  }

  const std::vector<std::uint8_t>& bytes() const { return bytes_; }

 private:
  int offset_of(const std::string& key, const JsonReader& value) const {
    std::vector<std::string> names;
    for (const isa::Argument& argument : listed_) {
      if (argument.name == key) return argument.offset;
      if (!argument.name.empty()) names.push_back(argument.name);
    }
    const auto offset = key.starts_with("0x") ? parse_integer(key.substr(2), 16) : parse_integer(key);
    if (offset >= 0 && offset < kMaxArgumentBytes) return static_cast<int>(*offset);
    value.reject("the kernel has no such argument; " +
                 (names.empty() ? "use byte offsets" : suggest(key, names)));
  }

  /// A buffer's name, an integer, or a number with a decimal point for a float of the argument's size.
  void put(int offset, const JsonReader& value) {
    const auto listed = std::ranges::find(listed_, offset, &isa::Argument::offset);
    if (value.is_string()) {
      if (listed != listed_.end() && listed->bytes < 8)
        value.reject(
            fmt::format("names a buffer, but the argument has {} bytes; give a number", listed->bytes));
      std::vector<std::string> names;
      std::ranges::transform(buffers_, std::back_inserter(names), &isa::Buffer::name);
      if (names.empty()) value.reject("names a buffer, but there are none; add `buffers`");
      return put(offset, 8, buffers_[value.choice(names)].address);
    }
    const int size = listed == listed_.end() || listed->bytes > 8 ? 4 : listed->bytes;
    if (value.value().is_number_float()) {
      const auto type = size == 8 ? isa::DataType::f64 : size == 2 ? isa::DataType::f16 : isa::DataType::f32;
      return put(offset, size, isa::encode(type, value.number(), isa::Target::gfx942));
    }
    const std::int64_t most = size == 8 ? INT64_MAX : (std::int64_t{1} << 8 * size) - 1;
    put(offset, size, value.integer(-most / 2 - 1, most));
  }

  void put(int offset, int size, std::uint64_t bits) {
    size = std::min(size, 8);
    if (offset < 0 || size < 0 || offset > kMaxArgumentBytes)
      fail("the metadata puts an argument at {}; correct it", offset);
    bytes_.resize(std::max<std::size_t>(bytes_.size(), offset + size));
    std::memcpy(bytes_.data() + offset, &bits, size);
    for (std::size_t i = 0; i < listed_.size(); ++i) given_[i] = given_[i] || listed_[i].offset == offset;
  }

  std::vector<isa::Argument> listed_;
  std::span<const isa::Buffer> buffers_;
  std::vector<std::uint8_t> bytes_;
  std::vector<bool> given_;
};

std::map<std::string, std::uint64_t> hidden_arguments(const isa::Launch& launch) {
  std::map<std::string, std::uint64_t> values = {
      {"hidden_grid_dims", 3},
      {"hidden_dynamic_lds_size", launch.lds_bytes - launch.program->descriptor->lds_bytes}};
  for (int axis = 0; axis < 3; ++axis) {
    values[fmt::format("hidden_block_count_{}", "xyz"[axis])] = launch.grid[axis];
    values[fmt::format("hidden_group_size_{}", "xyz"[axis])] = launch.workgroup[axis];
  }
  return values;
}

/// The keys of `launch`.
struct LaunchKeys {
  CodeRequest code;
  std::optional<JsonReader> grid, buffers, arguments;
};

LaunchKeys read_keys(const Config& config) {
  JsonReader reader(*config.launch, "launch");
  CodeRequest code{.path = config.file.parent_path() / reader.at("file").string(),
                   .target = config.device.target()};
  if (const auto kernel = reader.find("kernel")) code.kernel = kernel->string();
  if (const auto size = reader.find("workgroup")) code.workgroup = read_size(*size, 1024);
  if (const auto bytes = reader.find("lds_bytes"))
    code.lds_bytes = static_cast<int>(bytes->integer(0, 1 << 20));
  LaunchKeys keys{code, reader.find("grid"), reader.find("buffers"), reader.find("args")};
  reader.finish();
  return keys;
}

/// Whether `problem` can tell the kernel its sizes.
bool names_its_sizes(const isa::Descriptor& descriptor) {
  return std::ranges::any_of(descriptor.arguments, [](const isa::Argument& argument) {
    return to_lower(argument.name).starts_with("sizesfree");
  });
}

}  // namespace

Code load_launch_code(const Config& config) { return load_code(read_keys(config).code); }

Input load_own_launch(const Config& config) { return load_own_launch(config, load_launch_code(config)); }

Input load_own_launch(const Config& config, Code code) {
  const LaunchKeys keys = read_keys(config);
  Input input{.device = config.device, .conditions = config.conditions, .config = config};
  input.assumptions = code.assumptions;
  isa::Launch& launch = code.launch;
  const isa::Program& program = *launch.program;
  if (!program.descriptor)
    fail("launch: the file has no kernel descriptor; add one, or simulate the file itself");

  TensileLaunch tensile;
  const auto* gemm = config.problem ? std::get_if<traces::GemmProblem>(&*config.problem) : nullptr;
  const bool is_tensile = gemm != nullptr && program.name.find("Cijk_") != std::string::npos;
  if (is_tensile) tensile = at_place("launch", [&] { return tensile_launch(program, *gemm, config.device); });
  if (is_tensile && !keys.arguments && !names_its_sizes(*program.descriptor))
    fail("launch: the kernel's metadata does not name its arguments; give `args` by offset");
  if (!is_tensile && !keys.grid) fail("launch: 'grid' is missing; add the number of workgroups");
  launch.grid = keys.grid ? read_size(*keys.grid, UINT32_MAX) : tensile.grid;
  input.job.buffers = tensile.buffers;
  if (keys.buffers) read_buffers(*keys.buffers, input.job.buffers);

  Segment segment(*program.descriptor, input.job.buffers);
  segment.fill_by_name(hidden_arguments(launch));
  segment.fill_by_name(tensile.arguments);
  if (keys.arguments) segment.read(*keys.arguments);
  if (const auto missing = segment.missing(); !missing.empty()) {
    if (!is_tensile) fail("launch: no value for {}; add to `args`", join(missing, ", "));
    input.assumptions.push_back("These arguments are zero: " + join(missing, ", ") + ".");
  }
  launch.arguments = segment.bytes();
  launch.arguments.resize(std::max<std::size_t>(launch.arguments.size(), 4));  // empty would mean unknown
  input.assumptions.insert(input.assumptions.end(), tensile.assumptions.begin(), tensile.assumptions.end());
  input.job.launches.push_back(std::move(launch));
  return input;
}

}  // namespace wavesim::workflows
