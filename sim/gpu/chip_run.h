#pragma once

// Runs workgroups on compute units, and those on the memory system. Both modes are this, and differ in how
// much they give it. The units of an XCD take turns in steps of about the L2's latency, and XCDs run on
// threads of their own between synchronisations of what they share.

#include <deque>
#include <functional>
#include <vector>

#include "sim/cu/compute_unit.h"
#include "sim/gpu/launch_timing.h"
#include "sim/memory/l1_port.h"

namespace wavesim::sim {

/// What all XCDs read and none changes.
struct RunSetup {
  const PreparedLaunch& launch;
  const Dispatch& dispatch;
  const TimedProgram& program;
  const models::Device& device;
  /// No unit runs ahead of its step, and one thread runs them all, so that waves can signal to each other or
  /// be watched.
  bool in_step = false;
  int recorded_unit = -1;
  bool spans = false;
};

/// The compute units of an XCD that run, and the workgroups that they take in order.
struct Assignment {
  std::vector<int> units;
  std::int64_t count = 0;
  std::function<std::int64_t(std::int64_t turn)> workgroup;
};

class XcdRun {
 public:
  /// Room for one workgroup on a compute unit.
  struct Place {
    Workgroup workgroup;
    std::int64_t id = -1;  ///< the workgroup that it holds now, or -1
  };

  struct Unit {
    Unit(const RunSetup& setup, XcdMemory& memory, int number);

    int number;
    L1Port port;
    ComputeUnit core;
    std::vector<Place> places;
    Cycle last_end = 0;
  };

  XcdRun(const RunSetup& setup, XcdMemory& memory, Assignment assignment);

  void run(Cycle begin, Cycle end);
  bool done() const { return running_ == 0; }
  /// How many workgroups have been dispatched.
  std::int64_t started() const { return started_; }

  /// Calls `visit` with each place that holds a workgroup.
  template <typename Visit>
  void for_each_resident(Visit&& visit) {
    for (Unit& unit : units) {
      for (Place& place : unit.places) {
        if (place.id >= 0) visit(place);
      }
    }
  }

  std::deque<Unit> units;
  std::vector<traces::WorkgroupSpan> spans;
  /// It is called before another workgroup takes the place.
  std::function<void(const FinishedWorkgroup&)> on_finish;

 private:
  void start(Unit& unit, Place& place, double horizon, double room_at);
  void retire(Unit& unit, const FinishedWorkgroup& finished, Cycle now);

  const RunSetup& setup_;
  XcdMemory& memory_;
  Assignment assignment_;
  std::int64_t started_ = 0;
  double interval_;
  Link dispatcher_{1};
  int running_ = 0;
  std::vector<Unit*> due_;
};

/// Runs until every workgroup has ended. `watch` is given the cycle whenever the XCDs have met.
void run_to_end(const RunSetup& setup, std::deque<XcdRun>& xcds, MemorySystem& memory,
                const std::function<void(Cycle)>& watch);

/// What the run shows. If it was only a part of the launch, `visits` has those of the whole, by block.
LaunchTiming timing_of(const RunSetup& setup, std::deque<XcdRun>& xcds, const MemorySystem& memory,
                       std::span<const double> visits = {});

}  // namespace wavesim::sim
