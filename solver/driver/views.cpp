#include "solver/driver/views.hpp"

#include <algorithm>
#include <cmath>

#include "solver/options/terms.hpp"

namespace warpsolve::detail {
namespace {

double spread_of(const Scales& scales) { return scales.rows.spread() * scales.columns.spread(); }

/// The view's column factors are the stored ones times this, since the attempt may not share their centre.
double shift_of(const Problem& problem, const Scales& scales) {
  return std::ldexp(1.0, problem.centre() - scales.centre);
}

}  // namespace

VectorAt Viewer::residual() const {
  const VectorAt r = problem_.workspace.row_scratch();
  const Multiply<void> product{nullptr, system_.x().data, r.data};
  engine().matrix().multiply(Direction::forward, {&product, 1}, engine().context().stream());
  engine().passes().add_multiple(r, -system_.control().terms.scale, {1, 0}, system_.b().data, nullptr);
  return r;
}

Measurement Viewer::measure(Operands<void> operands, double omega, double slack) const {
  SystemScalars* const scalars = system_.in_context();
  Allocator& memory = engine().context().allocator();
  const PassState state =
      engine().passes().measuring(system_.control().terms, omega, slack, &scalars->measurement);
  const Lockstep lockstep(problem_.matrix.ranks());
  memory.copy(&scalars->measuring, &state, sizeof state);
  operands.state_memory = &scalars->measuring;
  if (operands.gradient != nullptr) operands.gradient = operands.spare = nullptr;
  engine().passes().measure({&operands, 1}, false);
  return memory.read(&scalars->measurement);
}

void Viewer::describe(View& view, const KeptScales& scales) const {
  const bool is_applied = &scales == problem_.applied.get();
  const bool is_jacobi = problem_.attempt.precondition == Preconditioner::diagonal &&
                         problem_.method.is_square() == (scales.request.sides != Sides::columns);
  if (problem_.operands.recipe.applies_operator) {
    view.mismatch = infinity;
  } else if (!is_applied && !is_jacobi) {
    view.mismatch = spread_of(scales) * (problem_.applied ? spread_of(*problem_.applied) : 1);
  }
  // An l1 term is meant to drop small columns.
  if (problem_.options.l1 == 0) {
    view.least_condition = view.rules.matrix_norm /
                           (scales.is_even() ? std::ldexp(scales.least_singular_value, -problem_.centre())
                                             : scales.least_singular_value);
  }
  view.sides = scales.request.sides;
  const double widest = std::ldexp(1.0, 2 * problem_.matrix.precision().headroom() + 20);
  view.out_of_range = scales.out_of_range ||
                      (!is_applied && std::max(scales.rows.spread(), scales.columns.spread()) > widest);
}

View Viewer::by_rows(const KeptScales& scales) const {
  View view = plain();
  view.norms.normal_residual = not_formed;
  if (!scales.is_even()) {
    Ranks& ranks = problem_.matrix.ranks();
    const Metric<void> rows{problem_.weights.array, scales.rows.values.data()};
    const double shift = shift_of(problem_, scales);
    view.rules.matrix_norm = 1;
    view.rules.rhs_norm = ranks.norm_of(probes().norm(system_.b(), rows));
    view.norms.residual = ranks.norm_of(probes().norm(residual(), rows));
    view.norms.solution = probes().norm(system_.x(), {nullptr, scales.columns.values.data(), true}) / shift;
    view.reach = shift * scales.columns.largest;
  }
  describe(view, scales);
  return view;
}

View Viewer::by_columns() const {
  const bool both_are_even = problem_.sides == Sides::both && problem_.scales->is_even();
  const std::shared_ptr<KeptScales> scales = problem_.sides == Sides::columns || both_are_even
                                                 ? problem_.scales
                                                 : problem_.scales_of(Sides::columns);
  View view = plain();
  view.tests_residual = problem_.sides == Sides::columns;
  if (!scales->is_even()) {
    const bool is_learnt = scales == problem_.applied && problem_.method.krylov;
    const double squared =
        is_learnt ? system_.control().monitor.operator_squared : problem_.squared_norm_under(*scales);
    const double shift = shift_of(problem_, *scales);
    Operands<void> operands = system_.as_given();
    operands.arrays.scaling = scales->columns.values.data();
    view.rules.matrix_norm = std::sqrt(squared);
    const double slack = std::max(rules_.tolerance, 10 * rules_.epsilon) * rules_.rhs_norm / shift;
    view.norms = measure(operands, shift * shift / (step_margin * squared), slack);
    view.norms.normal_residual *= shift;
    view.norms.solution /= shift;
    // Only an unknown that is free to move can be wrong.
    view.reach =
        shift * std::clamp(view.norms.free_factors, 1 / scales->columns.largest, scales->columns.largest);
    if (scales->damped_factors.data() != nullptr && !is_proximal(problem_.options)) {
      operands.arrays.scaling = scales->damped_factors.data();
      view.coupled_reach = scales->coupled_share * shift * scales->columns.largest;
      view.uncoupled_error = shift * scales->columns.largest * shift * measure(operands, 1).normal_residual +
                             rules_.epsilon * norms_.solution;
    }
  }
  describe(view, *scales);
  return view;
}

double Viewer::preconditioned_norm(const NullSpace* ignored) const {
  const VectorAt out = problem_.workspace.column_scratch();
  const Multiply<void> product{
      nullptr, problem_.method.is_square() ? residual().data : system_.as_given().gradient, out.data};
  problem_.operands.preconditioner->multiply(Direction::forward, {&product, 1}, engine().context().stream());
  Probes own = probes();
  if (ignored != nullptr) ignored->subtract(ignored->part_of(out, own), out, engine().passes());
  return own.norm(out);
}

double Viewer::size_of_terms() const {
  Operands<void> scrambled = system_.as_given();
  scrambled.b = nullptr;
  scrambled.prox = nullptr;
  scrambled.x = problem_.workspace.column_scratch().data;
  double largest = 0;
  for (const std::uint64_t stream : {25, 26, 27}) {
    engine().passes().scramble(system_.x(), scrambled.x, stream);
    largest = std::max(largest, measure(scrambled, 1).misfit);
  }
  return largest;
}

}  // namespace warpsolve::detail
