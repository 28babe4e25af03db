// The one estimate of x's error, as a pure function of norms. With sigma the least singular value, the error
// is at most |r| / sigma, and at most |A^H r| / sigma^2. Both are far sharper for the equilibrated matrix,
// and all the evidence on sigma is from above, so the estimate takes the least of it.
#pragma once

#include <span>

#include "solver/driver/stopping.hpp"
#include "solver/survey/survey.hpp"

namespace warpsolve::detail {

/// The problem under one scaling: its norms are |R r|, |C A^H r| and |x / C|, and its rules those of R A C.
struct View {
  StoppingRules rules{};
  Measurement norms{};
  /// Otherwise its rows are uneven, and a small |r| still bounds the error but passes no test.
  bool tests_residual = true;
  double reach = 1;  ///< The largest factor that takes an error from the scaled unknowns to x.
  /// An unknown whose column is far below the damping has a large factor, but hardly feels the others'
  /// errors: they reach x by this factor instead, and its own gradient adds that much.
  double coupled_reach = infinity;
  double uncoupled_error = 0;
  double least_condition = 1;  ///< As the sizes of the lines show.
  /// How far its condition number can be below the method's, which ran under another scaling.
  double mismatch = 1;
  Sides sides = Sides::none;
  double probed_condition = 0;
  bool is_fully_probed = false;  ///< No singular value is then lower than the probe found.
  /// |C A^H r| as the method's recurrence has it, which goes on below the rounding of the recomputed one.
  double recurrence = infinity;
  bool out_of_range = false;  ///< Its small lines were lost to underflow.

  [[nodiscard]] StoppingRules tests() const {
    StoppingRules own = rules;
    own.residual_counts = rules.residual_counts && tests_residual;
    return own;
  }
  /// The part of the gradient's norm that the least singular value may amplify twice.
  [[nodiscard]] double telling_gradient() const;
  /// On |x - the solution|, were this the condition number.
  [[nodiscard]] double bound(double condition, bool with_rounding = true) const;
};

struct ErrorEvidence {
  std::span<const View> views;
  double solution_norm = 0;
  double method_condition = 1;
  double method_bound = 0;  ///< What that gives under the method's own scaling.
  /// Up to this condition number, no singular value that the method has not met may hide an error.
  double assured_condition = 1;
  double damping_bound = infinity;  ///< The damping is a singular value from below.
};

/// Both are relative to |x|.
struct ErrorEstimate {
  double likely = infinity;
  double assured = infinity;  ///< With a singular value as low as the assured condition number allows.
  double least = infinity;    ///< With none lower than has been seen in the equilibrated matrix.
  double condition = 1;       ///< Of that matrix, as far as it has been seen.
  bool due_to_scales = false;
};

ErrorEstimate estimate_error(const ErrorEvidence& evidence);

}  // namespace warpsolve::detail
