// A matrix whose rows are all weakly diagonally dominant is nonsingular if each has a path, along nonzero
// entries, to one that is strictly so: Shivakumar and Chew, "A sufficient condition for nonvanishing of
// determinants". Each connected set of rows that has no such path adds one null vector at most.
//
// The sets are found by hooking and pointer jumping, in a number of rounds that grows as the logarithm of
// their size. A row's label is the least row known to be in its set, or `anchored`.
#pragma once

#include <optional>

#include "kernels/core/context.hpp"
#include "kernels/core/csr_block.hpp"
#include "kernels/core/racing_int.hpp"

namespace warpsolve::detail {

/// The connected sets of rows that reach no strictly dominant one. An unknown whose row and column are both
/// empty is in none.
struct FloatingSets {
  Buffer<int> roots;             ///< The first row of each one's set, or -1.
  Buffer<std::int64_t> numbers;  ///< Of each root's set.
  int count = 0;
};

template <class ContextType, class T>
struct Dominance {
  static constexpr int anchored = -1;

  ContextType& context;
  CsrPointers<T> csr;
  int* labels;
  RacingInt flag;

  /// Whether the flag was raised since the last call.
  [[nodiscard]] bool was_flagged() const {
    const bool raised = context.allocator().read(flag.place) != 0;
    context.allocator().clear(flag.place, sizeof(int));
    return raised;
  }

  /// Flags a row that is not dominant.
  void label_rows(const double* sizes, double epsilon) const {
    context.for_each(csr.rows, [a = csr, labels = labels, flag = flag, sizes,
                                epsilon] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
      double own = 0;
      double others = 0;
      for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        const int j = a.columns[k];
        const double re = real_part(a.values[k]);
        const double size =
            is_complex<T> ? std::hypot(re, static_cast<double>(imaginary_part(a.values[k]))) : std::fabs(re);
        (j == i ? own : others) += size;
      }
      // A diagonal that was meant to equal the sum has that sum's rounding.
      const double rounding =
          (a.offsets[i + 1] - a.offsets[i]) * epsilon * (sizes != nullptr ? 8 * sizes[i] : own);
      if (others > own + rounding) flag.store(1);
      labels[i] = others < own - 16 * rounding ? anchored : static_cast<int>(i);
    });
  }

  /// A link that goes one way lets a row reach an anchor, but joins no sets.
  void hook(const int* before) const {
    context.for_each(csr.rows,
                     [a = csr, before, labels = labels, flag = flag] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
                       int least = before[i];
                       for (int k = a.offsets[i]; k < a.offsets[i + 1] && least != anchored; ++k) {
                         const int other = before[a.columns[k]];
                         if (other >= least || is_zero(a.values[k])) continue;
                         if (other == anchored || !is_zero(a.at(a.columns[k], i))) least = other;
                       }
                       if (least == before[i]) return;
                       RacingInt{labels + before[i]}.store(least);
                       flag.store(1);
                     });
  }

  void jump() const {
    context.for_each(csr.rows, [labels = labels, flag = flag] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
      const RacingInt own{labels + i};
      for (int hops = 0, label = own.load(); label != anchored; ++hops) {
        const int next = RacingInt{labels + label}.load();
        if (next == label) return;
        own.store(label = next);
        if (hops < 32) continue;
        flag.store(1);
        return;
      }
    });
  }

  /// Returns how many there are.
  int number_sets(const int* is_linked, const double* sizes, std::int64_t* numbers) const {
    context.for_each(csr.rows, [=, labels = labels] WARPSOLVE_IN_CONTEXT(std::int64_t i) {
      if (labels[i] == i && is_linked[i] == 0 && (sizes == nullptr || sizes[i] == 0)) labels[i] = anchored;
      numbers[i] = labels[i] == i ? 1 : 0;
    });
    return static_cast<int>(context.exclusive_sum(numbers, csr.rows + 1));
  }

  void mark_linked(const Buffer<int>& flags) const {
    context.for_each(csr.nnz, [a = csr, is_linked = flags.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
      if (!is_zero(a.values[k])) RacingInt{is_linked + a.columns[k]}.store(1);
    });
  }
};

/// Empty unless all rows are dominant, to within `epsilon` of their diagonal. Where that has come from a
/// cancellation, `sizes` has what it was before.
template <class ContextType, class T>
std::optional<FloatingSets> floating_sets(ContextType& context, const CsrPointers<T>& csr,
                                          const double* sizes, double epsilon) {
  // One-way links take a round each, and a long chain of them is not worth following.
  constexpr int most_rounds = 64;
  Allocator& memory = context.allocator();
  auto labels = memory.uninitialised<int>(csr.rows);
  const auto scratch = memory.uninitialised<int>(csr.rows);
  const auto flag = memory.zeroed<int>(1);
  const Dominance<ContextType, T> sets{context, csr, labels.data(), {flag.data()}};
  sets.label_rows(sizes, epsilon);
  if (sets.was_flagged()) return std::nullopt;
  for (int round = 0; round < most_rounds; ++round) {
    memory.copy(scratch.data(), labels.data(), labels.bytes());
    sets.hook(scratch.data());
    if (!sets.was_flagged()) {
      memory.clear(scratch.data(), scratch.bytes());
      sets.mark_linked(scratch);
      auto numbers = memory.uninitialised<std::int64_t>(csr.rows + 1);
      const int count = sets.number_sets(scratch.data(), sizes, numbers.data());
      return FloatingSets{std::move(labels), std::move(numbers), count};
    }
    sets.jump();
    while (sets.was_flagged()) sets.jump();
  }
  return std::nullopt;
}

}  // namespace warpsolve::detail
