#include "kernels/cpu/matrix.hpp"

#include "kernels/cpu/processor.hpp"

namespace warpsolve::detail::cpu {

template <class T>
Matrix<T>::Matrix(const CsrArrays& arrays, const Settings& settings)
    : settings_(settings),
      pool_(settings.threads),
      layout_(make_layout<T>(arrays, settings, pool_, facts_)),
      g_(facts_.cols) {}

template <class T>
Matrix<T>::Matrix(const Callbacks& callbacks, const Settings& settings)
    : settings_(settings),
      pool_(settings.threads),
      facts_(callback_facts(callbacks)),
      layout_(make_callback_layout<T>(callbacks, settings.simd)),
      g_(facts_.cols, T{}) {
  facts_.device = processor_name();
}

template <class T>
void Matrix<T>::products(std::span<const RowOperation<T>> lanes, std::span<Gradient<T>> gradients) {
  gradients[0] = {g_.data(), layout_->sweep(lanes[0], g_.data(), pool_)};
}

template <class T>
void Matrix<T>::multiply(std::span<const Multiply<T>> lanes) {
  const Multiply<T>& product = lanes[0];
  if (product.adjoint != 0) {
    adjoint(product.in, product.out);
  } else {
    forward(product.in, product.out);
  }
}

// UNWRITTEN
template <class T>
void Matrix<T>::replace_values(const CsrArrays&) {
  throw Error(ErrorKind::device, "unwritten");
}
template <class T>
std::vector<double> Matrix<T>::row_sums(double) {
  throw Error(ErrorKind::device, "unwritten");
}
template <class T>
std::vector<double> Matrix<T>::column_squares(const RealOf<T>*, double) {
  throw Error(ErrorKind::device, "unwritten");
}
template <class T>
std::vector<T> Matrix<T>::diagonal() {
  throw Error(ErrorKind::device, "unwritten");
}
template <class T>
int Matrix<T>::fewest_shared_lanes() {
  return most_lanes + 1;
}

#define WARPSOLVE_INSTANTIATE(T) template class Matrix<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
