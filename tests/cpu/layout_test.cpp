// Every layout, at every SIMD level, against plain loops.
#include "kernels/cpu/layout.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/cpu/geometry.hpp"
#include "tests/cpu/open_matrix.hpp"
#include "tests/cpu/problem.hpp"

namespace warpsolve::detail::cpu {
namespace {

struct Results {
  Wides product{};
  Wides adjoint{};
  Wides gradient{};
  Wides gradient_without_y{};
  Wides weighted_gradient{};
  Wides t{};
  Wides t_over_y{};  ///< From the weighted sweep.
  double t_squared = 0;
  double weighted_t_squared = 0;
  Wides entries{};  ///< In the pattern's order.

  bool operator==(const Results&) const = default;
};

constexpr float alpha = -1;
constexpr float beta = 2;

Results by_plain_loops(const Problem& p) {
  Results results{multiply(p, p.x, false), multiply(p, p.y, true)};
  Wides t = results.product;
  for (Wide& element : t) element *= alpha;
  results.gradient_without_y = multiply(p, t, true);
  for (std::size_t i = 0; i < t.size(); ++i) {
    t[i] += double{beta} * p.y[i];
    results.t_squared += std::norm(t[i]);
  }
  results.gradient = multiply(p, t, true);
  results.t = results.t_over_y = t;
  const std::vector<double> w = row_weights<double>(p.pattern.rows());
  for (std::size_t i = 0; i < t.size(); ++i) {
    results.weighted_t_squared += w[i] * std::norm(t[i]);
    t[i] *= w[i];
  }
  results.weighted_gradient = multiply(p, t, true);
  results.entries = p.values;
  return results;
}

template <class T>
Wides entries_of(const Layout<T>& layout, const TestPattern& pattern) {
  std::vector<T> entries(pattern.columns.size());
  layout.for_each_entry(
      [&](std::int64_t row, std::int64_t column, T value) {
        ASSERT_TRUE(row >= 0 && row < pattern.rows() && column >= 0 && column < pattern.cols);
        if (squared_magnitude(value) == 0) return;
        const auto begin = pattern.columns.begin();
        const auto [found, after] =
            std::equal_range(begin + pattern.offsets[row], begin + pattern.offsets[row + 1], column);
        ASSERT_TRUE(found != after);
        entries[found - begin] += value;
      },
      nullptr);
  return widened(entries);
}

template <class T>
Results by_layout(const Problem& p, const TestSettings& settings) {
  const auto written_by = [&](std::size_t count, const std::function<void(T*)>& write) {
    std::vector<T> out = not_numbers<T>(count);
    write(out.data());
    return widened(out);
  };
  const std::vector<T> values = narrowed<T>(p.values);
  const std::vector<T> x = narrowed<T>(p.x);
  std::vector<T> y = narrowed<T>(p.y);
  std::vector<T> t = not_numbers<T>(y.size());
  const auto w = row_weights<RealOf<T>>(p.pattern.rows());
  Context context(settings.threads, settings.simd);
  ThreadPool& pool = context.pool();
  OperatorFacts facts;
  const auto layout = make_layout<T>(arrays_of(p.pattern, values), {settings.forced_layout}, context, facts);
  EXPECT_TRUE(facts.plan.starts_with(settings.forced_layout));

  const SweepScalars<T> scalars{alpha, beta};
  Results results;
  results.product = written_by(y.size(), [&](T* out) { layout->forward(x.data(), out, pool); });
  results.adjoint = written_by(x.size(), [&](T* out) { layout->adjoint(y.data(), out, pool); });
  results.gradient_without_y =
      written_by(x.size(), [&](T* g) { layout->sweep({&scalars, x.data(), nullptr}, g, pool); });
  results.gradient = written_by(x.size(), [&](T* g) {
    results.t_squared = layout->sweep({&scalars, x.data(), y.data(), nullptr, t.data()}, g, pool);
  });
  results.t = widened(t);
  results.weighted_gradient = written_by(x.size(), [&](T* g) {
    results.weighted_t_squared = layout->sweep({&scalars, x.data(), y.data(), w.data(), y.data()}, g, pool);
  });
  results.t_over_y = widened(y);
  results.entries = entries_of(*layout, p.pattern);
  return results;
}

struct ScalarCase {
  const char* name;
  bool complex;
  Results (*run)(const Problem&, const TestSettings&);
};

constexpr std::array<ScalarCase, 4> scalar_cases{{{"float32", false, by_layout<float>},
                                                  {"float64", false, by_layout<double>},
                                                  {"complex64", true, by_layout<Complex<float>>},
                                                  {"complex128", true, by_layout<Complex<double>>}}};

/// The empty name stands for the planner's choice.
void expect_exact(const TestPattern& pattern, const std::vector<std::string>& layouts) {
  for (const ScalarCase& scalar : scalar_cases) {
    const Problem problem = make_problem(pattern, scalar.complex);
    const Results expected = by_plain_loops(problem);
    for (const std::string& layout : layouts) {
      for (const Simd simd : simd_levels()) {
        for (const int threads : {1, 3}) {
          EXPECT_TRUE(scalar.run(problem, {threads, layout, simd}) == expected)
              << pattern.rows() << " x " << pattern.cols << ", " << scalar.name << ", " << layout << ", "
              << to_string(simd) << ", " << threads << " threads";
        }
      }
    }
  }
}

const std::vector<std::string> all_layouts{"", "dense", "diagonals", "rows", "pairs", "tiles"};
const std::vector<std::string> sparse_layouts{"", "rows", "pairs", "tiles"};

TEST(CpuLayouts, AreAllTestedHere) {
  EXPECT_EQ(layout_names(), std::vector(all_layouts.begin() + 1, all_layouts.end()));
}

TEST(CpuLayouts, HoldEmptyAndSingleColumnShapes) {
  for (const auto& [rows, cols] : {std::pair{0, 0}, {3, 0}, {0, 1}, {1, 1}, {90, 1}}) {
    expect_exact(with_density(rows, cols, 0.9), {"", "dense", "diagonals", "rows", "tiles"});
  }
  expect_exact(with_density(0, 2, 1), all_layouts);
  expect_exact(with_density(1100, 7, 0), all_layouts);
}

TEST(CpuLayouts, HoldEveryRemainderOfAVectorAndAPanel) {
  for (int cols = 2; cols <= 34; ++cols) expect_exact(with_density(1 + cols % 9, cols, 1), all_layouts);
}

TEST(CpuLayouts, HoldRandomSmallMatrices) {
  for (int seed = 0; seed < 25; ++seed) {
    expect_exact(with_density(1 + pick(60, seed, 0), 2 + pick(60, seed, 1), uniform_at(seed, 2, 0), seed),
                 all_layouts);
  }
}

TEST(CpuLayouts, HoldEveryRowOfFiveColumns) {
  const auto bits_of = [](std::int64_t i) {
    Columns row;
    for (int j = 0; j < 5; ++j) row.insert((i >> j) % 2 == 1 ? j : -1);
    return row;
  };
  expect_exact(from_rows(32, 5, bits_of), all_layouts);
}

TEST(CpuLayouts, HoldManyBlocks) {
  std::vector<std::string> layouts = sparse_layouts;
  layouts.emplace_back("dense");
  expect_exact(with_density(1539, 19, 0.5), layouts);
  expect_exact(with_density(13, 2309, 0.7), layouts);
}

TEST(CpuLayouts, HoldBandsThatLeaveTheMatrix) {
  const std::vector<std::string> layouts{"", "diagonals", "rows", "pairs", "tiles"};
  expect_exact(on_diagonals(3001, 3001, {-70, -1, 0, 1, 70}), layouts);
  expect_exact(on_diagonals(3001, 700, {-1500, -1499, 3}), layouts);
  expect_exact(on_diagonals(1025, 5000, {-1024, 900, 4999}), layouts);
  std::vector<std::int64_t> most(most_diagonals);
  std::iota(most.begin(), most.end(), -60);
  expect_exact(on_diagonals(150, 140, most), layouts);
}

TEST(CpuLayouts, HoldRowsOnEitherSideOfSixteenBits) {
  for (const std::int64_t width : {widest_short_row, widest_short_row + 1, widest_short_row + 2}) {
    expect_exact(on_diagonals(9, width + 8, {0, 5, 6, width - 1}), sparse_layouts);
  }
}

TEST(CpuLayouts, HoldOneHugeRowAmongEmptyOnes) {
  const auto one_row = [](std::int64_t i) {
    Columns row;
    for (std::int64_t j = 0; i == 700 && j < 70001; j += 1 + j % 3) row.insert(j);
    return row;
  };
  expect_exact(from_rows(1500, 70001, one_row), sparse_layouts);
}

TEST(CpuLayouts, HoldSpacedColumns) { expect_exact(down_an_image(6000, 512, 5), {"rows", "pairs"}); }

TEST(CpuLayouts, HoldSeveralTilesEachWay) { expect_exact(scattered(65537, 65553, 1), {"tiles"}); }

TEST(CpuLayouts, GiveTheSameBitsOnEveryRun) {
  const TestPattern pattern = on_diagonals(700, 300, {-400, -250, -100, -1, 0, 1, 2, 100});
  const Problem problem = make_problem(pattern, true, false);
  for (const std::string& layout : layout_names()) {
    const Results first = by_layout<Complex<float>>(problem, {5, layout});
    for (int run = 0; run < 20; ++run)
      ASSERT_TRUE(by_layout<Complex<float>>(problem, {5, layout}) == first) << layout;
  }
}

TEST(CpuLayouts, SquareInDouble) {
  const TestPattern pattern = on_diagonals(37, 37, {0});
  const Problem problem{pattern, Wides(37, 1), Wides(37, 0x1p100), Wides(37)};
  for (const std::string& layout : layout_names()) {
    for (const Simd simd : simd_levels()) {
      const Results results = by_layout<float>(problem, {1, layout, simd});
      EXPECT_EQ(results.t_squared, 37 * 0x1p200);
      EXPECT_EQ(results.weighted_t_squared, by_plain_loops(problem).weighted_t_squared);
    }
  }
}

}  // namespace
}  // namespace warpsolve::detail::cpu
