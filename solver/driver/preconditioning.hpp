// A solver's preconditioners: the user's, and those of ours that have been set up and are kept between
// solves.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/core/precision.hpp"
#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

/// One preconditioner, or none, with what has been learnt of the matrix under it.
struct KeptPreconditioner {
  PreconditionerRequest request;
  PreparedPreconditioner prepared;
  int exponent = 0;  ///< For the user's: what it gives is their own times 2 to this power.
  std::optional<double> squared_norm{};  ///< Of the scaled columns.
};

class Preconditioning {
 public:
  Preconditioning(Engine& engine, Precision precision) : engine_(engine), precision_(precision) {}

  /// If it throws, the old one stays.
  void set_users(const GivenMatrix& inverse);
  void clear_users();
  /// Of a matrix with the same columns and context.
  void share_users(const Preconditioning& other);
  [[nodiscard]] bool has_users() const { return users_ != nullptr; }

  /// The one that is kept if it suits, and otherwise a new one, whose set-up is added to `seconds`.
  std::shared_ptr<KeptPreconditioner> prepare(const PreconditionerRequest& request, double& seconds);
  /// Once the matrix has new values. Each is set up again at its next use.
  void forget() { kept_.clear(); }

 private:
  KeptPreconditioner set_up(const PreconditionerRequest& request);

  Engine& engine_;
  Precision precision_;
  std::shared_ptr<Operator> users_;
  int users_gain_ = 0;                                     ///< As a power of two.
  std::vector<std::shared_ptr<KeptPreconditioner>> kept_;  ///< At most one for each kind and shape.
};

}  // namespace warpsolve::detail
