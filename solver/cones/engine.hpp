// What stands behind a Cones: the choice of executor, and the checks on each call's arrays.
#pragma once

#include <array>
#include <warpsolve/cones.hpp>

#include "kernels/cones/all_formulas.hpp"
#include "kernels/cones/executor.hpp"

namespace warpsolve::detail {

/// An array, under the name that messages give it. One that is not the caller's has none, and is not checked.
template <class Element>
struct NamedOperand {
  const char* name = nullptr;
  Operand<Element> array{};
};

template <class T>
class ConeEngine {
 public:
  struct Call {
    std::array<NamedOperand<const T>, 2> in{};
    std::array<NamedOperand<T>, 2> out{};
    NamedOperand<T> values{};
    NamedOperand<std::byte> result{};
    cones::Parameters parameters{};
  };

  ConeEngine(cones::Partition partition, const ConeOptions& options);

  /// Refuses a call with an array of the wrong length, in the wrong memory, or overlapping another.
  void check(const Call& call) const;

  template <class Formula>
  void run(const Call& call) {
    check(call);
    run_checked(cones::AllFormulas::index_of<Formula>(), call);
  }

  [[nodiscard]] const cones::Partition& partition() const { return partition_; }
  [[nodiscard]] Backend backend() const { return backend_; }
  [[nodiscard]] cones::Executor<T>& executor() const { return *executor_; }

 private:
  void run_checked(int formula, const Call& call);

  cones::Partition partition_;
  Backend backend_;
  double weight_;
  std::unique_ptr<cones::Executor<T>> executor_;
};

}  // namespace warpsolve::detail
