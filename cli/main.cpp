#include <malloc.h>
#include <sys/mman.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <system_error>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/printing.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"

namespace wavesim::cli {

namespace {

constexpr int kBadInput = 2;
constexpr int kMissingTool = 3;
constexpr int kInternalError = 70;

/// A run of milliseconds spends a quarter of its time on page faults. This keeps freed memory for reuse, and
/// asks for huge pages for the start of the heap. Both are hints.
void prepare_heap() {
#ifdef __GLIBC__
  constexpr int kMiB = 1 << 20;
  constexpr std::size_t kPageBytes = 4096;
  mallopt(M_MMAP_THRESHOLD, 32 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 64 * kMiB);
  constexpr std::size_t kStartBytes = std::size_t{16} * kMiB;
  void* start = std::aligned_alloc(kPageBytes, kStartBytes);
  if (start != nullptr) madvise(start, kStartBytes, MADV_HUGEPAGE);
  std::free(start);
#endif
}

int run(const Arguments& arguments) {
  const std::map<std::string_view, int (*)(const Arguments&)> commands = {
      {"simulate", run_simulate}, {"check", run_check},         {"view", run_view},
      {"compare", run_compare},   {"devices", run_devices},     {"emit", run_emit},
      {"measure", run_measure},   {"calibrate", run_calibrate}, {"schedule", run_schedule},
      {"tune", run_tune},
  };
  check_outputs(arguments);
  prepare_heap();
  std::signal(SIGXFSZ, SIG_IGN);  // A file past the size limit is a failed write, not a sudden end.
  clean_up_on_interrupt();
  if (arguments.threads) limit_threads(*arguments.threads);
  return commands.at(arguments.command)(arguments);
}

int parse_and_run(int argc, const char* const* argv) {
  const auto parsed = parse_arguments(argc, argv);
  const auto* arguments = std::get_if<Arguments>(&parsed);
  const int status = arguments != nullptr ? run(*arguments) : std::get<int>(parsed);
  flush_results();
  return status;
}

int report(const char* lead, std::string_view message, int status) {
  std::fprintf(stderr, "wavesim: %s%.*s\n", lead, static_cast<int>(message.size()), message.data());
  return status;
}

}  // namespace

}  // namespace wavesim::cli

int main(int argc, char** argv) {
  using namespace wavesim;
  using namespace wavesim::cli;
  try {
    return parse_and_run(argc, argv);
  } catch (const InputError& error) {
    return report("", error.what(), kBadInput);
  } catch (const ToolError& error) {
    return report("", error.what(), kMissingTool);
  } catch (const std::system_error& error) {
    if (std::ferror(stdout) != 0) {
      return report("cannot write the result: ", error.code().message() + "; check the free space",
                    kBadInput);
    }
    return report("", error.what(), kBadInput);
  } catch (const std::bad_alloc&) {
    return report("",
                  "out of memory; ask for less: a smaller input, fewer --iterations or --rows, or no --exact",
                  kBadInput);
  } catch (const std::exception& error) {
    return report("internal error, please report it: ", error.what(), kInternalError);
  }
}
