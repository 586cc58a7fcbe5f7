#include "kernels/family.h"

#include <nlohmann/json.hpp>

#include "kernels/microbenchmark/plan.h"

namespace wavesim::kernels {
namespace {

using Kind = MicrobenchmarkProblem::Kind;

const char* kind_name(Kind kind) { return MicrobenchmarkProblem::kKindNames.at(static_cast<int>(kind)); }

class ResolvedMicrobenchmark final : public ResolvedKernel {
 public:
  ResolvedMicrobenchmark(Kind kind, isa::DataType type, isa::Target target)
      : kind_(kind), type_(type), target_(target) {}

  Plan plan() const override { return microbenchmark_plan(kind_, type_, target_); }

 private:
  Kind kind_;
  isa::DataType type_;
  isa::Target target_;
};

class MicrobenchmarkFamily final : public Family<MicrobenchmarkProblem> {
 public:
  std::string op() const override { return "probe"; }

  void read_problem(JsonReader& reader, MicrobenchmarkProblem& p) const override {
    const auto& kinds = MicrobenchmarkProblem::kKindNames;
    p.kind =
        static_cast<Kind>(reader.at("kind").choice(std::vector<std::string>(kinds.begin(), kinds.end())));
    p.workgroups = read_size_or(reader, "workgroups", 1, 1);
    p.trip_count = read_size_or(reader, "trips", 0);
    if (const auto value = reader.find("bytes")) p.bytes = read_span(*value);
    if (const auto value = reader.find("type")) p.type = read_data_type(*value);
  }

  void write_problem(const MicrobenchmarkProblem& p, Json& keys) const override {
    keys = {{"kind", kind_name(p.kind)},
            {"workgroups", p.workgroups},
            {"trips", p.trip_count},
            {"bytes", p.bytes},
            {"type", name(p.type)}};
  }

  std::string describe(const MicrobenchmarkProblem& p) const override {
    std::string text = fmt::format("{} microbenchmark, {} workgroups, {} iterations", kind_name(p.kind),
                                   p.workgroups, p.trip_count);
    if (p.kind == Kind::mfma) return fmt::format("{} {}", name(p.type), text);
    return p.bytes == 0 ? text : fmt::format("{} over {} bytes", text, p.bytes);
  }

  std::vector<std::string> contract(const MicrobenchmarkProblem& /*problem*/) const override {
    return {"A microbenchmark, to be timed. Its only result is each wave's count of iterations."};
  }

  Extent extent(const MicrobenchmarkProblem& /*problem*/) const override { return {op()}; }
  bool isolates_parameter() const override { return true; }

  Choice choose(const MicrobenchmarkProblem& p, const KernelRequest& /*request*/,
                const models::Device& device, int /*waves_per_simd*/) const override {
    return {.kernel = std::make_shared<ResolvedMicrobenchmark>(p.kind, p.type, device.target()),
            .key = fmt::format("{} {}", kind_name(p.kind), name(p.type)),
            .values = {{"workgroups", p.workgroups}, {"trips", p.trip_count}, {"bytes", p.bytes}},
            .reduced = reduced_microbenchmark(p)};
  }

  Reference reference(const MicrobenchmarkProblem& p, const Contents& /*contents*/, isa::Target /*target*/,
                      std::int64_t /*budget*/) const override {
    Reference result{"trips_done", isa::DataType::i32};
    for (const std::int64_t wave : spread(p.workgroups * microbenchmark_waves(p.kind), kMostExpected))
      result.expected.push_back({wave, static_cast<double>(p.trip_count)});
    return result;
  }
};

}  // namespace

const Family<MicrobenchmarkProblem>& MicrobenchmarkProblem::family() {
  static const MicrobenchmarkFamily kFamily;
  return kFamily;
}

}  // namespace wavesim::kernels
