#include "sim/check/groups.h"

namespace wavesim::sim {

std::vector<FindingGroup> group_by_cause(std::span<const Finding> findings) {
  std::vector<FindingGroup> groups(causes().size());
  for (const Finding& finding : findings) {
    FindingGroup& group = groups[static_cast<int>(finding.cause)];
    if (group.count++ == 0) group.example = &finding;
  }
  std::erase_if(groups, [](const FindingGroup& group) { return group.count == 0; });
  return groups;
}

}  // namespace wavesim::sim
