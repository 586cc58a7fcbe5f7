#include "kernels/formula.h"

#include <algorithm>
#include <optional>

#include "support/error.h"

namespace wavesim::kernels {
namespace {

/// Holds the exact result of any one operation on two 64-bit values.
__extension__ using Wide = __int128;

/// C++'s levels, loosest first. Masks always get parentheses, as compilers warn without them.
enum Precedence : int { kBitwise, kConditional, kLogical, kComparison, kSum, kProduct, kCall };

Wide divisor(Wide value) {
  if (value == 0) fail("a launch parameter divides by zero");
  return value;
}

}  // namespace

struct Formula::Operator {
  const char* spelling;
  Precedence precedence;
  Wide (*compute)(Wide, Wide);
  std::optional<std::int64_t> right_identity;
  std::optional<bool> settled_by;  ///< a left side of this truth is the result
};

struct Formula::Node {
  enum class Kind : std::uint8_t { constant, parameter, named, binary, select };

  Kind kind = Kind::constant;
  std::int64_t constant = 0;
  std::string name;
  Operator op{};
  std::vector<Formula> parts;

  std::optional<std::int64_t> known() const {
    return kind == Kind::constant ? std::optional(constant) : std::nullopt;
  }
};

Formula::Formula(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Formula::Formula(std::int64_t constant) : Formula(Node{.constant = constant}) {}

Formula Formula::parameter(std::string name) {
  return Formula(Node{.kind = Node::Kind::parameter, .name = std::move(name)});
}

Formula Formula::named(std::string name) const {
  return Formula(Node{.kind = Node::Kind::named, .name = std::move(name), .parts = {*this}});
}

Formula Formula::apply(const Operator& op, const Formula& a, const Formula& b) {
  if (b.node_->known() && b.node_->known() == op.right_identity) return a;
  const Formula result(Node{.kind = Node::Kind::binary, .op = op, .parts = {a, b}});
  return a.node_->known() && b.node_->known() ? Formula(result.evaluate({})) : result;
}

std::int64_t Formula::evaluate(const Values& values) const {
  const auto part = [&](int index) { return node_->parts[index].evaluate(values); };
  switch (node_->kind) {
    case Node::Kind::constant:
      return node_->constant;
    case Node::Kind::parameter:
      if (const auto found = values.find(node_->name); found != values.end()) return found->second;
      throw std::logic_error("no value for the parameter " + node_->name);
    case Node::Kind::named:
      return part(0);
    case Node::Kind::select:
      return part(part(0) != 0 ? 1 : 2);
    case Node::Kind::binary:
      break;
  }
  const std::int64_t left = part(0);
  if (node_->op.settled_by == (left != 0)) return left != 0;
  const Wide result = node_->op.compute(left, part(1));
  if (result < INT64_MIN || result > INT64_MAX)
    fail("the problem is too large: {} overflows", FormulaPrinter().print(*this));
  return static_cast<std::int64_t>(result);
}

bool Formula::uses(std::string_view parameter) const {
  if (node_->kind == Node::Kind::parameter) return node_->name == parameter;
  return std::ranges::any_of(node_->parts, [&](const Formula& part) { return part.uses(parameter); });
}

Formula operator+(const Formula& a, const Formula& b) {
  return Formula::apply({"+", kSum, [](Wide x, Wide y) { return x + y; }, 0}, a, b);
}
Formula operator-(const Formula& a, const Formula& b) {
  return Formula::apply({"-", kSum, [](Wide x, Wide y) { return x - y; }, 0}, a, b);
}
Formula operator*(const Formula& a, const Formula& b) {
  if (a.node_->known() == 1) return b;
  return Formula::apply({"*", kProduct, [](Wide x, Wide y) { return x * y; }, 1}, a, b);
}
Formula operator/(const Formula& a, const Formula& b) {
  return Formula::apply({"/", kProduct, [](Wide x, Wide y) { return x / divisor(y); }, 1}, a, b);
}
Formula operator%(const Formula& a, const Formula& b) {
  return Formula::apply({"%", kProduct, [](Wide x, Wide y) { return x % divisor(y); }}, a, b);
}
Formula operator&(const Formula& a, const Formula& b) {
  return Formula::apply({"&", kBitwise, [](Wide x, Wide y) { return x & y; }}, a, b);
}
Formula operator&&(const Formula& a, const Formula& b) {
  return Formula::apply({"&&", kLogical, [](Wide, Wide y) -> Wide { return y != 0; }, {}, false}, a, b);
}
Formula operator||(const Formula& a, const Formula& b) {
  return Formula::apply({"||", kLogical, [](Wide, Wide y) -> Wide { return y != 0; }, {}, true}, a, b);
}
Formula at_most(const Formula& a, const Formula& b) {
  return Formula::apply({"<=", kComparison, [](Wide x, Wide y) -> Wide { return x <= y; }}, a, b);
}
Formula less(const Formula& a, const Formula& b) {
  return Formula::apply({"<", kComparison, [](Wide x, Wide y) -> Wide { return x < y; }}, a, b);
}
Formula equal(const Formula& a, const Formula& b) {
  return Formula::apply({"==", kComparison, [](Wide x, Wide y) -> Wide { return x == y; }}, a, b);
}
Formula min(const Formula& a, const Formula& b) {
  return Formula::apply({"min", kCall, [](Wide x, Wide y) -> Wide { return std::min(x, y); }}, a, b);
}
Formula max(const Formula& a, const Formula& b) {
  return Formula::apply({"max", kCall, [](Wide x, Wide y) -> Wide { return std::max(x, y); }}, a, b);
}
Formula ceil_div(const Formula& a, const Formula& b) {
  return Formula::apply({"ceil_div", kCall, [](Wide x, Wide y) { return (x + y - 1) / divisor(y); }, 1}, a,
                        b);
}

Formula select(const Formula& condition, const Formula& yes, const Formula& no) {
  using Node = Formula::Node;
  if (condition.node_->known()) return condition.node_->known() != 0 ? yes : no;
  return Formula(Node{.kind = Node::Kind::select, .parts = {condition, yes, no}});
}

std::string FormulaPrinter::print(const Formula& formula, int least_precedence) {
  using Kind = Formula::Node::Kind;
  const Formula::Node& node = *formula.node_;
  if (node.kind == Kind::constant) return std::to_string(node.constant);
  if (node.kind == Kind::parameter) return node.name;
  if (node.kind == Kind::named) return define(node.name, print(node.parts[0])) + "()";

  const auto print_truth = [&](const Formula& part) {
    const bool boolean = part.node_->op.precedence == kLogical || part.node_->op.precedence == kComparison;
    return boolean ? print(part, kComparison) : print(part, kSum) + " != 0";
  };
  // Parts are printed one statement at a time, so that definitions come in the same order under any compiler.
  const Precedence level = node.kind == Kind::select ? kConditional : node.op.precedence;
  std::string text;
  if (level == kConditional) {
    text = print_truth(node.parts[0]) + " ? ";
    text += print(node.parts[1], kLogical) + " : ";
    text += print(node.parts[2], kLogical);
  } else if (level == kLogical) {
    text = fmt::format("{} {} ", print_truth(node.parts[0]), node.op.spelling);
    text += print_truth(node.parts[1]);
  } else if (level == kCall) {
    text = fmt::format("{}({}, ", node.op.spelling, print(node.parts[0]));
    text += print(node.parts[1]) + ")";
  } else if (level == kBitwise) {
    text = fmt::format("{} {} ", print(node.parts[0], kCall), node.op.spelling);
    text += print(node.parts[1], kCall);
  } else {
    text = fmt::format("{} {} ", print(node.parts[0], std::max(level, kSum)), node.op.spelling);
    text += print(node.parts[1], level + 1);
  }
  return level < least_precedence ? "(" + text + ")" : text;
}

std::string FormulaPrinter::define(std::string name, std::string cpp) {
  const auto same = std::ranges::find(definitions_, cpp, &Definition::cpp);
  if (same != definitions_.end()) return same->name;
  const std::string stem = name;
  for (int copy = 2; !taken_.insert(name).second; ++copy) name = fmt::format("{}_{}", stem, copy);
  definitions_.push_back({name, std::move(cpp)});
  return name;
}

}  // namespace wavesim::kernels
