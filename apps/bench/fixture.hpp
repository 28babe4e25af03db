// What the GPU benchmarks share: the card, a matrix on it, and solves that are checked and timed.
#pragma once

#include <fmt/format.h>

#include <warpsolve/warpsolve.hpp>

#include "apps/bench/baselines.hpp"
#include "apps/workloads/workloads.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/stopwatch.hpp"
#include "kernels/cuda/blocks.hpp"

namespace warpsolve::bench {

class Card {
 public:
  Card() : gpu_(first_gpu()), scope_(gpu_.index) {}

  [[nodiscard]] const std::string& name() const { return gpu_.name; }
  [[nodiscard]] detail::cuda::Allocator& memory() { return memory_; }

 private:
  using Gpu = decltype(Devices::gpus)::value_type;
  static Gpu first_gpu() {
    const Devices devices = find_devices();
    if (devices.gpus.empty())
      detail::refuse("{}. warpsolve-bench-cpu benchmarks the CPU", devices.why_no_gpu);
    return devices.gpus[0];
  }

  Gpu gpu_;
  detail::cuda::DeviceScope scope_;
  detail::cuda::OwnedStream stream_ = detail::cuda::make_stream();
  detail::cuda::Allocator memory_{gpu_.index, stream_.get()};
  detail::cuda::Contiguous for_baselines_{memory_};
};

/// A matrix on the device, with `count` right-hand sides and solutions that lie end to end.
template <class T>
class Fixture {
 public:
  using Native = detail::NativeOf<T>;

  Fixture(std::string name, const CsrMatrix<T>& a, detail::cuda::Allocator& memory, int count = 1)
      : name_(std::move(name)), memory_(memory) {
    if (a.nnz() == 0 || a.nnz() > detail::default_block_entries) {
      detail::refuse("{} has {} entries; the baselines take from 1 to {}", name_, a.nnz(),
                     detail::default_block_entries);
    }
    csr_ = detail::cuda::load_rows<Native>(csr_view(a).arrays(), {0, a.rows, 0, a.nnz()}, memory);
    // Shifts of one random sequence are as good as independent.
    const auto sequence = memory.upload(workloads::right_hand_side<T>(a.rows + count));
    b_ = memory.uninitialised<Native>(count * a.rows);
    for (int k = 0; k < count; ++k)
      memory.copy(b_.data() + k * a.rows, sequence.data() + k, a.rows * sizeof(T));
    x_ = memory.zeroed<Native>(count * a.cols);
    memory.wait();
  }

  [[nodiscard]] const detail::CsrPointers<Native>& csr() const { return *csr_; }
  [[nodiscard]] bool is_small() const { return csr_->nnz < 10000000; }
  [[nodiscard]] const Native* solution() const { return x_.data(); }
  [[nodiscard]] Loop<Native> loop(int iterations, double step = 0) const {
    return {*csr_, b_.data(), step, iterations};
  }

  [[nodiscard]] CsrView<T> view() const {
    const auto nnz = static_cast<std::size_t>(csr_->nnz);
    return csr_view(csr_->rows, csr_->cols, DeviceSpan(csr_->offsets, csr_->rows + 1),
                    DeviceSpan(csr_->columns, nnz),
                    DeviceSpan(reinterpret_cast<const T*>(csr_->values), nnz));
  }
  [[nodiscard]] DeviceSpan<const T> b(std::size_t count = 1) const {
    return {reinterpret_cast<const T*>(b_.data()), count * csr_->rows};
  }
  [[nodiscard]] DeviceSpan<T> x(std::size_t count = 1) const {
    return {reinterpret_cast<T*>(x_.data()), count * csr_->cols};
  }

  /// By the wall clock, so that starting, looking and confirming all count against us. A fixed count computes
  /// the stop test's norms and ignores them, and every iteration must run.
  double timed_solve(Solver<T>& solver, const auto& b, auto&& x, const SolveOptions& options) const {
    const detail::Stopwatch clock;
    const Summary summary = solver.solve(b, x, options);
    const double seconds = clock.seconds();
    require_all_ran(summary, options);
    return seconds;
  }

  void require_all_ran(const Summary& summary, const SolveOptions& options) const {
    if (summary.status == Status::completed && summary.iterations == options.iterations) return;
    fail(fmt::format("{} stopped after {} of {} iterations", to_string(options.method), summary.iterations,
                     *options.iterations));
  }

  /// The relative distance of `x` from a baseline's iterate, which must be down to rounding.
  double checked_difference(const std::string& contender, const Native* x,
                            const LoopResult<Native>& baseline) const {
    const double difference = relative_distance(x, baseline.x.data(), baseline.x.size(), memory_);
    if (!(difference <= 1000 * detail::epsilon<T>))
      fail(fmt::format("{} is {:.2g} from the baseline", contender, difference));
    return difference;
  }

  [[noreturn]] void fail(const std::string& why) const {
    throw Error(ErrorKind::device, fmt::format("{}: {}", name_, why));
  }

 private:
  std::string name_;
  detail::cuda::Allocator& memory_;
  detail::SharedCsr<Native> csr_;
  detail::Buffer<Native> b_;
  detail::Buffer<Native> x_;
};

inline double safe_step(double matrix_norm) { return 1 / (1.05 * matrix_norm * matrix_norm); }

inline SolveOptions landweber(int iterations, double step, std::optional<double> beta = momentum) {
  return {
      .method = Method::landweber, .tolerance = 0, .iterations = iterations, .step = step, .momentum = beta};
}

}  // namespace warpsolve::bench
