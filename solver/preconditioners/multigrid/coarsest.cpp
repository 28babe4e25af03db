// Gaussian elimination that always takes the largest pivot, and so leaves a singular matrix's lost ones to
// the last. Eigen's factorisations do not let a pivot be replaced on the way.
#include "solver/preconditioners/multigrid/coarsest.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace warpsolve::detail::multigrid {
namespace {

/// P A Q = L D U in place, with ones on the diagonals of L and U.
template <class Wide>
class Factors {
 public:
  Factors(std::vector<Wide> cells, int size) : cells_(std::move(cells)), size_(size), rows_(size) {
    std::iota(rows_.begin(), rows_.end(), 0);
    columns_ = rows_;
  }

  void factorise(bool hermitian, double noise, DenseInverse<Wide>& found) {
    double first = 0;
    for (int k = 0; k < size_; ++k) {
      bring_pivot(k, hermitian);
      const double pivot = std::sqrt(squared_magnitude(row(k)[k]));
      if (!(pivot > noise)) {
        found.lost_pivots = size_ - k;
        for (int i = k; i < size_; ++i) {
          std::fill(row(i) + k, row(i) + size_, Wide{});
          row(i)[i] = make_scalar<Wide>(k > 0 ? 1 / first : 1, 0);
        }
        return;
      }
      first = std::max(first, pivot);
      found.least_pivot = std::min(found.least_pivot, pivot);
      const Wide inverse = (1 / pivot / pivot) * conjugate(row(k)[k]);
      for (int j = k + 1; j < size_; ++j) row(k)[j] = times(inverse, row(k)[j]);
      for (int i = k + 1; i < size_; ++i) {
        subtract(row(i)[k], row(k) + k + 1, size_ - k - 1, row(i) + k + 1);
        row(i)[k] = times(inverse, row(i)[k]);
      }
      row(k)[k] = hermitian ? make_scalar<Wide>(1 / pivot, 0) : inverse;  // D is kept inverted.
    }
  }

  std::vector<Wide> inverse() {
    std::vector<Wide> solved(cells_.size());
    const auto solved_row = [&](int i) { return solved.data() + std::ptrdiff_t{i} * size_; };
    for (int i = 0; i < size_; ++i) {
      solved_row(i)[i] = make_scalar<Wide>(1, 0);
      for (int k = 0; k < i; ++k) subtract(row(i)[k], solved_row(k), k + 1, solved_row(i));
    }
    for (int i = size_ - 1; i >= 0; --i) {
      for (int j = 0; j <= i; ++j) solved_row(i)[j] = times(row(i)[i], solved_row(i)[j]);
      for (int k = i + 1; k < size_; ++k) subtract(row(i)[k], solved_row(k), size_, solved_row(i));
    }
    for (int i = 0; i < size_; ++i) {
      for (int j = 0; j < size_; ++j) row(columns_[i])[rows_[j]] = solved_row(i)[j];
    }
    return std::move(cells_);
  }

 private:
  Wide* row(int i) { return cells_.data() + std::ptrdiff_t{i} * size_; }

  static void subtract(Wide factor, const Wide* from, int count, Wide* to) {
    for (int j = 0; j < count; ++j) to[j] = to[j] - times(factor, from[j]);
  }

  void bring_pivot(int k, bool from_diagonal) {
    int best_row = k;
    int best_column = k;
    double largest = 0;
    for (int i = k; i < size_; ++i) {
      for (int j = from_diagonal ? i : k; j < (from_diagonal ? i + 1 : size_); ++j) {
        const double square = squared_magnitude(row(i)[j]);
        if (square <= largest) continue;
        largest = square;
        best_row = i;
        best_column = j;
      }
    }
    if (best_row != k) std::swap_ranges(row(k), row(k) + size_, row(best_row));
    for (int i = 0; i < size_; ++i) std::swap(row(i)[k], row(i)[best_column]);
    std::swap(rows_[k], rows_[best_row]);
    std::swap(columns_[k], columns_[best_column]);
  }

  std::vector<Wide> cells_;
  int size_;
  std::vector<int> rows_;
  std::vector<int> columns_;
};

}  // namespace

template <class Wide>
DenseInverse<Wide> invert_coarsest(std::vector<Wide> cells, int size, bool hermitian, double noise) {
  DenseInverse<Wide> found;
  Factors<Wide> factors(std::move(cells), size);
  factors.factorise(hermitian, noise, found);
  found.cells = factors.inverse();
  return found;
}

template DenseInverse<double> invert_coarsest(std::vector<double>, int, bool, double);
template DenseInverse<Complex<double>> invert_coarsest(std::vector<Complex<double>>, int, bool, double);

}  // namespace warpsolve::detail::multigrid
