// From a matrix's entries to its cycle, afresh or on the transfers of earlier values.
#pragma once

#include "solver/preconditioners/multigrid/cycle.hpp"
#include "solver/preconditioners/multigrid/drift.hpp"
#include "solver/preconditioners/multigrid/multigrid.hpp"

namespace warpsolve::detail::multigrid {

template <class T>
using NarrowOf = std::conditional_t<is_complex<T>, Complex<float>, float>;

template <class To, class ContextType, class From>
Buffer<To> converted(ContextType& context, Buffer<From> from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else {
    if (from.data() == nullptr) return {};
    auto to = context.allocator().template uninitialised<To>(from.size());
    context.for_each(to.size(), Convert<To, From>{from.data(), to.data()});
    return to;
  }
}

/// The pattern moves, so `from` is of no use afterwards.
template <class To, class ContextType, class From>
Rows<ContextType, To> converted(ContextType& context, const Rows<ContextType, From>& from) {
  Csr<From>& csr = *from.csr;
  return {owning_csr(csr.rows, csr.cols, std::move(csr.own_offsets), std::move(csr.own_columns),
                     converted<To>(context, std::move(csr.own_values))),
          from.loop};
}

template <class To, class ContextType, class From>
Transfer<ContextType, To> converted(ContextType& context, Transfer<ContextType, From>& from) {
  return {converted<To>(context, from.prolongator), converted<To>(context, from.restrictor),
          std::move(from.sizes), std::move(from.product_offsets)};
}

template <class ContextType, class Wide>
Rows<ContextType, Wide> dense_rows(ContextType& context, const std::vector<Wide>& cells, int size) {
  std::vector<int> offsets(size + 1);
  std::vector<int> columns(cells.size());
  for (int i = 0; i <= size; ++i) offsets[i] = i * size;
  for (int k = 0; k < size * size; ++k) columns[k] = k % size;
  Allocator& memory = context.allocator();
  SharedCsr<Wide> csr =
      owning_csr(size, size, memory.upload(offsets), memory.upload(columns), memory.upload(cells));
  memory.wait();
  return {context, std::move(csr)};
}

template <class ContextType, class T>
struct SetUp {
  using Wide = WideOf<T>;
  /// The rounding of the entries, or else of single precision prolongators, which enters squared.
  static constexpr double noise = std::max(epsilon<T>, 0x1p-44);

  ContextType& context;
  std::optional<Rows<ContextType, T>> given;
  const Request& request;
  double seconds_per_sweep;
  Buffer<Wide> diagonal = diagonal_of(context, given->csr->pointers(), request.scale);
  Character character = character_of(context, given->csr->pointers(), diagonal.data(), request.scale,
                                     request.node_size, request.largest_node, request.hermitian);
  Signs signs = signs_of_diagonal(context, *given, diagonal.data());

  [[nodiscard]] bool suits() const {
    return (character.smooth_share >= 0.25 || request.near_null != nullptr) && !signs.has_zeros;
  }

  Made afresh() {
    SmoothVectors smooth =
        smooth_vectors_of(context, *given, diagonal.data(), request.scale, character, request.hermitian);
    Scaling<Wide> scaling = scaling_for(context, *given, diagonal.data(), request, smooth);
    smooth.left = {};
    Grid<ContextType, Wide> grid{scaled_matrix(context, *given, diagonal.data(), scaling, request),
                                 character.node_size};
    set_near_null<T>(context, grid, smooth.right.data(), scaling, request, character);
    smooth = {};
    release_given();
    // Of no other matrix are they known: a body may turn, or any part of it on a hinge.
    const bool holds_null_vectors = request.hermitian && !signs.has_zeros && !signs.are_mixed &&
                                    request.near_null == nullptr && grid.is_scalar() &&
                                    is_laplacian(context, grid, epsilon<T>);
    Hierarchy<ContextType, Wide> hierarchy{context, request, noise};
    hierarchy.build(std::move(grid), !request.lean && !character.has_hubs);
    if (request.may_decline && hierarchy.has_stalled) return {};

    Made made =
        finish(hierarchy, std::move(scaling), {.block_size = character.node_size, .lean = request.lean});
    if (holds_null_vectors && !hierarchy.has_stalled && hierarchy.least_pivot > 1e3 * noise)
      made.most_nullity = hierarchy.lost_pivots;
    return made;
  }

  /// Empty unless the earlier cycle works in Scalar, and its transfers still suit.
  template <class Scalar>
  Made refresh(const Made& earlier) {
    auto* const cycle = dynamic_cast<Cycle<ContextType, T, Scalar>*>(earlier.cycle.get());
    if (cycle == nullptr || cycle->stored().levels.size() == 1) return {};
    Rows<ContextType, Wide> a = scaled_matrix(context, *given, diagonal.data(), cycle->scaling(), request);
    const std::optional<double> growth =
        growth_if_near(context, cycle->stored().levels[0].a, a.csr->pointers(), cycle->scaling().drifts);
    if (!growth) return {};
    std::vector<Transfer<ContextType, Wide>> transfers;
    for (Level<ContextType, Scalar>& level : std::exchange(cycle->stored().levels, {})) {
      if (level.down) transfers.push_back(converted<Wide>(context, *level.down));
    }
    Hierarchy<ContextType, Wide> hierarchy{context, request, noise * *growth};
    if (!hierarchy.rebuild(std::move(a), std::move(transfers))) return {};
    return finish(
        hierarchy, std::move(cycle->scaling()),
        {.block_size = earlier.summary.block_size, .lean = earlier.summary.lean, .refreshed = true});
  }

 private:
  void release_given() {
    given.reset();
    diagonal = {};
  }

  /// Rounding a smooth vector adds noise whose energy is epsilon^2 over that vector's own, which must stay
  /// small.
  Made finish(Hierarchy<ContextType, Wide>& hierarchy, Scaling<Wide> scaling, Multigrid summary) {
    release_given();
    double entries = 0;
    for (const Level<ContextType, Wide>& level : hierarchy.levels) {
      summary.level_sizes.push_back(level.a.csr->rows);
      entries += level.a.csr->nnz;
    }
    if (entries > 0) summary.operator_complexity = entries / hierarchy.levels[0].a.csr->nnz;
    const bool is_direct = hierarchy.levels.size() == 1;
    summary.single_precision = std::is_same_v<T, NarrowOf<T>> || (!is_direct && hierarchy.least_pivot > 1e-9);
    return {summary.single_precision ? store<NarrowOf<T>>(hierarchy, std::move(scaling))
                                     : store<T>(hierarchy, std::move(scaling)),
            summary};
  }

  template <class Scalar>
  std::shared_ptr<AnyCycle> store(Hierarchy<ContextType, Wide>& hierarchy, Scaling<Wide> scaling) {
    StoredLevels<ContextType, Scalar> stored{{}, {}, request.hermitian};
    for (Level<ContextType, Wide>& level : hierarchy.levels) {
      stored.levels.push_back(
          {converted<Scalar>(context, level.a), converted<Scalar>(context, std::move(level.weights))});
      if (level.down) stored.levels.back().down = converted<Scalar>(context, *level.down);
    }
    if (const int size = stored.levels.back().a.csr->rows; size <= request.coarsest)
      stored.coarsest_inverse = dense_rows(context, hierarchy.coarsest_inverse, size);
    return std::make_shared<Cycle<ContextType, T, Scalar>>(context, std::move(scaling), std::move(stored),
                                                           5 * seconds_per_sweep);
  }
};

template <class ContextType, class T>
Made set_up(ContextType& context, std::vector<CsrBlock<T>> entries, const Request& request,
            double seconds_per_sweep, Made earlier) {
  if (entries.size() > 1) return {};
  SetUp<ContextType, T> work{context, Rows<ContextType, T>(context, std::move(entries[0].csr)), request,
                             seconds_per_sweep};
  if (request.may_decline && !work.suits()) return {};
  Made made = earlier.summary.single_precision ? work.template refresh<NarrowOf<T>>(earlier)
                                               : work.template refresh<T>(earlier);
  earlier = {};
  return made.cycle ? made : work.afresh();
}

}  // namespace warpsolve::detail::multigrid
