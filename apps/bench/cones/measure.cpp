#include "apps/bench/cones/measure.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <warpsolve/cones.hpp>

#include "apps/bench/cones/thread_per_cone.hpp"
#include "apps/bench/median.hpp"
#include "apps/bench/span.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/stopwatch.hpp"

namespace warpsolve::bench::cones {
namespace {

namespace cuda = detail::cuda;
using Work = std::function<void()>;

/// Replays a graph of calls, so that the host's pace does not count.
double device_seconds(cudaStream_t stream, const Work& queue) {
  constexpr double ample_seconds = 5e-3;
  const double once = cuda::time_on_device(stream, queue);
  if (once > 10 * ample_seconds) return cuda::time_on_device(stream, queue);
  const int calls = std::clamp(static_cast<int>(ample_seconds / once), 1, 200);
  cuda::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "capturing a graph");
  for (int k = 0; k < calls; ++k) queue();
  cudaGraph_t captured = nullptr;
  cuda::check(cudaStreamEndCapture(stream, &captured), "capturing a graph");
  const cuda::Owned<cudaGraph_t, cudaGraphDestroy> owned(captured);
  cudaGraphExec_t instance = nullptr;
  cuda::check(cudaGraphInstantiate(&instance, captured, 0), "instantiating a graph");
  const cuda::Graph graph(instance);
  const auto replay = [&] { cuda::check(cudaGraphLaunch(instance, stream), "launching a graph"); };
  return median_of(5, [&] { return cuda::time_on_device(stream, replay); }) / calls;
}

double wall_seconds(int repeats, const Work& work) {
  return median_of(repeats, [&] {
    const detail::Stopwatch clock;
    work();
    return clock.seconds();
  });
}

template <class T>
class Contest {
 public:
  Contest(const std::vector<std::int64_t>& sizes, cuda::Allocator& memory)
      : memory_(memory),
        cpu_(sizes),
        gpu_(sizes, {.stream = memory.stream()}),
        starts_(sizes.size() + 1),
        common_size_(std::ranges::min(sizes) == std::ranges::max(sizes) ? sizes[0] : 0) {
    std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);
    x_ = memory.template uninitialised<T>(gpu_.length());
    out_ = memory.template uninitialised<T>(gpu_.length());
    values_ = memory.template uninitialised<T>(gpu_.count());
  }

  Measurement barrier() {
    Measurement result{.cones = gpu_.count(), .barrier = {"barrier", 2.0 * x_.bytes() + values_.bytes()}};
    const std::vector<T> x = interior_point<T>(starts_, 1);
    memory_.copy(x_.data(), x.data(), x_.bytes());
    std::vector<T> values(values_.size());
    std::vector<T> gradient(x.size());
    const int repeats = x.size() < 1000000 ? 201 : 3;
    double total = 0;
    result.cpu_seconds = wall_seconds(repeats, [&] { total = cpu_.barrier(x, {values, gradient}).total; });
    const auto checked_seconds = [&](const char* name, const Work& queue) {
      memory_.clear(out_.data(), out_.bytes());
      memory_.clear(values_.data(), values_.bytes());
      const double seconds = device_seconds(memory_.stream(), queue);
      require_agreement(name, memory_.download(values_.data(), values_.size()), values);
      require_agreement(name, memory_.download(out_.data(), out_.size()), gradient);
      return seconds;
    };

    const auto starts = memory_.upload(starts_);
    const PlainBarrier<T> plain{gpu_.count(), common_size_,   starts.data(),
                                x_.data(),    values_.data(), out_.data()};
    result.thread_per_cone_seconds =
        checked_seconds("thread per cone", [&] { queue_thread_per_cone(plain, memory_.stream()); });

    const auto on_device = memory_.zeroed<BarrierValue>(1);
    const typename Cones<T>::BarrierOutputs outputs{span(values_), span(out_)};
    result.barrier.seconds =
        checked_seconds("the GPU", [&] { gpu_.barrier(span(x_), outputs, span(on_device)); });
    BarrierValue waited;
    result.seconds_with_wait = wall_seconds(repeats, [&] { waited = gpu_.barrier(span(x_), outputs); });
    const double queued = memory_.download(on_device.data(), 1)[0].total;
    require_agreement("the GPU's total", {static_cast<T>(waited.total), static_cast<T>(queued)},
                      std::vector<T>(2, static_cast<T>(total)));
    return result;
  }

  /// After barrier(), which fills x.
  std::vector<Timing> operations() {
    const auto second = memory_.upload(interior_point<T>(starts_, 2));
    const auto scaling = memory_.template uninitialised<T>(x_.size());
    const std::vector<double> steps{1, 0.5, 0.25, 0.125, 0.06, 0.03, 0.02, 0.01};
    const auto numbers = memory_.zeroed<double>(std::ssize(steps));
    const auto total = memory_.zeroed<BarrierValue>(1);
    const DeviceSpan number(numbers.data(), 1);
    const DeviceSpan x = span(x_);
    const DeviceSpan y = span(second);
    const DeviceSpan w = span(scaling);
    const DeviceSpan out = span(out_);

    std::vector<Timing> timings;
    const auto time = [&](const char* name, double vectors, const Work& queue) {
      timings.push_back({name, vectors * x_.bytes(), device_seconds(memory_.stream(), queue)});
    };
    time("barrier, total only", 1, [&] { gpu_.barrier(x, {}, span(total)); });
    time("barrier_along, 8 steps", 2, [&] { gpu_.barrier_along(x, y, steps, span(numbers)); });
    time("hessian_product", 3, [&] { gpu_.hessian_product(x, y, out); });
    time("inverse_hessian_product", 3, [&] { gpu_.inverse_hessian_product(x, y, out); });
    time("nt_scaling", 4, [&] { gpu_.nt_scaling(x, y, w, out); });
    time("scaling_product", 3, [&] { gpu_.scaling_product(w, y, out); });
    time("jordan_product", 3, [&] { gpu_.jordan_product(x, y, out); });
    time("jordan_divide", 3, [&] { gpu_.jordan_divide(x, y, out); });
    gpu_.gradient(y, w);  // It points out of every cone, so no step or projection is trivial.
    time("max_step", 2, [&] { gpu_.max_step(x, w, number); });
    time("margin", 1, [&] { gpu_.margin(x, number); });
    time("project", 2, [&] { gpu_.project(w, out); });
    return timings;
  }

 private:
  static void require_agreement(const char* name, const std::vector<T>& given,
                                const std::vector<T>& expected) {
    double apart = 0;
    double size = 0;
    for (std::size_t i = 0; i < given.size(); ++i) {
      apart += detail::squared_magnitude(given[i] - expected[i]);
      size += detail::squared_magnitude(expected[i]);
    }
    // Loose enough for the plain kernel's sums.
    if (const double difference = std::sqrt(apart / size);
        !(difference <= 10 * std::sqrt(detail::epsilon<T>))) {
      throw Error(ErrorKind::device, fmt::format("{} is {:.2g} from the CPU's result", name, difference));
    }
  }

  cuda::Allocator& memory_;
  Cones<T> cpu_;
  Cones<T> gpu_;
  std::vector<std::int64_t> starts_;
  std::int64_t common_size_;
  detail::Buffer<T> x_;
  detail::Buffer<T> out_;
  detail::Buffer<T> values_;
};

template <class T>
Measurement measure_as(const Case& which, bool all_operations, cuda::Allocator& memory) {
  Contest<T> contest(which.sizes(), memory);
  Measurement result = contest.barrier();
  if (all_operations) result.operations = contest.operations();
  return result;
}

}  // namespace

Measurement measure(const Case& which, bool all_operations, cuda::Allocator& memory) {
  return (which.single ? measure_as<float> : measure_as<double>)(which, all_operations, memory);
}

}  // namespace warpsolve::bench::cones
