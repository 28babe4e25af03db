// Diagonals: a block of rows stores its piece of each diagonal in turn, and no index. Both products are then
// element-by-element operations on shifted vectors.
#include <span>

#include "kernels/cpu/formats.hpp"
#include "kernels/cpu/pack.hpp"

namespace warpsolve::detail::cpu {
namespace {

template <class T, class Stored>
class Diagonals final : public RowBlocks<T> {
 public:
  Diagonals(const Canonical<T>& matrix, std::vector<std::int64_t> offsets, Simd simd, ThreadPool& pool)
      : simd_(simd), offsets_(std::move(offsets)), values_(matrix.rows * offsets_.size()) {
    const std::int64_t count = std::ssize(offsets_);
    for (std::int64_t row = 0; row < matrix.rows; row += height) {
      Block block{row, std::min(height, matrix.rows - row), row * count};
      block.values = block.rows * count;
      for (const std::int64_t offset : offsets_) {
        block.columns.include(
            {std::max<std::int64_t>(row + offset, 0), std::min(row + block.rows + offset, matrix.cols)});
      }
      this->blocks.push_back(block);
    }
    for_each_block(this->blocks, pool, [&](const Block& block) { fill(matrix, block); });
  }

  void forward(const Block& block, const T* x, T* t) const override {
    run_with(simd_, [&]<int Bytes>() WARPSOLVE_INLINE {
      if (is_interior(block)) {
        multiply_interior<Pack<T, Bytes>>(block, x, t);
      } else {
        std::fill_n(t, block.rows, T{});
        add_products<Pack<T, Bytes>, Half::forward>(block, x, t);
      }
    });
  }
  void adjoint(const Block& block, const T* t, T* g) const override {
    run_with(simd_,
             [&]<int Bytes>() WARPSOLVE_INLINE { add_products<Pack<T, Bytes>, Half::adjoint>(block, t, g); });
  }
  void for_each_entry(const Block& block, const EntryVisitor<T>& visit) const override {
    std::int64_t k = block.first_value;
    for (const std::int64_t offset : offsets_) {
      for (std::int64_t row = block.first_row; row < block.first_row + block.rows; ++row, ++k) {
        const std::int64_t column = row + offset;
        if (column >= block.columns.begin && column < block.columns.end)
          visit(row, column, convert<T>(values_[k]));
      }
    }
  }
  [[nodiscard]] std::size_t bytes() const override { return bytes_of(values_); }

 private:
  static constexpr std::int64_t height = std::min<std::int64_t>(most_block_rows, 2048 / sizeof(T));

  void fill(const Canonical<T>& matrix, const Block& block) {
    std::fill_n(values_.data() + block.first_value, block.values, Stored{});
    for (std::int64_t i = 0; i < block.rows; ++i) {
      const std::int64_t row = block.first_row + i;
      std::int64_t diagonal = 0;
      for (std::int64_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
        while (offsets_[diagonal] != matrix.columns[k] - row) ++diagonal;
        values_[block.first_value + diagonal * block.rows + i] = convert<Stored>(value_at<T>(matrix, k));
      }
    }
  }

  /// Whether the block is whole, and every diagonal crosses it inside the matrix.
  [[nodiscard]] bool is_interior(const Block& block) const {
    return block.rows == height && !offsets_.empty() &&
           block.columns.begin == block.first_row + offsets_.front() &&
           block.columns.end == block.first_row + height + offsets_.back();
  }

  /// Keeps the sums of a few packs of rows in registers, across all the diagonals.
  template <class P>
  WARPSOLVE_INLINE void multiply_interior(const Block& block, const T* x, T* t) const {
    constexpr int packs = 4;
    const Lookahead<Stored> next(values_, block.first_value, block.values, Half::forward);
    const Stored* const values = values_.data() + block.first_value;
    const std::span<const std::int64_t> offsets(offsets_);
    std::int64_t done = 0;
    for (std::int64_t i = 0; i < height; i += packs * P::size) {
      typename P::V sums[packs]{};
      for (std::size_t diagonal = 0; diagonal < offsets.size(); ++diagonal) {
        const Stored* const a = values + diagonal * height + i;
        const T* const from = x + (offsets[diagonal] - offsets.front()) + i;
        for (int k = 0; k < packs; ++k, done += P::size) {
          if (k % 2 == 0) next.reached(done);
          sums[k] = P::template multiply_add<false>(load_values<P>(a + k * P::size),
                                                    P::load(from + k * P::size), sums[k]);
        }
      }
      for (int k = 0; k < packs; ++k) store(t + i + k * P::size, sums[k]);
    }
  }

  template <class P, Half Direction>
  WARPSOLVE_INLINE void add_products(const Block& block, const T* in, T* out) const {
    constexpr bool adjoint = Direction == Half::adjoint;
    const Lookahead<Stored> next(values_, block.first_value, block.values, Direction);
    for (std::int64_t diagonal = 0; diagonal < std::ssize(offsets_); ++diagonal) {
      // Row i of the block meets column i + shift of its span, if that lies in the matrix.
      const std::int64_t shift = block.first_row + offsets_[diagonal] - block.columns.begin;
      const std::int64_t first = std::max<std::int64_t>(0, -shift);
      const std::int64_t count = std::min(block.rows, block.columns.size() - shift) - first;
      if (count <= 0) continue;
      const std::int64_t start = diagonal * block.rows + first;
      const Stored* const a = values_.data() + block.first_value + start;
      const T* const from = in + (adjoint ? first : first + shift);
      T* const to = out + (adjoint ? first + shift : first);
      std::int64_t i = 0;
      for (; i + P::size <= count; i += P::size) {
        next.reached(start + i);
        store(to + i,
              P::template multiply_add<adjoint>(load_values<P>(a + i), P::load(from + i), P::load(to + i)));
      }
      for (; i < count; ++i)
        to[i] = multiply_add(adjoint ? conjugate(convert<T>(a[i])) : convert<T>(a[i]), from[i], to[i]);
    }
  }

  Simd simd_;
  std::vector<std::int64_t> offsets_;
  Array<Stored> values_;
};

}  // namespace

template <class T>
std::unique_ptr<RowBlocks<T>> make_diagonals(const Canonical<T>& matrix, bool real,
                                             const std::vector<std::int64_t>& offsets, Simd simd,
                                             ThreadPool& pool) {
  return with_values_as<T>(real, [&]<class Stored>(Stored) -> std::unique_ptr<RowBlocks<T>> {
    return std::make_unique<Diagonals<T, Stored>>(matrix, offsets, simd, pool);
  });
}

#define WARPSOLVE_INSTANTIATE(T)                            \
  template std::unique_ptr<RowBlocks<T>> make_diagonals<T>( \
      const Canonical<T>&, bool, const std::vector<std::int64_t>&, Simd, ThreadPool&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
