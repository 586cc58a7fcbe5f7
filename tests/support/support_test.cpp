#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/csv.h"
#include "support/files.h"
#include "support/json.h"
#include "support/parallel.h"
#include "support/process.h"
#include "support/text.h"
#include "tests/support/expect_error.h"

namespace wavesim {
namespace {

namespace fs = std::filesystem;
using namespace std::literals;
using testing::ElementsAre;

TEST(Files, TextLosesItsByteOrderMarkAndCarriageReturns) {
  const TempDir folder;
  EXPECT_EQ(read_text(folder.write("t", "\xEF\xBB\xBFone\r\ntwo\rthree")), "one\ntwo\nthree");
  EXPECT_INPUT_ERROR(read_text(folder.write("binary", "o\0n\0"sv)), "save it as UTF-8");
}

TEST(Files, SizeLimitIsExactAndHoldsForEndlessStreams) {
  const TempDir folder;
  EXPECT_EQ(read_file(folder.write("t", "1234"), 4), "1234");
  EXPECT_INPUT_ERROR(read_file(folder.path() / "t", 3), "larger than the limit");
  EXPECT_INPUT_ERROR(read_file("/dev/zero", 1 << 20), "larger than the limit");
}

TEST(Files, WritingReplacesTheFileAndLeavesNothingElse) {
  const TempDir folder;
  const auto file = folder.write("t", "old");
  write_file(file, "new");
  EXPECT_EQ(read_file(file), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  EXPECT_INPUT_ERROR(write_file(folder.path() / "missing/t", ""), "create that folder");
  EXPECT_INPUT_ERROR(write_file("/dev/full", "text"), "free space");
}

TEST(Files, WritingKeepsLinksAndPermissions) {
  const TempDir folder;
  const fs::path link = folder.path() / "link", file = folder.path() / "file";
  fs::create_symlink("file", link);
  write_file(link, "through a link to nothing");
  EXPECT_EQ(read_file(file), "through a link to nothing");
  fs::permissions(file, fs::perms::owner_all);
  write_file(link, "again");
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(read_file(file), "again");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
  fs::create_symlink("circle", folder.path() / "circle");
  EXPECT_INPUT_ERROR(write_file(folder.path() / "circle", ""), "circle: cannot be written");
}

TEST(Files, AReadOnlyFileIsNotReplaced) {
  if (geteuid() == 0) GTEST_SKIP() << "root may write anything";
  const TempDir folder;
  const fs::path file = folder.write("t", "old");
  fs::permissions(file, fs::perms::owner_read);
  EXPECT_INPUT_ERROR(write_file(file, "new"), "Permission denied");
}

TEST(Files, AStandardStreamThatLeadsToAFileKeepsWhatElseIsWrittenToIt) {
  testing::internal::CaptureStdout();
  std::fputs("before ", stdout);
  write_file("/dev/stdout", "file");
  std::fputs(" after", stdout);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "before file after");
}

TEST(CleanupDeathTest, AnInterruptRemovesFoldersUnlessItIsIgnored) {
  const TempDir folder;
  const auto interrupted = [&] {
    std::signal(SIGHUP, SIG_IGN);
    clean_up_on_interrupt();
    kill(getpid(), SIGHUP);
    std::this_thread::sleep_for(50ms);
    std::fputs("survived", stderr);
    kill(getpid(), SIGTERM);
    std::this_thread::sleep_for(20s);
  };
  EXPECT_EXIT(interrupted(), testing::KilledBySignal(SIGTERM), "survived");
  EXPECT_FALSE(fs::exists(folder.path()));
}

TEST(Process, LeavesNeitherGrandchildrenNorTemporaryFiles) {
  const auto shell = find_program("sh").value();
  const std::string out = run_process(shell, {"-c", "mktemp; sleep 30 & echo $!"}).out;
  const auto lines = split(out, '\n');
  ASSERT_EQ(lines.size(), 3);
  EXPECT_FALSE(fs::exists(lines[0]));
  // A process that has ended has no command line, even before it is reaped.
  const auto runs = [&] { return std::ifstream(fmt::format("/proc/{}/cmdline", lines[1])).peek() != EOF; };
  for (int tries = 0; tries < 500 && runs(); ++tries) std::this_thread::sleep_for(10ms);
  EXPECT_FALSE(runs());
  EXPECT_EQ(run_process(shell, {"-c", "ulimit -d"}, 10s, 64 << 20).out, "65536\n");
}

TEST(Process, ReportsOutputStatusCrashAndTimeout) {
  const auto shell = find_program("sh").value();
  const ProcessResult result =
      run_process(shell, {"-c", "printf %s \"$0\"; echo no >&2; exit 3", "$HOME; a b"});
  EXPECT_EQ(result.out, "$HOME; a b");
  EXPECT_EQ(result.err, "no\n");
  EXPECT_EQ(result.status, 3);
  EXPECT_TRUE(run_process(shell, {"-c", "kill -KILL $$"}).crashed);
  EXPECT_TRUE(run_process(find_program("sleep").value(), {"20"}, 20ms).timed_out);
  EXPECT_FALSE(find_program("no-such-program"));
  EXPECT_THROW(run_process("/no/such/program", {}), ToolError);
}

TEST(Parallel, VisitsEveryIndexAndPassesErrorsOn) {
  std::atomic<std::size_t> sum = 0;
  parallel_for(1000, [&](std::size_t i) { sum += i; });
  EXPECT_EQ(sum, 499500);
  EXPECT_INPUT_ERROR(parallel_for(8, [](std::size_t) { fail("inside"); }), "inside");
}

TEST(Text, SuggestsANearWordOrListsThemAll) {
  const std::vector<std::string> choices = {"tile", "waves"};
  EXPECT_EQ(suggest("wave", choices), "did you mean 'waves'?");
  EXPECT_EQ(suggest("zzz", choices), "use one of tile, waves");
  EXPECT_FALSE(parse_number("nan"));
  EXPECT_FALSE(parse_integer("12x"));
  EXPECT_FALSE(parse_integer("+-1"));
}

TEST(JsonText, ErrorsNameTheirPlace) {
  EXPECT_INPUT_ERROR(parse_json("{\n\"a\": 1,\n}"), "line 3");
  EXPECT_INPUT_ERROR(parse_json(R"({"a": 1, "A": 2})"), "appears twice");
  EXPECT_INPUT_ERROR(parse_json(std::string(100000, '[')), "nested more than");
  EXPECT_INPUT_ERROR(parse_json("\n[1,\n2, \n]"),
                     "line 3: a comma comes just before the closing ']' of line 4");
  EXPECT_INPUT_ERROR(parse_json(R"([{"b": [{}, {"a": 1, "a": 2}]}])"), "appears twice");
}

TEST(JsonText, ALongListOfObjectsTakesLinearTime) {
  std::string text = "[";
  for (int i = 0; i < 300'000; ++i) text += "1,{},";
  const std::clock_t start = std::clock();
  EXPECT_EQ(parse_json(text + "[]]").size(), 600'001);
  EXPECT_LT(std::clock() - start, 10 * CLOCKS_PER_SEC);
}

TEST(JsonText, ReaderChecksTypesRangesAndUnknownKeys) {
  const Json document = parse_json(R"({"Kernel": {"tile": [1, 2.5], "wavse": 4}})");
  JsonReader kernel = JsonReader(document).at("kernel");
  const auto tile = kernel.at("tile").array(2, 2);
  EXPECT_EQ(tile[0].integer(1, 8), 1);
  EXPECT_INPUT_ERROR(tile[1].integer(1, 8), "Kernel.tile[1]: expected a whole number from 1 to 8, found 2.5");
  EXPECT_FALSE(kernel.find("waves"));
  EXPECT_INPUT_ERROR(kernel.finish(), "unknown key 'wavse'; did you mean 'waves'?");
}

TEST(Csv, KeepsLineNumbersAcrossEmptyRowsAndQuotedLineBreaks) {
  const auto records = parse_csv("a; b\n;;\n\"x\ny\";\"say \"\"hi\"\"\"\n1;2", ';');
  ASSERT_EQ(records.size(), 3);
  EXPECT_THAT(records[0].cells, ElementsAre("a", "b"));
  EXPECT_THAT(records[1].cells, ElementsAre("x\ny", "say \"hi\""));
  EXPECT_EQ(records[2].line, 5);
  EXPECT_INPUT_ERROR(parse_csv("a\n\"b\n", ','), "line 2: a quote never closes");
}

TEST(Csv, TextStaysText) {
  const std::vector<std::string> cells = {"=1+1", "-2.5", "a,\"b\""};
  EXPECT_EQ(csv_line(cells), "'=1+1,-2.5,\"a,\"\"b\"\"\"\n");
}

}  // namespace
}  // namespace wavesim
