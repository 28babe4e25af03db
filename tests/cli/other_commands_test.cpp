#include <cmath>

#include "tests/cli/program.hpp"

namespace warpsolve::testing {
namespace {

using CommandLine = Program;
using InfoCommand = Program;
using GenerateCommand = Program;

TEST_F(CommandLine, ExplainsItself) {
  EXPECT_TRUE(contains(run("--help").out, "generate"));
  EXPECT_TRUE(contains(run("solve --help").out, "--momentum nesterov|BETA"));
  EXPECT_TRUE(contains(run("generate --help").out, "helmholtz"));
  EXPECT_EQ(run("--version").out, "warpsolve " + report("info")["version"] + '\n');
  expect_refusal("", "solve");
  expect_refusal("slove A.mtx", "slove");
  expect_refusal("solve", "warpsolve solve --help");
}

TEST_F(CommandLine, AFailedWriteIsExitThree) {
  for (const char* arguments : {"--help >/dev/full", "info >/dev/full", "solve A.mtx >/dev/full",
                                "solve A.mtx --json >&-", "solve A.mtx -o /dev/full"}) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.exit_code, 3) << arguments;
    EXPECT_TRUE(contains(outcome.err, "error"));
  }
}

TEST_F(InfoCommand, ListsTheBackEnds) {
  const Report machine = report("info");
  EXPECT_EQ(machine["backends/0"], "cpu");
  EXPECT_EQ(machine.has("backends/1"), machine.has("gpus/0/name"));
  EXPECT_TRUE(contains(run("info").out, machine["cpu/name"]));
}

TEST_F(InfoCommand, CountsMirroredAndSummedEntries) {
  write_market("S.mtx", "coordinate integer symmetric", "4 4 4\n1 1 1\n2 1 1\n2 1 1\n3 1 3\n");
  const Report matrix = report("info S.mtx");
  const std::map<std::string, std::string> expected{{"rows", "4"},
                                                    {"cols", "4"},
                                                    {"nnz", "5"},
                                                    {"field", "integer"},
                                                    {"symmetry", "symmetric"},
                                                    {"row_lengths/min", "0"},
                                                    {"row_lengths/max", "3"},
                                                    {"row_lengths/mean", "1.25"},
                                                    {"row_lengths/median", "1"},
                                                    {"row_lengths/empty", "1"}};
  for (const auto& [key, value] : expected) EXPECT_EQ(matrix[key], value) << key;
  EXPECT_DOUBLE_EQ(matrix.number("frobenius_norm"), std::sqrt(27.0));
  EXPECT_EQ(matrix["plan"], report("solve S.mtx")["plan"]);
  EXPECT_TRUE(contains(run("info S.mtx").out, "4 x 4, 5 entries"));
}

TEST_F(InfoCommand, HandlesExtremes) {
  write_market("L.mtx", "array complex general", "1 1\n3e200 4e200\n");
  EXPECT_DOUBLE_EQ(report("info L.mtx").number("frobenius_norm"), 5e200);
  expect_refusal("info L.mtx --precision single", "L.mtx");
  write_market("E.mtx", "coordinate real general", "0 3 0\n");
  EXPECT_EQ(report("info E.mtx")["row_lengths/max"], "0");
}

TEST_F(GenerateCommand, MakesEveryWorkloadSolvable) {
  for (const std::string name :
       {"wide", "grid2d", "wide-large", "tall", "mri", "ct", "helmholtz", "powerlaw"}) {
    SCOPED_TRACE(name);
    const char* scale = name == "wide" || name == "grid2d" ? " --scale 0.005" : " --scale 0.00005";
    ASSERT_EQ(run("generate -o G.mtx.gz --rhs g.mtx " + name + scale).exit_code, 0);
    const Report result = report("solve G.mtx.gz g.mtx --precision single --iterations 20");
    EXPECT_EQ(result["scalar"], name == "ct" ? "float32" : "complex64");
    EXPECT_LT(result.number("residual_norm"), result.number("rhs_norm"));
  }
}

TEST_F(GenerateCommand, RefusesBeforeWriting) {
  expect_refusal("generate narrow -o G.mtx", "wide");
  expect_refusal("generate wide", "--output");
  expect_refusal("generate wide -o G.mtx --scale 0", "scale");
  expect_refusal("generate wide -o G.mtx --scale 1e30", "error");
  expect_refusal("generate wide -o G.mtx --rhs ./G.mtx", "same file");
  expect_refusal("generate wide -o G.mtx --rhs absent/g.mtx", "absent/g.mtx");
}

}  // namespace
}  // namespace warpsolve::testing
