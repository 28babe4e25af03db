// Smoothed aggregation's prolongator: Vanek, Mandel and Brezina, "Algebraic multigrid by smoothed aggregation
// for second and fourth order elliptic problems". The near-null vectors are cut up by aggregate and made
// orthonormal, and one pass of Jacobi's method then lowers the energy of each piece.
#pragma once

#include "solver/preconditioners/multigrid/aggregation.hpp"

namespace warpsolve::detail::multigrid {

template <class Wide>
struct Tentative {
  SharedCsr<Wide> prolongator;
  Buffer<Wide> coarse_near_null;
};

/// Gram-Schmidt within each aggregate, in place, which leaves the triangular factors in `coarse`. A piece
/// that depends on the earlier ones becomes zero.
template <class ContextType, class Wide>
void orthonormalise(const Rows<ContextType, Wide>& members, int count, Wide* vectors, Wide* coarse) {
  const int* const member = members.csr->columns;
  const std::int64_t width = count;
  for (int v = 0; v < count; ++v) {
    for (int u = 0; u <= v; ++u) {
      members.loop.template reduce<Wide>(
          [=] WARPSOLVE_IN_CONTEXT(int, int k) {
            return times(conjugate(vectors[member[k] * width + u]), vectors[member[k] * width + v]);
          },
          [=] WARPSOLVE_IN_CONTEXT(int aggregate, Wide dot) {
            Wide* const column = coarse + aggregate * width * width + v;
            if (u == v) {
              double removed = 0;
              for (int w = 0; w < v; ++w) removed += squared_magnitude(column[w * width]);
              dot = make_scalar<Wide>(real_part(dot) > 1e-20 * removed ? std::sqrt(real_part(dot)) : 0, 0);
            }
            column[u * width] = dot;
          });
      members.loop.for_each_entry([=] WARPSOLVE_IN_CONTEXT(int aggregate, int k) {
        const Wide factor = coarse[(aggregate * width + u) * width + v];
        Wide* const row = vectors + member[k] * width;
        row[v] = u < v ? row[v] - times(factor, row[u])
                       : (real_part(factor) > 0 ? 1 / real_part(factor) : 0) * row[v];
      });
    }
  }
}

/// The near-null vector, with each element turned to agree with its neighbours nearer the root.
template <class ContextType, class Wide>
Buffer<Wide> with_phases(ContextType& context, const Grid<ContextType, Wide>& grid,
                         const Aggregates& aggregates) {
  Allocator& memory = context.allocator();
  auto turned = memory.uninitialised<Wide>(grid.size());
  const auto earlier = memory.uninitialised<Wide>(grid.size());
  const Wide* const sizes = grid.near_null.data();
  const Wide* const known = earlier.data();
  Wide* const to = turned.data();
  grid.a.loop.for_each_row([=, is_root = aggregates.is_root.data()] WARPSOLVE_IN_CONTEXT(int i) {
    to[i] = is_root[i] ? sizes[i] : Wide{};
  });
  for (int links_out = 0; links_out < aggregate_radius; ++links_out) {
    memory.copy(earlier.data(), to, earlier.bytes());
    grid.a.loop.template reduce_where<Wide>(
        [=] WARPSOLVE_IN_CONTEXT(int i) { return is_zero(known[i]); },
        [=, a = grid.a.csr->pointers(), of_node = aggregates.of_node.data()] WARPSOLVE_IN_CONTEXT(int i,
                                                                                                  int k) {
          return of_node[a.columns[k]] == of_node[i] ? times(a.values[k], known[a.columns[k]]) : Wide{};
        },
        [=] WARPSOLVE_IN_CONTEXT(int i, Wide pull) {
          if (!is_zero(pull)) to[i] = -real_part(sizes[i]) * phase_of(pull);
        });
  }
  return turned;
}

template <class ContextType, class Wide>
Tentative<Wide> tentative_prolongator(ContextType& context, const Grid<ContextType, Wide>& grid,
                                      const Aggregates& aggregates) {
  Allocator& memory = context.allocator();
  const int count = grid.near_null_count;
  const int rows = grid.size();
  const auto aggregate_of = [of_node = aggregates.of_node.data(),
                             size = grid.node_size] WARPSOLVE_IN_CONTEXT(int i) { return of_node[i / size]; };
  const Buffer<Wide> vectors = grid.has_phases ? with_phases(context, grid, aggregates)
                                               : memory.copy_of(grid.near_null.data(), grid.near_null.size());
  auto coarse = memory.zeroed<Wide>(std::int64_t{aggregates.count} * count * count);
  orthonormalise(
      Rows<ContextType, Wide>(
          context, adjoint_of(indicator<Wide>(context, rows, aggregates.count, aggregate_of)->pointers(),
                              context.allocator())),
      count, vectors.data(), coarse.data());

  const auto write_row = [=, pieces = vectors.data()] WARPSOLVE_IN_CONTEXT(int i, RowWriter<Wide>& row) {
    const int aggregate = aggregate_of(i);
    for (int v = 0; v < count && aggregate != no_aggregate; ++v) {
      const Wide piece = pieces[std::int64_t{i} * count + v];
      if (!is_zero(piece)) row.add(aggregate * count + v, piece);
    }
  };
  return {csr_of<Wide>(context, rows, aggregates.count * count, write_row), std::move(coarse)};
}

/// The values of I - W A on A's pattern, where W is `reach` over each row's sum of magnitudes. Only the
/// entries that join unknowns of one kind count, and the kinds repeat after so many.
template <class ContextType, class Wide>
Buffer<Wide> jacobi_by_kind(ContextType& context, const Rows<ContextType, Wide>& rows, int kinds,
                            double reach) {
  const CsrPointers<Wide> a = rows.csr->pointers();
  auto values = context.allocator().template uninitialised<Wide>(a.nnz);
  const auto weights = context.allocator().template uninitialised<double>(a.rows);
  const auto entry = [a, kinds] WARPSOLVE_IN_CONTEXT(int i, int k) {
    return (a.columns[k] - i) % kinds == 0 ? a.values[k] : Wide{};
  };
  rows.loop.template reduce<double>(
      [entry] WARPSOLVE_IN_CONTEXT(int i, int k) { return magnitude(entry(i, k)); },
      [reach, to = weights.data()] WARPSOLVE_IN_CONTEXT(int i, double sum) {
        to[i] = sum > 0 ? reach / sum : 0;
      });
  rows.loop.for_each_entry(
      [a, entry, weight = weights.data(), to = values.data()] WARPSOLVE_IN_CONTEXT(int i, int k) {
        to[k] = make_scalar<Wide>(a.columns[k] == i ? 1 : 0, 0) - weight[i] * entry(i, k);
      });
  return values;
}

/// The same for a scalar grid. The weak entries
/// move to the diagonal in a way that keeps A b, so that smoothing spreads along the strong ones alone.
template <class ContextType, class Wide>
Buffer<Wide> filtered_jacobi(ContextType& context, const Rows<ContextType, Wide>& rows,
                             const Grid<ContextType, Wide>& grid, const Link* links, double reach) {
  const Wide* const b = grid.near_null.data();
  Allocator& memory = context.allocator();
  const CsrPointers<Wide> a = rows.csr->pointers();
  auto values = memory.uninitialised<Wide>(a.nnz);
  Wide* const to = values.data();
  const auto filtered = memory.uninitialised<Both<Wide, double>>(a.rows);
  using Totals = Both<Wide, double>;
  Totals* const of_row = filtered.data();  // The diagonal and the weight.
  rows.loop.template reduce<Totals>(
      [=, has_phases = grid.has_phases] WARPSOLVE_IN_CONTEXT(int i, int k) {
        Wide term = times(a.values[k], b[a.columns[k]]);
        if (has_phases && a.columns[k] != i) term = make_scalar<Wide>(-magnitude(term), 0);
        return links[k].is_needed ? Totals{{}, magnitude(term)} : Totals{term, 0};
      },
      [=] WARPSOLVE_IN_CONTEXT(int i, Totals found) {
        const bool smooths = found.second > 0 && squared_magnitude(b[i]) > 0;
        const Wide diagonal =
            smooths ? (1 / squared_magnitude(b[i])) * times(found.first, conjugate(b[i])) : Wide{};
        of_row[i] = {diagonal, smooths ? reach / (magnitude(diagonal) + found.second / magnitude(b[i])) : 0};
      });
  rows.loop.for_each_entry([=] WARPSOLVE_IN_CONTEXT(int i, int k) {
    const auto [diagonal, weight] = of_row[i];
    const Wide off = links[k].is_needed ? -weight * a.values[k] : Wide{};
    to[k] = a.columns[k] == i ? make_scalar<Wide>(1, 0) - weight * diagonal : off;
  });
  return values;
}

}  // namespace warpsolve::detail::multigrid
