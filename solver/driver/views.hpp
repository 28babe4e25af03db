// Measures a system under the scalings that it is judged by. Where the matrix is even, the norms as they were
// first measured serve, and nothing more is computed.
#pragma once

#include "solver/driver/error_estimate.hpp"
#include "solver/driver/system.hpp"

namespace warpsolve::detail {

class Viewer {
 public:
  /// `norms` are those of the system's present x, and `rules` those that go with them.
  Viewer(const Problem& problem, const System& system, const StoppingRules& rules, const Measurement& norms)
      : problem_(problem), system_(system), rules_(rules), norms_(norms) {}

  [[nodiscard]] View plain() const { return {rules_, norms_}; }
  /// For the residual of a system that is square or wide.
  [[nodiscard]] View by_rows(const KeptScales& scales) const;
  /// For the gradient.
  [[nodiscard]] View by_columns() const;
  /// Under the scales that the method runs with.
  [[nodiscard]] View as_applied() const {
    return problem_.applied->request.sides == Sides::columns ? by_columns() : by_rows(*problem_.applied);
  }

  /// |M^-1 r| for a square method, and |M^-1 A^H r| otherwise, less its part in `ignored` if that is given.
  [[nodiscard]] double preconditioned_norm(const NullSpace* ignored) const;
  /// The root of the sum of w_i |a_ij x_j|^2, erring high.
  [[nodiscard]] double size_of_terms() const;

 private:
  [[nodiscard]] Engine& engine() const { return problem_.matrix.engine(); }
  [[nodiscard]] Probes probes() const { return {engine(), problem_.matrix.precision()}; }
  [[nodiscard]] VectorAt residual() const;
  [[nodiscard]] Measurement measure(Operands<void> operands, double omega, double slack = 0) const;
  /// Fills in what the view's scales say, once it has its norms.
  void describe(View& view, const KeptScales& scales) const;

  const Problem& problem_;
  const System& system_;
  StoppingRules rules_;
  Measurement norms_;
};

}  // namespace warpsolve::detail
