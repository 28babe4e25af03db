// Runs the work of kernels/core/iteration.hpp on a GPU: inside a persistent kernel, or replayed as a graph.
#pragma once

#include <variant>

#include "kernels/core/iteration.hpp"
#include "kernels/cuda/inner_products.hpp"
#include "kernels/cuda/matrix.hpp"
#include "kernels/cuda/passes.cuh"
#include "kernels/cuda/recording.hpp"
#include "kernels/cuda/resident/kernel.cuh"
#include "kernels/cuda/resident/square_kernel.cuh"

namespace warpsolve::detail::cuda {

template <class T>
class Executor {
 public:
  using Value = T;
  using Recording = cuda::Recording;

  explicit Executor(Matrix<T>& matrix) : matrix_(matrix), reduction_(context().reduction()) {}

  /// With a recording for each system, iterations that can be are replayed as graphs.
  template <class Iteration>
  void iterate(std::span<const Iteration> systems, std::int64_t count, Pace pace,
               std::span<Recording* const> recordings = {}) {
    const DeviceScope scope(context().gpu().index);
    if (count == 0) return;
    if (pace.shared && systems.size() > 1) {
      for (; count > 0; --count) queue(systems, context().stream());
      return;
    }
    for (std::size_t k = 0; k < systems.size(); ++k) {
      const std::span one = systems.subspan(k, 1);
      if (iterate_on_chip(systems[k], static_cast<int>(count))) continue;
      if (!recordings.empty() && can_capture(one)) {
        recordings[k]->replay(count, pace.seconds_each, context().stream(),
                              [this, &one](cudaStream_t on, int length) { queue_run(one, length, on); });
      } else {
        for (std::int64_t left = count; left > 0; --left) queue(one, context().stream());
      }
    }
  }

  template <class Iteration>
  void run(std::span<const Iteration> systems, bool shared) {
    const DeviceScope scope(context().gpu().index);
    const std::size_t width = shared ? systems.size() : 1;
    for (std::size_t first = 0; first < systems.size(); first += width)
      queue(systems.subspan(first, width), context().stream());
  }

  template <class Pass>
  void each(std::int64_t count, const Pass& pass) {
    const DeviceScope scope(context().gpu().index);
    launch(each_kernel<Pass>, striding(each_kernel<Pass>, count), context().stream(), count, pass,
           reduction_);
  }

 private:
  [[nodiscard]] Context& context() const { return matrix_.context(); }

  template <class Iteration>
  [[nodiscard]] bool can_capture(std::span<const Iteration> systems) const {
    bool can = matrix_.facts().capturable;
    const auto visit = [&]<class Work>([[maybe_unused]] const Place<Work>& works) {
      if constexpr (std::is_same_v<Work, Apply<T>>) can = can && works[0]->op->facts().capturable;
    };
    for_each_place(addresses_of(systems), visit);
    return can;
  }

  template <class First, class... Rest>
  bool iterate_on_chip([[maybe_unused]] const std::tuple<First, Rest...>& iteration,
                       [[maybe_unused]] int count) {
    const ResidentMatrix<T> resident = matrix_.resident();
    [[maybe_unused]] const auto* bitmap = std::get_if<ResidentBitmap<T>>(&resident);
    [[maybe_unused]] const auto* rows = std::get_if<ResidentCsr<T>>(&resident);
    [[maybe_unused]] cudaStream_t on = context().stream();
    if constexpr (sizeof...(Rest) == 0 && IsSweep<First>) {
      const First& sweep = std::get<0>(iteration);
      if (bitmap)
        launch_resident<BitmapBlock<T>>(sweep, *bitmap, matrix_.reports(bitmap->blocks()), count, on);
      if (rows) launch_resident<RowsBlock<T>>(sweep, *rows, matrix_.reports(rows->blocks()), count, on);
      return bitmap || rows;
    } else if constexpr (fits_square_kernel<First, Rest...>) {
      if (!rows || !applies_only(iteration, matrix_)) return false;
      launch_square(iteration, *rows, matrix_.reports(rows->blocks()), count, on);
      return true;
    } else {
      return false;
    }
  }

  template <class Iteration>
  void queue(std::span<const Iteration> systems, cudaStream_t on) {
    const auto visit = [&](const auto& works) { this->perform(works, on); };
    for_each_place(addresses_of(systems), visit);
  }

  template <class First, class... Rest>
  void queue_run(std::span<const std::tuple<First, Rest...>> one, int count, cudaStream_t on) {
    if constexpr (sizeof...(Rest) == 0 && IsSweep<First>) {
      if constexpr (!HasBetween<First>) {
        if (count > 1) return queue_overlapped(std::get<0>(one[0]), count, on);
      }
    }
    for (int k = 0; k < count; ++k) queue(one, on);
  }

  /// See Overlap.
  template <class Sweep>
  void queue_overlapped(const Sweep& sweep, int count, cudaStream_t on) {
    static_assert(sizeof(typename Sweep::State) <= most_draft_bytes);
    if (!aside_) aside_ = make_stream(cudaStreamNonBlocking);
    const RowOperation<T> operation = sweep.operation();
    int blocks = 0;
    for (int k = 0; k < count; ++k) {
      if (k > 0) {
        order_streams(on, aside_.get());
        launch(conclusion_kernel<Sweep>, {}, aside_.get(), sweep, reduction_, blocks, reduction_.draft);
      }
      Gradient<T> gradient;
      matrix_.products({&operation, 1}, {&gradient, 1}, on);
      if (k > 0) order_streams(aside_.get(), on);
      blocks = queue_columns(sweep, gradient, {reduction_.draft, k > 0, k + 1 < count}, on);
    }
  }

  template <class Sweep>
  int queue_columns(const Sweep& sweep, const Gradient<T>& gradient, Overlap overlap, cudaStream_t on) {
    return launch_columns(sweep, gradient.product, {gradient.squares, gradient.square_count}, reduction_,
                          overlap, on);
  }

  void perform(const Place<Apply<T>>& applies, cudaStream_t on) { multiply_all(applies, on); }

  void perform(const Place<InnerProducts<T>>& systems, cudaStream_t on) {
    for (const InnerProducts<T>* products : systems) queue_inner_products(*products, on);
  }

  template <IsSweep Sweep>
  void perform(const Place<Sweep>& sweeps, cudaStream_t on) {
    PerSystem<RowOperation<T>> operations;
    for (const Sweep* sweep : sweeps) operations.push_back(sweep->operation());
    std::array<Gradient<T>, most_systems> gradients;
    matrix_of(*sweeps[0], matrix_).products(operations.span(), std::span(gradients).first(sweeps.size()), on);
    for (std::size_t k = 0; k < sweeps.size(); ++k) queue_columns(*sweeps[k], gradients[k], {}, on);
  }

  template <class Method, class Name>
  void perform(const Place<Phase<Method, Name>>& phases, cudaStream_t on) {
    using Work = Phase<Method, Name>;
    for (const Work* phase : phases) {
      if constexpr (SumsRows<Name>) {
        if (Ranks& ranks = context().ranks(); ranks.split) {
          double* const sums = context().rank_sums();
          launch_phase(FirstHalf<Work>{*phase, sums}, on);
          ranks.sum_queued(sums, std::tuple_size_v<typename Work::Totals>, false, on);
          launch_phase(SecondHalf<Work>{{phase->method, 1}, sums}, on);
          continue;
        }
      }
      if (phase->count > 0 || HasSums<Name>) launch_phase(*phase, on);
    }
  }

  template <class Work>
  void launch_phase(const Work& phase, cudaStream_t on) {
    launch(phase_kernel<Work>, chained(striding(phase_kernel<Work>, phase.count)), on, phase, reduction_);
  }

  Matrix<T>& matrix_;
  Reduction reduction_;
  OwnedStream aside_;  ///< For a branch of a graph.
};

}  // namespace warpsolve::detail::cuda
