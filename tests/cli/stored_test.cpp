// tests/data/stored/N holds the files whose format has a version N, as that version wrote them. They never
// change: every release opens them.

#include "support/text.h"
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
    fs::copy("tests/data/stored/1", shell.folder.path(),
             fs::copy_options::recursive | fs::copy_options::skip_existing);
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
  EXPECT_GE(versions, 2);
}

TEST(Stored, EveryCommandSaysOnceWhatNoLongerAppliesInAnOldDevice) {
  const Shell shell;
  fs::copy("tests/data/stored/1", shell.folder.path(), fs::copy_options::recursive);
  fs::copy("tests/data/stored/2/device.json", shell.folder.path() / "new.json");
  Json config =
      parse_json(R"({"device": "device.json", "problem": {"m": 64, "n": 64, "k": 64, "type": "f16"}})");
  shell.folder.write("by_name.json", config.dump());
  config["device"] = parse_json(read_file("tests/data/stored/1/device.json"));
  shell.folder.write("inline.json", config.dump());
  std::string rows = "m,n,k,type,trans,time_us\n";
  for (int m = 1; m <= 12; ++m) rows += std::to_string(m) + ",64,64,f16,NN,5\n";
  shell.folder.write("rows.csv", rows);

  const auto notes = [&](const std::string& command) {
    const ProcessResult result = shell.run("wavesim " + command);
    EXPECT_TRUE(result.ok()) << command << '\n' << result.err;
    return std::ranges::count_if(split(result.err, '\n'), [](std::string_view line) {
      return line.starts_with("wavesim: warning: device mi300x: dispatch.drift_cycles no longer applies");
    });
  };
  for (const char* command :
       {"devices device.json", "simulate by_name.json", "simulate inline.json --json",
        "simulate by_name.json --sweep problem.k=64,128", "simulate rows.csv --device device.json",
        "simulate trace --device device.json", "check examples/slow_loop.s --device device.json",
        "check by_name.json", "view by_name.json -o page.html",
        "compare rows.csv --kernel default --device device.json", "compare trace --device device.json",
        "schedule inline.json", "emit by_name.json -o kernel.hip", "tune by_name.json",
        "calibrate rows.csv --kernel default --device device.json -o fitted.json"}) {
    EXPECT_EQ(notes(command), 1) << command;
  }
  EXPECT_EQ(notes("simulate by_name.json --device new.json"), 0);
  EXPECT_EQ(notes("simulate by_name.json --device fitted.json"), 0);
}

}  // namespace
}  // namespace wavesim::cli
