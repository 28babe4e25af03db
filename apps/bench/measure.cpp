#include "apps/bench/measure.hpp"

#include "apps/bench/fixture.hpp"
#include "apps/bench/median.hpp"
#include "kernels/core/with_scalar.hpp"
#include "solver/driver/factory.hpp"

namespace warpsolve::bench {
namespace {

using detail::cuda::Allocator;

template <class T>
class Contest {
  using Native = detail::NativeOf<T>;

 public:
  Contest(const workloads::Workload& workload, Allocator& memory)
      : workload_(workload),
        memory_(memory),
        fixture_(workload.name, workloads::build<T>(workload), memory),
        step_(safe_step(Solver(fixture_.view(), {.backend = Backend::cuda}).matrix_norm())) {}

  WorkloadResult run(const std::vector<std::string>& contenders, double bandwidth) {
    const Loop<Native> loop = fixture_.loop(baseline_iterations(), step_);
    literal_ = run_literal(loop, memory_);
    const LoopResult<Native> tuned = run_tuned(loop, memory_);
    fixture_.checked_difference("the tuned loop", tuned.x.data(), literal_);

    const double rows = loop.a.rows;
    const double cols = loop.a.cols;
    const double nnz = loop.a.nnz;
    constexpr double size = sizeof(T);
    WorkloadResult result{
        .name = workload_.name,
        .scalar = scalar_type_of<T>,
        .rows = loop.a.rows,
        .cols = loop.a.cols,
        .nnz = loop.a.nnz,
        .csr_bytes = nnz * (size + 4) + 4 * rows,
        .literal = literal_.seconds_per_iteration,
        .tuned = tuned.seconds_per_iteration,
        .tuned_choices = tuned.choices,
        .csr_twice = (2 * nnz * (size + 4) + 4 * (rows + cols) + (3 * rows + 5 * cols) * size) / bandwidth,
        .values_once = (nnz + rows + 4 * cols) * size / bandwidth};
    for (const std::string& name : contenders) {
      try {
        result.contenders.push_back(run_contender(name));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::invalid_input) throw;
        result.contenders.push_back({name, error.what()});
      }
    }
    return result;
  }

 private:
  [[nodiscard]] int baseline_iterations() const { return fixture_.is_small() ? 100 : 10; }

  [[nodiscard]] Solver<T> prepare(const std::string& name) const {
    SolverOptions options{.backend = Backend::cuda, .deterministic = name == "deterministic"};
    if (name == "auto") options.backend = Backend::automatic;
    if (name == "cusparse") options.backend = Backend::cusparse;
    const bool names_layout = !options.deterministic && name != to_string(options.backend);
    return detail::SolverAccess::make(fixture_.view(), options, {.layout = names_layout ? name : ""});
  }

  ContenderResult run_contender(const std::string& name) {
    // A process's first set-up also loads the kernels, which is left out.
    ContenderResult result{.name = name};
    const double setup_seconds = median_of(3, [&] { return prepare(name).setup().seconds; });
    Solver<T> solver = prepare(name);
    result.setup = solver.setup();
    result.setup.seconds = setup_seconds;
    const auto solve = [&](int iterations, std::optional<double> beta) {
      return fixture_.timed_solve(solver, fixture_.b(), fixture_.x(), landweber(iterations, step_, beta));
    };
    solve(baseline_iterations(), momentum);
    result.difference = fixture_.checked_difference(name, fixture_.solution(), literal_);

    const int count = fixture_.is_small() ? 4000 : 100;
    result.iteration = median_of(5, [&] { return solve(count, momentum); }) / count;
    result.nesterov_iteration = solve(count, std::nullopt) / count;
    if (fixture_.is_small()) {
      const std::vector<T> b = workloads::right_hand_side<T>(solver.rows());
      std::vector<T> x(solver.cols());
      result.whole_solve =
          median_of(21, [&] { return fixture_.timed_solve(solver, b, x, landweber(100, step_)); });
    }
    return result;
  }

  const workloads::Workload& workload_;
  Allocator& memory_;
  Fixture<T> fixture_;
  double step_;
  LoopResult<Native> literal_;
};

}  // namespace

Results measure(const std::vector<workloads::Workload>& workloads, const std::vector<std::string>& contenders,
                const std::function<void(const Results&)>& on_progress) {
  Card card;
  Results results{card.name(), read_bandwidth(card.memory())};
  for (const workloads::Workload& workload : workloads) {
    results.workloads.push_back(detail::with_scalar(workload.scalar, [&]<class T>(T /*scalar*/) {
      return Contest<T>(workload, card.memory()).run(contenders, results.read_bandwidth);
    }));
    on_progress(results);
  }
  return results;
}

}  // namespace warpsolve::bench
