#include "solver/driver/solve.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cpu/huge_pages.hpp"
#include "solver/driver/method_run.hpp"
#include "solver/driver/null_probe.hpp"
#include "solver/driver/reformulation/call.hpp"
#include "solver/driver/remedies.hpp"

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
    // Factors that were asked for are incomplete ones if there is no time for more.
    const double time_left = solve.options.time_limit.value_or(infinity) - solve.clock.seconds();
    Problem problem(solve.matrix, solve.workspace, solve.options, attempt,
                    attempt.is_optional ? infinity : time_left);
    problem.find_norms();
    return problem;
  });
}

void run_method(const Solve& solve, const Problem& problem, std::span<const std::size_t> columns,
                Handovers handovers) {
  MethodRun run(solve, problem, columns.size(), handovers);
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
  const std::int64_t known = solve.matrix.null_space({}).dimension();
  probe_null_space(solve, solve.summaries[columns[0]].iterations, ProbeGoal::null_vectors);
  return solve.matrix.null_space({}).dimension() > known;
}

Attempt take_over(const Solve& solve, const MatrixFacts& facts, const Attempt& attempt, Handover handover,
                  std::span<const std::size_t> columns) {
  const Setback setback = handover.setback;
  if (attempt.is_optional && (setback == Setback::failed || setback == Setback::slow))
    solve.matrix.inverse_for(attempt).give_up();
  if (setback == Setback::slow) return with_remedy(attempt, handover.remedy);
  const Attempt next = next_attempt(facts, attempt, setback);
  const Method plain = attempt.is_optional ? attempt.plain_method : attempt.method;
  const bool gives_up_symmetry =
      traits_of(plain).shape == Shape::hermitian && !traits_of(next.method).is_square();
  const bool deflates = gives_up_symmetry && setback != Setback::strayed && !solve.is_probe &&
                        finds_null_vectors(solve, columns);
  return deflates ? next_attempt(facts, attempt, Setback::deflated) : next;
}

/// Runs the attempt, and then whatever follows it for the columns that it gives up. `first` began the route.
// NOLINTNEXTLINE(misc-no-recursion): a route has a few attempts.
void follow_route(const Solve& solve, const MatrixFacts& facts, const Attempt& first, const Attempt& attempt,
                  std::vector<std::size_t> columns, Handovers handovers) {
  if (attempt.is_optional && (traits_of(attempt.method).is_square() || !traits_of(first.method).is_square()))
    solve.matrix.shortcut = {first, attempt};
  {
    const Problem problem = problem_of(solve, attempt);
    for (const std::size_t column : columns)
      solve.summaries[column].precondition_seconds += problem.precondition_seconds;
    if (attempt.is_optional && !problem.inverse.op) {
      // Another column, or a probe, has given it up meanwhile.
      for (const std::size_t column : columns) handovers[column] = Handover{};
    } else {
      run_method(solve, problem, columns, handovers);
    }
  }
  std::erase_if(columns, [&](std::size_t column) { return !handovers[column]; });
  while (!columns.empty()) {
    const Handover handover = handovers[columns[0]].value_or(Handover{});
    const auto is_alike = [&](std::size_t column) { return handovers[column] == handover; };
    std::vector<std::size_t> given_up;
    std::ranges::copy_if(columns, std::back_inserter(given_up), is_alike);
    std::erase_if(columns, is_alike);
    for (const std::size_t column : given_up) {
      std::optional<Method>& abandoned = solve.summaries[column].abandoned_method;
      abandoned = abandoned.value_or(attempt.method);
    }
    follow_route(solve, facts, first, take_over(solve, facts, attempt, handover, given_up), given_up,
                 handovers);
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
                    .allows_remedies = matrix.remedy_bytes > 0};
  const bool is_vouched_for = matrix.is_trusted() && options.method != Method::automatic;
  if (depends_on_symmetry(facts, options) && !is_vouched_for) facts.asymmetry = matrix.findings().asymmetry();
  return facts;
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
  const std::optional shortcut = solve.matrix.shortcut;
  const bool cuts_short = shortcut && shortcut->first == first && !solve.matrix.deterministic &&
                          solve.matrix.inverse_for(shortcut->second).is_held() &&
                          prepare_inverse(solve, shortcut->second);
  std::vector<std::optional<Handover>> handovers(solve.summaries.size());
  std::vector<std::size_t> columns(solve.summaries.size());
  std::iota(columns.begin(), columns.end(), 0);
  follow_route(solve, facts, first, cuts_short ? shortcut->second : first, columns, handovers);
}

void solve_afresh(const Solve& solve) {
  // Null vectors that an earlier solve has found would come out of b sooner, and change the rounding.
  if (solve.matrix.deterministic) {
    solve.matrix.null_space({}) = {};
    for (KeptInverse& inverse : solve.matrix.inverses()) inverse.forgive();
  }
  solve_systems(solve);
}

void solve(PreparedMatrix& matrix, const Setup& setup, const Systems& systems, const SolveOptions& options,
           std::span<Summary> summaries) {
  const Stopwatch clock;
  const cpu::PageReuse reuse;
  if (!options.shape.empty()) image_shape(options.shape, matrix.facts().cols);
  if (is_direct(matrix, options, systems.count)) {
    solve_afresh({matrix, matrix.workspace(), setup, options, clock, systems, summaries});
  } else {
    solve_reformulated(matrix, setup, systems, options, summaries, clock);
  }
  for (Summary& summary : summaries) summary.seconds = clock.seconds();
}

}  // namespace warpsolve::detail
