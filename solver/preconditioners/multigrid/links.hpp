// Which couplings are strong. Smooth error varies little along those, so their ends can share a coarse
// unknown. A scalar matrix is read as a graph Laplacian, whose edges weigh -b_i a_ij b_j for the near-null
// vector b; a coupling of the other sign is never strong. Between nodes of several unknowns, an edge weighs
// its block's norm.
#pragma once

#include "solver/preconditioners/multigrid/grid.hpp"

namespace warpsolve::detail::multigrid {

/// One entry of the graph.
struct Link {
  static constexpr int strongest = 63;

  std::uint8_t strength : 6;  ///< Beside the strongest in its row; 0 if it is of no use.
  bool is_needed : 1;         ///< Its row depends on it.
  bool is_mutual : 1;         ///< It is strong for both its ends.
};

/// The graph of a grid's nodes.
template <class ContextType, class Wide>
struct Graph {
  Rows<ContextType, Wide> nodes;  ///< Only the pattern counts.
  Buffer<Link> links{};
  Buffer<bool> is_left_out{};  ///< Smoothing alone deals with such a node.
};

struct Thresholds {
  double needed;          ///< As a share of the heaviest edge at the row's own end.
  double mutual;          ///< Of the geometric mean of the heaviest at both ends.
  double cancelling = 0;  ///< Of the most negative edge at either end.
};

struct NodeWeights {
  Largest<double> heaviest{};
  Largest<double> most_negative{};
  double own = 0;
  double others = 0;

  WARPSOLVE_HD NodeWeights& operator+=(const NodeWeights& more) {
    heaviest += more.heaviest;
    most_negative += more.most_negative;
    own += more.own;
    others += more.others;
    return *this;
  }
};

/// Square roots, so that their products stay in range.
struct NodeBounds {
  double heaviest;
  double cancelled;  ///< No edge that is lighter is strong.
};

/// `weights` has the edges', and each node's own on the diagonal.
template <class ContextType, class Wide>
void classify(ContextType& context, Graph<ContextType, Wide>& graph, const double* weights, Thresholds least,
              const Wide* smoother_weights, int node_size) {
  // Jacobi's method reduces the error in such a row fivefold at each pass.
  constexpr double dominant = 0.2;
  Allocator& memory = context.allocator();
  const CsrPointers<double> edges = with_values(graph.nodes.csr->pointers(), weights);
  const auto bounds_of_nodes = memory.uninitialised<NodeBounds>(edges.rows);
  graph.is_left_out = memory.uninitialised<bool>(edges.rows);
  graph.links = memory.uninitialised<Link>(edges.nnz);
  NodeBounds* const bounds = bounds_of_nodes.data();
  bool* const is_left_out = graph.is_left_out.data();

  graph.nodes.loop.template reduce<NodeWeights>(
      [=] WARPSOLVE_IN_CONTEXT(int i, int k) {
        const double weight = edges.values[k];
        return edges.columns[k] == i
                   ? NodeWeights{.own = std::fabs(weight)}
                   : NodeWeights{{weight > 0 ? weight : 0}, {weight < 0 ? -weight : 0}, 0, std::fabs(weight)};
      },
      [=] WARPSOLVE_IN_CONTEXT(int i, NodeWeights found) {
        const double heaviest = found.heaviest.value;
        // In a stretched element, couplings of the wrong sign cancel those that cross it diagonally.
        bounds[i] = {std::sqrt(heaviest),
                     std::sqrt(least.cancelling * std::min(found.most_negative.value, heaviest))};
        is_left_out[i] =
            !(found.others > dominant * found.own) || (node_size == 1 && is_zero(smoother_weights[i]));
      });
  graph.nodes.loop.for_each_entry([=, links = graph.links.data()] WARPSOLVE_IN_CONTEXT(int i, int k) {
    const int j = edges.columns[k];
    const double weight = edges.values[k];
    const NodeBounds own = bounds[i];
    Link link{};
    if (j != i && weight > own.cancelled * own.cancelled && !is_left_out[i]) {
      const double share = weight / (own.heaviest * own.heaviest);
      link.is_needed = share >= least.needed;
      if (!is_left_out[j]) {
        link.strength = 1 + static_cast<int>((Link::strongest - 1) * share);
        link.is_mutual = weight >= least.mutual * own.heaviest * bounds[j].heaviest &&
                         weight > bounds[j].cancelled * bounds[j].cancelled;
      }
    }
    links[k] = link;
  });
}

/// Of the Hermitian part, unless that is the whole.
template <class ContextType, class Wide>
Buffer<double> laplacian_weights(ContextType& context, const Grid<ContextType, Wide>& grid, bool hermitian) {
  auto weights = context.allocator().template uninitialised<double>(grid.a.csr->nnz);
  grid.a.loop.for_each_entry([hermitian, has_phases = grid.has_phases, a = grid.a.csr->pointers(),
                              b = grid.near_null.data(),
                              to = weights.data()] WARPSOLVE_IN_CONTEXT(int i, int k) {
    const int j = a.columns[k];
    Wide entry = a.values[k];
    if (!hermitian && j != i) entry = 0.5 * (entry + conjugate(a.at(j, i)));
    if (has_phases && j != i) entry = make_scalar<Wide>(-magnitude(entry), 0);
    to[k] = -real_dot(b[i], times(entry, b[j]));
  });
  return weights;
}

/// Each block's squared norm.
template <class ContextType, class Wide>
SharedCsr<Wide> block_squares(ContextType& context, const Grid<ContextType, Wide>& grid) {
  const CsrPointers<Wide>& a = *grid.a.csr;
  const int size = grid.node_size;
  const int nodes = a.rows / size;
  Allocator& memory = context.allocator();
  const auto squares = memory.uninitialised<Wide>(a.nnz);
  context.for_each(a.nnz, [a, to = squares.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    to[k] = make_scalar<Wide>(squared_magnitude(a.values[k]), 0);
  });
  // A node's rows lie end to end, and so can be read as one.
  const auto offsets = memory.uninitialised<int>(nodes + 1);
  context.for_each(nodes + 1, [a, size, to = offsets.data()] WARPSOLVE_IN_CONTEXT(std::int64_t node) {
    to[node] = a.offsets[node * size];
  });
  const auto node_of = [size] WARPSOLVE_IN_CONTEXT(int i) { return i / size; };
  return product_of(context,
                    CsrPointers<Wide>{nodes, a.cols, a.nnz, offsets.data(), a.columns, squares.data()},
                    indicator<Wide>(context, a.rows, nodes, node_of)->pointers());
}

template <class ContextType, class Wide>
Graph<ContextType, Wide> graph_of(ContextType& context, const Grid<ContextType, Wide>& grid, bool hermitian,
                                  Thresholds least, const Wide* smoother_weights) {
  Graph<ContextType, Wide> graph{{context, grid.is_scalar() ? grid.a.csr : block_squares(context, grid)}};
  Buffer<double> weights;
  if (grid.is_scalar()) {
    weights = laplacian_weights(context, grid, hermitian);
  } else {
    weights = context.allocator().template uninitialised<double>(graph.nodes.csr->nnz);
    graph.nodes.loop.for_each_entry([hermitian, squares = graph.nodes.csr->pointers(),
                                     to = weights.data()] WARPSOLVE_IN_CONTEXT(int i, int k) {
      const double own = real_part(squares.values[k]);
      to[k] = std::sqrt(hermitian ? own : (own + real_part(squares.at(squares.columns[k], i))) / 2);
    });
  }
  classify(context, graph, weights.data(), least, smoother_weights, grid.node_size);
  return graph;
}

/// The graph's links on the pattern of the adjoint. One that has no mirror is read from its other end.
template <class ContextType, class Wide>
Buffer<Link> links_on(ContextType& context, const Graph<ContextType, Wide>& graph,
                      const Rows<ContextType, Wide>& adjoint) {
  auto links = context.allocator().template uninitialised<Link>(adjoint.csr->nnz);
  adjoint.loop.for_each_entry([a = graph.nodes.csr->pointers(), columns = adjoint.csr->columns,
                               from = graph.links.data(), is_left_out = graph.is_left_out.data(),
                               to = links.data()] WARPSOLVE_IN_CONTEXT(int i, int k) {
    const int own = a.find(i, columns[k]);
    to[k] = is_left_out[i] ? Link{} : from[own >= 0 ? own : a.find(columns[k], i)];
  });
  return links;
}

}  // namespace warpsolve::detail::multigrid
