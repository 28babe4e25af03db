#include "apps/bench/cpu/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <stdexcept>
#include <thread>

#include "apps/bench/cpu/eigen_loop.hpp"
#include "apps/bench/median.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/with_scalar.hpp"
#include "solver/driver/factory.hpp"

namespace warpsolve::bench {
namespace {

constexpr double momentum = 0.5;
constexpr std::int64_t checked_iterations = 5;
// A solve also copies its vectors and checks its answer, which takes about two iterations.
constexpr std::int64_t least_iterations = 30;

double now(const Conditions& conditions) {
  timespec time{};
  clock_gettime(conditions.cpu_time ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double seconds_for(const Conditions& conditions, const std::function<void()>& work) {
  // The other side's threads spin for a while before they sleep.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const double start = now(conditions);
  work();
  return now(conditions) - start;
}

template <class T>
double relative_difference(const std::vector<T>& x, const std::vector<T>& reference) {
  double difference = 0;
  double norm = 0;
  for (std::size_t j = 0; j < x.size(); ++j) {
    difference += std::norm(std::complex<double>(x[j] - reference[j]));
    norm += std::norm(std::complex<double>(reference[j]));
  }
  return difference == 0 ? 0 : std::sqrt(difference / norm);
}

template <class T>
Comparison compare_as(const workloads::Workload& workload, const Conditions& conditions) {
  CsrMatrix<T> matrix = workloads::build<T>(workload, conditions.threads);
  Solver<T> solver =
      detail::SolverAccess::make(csr_view(matrix), {.backend = Backend::cpu, .threads = conditions.threads},
                                 {.layout = conditions.layout});
  const Loop<T> eigen = make_eigen_loop(matrix, conditions.threads);
  matrix = {};

  const std::vector<T> b = workloads::right_hand_side<T>(solver.rows());
  std::vector<T> ours(solver.cols());
  std::vector<T> theirs(solver.cols());
  const double norm = solver.matrix_norm();
  Iteration iteration{norm > 0 ? 0.9 / (norm * norm) : 1, momentum, checked_iterations};
  const auto run_theirs = [&] { eigen(b, theirs, iteration); };
  const auto run_ours = [&] {
    const Summary summary = solver.solve(
        b, ours,
        {.tolerance = 0, .iterations = iteration.count, .step = iteration.step, .momentum = momentum});
    if (summary.iterations != iteration.count)
      throw std::runtime_error(workload.name + ": the solve stopped early");
  };

  run_theirs();
  const double rough = seconds_for(conditions, run_ours) / checked_iterations;
  const double difference = relative_difference(ours, theirs);
  if (std::isnan(difference) || difference > 1000 * detail::epsilon<T>) {
    throw std::runtime_error(fmt::format("{}: the answers differ by {:.1e}", workload.name, difference));
  }

  iteration.count = std::max<std::int64_t>(least_iterations, std::llround(conditions.seconds / rough));
  std::vector<double> our_times;
  std::vector<double> their_times;
  for (int repeat = 0; repeat < conditions.repeats; ++repeat) {
    their_times.push_back(seconds_for(conditions, run_theirs) / static_cast<double>(iteration.count));
    our_times.push_back(seconds_for(conditions, run_ours) / static_cast<double>(iteration.count));
  }
  return {workload.name, solver.setup(), iteration.count, difference, median(their_times), median(our_times)};
}

}  // namespace

Comparison compare(const workloads::Workload& workload, const Conditions& conditions) {
  return detail::with_scalar(workload.scalar,
                             [&]<class T>(T) { return compare_as<T>(workload, conditions); });
}

}  // namespace warpsolve::bench
