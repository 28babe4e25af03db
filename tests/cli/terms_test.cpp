// Weights, damping, l1, constraints and the noise level, on problems solved by hand.
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "tests/cli/program.hpp"

namespace warpsolve::testing {
namespace {

class SolveTerms : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    write_array("I.mtx", "1 0 0 0 1 0 0 0 1", 3);
    write_array("y.mtx", "3 -0.5 -2");
  }

  void expect_solution(const std::string& arguments, const Column& x) const {
    SCOPED_TRACE(arguments);
    for (const std::string more : {"", " --precondition diagonal", " --precision single"}) {
      EXPECT_EQ(report(("solve -o x.mtx --verify " + arguments).append(more))["verification/passed"], "true");
      expect_column("x.mtx", x, more.ends_with("single") ? 1e-4 : 1e-8);
    }
  }
};

TEST_F(SolveTerms, WeighsRows) {
  write_array("M.mtx", "1 3");
  write_array("m.mtx", "1 0");
  write_array("w.mtx", "4 1");
  expect_solution("M.mtx m.mtx --weights w.mtx", {4.0 / 13});
  expect_solution("M.mtx m.mtx --weights sirt", {0.25});
  write_market("m.mtx", "array complex general", "2 1\n0 1\n0 0\n");
  expect_solution("M.mtx m.mtx --weights w.mtx --damp 1", {{0, 4.0 / 14}});
}

TEST_F(SolveTerms, ShrinksAndConstrains) {
  expect_solution("I.mtx y.mtx --l1 1", {2, 0, -1});
  expect_solution("I.mtx y.mtx --lower -1 --upper inf", {3, -0.5, -1});
  expect_solution("I.mtx y.mtx --upper -.75 --lower -inf", {-0.75, -0.75, -2});
  write_array("low.mtx", "4 -inf -inf");
  write_array("high.mtx", "inf -1 inf");
  expect_solution("I.mtx y.mtx --lower low.mtx --upper high.mtx", {4, -1, -2});
  write_array("sizes.mtx", "1 2");
  expect_solution("I.mtx y.mtx --cones sizes.mtx", {3, 0.75, -0.75});
}

TEST_F(SolveTerms, ReportsTheProblemAndItsObjective) {
  write_array("high.mtx", "9 9 9");
  const std::string solve = "solve I.mtx y.mtx --l1 1 --damp 1 --weights sirt --lower -4 --upper high.mtx";
  const Report result = report(solve);  // x = (1, 0, -0.5)
  const std::map<std::string, std::string> expected{
      {"method", "landweber"},     {"problem/damp", "1.0"},   {"problem/l1", "1.0"},
      {"problem/weights", "sirt"}, {"problem/lower", "-4.0"}, {"problem/upper", "given"},
      {"problem/cones", "0"},      {"problem/noise", "null"}, {"precondition", "none"}};
  for (const auto& [key, value] : expected) EXPECT_EQ(result[key], value) << key;
  EXPECT_NEAR(result.number("objective/misfit"), 3.25, 1e-8);
  EXPECT_NEAR(result.number("objective/total"), 5.375, 1e-8);
  const std::string text = run(solve).out;
  EXPECT_TRUE(contains(text, "weights sirt, damp 1, l1 1, lower bound -4, upper bound given"));
  EXPECT_TRUE(contains(text, "5.375 = misfit 3.25 + damping 0.625 + l1 1.5"));
}

TEST_F(SolveTerms, StopsAtTheNoiseLevel) {
  const Report result = report("solve A.mtx b.mtx --noise 3 --verify -o x.mtx");
  EXPECT_EQ(result["status"], "noise_level");
  EXPECT_EQ(result["stopped_by"], "null");
  const Column x = read_column("x.mtx");
  const double residual =
      std::hypot(std::abs(x[0] + 2.0 * x[1] + 3.0), std::abs(3.0 * x[1] + 6.0), std::abs(4.0 * x[0] - 4.0));
  EXPECT_LE(residual, 3);
  EXPECT_GT(residual, 0.1);
}

TEST_F(SolveTerms, RefusesSenselessCombinationsInAnyOrderAndBeforeReading) {
  const std::vector<std::array<std::string, 3>> cases{
      {"--method lsqr", "--lower y.mtx", "landweber"}, {"--method lsmr", "--l1 1", "landweber"},
      {"--method cg", "--weights y.mtx", "lsmr"},      {"--cones y.mtx", "--l1 1", "l1"},
      {"--noise 1", "--iterations 5", "noise"},        {"--lower 2", "--upper 1", "bound"}};
  for (const auto& [one, other, cause] : cases) {
    expect_refusal(fmt::format("solve absent.mtx {} {}", one, other), cause);
    EXPECT_EQ(run(fmt::format("solve absent.mtx {} {}", one, other)).err,
              run(fmt::format("solve absent.mtx {} {}", other, one)).err);
  }
}

TEST_F(SolveTerms, RefusesFilesThatDoNotFitByTheirHeaders) {
  write_market("M.mtx", "coordinate real general", "3 2 1\nnever read\n");
  write_market("c.mtx", "array complex general", "3 1\n1 0\n1 0\n1 0\n");
  write_array("two.mtx", "1 1");
  expect_refusal("solve M.mtx --weights two.mtx", "has 3 rows");
  expect_refusal("solve M.mtx --lower y.mtx", "has 2 columns");
  expect_refusal("solve M.mtx --weights c.mtx", "c.mtx is complex");
  expect_refusal("solve M.mtx c.mtx --upper 1", "need a real problem");
  write_array("sizes.mtx", "1 2");
  expect_refusal("solve M.mtx --cones sizes.mtx", "add up to 3");
}

TEST_F(SolveTerms, RefusesBadValuesAndTouchesNoFile) {
  write("x.mtx", "precious");
  write_array("inf.mtx", "1 inf 1");
  const std::string solve = "solve I.mtx -o x.mtx ";
  expect_refusal(solve + "--weights y.mtx", "y.mtx: entry 2 is -0.5");
  expect_refusal(solve + "--weights inf.mtx", "inf.mtx, line 4");
  expect_refusal(solve + "--lower inf.mtx", "inf.mtx: entry 2 is inf");
  expect_refusal(solve + "--lower y.mtx --upper 0", "y.mtx");
  for (const char* value : {"inf", "nan", "0,5", "''"}) expect_refusal(solve + "--lower " + value, "--lower");
  for (const std::string flag : {"--weights", "--lower", "--upper", "--cones"}) {
    expect_refusal("solve I.mtx -o ./y.mtx " + flag + " y.mtx", "would replace the input " + flag);
    expect_refusal("solve - " + flag + " -", "both be standard input");
  }
}

}  // namespace
}  // namespace warpsolve::testing
