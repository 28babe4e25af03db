// Eigen factorises a matrix that has been scaled and permuted here: a Hermitian one as L D L^H, which takes
// half the work, and any other, or one for which that proves unstable, as L U.
#include "solver/preconditioners/factors/factors.hpp"

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <algorithm>
#include <numeric>
#include <optional>

#include "kernels/core/random.hpp"
#include "solver/preconditioners/factors/matching.hpp"

namespace warpsolve::detail::factors {
namespace {

/// Incomplete L U drops entries under this share of their row, and keeps at most so many times the matrix's.
constexpr double drop_tolerance = 1e-4;
constexpr int most_fill = 10;
/// Beyond this, incomplete factors come sooner even to one who asks for them by name.
constexpr double longest_complete_seconds = 30;

/// Where one side's lines go, and what they are multiplied by.
struct Side {
  std::vector<int> place;
  std::vector<double> factors;
};

std::vector<int> in_order(int size) {
  std::vector<int> place(size);
  std::iota(place.begin(), place.end(), 0);
  return place;
}

/// Eigen's own NaturalOrdering would keep SparseLU from putting the columns in the order of their tree.
struct AsGiven {
  using PermutationType = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int>;
  void operator()(const auto& matrix, PermutationType& places) const { places.setIdentity(matrix.cols()); }
};

template <class Scalar>
class Factoriser {
 public:
  Factoriser(HostCsr<Scalar> a, const Request& request, std::shared_ptr<const Ordering> earlier)
      : a_(std::move(a)), request_(request), found_{.ordering = std::move(earlier)} {
    magnitudes_.reserve(a_.values.size());
    for (const Scalar value : a_.values) magnitudes_.push_back(std::abs(value));
  }

  Factors run() {
    if (request_.definite || is_hermitian()) {
      if (!is_affordable(a_, false)) return incomplete();
      if (complete_ldl(request_.shift) && (!needs_larger_shift() || complete_ldl(request_.shift_if_singular)))
        return found_;
      if (request_.definite) return request_.may_decline ? declined() : incomplete();
    }
    matching_ = heaviest_matching(a_, magnitudes_);
    // The matched entries are nearly always pivots enough, and exchanging rows fills in far more.
    for (const bool allows_pivoting : {false, true}) {
      if (!is_affordable(matched_pattern(*matching_), allows_pivoting)) return incomplete();
      if (complete_lu()) return found_;
    }
    return request_.may_decline ? declined() : incomplete();
  }

 private:
  using Matrix = Eigen::SparseMatrix<Scalar>;
  using Vector = Eigen::Vector<Scalar, Eigen::Dynamic>;
  static constexpr double entry_bytes = sizeof(Scalar) + sizeof(int);
  static constexpr double weight = std::is_same_v<Scalar, double> ? 1 : 2.5;

  Factors declined() { return {.ordering = found_.ordering}; }

  void for_each_entry(const auto& visit) const {
    for (int i = 0; i < a_.size(); ++i) {
      for (int k = a_.offsets[i]; k < a_.offsets[i + 1]; ++k) visit(i, a_.columns[k], k);
    }
  }

  [[nodiscard]] bool is_hermitian() const {
    bool holds = true;
    for_each_entry([&](int i, int j, int k) {
      if (!holds) return;
      const auto end = a_.columns.begin() + a_.offsets[j + 1];
      const auto mirror = std::lower_bound(a_.columns.begin() + a_.offsets[j], end, i);
      const Scalar other = mirror != end && *mirror == i ? a_.values[mirror - a_.columns.begin()] : 0;
      holds = std::abs(Eigen::numext::conj(other) - a_.values[k]) <= 1e-12 * magnitudes_[k];
    });
    return holds;
  }

  /// With each row in the place of its matched column.
  [[nodiscard]] Pattern matched_pattern(const Matching& matching) const {
    std::vector<int> row_at(a_.size());
    for (int i = 0; i < a_.size(); ++i) row_at[matching.column_of_row[i]] = i;
    Pattern moved{{0}, {}};
    for (const int i : row_at) {
      moved.columns.insert(moved.columns.end(), a_.columns.begin() + a_.offsets[i],
                           a_.columns.begin() + a_.offsets[i + 1]);
      moved.offsets.push_back(static_cast<int>(moved.columns.size()));
    }
    return moved;
  }

  bool is_affordable(const Pattern& pattern, bool allows_pivoting) {
    std::shared_ptr<const Ordering>& ordering = found_.ordering;
    if (!ordering || ordering->allows_pivoting != allows_pivoting || ordering->pattern != pattern)
      ordering = std::make_shared<Ordering>(order(pattern, allows_pivoting));
    // L U does twice the work of L D L^H, but in dense blocks.
    const double seconds = weight * (3e-10 * ordering->squares + 2e-8 * ordering->entries);
    const bool fits = (matching_ ? 2 : 1) * ordering->entries * entry_bytes <=
                      std::min(request_.most_bytes, most_factor_entries * entry_bytes);
    found_.seconds = fits && seconds <= longest_complete_seconds ? seconds : infinity;
    return found_.seconds < infinity && found_.seconds <= request_.most_seconds;
  }

  [[nodiscard]] Matrix transformed(const Side& rows, const Side& columns,
                                   const std::vector<double>& shifts = {}) const {
    std::vector<Eigen::Triplet<Scalar>> entries;
    entries.reserve(a_.values.size() + shifts.size());
    for_each_entry([&](int i, int j, int k) {
      entries.emplace_back(rows.place[i], columns.place[j],
                           rows.factors[i] * a_.values[k] * columns.factors[j]);
    });
    for (std::size_t i = 0; i < shifts.size(); ++i)
      entries.emplace_back(rows.place[i], rows.place[i], shifts[i]);
    Matrix matrix(a_.size(), a_.size());
    matrix.setFromTriplets(entries.begin(), entries.end());
    return matrix;
  }

  /// `solve` is for the transformed matrix.
  void keep(Side rows, Side columns, std::function<Vector(const Vector&)> solve) {
    found_.solve = [rows = std::move(rows), columns = std::move(columns), solve = std::move(solve)](
                       const void* in, void* out) {
      Vector vector(rows.place.size());
      for (int i = 0; i < vector.size(); ++i)
        vector[rows.place[i]] = rows.factors[i] * static_cast<const Scalar*>(in)[i];
      vector = solve(vector);
      for (int j = 0; j < vector.size(); ++j)
        static_cast<Scalar*>(out)[j] = columns.factors[j] * vector[columns.place[j]];
    };
  }

  /// Two steps of inverse iteration show both the factors' stability and the least singular value.
  bool is_sound(const Matrix& matrix, const auto& solve, double most_error) {
    Vector b(matrix.rows());
    for (int i = 0; i < b.size(); ++i) b[i] = centred_at<double>(i, 50);
    b.normalize();
    const Vector x = solve(b);
    const double backward_error = (b - matrix * x).norm() / (1 + x.norm());
    found_.condition = Vector(solve(x.normalized())).norm();
    return backward_error <= most_error && found_.condition <= request_.most_condition;
  }

  [[nodiscard]] std::vector<double> diagonal() const {
    std::vector<double> entries(a_.size());
    for_each_entry([&](int i, int j, int k) { entries[i] += i == j ? std::real(a_.values[k]) : 0; });
    return entries;
  }

  /// Ruiz's iteration, from the unit diagonal at which a definite matrix would end.
  [[nodiscard]] std::vector<double> symmetric_factors() const {
    std::vector<double> factors = diagonal();
    for (double& factor : factors) factor = factor != 0 ? 1 / std::sqrt(std::abs(factor)) : 1;
    for (int sweep = 0; sweep < 8; ++sweep) {
      std::vector<double> largest(a_.size());
      for_each_entry([&](int i, int j, int k) {
        largest[i] = std::max(largest[i], factors[i] * magnitudes_[k] * factors[j]);
      });
      if (std::ranges::all_of(largest, [](double entry) { return entry == 0 || std::abs(entry - 1) < 0.5; }))
        break;
      for (int i = 0; i < a_.size(); ++i) factors[i] /= largest[i] > 0 ? std::sqrt(largest[i]) : 1;
    }
    return factors;
  }

  /// L D L^H exchanges no rows, and needs none if the diagonal has no zeros and its signs are those of a
  /// saddle point: Vanderbei, "Symmetric quasi-definite matrices". So a zero takes the sign opposite to its
  /// neighbours.
  [[nodiscard]] std::vector<double> shifts_for(const std::vector<double>& factors, double shift) const {
    constexpr double least_pivot = 1e-10;
    const std::vector<double> own = diagonal();
    std::vector<double> signs = own;
    for (int sweep = 0; sweep < 2; ++sweep) {
      const std::vector<double> known = signs;
      for_each_entry([&](int i, int j, int k) {
        if (known[i] == 0 && known[j] != 0) signs[i] -= std::copysign(magnitudes_[k], known[j]);
      });
    }
    std::vector<double> shifts(a_.size(), 1);  // An empty row takes a whole pivot.
    for_each_entry([&](int i, int /*column*/, int k) {
      const double size = factors[i] * std::abs(own[i]) * factors[i];
      if (magnitudes_[k] > 0) shifts[i] = std::copysign(std::max(shift * size, least_pivot - size), signs[i]);
    });
    return shifts;
  }

  [[nodiscard]] bool needs_larger_shift() const {
    constexpr double singular_condition = 1e12;
    return found_.condition > singular_condition && request_.shift_if_singular > request_.shift;
  }

  bool complete_ldl(double shift) {
    const Side side{found_.ordering->place, symmetric_factors()};
    const Matrix matrix = transformed(side, side, shifts_for(side.factors, shift));
    const auto ldl =
        std::make_shared<Eigen::SimplicialLDLT<Matrix, Eigen::Upper, Eigen::NaturalOrdering<int>>>(matrix);
    if (ldl->info() != Eigen::Success) return false;
    const auto solve_with = [ldl](const Vector& pivots) {
      return [ldl, inverses = Vector(pivots.cwiseInverse())](Vector vector) {
        ldl->matrixL().solveInPlace(vector);
        vector.array() *= inverses.array();
        ldl->matrixU().solveInPlace(vector);
        return vector;
      };
    };
    if (!is_sound(matrix, solve_with(ldl->vectorD()), 1e-5)) return false;
    // With |D|, the preconditioned matrix has only the eigenvalues 1 and -1.
    keep(side, side, solve_with(request_.definite ? Vector(ldl->vectorD().cwiseAbs()) : ldl->vectorD()));
    return true;
  }

  /// The matched entries go on the diagonal.
  [[nodiscard]] std::pair<Side, Side> matched_sides(const std::vector<int>& place) const {
    Matching matching = matching_ ? *matching_ : heaviest_matching(a_, magnitudes_);
    for (int& column : matching.column_of_row) column = place[column];
    return {{std::move(matching.column_of_row), std::move(matching.row_factors)},
            {place, std::move(matching.column_factors)}};
  }

  /// An unknown that no equation uses must not cost the others their factors.
  [[nodiscard]] std::vector<double> pivots_of_empty_rows(double of_the_rest) const {
    std::vector<double> pivots(a_.size(), 1);
    for_each_entry([&](int i, int /*column*/, int k) {
      if (magnitudes_[k] > 0) pivots[i] = of_the_rest;
    });
    return pivots;
  }

  bool complete_lu() {
    const auto [rows, columns] = matched_sides(found_.ordering->place);
    const Matrix matrix = transformed(rows, columns, pivots_of_empty_rows(0));
    const auto lu = std::make_shared<Eigen::SparseLU<Matrix, AsGiven>>();
    const bool pivots = found_.ordering->allows_pivoting;
    lu->setPivotThreshold(pivots ? 0.1 : 0);
    lu->isSymmetric(!pivots);
    lu->compute(matrix);
    const auto solve = [lu](const Vector& vector) { return Vector(lu->solve(vector)); };
    if (!lu->lastErrorMessage().empty() || !is_sound(matrix, solve, pivots ? 1e-5 : 1e-12)) return false;
    keep(rows, columns, solve);
    return true;
  }

  Factors incomplete() {
    const auto entries = static_cast<double>(a_.values.size());
    const double seconds = weight * 2e-6 * entries;
    const double room =
        std::min(request_.most_bytes / entry_bytes, most_factor_entries) / (entries + a_.size());
    if (request_.may_decline && (request_.definite || room < 3)) return found_;
    // Complete factors that would take little longer are worth waiting for.
    if (request_.may_decline && found_.seconds <= 4 * seconds) return found_;
    if (found_.seconds > request_.most_seconds) found_.seconds_for_complete = found_.seconds;
    found_.seconds = seconds;
    if (request_.may_decline && seconds > request_.most_seconds) return found_;
    if (request_.definite) {
      const Side side{in_order(a_.size()), symmetric_factors()};
      const Matrix matrix = transformed(side, side, shifts_for(side.factors, request_.shift));
      const double sign = std::real(matrix.diagonal().sum()) < 0 ? -1 : 1;
      const auto cholesky =
          std::make_shared<Eigen::IncompleteCholesky<Scalar, Eigen::Lower, Eigen::NaturalOrdering<int>>>(
              Matrix(sign * matrix));
      if (cholesky->info() != Eigen::Success) return declined();
      keep(side, side, [cholesky](const Vector& vector) { return Vector(cholesky->solve(vector)); });
      return found_;
    }
    const auto [rows, columns] = matched_sides(in_order(a_.size()));
    // Eigen wants a diagonal to order by.
    const auto lu = std::make_shared<Eigen::IncompleteLUT<Scalar>>(
        transformed(rows, columns, pivots_of_empty_rows(1e-10)), drop_tolerance,
        static_cast<int>(std::clamp<double>(room - 2, 1, most_fill)));
    if (lu->info() != Eigen::Success) return declined();
    keep(rows, columns, [lu](const Vector& vector) { return Vector(lu->solve(vector)); });
    return found_;
  }

  HostCsr<Scalar> a_;
  std::vector<double> magnitudes_;
  const Request& request_;
  Factors found_;
  std::optional<Matching> matching_;
};

}  // namespace

template <class Scalar>
Factors factorise(HostCsr<Scalar> a, const Request& request, std::shared_ptr<const Ordering> earlier) {
  if (a.size() == 0) return {[](const void*, void*) {}, 0};
  return Factoriser<Scalar>(std::move(a), request, std::move(earlier)).run();
}

template Factors factorise(HostCsr<double>, const Request&, std::shared_ptr<const Ordering>);
template Factors factorise(HostCsr<std::complex<double>>, const Request&, std::shared_ptr<const Ordering>);

}  // namespace warpsolve::detail::factors
