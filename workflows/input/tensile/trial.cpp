#include "workflows/input/tensile/trial.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "sim/exec/group_run.h"
#include "support/error.h"

namespace wavesim::workflows::tensile {
namespace {

using std::int64_t;

/// M, N and K: larger than any tile, and a multiple of the usual ones.
constexpr int64_t kSize = 3072;
/// Every leading dimension. Lines then start at multiples of kSlotBytes, and end before the next, whatever
/// the width of their elements, so an address tells its line and its place in that.
constexpr int64_t kLeading = 1 << 17;
constexpr int64_t kSlotBytes = kLeading / 4;

/// The places along one axis of a matrix that were reached.
struct Axis {
  std::set<int64_t> places;

  int64_t reach() const { return *places.rbegin() + 1; }
  /// The length of the first unbroken run, and where the second starts, or 0.
  std::pair<int64_t, int64_t> first_gap() const {
    const auto last = std::ranges::adjacent_find(places, [](int64_t a, int64_t b) { return b != a + 1; });
    return last == places.end() ? std::pair{reach(), int64_t{0}} : std::pair{*last + 1, *std::next(last)};
  }
};

/// The part of a matrix that was reached, in elements.
struct Extent {
  int bits = 0;
  Axis contiguous, lines;
};

/// The accesses to one matrix.
struct Sighting {
  std::set<int64_t> slots;
  std::vector<bool> of_first_line = std::vector<bool>(kSlotBytes);  ///< by byte
  int64_t lowest = INT64_MAX;
  bool atomic = false;

  void note(int64_t offset, int bytes) {
    lowest = std::min(lowest, offset);
    slots.insert(offset / kSlotBytes);
    for (int64_t byte = offset; byte < std::min(offset + bytes, kSlotBytes); ++byte)
      of_first_line[byte] = true;
  }

  /// Nothing unless the accesses start a matrix with the leading dimension that was given.
  std::optional<Extent> extent() const {
    constexpr std::array<int64_t, 6> kWidths = {4, 6, 8, 16, 32, 64};
    const int64_t pitch = std::accumulate(slots.begin(), slots.end(), int64_t{0}, std::gcd<int64_t, int64_t>);
    const int64_t bits = pitch * kSlotBytes * 8 / kLeading;
    if (lowest != 0 || std::ranges::count(kWidths, bits) == 0) return std::nullopt;
    Extent extent{.bits = static_cast<int>(bits)};
    for (const int64_t slot : slots) extent.lines.places.insert(slot / pitch);
    for (int64_t element = 0; element * bits / 8 < kSlotBytes; ++element) {
      if (of_first_line[element * bits / 8]) extent.contiguous.places.insert(element);
    }
    return extent;
  }
};

/// The choices for a launch in which `split` workgroups have each tile to themselves.
Choices by_tile(const Kernel& kernel, const kernels::GemmProblem& problem, int64_t split = 1) {
  const bool loops = kernel.is_stream_k() || kernel.is_persistent();
  return {.workgroups = loops ? Tiling(kernel, problem).tiles * split : 0, .split = split};
}

/// Without the name's stagger and order of splits, a workgroup starts at the start of K.
void drop_run_time_options(Kernel& kernel) { kernel.name.parameters.clear(); }

}  // namespace

class Trials::Sightings {
 public:
  Sighting a, b, d;
  bool wrote_flags = false, wrote_elsewhere = false;

  /// K must be the longer of the axes that were reached.
  Trial read(const Kernel& kernel) const {
    Trial trial{.synchronises = wrote_flags && kernel.sums_splits(),
                .lost = wrote_elsewhere && d.slots.empty()};
    if (const auto written = d.extent())
      trial.tile = {written->contiguous.reach(), written->lines.reach(), written->bits, d.atomic};
    for (int input = 0; input < 2; ++input) {
      const auto extent = (input == 0 ? a : b).extent();
      if (!extent || kernel.has_feature(input == 0 ? "STA" : "STB")) continue;
      const bool k_contiguous = extent->contiguous.reach() > extent->lines.reach();
      const Axis& along_k = k_contiguous ? extent->contiguous : extent->lines;
      if (along_k.reach() < kSize / 3) continue;
      trial.inputs[input] = {extent->bits, k_contiguous, along_k.reach()};
      const auto [length, next] = along_k.first_gap();
      if (next % length != 0) continue;
      trial.split = std::max<int64_t>(next / length, 1);
      if (next != 0) trial.depth = length;
    }
    return trial;
  }

  /// How much further along K than `shorter` either input was read.
  std::optional<int64_t> lead_over(const Sightings& shorter, const Kernel& kernel) const {
    const bool by_b = kernel.has_feature("STA");
    const auto before = (by_b ? shorter.b : shorter.a).extent(), after = (by_b ? b : a).extent();
    if (!before || !after) return std::nullopt;
    const int64_t lead = std::max(after->contiguous.reach() - before->contiguous.reach(),
                                  after->lines.reach() - before->lines.reach());
    return lead > 0 ? std::optional(lead) : std::nullopt;
  }

  class Watcher final : public sim::Observer {
   public:
    Watcher(Sightings& seen, const TensileLaunch& launch) : seen_(seen), launch_(launch) {}

    void access(const sim::Wave& /*wave*/, const sim::Step& /*step*/,
                const sim::Accesses& accesses) override {
      const sim::Access& access = accesses.part[0];
      if (accesses.count == 0 || access.space != sim::Space::global || !access.known) return;
      if (!access.writes) {
        note(access, seen_.a, a_);
        note(access, seen_.b, b_);
      } else if (note(access, seen_.d, d_)) {
        seen_.d.atomic = seen_.d.atomic || access.reads;
      } else {
        sim::for_each_lane(access.lanes, [&](int lane) {
          if (access.in_range[lane] != 0) note_write(access.address[lane]);
        });
      }
    }

   private:
    /// Returns whether the access reached the matrix.
    static bool note(const sim::Access& access, Sighting& sighting, std::uint64_t matrix) {
      bool reached = false;
      sim::for_each_lane(access.lanes, [&](int lane) {
        const std::uint64_t offset = access.address[lane] - matrix;
        if (access.in_range[lane] == 0 || offset >= kRoom) return;
        sighting.note(static_cast<int64_t>(offset), access.in_range[lane]);
        reached = true;
      });
      return reached;
    }

    void note_write(std::uint64_t address) {
      const auto buffer = std::ranges::find_if(
          launch_.buffers, [&](const isa::Buffer& each) { return address - each.address < kRoom; });
      seen_.wrote_elsewhere = seen_.wrote_elsewhere || buffer == launch_.buffers.end();
      seen_.wrote_flags = seen_.wrote_flags || (buffer != launch_.buffers.end() && buffer->name == "flags");
    }

    /// An address this far past the start of a buffer still belongs to it.
    static constexpr std::uint64_t kRoom = isa::buffer_address(0) / 2;

    Sightings& seen_;
    const TensileLaunch& launch_;
    std::uint64_t a_ = launch_.arguments.at("a"), b_ = launch_.arguments.at("b"),
                  d_ = launch_.arguments.at("d");
  };
};

Trials::Trials(const isa::Program& program, const kernels::GemmProblem& p)
    : program_(program),
      problem_{.m = kSize,
               .n = kSize,
               .k = kSize,
               .type = p.type,
               .out_type = p.out_type,
               .trans_a = p.trans_a,
               .trans_b = p.trans_b,
               .block_scaled = p.block_scaled,
               .lda = kLeading,
               .ldb = kLeading,
               .ldc = kLeading} {
  if (names_arguments(program) && !program.instructions.empty())
    executable_ =
        std::make_shared<const sim::Executable>(dispatch_of({}, program).program, sim::Purpose::ordering);
}

Trials::Sightings Trials::run(const TensileLaunch& launch, int64_t workgroup) const {
  Sightings seen;
  if (executable_ == nullptr) return seen;
  try {
    const sim::LaunchContext setting(dispatch_of(launch, program_), executable_, {});
    sim::SparseMemory memory;
    sim::GroupRun(setting, workgroup, memory, {}, std::make_unique<Sightings::Watcher>(seen, launch))
        .run_alone();
  } catch (const InputError&) {
    return {};  // The launch itself will meet the fault, and name it.
  }
  return seen;
}

Trial Trials::first_tile(Kernel kernel) const {
  const int64_t named_depth = kernel.depth;
  drop_run_time_options(kernel);
  const bool counts_tiles = kernel.takes("sktiles") && !kernel.takes("totaliters");
  kernel.tile_m = kernel.tile_n = counts_tiles ? 4 : 16;
  const auto with_depth = [&](int64_t depth) {
    kernel.depth = depth;
    TensileLaunch launch = fill(kernel, problem_, by_tile(kernel, problem_));
    // With no tile shared and more workgroups than tiles, the first takes one, however many the kernel
    // counts.
    if (counts_tiles) launch.arguments["sktiles"] = launch.arguments["skitersperwg"] = 0;
    return run(launch, 0);
  };
  if (!kernel.is_stream_k()) return with_depth(kSize).read(kernel);

  // Stream-K is told its iterations, and one more of them takes it one depth further.
  const Sightings three = with_depth(kSize / 3);
  const std::optional<int64_t> depth = with_depth(kSize / 4).lead_over(three, kernel);
  Trial trial = with_depth(depth.value_or(named_depth > 0 ? named_depth : kSize)).read(kernel);
  trial.depth = depth;
  return trial;
}

Trial Trials::first_part(Kernel kernel, int64_t split) const {
  drop_run_time_options(kernel);
  return run(fill(kernel, problem_, by_tile(kernel, problem_, split)), 0).read(kernel);
}

bool Trials::leaves_sums(const Kernel& kernel) const {
  const Trial half = first_part(kernel, 2);
  return half.tile && std::ranges::any_of(half.inputs, [](const std::optional<Trial::Input>& input) {
           return input && input->reach < kSize;
         });
}

std::optional<int64_t> Trials::mapping(const Kernel& kernel) const {
  // However stream-K deals this many workgroups to up to 8 XCDs, the last keeps its number.
  constexpr int64_t kWorkgroups = 840, kHighestBand = 256;
  kernels::GemmProblem p = problem_;
  p.m = kWorkgroups * kernel.tile_m;
  p.n = kHighestBand * kernel.tile_n;
  p.k = kernel.depth * kernel.built_in_split.value_or(1);
  p.lda = p.ldb = p.ldc = std::nullopt;
  TensileLaunch launch = fill(kernel, p, by_tile(kernel, p));
  for (const char* count : {"totaliters", "skgrid", "sktiles"}) launch.arguments[count] = kWorkgroups;
  const Sighting written = run(launch, kWorkgroups - 1).d;
  if (written.slots.empty()) return std::nullopt;

  const bool split = kernel.built_in_split > 1;
  const int bits = split ? std::max(isa::bits(kernel.out_type), 32) : isa::bits(kernel.out_type);
  const int64_t element = written.lowest * 8 / bits;
  const int64_t row = element % p.m / kernel.tile_m, column = element / p.m / kernel.tile_n;
  if (row == 0 || (kWorkgroups - 1 - column) % row != 0) return std::nullopt;
  const int64_t band = (kWorkgroups - 1 - column) / row;
  return column < band ? std::optional(band) : std::nullopt;
}

}  // namespace wavesim::workflows::tensile
