// How the CPU stores a matrix and forms its products.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>
#include <warpsolve/csr.hpp>

#include "kernels/core/operator.hpp"
#include "kernels/core/sweep.hpp"
#include "kernels/core/thread_pool.hpp"
#include "kernels/cpu/context.hpp"

namespace warpsolve::detail::cpu {

struct Settings {
  std::string forced_layout{};  ///< For tests and benchmarks; empty lets the planner choose.
  bool always_share = false;    ///< For tests: systems share the matrix even where that does not pay.
  Use use{};
};

/// What Settings::forced_layout may be.
std::vector<std::string> layout_names();

template <class T>
using EntryVisitor = std::function<void(std::int64_t row, std::int64_t column, T value)>;

/// One system's sweep, with its results.
template <class T>
struct SweepJob {
  RowOperation<T> operation;
  T* g;
  double t_squared = 0;
};

template <class T>
class Layout {
 public:
  virtual ~Layout() = default;
  /// Writes g = A^H (w t) and returns |t|^2.
  virtual double sweep(const RowOperation<T>& operation, T* g, ThreadPool& pool) = 0;
  virtual void forward(const T* x, T* y, ThreadPool& pool) = 0;
  virtual void adjoint(const T* y, T* x, ThreadPool& pool) = 0;
  /// In a fixed order on the calling thread or, given a pool, with each row on one of its threads. Zeros may
  /// be added at any place in the matrix.
  virtual void for_each_entry(const EntryVisitor<T>& visit, ThreadPool* pool) const = 0;
  [[nodiscard]] virtual std::size_t bytes() const = 0;

  /// Systems get the same bits together as alone. A layout that cannot share its reads takes them in turn.
  virtual void reserve_systems(int /*count*/) {}
  virtual void sweep_shared(std::span<SweepJob<T>> systems, ThreadPool& pool) {
    for (SweepJob<T>& system : systems) system.t_squared = sweep(system.operation, system.g, pool);
  }
  virtual void forward_shared(std::span<const Multiply<T>> systems, ThreadPool& pool) {
    for (const Multiply<T>& system : systems) forward(system.in, system.out, pool);
  }
  virtual void adjoint_shared(std::span<const Multiply<T>> systems, ThreadPool& pool) {
    for (const Multiply<T>& system : systems) adjoint(system.in, system.out, pool);
  }

  bool shared = false;                             ///< Whether systems should share reads.
  std::vector<std::array<std::int32_t, 2>> zeros;  ///< The row and column of each explicit zero.
};

/// Checks host arrays, stores them, and describes the result in `facts`.
template <class T>
std::unique_ptr<Layout<T>> make_layout(const CsrArrays& arrays, const Settings& settings, Context& context,
                                       OperatorFacts& facts);

/// One rank's rows, as part of the whole matrix.
template <class T>
std::unique_ptr<Layout<T>> sum_over_ranks(std::unique_ptr<Layout<T>> local, std::int64_t cols, Ranks& ranks);

/// The user's own products.
template <class T>
std::unique_ptr<Layout<T>> make_callback_layout(const Callbacks& callbacks, Simd simd);

}  // namespace warpsolve::detail::cpu
