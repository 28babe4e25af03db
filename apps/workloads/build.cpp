// Builds a matrix in two threaded passes: one counts each row, the other fills it in place.
#include <numeric>

#include "apps/workloads/rows.hpp"
#include "apps/workloads/traits.hpp"
#include "apps/workloads/workloads.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/host_memory.hpp"
#include "kernels/core/thread_pool.hpp"

namespace warpsolve::workloads {
namespace {

template <Scalar T>
T scalar_from(float re, [[maybe_unused]] float im) {
  if constexpr (ComplexScalar<T>) {
    return T(re, im);
  } else {
    return re;
  }
}

void for_each_row(const Family& family, std::int64_t rows, detail::ThreadPool& pool, auto visit) {
  const int tasks = 16 * pool.threads();
  pool.run(tasks, [&](int task) {
    std::visit(
        [&](const auto parameters) {
          const std::int64_t end = rows * (task + 1) / tasks;
          for (std::int64_t row = rows * task / tasks; row < end; ++row) visit(parameters, row);
        },
        family);
  });
}

std::vector<std::int64_t> count_rows(const Family& family, std::int64_t rows, detail::ThreadPool& pool) {
  std::vector<std::int64_t> offsets(rows + 1);
  for_each_row(family, rows, pool, [&](const auto& parameters, std::int64_t row) {
    std::int64_t count = 0;
    visit_row(parameters, row, [&](std::int64_t, float, float) { ++count; });
    offsets[row + 1] = count;
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

}  // namespace

template <Scalar T>
CsrMatrix<T> build(const Workload& workload, int threads) {
  const Shape shape = shape_of(workload.family);
  // A row's offset takes no more than an entry.
  detail::check_memory("the matrix's entries", static_cast<std::int64_t>(shape.expected_entries) + shape.rows,
                       sizeof(T) + sizeof(std::int32_t));
  return detail::reporting_memory_errors("building a workload", [&] {
    detail::ThreadPool pool(threads);
    CsrMatrix<T> matrix{shape.rows, shape.cols, count_rows(workload.family, shape.rows, pool)};
    // Faulting in fresh pages takes longer than filling them on many cores.
    pool.run(2, [&](int array) {
      array == 0 ? matrix.values.resize(matrix.offsets.back()) : matrix.columns.resize(matrix.offsets.back());
    });
    for_each_row(workload.family, shape.rows, pool, [&](const auto& parameters, std::int64_t row) {
      std::int32_t* column = matrix.columns.data() + matrix.offsets[row];
      T* value = matrix.values.data() + matrix.offsets[row];
      visit_row(parameters, row, [&](std::int64_t j, float re, float im) {
        *column++ = static_cast<std::int32_t>(j);
        *value++ = scalar_from<T>(re, im);
      });
    });
    if (workload.traits) matrix = with_traits(matrix, *workload.traits, pool);
    return matrix;
  });
}

template <Scalar T>
std::vector<T> right_hand_side(std::int64_t rows) {
  std::vector<T> b(rows);
  for (std::int64_t i = 0; i < rows; ++i) {
    b[i] = scalar_from<T>(draw(i, 0, rhs_real) - 0.5F, draw(i, 0, rhs_imaginary) - 0.5F);
  }
  return b;
}

#define WARPSOLVE_INSTANTIATE(T)                     \
  template CsrMatrix<T> build(const Workload&, int); \
  template std::vector<T> right_hand_side(std::int64_t);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::workloads
