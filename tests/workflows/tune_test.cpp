#include "workflows/commands/tune/tune.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/files.h"
#include "tests/support/expect_error.h"
#include "workflows/check.h"
#include "workflows/simulate.h"

namespace wavesim::workflows {
namespace {

using testing::IsEmpty;

class TuneTest : public testing::Test {
 protected:
  std::vector<Tuning> run(Cluster* cluster = nullptr) const {
    std::vector<Tuning> results;
    tune(request_, [&](const Tuning& tuning) { results.push_back(tuning); }, cluster);
    return results;
  }

  TempDir folder_;
  TuneRequest request_{.overrides = {.settings = {"schedule.evaluations=50"}}, .kernels = 3};
};

TEST_F(TuneTest, RanksKernelsWhoseConfigsGiveTheirTimes) {
  request_.path = folder_.write("config.json", R"({"device": "mi300x", "kernel": {"tile": [32, 32, 64]},
      "problem": {"op": "gemm", "m": 3040, "n": 1000, "k": 512, "type": "bf16", "trans": "TN"}})");
  const Ranking ranking = run().at(0).ranking;
  ASSERT_EQ(ranking.kernels.size(), 3U);
  EXPECT_GT(ranking.simulated, 100);
  EXPECT_TRUE(std::ranges::is_sorted(ranking.kernels, {}, &Ranked::time_us));
  EXPECT_LT(ranking.kernels[0].time_us, 0.8 * ranking.own_time_us);
  const Simulation best =
      simulate(InputRequest{.path = folder_.write("best.json", ranking.kernels[0].config)});
  EXPECT_DOUBLE_EQ(best.gpu()->time_us, ranking.kernels[0].time_us);
  EXPECT_THAT(check(best.input).verdict.findings, IsEmpty());
}

TEST_F(TuneTest, TilesFollowTheSidesOfARowMajorProblem) {
  request_.path = folder_.write("config.json", R"({"device": "mi300x", "problem":
      {"op": "gemm", "m": 16, "n": 30000, "k": 256, "type": "f16", "trans": "NT", "row_major": true}})");
  request_.kernels = 20;
  const Ranking ranking = run().at(0).ranking;
  for (const Ranked& kernel : ranking.kernels) {
    EXPECT_LE(parse_json(kernel.config)["kernel"]["tile"][0], 64) << kernel.kernel;
  }
}

TEST_F(TuneTest, WavesShareTheDepthOfASkinnyProblem) {
  request_.path = folder_.write("config.json", R"({"device": "mi300x", "problem":
      {"op": "gemm", "m": 4096, "n": 16, "k": 4096, "type": "f16", "trans": "TN"}})");
  const Ranked best = run().at(0).ranking.kernels.at(0);
  EXPECT_GT(parse_json(best.config)["kernel"]["local_split_k"], 1);
  EXPECT_THAT(best.kernel, testing::HasSubstr("local split"));
}

TEST_F(TuneTest, TheDefaultKernelTakesPartBesideTheConfigsOwn) {
  const std::string problem = R"("device": "mi355x", "problem":
      {"op": "attention", "batch": 8, "heads": 32, "seq_q": 512, "seq_kv": 512, "head_dim": 64, "type": "f16"})";
  const Simulation usual = simulate(InputRequest{.path = folder_.write("default.json", "{" + problem + "}")});
  request_.path = folder_.write("own.json", "{" + problem + R"(, "kernel": {"backends": ["math"]}})");
  const Ranking ranking = run().at(0).ranking;
  EXPECT_LE(ranking.kernels.at(0).time_us, usual.gpu()->time_us);
  EXPECT_GT(ranking.own_time_us, usual.gpu()->time_us);
}

TEST_F(TuneTest, TheBaselineIsOfTheSameDeviceNotOnlyOfItsTarget) {
  const auto baseline_us = [&](const std::string& device, const std::string& rows) {
    request_.path =
        folder_.write("config.json", R"({"problem": {"m": 16, "n": 16, "k": 16}, "device": )" + device + "}");
    request_.baseline = folder_.write("log.csv", "device,time_us,m,n,k,type,trans\n" + rows);
    return run().at(0).baseline_us;
  };
  const auto row = [](const std::string& start) { return start + ",16,16,16,bf16,NN\n"; };
  const std::string three = row("mi308x,5") + row("mi325x,6") + row("mi300x,7");
  EXPECT_EQ(baseline_us(R"("mi300x")", three), 7);
  EXPECT_EQ(baseline_us(R"("mi300x")", row("mi308x,5")), 0);
  EXPECT_EQ(baseline_us(R"("mi308x")", row("gfx942,8") + row("mi300x,7")), 8);
  EXPECT_EQ(baseline_us(R"("mi308x")", row(",9")), 9);
  EXPECT_EQ(baseline_us(R"({"base": "mi300x", "name": "mine"})", row("mi308x,5") + row("mi300x,7")), 7);
}

/// Two processes of a cluster, run one after the other.
class Mailbox final : public Cluster {
 public:
  int rank() const override { return rank_; }
  int size() const override { return 2; }
  void send(std::string message) override { messages_.push_back(std::move(message)); }
  std::string receive(int /*from*/) override { return messages_.at(read_++); }

  int rank_ = 1;
  std::vector<std::string> messages_;
  std::size_t read_ = 0;
};

TEST_F(TuneTest, JudgesATableAgainstItsBaselineAloneOrInACluster) {
  request_.path = folder_.write("log.csv",
                                "device,m,n,k,batch,type,out_type,trans,time_us\n"
                                "mi210,16,32,64,1,f16,f16,TN,1000\n"
                                "mi210,32,16,64,1,f16,f16,TN,0.01\n"
                                "mi210,x,16,64,1,f16,f16,TN,1\n"
                                "mi210,16,32,64,1,f16,f16,TN,2000\n");
  request_.baseline = request_.path;
  const std::vector<Tuning> alone = run();
  ASSERT_EQ(alone.size(), 4U);
  EXPECT_EQ(alone[0].verdict, Tuning::Verdict::faster) << alone[0].fault;
  EXPECT_EQ(alone[1].verdict, Tuning::Verdict::slower);
  EXPECT_NE(alone[2].fault, "");
  EXPECT_EQ(alone[3].baseline_us, 1000);

  Mailbox mailbox;
  EXPECT_THAT(run(&mailbox), IsEmpty());
  EXPECT_EQ(mailbox.messages_.size(), 1U);
  mailbox.rank_ = 0;
  const std::vector<Tuning> shared = run(&mailbox);
  EXPECT_EQ(shared.at(1).line, 3);
  EXPECT_EQ(shared[1].ranking.kernels.at(0).config, alone[1].ranking.kernels.at(0).config);
  EXPECT_EQ(shared[1].ranking.kernels[0].time_us, alone[1].ranking.kernels[0].time_us);
}

}  // namespace
}  // namespace wavesim::workflows
