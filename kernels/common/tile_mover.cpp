#include "kernels/common/tile_mover.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace wavesim::kernels {
namespace {

using scheduler::Operation;
using scheduler::Role;
using Source = FragmentReader::Source;

bool turns_over(const TileSpec& spec) {
  return spec.k_contiguous != (spec.lds_source == Source::k_contiguous);
}

Pattern load_pattern(const TileSpec& spec, int threads) {
  return cover(spec.lines(), spec.line_bytes(), spec.load_bytes, threads);
}

int loaded_lines(const TileSpec& spec, int threads) {
  return covered_lines(spec.lines(), spec.line_bytes(), spec.load_bytes, threads);
}

int lds_pitch(const TileSpec& spec, int threads) {
  return turns_over(spec) ? bytes_of(loaded_lines(spec, threads), spec.shape.type) : spec.line_bytes();
}

int widest_lds_access(const TileSpec& spec, int threads) {
  return std::gcd(spec.layout.widest_access(), lds_pitch(spec, threads));
}

/// The loads' pattern in LDS, with each load cut into the writes that the layout allows.
Pattern write_pattern(const TileSpec& spec, int threads) {
  const Pattern loads = load_pattern(spec, threads);
  const int size = bytes_of(1, spec.shape.type);
  Pattern writes{loads.line, loads.column, std::min(loads.bytes, widest_lds_access(spec, threads))};
  if (turns_over(spec)) writes = {loads.column / size, loads.line * size, size};
  for (const Point load : loads.points) {
    for (int column = load.column; column < load.column + loads.bytes; column += writes.bytes)
      writes.points.push_back(turns_over(spec) ? Point{column / size, load.line * size}
                                               : Point{load.line, column});
  }
  return writes;
}

FragmentReader reader_of(const TileSpec& spec, int threads) {
  if (spec.path == Path::direct_to_vgpr)
    return {spec.shape, spec.k_contiguous ? Source::k_contiguous : Source::rows_contiguous, spec.load_bytes};
  return {spec.shape, spec.lds_source, std::min(spec.read_bytes, widest_lds_access(spec, threads))};
}

/// An operation with a copy for each iteration of its period.
template <typename Copy>
Operation operation(std::string name, Role role, int stage, int sub_iteration, int period, const Copy& copy) {
  Operation result{std::move(name), role, stage, sub_iteration};
  for (int iteration = 0; iteration < period; ++iteration) result.copies.push_back(copy(iteration));
  return result;
}

}  // namespace

LdsTraffic lds_traffic(const TileSpec& spec, isa::Target target, int threads) {
  return {target, lds_pitch(spec, threads),
          spec.path == Path::staged ? write_pattern(spec, threads) : Pattern{.bytes = spec.load_bytes},
          reader_of(spec, threads).pattern()};
}

TileMover::TileMover(TileSpec spec, isa::Target target, int threads, int lds_start, int first_region)
    : spec_(std::move(spec)),
      threads_(threads),
      lds_start_(lds_start),
      first_region_(first_region),
      reader_(reader_of(spec_, threads)) {
  if (spec_.path == Path::direct_to_vgpr) {
    global_ = {reader_.pattern(), spec_.hint};
    return;
  }
  if (spec_.path == Path::staged) {
    global_ = {load_pattern(spec_, threads), spec_.hint};
  } else {
    global_ = {spec_.lines(), spec_.line_bytes(), spec_.load_bytes, threads, spec_.layout, spec_.hint};
  }
  buffer_bytes_ = spec_.layout.footprint(global_.loads() * global_.bytes() * threads);
  std::vector<int> starts;
  for (int buffer = 0; buffer < spec_.lds_buffers; ++buffer)
    starts.push_back(lds_start + buffer * buffer_bytes_);

  const LdsTraffic traffic = lds_traffic(spec_, target, threads);
  write_bytes_ = traffic.writes.bytes;
  write_addresses_ = {traffic.writes, traffic.pitch, spec_.layout, starts, threads};
  read_addresses_ = {traffic.reads, traffic.pitch, spec_.layout, starts, threads};
}

void TileMover::allocate_addresses(Registers& registers) {
  global_.allocate(registers);
  write_addresses_.allocate(registers);
  read_addresses_.allocate(registers);
  reader_.allocate(registers);
  if (spec_.path == Path::direct_to_lds) wave_address_ = registers.sgpr();
  if (write_bytes_ == 1) scratch_ = registers.vgpr();
}

void TileMover::allocate_fragments(Registers& registers, int sets) {
  sets_ = reader_.allocate_sets(registers, sets, spec_.pack_ahead, needs_vgprs());
}

void TileMover::allocate_staging(Registers& registers) {
  staging_.resize(spec_.path == Path::staged ? global_.loads() : 0);
  const int size = registers_for(global_.bytes());
  for (Operand& data : staging_) data = write_bytes_ == 1 ? registers.vgpr(size) : registers.data(size);
}

void TileMover::initialize_lds(Builder& b) const {
  write_addresses_.initialize(b);
  read_addresses_.initialize(b);
  reader_.initialize(b);
  if (spec_.path != Path::direct_to_lds) return;
  const auto temporaries = b.scope();
  const Operand address = LaneMap{{{1, Digit::kUnbounded, global_.bytes()}}}.emit(b);
  spec_.layout.emit_padded(b, address);
  b.emit("v_readfirstlane_b32", {wave_address_, address});
}

void TileMover::initialize_global(Builder& b, Operand pitch) {
  pitch_ = pitch;
  global_.initialize(b, pitch);
}

Operand TileMover::aim(Builder& b, const Window& window) const {
  const bool along_k = spec_.k_contiguous;
  const Operand first_column = along_k ? window.first_k : window.first_row;
  const Buffer& buffer = global_.buffer();
  const int bits = isa::bits(spec_.shape.type);
  const Operand line_bytes = b.scalar("s_mul_i32", along_k ? window.depth : window.rows, bits);
  b.emit("s_lshr_b32", {line_bytes, line_bytes, 3});
  buffer.set_range(b, along_k ? window.rows : window.depth, line_bytes, pitch_);

  const auto temporaries = b.scope();
  b.add_product(buffer.address(), window.matrix, along_k ? window.first_row : window.first_k, pitch_);
  b.add_product(buffer.address(), buffer.address(),
                bits < 8 ? b.scalar("s_lshr_b32", first_column, 1) : first_column, std::max(bits / 8, 1));
  return line_bytes;
}

const Fragments& TileMover::fragments(int iteration, int step) const {
  return sets_[(iteration * spec_.shape.steps() + step) % sets_.size()];
}

int TileMover::operand_period() const {
  const int sets = static_cast<int>(sets_.size());
  return sets / std::gcd(sets, spec_.shape.steps());
}

Operand TileMover::operand(int iteration, int k, int block) const {
  const int per_step = spec_.shape.mfmas_per_step();
  return fragments(iteration, k / per_step).operands[block * per_step + k % per_step];
}

Operand TileMover::direct_destination(int iteration, int index) const {
  return fragments(iteration, index / reader_.reads_per_step()).reads[index % reader_.reads_per_step()];
}

/// Where the first wave's part of a direct load goes.
int TileMover::direct_address(int iteration, int index) const {
  return lds_start_ + iteration % spec_.lds_buffers * buffer_bytes_ +
         spec_.layout.padded(index * threads_ * global_.bytes());
}

Operations TileMover::global_reads(int stage) const {
  const bool to_lds = spec_.path == Path::direct_to_lds;
  const int period = spec_.path == Path::staged ? 1 : to_lds ? spec_.lds_buffers : operand_period();
  Operations operations;
  for (int i = 0; i < global_.loads(); ++i) {
    const auto copy = [&](int iteration) -> Statements {
      if (!to_lds)
        return {
            {global_.load(i, spec_.path == Path::staged ? staging_[i] : direct_destination(iteration, i))}};
      return {{{"s_add_u32", {isa::kM0Operand, wave_address_, direct_address(iteration, i)}}},
              {global_.load_to_lds(i), region(iteration)}};
    };
    operations.push_back(operation(fmt::format("global_read.{}.{}", spec_.name, i), Role::global_read, stage,
                                   0, period, copy));
  }
  return operations;
}

Statements TileMover::write(int iteration, int index, Operand data) const {
  StoreData stored = store_data(data, index % writes_per_load() * write_bytes_, write_bytes_, scratch_);
  const LdsPlace place = write_addresses_.at(iteration % spec_.lds_buffers, index);
  stored.preparation.push_back(
      {lds_write(write_bytes_, stored.registers, place, stored.high_half), region(iteration)});
  return std::move(stored.preparation);
}

Operations TileMover::lds_writes(int stage) const {
  Operations operations;
  for (int i = 0; spec_.path == Path::staged && i < global_.loads() * writes_per_load(); ++i) {
    operations.push_back(
        operation(fmt::format("lds_write.{}.{}", spec_.name, i), Role::lds_write, stage, 0, spec_.lds_buffers,
                  [&](int iteration) { return write(iteration, i, staging_[i / writes_per_load()]); }));
  }
  return operations;
}

void TileMover::write_to_lds(Builder& b, int index, Operand data) const {
  if (spec_.path == Path::staged) {
    for (int i = 0; i < writes_per_load(); ++i) b.append(write(0, index * writes_per_load() + i, data));
    return;
  }
  const auto temporaries = b.scope();
  const Operand address = LaneMap{{{1, isa::kLanes, global_.bytes()}}}.emit(b);
  b.emit("v_add_u32", {address, b.scalar("s_add_u32", wave_address_, direct_address(0, index)), address});
  b.emit(lds_write(global_.bytes(), data, {address}), region(0));
}

scheduler::Statement TileMover::read(int iteration, int step, int index) const {
  const Operand data = fragments(iteration, step).reads[index];
  const LdsPlace place =
      read_addresses_.at(iteration % spec_.lds_buffers, step * reader_.reads_per_step() + index);
  if (spec_.lds_source != Source::transposing)
    return {lds_read(reader_.pattern().bytes, data, place), region(iteration)};
  const std::string_view mnemonic =
      isa::bits(spec_.shape.type) == 8 ? "ds_read_b64_tr_b8" : "ds_read_b64_tr_b16";
  return {isa::Instruction(mnemonic, {data, place.base}).offset(place.offset), region(iteration)};
}

Operations TileMover::lds_reads(int step, int stage) const {
  const int k = step * spec_.shape.mfmas_per_step();
  Operations operations;
  for (int i = 0; spec_.path != Path::direct_to_vgpr && i < reader_.reads_per_step(); ++i) {
    operations.push_back(operation(fmt::format("lds_read.{}.k{}.{}", spec_.name, k, i), Role::lds_read, stage,
                                   k, std::lcm(spec_.lds_buffers, operand_period()),
                                   [&](int iteration) { return Statements{read(iteration, step, i)}; }));
  }
  return operations;
}

Operations TileMover::packs(int k, int block, int stage) const {
  const int per_step = spec_.shape.mfmas_per_step();
  Operations operations;
  for (int iteration = 0; reader_.packs() && iteration < operand_period(); ++iteration) {
    std::vector<Statements> dwords = reader_.pack(fragments(iteration, k / per_step), block, k % per_step);
    for (std::size_t i = 0; i < dwords.size(); ++i) {
      if (iteration == 0)
        operations.push_back(
            {fmt::format("pack.{}.k{}.{}.{}", spec_.name, k, block, i), Role::vector, stage, k});
      operations[i].copies.push_back(std::move(dwords[i]));
    }
  }
  return operations;
}

}  // namespace wavesim::kernels
