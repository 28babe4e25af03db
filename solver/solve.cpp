#include "solver/solve.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solver/group.hpp"
#include "solver/method_choice.hpp"

namespace warpsolve::detail {
namespace {

/// Runs one method on the systems that are `wanted`.
template <class Wanted>
void run_method(const Attempt& attempt, const Systems& systems, std::span<Summary> summaries, Wanted wanted) {
  const auto count = static_cast<std::size_t>(std::count_if(summaries.begin(), summaries.end(), wanted));
  if (count == 0) return;
  Group group(attempt, systems, summaries, count);
  const auto for_each_group = [&](auto work) {
    PerLane<std::size_t> columns;
    for (std::size_t column = 0; column < summaries.size(); ++column) {
      if (wanted(summaries[column])) columns.push_back(column);
      if (columns.size() == group.width() || (column + 1 == summaries.size() && !columns.empty())) {
        work(columns.span());
        columns = {};
      }
    }
  };
  // Bad input in a later group must be found before any x is written.
  if (count > group.width()) for_each_group([&](auto columns) { group.load(columns); });
  for_each_group([&](auto columns) {
    group.load(columns);
    group.run();
  });
}

constexpr auto all = [](const Summary&) { return true; };

/// BiCGSTAB can converge on a singular matrix, to another answer than the least-norm one, and leave no sign
/// of it. A random b has about 1 / sqrt(n) of its length outside such a matrix's range.
PreparedMatrix::Trial try_bicgstab(const Attempt& attempt) {
  std::optional<PreparedMatrix::Trial>& known = attempt.matrix.trial(attempt.options.precondition);
  if (known) return *known;
  // Single precision cannot reach the tolerance that would make one trial enough.
  const bool single = attempt.matrix.precision().single();
  const double chance_of_a_miss = single ? 1e-2 : 1e-5;
  // The rest of the time is for a method that needs no trial.
  const std::optional<double> seconds = attempt.options.time_limit;
  // The trial's norms say nothing of the caller's b.
  const auto keep_in_touch = [&](const Progress&) {
    constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
    if (attempt.options.on_progress) attempt.options.on_progress({0, unknown, unknown});
  };
  const SolveOptions options{.tolerance = chance_of_a_miss / std::sqrt(attempt.setup.rows),
                             .max_iterations = attempt.options.max_iterations,
                             .time_limit = seconds ? std::optional(*seconds / 2) : std::nullopt,
                             .precondition = attempt.options.precondition,
                             .on_progress = keep_in_touch,
                             .cancel = attempt.options.cancel};
  double condition = 0;
  for (int seed = 0; seed < (single ? 3 : 1); ++seed) {
    Summary summary;
    run_method({attempt.matrix, attempt.setup, options, attempt.clock, Method::bicgstab, true, seed}, {},
               {&summary, 1}, all);
    if (summary.abandoned_method) return *(known = PreparedMatrix::Trial{});
    if (summary.status != Status::converged) return {};
    condition =
        std::max(condition, summary.matrix_norm.value_or(0) * summary.solution_norm / summary.rhs_norm);
  }
  return *(known = {true, condition});
}

}  // namespace

void solve(PreparedMatrix& matrix, const Setup& setup, const Systems& systems, const SolveOptions& options,
           std::span<Summary> summaries) {
  const Stopwatch clock;
  const Method method = choose_method(matrix, options);
  Attempt attempt{matrix, setup,  options,
                  clock,  method, method != options.method && is_square_method(method)};
  if (attempt.tentative && method == Method::bicgstab && !try_bicgstab(attempt).solved) {
    for (Summary& summary : summaries) summary.abandoned_method = method;
  } else {
    run_method(attempt, systems, summaries, all);
  }
  attempt.method = Method::lsmr;
  attempt.tentative = false;
  run_method(attempt, systems, summaries,
             [](const Summary& summary) { return summary.abandoned_method.has_value(); });
  for (Summary& summary : summaries) summary.seconds = clock.seconds();
}

}  // namespace warpsolve::detail
