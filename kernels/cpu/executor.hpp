// Runs the verbs of kernels/core/executor.hpp on the host's threads.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/core/errors.hpp"
#include "kernels/core/lanes.hpp"
#include "kernels/cpu/columns.hpp"
#include "kernels/cpu/matrix.hpp"

namespace warpsolve::detail::cpu {

template <class T>
class Executor : public Matrix<T> {
 public:
  using Value = T;
  template <class U>
  using Buffer = Array<U>;
  static constexpr Memory memory = Memory::host;

  using Matrix<T>::Matrix;

  template <class U>
  Buffer<U> allocate(std::int64_t count) {
    return Buffer<U>(count, U{});
  }
  static void copy(void* to, const void* from, std::size_t bytes) {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  static void clear(void* to, std::size_t bytes) {
    if (bytes > 0) std::memset(to, 0, bytes);
  }
  static void wait() {}
  static bool on_callers_stream() { return false; }
  static void check_memory(const void* /*data*/, Memory given, const char* name) {
    if (given == Memory::device) {
      refuse("{} is in device memory, but this solver runs on the CPU: make it with the cuda back end", name);
    }
  }

  template <class Iteration>
  void iterate(std::span<const Iteration> lanes, std::int64_t count, bool together) {
    const auto running = [](const Iteration& lane) { return !state_of(lane)->done; };
    const std::size_t width = together ? lanes.size() : 1;
    for (std::size_t first = 0; first < lanes.size(); first += width) {
      const auto group = lanes.subspan(first, width);
      for (std::int64_t k = 0; k < count && std::any_of(group.begin(), group.end(), running); ++k)
        for_each_place(group, running, [&](auto works) { this->perform(works); });
    }
  }

  template <class Iteration>
  void run(std::span<const Iteration> lanes, bool together) {
    iterate(lanes, 1, together);
  }

  template <class Pass>
  void each(std::int64_t count, const Pass& pass) {
    using Totals = Pass::Totals;
    [[maybe_unused]] const auto sums = reduce<Totals>(
        count, [pass](std::int64_t i, Totals& totals) WARPSOLVE_INLINE { pass.element(i, totals); });
    if constexpr (HasSums<Pass>) pass.then(sums);
  }

 private:
  static constexpr std::int64_t most_tasks = 64;
  // A smaller task costs less than handing it to another thread.
  static constexpr std::int64_t elements_per_task = 1 << 12;

  void perform(std::span<const Multiply<T>> lanes) { this->multiply(lanes); }

  template <IsStep Step>
  void perform(std::span<const Step> lanes) {
    PerLane<RowOperation<T>> operations;
    for (const Step& step : lanes) operations.push_back(step.operation());
    std::array<Gradient<T>, most_lanes> gradients;
    this->products(operations.span(), std::span(gradients).first(lanes.size()));
    for (std::size_t k = 0; k < lanes.size(); ++k) {
      const Step& step = lanes[k];
      const auto [g, t_squared] = gradients[k];
      run_between(step, *step.state, t_squared);
      step.then(*step.state, t_squared,
                reduce<typename Step::Totals>(this->facts().cols, column_visitor(step, g)));
      run_record(*step.state);
    }
  }

  template <class Method, class Name>
  void perform(std::span<const Stage<Method, Name>> lanes) {
    using Totals = Name::Totals;
    for (const auto& stage : lanes) {
      [[maybe_unused]] auto sums =
          reduce<Totals>(stage.count, [stage, state = *stage.state()](std::int64_t i, Totals& totals)
                                          WARPSOLVE_INLINE { stage.element(state, i, totals); });
      if constexpr (SumsRows<Name>) this->facts().ranks->sum_queued(sums.data(), sums.size(), false, nullptr);
      if constexpr (HasSums<Name>) {
        stage.then(*stage.state(), sums);
        run_record(*stage.state());
      }
    }
  }

  /// Adds up what visit(i, sums) does over [0, count), in an order that depends on `count` alone.
  template <class Totals, class Visit>
  Totals reduce(std::int64_t count, const Visit& visit) {
    const auto tasks = static_cast<int>(std::clamp<std::int64_t>(count / elements_per_task, 1, most_tasks));
    std::array<Totals, most_tasks> parts;
    this->pool().run(tasks, [&](int task) {
      parts[task] = sum_over<Totals>(count * task / tasks, count * (task + 1) / tasks, this->simd(), visit);
    });
    Totals totals{};
    for (int task = 0; task < tasks; ++task) {
      for (int k = 0; k < std::ssize(totals); ++k) totals[k] += parts[task][k];
    }
    return totals;
  }
};

}  // namespace warpsolve::detail::cpu
