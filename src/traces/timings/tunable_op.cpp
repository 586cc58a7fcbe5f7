// PyTorch's TunableOp results: "GemmTunableOp_Half_TN,tn_m_n_k[_B_batch][_ld_a_b_c],solution,milliseconds".

#include <algorithm>

#include "support/error.h"
#include "support/text.h"
#include "traces/timings/readers.h"

namespace wavesim::traces {

namespace {

/// The types in an operator's name, which is in lower case: one, or those of A, B and D.
std::vector<isa::DataType> types_of(const std::string& name) {
  std::vector<isa::DataType> types;
  for (const std::string_view word : split(name, '_')) {
    if (word.starts_with("e4m3")) {
      types.push_back(isa::DataType::fp8);
    } else if (word.starts_with("e5m2")) {
      types.push_back(isa::DataType::bf8);
    } else if (const auto type = word == "float8" ? std::nullopt : isa::find_data_type(word)) {
      types.push_back(*type);
    }
  }
  return types;
}

/// The numbers in a signature.
class Signature {
 public:
  explicit Signature(const std::string& text) : text_(to_lower(text)), words_(split(text_, '_')) {}

  std::size_t transposes() const {
    const auto found = std::ranges::find(kTransposeNames, words_[0], to_lower);
    if (found == kTransposeNames.end()) reject();
    return found - kTransposeNames.begin();
  }

  std::int64_t at(std::size_t index) const {
    const auto value = index < words_.size() ? parse_integer(words_[index]) : std::nullopt;
    if (!value || *value < 0) reject();
    return *value;
  }

  std::optional<std::int64_t> after(std::string_view key, std::size_t distance) const {
    const auto found = std::ranges::find(words_, key);
    if (found == words_.end()) return std::nullopt;
    return at(found - words_.begin() + distance);
  }

 private:
  [[noreturn]] void reject() const {
    fail("'{}' is no GEMM's signature; write one such as tn_64_64_64", text_);
  }

  const std::string text_;
  const std::vector<std::string_view> words_;
};

void read_result(const Cells& cells, Timing& row) {
  const std::string name = to_lower(cells.text({"operator"}));
  const auto types = types_of(name);
  const bool has_three = types.size() == 3;
  if (name.find("gemm") == std::string::npos || types.empty() || (has_three && types[0] != types[1])) {
    row.skipped = fmt::format("Wavesim generates no {}", cells.text({"operator"}));
    return;
  }
  const Signature signature(cells.text({"signature"}));
  GemmProblem problem = {.m = signature.at(1),
                         .n = signature.at(2),
                         .k = signature.at(3),
                         .batch = signature.after("b", 1).value_or(1),
                         .type = types.front(),
                         .out_type = has_three ? types.back() : default_out_type(types.front()),
                         .bias = name.starts_with("gemmandbias"),
                         .lda = signature.after("ld", 1),
                         .ldb = signature.after("ld", 2),
                         .ldc = signature.after("ld", 3)};
  set_transposes(problem, signature.transposes());
  row.problem = StatedProblem{.gemm = problem, .has_types = true, .has_transposes = true};
  if (const auto milliseconds = cells.result_at(*cells.columns().find("time")))
    row.time_us = *milliseconds * 1e3;
}

}  // namespace

std::vector<Timing> read_tunable_op(std::string_view text) {
  std::vector<Timing> rows;
  std::string device;
  for_each_line(text, 1, [&](std::string_view line, int number) {
    const std::size_t end = line.find_first_of(kSeparators);
    if (end == std::string_view::npos) return;
    if (line.find("GCN_ARCH_NAME") != std::string_view::npos) device = device_in_banner(line);
    if (to_lower(line.substr(0, end)).find("tunableop_") == std::string::npos) return;
    const Columns columns({"operator", "signature", "solution", "time"}, line[end]);
    const CsvRecord record = parse_line(line, line[end], number);
    rows.push_back(read_row(number, [&](Timing& row) { read_result({columns, record}, row); }));
    rows.back().device = device;
  });
  return rows;
}

}  // namespace wavesim::traces
