// The path-following example, on a problem that is built around its answer.
#include <cstdlib>

#include "tests/cones/samples.hpp"
#include "tests/io/scratch.hpp"

namespace warpsolve::testing {
namespace {

using ConeExample = FileTest;

TEST_F(ConeExample, FindsAKnownOptimum) {
  const Sizes sizes{3, 1, 4, 10, 1, 2, 40, 5, 3};
  Sample<double> sample(sizes);
  // The two projections of any vector are complementary. These cones are inside, on the boundary and at the
  // apex.
  std::vector<double> optimum = sample.blank();
  std::vector<double> multiplier = sample.blank();
  std::vector<double> split = sample.random();
  split[sample.start(0)] = 3;
  split[sample.start(2)] = -3;
  for (std::int64_t k = 0; k < std::ssize(sizes); ++k) {
    std::ranges::copy(oracle::projection(sample.cone(split, k)), &optimum[sample.start(k)]);
    std::ranges::copy(oracle::projection(-sample.cone(split, k)), &multiplier[sample.start(k)]);
  }

  // With A = [I; B] and b = A x - (z, 0), the gradient A'(A x - b) is z.
  const int cols = static_cast<int>(optimum.size());
  CsrMatrix<double> a;
  a.rows = cols + 30;
  a.cols = cols;
  a.offsets = {0};
  std::vector<double> b = combined(1, optimum, -1, multiplier);
  b.resize(a.rows);
  for (int i = 0; i < a.rows; ++i) {
    const std::vector<double> row = sample.random();
    for (int j = 0; j < cols; ++j) {
      if (i < cols && j != i) continue;
      a.columns.push_back(j);
      a.values.push_back(i < cols ? 1 : row[j]);
      if (i >= cols) b[i] += row[j] * optimum[j];
    }
    a.offsets.push_back(std::ssize(a.values));
  }
  write_matrix(folder / "A.mtx", a);
  write_vector(folder / "b.mtx", b);
  write_vector(folder / "sizes.mtx", std::vector<double>(sizes.begin(), sizes.end()));

  const std::string command =
      "cd '" + folder.string() + "' && '" WARPSOLVE_CONE_EXAMPLE "' A.mtx b.mtx sizes.mtx x.mtx";
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(concurrency-mt-unsafe,bugprone-command-processor)
  const std::vector<double> x = read_vector<double>(folder / "x.mtx");
  ASSERT_EQ(x.size(), optimum.size());
  for (int j = 0; j < cols; ++j) EXPECT_NEAR(x[j], optimum[j], 1e-6) << j;
}

}  // namespace
}  // namespace warpsolve::testing
