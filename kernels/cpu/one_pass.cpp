#include "kernels/cpu/one_pass.hpp"

#include <array>
#include <cstring>
#include <numeric>
#include <span>

#include "kernels/cpu/combine.hpp"

namespace warpsolve::detail::cpu {
namespace {

// A shorter sum costs less than handing it to another thread.
constexpr std::int64_t additions_per_task = 1 << 14;

struct Task {
  std::span<const Block> blocks;
  Window window{};
  std::int64_t copy_offset = 0;  ///< Of a private window among all the copies.
};

/// Runs of about equal work, counting a row as one more value.
std::vector<Task> divide(const std::vector<Block>& blocks, std::int64_t cols, int count) {
  const auto work_before = [](const Block& block) { return block.first_value + block.first_row; };
  const std::int64_t work =
      blocks.empty() ? 0 : work_before(blocks.back()) + blocks.back().values + blocks.back().rows;
  std::vector<Task> tasks;
  std::vector<ColumnSpan> spans(count);
  auto first = blocks.begin();
  for (int k = 0; k < count; ++k) {
    const auto last = std::partition_point(first, blocks.end(), [&](const Block& block) {
      return work_before(block) + block.values / 2 < ceil_div(work, count) * (k + 1);
    });
    tasks.push_back({{first, last}});
    for (; first != last; ++first) spans[k].include(first->columns);
  }
  const std::vector<Window> windows = assign_windows(spans, cols);
  for (int k = 0; k < count; ++k) tasks[k].window = windows[k];
  return tasks;
}

/// Returns the length of all the copies. They are set apart, so that no two share a cache line.
std::int64_t place_copies(std::vector<Task>& tasks) {
  constexpr std::int64_t gap = 2 * cache_line / sizeof(float);
  std::int64_t length = 0;
  for (Task& task : tasks) {
    if (task.window.in_place) continue;
    task.copy_offset = length;
    length += round_up(task.window.columns.size(), gap) + gap;
  }
  return length;
}

template <class T>
class OnePass final : public Layout<T> {
 public:
  OnePass(std::unique_ptr<RowBlocks<T>> storage, std::int64_t cols, int tasks, Simd simd)
      : storage_(std::move(storage)),
        cols_(cols),
        simd_(simd),
        tasks_(divide(storage_->blocks, cols, tasks)),
        copies_(place_copies(tasks_)),
        squares_(tasks) {}

  double sweep(const RowOperation<T>& operation, T* g, ThreadPool& pool) override {
    pool.run(task_count(), [&](int k) {
      alignas(cache_line) std::array<T, most_block_rows> t;
      double squares = 0;
      add_adjoint(tasks_[k], g, [&](const Block& block) {
        storage_->forward(block, operation.x + block.columns.begin, t.data());
        squares += combine_rows(operation, block.first_row, block.rows, t.data(), simd_);
        return t.data();
      });
      squares_[k] = squares;
    });
    add_copies(g, pool);
    return std::accumulate(squares_.begin(), squares_.end(), 0.0);
  }

  void forward(const T* x, T* y, ThreadPool& pool) override {
    pool.run(task_count(), [&](int k) {
      for (const Block& block : tasks_[k].blocks)
        storage_->forward(block, x + block.columns.begin, y + block.first_row);
    });
  }

  void adjoint(const T* y, T* x, ThreadPool& pool) override {
    pool.run(task_count(), [&](int k) {
      add_adjoint(tasks_[k], x, [y](const Block& block) { return y + block.first_row; });
    });
    add_copies(x, pool);
  }

  [[nodiscard]] std::size_t bytes() const override {
    return storage_->bytes() + bytes_of(storage_->blocks) + bytes_of(copies_);
  }

 private:
  [[nodiscard]] int task_count() const { return static_cast<int>(tasks_.size()); }

  /// The window is zeroed only just ahead of the blocks, so that a band's share of g passes through the
  /// cache once.
  template <class RowsOfT>
  void add_adjoint(const Task& task, T* g, const RowsOfT& rows_of_t) {
    const ColumnSpan columns = task.window.columns;
    T* const window = task.window.in_place ? g + columns.begin : copies_.data() + task.copy_offset;
    std::int64_t zeroed = 0;
    const auto zero_up_to = [&](std::int64_t column) {
      const std::int64_t count = column - columns.begin - zeroed;
      if (count <= 0) return;
      std::memset(window + zeroed, 0, count * sizeof(T));
      zeroed += count;
    };
    for (const Block& block : task.blocks) {
      const T* t = rows_of_t(block);
      if (block.columns.empty()) continue;
      zero_up_to(block.columns.end);
      storage_->adjoint(block, t, window + (block.columns.begin - columns.begin));
    }
    zero_up_to(columns.end);
  }

  void add_copies(T* g, ThreadPool& pool) const {
    if (copies_.empty()) return;
    const auto parts = static_cast<int>(
        std::clamp<std::int64_t>(std::ssize(copies_) / additions_per_task, 1, 2 * task_count()));
    pool.run(parts, [&](int part) {
      constexpr std::int64_t cached_columns = 2048;
      const std::int64_t end = cols_ * (part + 1) / parts;
      for (std::int64_t j = cols_ * part / parts; j < end; j += cached_columns)
        add_copies(g, {j, std::min(end, j + cached_columns)});
    });
  }

  void add_copies(T* g, ColumnSpan columns) const {
    for (const Task& task : tasks_) {
      if (task.window.in_place) continue;
      const ColumnSpan window = task.window.columns;
      const T* copy = copies_.data() + task.copy_offset;
      const std::int64_t end = std::min(columns.end, window.end);
      for (std::int64_t j = std::max(columns.begin, window.begin); j < end; ++j)
        g[j] += copy[j - window.begin];
    }
  }

  std::unique_ptr<RowBlocks<T>> storage_;
  std::int64_t cols_;
  Simd simd_;
  std::vector<Task> tasks_;
  Array<T> copies_;
  std::vector<double> squares_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_one_pass(std::unique_ptr<RowBlocks<T>> storage, std::int64_t cols, int tasks,
                                         Simd simd) {
  return std::make_unique<OnePass<T>>(std::move(storage), cols, tasks, simd);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<Layout<T>> make_one_pass(std::unique_ptr<RowBlocks<T>>, std::int64_t, int, Simd);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
