// A wave takes one row, and passes over it twice: for each lane's running maximum and sum, and, once the
// lanes have pooled those, to write the probabilities.
#include "kernels/attention/softmax.h"

#include <limits>

#include "kernels/common/buffer.h"
#include "kernels/common/convert.h"

namespace wavesim::kernels::attention {
namespace {

using Limits = std::numeric_limits<float>;

constexpr int kWaves = 4;
constexpr int kPerLane = kRowAlignment;
constexpr int kPerLoad = kWidestAccess / 4;
constexpr int kChunk = isa::kLanes * kPerLane;

class SoftmaxKernel {
 public:
  explicit SoftmaxKernel(const Variant& variant) : variant_(variant), b_("softmax", variant.target, kWaves) {}

  KernelPlan generate(const Formula& scores, const Formula& probabilities, const Formula& pitch) && {
    const Sizes sizes;
    const Formula rows = sizes.batch * sizes.heads * sizes.seq_q;
    std::vector<Binding> bindings = {{&scores_, "scores", ValueType::pointer, scores},
                                     {&probabilities_, "probabilities", ValueType::pointer, probabilities},
                                     {&rows_, "rows", ValueType::u32, rows},
                                     {&pitch_, "pitch", ValueType::u32, pitch},
                                     {&seq_kv_, "seq_kv", ValueType::u32, sizes.seq_kv}};
    seq_q_.bind(bindings, "seq_q", sizes.seq_q);
    b_.load_arguments(bindings);
    const scheduler::Label done = b_.label();
    locate(done);
    gather();
    pool();
    write();
    b_.place(done);
    return std::move(b_).finish(ceil_div(rows, kWaves), 0);
  }

 private:
  void locate(scheduler::Label done) {
    const Operand row = b_.scalar("s_mul_i32", kWorkgroupId[0], kWaves), head = b_.sgpr(), query = b_.sgpr();
    b_.emit("s_add_u32", {row, row, b_.wave_index()});
    b_.branch_if("s_cmp_ge_u32", row, rows_, done);
    b_.divide(head, query, row, seq_q_);
    visible_ = emit_visible_keys(b_, variant_, query, seq_q_.value, seq_kv_);
    in_ = new_buffer(b_);
    b_.add_product(in_.address(), scores_, row, b_.scalar("s_mul_i32", pitch_, 4));
    b_.emit("s_mul_i32", {in_.range(), visible_, 4});
    out_ = new_buffer(b_);
    b_.emit("s_mul_i32", {out_.range(), pitch_, bytes_of(1, variant_.type)});
    b_.add_product(out_.address(), probabilities_, row, out_.range());

    scale_ = b_.constant(bits_of(variant_.exponent_scale()));
    values_ = b_.vgpr(kPerLane);
    loaded_ = b_.vgpr(kPerLane);
    for (Operand* single : {&lane_, &column_, &offset_, &hidden_score_, &maximum_, &sum_, &other_})
      *single = b_.vgpr();
    b_.emit("v_and_b32", {lane_, isa::kLanes - 1, kThreadId});
    b_.emit("v_mov_b32", {hidden_score_, bits_of(-Limits::infinity())});
    b_.emit("v_mov_b32", {maximum_, bits_of(Limits::lowest())});
    b_.emit("v_mov_b32", {sum_, 0});
  }

  /// Loads the chunk that lies `ahead` chunks after `column_`.
  void load(int ahead) {
    b_.emit("v_mul_u32_u24", {offset_, 4, column_});
    for (int i = 0; i < kPerLane; i += kPerLoad)
      b_.emit(in_.load(kWidestAccess, loaded_.slice(i, kPerLoad), offset_)).offset(4 * (ahead * kChunk + i));
  }

  /// Runs `use` at least once, on each chunk of the row below column `end`.
  /// The chunk's scaled scores are then in `values_`, and the next chunk is on its way.
  template <typename Use>
  void for_each_chunk(Operand end, const Use& use) {
    const auto temporaries = b_.scope();
    const Operand first = b_.scalar("s_mov_b32", 0), shown = b_.sgpr(2 * kPerLane);
    const scheduler::Label again = b_.label();
    b_.emit("v_mul_u32_u24", {column_, kPerLane, lane_});
    load(0);
    b_.place(again);
    b_.emit("v_mad_u32_u24", {column_, lane_, kPerLane, first});
    for (int i = 0; i < kPerLane; ++i) b_.emit("v_mul_f32", {values_[i], scale_, loaded_[i]});
    load(1);
    b_.emit("v_sub_u32", {other_, visible_, column_});
    for (int i = 0; i < kPerLane; ++i) b_.emit("v_cmp_lt_i32", {shown.slice(2 * i, 2), i, other_});
    for (int i = 0; i < kPerLane; ++i)
      b_.emit("v_cndmask_b32", {values_[i], hidden_score_, values_[i], shown.slice(2 * i, 2)});
    use();
    b_.emit("s_add_u32", {first, first, kChunk});
    b_.branch_if("s_cmp_lt_u32", first, end, again);
  }

  void exponentiate() {
    for (int i = 0; i < kPerLane; ++i) b_.emit("v_sub_f32", {values_[i], values_[i], maximum_});
    for (int i = 0; i < kPerLane; ++i) b_.emit("v_exp_f32", {values_[i], values_[i]});
  }

  /// Makes `other_`, which is no less, the maximum, and shrinks the sum to match.
  void raise_maximum() {
    b_.emit("v_sub_f32", {offset_, maximum_, other_});
    b_.emit("v_exp_f32", {offset_, offset_});
    b_.emit("v_mov_b32", {maximum_, other_});
    b_.emit("v_mul_f32", {sum_, sum_, offset_});
  }

  void gather() {
    b_.note("maximum and sum");
    for_each_chunk(visible_, [&] {
      for (int i = 0; i < kPerLane; i += 2)
        b_.emit("v_max3_f32", {other_, i == 0 ? maximum_ : other_, values_[i], values_[i + 1]});
      raise_maximum();
      exponentiate();
      for (int i = 0; i < kPerLane; ++i) b_.emit("v_add_f32", {sum_, sum_, values_[i]});
    });
  }

  /// Leaves the wave's total in every lane.
  void reduce(std::string_view mnemonic, Operand value) {
    for (int distance = 1; distance < isa::kLanes; distance *= 2) {
      b_.emit("v_xor_b32", {offset_, distance, lane_});
      b_.emit("v_lshlrev_b32", {offset_, 2, offset_});
      b_.emit("ds_bpermute_b32", {column_, offset_, value});
      b_.emit(mnemonic, {value, value, column_});
    }
  }

  void pool() {
    b_.note("across lanes");
    b_.emit("v_mov_b32", {other_, maximum_});
    reduce("v_max_f32", other_);
    raise_maximum();
    reduce("v_add_f32", sum_);
    emit_inverse_sum(b_, sum_);
    b_.emit("v_mul_f32", {sum_, bits_of(kProbabilityScale), sum_});
  }

  void write() {
    b_.note("probabilities");
    const Packer packer(b_, variant_.type);
    for_each_chunk(pitch_, [&] {
      exponentiate();
      for (int i = 0; i < kPerLane; ++i) b_.emit("v_mul_f32", {values_[i], values_[i], sum_});
      packer.pack_in_place(b_, values_);
      b_.emit("v_mul_u32_u24", {offset_, bytes_of(1, variant_.type), column_});
      for (int byte = 0; byte < bytes_of(kPerLane, variant_.type); byte += kWidestAccess)
        b_.emit(out_.store(kWidestAccess, values_.slice(byte / 4, kPerLoad), offset_)).offset(byte);
    });
  }

  Variant variant_;
  Builder b_;
  Operand scores_, probabilities_, rows_, pitch_, seq_kv_;
  Divisor seq_q_;
  Buffer in_, out_;
  Operand visible_, scale_;
  Operand values_, loaded_, lane_, column_, offset_, hidden_score_, maximum_, sum_, other_;
};

}  // namespace

KernelPlan softmax_kernel(const Variant& variant, const Formula& scores, const Formula& probabilities,
                          const Formula& pitch) {
  return SoftmaxKernel(variant).generate(scores, probabilities, pitch);
}

}  // namespace wavesim::kernels::attention
