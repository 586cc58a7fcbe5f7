#include "isa/loader/hip_flags.h"

#include <algorithm>
#include <array>

#include "support/error.h"
#include "support/regex.h"
#include "support/text.h"

namespace wavesim::isa {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 6> kWithValue = {"-D", "-U", "-I", "-isystem", "-include", "-mllvm"};
/// Longer text is no option, and could overflow the stack of std::regex.
constexpr std::size_t kLongestOption = 200;

bool matches(const std::string& text, const Regex& pattern) {
  return text.size() <= kLongestOption && pattern.matches(text);
}

bool is_allowed_switch(const std::string& flag) {
  static const Regex kAllowed(
      R"(-O([0-3sz]|fast)?|-std=(c|gnu)\+\+\w\w|-w|-W[a-z][-+=\w]+|--gpu-max-threads-per-block=\d+|)"
      R"(-f(no-)?(fast-math|finite-math-only|unsafe-math-optimizations|associative-math|reciprocal-math|)"
      R"(approx-func|signed-zeros|honor-nans|honor-infinities|math-errno|trapping-math|unroll-loops|vectorize|)"
      R"(slp-vectorize|strict-aliasing|wrapv|inline|inline-functions|exceptions|rtti|signed-char|unsigned-char|)"
      R"(gpu-flush-denormals-to-zero|gpu-approx-transcendentals|gpu-defer-diag|offload-uniform-block|)"
      R"(hip-fp32-correctly-rounded-divide-sqrt|atomic-(fine-grained-memory|remote-memory|ignore-denormal-mode))|)"
      R"(-f(fp-contract|fp-model|denormal-fp-math|template-depth|constexpr-depth|constexpr-steps|bracket-depth))"
      R"(=[-\w]+|-fno-gpu-rdc|-m(no-)?(unsafe-fp-atomics|tgsplit|cumode|amdgpu-ieee)|-mcode-object-version=[56])");
  return matches(flag, kAllowed);
}

bool is_allowed_for_llvm(const std::string& option) {
  static const Regex kTuning(
      R"(--?(amdgpu-[-a-z0-9]+|unroll-[-a-z]+|pragma-unroll-threshold|inline-threshold|enable-(post-)?misched|)"
      R"(lsr-drop-solution|greedy-[-a-z]+)(=[-\w]+)?)");
  static const Regex kOutput(".*(print|dump|file|path|module-splitting).*");
  return matches(option, kTuning) && !matches(option, kOutput);
}

/// Clang reads further options from any word that starts with '@', so no value may.
void add_with_value(std::string_view option, const std::string& value, const fs::path& folder,
                    std::vector<std::string>& checked) {
  static const Regex kName(R"([A-Za-z_]\w*)");
  if (value.empty()) fail("{} has no value; give one", option);
  if (option == "-mllvm") {
    if (!is_allowed_for_llvm(value))
      fail("-mllvm {} is not allowed; compile the file yourself, and give the code object", value);
    checked.insert(checked.end(), {"-mllvm", value});
  } else if (option == "-D" || option == "-U") {
    if (!matches(value.substr(0, value.find_first_of("=(")), kName))
      fail("{} {}: does not start with a macro's name; write NAME or NAME=VALUE", option, value);
    checked.push_back(std::string(option) + value);
  } else {
    const fs::path path = fs::absolute(folder / value);
    std::error_code ignored;
    if (option != "-include" && !fs::is_directory(path, ignored))
      fail("{} {}: {} is no folder; check the path", option, value, path.lexically_normal().string());
    // A header that is not beside the config is looked for as #include would.
    const bool searched = option == "-include" && !fs::exists(path, ignored);
    checked.insert(checked.end(), {std::string(option), searched ? "./" + value : path.string()});
  }
}

}  // namespace

std::vector<std::string> checked_flags(const std::vector<std::string>& flags, const fs::path& folder) {
  std::vector<std::string> checked;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string flag(trim(flags[i]));
    const auto* option =
        std::ranges::find_if(kWithValue, [&](std::string_view name) { return flag.starts_with(name); });
    if (option != kWithValue.end()) {
      const bool apart = flag == *option && i + 1 < flags.size();
      std::string_view value = trim(apart ? flags[++i] : std::string_view(flag).substr(option->size()));
      if (*option == "-mllvm" && value.starts_with('=')) value.remove_prefix(1);
      add_with_value(*option, std::string(value), folder, checked);
    } else if (is_allowed_switch(flag)) {
      checked.push_back(flag);
    } else {
      fail(
          "'{}' is not an allowed option; give one in each entry, such as -DN=4, -Iinclude, -O2 or "
          "-ffast-math, "
          "or compile the file yourself and give the code object",
          flag);
    }
  }
  return checked;
}

}  // namespace wavesim::isa
