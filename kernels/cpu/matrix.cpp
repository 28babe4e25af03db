#include "kernels/cpu/matrix.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <utility>

#include "kernels/core/errors.hpp"
#include "kernels/core/iteration.hpp"
#include "kernels/cpu/entries.hpp"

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
Matrix<T>::Matrix(Context& context, const CsrArrays& arrays, Settings settings)
    : context_(context),
      settings_(std::move(settings)),
      layout_(make_layout<T>(arrays, settings_, context, facts_)) {
  if (context.ranks().split) layout_ = sum_over_ranks(std::move(layout_), facts_.cols, context.ranks());
  facts_.has_adjoint = settings_.use.adjoint;
  reserve_systems(1);
}

template <class T>
Matrix<T>::Matrix(Context& context, const Callbacks& callbacks, Settings settings)
    : context_(context),
      settings_(std::move(settings)),
      layout_(make_callback_layout<T>(callbacks, context.simd())) {
  facts_ = callback_facts(callbacks);
  reserve_systems(1);
}

template <class T>
std::unique_ptr<Operator> Matrix<T>::companion(const CsrArrays& arrays) const {
  context_.check_location(arrays.values, arrays.memory, "the preconditioner");
  return std::make_unique<Matrix>(context_, arrays, Settings{.use = {.adjoint = false}});
}

template <class T>
void Matrix<T>::products(std::span<const RowOperation<T>> systems, std::span<Gradient<T>> gradients) {
  std::array<SweepJob<T>, most_systems> sweeps;
  for (std::size_t k = 0; k < systems.size(); ++k) sweeps[k] = {systems[k], g_[k].data()};
  layout_->sweep_shared({sweeps.data(), systems.size()}, context_.pool());
  for (std::size_t k = 0; k < systems.size(); ++k) gradients[k] = {sweeps[k].g, sweeps[k].t_squared};
}

template <class T>
void Matrix<T>::multiply(Direction direction, std::span<const Multiply<void>> products, Stream /*stream*/) {
  if (direction == Direction::adjoint) {
    layout_->adjoint_shared(typed<T>(products).span(), context_.pool());
  } else {
    layout_->forward_shared(typed<T>(products).span(), context_.pool());
  }
}

/// The plan depends on the pattern alone, so building afresh keeps it.
template <class T>
void Matrix<T>::replace_values(const CsrArrays& arrays) {
  OperatorFacts facts;
  auto layout = make_layout<T>(arrays, settings_, context_, facts);
  if (facts.nnz != facts_.nnz) {
    refuse("new values need the same pattern, but the matrix has {} entries and the new one {}", facts_.nnz,
           facts.nnz);
  }
  layout->reserve_systems(static_cast<int>(g_.size()));
  layout_ = std::move(layout);
  facts_ = std::move(facts);
}

template <class T>
std::vector<CsrBlock<T>> Matrix<T>::entries() const {
  return collect_entries(*layout_, facts_, context_);
}

template <class T>
std::vector<CsrBlock<T>> Matrix<T>::adjoint_entries() const {
  std::vector<CsrBlock<T>> blocks = entries();
  for (CsrBlock<T>& block : blocks) block.csr = adjoint_of(block.csr->pointers(), context_.allocator());
  return blocks;
}

template <class T>
void Matrix<T>::row_sums(double scale, double* sums) {
  std::fill_n(sums, facts_.rows, 0);
  layout_->for_each_entry([&](std::int64_t row, std::int64_t /*column*/,
                              T value) { sums[row] += std::abs(scaled(value, scale)); },
                          &context_.pool());
}

template <class T>
void Matrix<T>::line_squares(const LineSquares& wanted) {
  std::fill_n(wanted.of_rows, facts_.rows, 0);
  std::fill_n(wanted.of_columns, facts_.cols, 0);
  layout_->for_each_entry(
      [wanted](std::int64_t row, std::int64_t column, T value) {
        const double term = wanted.term(row, column, value);
        wanted.of_rows[row] += term;
        wanted.of_columns[column] += term;
      },
      nullptr);
}

template <class T>
void Matrix<T>::diagonal(void* entries) {
  auto* const diagonal = static_cast<T*>(entries);
  std::fill_n(diagonal, facts_.rows, T{});
  layout_->for_each_entry(
      [&](std::int64_t row, std::int64_t column, T value) {
        if (row == column) diagonal[row] += value;  // A zero may share the entry's place.
      },
      &context_.pool());
}

template <class T>
int Matrix<T>::fewest_shared_systems() {
  if (!layout_->shared) return never_shared;
  reserve_systems(most_systems);
  return 2;
}

template <class T>
void Matrix<T>::reserve_systems(int count) {
  layout_->reserve_systems(count);
  while (settings_.use.adjoint && std::ssize(g_) < count) g_.emplace_back(facts_.cols, T{});
}

#define WARPSOLVE_INSTANTIATE(T) template class Matrix<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
