// Finds Scales. One side alone is scaled by its lines' norms. For both, the cheap scalings that suit most
// matrices come first, and each is accepted only where the diagonal shows that it leaves a large entry in
// every row and column, no two in one line: lines can all be even, and two rows still be ruled by one column.
#pragma once

#include <numeric>
#include <utility>

#include "kernels/core/precision.hpp"
#include "solver/survey/geometric.hpp"
#include "solver/survey/lines.hpp"
#include "solver/survey/sampling.hpp"
#include "solver/survey/survey.hpp"

namespace warpsolve::detail {

template <class MatrixType>
struct Equilibration {
  using T = MatrixType::Value;
  using Real = RealOf<T>;
  /// Factors reach this power of two each way.
  static constexpr int reach = sizeof(Real) == sizeof(float) ? 104 : 200;
  /// Below this spread, a line that is left too small cannot hide an error from the stopping tests.
  static constexpr double harmless_spread = 1e3;

  MatrixType& matrix;
  const ScalesRequest& request;

  [[nodiscard]] Allocator& memory() const { return matrix.context().allocator(); }
  [[nodiscard]] Ranks& ranks() const { return matrix.context().ranks(); }
  [[nodiscard]] Extremes extremes(const Buffer<double>& values, bool of_rows) const {
    const Extremes own = extremes_of(matrix.context(), values.data(), values.size());
    return of_rows ? own.over(ranks()) : own;
  }
  [[nodiscard]] static double spread(const Extremes& squares) { return std::sqrt(squares.ratio()); }
  [[nodiscard]] Lines squares_under(const Lines& factors) const {
    return line_squares(matrix.context(), matrix,
                        {request.scale, request.arrays.weights, factors.rows.data(), factors.columns.data()});
  }

  /// Divides each factor, or 1, by its line's norm. An empty line's becomes 0.
  void normalise(Buffer<double>& factors, const Buffer<double>& squares) const {
    const double* const before = factors.data();
    if (before == nullptr) factors = memory().template uninitialised<double>(squares.size());
    matrix.context().for_each(squares.size(), [before, after = factors.data(),
                                               of = squares.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
      after[k] = of[k] > 0 ? (before != nullptr ? before[k] : 1) / std::sqrt(of[k]) : 0;
    });
  }

  /// Sinkhorn's iteration. It ends on the rows, which leaves all scalings with one Frobenius norm.
  [[nodiscard]] Lines balanced(Lines factors) const {
    for (int sweep = 0; sweep < 3; ++sweep) {
      normalise(factors.columns, squares_under(factors).columns);
      normalise(factors.rows, squares_under(factors).rows);
    }
    return factors;
  }

  /// w_i |a_ii|^2, and 1 for an empty row.
  [[nodiscard]] Buffer<double> diagonal_squares(const Buffer<double>& row_squares) const {
    const auto entries = memory().template uninitialised<T>(row_squares.size());
    auto squares = memory().template uninitialised<double>(row_squares.size());
    matrix.diagonal(entries.data());
    matrix.context().for_each(squares.size(), [of = LineSquares{request.scale, request.arrays.weights},
                                               diagonal = entries.data(), rows = row_squares.data(),
                                               to = squares.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
      to[i] = rows[i] > 0 ? of.term(i, i, diagonal[i]) : 1;
    });
    return squares;
  }

  [[nodiscard]] std::optional<Lines> by_the_diagonal(const Lines& squares) const {
    const Buffer<double> diagonal = diagonal_squares(squares.rows);
    if (extremes(diagonal, true).zeros > 0) return std::nullopt;
    Buffer<double> scratch = memory().template uninitialised<double>(diagonal.size());
    matrix.context().for_each(diagonal.size(), [d = diagonal.data(), rows = squares.rows.data(),
                                                to = scratch.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
      to[i] = rows[i] / d[i];
    });
    Lines factors;
    if (extremes(scratch, true).largest <= even_spread * even_spread) {
      normalise(factors.rows, squares.rows);
      return factors;
    }
    matrix.context().for_each(diagonal.size(), [d = diagonal.data(), rows = squares.rows.data(),
                                                to = scratch.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
      to[i] = rows[i] > 0 ? std::sqrt(d[i]) : 0;
    });
    normalise(factors.rows, scratch);
    normalise(factors.columns, scratch);
    if (extremes(squares_under(factors).rows, true).largest > even_spread * even_spread) return std::nullopt;
    return factors;
  }

  [[nodiscard]] Lines by_geometric_means() const {
    LogMagnitudes entries{.cols = matrix.facts().cols};
    for (const CsrBlock<T>& block : matrix.entries()) {
      const CsrPointers<T>& csr = *block.csr;
      const std::vector<int> offsets = memory().download(csr.offsets, csr.rows + 1);
      const std::vector<int> columns = memory().download(csr.columns, csr.nnz);
      const std::vector<T> values = memory().download(csr.values, csr.nnz);
      for (int row = 0; row < csr.rows; ++row) {
        for (int k = offsets[row]; k < offsets[row + 1]; ++k)
          entries.add(columns[k], request.scale * largest_part(values[k]));
        entries.end_row();
      }
    }
    const auto [rows, columns] = geometric_factors(entries);
    Lines factors{memory().upload(rows), memory().upload(columns)};
    memory().wait();
    return factors;
  }

  /// Of two scalings with one Frobenius norm, that with the larger determinant is the better conditioned.
  [[nodiscard]] double log_determinant(const Lines& factors) const {
    double sum = 0;
    for (const Buffer<double>* side : {&factors.rows, &factors.columns}) {
      for (const double factor : memory().download(side->data(), side->size()))
        sum += factor > 0 ? std::log2(factor) : 0;
    }
    return sum;
  }

  [[nodiscard]] Lines for_both_sides(const Lines& squares, double widest_spread) const {
    if (!ranks().split) {
      if (std::optional<Lines> factors = by_the_diagonal(squares)) return std::move(*factors);
    }
    Lines by_rows;
    normalise(by_rows.rows, squares.rows);
    Lines plain = balanced(std::move(by_rows));
    if (ranks().split || widest_spread <= harmless_spread) return plain;
    // Geometric means undo any scaling of the lines, but a few tiny entries mislead them.
    Lines geometric = balanced(by_geometric_means());
    constexpr double slack_for_each_row = 0.1;
    const bool misled =
        !(log_determinant(geometric) + slack_for_each_row * static_cast<double>(plain.rows.size()) >=
          log_determinant(plain));
    return std::move(misled ? plain : geometric);
  }

  [[nodiscard]] Buffer<std::byte> reals(std::int64_t count) const {
    return memory().template uninitialised<std::byte>(count * sizeof(Real));
  }

  [[nodiscard]] Buffer<std::byte> flag_zeros(const Buffer<double>& squares) const {
    Buffer<std::byte> flags = reals(squares.size());
    matrix.context().for_each(
        squares.size(),
        [of = squares.data(), to = reinterpret_cast<Real*>(flags.data())] WARPSOLVE_IN_CONTEXT(
            std::int64_t k) { to[k] = of[k] > 0 ? 0 : 1; });
    return flags;
  }

  void centre(const Buffer<double>& factors, bool of_rows, Scales& scales) const {
    if (factors.data() == nullptr) return;
    const Extremes found = extremes(factors, of_rows);
    const int middle = found.count > 0 ? (std::ilogb(found.least) + std::ilogb(found.largest)) / 2 : 0;
    const double most = std::ldexp(1.0, reach);
    Factors& side = of_rows ? scales.rows : scales.columns;
    side.largest = std::clamp(std::ldexp(found.largest, -middle), 1.0, most);
    side.values = reals(factors.size());
    scales.centre -= middle;
    scales.out_of_range |= found.ratio() > 4 * most * most;
    matrix.context().for_each(
        factors.size(),
        [of = factors.data(), by = std::ldexp(1.0, -middle), most,
         to = reinterpret_cast<Real*>(side.values.data())] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
          to[k] = static_cast<Real>(of[k] > 0 ? std::fmin(std::fmax(by * of[k], 1 / most), most) : 1);
        });
  }

  void add_damping(const Buffer<double>& column_squares) const {
    matrix.context().for_each(column_squares.size(),
                              [to = column_squares.data(), damp = request.damp] WARPSOLVE_IN_CONTEXT(
                                  std::int64_t j) { to[j] += damp * damp; });
  }

  /// `squares` are those of the columns under their `factors`, without the damping.
  void describe_damped(const Buffer<double>& factors, const Buffer<double>& squares, double rows,
                       Scales& scales) const {
    const double largest = extremes(factors, false).largest;
    const auto shares = memory().template uninitialised<double>(factors.size());
    Buffer<std::byte> damped = reals(factors.size());
    matrix.context().for_each(
        factors.size(), [largest, of = factors.data(), undamped = squares.data(), share = shares.data(),
                         stored = reinterpret_cast<const Real*>(scales.columns.values.data()),
                         to = reinterpret_cast<Real*>(damped.data())] WARPSOLVE_IN_CONTEXT(std::int64_t j) {
          share[j] = of[j] / largest * std::sqrt(undamped[j]);
          to[j] = static_cast<Real>(of[j] / largest * stored[j]);
        });
    scales.coupled_share = extremes(shares, false).largest;
    if (scales.coupled_share < 0.25) scales.damped_factors = std::move(damped);
    matrix.context().for_each(
        factors.size(), [undamped = squares.data(), to = shares.data()] WARPSOLVE_IN_CONTEXT(std::int64_t j) {
          to[j] = undamped[j] > 0.99 ? 1 : 0;
        });
    scales.scatters_damping = extremes(shares, false).count > rows;
  }

  /// `rank` lines would span the rest.
  [[nodiscard]] double least_singular_value(const Buffer<double>& squares, bool of_rows, double rank) const {
    if (spread(extremes(squares, of_rows)) < harmless_spread) return infinity;
    constexpr int least_exponent = -1000;
    std::vector<double> counts(std::size_t{2} * -least_exponent);
    for (const double square : memory().download(squares.data(), squares.size())) {
      if (square > 0) ++counts[std::ilogb(square) - least_exponent];
    }
    if (of_rows) ranks().sum(counts);
    double sum = 0;
    double dropped = rank - 1;
    for (auto k = static_cast<int>(counts.size()) - 1; k >= 0; --k) {
      sum += std::ldexp(std::max(0.0, counts[k] - dropped), k + least_exponent + 1);
      dropped = std::max(0.0, dropped - counts[k]);
    }
    return std::sqrt(sum);
  }

  /// An operator's lines are sized by random products, which are too rough to show a slight unevenness.
  [[nodiscard]] Scales sample() const {
    Scales scales;
    const bool of_rows = request.sides != Sides::columns;
    if (!of_rows && !matrix.facts().has_adjoint) return scales;
    const Buffer<double> squares = sampled_squares(matrix, request, of_rows);
    if (request.damp > 0) add_damping(squares);
    if (request.arrays.pieces != nullptr) level_cones(matrix.context(), request.arrays, squares.data());
    const double found = spread(extremes(squares, of_rows));
    if (found <= harmless_spread || !std::isfinite(found)) return scales;
    Buffer<double> factors;
    normalise(factors, squares);
    centre(factors, of_rows, scales);
    return scales;
  }

  [[nodiscard]] Scales find() const {
    if (matrix.facts().matrix_free) return sample();
    Lines squares = squares_under({});
    const Extremes rows = extremes(squares.rows, true);
    Extremes columns = extremes(squares.columns, false);
    const double rank = std::min(rows.count, columns.count);
    Scales scales;
    if (rows.zeros > 0) scales.rows.empty_lines = flag_zeros(squares.rows);
    if (columns.zeros > 0) scales.columns.empty_lines = flag_zeros(squares.columns);
    if (request.damp > 0) add_damping(squares.columns);
    if (request.arrays.pieces != nullptr)
      level_cones(matrix.context(), request.arrays, squares.columns.data());
    if (request.damp > 0 || request.arrays.pieces != nullptr) columns = extremes(squares.columns, false);

    Lines factors;
    const double widest_spread = std::max(spread(rows), spread(columns));
    if (request.sides == Sides::both) {
      if (widest_spread > even_spread) factors = for_both_sides(squares, widest_spread);
    } else if (request.sides == Sides::rows) {
      if (spread(rows) > even_spread) normalise(factors.rows, squares.rows);
      if (factors.rows.data() != nullptr) squares = squares_under(factors);
      scales.least_singular_value = least_singular_value(squares.columns, false, rank);
    } else {
      if (spread(columns) > even_spread) normalise(factors.columns, squares.columns);
      const bool scaled = factors.columns.data() != nullptr;
      if (scaled) squares = squares_under(factors);
      scales.least_singular_value = std::hypot(least_singular_value(squares.rows, true, rank),
                                               request.damp / (scaled ? std::sqrt(columns.largest) : 1));
    }
    centre(factors.rows, true, scales);
    centre(factors.columns, false, scales);
    if (request.damp > 0 && factors.columns.data() != nullptr)
      describe_damped(factors.columns, squares.columns, rows.count, scales);
    return scales;
  }
};

template <class MatrixType>
Scales find_scales(MatrixType& matrix, const ScalesRequest& request) {
  return Equilibration<MatrixType>{matrix, request}.find();
}

}  // namespace warpsolve::detail
