#include "sim/exec/state/memory.h"

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "support/integers.h"

namespace wavesim::sim {
namespace {

std::uint8_t* bytes_of(Datum& datum) { return reinterpret_cast<std::uint8_t*>(datum.dwords.data()); }
const std::uint8_t* bytes_of(const Datum& datum) {
  return reinterpret_cast<const std::uint8_t*>(datum.dwords.data());
}

/// From a bit for each byte that is unknown.
std::uint8_t known_dwords(std::uint64_t unknown) {
  std::uint8_t known = 0;
  for (int dword = 0; dword < 4; ++dword) known |= ((unknown >> 4 * dword & 15) == 0 ? 1 : 0) << dword;
  return known;
}

bool holds(const isa::Buffer& buffer, std::uint64_t address, int bytes) {
  return address - buffer.address < buffer.bytes && address - buffer.address + bytes <= buffer.bytes;
}

}  // namespace

std::uint32_t seeded_value(std::uint64_t key) {
  return (static_cast<std::uint32_t>(mix_bits(key) >> 32) & 0x839f839f) | 0x3c203c20;
}

const isa::Buffer* nearest_buffer(std::span<const isa::Buffer> buffers, std::uint64_t address) {
  const auto distance = [address](const isa::Buffer& buffer) -> std::uint64_t {
    if (address < buffer.address) return buffer.address - address;
    return holds(buffer, address, 1) ? 0 : address - buffer.address - buffer.bytes + 1;
  };
  return buffers.empty() ? nullptr : &*std::ranges::min_element(buffers, {}, distance);
}

std::string describe_address(std::span<const isa::Buffer> buffers, std::uint64_t address) {
  constexpr std::int64_t kNear = std::int64_t{1} << 40;
  const isa::Buffer* buffer = nearest_buffer(buffers, address);
  const auto offset = buffer == nullptr ? kNear : static_cast<std::int64_t>(address - buffer->address);
  if (offset >= kNear || offset <= -kNear) return fmt::format("{:#x}", address);
  return fmt::format("{} {} {}", buffer->name, offset < 0 ? '-' : '+', std::abs(offset));
}

LdsMemory::LdsMemory(int bytes) : bytes_(bytes) {
  for (int i = 0; i < bytes; ++i) bytes_[i] = static_cast<std::uint8_t>(kPoison >> 8 * (i % 4));
}

void LdsMemory::read(std::uint64_t address, int bytes, Datum& datum) {
  datum = {{}, kAllKnown};
  if (address >= bytes_.size()) return;
  std::memcpy(bytes_of(datum), &bytes_[address], std::min<std::size_t>(bytes, bytes_.size() - address));
}

void LdsMemory::write(std::uint64_t address, int bytes, const Datum& datum) {
  if (address >= bytes_.size()) return;
  std::memcpy(&bytes_[address], bytes_of(datum), std::min<std::size_t>(bytes, bytes_.size() - address));
}

BufferMemory::BufferMemory(std::span<const isa::Buffer> buffers,
                           std::span<const std::span<std::uint8_t>> contents)
    : buffers_(buffers), contents_(contents) {
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (i >= contents.size() || contents[i].size() < buffers[i].bytes) {
      fail("buffer {} needs {} bytes of data", buffers[i].name, buffers[i].bytes);
    }
  }
}

std::uint8_t* BufferMemory::locate(std::uint64_t address, int bytes) {
  if (buffers_.empty() || !holds(buffers_[latest_], address, bytes)) {
    const auto found =
        std::ranges::find_if(buffers_, [&](const auto& buffer) { return holds(buffer, address, bytes); });
    if (found == buffers_.end()) {
      fail("{} bytes at {} lie outside every buffer", bytes, describe_address(buffers_, address));
    }
    latest_ = found - buffers_.begin();
  }
  return &contents_[latest_][address - buffers_[latest_].address];
}

void BufferMemory::read(std::uint64_t address, int bytes, Datum& datum) {
  std::memcpy(bytes_of(datum), locate(address, bytes), bytes);
  datum.known = kAllKnown;
}

void BufferMemory::write(std::uint64_t address, int bytes, const Datum& datum) {
  std::memcpy(locate(address, bytes), bytes_of(datum), bytes);
}

SparseMemory::Page SparseMemory::blank(std::uint64_t number) const {
  Page page;
  for (int at = 0; at < kPageBytes; at += 4) {
    const std::uint32_t value = seed_ == 0 ? 0 : seeded_value(seed_ + number * kPageBytes + at);
    std::memcpy(&page.bytes[at], &value, 4);
  }
  return page;
}

SparseMemory::Page& SparseMemory::page(std::uint64_t number) {
  const auto found = pages_.find(number);
  return found != pages_.end() ? found->second : pages_.emplace(number, blank(number)).first->second;
}

void SparseMemory::peek(std::uint64_t address, int bytes, Datum& datum) const {
  std::uint64_t unknown = 0;
  for (int done = 0; done < bytes;) {
    const std::uint64_t number = (address + done) / kPageBytes;
    const int at = static_cast<int>((address + done) % kPageBytes);
    const int length = std::min(bytes - done, kPageBytes - at);
    const auto found = pages_.find(number);
    const Page source = found != pages_.end() ? found->second : blank(number);
    std::memcpy(bytes_of(datum) + done, &source.bytes[at], length);
    unknown |= (~source.known >> at & ((1U << length) - 1)) << done;
    done += length;
  }
  datum.known = known_dwords(unknown);
}

void SparseMemory::overlay(std::uint64_t address, int bytes, Datum& datum) const {
  std::uint64_t unknown = 0;
  auto page = pages_.end();
  for (int byte = 0; byte < bytes; ++byte) {
    const int at = static_cast<int>((address + byte) % kPageBytes);
    if (byte == 0 || at == 0) page = pages_.find((address + byte) / kPageBytes);
    const bool written = page != pages_.end() && (page->second.written >> at & 1) != 0;
    if (written) bytes_of(datum)[byte] = page->second.bytes[at];
    unknown |= (~(written ? page->second.known >> at : datum.known >> byte / 4) & 1) << byte;
  }
  datum.known = known_dwords(unknown);
}

void SparseMemory::write(std::uint64_t address, int bytes, const Datum& datum) {
  std::uint64_t known = 0;  // a bit for each byte
  for (int dword = 0; dword < 4; ++dword) known |= (datum.known >> dword & 1) * 15 << 4 * dword;
  for (int done = 0; done < bytes;) {
    Page& target = page((address + done) / kPageBytes);
    const int at = static_cast<int>((address + done) % kPageBytes);
    const int length = std::min(bytes - done, kPageBytes - at);
    const std::uint64_t written = ((std::uint64_t{1} << length) - 1) << at;
    std::memcpy(&target.bytes[at], bytes_of(datum) + done, length);
    target.written |= written;
    target.known = (target.known & ~written) | (known >> done << at & written);
    done += length;
  }
}

void SparseMemory::fill(std::uint64_t address, std::span<const std::uint8_t> bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += sizeof(Datum::dwords)) {
    const std::size_t length = std::min(bytes.size() - done, sizeof(Datum::dwords));
    Datum datum = {{}, kAllKnown};
    std::memcpy(bytes_of(datum), &bytes[done], length);
    write(address + done, static_cast<int>(length), datum);
  }
}

void SparseMemory::fill_data(std::span<const isa::Buffer> buffers) {
  constexpr std::uint64_t kMostFilledBytes = 1 << 22;
  for (const isa::Buffer& buffer : buffers) {
    if (!buffer.holds_data()) continue;
    std::vector<std::uint8_t> bytes(std::min(buffer.bytes, kMostFilledBytes));
    if (buffer.data) buffer.data->read(0, bytes);
    fill(buffer.address, bytes);
  }
}

std::vector<std::uint64_t> SparseMemory::written() const {
  std::vector<std::uint64_t> addresses;
  for (const auto& [number, page] : pages_) {
    for (int at = 0; at < kPageBytes; at += 4) {
      if ((page.written >> at & 15) != 0) addresses.push_back(number * kPageBytes + at);
    }
  }
  std::ranges::sort(addresses);
  return addresses;
}

}  // namespace wavesim::sim
