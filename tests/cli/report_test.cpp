// Outcomes that no input makes a sound solver produce.
#include "apps/report/report.hpp"

#include <cmath>
#include <warpsolve/solver.hpp>

#include "tests/cli/program.hpp"

namespace warpsolve::testing {
namespace {

TEST(SolveReport, ACorruptedAnswerIsAFailure) {
  const CsrMatrix<double> a{2, 2, {0, 1, 2}, {0, 1}, {1, 2}};
  const std::vector<double> b{3, 4};
  std::vector<double> x(2);
  report::ColumnReport column{Solver(a).solve(b, x)};
  column.verification = verify(a, b, x, column.summary);
  report::SolveReport result{{column, column}};
  EXPECT_TRUE(result.overall().succeeded());

  x[1] = std::nan("");
  result.columns[1].verification = verify(a, b, x, column.summary);
  EXPECT_FALSE(result.overall().succeeded());
  EXPECT_TRUE(contains(to_text(result), "column 2: reported against recomputed"));
  EXPECT_TRUE(contains(to_text(result), "FAILED"));
  const Report json(to_json(result));
  EXPECT_EQ(json["verification/passed"], "false");
  EXPECT_EQ(json["verification/residual_norm"], "null");
}

TEST(SolveReport, OddBytesStayText) {
  report::SolveReport result;
  result.columns.emplace_back().summary.setup.device = "a\"b\n\xff";
  EXPECT_EQ(Report(to_json(result))["device"], "a\"b\n\uFFFD");
}

}  // namespace
}  // namespace warpsolve::testing
