#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "isa/text/text.h"
#include "models/device.h"
#include "sim/memory/shared_memory.h"

namespace wavesim::sim {
namespace {

TEST(Cache, EvictsTheLineLeastRecentlyUsed) {
  Cache cache(Cache::kWays);
  for (int line = 0; line < Cache::kWays; ++line) EXPECT_FALSE(cache.touch(Line(line)).hit);
  EXPECT_TRUE(cache.touch(Line(0)).hit);
  EXPECT_TRUE(cache.touch(Line(7)).hit);
  cache.touch(Line(100));
  EXPECT_FALSE(cache.contains(Line(1)));
  for (const int line : {0, 2, 7, 15, 100}) EXPECT_TRUE(cache.contains(Line(line))) << line;
}

TEST(Cache, AgreesWithAListInOrderOfUse) {
  Cache cache(Cache::kWays);
  std::vector<std::uint64_t> newest_last;
  std::mt19937 random(1);
  for (int access = 0; access < 10'000; ++access) {
    const std::uint64_t line = random() % 24 << 30;
    ASSERT_EQ(cache.touch(Line(line)).hit, std::erase(newest_last, line) > 0) << access;
    newest_last.push_back(line);
    if (newest_last.size() > Cache::kWays) newest_last.erase(newest_last.begin());
  }
}

TEST(Cache, StreamingLinesDisplaceOnlyEachOther) {
  Cache cache(Cache::kWays);
  for (int line = 0; line < Cache::kWays; ++line) cache.touch(Line(line));
  for (int line = 100; line < 200; ++line) cache.touch(Line(line), true);
  for (int line = 1; line < Cache::kWays; ++line) EXPECT_TRUE(cache.contains(Line(line))) << line;
}

TEST(Cache, HoldsHalfItsSizeAtAnyStride) {
  for (const std::uint64_t stride : {1, 64, 4096, 1 << 20}) {
    Cache cache(4096);
    int hits = 0;
    for (int pass = 0; pass < 2; ++pass) {
      for (std::uint64_t line = 0; line < 2048; ++line) hits += cache.touch(Line(line * stride)).hit ? 1 : 0;
    }
    EXPECT_GT(hits, 1950) << stride;
  }
}

TEST(Link, QueuesOnlyWhatItCannotCarryInTime) {
  Link link(64);
  EXPECT_EQ(link.carry(100, 640), 110);
  EXPECT_EQ(link.carry(100, 640), 120);
  EXPECT_EQ(link.carry(500, 64), 501);
}

/// One compute unit's way to memory, with real tags.
class Path {
 public:
  static constexpr double kClock = 2000;
  static constexpr int kSectors = 16;

  explicit Path(Warm warm)
      : memory_(chip(), 8, kClock, warm, 1e9), port_(chip().l1, device_.target(), memory_.xcd(0), 0) {
    std::iota(offsets_.begin(), offsets_.end(), 0);
  }

  const models::Chip& chip() const { return device_.chip(); }
  Traffic traffic() const { return memory_.traffic(); }

  /// Accesses the `kib`th KiB.
  MemoryReply access(const std::string& text, int kib, Cycle cycle, bool uncached = false) {
    const isa::Instruction instruction = isa::parse_instruction(text, device_.target());
    const Footprint footprint{
        static_cast<std::uint64_t>(kib) * kSectors, offsets_.data(), kSectors, 1024, true, uncached};
    return port_.access({&instruction, 0, &footprint, cycle});
  }

  /// The latency of a load on an idle chip.
  double latency(int kib, const std::string& hints = "", bool uncached = false) {
    memory_.synchronize(now_, now_ + kPause);
    now_ += kPause;
    memory_.xcd(0).advance(now_);
    return access(kLoad + hints, kib, now_, uncached).done - now_;
  }

  static constexpr const char* kLoad = "global_load_dwordx4 v[0:3], v4, s[0:1] ";

 private:
  static constexpr Cycle kPause = 100'000;

  models::Device device_ = models::load_device("mi300x-published");
  SharedMemory memory_;
  L1Port port_;
  std::array<std::int64_t, kSectors> offsets_{};
  Cycle now_ = 0;
};

constexpr double kTransfer = 16;  // cycles for 1 KiB

TEST(Hierarchy, EachLevelAddsItsLatency) {
  Path path(Warm::none);
  const models::Chip& chip = path.chip();
  EXPECT_NEAR(path.latency(0), chip.hbm_latency(Path::kClock), kTransfer);
  EXPECT_EQ(path.latency(0), chip.l1.latency);
  EXPECT_NEAR(path.latency(0, "nt"), chip.l2_latency(), kTransfer + 4);
  EXPECT_NEAR(path.latency(0, "sc1"), chip.l2_latency() + 2 * chip.fabric.latency_ns, kTransfer + 4);
  EXPECT_NEAR(path.latency(0, "", true), chip.hbm_latency(Path::kClock), kTransfer);
}

TEST(Hierarchy, WarmBuffersComeFromTheLevelThatHoldsThem) {
  Path in_l2(Warm::l2), in_mall(Warm::mall);
  const models::Chip& chip = in_l2.chip();
  EXPECT_NEAR(in_l2.latency(0), chip.l2_latency(), kTransfer + 4);
  EXPECT_NEAR(in_mall.latency(0), chip.l2_latency() + 2 * chip.fabric.latency_ns, kTransfer + 4);
  EXPECT_EQ(in_l2.traffic()[Level::fabric].read, 0);
  EXPECT_EQ(in_mall.traffic()[Level::fabric].read, 1024);
}

TEST(Hierarchy, TheL1StallsOnceMissesFillIt) {
  Path path(Warm::none);
  const int room = static_cast<int>(path.chip().l1.miss_bytes) / 1024;
  const Cycle first_done = path.access(Path::kLoad, 0, 0).done;
  for (int kib = 1; kib < room; ++kib) EXPECT_EQ(path.access(Path::kLoad, kib, 0).accepted, 0);
  EXPECT_EQ(path.access(Path::kLoad, room, 0).accepted, first_done - path.chip().l1.latency);
}

TEST(Hierarchy, AStoreIsAcknowledgedByTheL2) {
  Path path(Warm::none);
  EXPECT_NEAR(path.access("global_store_dwordx4 v4, v[0:3], s[0:1]", 0, 0).done, path.chip().l2_latency(),
              kTransfer);
  EXPECT_EQ(path.traffic()[Level::fabric].written, 1024);
}

}  // namespace
}  // namespace wavesim::sim
