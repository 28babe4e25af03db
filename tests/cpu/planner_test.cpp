#include "kernels/cpu/planner.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "kernels/cpu/geometry.hpp"
#include "tests/cpu/patterns.hpp"
#include "tests/support/refusal.hpp"

namespace warpsolve::detail::cpu {
namespace {

Statistics statistics_of(const TestPattern& pattern, std::size_t scalar_bytes = 8) {
  ThreadPool pool(2);
  return measure({pattern.cols, pattern.offsets, pattern.columns}, scalar_bytes, pool);
}

/// Rows that each reach across all the columns, but stay in cache.
Statistics spread(std::int64_t rows, std::int64_t cols, std::int64_t per_row) {
  const std::int64_t nnz = rows * per_row;
  return {.rows = rows,
          .cols = cols,
          .nnz = nnz,
          .scalar_bytes = 8,
          .widest_row = cols,
          .padded_entries = nnz,
          .padded_pairs = nnz,
          .profile = {{0, cols}}};
}

TestPattern band(std::int64_t rows, std::size_t diagonals) {
  std::vector<std::int64_t> offsets(diagonals);
  std::iota(offsets.begin(), offsets.end(), -3);
  return on_diagonals(rows, rows, offsets);
}

TEST(CpuStatistics, DescribeASmallMatrix) {
  const Statistics s = statistics_of({12, {0, 5, 5, 6}, {1, 2, 3, 7, 9, 4}});
  EXPECT_EQ(s.widest_row, 9);
  EXPECT_EQ(s.padded_entries, 8 + 4);
  EXPECT_EQ(s.padded_pairs, 4 + 2);
  EXPECT_EQ(s.diagonals, (std::vector<std::int64_t>{1, 2, 3, 7, 9}));
  ASSERT_EQ(s.profile.size(), 1U);
  EXPECT_EQ(s.profile[0].begin, 1);
  EXPECT_EQ(s.profile[0].end, 10);
}

TEST(CpuStatistics, CountDiagonalsAcrossDistantRows) {
  const auto drifting = [](std::int64_t diagonals) {
    return statistics_of(
        from_rows(20000, 21000, [=](std::int64_t i) { return Columns{i + i * diagonals / 20000}; }));
  };
  EXPECT_EQ(drifting(most_diagonals).diagonals.value().size(), most_diagonals);
  EXPECT_FALSE(drifting(most_diagonals + 1).diagonals);
}

TEST(CpuStatistics, TellScatteredColumnsFromLocalOnes) {
  const Statistics far = statistics_of(scattered(20000, 1 << 22, 5));
  const Statistics near = statistics_of(on_diagonals(20000, 1 << 22, {0, 1, 2, 1 << 20, 1 << 21}));
  EXPECT_GT(far.far_entries, far.nnz * 9 / 10);
  EXPECT_LT(near.far_entries, near.nnz / 8);
}

TEST(CpuPlanner, ChoosesByStructure) {
  const std::vector<std::pair<std::string, TestPattern>> cases{
      {"dense: 75% of", with_density(200, 500, 0.75)},
      {"diagonals: the entries lie on 5 ", on_diagonals(9000, 9000, {-90, -1, 0, 1, 90})},
      {"rows: ", scattered(2000, 4000, 40)},
      {"pairs: ", scattered(2000, 4000, 8, 6)},
      {"tiles: ", scattered(20000, 1 << 22, 5)}};
  for (const auto& [opening, pattern] : cases) {
    for (const std::size_t scalar_bytes : {4, 8, 16}) {
      const Plan plan = choose_plan(statistics_of(pattern, scalar_bytes), 2);
      EXPECT_TRUE(plan.description.starts_with(opening)) << scalar_bytes << ": " << plan.description;
    }
  }
}

TEST(CpuPlanner, KeepsTinyMatricesOnTheCallingThread) {
  for (const TestPattern& pattern :
       {with_density(0, 0, 1), with_density(50, 50, 1), scattered(300, 300, 5)}) {
    EXPECT_EQ(choose_plan(statistics_of(pattern), 64).tasks, 1);
  }
}

TEST(CpuPlanner, UsesEveryThreadWhereCopiesOfGAreCheap) {
  for (const int threads : {1, 2, 7, 64}) {
    const Plan plan = choose_plan(spread(1 << 20, 4096, 64), threads);
    EXPECT_EQ(plan.format, Format::rows);
    EXPECT_GE(plan.tasks, threads);
    EXPECT_EQ(plan.tasks % threads, 0);
  }
}

TEST(CpuPlanner, NeverLetsCopiesOfGMultiplyMemory) {
  const Statistics square = spread(1 << 22, 1 << 22, 12);
  EXPECT_EQ(choose_plan(square, 2).format, Format::rows);
  EXPECT_EQ(choose_plan(square, 64).format, Format::tiles);
  for (int threads = 1; threads <= 256; ++threads) {
    const Plan plan = choose_plan(square, threads);
    const std::int64_t copies = plan.format == Format::tiles ? 0 : plan.tasks - 1;
    EXPECT_LE(copies * square.cols * 8, (square.nnz * 12 + square.rows * 8) / 2) << threads;
  }
}

TEST(CpuPlanner, KeepsABandInOnePassOnManyThreads) {
  const Plan plan = choose_plan(statistics_of(band(200000, 5)), 16);
  EXPECT_EQ(plan.format, Format::diagonals);
  EXPECT_GE(plan.tasks, 16);
}

TEST(CpuPlanner, ShortensIndicesWhileEveryRowFits) {
  EXPECT_TRUE(choose_plan(spread(100, widest_short_row, 8), 1, "rows").short_indices);
  EXPECT_FALSE(choose_plan(spread(100, widest_short_row + 1, 8), 1, "rows").short_indices);
}

TEST(CpuPlanner, SpacesColumnsWhereManyStepsAlias) {
  for (const std::size_t scalar_bytes : {4, 8, 16}) {
    const auto spaced = [=](const TestPattern& pattern) {
      return choose_plan(statistics_of(pattern, scalar_bytes), 1, "pairs").spaced;
    };
    EXPECT_TRUE(spaced(down_an_image(6000, 512, 5)));
    EXPECT_FALSE(spaced(down_an_image(6000, 450, 5)));
    EXPECT_FALSE(spaced(down_an_image(1000, 512, 5)));
    EXPECT_FALSE(spaced(scattered(20000, 2560, 4)));
  }
}

TEST(CpuPlanner, CountsTheGapsInASpacedRowsWidth) {
  for (std::int64_t width = 64000; width <= widest_short_row; ++width) {
    Statistics matrix = spread(1 << 20, width, 8);
    matrix.aliased_entries = matrix.nnz;
    const std::int64_t first = page_bytes / 8 - 1;
    const std::int64_t spaced_width = spaced_column(first + width - 1, 8) - spaced_column(first, 8) + 1;
    const bool short_indices = choose_plan(matrix, 1, "rows").short_indices;
    ASSERT_TRUE(short_indices ? spaced_width <= widest_short_row : spaced_width > widest_short_row - 16)
        << width;
  }
}

TEST(CpuPlanner, SharesOnlyADenseMatrixThatOutweighsTheCacheAndItsVectors) {
  const auto shared_when_full = [](std::int64_t rows, std::int64_t cols, int threads) {
    return choose_plan(spread(rows, cols, cols), threads, "dense", {1, 3}).shared;
  };
  EXPECT_TRUE(shared_when_full(3000, 3000, 2));
  EXPECT_FALSE(shared_when_full(200, 200, 2));
  EXPECT_FALSE(shared_when_full(1 << 22, 4, 2));
  EXPECT_TRUE(shared_when_full(200, 1 << 17, 1));
  EXPECT_FALSE(shared_when_full(200, 1 << 17, 16));
  EXPECT_FALSE(choose_plan(spread(1 << 20, 4096, 64), 2).shared);
}

TEST(CpuPlanner, RefusesWhatAForcedLayoutCannotHold) {
  const auto refusal = [](const Statistics& matrix, const char* layout) {
    return testing::refusal_of([&] { choose_plan(matrix, 1, layout); });
  };
  EXPECT_NO_THROW(choose_plan(statistics_of(band(300, most_diagonals)), 1, "diagonals"));
  EXPECT_EQ(refusal(statistics_of(band(300, most_diagonals + 1)), "diagonals"),
            "the diagonals layout cannot hold more than 128 diagonals");
  EXPECT_EQ(refusal(spread(5, 1, 1), "pairs"), "the pairs layout cannot hold fewer than two columns");
  EXPECT_TRUE(refusal(spread(1 << 30, 1 << 30, 1), "dense").ends_with("nearly all of them zeros"));
  EXPECT_EQ(refusal(spread(5, 5, 1), "Dense"),
            "the CPU has no layout 'Dense'; choose from dense, diagonals, rows, pairs, tiles");
}

TEST(CpuWindows, CoverEachBlockAndGiveEachColumnOneOwner) {
  constexpr std::int64_t cols = 40;
  for (int seed = 0; seed < 300; ++seed) {
    std::vector<ColumnSpan> spans(8);
    for (std::size_t k = 0; k < spans.size(); ++k) {
      const std::int64_t begin = pick(cols, k, 0, seed);
      spans[k] = {begin, std::min(cols, begin + pick(1 + seed % cols, k, 1, seed))};
    }
    std::int64_t owned = 0;
    for (const Share& share : assign_windows(spans, {0, seed % 3, 2, 5, 8}, cols)) {
      ASSERT_EQ(share.owned.begin, owned) << seed;
      ASSERT_GE(share.owned.size(), 0) << seed;
      owned = share.owned.end;
      for (std::int64_t k = share.first; k < share.last; ++k) {
        const ColumnSpan window = k < share.split ? share.copied : share.owned;
        ASSERT_TRUE(spans[k].empty() || (window.begin <= spans[k].begin && spans[k].end <= window.end))
            << seed;
      }
    }
    ASSERT_EQ(owned, cols) << seed;
  }
}

TEST(CpuWindows, CopyOnlyTheSeamOfABand) {
  const std::vector<Share> shares = assign_windows({{0, 11}, {9, 21}, {19, 31}, {29, 40}}, {0, 2, 4}, 40);
  EXPECT_TRUE(shares.at(0).copied.empty());
  EXPECT_EQ(shares.at(1).split, 3);
  EXPECT_EQ(shares.at(1).copied.size(), 12);
}

}  // namespace
}  // namespace warpsolve::detail::cpu
