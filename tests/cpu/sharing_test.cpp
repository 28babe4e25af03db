// Many right-hand sides at once, against plain loops and against the same systems alone.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/matrix.hpp"
#include "tests/cpu/open_matrix.hpp"
#include "tests/cpu/problem.hpp"

namespace warpsolve::detail::cpu {
namespace {

/// Each system has its own numbers. They also take turns to have no y, to keep t, and to keep it over y.
struct System {
  System(const Problem& p, int number, bool complex, bool integers)
      : alpha(static_cast<float>(1 + number % 2)),
        beta(static_cast<float>(number - 7)),
        x(random_vector(p.x.size(), 10 + number, complex, integers)),
        y(random_vector(p.y.size(), 30 + number, complex, integers)),
        has_y(number % 4 != 1),
        keeps_t(number % 4 != 0),
        t_over_y(number % 4 == 2) {}

  float alpha;
  float beta;
  Wides x;
  Wides y;
  bool has_y;
  bool keeps_t;
  bool t_over_y;
};

std::vector<System> make_systems(const Problem& p, int count, bool complex, bool integers = true) {
  std::vector<System> systems;
  systems.reserve(count);
  for (int k = 0; k < count; ++k) systems.emplace_back(p, k, complex, integers);
  return systems;
}

struct Outcome {
  Wides product{};
  Wides adjoint{};
  Wides gradient{};
  Wides t{};
  double t_squared = 0;

  bool operator==(const Outcome&) const = default;
};

std::vector<Outcome> by_plain_loops(const Problem& p, const std::vector<System>& systems, bool weighted) {
  const std::vector<double> w =
      weighted ? row_weights<double>(p.pattern.rows()) : std::vector(p.y.size(), 1.0);
  std::vector<Outcome> outcomes;
  for (const System& system : systems) {
    Outcome outcome{multiply(p, system.x, false), multiply(p, system.y, true)};
    Wides t = outcome.product;
    for (std::size_t i = 0; i < t.size(); ++i) {
      t[i] = double{system.alpha} * t[i] + (system.has_y ? double{system.beta} * system.y[i] : 0);
      if (system.keeps_t) outcome.t.push_back(t[i]);
      outcome.t_squared += w[i] * std::norm(t[i]);
      t[i] *= w[i];
    }
    outcome.gradient = multiply(p, t, true);
    outcomes.push_back(outcome);
  }
  return outcomes;
}

template <class T>
std::vector<Outcome> shared(OpenMatrix<T>& matrix, std::span<const System> systems, bool weighted) {
  struct Memory {
    SweepScalars<T> scalars;
    std::vector<T> x, y, t, product, adjoint;
  };
  const std::int64_t rows = matrix->facts().rows;
  const std::int64_t cols = matrix->facts().cols;
  const auto w = row_weights<RealOf<T>>(rows);
  std::vector<Memory> memory(systems.size());
  std::vector<Multiply<void>> forwards;
  std::vector<Multiply<void>> adjoints;
  std::vector<RowOperation<T>> operations;
  for (std::size_t k = 0; k < systems.size(); ++k) {
    const System& system = systems[k];
    Memory& m = memory[k];
    m = {{system.alpha, system.beta}, narrowed<T>(system.x), narrowed<T>(system.y),
         not_numbers<T>(rows),        not_numbers<T>(rows),  not_numbers<T>(cols)};
    forwards.push_back({nullptr, m.x.data(), m.product.data()});
    adjoints.push_back({nullptr, m.y.data(), m.adjoint.data()});
    T* const t = system.t_over_y ? m.y.data() : m.t.data();
    operations.push_back({&m.scalars, m.x.data(), system.has_y ? m.y.data() : nullptr,
                          weighted ? w.data() : nullptr, system.keeps_t ? t : nullptr});
  }
  std::vector<Gradient<T>> gradients(systems.size());
  matrix->multiply(Direction::forward, forwards, nullptr);
  matrix->multiply(Direction::adjoint, adjoints, nullptr);
  matrix->products(operations, gradients);
  std::vector<Outcome> outcomes(systems.size());
  for (std::size_t k = 0; k < systems.size(); ++k) {
    outcomes[k] = {widened(memory[k].product), widened(memory[k].adjoint), widened(gradients[k].g, cols),
                   widened(operations[k].t, systems[k].keeps_t ? rows : 0), gradients[k].t_squared};
  }
  return outcomes;
}

TestSettings sharing(int threads, const std::string& layout) {
  return {.threads = threads, .forced_layout = layout, .always_share = true};
}

/// Several blocks, empty ones among them, and columns that tasks both own and copy.
TestPattern broken_band() { return on_diagonals(1700, 450, {-200, -199, -3, 0, 1, 40}); }

template <class T>
class CpuSystems : public ::testing::Test {};
using Scalars = ::testing::Types<float, double, Complex<float>, Complex<double>>;
TYPED_TEST_SUITE(CpuSystems, Scalars);

template <class T>
void expect_exact(const TestPattern& pattern, const std::vector<std::string>& layouts) {
  const Problem p = make_problem(pattern, is_complex<T>);
  for (const auto& [count, weighted] : {std::pair{2, true}, {5, false}, {most_systems, true}}) {
    const std::vector<System> systems = make_systems(p, count, is_complex<T>);
    const std::vector<Outcome> expected = by_plain_loops(p, systems, weighted);
    for (const std::string& layout : layouts) {
      for (const int threads : {1, 3}) {
        OpenMatrix<T> matrix(arrays_of(pattern, narrowed<T>(p.values)), sharing(threads, layout));
        ASSERT_EQ(matrix->fewest_shared_systems(), 2);
        EXPECT_TRUE(shared(matrix, systems, weighted) == expected)
            << pattern.rows() << " x " << pattern.cols << ", " << layout << ", " << count << " systems, "
            << threads << " threads";
      }
    }
  }
}

TYPED_TEST(CpuSystems, MatchPlainLoops) {
  for (const TestPattern& pattern : {with_density(61, 43, 0.3), with_density(0, 2, 1), broken_band()})
    expect_exact<TypeParam>(pattern, layout_names());
  expect_exact<TypeParam>(down_an_image(6000, 512, 5), {"pairs"});
}

TYPED_TEST(CpuSystems, GetTheSameBitsAsAloneBesideASystemOfNaNs) {
  using T = TypeParam;
  constexpr int spoilt = 2;
  const TestPattern pattern = broken_band();
  const Problem p = make_problem(pattern, is_complex<T>, false);
  std::vector<System> systems = make_systems(p, 7, is_complex<T>, false);
  systems[spoilt].x = widened(not_numbers<T>(p.x.size()));
  systems[spoilt].y = widened(not_numbers<T>(p.y.size()));
  for (const std::string& layout : layout_names()) {
    OpenMatrix<T> matrix(arrays_of(pattern, narrowed<T>(p.values)), sharing(3, layout));
    ASSERT_EQ(matrix->fewest_shared_systems(), 2);
    const std::vector<Outcome> outcomes = shared(matrix, systems, true);
    EXPECT_TRUE(std::isnan(outcomes[spoilt].t_squared));
    for (int k = 0; k < std::ssize(systems); ++k) {
      // Run alone, the spoilt system leaves its NaNs in the scratch that the next one uses.
      const Outcome alone = shared(matrix, {&systems[k], 1}, true)[0];
      EXPECT_EQ(outcomes[k] == alone, k != spoilt) << layout << ", system " << k;
    }
  }
}

TYPED_TEST(CpuSystems, ShareADenseMatrixAtEveryVectorWidth) {
  using T = TypeParam;
  for (const TestPattern& pattern : {with_density(203, 1301, 0.9), with_density(1100, 7, 1)}) {
    const Problem p = make_problem(pattern, is_complex<T>);
    const std::vector<System> systems = make_systems(p, 13, is_complex<T>);
    const std::vector<Outcome> expected = by_plain_loops(p, systems, true);
    for (const Simd simd : simd_levels()) {
      OpenMatrix<T> matrix(arrays_of(pattern, narrowed<T>(p.values)), {2, "dense", simd, true});
      ASSERT_EQ(matrix->fewest_shared_systems(), 2);
      EXPECT_TRUE(shared(matrix, systems, true) == expected) << to_string(simd) << ", " << pattern.cols;
    }
  }
}

template <class T>
void expect_real_values_kept_real() {
  const TestPattern pattern = broken_band();
  const Problem p = make_problem(pattern, false);
  const std::vector<System> systems = make_systems(p, 5, true);
  const std::vector<RealOf<T>> values = narrowed<RealOf<T>>(p.values);
  CsrArrays arrays = arrays_of(pattern, values);
  arrays.real_values = true;
  for (const std::string& layout : layout_names()) {
    for (const Simd simd : simd_levels()) {
      OpenMatrix<T> matrix(arrays, {3, layout, simd, true});
      ASSERT_EQ(matrix->fewest_shared_systems(), 2);
      EXPECT_TRUE(shared(matrix, systems, true) == by_plain_loops(p, systems, true)) << layout;
      const std::size_t lean = matrix->facts().matrix_bytes;
      std::vector<T> one_complex = narrowed<T>(p.values);
      one_complex.back().im = 1;
      matrix->replace_values(arrays_of(pattern, one_complex));
      EXPECT_GE(matrix->facts().matrix_bytes, lean + bytes_of(values)) << layout;
    }
  }
}

TEST(CpuValues, ThatAreRealAreKeptRealInEveryLayout) {
  expect_real_values_kept_real<Complex<float>>();
  expect_real_values_kept_real<Complex<double>>();
}

TEST(CpuSharing, OutlastsNewValues) {
  const TestPattern pattern = broken_band();
  const Problem p = make_problem(pattern, false);
  const std::vector<System> systems = make_systems(p, most_systems, false);
  for (const std::string& layout : layout_names()) {
    OpenMatrix<double> matrix(arrays_of(pattern, std::vector(p.values.size(), 1.0)), sharing(3, layout));
    ASSERT_EQ(matrix->fewest_shared_systems(), 2);
    matrix->replace_values(arrays_of(pattern, narrowed<double>(p.values)));
    EXPECT_TRUE(shared(matrix, systems, false) == by_plain_loops(p, systems, false)) << layout;
  }
}

TEST(CpuSharing, FollowsThePlan) {
  const auto fewest_when_full = [](std::int64_t side) {
    TestPattern pattern{side};
    pattern.columns.resize(side * side);
    for (std::int64_t i = 0; i < side; ++i) {
      std::iota(pattern.columns.begin() + i * side, pattern.columns.begin() + (i + 1) * side, 0);
      pattern.offsets.push_back((i + 1) * side);
    }
    const std::vector<Complex<double>> values(side * side, {1, 0});
    return OpenMatrix<Complex<double>>(arrays_of(pattern, values), {2})->fewest_shared_systems();
  };
  EXPECT_EQ(fewest_when_full(100), most_systems + 1);
  EXPECT_EQ(fewest_when_full(1500), 2);
}

TEST(CpuSharing, NeedsAStoredMatrix) {
  const auto identity = [](std::span<const double> in, std::span<double> out) { out[0] = in[0]; };
  OpenMatrix<double> matrix(callbacks_of(HostOperator<double>{1, 1, identity, identity}), sharing(1, ""));
  EXPECT_EQ(matrix->fewest_shared_systems(), most_systems + 1);
}

}  // namespace
}  // namespace warpsolve::detail::cpu
