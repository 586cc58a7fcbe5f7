#include "support/process.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <future>
#include <utility>
// Boost 1.74 uses std::exchange without including <utility>.
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/io.hpp>
#include <boost/process/search_path.hpp>

#include "support/error.h"
#include "support/files.h"

namespace wavesim {

namespace bp = boost::process;

namespace {

/// Limits the child's memory, unless it has a lower limit already.
void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, most);
  setrlimit(resource, &limit);
}

/// Runs in the child. It leads a process group of its own, so that its own children can be killed with it.
void confine(std::optional<std::uint64_t> memory_bytes) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_FSIZE, kMaxFileBytes);
  if (memory_bytes) lower_limit(RLIMIT_DATA, *memory_bytes);
}

}  // namespace

ProcessResult run_process(const std::filesystem::path& program, const std::vector<std::string>& arguments,
                          std::chrono::milliseconds limit, std::optional<std::uint64_t> memory_bytes) {
  const TempDir folder;
  const std::string out = folder.path() / "out";
  const std::string err = folder.path() / "err";
  std::error_code error;
  bp::child child;
  pid_t group = 0;
  const auto start = [&] {
    child = bp::child(
        bp::exe = program.string(), bp::args = arguments,
        bp::env["TMPDIR"] = std::filesystem::absolute(folder.path()).string(), (bp::std_in < bp::null),
        bp::std_out > out, bp::std_err > err,
        bp::extend::on_exec_setup = [&](auto&) { confine(memory_bytes); }, error);
    if (error) throw ToolError(fmt::format("cannot run {}: {}", program.string(), error.message()));
    group = child.id();
  };
  const auto stop = [&] { killpg(group, SIGKILL); };
  const Cleanup running(start, stop);

  ProcessResult result;
  auto finished = std::async(std::launch::async, [&] { child.wait(error); });
  result.timed_out = finished.wait_for(limit) == std::future_status::timeout;
  if (result.timed_out) stop();
  finished.get();
  result.crashed = !result.timed_out && WIFSIGNALED(child.native_exit_code());
  result.status = child.exit_code();
  result.out = read_file(out);
  result.err = read_file(err);
  return result;
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const auto found = bp::search_path(name);
  if (found.empty()) return std::nullopt;
  return found.string();
}

}  // namespace wavesim
