#pragma once

#include <fmt/core.h>

#include "scheduler/loop.h"

namespace wavesim::scheduler {

/// The shape of a GEMM's main loop, with real instructions and registers but no meaningful addresses.
struct ToyGemm {
  int rows = 4, columns = 4;  ///< MFMAs of a sub-iteration
  int sub_iterations = 4;
  int steps_per_read = 1;  ///< 2 makes each read 128 bits wide, so that it feeds two sub-iterations
  int loads_a = 4, loads_b = 4;
  int prefetch_global = 2;
  int prefetch_local = 1;
  int buffers = 1;
  bool direct_to_lds = false;
  bool direct_a = false;  ///< A is loaded straight into its MFMA operands
  int waves = 4;
};

class ToyGemmWriter {
 public:
  explicit ToyGemmWriter(const ToyGemm& toy) : toy_(toy), last_stage_(toy.prefetch_global) {}

  Source source() && {
    for (const char operand : {'a', 'b'}) add_loads(operand);
    if (!toy_.direct_to_lds) {
      for (const char operand : {'a', 'b'}) add_writes(operand);
    }
    for (int k = 0; k < toy_.sub_iterations; ++k) {
      if (k % toy_.steps_per_read == 0) {
        for (const char operand : {'a', 'b'}) add_reads(operand, k);
      }
      add_mfmas(k);
    }
    loop_.iterations = isa::sgpr(20);
    loop_.wave = isa::sgpr(21);
    loop_.setup = {{isa::Instruction("v_accvgpr_write_b32", {isa::agpr(0), 0})}};
    Source source{.name = "toy", .waves = toy_.waves, .loop = std::move(loop_)};
    source.code.emit("s_endpgm");
    return source;
  }

 private:
  template <typename Make>
  void add(std::string name, Role role, int stage, int k, int copies, Make make) {
    Operation& operation = loop_.operations.emplace_back(Operation{std::move(name), role, stage, k});
    for (int copy = 0; copy < copies; ++copy) operation.copies.push_back(make(copy));
  }

  bool is_direct(char operand) const { return operand == 'a' && toy_.direct_a; }
  int loads(char operand) const { return operand == 'a' ? toy_.loads_a : toy_.loads_b; }
  int fragments(char operand) const { return operand == 'a' ? toy_.rows : toy_.columns; }
  int early_stage() const { return std::max(last_stage_ - 1, 0); }
  static Regions region(char operand, int buffer) { return 1U << (2 * buffer + operand - 'a'); }
  static isa::Operand staging(char operand, int i) { return isa::vgpr((operand == 'a' ? 8 : 40) + 4 * i, 4); }
  static isa::Operand direct(int copy, int dword, int count) {
    return isa::vgpr(72 + 32 * copy + dword, count);
  }
  isa::Operand fragment(char operand, int k, int i) const {
    const int width = 2 * toy_.steps_per_read;
    const int set = k / toy_.steps_per_read % 2;
    const int index = set * (toy_.rows + toy_.columns) + (operand == 'a' ? 0 : toy_.rows) + i;
    return isa::vgpr(136 + width * index, width);
  }

  void add_loads(char operand) {
    const isa::Operand descriptor = isa::sgpr(operand == 'a' ? 4 : 8, 4);
    const int stage = is_direct(operand) ? early_stage() : 0;
    const bool to_lds = toy_.direct_to_lds && !is_direct(operand);
    for (int i = 0; i < loads(operand); ++i) {
      const int copies = is_direct(operand) ? 2 : to_lds ? toy_.buffers : 1;
      add(fmt::format("global_read.{}.{}", operand, i), Role::global_read, stage, 0, copies, [&](int copy) {
        if (to_lds) {
          isa::Instruction load("buffer_load_dword", {isa::vgpr(1), descriptor, 0});
          load.set(isa::Flag::offen).set(isa::Flag::lds).offset(256 * i);
          return std::vector<Statement>{{isa::Instruction("s_mov_b32", {isa::kM0Operand, copy})},
                                        {load, region(operand, copy)}};
        }
        const isa::Operand data = is_direct(operand) ? direct(copy, 4 * i, 4) : staging(operand, i);
        isa::Instruction load("buffer_load_dwordx4", {data, isa::vgpr(1), descriptor, 0});
        return std::vector<Statement>{{load.set(isa::Flag::offen).offset(16 * i)}};
      });
    }
    add(fmt::format("advance.{}", operand), Role::scalar, stage, 0, 1, [&](int) {
      return std::vector<Statement>{{isa::Instruction("s_add_u32", {descriptor[0], descriptor[0], 64})},
                                    {isa::Instruction("s_addc_u32", {descriptor[1], descriptor[1], 0})}};
    });
  }

  void add_writes(char operand) {
    for (int i = 0; i < loads(operand) && !is_direct(operand); ++i) {
      add(fmt::format("lds_write.{}.{}", operand, i), Role::lds_write, early_stage(), 0, toy_.buffers,
          [&](int copy) {
            isa::Instruction write("ds_write_b128", {isa::vgpr(2), staging(operand, i)});
            return std::vector<Statement>{{write.offset(16 * i), region(operand, copy)}};
          });
    }
  }

  void add_reads(char operand, int k) {
    const int stage = k / toy_.steps_per_read < toy_.prefetch_local ? early_stage() : last_stage_;
    for (int i = 0; i < fragments(operand) && !is_direct(operand); ++i) {
      add(fmt::format("lds_read.{}.k{}.{}", operand, k, i), Role::lds_read, stage, k, toy_.buffers,
          [&](int copy) {
            isa::Instruction read(toy_.steps_per_read == 2 ? "ds_read_b128" : "ds_read_b64",
                                  {fragment(operand, k, i), isa::vgpr(3)});
            return std::vector<Statement>{{read.offset(256 * k + 16 * i), region(operand, copy)}};
          });
    }
  }

  void add_mfmas(int k) {
    const int half = 2 * (k % toy_.steps_per_read);
    for (int j = 0; j < toy_.columns; ++j) {
      for (int i = 0; i < toy_.rows; ++i) {
        add(fmt::format("mfma.k{}.{}.{}", k, i, j), Role::mfma, last_stage_, k, toy_.direct_a ? 2 : 1,
            [&](int copy) {
              const isa::Operand sum = isa::agpr(4 * (j * toy_.rows + i), 4);
              const isa::Operand a = toy_.direct_a
                                         ? direct(copy, 2 * (k * toy_.rows + i) % (4 * toy_.loads_a), 2)
                                         : fragment('a', k, i).slice(half, 2);
              return std::vector<Statement>{{isa::Instruction(
                  "v_mfma_f32_16x16x16_bf16", {sum, a, fragment('b', k, j).slice(half, 2), sum})}};
            });
      }
    }
  }

  ToyGemm toy_;
  int last_stage_;
  Loop loop_;
};

inline Source toy_source(const ToyGemm& toy) { return ToyGemmWriter(toy).source(); }

}  // namespace wavesim::scheduler
