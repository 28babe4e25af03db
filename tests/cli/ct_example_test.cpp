// The CT example, judged by what it prints and by the pixels of its picture.
#include <cmath>

#include "tests/cli/program.hpp"

namespace warpsolve::testing {
namespace {

using CtExample = Program;

TEST_F(CtExample, RegularisationBeatsPlainLeastSquares) {
  const Outcome outcome = run("", "exec '" WARPSOLVE_CT_EXAMPLE "' ct.pgm;");
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  const std::string plain = outcome.out.substr(0, outcome.out.find('\n'));
  const std::string regularised = outcome.out.substr(plain.size());
  const auto figure = [](const std::string& line, const std::string& label) {
    return std::stod(line.substr(line.find(label) + label.size()));
  };
  EXPECT_TRUE(contains(regularised, "noise_level"));
  EXPECT_EQ(figure(regularised, "least pixel"), 0);
  EXPECT_LT(figure(plain, "least pixel"), -0.1);
  EXPECT_LT(figure(regularised, "error"), 15);
  EXPECT_GT(figure(plain, "error"), 3 * figure(regularised, "error"));

  constexpr int side = 128;
  const std::string header = "P5\n384 128\n255\n";
  const std::string picture = read("ct.pgm");
  ASSERT_EQ(picture.size(), header.size() + 3 * side * side);
  EXPECT_TRUE(picture.starts_with(header));
  const auto distance_from_phantom = [&](int panel) {
    double distance = 0;
    for (int k = 0; k < side * side; ++k) {
      const std::size_t at = header.size() + k / side * 3 * side + k % side;
      distance = std::hypot(distance, static_cast<unsigned char>(picture[at]) -
                                          static_cast<unsigned char>(picture[at + panel * side]));
    }
    return distance;
  };
  EXPECT_LT(2 * distance_from_phantom(2), distance_from_phantom(1));
}

}  // namespace
}  // namespace warpsolve::testing
