// tests/data/stored/N holds files as format version N wrote them. They never change: every release opens
// them.

#include "tests/cli/shell.h"

namespace wavesim::cli {
namespace {

namespace fs = std::filesystem;

TEST(Stored, FilesOfEveryFormatVersionOpen) {
  int versions = 0;
  for (const fs::path& folder : fs::directory_iterator(fs::absolute("tests/data/stored"))) {
    SCOPED_TRACE(folder);
    const Shell shell;
    fs::copy(folder, shell.folder.path(), fs::copy_options::recursive);
    EXPECT_GT(shell.json("wavesim simulate schedule.json --device device.json")["time_us"], 0);
    EXPECT_GT(shell.json("wavesim simulate trace")["cycles"], 0);
    EXPECT_TRUE(shell.run("wavesim simulate timings.csv --csv").ok());

    ASSERT_TRUE(shell.run("wavesim schedule schedule.json -o again.json").ok());
    const auto order_in = [&](const char* file) {
      return parse_json(read_file(shell.folder.path() / file))["schedule"]["order"];
    };
    EXPECT_EQ(order_in("again.json"), order_in("schedule.json"));
    ++versions;
  }
  EXPECT_GT(versions, 0);
}

}  // namespace
}  // namespace wavesim::cli
