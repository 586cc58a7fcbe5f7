#include "workflows/input/own_launch.h"

#include <cstring>
#include <nlohmann/json.hpp>

#include "support/files.h"
#include "tests/support/expect_error.h"

namespace wavesim::workflows {
namespace {

using testing::ElementsAre;

constexpr std::string_view kProblem =
    R"("problem": {"op": "gemm", "m": 100, "n": 200, "k": 300, "batch": 2, "type": "f32", "trans": "NN"})";

/// A kernel that does nothing, with arguments of these names and sizes.
Code kernel_with(const std::string& name, const std::vector<std::pair<std::string, int>>& arguments) {
  isa::Program program{.name = name};
  isa::Descriptor& descriptor = program.descriptor.emplace();
  for (const auto& [argument, bytes] : arguments) {
    descriptor.arguments.push_back({argument, "by_value", descriptor.kernarg_bytes, bytes});
    descriptor.kernarg_bytes += bytes;
  }
  return {.launch = {.program = std::make_shared<const isa::Program>(std::move(program))}};
}

std::vector<std::uint32_t> argument_words(std::string_view keys, const Code& code) {
  const Config config = read_config(parse_json(fmt::format(R"({{"device": "mi300x", {}}})", keys)));
  const std::vector<std::uint8_t> bytes = load_own_launch(config, {code}).job.launches.at(0).arguments;
  std::vector<std::uint32_t> words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

const std::string kTensileKeys = fmt::format(R"({}, "launch": {{"file": "k.s"}})", kProblem);

TEST(OwnLaunch, FillsTheArraysThatRocblasKernelsTake) {
  const Code code = kernel_with("Cijk_Ailk_Bljk_SB_MT32x32x8_SN_SU32_SUS64_WGM4", {{"Tensor2dSizeA", 8},
                                                                                   {"AddressA", 8},
                                                                                   {"StridesB", 8},
                                                                                   {"SizesFree", 12},
                                                                                   {"SizesSum", 4},
                                                                                   {"OrigStaggerUIter", 4}});
  EXPECT_THAT(argument_words(kTensileKeys, code), ElementsAre(100 * 300, 0, 0, isa::buffer_address(0) >> 32,
                                                              300, 300 * 200, 100, 200, 2, 300, 15));
}

TEST(OwnLaunch, ATensileKernelWithoutNamedSizesIsNotRunOnZeros) {
  EXPECT_INPUT_ERROR(argument_words(kTensileKeys, kernel_with("Cijk_Ailk_Bljk_SB_MT32x32x8_SN", {})),
                     "does not name its arguments");
}

TEST(OwnLaunch, AnAddressNeedsEightBytes) {
  EXPECT_INPUT_ERROR(
      argument_words(R"("launch": {"file": "k.s", "grid": 1, "buffers": {"x": 64}, "args": ["x", 1]})",
                     kernel_with("k", {{"count", 4}, {"step", 4}})),
      "args[0]: names a buffer, but the argument has 4 bytes");
}

TEST(OwnLaunch, PaddingIsZeroAndAMissingArgumentHasItsOffset) {
  const Code code = kernel_with("k", {{"m", 4}, {"pad", 4}, {"pad", 8}, {"n", 4}, {"pad", 4}});
  const auto with = [&](std::string_view arguments) {
    return argument_words(fmt::format(R"("launch": {{"file": "k.s", "grid": 1, "args": {}}})", arguments),
                          code);
  };
  EXPECT_THAT(with(R"({"m": 1, "n": 2})"), ElementsAre(1, 0, 0, 0, 2, 0));
  EXPECT_THAT(with("[1, 0, 0, 2]"), ElementsAre(1, 0, 0, 0, 2, 0));
  EXPECT_INPUT_ERROR(with("[1]"), "no value for n at offset 16;");
}

TEST(InputKind, IsToldFromContentInAnyEncoding) {
  using namespace std::literals;
  const TempDir folder;
  EXPECT_EQ(kind_of(folder.write("a", "\xEF\xBB\xBF\r\n{}")), InputKind::config);
  EXPECT_EQ(kind_of(folder.write("b", "\xEF\xBB\xBF {}"sv)), InputKind::config);
  EXPECT_EQ(kind_of(folder.write("c", "s_nop 0")), InputKind::code);
  EXPECT_EQ(kind_of(folder.write("d", "\177ELF\0"sv)), InputKind::code);
}

}  // namespace
}  // namespace wavesim::workflows
