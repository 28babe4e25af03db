#include "apps/bench/cpu/eigen_loop.hpp"

#include <Eigen/SparseCore>
#include <limits>
#include <memory>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::bench {
namespace {

template <class T>
class EigenLoop {
 public:
  explicit EigenLoop(const CsrMatrix<T>& matrix) : a_(matrix.rows, matrix.cols) {
    a_.resizeNonZeros(matrix.nnz());
    std::copy(matrix.offsets.begin(), matrix.offsets.end(), a_.outerIndexPtr());
    std::copy(matrix.columns.begin(), matrix.columns.end(), a_.innerIndexPtr());
    std::copy(matrix.values.begin(), matrix.values.end(), a_.valuePtr());
    adjoint_ = a_.adjoint();
  }

  void run(const std::vector<T>& b, std::vector<T>& answer, const Iteration& iteration) {
    const auto step = static_cast<detail::RealOf<T>>(iteration.step);
    const auto momentum = static_cast<detail::RealOf<T>>(iteration.momentum);
    x_.setZero(a_.cols());
    v_.setZero(a_.cols());
    for (std::int64_t k = 0; k < iteration.count; ++k) {
      residual_ = Eigen::Map<const Vector>(b.data(), a_.rows());
      residual_.noalias() -= a_ * v_;
      gradient_.noalias() = adjoint_ * residual_;
      next_ = v_ + step * gradient_;
      v_ = next_ + momentum * (next_ - x_);
      x_.swap(next_);
    }
    answer.assign(x_.data(), x_.data() + x_.size());
  }

 private:
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

  Eigen::SparseMatrix<T, Eigen::RowMajor> a_;
  Eigen::SparseMatrix<T, Eigen::RowMajor> adjoint_;
  Vector x_;
  Vector v_;
  Vector next_;
  Vector residual_;
  Vector gradient_;
};

}  // namespace

template <Scalar T>
Loop<T> make_eigen_loop(const CsrMatrix<T>& matrix, int threads) {
  if (matrix.nnz() > std::numeric_limits<int>::max()) {
    detail::refuse("the Eigen baseline has 32-bit indices, too few for {} entries", matrix.nnz());
  }
  Eigen::setNbThreads(threads);
  return [loop = std::make_shared<EigenLoop<T>>(matrix)](auto&... arguments) { loop->run(arguments...); };
}

#define WARPSOLVE_INSTANTIATE(T) template Loop<T> make_eigen_loop(const CsrMatrix<T>&, int);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::bench
