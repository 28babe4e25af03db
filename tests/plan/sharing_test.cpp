#include "kernels/plan/sharing.hpp"

#include <gmock/gmock.h>

#include "tests/plan/cards.hpp"

namespace warpsolve::detail {
namespace {

constexpr MatrixStatistics tall{900000, 5000, 50000000, 8};

TEST(Sharing, TheKindFollowsTheDensityAndTheBackEnd) {
  EXPECT_EQ(plan_sharing(tall, LayoutKind::panels, {}, false).kind, SharedKind::slices);
  EXPECT_EQ(plan_sharing({9000, 9000, 50000000, 8}, LayoutKind::bitmap, {}, false).kind, SharedKind::dense);
  EXPECT_EQ(plan_sharing(tall, LayoutKind::cusparse, {Kernels::cusparse}, false).kind, SharedKind::cusparse);
}

TEST(Sharing, ATrialDecidesUnlessTheAnswerIsKnown) {
  const auto fewest = [](LayoutKind single, const PlanRequest& request, bool always = false) {
    return plan_sharing(tall, single, request, always).fewest_systems;
  };
  EXPECT_EQ(fewest(LayoutKind::panels, {}), std::nullopt);
  EXPECT_EQ(fewest(LayoutKind::panels, {.expected_iterations = 20}), never_shared);
  EXPECT_EQ(fewest(LayoutKind::resident_rows, {}), never_shared);
  EXPECT_EQ(fewest(LayoutKind::resident_rows, {}, true), 2);
  EXPECT_EQ(fewest(LayoutKind::cusparse, {Kernels::cusparse, true}, true), never_shared);
}

TEST(Sharing, ADeterministicPlanNeverAsksTheClock) {
  const PlanRequest request{.deterministic = true};
  EXPECT_LE(plan_sharing(tall, LayoutKind::strips, request, false).fewest_systems.value(), most_systems);
  EXPECT_EQ(
      plan_sharing({9000000, 9000000, 45000000, 8}, LayoutKind::diagonals, request, false).fewest_systems,
      never_shared);
}

TEST(Sharing, EveryCountFromTheFewestOnWins) {
  std::vector<int> timed;
  const auto fewest = [&](double single, double fixed, double each) {
    timed.clear();
    const auto shared = [&](int systems) {
      timed.push_back(systems);
      return fixed + each * systems;
    };
    return fewest_winning_systems(single, shared, 8);
  };
  EXPECT_EQ(fewest(1, 1, 0.1), 2);
  EXPECT_THAT(timed, ::testing::ElementsAre(16, 8, 4));
  EXPECT_EQ(fewest(1, 4.5, 0), 5);
  // Eight systems would win, but nine to twelve take as long as sixteen.
  EXPECT_EQ(fewest(1, 0, 0.76), 13);
  EXPECT_EQ(fewest(1, 0, 1), never_shared);
  EXPECT_THAT(timed, ::testing::ElementsAre(16));
  EXPECT_EQ(fewest(3e-6, 1e-6, 0), never_shared) << "the launches alone cost more";
}

TEST(Sharing, PiecesFollowTheMeanRowAndFillTheCard) {
  EXPECT_EQ(piece_entries({1000000, 1000000, 60000000, 8}, h100), 60);
  EXPECT_EQ(piece_entries({5000, 900000, 90000000, 8}, h100), 128);
  EXPECT_EQ(piece_entries({50, 900000, 2000000, 8}, h100), 16);
  EXPECT_EQ(piece_entries({}, t4), 16);
}

}  // namespace
}  // namespace warpsolve::detail
