#include "solver/verify/penalties.hpp"

#include "kernels/core/errors.hpp"

namespace warpsolve::detail::verification {

Matrix forward_differences(std::span<const std::int64_t> shape, std::int64_t cols) {
  double elements = shape.empty() ? -1 : 1;
  for (const std::int64_t extent : shape) elements *= static_cast<double>(std::max<std::int64_t>(extent, 0));
  if (elements != static_cast<double>(cols)) refuse("tv and smooth need a shape of {} elements", cols);
  Matrix d(cols * std::ssize(shape), cols);
  d.reserve(2 * d.rows());
  for (std::int64_t j = 0, row = 0; j < cols; ++j) {
    std::int64_t stride = cols;
    for (const std::int64_t extent : shape) {
      stride /= extent;
      d.startVec(row);
      if (j / stride % extent < extent - 1) {
        d.insertBack(row, j) = -1;
        d.insertBack(row, j + stride) = 1;
      }
      ++row;
    }
  }
  d.finalize();
  return d;
}

Matrix penalty_rows(const SolveOptions& options, std::int64_t cols, ScalarType real_type) {
  Matrix rows(options.damp > 0 ? cols : 0, cols);
  if (options.damp > 0) {
    const auto& given = options.damp_factors.array();
    const RealVector factors =
        given ? widened_factors(*given, "damping factors", cols, real_type) : RealVector::Ones(cols);
    rows.setIdentity();
    rows.coeffs() = (options.damp * factors).cast<Number>();
  }
  if (options.smooth > 0) {
    Matrix d = forward_differences(options.shape, cols);
    d.coeffs() *= options.smooth;
    append_rows(rows, d);
  }
  return rows;
}

}  // namespace warpsolve::detail::verification
