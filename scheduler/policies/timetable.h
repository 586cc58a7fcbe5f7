#pragma once

#include <vector>

#include "scheduler/costs.h"
#include "scheduler/policies/policies.h"

namespace wavesim::scheduler {

/// When each vertex should issue if the MFMAs are to run without a gap, in cycles from the start of the pass.
/// This is the planning half of the list policy.
class Timetable {
 public:
  struct Entry {
    Cost cost;  ///< of one part
    int parts = 1;
    double lds_gap = 0, memory_gap = 0;  ///< to the next user of that resource
    double release = 0;                  ///< It should not issue before this time.
    double deadline = 0;                 ///< If it issues later, an MFMA will wait for it.
  };

  Timetable(const PolicyInput& input, const ListTuning& tuning);

  const Entry& operator[](int vertex) const { return entries_[vertex]; }
  /// The time from one MFMA to the next, stretched if another resource bounds the loop.
  double slot_cycles(int mfma) const { return entries_[mfma].cost.on(Resource::matrix) * stretch_; }
  /// The time from the end of the issue of `edge.from` until `edge.to` may start. A global read may take much
  /// longer, so release times give it all the time there is.
  double latency(const Edge& edge) const;

 private:
  void set_costs(const PolicyInput& input);
  void set_period();
  double issue_cycles(const Entry& entry) const;
  std::vector<double> sweep(bool forward, const std::vector<double>& bound) const;
  void set_releases(const std::vector<double>& earliest);
  int load_distance(int vertex) const;

  const Graph& graph_;
  ListTuning tuning_;
  std::vector<Entry> entries_;
  double period_ = 0;
  double stretch_ = 1;
  double filler_stretch_ = 1;  ///< cycles that pass for each cycle of issue beside the MFMAs
  double valu_stretch_ = 1;
};

}  // namespace wavesim::scheduler
