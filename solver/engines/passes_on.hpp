#pragma once

#include <cmath>
#include <cstring>

#include "solver/engines/passes.hpp"

namespace warpsolve::detail {

template <class MatrixType>
class PassesOn final : public Passes {
  using T = MatrixType::Value;
  using Real = RealOf<T>;

 public:
  explicit PassesOn(MatrixType& matrix) : matrix_(matrix), executor_(matrix) {}

  void safe_norm(VectorAt vector, const Metric<void>& metric, double* norm) override {
    executor_.each(
        vector.length,
        SafeNorm<T>{values(vector), norm, {reals(metric.weights), reals(metric.factors), metric.divides}});
  }
  void rescale(VectorAt vector, int exponent, const void* weights, double* loss) override {
    executor_.each(vector.length, Rescale<T>::by(exponent, values(vector), loss, reals(weights)));
  }
  void randomise(VectorAt vector, std::uint64_t stream, double amplitude) override {
    executor_.each(vector.length, Randomise<T>{values(vector), stream, static_cast<Real>(amplitude)});
  }
  void scramble(VectorAt x, void* scrambled, std::uint64_t stream) override {
    executor_.each(x.length, Scramble<T>{values(x), static_cast<T*>(scrambled), stream});
  }
  void compare(VectorAt first, double first_scale, const void* second, double second_scale,
               Comparison* result) override {
    executor_.each(first.length, Compare<T>{values(first), first_scale, static_cast<const T*>(second),
                                            second_scale, result});
  }
  void add_multiple(VectorAt to, double keep, Complex<double> multiple, const void* from,
                    const void* factors) override {
    executor_.each(to.length,
                   AddMultiple<T>{values(to), keep, multiple, static_cast<const T*>(from), reals(factors)});
  }
  void drop_small(VectorAt vector, const void* factors, double level, double* kept_factors) override {
    executor_.each(vector.length, DropSmall<T>{values(vector), reals(factors), level, kept_factors});
  }
  void clamp([[maybe_unused]] VectorAt x, [[maybe_unused]] const Terms& terms,
             [[maybe_unused]] const TermArrays<void>& arrays) override {
    if constexpr (!is_complex<T>) executor_.each(x.length, Clamp<T>{values(x), terms, typed<T>(arrays)});
  }
  void apply_diagonal(VectorAt vector, const TermArrays<void>& arrays) override {
    executor_.each(vector.length, ApplyDiagonal<T>{values(vector), typed<T>(arrays)});
  }
  void from_reals(VectorAt vector, const void* parts) override {
    executor_.each(vector.length, Convert<T, Real>{values(vector), reals(parts)});
  }
  void to_reals(VectorAt vector, void* parts) override {
    executor_.each(vector.length, Convert<Real, T>{static_cast<Real*>(parts), values(vector)});
  }

  void project_on_cones([[maybe_unused]] const Operands<void>& system,
                        [[maybe_unused]] PassState* state) override {
    if constexpr (!is_complex<T>) {
      const Operands<T> o = typed<T>(system);
      Allocator& memory = matrix_.context().allocator();
      memory.clear(state, sizeof *state);
      memory.copy(o.spare, o.x, o.cols() * sizeof(T));
      const IntoCones<T> into{
          reinterpret_cast<SweepScalars<T>*>(state), {o.spare, o.arrays.pieces, o.piece_squares}, o.x};
      run_one(std::tuple(phase<SumLongCones>(into, o.arrays.long_piece_count),
                         phase<typename IntoCones<T>::Project>(into, o.arrays.piece_count)));
    }
  }

  [[nodiscard]] PassState measuring(const Terms& terms, double omega, double slack,
                                    Measurement* result) const override {
    return bytes_of(typename Measure<T>::State{
        {static_cast<Real>(-terms.scale), 1, false}, terms, omega, slack, {}, result});
  }
  [[nodiscard]] PassState tridiagonalising(double scale, double unit, Tridiagonal* result) const override {
    return bytes_of(typename Lanczos<T>::State{{static_cast<Real>(scale), 0, false}, unit, 0, 0, 0, result});
  }

  void measure(std::span<const Operands<void>> systems, bool shared) override {
    PerSystem<std::tuple<Measure<T>>> sweeps;
    for (const Operands<void>& system : systems) {
      const Operands<T> o = typed<T>(system);
      sweeps.push_back({Measure<T>{o.template state<typename Measure<T>::State>(),
                                   o.b,
                                   {o.x},
                                   o.arrays,
                                   o.gradient != nullptr ? nullptr : o.spare,
                                   o.piece_squares,
                                   o.gradient}});
    }
    if (matrix_.facts().has_adjoint) executor_.run(sweeps.span(), shared);
    for (std::size_t k = 0; k < systems.size(); ++k)
      finish_measuring(std::get<0>(sweeps[k]), typed<T>(systems[k]));
  }

  void tridiagonalise(std::array<void*, 2> vectors, double unit, const TermArrays<void>& arrays, int sweeps,
                      PassState* state) override {
    const std::int64_t cols = matrix_.facts().cols;
    const std::tuple sweep(Lanczos<T>{reinterpret_cast<Lanczos<T>::State*>(state),
                                      {static_cast<T*>(vectors[0]), static_cast<T*>(vectors[1])},
                                      typed<T>(arrays)});
    executor_.each(cols, LanczosStart<T>{std::get<0>(sweep), static_cast<Real>(unit / std::sqrt(cols + 1))});
    executor_.iterate(std::span(&sweep, 1), sweeps, {});
  }

 private:
  static T* values(VectorAt vector) { return static_cast<T*>(vector.data); }
  static const Real* reals(const void* array) { return static_cast<const Real*>(array); }
  template <class State>
  static PassState bytes_of(const State& state) {
    static_assert(sizeof state <= sizeof(PassState));
    PassState copy{};
    std::memcpy(copy.bytes.data(), &state, sizeof state);
    return copy;
  }
  void finish_measuring(const Measure<T>& m, const Operands<T>& o) {
    if (!matrix_.facts().has_adjoint) {
      run_one(std::tuple(Apply<T>{&matrix_, Direction::forward, {&m.state->done, o.x, m.z}},
                         phase<typename Measure<T>::Residual>(m, matrix_.facts().rows)));
    } else if (o.image.axes > 0) {
      const MeasureVariation<T> steps{m.state, o.x, variation_of(o)};
      run_one(std::tuple(phase<typename MeasureVariation<T>::Steps>(steps, o.cols())));
    } else if (o.prox != nullptr) {
      run_one(std::tuple(UsersProx<T, typename Measure<T>::State>{m.state, m.z}.work(o),
                         phase<typename Measure<T>::ProxStep>(m, o.cols())));
    } else if constexpr (!is_complex<T>) {
      if (m.arrays.pieces == nullptr) return;
      run_one(std::tuple(phase<SumLongCones>(m, m.arrays.long_piece_count),
                         phase<typename Measure<T>::ConeStep>(m, m.arrays.piece_count)));
    }
  }
  void run_one(const auto& work) { executor_.run(std::span(&work, 1), false); }

  MatrixType& matrix_;
  MatrixType::Executor executor_;
};

template <class MatrixType>
std::unique_ptr<Passes> make_passes(MatrixType& matrix) {
  return std::make_unique<PassesOn<MatrixType>>(matrix);
}

}  // namespace warpsolve::detail
