#include <cmath>
#include <utility>
#include <warpsolve/solver.hpp>

#include "kernels/core/errors.hpp"
#include "solver/driver/agreement.hpp"
#include "solver/driver/factory.hpp"
#include "solver/driver/products.hpp"
#include "solver/driver/solve.hpp"

namespace warpsolve::detail {
namespace {

/// Runs work that may call the user's code, and keeps that code from entering the same Solver. Over MPI, what
/// it throws on one rank is thrown on all.
template <class Work>
auto exclusively(PreparedMatrix& matrix, const char* activity, Work work) {
  const auto release = [](PreparedMatrix* held) { held->busy = false; };
  matrix.busy = true;
  const std::unique_ptr<PreparedMatrix, decltype(release)> scope(&matrix, release);
  Ranks& ranks = matrix.ranks();
  try {
    return collectively(ranks, [&] { return reporting_memory_errors(activity, work); });
  } catch (...) {
    // The ranks stopped at different points, and one would later skip a collective that the others enter.
    if (ranks.split) matrix.forget_findings();
    throw;
  }
}

}  // namespace

UntypedSolver::UntypedSolver(ScalarType scalar, const CsrArrays& matrix, const SolverOptions& options)
    : UntypedSolver(make_untyped_solver(scalar, matrix, options, {})) {}
UntypedSolver::UntypedSolver(ScalarType scalar, const Callbacks& callbacks, const SolverOptions& options)
    : UntypedSolver(make_untyped_solver(scalar, callbacks, options, {})) {}
UntypedSolver::UntypedSolver(std::unique_ptr<PreparedMatrix> matrix, Setup setup)
    : matrix_(std::move(matrix)), setup_(std::move(setup)) {}
UntypedSolver::UntypedSolver(UntypedSolver&&) noexcept = default;
UntypedSolver& UntypedSolver::operator=(UntypedSolver&&) noexcept = default;
UntypedSolver::~UntypedSolver() = default;

PreparedMatrix& UntypedSolver::matrix() const {
  if (!matrix_) refuse("this Solver has been moved from");
  if (matrix_->busy) refuse("this Solver is in the middle of a solve");
  return *matrix_;
}

void UntypedSolver::share_failure() { matrix().ranks().share_failure(); }

Summary UntypedSolver::solve(Operand<const void> b, Operand<void> x, const SolveOptions& options) {
  PreparedMatrix& ready = matrix();
  return exclusively(ready, "solving", [&] {
    options.validate();
    check_vector(ready.engine(), b, "b", true);
    check_vector(ready.engine(), {x.data, x.size, x.memory}, "x", false);
    const Systems system{static_cast<const std::byte*>(b.data), static_cast<std::byte*>(x.data)};
    require_same_problem(ready.engine(), system, x.memory, options, ready.precision().bytes());
    Summary summary;
    detail::solve(ready, setup_, system, options, {&summary, 1});
    return summary;
  });
}

std::vector<Summary> UntypedSolver::solve_many(const UntypedColumns<const void>& b,
                                               const UntypedColumns<void>& x, const SolveOptions& options) {
  PreparedMatrix& ready = matrix();
  return exclusively(ready, "solving", [&] {
    options.validate();
    const Systems systems = check_systems(ready.engine(), b, x, ready.precision().bytes(), options);
    require_same_problem(ready.engine(), systems, x.array.memory, options, ready.precision().bytes());
    std::vector<Summary> summaries(systems.count);
    if (systems.count > 0) detail::solve(ready, setup_, systems, options, summaries);
    return summaries;
  });
}

void UntypedSolver::replace_values(const CsrArrays& arrays) {
  PreparedMatrix& ready = matrix();
  const std::size_t before_the_reason = ready.facts().plan.size();
  exclusively(ready, "replacing the values", [&] { ready.replace_values(arrays); });
  setup_.plan.replace(0, before_the_reason, ready.facts().plan);
  setup_.matrix_bytes = ready.facts().matrix_bytes;
  if (setup_.backend != Backend::cpu)
    setup_.backend = ready.facts().uses_cusparse ? Backend::cusparse : Backend::cuda;
}

void UntypedSolver::multiply(Operand<const void> in, Operand<void> out, bool adjoint) {
  PreparedMatrix& ready = matrix();
  exclusively(ready, "multiplying", [&] {
    check_vector(ready.engine(), in, "the input vector", adjoint);
    check_vector(ready.engine(), {out.data, out.size, out.memory}, "the output vector", !adjoint);
    detail::multiply(ready, in, out, adjoint ? Direction::adjoint : Direction::forward);
  });
}

void UntypedSolver::set_preconditioner(const CsrArrays& inverse) {
  PreparedMatrix& ready = matrix();
  exclusively(ready, "storing the preconditioner", [&] { ready.preconditioning().set_users(inverse); });
}

void UntypedSolver::set_preconditioner(const Callbacks& inverse) {
  PreparedMatrix& ready = matrix();
  exclusively(ready, "trying the preconditioner", [&] { ready.preconditioning().set_users(inverse); });
}

void UntypedSolver::clear_preconditioner() { matrix().preconditioning().clear_users(); }

void UntypedSolver::precondition(Operand<const void> in, Operand<void> out, const SolveOptions& options) {
  PreparedMatrix& ready = matrix();
  exclusively(ready, "preconditioning", [&] {
    options.validate();
    check_vector(ready.engine(), in, "the input vector", false);
    check_vector(ready.engine(), {out.data, out.size, out.memory}, "the output vector", false);
    require_same_problem(ready.engine(), {.count = 0}, out.memory, options, ready.precision().bytes());
    detail::precondition(ready, in, out, options);
  });
}

std::size_t UntypedSolver::peak_device_bytes() const {
  Context& context = matrix().engine().context();
  return context.location() == Memory::device ? context.allocator().peak() : 0;
}

double UntypedSolver::matrix_norm() {
  PreparedMatrix& ready = matrix();
  const double squared = exclusively(ready, "estimating the norm", [&] {
    if (!ready.facts().has_adjoint) refuse("the norm cannot be estimated without the operator's adjoint");
    return ready.findings().squared_norm(LoadedWeights{});
  });
  return std::ldexp(std::sqrt(squared), ready.findings().exponent());
}

double UntypedSolver::adjoint_error() {
  PreparedMatrix& ready = matrix();
  return exclusively(ready, "checking the adjoint", [&] { return ready.findings().adjoint_error(); });
}

}  // namespace warpsolve::detail
