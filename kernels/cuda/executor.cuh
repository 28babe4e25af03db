// Runs the verbs of kernels/core/executor.hpp on a GPU: inside the resident kernel, or replayed as a graph.
#pragma once

#include <map>
#include <variant>

#include "kernels/cuda/matrix.hpp"
#include "kernels/cuda/passes.cuh"
#include "kernels/cuda/resident/kernel.cuh"

namespace warpsolve::detail::cuda {

template <class T>
class Executor : public Matrix<T> {
 public:
  using Value = T;
  template <class U>
  using Buffer = cuda::Buffer<U>;
  static constexpr Memory memory = Memory::device;

  Executor(const CsrArrays& arrays, const Settings& settings)
      : Matrix<T>(arrays, settings),
        block_sums_(this->template allocate<double>(most_pass_sums * most_blocks)),
        finished_blocks_(this->template allocate<unsigned>(1)) {
    const Chip<T> chip = this->chip();
    if (const auto* bitmap = std::get_if<BitmapChip<T>>(&chip)) allocate_reports(bitmap->blocks());
    if (const auto* rows = std::get_if<RowsChip<T>>(&chip)) allocate_reports(rows->blocks());
  }

  /// A step is known by its state, and must come with the same vectors each time: a graph freezes them.
  template <class Step>
  void sweep(const Step& step, std::int64_t count) {
    const DeviceScope scope(this->device());
    if (count == 0 || sweep_on_chip(step, static_cast<int>(count))) return;
    for (; count >= sweeps_per_graph; count -= sweeps_per_graph) {
      check(cudaGraphLaunch(graph_of(step), this->stream()), "launching a graph");
    }
    for (; count > 0; --count) queue_sweep(step, this->stream());
  }

  template <class Pass>
  void each(std::int64_t count, const Pass& pass) {
    const DeviceScope scope(this->device());
    launch(each_kernel<Pass>, striding(each_kernel<Pass>, count), this->stream(), count, pass, reduction());
  }

 private:
  // Enough that the gap between two graphs is lost among them.
  static constexpr int sweeps_per_graph = 16;

  [[nodiscard]] Reduction reduction() const { return {block_sums_.data(), finished_blocks_.data()}; }
  void allocate_reports(int blocks) {
    reports_ = this->template allocate<ReportSpace>(2 * ReportSpace::slots * blocks);
    rounds_ = this->template allocate<unsigned>(blocks);
  }

  template <class Step>
  bool sweep_on_chip(const Step& step, int count) {
    const Chip<T> chip = this->chip();
    const Reports reports{reports_.data(), rounds_.data()};
    if (const auto* bitmap = std::get_if<BitmapChip<T>>(&chip)) {
      launch_resident<BitmapBlock<T>>(step, *bitmap, reports, count, this->stream());
    } else if (const auto* rows = std::get_if<RowsChip<T>>(&chip)) {
      launch_resident<RowsBlock<T>>(step, *rows, reports, count, this->stream());
    } else {
      return false;
    }
    return true;
  }

  template <class Step>
  void queue_sweep(const Step& step, cudaStream_t on) {
    const Gradient<T> gradient = this->products(row_operation(step), on);
    std::visit(
        [&]<class Product>(const Product& product) {
          const auto kernel = column_kernel<Step, Product>;
          launch(kernel, striding(kernel, threads_for(product)), on, step, product,
                 Squares{gradient.squares, gradient.square_count}, reduction());
        },
        gradient.source);
  }

  template <class Step>
  cudaGraphExec_t graph_of(const Step& step) {
    Graph& graph = graphs_[step.state];
    if (!graph) {
      graph = capture_graph([&](cudaStream_t on) {
        for (int k = 0; k < sweeps_per_graph; ++k) queue_sweep(step, on);
      });
    }
    return graph.get();
  }

  Buffer<double> block_sums_;
  Buffer<unsigned> finished_blocks_;
  Buffer<ReportSpace> reports_;
  Buffer<unsigned> rounds_;
  std::map<const void*, Graph> graphs_;
};

}  // namespace warpsolve::detail::cuda
