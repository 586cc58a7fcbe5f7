#include "viewer/document.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <new>
#include <nlohmann/json.hpp>

#include "support/embedded.h"

namespace wavesim::viewer {

std::span<const EmbeddedFile> web_files();

namespace {

namespace iterators = boost::archive::iterators;
using Base64 = iterators::base64_from_binary<iterators::transform_width<const Bytef*, 6, 8>>;

std::string_view web_file(std::string_view name) {
  return std::ranges::find(web_files(), name, &EmbeddedFile::name)->text;
}

std::string pack(std::span<const std::byte> bytes) {
  constexpr int kLevel = 2;  // higher ones take several times as long to save a third
  uLongf size = compressBound(bytes.size());
  std::vector<Bytef> deflated(size);
  const auto* source = reinterpret_cast<const Bytef*>(bytes.data());
  if (compress2(deflated.data(), &size, source, bytes.size(), kLevel) != Z_OK) throw std::bad_alloc();
  return {Base64(deflated.data()), Base64(deflated.data() + size)};  // The page's atob needs no padding.
}

}  // namespace

std::string document(std::string_view script, const Json& data, std::span<const std::int32_t> columns) {
  const std::string json = data.dump(-1, ' ', false, Json::error_handler_t::replace);
  return fmt::format(fmt::runtime(web_file("page.html")), fmt::arg("style", web_file("style.css")),
                     fmt::arg("data", pack(std::as_bytes(std::span(json)))),
                     fmt::arg("columns", pack(std::as_bytes(columns))), fmt::arg("script", web_file(script)));
}

}  // namespace wavesim::viewer
