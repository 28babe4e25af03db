#include "tests/cli/program.hpp"

namespace warpsolve::testing {
namespace {

class DropBelow : public Program {
 protected:
  /// What follows the banner, which must be that of a sparse file.
  [[nodiscard]] std::string converted(const std::string& input, const std::string& options) const {
    const Outcome outcome = run("convert " + input + " out.mtx " + options);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    const std::string text = read("out.mtx");
    EXPECT_TRUE(text.starts_with("%%MatrixMarket matrix coordinate"));
    return text.substr(text.find('\n') + 1);
  }
};

TEST_F(DropBelow, ADenseFileBecomesSparse) {
  write_array("dense.mtx", "0.7 0 -0.69 -3 0.1 2", 3);
  const std::string expected = "2 3 3\n1 1 0.7\n2 2 -3\n2 3 2\n";
  EXPECT_EQ(converted("dense.mtx", "--drop-below 0.7"), expected);
  EXPECT_EQ(converted("dense.mtx", "--drop-below 0.7 --precision single"), expected);
  EXPECT_EQ(converted("dense.mtx", "--drop-below 4"), "2 3 0\n");

  ASSERT_EQ(run("convert dense.mtx dense.npy").exit_code, 0);
  EXPECT_EQ(run("convert dense.npy kept.npz --drop-below 0.7").out, "2 x 3, 3 of 6 entries kept, float64\n");
  EXPECT_EQ(converted("kept.npz", ""), expected);
}

TEST_F(DropBelow, RepeatsAreSummedFirstAndMagnitudesCompared) {
  write_market("sparse.mtx", "coordinate complex general",
               "2 2 5\n1 1 3 0\n2 1 9 0\n1 1 0 -4\n2 1 -8 0\n2 2 3 3\n");
  EXPECT_EQ(converted("sparse.mtx", "--drop-below 5"), "2 2 1\n1 1 3 -4\n");
}

TEST_F(DropBelow, PlainColumnsGetZeros) {
  EXPECT_EQ(run("convert A.mtx kept.csv --drop-below 3").out, "3 x 2, 2 of 6 entries kept, float64\n");
  EXPECT_EQ(read("kept.csv"), "0e+00,0e+00\n0e+00,3e+00\n4e+00,0e+00\n");
}

TEST_F(DropBelow, BadInputIsRefused) {
  write_array("bounds.mtx", "1 inf");
  expect_refusal("convert bounds.mtx out.mtx --drop-below 1", "line 4");
  expect_refusal("convert A.mtx out.mtx --drop-below -1", "negative");
  expect_refusal("convert A.mtx out.mtx --drop-below nan", "--drop-below");
}

}  // namespace
}  // namespace warpsolve::testing
