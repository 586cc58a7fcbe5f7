#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace wavesim::kernels {

using Values = std::map<std::string, std::int64_t, std::less<>>;

/// Integer arithmetic over a problem's parameters. The simulator evaluates it and `emit` prints it, so
/// grids, arguments and workspace sizes are stated once. Comparisons give 0 or 1.
class Formula {
 public:
  Formula(std::int64_t constant = 0);
  static Formula parameter(std::string name);

  /// The same value, which printed code computes in a function called `name`.
  Formula named(std::string name) const;

  /// Throws InputError on overflow or division by zero. As in C++, `select`, && and || are lazy.
  std::int64_t evaluate(const Values& values) const;
  bool uses(std::string_view parameter) const;

  friend Formula operator+(const Formula& a, const Formula& b);
  friend Formula operator-(const Formula& a, const Formula& b);
  friend Formula operator*(const Formula& a, const Formula& b);
  friend Formula operator/(const Formula& a, const Formula& b);
  friend Formula operator%(const Formula& a, const Formula& b);
  friend Formula operator&(const Formula& a, const Formula& b);
  friend Formula operator&&(const Formula& a, const Formula& b);
  friend Formula operator||(const Formula& a, const Formula& b);
  friend Formula at_most(const Formula& a, const Formula& b);
  friend Formula less(const Formula& a, const Formula& b);
  friend Formula equal(const Formula& a, const Formula& b);
  friend Formula min(const Formula& a, const Formula& b);
  friend Formula max(const Formula& a, const Formula& b);
  friend Formula ceil_div(const Formula& a, const Formula& b);
  friend Formula select(const Formula& condition, const Formula& yes, const Formula& no);

 private:
  friend class FormulaPrinter;
  struct Node;
  struct Operator;
  explicit Formula(Node node);
  static Formula apply(const Operator& op, const Formula& a, const Formula& b);

  std::shared_ptr<const Node> node_;
};

/// Prints formulas as C++ over int64_t. The text may call min, max, ceil_div and the `definitions`.
class FormulaPrinter {
 public:
  struct Definition {
    std::string name, cpp;
  };

  /// Definitions avoid the names that are `taken`.
  explicit FormulaPrinter(std::set<std::string> taken = {}) : taken_(std::move(taken)) {}

  std::string print(const Formula& formula) { return print(formula, 0); }
  /// The named parts printed so far, each after those that it calls.
  const std::vector<Definition>& definitions() const { return definitions_; }

 private:
  std::string print(const Formula& formula, int least_precedence);
  std::string define(std::string name, std::string cpp);

  std::set<std::string> taken_;
  std::vector<Definition> definitions_;
};

}  // namespace wavesim::kernels
