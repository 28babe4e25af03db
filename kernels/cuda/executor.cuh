// Runs the verbs of kernels/core/executor.hpp on a GPU: inside a resident kernel, or replayed as a graph.
#pragma once

#include <map>
#include <string>
#include <typeindex>
#include <variant>

#include "kernels/core/lanes.hpp"
#include "kernels/cuda/matrix.hpp"
#include "kernels/cuda/passes.cuh"
#include "kernels/cuda/resident/kernel.cuh"
#include "kernels/cuda/resident/square_kernel.cuh"

namespace warpsolve::detail::cuda {

template <class T>
class Executor : public Matrix<T> {
 public:
  using Value = T;
  template <class U>
  using Buffer = cuda::Buffer<U>;
  static constexpr Memory memory = Memory::device;

  template <class Given>
  Executor(const Given& matrix, const Settings& settings)
      : Matrix<T>(matrix, settings),
        block_sums_(this->template allocate<double>(most_pass_sums * most_blocks)),
        rank_sums_(this->template allocate<double>(most_pass_sums)),
        finished_blocks_(this->template allocate<unsigned>(1)) {}

  void replace_values(const CsrArrays& arrays) {
    Matrix<T>::replace_values(arrays);
    graphs_.clear();
    rounds_ = {};  // The new layout's mail is empty, so the count of rounds starts again.
  }

  template <class Iteration>
  void iterate(std::span<const Iteration> lanes, std::int64_t count, bool together) {
    const DeviceScope scope(this->device());
    if (count == 0) return;
    if (together && lanes.size() > 1) {
      for (; count > 0; --count) queue(lanes, this->stream());
      return;
    }
    for (const Iteration& lane : lanes) {
      if (iterate_on_chip(lane, static_cast<int>(count))) continue;
      std::int64_t left = count;
      for (; left >= iterations_per_graph && can_capture(); left -= iterations_per_graph)
        check(cudaGraphLaunch(graph_of(lane), this->stream()), "launching a graph");
      for (; left > 0; --left) queue(std::span(&lane, 1), this->stream());
    }
  }

  template <class Iteration>
  void run(std::span<const Iteration> lanes, bool together) {
    const DeviceScope scope(this->device());
    const std::size_t width = together ? lanes.size() : 1;
    for (std::size_t first = 0; first < lanes.size(); first += width)
      queue(lanes.subspan(first, width), this->stream());
  }

  template <class Pass>
  void each(std::int64_t count, const Pass& pass) {
    const DeviceScope scope(this->device());
    launch(each_kernel<Pass>, striding(each_kernel<Pass>, count), this->stream(), count, pass, reduction());
  }

 private:
  // Enough that the gap between two graphs is lost among them.
  static constexpr int iterations_per_graph = 16;

  struct Recording {
    std::string arguments;  ///< The bytes of the iteration, which the graph has frozen.
    Graph graph;
  };

  [[nodiscard]] Reduction reduction() const { return {block_sums_.data(), finished_blocks_.data()}; }

  /// The user's products, and sums over ranks, may work on the host.
  [[nodiscard]] bool can_capture() const { return !this->facts().matrix_free && !this->facts().ranks->split; }

  Reports reports(int blocks) {
    if (rounds_.data() == nullptr) {
      reports_ = this->template allocate<ReportSpace>(2 * ReportSpace::slots * blocks);
      rounds_ = this->template allocate<unsigned>(blocks);
    }
    return {reports_.data(), rounds_.data()};
  }

  template <class First, class... Rest>
  bool iterate_on_chip(const std::tuple<First, Rest...>& iteration, [[maybe_unused]] int count) {
    const Chip<T> chip = this->chip();
    [[maybe_unused]] const auto* bitmap = std::get_if<BitmapChip<T>>(&chip);
    [[maybe_unused]] const auto* rows = std::get_if<RowsChip<T>>(&chip);
    [[maybe_unused]] const First& first = std::get<0>(iteration);
    if constexpr (IsStep<First> && sizeof...(Rest) == 0) {
      if (bitmap)
        launch_resident<BitmapBlock<T>>(first, *bitmap, reports(bitmap->blocks()), count, this->stream());
      if (rows) launch_resident<RowsBlock<T>>(first, *rows, reports(rows->blocks()), count, this->stream());
      return bitmap || rows;
    } else if constexpr (requires { first.method.square; }) {
      if (rows) launch_square(iteration, *rows, reports(rows->blocks()), count, this->stream());
      return rows;
    } else {
      return false;
    }
  }

  template <class Iteration>
  void queue(std::span<const Iteration> lanes, cudaStream_t on) {
    for_each_place(
        lanes, [](const Iteration&) { return true; }, [&](auto works) { this->perform(works, on); });
  }

  void perform(std::span<const Multiply<T>> lanes, cudaStream_t on) {
    if (lanes.size() == 1) {
      this->multiply(lanes[0], on);
    } else {
      this->multiply(lanes);
    }
  }

  template <IsStep Step>
  void perform(std::span<const Step> lanes, cudaStream_t on) {
    std::array<Gradient<T>, most_lanes> gradients;
    if (lanes.size() == 1) {
      gradients[0] = this->products(lanes[0].operation(), on);
    } else {
      PerLane<RowOperation<T>> operations;
      for (const Step& step : lanes) operations.push_back(step.operation());
      this->products(operations.span(), std::span(gradients).first(lanes.size()));
    }
    for (std::size_t k = 0; k < lanes.size(); ++k) {
      const Gradient<T>& gradient = gradients[k];
      std::visit(
          [&]<class Product>(const Product& product) {
            const auto kernel = column_kernel<Step, Product>;
            launch(kernel, striding(kernel, threads_for(product)), on, lanes[k], product,
                   Squares{gradient.squares, gradient.square_count}, reduction());
          },
          gradient.source);
    }
  }

  template <class Method, class Name>
  void perform(std::span<const Stage<Method, Name>> lanes, cudaStream_t on) {
    using Work = Stage<Method, Name>;
    for (const Work& stage : lanes) {
      if constexpr (SumsRows<Name>) {
        if (Ranks& ranks = *this->facts().ranks; ranks.split) {
          launch_stage(FirstHalf<Work>{stage, rank_sums_.data()}, on);
          ranks.sum_queued(rank_sums_.data(), std::tuple_size_v<typename Work::Totals>, false, on);
          launch_stage(SecondHalf<Work>{{stage.method, 1}, rank_sums_.data()}, on);
          continue;
        }
      }
      if (stage.count > 0 || HasSums<Name>) launch_stage(stage, on);
    }
  }

  template <class Work>
  void launch_stage(const Work& stage, cudaStream_t on) {
    launch(stage_kernel<Work>, striding(stage_kernel<Work>, stage.count), on, stage, reduction());
  }

  template <class Iteration>
  cudaGraphExec_t graph_of(const Iteration& iteration) {
    Recording& recording = graphs_[{state_of(iteration), typeid(Iteration)}];
    const std::string_view arguments(reinterpret_cast<const char*>(&iteration), sizeof iteration);
    if (recording.arguments != arguments) {
      recording = {std::string(arguments), capture_graph([&](cudaStream_t on) {
                     for (int k = 0; k < iterations_per_graph; ++k) queue(std::span(&iteration, 1), on);
                   })};
    }
    return recording.graph.get();
  }

  Buffer<double> block_sums_;
  Buffer<double> rank_sums_;
  Buffer<unsigned> finished_blocks_;
  Buffer<ReportSpace> reports_;
  Buffer<unsigned> rounds_;
  std::map<std::pair<const void*, std::type_index>, Recording> graphs_;
};

}  // namespace warpsolve::detail::cuda
