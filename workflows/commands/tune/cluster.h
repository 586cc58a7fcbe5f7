#pragma once

#include <memory>
#include <string>

namespace wavesim::workflows {

/// The processes that `mpirun` started together.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Sends to rank 0 without waiting for it. Messages arrive in the order in which they were sent.
  virtual void send(std::string message) = 0;
  virtual std::string receive(int from) = 0;
};

/// Null unless an MPI launcher started this process and others. MPI lives in a module that is loaded only
/// then, so it costs other runs nothing. Throws ToolError if Wavesim was built without it.
std::unique_ptr<Cluster> join_cluster();

}  // namespace wavesim::workflows
