// What has been learnt of a matrix's values, and is worth keeping from one solve to the next. Whatever is not
// known yet is probed for. A NaN is never kept, since an operator may have given it only that once.
#pragma once

#include <optional>

#include "solver/driver/kept_scales.hpp"
#include "solver/driver/probes.hpp"
#include "solver/driver/weights.hpp"

namespace warpsolve::detail {

class Findings {
 public:
  /// Refuses an operator whose product is not finite. One that is trusted is left unscaled.
  Findings(Engine& engine, Precision precision, bool is_trusted = false);

  /// The power of two near the largest entry, or near an operator's typical gain.
  [[nodiscard]] int exponent() const { return exponents_.matrix; }

  /// What was found by collective calls, which the ranks may have left at different points.
  void forget();

  double adjoint_error();
  /// About |A x - A^H x| / |A x| for a random x. A must be square.
  double asymmetry();
  /// With the lines scaled, so that a few large ones hide nothing.
  double asymmetry(KeptScales& scales);

  /// The scaled problem's |W^(1/2) A|^2 from below. The first takes twenty sweeps. The second takes five, and
  /// may be a fifth too low. The third takes one product at most, but may be far too low.
  double squared_norm(const LoadedWeights& weights);
  double brief_squared_norm(const LoadedWeights& weights);
  double rough_squared_norm(const LoadedWeights& weights);
  /// Takes note of a solve that found the first too small by so much.
  void raise_squared_norm(const LoadedWeights& weights, double shortfall);
  /// The same of W^(1/2) A D / 2^centre, which is kept in `known`.
  double squared_norm(const TermArrays<void>& arrays, std::optional<double>& known, int centre = 0);

 private:
  struct ForWeights {
    std::uint64_t revision = 0;
    std::optional<double> squared_norm{};
    std::optional<double> brief_squared_norm{};
    std::optional<double> rough_squared_norm{};
  };

  ForWeights& known_for(const LoadedWeights& weights);
  double mismatch(Direction direction);

  Engine& engine_;
  Probes probes_;
  Exponents exponents_;
  std::optional<Comparison> forward_with_y_;
  std::optional<double> adjoint_error_;
  std::optional<double> asymmetry_;
  ForWeights plain_;
  ForWeights weighted_;
};

}  // namespace warpsolve::detail
