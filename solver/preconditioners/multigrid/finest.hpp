// The finest level is L A R, for diagonal L and R that give it ones on its diagonal and the same near-null
// vector on both sides. Its signs and units then no longer matter, and it fits in single precision.
#pragma once

#include "kernels/core/racing_int.hpp"
#include "solver/preconditioners/multigrid/multigrid.hpp"
#include "solver/preconditioners/multigrid/smooth_vectors.hpp"

namespace warpsolve::detail::multigrid {

/// A^-1 is R (the finest level)^-1 L, but for the signs of a Hermitian matrix's diagonal.
template <class Wide>
struct Scaling {
  Buffer<Wide> left;
  Buffer<double> right;
  Buffer<float> drifts{};  ///< Of each row, since the values that this was made for.
};

template <class ContextType, class T>
Buffer<WideOf<T>> diagonal_of(ContextType& context, const CsrPointers<T>& a, double scale) {
  auto diagonal = context.allocator().template uninitialised<WideOf<T>>(a.rows);
  context.for_each(a.rows, [=, to = diagonal.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    to[i] = scale * convert<WideOf<T>>(a.at(i, i));
  });
  return diagonal;
}

struct Signs {
  bool has_zeros;  ///< In rows that are not empty.
  bool are_mixed;
};

template <class ContextType, class T, class Wide>
Signs signs_of_diagonal(ContextType& context, const Rows<ContextType, T>& given, const Wide* diagonal) {
  const auto seen = context.allocator().template zeroed<int>(3);
  given.loop.for_each_row(
      [diagonal, offsets = given.csr->offsets, flags = seen.data()] WARPSOLVE_IN_CONTEXT(int i) {
        const RacingInt flag{flags + (is_zero(diagonal[i]) ? 0 : (real_part(diagonal[i]) < 0 ? 1 : 2))};
        if (offsets[i + 1] > offsets[i] && flag.load() == 0) flag.store(1);
      });
  const std::vector<int> flags = context.allocator().download(seen.data(), seen.size());
  return {flags[0] != 0, flags[1] != 0 && flags[2] != 0};
}

/// A row with a zero on the diagonal is sized by its largest entry.
template <class ContextType, class T, class Wide>
Scaling<Wide> scaling_for(ContextType& context, const Rows<ContextType, T>& given, const Wide* diagonal,
                          const Request& request, const SmoothVectors& smooth) {
  Allocator& memory = context.allocator();
  const int rows = given.csr->rows;
  Scaling<Wide> scaling{memory.uninitialised<Wide>(rows), memory.zeroed<double>(rows)};
  Wide* const left = scaling.left.data();
  double* const right = scaling.right.data();
  given.loop.template reduce_where<Largest<double>>(
      [=] WARPSOLVE_IN_CONTEXT(int i) { return is_zero(diagonal[i]); },
      [values = given.csr->values] WARPSOLVE_IN_CONTEXT(int, int k) {
        return Largest<double>{largest_part(values[k])};
      },
      [=, scale = request.scale] WARPSOLVE_IN_CONTEXT(int i, Largest<double> found) {
        right[i] = scale * found.value;
      });
  given.loop.for_each_row([=, v = smooth.right.data(), u = smooth.left.data(),
                           hermitian = request.hermitian] WARPSOLVE_IN_CONTEXT(int i) {
    const double own = modulus(diagonal[i]);
    const double size = own > 0 ? own : (right[i] > 0 ? right[i] : 1);
    const double tilt = hermitian ? 1 : std::sqrt(v[i]) / std::sqrt(u[i]);
    right[i] = tilt / std::sqrt(size);
    left[i] = 1 / (tilt * std::sqrt(size)) *
              (hermitian || own == 0 ? make_scalar<Wide>(1, 0) : conjugate(phase_of(diagonal[i])));
  });
  return scaling;
}

/// It leaves out the couplings that no definite cycle could serve: those of a row with a zero on the
/// diagonal, and in a Hermitian matrix those between diagonals of opposite sign.
template <class ContextType, class T, class Wide>
Rows<ContextType, Wide> scaled_matrix(ContextType& context, const Rows<ContextType, T>& given,
                                      const Wide* diagonal, const Scaling<Wide>& scaling,
                                      const Request& request) {
  Allocator& memory = context.allocator();
  const CsrPointers<T> a = given.csr->pointers();
  auto columns = memory.uninitialised<int>(a.nnz);
  auto values = memory.uninitialised<Wide>(a.nnz);
  given.loop.for_each_entry([=, left = scaling.left.data(), right = scaling.right.data(),
                             scale = request.scale, hermitian = request.hermitian, column = columns.data(),
                             to = values.data()] WARPSOLVE_IN_CONTEXT(int i, int k) {
    const int j = column[k] = a.columns[k];
    const bool is_negative = hermitian && real_part(diagonal[i]) < 0;
    const bool stays = !is_zero(diagonal[i]) && !is_zero(diagonal[j]) &&
                       is_negative == (hermitian && real_part(diagonal[j]) < 0);
    const Wide entry = times(left[i], right[j] * (scale * convert<Wide>(a.values[k])));
    to[k] = stays ? (is_negative ? -1.0 : 1.0) * entry : Wide{};
  });
  return {context, owning_csr(a.rows, a.cols, memory.copy_of(a.offsets, a.rows + 1), std::move(columns),
                              std::move(values))};
}

/// The user's, or else for each of a node's unknowns the part of `smooth` that lies on it.
template <class T, class ContextType, class Wide>
void set_near_null(ContextType& context, Grid<ContextType, Wide>& grid, const double* smooth,
                   const Scaling<Wide>& scaling, const Request& request, const Character& character) {
  const auto* const given = static_cast<const T*>(request.near_null);
  const int count = grid.near_null_count = given != nullptr ? request.near_null_count : grid.node_size;
  grid.has_phases = character.has_phases && given == nullptr;
  grid.kinds_are_apart = given == nullptr && character.is_mostly_smooth();
  const std::int64_t rows = grid.size();
  grid.near_null = context.allocator().template uninitialised<Wide>(rows * count);
  context.for_each(rows, [=, right = scaling.right.data(),
                          to = grid.near_null.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    for (int v = 0; v < count; ++v) {
      const Wide own = make_scalar<Wide>(i % count == v ? smooth[i] : 0, 0);
      to[i * count + v] = (1 / right[i]) * (given != nullptr ? convert<Wide>(given[v * rows + i]) : own);
    }
  });
}

/// Whether a scalar grid is a graph's Laplacian, plus a diagonal that is not negative. Its null vectors are
/// then constant along the edges, and so reach every level. One weight of the wrong sign could add another.
template <class ContextType, class Wide>
bool is_laplacian(ContextType& context, const Grid<ContextType, Wide>& grid, double epsilon) {
  const auto failed = context.allocator().template zeroed<int>(1);
  const CsrPointers<Wide> a = grid.a.csr->pointers();
  using Totals = Both<double, double>;  // The row's sum, and the weight that is out of place.
  grid.a.loop.template reduce<Totals>(
      [a, b = grid.near_null.data()] WARPSOLVE_IN_CONTEXT(int i, int k) {
        const Wide term = (real_part(b[a.columns[k]]) / real_part(b[i])) * a.values[k];
        const double positive = a.columns[k] != i && real_part(term) > 0 ? real_part(term) : 0;
        return Totals{real_part(term), positive + std::fabs(imaginary_part(term))};
      },
      [a, epsilon, flag = RacingInt{failed.data()}] WARPSOLVE_IN_CONTEXT(int i, Totals found) {
        const double rounding = 4 * epsilon * (a.offsets[i + 1] - a.offsets[i] + 4);
        const bool holds = found.first >= -rounding && found.second <= rounding;
        if (!holds && flag.load() == 0) flag.store(1);
      });
  return context.allocator().read(failed.data()) == 0;
}

}  // namespace warpsolve::detail::multigrid
