#include "workflows/commands/tune/cluster.h"

#include <dlfcn.h>

#include <cstdlib>

#include "support/error.h"
#include "support/text.h"

namespace wavesim::workflows {

namespace {

/// Open MPI sets the first, and MPICH and Intel MPI the second.
bool is_launched() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    const char* size = std::getenv(variable);
    if (size != nullptr && parse_integer(size).value_or(1) > 1) return true;
  }
  return false;
}

}  // namespace

std::unique_ptr<Cluster> join_cluster() {
  if (!is_launched()) return nullptr;
  // Open MPI's own plugins need its symbols to be global.
  void* module = dlopen("libwavesim_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* entry = module == nullptr ? nullptr : dlsym(module, "wavesim_join_cluster");
  if (entry == nullptr) {
    throw ToolError(fmt::format(
        "cannot load MPI support ({}); build Wavesim where MPI is installed, or run without mpirun",
        dlerror()));
  }
  return std::unique_ptr<Cluster>(reinterpret_cast<Cluster* (*)()>(entry)());
}

}  // namespace wavesim::workflows
