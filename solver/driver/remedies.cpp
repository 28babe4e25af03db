#include "solver/driver/remedies.hpp"

#include <algorithm>

#include "solver/driver/pace.hpp"
#include "solver/driver/problem.hpp"

namespace warpsolve::detail {
namespace {

/// What factors may take, or 0. Their cost is known only once the matrix is ordered, so an attempt may spend
/// a few times what it has spent so far, and asks again later.
double seconds_for_factors(const Solve& solve, const Attempt& slow, const Outlook& outlook) {
  const std::int64_t nnz = solve.matrix.facts().nnz;
  const bool on_gpu = solve.matrix.engine().context().location() == Memory::device;
  const double each = iteration_seconds(nnz, on_gpu) *
                      (traits_of(slow.method).shape == Shape::hermitian ? 1 : 2) * (slow.is_optional ? 4 : 1);
  const double ordering = factors::ordering_seconds(static_cast<double>(nnz));
  const double spent = outlook.taken * each;
  if (outlook.will_run_out) return infinity;
  // No one waits for a small matrix.
  const bool may_order = outlook.left * each >= 4 * ordering && (ordering <= 0.025 || spent >= 6 * ordering);
  return may_order ? std::min(outlook.left * each, std::max(4 * spent, 0.2)) : 0;
}

}  // namespace

bool prepare_inverse(const Solve& solve, const Attempt& attempt, double most_seconds) {
  const Problem problem(solve.matrix, solve.workspace, solve.options, attempt, most_seconds);
  for (Summary& summary : solve.summaries) summary.precondition_seconds += problem.precondition_seconds;
  return problem.inverse.op != nullptr;
}

std::optional<Remedy> prepare_remedy(const Solve& solve, const Attempt& slow, const Outlook& outlook) {
  const double time_left = solve.options.time_limit.value_or(infinity) - solve.clock.seconds();
  for (const Remedy remedy : remedies_of(slow)) {
    const Attempt attempt = with_remedy(slow, remedy);
    const bool is_multigrid = attempt.precondition == Preconditioner::amg;
    const double seconds =
        is_multigrid ? infinity : std::min(seconds_for_factors(solve, slow, outlook), time_left);
    if ((is_multigrid ? outlook.repays_multigrid : seconds > 0) && prepare_inverse(solve, attempt, seconds))
      return remedy;
  }
  return std::nullopt;
}

}  // namespace warpsolve::detail
