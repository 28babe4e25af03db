// The squared norms of an operator's rows or columns, roughly, from its products with random vectors.
#pragma once

#include "kernels/core/random.hpp"
#include "solver/survey/lines.hpp"
#include "solver/survey/survey.hpp"

namespace warpsolve::detail {

template <class MatrixType>
Buffer<double> sampled_squares(MatrixType& matrix, const ScalesRequest& request, bool of_rows) {
  using T = MatrixType::Value;
  using Real = RealOf<T>;
  // Among ten million like lines, the least then comes out about a hundredth of the largest.
  constexpr int samples = 4;
  constexpr double variance = is_complex<T> ? 1.0 / 6 : 1.0 / 12;
  auto& context = matrix.context();
  const OperatorFacts& facts = matrix.facts();
  const auto in = context.allocator().template uninitialised<T>(of_rows ? facts.cols : facts.rows);
  const auto out = context.allocator().template uninitialised<T>(of_rows ? facts.rows : facts.cols);
  auto squares = context.allocator().template zeroed<double>(out.size());
  const auto* const weights = static_cast<const Real*>(of_rows ? nullptr : request.arrays.weights);
  const LineSquares line{request.scale, of_rows ? request.arrays.weights : nullptr};
  for (std::uint64_t stream = 30; stream < 30 + samples; ++stream) {
    context.for_each(in.size(), [to = in.data(), weights, stream] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
      to[k] = (weights != nullptr ? std::sqrt(weights[k]) : Real{1}) * centred_at<T>(k, stream);
    });
    const Multiply<void> product{nullptr, in.data(), out.data()};
    static_cast<Operator&>(matrix).multiply(of_rows ? Direction::forward : Direction::adjoint, {&product, 1},
                                            context.stream());
    context.for_each(out.size(),
                     [line, of = out.data(), to = squares.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
                       to[k] += line.term(k, k, of[k]) / (samples * variance);
                     });
  }
  return squares;
}

}  // namespace warpsolve::detail
