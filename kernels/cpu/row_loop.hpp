// RowLoop on the host's threads: see kernels/core/row_loop.hpp.
#pragma once

#include <algorithm>

#include "kernels/core/row_loop.hpp"
#include "kernels/core/search.hpp"
#include "kernels/cpu/context.hpp"

namespace warpsolve::detail {

template <>
class RowLoop<cpu::Context> {
 public:
  RowLoop(cpu::Context& context, RowPattern pattern) : pool_(&context.pool()), pattern_(pattern) {}

  [[nodiscard]] const RowLoop& on(Stream /*stream*/) const { return *this; }

  template <class Sum, class Term, class Finish>
  void reduce(const Term& term, const Finish& finish) const {
    reduce_where<Sum>(EveryRow{}, term, finish);
  }

  template <class Sum, class Wanted, class Term, class Finish>
  void reduce_where(const Wanted& wanted, const Term& term, const Finish& finish) const {
    for_each_row([=, offsets = pattern_.offsets](int i) {
      if (!wanted(i)) return;
      // Two sums, so that an addition need not wait for the one before.
      Sum even{};
      Sum odd{};
      int k = offsets[i];
      const int end = offsets[i + 1];
      for (; k + 1 < end; k += 2) {
        even += term(i, k);
        odd += term(i, k + 1);
      }
      if (k < end) even += term(i, k);
      even += odd;
      finish(i, even);
    });
  }

  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    for_each_row([=, offsets = pattern_.offsets](int i) {
      for (int k = offsets[i], end = offsets[i + 1]; k < end; ++k) visit(i, k);
    });
  }

  template <class Visit>
  void for_each_row(const Visit& visit) const {
    const std::int64_t work = std::int64_t{pattern_.rows} + pattern_.nnz;
    const auto parts = static_cast<int>(std::clamp<std::int64_t>(work / least_work, 1, 8 * pool_->threads()));
    pool_->run(parts, [&](int part) {
      const Visit own = visit;  // No store can then alias its captures.
      const int last = first_row_after(work * (part + 1) / parts);
      for (int i = first_row_after(work * part / parts); i < last; ++i) own(i);
    });
  }

 private:
  // A smaller part costs less than handing it to another thread.
  static constexpr std::int64_t least_work = 8192;

  [[nodiscard]] int first_row_after(std::int64_t work) const {
    if (pattern_.nnz == 0) return static_cast<int>(work);  // It may have no offsets.
    return search(0, pattern_.rows, [&](int i) { return std::int64_t{i} + pattern_.offsets[i] >= work; });
  }

  ThreadPool* pool_;
  RowPattern pattern_;
};

}  // namespace warpsolve::detail
