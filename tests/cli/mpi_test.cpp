#include "tests/cli/shell.h"

namespace wavesim::cli {
namespace {

TEST(Mpi, TuneGivesTheOutputOfOneProcess) {
  const Shell shell;
  shell.folder.write("table.csv",
                     "device,m,n,k,batch,type,out_type,trans\n"
                     "mi210,16,32,64,1,f16,f16,TN\n"
                     "mi210,32,16,64,1,f16,f16,TN\n"
                     "mi210,16,16,64,1,f16,f16,TN\n");
  const std::string tune = "wavesim tune table.csv --csv --set schedule.evaluations=20";
  const ProcessResult alone = shell.run(tune);
  ASSERT_TRUE(alone.ok()) << alone.err;

  // Open MPI will not start for root, for example.
  const ProcessResult launcher = shell.run("mpirun -n 2 true");
  if (!launcher.ok()) GTEST_SKIP() << "mpirun cannot start two processes: " << launcher.err;
  const ProcessResult shared = shell.run("mpirun -n 2 " + tune);
  if (shared.err.find("cannot load MPI support") != std::string::npos) GTEST_SKIP() << "built without MPI";
  EXPECT_TRUE(shared.ok()) << shared.err;
  EXPECT_EQ(shared.out, alone.out);
}

}  // namespace
}  // namespace wavesim::cli
