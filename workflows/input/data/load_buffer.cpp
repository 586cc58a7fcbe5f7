#include "workflows/input/data/load_buffer.h"

#include <cstring>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/input/data/element_contents.h"
#include "workflows/input/data/generated_data.h"
#include "workflows/input/data/npy.h"
#include "workflows/input/data/shuffle.h"

namespace wavesim::workflows {

namespace {

/// The seed depends on nothing but the name, in which letter case does not count.
std::uint64_t seed_of(const std::string& name) {
  std::uint64_t seed = 0;
  for (const char letter : to_lower(name)) seed = seeded_bits(seed, static_cast<std::uint8_t>(letter));
  return seed;
}

/// Whether integers of the type's own width may be its bit patterns, as people save the floats that NumPy
/// lacks.
bool may_be_patterns(const ElementType& saved, const ElementType& wanted) {
  const bool numpy_lacks = wanted.is_real() && wanted.bits() <= 16 && wanted != isa::DataType::f16;
  return numpy_lacks && !saved.is_real() && saved.bits() == std::max(wanted.bits(), 8);
}

/// The array's elements as values of the codec's type.
std::string converted_bytes(NpyArray array, const ElementCodec& codec, const std::string& file,
                            isa::Target target) {
  const ElementType& type = codec.type();
  if (!array.type && array.element_bytes != std::max(type.bits() / 8, 1)) {
    fail("{}: has raw elements of {} bytes, which is not the size of {}; correct the buffer's `type`", file,
         array.element_bytes, name(type));
  }
  if (!array.type || array.type == type) return std::move(array.bytes);
  if (may_be_patterns(*array.type, type)) {
    fail(
        "{}: holds {}, which could be values or bit patterns of {}; save values as float32, or patterns as "
        ".view('V{}')",
        file, name(*array.type), name(type), array.element_bytes);
  }
  if (array.count() * type.bits() % 8 != 0)
    fail("{}: its {} elements of {} do not end with a whole byte; pad the array", file, array.count(),
         name(type));
  const ElementCodec saved(*array.type, target);
  return packed_elements(type.bits(), array.count(), [&](std::uint64_t index) {
    std::uint64_t pattern = 0;
    std::memcpy(&pattern, &array.bytes[index * array.element_bytes], array.element_bytes);
    const DataNumber value = saved.decode(pattern);
    if (!codec.holds(value)) codec.require(value, file, fmt::format("element {}", index));
    return codec.encode(value);
  });
}

void fill_from_file(isa::Buffer& buffer, const LaunchBuffer& stated, const std::string& file,
                    isa::Target target) {
  std::string bytes = read_file(file);
  NpyArray array = at_place(file, [&] { return parse_npy(std::move(bytes)); });
  const std::optional<ElementType> type = stated.type ? stated.type : array.type;
  if (!type) fail("{}: holds raw bytes of no type; add the buffer's `type`", file);
  bytes = converted_bytes(std::move(array), {*type, target}, file, target);
  if (stated.bytes && stated.bytes != bytes.size()) {
    fail("{}: its {} elements of {} take {} bytes, but the buffer has {}; correct `bytes`, or leave it out",
         file, 8 * bytes.size() / type->bits(), name(*type), bytes.size(), *stated.bytes);
  }
  buffer.bytes = bytes.size();
  buffer.type = type->data_type();
  buffer.data = std::make_shared<const StoredContents>(std::move(bytes));
}

}  // namespace

isa::Buffer load_buffer(const LaunchBuffer& stated, const std::string& place,
                        const std::filesystem::path& folder, isa::Target target) {
  const ElementType type = stated.type_or_default();
  isa::Buffer buffer{.name = stated.name,
                     .bytes = stated.bytes.value_or(0),
                     .type = type.data_type(),
                     .role = stated.role_or_default(),
                     .uncached = stated.uncached};
  if (!stated.data) return buffer;
  const std::string key = place + ".data";
  const auto fill = [&]<typename Data>(const Data& data) {
    if constexpr (std::is_same_v<Data, FileData>) {
      at_place(key, [&] { fill_from_file(buffer, stated, folder / data.path, target); });
    } else {
      if (8 * buffer.bytes % type.bits() != 0) {
        fail(
            "{}.bytes: {} is no whole number of elements of {}, which have {} bits; correct `bytes` or "
            "`type`",
            place, buffer.bytes, name(type), type.bits());
      }
      buffer.data =
          generate(data, {{type, target}, 8 * buffer.bytes / type.bits(), seed_of(stated.name), key});
    }
  };
  std::visit(fill, *stated.data);
  return buffer;
}

}  // namespace wavesim::workflows
