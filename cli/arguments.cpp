#include "cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cmath>
#include <sstream>

#include "cli/printing.h"
#include "kernels/problem.h"
#include "models/conditions.h"
#include "support/error.h"
#include "support/text.h"

namespace wavesim::cli {

namespace {

constexpr int kUsageError = 2;
constexpr int kAny = -1;  ///< as CLI11 writes an unlimited number of values

std::array<std::int64_t, 3> read_workgroup(const std::string& text) {
  constexpr std::int64_t kMostItems = 1024;
  const std::string lower = to_lower(text);
  const auto axes = split(lower, 'x');
  std::array<std::int64_t, 3> size = {1, 1, 1};
  for (std::size_t i = 0; i < std::min(axes.size(), size.size()); ++i)
    size[i] = std::clamp<std::int64_t>(parse_integer(axes[i]).value_or(0), 0, kMostItems + 1);
  const std::int64_t items = size[0] * size[1] * size[2];
  if (axes.size() > size.size() || items < 1 || items > kMostItems)
    fail("--workgroup-size {}: write X, XxY or XxYxZ, with 1 to {} work-items in all", text, kMostItems);
  return size;
}

/// CLI11's own reader takes 010 for eight, and finds NaN within any range.
template <typename Number>
Number read_number(const char* option, const std::string& text, Number least, Number most) {
  constexpr bool kWhole = std::is_integral_v<Number>;
  const auto number = parse_number(text);
  if (!number || *number < least || *number > most || (kWhole && *number != std::floor(*number)))
    fail("{}: expected a {}number from {} to {}, found '{}'", option, kWhole ? "whole " : "", least, most,
         text);
  return static_cast<Number>(*number);
}

/// An unset shell variable must not pass for an option that was left out.
std::string refuse_empty(const std::string& value) { return value.empty() ? "is empty; give a value" : ""; }

/// Declares one command's options.
class Command {
 public:
  Command(CLI::App& app, Arguments& arguments, const char* name, const char* purpose, const char* example)
      : app_(*app.add_subcommand(name, purpose)), arguments_(arguments) {
    app_.footer(fmt::format("Example:\n  wavesim {} {}", name, example));
    flag("--json", arguments_.json, "Print the result as JSON");
  }

  /// `least` is 0 or 1, and `most` is 1 or kAny.
  Command& inputs(const char* name, int least, int most, const char* help) {
    app_.add_option(name, arguments_.inputs, help)
        ->expected(1, most)
        ->allow_extra_args(most != 1)
        ->required(least > 0)
        ->type_name("");
    return *this;
  }
  Command& second_input(const char* name, const char* help) {
    return option(name, "", help,
                  [&inputs = arguments_.inputs](const std::string& path) { inputs.push_back(path); });
  }
  Command& flag(const char* name, bool& value, const char* help) {
    app_.add_flag(name, value, help);
    return *this;
  }
  /// `value` is a string, or an optional one.
  template <typename Text>
  Command& text(const char* name, const char* form, Text& value, const char* help) {
    return option(name, form, help, [&value](const std::string& given) { value = given; });
  }
  Command& repeated(const char* name, const char* form, std::vector<std::string>& values, const char* help,
                    char delimiter = '\0') {
    app_.add_option(name, values, help)->option_text(form)->allow_extra_args(false)->delimiter(delimiter);
    return *this;
  }
  template <typename Number>
  Command& number(const char* name, std::optional<Number>& value, Number least, Number most,
                  const char* help) {
    return option(name, "N", help,
                  [=, &value](const std::string& given) { value = read_number(name, given, least, most); });
  }

  /// These two qualify the option that was declared last.
  Command& required() {
    app_.get_options().back()->required();
    return *this;
  }
  Command& hidden() {
    app_.get_options().back()->group("");
    return *this;
  }

  Command& device() {
    return text("--device", "NAME|FILE", arguments_.device, "A built-in device or a device file")
        .repeated("--set", "KEY=VALUE", arguments_.settings,
                  "Change a key of the config or a parameter of the device")
        .number("--threads", arguments_.threads, 1, 1024, "Host threads to use (default: one for each core)");
  }
  Command& machine() {
    return device().number("--clock-mhz", arguments_.clock_mhz, models::kLeastClockMhz, models::kMostClockMhz,
                           "Fix the simulated shader clock");
  }
  Command& workgroup() {
    return option("--workgroup-size", "X[xY[xZ]]", "Work-items in a workgroup, for a kernel without a launch",
                  [&size = arguments_.workgroup](const std::string& given) { size = read_workgroup(given); });
  }
  Command& code() {
    return text("--kernel", "REGEX", arguments_.kernel, "Pick one of the file's kernels")
        .workgroup()
        .number("--lds-bytes", arguments_.lds_bytes, 0, 1 << 20,
                "LDS of a workgroup, if the kernel does not declare it")
        .repeated("-D", "NAME[=VALUE]", arguments_.macros, "Define a macro for HIP source")
        .repeated("-I", "DIR", arguments_.include_folders, "Look here for the headers of HIP source");
  }
  Command& iterations() {
    return number("--iterations", arguments_.iterations, 1, 100'000,
                  "Iterations of a loop whose count is unknown (default: 32)");
  }
  Command& groups_per_cu() {
    return number("--groups-per-cu", arguments_.groups_per_cu, 1, 40,
                  "Workgroups that share the compute unit (default: 1)");
  }
  Command& loop() {
    return number("--loop", arguments_.loop, 1, 100'000, "Use this loop in place of the main one");
  }
  Command& exact() { return flag("--exact", arguments_.exact, "Run every wave on every compute unit"); }
  Command& csv() {
    app_.add_flag("--csv", arguments_.csv, "Print rows as CSV")->excludes("--json");
    return *this;
  }
  Command& measurements() {
    return text("--kernel", "KERNEL", arguments_.kernel,
                "For rows that name no kernel: a Tensile name, a config, or 'default'")
        .text("--problems", "LOG", arguments_.problems,
              "The calls of a profiled run, logged with HIPBLASLT_LOG_MASK=32")
        .text("--match", "REGEX", arguments_.match,
              "The kernel of a profile that the config given to --kernel stands for")
        .workgroup();
  }

 private:
  Command& option(const char* name, const char* form, const char* help,
                  const std::function<void(const std::string&)>& take) {
    app_.add_option_function<std::string>(name, take, help)->type_name(form)->check(refuse_empty);
    return *this;
  }

  CLI::App& app_;
  Arguments& arguments_;
};

void add_kernel_commands(CLI::App& app, Arguments& a) {
  Command(app, a, "simulate", "Time a kernel, and say where the cycles go",
          "examples/gemm_mi300x.json --sweep kernel.tile=256x256x64,256x128x64")
      .inputs("INPUT", 1, 1,
              "A config, assembly, a code object, HIP source, a thread trace or a timing table")
      .machine()
      .exact()
      .csv()
      .code()
      .iterations()
      .groups_per_cu()
      .loop()
      .flag("--list", a.list, "List the file's kernels")
      .flag("--instructions", a.instructions,
            "List the main loop, with each instruction's issue cycle and stall")
      .flag("--timeline", a.timeline, "Draw one iteration of the main loop")
      .repeated("--sweep", "KEY=A,B,C", a.sweeps, "Simulate once for each value of a key")
      .text("--att", "DIR", a.att, "Write the run as a rocprofv3 thread trace")
      .text("--perfetto", "FILE", a.perfetto, "Write the run for ui.perfetto.dev")
      .text("--html", "FILE", a.html, "Write the run as an HTML page");
  Command(app, a, "check",
          "Find missing waits, races, hazards, unwritten values, stray accesses and wrong numbers",
          "edited.s --against original.s")
      .inputs("INPUT", 1, 1, "A config, assembly, a code object, HIP source or a thread trace")
      .machine()
      .code()
      .iterations()
      .hidden()
      .groups_per_cu()
      .hidden()
      .loop()
      .hidden()
      .text("--against", "OLD", a.against, "Compare values and cycles with another kernel")
      .flag("--strict", a.strict, "Fail on notes too: broken rules that shipped kernels show to be harmless")
      .flag("--all", a.all, "Show every finding, and not one of each cause")
      .text("--baseline", "FILE", a.baseline, "Accept the findings that this file lists")
      .text("--write-baseline", "FILE", a.new_baseline,
            "List this kernel's findings and notes there, as accepted");
  Command(app, a, "schedule", "Show a config's schedule, or reorder the main loop of assembly",
          "kernel.s -o faster.s")
      .inputs("INPUT", 1, 1, "A config or assembly")
      .machine()
      .code()
      .iterations()
      .groups_per_cu()
      .loop()
      .text("-o,--output", "FILE", a.output, "Save it, as a config or as assembly");
  Command(app, a, "tune", "Rank kernels for a problem", "examples/gemm_mi300x.json -o best.json")
      .inputs("CONFIG", 1, 1, "A config, or a table of problems")
      .machine()
      .csv()
      .text("-o,--output", "PATH", a.output, "Save the best: to this .json file, or else in this folder")
      .number("--top", a.top, 1, 1000, "Save this many configs for measure (without -o, in tuned/)")
      .text("--baseline", "BENCH_LOG", a.baseline, "Compare the pick with the library's measured time");
  Command(app, a, "view", "Write one HTML page of a run, or of two side by side",
          "before.s after.s -o page.html")
      .inputs("INPUT", 1, 1, "A config, a kernel or a thread trace")
      .second_input("OTHER", "Another, to stand beside it")
      .machine()
      .exact()
      .code()
      .iterations()
      .groups_per_cu()
      .loop()
      .text("-o,--output", "FILE", a.output, "The HTML page")
      .required();
}

void add_hardware_commands(CLI::App& app, Arguments& a) {
  Command(app, a, "emit", "Write a config's kernel as HIP source",
          "examples/gemm_mi300x.json -o out --compile")
      .inputs("CONFIG", 1, 1, "A config")
      .machine()
      .text("-o,--output", "DIR", a.output, "The folder for kernel.hip")
      .required()
      .text("--name", "NAME", a.name, "The namespace and symbol prefix (default: wavesim)")
      .flag("--compile", a.compile, "Also build kernel.hsaco, and verify its instructions");
  Command(app, a, "measure", "Time compiled kernels on a GPU", "examples/gemm_mi300x.json -o timings.csv")
      .inputs("CONFIG", 0, kAny, "The kernels to time")
      .device()
      .text("-o,--output", "TABLE", a.output, "The timing table to append to (default: timings.csv)")
      .flag("--probes", a.probes, "Time the kernels that calibrate needs")
      .number("--gpu", a.gpu, 0, 1023, "The index of the GPU")
      .number("--iterations", a.iterations, 1, 1'000'000, "Launches in each sample")
      .number("--samples", a.samples, 1, 10'000, "Samples, of which the median is kept")
      .number("--warmup-ms", a.warmup_ms, 0, 600'000, "Time under load before the first sample")
      .number("--rotating", a.rotating_mib, 0, 1 << 20, "MiB of buffers to rotate through")
      .text("--init", "KIND", a.init, "The inputs: hpl, rand_int, trig_float or zero")
      .repeated("--uncached", "A,B,C,D", a.uncached, "Operands to put in un-cached memory", ',');
  Command(app, a, "compare", "Set simulated times beside measured ones", "timings.csv --max-error 10")
      .inputs("MEASURED", 1, 1,
              "A table of timings or launches, a benchmark log, a profile or a thread trace")
      .machine()
      .exact()
      .csv()
      .measurements()
      .number("--max-error", a.max_error, 0.0, 1e6, "Exit with 1 if the mean error is above this percentage")
      .text("--html", "FILE", a.html, "Plot simulated against measured");
  Command(app, a, "calibrate", "Fit a device model to measurements", "timings.csv -o my_gpu.json")
      .inputs("MEASURED", 1, kAny, "Tables of timings or launches, benchmark logs or thread traces")
      .machine()
      .measurements()
      .text("-o,--output", "DEVICE.json", a.output, "The fitted device")
      .required()
      .repeated("--parameters", "PATH,...", a.parameters,
                "Fit only these parameters, or sections such as power", ',')
      .number("--rows", a.rows, 1, 1'000'000, "The most rows to fit to");
  Command(app, a, "devices", "List the device models, or print one", "mi300x > my_gpu.json")
      .inputs("NAME", 0, 1, "A built-in device or a device file")
      .repeated("--set", "KEY=VALUE", a.settings, "Change a parameter");
}

std::vector<std::string> command_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return names;
}

/// Names the first word that the command could not place, and the option nearest to it.
std::string stray_word_message(const CLI::App& command) {
  const std::string word = command.remaining().front();
  if (!word.starts_with('-')) return fmt::format("'{}' is one input too many; leave it out", word);
  std::vector<std::string> options;
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional() && !option->get_group().empty()) options.push_back(option->get_name());
  }
  const std::string name = word.substr(0, word.find('='));
  return fmt::format("{} has no option {}; {}", command.get_name(), name, suggest(name, options));
}

/// Throws InputError, or CLI::Success for --help and --version.
void parse(CLI::App& app, int argc, const char* const* argv) try {
  const std::vector<std::string> commands = command_names(app);
  if (argv[1][0] != '-' && std::ranges::count(commands, argv[1]) == 0)
    fail("{}: no such command; {}", argv[1], suggest(argv[1], commands));
  app.parse(argc, argv);
} catch (const CLI::Success&) {
  throw;
} catch (const CLI::ParseError& error) {
  if (app.remaining_size() > 0)
    fail("{}: stands before the command; write the command first, or see wavesim --help",
         app.remaining().front());
  if (app.get_subcommands().empty()) fail("{}; see wavesim --help", error.what());
  const CLI::App& command = *app.get_subcommands().front();
  if (command.remaining_size() > 0) throw InputError(stray_word_message(command));
  fail("{}; see wavesim {} --help", error.what(), command.get_name());
}

}  // namespace

std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app("Simulates, schedules and checks kernels for AMD CDNA GPUs, without a GPU.", "wavesim");
  app.set_version_flag("--version", "wavesim " WAVESIM_VERSION);
  app.require_subcommand(1);
  add_kernel_commands(app, arguments);
  add_hardware_commands(app, arguments);
  app.footer(
      "`wavesim SUBCOMMAND --help` lists its options, with an example.\n"
      "Exit status: 0 done, 1 findings or failed rows, 2 bad input, 3 a missing tool or GPU.");
  if (argc == 1) {
    fmt::print("{}", app.help());
    return kUsageError;
  }
  try {
    parse(app, argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    fmt::print("{}", text.str());
    return 0;
  }
  const CLI::App& command = *app.get_subcommands().front();
  arguments.command = command.get_name();
  for (const CLI::Option* option : command.parse_order()) arguments.given.insert(option->get_name());
  return arguments;
}

void warn_if_given(const Arguments& arguments, std::initializer_list<const char*> options,
                   std::string_view where) {
  for (const char* option : options) {
    if (arguments.given.contains(option)) print_warning(fmt::format("{} has no effect {}", option, where));
  }
}

}  // namespace wavesim::cli
