#pragma once

#include <bitset>
#include <complex>
#include <memory>
#include <span>
#include <vector>
#include <warpsolve/csr.hpp>
#include <warpsolve/options.hpp>

#include "kernels/core/executor.hpp"
#include "solver/methods/lanczos.hpp"
#include "solver/methods/measure.hpp"
#include "solver/methods/probe.hpp"
#include "solver/methods/scaling.hpp"

namespace warpsolve::detail {

/// The members of TermArrays.
enum class Term : std::uint8_t { weights, scaling, inverse_diagonal, lower, upper, pieces };
inline constexpr std::size_t term_count = 6;

/// What a solve runs.
struct Recipe {
  Method method = Method::landweber;
  std::bitset<term_count> arrays{};  ///< Which of those uploaded are in use.
  std::int64_t piece_count = 0;
  std::int64_t long_piece_count = 0;
  bool general = false;  ///< There is more to the problem than A and b.
  bool bounded = false;
  double lower = -infinity;  ///< In the user's units.
  double upper = infinity;
  bool traced = false;
  int seed = 0;  ///< Of the noise that stands for a null b.

  [[nodiscard]] bool has(Term term) const { return arrays[static_cast<std::size_t>(term)]; }
  void add(Term term) { arrays.set(static_cast<std::size_t>(term)); }
};

struct InputNorms {
  double rhs = 0;  ///< Weighted, and of this rank's rows.
  double start = 0;
};

/// For seeded random x and y.
struct ProbeResult {
  Comparison forward;   ///< y with A x
  Comparison adjoint;   ///< A^H y with x
  Comparison symmetry;  ///< A x with A^H x, if A is square
};

/// The methods joined to one executor and scalar type, with the vectors of a solve. Whoever drives it sees
/// neither, and so compiles once. Each right-hand side in progress has a lane. All norms but those of the
/// inputs are the scaled problem's.
class Engine {
 public:
  using Lanes = std::span<const int>;

  virtual ~Engine() = default;

  /// An engine on the same copy of the matrix, with vectors of its own. The two must never run at once.
  [[nodiscard]] virtual std::unique_ptr<Engine> sibling() = 0;

  [[nodiscard]] virtual const ExecutorFacts& facts() const = 0;
  /// Refuses memory that this engine cannot reach.
  virtual void check_memory(const void* data, Memory memory, const char* name) const = 0;
  virtual void copy_to_host(void* to, const void* from, std::size_t bytes) = 0;

  /// As in kernels/core/executor.hpp. The weights are those uploaded.
  virtual void replace_values(const CsrArrays& arrays) = 0;
  virtual std::vector<double> row_sums(double scale) = 0;
  virtual std::vector<double> column_squares(bool weighted, double scale) = 0;
  virtual std::vector<std::complex<double>> diagonal() = 0;
  virtual int fewest_shared_lanes() = 0;

  /// These five overwrite the first lane's vectors.
  virtual void multiply(Operand<const void> in, Operand<void> out, bool adjoint) = 0;
  virtual Tridiagonal tridiagonalise(Exponents exponents, bool weighted, bool scaled) = 0;
  virtual ProbeResult probe(Exponents exponents) = 0;
  /// |A x| / |x| for a random x.
  virtual double typical_gain() = 0;
  /// For each row, or each column, the largest size class of its products with a few random vectors.
  virtual std::vector<std::uint8_t> size_classes(Exponents exponents, bool weighted, bool of_rows) = 0;

  virtual void upload(Term term, const void* data, std::size_t bytes) = 0;
  /// Makes room for up to `lanes`, and returns for how many. What follows refers to this recipe.
  virtual int prepare(const Recipe& recipe, int lanes) = 0;

  /// Queues copies of b and the start. A null b is seeded noise, and a null start is zero.
  virtual void load(int lane, const void* b, const void* start) = 0;
  /// Waits for what is queued, and fetches every lane's scalars over those that the host holds.
  virtual void look() = 0;
  [[nodiscard]] virtual InputNorms input_norms(int lane) const = 0;
  virtual void scale_inputs(int lane, Exponents exponents) = 0;

  /// The host's copy, which iterate() and measure() send and fetch again.
  virtual Control& control(int lane) = 0;
  /// Runs up to `count` iterations, at most trace_capacity, of the lanes that are running.
  virtual void iterate(Lanes lanes, std::int64_t count, bool together) = 0;
  /// `omega` is the length of the proximal step.
  virtual void measure(Lanes lanes, double omega, bool together) = 0;
  [[nodiscard]] virtual Measurement measurement(int lane) const = 0;
  /// The root of the sum of w_i |a_ij x_j|^2, erring high. The lane's method must start again afterwards.
  virtual double size_of_terms(int lane) = 0;
  [[nodiscard]] virtual SquaredNorms* trace(int lane) = 0;

  /// Queues x, as last measured, to be unscaled and copied out.
  virtual void store(int lane, Exponents exponents, void* x) = 0;
  /// The norm of what the scalar type could not hold of it.
  [[nodiscard]] virtual double loss(int lane) const = 0;
};

}  // namespace warpsolve::detail
