#include <utility>
#include <warpsolve/solver.hpp>

#include "kernels/core/errors.hpp"
#include "solver/engines/factory.hpp"
#include "solver/matrix_norm.hpp"
#include "solver/solve.hpp"

namespace warpsolve::detail {
namespace {

template <class Data>
void check_operand(const Engine& engine, Operand<Data> operand, const char* name, bool spans_rows) {
  const std::int64_t length = spans_rows ? engine.facts().rows : engine.facts().cols;
  if (std::cmp_not_equal(operand.size, length)) {
    refuse("{} has {} elements, but the matrix has {} {}", name, operand.size, length,
           spans_rows ? "rows" : "columns");
  }
  if (length == 0) return;
  if (operand.data == nullptr) refuse("{} is a null pointer", name);
  engine.check_memory(operand.data, operand.memory, name);
}

class BusyScope {
 public:
  explicit BusyScope(Engine& engine) : engine_(engine) { engine_.busy = true; }
  ~BusyScope() { engine_.busy = false; }
  BusyScope(const BusyScope&) = delete;
  BusyScope& operator=(const BusyScope&) = delete;

 private:
  Engine& engine_;
};

}  // namespace

UntypedSolver::UntypedSolver(ScalarType scalar, const CsrArrays& matrix, const SolverOptions& options)
    : UntypedSolver(make_untyped_solver(scalar, matrix, options, {})) {}
UntypedSolver::UntypedSolver(std::unique_ptr<Engine> engine, Setup setup)
    : engine_(std::move(engine)), setup_(std::move(setup)) {}
UntypedSolver::UntypedSolver(UntypedSolver&&) noexcept = default;
UntypedSolver& UntypedSolver::operator=(UntypedSolver&&) noexcept = default;
UntypedSolver::~UntypedSolver() = default;

Engine& UntypedSolver::engine() const {
  if (!engine_) refuse("this Solver has been moved from");
  if (engine_->busy) refuse("this Solver is in the middle of a solve");
  return *engine_;
}

Summary UntypedSolver::solve(Operand<const void> b, Operand<void> x, const SolveOptions& options) {
  Engine& ready = engine();
  options.validate();
  check_operand(ready, b, "b", true);
  check_operand(ready, x, "x", false);
  const BusyScope busy(ready);
  return reporting_memory_errors("solving",
                                 [&] { return detail::solve(ready, setup_, b.data, x.data, options); });
}

void UntypedSolver::multiply(Operand<const void> in, Operand<void> out, bool adjoint) {
  Engine& ready = engine();
  check_operand(ready, in, "the input vector", adjoint);
  check_operand(ready, out, "the output vector", !adjoint);
  ready.multiply(in, out, adjoint);
}

double UntypedSolver::matrix_norm() { return detail::matrix_norm(engine(), setup_.scalar); }

}  // namespace warpsolve::detail
