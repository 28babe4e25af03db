// One system's iteration as CUDA graphs. They freeze its pointers, so whoever holds a Recording replaces it
// when an operand changes.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>

#include "kernels/cuda/runtime.hpp"
#include "kernels/plan/graph_length.hpp"

namespace warpsolve::detail::cuda {

class Recording {
 public:
  using Queue = std::function<void(cudaStream_t, int iterations)>;

  /// Queues `count` iterations. `queue` puts some on the stream that it is given.
  void replay(std::int64_t count, double seconds_each, cudaStream_t stream, const Queue& queue) {
    for (const int length = graph_length(seconds_each); length > 1 && count >= length; count -= length)
      launch(length, stream, queue);
    for (; count > 0 && unrecorded_ < most_unrecorded; --count, ++unrecorded_) queue(stream, 1);
    for (; count > 0; --count) launch(1, stream, queue);
  }

 private:
  // A solve that ends within so many would not repay a capture.
  static constexpr int most_unrecorded = 8;

  void launch(int length, cudaStream_t stream, const Queue& queue) {
    Graph& graph = graphs_.at(std::countr_zero(static_cast<unsigned>(length)));
    if (!graph) graph = capture_graph([&](cudaStream_t on) { queue(on, length); });
    check(cudaGraphLaunch(graph.get(), stream), "launching a graph");
  }

  std::array<Graph, std::bit_width(unsigned{longest_graph})> graphs_;
  int unrecorded_ = 0;
};

}  // namespace warpsolve::detail::cuda
