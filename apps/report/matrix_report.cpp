#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "apps/report/report.hpp"

namespace warpsolve::report {
namespace {

RowLengths measure_rows(const std::vector<std::int64_t>& offsets) {
  std::vector<std::int64_t> lengths(offsets.size() - 1);
  if (lengths.empty()) return {};
  std::adjacent_difference(offsets.begin() + 1, offsets.end(), lengths.begin());
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::nth_element(lengths.begin(), middle, lengths.end());
  const auto [min, max] = std::minmax_element(lengths.begin(), lengths.end());
  return {*min, *middle, *max, static_cast<double>(offsets.back()) / static_cast<double>(lengths.size()),
          std::count(lengths.begin(), lengths.end(), 0)};
}

}  // namespace

template <Scalar T>
MatrixReport describe_matrix(const detail::FileHeader& header, const CsrMatrix<T>& matrix,
                             const Setup& setup) {
  long double squares = 0;  // Its range holds the square of any double.
  for (const T& value : matrix.values) squares += std::norm(std::complex<long double>(value));
  return {header, setup, static_cast<double>(std::sqrt(squares)), measure_rows(matrix.offsets)};
}

template MatrixReport describe_matrix(const detail::FileHeader&, const CsrMatrix<float>&, const Setup&);
template MatrixReport describe_matrix(const detail::FileHeader&, const CsrMatrix<double>&, const Setup&);
template MatrixReport describe_matrix(const detail::FileHeader&, const CsrMatrix<std::complex<float>>&,
                                      const Setup&);
template MatrixReport describe_matrix(const detail::FileHeader&, const CsrMatrix<std::complex<double>>&,
                                      const Setup&);

}  // namespace warpsolve::report
