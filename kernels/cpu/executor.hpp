// Runs the verbs of kernels/core/executor.hpp on the host's threads.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "kernels/core/errors.hpp"
#include "kernels/core/executor.hpp"
#include "kernels/core/sweep.hpp"
#include "kernels/core/thread_pool.hpp"
#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/columns.hpp"
#include "kernels/cpu/layout.hpp"

namespace warpsolve::detail::cpu {

template <class T>
class Executor {
 public:
  using Value = T;
  template <class U>
  using Buffer = Array<U>;
  static constexpr Memory memory = Memory::host;

  Executor(const CsrArrays& matrix, const Settings& settings)
      : simd_(settings.simd),
        pool_(settings.threads),
        layout_(make_layout<T>(matrix, settings, pool_, facts_)),
        g_(facts_.cols) {}

  [[nodiscard]] const ExecutorFacts& facts() const { return facts_; }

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

  template <class Step>
  void sweep(const Step& step, std::int64_t count) {
    typename Step::State& state = *step.state;
    for (; count > 0 && !state.done; --count) {
      const double t_squared = layout_->sweep(row_operation(step), g_.data(), pool_);
      run_between(step, state, t_squared);
      const auto sums =
          reduce<typename Step::Totals>(facts_.cols, [&](std::int64_t first, std::int64_t last) {
            return update_columns(step, g_.data(), first, last, simd_);
          });
      step.then(state, t_squared, sums);
      run_record(step, state);
    }
  }

  template <class Pass>
  void each(std::int64_t count, const Pass& pass) {
    pass.then(reduce<typename Pass::Totals>(count, [&](std::int64_t first, std::int64_t last) {
      const Pass local = pass;  // The copy tells the compiler that stores to the vectors leave it alone.
      typename Pass::Totals totals{};
      for (std::int64_t i = first; i < last; ++i) local.element(i, totals);
      return totals;
    }));
  }

  void forward(const T* x, T* y) { layout_->forward(x, y, pool_); }
  void adjoint(const T* y, T* x) { layout_->adjoint(y, x, pool_); }

 private:
  static constexpr std::int64_t most_tasks = 64;
  // A smaller task costs less than handing it to another thread.
  static constexpr std::int64_t elements_per_task = 1 << 12;

  /// Adds up visit(first, last) over runs of [0, count), in an order that depends on `count` alone.
  template <class Totals, class Visit>
  Totals reduce(std::int64_t count, const Visit& visit) {
    const auto tasks = static_cast<int>(std::clamp<std::int64_t>(count / elements_per_task, 1, most_tasks));
    std::array<Totals, most_tasks> parts;
    pool_.run(tasks,
              [&](int task) { parts[task] = visit(count * task / tasks, count * (task + 1) / tasks); });
    Totals totals{};
    for (int task = 0; task < tasks; ++task) {
      for (std::size_t k = 0; k < totals.size(); ++k) totals[k] += parts[task][k];
    }
    return totals;
  }

  Simd simd_;
  ThreadPool pool_;
  ExecutorFacts facts_;
  std::unique_ptr<Layout<T>> layout_;
  Array<T> g_;
};

}  // namespace warpsolve::detail::cpu
