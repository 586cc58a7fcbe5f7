#include "sim/exec/state/job_memory.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "support/integers.h"

namespace wavesim::sim {
namespace {

/// A seeded buffer draws each word from this many.
constexpr std::size_t kSeededWords = 4096;
constexpr std::size_t kWordBytes = 8;

/// Numbers from -1 to 1, or random bits where an element is an integer or narrower than a byte.
std::vector<std::uint8_t> seeded_words(isa::DataType type, isa::Target target) {
  using enum isa::DataType;
  const bool is_number = bits(type) >= 8 && type != i32 && type != i8 && type != e8m0;
  const std::size_t size = is_number ? bits(type) / 8 : kWordBytes;
  std::vector<std::uint8_t> bytes(kSeededWords * kWordBytes);
  std::mt19937_64 random;
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    const double number = std::ldexp(static_cast<double>(static_cast<std::int64_t>(random())), -63);
    const std::uint64_t pattern = is_number ? isa::encode(type, number, target) : random();
    std::memcpy(&bytes[at], &pattern, size);
  }
  return bytes;
}

}  // namespace

int buffer_at(std::span<const isa::Buffer> buffers, std::uint64_t address) {
  const auto holds = [&](const isa::Buffer& buffer) { return address - buffer.address < buffer.bytes; };
  const auto found = std::ranges::find_if(buffers, holds);
  return found == buffers.end() ? -1 : static_cast<int>(found - buffers.begin());
}

JobMemory::JobMemory(std::vector<isa::Buffer> buffers, isa::Target target, Filling otherwise)
    : buffers_(std::move(buffers)), target_(target), seeded_(buffers_.size()), stores_(buffers_.size()) {
  for (const isa::Buffer& buffer : buffers_)
    fillings_.push_back(buffer.data           ? Filling::data
                        : buffer.holds_data() ? Filling::zeros
                                              : Filling::unknown);
  fill(with(Filling::unknown), otherwise);
}

double JobMemory::bytes() const {
  double sum = 0;
  for (const isa::Buffer& buffer : buffers_) sum += static_cast<double>(buffer.bytes);
  return sum;
}

BufferSet JobMemory::with(Filling filling) const {
  BufferSet found;
  for (std::size_t buffer = 0; buffer < buffers_.size(); ++buffer)
    found[buffer] = fillings_[buffer] == filling;
  return found;
}

void JobMemory::fill(BufferSet buffers, Filling filling) {
  for (std::size_t buffer = 0; buffer < buffers_.size(); ++buffer) {
    if (!buffers[buffer]) continue;
    fillings_[buffer] = filling;
    if (filling == Filling::seeded) seeded_[buffer] = seeded_words(buffers_[buffer].type, target_);
  }
}

void JobMemory::forget(BufferSet buffers) {
  fill(buffers, Filling::unknown);
  for (std::size_t buffer = 0; buffer < buffers_.size(); ++buffer) {
    if (buffers[buffer] && stored_[buffer]) stores_[buffer].clear();
  }
  stored_ &= ~buffers;
  tainted_ &= ~buffers;
}

/// Made-up indices may lead out of their buffer, which must not hide that they were all that was missing.
bool JobMemory::is_beside_ones(std::uint64_t address) const {
  const std::uint32_t buffer = isa::region_of(address) - 1;
  return buffer < fillings_.size() && fillings_[buffer] == Filling::ones;
}

bool JobMemory::may_know(std::uint64_t address) {
  const int buffer = buffer_at(buffers_, address);
  if (buffer < 0) return is_beside_ones(address);
  if (log != nullptr) log->set(buffer);
  return fillings_[buffer] != Filling::unknown || stored_[buffer];
}

void JobMemory::read_filling(int buffer, std::uint64_t offset, std::span<std::uint8_t> bytes) const {
  const Filling filling = fillings_[buffer];
  if (filling == Filling::data) return buffers_[buffer].data->read(offset, bytes);
  for (std::uint8_t& byte : bytes) {
    if (filling == Filling::seeded) {
      const std::uint64_t word = mix_bits((buffers_[buffer].address + offset) / kWordBytes) % kSeededWords;
      byte = seeded_[buffer][word * kWordBytes + offset % kWordBytes];
    } else {
      byte = filling == Filling::ones && offset % 4 == 0 ? 1 : 0;
    }
    ++offset;
  }
}

void JobMemory::read(std::uint64_t address, int bytes, Datum& datum) {
  const int buffer = buffer_at(buffers_, address);
  datum = {.known = buffer < 0 && is_beside_ones(address) ? kAllKnown : std::uint8_t{0}};
  if (buffer < 0) return;
  if (log != nullptr) log->set(buffer);
  const std::uint64_t offset = address - buffers_[buffer].address;
  if (fillings_[buffer] != Filling::unknown) {
    const std::size_t inside = std::min<std::uint64_t>(bytes, buffers_[buffer].bytes - offset);
    read_filling(buffer, offset, {reinterpret_cast<std::uint8_t*>(datum.dwords.data()), inside});
    datum.known = kAllKnown;
  }
  if (stored_[buffer]) stores_[buffer].overlay(address, bytes, datum);
}

void JobMemory::write(std::uint64_t address, int bytes, const Datum& datum) {
  const int buffer = buffer_at(buffers_, address);
  if (buffer < 0 || !kept[buffer]) return;
  stored_.set(buffer);
  if (std::countr_one(datum.known) * 4 < bytes) tainted_.set(buffer);
  stores_[buffer].write(address, bytes, datum);
}

}  // namespace wavesim::sim
