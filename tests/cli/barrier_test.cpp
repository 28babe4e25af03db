#include <cmath>
#include <warpsolve/devices.hpp>

#include "tests/cli/program.hpp"

namespace warpsolve::testing {
namespace {

class BarrierCommand : public Program {
 protected:
  void write_column(const std::string& name, const std::vector<std::string>& entries) const {
    std::string body = std::to_string(entries.size()) + " 1\n";
    for (const std::string& entry : entries) body += entry + '\n';
    write_market(name, "array real general", body);
  }
  void SetUp() override {
    Program::SetUp();
    write_column("x.mtx", {"5", "3", "0", "2", "1", "1"});
    write_column("sizes.mtx", {"3", "2", "1"});
  }
};

TEST_F(BarrierCommand, WritesValuesAndGradientOnEveryBackEnd) {
  write_column("d.mtx", {"0", "0", "1", "1", "1", "0"});
  for (const std::string backend : {"cpu", "cuda"}) {
    if (backend == "cuda" && find_devices().gpus.empty()) continue;
    const Report json = report(
        "barrier x.mtx --cones sizes.mtx -o v.mtx --gradient g.mtx --direction d.mtx --backend " + backend);
    EXPECT_EQ(json["backend"], backend);
    EXPECT_EQ(json["cones"], "3");
    EXPECT_EQ(json["outside"], "0");
    EXPECT_EQ(json["first_outside"], "null");
    EXPECT_NEAR(json.number("total"), -std::log(48), 1e-14);
    EXPECT_NEAR(json.number("max_step"), 4, 1e-14);
    EXPECT_NEAR(json.number("margin"), 1, 1e-14);
    EXPECT_NEAR(read_column("v.mtx").at(1).real(), -std::log(3), 1e-14);
    EXPECT_TRUE(contains(read("g.mtx"), "6 1\n-0.625\n0.375\n0\n"));
  }
}

TEST_F(BarrierCommand, TakesOneSizeAConventionAndAPrecision) {
  const Report json =
      report("barrier x.mtx --cone-size 3 --convention half-log --precision single --direction x.mtx");
  EXPECT_NEAR(json.number("total"), -std::log(32) / 2, 1e-14);
  EXPECT_EQ(json["scalar"], "float32");
  EXPECT_EQ(json["max_step"], "null");
  EXPECT_TRUE(
      contains(run("barrier - --cone-size 3 --direction x.mtx < x.mtx").out, "largest step  unbounded"));
}

TEST_F(BarrierCommand, APointOutsideIsAnAnswerWithAWarning) {
  const Outcome outcome = run("barrier x.mtx --cone-size 2 -o v.mtx --gradient g.mtx --json");
  EXPECT_EQ(outcome.exit_code, 0);
  const Report json(outcome.out);
  EXPECT_EQ(json["total"], "null");
  EXPECT_EQ(json["outside"], "2");
  EXPECT_EQ(json["first_outside"], "1");
  EXPECT_TRUE(contains(outcome.err, "2 of the 3 cones"));
  EXPECT_TRUE(read("v.mtx").ends_with("\ninf\ninf\n"));
  EXPECT_TRUE(read("g.mtx").ends_with("0.375\nnan\nnan\nnan\nnan\n"));
}

TEST_F(BarrierCommand, BadInputIsRefused) {
  write_column("nan.mtx", {"5", "3", "nan", "2", "1", "1"});
  write_column("short.mtx", {"3", "2"});
  write_column("half.mtx", {"3.5", "2.5"});
  write_market("complex.mtx", "array complex general", "1 1\n1 0\n");
  expect_refusal("barrier x.mtx -o v.mtx", "either --cone-size M or --cones FILE");
  expect_refusal("barrier x.mtx --cone-size 3 --cones sizes.mtx", "either --cone-size M or --cones FILE");
  expect_refusal("barrier x.mtx --cone-size 4 -o v.mtx",
                 "6 elements, which is not a multiple of the cone size, 4");
  expect_refusal("barrier x.mtx --cone-size 0", "not a cone size");
  expect_refusal("barrier x.mtx --cones short.mtx -o v.mtx", "add up to 5, but x.mtx has 6 elements");
  expect_refusal("barrier x.mtx --cones half.mtx", "entry 1 is 3.5");
  expect_refusal("barrier nan.mtx --cone-size 3 -o v.mtx", "nan.mtx, line 5");
  expect_refusal("barrier x.mtx --cone-size 3 -o v.mtx --direction nan.mtx", "nan.mtx, line 5");
  expect_refusal("barrier x.mtx --cone-size 3 -o v.mtx --direction short.mtx", "short.mtx has 2 elements");
  expect_refusal("barrier complex.mtx --cone-size 1", "cones are real");
  expect_refusal("barrier x.mtx --cone-size 3 --gradient x.mtx", "--gradient");
  expect_refusal("barrier x.mtx --cone-size 3 -o v.mtx --gradient g.dat", "g.dat");
  expect_refusal("barrier x.mtx --cone-size 3 --backend cusparse", "use cuda");
}

}  // namespace
}  // namespace warpsolve::testing
