#pragma once

#include <optional>
#include <span>
#include <warpsolve/span.hpp>

#include "kernels/core/executor.hpp"
#include "solver/methods/lanczos.hpp"
#include "solver/methods/landweber.hpp"
#include "solver/methods/measure.hpp"
#include "solver/methods/scaling.hpp"

namespace warpsolve::detail {

/// The methods joined to one executor and scalar type, with the vectors of a solve. Whoever drives it sees
/// neither, and so compiles once. All norms but load()'s are those of the scaled problem.
class Engine {
 public:
  struct InputNorms {
    double rhs = 0;
    double start = 0;
  };

  virtual ~Engine() = default;

  [[nodiscard]] virtual const ExecutorFacts& facts() const = 0;
  /// Refuses memory that this engine cannot reach.
  virtual void check_memory(const void* data, Memory memory, const char* name) const = 0;

  virtual void multiply(Operand<const void> in, Operand<void> out, bool adjoint) = 0;
  /// Overwrites the vectors of a solve.
  virtual Tridiagonal tridiagonalise(Exponents exponents) = 0;

  /// Copies in b and the start, where null stands for zero.
  virtual InputNorms load(const void* b, const void* start) = 0;
  virtual void scale_inputs(Exponents exponents) = 0;
  /// Runs up to `count` iterations, at most trace_capacity. `trace` is empty or receives the whole ring.
  virtual void iterate(LandweberControl& control, std::int64_t count, std::span<SquaredNorms> trace) = 0;
  virtual Measurement measure() = 0;
  /// Unscales x and copies it out. Returns the norm of what the scalar type could not hold.
  virtual double store(void* x) = 0;

  /// The scaled matrix's squared norm, once it is known.
  std::optional<double> matrix_squared;
  /// Set during a solve, whose vectors a call from its progress callback would overwrite.
  bool busy = false;
};

}  // namespace warpsolve::detail
