#pragma once

#include <vector>

#include "sim/exec/timing/timed_wave.h"
#include "sim/gpu/chip_run.h"

namespace wavesim::sim {

/// Moves time on while all waves of a run stay in their loops. It measures each wave's pace, and once the
/// pace of all together has settled, tells each to skip the iterations that it would run until the first is
/// near its end. Loops of each height in a nest are watched apart, so an outer loop's pace includes its inner
/// loops' skips.
class LoopSkipper {
 public:
  /// `budget` is the instructions that the whole run should take.
  LoopSkipper(XcdRun& run, const Executable& executable, SkippedTime& skipped, double budget);

  void watch(Cycle now);

 private:
  /// Where a wave was at the start of an interval.
  struct Mark {
    TimedWave* wave = nullptr;
    std::int64_t workgroup = 0;
    int sharers = 0;  ///< the workgroups on its compute unit
    int loop = -1;
    LoopStamp stamp;
    std::int64_t instructions = 0;
  };

  struct Window {
    std::vector<Mark> marks;
    double begin = 0;
    int intervals = 0;        ///< that have passed since a wave entered or left a loop
    double rate = 0;          ///< instructions per cycle, in the last of them
    double settled_rate = 0;  ///< at which it last skipped
    double length = 1;        ///< of the present interval, as a multiple of the least
    double leap = 0;          ///< how many times its length a skip may be
  };

  struct Pace {
    const Mark* mark = nullptr;
    double iterations = 0, instructions = 0;  ///< per cycle
  };

  void mark(Window& window, int height, double now);
  bool holds(const Window& window) const;
  bool measure(const Window& window, int height, double now);
  void pool_paces(double elapsed, double rate);
  bool order_skips(double elapsed, double leap);
  bool has_orders(Cycle now);

  XcdRun& run_;
  const Executable& executable_;
  SkippedTime& skipped_;
  double budget_;
  std::vector<Window> windows_;  ///< by height
  std::vector<Pace> paces_;
  std::vector<TimedWave*> ordered_;
  Cycle orders_lapse_ = 0;
  int ordered_height_ = 0;
};

}  // namespace wavesim::sim
