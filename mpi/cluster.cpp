// The one file that uses MPI. It is a module of its own, which `tune` loads when mpirun started it.

#include "workflows/commands/tune/cluster.h"

#include <mpi.h>

#include <deque>
#include <exception>
#include <vector>

namespace wavesim::workflows {

namespace {

class MpiCluster final : public Cluster {
 public:
  MpiCluster() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  /// A process that fails leaves without finalising, so that the launcher stops those that would wait for it.
  ~MpiCluster() override {
    if (std::uncaught_exceptions() > 0) return;
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(std::string message) override {
    const std::string& kept = sent_.emplace_back(std::move(message));
    MPI_Isend(kept.data(), static_cast<int>(kept.size()), MPI_CHAR, 0, 0, MPI_COMM_WORLD,
              &requests_.emplace_back());
    // MPI moves earlier messages on only within its calls.
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
  }

  std::string receive(int from) override {
    MPI_Status status;
    MPI_Probe(from, 0, MPI_COMM_WORLD, &status);
    int bytes = 0;
    MPI_Get_count(&status, MPI_CHAR, &bytes);
    std::string message(bytes, '\0');
    MPI_Recv(message.data(), bytes, MPI_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
  }

 private:
  int rank_ = 0, size_ = 1;
  std::deque<std::string> sent_;
  std::vector<MPI_Request> requests_;
};

}  // namespace

}  // namespace wavesim::workflows

extern "C" wavesim::workflows::Cluster* wavesim_join_cluster() { return new wavesim::workflows::MpiCluster; }
