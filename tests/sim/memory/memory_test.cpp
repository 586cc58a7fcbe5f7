#include <gmock/gmock.h>

#include <numeric>
#include <optional>
#include <random>

#include "isa/text/text.h"
#include "models/device.h"
#include "sim/memory/l1_port.h"

namespace wavesim::sim {
namespace {

TEST(Cache, EvictsTheLineLeastRecentlyUsed) {
  Cache cache(Cache::kWays);
  for (int line = 0; line < Cache::kWays; ++line) EXPECT_FALSE(cache.touch(Line(line)).hit);
  EXPECT_TRUE(cache.touch(Line(0)).hit);
  EXPECT_TRUE(cache.touch(Line(7)).hit);
  cache.touch(Line(100));
  EXPECT_FALSE(cache.find(Line(1)).hit);
  for (const int line : {0, 2, 7, 15, 100}) EXPECT_TRUE(cache.find(Line(line)).hit) << line;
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
  for (int line = 1; line < Cache::kWays; ++line) EXPECT_TRUE(cache.find(Line(line)).hit) << line;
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

constexpr int kLineBytes = 128;
constexpr ByteMask kFirstDword{{0xf, 0}}, kLowSector{{~std::uint64_t{0}, 0}},
    kHighSector{{0, ~std::uint64_t{0}}};

L2Tags one_set() { return {Cache::kWays, models::load_device("mi300x-published").chip()}; }

bool holds(L2Tags& l2, std::uint64_t line) { return l2.read(Line(line), false) != L2Tags::kAbsent; }

TEST(MissRoom, LinesOfOneSetHaveOnlyItsShare) {
  const models::L1Cache l1{
      .bytes = 64 * kLineBytes, .line_bytes = kLineBytes, .miss_bytes = 48 * kLineBytes, .sets = 4};
  const auto in_flight = [&](std::uint64_t stride) {
    MissRoom room(l1);
    for (std::uint64_t count = 0;; ++count) {
      const MissRoom::Claim claim = room.of_lines(std::array{Line(count * stride)});
      if (room.wait(0, claim) > 0) return count;
      room.hold(1000, claim);
    }
  };
  EXPECT_EQ(in_flight(1), 48);
  EXPECT_EQ(in_flight(2), 32);
  EXPECT_EQ(in_flight(4), 16);
  EXPECT_EQ(in_flight(5), 48);
}

TEST(L2Tags, AReadMissesUntilEveryByteOfTheLineIsWritten) {
  L2Tags l2 = one_set();
  l2.write(Line(0), kLowSector, false);
  EXPECT_FALSE(holds(l2, 0));
  l2.write(Line(0), {{0, ~std::uint64_t{0} >> 1}}, false);
  EXPECT_FALSE(holds(l2, 0));
  l2.write(Line(0), {{0, std::uint64_t{1} << 63}}, false);
  EXPECT_TRUE(holds(l2, 0));
}

TEST(L2Tags, APartialWriteKeepsALineThatWasFetched) {
  L2Tags l2 = one_set();
  l2.read(Line(0), false) = 700;
  l2.write(Line(0), kFirstDword, false);
  EXPECT_EQ(l2.read(Line(0), false), 700);
}

TEST(L2Tags, DirtyBytesAreChargedOnceUntilTheLineLeaves) {
  L2Tags l2 = one_set();
  const auto charged = [&](const ByteMask& bytes) { return bytes_in(l2.write(Line(0), bytes, false)); };
  EXPECT_EQ(charged(kFirstDword), kPieceBytes);
  EXPECT_EQ(charged(kFirstDword), 0);
  EXPECT_EQ(charged(kLowSector), 64 - kPieceBytes);
  EXPECT_EQ(charged(ByteMask::whole(kLineBytes)), 64);
  for (int line = 1; line <= Cache::kWays; ++line) l2.read(Line(line), false) = 0;
  EXPECT_EQ(charged(kHighSector), 64);
  EXPECT_FALSE(holds(l2, 0));  // The bytes that were written before the line left do not count.
}

TEST(L2Tags, ContentsOutlastALaunchAndAWriteBackCleansThem) {
  for (const bool writes_back : {false, true}) {
    L2Tags l2 = one_set();
    l2.read(Line(0), false) = 700;
    l2.write(Line(1), ByteMask::whole(kLineBytes), false);
    l2.write(Line(2), kLowSector, false);
    l2.end_launch(writes_back ? Keeps::clean_lines : Keeps::everything);
    EXPECT_EQ(l2.read(Line(0), false), 0);
    EXPECT_TRUE(holds(l2, 1));
    EXPECT_FALSE(holds(l2, 2));
    EXPECT_EQ(bytes_in(l2.write(Line(1), kLowSector, false)), writes_back ? 64 : 0);
    l2.end_launch(Keeps::nothing);
    EXPECT_FALSE(holds(l2, 0));
  }
}

/// One compute unit's way to memory, with real tags.
class Path {
 public:
  static constexpr double kClock = 2000;
  static constexpr int kSectors = 16;

  /// Latencies are steady, and translations free, unless `changes` say otherwise.
  explicit Path(const std::vector<models::Change>& changes = {})
      : device_(
            models::load_device("mi300x-published")
                .with(std::vector<models::Change>{
                    {"memory.jitter_cycles", 0}, {"memory.hbm.spread_ns", 0}, {"memory.tlb.miss_cycles", 0}})
                .with(changes)) {
    offsets_.fill(-1);
    std::iota(offsets_.begin(), offsets_.begin() + kSectors, 0);
    launch_on(0);
  }

  const models::Chip& chip() const { return device_.chip(); }

  /// Starts another launch on the same caches, with a compute unit of this XCD.
  void launch_on(int xcd) {
    if (memory_) pause();
    for (L2Tags& l2 : caches_.l2) l2.end_launch(Keeps::clean_lines);
    xcd_ = &memory_.emplace(chip(), kClock, caches_).xcd(xcd);
    port_.emplace(chip(), device_.target(), *xcd_, 0);
    now_ = 0;
  }

  /// Goes on with a compute unit of another XCD, which has met this one a cycle later.
  void move_to(int xcd) {
    memory_->synchronize(now_, now_ + 1);
    xcd_ = &memory_->xcd(xcd);
    port_.emplace(chip(), device_.target(), *xcd_, 0);
  }

  /// Returns the traffic of the present launch.
  Traffic traffic() {
    pause();
    Traffic sum;
    for (const TrafficLog::Entry& entry : xcd_->log().entries) sum.add(entry.traffic);
    return sum;
  }

  /// Accesses the `kib`th KiB.
  MemoryReply access(const std::string& text, int kib, Cycle cycle, bool uncached = false) {
    const isa::Instruction instruction = isa::parse_instruction(text, device_.target());
    const Footprint footprint{
        static_cast<std::uint64_t>(kib) * kSectors, offsets_.data(), kSectors, 1024, true, uncached};
    return port_->access({&instruction, 0, &footprint, cycle});
  }

  /// The cycles that a scalar load of the `kib`th KiB takes beyond a hit, on an idle chip.
  double scalar_delay(int kib) {
    pause();
    const isa::Instruction instruction =
        isa::parse_instruction("s_load_dword s4, s[0:1], 0", device_.target());
    const Footprint footprint{static_cast<std::uint64_t>(kib) * kSectors, offsets_.data(), 1, 4};
    return port_->scalar_delay({&instruction, 0, &footprint, now_});
  }

  /// The latency of a load on an idle chip.
  double latency(int kib, const std::string& hints = "", bool uncached = false) {
    pause();
    return access(kLoad + hints, kib, now_, uncached).done - now_;
  }

  static constexpr const char* kLoad = "global_load_dwordx4 v[0:3], v4, s[0:1] ";
  static constexpr const char* kStore = "global_store_dwordx4 v4, v[0:3], s[0:1]";

 private:
  static constexpr Cycle kPause = 100'000;

  void pause() {
    memory_->synchronize(now_, now_ + kPause);
    now_ += kPause;
    xcd_->advance(now_);
  }

  models::Device device_;
  Caches caches_{chip(), device_.resources().xcds, 1 << 20};
  std::optional<MemorySystem> memory_;
  XcdMemory* xcd_ = nullptr;
  std::optional<L1Port> port_;
  std::array<std::int64_t, 2 * kSectors> offsets_{};  ///< and after them, their byte masks
  Cycle now_ = 0;
};

constexpr double kTransfer = 16;  // cycles for 1 KiB

TEST(Hierarchy, EachLevelAddsItsLatency) {
  Path path;
  const models::Chip& chip = path.chip();
  EXPECT_NEAR(path.latency(0), chip.hbm_latency(Path::kClock), kTransfer);
  EXPECT_EQ(path.latency(0), chip.l1.latency);
  EXPECT_NEAR(path.latency(0, "nt"), chip.l2_latency(), kTransfer + 4);
  EXPECT_NEAR(path.latency(0, "sc1"), chip.l2_latency() + 2 * chip.fabric.latency_ns, kTransfer + 4);
  EXPECT_NEAR(path.latency(0, "", true), chip.hbm_latency(Path::kClock), kTransfer);
}

TEST(Hierarchy, ALaunchFindsLinesAtTheLevelWhereTheLastLeftThem) {
  Path path;
  const models::Chip& chip = path.chip();
  path.latency(0);
  EXPECT_EQ(path.traffic()[Level::hbm].read, 1024);
  path.launch_on(0);
  EXPECT_NEAR(path.latency(0), chip.l2_latency(), kTransfer + 4);
  EXPECT_EQ(path.traffic()[Level::fabric].read, 0);
  path.launch_on(1);
  EXPECT_NEAR(path.latency(0), chip.l2_latency() + 2 * chip.fabric.latency_ns, kTransfer + 4);
  EXPECT_EQ(path.traffic()[Level::fabric].read, 1024);
  EXPECT_EQ(path.traffic()[Level::hbm].read, 0);
}

TEST(Hierarchy, ALineOnItsWayToTheInfinityCacheComesNoSoonerForAnotherXcd) {
  Path path;
  const Cycle first = path.access(Path::kLoad, 0, 0).done;
  path.move_to(1);
  EXPECT_NEAR(path.access(Path::kLoad, 0, 100).done, first, kTransfer);
  EXPECT_EQ(path.traffic()[Level::hbm].read, 0);
}

TEST(Hierarchy, TheL1StallsOnceMissesFillIt) {
  Path path;
  const int room = static_cast<int>(path.chip().l1.miss_bytes) / 1024;
  const Cycle first_done = path.access(Path::kLoad, 0, 0).done;
  for (int kib = 1; kib < room; ++kib) EXPECT_EQ(path.access(Path::kLoad, kib, 0).accepted, 0);
  EXPECT_EQ(path.access(Path::kLoad, room, 0).accepted, first_done - path.chip().l1.latency);
}

TEST(Hierarchy, APageThatTheTlbLacksDelaysItsLoad) {
  constexpr int kMiss = 100, kPageKib = 2048;
  Path path({{"memory.tlb.miss_cycles", kMiss}});
  const double far = path.chip().hbm_latency(Path::kClock);
  EXPECT_NEAR(path.latency(0), far + kMiss, kTransfer);
  EXPECT_NEAR(path.latency(1), far, kTransfer);
  for (int page = 1; page <= 4 * path.chip().tlb.entries; ++page) path.latency(page * kPageKib);
  EXPECT_NEAR(path.latency(2), far + kMiss, kTransfer);
}

TEST(Hierarchy, ScalarLoadsHaveACacheOfTheirOwnBeforeTheL2) {
  Path path;
  const models::Chip& chip = path.chip();
  EXPECT_NEAR(path.scalar_delay(0), chip.hbm_latency(Path::kClock) - chip.l1.latency, 4);
  EXPECT_EQ(path.scalar_delay(0), 0);
  path.latency(1);
  EXPECT_NEAR(path.scalar_delay(1), chip.l2.latency, 4);
}

TEST(Hierarchy, AStoreIsAcknowledgedByTheL2) {
  Path path;
  EXPECT_NEAR(path.access(Path::kStore, 0, 0).done, path.chip().l2_latency() + path.chip().l2.store_cycles,
              kTransfer);
  EXPECT_EQ(path.traffic()[Level::fabric].written, 1024);
}

TEST(Hierarchy, WrittenLinesAreReadFromTheL2AndWrittenAgainForFree) {
  Path path;
  path.access(Path::kStore, 0, 0);
  path.access(Path::kStore, 0, 0);
  EXPECT_NEAR(path.latency(0), path.chip().l2_latency(), kTransfer + 4);
  const Traffic traffic = path.traffic();
  EXPECT_EQ(traffic[Level::l2].written, 2048);
  EXPECT_EQ(traffic[Level::fabric].written, 1024);
  EXPECT_EQ(traffic[Level::fabric].read, 0);
}

}  // namespace
}  // namespace wavesim::sim
