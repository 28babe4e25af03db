// One right-hand side in the workspace: moving it in and out of the scaled problem, and setting its method
// going.
#pragma once

#include <optional>
#include <string>

#include "solver/driver/problem.hpp"

namespace warpsolve::detail {

/// A place in the caller's b.
struct CallersColumn {
  std::size_t index = 0;
  bool is_named = false;  ///< In messages, since it is not alone there.
};

class System {
 public:
  /// `index` is its place in the workspace.
  System(const Problem& problem, Program& program, int index, CallersColumn column, double noise = 0);

  /// Queues copies of b and the start, and their norms. A null start is zero.
  void load(const void* rhs, const void* start);
  /// These four come once the scalars have been fetched. The first refuses inputs that are not finite.
  void check_inputs(const char* start = "the start vector") const;
  /// False if the solve should start from zero after all.
  [[nodiscard]] bool keeps_start() const;
  /// Takes out of b what no A x can fit, and only its norm stays: it would swamp the rest in the stopping
  /// tests.
  void set_aside_unreachable();
  void choose_scale();
  /// Scales the inputs, and sets the Control but for its goals.
  void begin(std::int64_t iterations_so_far);
  /// Queues x, as last measured, to be unscaled and copied out.
  void store(void* to);
  /// Queues a copy of x in the user's units, and leaves the run as it is.
  void unscale_into(VectorAt to) const;

  /// Writes x less the point that the solution should be nearest: the start, or zero under damping.
  void subtract_origin(VectorAt to) const;

  [[nodiscard]] const Operands<void>& operands() const { return operands_; }
  /// The same with no scaling of the method's.
  [[nodiscard]] Operands<void> as_given() const;
  [[nodiscard]] VectorAt b() const { return {operands_.b, operands_.rows()}; }
  [[nodiscard]] VectorAt x() const { return {operands_.x, operands_.cols()}; }
  [[nodiscard]] std::size_t bytes_of(VectorAt vector) const {
    return vector.length * problem_.matrix.precision().bytes();
  }
  [[nodiscard]] bool has_users_start() const { return start_ != nullptr; }
  [[nodiscard]] SystemScalars* in_context() const { return workspace().scalars(operands_.system); }
  /// The host's copies.
  [[nodiscard]] Control& control() const {
    return program_.control(workspace().state_on_host(operands_.system));
  }
  [[nodiscard]] SystemScalars& scalars() const { return workspace().on_host(operands_.system); }
  [[nodiscard]] Exponents exponents() const { return exponents_; }
  /// Of b without what was set aside, and of that.
  [[nodiscard]] double rhs_norm() const { return rhs_norm_; }
  [[nodiscard]] double unreachable() const { return std::ldexp(unreachable_, -exponents_.rhs); }
  /// The problem's, unless the method has found it larger.
  [[nodiscard]] double matrix_squared() const;
  /// Its own noise level, in the user's units.
  [[nodiscard]] double noise() const { return noise_; }
  [[nodiscard]] Progress progress(std::int64_t iteration, SquaredNorms norms) const;

 private:
  [[nodiscard]] Workspace& workspace() const { return problem_.workspace; }
  [[nodiscard]] Passes& passes() const { return problem_.matrix.engine().passes(); }
  [[nodiscard]] Allocator& memory() const { return problem_.matrix.engine().context().allocator(); }
  [[nodiscard]] std::string name_of(const char* vector) const;
  [[nodiscard]] InputNorms input_norms() const;
  void queue_rhs_norms();
  void clamp(VectorAt vector) const;

  const Problem& problem_;
  Program& program_;
  Operands<void> operands_;
  CallersColumn column_;
  double noise_;
  Exponents exponents_;
  double rhs_norm_ = 0;
  double watched_rhs_norm_ = 0;
  double unreachable_ = 0;     ///< In the units of b as it was given.
  const void* rhs_ = nullptr;  ///< These two are the caller's.
  const void* start_ = nullptr;
  bool has_start_ = false;  ///< That one, or the nearest to zero within bounds.
};

}  // namespace warpsolve::detail
