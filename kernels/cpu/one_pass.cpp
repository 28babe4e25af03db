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

/// Runs of about equal work, counting a row as one more value.
std::vector<Share> divide(const std::vector<Block>& blocks, std::int64_t cols, int tasks) {
  const auto work_before = [](const Block& block) { return block.first_value + block.first_row; };
  const std::int64_t work =
      blocks.empty() ? 0 : work_before(blocks.back()) + blocks.back().values + blocks.back().rows;
  std::vector<std::int64_t> bounds{0};
  for (int k = 1; k <= tasks; ++k) {
    const auto last = std::partition_point(blocks.begin(), blocks.end(), [&](const Block& block) {
      return work_before(block) + block.values / 2 < ceil_div(work, tasks) * k;
    });
    bounds.push_back(last - blocks.begin());
  }
  std::vector<ColumnSpan> spans(blocks.size());
  std::transform(blocks.begin(), blocks.end(), spans.begin(),
                 [](const Block& block) { return block.columns; });
  return assign_windows(spans, bounds, cols);
}

template <class T>
class OnePass final : public Layout<T> {
 public:
  OnePass(std::unique_ptr<RowBlocks<T>> storage, std::int64_t cols, int tasks, Simd simd)
      : storage_(std::move(storage)),
        cols_(cols),
        simd_(simd),
        shares_(divide(storage_->blocks, cols, tasks)),
        squares_(tasks) {
    for (const Share& share : shares_) {
      copies_.emplace_back(share.copied.size());
      copied_ += share.copied.size();
    }
  }

  double sweep(const RowOperation<T>& operation, T* g, ThreadPool& pool) override {
    pool.run(task_count(), [&](int k) {
      alignas(cache_line) std::array<T, most_block_rows> t;
      double squares = 0;
      add_adjoint(k, g, [&](const Block& block) {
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
      for (const Block& block : blocks(shares_[k].first, shares_[k].last))
        storage_->forward(block, x + block.columns.begin, y + block.first_row);
    });
  }

  void adjoint(const T* y, T* x, ThreadPool& pool) override {
    pool.run(task_count(),
             [&](int k) { add_adjoint(k, x, [y](const Block& block) { return y + block.first_row; }); });
    add_copies(x, pool);
  }

  void for_each_entry(const EntryVisitor<T>& visit) const override {
    for (const Block& block : storage_->blocks) storage_->for_each_entry(block, visit);
  }

  [[nodiscard]] std::size_t bytes() const override {
    return storage_->bytes() + bytes_of(storage_->blocks) + copied_ * sizeof(T);
  }

 private:
  [[nodiscard]] int task_count() const { return static_cast<int>(shares_.size()); }
  [[nodiscard]] std::span<const Block> blocks(std::int64_t first, std::int64_t last) const {
    return std::span(storage_->blocks).subspan(first, last - first);
  }

  template <class RowsOfT>
  void add_adjoint(int task, T* g, const RowsOfT& rows_of_t) {
    const Share& share = shares_[task];
    fill_window(copies_[task].data(), share.copied, blocks(share.first, share.split), rows_of_t);
    fill_window(g + share.owned.begin, share.owned, blocks(share.split, share.last), rows_of_t);
  }

  /// The window is zeroed only just ahead of the blocks, so that a band's share of g passes through the
  /// cache once.
  template <class RowsOfT>
  void fill_window(T* window, ColumnSpan columns, std::span<const Block> run,
                   const RowsOfT& rows_of_t) const {
    std::int64_t zeroed = 0;
    const auto zero_up_to = [&](std::int64_t column) {
      const std::int64_t count = column - columns.begin - zeroed;
      if (count <= 0) return;
      std::memset(window + zeroed, 0, count * sizeof(T));
      zeroed += count;
    };
    for (const Block& block : run) {
      const T* t = rows_of_t(block);
      if (block.columns.empty()) continue;
      zero_up_to(block.columns.end);
      storage_->adjoint(block, t, window + (block.columns.begin - columns.begin));
    }
    zero_up_to(columns.end);
  }

  void add_copies(T* g, ThreadPool& pool) const {
    if (copied_ == 0) return;
    const auto parts =
        static_cast<int>(std::clamp<std::int64_t>(copied_ / additions_per_task, 1, 2 * task_count()));
    pool.run(parts, [&](int part) {
      constexpr std::int64_t cached_columns = 2048;
      const std::int64_t end = cols_ * (part + 1) / parts;
      for (std::int64_t j = cols_ * part / parts; j < end; j += cached_columns)
        add_copies(g, {j, std::min(end, j + cached_columns)});
    });
  }

  void add_copies(T* g, ColumnSpan columns) const {
    for (int task = 0; task < task_count(); ++task) {
      const ColumnSpan window = shares_[task].copied;
      const T* copy = copies_[task].data();
      const std::int64_t end = std::min(columns.end, window.end);
      for (std::int64_t j = std::max(columns.begin, window.begin); j < end; ++j)
        g[j] += copy[j - window.begin];
    }
  }

  std::unique_ptr<RowBlocks<T>> storage_;
  std::int64_t cols_;
  Simd simd_;
  std::vector<Share> shares_;
  std::vector<Array<T>> copies_;
  std::int64_t copied_ = 0;  ///< The copies' length together.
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
