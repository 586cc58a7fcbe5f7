#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "isa/tables/opcode.h"
#include "support/text.h"

namespace wavesim::isa {

/// Turns rows, which each give a value to the mnemonics with one of some starts, into a table by opcode id.
/// The starts are separated by spaces, and a later row overrides an earlier one.
template <typename Value>
std::vector<Value> by_stems(std::span<const std::pair<Value, std::string_view>> rows) {
  std::vector<Value> values(opcodes().size());
  for (const auto& [value, stems] : rows) {
    for (const std::string_view stem : split(stems, ' ')) {
      for (const Opcode& opcode : opcodes()) {
        if (opcode.name.starts_with(stem)) values[opcode.id] = value;
      }
    }
  }
  return values;
}

}  // namespace wavesim::isa
