#include "solver/driver/problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/core/errors.hpp"
#include "solver/driver/pace.hpp"
#include "solver/methods/common/variation.hpp"
#include "solver/options/terms.hpp"
#include "solver/preconditioners/callback.hpp"

namespace warpsolve::detail {

Recipe recipe_for(std::int64_t rows, std::int64_t cols, const SolveOptions& options, const Attempt& attempt) {
  const Method method = attempt.method;
  const bool diagonal = attempt.precondition == Preconditioner::diagonal || attempt.scaled != Sides::none;
  const auto axes = std::ranges::count_if(options.shape, [](std::int64_t extent) { return extent > 1; });
  const int dual_steps = options.iterations || has_noise(options) ? few_dual_steps : many_dual_steps;
  return {.method = method,
          .rows = rows,
          .cols = cols,
          .general = options.weights || options.damp > 0 || is_proximal(options) || diagonal,
          .cones = !options.cones.empty(),
          .jacobi = diagonal && traits_of(method).is_square() && !is_operator(attempt.precondition),
          .applies_operator = is_operator(attempt.precondition),
          .restart =
              static_cast<int>(std::clamp<std::int64_t>(cols, 1, options.restart.value_or(default_restart))),
          .variation_axes = options.tv > 0 ? static_cast<int>(axes) : 0,
          .dual_steps = options.tv > 0 ? dual_steps : 0,
          .prox = static_cast<bool>(options.prox)};
}

Problem::Problem(PreparedMatrix& prepared, Workspace& memory, const SolveOptions& given,
                 const Attempt& chosen, double most_factor_seconds)
    : matrix(prepared),
      workspace(memory),
      options(given),
      attempt(chosen),
      method(traits_of(chosen.method)),
      constraints(matrix.constraints().load(options)),
      weights(matrix.weights().load(options.weights)),
      exponents{.matrix = matrix.findings().exponent(), .weights = weights.exponent},
      damp(std::ldexp(options.damp, -exponents.matrix_norm())),
      sides(sides_to_scale(matrix.all_rows(), matrix.facts().cols, options)) {
  const Precision precision = matrix.precision();
  if (damp > std::ldexp(1.0, precision.headroom())) {
    refuse(
        "the damping {:.3g} is over 2^{} times the matrix's entries, too much for {}: x is then just A^H b / "
        "damp^2",
        options.damp, precision.headroom(), to_string(precision.scalar));
  }
  if (may_find_scales() && !is_coupled(options)) equilibrate();
  preconditioner = matrix.preconditioning().prepare(request(), precondition_seconds);
  const PreparedPreconditioner& made = preconditioner->prepared;
  if (is_inverse(attempt.precondition)) prepare_inverse(most_factor_seconds);
  Operator* const applies = inverse.op ? inverse.op.get() : made.inverse.get();
  const OperatorFacts& facts = matrix.facts();
  const Attempt as_run{attempt.method, attempt.precondition, false, applied ? attempt.scaled : Sides::none};
  operands = {.recipe = recipe_for(facts.rows, facts.cols, options, as_run),
              .matrix = &matrix.engine().matrix(),
              .preconditioner = applies,
              .revisions = {facts.revision, applies != nullptr ? applies->facts().revision : 0},
              .arrays = constraints.arrays,
              .image = constraints.image};
  if (method.by_subsets) {
    const KeptSubsets& subsets = matrix.subsets(options);
    operands.subsets = &subsets.view();
    operands.revisions[1] = subsets.revision();
  }
  operands.arrays.weights = made.weights.data() != nullptr ? made.weights.data() : weights.array;
  operands.arrays.scaling = made.scaling.data();
  operands.arrays.inverse_diagonal = made.inverse_diagonal.data();
  if (applied && method.is_square()) operands.arrays.row_factors = applied->rows.values.data();
  if (applied && !method.is_square()) operands.arrays.scaling = applied->columns.values.data();
}

void Problem::prepare_inverse(double most_seconds) {
  const bool is_multigrid = attempt.precondition == Preconditioner::amg;
  // Multigrid gives way to factors that cost less than a hundred iterations of two products.
  const bool on_gpu = matrix.engine().context().location() == Memory::device;
  if (is_multigrid) most_seconds = 200 * iteration_seconds(matrix.facts().nnz, on_gpu);
  const bool has_scaled_rows = applied && !method.is_square();
  inverse = matrix.inverse_for(attempt).prepare(
      {.kind = attempt.precondition,
       .shape = method.shape,
       .may_be_indefinite = is_multigrid && method.is_square() && method.spectrum != Spectrum::of_square_root,
       .scale = std::ldexp(1.0, -exponents.matrix),
       .damp = damp,
       .weights = has_scaled_rows ? preconditioner->prepared.weights.data() : weights.array,
       .weights_revision = has_scaled_rows ? applied->revision : weights.revision,
       .node_size = is_multigrid ? options.block_size.value_or(0) : 0,
       .keeps_norm = attempt.keeps_norm},
      {.may_decline = attempt.is_optional, .most_seconds = most_seconds, .most_bytes = matrix.remedy_bytes},
      options.near_null, precondition_seconds);
  if (!inverse.is_cycle()) return;
  // Those that come out of b.
  const bool deflates = options.method == Method::automatic && method.shape == Shape::hermitian;
  inverse.multigrid.cycle->ignore(deflates ? null_space().addresses() : multigrid::NullVectors{});
}

void Problem::prepare_prox() {
  Context& context = matrix.engine().context();
  const Prox& given = options.prox;
  const Precision precision = matrix.precision();
  if (given.scalar != precision.scalar) {
    refuse("the prox takes {}, but x is {}: nothing is converted silently", to_string(given.scalar),
           to_string(precision.scalar));
  }
  if (given.memory == Memory::device && context.location() == Memory::host)
    context.check_location(nullptr, given.memory, "the prox");
  const std::int64_t cols = operands.cols();
  const double step = std::ldexp(first_step(), step_exponent());
  const auto apply = [&given, cols, step, precision](const void* in, void* out, Stream stream) {
    // They differ only where both are copies on the host.
    if (in != out) std::memcpy(out, in, cols * precision.bytes());
    given.apply(out, cols, step, stream);
  };
  prox = make_callback_operator(context, {cols, cols, given.memory, apply}, precision.bytes());
  operands.prox = prox.get();
}

double Problem::first_step() const {
  if (options.step) return std::ldexp(*options.step, -step_exponent());
  return scaled_squared > 0 ? 1 / (step_margin * scaled_squared) : 1;
}

double Problem::default_tolerance() const { return detail::default_tolerance(options, matrix.precision()); }

void Problem::equilibrate() {
  scales = scales_of(sides);
  // An inverse of the normal equations makes up for uneven lines itself, unless it must keep the norm.
  if (attempt.scaled == Sides::none ||
      (is_inverse(attempt.precondition) && !method.is_square() && !attempt.keeps_norm))
    return;
  applied = scales_of(attempt.scaled);
  if (applied->is_even() || (applied->scatters_damping && method.krylov)) {
    applied.reset();
    return;
  }
  exponents.matrix += centre();
  damp = std::ldexp(damp, -centre());
}

std::shared_ptr<KeptScales> Problem::scales_of(Sides wanted) const {
  const int exponent = matrix.findings().exponent();
  return matrix.scales().prepare({wanted,
                                  std::ldexp(1.0, -exponent),
                                  std::ldexp(options.damp, -exponent - weights.exponent),
                                  {.weights = weights.array,
                                   .pieces = constraints.arrays.pieces,
                                   .piece_count = constraints.arrays.piece_count},
                                  {weights.revision, constraints.cones_revision}});
}

SolutionKind Problem::solution() const {
  const bool named = (attempt.precondition != Preconditioner::none && !attempt.is_optional) ||
                     options.restart || traits_of(options.method).is_square() || method.by_subsets;
  const bool out_of_reach = method.shape == Shape::square && !matrix.facts().has_adjoint;
  return options.solution.value_or(named || out_of_reach ? SolutionKind::any : SolutionKind::least_norm);
}

PreconditionerRequest Problem::request() const {
  PreconditionerRequest wanted{
      .kind = attempt.precondition, .shape = method.shape, .scale = std::ldexp(1.0, -exponents.matrix)};
  if (is_inverse(attempt.precondition) && (method.is_square() || !applied)) return {};
  if (applied) {
    return {.kind = Preconditioner::diagonal,
            .shape = method.shape,
            .arrays = {.weights = weights.array,
                       .scaling = applied->columns.values.data(),
                       .row_factors = applied->rows.values.data()},
            .revisions = {weights.revision, applied->revision},
            .equilibrates = true};
  }
  if (wanted.kind == Preconditioner::none || wanted.kind == Preconditioner::user) return wanted;
  wanted.damp = damp;
  wanted.block_size = options.block_size.value_or(0);
  wanted.arrays = {.weights = weights.array,
                   .pieces = constraints.arrays.pieces,
                   .piece_count = constraints.arrays.piece_count};
  wanted.revisions = {weights.revision, constraints.cones_revision};
  return wanted;
}

void Problem::find_norms() {
  // With a NaN for a norm, no test that depends on it may hold, and the others still must.
  const auto or_zero = [](double squared) { return std::isfinite(squared) ? squared : 0; };
  if (needs_norm(options)) {
    matrix_squared = or_zero(squared_norm());
    scaled_squared = or_zero(squared_norm_with_scaling());
  }
  const OperatorFacts& facts = matrix.facts();
  if (facts.matrix_free && !method.is_square() && !matrix.is_trusted())
    adjoint_error = matrix.findings().adjoint_error();
  if (options.prox) prepare_prox();
}

double Problem::squared_norm() const {
  // A remedy may need fewer sweeps than the norm would, and one that is too low only makes a test stricter.
  return squared_norm(attempt.remedies.any() || is_inverse(attempt.precondition));
}

double Problem::squared_norm(bool may_be_brief) const {
  constexpr std::int64_t many_entries = 1000000;
  // Only an estimate of the error needs more than the method will learn.
  if (has_rough_norm() && matrix.is_trusted() && !runs_to_tolerance()) return damp * damp;
  Findings& findings = matrix.findings();
  const bool is_brief = may_be_brief && matrix.facts().nnz >= many_entries && !matrix.ranks().split;
  const double squared = has_rough_norm() ? findings.rough_squared_norm(weights)
                         : is_brief       ? findings.brief_squared_norm(weights)
                                          : findings.squared_norm(weights);
  return std::ldexp(squared, -2 * centre()) + damp * damp;
}

double Problem::squared_norm_with_scaling() const {
  // A Krylov method needs only a start, and equilibrated lines have norms near 1.
  if (applied) return method.krylov ? 1 : squared_norm_under(*applied);
  if (!scales_columns()) return squared_norm();
  return matrix.findings().squared_norm({.weights = weights.array, .scaling = operands.arrays.scaling},
                                        preconditioner->squared_norm) +
         squared_magnitude(damp * preconditioner->prepared.largest_factor);
}

double Problem::squared_norm_under(KeptScales& kept) const {
  return matrix.findings().squared_norm({.weights = weights.array, .scaling = kept.columns.values.data()},
                                        kept.squared_norm, kept.centre) +
         squared_magnitude(std::ldexp(kept.request.damp, -kept.centre) * kept.columns.largest);
}

void Problem::raise_squared_norm(double squared) const {
  const double shortfall = std::fmax(0.0, squared - squared_norm_with_scaling());
  if (!scales_columns()) {
    matrix.findings().raise_squared_norm(weights, shortfall);
  } else if (std::optional<double>& known = applied ? applied->squared_norm : preconditioner->squared_norm) {
    *known += shortfall;
  }
}

SystemNeeds Problem::needs() const {
  return {.method = needs_of(matrix.precision().scalar, operands.recipe),
          .spare = operands.recipe.cones || is_coupled(options) || !matrix.facts().has_adjoint ||
                   (operands.recipe.applies_operator && !method.is_square()),
          .piece_squares = operands.arrays.long_piece_count,
          .trace = options.record_history};
}

}  // namespace warpsolve::detail
