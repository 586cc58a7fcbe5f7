#include "support/cleanup.h"

#include <csignal>
#include <mutex>
#include <thread>

namespace wavesim {

namespace {

struct Pending {
  std::mutex mutex;
  std::list<std::function<void()>> releases;
};

/// Never destroyed, since an interrupt may come while the process exits.
Pending& pending() {
  static Pending& all = *new Pending;
  return all;
}

/// Whether a signal is ignored, as SIGHUP is under nohup. Waiting for such a signal would bring it back.
bool is_ignored(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

Cleanup::Cleanup(const std::function<void()>& acquire, std::function<void()> release) {
  const std::scoped_lock lock(pending().mutex);
  acquire();
  release_ = pending().releases.insert(pending().releases.begin(), std::move(release));
}

Cleanup::~Cleanup() {
  const std::scoped_lock lock(pending().mutex);
  (*release_)();
  pending().releases.erase(release_);
}

void clean_up_on_interrupt() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (!is_ignored(signal)) sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int signal = 0;
    sigwait(&signals, &signal);
    const std::scoped_lock lock(pending().mutex);
    for (const auto& release : pending().releases) release();
    std::signal(signal, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(signal);
  }).detach();
}

}  // namespace wavesim
