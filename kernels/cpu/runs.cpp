// Rows and pairs: compressed rows with one index to each run of one or two neighbouring columns, counted from
// the row's first. Rows are padded to whole groups of runs, so that the kernels have no remainder loops.
//
// The adjoint loads a group from g, adds to it and stores it again in order. So a zero that fills up a row or
// a pair always comes before the entry whose column it shares, and that entry's sum is stored last.
#include <array>
#include <span>

#include "kernels/core/canonical.hpp"
#include "kernels/cpu/formats.hpp"
#include "kernels/cpu/gather.hpp"
#include "kernels/cpu/geometry.hpp"

namespace warpsolve::detail::cpu {
namespace {

struct Row {
  std::int32_t groups;
  std::int32_t origin;  ///< The column that its indices count from, among its block's.
};

template <class T>
Array<Row> measure_rows(const Canonical<T>& matrix, int width, ThreadPool& pool) {
  Array<Row> rows(matrix.rows);
  const int parts = 4 * pool.threads();
  const std::vector<std::int64_t> bounds = split_rows(matrix.offsets, parts);
  pool.run(parts, [&](int part) {
    for (std::int64_t i = bounds[part]; i < bounds[part + 1]; ++i) {
      const std::int32_t* first = matrix.columns.data() + matrix.offsets[i];
      const std::int64_t runs = count_runs(first, matrix.columns.data() + matrix.offsets[i + 1], width);
      rows[i] = {static_cast<std::int32_t>(ceil_div(runs, runs_per_group(width * sizeof(T)))), 0};
    }
  });
  return rows;
}

/// Leaves the blocks' columns unset.
std::vector<Block> cut_blocks(const Array<Row>& rows, std::int64_t group_size, std::int64_t block_size) {
  std::vector<Block> blocks;
  std::int64_t values = 0;
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    if (blocks.empty() || blocks.back().values >= block_size || blocks.back().rows == most_block_rows) {
      blocks.push_back({i, 0, values});
    }
    ++blocks.back().rows;
    blocks.back().values += rows[i].groups * group_size;
    values += rows[i].groups * group_size;
  }
  return blocks;
}

template <class T, class Stored, int Width, class Index>
class Runs final : public RowBlocks<T> {
 public:
  Runs(const Canonical<T>& matrix, Simd simd, ThreadPool& pool)
      : simd_(simd), rows_(measure_rows<T>(matrix, Width, pool)) {
    std::vector<Block>& all = this->blocks = cut_blocks(rows_, group * Width, block_bytes / sizeof(T));
    values_.resize(all.empty() ? 0 : all.back().first_value + all.back().values);
    indices_.resize(values_.size() / Width);
    for_each_block(all, pool, [&](Block& block) { fill(matrix, block); });
  }

  void forward(const Block& block, const T* x, T* t) const override {
    run_with<32>(simd_, [&]<int Bytes>() WARPSOLVE_INLINE { forward<PackFor<Bytes>>(block, x, t); });
  }
  void adjoint(const Block& block, const T* t, T* g) const override {
    run_with<32>(simd_, [&]<int Bytes>() WARPSOLVE_INLINE { adjoint<PackFor<Bytes>>(block, t, g); });
  }
  void for_each_entry(const Block& block, const EntryVisitor<T>& visit) const override {
    std::int64_t k = block.first_value;
    for (std::int64_t i = block.first_row; i < block.first_row + block.rows; ++i) {
      const std::int64_t origin = block.columns.begin + rows_[i].origin;
      for (const std::int64_t end = k + std::int64_t{rows_[i].groups} * group * Width; k < end; ++k)
        visit(i, origin + indices_[k / Width] + k % Width, convert<T>(values_[k]));
    }
  }
  [[nodiscard]] std::size_t bytes() const override {
    return bytes_of(rows_) + bytes_of(indices_) + bytes_of(values_);
  }

 private:
  static constexpr int group = runs_per_group(Width * sizeof(T));
  /// Holds at least one run, and at most one group.
  template <int Bytes>
  using PackFor = Pack<T, std::clamp<int>(Bytes, Width * sizeof(T), group * Width * sizeof(T))>;

  void fill(const Canonical<T>& matrix, Block& block) {
    std::fill_n(values_.data() + block.first_value, block.values, Stored{});
    std::int64_t run = block.first_value / Width;
    for (std::int64_t i = block.first_row; i < block.first_row + block.rows; ++i) {
      block.columns.include(fill_row(matrix, i, run));
      run += std::int64_t{rows_[i].groups} * group;
    }
    for (std::int64_t i = block.first_row; i < block.first_row + block.rows; ++i) {
      if (rows_[i].groups > 0) rows_[i].origin -= static_cast<std::int32_t>(block.columns.begin);
    }
  }

  /// Works from the right, which puts the zeros first.
  ColumnSpan fill_row(const Canonical<T>& matrix, std::int64_t i, std::int64_t first_run) {
    const std::int64_t first = matrix.offsets[i];
    std::int64_t k = matrix.offsets[i + 1] - 1;
    if (k < first) return {};
    const auto start_of_run_ending_at = [&](std::int64_t entry) {
      return std::max(matrix.columns[entry] - (Width - 1), 0);
    };
    const ColumnSpan columns{start_of_run_ending_at(first), start_of_run_ending_at(k) + Width};
    rows_[i].origin = static_cast<std::int32_t>(columns.begin);
    std::int64_t run = first_run + std::int64_t{rows_[i].groups} * group;
    while (k >= first) {
      const std::int32_t start = start_of_run_ending_at(k);
      indices_[--run] = static_cast<Index>(start - columns.begin);
      for (; k >= first && matrix.columns[k] >= start; --k) {
        values_[run * Width + matrix.columns[k] - start] = convert<Stored>(value_at<T>(matrix, k));
      }
    }
    std::fill(indices_.data() + first_run, indices_.data() + run, Index{0});
    return columns;
  }

  /// Walks through a block's groups.
  class Cursor {
   public:
    WARPSOLVE_INLINE Cursor(const Runs& runs, const Block& block, Half half)
        : values_(runs.values_.data() + block.first_value),
          indices_(runs.indices_.data() + block.first_value / Width),
          next_values_(runs.values_, block.first_value, block.values, half),
          next_indices_(runs.indices_, block.first_value / Width, block.values / Width, half) {}

    /// Calls use(a, at) for each pack of a row.
    template <class P>
    WARPSOLVE_INLINE void take(Row row, auto use) {
      next_indices_.reached(run_);  // The hardware fetches the rest of a long row's.
      for (const std::size_t end = run_ + static_cast<std::size_t>(row.groups) * group; run_ != end;
           run_ += group) {
        next_values_.reached(run_ * Width);
        for (int k = 0; k < group; k += P::size / Width) {
          std::array<Index, P::size / Width> at;
          for (std::size_t n = 0; n < at.size(); ++n) at[n] = indices_[run_ + k + n];
          use(load_values<P>(values_ + (run_ + k) * Width), at.data());
        }
      }
    }

   private:
    const Stored* values_;
    const Index* indices_;
    Lookahead<Stored> next_values_;
    Lookahead<Index> next_indices_;
    std::size_t run_ = 0;
  };

  template <class P>
  WARPSOLVE_INLINE void forward(const Block& block, const T* x, T* t) const {
    Cursor cursor(*this, block, Half::forward);
    for (const Row row : std::span(rows_).subspan(block.first_row, block.rows)) {
      typename P::Dot dot;
      const T* const origin = x + row.origin;
      cursor.template take<P>(
          row, [&](auto a, const Index* at) WARPSOLVE_INLINE { dot.add(a, gather<P, Width>(origin, at)); });
      *t++ = dot.total();
    }
  }

  template <class P>
  WARPSOLVE_INLINE void adjoint(const Block& block, const T* t, T* g) const {
    Cursor cursor(*this, block, Half::adjoint);
    for (const Row row : std::span(rows_).subspan(block.first_row, block.rows)) {
      const T factor = *t++;
      T* const origin = g + row.origin;
      cursor.template take<P>(row, [&](auto a, const Index* at) WARPSOLVE_INLINE {
        scatter<P, Width>(origin, at, P::add_conjugate_product(a, factor, gather<P, Width>(origin, at)));
      });
    }
  }

  Simd simd_;
  Array<Row> rows_;
  Array<Index> indices_;
  Array<Stored> values_;
};

template <class T, int Width>
std::unique_ptr<RowBlocks<T>> make(const Canonical<T>& matrix, bool real, bool short_indices, Simd simd,
                                   ThreadPool& pool) {
  return with_values_as<T>(real, [&]<class Stored>(Stored) -> std::unique_ptr<RowBlocks<T>> {
    if (short_indices) return std::make_unique<Runs<T, Stored, Width, std::uint16_t>>(matrix, simd, pool);
    return std::make_unique<Runs<T, Stored, Width, std::uint32_t>>(matrix, simd, pool);
  });
}

}  // namespace

template <class T>
std::unique_ptr<RowBlocks<T>> make_runs(const Canonical<T>& matrix, bool real, int width, bool short_indices,
                                        Simd simd, ThreadPool& pool) {
  return width == 1 ? make<T, 1>(matrix, real, short_indices, simd, pool)
                    : make<T, 2>(matrix, real, short_indices, simd, pool);
}

#define WARPSOLVE_INSTANTIATE(T)                                                                  \
  template std::unique_ptr<RowBlocks<T>> make_runs<T>(const Canonical<T>&, bool, int, bool, Simd, \
                                                      ThreadPool&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
