#include "solver/driver/system.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/errors.hpp"

namespace warpsolve::detail {

System::System(const Problem& problem, Program& program, int index, CallersColumn column, double noise)
    : problem_(problem),
      program_(program),
      operands_(workspace().operands(index, problem.operands)),
      column_(column),
      noise_(noise),
      exponents_(problem.exponents) {}

void System::load(const void* rhs, const void* start) {
  rhs_ = rhs;
  start_ = start;
  memory().copy(operands_.b, rhs, bytes_of(b()));
  queue_rhs_norms();
  if (start != nullptr) {
    memory().copy(operands_.x, start, bytes_of(x()));
  } else {
    memory().clear(operands_.x, bytes_of(x()));
  }
  has_start_ = start != nullptr || problem_.constraints.bounded;
  clamp(x());
  const void* const factors = problem_.applied ? problem_.applied->columns.values.data() : nullptr;
  if (has_start_) passes().safe_norm(x(), {nullptr, factors, true}, &in_context()->input_norms.start);
}

void System::queue_rhs_norms() {
  InputNorms* const norms = &in_context()->input_norms;
  passes().safe_norm(b(), {problem_.weights.array}, &norms->rhs);
  if (problem_.scales_rows()) {
    passes().safe_norm(b(), {problem_.weights.array, problem_.applied->rows.values.data()},
                       &norms->scaled_rhs);
  }
}

Operands<void> System::as_given() const {
  Operands<void> plain = operands_;
  plain.arrays.weights = problem_.weights.array;
  plain.arrays.scaling = nullptr;
  // An error estimate applies the preconditioner to it.
  if (operands_.recipe.applies_operator && !problem_.method.is_square()) plain.gradient = operands_.spare;
  return plain;
}

void System::clamp(VectorAt vector) const {
  const LoadedConstraints& constraints = problem_.constraints;
  if (constraints.bounded)
    passes().clamp(vector, {.lower = constraints.lower, .upper = constraints.upper}, operands_.arrays);
}

std::string System::name_of(const char* vector) const {
  return column_.is_named ? fmt::format("column {} of {}", column_.index + 1, vector) : vector;
}

InputNorms System::input_norms() const {
  const InputNorms own = scalars().input_norms;
  Ranks& ranks = problem_.matrix.ranks();
  const double rhs = ranks.norm_of(own.rhs);
  return {rhs, has_start_ ? own.start : 0, problem_.scales_rows() ? ranks.norm_of(own.scaled_rhs) : rhs};
}

void System::check_inputs(const char* start) const {
  const InputNorms norms = input_norms();
  if (!std::isfinite(norms.rhs)) refuse("{} holds a NaN or an infinity, or its norm overflows", name_of("b"));
  if (!std::isfinite(norms.start))
    refuse("{} holds a NaN or an infinity, or its norm overflows", name_of(start));
}

bool System::keeps_start() const {
  // No relative test can hold on the way to zero, and zero is the least-norm answer.
  return has_users_start() && (input_norms().rhs > 0 || problem_.options.iterations || problem_.options.prox);
}

void System::set_aside_unreachable() {
  const bool chosen = problem_.options.method == Method::automatic;
  if (!problem_.scales || (problem_.method.is_square() && !chosen)) return;
  Probes probes(problem_.matrix.engine(), problem_.matrix.precision());
  const double whole = input_norms().rhs;
  if (const void* empty = problem_.scales->rows.empty_lines.data()) {
    unreachable_ = problem_.matrix.ranks().norm_of(probes.norm(b(), {problem_.weights.array, empty}));
    if (unreachable_ > 0) passes().add_multiple(b(), 1, {-1, 0}, operands_.b, empty);
  }
  const NullSpace& null_space = problem_.null_space();
  for (int pass = 0; pass < 2 && chosen && problem_.method.shape == Shape::hermitian; ++pass) {
    const NullSpace::Part part = null_space.part_of(b(), probes);
    if (pass == 0 && part.norm <= std::max(problem_.matrix.precision().epsilon(), null_space.error) * whole)
      break;
    null_space.subtract(part, b(), passes());
    unreachable_ = std::hypot(unreachable_, part.norm);
  }
  if (unreachable_ == 0) return;
  queue_rhs_norms();
  workspace().fetch_scalars();
  if (input_norms().rhs > 0 || !has_start_) return;
  // From a start, no relative test could hold on the way to a b of zeros.
  unreachable_ = 0;
  load(rhs_, start_);
  workspace().fetch_scalars();
}

void System::choose_scale() {
  const Precision precision = problem_.matrix.precision();
  const InputNorms norms = input_norms();
  const int start_size = norms.start > 0 ? std::ilogb(norms.start) + exponents_.matrix : 0;
  int size = norms.scaled_rhs > 0 ? std::ilogb(norms.scaled_rhs) : start_size;
  // The products use the matrix unscaled, which takes up part of a float's range.
  const int most_excess =
      precision.single() ? std::min(60, 110 - std::abs(exponents_.matrix + exponents_.unit())) : 200;
  if (norms.start > 0 && start_size - size > most_excess) {
    if (has_users_start()) {
      refuse("{}, of norm {:.3g}, is too large beside b to refine in {}: start from zero",
             name_of("the start vector"), norms.start, to_string(precision.scalar));
    }
    size = start_size;  // The bounds hold x that far out.
  }
  exponents_.rhs = size - exponents_.unit();
  rhs_norm_ = std::ldexp(norms.rhs, -exponents_.rhs);
  watched_rhs_norm_ = std::ldexp(norms.scaled_rhs, -exponents_.rhs);
}

void System::begin(std::int64_t iterations_so_far) {
  passes().rescale(b(), -exponents_.rhs, problem_.weights.array, &in_context()->loss);
  if (has_start_) passes().rescale(x(), -exponents_.solution(), nullptr, &in_context()->loss);
  if (has_start_ && operands_.recipe.cones) passes().project_on_cones(operands_, &in_context()->measuring);
  if (const int axes = operands_.image.axes; axes > 0) {
    const std::size_t pitch = bytes_of({nullptr, operands_.column_vectors.pitch});
    memory().clear(static_cast<std::byte*>(operands_.column_vectors.data) + first_dual_vector * pitch,
                   axes * pitch);
  }

  const SolveOptions& options = problem_.options;
  const bool krylov = problem_.method.krylov;
  const double l1_scale = std::ldexp(options.l1, -exponents_.normal_residual());
  const bool norm_is_unknown = operands_.recipe.applies_operator || operands_.recipe.jacobi;
  control() = {
      .terms = {.scale = std::ldexp(1.0, -exponents_.matrix),
                .unit = std::ldexp(1.0, exponents_.unit()),
                .damp = problem_.damp,
                .l1 = l1_scale * problem_.constraints.least_l1_factor,
                .l1_scale = l1_scale,
                .tv = std::ldexp(options.tv, -exponents_.normal_residual()),
                .lower = std::ldexp(problem_.constraints.lower, -exponents_.solution()),
                .upper = std::ldexp(problem_.constraints.upper, -exponents_.solution()),
                .bound_scale = std::ldexp(1.0, std::clamp(-exponents_.solution(), -1070, 1023))},
      .monitor = {.rhs_squared = watched_rhs_norm_ * watched_rhs_norm_,
                  // The method sees |x|, and the scaled unknowns are at least that over the largest factor.
                  .matrix_squared = problem_.applied
                                        ? 1 / squared_magnitude(problem_.applied->columns.largest)
                                        : problem_.matrix_squared,
                  .operator_squared = norm_is_unknown ? 0 : problem_.scaled_squared,
                  .learns_norm = norm_is_unknown || problem_.has_rough_norm() || problem_.applied != nullptr,
                  // Stable gradient steps never grow the residual a millionfold.
                  .most_growth = krylov ? 1 / squared_magnitude(problem_.matrix.precision().epsilon()) : 1e12,
                  .limit = options.iterations.value_or(options.max_iterations),
                  .trace = workspace().trace(operands_.system),
                  .iteration = iterations_so_far,
                  .last_gain = iterations_so_far},
      .stepping = {.omega = problem_.first_step(),
                   .momentum = options.momentum.value_or(0),
                   .nesterov = !options.momentum && !problem_.method.by_subsets,
                   .adapts = !options.step && !options.prox},
      .condition = {}};
  // A prox may hold x at any distance from b, so only an overflow shows that the run has diverged.
  if (options.prox) {
    control().monitor.most_growth = infinity;
    control().monitor.rhs_squared += std::numeric_limits<double>::min();
  }
}

void System::store(void* to) {
  unscale_into(x());
  memory().copy(to, operands_.x, bytes_of(x()));
}

void System::unscale_into(VectorAt to) const {
  if (to.data != operands_.x) memory().copy(to.data, operands_.x, bytes_of(to));
  passes().rescale(to, exponents_.solution(), nullptr, &in_context()->loss);
  clamp(to);  // A bound far smaller than x may have been lost in scaling.
}

void System::subtract_origin(VectorAt to) const {
  const bool from_start = has_users_start() && problem_.damp == 0;
  if (from_start) {
    memory().copy(to.data, start_, bytes_of(to));
    passes().rescale(to, -exponents_.solution(), nullptr, &in_context()->loss);
  }
  passes().add_multiple(to, from_start ? -1 : 0, {1, 0}, operands_.x, nullptr);
}

double System::matrix_squared() const {
  if (!problem_.has_rough_norm() || problem_.is_preconditioned()) return problem_.matrix_squared;
  const double found = control().condition.largest_squared();
  return std::max(problem_.matrix_squared,
                  problem_.method.spectrum == Spectrum::of_square_root ? found * found : found);
}

Progress System::progress(std::int64_t iteration, SquaredNorms norms) const {
  const double unscaled = watched_rhs_norm_ > 0 ? rhs_norm_ / watched_rhs_norm_ : 1;
  return {iteration,
          std::ldexp(std::hypot(unscaled * std::sqrt(norms.residual), unreachable()), exponents_.residual()),
          problem_.method.by_subsets
              ? not_formed
              : std::ldexp(std::sqrt(norms.normal_residual), exponents_.normal_residual()),
          column_.index};
}

}  // namespace warpsolve::detail
