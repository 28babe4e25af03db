#include "kernels/cpu/layout.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/core/canonical.hpp"
#include "kernels/cpu/processor.hpp"

namespace warpsolve::detail::cpu {
namespace {

// A smaller task costs less than handing it to another thread.
constexpr std::int64_t entries_per_task = 1 << 14;

template <class T>
struct Rows {
  std::vector<std::int64_t> offsets;
  std::vector<std::int32_t> columns;
  std::vector<T> values;

  [[nodiscard]] T dot(std::int64_t row, const T* x) const {
    T sum{};
    for (std::int64_t k = offsets[row]; k < offsets[row + 1]; ++k)
      sum = multiply_add(values[k], x[columns[k]], sum);
    return sum;
  }
};

template <class T>
Rows<T> adjoint_of(const Rows<T>& a, std::int64_t cols) {
  Rows<T> result{std::vector<std::int64_t>(cols + 1), a.columns, a.values};
  for (const std::int32_t column : a.columns) ++result.offsets[column + 1];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  std::vector<std::int64_t> next = result.offsets;
  for (std::int32_t row = 0; row + 1 < std::ssize(a.offsets); ++row) {
    for (std::int64_t k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const std::int64_t place = next[a.columns[k]]++;
      result.columns[place] = row;
      result.values[place] = conjugate(a.values[k]);
    }
  }
  return result;
}

template <class T>
class TwoPass final : public Layout<T> {
 public:
  TwoPass(Rows<T> a, std::int64_t cols, int tasks)
      : a_(std::move(a)),
        adjoint_(adjoint_of(a_, cols)),
        row_bounds_(split_rows(a_.offsets, tasks)),
        column_bounds_(split_rows(adjoint_.offsets, tasks)),
        t_(a_.offsets.size() - 1),
        squares_(tasks) {}

  double sweep(const RowOperation<T>& operation, T* g, ThreadPool& pool) override {
    pool.run(tasks(), [&](int task) {
      double sum = 0;
      for (std::int64_t i = row_bounds_[task]; i < row_bounds_[task + 1]; ++i) {
        t_[i] = combine(*operation.scalars, a_.dot(i, operation.x), operation.y_at(i));
        sum += squared_magnitude(t_[i]);
      }
      squares_[task] = sum;
    });
    adjoint(t_.data(), g, pool);
    return std::accumulate(squares_.begin(), squares_.end(), 0.0);
  }
  void forward(const T* x, T* y, ThreadPool& pool) override { multiply(a_, row_bounds_, x, y, pool); }
  void adjoint(const T* y, T* x, ThreadPool& pool) override {
    multiply(adjoint_, column_bounds_, y, x, pool);
  }

 private:
  [[nodiscard]] int tasks() const { return static_cast<int>(squares_.size()); }
  void multiply(const Rows<T>& a, const std::vector<std::int64_t>& bounds, const T* x, T* y,
                ThreadPool& pool) {
    pool.run(tasks(), [&](int task) {
      for (std::int64_t i = bounds[task]; i < bounds[task + 1]; ++i) y[i] = a.dot(i, x);
    });
  }

  Rows<T> a_;
  Rows<T> adjoint_;
  std::vector<std::int64_t> row_bounds_;
  std::vector<std::int64_t> column_bounds_;
  std::vector<T> t_;
  std::vector<double> squares_;
};

}  // namespace

std::vector<std::string> layout_names() { return {"rows"}; }

template <class T>
std::unique_ptr<Layout<T>> make_layout(const CsrArrays& arrays, const Settings& /*settings*/,
                                       ThreadPool& pool, ExecutorFacts& facts) {
  auto matrix = canonical_copy<PublicOf<T>>(arrays, pool);
  facts = {.rows = matrix.rows, .cols = matrix.cols, .nnz = matrix.nnz(), .device = processor_name()};
  Rows<T> a{std::move(matrix.offsets), std::move(matrix.columns), {}};
  a.values.reserve(matrix.values.size());
  for (const auto value : matrix.values) {
    a.values.push_back(make_scalar<T>(std::real(value), std::imag(value)));
    facts.largest_entry = std::max<double>(facts.largest_entry, largest_part(a.values.back()));
  }
  facts.plan = "rows: CSR and its adjoint";
  facts.matrix_bytes = 2 * a.values.size() * (sizeof(T) + sizeof(std::int32_t));
  facts.seconds_per_sweep = 2e-9 * static_cast<double>(facts.nnz + facts.rows + facts.cols);
  const auto tasks = std::clamp<std::int64_t>(facts.nnz / entries_per_task, 1, 4L * pool.threads());
  return std::make_unique<TwoPass<T>>(std::move(a), facts.cols, static_cast<int>(tasks));
}

#define WARPSOLVE_INSTANTIATE(T)                                                                  \
  template std::unique_ptr<Layout<T>> make_layout(const CsrArrays&, const Settings&, ThreadPool&, \
                                                  ExecutorFacts&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
