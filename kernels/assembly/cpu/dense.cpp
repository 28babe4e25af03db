// Counts what each part of a dense array keeps, then writes it. Parts ignore rows, so any shape goes alike.
#include "kernels/assembly/cpu/host.hpp"

namespace warpsolve::detail::assembly {

template <class T>
CsrMatrix<T> Host::keep_large(const DenseArray<T>& dense, const Threshold<T>& threshold) {
  const std::int64_t cols = dense.cols;
  const std::int64_t count = dense.rows * cols;
  const Loose<T>* from = loose(dense.values.data);
  const auto before =
      passes_before_each_part(count, [=](std::int64_t k) { return threshold.keeps(from[k]); });
  const std::int64_t nnz = before.back();
  require_room(*this, nnz, "entries", csr_bytes<T>(dense.rows, nnz));
  CsrMatrix<T> kept{dense.rows, cols, zeros<std::int64_t>(dense.rows + 1), array<std::int32_t>(nnz),
                    array<T>(nnz)};
  for_each_part(count, [&](int part, std::int64_t k, std::int64_t last) {
    for (std::int64_t to = before[part]; k < last;) {
      const std::int64_t row = k / cols;
      if (k == row * cols) kept.offsets[row] = to;
      for (const std::int64_t end = std::min(last, (row + 1) * cols); k < end; ++k) {
        if (!threshold.keeps(from[k])) continue;
        if (!is_finite(from[k])) refuse_dense_value(k, cols);
        kept.columns[to] = static_cast<std::int32_t>(k - row * cols);
        kept.values[to++] = dense.values.data[k];
      }
    }
  });
  kept.offsets.back() = nnz;
  return kept;
}

#define WARPSOLVE_INSTANTIATE(T) \
  template CsrMatrix<T> Host::keep_large(const DenseArray<T>&, const Threshold<T>&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::assembly
