// Groups the nodes around roots that are at least three strong links apart, which are found in parallel
// rounds by fixed random priorities: Bell, Dalton and Olson, "Exposing fine-grained parallelism in algebraic
// multigrid methods". Such roots leave wide gaps, which get roots of their own, as in Kelley and
// Rajamanickam, "Parallel, portable algorithms for distance-2 maximal independent set and graph coarsening".
// The rest join a neighbour.
#pragma once

#include "kernels/core/racing_int.hpp"
#include "solver/preconditioners/multigrid/links.hpp"

namespace warpsolve::detail::multigrid {

inline constexpr int no_aggregate = -1;
/// No node is more links from its root.
inline constexpr int aggregate_radius = 4;

struct Aggregates {
  Buffer<int> of_node;
  int count = 0;
  Buffer<bool> is_root{};
};

template <class ContextType, class Wide>
struct Aggregation {
  /// A node that may still become a root has a priority between these, which no other has.
  static constexpr std::uint32_t not_root = 0;
  static constexpr std::uint32_t root = UINT32_MAX;

  ContextType& context;
  const RowLoop<ContextType>& loop;
  CsrPointers<Wide> nodes;
  const Link* links;
  const bool* is_left_out;
  Buffer<int> labels{};  ///< Each node's root so far, or no_aggregate.

  [[nodiscard]] Allocator& memory() const { return context.allocator(); }

  /// Each step is one to one on 31 bits.
  static WARPSOLVE_HD std::uint32_t priority(int node) {
    constexpr std::uint32_t mask = 0x7fffffff;
    std::uint32_t bits = (static_cast<std::uint32_t>(node) * 0x2c1b3c6dU) & mask;
    bits = ((bits ^ (bits >> 15U)) * 0x297a2d39U) & mask;
    return 1 + (bits ^ (bits >> 14U));
  }

  /// A free node with at least so many free neighbours may become a root.
  void nominate(std::uint32_t* states, std::uint32_t* nearby, int fewest_neighbours) const {
    const int* const label = labels.data();
    memory().clear(states, nodes.rows * sizeof *states);
    memory().clear(nearby, nodes.rows * sizeof *nearby);
    loop.template reduce_where<int>(
        [=] WARPSOLVE_IN_CONTEXT(int i) { return label[i] == no_aggregate; },
        [=, columns = nodes.columns, links = links] WARPSOLVE_IN_CONTEXT(int, int k) {
          return static_cast<int>(links[k].is_mutual) & static_cast<int>(label[columns[k]] == no_aggregate);
        },
        [=] WARPSOLVE_IN_CONTEXT(int i, int neighbours) {
          states[i] = neighbours >= fewest_neighbours ? priority(i) : not_root;
          nearby[i] = 1;
        });
  }

  /// `nearby` is the highest state within one link, and is final once it is `root` or `not_root`.
  void contend(std::uint32_t* states, std::uint32_t* nearby, RacingInt undecided) const {
    using Highest = Largest<std::uint32_t>;
    loop.template reduce_where<Highest>(
        IsOpen{nearby}, StrongNeighbour{nodes.columns, links, states},
        [=] WARPSOLVE_IN_CONTEXT(int i, Highest found) { nearby[i] = (found += Highest{states[i]}).value; });
    loop.template reduce_where<Highest>(IsOpen{states}, StrongNeighbour{nodes.columns, links, nearby},
                                        [=] WARPSOLVE_IN_CONTEXT(int i, Highest found) {
                                          found += Highest{nearby[i]};
                                          if (found.value == root) {
                                            states[i] = not_root;
                                          } else if (found.value == states[i]) {
                                            states[i] = root;
                                          } else if (undecided.load() == 0) {
                                            undecided.store(1);
                                          }
                                        });
  }

  struct IsOpen {
    const std::uint32_t* values;
    WARPSOLVE_HD bool operator()(int i) const { return values[i] != root && values[i] != not_root; }
  };
  struct StrongNeighbour {
    const int* columns;
    const Link* links;
    const std::uint32_t* values;
    WARPSOLVE_HD Largest<std::uint32_t> operator()(int /*row*/, int k) const {
      return {values[columns[k]] * static_cast<std::uint32_t>(links[k].is_mutual)};
    }
  };

  /// Makes an aggregate of each new root and its free neighbours.
  void plant(int fewest_neighbours) const {
    // Looking costs a GPU more than a round that has nothing left to do.
    constexpr int rounds_per_look = 3;
    const auto states = memory().template uninitialised<std::uint32_t>(nodes.rows);
    const auto nearby = memory().template uninitialised<std::uint32_t>(nodes.rows);
    const auto undecided = memory().template uninitialised<int>(1);
    nominate(states.data(), nearby.data(), fewest_neighbours);
    for (bool goes_on = true; goes_on; goes_on = memory().read(undecided.data()) != 0) {
      for (int round = 0; round < rounds_per_look; ++round) {
        if (round + 1 == rounds_per_look) memory().clear(undecided.data(), sizeof(int));
        contend(states.data(), nearby.data(), {undecided.data()});
      }
    }
    int* const label = labels.data();
    const std::uint32_t* const state = states.data();
    loop.template reduce_where<Largest<int>>(
        [=] WARPSOLVE_IN_CONTEXT(int i) { return label[i] == no_aggregate; },
        [=, columns = nodes.columns, links = links] WARPSOLVE_IN_CONTEXT(int, int k) {
          return Largest<int>{state[columns[k]] == root && links[k].is_mutual ? columns[k] + 1 : 0};
        },
        [=] WARPSOLVE_IN_CONTEXT(int i, Largest<int> found) {
          label[i] = state[i] == root ? i : found.value - 1;
        });
  }

  /// A free node joins the aggregate of its strongest neighbour that has one, if it needs that neighbour.
  void attach() {
    const Buffer<int> before = memory().copy_of(labels.data(), labels.size());
    using Best = Largest<std::uint64_t>;
    loop.template reduce_where<Best>(
        [label = before.data()] WARPSOLVE_IN_CONTEXT(int i) { return label[i] == no_aggregate; },
        [label = before.data(), columns = nodes.columns, links = links] WARPSOLVE_IN_CONTEXT(int i, int k) {
          const std::uint64_t other = label[columns[k]] + 1;
          if (other == 0 || !links[k].is_needed || links[k].strength == 0) return Best{};
          // Ties go at random, or aggregates would all grow one way.
          const std::uint64_t lot = priority(i ^ static_cast<int>(other)) & 0xffffU;
          return Best{(std::uint64_t{links[k].strength} << 48U) | (lot << 32U) | other};
        },
        [label = labels.data()] WARPSOLVE_IN_CONTEXT(int i, Best found) {
          label[i] = static_cast<int>(found.value & UINT32_MAX) - 1;
        });
  }

  /// In the order of their roots, which keeps whatever locality the nodes have. A node that is still free
  /// stands alone.
  Aggregates number() {
    const auto counts = memory().template uninitialised<std::int64_t>(nodes.rows + 1);
    int* const label = labels.data();
    std::int64_t* const numbers = counts.data();
    auto roots = memory().template uninitialised<bool>(nodes.rows);
    context.for_each(nodes.rows, [=, is_left_out = is_left_out,
                                  is_root = roots.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
      if (label[i] == no_aggregate && !is_left_out[i]) label[i] = static_cast<int>(i);
      is_root[i] = label[i] == i;
      numbers[i] = is_root[i] ? 1 : 0;
    });
    const auto count = static_cast<int>(context.exclusive_sum(numbers, counts.size()));
    context.for_each(nodes.rows, [=] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
      if (label[i] != no_aggregate) label[i] = static_cast<int>(numbers[label[i]]);
    });
    return {std::move(labels), count, std::move(roots)};
  }

  Aggregates run(bool fills_gaps) {
    labels = memory().template uninitialised<int>(nodes.rows);
    context.for_each(nodes.rows,
                     [to = labels.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) { to[i] = no_aggregate; });
    plant(1);
    if (fills_gaps) plant(2);
    for (int links_out = 1; links_out < aggregate_radius; ++links_out) attach();
    return number();
  }
};

template <class ContextType, class Wide>
Aggregates aggregate(ContextType& context, const Graph<ContextType, Wide>& graph, bool fills_gaps) {
  return Aggregation<ContextType, Wide>{context, graph.nodes.loop, graph.nodes.csr->pointers(),
                                        graph.links.data(), graph.is_left_out.data()}
      .run(fills_gaps);
}

}  // namespace warpsolve::detail::multigrid
