#include "tests/cli/shell.h"

namespace wavesim::cli {
namespace {

TEST(Mpi, TuneGivesTheOutputOfOneProcess) {
  if (!WAVESIM_WITH_MPI) GTEST_SKIP() << "built without MPI";
  const Shell shell;
  shell.folder.write("table.csv",
                     "device,m,n,k,batch,type,out_type,trans\n"
                     "mi210,16,32,64,1,f16,f16,TN\n"
                     "mi210,32,16,64,1,f16,f16,TN\n"
                     "mi210,16,16,64,1,f16,f16,TN\n");
  const std::string tune = "wavesim tune table.csv --csv --set schedule.evaluations=20";
  const ProcessResult alone = shell.run(tune);
  ASSERT_TRUE(alone.ok()) << alone.err;

  // Open MPI otherwise refuses root, wants a core for each process, and listens on every interface.
  const ProcessResult shared = shell.run(
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 "
      "OMPI_MCA_btl=^tcp OMPI_MCA_oob_tcp_if_include=lo ASAN_OPTIONS=detect_leaks=0 mpirun -n 2 " +
      tune);
  EXPECT_TRUE(shared.ok()) << shared.err;
  EXPECT_EQ(shared.out, alone.out);
}

}  // namespace
}  // namespace wavesim::cli
