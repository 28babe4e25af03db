// All that one measurement says of a system's x: whether the stopping test holds, as documented and once
// equilibrated, and how large the error may be.
#pragma once

#include <array>
#include <optional>

#include "solver/driver/views.hpp"

namespace warpsolve::detail {

class Assessment {
 public:
  /// `rows` counts those of all ranks. Unless it is `thorough` it computes nothing more, and sees no scales.
  Assessment(const Problem& problem, const System& system, std::int64_t rows, const Measurement& measured,
             bool thorough);

  /// As the summary has them, with what was set aside of b.
  [[nodiscard]] const Measurement& norms() const { return norms_; }
  [[nodiscard]] const StoppingRules& rules() const { return rules_; }
  /// Finds how large the rounding of A x really is, which takes three sweeps.
  void look_closer();
  void take_note_of(const NullSpace& probed);

  [[nodiscard]] std::optional<StoppingTest> documented_test() const { return rules_.converged(norms_); }
  [[nodiscard]] std::optional<StoppingTest> scaled_test() const;
  /// `earlier` is as for StoppingRules::at_rounding_level().
  [[nodiscard]] std::optional<StoppingTest> scaled_rounding(double earlier_residual = 0) const;
  [[nodiscard]] double scaled_shortfall() const;
  [[nodiscard]] std::span<const View> views() const { return {views_.data(), view_count_}; }
  /// The recomputed norm of what the method takes for its residual.
  [[nodiscard]] double watched_residual() const {
    return problem_.scales_rows() ? views_[0].norms.residual : plain_.norms.residual;
  }

  /// Of the distance to the nearest solution. It may apply the preconditioner, once.
  [[nodiscard]] ErrorEstimate error(std::optional<double> assured_condition = {});
  /// Relative, and including x's part in the null space, on which nothing else acts.
  [[nodiscard]] double damping_bound() const;
  /// The proximal gradient, with its rounding, over the slope that l1 or total variation has in the null
  /// space.
  [[nodiscard]] double share_of_l1() const;

 private:
  [[nodiscard]] double method_condition() const;
  [[nodiscard]] double method_bound(double condition);
  [[nodiscard]] double damped_distance() const;
  [[nodiscard]] ErrorEstimate coupled_error(double pace) const;
  void add_views();

  const Problem& problem_;
  const System& system_;
  View plain_;
  Viewer viewer_;
  Measurement norms_;
  StoppingRules rules_;
  bool thorough_;
  std::array<View, 2> views_;
  std::size_t view_count_ = 0;
  std::optional<double> preconditioned_norm_;
  const NullSpace* projected_out_ = nullptr;
};

/// Of the matrix that the method ran on, from below.
std::optional<double> condition_estimate(const Problem& problem, const System& system);

}  // namespace warpsolve::detail
