#include "sim/check/paths.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

namespace wavesim::sim {
namespace {

using isa::Instruction;
using isa::Trait;

/// What an s_cmp instruction asks. Tests for inequality are turned into ones for equality.
struct Question {
  const isa::Opcode* relation = nullptr;  ///< null for equality, whichever opcode tests it
  isa::Operand left, right;
  int branches = 0;     ///< how many depend on it
  int last_branch = 0;  ///< instruction index

  bool depends_on(isa::RegRange registers) const {
    return (left.is_reg() && left.range().overlaps(registers)) ||
           (right.is_reg() && right.range().overlaps(registers));
  }
};

/// How a block's final branch depends on a question.
struct Decision {
  int comparison = -1;  ///< instruction index; -1 if it depends on none
  int question = 0;
  bool taken_if = true;
};

/// The known answers, by the index of their question.
using Facts = std::map<int, bool>;

class PathSplitter {
 public:
  explicit PathSplitter(const isa::Program& program)
      : code_(program.instructions), flow_(isa::control_flow(program)) {
    for (const isa::Block& block : flow_.blocks) decisions_.push_back(decision_of(block));
  }

  isa::ControlFlow split() {
    constexpr std::size_t kMostCopies = 16;
    std::vector<bool> covered(flow_.blocks.size());
    std::size_t done = 0;
    for (const int root : flow_.order) {
      if (!covered[root]) node_for(root, {});
      for (; done < nodes_.size(); ++done) {
        if (nodes_.size() > kMostCopies * flow_.blocks.size()) return flow_;
        covered[nodes_[done].first] = true;
        connect(static_cast<int>(done));
      }
    }
    std::vector<int> order(nodes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int node) { return flow_.rank[nodes_[node].first]; });
    result_.set_order(std::move(order));
    return result_;
  }

 private:
  Decision decision_of(const isa::Block& block) {
    const Instruction& branch = code_[block.end - 1];
    if (!branch.has(Trait::conditional) || !branch.has(Trait::reads_scc) || block.successors.size() != 2)
      return {};
    int at = block.end - 1;
    while (at > block.begin && !code_[at].has(Trait::writes_scc)) --at;
    const Instruction& comparison = code_[at];
    if (!comparison.opcode->is_scalar_compare()) return {};

    const bool unequal = comparison.is(isa::Arithmetic::compare_unequal);
    Question asked{comparison.opcode, comparison.operand[0], comparison.operand[1]};
    // A 16-bit constant with its top bit set means different numbers to different opcodes.
    const bool plain = comparison.opcode->format != isa::Format::sopk || asked.right.value < 0x8000;
    const bool equality = plain && (unequal || comparison.is(isa::Arithmetic::compare_equal));
    if (equality) asked.relation = nullptr;
    auto known = std::ranges::find_if(questions_, [&](const Question& other) {
      return other.left == asked.left && other.right == asked.right && other.relation == asked.relation;
    });
    if (known == questions_.end()) known = questions_.insert(known, asked);
    ++known->branches;
    known->last_branch = block.end - 1;
    return {at, static_cast<int>(known - questions_.begin()),
            branch.has(Trait::taken_if_nonzero) != (equality && unequal)};
  }

  void forget_overwritten(Facts& facts, int begin, int end) const {
    for (int i = begin; i < end && !facts.empty(); ++i) {
      if (code_[i].has(Trait::call) || code_[i].has(Trait::relative_destination)) facts.clear();
      for (const isa::RegRange written : isa::register_use(code_[i]).writes) {
        std::erase_if(facts, [&](const auto& fact) { return questions_[fact.first].depends_on(written); });
      }
    }
  }

  int node_for(int block, Facts facts) {
    const isa::Block& original = flow_.blocks[block];
    std::erase_if(facts,
                  [&](const auto& fact) { return questions_[fact.first].last_branch < original.begin; });
    const auto [found, added] = node_of_.emplace(std::pair(block, facts), nodes_.size());
    if (added) {
      nodes_.push_back(found->first);
      result_.blocks.push_back({.begin = original.begin, .end = original.end});
    }
    return found->second;
  }

  void connect(int node) {
    constexpr std::size_t kMostFacts = 3;
    auto [index, before] = nodes_[node];
    const isa::Block& block = flow_.blocks[index];
    const Decision& decision = decisions_[index];
    const int asked_at = std::max(decision.comparison, block.begin);
    forget_overwritten(before, block.begin, asked_at);
    for (const int next : block.successors) {
      Facts after = before;
      if (decision.comparison >= 0 && questions_[decision.question].branches > 1) {
        const bool answer = decision.taken_if == (flow_.blocks[next].begin == code_[block.end - 1].target);
        if (after.emplace(decision.question, answer).first->second != answer) continue;
        // Questions are numbered in program order, so the first is the stalest.
        if (after.size() > kMostFacts) after.erase(after.begin());
      }
      forget_overwritten(after, asked_at, block.end);
      const int successor = node_for(next, after);
      result_.blocks[node].successors.push_back(successor);
    }
  }

  const std::vector<Instruction>& code_;
  isa::ControlFlow flow_, result_;
  std::vector<Question> questions_;
  std::vector<Decision> decisions_;  ///< by block
  std::vector<std::pair<int, Facts>> nodes_;
  std::map<std::pair<int, Facts>, int> node_of_;
};

}  // namespace

isa::ControlFlow feasible_paths(const isa::Program& program) { return PathSplitter(program).split(); }

}  // namespace wavesim::sim
