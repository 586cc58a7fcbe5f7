#include "workflows/input/data/npy.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

[[noreturn]] void reject_header() { fail("its header is damaged; save the array again with numpy.save"); }

/// The header is the text of a Python dictionary. `file` is left with what follows it.
std::string take_header(std::string& file) {
  if (!file.starts_with(kNpyMagic)) fail("is not a NumPy array; write it with numpy.save");
  const auto require_bytes = [&](std::size_t bytes) {
    if (file.size() < bytes) fail("is cut short within its header; save or copy it again");
  };
  constexpr std::size_t kLengthAt = kNpyMagic.size() + 2;
  require_bytes(kLengthAt);
  const int version = static_cast<std::uint8_t>(file[kNpyMagic.size()]);
  if (version < 1 || version > 3) fail("has version {} of the format; save it in version 1, 2 or 3", version);
  const std::size_t start = kLengthAt + (version == 1 ? 2 : 4);
  require_bytes(start);
  std::uint32_t length = 0;
  std::memcpy(&length, &file[kLengthAt], start - kLengthAt);
  require_bytes(start + length);
  std::string header = file.substr(start, length);
  file.erase(0, start + length);
  std::ranges::replace(header, '"', '\'');
  return header;
}

/// The rest of the header, from this key's value on.
std::string_view header_value(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(fmt::format("'{}'", key)));
  if (colon == header.npos) reject_header();
  return trim(header.substr(colon + 1));
}

std::string_view enclosed(std::string_view text, char open, char close) {
  const std::size_t end = text.find(close, 1);
  if (!text.starts_with(open) || end == text.npos) reject_header();
  return text.substr(1, end - 1);
}

std::vector<std::int64_t> read_npy_shape(std::string_view header) {
  std::vector<std::int64_t> shape;
  for (const std::string_view part : split(enclosed(header_value(header, "shape"), '(', ')'), ',')) {
    if (trim(part).empty()) continue;
    const auto axis = parse_integer(trim(part));
    if (!axis || *axis < 0) reject_header();
    shape.push_back(*axis);
  }
  return shape;
}

/// A dtype is a byte order, a letter and a size in bytes, as in "<i4". The array is returned without its
/// elements.
NpyArray read_dtype(std::string_view header) {
  constexpr std::size_t kLongest = 16;
  const std::string_view value = header_value(header, "descr");
  if (value.starts_with('[')) fail("holds records; save one field, or the array's .view('u1')");
  const std::string_view dtype = enclosed(value, '\'', '\'');
  if (dtype.size() < 2 || dtype.size() > kLongest || !contains("<>|=", dtype.substr(0, 1))) reject_header();
  const char letter = dtype[1];
  if (letter == 'O') fail("holds Python objects; save numbers, as with .astype('int32')");
  const std::int64_t size = parse_integer(dtype.substr(2)).value_or(0);
  NpyArray array;
  const bool usual_size = size == 1 || size == 2 || size == 4 || size == 8;
  if (usual_size) {
    array.element_bytes = static_cast<int>(size);
    if (letter == 'b' && size == 1) array.type = ElementType(ElementType::Kind::boolean, 8);
    if (letter == 'i' || letter == 'u' || (letter == 'f' && size > 1))
      array.type = find_element_type(fmt::format("{}{}", letter, 8 * size));
  }
  if (!array.type && !(usual_size && letter == 'V'))
    fail("has the dtype '{}'; save integers, booleans, or floats of up to 64 bits", dtype);
  if (dtype[0] == '>' && size > 1) fail("is big-endian; save the array's .astype('<{}')", dtype.substr(1));
  return array;
}

}  // namespace

NpyArray parse_npy(std::string file) {
  const std::string header = take_header(file);
  NpyArray array = read_dtype(header);
  const std::vector<std::int64_t> shape = read_npy_shape(header);
  const std::string_view order = header_value(header, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) reject_header();
  // The two orders are the same where only one axis is longer than 1.
  if (order.starts_with("True") &&
      std::ranges::count_if(shape, [](std::int64_t axis) { return axis > 1; }) > 1)
    fail("is in Fortran order; save numpy.ascontiguousarray(array), or array.T to keep its order in memory");
  double needed = array.element_bytes;  // A double cannot wrap around, and is exact at the size of any file.
  for (const std::int64_t axis : shape) needed *= static_cast<double>(axis);
  if (const auto present = static_cast<double>(file.size()); present != needed) {
    fail("{}: its shape needs {} bytes, and {} follow the header; save or copy it again",
         present < needed ? "is cut short" : "is too long", needed, file.size());
  }
  array.bytes = std::move(file);
  return array;
}

}  // namespace wavesim::workflows
