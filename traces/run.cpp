#include "traces/run.h"

#include <array>

namespace wavesim::traces {
namespace {

struct CauseText {
  std::string_view name, description;
};

constexpr std::array<CauseText, kCauseCount> kCauses = {{
    {"issue", "issuing instructions"},
    {"fetch", "branch or instruction fetch"},
    {"interlock", "fixed gap between instructions"},
    {"nop", "s_nop or s_sleep"},
    {"lds_wait", "waiting for LDS"},
    {"scalar_wait", "waiting for a scalar load"},
    {"memory_wait", "waiting for memory"},
    {"barrier", "waiting at a barrier"},
    {"mfma_busy", "matrix core busy"},
    {"valu_busy", "VALU busy"},
    {"lds_busy", "LDS busy"},
    {"lds_conflict", "LDS bank conflicts"},
    {"memory_busy", "memory queue full"},
    {"arbitration", "another wave issued"},
}};

}  // namespace

std::string_view name(Cause cause) { return kCauses[static_cast<int>(cause)].name; }

std::string_view describe(Cause cause) { return kCauses[static_cast<int>(cause)].description; }

}  // namespace wavesim::traces
