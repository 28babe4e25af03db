// Gustavson's algorithm, with a dense accumulator for each task. A task keeps its rows until all their
// lengths are known, which spares a pass to count them.
#include "kernels/cpu/sparse_product.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/pack.hpp"

namespace warpsolve::detail::cpu {
namespace {

/// The rows that a task claims at a time.
constexpr int rows_per_claim = 256;

/// Entries of consecutive rows.
template <class T>
struct Stretch {
  int first_row;
  int entries;
  int* columns;
  T* values;
};

/// One task's rows, in memory that never moves.
template <class T>
class Output {
 public:
  explicit Output(std::int64_t usual_entries) : usual_entries_(usual_entries) {}

  Stretch<T> add_row(int row, int length) {
    const bool fits = !columns_.empty() && used_ + length <= std::ssize(columns_.back());
    if (!fits) {
      columns_.emplace_back(std::max<std::int64_t>(usual_entries_, length));
      values_.emplace_back(columns_.back().size());
      used_ = 0;
    }
    const Stretch<T> own{row, length, columns_.back().data() + used_, values_.back().data() + used_};
    used_ += length;
    if (fits && row % rows_per_claim != 0) {
      stretches_.back().entries += length;
    } else {
      stretches_.push_back(own);
    }
    return own;
  }

  void copy_to(const int* offsets, int* columns, T* values) const {
    for (const Stretch<T>& stretch : stretches_) {
      std::copy_n(stretch.columns, stretch.entries, columns + offsets[stretch.first_row]);
      std::copy_n(stretch.values, stretch.entries, values + offsets[stretch.first_row]);
    }
  }

 private:
  std::int64_t usual_entries_;
  std::vector<Array<int>> columns_;
  std::vector<Array<T>> values_;
  std::int64_t used_ = 0;
  std::vector<Stretch<T>> stretches_;
};

/// It lists a row's terms before it adds them. The rows of b are short and uneven, and a loop over each would
/// end on a mispredicted branch.
template <class T>
class Accumulator {
 public:
  explicit Accumulator(int cols) : slots_(cols, Slot{}), columns_(cols + cache_line, 0) {}

  /// Gathers the product's row from a's entries [first, last). Returns its length.
  WARPSOLVE_INLINE int gather(const CsrPointers<T> a, int first, int last, const CsrPointers<T> b, int row) {
    int length = 0;
    int listed = 0;
    for (int k = first; k < last; ++k) {
      if (k + 2 * lead < a.nnz) {
        __builtin_prefetch(b.offsets + a.columns[k + 2 * lead]);
        __builtin_prefetch(b.columns + b.offsets[a.columns[k + lead]]);
        __builtin_prefetch(b.values + b.offsets[a.columns[k + lead]]);
      }
      const T factor = a.values[k];
      int l = b.offsets[a.columns[k]];
      const int end = is_zero(factor) ? l : b.offsets[a.columns[k] + 1];
      while (true) {
        // What lies past the row's end is overwritten.
        store(&term_columns_[listed], load_as<std::array<int, group>>(b.columns + l));
        const auto values = load_as<std::array<T, group>>(b.values + l);
        for (int n = 0; n < group; ++n) terms_[listed + n] = times(factor, values[n]);
        listed += std::min(group, end - l);
        if (listed >= most_listed) length = add_terms(std::exchange(listed, 0), row, length);
        l += group;
        if (l >= end) break;
      }
    }
    return add_terms(listed, row, length);
  }

  /// Both take the gathered row out.
  template <int Bytes>
  WARPSOLVE_INLINE void write(const Stretch<T> to) {
    sort_into<Bytes>(to.entries, to.columns);
    for (int k = 0; k < to.entries; ++k) to.values[k] = std::exchange(slots_[to.columns[k]].sum, T{});
  }
  WARPSOLVE_INLINE CsrPointers<T> unsorted(int length) {
    if (std::ssize(values_) < length) values_.resize(length);
    for (int k = 0; k < length; ++k) values_[k] = std::exchange(slots_[columns_[k]].sum, T{});
    return {.nnz = length, .columns = columns_.data(), .values = values_.data()};
  }

 private:
  static constexpr int group = 4;
  static constexpr int most_listed = 512;
  static constexpr int lead = 12;  ///< Entries of a, for prefetching.

  struct Slot {
    T sum{};
    int row = -1;
  };

  WARPSOLVE_INLINE int add_terms(int count, int row, int length) {
    Slot* const slots = slots_.data();
    int* const columns = columns_.data();
    for (int t = 0; t < count; ++t) {
      const int column = term_columns_[t];
      Slot& slot = slots[column];
      // Whether a column is new is too irregular to branch on.
      const int is_new = slot.row != row ? 1 : 0;
      slot.sum += terms_[t];
      slot.row = row;
      columns[length] = column;
      length += is_new;
    }
    return length;
  }

  /// A short row is sorted by counting, which has no branch to mispredict.
  template <int Bytes>
  WARPSOLVE_INLINE void sort_into(int length, int* to) const {
    using Ints = Vector<int, Bytes>;
    constexpr int lanes = Bytes / sizeof(int);
    const int* const from = columns_.data();
    if (length > 24 * lanes) {
      std::sort(to, std::copy_n(from, length, to));
      return;
    }
    for (int k = 0; k < length; k += lanes) {
      const auto own = load_as<Ints>(from + k);
      Ints ranks{};
      for (int l = 0; l < length; ++l) ranks -= from[l] < own;
      for (int n = 0; n < std::min(lanes, length - k); ++n) to[ranks[n]] = from[k + n];
    }
  }

  Array<Slot> slots_;
  Array<int> columns_;
  std::vector<T> values_;
  std::array<int, most_listed + group> term_columns_{};
  std::array<T, most_listed + group> terms_{};
};

/// a b, or a `middle` b. Each row of a `middle` is used at once, and never stored.
template <class T>
SharedCsr<T> chain(Context& context, const CsrPointers<T>& a, const CsrPointers<T>* middle,
                   const CsrPointers<T>& b, std::int64_t most_entries) {
  Allocator& memory = context.allocator();
  auto offsets = memory.zeroed<int>(a.rows + 1);
  const int claims = ceil_div(a.rows, rows_per_claim);
  // The accumulators together take about as much memory as the factors, at most.
  const int middle_cols = middle != nullptr ? middle->cols : 0;
  const std::int64_t factor_entries = std::int64_t{a.nnz} + b.nnz + (middle != nullptr ? middle->nnz : 0);
  const auto tasks = static_cast<int>(std::clamp<std::int64_t>(
      std::min<std::int64_t>(factor_entries / (std::int64_t{b.cols} + middle_cols + 1), claims), 1,
      context.pool().threads()));
  constexpr std::int64_t most_entries_at_once = 1000000;
  std::vector<Output<T>> outputs(tasks, Output<T>(0));
  std::atomic<int> next{0};
  std::atomic<std::int64_t> entries{0};
  context.pool().run(tasks, [&](int task) {
    Accumulator<T> inner(middle_cols);
    Accumulator<T> outer(b.cols);
    Output<T> output(std::min(most_entries_at_once, factor_entries / tasks));
    for (int claim = next++; claim < claims && entries <= most_entries; claim = next++) {
      entries += run_with(context.simd(), [&]<int Bytes>() WARPSOLVE_INLINE {
        std::int64_t found = 0;
        const int first = claim * rows_per_claim;
        for (int row = first; row < a.rows && row - first < rows_per_claim; ++row) {
          const int begin = a.offsets[row];
          const int end = a.offsets[row + 1];
          const CsrPointers<T> left =
              middle != nullptr ? inner.unsorted(inner.gather(a, begin, end, *middle, row)) : a;
          const int length =
              outer.gather(left, middle != nullptr ? 0 : begin, middle != nullptr ? left.nnz : end, b, row);
          outer.template write<Bytes>(output.add_row(row, length));
          found += offsets.data()[row + 1] = length;
        }
        return found;
      });
    }
    outputs[task] = std::move(output);
  });
  if (entries > most_entries) return nullptr;

  std::partial_sum(offsets.data(), offsets.data() + offsets.size(), offsets.data());
  auto columns = memory.uninitialised<int>(entries);
  auto values = memory.uninitialised<T>(entries);
  context.pool().run(tasks,
                     [&](int task) { outputs[task].copy_to(offsets.data(), columns.data(), values.data()); });
  return owning_csr(a.rows, b.cols, std::move(offsets), std::move(columns), std::move(values));
}

}  // namespace

template <class T>
SharedCsr<T> product_of(Context& context, const CsrPointers<T>& a, const CsrPointers<T>& b,
                        std::int64_t most_entries) {
  return chain<T>(context, a, nullptr, b, most_entries);
}

template <class T>
SharedCsr<T> triple_product(Context& context, const CsrPointers<T>& r, const CsrPointers<T>& a,
                            const CsrPointers<T>& p, std::int64_t most_entries, ProductOffsets& /*kept*/) {
  return chain(context, r, &a, p, most_entries);
}

#define WARPSOLVE_INSTANTIATE(T)                                                                          \
  template SharedCsr<T> product_of(Context&, const CsrPointers<T>&, const CsrPointers<T>&, std::int64_t); \
  template SharedCsr<T> triple_product(Context&, const CsrPointers<T>&, const CsrPointers<T>&,            \
                                       const CsrPointers<T>&, std::int64_t, ProductOffsets&);
WARPSOLVE_INSTANTIATE(double)
WARPSOLVE_INSTANTIATE(Complex<double>)

}  // namespace warpsolve::detail::cpu
