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

template <class Result>
Operand<std::byte> bytes_of(Operand<Result> array) {
  return {reinterpret_cast<std::byte*>(array.data), array.size * sizeof(Result), array.memory};
}

template <class T>
class ConeEngine {
 public:
  struct Call {
    std::array<NamedOperand<const T>, 2> in{};
    std::array<NamedOperand<T>, 2> out{};
    NamedOperand<T> values{};
    NamedOperand<std::byte> result{};
    cones::Parameters parameters{};
    std::size_t result_alignment = alignof(double);
  };

  /// The free and the zero elements come before the partition's.
  ConeEngine(cones::Partition partition, const ConeOptions& options, std::int64_t free = 0,
             std::int64_t zero = 0);

  /// Refuses a call with an array of the wrong length, in the wrong memory, or overlapping another.
  void check(const Call& call) const;

  template <class Formula>
  void run(const Call& call) {
    check(call);
    run_checked(cones::AllFormulas::index_of<Formula>(), call);
  }
  const cones::ScalingMatrix& scaling_matrix();
  void scaling_values(Operand<const T> scaling, Operand<T> values);

  [[nodiscard]] std::int64_t length() const { return free_ + zero_ + partition_.length(); }
  [[nodiscard]] const cones::Partition& partition() const { return partition_; }
  [[nodiscard]] Backend backend() const { return backend_; }
  [[nodiscard]] cones::Executor<T>& executor() const { return *executor_; }

 private:
  void run_checked(int formula, const Call& call);
  /// The part of a vector that the partition covers.
  template <class Element>
  [[nodiscard]] Operand<Element> conic(Operand<Element> vector) const {
    if (vector.data == nullptr) return vector;
    return {vector.data + free_ + zero_, static_cast<std::size_t>(partition_.length()), vector.memory};
  }

  cones::Partition partition_;
  std::int64_t free_;
  std::int64_t zero_;
  std::optional<cones::ScalingMatrix> scaling_matrix_;
  Backend backend_;
  double weight_;
  std::unique_ptr<cones::Executor<T>> executor_;
};

}  // namespace warpsolve::detail
