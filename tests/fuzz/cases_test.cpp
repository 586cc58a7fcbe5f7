#include <gtest/gtest.h>

#include "tests/fuzz/parsers.h"

namespace wavesim::fuzz {
namespace {

// A case named "good_..." must be accepted, and one named "bad_..." refused. All of them seed the fuzzer.
TEST(Parsers, AcceptTheirSeedsAndRefuseWhatBrokeThem) {
  int cases = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/fuzz/cases")) {
    if (!entry.is_regular_file()) continue;
    const std::filesystem::path& path = entry.path();
    EXPECT_EQ(accepts(path.parent_path().filename(), read_file(path)),
              path.filename().string().starts_with("good"))
        << path;
    ++cases;
  }
  EXPECT_GT(cases, 0);
}

}  // namespace
}  // namespace wavesim::fuzz
