// Checks what SolveOptions adds to A and b, scales it, and gives it to the engine. It remembers what the
// engine holds, so that only what has changed costs a transfer, and a new estimate of the norm.
#pragma once

#include <optional>
#include <vector>
#include <warpsolve/options.hpp>

#include "solver/engines/engine.hpp"
#include "solver/line_scales.hpp"
#include "solver/precision.hpp"

namespace warpsolve::detail {

struct LoadedTerms {
  Recipe recipe;
  Exponents exponents;  ///< But for that of b.
  double damp = 0;      ///< Scaled.
};

class TermLoader {
 public:
  TermLoader(Engine& engine, Precision precision, int matrix_exponent)
      : engine_(engine), precision_(precision), matrix_exponent_(matrix_exponent) {}

  LoadedTerms load(const SolveOptions& options, Method method);

  /// The scaled problem's |A|^2 from below, with weights and damping as rows. A new estimate overwrites the
  /// first lane's vectors.
  double squared_norm(const LoadedTerms& terms);
  /// The same with its columns scaled, if they are. Damping can then make it up to twice too large.
  double squared_norm_with_scaling(const LoadedTerms& terms);
  /// Takes note of a solve that found the latter too small.
  void raise_squared_norm(const LoadedTerms& terms, double squared);
  /// With the weights, and without the damping. A new measurement overwrites the first lane's vectors.
  LineScales line_scales(const LoadedTerms& terms);

 private:
  /// A user's array, where the host can read it.
  struct Reals {
    std::vector<std::byte> bytes;
    std::size_t width = 0;
    double operator[](std::int64_t i) const;
  };

  void read(const RealArray& array, const char* name, bool spans_rows, Reals& into);
  void upload_reals(Term term, const std::vector<double>& values);
  void load_weights(const Weights& weights);
  void upload_weights(std::vector<double> weights, int exponent);
  void load_bounds(const SolveOptions& options, Recipe& recipe);
  void load_cones(std::span<const std::int64_t> sizes, Recipe& recipe);
  void load_scaling(const LoadedTerms& terms);
  void load_jacobi(bool definite);
  std::optional<double>& known_squared(bool weighted, bool scaled);
  double estimate(bool weighted, bool scaled);

  Engine& engine_;
  Precision precision_;
  int matrix_exponent_;

  enum class HeldWeights : std::uint8_t { none, given, sirt };
  HeldWeights held_weights_ = HeldWeights::none;
  int weight_exponent_ = 0;
  Reals weights_;
  Reals incoming_;
  Reals upper_;

  std::vector<std::int64_t> cone_sizes_;
  std::int64_t piece_count_ = 0;
  std::int64_t long_piece_count_ = 0;

  struct ScalingFor {
    bool weighted;
    bool cones;
    double damp;
    bool operator==(const ScalingFor&) const = default;
  };
  std::optional<ScalingFor> scaling_for_;
  double most_scaled_damp_squared_ = 0;
  std::optional<bool> jacobi_is_definite_;

  std::optional<double> plain_squared_;
  std::optional<double> weighted_squared_;
  std::optional<double> scaled_squared_;
  std::optional<LineScales> plain_lines_;
  std::optional<LineScales> weighted_lines_;
};

}  // namespace warpsolve::detail
