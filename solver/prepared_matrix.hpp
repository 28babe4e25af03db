// An engine, with what has been learnt of its matrix and is worth keeping from one solve to the next.
#pragma once

#include <memory>
#include <optional>

#include "solver/engines/engine.hpp"
#include "solver/precision.hpp"
#include "solver/term_loader.hpp"

namespace warpsolve::detail {

/// Whatever is not yet known is found with the engine's first lane.
class PreparedMatrix {
 public:
  /// How BiCGSTAB fared on a random right-hand side, which it can solve only if A is nonsingular.
  struct Trial {
    bool solved = false;
    double condition = 0;  ///< |A| |x| / |b|
  };

  PreparedMatrix(std::unique_ptr<Engine> engine, ScalarType scalar);

  /// Another on the same copy of the matrix, whose values must then stay. Only one may work at a time, but it
  /// may while the others wait in on_progress: that is how solves take turns.
  [[nodiscard]] std::unique_ptr<PreparedMatrix> sibling() const;

  [[nodiscard]] Engine& engine() const { return *engine_; }
  [[nodiscard]] Precision precision() const { return precision_; }
  /// The power of two near the largest entry, kept to where its inverse is a normal number.
  [[nodiscard]] int exponent() const { return exponent_; }
  TermLoader& terms() { return *terms_; }

  void replace_values(const CsrArrays& arrays);
  void forget_findings();
  double adjoint_error();
  /// |A x - A^H x| / |A x| for a random x. A must be square.
  double asymmetry();
  std::optional<Trial>& trial(Preconditioner preconditioner) {
    return trials_[static_cast<std::size_t>(preconditioner)];
  }

  /// Results must not depend on the clock.
  bool deterministic = false;
  /// Set during a solve, whose vectors a call from one of its callbacks would overwrite.
  bool busy = false;
  /// Those that the engine refers to, over MPI.
  std::shared_ptr<Ranks> owned_ranks;

 private:
  void start_afresh();
  const ProbeResult& probe();

  std::unique_ptr<Engine> engine_;
  Precision precision_;
  int exponent_ = 0;
  std::optional<TermLoader> terms_;
  std::optional<ProbeResult> probe_;
  std::array<std::optional<Trial>, 2> trials_;
};

}  // namespace warpsolve::detail
