#include "kernels/cpu/matrix.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <utility>

#include "kernels/core/errors.hpp"
#include "kernels/cpu/processor.hpp"

namespace warpsolve::detail::cpu {
namespace {

/// In double, and before any square, which could otherwise overflow.
template <class T>
auto scaled(T value, double scale) {
  if constexpr (is_complex<T>) {
    return std::complex<double>(scale * value.re, scale * value.im);
  } else {
    return scale * value;
  }
}

}  // namespace

template <class T>
Matrix<T>::Matrix(const CsrArrays& arrays, const Settings& settings)
    : settings_(settings), pool_(settings.threads), layout_(make_layout<T>(arrays, settings, pool_, facts_)) {
  facts_.ranks = settings.ranks;
  if (settings.ranks->split) layout_ = sum_over_ranks(std::move(layout_), facts_.cols, *settings.ranks);
  reserve_lanes(1);
}

template <class T>
Matrix<T>::Matrix(const Callbacks& callbacks, const Settings& settings)
    : settings_(settings),
      pool_(settings.threads),
      facts_(callback_facts(callbacks)),
      layout_(make_callback_layout<T>(callbacks, settings.simd)) {
  reserve_lanes(1);
  facts_.device = processor_name();
}

template <class T>
void Matrix<T>::products(std::span<const RowOperation<T>> lanes, std::span<Gradient<T>> gradients) {
  std::array<Sweep<T>, most_lanes> sweeps;
  for (std::size_t k = 0; k < lanes.size(); ++k) sweeps[k] = {lanes[k], g_[k].data()};
  layout_->sweep_together({sweeps.data(), lanes.size()}, pool_);
  for (std::size_t k = 0; k < lanes.size(); ++k) gradients[k] = {sweeps[k].g, sweeps[k].t_squared};
}

template <class T>
void Matrix<T>::multiply(std::span<const Multiply<T>> lanes) {
  if (lanes[0].adjoint != 0) {
    layout_->adjoint_together(lanes, pool_);
  } else {
    layout_->forward_together(lanes, pool_);
  }
}

/// The plan depends on the pattern alone, so building afresh keeps it.
template <class T>
void Matrix<T>::replace_values(const CsrArrays& arrays) {
  ExecutorFacts facts;
  auto layout = make_layout<T>(arrays, settings_, pool_, facts);
  if (facts.nnz != facts_.nnz) {
    refuse("new values need the same pattern, but the matrix has {} entries and the new one {}", facts_.nnz,
           facts.nnz);
  }
  layout->reserve_lanes(static_cast<int>(g_.size()));
  layout_ = std::move(layout);
  facts_ = std::move(facts);
}

template <class T>
std::vector<double> Matrix<T>::row_sums(double scale) {
  std::vector<double> sums(facts_.rows);
  layout_->for_each_entry([&](std::int64_t row, std::int64_t /*column*/, T value) {
    sums[row] += std::abs(scaled(value, scale));
  });
  return sums;
}

template <class T>
std::vector<double> Matrix<T>::column_squares(const RealOf<T>* weights, double scale) {
  std::vector<double> sums(facts_.cols);
  layout_->for_each_entry([&](std::int64_t row, std::int64_t column, T value) {
    sums[column] += (weights != nullptr ? weights[row] : 1) * std::norm(scaled(value, scale));
  });
  return sums;
}

template <class T>
std::vector<T> Matrix<T>::diagonal() {
  std::vector<T> entries(std::min(facts_.rows, facts_.cols));
  layout_->for_each_entry([&](std::int64_t row, std::int64_t column, T value) {
    if (row == column) entries[row] += value;  // A zero may share the entry's place.
  });
  return entries;
}

template <class T>
int Matrix<T>::fewest_shared_lanes() {
  if (!layout_->shared) return most_lanes + 1;
  reserve_lanes(most_lanes);
  return 2;
}

template <class T>
void Matrix<T>::reserve_lanes(int count) {
  layout_->reserve_lanes(count);
  while (std::ssize(g_) < count) g_.emplace_back(facts_.cols, T{});
}

#define WARPSOLVE_INSTANTIATE(T) template class Matrix<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
