#include "kernels/cpu/one_pass.hpp"

#include <array>
#include <cstring>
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

/// One for each system.
template <class T>
class Pointers {
 public:
  Pointers(std::size_t count, const auto& of_system) : count_(count) {
    for (std::size_t system = 0; system < count; ++system) pointers_[system] = of_system(system);
  }
  [[nodiscard]] T* const* begin() const { return pointers_.data(); }
  [[nodiscard]] T* const* end() const { return begin() + count_; }

 private:
  std::array<T*, most_systems> pointers_;
  std::size_t count_;
};

template <class T>
class OnePass final : public Layout<T> {
 public:
  OnePass(std::unique_ptr<RowBlocks<T>> storage, std::int64_t cols, int tasks, Simd simd)
      : storage_(std::move(storage)),
        cols_(cols),
        simd_(simd),
        shares_(divide(storage_->blocks, cols, tasks)),
        squares_(tasks) {
    for (const Share& share : shares_) copied_ += share.copied.size();
    OnePass::reserve_systems(1);
  }

  double sweep(const RowOperation<T>& operation, T* g, ThreadPool& pool) override {
    SweepJob<T> system{operation, g};
    sweep_shared({&system, 1}, pool);
    return system.t_squared;
  }
  void forward(const T* x, T* y, ThreadPool& pool) override {
    forward_shared(std::array{Multiply<T>{nullptr, x, y}}, pool);
  }
  void adjoint(const T* y, T* x, ThreadPool& pool) override {
    adjoint_shared(std::array{Multiply<T>{nullptr, y, x}}, pool);
  }

  void reserve_systems(int count) override {
    while (std::ssize(copies_) < count) {
      Copies copies;
      for (const Share& share : shares_) copies.emplace_back(share.copied.size());
      copies_.push_back(std::move(copies));
    }
  }

  void sweep_shared(std::span<SweepJob<T>> systems, ThreadPool& pool) override {
    pool.run(task_count(), [&](int k) {
      alignas(cache_line) std::array<std::array<T, most_block_rows>, most_systems> rows;
      const Pointers<T> t(systems.size(), [&](std::size_t system) { return rows[system].data(); });
      Sums<most_systems> squares{};
      add_adjoint(k, systems, &SweepJob<T>::g, [&](const Block& joined, std::span<const Block> parts) {
        const Pointers<const T> x(systems.size(), [&](std::size_t system) {
          return systems[system].operation.x + joined.columns.begin;
        });
        storage_->forward_shared(joined, x, t);
        for (std::size_t system = 0; system < systems.size(); ++system) {
          for (const Block& block : parts) {
            squares[system] +=
                combine_rows(systems[system].operation, block.first_row, block.rows,
                             rows[system].data() + (block.first_row - joined.first_row), simd_);
          }
        }
        return Pointers<const T>(systems.size(), [&](std::size_t system) { return rows[system].data(); });
      });
      squares_[k] = squares;
    });
    for (std::size_t system = 0; system < systems.size(); ++system) {
      add_copies(copies_[system], systems[system].g, pool);
      systems[system].t_squared = 0;
      for (const auto& squares : squares_) systems[system].t_squared += squares[system];
    }
  }

  void forward_shared(std::span<const Multiply<T>> systems, ThreadPool& pool) override {
    pool.run(task_count(), [&](int k) {
      for_each_joined(
          blocks(shares_[k].first, shares_[k].last), systems.size(), [&](const Block& block, auto /*parts*/) {
            storage_->forward_shared(
                block,
                Pointers<const T>(systems.size(),
                                  [&](std::size_t n) { return systems[n].in + block.columns.begin; }),
                Pointers<T>(systems.size(), [&](std::size_t n) { return systems[n].out + block.first_row; }));
          });
    });
  }

  void adjoint_shared(std::span<const Multiply<T>> systems, ThreadPool& pool) override {
    pool.run(task_count(), [&](int k) {
      add_adjoint(k, systems, &Multiply<T>::out, [&](const Block& block, auto /*parts*/) {
        return Pointers<const T>(systems.size(),
                                 [&](std::size_t system) { return systems[system].in + block.first_row; });
      });
    });
    for (std::size_t system = 0; system < systems.size(); ++system)
      add_copies(copies_[system], systems[system].out, pool);
  }

  void for_each_entry(const EntryVisitor<T>& visit, ThreadPool* pool) const override {
    const auto visit_block = [&](const Block& block) { storage_->for_each_entry(block, visit); };
    if (pool != nullptr) {
      for_each_block(storage_->blocks, *pool, visit_block);
    } else {
      std::ranges::for_each(storage_->blocks, visit_block);
    }
  }

  [[nodiscard]] std::size_t bytes() const override {
    return storage_->bytes() + bytes_of(storage_->blocks) + copies_.size() * copied_ * sizeof(T);
  }

 private:
  /// A system's private windows of g, one for each task.
  using Copies = std::vector<Array<T>>;

  [[nodiscard]] int task_count() const { return static_cast<int>(shares_.size()); }
  [[nodiscard]] std::span<const Block> blocks(std::int64_t first, std::int64_t last) const {
    return std::span(storage_->blocks).subspan(first, last - first);
  }

  /// Calls visit(joined, its parts).
  void for_each_joined(std::span<const Block> run, std::size_t systems, const auto& visit) const {
    const std::int64_t most_rows = systems >= fewest_joined ? storage_->shared_rows() : 0;
    for (std::size_t count = 0; !run.empty(); run = run.subspan(count)) {
      Block joined = run[0];
      for (count = 1; count < run.size() && joined.rows + run[count].rows <= most_rows; ++count) {
        joined.rows += run[count].rows;
        joined.values += run[count].values;
      }
      visit(joined, run.first(count));
    }
  }

  /// `g` names the member of a system that takes the result. rows_of_t(joined, its parts) is what they
  /// multiply.
  void add_adjoint(int task, auto systems, auto g, const auto& rows_of_t) {
    const Share& share = shares_[task];
    std::array<T*, most_systems> starts;
    const std::span<T*> windows(starts.data(), systems.size());
    for (std::size_t system = 0; system < systems.size(); ++system)
      windows[system] = copies_[system][task].data();
    fill_windows(windows, share.copied, blocks(share.first, share.split), rows_of_t);
    for (std::size_t system = 0; system < systems.size(); ++system)
      windows[system] = systems[system].*g + share.owned.begin;
    fill_windows(windows, share.owned, blocks(share.split, share.last), rows_of_t);
  }

  /// A window is zeroed only just ahead of the blocks, so that a band's share of g passes through the cache
  /// once.
  void fill_windows(std::span<T* const> windows, ColumnSpan columns, std::span<const Block> run,
                    const auto& rows_of_t) const {
    std::int64_t zeroed = 0;
    const auto zero_up_to = [&](std::int64_t column) {
      const std::int64_t count = column - columns.begin - zeroed;
      if (count <= 0) return;
      for (T* const window : windows) std::memset(window + zeroed, 0, count * sizeof(T));
      zeroed += count;
    };
    for_each_joined(run, windows.size(), [&](const Block& block, std::span<const Block> parts) {
      const Pointers<const T> t = rows_of_t(block, parts);
      if (block.columns.empty()) return;
      zero_up_to(block.columns.end);
      const std::int64_t first = block.columns.begin - columns.begin;
      storage_->adjoint_shared(
          block, t, Pointers<T>(windows.size(), [&](std::size_t system) { return windows[system] + first; }));
    });
    zero_up_to(columns.end);
  }

  void add_copies(const Copies& copies, T* g, ThreadPool& pool) const {
    if (copied_ == 0) return;
    const auto parts =
        static_cast<int>(std::clamp<std::int64_t>(copied_ / additions_per_task, 1, 2 * task_count()));
    pool.run(parts, [&](int part) {
      constexpr std::int64_t cached_columns = 2048;
      const std::int64_t end = cols_ * (part + 1) / parts;
      for (std::int64_t j = cols_ * part / parts; j < end; j += cached_columns)
        add_copies(copies, g, {j, std::min(end, j + cached_columns)});
    });
  }

  void add_copies(const Copies& copies, T* g, ColumnSpan columns) const {
    for (int task = 0; task < task_count(); ++task) {
      const ColumnSpan window = shares_[task].copied;
      const T* copy = copies[task].data();
      const std::int64_t end = std::min(columns.end, window.end);
      for (std::int64_t j = std::max(columns.begin, window.begin); j < end; ++j)
        g[j] += copy[j - window.begin];
    }
  }

  std::unique_ptr<RowBlocks<T>> storage_;
  std::int64_t cols_;
  Simd simd_;
  std::vector<Share> shares_;
  std::vector<Copies> copies_;
  std::int64_t copied_ = 0;  ///< The length of a system's copies together.
  std::vector<Sums<most_systems>> squares_;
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
