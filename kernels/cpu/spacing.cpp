#include "kernels/cpu/spacing.hpp"

#include <algorithm>

#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/geometry.hpp"

namespace warpsolve::detail::cpu {
namespace {

template <class T>
class Spaced final : public Layout<T> {
 public:
  Spaced(std::unique_ptr<Layout<T>> inner, std::int64_t cols)
      : inner_(std::move(inner)), cols_(cols), x_(spaced_column(cols, sizeof(T)), T{}), g_(x_.size()) {}

  double sweep(const RowOperation<T>& operation, T* g, ThreadPool& pool) override {
    spread(operation.x, pool);
    RowOperation<T> spaced = operation;
    spaced.x = x_.data();
    const double t_squared = inner_->sweep(spaced, g_.data(), pool);
    collect(g, pool);
    return t_squared;
  }
  void forward(const T* x, T* y, ThreadPool& pool) override {
    spread(x, pool);
    inner_->forward(x_.data(), y, pool);
  }
  void adjoint(const T* y, T* x, ThreadPool& pool) override {
    inner_->adjoint(y, g_.data(), pool);
    collect(x, pool);
  }
  void for_each_entry(const EntryVisitor<T>& visit, ThreadPool* pool) const override {
    constexpr std::int64_t gap = cache_line / sizeof(T);
    const auto unspaced = [&](std::int64_t row, std::int64_t spaced, T value) {
      const bool in_gap = spaced % (page + gap) >= page;  // A zero that fills up a pair.
      if (!in_gap) visit(row, spaced - spaced / (page + gap) * gap, value);
    };
    inner_->for_each_entry(unspaced, pool);
  }
  [[nodiscard]] std::size_t bytes() const override { return inner_->bytes() + bytes_of(x_) + bytes_of(g_); }

 private:
  static constexpr std::int64_t page = page_bytes / sizeof(T);

  void spread(const T* x, ThreadPool& pool) {
    for_each_page(pool, [&](std::int64_t j, std::int64_t count) {
      std::copy_n(x + j, count, x_.data() + spaced_column(j, sizeof(T)));
    });
  }
  void collect(T* g, ThreadPool& pool) const {
    for_each_page(pool, [&](std::int64_t j, std::int64_t count) {
      std::copy_n(g_.data() + spaced_column(j, sizeof(T)), count, g + j);
    });
  }

  /// Calls visit(first column, count).
  void for_each_page(ThreadPool& pool, const auto& visit) const {
    constexpr std::int64_t per_task = 64 * page;
    pool.run(static_cast<int>(ceil_div(cols_, per_task)), [&](int task) {
      const std::int64_t end = std::min(cols_, (task + 1) * per_task);
      for (std::int64_t j = task * per_task; j < end; j += page) visit(j, std::min(page, end - j));
    });
  }

  std::unique_ptr<Layout<T>> inner_;
  std::int64_t cols_;
  Array<T> x_;
  Array<T> g_;
};

}  // namespace

std::int64_t space_columns(std::vector<std::int32_t>& columns, std::int64_t cols, std::size_t scalar_bytes,
                           ThreadPool& pool) {
  const int parts = pool.threads();
  pool.run(parts, [&](int part) {
    const auto first = columns.begin() + std::ssize(columns) * part / parts;
    const auto last = columns.begin() + std::ssize(columns) * (part + 1) / parts;
    std::transform(first, last, first,
                   [=](std::int32_t j) { return static_cast<std::int32_t>(spaced_column(j, scalar_bytes)); });
  });
  return spaced_column(cols, scalar_bytes);
}

template <class T>
std::unique_ptr<Layout<T>> make_spaced(std::unique_ptr<Layout<T>> inner, std::int64_t cols) {
  return std::make_unique<Spaced<T>>(std::move(inner), cols);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<Layout<T>> make_spaced(std::unique_ptr<Layout<T>>, std::int64_t);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
