#include "apps/bench/methods.hpp"

#include <cmath>
#include <warpsolve/files.hpp>

#include "apps/bench/fixture.hpp"
#include "apps/bench/imaging.hpp"
#include "apps/bench/median.hpp"
#include "kernels/core/random.hpp"
#include "kernels/core/with_scalar.hpp"

namespace warpsolve::bench {
namespace {

using detail::cuda::Allocator;
using workloads::Workload;

constexpr double microseconds = 1e6;

/// Scales row i and column i alike, at random over some decades, so that Krylov methods need many iterations.
template <class T>
CsrMatrix<T> graded(CsrMatrix<T> a, float decades) {
  std::vector<detail::RealOf<T>> scales(std::max(a.rows, a.cols));
  for (std::size_t i = 0; i < scales.size(); ++i)
    scales[i] = std::pow(10.0F, -decades * detail::uniform_at(i, 0, 9));
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (std::int64_t k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
      a.values[k] *= scales[row] * scales[a.columns[k]];
  }
  return a;
}

/// Hermitian and barely diagonally dominant, on a symmetric pattern with a full diagonal.
template <class T>
CsrMatrix<T> positive_definite(CsrMatrix<T> a) {
  for (std::int64_t row = 0; row < a.rows; ++row) {
    T* diagonal = nullptr;
    float others = 0;
    for (std::int64_t k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const std::int64_t j = a.columns[k];
      if (j == row) {
        diagonal = &a.values[k];
        continue;
      }
      const float draw = detail::uniform_at(std::min(row, j), std::max(row, j), 0);
      a.values[k] = -1 - 0.1F * draw;
      if constexpr (ComplexScalar<T>) a.values[k].imag((j > row ? 0.01F : -0.01F) * draw);
      others += 1 + 0.1F * draw;
    }
    if (diagonal != nullptr) *diagonal = 1.0001F * others + 1e-6F;
  }
  return a;
}

SolveOptions fixed_count(Method method, int iterations) {
  return {.method = method, .tolerance = 0, .iterations = iterations};
}

/// `wanted`, or safely fewer if the method reaches rounding level before that.
template <class T>
int iterations_that_run(const Fixture<T>& fixture, Solver<T>& solver, Method method, int wanted) {
  const Summary summary = solver.solve(fixture.b(), fixture.x(), fixed_count(method, wanted));
  if (summary.iterations == wanted) return wanted;
  if (summary.iterations < 50) fixture.fail("the matrix is solved too soon to time its iterations");
  return static_cast<int>(summary.iterations * 4 / 5);
}

template <class T>
double iteration_seconds(const Fixture<T>& fixture, Solver<T>& solver, const SolveOptions& options) {
  return median_of(3, [&] { return fixture.timed_solve(solver, fixture.b(), fixture.x(), options); }) /
         static_cast<double>(*options.iterations);
}

struct Many {
  template <class T>
  static MethodResult run(const Workload& workload, Backend backend, Allocator& memory) {
    constexpr int sides = detail::most_systems;
    const Fixture<T> fixture(workload.name, workloads::build<T>(workload), memory, sides);
    Solver<T> solver(fixture.view(), {.backend = backend});
    const double step = safe_step(solver.matrix_norm());
    const auto solve_all = [&](int iterations) {
      const SolveOptions options = landweber(iterations, step);
      const detail::Stopwatch clock;
      const auto summaries =
          solver.solve_many(columns(fixture.b(sides), sides), columns(fixture.x(sides), sides), options);
      const double seconds = clock.seconds();
      for (const Summary& summary : summaries) fixture.require_all_ran(summary, options);
      return seconds;
    };
    const int few = fixture.is_small() ? 100 : 10;
    const auto baseline = run_blocked(fixture.loop(few, step), sides, memory);
    const double first_seconds = solve_all(few);
    const double difference = fixture.checked_difference("solve_many", fixture.solution(), baseline);
    const double setup_seconds = first_seconds - solve_all(few);

    const int count = 10 * few;
    const double together = median({solve_all(count), solve_all(count), solve_all(count)}) / count / sides;
    const double alone = iteration_seconds(fixture, solver, landweber(count, step));
    const double spmm = baseline.seconds_per_iteration / sides;
    return {workload.name,
            solver.setup().plan + "; the baseline chose " + baseline.choices,
            {{"spmm_us", microseconds * spmm},
             {"one_by_one_us", microseconds * alone},
             {"together_us", microseconds * together},
             {"over_spmm", spmm / together, true},
             {"over_one_by_one", alone / together, true},
             {"setup_ms", 1e3 * setup_seconds},
             {"difference", difference}}};
  }
};

struct Lsmr {
  template <class T>
  static MethodResult run(const Workload& workload, Backend backend, Allocator& memory) {
    const Fixture<T> fixture(workload.name, graded(workloads::build<T>(workload), 3), memory);
    Solver<T> solver(fixture.view(), {.backend = backend});
    const int count = iterations_that_run(fixture, solver, Method::lsmr, fixture.is_small() ? 4000 : 100);
    const double plain =
        iteration_seconds(fixture, solver, landweber(count, safe_step(solver.matrix_norm())));
    const double plain_gradient = gradient_norm(fixture.loop(count), fixture.solution(), memory);
    const double lsmr = iteration_seconds(fixture, solver, fixed_count(Method::lsmr, count));
    // Both iterates lie in one Krylov space, over which LSMR's has the least |A^H r|.
    const double gain = gradient_norm(fixture.loop(count), fixture.solution(), memory) / plain_gradient;
    if (!(gain <= 1)) fixture.fail(fmt::format("LSMR's |A^H r| is {:.2g} times Landweber's", gain));
    return {workload.name,
            solver.setup().plan,
            {{"iterations", static_cast<double>(count)},
             {"landweber_us", microseconds * plain},
             {"lsmr_us", microseconds * lsmr},
             {"in_landwebers", lsmr / plain, true},
             {"gradient_ratio", gain}}};
  }
};

struct Cg {
  template <class T>
  static MethodResult run(const Workload& workload, Backend backend, Allocator& memory) {
    if (!std::holds_alternative<workloads::Stencil>(workload.family))
      detail::refuse("{} is not a stencil, and cg needs a symmetric pattern", workload.name);
    const Fixture<T> fixture(workload.name, graded(positive_definite(workloads::build<T>(workload)), 0.5F),
                             memory);
    Solver<T> solver(fixture.view(), {.backend = backend});
    constexpr int few = 10;  // Later, rounding takes any two CGs apart.
    fixture.timed_solve(solver, fixture.b(), fixture.x(), fixed_count(Method::cg, few));
    const double difference =
        fixture.checked_difference("cg", fixture.solution(), run_cg(fixture.loop(few), memory));
    const int count = iterations_that_run(fixture, solver, Method::cg, fixture.is_small() ? 1000 : 300);
    const double ours = iteration_seconds(fixture, solver, fixed_count(Method::cg, count));
    const double baseline = run_cg(fixture.loop(100), memory).seconds_per_iteration;
    return {workload.name,
            solver.setup().plan,
            {{"iterations", static_cast<double>(count)},
             {"baseline_us", microseconds * baseline},
             {"ours_us", microseconds * ours},
             {"over_baseline", baseline / ours, true},
             {"difference", difference}}};
  }
};

template <class Benchmark>
MethodResult run_typed(const Workload& workload, Backend backend, Card& card) {
  return detail::with_scalar(workload.scalar, [&]<class T>(T /*scalar*/) {
    return Benchmark::template run<T>(workload, backend, card.memory());
  });
}

}  // namespace

MethodResult time_gmres(const std::filesystem::path& file, Backend backend, Card& card) {
  const Fixture<double> fixture(file.stem().string(), read_matrix<double>(file), card.memory());
  Solver<double> solver(fixture.view(), {.backend = backend});
  constexpr int few = 2 * gmres_restart;
  constexpr int count = 10 * gmres_restart;
  const double ours = iteration_seconds(fixture, solver, fixed_count(Method::gmres, count));
  fixture.timed_solve(solver, fixture.b(), fixture.x(), fixed_count(Method::gmres, few));
  double difference = 0;
  const auto baseline = [&](GramSchmidt kind) {
    const auto x = run_gmres(fixture.loop(few), kind, card.memory()).x;
    difference =
        std::max(difference, relative_distance(fixture.solution(), x.data(), x.size(), card.memory()));
    return run_gmres(fixture.loop(count), kind, card.memory()).seconds_per_iteration;
  };
  const double modified = baseline(GramSchmidt::modified);
  const double twice = baseline(GramSchmidt::twice);
  const double once = baseline(GramSchmidt::once);
  if (!(difference <= 1e-8)) fixture.fail(fmt::format("gmres is {:.2g} from a baseline", difference));
  return {file.stem().string(),
          solver.setup().plan,
          {{"modified_us", microseconds * modified},
           {"twice_us", microseconds * twice},
           {"once_us", microseconds * once},
           {"ours_us", microseconds * ours},
           {"over_stable", std::min(modified, twice) / ours, true},
           {"over_once", once / ours, true},
           {"difference", difference}}};
}

std::span<const MethodBenchmark> method_benchmarks() {
  static const std::vector<MethodBenchmark> all{
      {"many",
       "Landweber with 16 right-hand sides, for each of them, beside a cusparseSpMM loop and single solves",
       {"wide-large", "tall", "mri", "ct", "helmholtz", "powerlaw"},
       run_typed<Many>},
      {"lsmr",
       "An iteration of LSMR beside one of Landweber, on graded values",
       {"standard"},
       run_typed<Lsmr>},
      {"cg",
       "An iteration of CG on a positive definite stencil, beside a graph of cuSPARSE and cuBLAS",
       {"grid2d", "helmholtz"},
       run_typed<Cg>},
      {"tv", "An iteration with total variation, beside a plain one", {"ct", "mri"}, time_total_variation},
      {"real", "An iteration on a real, positive x, beside a plain one", {"wide"}, time_real_x},
      {"subsets",
       "A pass of SART and of OSEM over 16 subsets, beside a plain iteration",
       {"ct"},
       time_subsets}};
  return all;
}

}  // namespace warpsolve::bench
