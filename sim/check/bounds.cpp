#include "sim/check/bounds.h"

#include <fmt/core.h>

#include "isa/tables/features.h"
#include "sim/check/descriptor.h"

namespace wavesim::sim {
namespace {

const char* verb(const Access& access) { return access.writes ? "writes" : "reads"; }

/// Kernels mask a lane off with -1, or with an address far from any LDS. One just below 0 is a stray index.
bool masks_lane(std::int64_t lds_address) {
  return lds_address == -1 || lds_address >= kMaxLdsBytes || lds_address < -kMaxLdsBytes;
}

int lds_bytes_of(const Wave& wave) {
  const std::optional<isa::Descriptor>& descriptor = wave.program().descriptor;
  const int declared = std::max(wave.group.context.launch.lds_bytes, descriptor ? descriptor->lds_bytes : 0);
  if (declared > 0) return declared;
  return isa::feature::kAddressableLdsKib.on(wave.target()) * 1024;
}

}  // namespace

std::string lane_name(const Wave& wave, int lane) {
  return fmt::format("workgroup {}, wave {}, lane {}", wave.group.index, wave.index, lane);
}

LaneMask lanes_outside_lds(const Wave& wave, const Access& access) {
  const int size = lds_bytes_of(wave);
  LaneMask outside = 0;
  for_each_lane(access.lanes, [&](int lane) {
    const std::int64_t address = static_cast<std::int32_t>(access.address[lane]);
    if ((address < 0 || address + access.bytes > size) && !masks_lane(address)) outside |= lane_bit(lane);
  });
  return outside;
}

std::int32_t& BoundsCheck::state(std::uint64_t address) {
  if (latest_ == nullptr || latest_->first != address / kPageBytes)
    latest_ = &*pages_.try_emplace(address / kPageBytes).first;
  return latest_->second[address % kPageBytes];
}

void BoundsCheck::cover(const Wave& wave, const Step& step, const Access& access, int lane) {
  for (std::uint64_t address = access.address[lane]; address < access.address[lane] + access.in_range[lane];
       ++address) {
    std::int32_t& byte = state(address);
    if (access.reads) {
      if (access.writes || byte != kUnwritten) byte = kMayChange;
      continue;
    }
    if (byte >= kFirstWriter && !log_.has(FindingCause::output_written_twice, step.index)) {
      log_.add(FindingCause::output_written_twice, {byte - kFirstWriter, step.index},
               fmt::format("the output at {} is written twice, the second time by {}",
                           describe_address(buffers_, address), lane_name(wave, lane)));
    }
    byte = kFirstWriter + step.index;
  }
}

const isa::Buffer* BoundsCheck::global_access(const Wave& wave, const Step& step, const Access& access) {
  if (access.lacks_format && !log_.has(FindingCause::bad_descriptor, step.index)) {
    log_.add(
        FindingCause::bad_descriptor, {step.index},
        fmt::format("{} {} nothing, because a buffer descriptor with data format 0 is unbound; set its last "
                    "dword to 0x20000",
                    lane_name(wave, std::countr_zero(access.lanes)), verb(access)));
  }
  const isa::Buffer* buffer = nullptr;
  if (buffers_.empty()) return buffer;
  for_each_lane(access.lanes, [&](int lane) {
    const std::uint64_t address = access.address[lane];
    const int bytes = access.in_range[lane];
    if (bytes == 0 || (is_constant_address(address) && !access.writes)) return;
    if (buffer == nullptr || address - buffer->address >= buffer->bytes)
      buffer = nearest_buffer(buffers_, address);
    if (address >= buffer->address && address - buffer->address + bytes <= buffer->bytes) {
      if (buffer->role == isa::Buffer::Role::output) cover(wave, step, access, lane);
    } else if (!log_.has(FindingCause::outside_buffer, step.index)) {
      log_.add(FindingCause::outside_buffer, {step.index},
               fmt::format("{} {} {} bytes at {}, but {} has {} bytes", lane_name(wave, lane), verb(access),
                           bytes, describe_address(buffers_, address), buffer->name, buffer->bytes));
    }
  });
  if (buffer != nullptr && access.writes) last_store_[buffer] = {log_.launch(), step.index};
  return buffer;
}

void BoundsCheck::lds_access(const Wave& wave, const Step& step, const Access& access) {
  const LaneMask outside = lanes_outside_lds(wave, access);
  if (outside == 0 || log_.has(FindingCause::outside_lds, step.index)) return;
  const int lane = std::countr_zero(outside);
  log_.add(FindingCause::outside_lds, {step.index},
           fmt::format("{} {} {} bytes at LDS address {}, but the workgroup has {} bytes",
                       lane_name(wave, lane), verb(access), access.bytes,
                       static_cast<std::int32_t>(access.address[lane]), lds_bytes_of(wave)));
}

void BoundsCheck::scratch_access(const Wave& wave, const Step& step, const Access& access) {
  const std::optional<isa::Descriptor>& descriptor = wave.program().descriptor;
  if (!descriptor || log_.has(FindingCause::outside_scratch, step.index)) return;
  std::int64_t end = 0;
  for_each_lane(access.lanes, [&](int lane) {
    end = std::max(end,
                   static_cast<std::int64_t>(access.address[lane] % (1 << kScratchLaneBits)) + access.bytes);
  });
  if (std::string fault = scratch_fault(*descriptor, end); !fault.empty())
    log_.add(FindingCause::outside_scratch, {step.index}, std::move(fault));
}

void BoundsCheck::end_launch() {
  for (auto& [number, page] : pages_) {
    for (std::int32_t& byte : page) byte = std::min(byte, kMayChange);
  }
}

void BoundsCheck::find_unwritten(const std::map<std::string, std::uint64_t>& result_bytes) {
  for (const isa::Buffer& buffer : buffers_) {
    if (buffer.role != isa::Buffer::Role::output) continue;
    std::uint64_t written = 0;
    for (const auto& [number, page] : pages_) {
      for (std::uint64_t i = 0; i < kPageBytes; ++i) {
        written += page[i] != kUnwritten && number * kPageBytes + i - buffer.address < buffer.bytes ? 1 : 0;
      }
    }
    const auto stated = result_bytes.find(buffer.name);
    const std::uint64_t expected = stated != result_bytes.end() ? stated->second : buffer.bytes;
    if (written >= expected) continue;

    std::string message = fmt::format("{} of the {} result bytes of {} are never written", expected - written,
                                      expected, buffer.name);
    if (expected == buffer.bytes) {
      std::uint64_t first = buffer.address;
      while (state(first) != kUnwritten) ++first;
      message += ", the first at " + describe_address(buffers_, first);
    }
    std::vector<int> stores;
    if (const auto store = last_store_.find(&buffer); store != last_store_.end()) {
      log_.begin_launch(store->second.first);
      if (!log_.has(FindingCause::output_unwritten, store->second.second)) stores = {store->second.second};
    }
    log_.add(FindingCause::output_unwritten, stores, message);
  }
}

}  // namespace wavesim::sim
