// Several cycles in place of one, for a Schur complement that costs far less than the iteration around it.
// Chebyshev's polynomials of the fourth kind combine them, and need only the bound of 1 that a symmetric
// cycle has: Lottes, "Optimal polynomial smoothers for multigrid V-cycles". The result is as fixed and as
// definite as the cycle.
#pragma once

#include "solver/preconditioners/inverse/blockwise.hpp"

namespace warpsolve::detail::inverse {

template <class ContextType, class Wide>
class Chebyshev final : public Operator {
 public:
  /// A poor cycle then takes a sixth of the iterations.
  static constexpr int degree = 8;

  Chebyshev(ContextType& context, SharedCsr<Wide> matrix, std::shared_ptr<Operator> cycle)
      : matrix_(context, std::move(matrix)),
        cycle_(std::move(cycle)),
        vectors_(context.allocator().template zeroed<Wide>(std::int64_t{3} * matrix_.csr->rows)) {
    facts_ = cycle_->facts();
  }

  void multiply(Direction /*direction*/, std::span<const Multiply<void>> products, Stream stream) override {
    for (const Multiply<Wide>& product : typed<Wide>(products)) {
      for (int k = 1; k <= degree; ++k) advance(k, product, stream);
    }
  }

  void advance(int k, const Multiply<Wide>& product, Stream stream) {
    constexpr double bound = 1.02;  // With room for rounding.
    const CsrPointers<Wide> a = matrix_.csr->pointers();
    Wide* const residual = vectors_.data();
    Wide* const cycled = residual + a.rows;
    Wide* const step = cycled + a.rows;
    Wide* const x = product.out;
    if (k > 1) {
      matrix_.loop.on(stream).template reduce<Wide>(
          [=] WARPSOLVE_IN_CONTEXT(int, int l) { return times(a.values[l], x[a.columns[l]]); },
          [=, b = product.in] WARPSOLVE_IN_CONTEXT(int i, Wide image) { residual[i] = b[i] - image; });
    }
    const Multiply<void> inner{product.done, k > 1 ? residual : product.in, cycled};
    cycle_->multiply(Direction::forward, {&inner, 1}, stream);
    matrix_.loop.on(stream).for_each_row(
        [=, carry = (2.0 * k - 3) / (2 * k + 1),
         gain = (8.0 * k - 4) / (2 * k + 1) / bound] WARPSOLVE_IN_CONTEXT(int i) {
          step[i] = gain * cycled[i] + (k > 1 ? carry * step[i] : Wide{});
          x[i] = step[i] + (k > 1 ? x[i] : Wide{});
        });
  }

 private:
  Rows<ContextType, Wide> matrix_;
  std::shared_ptr<Operator> cycle_;
  Buffer<Wide> vectors_;
};

}  // namespace warpsolve::detail::inverse
