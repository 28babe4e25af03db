#include "solver/driver/solve.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cpu/huge_pages.hpp"
#include "solver/driver/method_run.hpp"
#include "solver/driver/null_probe.hpp"

namespace warpsolve::detail {
namespace {

/// Probes and set-ups take memory for a moment, and an earlier solve's vectors can make way for them.
template <class Work>
auto with_room(PreparedMatrix& matrix, Workspace& workspace, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory || matrix.ranks().split) throw;
  }
  workspace.release();
  return work();
}

Problem problem_of(const Solve& solve, const Attempt& attempt) {
  return with_room(solve.matrix, solve.workspace, [&] {
    Problem problem(solve.matrix, solve.workspace, solve.options, attempt);
    problem.find_norms();
    return problem;
  });
}

void run_method(const Solve& solve, const Problem& problem, std::span<const std::size_t> columns,
                Setbacks setbacks) {
  MethodRun run(solve, problem, columns.size(), setbacks);
  const auto for_each_part = [&](auto work) {
    for (std::size_t first = 0; first < columns.size(); first += run.width())
      work(columns.subspan(first, std::min(run.width(), columns.size() - first)));
  };
  // Bad input in a later part must be found before any x is written.
  if (columns.size() > run.width()) for_each_part([&](auto part) { run.load(part); });
  for_each_part([&](auto part) {
    run.load(part);
    run.run();
  });
}

/// Penalty rows can make any matrix look Hermitian.
double scaled_asymmetry(const Solve& solve, const Attempt& attempt) {
  const Problem problem(solve.matrix, solve.workspace, solve.options, attempt);
  for (Summary& summary : solve.summaries) summary.precondition_seconds += problem.precondition_seconds;
  if (!problem.scales || problem.scales->is_even()) return 0;
  return std::fmax(0.0, solve.matrix.findings().asymmetry(*problem.scales));
}

/// A Hermitian system that has no solution gets one when the null vectors come out of b.
bool finds_null_vectors(const Solve& solve, std::span<const std::size_t> columns) {
  const std::size_t known = solve.matrix.null_space({}).basis.size();
  probe_null_space(solve, solve.summaries[columns[0]].iterations, ProbeGoal::null_vectors);
  return solve.matrix.null_space({}).basis.size() > known;
}

/// Runs the attempt, and then whatever follows it for the columns that it gives up.
// NOLINTNEXTLINE(misc-no-recursion): a route has a few attempts.
void follow_route(const Solve& solve, const MatrixFacts& facts, const Attempt& attempt,
                  std::span<const std::size_t> columns, Setbacks setbacks) {
  {
    const Problem problem = problem_of(solve, attempt);
    for (const std::size_t column : columns)
      solve.summaries[column].precondition_seconds += problem.precondition_seconds;
    run_method(solve, problem, columns, setbacks);
  }
  for (const Setback setback : {Setback::slow, Setback::failed, Setback::singular, Setback::strayed}) {
    std::vector<std::size_t> given_up;
    std::ranges::copy_if(columns, std::back_inserter(given_up),
                         [&](std::size_t column) { return setbacks[column] == setback; });
    if (given_up.empty()) continue;
    if (attempt.is_optional && setback == Setback::failed) solve.matrix.multigrid().give_up();
    Attempt next = next_attempt(facts, attempt, setback);
    const bool gives_up_symmetry =
        traits_of(attempt.method).shape == Shape::hermitian && !traits_of(next.method).is_square();
    if (gives_up_symmetry && setback != Setback::strayed && !solve.is_probe &&
        finds_null_vectors(solve, given_up))
      next = next_attempt(facts, attempt, Setback::deflated);
    for (const std::size_t column : given_up) {
      std::optional<Method>& first = solve.summaries[column].abandoned_method;
      first = first.value_or(attempt.method);
    }
    follow_route(solve, facts, next, given_up, setbacks);
  }
}

}  // namespace

MatrixFacts facts_for(PreparedMatrix& matrix, const SolveOptions& options) {
  const OperatorFacts& own = matrix.facts();
  MatrixFacts facts{.rows = matrix.all_rows(),
                    .cols = own.cols,
                    .complex = matrix.precision().complex(),
                    .epsilon = matrix.precision().epsilon(),
                    .has_entries = !own.matrix_free,
                    .has_adjoint = own.has_adjoint,
                    .split = matrix.ranks().split,
                    .has_users_preconditioner = matrix.preconditioning().has_users(),
                    .allows_multigrid = matrix.allows_multigrid};
  if (depends_on_symmetry(facts, options)) facts.asymmetry = matrix.findings().asymmetry();
  return facts;
}

bool prepare_multigrid(const Solve& solve, const Attempt& paced) {
  const Problem problem(solve.matrix, solve.workspace, solve.options, with_multigrid(paced));
  for (Summary& summary : solve.summaries) summary.precondition_seconds += problem.precondition_seconds;
  return problem.multigrid.cycle != nullptr;
}

void solve_systems(const Solve& solve) {
  MatrixFacts facts =
      with_room(solve.matrix, solve.workspace, [&] { return facts_for(solve.matrix, solve.options); });
  Attempt first = first_attempt(facts, solve.options);
  if (first.tentative && first.method == Method::cg && facts.has_adjoint) {
    facts.asymmetry =
        with_room(solve.matrix, solve.workspace, [&] { return scaled_asymmetry(solve, first); });
    first = first_attempt(facts, solve.options);
  }
  if (first.tentative && first.method == Method::cg && facts.has_entries && !solve.is_probe &&
      !solve.options.noise)
    with_room(solve.matrix, solve.workspace, [&] { try_constant_vector(solve); });
  // An earlier solve has shown the pace. A deterministic one must take that solve's route all the same.
  if (first.is_paced && !solve.matrix.deterministic && solve.matrix.multigrid().has_hierarchy() &&
      prepare_multigrid(solve, first))
    first = with_multigrid(first);
  std::vector<std::optional<Setback>> setbacks(solve.summaries.size());
  std::vector<std::size_t> columns(solve.summaries.size());
  std::iota(columns.begin(), columns.end(), 0);
  follow_route(solve, facts, first, columns, setbacks);
}

void solve(PreparedMatrix& matrix, const Setup& setup, const Systems& systems, const SolveOptions& options,
           std::span<Summary> summaries) {
  const Stopwatch clock;
  const cpu::PageReuse reuse;
  // Null vectors that an earlier solve has found would come out of b sooner, and change the rounding.
  if (matrix.deterministic) matrix.null_space({}) = {};
  solve_systems({matrix, matrix.workspace(), setup, options, clock, systems, summaries});
  for (Summary& summary : summaries) summary.seconds = clock.seconds();
}

}  // namespace warpsolve::detail
