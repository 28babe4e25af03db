// Every layout, at every SIMD level, against plain loops. The values are small integers, so that every order
// of addition gives the same sums, and one lost entry shows.
#include "kernels/cpu/layout.hpp"

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <numeric>

#include "kernels/cpu/geometry.hpp"
#include "tests/cpu/patterns.hpp"

namespace warpsolve::detail::cpu {
namespace {

using Wide = std::complex<double>;
using Wides = std::vector<Wide>;

struct Problem {
  const TestPattern& pattern;
  Wides values;
  Wides x;
  Wides y;
};

struct Results {
  Wides product;
  Wides adjoint;
  Wides gradient;
  Wides gradient_without_y;
  double t_squared = 0;

  bool operator==(const Results&) const = default;
};

constexpr float alpha = -1;
constexpr float beta = 2;

Problem make_problem(const TestPattern& pattern, bool complex, bool integers = true) {
  const auto vector = [=](std::size_t count, int seed) {
    const auto part = [=](std::size_t i, int j) {
      const double u = uniform_at(i, j, seed);
      return integers ? std::array{-2, -1, 1, 2}.at(static_cast<int>(4 * u)) : u - 0.5;
    };
    Wides result(count);
    for (std::size_t i = 0; i < count; ++i) result[i] = {part(i, 0), complex ? part(i, 1) : 0};
    return result;
  };
  return {pattern, vector(pattern.columns.size(), 1), vector(pattern.cols, 2), vector(pattern.rows(), 3)};
}

Wides multiply(const Problem& p, const Wides& in, bool adjoint) {
  Wides out(adjoint ? p.x.size() : p.y.size());
  for (std::int64_t i = 0; i < p.pattern.rows(); ++i) {
    for (std::int64_t k = p.pattern.offsets[i]; k < p.pattern.offsets[i + 1]; ++k) {
      const std::int32_t j = p.pattern.columns[k];
      out[adjoint ? j : i] += adjoint ? std::conj(p.values[k]) * in[i] : p.values[k] * in[j];
    }
  }
  return out;
}

Results by_plain_loops(const Problem& p) {
  Results results{multiply(p, p.x, false), multiply(p, p.y, true), {}, {}};
  Wides t = results.product;
  for (Wide& element : t) element *= alpha;
  results.gradient_without_y = multiply(p, t, true);
  for (std::size_t i = 0; i < t.size(); ++i) {
    t[i] += double{beta} * p.y[i];
    results.t_squared += std::norm(t[i]);
  }
  results.gradient = multiply(p, t, true);
  return results;
}

template <class T>
Results by_layout(const Problem& p, const Settings& settings) {
  const auto narrowed = [](const Wides& from) {
    std::vector<T> to(from.size());
    for (std::size_t i = 0; i < to.size(); ++i) to[i] = make_scalar<T>(from[i].real(), from[i].imag());
    return to;
  };
  const auto written_by = [&](std::size_t count, const std::function<void(T*)>& write) {
    std::vector<T> out = narrowed(Wides(count, std::numeric_limits<double>::quiet_NaN()));
    write(out.data());
    Wides wide(count);
    for (std::size_t i = 0; i < count; ++i) wide[i] = {real_part(out[i]), imaginary_part(out[i])};
    return wide;
  };
  const std::vector<T> values = narrowed(p.values);
  const std::vector<T> x = narrowed(p.x);
  const std::vector<T> y = narrowed(p.y);
  const CsrArrays arrays{
      p.pattern.rows(), p.pattern.cols, as_index_array(p.pattern.offsets), as_index_array(p.pattern.columns),
      values.data(),    values.size()};
  ThreadPool pool(settings.threads);
  ExecutorFacts facts;
  const auto layout = make_layout<T>(arrays, settings, pool, facts);
  EXPECT_TRUE(facts.plan.starts_with(settings.forced_layout));

  const SweepScalars<T> scalars{alpha, beta};
  Results results;
  results.product = written_by(y.size(), [&](T* out) { layout->forward(x.data(), out, pool); });
  results.adjoint = written_by(x.size(), [&](T* out) { layout->adjoint(y.data(), out, pool); });
  results.gradient_without_y =
      written_by(x.size(), [&](T* g) { layout->sweep({&scalars, x.data(), nullptr}, g, pool); });
  results.gradient = written_by(
      x.size(), [&](T* g) { results.t_squared = layout->sweep({&scalars, x.data(), y.data()}, g, pool); });
  return results;
}

struct ScalarCase {
  const char* name;
  bool complex;
  Results (*run)(const Problem&, const Settings&);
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
    for (const Simd simd : simd_levels())
      EXPECT_EQ(by_layout<float>(problem, {1, layout, simd}).t_squared, 37 * 0x1p200);
  }
}

}  // namespace
}  // namespace warpsolve::detail::cpu
