#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

template <class Executor>
class EngineOn final : public Engine {
  using T = Executor::Value;
  using Real = RealOf<T>;
  template <class U>
  using Buffer = Executor::template Buffer<U>;

 public:
  template <class... Arguments>
  explicit EngineOn(Arguments&&... arguments)
      : executor_(std::forward<Arguments>(arguments)...),
        b_(executor_.template allocate<T>(rows())),
        v_(executor_.template allocate<T>(cols())),
        x_(executor_.template allocate<T>(cols())),
        trace_(executor_.template allocate<SquaredNorms>(trace_capacity)),
        scalars_(executor_.template allocate<Scalars>(1)) {
    executor_.wait();
  }

  [[nodiscard]] const ExecutorFacts& facts() const override { return executor_.facts(); }

  void check_memory(const void* data, Memory memory, const char* name) const override {
    executor_.check_memory(data, memory, name);
  }

  void multiply(Operand<const void> in, Operand<void> out, bool adjoint) override {
    const bool read_in_place = usable_in_place(in) && !overlap(in, out);
    const bool write_in_place = usable_in_place(out);
    T* const staged_in = adjoint ? b_.data() : v_.data();
    T* const staged_out = adjoint ? v_.data() : b_.data();
    if (!read_in_place) executor_.copy(staged_in, in.data, in.size * sizeof(T));
    const T* const from = read_in_place ? static_cast<const T*>(in.data) : staged_in;
    T* const to = write_in_place ? static_cast<T*>(out.data) : staged_out;
    if (adjoint) {
      executor_.adjoint(from, to);
    } else {
      executor_.forward(from, to);
    }
    if (!write_in_place) executor_.copy(out.data, staged_out, out.size * sizeof(T));
    const bool only_queued =
        in.memory == Memory::device && out.memory == Memory::device && executor_.on_callers_stream();
    if (!only_queued) executor_.wait();
  }

  Tridiagonal tridiagonalise(Exponents exponents) override {
    const Lanczos<T> process{&scalars().lanczos, nullptr, {v_.data(), x_.data()}, &scalars().tridiagonal};
    const double unit = std::ldexp(1.0, exponents.unit());
    put(process.state, {{matrix_scale(exponents), 0, false}, unit});
    executor_.each(cols(), LanczosStart<T>{process, static_cast<Real>(unit / std::sqrt(cols() + 1))});
    executor_.sweep(process, Tridiagonal::capacity);
    return get(process.result);
  }

  InputNorms load(const void* b, const void* start) override {
    InputNorms* const norms = &scalars().input_norms;
    has_start_ = start != nullptr;
    executor_.copy(b_.data(), b, rows() * sizeof(T));
    executor_.each(rows(), SafeNorm<T>{b_.data(), &norms->rhs});
    if (has_start_) {
      executor_.copy(x_.data(), start, cols() * sizeof(T));
      executor_.each(cols(), SafeNorm<T>{x_.data(), &norms->start});
    }
    const InputNorms found = get(norms);
    return {found.rhs, has_start_ ? found.start : 0};
  }

  void scale_inputs(Exponents exponents) override {
    exponents_ = exponents;
    executor_.each(rows(), Rescale<T>::by(-exponents.rhs, b_.data(), &scalars().loss));
    if (has_start_) {
      executor_.each(cols(), Rescale<T>::by(-exponents.solution(), x_.data(), &scalars().loss));
      executor_.copy(v_.data(), x_.data(), cols() * sizeof(T));
    } else {
      executor_.clear(x_.data(), cols() * sizeof(T));
      executor_.clear(v_.data(), cols() * sizeof(T));
    }
  }

  void iterate(LandweberControl& control, std::int64_t count, std::span<SquaredNorms> trace) override {
    const Landweber<T> step{&scalars().landweber, b_.data(), {v_.data(), x_.data()}, trace_.data()};
    put(step.state, {residual_scalars(), control});
    executor_.sweep(step, count);
    executor_.copy(trace.data(), trace_.data(), trace.size_bytes());
    control = get(&step.state->control);
  }

  Measurement measure() override {
    const Measure<T> step{&scalars().measure, b_.data(), {x_.data()}};
    put(step.state, {residual_scalars(), {}});
    executor_.sweep(step, 1);
    return get(&step.state->norms);
  }

  double store(void* x) override {
    executor_.each(cols(), Rescale<T>::by(exponents_.solution(), x_.data(), &scalars().loss));
    executor_.copy(x, x_.data(), cols() * sizeof(T));
    return get(&scalars().loss);
  }

 private:
  /// Lives with the vectors: the host takes its members' addresses and never reads through them.
  struct Scalars {
    Landweber<T>::State landweber;
    Lanczos<T>::State lanczos;
    Measure<T>::State measure;
    Tridiagonal tridiagonal;
    InputNorms input_norms;
    double loss = 0;
  };

  [[nodiscard]] std::int64_t rows() const { return executor_.facts().rows; }
  [[nodiscard]] std::int64_t cols() const { return executor_.facts().cols; }
  Scalars& scalars() { return *scalars_.data(); }

  static Real matrix_scale(Exponents exponents) { return std::ldexp(Real{1}, -exponents.matrix); }
  [[nodiscard]] SweepScalars<T> residual_scalars() const { return {-matrix_scale(exponents_), 1, false}; }

  template <class U>
  void put(U* place, const U& value) {
    executor_.copy(place, &value, sizeof value);
  }
  template <class U>
  U get(const U* place) {
    U value;
    executor_.copy(&value, place, sizeof value);
    executor_.wait();
    return value;
  }

  static std::uintptr_t address(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }
  template <class Data>
  static bool usable_in_place(Operand<Data> operand) {
    return operand.memory == Executor::memory && address(operand.data) % 16 == 0;
  }
  static bool overlap(Operand<const void> a, Operand<void> b) {
    return address(a.data) < address(b.data) + b.size * sizeof(T) &&
           address(b.data) < address(a.data) + a.size * sizeof(T);
  }

  Executor executor_;
  Buffer<T> b_;
  Buffer<T> v_;
  Buffer<T> x_;
  Buffer<SquaredNorms> trace_;
  Buffer<Scalars> scalars_;
  Exponents exponents_;
  bool has_start_ = false;
};

}  // namespace warpsolve::detail
