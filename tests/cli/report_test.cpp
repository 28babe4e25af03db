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
  report::SolveReport result{Solver(a).solve(b, x)};
  result.verification = verify(a, b, x, result.summary);
  EXPECT_TRUE(result.succeeded());

  x[1] = std::nan("");
  result.verification = verify(a, b, x, result.summary);
  EXPECT_FALSE(result.succeeded());
  EXPECT_TRUE(contains(to_text(result), "FAILED"));
  const Report json(to_json(result));
  EXPECT_EQ(json["verification/passed"], "false");
  EXPECT_EQ(json["verification/residual_norm"], "null");
}

TEST(SolveReport, OddBytesStayText) {
  report::SolveReport result;
  result.summary.setup.device = "a\"b\n\xff";
  EXPECT_EQ(Report(to_json(result))["device"], "a\"b\n\uFFFD");
}

}  // namespace
}  // namespace warpsolve::testing
