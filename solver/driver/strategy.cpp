#include "solver/driver/strategy.hpp"

#include <algorithm>

#include "kernels/core/errors.hpp"
#include "solver/methods/table.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::detail {
namespace {

/// Whether `automatic` may treat the problem as A x = b.
bool is_square_system(const MatrixFacts& matrix, const SolveOptions& options) {
  return matrix.rows == matrix.cols && !matrix.split && options.damp == 0 && !options.weights &&
         !needs_gradient_steps(options);
}

/// Whether `automatic` would, were its first method slow.
bool may_turn_to_multigrid(const MatrixFacts& matrix, const SolveOptions& options) {
  // A Krylov method ends on a smaller matrix within milliseconds, however slow it is.
  constexpr std::int64_t fewest_rows = 2000;
  const bool is_open = options.precondition == Preconditioner::unspecified ||
                       options.precondition == Preconditioner::automatic;
  return is_open && options.method == Method::automatic && !options.iterations && !options.noise &&
         !options.restart && is_square_system(matrix, options) && matrix.has_entries &&
         matrix.allows_multigrid && matrix.rows >= fewest_rows &&
         matrix.rows % options.block_size.value_or(1) == 0;
}

Preconditioner preconditioner_for(const MatrixFacts& matrix, const SolveOptions& options) {
  Preconditioner asked = preconditioner_asked_for(options);
  // A block size alone then describes the matrix.
  if (asked == Preconditioner::block && may_turn_to_multigrid(matrix, options))
    asked = Preconditioner::automatic;
  if (asked == Preconditioner::user && !matrix.has_users_preconditioner)
    refuse("this solver has been given no preconditioner of the user's");
  if ((asked == Preconditioner::diagonal || asked == Preconditioner::block || asked == Preconditioner::amg) &&
      !matrix.has_entries) {
    refuse(
        "the {} preconditioner needs the matrix's entries, which an operator does not give: scale inside its "
        "callbacks instead, or give a preconditioner of your own",
        to_string(asked));
  }
  if (asked != Preconditioner::automatic && asked != Preconditioner::unspecified) return asked;
  if (matrix.has_users_preconditioner) return Preconditioner::user;
  // The method `automatic` equilibrates instead.
  const bool chooses =
      asked == Preconditioner::automatic && options.method != Method::automatic && matrix.has_entries;
  return chooses ? Preconditioner::diagonal : Preconditioner::none;
}

/// A fixed count and a noise level both stop early, where the least-squares methods' iterates are smooth.
bool stops_early(const MatrixFacts& matrix, const SolveOptions& options) {
  const Preconditioner precondition = preconditioner_for(matrix, options);
  if (!matrix.has_adjoint || precondition == Preconditioner::user) return false;
  return options.noise || (options.iterations && !is_operator(precondition));
}

Method automatic_method(const MatrixFacts& matrix, const SolveOptions& options, Preconditioner precondition) {
  if (options.restart) return Method::gmres;
  if (needs_gradient_steps(options)) return Method::landweber;
  if (stops_early(matrix, options)) return options.noise ? Method::lsqr : Method::landweber;
  if (!is_square_system(matrix, options)) {
    if (matrix.rows == matrix.cols && precondition == Preconditioner::user && matrix.has_adjoint) {
      refuse(
          "damping or weights make this a least-squares problem, whose preconditioner stands for A^H W A + "
          "damp^2 I and not for A: name the method lsmr if yours does");
    }
    return options.noise ? Method::lsqr : Method::lsmr;
  }
  if (matrix.asymmetry <= 100 * matrix.epsilon) return Method::cg;
  // Nothing is known of a user's preconditioner, and with no adjoint nothing could follow a breakdown.
  return precondition == Preconditioner::user || !matrix.has_adjoint ? Method::gmres : Method::bicgstab;
}

void require_fit(const MatrixFacts& matrix, const MethodTraits& method, Preconditioner precondition) {
  if (precondition == Preconditioner::amg && matrix.rows != matrix.cols) {
    refuse("the amg preconditioner needs a square matrix, and this one is {} x {}: use block or diagonal",
           matrix.rows, matrix.cols);
  }
  if (method.is_square() && matrix.rows != matrix.cols) {
    refuse("{} needs a square matrix, and this one is {} x {}: use lsmr", method.name, matrix.rows,
           matrix.cols);
  }
  if (!method.is_square() && !matrix.has_adjoint) {
    refuse(
        "{} needs the operator's adjoint. Without one, gmres, bicgstab, cg and minres solve a square system "
        "with no other terms",
        method.name);
  }
  // Generous, since a Hermitian matrix may have been saved with few digits.
  if (method.shape == Shape::hermitian && matrix.asymmetry > 1e-4) {
    refuse("{} needs a {} matrix, and this one is not: use gmres, bicgstab or lsmr", method.name,
           matrix.complex ? "Hermitian" : "symmetric");
  }
  if (!method.krylov && is_operator(precondition)) refuse_operator_for(method, precondition);
}

bool equilibrates(const SolveOptions& options, Preconditioner precondition) {
  return precondition == Preconditioner::none && options.precondition != Preconditioner::none &&
         !options.noise && !options.step && !options.momentum;
}

/// The last of every route is the one that takes the most matrices, and never strays from the least-norm
/// answer.
Attempt on_route(const MatrixFacts& matrix, Method method, Preconditioner precondition, Sides scaled) {
  const Method last_square =
      precondition == Preconditioner::user || method != Method::minres ? Method::gmres : method;
  const bool last =
      matrix.has_adjoint ? !traits_of(method).is_square() && scaled == Sides::none : method == last_square;
  // These stand for A, and least squares would need one for A^H A.
  if (method == Method::lsmr && (precondition == Preconditioner::user || precondition == Preconditioner::amg))
    precondition = Preconditioner::none;
  return {method, precondition, !last, scaled};
}

Attempt after_least_squares(const MatrixFacts& matrix, const Attempt& last, Setback setback) {
  // Scaled rows change the objective unless the system is consistent, and scaled columns the norm of x.
  Sides scaled = Sides::none;
  if (last.scaled == Sides::both) scaled = setback == Setback::strayed ? Sides::rows : Sides::columns;
  Attempt next = on_route(matrix, last.method, last.precondition, scaled);
  next.from_zero = last.scaled == Sides::columns || last.scaled == Sides::none;
  return next;
}

}  // namespace

void require_splittable(const SolveOptions& options) {
  const Method method = options.restart ? Method::gmres : options.method;
  if (traits_of(method).is_square())
    refuse("{} does not run over MPI, which splits the rows but not x: use lsmr", to_string(method));
  if (const Preconditioner asked = preconditioner_asked_for(options); is_operator(asked))
    refuse("the {} preconditioner does not run over MPI: use diagonal", to_string(asked));
}

Sides sides_to_scale(std::int64_t rows, std::int64_t cols, const SolveOptions& options) {
  if (options.damp > 0 || is_proximal(options) || rows > cols) return Sides::columns;
  return rows == cols ? Sides::both : Sides::rows;
}

bool depends_on_symmetry(const MatrixFacts& matrix, const SolveOptions& options) {
  if (!is_square_system(matrix, options)) return false;
  if (options.method != Method::automatic) return traits_of(options.method).shape == Shape::hermitian;
  return !options.restart && !stops_early(matrix, options);
}

Attempt first_attempt(const MatrixFacts& matrix, const SolveOptions& options) {
  if (matrix.split) require_splittable(options);
  const Preconditioner precondition = preconditioner_for(matrix, options);
  const bool chosen = options.method == Method::automatic;
  const MethodTraits& method =
      traits_of(chosen ? automatic_method(matrix, options, precondition) : options.method);
  require_fit(matrix, method, precondition);
  // Multigrid scales the matrix itself, but a method that can should watch the scaled residual.
  const Sides watched =
      precondition == Preconditioner::amg && method.method != Method::gmres ? Sides::both : Sides::none;
  if (!chosen || options.iterations || options.restart) return {method.method, precondition, false, watched};
  Sides scaled =
      equilibrates(options, precondition) ? sides_to_scale(matrix.rows, matrix.cols, options) : watched;
  // Bounds alone leave a wide matrix many solutions.
  if (is_proximal(options) && matrix.rows < matrix.cols && options.damp == 0 && options.l1 == 0 &&
      options.solution != SolutionKind::any)
    scaled = Sides::none;
  if (method.is_square()) {
    Attempt first = on_route(matrix, method.method, precondition, scaled);
    first.is_paced = precondition == Preconditioner::none && may_turn_to_multigrid(matrix, options);
    return first;
  }
  return {method.method, precondition, scaled != Sides::none || (options.damp > 0 && options.start_from_x),
          scaled};
}

Attempt with_multigrid(const Attempt& paced) {
  return {.method = paced.method,
          .precondition = Preconditioner::amg,
          .tentative = true,
          .scaled = paced.scaled,
          .is_optional = true};
}

Attempt next_attempt(const MatrixFacts& matrix, Attempt last, Setback setback) {
  if (!traits_of(last.method).is_square()) return after_least_squares(matrix, last, setback);
  if (setback == Setback::slow) return with_multigrid(last);
  // A breakdown of CG shows a fault of the matrix, but one of BiCGSTAB may be the cycle's.
  const bool drops_multigrid =
      last.is_optional || (last.precondition == Preconditioner::amg && last.method == Method::bicgstab);
  if (drops_multigrid) last.precondition = Preconditioner::none;
  const auto with = [&](Method method) {
    Attempt next = on_route(matrix, method, last.precondition, last.scaled);
    next.is_paced = last.is_paced && next.tentative;
    return next;
  };
  if (drops_multigrid && setback == Setback::failed) return with(last.method);
  if (setback == Setback::deflated) return with(Method::cg);
  // With nothing scaled, a Hermitian method's iterates stay in the range.
  if (setback == Setback::strayed && traits_of(last.method).shape == Shape::hermitian &&
      last.scaled != Sides::none)
    return on_route(matrix, last.method, last.precondition, Sides::none);
  const bool stays_square = setback == Setback::failed || !matrix.has_adjoint;
  // MINRES stops at a least-squares solution of a singular system, where GMRES would run off.
  if (last.method == Method::cg && stays_square) return with(Method::minres);
  // The fault may be that of a user's preconditioner, of which GMRES asks less.
  if (last.method == Method::minres && last.precondition == Preconditioner::user && stays_square)
    return with(Method::gmres);
  const bool keeps_norm = setback == Setback::strayed && last.scaled != Sides::none;
  return on_route(matrix, Method::lsmr, last.precondition, keeps_norm ? Sides::rows : last.scaled);
}

std::vector<Attempt> possible_attempts(MatrixFacts matrix, const SolveOptions& options) {
  std::vector<Attempt> all;
  const auto add = [&](const Attempt& attempt) {
    if (std::ranges::find(all, attempt) == all.end()) all.push_back(attempt);
  };
  for (const double asymmetry : {0, options.method == Method::automatic ? 1 : 0}) {
    matrix.asymmetry = asymmetry;
    add(first_attempt(matrix, options));
  }
  for (std::size_t k = 0; k < all.size(); ++k) {  // NOLINT(modernize-loop-convert): it grows meanwhile.
    for (const Setback setback : {Setback::failed, Setback::singular, Setback::strayed}) {
      if (all[k].tentative) add(next_attempt(matrix, all[k], setback));
    }
    if (all[k].is_paced) add(with_multigrid(all[k]));
  }
  return all;
}

}  // namespace warpsolve::detail
