// One Krylov run that chooses the damping, or serves a list of them. Its basis gives an x for each, from
// which an ordinary solve goes on: that confirms x, and finishes it if the basis ran out of room.
#include <algorithm>
#include <cmath>

#include "solver/driver/memory_needs.hpp"
#include "solver/driver/reformulation/call.hpp"
#include "solver/driver/reformulation/projected.hpp"
#include "solver/driver/system.hpp"
#include "solver/options/spelling.hpp"

namespace warpsolve::detail {
namespace {

/// Everything is in the scaled problem's units, unless it says otherwise.
class HybridRun {
 public:
  explicit HybridRun(const Call& call)
      : call_(call),
        options_(call.options),
        plain_{.method = Method::lsqr, .iterations = 0, .weights = options_.weights},
        problem_(prepared()),
        program_(call.matrix->program(problem_.operands.recipe)),
        system_(problem_, program_, 0, {call.systems.first_column, call.systems.names_columns}),
        projected_(call.setup->rows, call.matrix->precision().epsilon()) {}

  void run() {
    system_.load(call_.b(0), options_.prior ? options_.prior.array()->data : nullptr);
    problem_.workspace.fetch_scalars();
    system_.check_inputs("the prior");
    system_.choose_scale();
    system_.begin(0);
    const std::int64_t limit =
        options_.iterations ? std::min<std::int64_t>(*options_.iterations, room()) : options_.max_iterations;
    advance(0);
    while (!review(limit)) {
      // A review takes time in proportion to the steps so far.
      const std::int64_t next =
          std::min<std::int64_t>(limit, projected_.steps() + std::max(projected_.steps() / 8, 4));
      while (projected_.steps() < next && !projected_.is_exhausted() && !is_interrupted()) {
        advance(std::min<std::int64_t>(next - projected_.steps(), bidiagonal_ring));
        if (options_.on_progress) options_.on_progress(system_.progress(projected_.steps(), reviewed_));
      }
    }
  }

  /// Writes that column's x, and the iterations so far. Returns its damping, in the user's units.
  [[nodiscard]] double write(std::size_t column) const {
    const bool is_chosen = column >= call_.dampings.size();
    const double damp = is_chosen ? chosen_ : scaled(call_.dampings[column]);
    const ProjectedProblem::Solution found = projected_.solve(damp, std::min(projected_.steps(), room()));
    const Operands<void>& operands = system_.operands();
    Passes& passes = call_.engine().passes();
    const VectorAt x{call_.x(column), call_.cols()};
    call_.memory().copy(x.data, operands.x, call_.bytes_of(x.length));
    const auto* const vectors = static_cast<const std::byte*>(operands.column_vectors.data);
    for (int k = 0; k < std::ssize(found.y); ++k) {
      passes.add_multiple(x, 1, {-found.y[k] / system_.control().terms.unit, 0},
                          vectors + call_.bytes_of((first_basis_vector + k) * operands.column_vectors.pitch),
                          nullptr);
    }
    passes.rescale(x, system_.exponents().solution(), nullptr, &system_.in_context()->loss);
    Summary& summary = call_.summaries[column];
    summary.iterations = projected_.steps();
    const std::vector<SquaredNorms> history = projected_.solve(damp).history;
    for (int k = 1; k <= projected_.steps() && options_.record_history; ++k)
      summary.history.push_back(system_.progress(k, history[k]));
    return is_chosen ? std::ldexp(damp, system_.exponents().matrix_norm()) : call_.dampings[column];
  }

  /// Empty unless no damping can meet the noise level.
  [[nodiscard]] std::string warning() const {
    if (options_.damp_rule != DampingRule::discrepancy) return {};
    const std::string option = spell(options_.spelling, "noise");
    if (noise() >= projected_.solve(0, 0).misfit) {
      return fmt::format("the noise level is as large as all that x could fit, so x is damped away: lower {}",
                         option);
    }
    if (chosen_ > 0 || !(is_settled_ || options_.iterations)) return {};
    return fmt::format(
        "even with no damping |r| is above the noise level, so nothing stopped x from fitting the noise: "
        "raise {}{}",
        option, is_settled_ ? "" : ", or " + spell(options_.spelling, "iterations"));
  }

 private:
  [[nodiscard]] Problem prepared() const {
    Problem problem(*call_.matrix, call_.matrix->workspace(), plain_, {Method::lsqr});
    problem.operands.recipe.keeps_basis = true;
    problem.operands.recipe.restart = basis_room(*call_.setup, options_);
    problem.workspace.reserve(problem.needs(), 1);
    return problem;
  }
  [[nodiscard]] int room() const { return problem_.operands.recipe.restart; }
  [[nodiscard]] bool has_rule() const { return options_.damp_rule != DampingRule::given; }
  [[nodiscard]] double scaled(double damp) const {
    return std::ldexp(damp, -system_.exponents().matrix_norm());
  }
  [[nodiscard]] double noise() const {
    return std::ldexp(call_.noises.empty() ? options_.noise.value_or(0) : call_.noises[0],
                      -system_.exponents().residual());
  }
  [[nodiscard]] bool is_interrupted() const {
    return options_.cancel.stop_requested() ||
           call_.clock->seconds() >= options_.time_limit.value_or(infinity) ||
           (call_.systems.watcher != nullptr &&
            call_.systems.watcher->is_cancelled(call_.systems.first_column));
  }

  void advance(std::int64_t steps) {
    Workspace& workspace = problem_.workspace;
    const std::span one(&system_.operands(), 1);
    const bool starts = system_.control().monitor.starting;
    program_.arm(workspace.state_on_host(0));
    workspace.send_scalars();
    if (starts) program_.start(one, false);
    program_.iterate(one, steps, {false, call_.matrix->facts().seconds_per_sweep});
    workspace.fetch_scalars();
    const std::vector<BidiagonalRow> ring =
        call_.memory().download(static_cast<const BidiagonalRow*>(one[0].scratch), bidiagonal_ring);
    for (std::int64_t k = projected_.steps() + 1; k <= system_.control().monitor.iteration; ++k)
      projected_.append(ring[k % bidiagonal_ring]);
  }

  /// Returns whether the run is over.
  bool review(std::int64_t limit) {
    if (has_rule() && !is_settled_) choose();
    reviewed_ = projected_.solve(has_rule() ? chosen_ : scaled(call_.dampings[0])).history.back();
    return projected_.is_exhausted() || projected_.steps() >= limit || is_interrupted() || has_arrived();
  }

  void choose() {
    const bool by_noise = options_.damp_rule == DampingRule::discrepancy;
    chosen_ = by_noise ? projected_.discrepancy(noise()) : projected_.cross_validation();
    const ProjectedProblem::Solution found = projected_.solve(chosen_);
    if (by_noise) {
      // What is left of the gradient can move the misfit by at most half of it over the damping.
      is_settled_ = chosen_ > 0 ? found.gradient() <= 2e-5 * chosen_ * noise() || has_converged(chosen_)
                                : has_converged(0);
    } else {
      // The weight needs some steps past the point where x has formed, and the basis to keep them apart. The
      // last steps that the rows allow would leave no misfit to judge the noise by.
      constexpr int fewest_steps = 100;
      const std::int64_t rows = call_.setup->rows;
      const bool has_formed =
          projected_.adaptive_weight() < 0.95 && found.gradient() <= 1e-2 * chosen_ * chosen_ * found.norm;
      is_settled_ = projected_.steps() >= std::min<std::int64_t>(room(), rows - rows / 5) ||
                    has_converged(0) ||
                    (has_formed && projected_.steps() >= std::min<std::int64_t>(fewest_steps, rows / 2));
    }
  }

  [[nodiscard]] bool has_converged(double damp) const {
    const Precision precision = call_.matrix->precision();
    const double tolerance =
        std::max(options_.tolerance.value_or(precision.default_tolerance()) / 4, precision.epsilon());
    const ProjectedProblem::Solution found = projected_.solve(damp);
    return found.gradient() <= tolerance * projected_.norm() * found.residual() ||
           found.residual() <= tolerance * system_.rhs_norm();
  }

  [[nodiscard]] bool has_arrived() const {
    if (options_.iterations || (has_rule() && !is_settled_)) return false;
    return projected_.steps() >= room() ||
           ((!has_rule() || has_converged(chosen_)) &&
            std::ranges::all_of(call_.dampings, [&](double damp) { return has_converged(scaled(damp)); }));
  }

  const Call& call_;
  const SolveOptions& options_;
  SolveOptions plain_;
  Problem problem_;
  Program& program_;
  System system_;
  ProjectedProblem projected_;
  SquaredNorms reviewed_;
  double chosen_ = 0;
  bool is_settled_ = false;
};

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion)
void solve_hybrid(const Call& call) {
  if (!call.matrix->facts().has_adjoint)
    refuse("choosing the damping, or a list of them, needs the operator's adjoint");
  std::vector<double> dampings;
  std::string warning;
  {
    HybridRun hybrid(call);
    hybrid.run();
    for (std::size_t column = 0; column < call.systems.count; ++column)
      dampings.push_back(hybrid.write(column));
    warning = hybrid.warning();
  }
  call.matrix->workspace().release();
  for (std::size_t column = 0; column < call.systems.count; ++column) {
    Call one = call.part(column, 1);
    SolveOptions& options = one.options;
    options.damp = dampings[column];
    options.damp_rule = DampingRule::given;
    options.noise.reset();
    one.noises = {};
    options.start_from_x = one.systems.start_is_in_range = true;
    if (options.method == Method::automatic)
      options.method = options.iterations ? Method::lsqr : Method::lsmr;
    reformulate(one);
  }
  if (!warning.empty()) call.summaries.back().warnings.push_back(warning);
}

}  // namespace warpsolve::detail
