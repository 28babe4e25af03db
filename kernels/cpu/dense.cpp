// Dense: every cell is stored, and no index. A panel of rows is interleaved a cache line at a time, so that
// its kernels read one stream.
#include <array>

#include "kernels/cpu/dense_shared.hpp"
#include "kernels/cpu/formats.hpp"
#include "kernels/cpu/geometry.hpp"
#include "kernels/cpu/pack.hpp"

namespace warpsolve::detail::cpu {
namespace {

template <class T, class Stored>
class Dense final : public RowBlocks<T> {
 public:
  Dense(const Canonical<T>& matrix, Simd simd, ThreadPool& pool)
      : simd_(simd),
        whole_lines_(matrix.cols / line * line),
        tail_(matrix.cols % line),
        panel_size_(panel_rows * round_up(matrix.cols, line)),
        values_(ceil_div(matrix.rows, panel_rows) * panel_size_) {
    const std::int64_t fitting = block_bytes / std::max<std::int64_t>(1, panel_size_ * sizeof(T));
    const std::int64_t height = std::clamp(fitting * panel_rows, panel_rows, most_block_rows);
    for (std::int64_t row = 0; row < matrix.rows; row += height) {
      const std::int64_t rows = std::min(height, matrix.rows - row);
      this->blocks.push_back({row,
                              rows,
                              row / panel_rows * panel_size_,
                              ceil_div(rows, panel_rows) * panel_size_,
                              {0, matrix.cols}});
    }
    for_each_block(this->blocks, pool, [&](const Block& block) { fill(matrix, block); });
  }

  void forward(const Block& block, const T* x, T* t) const override {
    run_with(simd_, [&]<int Bytes>() WARPSOLVE_INLINE { forward<Pack<T, Bytes>>(block, x, t); });
  }
  void adjoint(const Block& block, const T* t, T* g) const override {
    run_with(simd_, [&]<int Bytes>() WARPSOLVE_INLINE { adjoint<Pack<T, Bytes>>(block, t, g); });
  }
  [[nodiscard]] std::int64_t shared_rows() const override { return shared_dense_rows; }
  void forward_shared(const Block& block, std::span<const T* const> x, std::span<T* const> t) const override {
    if (x.size() < fewest_joined) return RowBlocks<T>::forward_shared(block, x, t);
    for_each_part(block,
                  [&](const auto& rows, std::int64_t first) WARPSOLVE_INLINE { rows.forward(x, t, first); });
  }
  void adjoint_shared(const Block& block, std::span<const T* const> t, std::span<T* const> g) const override {
    if (t.size() < fewest_joined) return RowBlocks<T>::adjoint_shared(block, t, g);
    for_each_part(block,
                  [&](const auto& rows, std::int64_t first) WARPSOLVE_INLINE { rows.adjoint(t, g, first); });
  }
  void for_each_entry(const Block& block, const EntryVisitor<T>& visit) const override {
    for (std::int64_t row = block.first_row; row < block.first_row + block.rows; ++row) {
      for (std::int64_t column = 0; column < block.columns.end; ++column)
        visit(row, column, convert<T>(values_[place(row, column)]));
    }
  }
  [[nodiscard]] std::size_t bytes() const override { return bytes_of(values_); }

 private:
  static constexpr std::int64_t line = cache_line / sizeof(T);
  /// Stands in for the last columns of x or g, which fill only part of a line.
  using Tail = std::array<T, line>;

  [[nodiscard]] std::int64_t place(std::int64_t row, std::int64_t column) const {
    return row / panel_rows * panel_size_ + (column / line * panel_rows + row % panel_rows) * line +
           column % line;
  }

  void fill(const Canonical<T>& matrix, const Block& block) {
    std::fill_n(values_.data() + block.first_value, block.values, Stored{});
    for (std::int64_t row = block.first_row; row < block.first_row + block.rows; ++row) {
      for (std::int64_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k)
        values_[place(row, matrix.columns[k])] = convert<Stored>(value_at<T>(matrix, k));
    }
  }

  /// Calls use(DenseRows, the first of them within the block).
  void for_each_part(const Block& block, auto use) const {
    run_with(simd_, [&]<int Bytes>() WARPSOLVE_INLINE {
      for (std::int64_t row = 0; row < block.rows; row += shared_dense_rows) {
        use(DenseRows<T, Stored, Pack<T, Bytes>>(values_.data() + place(block.first_row + row, 0),
                                                 std::min(shared_dense_rows, block.rows - row),
                                                 block.columns.end),
            row);
      }
    });
  }

  /// Calls use(a, v) for each pack of columns of a panel: a(r) loads them from row r, and v is in `vector` or
  /// `tail`.
  template <class P, class U>
  WARPSOLVE_INLINE void for_each_pack(const Block& block, std::int64_t row, Half half, U* vector, U* tail,
                                      auto use) const {
    const Lookahead<Stored> next(values_, block.first_value, block.values, half);
    const Stored* const values = values_.data() + block.first_value;
    std::int64_t k = row / panel_rows * panel_size_;
    const auto use_line = [&](U* part) WARPSOLVE_INLINE {
      next.reached(k);
      next.reached(k + 2 * line);
      for (std::int64_t j = 0; j < line; j += P::size) {
        use([&](std::int64_t r) WARPSOLVE_INLINE { return load_values<P>(values + k + j + r * line); },
            part + j);
      }
      k += panel_rows * line;
    };
    for (U* const end = vector + whole_lines_; vector != end; vector += line) use_line(vector);
    if (tail_ > 0) use_line(tail);
  }

  template <class P>
  WARPSOLVE_INLINE void forward(const Block& block, const T* x, T* t) const {
    Tail tail{};
    std::copy_n(x + whole_lines_, tail_, tail.data());
    for (std::int64_t row = 0; row < block.rows; row += panel_rows) {
      std::array<typename P::Dot, panel_rows> dots{};
      for_each_pack<P, const T>(block, row, Half::forward, x, tail.data(),
                                [&](auto a, const T* part) WARPSOLVE_INLINE {
                                  const auto v = P::load(part);
                                  for (std::int64_t r = 0; r < panel_rows; ++r) dots[r].add(a(r), v);
                                });
      for (std::int64_t r = 0; r < panel_rows; ++r) {
        if (row + r < block.rows) t[row + r] = dots[r].total();
      }
    }
  }

  template <class P>
  WARPSOLVE_INLINE void adjoint(const Block& block, const T* t, T* g) const {
    Tail tail{};
    std::copy_n(g + whole_lines_, tail_, tail.data());
    for (std::int64_t row = 0; row < block.rows; row += panel_rows) {
      std::array<T, panel_rows> factors;
      for (std::int64_t r = 0; r < panel_rows; ++r) factors[r] = row + r < block.rows ? t[row + r] : T{};
      for_each_pack<P, T>(block, row, Half::adjoint, g, tail.data(), [&](auto a, T* part) WARPSOLVE_INLINE {
        auto sum = P::load(part);
        for (std::int64_t r = 0; r < panel_rows; ++r) sum = P::add_conjugate_product(a(r), factors[r], sum);
        store(part, sum);
      });
    }
    std::copy_n(tail.data(), tail_, g + whole_lines_);
  }

  Simd simd_;
  std::int64_t whole_lines_;  ///< The columns before the tail.
  std::int64_t tail_;
  std::int64_t panel_size_;
  Array<Stored> values_;
};

}  // namespace

template <class T>
std::unique_ptr<RowBlocks<T>> make_dense(const Canonical<T>& matrix, bool real, Simd simd, ThreadPool& pool) {
  return with_values_as<T>(real, [&]<class Stored>(Stored) -> std::unique_ptr<RowBlocks<T>> {
    return std::make_unique<Dense<T, Stored>>(matrix, simd, pool);
  });
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<RowBlocks<T>> make_dense<T>(const Canonical<T>&, bool, Simd, ThreadPool&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
