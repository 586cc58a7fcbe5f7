// PyTorch's TunableOp results: "GemmTunableOp_Half_TN,SIGNATURE,solution,milliseconds", where a signature is
// "tn_m_n_k[_B_batch][_ld_a_b_c][_rw_0_bias_None]".

#include <algorithm>

#include "support/error.h"
#include "support/text.h"
#include "workflows/input/timings/numerals.h"
#include "workflows/input/timings/readers.h"

namespace wavesim::timings {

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
    const auto found = std::ranges::find(kernels::kTransposeNames, words_[0], to_lower);
    if (found == kernels::kTransposeNames.end()) reject();
    return found - kernels::kTransposeNames.begin();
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

  /// Only a scaled GEMM's signature tells.
  bool has_bias() const {
    const auto found = std::ranges::find(words_, "bias");
    return found != words_.end() && words_.back() != "none";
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
  const bool is_scaled = name.starts_with("scaledgemm");
  const bool has_known_types = has_three ? types[0] == types[1] : types.size() == 1 && !is_scaled;
  if (!contains(name, "gemm") || !has_known_types) {
    row.skipped = fmt::format("Wavesim generates no {}", cells.text({"operator"}));
    return;
  }
  const Signature signature(cells.text({"signature"}));
  kernels::GemmProblem problem = {
      .m = signature.at(1),
      .n = signature.at(2),
      .k = signature.at(3),
      .batch = signature.after("b", 1).value_or(1),
      .type = types.front(),
      .out_type = has_three ? types.back() : kernels::default_out_type(types.front()),
      .bias = name.starts_with("gemmandbias") || signature.has_bias(),
      .lda = signature.after("ld", 1),
      .ldb = signature.after("ld", 2),
      .ldc = signature.after("ld", 3)};
  kernels::set_transposes(problem, signature.transposes());
  row.problem = StatedProblem{.gemm = problem, .has_types = true, .has_transposes = true};
  if (is_scaled) row.problem->omitted.emplace_back(kInputScales);
  if (const auto milliseconds = cells.result_at(*cells.columns().find("time")))
    row.time_us = *milliseconds * 1e3;
}

/// Under PYTORCH_TUNABLEOP_BLAS_LOG, a line ends with the call's arguments: "{ ..., beta: 1.000000, ... }".
void read_scalars(std::string_view arguments, kernels::GemmProblem& problem) {
  problem.alpha = number_after(arguments, " alpha: ").value_or(1);
  problem.beta = number_after(arguments, " beta: ").value_or(0);
}

/// The "Validator" lines, which say what wrote the rows below them.
class Validators {
 public:
  void read(std::string_view line, char separator) {
    const std::vector<std::string> cells = parse_line(to_lower(line), separator, 0).cells;
    if (cells.size() < 3) return;
    if (cells[1] == "pt_version") {
      pytorch_ = version_of(cells[2]);
      rocm_ = {};
    }
    if (cells[1] == "rocm_version") rocm_ = version_of(cells[2]);
    if (cells[1] == "gcn_arch_name") banner_.update(cells[2]);
  }

  const std::string& device() const { return banner_.device; }

  /// PyTorch rotates the buffers from 2.4 on. From 2.7 on it puts events around each launch, as do AMD's
  /// builds of 2.5 and 2.6 for ROCm 6.4; before, it timed a loop.
  models::Conditions conditions() const {
    const bool events = pytorch_ >= Version(2, 7) || (pytorch_ >= Version(2, 5) && rocm_ >= Version(6, 4));
    return {.timer = events ? models::Conditions::Timer::events : models::Conditions::Timer::loop,
            .rotating = pytorch_ >= Version(2, 4)};
  }

 private:
  using Version = std::pair<std::int64_t, std::int64_t>;
  static constexpr Version kLatest = {INT64_MAX, 0};

  static Version version_of(std::string_view text) {
    const std::vector<std::string_view> parts = split(text, '.');
    const auto major = parse_integer(parts[0]);
    const auto minor = parts.size() > 1 ? parse_integer(parts[1]) : std::nullopt;
    return major && minor ? Version(*major, *minor) : kLatest;
  }

  Version pytorch_ = kLatest, rocm_;
  Banner banner_;
};

}  // namespace

std::vector<Timing> read_tunable_op(std::string_view text) {
  std::vector<Timing> rows;
  Validators validators;
  for_each_line(text, 1, [&](std::string_view line, int number) {
    const std::size_t end = line.find_first_of(kSeparators);
    if (end == std::string_view::npos) return;
    const std::string first = to_lower(line.substr(0, end));
    if (contains(first, "validator")) validators.read(line, line[end]);
    if (!contains(first, "tunableop_")) return;
    const std::size_t arguments = std::min(line.find("BLAS_PARAMS"), line.size());
    const Columns columns({"operator", "signature", "solution", "time"}, line[end]);
    const CsvRecord record = parse_line(line.substr(0, arguments), line[end], number);
    rows.push_back(read_row(number, [&](Timing& row) {
      row.device = validators.device();
      row.conditions = validators.conditions();
      read_result({columns, record}, row);
      if (row.problem) read_scalars(line.substr(arguments), row.problem->gemm);
    }));
  });
  return rows;
}

}  // namespace wavesim::timings
