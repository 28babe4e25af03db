// Several right-hand sides in one run.
#include <algorithm>
#include <cmath>

#include "tests/cli/program.hpp"

namespace warpsolve::testing {
namespace {

class SolveColumns : public Program {
 protected:
  /// B.mtx = A (1, -2), zero, and A (0, 1).
  void SetUp() override {
    Program::SetUp();
    write_array("B.mtx", "-3 -6 4 0 0 0 2 3 0", 3);
  }
};

TEST_F(SolveColumns, WritesAColumnAndAResultForEach) {
  write_market("S.mtx", "coordinate integer general", "3 3 5\n2 3 3\n1 1 -3\n2 1 -6\n3 1 4\n1 3 2\n");
  for (const std::string rhs : {"B.mtx", "S.mtx"}) {
    const Report result = report("solve A.mtx -o x.mtx --verify " + rhs);
    EXPECT_TRUE(contains(read("x.mtx"), "array real general\n2 3\n"));
    expect_column("x.mtx", {1, -2, 0, 0, 0, 1});
    EXPECT_EQ(result["status"], "converged");
    EXPECT_EQ(result["columns/1/iterations"], "0");
    EXPECT_TRUE(result.has("columns/2/status"));
    EXPECT_EQ(result["columns/2/verification/passed"], "true");
    EXPECT_NEAR(result.number("columns/0/solution_norm"), std::sqrt(5.0), 1e-8);
    EXPECT_NEAR(result.number("solution_norm"), std::sqrt(6.0), 1e-8);
  }
  EXPECT_TRUE(contains(run("solve A.mtx B.mtx").out, "3 columns: 3 converged"));
  EXPECT_FALSE(report("solve A.mtx b.mtx").has("columns/0/status"));
}

TEST_F(SolveColumns, ARowIsAVectorUnlessTheMatrixHasOneRow) {
  write_array("row.mtx", "-3 -6 4", 3);
  EXPECT_FALSE(report("solve A.mtx row.mtx").has("columns/0/status"));
  write_array("M.mtx", "1 1", 2);
  EXPECT_TRUE(report("solve M.mtx row.mtx -o x.mtx").has("columns/2/status"));
  expect_column("x.mtx", {-1.5, -1.5, -3, -3, 2, 2});
}

TEST_F(SolveColumns, StartsFromOneVectorOrOneEach) {
  write_array("s.mtx", "5 6");
  const std::string copy = "solve A.mtx B.mtx --iterations 0 --verify -o x.mtx --x0 s.mtx";
  EXPECT_EQ(run(copy).exit_code, 0);
  expect_column("x.mtx", {5, 6, 5, 6, 5, 6}, 0);
  write_array("s.mtx", "1 2 3 4 5 6", 3);
  EXPECT_EQ(run(copy).exit_code, 0);
  expect_column("x.mtx", {1, 2, 3, 4, 5, 6}, 0);
  write_array("s.mtx", "1 2 3 4", 2);
  expect_refusal(copy, "3 such columns");
}

TEST_F(SolveColumns, OneColumnWithoutAnAnswerIsExitOne) {
  write_array("B.mtx", "0 0 0 -3 -6 4", 2);
  const Report result = report("solve A.mtx B.mtx --max-iterations 1 --history h.csv", 1);
  EXPECT_EQ(result["status"], "iteration_limit");
  EXPECT_EQ(result["columns/0/status"], "converged");
  EXPECT_EQ(result["iterations"], "1");
  EXPECT_TRUE(result["warnings/0"].starts_with("column 2: "));
  EXPECT_TRUE(read("h.csv").starts_with("iteration,residual_norm,normal_residual_norm,column\n1,"));
  EXPECT_TRUE(read("h.csv").ends_with(",2\n"));
}

TEST_F(SolveColumns, HundredsOfFailuresFitAScreen) {
  std::string entries = "0 0 0";
  for (int j = 1; j < 300; ++j) entries += " 1 2 " + std::to_string(j * j);
  write_array("B.mtx", entries, 300);
  const Outcome outcome = run("solve A.mtx B.mtx --max-iterations 1 --verify");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_TRUE(contains(outcome.out, "300 columns: 1 converged, 299 iteration_limit"));
  EXPECT_TRUE(contains(outcome.err, "column 2 (and 298 more like it): "));
  EXPECT_LT(std::ranges::count(outcome.out + outcome.err, '\n'), 35);
}

TEST_F(SolveColumns, OnlyTheColumnThatDivergedKeepsItsStart) {
  write_array("M.mtx", "1 0 0 4", 2);
  write_array("B.mtx", "3 0 3 1", 2);
  write_array("x.mtx", "1 0 5 6", 2);
  const Report result = report("solve M.mtx B.mtx --x0 x.mtx -o x.mtx --step 1 --momentum 0", 1);
  EXPECT_EQ(result["status"], "diverged");
  expect_column("x.mtx", {3, 0, 5, 6});
}

TEST_F(SolveColumns, RefusesShapesThatMeanNothing) {
  write_market("none.mtx", "array real general", "3 0\n");
  expect_refusal("solve A.mtx none.mtx", "3 x 0");
  write_market("vast.mtx", "coordinate real general", "3 2000000000 1\n1 1 1\n");
  expect_refusal("solve A.mtx vast.mtx -o x.mtx", "too empty");
}

}  // namespace
}  // namespace warpsolve::testing
