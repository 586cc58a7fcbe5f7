#include "workflows/config/problem_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows {

using namespace kernels;
using namespace models;

namespace {

constexpr std::int64_t kMaxDimension = (std::int64_t{1} << 31) - 1;
constexpr std::int64_t kMaxExtent = std::int64_t{1} << 41;

const std::vector<std::string> kOps = {"gemm", "attention", "memset", "probe"};  // as in Problem
const std::vector<std::string> kOperands = {"a", "b", "c", "d"};
const std::vector<std::string> kProbes(ProbeProblem::kKindNames.begin(), ProbeProblem::kKindNames.end());

using Extent = std::optional<std::int64_t> GemmProblem::*;
constexpr std::pair<const char*, Extent> kExtents[] = {
    {"lda", &GemmProblem::lda},           {"ldb", &GemmProblem::ldb},
    {"ldc", &GemmProblem::ldc},           {"stride_a", &GemmProblem::stride_a},
    {"stride_b", &GemmProblem::stride_b}, {"stride_c", &GemmProblem::stride_c}};
constexpr std::pair<const char*, bool GemmProblem::*> kSwitches[] = {
    {"row_major", &GemmProblem::row_major},
    {"block_scaled", &GemmProblem::block_scaled},
    {"bias", &GemmProblem::bias}};

std::int64_t dimension(JsonReader& reader, std::string_view key, std::int64_t least = 0) {
  return reader.at(key).integer(least, kMaxDimension);
}

std::int64_t dimension_or(JsonReader& reader, std::string_view key, std::int64_t usual,
                          std::int64_t least = 0) {
  const auto value = reader.find(key);
  return value ? value->integer(least, kMaxDimension) : usual;
}

GemmProblem read_gemm(JsonReader& reader, GemmProblem p) {
  p.m = dimension(reader, "m");
  p.n = dimension(reader, "n");
  p.k = dimension(reader, "k");
  p.batch = dimension_or(reader, "batch", 1);
  if (const auto value = reader.find("type"); value && read_data_type(*value) != p.type) {
    p.type = read_data_type(*value);
    p.out_type = default_out_type(p.type);
    p.trans_a |= p.type == isa::DataType::fp4;  // two elements share a byte along K, so only TN exists
  }
  if (const auto value = reader.find("out_type")) p.out_type = read_data_type(*value);
  if (const auto value = reader.find("trans")) set_transposes(p, value->choice(kTransposeNames));
  if (const auto value = reader.find("alpha")) p.alpha = value->number();
  if (const auto value = reader.find("beta")) p.beta = value->number();
  p.block_scaled = p.type == isa::DataType::fp4;  // fp4 has no unscaled form
  for (const auto& [key, member] : kSwitches) {
    if (const auto value = reader.find(key)) p.*member = value->boolean();
  }
  for (const auto& [key, member] : kExtents) {
    if (const auto value = reader.find(key)) p.*member = value->integer(0, kMaxExtent);
  }
  if (const auto value = reader.find("uncached")) {
    for (const JsonReader& operand : value->array())
      p.uncached.push_back(kOperands[operand.choice(kOperands)]);
  }
  return p;
}

AttentionProblem read_attention(JsonReader& reader) {
  AttentionProblem p;
  p.batch = dimension_or(reader, "batch", 1);
  p.heads = dimension_or(reader, "heads", 1, 1);
  p.kv_heads = dimension_or(reader, "kv_heads", p.heads, 1);
  p.seq_q = dimension(reader, "seq_q");
  p.seq_kv = dimension_or(reader, "seq_kv", std::max<std::int64_t>(p.seq_q, 1), 1);
  p.head_dim = dimension(reader, "head_dim", 1);
  if (const auto value = reader.find("causal")) p.causal = value->boolean();
  if (const auto value = reader.find("type")) p.type = read_data_type(*value);
  if (p.heads % p.kv_heads != 0) {
    reader.reject(
        fmt::format("{} heads do not divide among {} kv_heads; make heads a multiple", p.heads, p.kv_heads));
  }
  return p;
}

MemsetProblem read_memset(JsonReader& reader) {
  MemsetProblem p{.bytes = reader.at("bytes").integer(0, kMaxExtent)};
  if (const auto value = reader.find("value")) p.value = static_cast<int>(value->integer(0, 255));
  if (const auto value = reader.find("offset")) p.offset = static_cast<int>(value->integer(0, 4095));
  return p;
}

ProbeProblem read_probe(JsonReader& reader) {
  ProbeProblem p{.kind = static_cast<ProbeProblem::Kind>(reader.at("kind").choice(kProbes))};
  p.workgroups = dimension_or(reader, "workgroups", 1, 1);
  p.trip_count = dimension_or(reader, "trips", 0);
  if (const auto value = reader.find("bytes")) p.bytes = value->integer(0, kMaxExtent);
  if (const auto value = reader.find("type")) p.type = read_data_type(*value);
  return p;
}

Json fields_of(const GemmProblem& p) {
  Json json = {{"m", p.m},
               {"n", p.n},
               {"k", p.k},
               {"batch", p.batch},
               {"type", name(p.type)},
               {"out_type", name(p.out_type)},
               {"trans", transpose_name(p)},
               {"alpha", p.alpha},
               {"beta", p.beta}};
  for (const auto& [key, member] : kSwitches) {
    if (p.*member) json[key] = true;
  }
  for (const auto& [key, member] : kExtents) {
    if (p.*member) json[key] = *(p.*member);
  }
  if (!p.uncached.empty()) json["uncached"] = p.uncached;
  return json;
}

Json fields_of(const AttentionProblem& p) {
  return {{"batch", p.batch},   {"heads", p.heads},       {"kv_heads", p.kv_heads}, {"seq_q", p.seq_q},
          {"seq_kv", p.seq_kv}, {"head_dim", p.head_dim}, {"causal", p.causal},     {"type", name(p.type)}};
}

Json fields_of(const MemsetProblem& p) {
  return {{"bytes", p.bytes}, {"value", p.value}, {"offset", p.offset}};
}

Json fields_of(const ProbeProblem& p) {
  return {{"kind", kProbes[static_cast<int>(p.kind)]},
          {"workgroups", p.workgroups},
          {"trips", p.trip_count},
          {"bytes", p.bytes},
          {"type", name(p.type)}};
}

}  // namespace

isa::DataType read_data_type(const JsonReader& reader) {
  const std::string word = reader.string();
  if (const auto type = isa::find_data_type(trim(word))) return *type;
  const std::vector<std::string> usual = {"f64", "f32", "xf32", "f16", "bf16",
                                          "fp8", "bf8", "fp4",  "i32", "i8"};
  reader.reject(fmt::format("'{}' is no type; {}", word, suggest(word, usual)));
}

Problem read_problem(JsonReader reader, const GemmProblem& named) {
  const auto op = reader.find("op");
  Problem problem;
  switch (op ? op->choice(kOps) : 0) {
    case 0:
      problem = read_gemm(reader, named);
      break;
    case 1:
      problem = read_attention(reader);
      break;
    case 2:
      problem = read_memset(reader);
      break;
    default:
      problem = read_probe(reader);
  }
  reader.finish();
  return problem;
}

Json to_json(const Problem& problem) {
  Json json = {{"op", kOps[problem.index()]}};
  json.update(std::visit([](const auto& p) { return fields_of(p); }, problem));
  return json;
}

Conditions read_conditions(JsonReader reader) {
  Conditions conditions;
  if (const auto value = reader.find("timer")) {
    conditions.timer = static_cast<Conditions::Timer>(value->choice(kTimerNames));
  }
  if (const auto value = reader.find("cache")) conditions.rotating = value->choice(kCacheNames) == 1;
  if (const auto value = reader.find("init")) conditions.zero_data = value->choice(kInitNames) == 1;
  if (const auto value = reader.find("clock_mhz")) {
    conditions.clock_mhz = value->number();
    if (conditions.clock_mhz < kLeastClockMhz || conditions.clock_mhz > kMostClockMhz) {
      value->reject(fmt::format("expected from {} to {} MHz", kLeastClockMhz, kMostClockMhz));
    }
  }
  reader.finish();
  return conditions;
}

Json to_json(const Conditions& conditions) {
  Json json = Json::object();
  if (conditions.timer != Conditions::Timer::loop)
    json["timer"] = kTimerNames[static_cast<int>(conditions.timer)];
  if (conditions.rotating) json["cache"] = kCacheNames[1];
  if (conditions.zero_data) json["init"] = kInitNames[1];
  if (conditions.clock_mhz) json["clock_mhz"] = *conditions.clock_mhz;
  return json;
}

}  // namespace wavesim::workflows
