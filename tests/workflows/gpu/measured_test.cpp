// Times that other people measured on silicon. Some of them were fitted to, so this guards against a change
// for the worse; docs/accuracy.md has the errors on kernels that were left out.

#include <gmock/gmock.h>

#include "workflows/compare.h"

namespace wavesim::workflows {
namespace {

void expect_errors_below(const char* table, double mean, double worst) {
  const Comparison comparison = compare({.path = table});
  EXPECT_EQ(comparison.rows.size(), comparison.cases.rows.size());
  EXPECT_LT(comparison.mean_error, mean);
  for (const ComparedRow& row : comparison.rows)
    EXPECT_LT(std::abs(row.error), worst) << "line " << comparison.cases.rows[row.index].row.line;
}

TEST(Measured, SimpleKernels) { expect_errors_below("tests/data/measured/launches.jsonl", 0.05, 0.25); }

TEST(Measured, TensileGemms) { expect_errors_below("tests/data/measured/gemms.csv", 0.12, 0.32); }

}  // namespace
}  // namespace wavesim::workflows
