#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "tests/cli/program.hpp"
#include "tests/support/corpus.hpp"

namespace warpsolve::testing {
namespace {

/// Whether the program, and no longer the shell that started it, has a handler for SIGTERM.
bool handles_signals(pid_t child) {
  std::ifstream status("/proc/" + std::to_string(child) + "/status");
  std::string line;
  if (!std::getline(status, line) || !line.ends_with("warpsolve")) return false;
  while (std::getline(status, line)) {
    if (line.starts_with("SigCgt:"))
      return ((std::stoull(line.substr(7), nullptr, 16) >> (SIGTERM - 1)) & 1U) != 0;
  }
  return false;
}

class SolveCommand : public Program {
 protected:
  [[nodiscard]] Outcome interrupt(const std::string& arguments, int signal) const {
    const pid_t child = start(arguments);
    for (int tries = 0; tries < 6000 && !handles_signals(child); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    kill(child, signal);
    return finish(child);
  }

  void expect_gpu_solve(const std::string& backend) const {
    if (!report("info").has("gpus/0/name")) GTEST_SKIP() << "no GPU";
    ASSERT_EQ(run("generate wide --scale 0.05 -o W.mtx --rhs w.mtx").exit_code, 0);
    for (const std::string options : {"", "--precision single --momentum 0.5 --iterations 100"}) {
      const Report result = report(("solve W.mtx w.mtx --verify --backend " + backend + ' ').append(options));
      EXPECT_EQ(result["backend"], backend);
      EXPECT_EQ(result["device"], report("info")["gpus/0/name"]);
      EXPECT_EQ(result["verification/passed"], "true");
    }
    EXPECT_EQ(report("solve W.mtx w.mtx --step 1 --backend " + backend, 1)["status"], "diverged");
  }
};

TEST_F(SolveCommand, WritesTheAnswerAndASummary) {
  const Outcome outcome = run("solve A.mtx b.mtx -o x.mtx --verify");
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_EQ(outcome.err, "");
  for (const char* part : {"converged", "3 x 2, 4 entries, float64", "cpu on ", "verification  passed"}) {
    EXPECT_TRUE(contains(outcome.out, part));
  }
  expect_column("x.mtx", {1, -2});
  EXPECT_EQ(run("solve A.mtx b.mtx --quiet").out, "");
}

TEST_F(SolveCommand, ReportsInJson) {
  const Report result = report("solve A.mtx b.mtx --verify --method landweber --threads 1 --deterministic");
  const std::map<std::string, std::string> expected{{"status", "converged"}, {"stopped_by", "residual"},
                                                    {"method", "landweber"}, {"backend", "cpu"},
                                                    {"scalar", "float64"},   {"rows", "3"},
                                                    {"cols", "2"},           {"nnz", "4"},
                                                    {"rhs", "given"},        {"verification/passed", "true"}};
  for (const auto& [key, value] : expected) EXPECT_EQ(result[key], value) << key;
  for (const char* key :
       {"warnings", "device", "plan", "iterations", "normal_residual_norm", "step", "seconds/read",
        "seconds/setup", "seconds/solve", "verification/checks/0/allowance"}) {
    EXPECT_TRUE(result.has(key)) << key;
  }
  EXPECT_NEAR(result.number("solution_norm"), std::sqrt(5.0), 1e-8);
  EXPECT_LE(result.number("residual_norm"), 1e-10 * std::sqrt(61.0));
}

TEST_F(SolveCommand, SaysThatItMadeTheRightHandSide) {
  EXPECT_EQ(report("solve A.mtx -o x.mtx")["rhs"], "A*1");
  expect_column("x.mtx", {1, 1});
  EXPECT_TRUE(contains(run("solve A.mtx").out, "A*1"));
}

TEST_F(SolveCommand, PromotesTheRealOperand) {
  write_market("C.mtx", "coordinate complex general", "2 1 1\n1 1 0 2\n");
  write_market("r.mtx", "array real general", "2 1\n4\n1\n");
  const Report result = report("solve C.mtx r.mtx -o x.mtx --precision single");
  EXPECT_EQ(result["scalar"], "complex64");
  EXPECT_EQ(result["promoted/0"], "b");
  EXPECT_NEAR(result.number("residual_norm"), 1, 1e-5);
  expect_column("x.mtx", {{0, -2}}, 1e-4);

  write_market("c.mtx", "array complex general", "3 1\n1 2\n0 3\n4 0\n");
  EXPECT_EQ(report("solve A.mtx c.mtx -o x.mtx")["promoted/0"], "A");
  expect_column("x.mtx", {1, {0, 1}});
}

TEST_F(SolveCommand, RunsTheClassicLoopAndRecordsIt) {
  write_market("H.mtx", "array real general", "1 1\n0.5\n");
  write_market("one.mtx", "array real general", "1 1\n1\n");
  const Report result =
      report("solve H.mtx one.mtx --step 1 --momentum 0.5 --iterations 2 -o x.mtx --history h.csv --verify");
  EXPECT_EQ(result["status"], "completed");
  expect_column("x.mtx", {1.0625}, 0);
  EXPECT_EQ(read("h.csv"), "iteration,residual_norm,normal_residual_norm\n1,1,0.5\n2,0.625,0.3125\n");
}

TEST_F(SolveCommand, KeepsAnUnfinishedIterateAndContinuesFromIt) {
  const Outcome first = run("solve A.mtx b.mtx -o x.mtx --max-iterations 1 --json");
  EXPECT_EQ(first.exit_code, 1);
  EXPECT_EQ(Report(first.out)["status"], "iteration_limit");
  EXPECT_TRUE(contains(first.err, "--max-iterations"));
  EXPECT_TRUE(contains(first.err, "--x0 x.mtx"));
  EXPECT_EQ(report("solve A.mtx b.mtx --x0 x.mtx --iterations 0")["residual_norm"],
            Report(first.out)["residual_norm"]);
  EXPECT_EQ(report("solve A.mtx b.mtx --x0 x.mtx -o x.mtx --verify")["status"], "converged");
  expect_column("x.mtx", {1, -2});
}

TEST_F(SolveCommand, SaysWhatToTryAfterAFailure) {
  const Outcome diverged = run("solve A.mtx b.mtx --step 1 --verify");
  EXPECT_EQ(diverged.exit_code, 1);
  EXPECT_TRUE(contains(diverged.out, "diverged"));
  EXPECT_TRUE(contains(diverged.err, "--step auto"));
  const Outcome late = run("solve A.mtx b.mtx --time-limit 0 --quiet");
  EXPECT_EQ(late.exit_code, 1);
  EXPECT_TRUE(contains(late.err, "--time-limit"));
}

TEST_F(SolveCommand, KeepsTheIterateWhenInterrupted) {
  for (const int signal : {SIGINT, SIGTERM}) {
    std::filesystem::remove(path("x.mtx"));
    const Outcome outcome =
        interrupt("solve A.mtx b.mtx -o x.mtx --iterations 1e15 --time-limit 60 --json", signal);
    ASSERT_EQ(outcome.exit_code, 1);
    const Report result(outcome.out);
    EXPECT_EQ(result["status"], "cancelled");
    const Column x = read_column("x.mtx");
    ASSERT_EQ(x.size(), 2U);
    EXPECT_NEAR(std::hypot(x[0].real(), x[1].real()), result.number("solution_norm"), 1e-12);
    EXPECT_GT(result.number("solution_norm"), 0);
  }
}

TEST_F(SolveCommand, AnInterruptionEndsEveryColumn) {
  write_array("B.mtx", "1 2 3 4 5 6 7 8 9", 3);
  const Outcome outcome =
      interrupt("solve A.mtx B.mtx -o x.mtx --iterations 1e15 --time-limit 60 --json", SIGINT);
  ASSERT_EQ(outcome.exit_code, 1);
  for (const char* key : {"status", "columns/0/status", "columns/2/status"})
    EXPECT_EQ(Report(outcome.out)[key], "cancelled");
  EXPECT_EQ(read_column("x.mtx").size(), 6U);
}

TEST_F(SolveCommand, DrawsProgressOnlyOnATerminal) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  if (terminal < 0) GTEST_SKIP() << "no pseudo-terminals";
  std::array<char, 64> name{};
  ASSERT_EQ(unlockpt(terminal), 0);
  ASSERT_EQ(ptsname_r(terminal, name.data(), name.size()), 0);
  const std::string slow = "solve A.mtx --iterations 1e15 --time-limit 0.4";
  write_array("B.mtx", "1 2 3 4 5 6", 2);
  for (const char* rhs : {"", " B.mtx"}) EXPECT_EQ(run(slow + rhs + " 2>" + name.data()).exit_code, 1);
  std::string screen(4096, '\0');
  EXPECT_GT(::read(terminal, screen.data(), screen.size()), 0);
  close(terminal);
  EXPECT_TRUE(contains(screen, "] iteration "));
  EXPECT_TRUE(contains(screen, "] column "));
  EXPECT_EQ(run(slow).err.find('\r'), std::string::npos);
}

TEST_F(SolveCommand, WorksInAPipeline) {
  const Outcome outcome = run("solve - b.mtx -o - >x.mtx", "cat A.mtx |");
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_TRUE(contains(outcome.err, "converged"));
  expect_column("x.mtx", {1, -2});
  expect_refusal("solve - -", "both be standard input");
  expect_refusal("solve A.mtx -o - --json", "standard output");
  expect_refusal("solve A.mtx -o - --history /dev/stdout", "standard output");
}

TEST_F(SolveCommand, RefusesBadOptionValues) {
  for (const std::string flag :
       {"--tol", "--step", "--momentum", "--time-limit", "--iterations", "--max-iterations", "--threads",
        "--method", "--backend", "--precision", "--damp", "--l1", "--noise", "--weights", "--precondition"}) {
    for (const char* value : {"-1", "nan", "inf", "0,5", "0.5x", "0x1", "1e999", "''"}) {
      expect_refusal("solve A.mtx -o x.mtx " + flag + ' ' + value, flag);
    }
  }
  expect_refusal("solve A.mtx --iterations 2.5", "whole number");
  expect_refusal("solve A.mtx --threads 4294967297", "out of range");
  expect_refusal("solve A.mtx --momentum 1", "below 1");
  expect_refusal("solve A.mtx --tol 0.1 --tol 0.2", "--tol");
  expect_refusal("solve A.mtx --tolerance 0.1", "--tolerance");
  expect_refusal("solve A.mtx ''", "empty");
  EXPECT_EQ(report("solve A.mtx --iterations 1e2 --step auto --momentum nesterov --tol +.5")["iterations"],
            "100");
}

TEST_F(SolveCommand, RefusesBadInputAndTouchesNoOutput) {
  write("x.mtx", "precious");
  write("h.csv", "precious");
  write_market("bad.mtx", "array real general", "3 1\n1\n2,5\n3\n");
  write_market("short.mtx", "array complex general", "2 1\n1 0\n2 0\n");
  const std::string solve = "solve -o x.mtx --history h.csv --json ";
  expect_refusal(solve + "absent.mtx", "absent.mtx");
  expect_refusal(solve + "A.mtx bad.mtx", "bad.mtx");
  expect_refusal(solve + "A.mtx short.mtx", "3 rows");
  expect_refusal(solve + "A.mtx --x0 b.mtx", "2 columns");
  expect_refusal(solve + "A.mtx --x0 short.mtx", "complex");
  expect_refusal("solve A.mtx -o x.mtx --history absent/h.csv", "absent/h.csv");
  expect_refusal("solve A.mtx --history h.csv -o x.dat", "x.dat");
}

TEST_F(SolveCommand, NeverReplacesAnInput) {
  std::filesystem::create_symlink("A.mtx", path("link.mtx"));
  expect_refusal("solve A.mtx -o ./A.mtx", "would replace the input A");
  expect_refusal("solve A.mtx -o link.mtx", "would replace the input A");
  expect_refusal("solve - -o A.mtx <A.mtx", "would replace the input A");
  expect_refusal("solve A.mtx b.mtx -o b.mtx", "would replace the input B");
}

TEST_F(SolveCommand, VerifiesPublishedMatricesWhateverTheirCondition) {
  if (!have_corpus()) GTEST_SKIP() << "no corpus";
  std::filesystem::create_directory_symlink(std::filesystem::absolute(corpus_folder() / "matrices"),
                                            path("m"));
  for (const std::string name :
       {"ash219", "bcsstk01", "GD06_theory", "gent113", "lp_afiro", "w156", "west0067"}) {
    const std::string solve = "solve --verify --json m/" + name + ".mtx ";
    for (const char* options :
         {"--max-iterations 5000", "--method landweber --max-iterations 5000",
          "--method lsqr --precondition diagonal", "--method cgls --weights sirt --damp 0.01",
          "--l1 0.01 --iterations 200", "--iterations 200", "--precision single --max-iterations 5000",
          "--precision single --iterations 200"}) {
      const std::string json = run(solve + options).out;
      EXPECT_EQ(Report(json)["verification/passed"], "true") << name << ' ' << json;
    }
  }
}

TEST_F(SolveCommand, AMissingBackEndIsAnError) {
  for (const std::string backend : {"cuda", "cusparse"}) {
    expect_refusal("solve A.mtx -o x.mtx --backend " + backend, backend + " back end is not available",
                   "export CUDA_VISIBLE_DEVICES=;");
  }
}

TEST_F(SolveCommand, AFailedRunKeepsTheStartThatItWouldReplace) {
  write_array("x.mtx", "5 6");
  write_array("indefinite.mtx", "1 0 0 -2", 2);
  write_array("c.mtx", "15 -11");
  for (const std::string arguments :
       {"A.mtx b.mtx --step 1 --x0 x.mtx", "A.mtx b.mtx --step 1 --x0 - < x.mtx",
        "indefinite.mtx c.mtx --method cg --x0 x.mtx"}) {
    const Outcome outcome = run("solve -o x.mtx " + arguments);
    EXPECT_EQ(outcome.exit_code, 1) << arguments;
    EXPECT_TRUE(contains(outcome.err, "x.mtx still holds the start vector"));
    expect_column("x.mtx", {5, 6});
  }
}

TEST_F(SolveCommand, VerificationWarnsOfAnErrorThatConditioningAllows) {
  write_market("D.mtx", "coordinate real general", "3 2 2\n1 1 1\n2 2 1e-6\n");
  write_market("d.mtx", "array real general", "3 1\n1\n1\n0\n");
  EXPECT_EQ(run("solve D.mtx d.mtx --precision single --verify").err, "");
  const Outcome outcome = run("solve D.mtx d.mtx --precision single --noise 0.5 --verify");
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_TRUE(contains(outcome.err, "x is 100% from a direct solution"));
}

TEST_F(SolveCommand, AdviceNamesTheLikelyMistake) {
  EXPECT_TRUE(contains(run("solve A.mtx b.mtx --step 0.16 --momentum 0 --max-iterations 10").err,
                       "try: --step auto"));
  EXPECT_TRUE(contains(run("solve b.mtx A.mtx").err, "give the matrix first"));
  EXPECT_TRUE(contains(run("solve A.mtx --method landweber --max-iterations 1").err, "--method auto"));
  EXPECT_TRUE(contains(run("solve A.mtx --max-iterations 1").err, "--precondition diagonal"));
}

TEST_F(SolveCommand, GpuCudaBackEnd) { expect_gpu_solve("cuda"); }
TEST_F(SolveCommand, GpuCusparseBackEnd) { expect_gpu_solve("cusparse"); }

}  // namespace
}  // namespace warpsolve::testing
