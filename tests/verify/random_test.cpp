// Whatever the method, the terms and the scale, a true summary passes.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "tests/verify/solved.hpp"

namespace warpsolve::testing {
namespace {

/// A small random problem, with the arrays that its options view.
template <class T>
class Trial {
 public:
  Trial(unsigned seed, double extreme) : random_(seed) {
    constexpr std::array methods{Method::landweber, Method::landweber, Method::landweber,
                                 Method::automatic, Method::lsqr,      Method::lsmr,
                                 Method::cgls,      Method::cg,        Method::bicgstab};
    const Method method = methods[below(methods.size())];
    const bool square = method == Method::cg || method == Method::bicgstab;
    const auto scale = [&] { return !one_in(4) ? 1 : one_in(2) ? extreme : 1 / extreme; };
    a_scale_ = scale();
    b_scale_ = a_scale_ == 1 ? scale() : one_in(2) ? a_scale_ : 1;
    const int rows = 1 + below(24);
    const int cols = square || one_in(4) ? rows : 1 + below(24);
    const int per_row = 1 + below(6);
    problem_ = random_problem<T>(random_, rows, cols, per_row, a_scale_, one_in(10) ? 0 : b_scale_);
    if (method == Method::cg) make_laplacian();
    if (one_in(3) && a_scale_ == b_scale_) problem_.start = random_values<T>(random_, cols);
    problem_.options.method = method;
    choose_stop();
    if (!square) choose_rows();
    if (method == Method::landweber) choose_landweber();
  }

  Solved<T>& problem() { return problem_; }

 private:
  using Real = decltype(std::real(T{}));

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int count) { return below(count) == 0; }

  /// Of a ring: singular unless shifted.
  void make_laplacian() {
    CsrMatrix<T>& a = problem_.a;
    const int n = static_cast<int>(a.rows);
    const auto unit = static_cast<Real>(a_scale_);
    const Real shift = n > 1 && one_in(2) ? 0 : 1;
    a = {n, n};
    for (int i = 0; i < n; ++i) {
      a.columns.insert(a.columns.end(), {(i + n - 1) % n, i, (i + 1) % n});
      a.values.insert(a.values.end(), {-unit, (2 + shift) * unit, -unit});
      a.offsets.push_back(a.nnz());
    }
  }

  void choose_stop() {
    SolveOptions& options = problem_.options;
    options.max_iterations = one_in(3) ? 10 : 2000;
    if (one_in(2)) {
      options.iterations = std::int64_t{1} << below(11);
    } else if (one_in(4)) {
      options.noise = b_scale_;
    }
    if (one_in(4)) options.tolerance = 0;
    if (one_in(4)) options.precondition = Preconditioner::diagonal;
  }

  void choose_rows() {
    if (one_in(3)) problem_.options.damp = a_scale_ * std::pow(0.1, below(4));
    if (!one_in(3)) return;
    weights_ = random_values<Real>(random_, problem_.b.size());
    for (Real& weight : weights_) weight = std::max(weight + 1, Real{0});
    problem_.options.weights = one_in(2) && a_scale_ == 1 ? Weights(sirt) : Weights(weights_);
  }

  void choose_landweber() {
    SolveOptions& options = problem_.options;
    if (one_in(3)) options.momentum = 0.3 * below(4);
    if (one_in(4) && a_scale_ == 1) options.step = std::pow(0.5, below(8));
    const int constraint = ComplexScalar<T> ? 0 : below(5);
    if (constraint == 1) options.lower = 0.1 * below(2) * b_scale_ / a_scale_;
    if (constraint == 2) choose_box();
    if (constraint == 3) choose_cones();
    if (constraint != 3 && one_in(3) && std::isnormal(a_scale_ * b_scale_))
      options.l1 = 0.3 * a_scale_ * b_scale_;
  }

  void choose_box() {
    lower_ = random_values<Real>(random_, problem_.a.cols, b_scale_ / a_scale_);
    for (Real& bound : lower_) {
      upper_.push_back(one_in(2) ? std::numeric_limits<Real>::infinity() : bound + std::abs(bound));
      if (one_in(3)) bound = -std::numeric_limits<Real>::infinity();
    }
    problem_.options.lower = lower_;
    problem_.options.upper = upper_;
  }

  void choose_cones() {
    for (std::int64_t left = problem_.a.cols; left > 0; left -= cones_.back())
      cones_.push_back(1 + below(left));
    problem_.options.cones = cones_;
  }

  std::mt19937 random_;
  double a_scale_;
  double b_scale_;
  Solved<T> problem_;
  std::vector<Real> weights_;
  std::vector<Real> lower_;
  std::vector<Real> upper_;
  std::vector<std::int64_t> cones_;
};

template <class T>
void expect_random_solves_pass(double extreme) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    Trial<T> trial(seed, extreme);
    Solved<T>& problem = trial.problem();
    SCOPED_TRACE(fmt::format("{}, seed {}, {}", to_string(scalar_type_of<T>), seed,
                             to_string(problem.options.method)));
    EXPECT_NO_THROW(expect_pass(problem.solve().check()));
  }
}

TEST(Verify, NeverFailsATrueSummary) {
  expect_random_solves_pass<float>(3e20);
  expect_random_solves_pass<ComplexFloat>(3e20);
  expect_random_solves_pass<double>(1e200);
  expect_random_solves_pass<ComplexDouble>(1e200);
}

}  // namespace
}  // namespace warpsolve::testing
