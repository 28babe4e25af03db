// Every layout's sweep with every packing of its values, and the choices between layouts.
#include <gmock/gmock.h>

#include "apps/workloads/workloads.hpp"
#include "tests/gpu/sweep_system.hpp"

namespace warpsolve::testing {
namespace {

using detail::LayoutKind;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

template <class T>
class Sweeps : public ::testing::Test {};
TYPED_TEST_SUITE(Sweeps, AllScalars);

/// With and without y, weights and a stored t, and once after it is done.
template <class T>
void expect_sweeps(OpenMatrix<T>& matrix, const CsrMatrix<T>& a) {
  using Real = detail::RealOf<T>;
  for (int index = 0; index < 4; ++index) {
    const bool weighted = index % 3 == 0;
    std::vector<Real> weights = weighted ? random_vector<Real>(a.rows, 50) : std::vector<Real>(a.rows);
    for (Real& weight : weights) weight += 1;
    const DeviceArray device_weights(weights);
    const System<T> system(a, index);
    const auto operation = system.operation(weighted ? device_weights.data() : nullptr);
    detail::cuda::Gradient<detail::NativeOf<T>> gradient{};
    matrix->products({&operation, 1}, {&gradient, 1}, matrix.stream());
    system.expect_sweep(a, weights, gradient);
  }
}

template <class T>
void expect_all(OpenMatrix<T>& matrix, const CsrMatrix<T>& a) {
  SCOPED_TRACE(matrix->facts().plan);
  expect_sweeps(matrix, a);
  expect_products(matrix, a);
  const CsrMatrix<T> found = matrix.entries();
  EXPECT_TRUE(found.offsets == a.offsets && found.columns == a.columns && found.values == a.values);
}

template <class T>
CsrMatrix<T> with_values(CsrMatrix<T> a,
                         const std::function<T(std::int64_t row, std::int64_t column)>& value) {
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (std::int64_t k = a.offsets[row]; k < a.offsets[row + 1]; ++k) a.values[k] = value(row, a.columns[k]);
  }
  return a;
}

template <class T>
T conjugated(T value) {
  if constexpr (ComplexScalar<T>) value = std::conj(value);
  return value;
}

detail::cuda::Settings forcing(LayoutKind kind, bool deterministic = false) {
  return {.blocks = {.request = {.deterministic = deterministic, .forced = kind}}};
}

TYPED_TEST(Sweeps, MatchPlainLoopsInEveryLayout) {
  using T = TypeParam;
  for_each_layout<T>(
      [](OpenMatrix<T>& matrix, const CsrMatrix<T>& a, const Pattern&) { expect_sweeps(matrix, a); });
}

TYPED_TEST(Sweeps, BriefRunsWithPackedValuesLoseNothing) {
  using T = TypeParam;
  using enum LayoutKind;
  const Pattern band{"", 700, 690,
                     [](int row, int j) { return j < row + 14 ? std::max(j + 1, row - 14) : 690; }};
  const Pattern uneven{"", 300, 90001,
                       [](int row, int j) { return after_gap(row, j, row == 33 ? 20 : 3000); }};
  for (const LayoutKind kind :
       {bitmap, diagonals, panels, patches, bundles_scatter, bundles, strips, slabs, stacked, reordered}) {
    const bool is_banded = kind == bitmap || kind == diagonals || kind == panels || kind == patches;
    const CsrMatrix<T> many = matrix_of<T>(is_banded ? band : uneven);
    OpenMatrix<T> matrix(many, forcing(kind));
    const std::size_t whole_bytes = matrix->facts().matrix_bytes;
    const auto expect_packed = [&](const CsrMatrix<T>& a, const char* how) {
      matrix->replace_values(csr_view(a).arrays());
      expect_all(matrix, a);
      if (kind == stacked || kind == reordered) return;
      EXPECT_THAT(matrix->facts().plan, HasSubstr(how));
      EXPECT_LT(matrix->facts().matrix_bytes, whole_bytes);
    };
    const auto among = [&](int count) {
      return with_values<T>(many, [=](auto i, auto j) { return random_scalar<T>((6 * i + j) % count, 0); });
    };
    expect_packed(among(3), "few distinct values");
    expect_packed(among(255), "few distinct values");
    if constexpr (ComplexScalar<T>) {
      expect_packed(with_values<T>(many, [](auto i, auto j) { return random_scalar<T>(i, j).real(); }),
                    "real values");
    }
    matrix->replace_values(csr_view(among(256)).arrays());
    EXPECT_THAT(matrix->facts().plan, Not(HasSubstr("values")));
    expect_all(matrix, among(256));
  }
}

TYPED_TEST(Sweeps, BriefRunsOfFewRowsOverManyStripsSomeEmptyMatchPlainLoops) {
  using T = TypeParam;
  const Pattern pattern{"", 37, 600001, [](int row, int j) {
                          const int next = after_gap(row, j, row == 20 ? 8 : 300);
                          return next < 100000 || next > 300000 ? next : 300000;
                        }};
  const CsrMatrix<T> a = matrix_of<T>(pattern);
  // The small card's blocks are so few that each crosses from strip to strip.
  for (const int card : {0, 75}) {
    detail::cuda::Settings settings = forcing(LayoutKind::strips);
    settings.compute_capability = card;
    OpenMatrix<T> matrix(a, settings);
    expect_all(matrix, a);
  }
}

TYPED_TEST(Sweeps, OneRareValueIsNotLostAmongFew) {
  using T = TypeParam;
  const Pattern pattern{"", 30000, 500, [](int row, int j) { return after_gap(row, j, 30); }};
  CsrMatrix<T> a = with_values<T>(matrix_of<T>(pattern), [](auto i, auto) { return T(1 + i % 4); });
  a.values[a.nnz() / 3] = 1 + detail::epsilon<T>;
  a.values.back() = std::numeric_limits<detail::RealOf<T>>::denorm_min();
  OpenMatrix<T> matrix(a, forcing(LayoutKind::bundles));
  EXPECT_THAT(matrix->facts().plan, HasSubstr("few distinct values"));
  EXPECT_TRUE(matrix.entries().values == a.values);
}

TYPED_TEST(Sweeps, BriefRunsKeepConstantAndMirroredDiagonalsOnce) {
  using T = TypeParam;
  const auto upper = [](std::int64_t i, std::int64_t j) {
    return random_scalar<T>(std::min(i, j), std::max(i, j));
  };
  using Values = std::function<T(std::int64_t, std::int64_t)>;
  const std::vector<std::pair<Values, int>> cases{
      {upper, 2},
      {[&](auto i, auto j) { return i > j ? conjugated(upper(i, j)) : upper(i, j); }, 2},
      {[&](auto i, auto j) { return i == j ? upper(i, j) : random_scalar<T>(j - i + 99, 0); }, 3},
      {[&](auto i, auto j) { return i == 4000 && j == 3999 ? T(2) : upper(i, j); }, 1}};
  for (const int far : {41, 7}) {
    const Pattern stencil{"", 9000, far == 41 ? 9000 : 8000, [far](int row, int j) {
                            for (const int offset : {-far, -1, 0, 1, far}) {
                              const bool crosses_edge =
                                  (offset == -1 && row % far == 0) || (offset == 1 && (row + 1) % far == 0);
                              if (row + offset > j && !crosses_edge) return row + offset;
                            }
                            return INT32_MAX;
                          }};
    const CsrMatrix<T> general = matrix_of<T>(stencil);
    for (const bool deterministic : {false, true}) {
      const std::size_t whole_bytes =
          OpenMatrix<T>(general, forcing(LayoutKind::diagonals, deterministic))->facts().matrix_bytes;
      for (const auto& [values, saved_diagonals] : cases) {
        const CsrMatrix<T> a = with_values<T>(general, values);
        OpenMatrix<T> matrix(a, forcing(LayoutKind::diagonals, deterministic));
        expect_all(matrix, a);
        if (a.rows != a.cols) continue;
        EXPECT_LE(matrix->facts().matrix_bytes + saved_diagonals * (a.rows - 100) * sizeof(T), whole_bytes);
      }
    }
  }
}

TYPED_TEST(Sweeps, BriefRunsWithCrowdedColumnsMatchPlainLoops) {
  using T = TypeParam;
  const CsrMatrix<T> a =
      workloads::build<T>({"", scalar_type_of<T>, workloads::Banded{9000, 40, 6},
                           workloads::Traits{.full_columns = 2, .dummy_columns = 8, .penalty_entries = 2}});
  using enum LayoutKind;
  for (const LayoutKind kind : {panels, patches, bundles, stacked, reordered}) {
    for (const int card : {0, 75}) {
      // These patches take over 64 KiB in complex double, which is all the shared memory of that card.
      if (kind == patches && card == 75 && sizeof(T) == 16) continue;
      detail::cuda::Settings settings = forcing(kind);
      settings.compute_capability = card;
      OpenMatrix<T> matrix(a, settings);
      expect_all(matrix, a);
    }
  }
}

TEST(NewValues, MayBeRealsForAComplexMatrixOnTheHostOrTheDevice) {
  const CsrMatrix<float> real =
      matrix_of<float>({"", 900, 70001, [](int row, int j) { return after_gap(row, j, 3000); }});
  const CsrMatrix<std::complex<float>> a{
      real.rows, real.cols, real.offsets, real.columns, {real.values.begin(), real.values.end()}};
  const DeviceArray offsets(real.offsets);
  const DeviceArray columns(real.columns);
  const DeviceArray values(real.values);
  OpenMatrix matrix(a, {.blocks = {.block_entries = a.nnz() / 2}});
  for (const auto& view :
       {csr_view(real), csr_view(a.rows, a.cols, offsets.span(), columns.span(), values.span())}) {
    matrix->replace_values(as_complex(view).arrays());
    expect_all(matrix, a);
  }
}

CsrMatrix<double> built(const workloads::Family& family, const workloads::Traits& traits) {
  return workloads::build<double>({"", ScalarType::float64, family, traits});
}

TEST(Choices, AShuffledMeshIsReorderedOnlyForALongRun) {
  const CsrMatrix<double> a = built(workloads::Radial{700, 400, 900}, {.order = workloads::Order::shuffled});
  OpenMatrix<double> brief(a, {.blocks = {.request = {.expected_iterations = 20}}});
  EXPECT_THAT(brief->facts().plan, Not(HasSubstr("reordered")));
  OpenMatrix<double> matrix(a, {.blocks = {.request = {.expected_iterations = 10000}}});
  EXPECT_THAT(matrix->facts().plan, StartsWith("reordered"));
  expect_all(matrix, a);
  const CsrMatrix<double> next = with_values<double>(a, random_scalar<double>);
  matrix->replace_values(csr_view(next).arrays());
  EXPECT_THAT(matrix->facts().plan, StartsWith("reordered"));
  expect_products(matrix, next);
}

TEST(NewValues, MayFillAReorderedMatrixsZerosOrBeAllZero) {
  const CsrMatrix<double> full = matrix_of<double>(
      {"", 3000, 3000, [](int row, int j) { return after_gap(row, j, row == 9 ? 1 : 300); }});
  const auto zeroed = [&](int first_row, int last_row) {
    return with_values<double>(full, [=](std::int64_t i, std::int64_t j) {
      return i >= first_row && i < last_row ? 0 : random_scalar<double>(i, j);
    });
  };
  OpenMatrix<double> matrix(zeroed(9, 10),
                            {.blocks = {.request = {.forced = detail::LayoutKind::reordered}}});
  for (const CsrMatrix<double>& next : {full, zeroed(0, 3000), full}) {
    matrix->replace_values(csr_view(next).arrays());
    expect_products(matrix, next);
  }
}

TEST(Choices, APenaltyLeavesADenseMatrixItsBitmap) {
  const CsrMatrix<double> a = built(workloads::Bernoulli{700, 12000, 0.9}, {.penalty_entries = 1});
  OpenMatrix<double> matrix(a, {});
  EXPECT_THAT(matrix->facts().plan, StartsWith("stacked"));
  expect_all(matrix, a);
}

}  // namespace
}  // namespace warpsolve::testing
