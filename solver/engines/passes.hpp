// What the driver does to vectors besides running a method. Each call only queues its work, keeps nothing,
// and may come in any order. Pointers are to the context's memory, and vectors have its scalar type.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "solver/engines/passes/lanczos.hpp"
#include "solver/engines/passes/measure.hpp"
#include "solver/engines/passes/probe.hpp"
#include "solver/engines/passes/scaling.hpp"
#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

struct VectorAt {
  void* data;
  std::int64_t length;
};

/// Room for the State of the measuring sweep, or of the Lanczos process, in any scalar type.
struct alignas(16) PassState {
  std::array<std::byte, std::max(sizeof(Measure<double>::State), sizeof(Lanczos<double>::State))> bytes;
};

class Passes {
 public:
  virtual ~Passes() = default;

  /// As the structs of those names in passes/ and methods/common/proximal.hpp do.
  virtual void safe_norm(VectorAt vector, const Metric<void>& metric, double* norm) = 0;
  virtual void rescale(VectorAt vector, int exponent, const void* weights, double* loss) = 0;
  virtual void randomise(VectorAt vector, std::uint64_t stream, double amplitude) = 0;
  virtual void scramble(VectorAt x, void* scrambled, std::uint64_t stream) = 0;
  virtual void compare(VectorAt first, double first_scale, const void* second, double second_scale,
                       Comparison* result) = 0;
  virtual void add_multiple(VectorAt to, double keep, Complex<double> multiple, const void* from,
                            const void* factors) = 0;
  virtual void drop_small(VectorAt vector, const void* factors, double level, double* kept_factors) = 0;
  virtual void clamp(VectorAt x, const Terms& terms, const TermArrays<void>& arrays) = 0;
  /// Multiplies by the inverse diagonal, or by the square of the scaling.
  virtual void apply_diagonal(VectorAt vector, const TermArrays<void>& arrays) = 0;
  virtual void from_reals(VectorAt vector, const void* reals) = 0;
  virtual void to_reals(VectorAt vector, void* reals) = 0;
  /// Of the system's x.
  virtual void project_on_cones(const Operands<void>& system, PassState* state) = 0;

  /// These two make on the host the State that the next two need in the context's memory. `omega` is the
  /// length of the proximal step.
  [[nodiscard]] virtual PassState measuring(const Terms& terms, double omega, double slack,
                                            Measurement* result) const = 0;
  [[nodiscard]] virtual PassState tridiagonalising(double scale, double unit, Tridiagonal* result) const = 0;
  /// Each system's state_memory is a PassState. A null b stands for zero.
  virtual void measure(std::span<const Operands<void>> systems, bool shared) = 0;
  virtual void tridiagonalise(std::array<void*, 2> vectors, double unit, const TermArrays<void>& arrays,
                              int sweeps, PassState* state) = 0;
};

template <class MatrixType>
std::unique_ptr<Passes> make_passes(MatrixType& matrix);

}  // namespace warpsolve::detail
