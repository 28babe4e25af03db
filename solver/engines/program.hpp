// One variant of a method, compiled for one back end and scalar type.
#pragma once

#include <memory>
#include <span>
#include <warpsolve/scalar.hpp>

#include "solver/methods/common/operands.hpp"

namespace warpsolve::detail {

class Program {
 public:
  using Systems = std::span<const Operands<void>>;

  virtual ~Program() = default;

  /// These two work on the host's copy of a State. `arm` makes it ready to be sent: it runs on if its Control
  /// says so, and a method that is starting forgets all else.
  virtual Control& control(void* state) const = 0;
  virtual void arm(void* state) const = 0;

  /// These three only queue their work.
  virtual void start(Systems systems, bool shared) = 0;
  virtual void iterate(Systems systems, std::int64_t count, Pace pace) = 0;
  /// Brings x up to date. The method can go on afterwards.
  virtual void settle(const Operands<void>& system) = 0;
};

Needs needs_of(ScalarType scalar, const Recipe& recipe);

/// Each method has its own objects, which define these two: see program_on.hpp.
template <Method Name, class T>
Needs needs_of(const Recipe& recipe);
template <Method Name, class MatrixType>
std::unique_ptr<Program> program_of(MatrixType& matrix, const Recipe& recipe);

}  // namespace warpsolve::detail
