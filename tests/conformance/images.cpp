#include "tests/conformance/images.hpp"

#include <Eigen/Cholesky>

namespace warpsolve::testing {
namespace {

/// A block of rows for each axis.
Sparse differences(const std::vector<std::int64_t>& shape, Eigen::Index size) {
  std::vector<Eigen::Triplet<Number>> entries;
  Eigen::Index stride = size;
  Eigen::Index row = 0;
  for (const std::int64_t extent : shape) {
    stride /= extent;
    for (Eigen::Index j = 0; j < size; ++j, ++row) {
      if (j / stride % extent + 1 == extent) continue;
      entries.emplace_back(row, j, -1);
      entries.emplace_back(row, j + stride, 1);
    }
  }
  Sparse d(row, size);
  d.setFromTriplets(entries.begin(), entries.end());
  return d;
}

double shrunk_share(double size, double by) { return size > by ? 1 - by / size : 0; }

}  // namespace

Vector Objective::minimiser() const {
  const Eigen::Index size = a.cols();
  const Sparse d = differences(shape, size);
  const Eigen::MatrixXcd roughness = Sparse(d.adjoint() * d);
  Eigen::MatrixXcd normal = a.adjoint() * weights.asDiagonal() * a + smooth * smooth * roughness;
  normal.diagonal() += damp.cwiseAbs2();
  Vector pull = a.adjoint() * weights.cwiseProduct(b) + damp.cwiseAbs2().cwiseProduct(prior);
  if (real) {
    normal = normal.real().eval();
    pull = pull.real().eval();
  }
  if (tv == 0 && l1.isZero() && std::isinf(lower)) return normal.llt().solve(pull);

  const double rho = normal.diagonal().real().mean();
  normal += rho * (roughness + Eigen::MatrixXcd::Identity(size, size));
  const Eigen::LLT<Eigen::MatrixXcd> factors(normal);
  Vector u = Vector::Zero(d.rows());
  Vector y = Vector::Zero(size);
  Vector u_dual = u;
  Vector y_dual = y;
  for (int k = 0; k < 200000; ++k) {
    const Vector x = factors.solve(Vector(pull + rho * (d.adjoint() * (u - u_dual) + y - y_dual)));
    const Vector dx = d * x;
    const Vector before = y;
    u = dx + u_dual;
    y = x + y_dual;
    auto by_pixel = u.reshaped(size, std::ssize(shape));
    for (Eigen::Index j = 0; j < size; ++j) {
      by_pixel.row(j) *= shrunk_share(by_pixel.row(j).norm(), tv / rho);
      y[j] *= shrunk_share(std::abs(y[j]), l1[j] / rho);
      if (y[j].real() < lower) y[j] = lower;
    }
    u_dual += dx - u;
    y_dual += x - y;
    if ((dx - u).norm() + (x - y).norm() + (y - before).norm() < 1e-9 * y.norm()) return y;
  }
  ADD_FAILURE() << "the oracle did not converge";
  return y;
}

}  // namespace warpsolve::testing
