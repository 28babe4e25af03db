// One system's operands for a sweep beneath the Solver, and the check of its results against plain loops.
#pragma once

#include <numeric>

#include "tests/gpu/device_array.hpp"
#include "tests/gpu/layouts.hpp"

namespace warpsolve::testing {

template <class U>
std::vector<U> download(const void* from, std::int64_t count) {
  std::vector<U> values(count);
  require_success(cudaMemcpy(values.data(), from, count * sizeof(U), cudaMemcpyDefault));
  return values;
}

/// Systems differ in every way that they may. System 2 is done and system 4 is not, and both hold NaNs.
template <class T>
struct System {
  using Native = detail::NativeOf<T>;
  using Real = detail::RealOf<T>;

  System(const CsrMatrix<T>& a, int index)
      : has_y(index % 4 != 1),
        stores_t(index % 4 != 3),
        poisoned(index == 2 || index == 4),
        scalars{static_cast<Real>(index - 2.5), static_cast<Real>(0.25 * index + 1), index == 2},
        x(poisoned ? std::vector<T>(a.cols, NAN) : random_vector<T>(a.cols, index)),
        y(random_vector<T>(a.rows, 100 + index)) {}

  [[nodiscard]] detail::RowOperation<Native> operation(const Real* weights) const {
    return {device_scalars.data(), native(device_x.data()), has_y ? native(device_y.data()) : nullptr,
            weights, stores_t ? native(device_y.data()) : nullptr};
  }

  void expect_sweep(const CsrMatrix<T>& a, const std::vector<Real>& weights,
                    const detail::cuda::Gradient<Native>& gradient) const {
    if (scalars.done || !stores_t) {
      EXPECT_TRUE(device_y.download() == y);
    }
    if (poisoned) return;
    std::vector<Exact> t = product_of(a, x);
    for (std::int64_t i = 0; i < a.rows; ++i)
      t[i] = double{scalars.alpha} * t[i] + (has_y ? double{scalars.beta} * Exact(y[i]) : 0);
    if (stores_t) expect_close(device_y.download(), t);
    double square = 0;
    for (std::int64_t i = 0; i < a.rows; ++i) {
      square += weights[i] * std::norm(t[i]);
      t[i] *= weights[i];
    }
    const auto shares = download<double>(gradient.squares, gradient.square_count);
    EXPECT_NEAR(std::accumulate(shares.begin(), shares.end(), 0.0), square,
                1000 * detail::epsilon<T> * square);
    const DeviceArray<T> g(a.cols);
    detail::cuda::write_out(gradient.product, native(g.data()), false, nullptr);
    expect_close(g.download(), product_of(a, t, true));
  }

  bool has_y;
  bool stores_t;
  bool poisoned;
  detail::SweepScalars<Native> scalars;
  std::vector<T> x;
  std::vector<T> y;
  DeviceArray<detail::SweepScalars<Native>> device_scalars{std::vector{scalars}};
  DeviceArray<T> device_x{x};
  DeviceArray<T> device_y{y};
};

template <class T>
void expect_products(OpenMatrix<T>& matrix, const CsrMatrix<T>& a) {
  const std::vector<T> x = random_vector<T>(a.cols, 1);
  const std::vector<T> y = random_vector<T>(a.rows, 2);
  const DeviceArray<T> ax(a.rows);
  const DeviceArray<T> ahy(a.cols);
  matrix.multiply(detail::Direction::forward, DeviceArray(x).data(), ax.data());
  matrix.multiply(detail::Direction::adjoint, DeviceArray(y).data(), ahy.data());
  expect_close(ax.download(), product_of(a, x));
  expect_close(ahy.download(), product_of(a, y, true));
}

}  // namespace warpsolve::testing
