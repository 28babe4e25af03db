#include "solver/driver/strategy.hpp"

#include <algorithm>
#include <utility>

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

constexpr std::size_t bit(Remedy remedy) { return static_cast<std::size_t>(remedy); }

/// A wide matrix has as many as it has columns beyond its rows.
bool has_many_null_vectors(const MatrixFacts& matrix, const SolveOptions& options) {
  return matrix.rows < matrix.cols && options.damp == 0 &&
         (options.solution != SolutionKind::any || 2 * matrix.rows < matrix.cols);
}

/// Those that `automatic` may turn to, were it slow.
std::bitset<remedy_count> remedies_for(const MatrixFacts& matrix, const SolveOptions& options) {
  // Factors of a smaller matrix come within milliseconds.
  constexpr std::int64_t fewest_for_multigrid = 2000;
  const bool is_open = options.precondition == Preconditioner::unspecified ||
                       options.precondition == Preconditioner::automatic;
  std::bitset<remedy_count> found;
  if (!is_open || options.method != Method::automatic || options.iterations || options.noise ||
      options.restart || needs_gradient_steps(options) || !matrix.has_entries || matrix.split ||
      !matrix.allows_remedies || matrix.cols % options.block_size.value_or(1) != 0)
    return found;
  const bool is_large = matrix.cols >= fewest_for_multigrid;
  found[bit(Remedy::multigrid)] = is_square_system(matrix, options) && is_large;
  found[bit(Remedy::factors)] = is_square_system(matrix, options);
  found[bit(Remedy::normal_multigrid)] = is_large && !has_many_null_vectors(matrix, options);
  found[bit(Remedy::normal_factors)] = true;
  return found;
}

Preconditioner preconditioner_for(const MatrixFacts& matrix, const SolveOptions& options) {
  Preconditioner asked = preconditioner_asked_for(options);
  if (matrix.has_users_preconditioner && options.precondition == Preconditioner::unspecified &&
      asked != options.precondition) {
    refuse("{} not for a preconditioner of your own: leave one of the two out, or name {}",
           options.near_null ? "near-null vectors are" : "a block size is", to_string(asked));
  }
  // A block size alone then describes the matrix.
  if (asked == Preconditioner::block && remedies_for(matrix, options)[bit(Remedy::multigrid)])
    asked = Preconditioner::automatic;
  if (asked == Preconditioner::user && !matrix.has_users_preconditioner)
    refuse("this solver has been given no preconditioner of the user's");
  if ((asked == Preconditioner::diagonal || asked == Preconditioner::block || is_inverse(asked)) &&
      !matrix.has_entries) {
    refuse(
        "the {} preconditioner needs the matrix's entries, which an operator does not give: scale inside its "
        "callbacks instead, or give a preconditioner of your own",
        to_string(asked));
  }
  if (asked != Preconditioner::automatic && asked != Preconditioner::unspecified) return asked;
  if (matrix.has_users_preconditioner) return Preconditioner::user;
  // The method `automatic` equilibrates instead.
  const bool chooses = asked == Preconditioner::automatic && options.method != Method::automatic &&
                       matrix.has_entries && !is_coupled(options) && !traits_of(options.method).by_subsets;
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
  // Factors that need not be definite suit more matrices.
  if (precondition == Preconditioner::ilu) return Method::bicgstab;
  if (matrix.asymmetry <= 100 * matrix.epsilon) return Method::cg;
  // Nothing is known of a user's preconditioner, and with no adjoint nothing could follow a breakdown.
  return precondition == Preconditioner::user || !matrix.has_adjoint ? Method::gmres : Method::bicgstab;
}

void require_fit(const MatrixFacts& matrix, const MethodTraits& method, Preconditioner precondition) {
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
         !options.noise && !options.step && !options.momentum && !is_coupled(options);
}

/// The last of every route is the one that takes the most matrices, and never strays from the least-norm
/// answer.
Attempt on_route(const MatrixFacts& matrix, Method method, Preconditioner precondition, Sides scaled) {
  const Method last_square =
      precondition == Preconditioner::user || method != Method::minres ? Method::gmres : method;
  const bool last =
      matrix.has_adjoint ? !traits_of(method).is_square() && scaled == Sides::none : method == last_square;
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

Attempt after_square_method(const MatrixFacts& matrix, const Attempt& last, Setback setback) {
  const auto with = [&](Method method) { return on_route(matrix, method, last.precondition, last.scaled); };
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
  // These stand for A, and least squares would need one for A^H A.
  const bool is_dropped = last.precondition == Preconditioner::user || is_inverse(last.precondition);
  const bool keeps_norm = setback == Setback::strayed && last.scaled != Sides::none;
  return on_route(matrix, Method::lsmr, is_dropped ? Preconditioner::none : last.precondition,
                  keeps_norm ? Sides::rows : last.scaled);
}

}  // namespace

void require_splittable(const SolveOptions& options, bool arrays_differ_by_column) {
  const std::array<std::pair<bool, std::string_view>, 10> lone_options{
      {{options.real, "real"},
       {static_cast<bool>(options.prior), "a prior"},
       {static_cast<bool>(options.damp_factors), "damping for each element"},
       {options.smooth > 0, "smooth"},
       {options.damp_rule != DampingRule::given, "choosing the damping"},
       {!options.dampings.empty(), "a list of dampings"},
       {arrays_differ_by_column, "an array for each right-hand side"},
       {traits_of(options.method).by_subsets, to_string(options.method)},
       {static_cast<bool>(options.prox), "a prox"},
       {options.iterate_every.has_value(), "showing the iterate"}}};
  for (const auto& [is_given, name] : lone_options) {
    if (is_given) refuse("{} does not run over MPI: damp, weights, l1, tv, bounds and cones do", name);
  }
  const Method method = options.restart ? Method::gmres : options.method;
  if (traits_of(method).is_square()) {
    refuse("{}{} does not run over MPI, which splits the rows but not x: use lsmr",
           method != options.method ? "a restart is for gmres, and " : "", to_string(method));
  }
  if (const Preconditioner asked = preconditioner_asked_for(options); is_operator(asked)) {
    const char* const cause =
        options.near_null ? "near-null vectors ask for amg, and " : "a block size asks for block, and ";
    refuse("{}the {} preconditioner does not run over MPI: use diagonal",
           asked != options.precondition ? cause : "", to_string(asked));
  }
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
  if (options.near_null && !method.is_square())
    refuse("near-null vectors need a square matrix, and this one is {} x {}", matrix.rows, matrix.cols);
  // These scale the matrix themselves, but a method that can should watch the scaled residual.
  const Sides watched = is_inverse(precondition) && method.is_square() && method.method != Method::gmres
                            ? Sides::both
                            : Sides::none;
  if (!chosen || options.iterations || options.restart) return {method.method, precondition, false, watched};
  Sides scaled =
      equilibrates(options, precondition) ? sides_to_scale(matrix.rows, matrix.cols, options) : watched;
  // Bounds alone leave a wide matrix many solutions.
  if (is_proximal(options) && matrix.rows < matrix.cols && options.damp == 0 && options.l1 == 0 &&
      options.solution != SolutionKind::any)
    scaled = Sides::none;
  Attempt first{method.method, precondition,
                scaled != Sides::none || (options.damp > 0 && options.start_from_x), scaled};
  if (method.is_square()) first = on_route(matrix, method.method, precondition, scaled);
  if (precondition == Preconditioner::none) first.remedies = remedies_for(matrix, options);
  first.keeps_norm = first.remedies.any() && has_many_null_vectors(matrix, options);
  return first;
}

std::vector<Remedy> remedies_of(const Attempt& attempt) {
  using enum Remedy;
  // A square matrix on which a square method has broken down may still have factors.
  std::vector found = traits_of(attempt.method).is_square()
                          ? std::vector{multigrid, factors}
                          : std::vector{factors, normal_multigrid, normal_factors};
  std::erase_if(found, [&](Remedy remedy) { return !attempt.remedies[bit(remedy)]; });
  return found;
}

Attempt with_remedy(Attempt slow, Remedy remedy) {
  if (!std::exchange(slow.is_optional, true)) slow.plain_method = slow.method;
  slow.method = remedy == Remedy::factors ? Method::bicgstab : slow.plain_method;
  const bool is_multigrid = remedy == Remedy::multigrid || remedy == Remedy::normal_multigrid;
  slow.precondition = is_multigrid ? Preconditioner::amg : Preconditioner::ilu;
  slow.tentative = true;
  slow.remedies.reset(bit(remedy));
  return slow;
}

Remedy remedy_in(const Attempt& attempt) {
  const bool is_multigrid = attempt.precondition == Preconditioner::amg;
  if (traits_of(attempt.method).is_square()) return is_multigrid ? Remedy::multigrid : Remedy::factors;
  return is_multigrid ? Remedy::normal_multigrid : Remedy::normal_factors;
}

Attempt next_attempt(const MatrixFacts& matrix, Attempt last, Setback setback) {
  std::bitset<remedy_count> remedies = last.remedies;
  if (setback == Setback::deflated && last.is_optional) remedies.set(bit(remedy_in(last)));
  if (setback == Setback::singular) remedies.reset(bit(Remedy::multigrid)).reset(bit(Remedy::factors));
  // The rows go back to their own sizes, which need other factors.
  if (setback == Setback::singular && last.keeps_norm) remedies.set(bit(Remedy::normal_factors));
  if (setback == Setback::strayed) {
    const bool may_factorise = remedies.any() || last.is_optional;
    remedies.reset().set(bit(Remedy::normal_factors), may_factorise);
  }
  // A breakdown of CG shows a fault of the matrix, but one of BiCGSTAB may be the cycle's.
  const bool is_dropped =
      last.is_optional || (last.precondition == Preconditioner::amg && last.method == Method::bicgstab);
  if (is_dropped) last.precondition = Preconditioner::none;
  if (last.is_optional) last.method = last.plain_method;
  Attempt next;
  if (is_dropped && setback == Setback::failed) {
    next = on_route(matrix, last.method, last.precondition, last.scaled);
    next.from_zero = last.from_zero;
  } else {
    next = traits_of(last.method).is_square() ? after_square_method(matrix, last, setback)
                                              : after_least_squares(matrix, last, setback);
  }
  next.remedies = remedies;
  next.has_strayed = last.has_strayed || setback == Setback::strayed;
  next.keeps_norm = last.keeps_norm || (setback == Setback::strayed && remedies.any());
  return next;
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
    for (const Remedy remedy : remedies_of(all[k])) add(with_remedy(all[k], remedy));
  }
  return all;
}

}  // namespace warpsolve::detail
