#include <warpsolve/devices.hpp>

#include "tests/cones/samples.hpp"

namespace warpsolve::testing {

ConeOptions options_under_test() { return {.backend = Backend::cpu, .threads = 3}; }

namespace {

TEST(CpuCones, ResultsDoNotDependOnTheThreads) {
  const Sizes sizes = random_sizes(100, 60000, 1);
  Sample<double> several(sizes);
  Cones<double> one(sizes, {.threads = 1});
  const std::vector<double> x = several.interior();
  std::vector<double> expected = several.blank();
  std::vector<double> in_place = x;
  EXPECT_EQ(several.cones.barrier(in_place, {.gradient = in_place}).total,
            one.barrier(x, {.gradient = expected}).total);
  EXPECT_EQ(in_place, expected);
}

TEST(CpuCones, AGpuIsUsedOnlyOnRequest) {
  EXPECT_EQ(Cones<float>::uniform(1 << 20, 4).backend(), Backend::cpu);
  if (find_devices().gpus.empty()) {
    EXPECT_TRUE(
        refuses([] { (void)Cones<float>::uniform(1, 4, {.backend = Backend::cuda}); }, "not available"));
  }
}

}  // namespace
}  // namespace warpsolve::testing
