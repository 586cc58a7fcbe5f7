#include "sim/gpu/wave_trace.h"

#include <algorithm>
#include <span>

#include "isa/tables/mfma.h"
#include "support/error.h"

namespace wavesim::sim {

namespace {

constexpr int kStreamedOuterIterations = 1;
constexpr std::size_t kMaxTracedOps = 20'000'000;
constexpr std::int64_t kFirstSectorOnly = 0;

/// The last streamed iterations stand for the fast-forwarded ones. The first third fills queues and caches,
/// and an even number covers loops that alternate, as when two iterations share a cache line.
std::size_t steady_iterations(int streamed) { return std::max((streamed - streamed / 3) & ~1, 1); }

}  // namespace

Tracer::Tracer(const isa::Launch& launch, const std::vector<isa::Buffer>& buffers,
               std::shared_ptr<const Executable> executable, int streamed_iterations,
               bool record_lds_accesses)
    : streamed_iterations_(streamed_iterations),
      dispatch_(launch, buffers,
                {.streamed_iterations = streamed_iterations,
                 .streamed_outer_iterations = kStreamedOuterIterations,
                 .flags = this,
                 .record_lds_accesses = record_lds_accesses},
                std::move(executable)),
      workgroup_(dispatch_, 0),
      iteration_starts_(dispatch_.control_flow().loops.size()) {
  find_places(*launch.program);
}

void Tracer::find_places(const isa::Program& program) {
  const isa::ControlFlow& flow = dispatch_.control_flow();
  std::vector<bool> holds_a_loop(flow.loops.size());
  for (const isa::Loop& loop : flow.loops) {
    if (loop.parent >= 0) holds_a_loop[loop.parent] = true;
  }
  places_.resize(program.instructions.size() + 1);
  for (std::size_t index = 0; index < program.instructions.size(); ++index) {
    const isa::Instruction& instruction = program.instructions[index];
    const int block = flow.block_of[index], loop = flow.loop_of[block];
    places_[index].loop = loop >= 0 && !holds_a_loop[loop] ? loop : -1;
    places_[index].straight = flow.blocks[block].end - index;
    if (instruction.unit() == isa::Unit::vmem) accessors_.push_back(index);
    const int cycles =
        instruction.unit() == isa::Unit::mfma ? isa::mfma_of(instruction, program.target).cycles : 0;
    places_[index + 1].mfma_cycles_before = places_[index].mfma_cycles_before + cycles;
    places_[index + 1].accessors_before = accessors_.size();
  }
  for (std::size_t loop = 0; loop < flow.loops.size(); ++loop) {
    places_[flow.loops[loop].header].heads = static_cast<std::int32_t>(loop);
  }
}

std::optional<std::uint32_t> Tracer::read(std::uint64_t /*address*/, Cycle /*now*/,
                                          std::int64_t /*workgroup*/) {
  flag_ = Segment::Flag::read;
  return std::nullopt;
}

void Tracer::write(std::uint64_t /*address*/, std::uint32_t /*value*/, Cycle /*now*/,
                   std::int64_t /*workgroup*/) {
  flag_ = Segment::Flag::write;
}

std::vector<WaveTrace> Tracer::trace_workgroup(std::int64_t workgroup) {
  workgroup_.restart(workgroup);
  std::vector<WaveTrace> traces(workgroup_.waves());
  for (int wave = 0; wave < workgroup_.waves(); ++wave) {
    last_offsets_.assign(places_.size(), nullptr);
    run(workgroup_.wave(wave), traces[wave], true);
  }
  return traces;
}

const WaveTrace& Tracer::outline(std::int64_t workgroup, int wave, int until_loop) {
  workgroup_.restart(workgroup);
  outline_.footprints.clear();
  outline_.accessors.clear();
  outline_.segments.clear();
  run(workgroup_.wave(wave), outline_, false, until_loop);
  return outline_;
}

void Tracer::run(StreamSource& source, WaveTrace& trace, bool whole, int until_loop) {
  for (auto& starts : iteration_starts_) starts.clear();
  do {
    flag_ = Segment::Flag::none;
    source.refill(stream_, 0);
    if (stream_.skipped_iterations > 0) weigh_skip(trace);
    cut(trace);
    keep_footprints(trace, whole);
    if (whole) trace.ops.insert(trace.ops.end(), stream_.ops.begin(), stream_.ops.end());
    if (trace.streamed() > kMaxTracedOps) {
      fail("{}: a wave runs more than {} instructions outside repeating loops; check that the kernel ends",
           dispatch_.launch().program->name, kMaxTracedOps);
    }
  } while (!stream_.last &&
           (until_loop < 0 || std::ssize(iteration_starts_[until_loop]) < streamed_iterations_));
}

void Tracer::weigh_skip(WaveTrace& trace) const {
  const Place& header = places_[stream_.skipped_header];
  const std::vector<std::uint32_t>& starts = iteration_starts_[header.heads];
  const std::size_t iterations =
      std::min(starts.size(), header.loop >= 0 ? steady_iterations(streamed_iterations_) : 1);
  const double factor = 1 + static_cast<double>(stream_.skipped_iterations) / static_cast<double>(iterations);
  for (Segment& segment : std::span(trace.segments).subspan(starts[starts.size() - iterations]))
    segment.weight *= factor;
}

void Tracer::cut(WaveTrace& trace) {
  const std::span<const StreamOp> ops = stream_.ops;
  for (std::size_t begin = 0, end = 0; begin < ops.size(); begin = end) {
    const Place& first = places_[ops[begin].instruction];
    Segment segment{.first_op = static_cast<std::uint32_t>(trace.streamed()),
                    .first_footprint = static_cast<std::uint32_t>(trace.accessors.size()),
                    .loop = first.loop,
                    .starts_iteration = first.heads >= 0 && first.loop >= 0,
                    .flag = begin == 0 ? flag_ : Segment::Flag::none,
                    .skipped_iterations = begin == 0 ? stream_.skipped_iterations : 0,
                    .iterations_before_skip = stream_.iterations_before_skip};
    while (end < ops.size()) {
      const Place& from = places_[ops[end].instruction];
      if (end > begin && (from.heads >= 0 || from.loop != first.loop)) break;
      const std::size_t count = std::min<std::size_t>(from.straight, ops.size() - end);
      const Place& to = places_[ops[end].instruction + count];
      segment.mfma_cycles += to.mfma_cycles_before - from.mfma_cycles_before;
      trace.accessors.insert(trace.accessors.end(), accessors_.begin() + from.accessors_before,
                             accessors_.begin() + to.accessors_before);
      end += count;
    }
    segment.ops = end - begin;
    segment.footprints = trace.accessors.size() - segment.first_footprint;
    if (first.heads >= 0) iteration_starts_[first.heads].push_back(trace.segments.size());
    trace.segments.push_back(segment);
  }
}

void Tracer::keep_footprints(WaveTrace& trace, bool whole) {
  for (Footprint footprint : stream_.footprints) {
    const std::span<const std::int64_t> offsets(footprint.offsets, footprint.count);
    if (whole) {
      const auto*& kept = last_offsets_[trace.accessors[trace.footprints.size()]];
      if (kept == nullptr || !std::ranges::equal(*kept, offsets)) {
        kept = &trace.offsets.emplace_back(offsets.begin(), offsets.end());
      }
      footprint.offsets = kept->data();
    } else if (!offsets.empty()) {
      footprint.base += offsets[0];
      footprint.offsets = &kFirstSectorOnly;
      footprint.count = 1;
    }
    trace.footprints.push_back(footprint);
  }
}

}  // namespace wavesim::sim
