// Every method on the inputs that other solvers get wrong, through files.
#include <cmath>

#include "tests/cli/program.hpp"

namespace warpsolve::testing {
namespace {

class SolveMethods : public Program {
 protected:
  /// Solves and verifies M.mtx with each least-squares method, and those in `more`.
  void expect_from_each(const std::string& arguments, const Column& x, double tolerance = 1e-8,
                        std::vector<std::string> more = {}) const {
    more.insert(more.end(), {"auto", "landweber", "lsqr", "lsmr", "cgls"});
    const std::string solve = "solve M.mtx " + arguments + " -o x.mtx --verify --method ";
    for (const std::string& method : more) {
      SCOPED_TRACE(solve + method);
      const Report result = report(solve + method);
      EXPECT_TRUE(method == "auto" || result["method"] == method);
      EXPECT_EQ(result.has("step"), result["method"] == "landweber");
      expect_column("x.mtx", x, tolerance);
    }
  }
};

TEST_F(SolveMethods, Conjugate) {
  write_market("M.mtx", "array complex general", "2 1\n1 0\n0 1\n");
  write_market("m.mtx", "array complex general", "2 1\n2 1\n-1 2\n");
  expect_from_each("m.mtx", {{2, 1}});
  write_market("M.mtx", "coordinate complex general", "2 1 1\n1 1 0 2\n");
  write_array("m.mtx", "4 1");
  expect_from_each("m.mtx", {{0, -2}});
}

TEST_F(SolveMethods, ForgetTheStartWhereTheAnswerIsUnique) {
  write("M.mtx", read("A.mtx"));
  write_array("m.mtx", "0 0 0");
  write_array("s.mtx", "5 6");
  expect_from_each("m.mtx --x0 s.mtx", {0, 0});
  write_array("M.mtx", "1");
  write_array("m.mtx", "10");
  write_array("s.mtx", "5");
  expect_from_each("m.mtx --x0 s.mtx --damp 2", {2});
}

TEST_F(SolveMethods, SurviveExactConvergence) {
  write_array("M.mtx", "4 0 0 4", 2);
  write_array("m.mtx", "8 12");
  expect_from_each("m.mtx --iterations 100", {2, 3}, 1e-12, {"cg", "bicgstab"});
  expect_from_each("m.mtx --precondition diagonal", {2, 3}, 1e-8, {"cg", "bicgstab"});
}

TEST_F(SolveMethods, FindTheLeastNorm) {
  write_array("M.mtx", "1 1", 2);
  write_array("m.mtx", "2");
  expect_from_each("m.mtx", {1, 1});
  write_market("M.mtx", "coordinate real general", "3 2 0\n");
  write_array("m.mtx", "1 2 2");
  expect_from_each("m.mtx", {0, 0}, 0);
  write_market("M.mtx", "coordinate real general", "3 0 0\n");
  expect_from_each("m.mtx", {});
  write_market("M.mtx", "coordinate real general", "0 2 0\n");
  expect_from_each("", {0, 0}, 0);
}

TEST_F(SolveMethods, TakeAnyScaleInSingle) {
  write_array("M.mtx", "1 0 0 2", 2);
  write_array("m.mtx", "3e20 4e20");
  expect_from_each("m.mtx --precision single", {3e20, 2e20}, 1e16, {"cg", "bicgstab"});
  write_array("m.mtx", "3e-25 4e-25");
  expect_from_each("m.mtx --precision single", {3e-25, 2e-25}, 1e-29, {"cg", "bicgstab"});
}

TEST_F(SolveMethods, TheReportNamesTheChoice) {
  const Report tall = report("solve A.mtx b.mtx");
  EXPECT_EQ(tall["method"], "lsmr");
  EXPECT_EQ(tall["abandoned_method"], "null");
  EXPECT_GE(tall.number("condition_estimate"), 1);
  EXPECT_LE(tall.number("condition_estimate"),
            std::sqrt((15 + std::sqrt(8.0)) / (15 - std::sqrt(8.0))) * 1.001);
  EXPECT_EQ(report("solve A.mtx b.mtx --lower -5")["condition_estimate"], "null");
  write_array("M.mtx", "2 1 1 3", 2);
  EXPECT_EQ(report("solve M.mtx --history h.csv")["method"], "cg");
  EXPECT_TRUE(read("h.csv").ends_with(",\n"));
}

TEST_F(SolveMethods, AnIndefiniteMatrixDefeatsCgButNotAuto) {
  write_array("M.mtx", "1 3 3 2", 2);
  write_array("m.mtx", "1 0");
  const Outcome cg = run("solve M.mtx m.mtx --method cg --verify");
  EXPECT_EQ(cg.exit_code, 1);
  EXPECT_TRUE(contains(cg.out, "breakdown"));
  EXPECT_TRUE(contains(cg.err, "try: --method lsmr"));
  EXPECT_EQ(report("solve M.mtx m.mtx -o x.mtx --verify")["abandoned_method"], "cg");
  expect_column("x.mtx", {-2.0 / 7, 3.0 / 7});
  EXPECT_TRUE(contains(run("solve M.mtx m.mtx").out, "minres, after giving up cg"));
}

TEST_F(SolveMethods, MinimalResidualMethodsAndBlocks) {
  write_array("M.mtx", "1 3 3 2", 2);
  write_array("m.mtx", "1 0");
  EXPECT_EQ(report("solve M.mtx m.mtx -o x.mtx --method minres --verify")["method"], "minres");
  expect_column("x.mtx", {-2.0 / 7, 3.0 / 7});
  write_array("M.mtx", "2 1 0 3", 2);
  EXPECT_EQ(report("solve M.mtx m.mtx -o x.mtx --restart 5 --verify")["method"], "gmres");
  expect_column("x.mtx", {0.5, -1.0 / 6});
  const Report blocks = report("solve M.mtx m.mtx --method gmres --block-size 2");
  EXPECT_EQ(blocks["precondition"], "block");
  EXPECT_EQ(blocks.number("iterations"), 1);
  expect_refusal("solve M.mtx -o y.mtx --method cg --restart 5", "gmres");
  expect_refusal("solve M.mtx -o y.mtx --restart 0", "restart");
  expect_refusal("solve M.mtx -o y.mtx --block-size 65", "64");
}

TEST_F(SolveMethods, MultigridReportsItsLevelsAndTakesNearNullVectors) {
  constexpr int size = 400;
  std::string line = "400 400 799\n1 1 2\n";
  std::string ones_and_ramp;
  for (int i = 2; i <= size; ++i) {
    const std::string row = std::to_string(i) + " ";
    line.append(row).append(row).append("2\n").append(row).append(std::to_string(i - 1)).append(" -1\n");
  }
  for (int k = 0; k < 2 * size; ++k) ones_and_ramp += std::to_string(k < size ? 1 : k - size) + " ";
  write_market("M.mtx", "coordinate real symmetric", line);
  write_array("v.mtx", ones_and_ramp, 2);
  const Report plain = report("solve M.mtx -o x.mtx --precondition amg --verify");
  EXPECT_EQ(plain["precondition"], "amg");
  EXPECT_EQ(plain.number("multigrid/level_sizes/0"), size);
  EXPECT_GT(plain.number("multigrid/operator_complexity"), 1);
  expect_column("x.mtx", Column(size, 1), 1e-6);
  const Report guided = report("solve M.mtx --near-null v.mtx");
  EXPECT_EQ(guided.number("multigrid/level_sizes/1"), 2 * plain.number("multigrid/level_sizes/1"));
  EXPECT_TRUE(contains(run("solve M.mtx --precondition amg").out, "levels of 400, "));
  EXPECT_EQ(report("solve M.mtx")["multigrid"], "null");
  expect_refusal("solve M.mtx -o y.mtx --near-null b.mtx", "must be a vector of 400");
  expect_refusal("solve M.mtx -o y.mtx --near-null v.mtx --precondition block", "amg");
  EXPECT_EQ(report("solve A.mtx --precondition amg")["precondition"], "amg");
  EXPECT_EQ(report("solve M.mtx --precondition ilu")["precondition"], "ilu");
  expect_refusal("solve M.mtx -o v.mtx --near-null v.mtx", "--near-null");
}

TEST_F(SolveMethods, RefuseAMatrixThatTheyCannotSolve) {
  write_market("M.mtx", "coordinate real general", "3 2 1\nnever read\n");
  expect_refusal("solve M.mtx -o x.mtx --method bicgstab", "square");
  write_array("M.mtx", "2 1 0 3", 2);
  expect_refusal("solve M.mtx -o x.mtx --method cg", "bicgstab");
}

}  // namespace
}  // namespace warpsolve::testing
