#include "kernels/keys.h"

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "kernels/family.h"
#include "kernels/tensile_name.h"
#include "support/text.h"

namespace wavesim::kernels {
namespace {

constexpr std::int64_t kMaxSize = (std::int64_t{1} << 31) - 1;
constexpr std::int64_t kMaxSpan = std::int64_t{1} << 41;

template <typename... Types>
std::vector<Problem> one_of_each(std::type_identity<std::variant<Types...>> /*list*/) {
  return {Types{}...};
}

std::string op_of(const Problem& problem) {
  return std::visit([](const auto& p) { return p.family().op(); }, problem);
}

}  // namespace

Problem read_problem(JsonReader reader, const Problem& implied) {
  static const std::vector<Problem> kBlanks = one_of_each(std::type_identity<Problem>());
  std::vector<std::string> ops;
  std::ranges::transform(kBlanks, std::back_inserter(ops), op_of);
  const auto op = reader.find("op");
  const std::size_t index = op ? op->choice(ops) : 0;
  Problem problem = index == implied.index() ? implied : kBlanks[index];
  std::visit([&](auto& p) { p.family().read_problem(reader, p); }, problem);
  reader.finish();
  return problem;
}

Json to_json(const Problem& problem) {
  Json keys;
  std::visit([&](const auto& p) { p.family().write_problem(p, keys); }, problem);
  Json json = {{"op", op_of(problem)}};
  json.update(keys);
  return json;
}

KernelRequest read_request(const JsonReader& reader, const Problem& problem) {
  return std::visit([&](const auto& p) { return p.family().read_request(reader); }, problem);
}

Json to_json(const KernelRequest& request) {
  Json json;
  request.write(json);
  return json;
}

std::string json_text(const KernelRequest& request) { return to_json(request).dump(); }

isa::DataType read_data_type(const JsonReader& reader) {
  const std::string word = reader.string();
  if (const auto type = isa::find_data_type(trim(word))) return *type;
  const std::vector<std::string> usual = {"f64", "f32", "xf32", "f16", "bf16",
                                          "fp8", "bf8", "fp4",  "i32", "i8"};
  reader.reject(fmt::format("'{}' is no type; {}", word, suggest(word, usual)));
}

std::int64_t read_size(JsonReader& reader, std::string_view key, std::int64_t least) {
  return reader.at(key).integer(least, kMaxSize);
}

std::int64_t read_size_or(JsonReader& reader, std::string_view key, std::int64_t usual, std::int64_t least) {
  const auto value = reader.find(key);
  return value ? value->integer(least, kMaxSize) : usual;
}

std::int64_t read_span(const JsonReader& reader) { return reader.integer(0, kMaxSpan); }

KernelRequest read_no_options(const JsonReader& reader, std::string_view op) {
  if (reader.value() != Json::object())
    reader.reject(fmt::format("a {} has no options; leave 'kernel' out", op));
  return KernelRequest(NoOptions{});
}

void write_keys(const NoOptions& /*options*/, Json& keys) { keys = Json::object(); }

void write_keys(const TensileName& name, Json& keys) { keys = name.text; }

}  // namespace wavesim::kernels
