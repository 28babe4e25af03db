// Options that the methods do not know are solved by turning them into a problem that they do. Each step
// below takes some options out of a call, and hands what is left to reformulate().
#pragma once

#include "solver/driver/solve.hpp"

namespace warpsolve::detail {

/// Its x is in the context's memory, and is the caller's only once the whole call has succeeded.
struct Call {
  PreparedMatrix* matrix;
  const Setup* setup;
  SolveOptions options;
  Systems systems;
  std::span<Summary> summaries;
  const Stopwatch* clock;
  /// In place of the options' own lists, so that a part does not copy them.
  std::span<const double> dampings{};
  std::span<const double> noises{};

  [[nodiscard]] Engine& engine() const { return matrix->engine(); }
  [[nodiscard]] Allocator& memory() const { return engine().context().allocator(); }
  [[nodiscard]] std::int64_t rows() const { return matrix->facts().rows; }
  [[nodiscard]] std::int64_t cols() const { return matrix->facts().cols; }
  [[nodiscard]] std::size_t bytes_of(std::int64_t elements) const {
    return elements * matrix->precision().bytes();
  }
  [[nodiscard]] const std::byte* b(std::size_t column) const { return systems.b + column * systems.b_stride; }
  [[nodiscard]] std::byte* x(std::size_t column) const { return systems.x + column * systems.x_stride; }

  /// For some of its columns, with their own values of the options.
  [[nodiscard]] Call part(std::size_t first, std::size_t count) const;
  /// The same on a derived matrix.
  [[nodiscard]] Call on(const Derived& derived) const;
  /// Gives it an x of zeros, which lives in what is returned.
  [[nodiscard]] Buffer<std::byte> take_new_x();
  /// Once it has been solved on a derived matrix: the summaries are of this one, but for the plan.
  void adopt_summaries() const;
};

void check_derived_rows(std::int64_t rows);
/// Those columns' part of an array that has one set of `length` elements, or a set for each column.
TypedArray sets_of(const TypedArray& array, std::int64_t length, std::size_t first, std::size_t count = 1);

/// Whether the methods can take the options as they are.
bool is_direct(const PreparedMatrix& matrix, const SolveOptions& options, std::size_t count);
void solve_reformulated(PreparedMatrix& matrix, const Setup& setup, const Systems& systems,
                        const SolveOptions& options, std::span<Summary> summaries, const Stopwatch& clock);

void reformulate(const Call& call);
void solve_directly(const Call& call);
void solve_for_real_x(const Call& call);
void solve_hybrid(const Call& call);
void solve_with_penalty_rows(const Call& call);
void solve_for_counts(const Call& call);

}  // namespace warpsolve::detail
