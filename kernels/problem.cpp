#include "kernels/problem.h"

#include "kernels/family.h"

namespace wavesim::kernels {

std::string describe(const Problem& problem) {
  return std::visit([](const auto& p) { return p.family().describe(p); }, problem);
}

double operations(const Problem& problem) {
  return std::visit([](const auto& p) { return p.family().operations(p); }, problem);
}

std::optional<std::int64_t> bytes_moved(const Problem& problem) {
  return std::visit([](const auto& p) { return p.family().bytes_moved(p); }, problem);
}

std::optional<std::int64_t> result_bytes(const Problem& problem) {
  return std::visit([](const auto& p) { return p.family().result_bytes(p); }, problem);
}

Extent extent(const Problem& problem) {
  return std::visit([](const auto& p) { return p.family().extent(p); }, problem);
}

bool isolates_parameter(const Problem& problem) {
  return std::visit([](const auto& p) { return p.family().isolates_parameter(); }, problem);
}

std::vector<std::string> contract(const Problem& problem) {
  return std::visit([](const auto& p) { return p.family().contract(p); }, problem);
}

}  // namespace wavesim::kernels
