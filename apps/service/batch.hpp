// Runs several requests as one solve, so that none of them notices the others.
#pragma once

#include <exception>
#include <functional>
#include <list>
#include <span>
#include <warpsolve/summary.hpp>

#include "apps/service/messages.hpp"
#include "kernels/core/stopwatch.hpp"
#include "solver/driver/prepared_matrix.hpp"

namespace warpsolve::service {

struct Outcome {
  std::vector<Summary> summaries{};  ///< Empty if it failed, or was given up before it began.
  std::exception_ptr failure{};
  std::size_t batch = 1;
  double queue_seconds = 0;
  double solve_seconds = 0;
};

struct Job {
  SolveOptions options{};     ///< Its time limit counts from when `age` does.
  std::string options_key{};  ///< Equal for jobs whose options and number of columns are.
  bool runs_alone = false;
  std::size_t columns = 1;  ///< Of x.
  std::size_t rhs_columns = 1;
  /// Some option has a value for each column, so they cannot be solved a group at a time.
  bool is_indivisible = false;
  std::span<const std::byte> b{};
  std::span<std::byte> x{};  ///< Holds the start, if the options say so.
  std::stop_token abandoned{};
  Clock::time_point deadline{};
  /// Called once, while other jobs wait, and must not throw. It keeps the arrays alive.
  std::function<void(Outcome)> done{};
  detail::Stopwatch age{};

  [[nodiscard]] bool is_given_up() const { return abandoned.stop_requested() || Clock::now() > deadline; }
};

using Jobs = std::list<Job>;

/// Takes one job, or several of one column each and the same options. Each is done as soon as its own column
/// ends. `between_iterations` is called about every 20 ms, when the matrix is free for others. A job with
/// more columns than `width` runs in groups of so many.
///
/// An error that several jobs share may be one's fault: those not yet done are then returned, to run alone.
Jobs solve_batch(Jobs jobs, detail::PreparedMatrix& matrix, const Setup& setup, std::size_t width,
                 const std::function<void()>& between_iterations);

}  // namespace warpsolve::service
