#include "workflows/measure.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <hip/hip_runtime_api.h>

#include <nlohmann/json.hpp>

#include "isa/loader/llvm.h"
#include "kernels/reference.h"
#include "support/error.h"
#include "support/files.h"
#include "tests/kernels/hip/stand_in.h"
#include "tests/support/expect_error.h"
#include "workflows/emit.h"
#include "workflows/input/table/table.h"

namespace wavesim::tests {
namespace {

using ::testing::HasSubstr;
namespace fs = std::filesystem;

constexpr const char* kGemm =
    R"({"op": "gemm", "m": 70, "n": 50, "k": 90, "type": "bf16", "trans": "TN", "beta": 2})";
constexpr const char* kMemset = R"({"op": "memset", "bytes": 300000, "value": 200, "offset": 5})";
constexpr const char* kMath = R"({"op": "attention", "heads": 2, "seq_q": 9, "seq_kv": 21, "head_dim": 24})";

class OnStandIn : public ::testing::Test {
 protected:
  void SetUp() override { stand_in() = {}; }

  fs::path config(const std::string& problem, const std::string& kernel = "{}") {
    return folder_.write(
        fmt::format("config{}.json", ++configs_),
        fmt::format(R"({{"device": "mi300x", "problem": {}, "kernel": {}}})", problem, kernel));
  }

  workflows::MeasureRequest request(std::vector<fs::path> configs) const {
    return {.configs = std::move(configs),
            .table = table_,
            .settings = {
                .iterations = 2, .samples = 1, .warmup_ms = 0, .runtime = "", .pci_devices = folder_.path()}};
  }

  /// Builds a source as a library and finds a function in it. Its HIP calls go to the stand-in.
  template <typename Signature>
  Signature* load(const fs::path& source, std::vector<std::string> flags, const char* function) const {
    const fs::path library = folder_.path() / "library.so";
    flags.insert(flags.end(), {"-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", source, "-o", library});
    isa::run_llvm("clang++", flags, std::chrono::seconds(120));
    void* handle = dlopen(library.c_str(), RTLD_LAZY);
    if (handle == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<Signature*>(dlsym(handle, function));
  }

  TempDir folder_;
  fs::path table_ = folder_.path() / "timings.csv";
  int configs_ = 0;
};

using Measure = OnStandIn;

TEST_F(Measure, AppendsTheMedianSpreadAndClock) {
  fs::create_directories(folder_.path() / "0000:c1:00.0/hwmon/hwmon3");
  folder_.write("0000:c1:00.0/hwmon/hwmon3/freq1_input", "1234000000\n");
  stand_in().launch_us = {300, 300, 20, 18,
                          90,  22,  19};  // Two samples pass before a millisecond of warm-up has.
  auto asked = request({config(kGemm)});
  asked.settings.samples = 5;
  asked.settings.warmup_ms = 1;
  workflows::measure(asked);

  const timings::Timing row = timings::read_timings(table_).rows.at(0);
  EXPECT_NEAR(*row.time_us, 20, 1e-3);
  EXPECT_NEAR(*row.spread, (22.0 - 19) / 20, 1e-4);
  EXPECT_EQ(row.conditions.clock_mhz, 1234);
  EXPECT_EQ(stand_in().live_handles, 0);
}

TEST_F(Measure, RowsRebuildExactlyTheKernelsThatRan) {
  const std::vector<fs::path> configs = {config(kGemm, R"({"split_k": 2})"), config(kMemset), config(kMath)};
  for (const fs::path& path : configs) EXPECT_EQ(workflows::measure(request({path})).at(0).row.fault, "");

  const workflows::Cases cases = workflows::load_cases({table_});
  ASSERT_EQ(cases.rows.size(), configs.size());
  for (std::size_t i = 0; i < configs.size(); ++i) {
    const auto ran = workflows::build(workflows::load_config(configs[i]));
    const auto rebuilt = workflows::build(cases.rows[i].config.value());
    EXPECT_EQ(kernels::hip::source(rebuilt.kernels->plan, rebuilt.kernels->programs),
              kernels::hip::source(ran.kernels->plan, ran.kernels->programs));
    EXPECT_EQ(rebuilt.recipe.choice.values, ran.recipe.choice.values);
    EXPECT_FALSE(cases.rows[i].row.conditions.clock_mhz);
  }
}

TEST_F(Measure, AWrongOutputGetsNoRow) {
  stand_in().skip_last_workgroup = true;
  for (const char* problem : {kGemm, kMemset})
    EXPECT_THAT(workflows::measure(request({config(problem)})).at(0).row.fault,
                HasSubstr("the output is wrong"));
  EXPECT_FALSE(fs::exists(table_));
  EXPECT_EQ(stand_in().live_handles, 0);
}

TEST_F(Measure, RotatesThroughCopiesOfTheBuffers) {
  auto asked = request({config(kMemset)});
  asked.settings.rotating_mb = 1;
  asked.settings.iterations = 5;
  workflows::measure(asked);
  EXPECT_EQ(stand_in().argument_segments.size(), 4);  // 300,000 bytes, four times, pass a megabyte.
  EXPECT_TRUE(timings::read_timings(table_).rows.at(0).conditions.rotating);
}

TEST_F(Measure, UncachedOperandsAndZeroDataReachTheRuntimeAndTheRow) {
  auto asked = request({config(kGemm)});
  asked.uncached = {"a", "d"};
  asked.initialization = kernels::hip::Initialization::zero;
  EXPECT_EQ(workflows::measure(asked).at(0).row.fault, "");
  EXPECT_EQ(stand_in().uncached_allocations, 4);  // Two each, to validate and to time.
  const workflows::Config row = workflows::load_cases({table_}).rows.at(0).config.value();
  EXPECT_EQ(std::get<kernels::GemmProblem>(*row.problem).uncached, asked.uncached);
  EXPECT_TRUE(row.conditions.zero_data);
}

TEST_F(Measure, SaysHowToRunElsewhereWithoutTheRightGpu) {
  auto asked = request({config(kMemset)});
  const auto refuses = [&](const char* cause) {
    EXPECT_THAT([&] { workflows::measure(asked); }, ::testing::ThrowsMessage<ToolError>(::testing::AllOf(
                                                        HasSubstr(cause), HasSubstr("wavesim emit"))));
  };
  stand_in().compute_units = 80;
  refuses("Stand-in with 80 compute units, but the kernel is for mi300x with 304");
  stand_in().gpus = 0;
  refuses("finds no GPU");
  asked.settings.runtime = folder_.path() / "absent.so";
  refuses("cannot load the HIP runtime");
}

TEST_F(Measure, RefusesBadRequestsBeforeItTimesAnything) {
  EXPECT_INPUT_ERROR(workflows::measure(request({config(kMemset), config(kGemm, R"({"tiles": 1})")})),
                     "tile");
  const fs::path overlapping = config(R"({"m": 9, "n": 9, "k": 9, "lda": 8})");
  EXPECT_INPUT_ERROR(workflows::measure(request({config(kMemset), overlapping})),
                     overlapping.string() + ": this kernel requires that lda");
  EXPECT_INPUT_ERROR(workflows::measure(request({})), "nothing to measure");
  auto probes = request({});
  probes.probes = true;
  EXPECT_INPUT_ERROR(workflows::measure(probes), "--device");
  auto other_file = request({config(kMemset)});
  other_file.table = folder_.write("notes.txt", "not a table\n");
  EXPECT_INPUT_ERROR(workflows::measure(other_file), "not a timing table");
  EXPECT_EQ(stand_in().launches, 0);
}

TEST_F(Measure, EachKindOfMicrobenchmarkRunsAndIsRebuiltFromItsRow) {
  std::vector<fs::path> configs;
  for (const char* kind : kernels::MicrobenchmarkProblem::kKindNames) {
    configs.push_back(config(
        fmt::format(R"({{"op": "probe", "kind": "{}", "workgroups": 3, "trips": 7, "bytes": 8192}})", kind)));
  }
  for (const auto& result : workflows::measure(request(configs)))
    EXPECT_EQ(result.row.fault, "") << result.problem;
  workflows::Cases cases = workflows::load_cases({table_});
  ASSERT_EQ(cases.rows.size(), configs.size());
  for (const auto& prediction : workflows::predict(cases.rows, false))
    EXPECT_GT(prediction.value().gpu.time_us, 0);
}

TEST_F(Measure, TheKitDoesTheSameWithoutWavesim) {
  const fs::path out = folder_.path() / "out";
  workflows::emit({.config = config(kGemm), .folder = out, .compile = true});
  auto* main = load<int(int, char**)>(out / "measure/measure.cpp", {"-std=c++17"}, "main");
  const auto run = [&] {
    std::vector<std::string> words = {
        "run",           "--runtime=", "--samples=3",        "--iterations=1",
        "--warmup-ms=0", "--zero",     out / "kernel.hsaco", out / "measure/task.bin"};
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    optind = 0;
    return main(static_cast<int>(arguments.size()), arguments.data());
  };

  ::testing::internal::CaptureStdout();
  const int statuses[] = {run(), run()};
  write_file(table_, ::testing::internal::GetCapturedStdout());
  EXPECT_THAT(statuses, ::testing::Each(0));
  const workflows::Cases cases = workflows::load_cases({table_});
  ASSERT_EQ(cases.rows.size(), 2);
  EXPECT_NEAR(*cases.rows[1].row.time_us, 10, 1e-3);
  EXPECT_TRUE(cases.rows[1].config.value().conditions.zero_data);

  stand_in().skip_last_workgroup = true;
  EXPECT_EQ(run(), 1);
  stand_in().gpus = 0;
  EXPECT_EQ(run(), 3);
}

TEST_F(Measure, ADeviceNameStaysTextInTheKernelAndTheKit) {
  const std::string name = "my \"gpu\", @name@ */\n#error out\\";
  const fs::path device = folder_.write("device.json", Json{{"base", "mi300x"}, {"name", name}}.dump());
  const fs::path out = folder_.path() / "a $(folder); 'here'";
  workflows::emit(
      {.config = config(kMemset), .overrides = {device.string()}, .folder = out, .compile = true});
  EXPECT_THAT(read_text(out / "kernel.hip"), HasSubstr("my \"gpu\", @name@ */ #error out\\ (gfx942)"));
  EXPECT_NE(load<int(int, char**)>(out / "measure/measure.cpp", {"-std=c++17"}, "main"), nullptr);
}

/// Calls the host functions of a kernel.hip, as a user's program would.
class HostCode : public OnStandIn {
 protected:
  using Launch = hipError_t(void** buffers, std::int64_t size, std::int64_t workspace_cut,
                            hipStream_t stream);

  /// `members` initialises the Arguments from `buffers` and `size`.
  void build(const fs::path& path, const std::string& members) {
    workflows::emit({.config = path, .folder = folder_.path(), .name = "mine"});
    const fs::path caller = folder_.write("caller.hip", R"(#include "kernel.hip"
      extern "C" hipError_t call(void** buffers, int64_t size, int64_t workspace_cut, hipStream_t stream) {
        const mine::Arguments arguments = {)" + members + R"(};
        const size_t bytes = mine::workspace_bytes(arguments);
        void* workspace = nullptr;
        if (hipMalloc(&workspace, bytes) != hipSuccess) return hipErrorOutOfMemory;
        return mine::launch(arguments, workspace, bytes - workspace_cut, stream);
      })");
    launch_ = load<Launch>(caller, {"-x", "hip", "-O1", "--offload-arch=gfx942", "-nogpulib", "-no-hip-rt"},
                           "call");
    problem_ = *workflows::load_config(path).problem;
    buffers_ = workflows::build(workflows::load_config(path)).job.buffers;
    std::erase_if(buffers_,
                  [](const isa::Buffer& buffer) { return kernels::hip::is_workspace(buffer.role); });
    contents_ = kernels::seeded_contents(problem_, buffers_, isa::Target::gfx942);
    for (const isa::Buffer& buffer : buffers_) {
      ASSERT_EQ(hipMalloc(&pointers_.emplace_back(), buffer.bytes), hipSuccess);
      ASSERT_EQ(
          hipMemcpy(pointers_.back(), contents_[buffer.name].data(), buffer.bytes, hipMemcpyHostToDevice),
          hipSuccess);
    }
  }

  void expect_right_output() {
    for (std::size_t i = 0; i < buffers_.size(); ++i)
      contents_[buffers_[i].name] = stand_in().memory[i].bytes;
    EXPECT_EQ(kernels::compare_with_reference(problem_, contents_, isa::Target::gfx942).first_wrong, "");
  }

  Launch* launch_ = nullptr;
  kernels::Problem problem_;
  std::vector<isa::Buffer> buffers_;
  kernels::Contents contents_;
  std::vector<void*> pointers_;
};

TEST_F(HostCode, RunsAJobOfThreeKernelsOnTheStreamAndReturnsErrors) {
  build(config(kMath), "buffers[0], buffers[1], buffers[2], buffers[3], 1, 2, 2, size, 21");
  auto* const stream = reinterpret_cast<hipStream_t>(this);
  stand_in().architecture = "gfx90a";
  EXPECT_EQ(launch_(pointers_.data(), 9, 0, stream), hipErrorNoBinaryForGpu);
  stand_in().architecture = "gfx942:xnack-";
  EXPECT_EQ(launch_(pointers_.data(), -1, 0, stream), hipErrorInvalidValue);
  EXPECT_EQ(launch_(pointers_.data(), 9, 1, stream), hipErrorInvalidValue);
  EXPECT_EQ(launch_(std::vector<void*>(4).data(), 9, 0, stream), hipErrorInvalidValue);
  EXPECT_EQ(launch_(pointers_.data(), 0, 0, stream), hipSuccess);
  EXPECT_EQ(stand_in().launches, 0);

  EXPECT_EQ(launch_(pointers_.data(), 9, 0, stream), hipSuccess) << stand_in().fault;
  EXPECT_GE(stand_in().launches, 3);
  EXPECT_EQ(stand_in().last_stream, stream);
  expect_right_output();
  EXPECT_EQ(launch_(pointers_.data(), 90, 0, stream), hipErrorLaunchFailure);  // It runs past the buffers.
}

TEST_F(HostCode, RefusesOnlyTheNullPointersThatItWouldUse) {
  build(config(kGemm, R"({"tile": [32, 32, 16]})"),
        "buffers[0], buffers[1], buffers[2], buffers[3], size, 50, 90, 1, 90, 0, 90, 0, 70, 0, 1, "
        "size == 70 ? 2.0f : 0.0f");
  const auto launch_without = [&](int buffer, std::int64_t m) {
    std::vector<void*> pointers = pointers_;
    pointers[buffer] = nullptr;
    return launch_(pointers.data(), m, 0, nullptr);
  };
  for (int buffer = 0; buffer < 4; ++buffer) {
    EXPECT_EQ(launch_without(buffer, 70), hipErrorInvalidValue) << buffer;
    EXPECT_EQ(launch_without(buffer, 0), hipSuccess) << buffer;
  }
  EXPECT_EQ(stand_in().launches, 0);
  EXPECT_EQ(launch_without(2, 69), hipSuccess) << stand_in().fault;  // Here beta is 0.
  EXPECT_EQ(stand_in().launches, 1);
}

TEST_F(HostCode, ClearsTheFlagsOfStreamK) {
  build(config(kGemm, R"({"tile": [32, 32, 16], "stream_k": true, "stream_k_grid": 4})"),
        "buffers[0], buffers[1], buffers[2], buffers[3], size, 50, 90, 1, 90, 0, 90, 0, 70, 0, 1, 2");
  EXPECT_EQ(launch_(pointers_.data(), 70, 0, nullptr), hipSuccess) << stand_in().fault;
  expect_right_output();
}

}  // namespace
}  // namespace wavesim::tests
