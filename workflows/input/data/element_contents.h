// Lays the bit patterns of elements out as a buffer's bytes: little-endian, with narrow elements packed from
// the lowest bit up.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <string>

#include "isa/contents.h"

namespace wavesim::workflows {

static_assert(std::endian::native == std::endian::little);

/// Contents whose elements are worked out as they are read. `Element` maps an index to a bit pattern.
template <typename Element>
class ComputedContents final : public isa::Contents {
 public:
  ComputedContents(int bits, Element element) : bits_(bits), element_(std::move(element)) {}

  void read(std::uint64_t offset, std::span<std::uint8_t> bytes) const override {
    switch (bits_) {
      case 8:
        return read_as<std::uint8_t>(offset, bytes);
      case 16:
        return read_as<std::uint16_t>(offset, bytes);
      case 32:
        return read_as<std::uint32_t>(offset, bytes);
      case 64:
        return read_as<std::uint64_t>(offset, bytes);
      default:
        return read_any(offset, bytes);
    }
  }

 private:
  template <typename Word>
  void read_as(std::uint64_t offset, std::span<std::uint8_t> bytes) const {
    if ((offset | bytes.size()) % sizeof(Word) != 0) return read_any(offset, bytes);
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Word)) {
      const auto word = static_cast<Word>(element_((offset + at) / sizeof(Word)));
      std::memcpy(&bytes[at], &word, sizeof(Word));
    }
  }

  /// Serves elements of any width, and reads that start or end inside an element.
  void read_any(std::uint64_t offset, std::span<std::uint8_t> bytes) const {
    if (bytes.empty()) return;
    std::uint64_t index = 8 * offset / bits_;
    const int skipped = static_cast<int>(8 * offset % bits_);
    std::uint64_t pattern = element_(index) >> skipped;
    int left = bits_ - skipped;
    for (std::uint8_t& byte : bytes) {
      byte = 0;
      for (int filled = 0; filled < 8;) {
        if (left == 0) {
          pattern = element_(++index);
          left = bits_;
        }
        const int taken = std::min(left, 8 - filled);
        byte |= (pattern & ((1U << taken) - 1)) << filled;
        pattern >>= taken;
        left -= taken;
        filled += taken;
      }
    }
  }

  int bits_;
  Element element_;
};

template <typename Element>
std::shared_ptr<const isa::Contents> computed_contents(int bits, Element element) {
  return std::make_shared<const ComputedContents<Element>>(bits, std::move(element));
}

/// The bytes of the first `count` elements, which must end with a whole byte.
template <typename Element>
std::string packed_elements(int bits, std::uint64_t count, Element element) {
  std::string bytes(count * bits / 8, '\0');
  ComputedContents(bits, std::move(element))
      .read(0, {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()});
  return bytes;
}

/// Contents that are these bytes, repeated as often as the buffer needs.
class StoredContents final : public isa::Contents {
 public:
  explicit StoredContents(std::string bytes) : stored_(std::move(bytes)) {}

  void read(std::uint64_t offset, std::span<std::uint8_t> bytes) const override {
    while (!bytes.empty()) {
      if (offset >= stored_.size()) offset %= stored_.size();
      const std::size_t taken = std::min(bytes.size(), stored_.size() - offset);
      std::memcpy(bytes.data(), &stored_[offset], taken);
      bytes = bytes.subspan(taken);
      offset = 0;
    }
  }

 private:
  std::string stored_;
};

}  // namespace wavesim::workflows
