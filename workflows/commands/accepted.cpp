#include "workflows/accepted.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "support/error.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"
#include "workflows/results/labels.h"

namespace wavesim::workflows {
namespace {

namespace fs = std::filesystem;

constexpr int kBaselineVersion = 1;

void accept_if(Check& check, const auto& is_known) {
  for (std::vector<sim::Finding>* findings : {&check.verdict.findings, &check.verdict.notes}) {
    std::vector<sim::Finding> left;
    for (sim::Finding& finding : *findings)
      (is_known(finding) ? check.accepted : left).push_back(std::move(finding));
    *findings = std::move(left);
  }
}

std::vector<std::string> cause_names() {
  std::vector<std::string> names;
  for (const sim::CauseFacts& cause : sim::causes()) names.emplace_back(cause.name);
  return names;
}

/// The causes that the comments of one file accept, by line.
using AcceptedByLine = std::map<std::int64_t, std::set<sim::FindingCause>>;

AcceptedByLine read_comments(const fs::path& file) {
  constexpr std::string_view kMark = "wavesim: accept ";
  AcceptedByLine accepted;
  const std::string text =
      fs::is_regular_file(file) ? to_lower(decode_text(read_file(file)).value_or("")) : "";
  if (!contains(text, kMark)) return accepted;
  std::int64_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    const std::size_t mark = line.find(kMark);
    if (mark == line.npos) continue;
    for (std::string_view item : split(line.substr(mark + kMark.size()), ',')) {
      item = trim(item);
      const std::string_view word =
          item.substr(0, item.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_"));
      bool known = false;
      for (const sim::CauseFacts& cause : sim::causes()) {
        if (cause.name != word && name(cause.kind) != word) continue;
        known = true;
        accepted[number].insert(cause.cause);
      }
      if (!known && !accepted.contains(number)) {
        fail("{}:{}: '{:.40}' is no cause or kind of finding that a comment could accept; {}", file.string(),
             number, word, suggest(word, cause_names()));
      }
      if (!known || word != item) break;  // The rest is the user's reason.
    }
  }
  return accepted;
}

/// What identifies a finding while the code around it changes.
struct Signature {
  std::string kernel, cause;
  std::vector<std::string> instructions;

  auto operator<=>(const Signature&) const = default;
};

using Baseline = std::map<Signature, std::int64_t>;

std::string kernel_of(const isa::Program& program) {
  return program.name.empty() ? fs::path(program.file).filename().string() : program.name;
}

Signature signature_of(const Check& check, const sim::Finding& finding) {
  Signature signature{.cause = std::string(name(finding.cause))};
  if (check.input.job.launches.empty()) return signature;
  const isa::Program& program = check.program(finding.launch);
  signature.kernel = kernel_of(program);
  for (const int index : finding.instructions) {
    // A branch's text would change with its distance.
    const isa::Instruction& instruction = program.instructions[index];
    signature.instructions.push_back(instruction.unit() == isa::Unit::branch
                                         ? instruction.opcode->name
                                         : instruction_text(program, index));
  }
  return signature;
}

Baseline read_baseline(const fs::path& file) {
  constexpr std::uintmax_t kMostBytes = 1 << 28;
  const std::string text = read_text(file, kMostBytes);
  return at_place(file.string(), [&] {
    const Json document = parse_json(text);
    JsonReader reader(document);
    if (!reader.is_object() || !reader.find("accepted"))
      fail("this is no baseline; write one with --write-baseline");
    reader.at("version").integer(1, kBaselineVersion);
    const std::vector<std::string> causes = cause_names();
    Baseline baseline;
    for (JsonReader& entry : reader.at("accepted").array()) {
      Signature signature{entry.at("kernel").string(), causes[entry.at("cause").choice(causes)]};
      for (const JsonReader& instruction : entry.at("instructions").array())
        signature.instructions.push_back(instruction.string());
      baseline[signature] += entry.at("count").integer(1, INT32_MAX);
      entry.finish();
    }
    reader.finish();
    return baseline;
  });
}

}  // namespace

void accept_by_comments(Check& check) {
  std::map<fs::path, AcceptedByLine> files;
  const auto comments_of = [&](const fs::path& file) -> const AcceptedByLine& {
    const auto found = files.find(file);
    return found != files.end() ? found->second : files[file] = read_comments(file);
  };
  const auto accepts = [&](const fs::path& file, std::int64_t line, sim::FindingCause cause) {
    const AcceptedByLine& comments = comments_of(file);
    return comments.contains(line) && comments.at(line).contains(cause);
  };
  accept_if(check, [&](const sim::Finding& finding) {
    return std::ranges::any_of(finding.instructions, [&](int index) {
      const isa::Program& program = check.program(finding.launch);
      const isa::Origin& origin = program.origins[index];
      if (origin.line > 0 && accepts(program.file, origin.line, finding.cause)) return true;
      // Debug information gives "name:line", of a file that is looked for beside the kernel's.
      const std::size_t colon = origin.source.rfind(':');
      const auto line =
          colon == std::string::npos ? std::nullopt : parse_integer(origin.source.substr(colon + 1));
      return line && accepts(fs::path(program.file).replace_filename(origin.source.substr(0, colon)), *line,
                             finding.cause);
    });
  });
}

void accept_by_baseline(Check& check, const fs::path& file) {
  Baseline baseline = read_baseline(file);
  accept_if(check, [&](const sim::Finding& finding) { return baseline[signature_of(check, finding)]-- > 0; });
}

std::string baseline_for(const Check& check, const fs::path& file) {
  Baseline baseline = fs::is_regular_file(file) && fs::file_size(file) > 0 ? read_baseline(file) : Baseline{};
  for (const isa::Launch& launch : check.input.job.launches) {
    std::erase_if(baseline,
                  [&](const auto& entry) { return entry.first.kernel == kernel_of(*launch.program); });
  }
  for (const auto* findings : {&check.verdict.findings, &check.verdict.notes}) {
    for (const sim::Finding& finding : *findings) ++baseline[signature_of(check, finding)];
  }
  // An entry to a line keeps the changes of a baseline easy to review.
  std::vector<std::string> entries;
  for (const auto& [signature, count] : baseline) {
    const Json entry = {{"kernel", signature.kernel},
                        {"cause", signature.cause},
                        {"count", count},
                        {"instructions", signature.instructions}};
    entries.push_back("\n  " + entry.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  return fmt::format("{{\"version\": {}, \"accepted\": [{}\n]}}\n", kBaselineVersion, join(entries, ","));
}

}  // namespace wavesim::workflows
