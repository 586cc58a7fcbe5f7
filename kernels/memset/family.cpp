#include "kernels/family.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kernels/memset/plan.h"

namespace wavesim::kernels {
namespace {

class ResolvedMemset final : public ResolvedKernel {
 public:
  explicit ResolvedMemset(isa::Target target) : target_(target) {}

  Plan plan() const override { return memset_plan(target_); }

 private:
  isa::Target target_;
};

class MemsetFamily final : public Family<MemsetProblem> {
 public:
  std::string op() const override { return "memset"; }

  void read_problem(JsonReader& reader, MemsetProblem& p) const override {
    p.bytes = read_span(reader.at("bytes"));
    if (const auto value = reader.find("value")) p.value = static_cast<int>(value->integer(0, 255));
    if (const auto value = reader.find("offset")) p.offset = static_cast<int>(value->integer(0, 4095));
  }

  void write_problem(const MemsetProblem& p, Json& keys) const override {
    keys = {{"bytes", p.bytes}, {"value", p.value}, {"offset", p.offset}};
  }

  std::string describe(const MemsetProblem& p) const override {
    return fmt::format("memset of {} bytes", p.bytes);
  }

  std::vector<std::string> contract(const MemsetProblem& /*problem*/) const override {
    return {"Sets `bytes` bytes, from `dst` on, to `value`."};
  }

  Extent extent(const MemsetProblem& p) const override { return {op(), {{"bytes", p.bytes}}}; }
  std::optional<std::int64_t> bytes_moved(const MemsetProblem& p) const override { return p.bytes; }
  std::optional<std::int64_t> result_bytes(const MemsetProblem& p) const override { return p.bytes; }

  Choice choose(const MemsetProblem& p, const KernelRequest& /*request*/, const models::Device& device,
                int /*waves_per_simd*/) const override {
    return {.kernel = std::make_shared<ResolvedMemset>(device.target()),
            .values = {{"bytes", p.bytes}, {"value", p.value}, {"dst", isa::buffer_address(0) + p.offset}},
            .reduced = reduced_memset(p)};
  }

  /// Bytes have no NaN, so they start as a value that the memset does not write.
  void poison(const MemsetProblem& p, Contents& contents, isa::Target /*target*/) const override {
    std::ranges::fill(contents.at("dst"), ~p.value);
  }

  Reference reference(const MemsetProblem& p, const Contents& /*contents*/, isa::Target /*target*/,
                      std::int64_t /*budget*/) const override {
    Reference result{"dst", isa::DataType::i8};
    for (const std::int64_t index : spread(p.bytes, kMostExpected))
      result.expected.push_back({index, static_cast<double>(static_cast<std::int8_t>(p.value))});
    return result;
  }
};

}  // namespace

const Family<MemsetProblem>& MemsetProblem::family() {
  static const MemsetFamily kFamily;
  return kFamily;
}

}  // namespace wavesim::kernels
