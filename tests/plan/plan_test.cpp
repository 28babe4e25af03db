// Which layouts the GPU planner offers, in which order.
#include "kernels/plan/plan.hpp"

#include <gmock/gmock.h>

#include "kernels/plan/graph_length.hpp"
#include "tests/plan/cards.hpp"

namespace warpsolve::detail {
namespace {

using enum LayoutKind;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

constexpr Locality on_a_grid{.sectors = 0.15, .columns = 0.6, .jumps = 0.05, .strays = 0.04};
constexpr Locality in_runs{.sectors = 0.05, .columns = 0.15, .jumps = 0.3, .strays = 0.9};
constexpr Locality at_random{.sectors = 1, .columns = 1, .jumps = 1, .strays = 1};

constexpr MatrixStatistics small_dense{700, 2300, 1200000, 8, 1800};
constexpr MatrixStatistics small_stencil{12000, 12000, 59000, 8, 5, 5, Packing::whole, on_a_grid};
constexpr MatrixStatistics large_dense{9000,  21000, 130000000,      8,
                                       15000, 0,     Packing::whole, {0.3, 1, 0, 0.1, 0.9}};
constexpr MatrixStatistics large_stencil{9000000, 9000000, 62000000, 8, 7, 7, Packing::whole, on_a_grid};
constexpr MatrixStatistics short_rows{900000, 5000, 45000000,       8,
                                      50,     0,    Packing::whole, {0.4, 0.8, 0, 0.7, 1}};
constexpr MatrixStatistics long_rows{150000, 250000, 120000000,      4,
                                     1000,   0,      Packing::whole, {0.25, 0.9, 0, 0.5, 0.8}};
constexpr MatrixStatistics uneven{3000000, 3000000, 40000000, 8, 90000, 0, Packing::whole, at_random};
constexpr MatrixStatistics shuffled_mesh{3000000, 3000000, 21000000, 8, 12, 0, Packing::whole, at_random};
constexpr MatrixStatistics dummies{6000000, 800000, 18000000,       8,
                                   3,       0,      Packing::coded, {0.06, 0.13, 0.05, 0.1, 0.7}};
constexpr MatrixStatistics damped{2100000, 550000, 19000000, 8, 12, 0, Packing::whole, in_runs, 0, 550000};
constexpr std::array all_matrices{small_dense, small_stencil, large_dense,   large_stencil, short_rows,
                                  long_rows,   uneven,        shuffled_mesh, dummies,       damped};

std::vector<LayoutKind> kinds(const MatrixStatistics& matrix, const PlanRequest& request = {},
                              const DeviceFacts& card = h100) {
  std::vector<LayoutKind> offered;
  for (const Candidate& candidate : plan(matrix, card, request)) offered.push_back(candidate.kind);
  return offered;
}

/// Those that would be built to challenge a leader that takes so long.
std::vector<LayoutKind> challengers(const std::vector<Candidate>& candidates, double seconds) {
  std::vector<LayoutKind> tried;
  for (const Candidate& candidate : std::span(candidates).subspan(1)) {
    if (seconds > candidate.challenges_above) tried.push_back(candidate.kind);
  }
  return tried;
}

std::vector<LayoutKind> products(const MatrixStatistics& matrix, const PlanRequest& request) {
  std::vector<LayoutKind> offered;
  for (const Candidate& candidate : plan_product({.tries_each_product = true}, matrix, h100, request))
    offered.push_back(candidate.kind);
  return offered;
}

TEST(Plan, EachKindOfMatrixGetsItsLayoutFirst) {
  EXPECT_EQ(kinds(small_dense).front(), resident_bitmap);
  EXPECT_EQ(kinds(small_stencil).front(), resident_rows);
  EXPECT_EQ(kinds(large_dense).front(), bitmap);
  EXPECT_EQ(kinds(large_stencil).front(), diagonals);
  EXPECT_EQ(kinds(short_rows).front(), panels);
  EXPECT_EQ(kinds(dummies).front(), patches);
  EXPECT_EQ(kinds(damped).front(), stacked);
}

TEST(Plan, WhatNoOnePassLayoutHoldsGoesToATrialOfEachProduct) {
  EXPECT_TRUE(plan(uneven, h100, {}).front().tries_each_product);
  EXPECT_EQ(products(uneven, {}).front(), slabs);
  EXPECT_THAT(products(uneven, {}), Contains(cusparse).Times(2));
  EXPECT_THAT(products(long_rows, {.kernels = Kernels::ours}), UnorderedElementsAre(strips, bundles, rows));
  EXPECT_THAT(kinds(uneven, {.kernels = Kernels::cusparse}), ElementsAre(cusparse));
}

TEST(Plan, ALeaderAsFastAsPredictedGoesUnchallengedAndACliffDoesNot) {
  for (const MatrixStatistics& matrix : {large_dense, large_stencil, short_rows, dummies}) {
    const std::vector<Candidate> candidates = plan(matrix, h100, {});
    EXPECT_THAT(challengers(candidates, candidates[0].seconds), IsEmpty());
    EXPECT_THAT(challengers(candidates, 4 * candidates[0].seconds), Contains(rows));
  }
}

TEST(Plan, CrowdedColumnsRuleOutAtomicsOnEachEntry) {
  const std::vector<Candidate> candidates = plan(dummies, h100, {});
  EXPECT_THAT(challengers(candidates, 5 * candidates[0].seconds), Not(Contains(bundles_scatter)));
}

TEST(Plan, ReorderingNeedsScatteredGathersAndIterationsToRepayIt) {
  const auto is_tried = [](const MatrixStatistics& matrix, std::int64_t iterations) {
    const std::vector<Candidate> candidates = plan(matrix, h100, {.expected_iterations = iterations});
    return std::ranges::count(challengers(candidates, 1.7 * candidates[0].seconds), reordered) > 0;
  };
  EXPECT_TRUE(is_tried(shuffled_mesh, 1000));
  EXPECT_FALSE(is_tried(shuffled_mesh, 50));
  EXPECT_FALSE(is_tried(large_stencil, 1000000));
  EXPECT_THAT(kinds(shuffled_mesh, {.inside = stacked}), Contains(reordered));
  EXPECT_THAT(kinds(shuffled_mesh, {.inside = reordered}), Not(Contains(reordered)));
  EXPECT_THAT(kinds(damped, {.inside = reordered}), Not(Contains(stacked)));
}

TEST(Plan, AShortRunSkipsTheTrial) {
  for (const MatrixStatistics& matrix : all_matrices)
    EXPECT_THAT(challengers(plan(matrix, h100, {.expected_iterations = 10}), 1), IsEmpty());
  EXPECT_EQ(kinds(long_rows, {.expected_iterations = 10}).front(), rows);
  EXPECT_EQ(kinds(uneven, {.expected_iterations = 10}).front(), strips);
}

TEST(Plan, WithNoTrialABitmapMustBeFullerWhereRowsSpanBlocks) {
  const auto first = [](std::int64_t cols, double fill) {
    const auto length = static_cast<std::int64_t>(fill * static_cast<double>(cols));
    return kinds({100000, cols, 100000 * length, 8, length}, {.deterministic = true}).front();
  };
  EXPECT_EQ(first(1024, 0.21), bitmap);
  EXPECT_NE(first(1024, 0.19), bitmap);
  EXPECT_EQ(first(4096, 0.41), bitmap);
  EXPECT_NE(first(4096, 0.39), bitmap);
}

TEST(Plan, MostlyEmptyDiagonalsAreNotStored) {
  EXPECT_THAT(kinds({9000000, 9000000, 27000000, 8, 5, 9}), Not(Contains(diagonals)));
}

TEST(Plan, DeterministicPlansHaveNoAtomicsAndNoTrials) {
  for (const MatrixStatistics& matrix : all_matrices) {
    for (const DeviceFacts& card : cards) {
      EXPECT_THAT(kinds(matrix, {.deterministic = true}, card),
                  Each(Not(AnyOf(panels, patches, bundles_scatter, slabs, scatter, stacked, reordered))));
      EXPECT_THAT(challengers(plan(matrix, card, {.deterministic = true}), 1), IsEmpty());
      EXPECT_EQ(kinds(matrix, {}, card).back(), scatter);
    }
  }
}

TEST(Plan, ResidenceNeedsTheRoomTheWholeMatrixAndCooperativeLaunches) {
  DeviceFacts no_cooperation = h100;
  no_cooperation.cooperative_launch = false;
  const auto never_resident = Each(Not(AnyOf(resident_bitmap, resident_rows)));
  EXPECT_THAT(kinds(small_dense, {}, t4), never_resident);
  EXPECT_THAT(kinds(small_dense, {.whole_matrix = false}), never_resident);
  EXPECT_THAT(kinds(small_stencil, {}, no_cooperation), never_resident);
  EXPECT_THAT(kinds(large_dense, {}, no_cooperation), Not(Contains(bitmap)));
}

TEST(Plan, AForcedLayoutIsOfferedAloneOrNotAtAll) {
  EXPECT_THAT(kinds(small_stencil, {.forced = panels}), ElementsAre(panels));
  EXPECT_THAT(kinds(uneven, {.forced = panels}), IsEmpty());
  EXPECT_THAT(kinds(uneven, {.forced = diagonals}), IsEmpty());
}

TEST(GraphLength, FollowsTheCostOfAnIteration) {
  EXPECT_EQ(graph_length(0), 16);
  EXPECT_EQ(graph_length(1e-5), 16);
  EXPECT_EQ(graph_length(3e-4), 4);
  EXPECT_EQ(graph_length(1.5e-3), 1);
  EXPECT_EQ(graph_length(60), 1);
}

}  // namespace
}  // namespace warpsolve::detail
