// Which tools a matrix gets, and in what order.
#pragma once

#include "solver/preconditioners/callback.hpp"
#include "solver/preconditioners/factors/factors.hpp"
#include "solver/preconditioners/inverse/chebyshev.hpp"
#include "solver/preconditioners/inverse/independent_set.hpp"
#include "solver/preconditioners/inverse/normal_equations.hpp"
#include "solver/preconditioners/inverse/nullity.hpp"
#include "solver/preconditioners/inverse/saddle.hpp"
#include "solver/preconditioners/inverse/waves.hpp"

namespace warpsolve::detail::inverse {

/// Gives a singular Schur complement, or normal matrix, a definite diagonal: at one unknown of each floating
/// set, and wherever it has cancelled. `sizes` is what that diagonal was before any elimination.
template <class ContextType, class Wide>
void ground(ContextType& context, Csr<Wide>& matrix, const double* sizes, const int* roots) {
  context.for_each(matrix.rows, [=, a = matrix.pointers(),
                                 values = matrix.own_values.data()] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
    const int k = a.find(i, i);
    if (k >= 0 && ((roots != nullptr && roots[i] == i) || real_part(values[k]) <= 1e-13 * sizes[i]))
      values[k] += make_scalar<Wide>(sizes[i], 0);
  });
}

template <class ContextType, class Wide>
Buffer<double> diagonal_sizes(ContextType& context, const CsrPointers<Wide>& a, const Split* split) {
  auto sizes = context.allocator().template uninitialised<double>(
      split != nullptr ? split->classes.second_count : a.rows);
  context.for_each(sizes.size(), [a, classes = split != nullptr ? split->classes : Classes{},
                                  to = sizes.data()] WARPSOLVE_IN_CONTEXT(std::int64_t at) {
    const std::int64_t i = classes.size > 0 ? classes.member(true, static_cast<int>(at)) : at;
    to[at] = real_part(a.at(i, i));
  });
  return sizes;
}

/// The part that works in double precision, whatever the solver does.
template <class ContextType, class Wide>
struct Composer {
  ContextType& context;
  const Request& request;
  double seconds_per_sweep;
  double epsilon;  ///< The solver's.
  Inverse made{};

  [[nodiscard]] bool is_definite() const { return request.shape != Shape::square; }
  [[nodiscard]] double room_beside(const Csr<Wide>& a) const {
    return std::min(2.0 * a.nnz + 1e6, request.most_bytes / (6 * (sizeof(Wide) + sizeof(int))));
  }

  /// Of the whole matrix, or of a part of it.
  template <class T>
  std::shared_ptr<Operator> cycle_of(SharedCsr<T> a, bool may_decline, bool is_whole, double scale = 1) {
    multigrid::Request wanted = request.multigrid;
    wanted.hermitian = is_definite();
    wanted.scale = scale;
    wanted.may_decline = may_decline;
    wanted.node_size = is_whole || a->rows % std::max(request.node_size, 1) == 0 ? request.node_size : 0;
    // A camera has more unknowns than a mesh's node.
    if (request.shape == Shape::any) wanted.largest_node = largest_detected_block;
    if (!is_whole) made.multigrid = {};
    std::vector<CsrBlock<T>> entries{{0, std::move(a)}};
    made.multigrid =
        multigrid::set_up(context, std::move(entries), wanted, seconds_per_sweep, std::move(made.multigrid));
    return made.multigrid.cycle;
  }

  /// Its solves run on the host.
  std::shared_ptr<Operator> factors_of(SharedCsr<Wide> a) {
    using Scalar = PublicOf<Wide>;
    const Allocator& memory = context.allocator();
    const int size = a->rows;
    made.seconds = 2 * factors::ordering_seconds(a->nnz);
    if (request.may_decline && made.seconds > request.most_seconds) return nullptr;
    factors::HostCsr<Scalar> host{
        {memory.download(a->offsets, size + 1), memory.download(a->columns, a->nnz)},
        memory.download(reinterpret_cast<const Scalar*>(a->values), a->nnz)};
    a.reset();
    // The normal matrix may be singular. Its inverse must not then raise the rounding in A^H r past the
    // tolerance.
    const bool is_normal = request.shape == Shape::any;
    const double shift = is_normal ? std::max(1e-11, 10 * epsilon) : 1e-15;
    // The rounding of single precision would otherwise go along the null vectors, and swamp x.
    const double shift_if_singular = epsilon > 1e-10 && !is_normal ? 10 * epsilon : 0;
    factors::Factors found =
        factors::factorise(std::move(host),
                           {.definite = is_definite(),
                            .shift = request.keeps_norm ? 0 : shift,
                            .shift_if_singular = shift_if_singular,
                            .most_condition = request.may_decline && !is_normal ? 0.1 / epsilon : infinity,
                            .most_seconds = request.most_seconds,
                            .most_bytes = request.most_bytes,
                            .may_decline = request.may_decline},
                           std::move(made.ordering));
    made.seconds = found.seconds;
    made.seconds_for_complete = found.seconds_for_complete;
    made.ordering = found.ordering;
    if (!found.solve) return nullptr;
    if (request.keeps_norm || (is_normal && found.condition * shift > 0.3))
      made.noise_gain = std::sqrt(found.condition);
    const auto apply = [solve = std::move(found.solve)](const void* in, void* out, Stream) {
      solve(in, out);
    };
    return make_callback_operator(context, {size, size, Memory::host, apply}, sizeof(Wide));
  }

  std::shared_ptr<Operator> around(Elimination<Wide> done, std::shared_ptr<Operator> of_schur) {
    if (!of_schur) return nullptr;
    return std::make_shared<Blockwise<ContextType, Wide>>(
        context, std::move(done.pivots),
        Correction<Wide>{std::move(done.restrictor), std::move(of_schur), std::move(done.prolongator)},
        seconds_per_sweep);
  }

  std::shared_ptr<Operator> of_saddle(SharedCsr<Wide> a, const Saddle<Wide>& saddle) {
    SharedCsr<Wide> k = rows_of(context, *a, saddle.split.classes, false, Columns::own_class);
    std::shared_ptr<Operator> cycle = cycle_of(std::move(k), true, false);
    if (!cycle) {
      // K is near its diagonal, and it is the Schur complement that is hard.
      if (std::optional done = eliminate(context, *a, saddle.split, is_definite(), room_beside(*a))) {
        a.reset();
        cycle = cycle_of(std::move(done->schur), false, false);
        return around(std::move(*done), std::move(cycle));
      }
      if (request.may_decline) return nullptr;
      cycle = cycle_of(rows_of(context, *a, saddle.split.classes, false, Columns::own_class), false, false);
    }
    return around_cycle(context, *a, saddle, std::move(cycle), is_definite(), seconds_per_sweep);
  }

  /// With a multiple of the identity added, the factors commute with the normal matrix, and so the iterates
  /// stay clear of its null space however large that is.
  std::shared_ptr<Operator> keeping_norm(SharedCsr<Wide> normal) {
    const Buffer<double> shifts = diagonal_sizes(context, *normal, nullptr);
    const double largest = extremes_of(context, shifts.data(), shifts.size()).largest;
    // Rounding then leaks as little into the null space as the shift takes from the rest.
    context.for_each(shifts.size(),
                     [to = shifts.data(), shift = std::sqrt(epsilon) * largest] WARPSOLVE_IN_CONTEXT(
                         std::int64_t i) { to[i] = shift; });
    made.leak = std::sqrt(epsilon);
    return factors_of(plus_diagonal(context, std::exchange(normal, nullptr)->pointers(), shifts.data()));
  }

  std::shared_ptr<Operator> of_normal_equations(NormalEquations<Wide> normal) {
    SharedCsr<Wide> rest = std::move(normal.matrix);
    made.seconds = normal.seconds;
    if (!rest) return nullptr;
    if (request.keeps_norm) return keeping_norm(std::move(rest));
    std::optional<Split> split = independent_set(context, *rest);
    std::optional done = split ? eliminate(context, *rest, *split, true, room_beside(*rest)) : std::nullopt;
    const Buffer<double> sizes = diagonal_sizes(context, *rest, done ? &*split : nullptr);
    const bool has_blocks = done && done->pivots->nnz > split->classes.count(false);
    const bool is_slight = done && Chebyshev<ContextType, Wide>::degree * std::int64_t{done->schur->nnz} <=
                                       2 * std::int64_t{rest->nnz};
    if (done) rest = std::move(done->schur);

    // A weaker anchor than this would be lost in the solver's precision.
    const double rounding = std::max(detail::epsilon<Wide>, 1e4 * epsilon * epsilon);
    const std::optional sets = request.damp == 0 && !normal.lacks_rows && !has_blocks
                                   ? floating_sets(context, rest->pointers(), sizes.data(), rounding)
                                   : std::nullopt;
    if (sets && !normal.lacks_columns) made.nullity.most = sets->count;
    // One constant is tried in any case.
    if (sets && sets->count > (done ? 0 : 1)) {
      SharedCsr<Wide> vectors = constants_on<Wide>(context, *sets);
      if (done) vectors = product_of(context, done->prolongator->pointers(), vectors->pointers());
      made.nullity.pieces = projection_on(context, std::move(vectors));
      made.nullity.piece_count = sets->count;
    }
    ground(context, *rest, sizes.data(), sets ? sets->roots.data() : nullptr);
    const bool wants_factors = request.kind == Preconditioner::ilu;
    std::shared_ptr<Operator> inner =
        wants_factors || (done && request.may_decline) ? factors_of(rest) : nullptr;
    if (!inner && !wants_factors) {
      made.seconds = infinity;
      // Multigrid serves these well enough even where a sample shows no smooth error.
      SharedCsr<Wide> kept = is_slight ? rest : nullptr;
      inner = cycle_of(std::move(rest), request.may_decline && !done && !normal.lacks_rows, false);
      if (kept && made.multigrid.summary.level_sizes.size() > 1)
        inner = std::make_shared<Chebyshev<ContextType, Wide>>(context, std::move(kept), std::move(inner));
    }
    return done ? around(std::move(*done), std::move(inner)) : inner;
  }
};

template <class MatrixType>
Inverse set_up(MatrixType& matrix, const Request& request, Inverse earlier) {
  using T = MatrixType::Value;
  using Wide = WideOf<T>;
  auto& context = matrix.context();
  std::vector<CsrBlock<T>> blocks = matrix.entries();
  if (blocks.size() > 1) return {};
  SharedCsr<T> a = std::move(blocks[0].csr);
  Composer<std::remove_reference_t<decltype(context)>, Wide> composer{
      context, request, matrix.facts().seconds_per_sweep, epsilon<T>, {.ordering = earlier.ordering}};
  Inverse& made = composer.made;
  if (earlier.is_cycle() && request.shape != Shape::any) made.multigrid = std::move(earlier.multigrid);
  earlier = {};
  const auto wide = [&] { return widened(context, std::exchange(a, nullptr)->pointers(), request.scale); };

  if (request.shape == Shape::any) {
    made.op =
        narrowed<T>(context, composer.of_normal_equations(normal_equations(matrix, std::move(a), request)));
    made.nullity.pieces = narrowed<T>(context, std::move(made.nullity.pieces));
    return made;
  }
  if (request.kind == Preconditioner::ilu) {
    made.op = narrowed<T>(context, composer.factors_of(wide()));
    return made;
  }
  const bool is_guided = request.multigrid.near_null != nullptr;
  if (request.may_be_indefinite && !is_guided) {
    if (const std::optional saddle = find_saddle(context, a, request.scale, composer.is_definite())) {
      made.op = narrowed<T>(context, composer.of_saddle(wide(), *saddle));
      return made;
    }
    // Any other Hermitian matrix that CG has failed on is no matter for multigrid.
    if (request.may_decline && composer.is_definite()) return {};
  }
  SharedCsr<T> damped;
  if constexpr (is_complex<T>) {
    if (!composer.is_definite() && !is_guided) damped = with_waves_damped(context, a);
  }
  const bool has_waves = damped != nullptr;
  if (has_waves) a = std::move(damped);
  made.op = composer.cycle_of(std::move(a), request.may_decline && !has_waves, true, request.scale);
  made.nullity.most = made.multigrid.most_nullity;
  return made;
}

}  // namespace warpsolve::detail::inverse
