#include "apps/bench/measure.hpp"

#include "apps/bench/fixture.hpp"
#include "apps/bench/median.hpp"
#include "io/file_reader.hpp"
#include "kernels/core/with_scalar.hpp"
#include "solver/driver/factory.hpp"

namespace warpsolve::bench {
namespace {

using detail::cuda::Allocator;

template <class T>
class Contest {
  using Native = detail::NativeOf<T>;

 public:
  Contest(const std::string& name, const CsrMatrix<T>& a, bool quick, Allocator& memory)
      : name_(name),
        quick_(quick),
        memory_(memory),
        fixture_(name, a, memory),
        step_(safe_step(Solver(fixture_.view(),
                               {.backend = Backend::cuda, .deterministic = true, .expected_iterations = 0})
                            .matrix_norm())) {}

  WorkloadResult run(const std::vector<std::string>& contenders, double bandwidth) {
    const Loop<Native> loop = fixture_.loop(baseline_iterations(), step_);
    tuned_ = run_tuned(loop, memory_);
    const LoopResult<Native>& tuned = tuned_.fastest;
    if (!quick_) {
      literal_ = run_literal(loop, memory_);
      fixture_.checked_difference("the tuned loop", tuned.x.data(), literal_);
    }

    const double rows = loop.a.rows;
    const double cols = loop.a.cols;
    const double nnz = loop.a.nnz;
    constexpr double size = sizeof(T);
    WorkloadResult result{
        .name = name_,
        .scalar = scalar_type_of<T>,
        .rows = loop.a.rows,
        .cols = loop.a.cols,
        .nnz = loop.a.nnz,
        .csr_bytes = nnz * (size + 4) + 4 * rows,
        .literal = literal_.seconds_per_iteration,
        .tuned_csr = tuned_.csr_seconds,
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
    const double setup_seconds = quick_ ? 0 : median_of(3, [&] { return prepare(name).setup().seconds; });
    Solver<T> solver = prepare(name);
    result.setup = solver.setup();
    if (!quick_) result.setup.seconds = setup_seconds;
    const auto solve = [&](int iterations, std::optional<double> beta) {
      return fixture_.timed_solve(solver, fixture_.b(), fixture_.x(), landweber(iterations, step_, beta));
    };
    solve(baseline_iterations(), momentum);
    result.difference =
        fixture_.checked_difference(name, fixture_.solution(), quick_ ? tuned_.fastest : literal_);
    if (quick_) {
      constexpr double solve_seconds = 0.015;
      const int count = std::max(100, static_cast<int>(solve_seconds / tuned_.fastest.seconds_per_iteration));
      result.iteration = median_of(3, [&] { return solve(count, momentum); }) / count;
      return result;
    }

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

  std::string name_;
  bool quick_;
  Allocator& memory_;
  Fixture<T> fixture_;
  double step_;
  LoopResult<Native> literal_;
  TunedLoops<Native> tuned_;
};

/// Returns use(name, matrix).
WorkloadResult with_matrix(const Source& source, const auto& use) {
  if (const auto* workload = std::get_if<workloads::Workload>(&source)) {
    return detail::with_scalar(
        workload->scalar, [&]<class T>(T) { return use(workload->name, workloads::build<T>(*workload)); });
  }
  const auto& path = std::get<std::filesystem::path>(source);
  detail::FileReader file(path, detail::Role::matrix);
  if (file.header().field == detail::Field::complex)
    return use(path.stem().string(), file.read_matrix<std::complex<double>>());
  return use(path.stem().string(), file.read_matrix<double>());
}

}  // namespace

Results measure(const std::vector<Source>& sources, const Contenders& contenders,
                const std::function<void(const Results&)>& on_progress) {
  Card card;
  Results results{card.name(), read_bandwidth(card.memory())};
  for (const Source& source : sources) {
    results.workloads.push_back(
        with_matrix(source, [&]<class T>(const std::string& name, const CsrMatrix<T>& a) {
          return Contest<T>(name, a, contenders.quick, card.memory())
              .run(contenders.names, results.read_bandwidth);
        }));
    on_progress(results);
  }
  return results;
}

}  // namespace warpsolve::bench
