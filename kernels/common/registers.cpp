#include "kernels/common/registers.h"

#include <algorithm>

#include "isa/tables/features.h"
#include "kernels/plan.h"
#include "support/integers.h"

namespace wavesim::kernels {
namespace {

constexpr int kGranule = 8;  // A wave gets its registers this many at a time.
constexpr int kAgprAlignment = 4;

}  // namespace

Registers::Registers(isa::Target target, int waves)
    : unified_(isa::feature::kUnifiedRegisterFile.on(target)),
      total_limit_(kSimdRegisters / ceil_div(waves, isa::kSimds) / kGranule * kGranule),
      files_{{{.top = kWorkgroupId.range().end(), .gap_end = kKernargPointer.range().first}, {.top = 1}, {}}},
      peak_{files_[kScalar].top, files_[kVector].top, 0} {}

int Registers::take(Kind kind, int count) {
  File& file = files_[kind];
  if (count == 1 && file.gap < file.gap_end) return file.gap++;
  const int alignment = count == 1 ? 1 : kind == kScalar && count > 2 ? 4 : 2;
  const int first = round_up(file.top, alignment);
  if (file.gap == file.gap_end) file = {.gap = file.top, .gap_end = first};
  file.top = first + count;
  peak_[kind] = std::max(peak_[kind], file.top);
  return first;
}

bool Registers::has_room(Kind kind, int count) const {
  return round_up(files_[kind].top, count == 1 ? 1 : 2) + count <= file_limit();
}

isa::Operand Registers::sgpr(int count) { return isa::sgpr(take(kScalar, count), count); }

isa::Operand Registers::vgpr(int count) { return isa::vgpr(take(kVector, count), count); }

isa::Operand Registers::accumulator(int count) {
  return unified_ && !has_room(kAccumulator, count) ? vgpr(count)
                                                    : isa::agpr(take(kAccumulator, count), count);
}

isa::Operand Registers::data(int count) {
  const bool overflows = unified_ && !has_room(kVector, count) && has_room(kAccumulator, count);
  return overflows ? isa::agpr(take(kAccumulator, count), count) : vgpr(count);
}

int Registers::file_limit() const {
  return unified_ ? std::min(kNameableRegisters, total_limit_) : total_limit_ / 2;
}

int Registers::free_vgprs() const {
  return std::min(file_limit(), total_limit_ - round_up(agprs(), kAgprAlignment)) - files_[kVector].top;
}

bool Registers::fits() const {
  return sgprs() <= kUsableSgprs && vgprs() <= file_limit() && agprs() <= file_limit() &&
         round_up(vgprs(), kAgprAlignment) + agprs() <= total_limit_;
}

}  // namespace wavesim::kernels
