// Runs the work of kernels/core/iteration.hpp on the host's threads.
#pragma once

#include <algorithm>

#include "kernels/core/iteration.hpp"
#include "kernels/cpu/columns.hpp"
#include "kernels/cpu/inner_products.hpp"
#include "kernels/cpu/matrix.hpp"

namespace warpsolve::detail::cpu {

template <class T>
class Executor {
 public:
  using Value = T;
  /// What an executor keeps of one system's iteration between calls: here, nothing.
  struct Recording {};

  explicit Executor(Matrix<T>& matrix) : matrix_(matrix) {}

  template <class Iteration>
  void iterate(std::span<const Iteration> systems, std::int64_t count, Pace pace,
               std::span<Recording* const> /*recordings*/ = {}) {
    const std::size_t width = pace.shared ? systems.size() : 1;
    for (std::size_t first = 0; first < systems.size(); first += width) {
      const Place<Iteration> in_step = addresses_of(systems.subspan(first, width));
      bool worked = true;
      const auto visit = [&]<class Work>(const Place<Work>& works) {
        Place<Work> running;
        for (const Work* work : works) {
          if (!is_idle(*work)) running.push_back(work);
        }
        if (running.empty()) return;
        worked = true;
        this->perform(running);
      };
      for (std::int64_t k = 0; k < count && std::exchange(worked, false); ++k) for_each_place(in_step, visit);
    }
  }

  template <class Iteration>
  void run(std::span<const Iteration> systems, bool shared) {
    iterate(systems, 1, {shared});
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

  [[nodiscard]] Context& context() const { return matrix_.context(); }

  static bool is_idle(const Apply<T>& apply) { return *apply.product.done; }
  static bool is_idle(const InnerProducts<T>& products) { return *products.done; }
  static bool is_idle(const IsSweep auto& sweep) { return sweep.state->done; }
  template <class Method, class Name>
  static bool is_idle(const Phase<Method, Name>& phase) {
    return phase.is_idle(*phase.state());
  }

  void perform(const Place<Apply<T>>& applies) { multiply_all(applies, nullptr); }

  void perform(const Place<InnerProducts<T>>& systems) {
    for (const InnerProducts<T>* products : systems) form_inner_products(*products, context());
  }

  template <IsSweep Sweep>
  void perform(const Place<Sweep>& sweeps) {
    PerSystem<RowOperation<T>> operations;
    for (const Sweep* sweep : sweeps) operations.push_back(sweep->operation());
    std::array<Gradient<T>, most_systems> gradients;
    matrix_of(*sweeps[0], matrix_).products(operations.span(), std::span(gradients).first(sweeps.size()));
    for (std::size_t k = 0; k < sweeps.size(); ++k) {
      const Sweep& sweep = *sweeps[k];
      const auto [g, t_squared] = gradients[k];
      run_between(sweep, *sweep.state, t_squared);
      [[maybe_unused]] const auto sums =
          reduce<typename Sweep::Totals>(matrix_.facts().cols, column_visitor(sweep, g));
      if constexpr (HasSums<Sweep>) sweep.then(*sweep.state, t_squared, sums);
      run_record(*sweep.state);
    }
  }

  template <class Method, class Name>
  void perform(const Place<Phase<Method, Name>>& phases) {
    using Totals = Name::Totals;
    for (const auto* each : phases) {
      const auto& phase = *each;
      [[maybe_unused]] auto sums =
          reduce<Totals>(phase.count, [phase, state = *phase.state()](std::int64_t i, Totals& totals)
                                          WARPSOLVE_INLINE { phase.element(state, i, totals); });
      if constexpr (SumsRows<Name>) context().ranks().sum_queued(sums.data(), sums.size(), false, nullptr);
      if constexpr (HasSums<Name>) {
        phase.then(*phase.state(), sums);
        run_record(*phase.state());
      }
    }
  }

  /// Adds up what visit(i, sums) does over [0, count), in an order that depends on `count` alone.
  template <class Totals, class Visit>
  Totals reduce(std::int64_t count, const Visit& visit) {
    const auto tasks = static_cast<int>(std::clamp<std::int64_t>(count / elements_per_task, 1, most_tasks));
    std::array<Totals, most_tasks> parts;
    context().pool().run(tasks, [&](int task) {
      parts[task] =
          sum_over<Totals>(count * task / tasks, count * (task + 1) / tasks, context().simd(), visit);
    });
    Totals totals{};
    for (int task = 0; task < tasks; ++task) {
      for (int k = 0; k < std::ssize(totals); ++k) totals[k] += parts[task][k];
    }
    return totals;
  }

  Matrix<T>& matrix_;
};

}  // namespace warpsolve::detail::cpu
