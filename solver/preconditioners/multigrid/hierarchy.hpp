// The levels, each the Galerkin product R A P of the one before. Since every P is nearly orthonormal, all
// levels have about the finest one's least eigenvalues, and one absolute threshold tells those from rounding.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernels/core/product_offsets.hpp"
#include "solver/preconditioners/multigrid/coarsest.hpp"
#include "solver/preconditioners/multigrid/multigrid.hpp"
#include "solver/preconditioners/multigrid/prolongation.hpp"
#include "solver/survey/lines.hpp"

namespace warpsolve::detail::multigrid {

template <class ContextType, class Scalar>
struct Transfer {
  Rows<ContextType, Scalar> prolongator;
  Rows<ContextType, Scalar> restrictor;
  /// The near-null vector's magnitudes on the finer level, where it has just one.
  Buffer<double> sizes;
  ProductOffsets product_offsets;
};

template <class ContextType, class Scalar>
struct Level {
  Rows<ContextType, Scalar> a;
  Buffer<Scalar> weights;  ///< The smoother's.
  std::optional<Transfer<ContextType, Scalar>> down{};
};

/// Jacobi's weights, 1.7 over each row's sum of |a_ij| s_j / s_i and at most 1 / a_ii. By Gershgorin's
/// theorem the smoother then converges for any positive s, with no eigenvalue to estimate. The near-null
/// vector's `sizes` make the bound sharp; without them, s evens out the diagonal. Returns the extremes of the
/// diagonal above `noise`.
template <class ContextType, class Wide>
Extremes weigh(ContextType& context, Level<ContextType, Wide>& level, const double* sizes, bool hermitian,
               double noise, bool is_finest) {
  Allocator& memory = context.allocator();
  const CsrPointers<Wide> a = level.a.csr->pointers();
  const auto diagonal_sizes = memory.uninitialised<double>(a.rows);
  const auto scales = memory.uninitialised<double>(a.rows);
  level.weights = memory.uninitialised<Wide>(a.rows);
  Wide* const weights = level.weights.data();
  double* const diagonal = diagonal_sizes.data();
  double* const s = scales.data();
  level.a.loop.for_each_row([=] WARPSOLVE_IN_CONTEXT(int i) {
    const Wide entry = a.at(i, i);
    diagonal[i] = magnitude(entry) > noise ? magnitude(entry) : 0;
    weights[i] = hermitian || diagonal[i] == 0 ? make_scalar<Wide>(1, 0) : conjugate(phase_of(entry));
    s[i] = diagonal[i] == 0 ? 0 : (sizes != nullptr && sizes[i] > 0 ? sizes[i] : 1 / std::sqrt(diagonal[i]));
  });
  // Without the vector, the sum is often a third too large.
  const double reach = sizes != nullptr ? 1.7 : 1.85;
  level.a.loop.template reduce<double>(
      [=] WARPSOLVE_IN_CONTEXT(int, int k) { return magnitude(a.values[k]) * s[a.columns[k]]; },
      [=] WARPSOLVE_IN_CONTEXT(int i, double sum) {
        // A null vector is left alone, but the cycle must have full rank.
        const double lost = is_finest ? 1 : 0;
        weights[i] = (diagonal[i] > 0 ? std::fmin(1 / diagonal[i], reach * s[i] / sum) : lost) * weights[i];
      });
  return extremes_of(context, diagonal, a.rows);
}

template <class ContextType, class Wide>
struct Hierarchy {
  using Matrix = Rows<ContextType, Wide>;

  ContextType& context;
  Request request;
  double noise;  ///< What rounding can make of a zero eigenvalue.
  std::vector<Level<ContextType, Wide>> levels{};
  std::vector<Wide> coarsest_inverse{};  ///< Empty if the last level is too large, and is only smoothed.
  double least_pivot = infinity;         ///< Of any level's diagonal too, and above the noise.
  std::int64_t lost_pivots = 0;
  bool has_stalled = false;
  int vectors_per_unknown = 1;  ///< Near-null ones, over the finest level's node size.

  void build(Grid<ContextType, Wide> grid, bool smooths) {
    vectors_per_unknown = ceil_div(grid.near_null_count, grid.node_size);
    while (true) {
      Buffer<double> sizes = sizes_of(grid);
      if (!add_level(grid.a, sizes.data())) return;
      bool coarsened = smooths && coarsen(grid, sizes, true);
      // A level that has filled in has left the mesh behind, and those below it would too.
      smooths = coarsened;
      coarsened = coarsened || coarsen(grid, sizes, false);
      if (!coarsened) return;
    }
  }

  /// For a matrix near the one that these were made for. False if a level has no room.
  bool rebuild(Matrix a, std::vector<Transfer<ContextType, Wide>> transfers) {
    for (Transfer<ContextType, Wide>& transfer : transfers) {
      add_level(a, transfer.sizes.data());
      const SharedCsr<Wide> coarse =
          triple_product(context, *transfer.restrictor.csr, *a.csr, *transfer.prolongator.csr,
                         default_block_entries, transfer.product_offsets);
      if (!coarse) return false;
      levels.back().down = std::move(transfer);
      a = Matrix(context, coarse);
    }
    has_stalled = add_level(a, nullptr);
    return true;
  }

  Buffer<double> sizes_of(const Grid<ContextType, Wide>& grid) {
    if (!grid.is_scalar()) return {};
    auto sizes = context.allocator().template uninitialised<double>(grid.size());
    grid.a.loop.for_each_row([b = grid.near_null.data(), to = sizes.data()] WARPSOLVE_IN_CONTEXT(int i) {
      to[i] = magnitude(b[i]);
    });
    return sizes;
  }

 private:
  /// Whether it needs a coarser one.
  bool add_level(const Matrix& a, const double* sizes) {
    levels.push_back({a, {}});
    if (a.csr->rows <= request.coarsest) {
      invert(*a.csr);
      return false;
    }
    const Extremes diagonal =
        weigh(context, levels.back(), sizes, request.hermitian, noise, levels.size() == 1);
    least_pivot = std::min(least_pivot, diagonal.least);
    lost_pivots += static_cast<std::int64_t>(diagonal.zeros);
    return true;
  }

  void invert(const CsrPointers<Wide>& a) {
    const Allocator& memory = context.allocator();
    const std::vector<int> offsets = memory.download(a.offsets, a.rows + 1);
    const std::vector<int> columns = memory.download(a.columns, a.nnz);
    const std::vector<Wide> values = memory.download(a.values, a.nnz);
    std::vector<Wide> cells(static_cast<std::size_t>(a.rows) * a.rows);
    for (int i = 0; i < a.rows; ++i) {
      for (int k = offsets[i]; k < offsets[i + 1]; ++k) cells[i * a.rows + columns[k]] = values[k];
    }
    // The last pivot exceeds the least eigenvalue as far as its vector is spread out.
    DenseInverse<Wide> inverse = invert_coarsest(std::move(cells), a.rows, request.hermitian, 8 * noise);
    coarsest_inverse = std::move(inverse.cells);
    least_pivot = std::min(least_pivot, inverse.least_pivot);
    lost_pivots += inverse.lost_pivots;
  }

  /// As a few of its rows show. Only on the finest level, and a large one, does that spare much.
  bool would_overflow(const CsrPointers<Wide>& a, const CsrPointers<Wide>& p, const CsrPointers<Wide>& r,
                      std::int64_t most_entries) {
    constexpr int sampled = 256;
    if (levels.size() > 1 || r.rows < 32 * sampled) return false;
    const std::int64_t share = most_entries * sampled / r.rows;
    SharedCsr<Wide> rows = sample_of_rows<Wide>(context, sampled, r.rows);
    for (const CsrPointers<Wide>* factor : {&r, &a, &p}) {
      if (rows) rows = product_of(context, rows->pointers(), *factor, factor == &p ? share * 5 / 4 : a.nnz);
    }
    return !rows;
  }

  SharedCsr<Wide> adjoint(const SharedCsr<Wide>& csr) {
    return csr ? adjoint_of(csr->pointers(), context.allocator()) : nullptr;
  }

  SharedCsr<Wide> smoothed(const Matrix& a, const Grid<ContextType, Wide>& grid, const Link* links,
                           const CsrPointers<Wide>& tentative, std::int64_t most_entries) {
    // The usual weight is 4/3 over the spectral radius, which these sums overestimate, on coarse levels by
    // more. Transport has eigenvalues off the real axis, for which that weight overshoots.
    const std::array reaches = request.hermitian ? std::array{1.4, 1.6} : std::array{1.2, 1.0};
    const Buffer<Wide> values =
        grid.is_scalar() ? filtered_jacobi(context, a, grid, links, reaches[levels.size() == 1 ? 0 : 1])
                         : jacobi_by_kind(context, a, grid.kinds_are_apart ? grid.node_size : 1, 1.9);
    return product_of(context, with_values(*a.csr, values.data()), tentative, most_entries);
  }

  [[nodiscard]] Thresholds thresholds(const Grid<ContextType, Wide>& grid, bool smooths) const {
    const bool is_finest = levels.size() == 1;
    // Unsmoothed pieces are poorer, and the norms of blocks differ less than their entries do.
    if (!smooths) return {0.25, 0.5};
    if (!grid.is_scalar()) return {0.25, grid.node_size == 1 ? 0.2 : (is_finest ? 0.5 : 0.4)};
    if (is_finest) return {0.25, 0.12, 0.8};
    // Smoothing spreads a coarse row's weight over many entries. Transport leaves couplings of both signs
    // there, which say nothing of their shape.
    return {0.15, 0.08, request.hermitian ? 0.8 : 0};
  }

  /// A level may have a quarter more entries than the one before, and the coarse ones together half more than
  /// the finest. The user's near-null vectors raise both in proportion.
  [[nodiscard]] std::int64_t room_for_next_level() const {
    // So few cost nothing, however full they are.
    constexpr std::int64_t free_entries = 10000;
    const auto entries_of = [&](std::size_t level) {
      return std::int64_t{levels[level].a.csr->nnz} * (level == 0 ? vectors_per_unknown : 1);
    };
    std::int64_t left = entries_of(0) * 5 / 2;
    for (std::size_t level = 0; level < levels.size(); ++level) left -= entries_of(level);
    return std::clamp<std::int64_t>(left, 0, entries_of(levels.size() - 1) * 5 / 4) + free_entries;
  }

  /// Replaces the grid by the next, unless that would be empty, hardly smaller, or too full.
  bool coarsen(Grid<ContextType, Wide>& grid, Buffer<double>& sizes, bool smooths) {
    Level<ContextType, Wide>& level = levels.back();
    std::optional graph =
        graph_of(context, grid, request.hermitian, thresholds(grid, smooths), level.weights.data());
    // Small aggregates converge sooner, and cost little except on the finest level. A node has so many
    // neighbours that its aggregates are large even there.
    const bool fills_gaps = levels.size() > 1 || (grid.node_size > 1 && grid.kinds_are_apart);
    const Aggregates aggregates = aggregate(context, *graph, fills_gaps);
    has_stalled = aggregates.count > 0;
    if (aggregates.count == 0) return false;
    // The first vectors matter most, and small aggregates cannot hold many.
    keep_first_near_null(context, grid, std::max({2, grid.node_size, grid.size() / aggregates.count / 2}));
    if (5.0 * aggregates.count * grid.near_null_count > 4.0 * grid.size()) return false;
    Tentative<Wide> tentative = tentative_prolongator(context, grid, aggregates);

    const std::int64_t most_entries =
        smooths ? std::min(room_for_next_level(), default_block_entries / 2) : default_block_entries;
    SharedCsr<Wide> p = std::move(tentative.prolongator);
    SharedCsr<Wide> left = p;
    if (smooths && !request.hermitian) {
      // Restriction must lean downstream as prolongation leans upstream.
      const Matrix transposed(context, adjoint(grid.a.csr));
      const Buffer<Link> links = grid.is_scalar() ? links_on(context, *graph, transposed) : Buffer<Link>();
      left = smoothed(transposed, grid, links.data(), *p, 2 * most_entries);
    }
    if (smooths) p = smoothed(grid.a, grid, graph->links.data(), *p, 2 * most_entries);
    graph.reset();
    const SharedCsr<Wide> r = adjoint(request.hermitian ? p : left);
    left.reset();
    if (!p || !r || (smooths && would_overflow(*grid.a.csr, *p, *r, most_entries))) return false;
    ProductOffsets offsets;
    const SharedCsr<Wide> coarse = triple_product(context, *r, *grid.a.csr, *p, most_entries, offsets);
    if (!coarse) return false;
    level.down = {{context, p}, {context, r}, std::move(sizes), std::move(offsets)};
    grid = {{context, coarse},    grid.near_null_count, std::move(tentative.coarse_near_null),
            grid.near_null_count, grid.has_phases,      grid.kinds_are_apart};
    has_stalled = false;
    return true;
  }
};

}  // namespace warpsolve::detail::multigrid
