#include "apps/bench/measure.hpp"

#include <fmt/core.h>

#include <cmath>
#include <warpsolve/warpsolve.hpp>

#include "apps/bench/baselines.hpp"
#include "apps/bench/median.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/cuda/blocks.hpp"
#include "solver/engines/factory.hpp"
#include "solver/stopwatch.hpp"

namespace warpsolve::bench {
namespace {

using detail::cuda::Allocator;

template <class T>
class Contest {
  using Native = detail::NativeOf<T>;

 public:
  Contest(const workloads::Workload& workload, Allocator& memory) : workload_(workload), memory_(memory) {
    const CsrMatrix<T> a = workloads::build<T>(workload);
    if (a.nnz() == 0 || a.nnz() > detail::cuda::default_block_entries) {
      detail::refuse("{} has {} entries; the baselines take from 1 to {}", workload.name, a.nnz(),
                     detail::cuda::default_block_entries);
    }
    csr_ = detail::cuda::load_rows<Native>(csr_view(a).arrays(), {0, a.rows, 0, a.nnz()}, memory);
    host_b_ = workloads::right_hand_side<T>(a.rows);
    b_ = memory.upload(host_b_);
    x_ = memory.zeroed<T>(a.cols);
    memory.wait();
    const double norm = Solver(view(), {.backend = Backend::cuda}).matrix_norm();
    step_ = 1 / (1.05 * norm * norm);
  }

  WorkloadResult run(const std::vector<std::string>& contenders, double bandwidth) {
    const Loop<Native> loop{*csr_, reinterpret_cast<const Native*>(b_.data()), step_, baseline_iterations()};
    const LoopResult<Native> literal = run_literal(loop, memory_);
    const LoopResult<Native> tuned = run_tuned(loop, memory_);
    reference_ = literal.x;
    (void)checked_difference("the tuned baseline", tuned.x);

    const double rows = csr_->rows;
    const double cols = csr_->cols;
    const double nnz = csr_->nnz;
    constexpr double size = sizeof(T);
    WorkloadResult result{
        .name = workload_.name,
        .scalar = scalar_type_of<T>,
        .rows = csr_->rows,
        .cols = csr_->cols,
        .nnz = csr_->nnz,
        .csr_bytes = nnz * (size + 4) + 4 * rows,
        .literal = literal.seconds_per_iteration,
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
  [[nodiscard]] bool is_small() const { return csr_->nnz < 10000000; }
  [[nodiscard]] int baseline_iterations() const { return is_small() ? 100 : 10; }

  [[nodiscard]] CsrView<T> view() const {
    const auto nnz = static_cast<std::size_t>(csr_->nnz);
    return csr_view(csr_->rows, csr_->cols, DeviceSpan(csr_->offsets, csr_->rows + 1),
                    DeviceSpan(csr_->columns, nnz),
                    DeviceSpan(reinterpret_cast<const T*>(csr_->values), nnz));
  }

  [[nodiscard]] Solver<T> prepare(const std::string& name) const {
    SolverOptions options{.backend = Backend::cuda, .deterministic = name == "deterministic"};
    if (name == "auto") options.backend = Backend::automatic;
    if (name == "cusparse") options.backend = Backend::cusparse;
    const bool names_layout = !options.deterministic && name != to_string(options.backend);
    return detail::SolverAccess::make(view(), options, {.layout = names_layout ? name : ""});
  }

  ContenderResult run_contender(const std::string& name) {
    // A process's first set-up also loads the kernels, which is left out.
    ContenderResult result{.name = name};
    const double setup_seconds = median_of(3, [&] { return prepare(name).setup().seconds; });
    Solver<T> solver = prepare(name);
    result.setup = solver.setup();
    result.setup.seconds = setup_seconds;
    const DeviceSpan<const T> b(b_.data(), b_.size());
    const DeviceSpan<T> x(x_.data(), x_.size());
    timed_solve(solver, b, x, baseline_iterations(), momentum);
    result.difference =
        checked_difference(name, memory_.download(reinterpret_cast<const Native*>(x_.data()), x_.size()));

    // Whole solves by the wall clock, so that starting, looking and confirming all count against us.
    const int count = is_small() ? 4000 : 100;
    result.iteration = median_of(5, [&] { return timed_solve(solver, b, x, count, momentum); }) / count;
    result.nesterov_iteration = timed_solve(solver, b, x, count, std::nullopt) / count;
    if (is_small()) {
      std::vector<T> host_x(x.size());
      result.whole_solve = median_of(21, [&] { return timed_solve(solver, host_b_, host_x, 100, momentum); });
    }
    return result;
  }

  /// A fixed count computes the stop test's norms and ignores them, so no iteration is skipped.
  double timed_solve(Solver<T>& solver, const auto& b, auto& x, int iterations,
                     std::optional<double> beta) const {
    const detail::Stopwatch clock;
    const Summary summary =
        solver.solve(b, x, {.tolerance = 0, .iterations = iterations, .step = step_, .momentum = beta});
    const double seconds = clock.seconds();
    if (summary.status != Status::completed || summary.iterations != iterations) {
      throw Error(ErrorKind::device, fmt::format("{}: {} stopped after {} of {} iterations", workload_.name,
                                                 solver.setup().plan, summary.iterations, iterations));
    }
    return seconds;
  }

  [[nodiscard]] double checked_difference(const std::string& name, const std::vector<Native>& x) const {
    double apart = 0;
    double size = 0;
    for (std::size_t j = 0; j < x.size(); ++j) {
      apart += detail::squared_magnitude(x[j] - reference_[j]);
      size += detail::squared_magnitude(reference_[j]);
    }
    const double difference = std::sqrt(apart / size);
    if (!(difference <= 1000 * detail::epsilon<T>)) {
      throw Error(ErrorKind::device,
                  fmt::format("{}: {} is {:.2g} from the literal loop", workload_.name, name, difference));
    }
    return difference;
  }

  const workloads::Workload& workload_;
  Allocator& memory_;
  detail::cuda::SharedCsr<Native> csr_;
  std::vector<T> host_b_;
  detail::cuda::Buffer<T> b_;
  detail::cuda::Buffer<T> x_;
  double step_ = 0;
  std::vector<Native> reference_;
};

template <class T>
WorkloadResult run_contest(const workloads::Workload& workload, const std::vector<std::string>& contenders,
                           double bandwidth, Allocator& memory) {
  return Contest<T>(workload, memory).run(contenders, bandwidth);
}

}  // namespace

Results measure(const std::vector<workloads::Workload>& workloads, const std::vector<std::string>& contenders,
                const std::function<void(const Results&)>& on_progress) {
  const Devices devices = find_devices();
  if (devices.gpus.empty()) detail::refuse("{}. warpsolve-bench-cpu benchmarks the CPU", devices.why_no_gpu);
  const detail::cuda::DeviceScope scope(devices.gpus[0].index);
  const auto stream = detail::cuda::make_stream();
  Allocator memory(stream.get());
  Results results{devices.gpus[0].name, read_bandwidth(memory)};
  // In ScalarType's order.
  constexpr std::array contests{run_contest<float>, run_contest<double>, run_contest<std::complex<float>>,
                                run_contest<std::complex<double>>};
  for (const workloads::Workload& workload : workloads) {
    results.workloads.push_back(contests[static_cast<std::size_t>(workload.scalar)](
        workload, contenders, results.read_bandwidth, memory));
    on_progress(results);
  }
  return results;
}

}  // namespace warpsolve::bench
