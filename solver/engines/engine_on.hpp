#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <utility>

#include "kernels/core/lanes.hpp"
#include "solver/engines/methods.hpp"
#include "solver/engines/workspace.hpp"

namespace warpsolve::detail {

template <class Executor>
class EngineOn final : public Engine {
  using T = Executor::Value;
  using Real = RealOf<T>;

 public:
  template <class... Arguments>
  explicit EngineOn(Arguments&&... arguments)
      : EngineOn(std::make_shared<Executor>(std::forward<Arguments>(arguments)...)) {}

  explicit EngineOn(std::shared_ptr<Executor> executor)
      : shared_executor_(std::move(executor)),
        executor_(*shared_executor_),
        workspace_(executor_),
        findings_(executor_.template allocate<Findings>(1)) {
    executor_.wait();
  }

  [[nodiscard]] std::unique_ptr<Engine> sibling() override {
    return std::make_unique<EngineOn>(std::shared_ptr(shared_executor_));
  }

  [[nodiscard]] const ExecutorFacts& facts() const override { return executor_.facts(); }

  void check_memory(const void* data, Memory memory, const char* name) const override {
    executor_.check_memory(data, memory, name);
  }
  void copy_to_host(void* to, const void* from, std::size_t bytes) override {
    executor_.copy(to, from, bytes);
    executor_.wait();
  }

  void replace_values(const CsrArrays& arrays) override { executor_.replace_values(arrays); }
  std::vector<double> row_sums(double scale) override { return executor_.row_sums(scale); }
  std::vector<double> column_squares(bool weighted, double scale) override {
    std::vector<double> sums = executor_.column_squares(workspace_.array(Term::weights, weighted), scale);
    ranks().sum(sums);
    return sums;
  }
  std::vector<std::complex<double>> diagonal() override {
    std::vector<std::complex<double>> wide;
    for (const T entry : executor_.diagonal()) wide.emplace_back(real_part(entry), imaginary_part(entry));
    return wide;
  }
  int fewest_shared_lanes() override { return executor_.fewest_shared_lanes(); }

  void multiply(Operand<const void> in, Operand<void> out, bool adjoint) override {
    const Lockstep lockstep(ranks());
    const bool read_in_place = usable_in_place(in) && !overlap(in, out);
    const bool write_in_place = usable_in_place(out);
    T* const staged_in = adjoint ? b(0) : x(0);
    T* const staged_out = adjoint ? x(0) : b(0);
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

  Tridiagonal tridiagonalise(Exponents exponents, bool weighted, bool scaled) override {
    const Lockstep lockstep(ranks());
    const std::tuple sweep(
        Lanczos<T>{&findings().lanczos,
                   {spare(0), x(0)},
                   {workspace_.array(Term::weights, weighted), workspace_.array(Term::scaling, scaled)}});
    const Lanczos<T>& process = std::get<0>(sweep);
    const double unit = std::ldexp(1.0, exponents.unit());
    const typename Lanczos<T>::State state{
        {std::ldexp(Real{1}, -exponents.matrix), 0, false}, unit, 0, 0, 0, &findings().tridiagonal};
    executor_.copy(process.state, &state, sizeof state);
    executor_.each(cols(), LanczosStart<T>{process, static_cast<Real>(unit / std::sqrt(cols() + 1))});
    executor_.iterate(std::span(&sweep, 1), Tridiagonal::capacity, false);
    return get(state.result);
  }

  ProbeResult probe(Exponents exponents) override {
    workspace_.reserve({.row_vectors = 1}, 1);
    T* const y = workspace_.lane(0).row_vectors[0].data();
    const auto unit = std::ldexp(Real{1}, exponents.unit());
    const double inverse_unit = 1 / static_cast<double>(unit);
    const double scale = std::ldexp(inverse_unit, -exponents.matrix);
    ProbeResult* const result = &findings().probe;
    executor_.each(cols(), Randomise<T>{x(0), 21, unit});
    executor_.each(rows(), Randomise<T>{y, 22, unit});
    executor_.forward(x(0), b(0));
    executor_.each(rows(), Compare<T>{y, inverse_unit, b(0), scale, &result->forward});
    executor_.adjoint(y, spare(0));
    executor_.each(cols(), Compare<T>{spare(0), scale, x(0), inverse_unit, &result->adjoint});
    if (rows() == cols()) {
      executor_.adjoint(x(0), spare(0));
      executor_.each(cols(), Compare<T>{b(0), scale, spare(0), scale, &result->symmetry});
    }
    return get(result);
  }

  double typical_gain() override {
    InputNorms* const norms = &workspace_.scalars(0)->input_norms;
    executor_.each(cols(), Randomise<T>{x(0), 23, 1});
    executor_.forward(x(0), b(0));
    executor_.each(cols(), SafeNorm<T>{x(0), &norms->start});
    executor_.each(rows(), SafeNorm<T>{b(0), &norms->rhs});
    const InputNorms found = get(norms);
    return found.start > 0 ? found.rhs / found.start : 0;
  }

  std::vector<std::uint8_t> size_classes(Exponents exponents, bool weighted, bool of_rows) override {
    // Enough that, of ten million like rows, none looks much under a twentieth of its size.
    constexpr int probes = 6;
    workspace_.reserve({.row_vectors = 1}, 1);
    std::vector<std::uint8_t> found(of_rows ? rows() : cols());
    const Lockstep lockstep(ranks());
    auto* const classes =
        reinterpret_cast<std::uint8_t*>(of_rows ? workspace_.lane(0).row_vectors[0].data() : x(0));
    const Real* const w = workspace_.array(Term::weights, weighted);
    const auto unit = std::ldexp(Real{1}, exponents.unit());
    const double scale = std::ldexp(1.0, -exponents.unit() - exponents.matrix);
    executor_.clear(classes, found.size());
    for (std::uint64_t stream = 30; stream < 30 + probes; ++stream) {
      if (of_rows) {
        executor_.each(cols(), Randomise<T>{x(0), stream, unit});
        executor_.forward(x(0), b(0));
        executor_.each(rows(), RaiseSizeClass<T>{b(0), scale, w, classes});
      } else {
        executor_.each(rows(), Randomise<T>{b(0), stream + probes * ranks().index, unit, w});
        executor_.adjoint(b(0), spare(0));
        executor_.each(cols(), RaiseSizeClass<T>{spare(0), scale, nullptr, classes});
      }
    }
    copy_to_host(found.data(), classes, found.size());
    return found;
  }

  void upload(Term term, const void* data, std::size_t bytes) override {
    workspace_.upload(term, data, bytes);
  }

  int prepare(const Recipe& recipe, int lanes) override {
    recipe_ = recipe;
    Needs needs;
    with_method<T>(recipe, [&]<class M>(std::type_identity<M>) {
      needs = {M::row_vectors, M::column_vectors, recipe.long_piece_count, recipe.traced};
    });
    return workspace_.reserve(needs, lanes);
  }

  void load(int lane, const void* rhs, const void* start) override {
    InputNorms* const norms = &workspace_.scalars(lane)->input_norms;
    if (rhs != nullptr) {
      executor_.copy(b(lane), rhs, rows() * sizeof(T));
    } else {
      executor_.each(rows(), Randomise<T>{b(lane), 24 + 100 * static_cast<std::uint64_t>(recipe_.seed), 1});
    }
    executor_.each(rows(), SafeNorm<T>{b(lane), &norms->rhs, weights()});
    if (start != nullptr) {
      executor_.copy(x(lane), start, cols() * sizeof(T));
    } else {
      executor_.clear(x(lane), cols() * sizeof(T));
    }
    has_start_[lane] = start != nullptr || recipe_.bounded;
    clamp(lane);
    if (has_start_[lane]) executor_.each(cols(), SafeNorm<T>{x(lane), &norms->start});
  }

  void look() override { workspace_.fetch_scalars(); }

  [[nodiscard]] InputNorms input_norms(int lane) const override {
    const InputNorms norms = workspace_.on_host(lane).input_norms;
    return {norms.rhs, has_start_[lane] ? norms.start : 0};
  }

  void scale_inputs(int lane, Exponents exponents) override {
    double* const loss = &workspace_.scalars(lane)->loss;
    executor_.each(rows(), Rescale<T>::by(-exponents.rhs, b(lane), loss, weights()));
    if (!has_start_[lane]) return;
    executor_.each(cols(), Rescale<T>::by(-exponents.solution(), x(lane), loss));
    if constexpr (!is_complex<T>) {
      if (!recipe_.has(Term::pieces)) return;
      const Operands<T> o = operands(lane);
      const IntoCones<T> into{
          &workspace_.scalars(lane)->measure, {spare(lane), o.arrays.pieces, o.piece_squares}, o.x};
      executor_.copy(spare(lane), o.x, cols() * sizeof(T));
      const std::tuple stages(stage<SumLongCones>(into, recipe_.long_piece_count),
                              stage<typename IntoCones<T>::Project>(into, recipe_.piece_count));
      executor_.run(std::span(&stages, 1), false);
    }
  }

  Control& control(int lane) override { return workspace_.on_host(lane).method; }

  void iterate(Lanes lanes, std::int64_t count, bool together) override {
    const Lockstep lockstep(ranks());
    PerLane<int> starting;
    for (const int lane : lanes) {
      LaneScalars<T>& scalars = workspace_.on_host(lane);
      scalars.method.done = scalars.method.monitor.outcome != Outcome::running;
      if (!scalars.method.monitor.starting) continue;
      scalars.method.alpha = scalars.method.beta = 1;
      scalars.rest_of_method = {};
      starting.push_back(lane);
    }
    // Which lanes restart at one look depends on the clock, and results must not.
    const bool start_together =
        together && starting.size() == lanes.size() && control(lanes[0]).monitor.restarts == 0;
    workspace_.send_scalars();
    with_method<T>(recipe_, [&]<class M>(std::type_identity<M>) {
      executor_.run(for_lanes(starting.span(), M::start).span(), start_together);
      executor_.iterate(for_lanes(lanes, M::iteration).span(), count, together);
    });
    look();
  }

  void measure(Lanes lanes, double omega, bool together) override {
    const Lockstep lockstep(ranks());
    for (const int lane : lanes) {
      const Terms& terms = control(lane).terms;
      workspace_.on_host(lane).measure = {{static_cast<Real>(-terms.scale), 1, false}, terms, omega, {}};
    }
    workspace_.send_scalars();
    PerLane<std::tuple<Measure<T>>> sweeps;
    for (const int lane : lanes) {
      const Operands<T> o = operands(lane);
      with_method<T>(recipe_, [&]<class M>(std::type_identity<M>) {
        if constexpr (requires { M::settle(o); }) {
          if (!control(lane).monitor.starting) executor_.each(cols(), M::settle(o));
        }
      });
      T* const z = recipe_.has(Term::pieces) ? o.column_vectors[1] : nullptr;
      sweeps.push_back(
          {Measure<T>{&workspace_.scalars(lane)->measure, o.b, {o.x}, o.arrays, z, o.piece_squares}});
    }
    executor_.run(sweeps.span(), together);
    if constexpr (!is_complex<T>) {
      for (const auto& [sweep] : sweeps) {
        const std::tuple stages(stage<SumLongCones>(sweep, recipe_.long_piece_count),
                                stage<typename Measure<T>::ConeStep>(sweep, recipe_.piece_count));
        if (recipe_.has(Term::pieces)) executor_.run(std::span(&stages, 1), false);
      }
    }
    look();
  }

  [[nodiscard]] Measurement measurement(int lane) const override {
    return workspace_.on_host(lane).measure.norms;
  }
  double size_of_terms(int lane) override {
    const Lockstep lockstep(ranks());
    const Operands<T> o = operands(lane);
    const std::tuple sweep(
        Measure<T>{&workspace_.scalars(lane)->measure, nullptr, {spare(lane)}, o.arrays, nullptr, nullptr});
    double largest = 0;
    for (const std::uint64_t stream : {25, 26, 27}) {
      executor_.each(cols(), Scramble<T>{o.x, spare(lane), stream});
      executor_.run(std::span(&sweep, 1), false);
      largest = std::max(largest, get(&workspace_.scalars(lane)->measure.norms).misfit);
    }
    return largest;
  }

  [[nodiscard]] SquaredNorms* trace(int lane) override {
    return recipe_.traced ? workspace_.lane(lane).trace.data() : nullptr;
  }

  void store(int lane, Exponents exponents, void* to) override {
    executor_.each(cols(), Rescale<T>::by(exponents.solution(), x(lane), &workspace_.scalars(lane)->loss));
    clamp(lane);  // A bound far smaller than x may have been lost in scaling.
    executor_.copy(to, x(lane), cols() * sizeof(T));
  }
  [[nodiscard]] double loss(int lane) const override { return workspace_.on_host(lane).loss; }

 private:
  /// Lives with the vectors: the host takes its members' addresses and never reads through them.
  struct Findings {
    Lanczos<T>::State lanczos;
    Tridiagonal tridiagonal;
    ProbeResult probe;
  };

  [[nodiscard]] std::int64_t rows() const { return executor_.facts().rows; }
  [[nodiscard]] std::int64_t cols() const { return executor_.facts().cols; }
  [[nodiscard]] Ranks& ranks() const { return *executor_.facts().ranks; }
  Findings& findings() { return *findings_.data(); }
  T* b(int lane) { return workspace_.lane(lane).b.data(); }
  T* x(int lane) { return workspace_.lane(lane).x.data(); }
  T* spare(int lane) { return workspace_.lane(lane).column_vectors[0].data(); }
  [[nodiscard]] const Real* weights() const {
    return workspace_.array(Term::weights, recipe_.has(Term::weights));
  }
  Operands<T> operands(int lane) { return workspace_.operands(lane, recipe_); }

  template <class Make>
  auto for_lanes(Lanes lanes, Make make) {
    PerLane<decltype(make(operands(0)))> made;
    for (const int lane : lanes) made.push_back(make(operands(lane)));
    return made;
  }

  void clamp([[maybe_unused]] int lane) {
    if constexpr (!is_complex<T>) {
      if (!recipe_.bounded) return;
      executor_.each(
          cols(), Clamp<T>{x(lane), {.lower = recipe_.lower, .upper = recipe_.upper}, operands(lane).arrays});
    }
  }

  template <class U>
  U get(const U* place) {
    U value;
    copy_to_host(&value, place, sizeof value);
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

  std::shared_ptr<Executor> shared_executor_;
  Executor& executor_;
  Workspace<Executor> workspace_;
  Executor::template Buffer<Findings> findings_;
  Recipe recipe_;
  std::bitset<most_lanes> has_start_;
};

}  // namespace warpsolve::detail
