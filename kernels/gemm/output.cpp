#include "kernels/gemm/output.h"

#include <algorithm>
#include <map>

#include "kernels/common/convert.h"
#include "kernels/common/lds.h"

namespace wavesim::kernels::gemm {
namespace {

using isa::DataType;

struct Arithmetic {
  std::string_view add, multiply;
  std::string_view multiply_add;  ///< empty if it takes the other two
  ValueType argument;
};

Arithmetic arithmetic(DataType type) {
  if (type == DataType::f64) return {"v_add_f64", "v_mul_f64", "v_fma_f64", ValueType::f64};
  if (type == DataType::i32) return {"v_add_u32", "v_mul_lo_u32", "", ValueType::u32};
  return {"v_add_f32", "v_mul_f32", "v_fma_f32", ValueType::f32};
}

Operand element_registers(Operand values, int index, DataType type) {
  const int size = isa::bits(type) / 32;
  return values.slice(index * size, size);
}

/// The bias, then the idle vectors. Those read as zeros.
int vector_count(const Design& design) { return (design.kind.bias ? 1 : 0) + design.options.idle_vectors; }
int vector_side(const Design& design) { return design.kind.row_major ? 1 : 0; }

}  // namespace

Formula is_zero(const Formula& pattern, DataType type) {
  if (type == DataType::i32) return equal(pattern, 0);
  return equal(pattern & (type == DataType::f64 ? INT64_MAX : INT32_MAX), 0);
}

void add_elements(Builder& b, DataType type, Operand sums, Operand terms) {
  for (int i = 0; i < terms.count * 32 / isa::bits(type); ++i)
    b.emit(arithmetic(type).add, {element_registers(sums, i, type), element_registers(terms, i, type),
                                  element_registers(sums, i, type)});
}

OutputMatrix::OutputMatrix(std::vector<Binding>& bindings, const std::string& name, DataType type,
                           const MatrixFormulas& formulas)
    : type_(type) {
  bindings.push_back({&address_, name, ValueType::pointer, formulas.address});
  bindings.push_back({&pitch_, "pitch_" + name, ValueType::u32, formulas.ld * bytes_of(1, type)});
  bindings.push_back({&stride_, "batch_pitch_" + name, ValueType::i64, formulas.stride * bytes_of(1, type)});
}

MatrixTile OutputMatrix::tile(Builder& b, const Tile& tile, Operand index, CacheHint hint,
                              Operand address) const {
  const MatrixTile result{new_buffer(b, hint), type_, pitch_, tile.count[0], tile.count[1]};
  b.add_product(result.buffer.address(), address.is_reg() ? address : address_, index, stride_);
  result.aim(b, result.buffer.address(), tile.first[0], tile.first[1]);
  return result;
}

Scaling::Scaling(std::vector<Binding>& bindings, const Design& design, const Formulas& formulas)
    : design_(design), sum_type_(design.mfma->d_type) {
  const auto one = static_cast<std::int64_t>(isa::encode(sum_type_, 1, design.kind.target));
  bindings.push_back({&c_address_, "c", ValueType::pointer, formulas.c});
  if (design.kind.bias) bindings.push_back({&bias_address_, "bias", ValueType::pointer, formulas.bias});
  bindings.push_back({&alpha_, "alpha", arithmetic(sum_type_).argument, formulas.alpha});
  bindings.push_back({&beta_, "beta", arithmetic(sum_type_).argument, formulas.beta});
  bindings.push_back({&scales_, "scales", ValueType::u32, 1 - equal(formulas.alpha, one)});
  bindings.push_back({&reads_c_, "reads_c", ValueType::u32, 1 - is_zero(formulas.beta, sum_type_)});
}

int Scaling::lds_bytes(const Design& design, const std::array<int, 2>& tile_size) {
  return vector_count(design) * bytes_of(tile_size[vector_side(design)], design.mfma->d_type);
}

void Scaling::prepare(Builder& b, const OutputMatrix& d, const Tile& tile,
                      const std::array<int, 2>& tile_size, int lds_start) {
  c_ = d.tile(b, tile, tile.batch, design_.options.cache_c, c_address_);
  if (vector_count(design_) == 0) return;
  b.note("stage_vectors");
  const auto temporaries = b.scope();
  const int side = vector_side(design_), length = tile_size[side], size = bytes_of(1, sum_type_);
  const MatrixTile source{new_buffer(b), design_.kind.out_type, 0, tile.count[side], 1};
  source.aim(b, design_.kind.bias ? bias_address_ : c_address_, tile.first[side], 0);
  std::vector<Cell> cells;
  for (int first = 0; first < length; first += b.threads()) cells.push_back({first});
  std::vector<Operand> loaded;
  for (int i = 0; i < vector_count(design_); ++i) {
    if (i > 0 || !design_.kind.bias) b.emit("s_mov_b32", {source.buffer.range(), 0});
    loaded.push_back(load_cells(b, source, {kThreadId, kThreadId}, cells, 1));
    vector_addresses_.push_back(lds_start + i * length * size);
  }

  const Operand address = b.vgpr(), scratch = b.vgpr();
  b.emit("s_barrier");
  for (int j = 0; j < std::ssize(cells); ++j) {
    b.emit("v_cmp_gt_u32", {isa::kVccPair, length - cells[j].row, kThreadId});
    b.emit("s_mov_b64", {isa::kExecPair, isa::kVccPair});
    b.emit("v_mul_u32_u24", {address, size, kThreadId});
    b.emit("v_add_u32", {address, lds_start + cells[j].row * size, address});
    for (int i = 0; i < std::ssize(loaded); ++i)
      b.emit(lds_write(size, widen(b, source.type, loaded[i], j, scratch), {address, i * length * size}),
             kAllRegions);
    b.emit("s_mov_b64", {isa::kExecPair, -1});
  }
  b.emit("s_barrier");
}

void Scaling::add_c(Builder& b, ThreadPlace place, std::span<const Cell> cells, int width,
                    Operand values) const {
  const auto temporaries = b.scope();
  const Arithmetic math = arithmetic(sum_type_);
  const Operand c = load_cells(b, c_, place, cells, width), scratch = b.vgpr();
  for (int i = 0; i < std::ssize(cells); ++i) {
    const Operand sum = element_registers(values, i, sum_type_), term = widen(b, c_.type, c, i, scratch);
    if (math.multiply_add.empty()) {
      b.emit(math.multiply, {term, beta_, term});
      b.emit(math.add, {sum, term, sum});
    } else {
      b.emit(math.multiply_add, {sum, beta_, term, sum});
    }
  }
}

void Scaling::add_vectors(Builder& b, ThreadPlace place, std::span<const Cell> cells, int width,
                          Operand values) const {
  const bool along_columns = vector_side(design_) == 1;
  const int size = bytes_of(1, sum_type_), run = along_columns ? 1 : std::min(width, kWidestAccess / size);
  const auto position = [&](const Cell& cell) { return along_columns ? cell.column : cell.row; };
  for (const int start : vector_addresses_) {
    const auto temporaries = b.scope();
    const Operand address = b.vgpr();
    b.emit("v_mul_u32_u24", {address, size, along_columns ? place.column : place.row});
    b.emit("v_add_u32", {address, start, address});
    std::map<int, Operand> terms;  // by position
    for (int i = 0; i < std::ssize(cells); i += run) {
      const auto [term, added] = terms.try_emplace(position(cells[i]));
      if (!added) continue;
      term->second = b.vgpr(run * size / 4);
      b.emit(lds_read(run * size, term->second, {address, term->first * size}), kAllRegions);
    }
    for (int i = 0; i < std::ssize(cells); i += run)
      add_elements(b, sum_type_, values.slice(i * size / 4, run * size / 4), terms.at(position(cells[i])));
  }
}

void Scaling::apply(Builder& b, ThreadPlace place, std::span<const Cell> cells, int width,
                    Operand values) const {
  const scheduler::Label scaled = b.label(), added = b.label();
  b.branch_if("s_cmp_eq_u32", scales_, 0, scaled);
  for (int i = 0; i < std::ssize(cells); ++i)
    b.emit(arithmetic(sum_type_).multiply,
           {element_registers(values, i, sum_type_), alpha_, element_registers(values, i, sum_type_)});
  b.place(scaled);
  b.branch_if("s_cmp_eq_u32", reads_c_, 0, added);
  add_c(b, place, cells, width, values);
  b.place(added);
  add_vectors(b, place, cells, width, values);
}

}  // namespace wavesim::kernels::gemm
