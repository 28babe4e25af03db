#include "tests/differential/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/differential/extended.hpp"

namespace warpsolve::testing {
namespace {

namespace ex = extended;
using ex::Columns;
using ex::Real;

enum class Form : std::uint8_t { tall, square, definite, indefinite, wide };
enum class Term : std::uint8_t { none, damp, weights, bound, l1 };

class Drawer {
 public:
  Drawer(std::uint64_t seed, bool single, bool complex) : random_(seed), single_(single), complex_(complex) {}

  std::optional<Case> draw() {
    choose_shape();
    make_matrix();
    make_rhs();
    choose_terms();
    choose_method();
    const std::optional<ex::Vector> right = solve();
    if (!right || !in_range_ || !(case_.condition < 1e9)) return std::nullopt;
    const Real size = ex::norm(*right);
    if (std::isnan(size) || size <= 1 / limit() || size >= limit()) return std::nullopt;
    case_.right = narrowed(*right);
    std::vector<std::vector<Number>> rows(rows_, std::vector<Number>(a_.size()));
    for (std::size_t j = 0; j < a_.size(); ++j) {
      for (int i = 0; i < rows_; ++i) rows[i][j] = Number(a_[j][i]);
    }
    case_.a = matrix_of(rows);
    case_.b = narrowed(b_);
    case_.start = narrowed(start_);
    return case_;
  }

 private:
  Real uniform(Real low = 0, Real high = 1) {
    return low + (high - low) * std::ldexp(static_cast<Real>(random_()), -64);
  }
  bool chance(Real share) { return uniform() < share; }
  int below(int count) { return static_cast<int>(random_() % count); }
  template <class Item>
  Item one_of(std::initializer_list<Item> items) {
    return items.begin()[below(static_cast<int>(items.size()))];
  }
  Real decades(Real low, Real high) { return std::pow(Real{10}, uniform(low, high)); }
  ex::Number number() {
    const Real re = uniform(-1, 1);
    return {re, complex_ ? uniform(-1, 1) : 0};
  }
  ex::Vector numbers(std::size_t count) {
    ex::Vector v(count);
    for (ex::Number& element : v) element = number();
    return v;
  }
  [[nodiscard]] Real limit() const { return single_ ? 1e32L : 1e100L; }
  [[nodiscard]] bool is_hermitian() const { return form_ == Form::definite || form_ == Form::indefinite; }
  template <class... Values>
  void note(fmt::format_string<Values...> format, Values&&... values) {
    case_.description += fmt::format(format, std::forward<Values>(values)...) + "; ";
  }

  ex::Number rounded(ex::Number value) {
    const Real size = std::abs(value);
    if (size > limit() || (size > 0 && size < 1e-4L / limit())) in_range_ = false;
    return single_ ? ex::Number(std::complex<float>(value)) : ex::Number(Number(value));
  }
  static Vector narrowed(const ex::Vector& v) {
    std::vector<Number> elements;
    for (const ex::Number& element : v) elements.emplace_back(element);
    return vector_of(elements);
  }

  void choose_shape() {
    form_ = one_of({Form::tall, Form::tall, Form::tall, Form::square, Form::square, Form::definite,
                    Form::indefinite, Form::wide});
    rank_ = 1 + below(chance(0.1) ? 40 : 12);
    const int extra = 1 + below(2 * rank_);
    copies_ = form_ != Form::wide && chance(0.2) ? one_of({1, 1, 2, 10}) : 0;
    rows_ = form_ == Form::tall ? rank_ + copies_ + extra : rank_ + copies_;
    cols_ = form_ == Form::wide ? rank_ + extra : rank_;
    note("form {}, rank {}, {} rows, {} copied columns", static_cast<int>(form_), rank_, rows_, copies_);
  }

  Columns orthonormal(int length) {
    Columns v(rank_);
    for (ex::Vector& column : v) column = numbers(length);
    return ex::Factors(v).orthonormal();
  }

  Columns with_a_spectrum(int rows) {
    const Real most = single_ ? one_of<Real>({1, 2, 2, 2, 4}) : one_of<Real>({1, 2, 4, 6, 6, 9});
    const Real condition = decades(0, most);
    const int pattern = below(3);
    const Columns v = orthonormal(cols_);
    Columns u = is_hermitian() ? v : orthonormal(rows);
    for (int k = 0; k < rank_; ++k) {
      const Real spread =
          pattern == 0 ? k / std::max<Real>(1, rank_ - 1) : ((k == 0) == (pattern == 1) ? 1 : 0);
      const Real value = uniform(0.7, 1) * std::pow(condition, -spread) *
                         (form_ == Form::indefinite && chance(0.5) ? -1 : 1);
      for (ex::Number& element : u[k]) element *= value;
    }
    note("spectrum {}", pattern);
    Columns core;
    for (const ex::Vector& coefficients : ex::adjoint(v)) core.push_back(ex::multiply(u, coefficients));
    return core;
  }

  Columns sparse(int rows) {
    const bool banded = chance(0.5);
    Columns core(cols_, ex::Vector(rows));
    for (int k = 0; k < 2 * std::max(rows, cols_); ++k) {
      const int i = k / 2 % rows;
      const int j = banded ? std::clamp(k / 2 + 2 * (k % 2) - 1, 0, cols_ - 1) : below(cols_);
      core[j][i] = number() / (form_ == Form::definite ? 8.0L : 2.0L);
      if (is_hermitian()) core[i][j] = std::conj(core[j][i]);
    }
    for (int k = 0; k < std::min(rows, cols_); ++k)
      core[k][k] = form_ != Form::definite && chance(0.3) ? -1 : 1;
    if (form_ == Form::square && chance(0.3)) std::ranges::rotate(core, core.begin() + below(cols_));
    note("{}", banded ? "banded" : "scattered");
    return core;
  }

  std::vector<Real> scales(int count, Real reach) {
    const bool few = chance(0.3);
    std::vector<Real> all(count);
    for (Real& scale : all) scale = few && chance(0.8) ? 1 : decades(-reach, reach);
    return all;
  }

  void make_matrix() {
    const int rows = is_hermitian() ? rank_ : rows_;
    a_ = chance(0.6) ? with_a_spectrum(rows) : sparse(rows);
    const bool is_system = form_ != Form::tall && copies_ == 0;
    const Real reach = one_of<Real>({0, 0, 0, 1, 3, 8, 15, 30});
    const int sides = is_hermitian() ? 2 : form_ == Form::wide ? 0 : is_system ? below(3) : 1;
    const Real each = sides == 2 ? reach / 2 : reach;
    column_scales_ = scales(cols_, sides > 0 ? each : 0);
    row_scales_ = is_hermitian() ? column_scales_ : scales(rows, sides != 1 ? each : 0);
    const Real whole = decades(reach - 30, 30 - reach);
    for (int j = 0; j < cols_; ++j) {
      for (int i = 0; i < rows; ++i)
        a_[j][i] = rounded(whole * (row_scales_[i] * column_scales_[j]) * a_[j][i]);
    }
    for (int j = 0; j < cols_ && is_hermitian(); ++j) {
      for (int i = 0; i <= j; ++i) a_[j][i] = i == j ? a_[j][j].real() : std::conj(a_[i][j]);
    }
    for (Real& scale : row_scales_) scale *= whole;
    is_even_ = reach == 0;
    is_beyond_factors_ = single_ && sides == 0 && reach == 30;
    note("sides {} scaled by 1e{}", sides, static_cast<int>(reach));
    copy_columns();
  }

  /// A power of two times a column is exact, and so is the rank.
  void copy_columns() {
    for (int k = 0; k < copies_; ++k) {
      const auto& [from, by] = copied_.emplace_back(below(cols_), one_of<Real>({1, -2, 0.5, 64, 0}));
      if (is_hermitian()) {
        for (ex::Vector& column : a_) column.push_back(by * column[from]);
        row_scales_.push_back(row_scales_[from]);
      }
      a_.push_back(a_[from]);
      for (ex::Number& element : a_.back()) element *= by;
      column_scales_.push_back(column_scales_[from]);
    }
  }

  void make_rhs() {
    const int kind = one_of({0, 0, 1, 2});
    const Real size = decades(-10, 10) / std::sqrt(row_scales_[0]);
    ex::Vector x = numbers(a_.size());
    for (std::size_t j = 0; j < x.size(); ++j) x[j] *= size / (kind == 1 ? 1 : column_scales_[j]);
    b_ = ex::multiply(a_, x);
    for (int i = 0; i < rows_ && kind == 2; ++i) b_[i] = size * row_scales_[i] * number();
    const bool has_residual = rows_ > rank_ && chance(0.5);
    if (has_residual) {
      const ex::Vector outside = ex::Factors(Columns(a_.begin(), a_.begin() + cols_)).reject(numbers(rows_));
      const Real length = decades(-9, 1) * ex::norm(b_) / ex::norm(outside);
      for (int i = 0; i < rows_; ++i) b_[i] += length * outside[i];
    }
    for (ex::Number& element : b_) element = rounded(element);
    if (chance(0.2)) {
      start_ = numbers(x.size());
      for (std::size_t j = 0; j < x.size(); ++j) start_[j] = rounded(start_[j] * std::abs(x[j]));
      case_.options.start_from_x = true;
    }
    case_.is_fair = is_even_ || (kind != 1 && copies_ == 0 && !is_beyond_factors_);
    case_.has_no_exact_solution = form_ != Form::tall && copies_ > 0 && (has_residual || kind == 2);
    note("b of kind {}{}{}", kind, has_residual ? ", with a residual" : "",
         start_.empty() ? "" : ", a start");
  }

  void choose_terms() {
    term_ = one_of({Term::none, Term::none, Term::none, Term::none, Term::damp, Term::damp, Term::weights,
                    Term::bound, Term::l1});
    const bool is_proximal = term_ == Term::bound || term_ == Term::l1;
    if (is_proximal && (complex_ || copies_ > 0 || form_ == Form::wide)) term_ = Term::none;
    const ex::Vector& column = a_[below(cols_)];
    if (term_ == Term::damp)
      case_.options.damp = static_cast<double>(ex::norm(column) * decades(single_ ? -4 : -8, 1));
    case_.is_swamped = !is_even_ && std::ranges::any_of(a_, [&](const ex::Vector& other) {
      return 1e3 * ex::norm(other) < case_.options.damp;
    });
    if (term_ == Term::bound) case_.options.lower = 0.0;
    if (term_ == Term::l1)
      case_.options.l1 = static_cast<double>(ex::norm(column) * ex::norm(b_) * decades(-6, -1));
    if (term_ == Term::weights) {
      case_.weights.resize(rows_);
      for (double& weight : case_.weights) weight = static_cast<float>(decades(-1, 1));
    }
    note("term {}", static_cast<int>(term_));
  }

  void choose_method() {
    SolveOptions& options = case_.options;
    options.max_iterations = 5000;
    if (chance(0.5)) {
      note("auto");
      return;
    }
    const bool is_system = form_ != Form::tall && form_ != Form::wide && copies_ == 0 && term_ == Term::none;
    options.method = one_of({Method::lsmr, Method::lsqr, Method::cgls, Method::landweber});
    if (is_system && chance(0.7)) {
      options.method = one_of({Method::bicgstab, Method::gmres});
      if (is_hermitian() && chance(0.7))
        options.method = form_ == Form::definite && chance(0.6) ? Method::cg : Method::minres;
    }
    if (term_ == Term::bound || term_ == Term::l1) options.method = Method::landweber;
    const bool has_one_solution = term_ == Term::damp || (copies_ == 0 && form_ != Form::wide);
    if (has_one_solution && chance(0.3)) {
      options.precondition = options.method != Method::landweber && chance(0.5)
                                 ? one_of({Preconditioner::block, Preconditioner::amg, Preconditioner::ilu})
                                 : Preconditioner::diagonal;
    }
    case_.is_fair = is_even_;
    note("{} with {}", to_string(options.method), to_string(options.precondition));
  }

  std::optional<ex::Vector> solve() {
    const bool is_system =
        form_ != Form::tall && copies_ == 0 && (term_ == Term::none || term_ == Term::weights);
    Columns a = a_;
    ex::Vector b = b_;
    for (int i = 0; i < rows_; ++i) {
      const Real weight = term_ == Term::weights ? std::sqrt(static_cast<Real>(case_.weights[i])) : 1;
      const Real factor = is_system ? 1 / row_scales_[i] : weight;
      for (ex::Vector& column : a) column[i] *= factor;
      b[i] *= factor;
    }
    if (term_ == Term::damp) {
      b.resize(rows_ + a.size());
      for (std::size_t j = 0; j < a.size(); ++j) {
        a[j].resize(b.size());
        a[j][rows_ + j] = case_.options.damp;
      }
    } else if (copies_ > 0 || form_ == Form::wide) {
      return nearest_the_start(a, b);
    }
    const ex::Factors factors(a);
    case_.condition = factors.condition();
    if (term_ == Term::bound || term_ == Term::l1)
      return ex::solve_proximal(a, b, case_.options.l1, term_ == Term::bound);
    ex::Vector x = factors.solve(b);
    if (!is_system) return x;
    // An unknown may rest on one element of b, far below the others' rounding.
    const ex::Vector image = ex::multiply(a, x);
    for (int i = 0; i < rows_; ++i) b[i] -= image[i];
    std::ranges::transform(x, factors.solve(b), x.begin(), std::plus());
    return x;
  }

  ex::Vector nearest_the_start(const Columns& a, ex::Vector b) {
    const ex::Vector start = start_.empty() ? ex::Vector(a.size()) : start_;
    const ex::Vector image = ex::multiply(a, start);
    for (int i = 0; i < rows_; ++i) b[i] -= image[i];
    const ex::Factors factors(form_ == Form::wide ? ex::adjoint(a) : Columns(a.begin(), a.begin() + cols_));
    case_.condition = factors.condition();
    ex::Vector x = form_ == Form::wide ? factors.solve_adjoint(b) : factors.solve(b);
    // A column and its copies share its coefficient in proportion to their sizes.
    std::vector<Real> squares(cols_, 1);
    for (const auto& [from, by] : copied_) squares[from] += by * by;
    for (int j = 0; j < cols_; ++j) x[j] /= squares[j];
    for (const auto& [from, by] : copied_) x.push_back(by * x[from]);
    for (std::size_t j = 0; j < x.size(); ++j) x[j] += start[j];
    return x;
  }

  std::mt19937_64 random_;
  bool single_;
  bool complex_;
  bool in_range_ = true;
  bool is_even_ = true;
  bool is_beyond_factors_ = false;  ///< The ratio of two rows' squares is past the type's range.
  Form form_ = Form::tall;
  Term term_ = Term::none;
  int rank_ = 0;
  int rows_ = 0;
  int cols_ = 0;  ///< Without the copies.
  int copies_ = 0;
  std::vector<std::pair<int, Real>> copied_;
  std::vector<Real> row_scales_;
  std::vector<Real> column_scales_;
  Columns a_;
  ex::Vector b_;
  ex::Vector start_;
  Case case_;
};

}  // namespace

std::optional<Case> draw_case(std::uint64_t seed, bool single, bool complex) {
  return Drawer(seed, single, complex).draw();
}

}  // namespace warpsolve::testing
