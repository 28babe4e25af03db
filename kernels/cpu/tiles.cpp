// Tiles: bands of rows cross bands of columns, and each tile lists its entries with two 16-bit places. The
// product goes by row bands and the adjoint by column bands, so one copy of the matrix serves both, no two
// tasks write the same element, and a tile's slices of the vectors stay in cache however scattered it is.
#include <numeric>
#include <utility>

#include "kernels/core/canonical.hpp"
#include "kernels/cpu/combine.hpp"
#include "kernels/cpu/formats.hpp"
#include "kernels/cpu/gather.hpp"

namespace warpsolve::detail::cpu {
namespace {

constexpr std::int64_t longest_band = 1 << 16;
/// Columns are dealt to bands in strips, which keeps the table from column to band small.
constexpr std::int64_t strip = 16;

/// Entries are multiplied this many at a time.
constexpr int group = 4;
/// How many entries ahead the vectors, and the matrix itself, are prefetched.
constexpr std::int64_t lead = 96;
constexpr std::int64_t stream_lead = 384;

/// Gives a tile's entries their places, interleaving a few stretches of its rows. Were a long row's entries
/// adjacent, each would wait for the sum that the one before had just stored.
class Dealer {
 public:
  Dealer(std::int64_t first, std::int64_t count) : first_(first), count_(count) {}

  std::int64_t next() {
    if (place_ >= count_) place_ = ++stretch_;
    return first_ + std::exchange(place_, place_ + stretches);
  }

 private:
  static constexpr std::int64_t stretches = 4;
  std::int64_t first_;
  std::int64_t count_;
  std::int64_t stretch_ = 0;
  std::int64_t place_ = 0;
};

struct Tile {
  std::int64_t first_entry = 0;
  std::int64_t entries = 0;
  std::int64_t first_row = 0;
  std::int64_t first_column = 0;
};

/// Rows or columns, with the tiles that lie in them.
struct Band {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::vector<Tile> tiles{};
};

/// Cuts into `parts` of about equal work, and those into bands no longer than longest_band. `offsets` counts
/// the entries before each `unit` rows or columns.
std::vector<Band> cut_bands(const std::vector<std::int64_t>& offsets, std::int64_t unit, std::int64_t length,
                            int parts) {
  std::vector<Band> bands;
  const std::vector<std::int64_t> bounds = split_rows(offsets, parts);
  for (int part = 0; part < parts; ++part) {
    const std::int64_t units = bounds[part + 1] - bounds[part];
    const std::int64_t pieces = ceil_div(units, longest_band / unit);
    const auto edge = [&](std::int64_t piece) {
      return std::min(length, (bounds[part] + units * piece / pieces) * unit);
    };
    for (std::int64_t piece = 0; piece < pieces; ++piece)
      bands.push_back({edge(piece), edge(piece + 1) - edge(piece)});
  }
  return bands;
}

std::vector<std::int64_t> entries_before_strips(const std::vector<std::int32_t>& columns, std::int64_t cols) {
  std::vector<std::int64_t> offsets(ceil_div(cols, strip) + 1);
  for (const std::int32_t column : columns) ++offsets[column / strip + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

std::vector<std::int32_t> bands_of_strips(const std::vector<Band>& bands) {
  std::vector<std::int32_t> table;
  for (std::int32_t k = 0; k < std::ssize(bands); ++k)
    table.resize(ceil_div(bands[k].first + bands[k].count, strip), k);
  return table;
}

template <class T, class Stored>
class Tiles final : public Layout<T> {
 public:
  Tiles(const Canonical<T>& matrix, int tasks, Simd simd, ThreadPool& pool)
      : simd_(simd),
        row_bands_(cut_bands(matrix.offsets, 1, matrix.rows, tasks)),
        column_bands_(
            cut_bands(entries_before_strips(matrix.columns, matrix.cols), strip, matrix.cols, tasks)),
        threaded_(tasks > 1),
        rows_(matrix.nnz() + stream_lead),
        columns_(matrix.nnz() + stream_lead),
        values_(matrix.nnz() + stream_lead),
        t_(matrix.rows),
        squares_(row_bands_.size()) {
    const std::vector<std::int32_t> band_of_strip = bands_of_strips(column_bands_);
    for_each(row_bands_, pool, [&](int k) { fill(matrix, band_of_strip, row_bands_[k]); });
    for (const Band& band : row_bands_) {
      for (const Tile& tile : band.tiles)
        column_bands_[band_of_strip[tile.first_column / strip]].tiles.push_back(tile);
    }
  }

  double sweep(const RowOperation<T>& operation, T* g, ThreadPool& pool) override {
    for_each(row_bands_, pool, [&](int k) {
      const Band& band = row_bands_[k];
      multiply<false>(band, operation.x, t_.data());
      squares_[k] = combine_rows(operation, band.first, band.count, t_.data() + band.first, simd_);
    });
    adjoint(t_.data(), g, pool);
    return std::accumulate(squares_.begin(), squares_.end(), 0.0);
  }
  void forward(const T* x, T* y, ThreadPool& pool) override {
    for_each(row_bands_, pool, [&](int k) { multiply<false>(row_bands_[k], x, y); });
  }
  void adjoint(const T* y, T* x, ThreadPool& pool) override {
    for_each(column_bands_, pool, [&](int k) { multiply<true>(column_bands_[k], y, x); });
  }
  void for_each_entry(const EntryVisitor<T>& visit, ThreadPool* pool) const override {
    const auto visit_band = [&](const Band& band) {
      for (const Tile& tile : band.tiles) {
        for (std::int64_t k = tile.first_entry; k < tile.first_entry + tile.entries; ++k)
          visit(tile.first_row + rows_[k], tile.first_column + columns_[k], convert<T>(values_[k]));
      }
    };
    if (pool != nullptr) {
      for_each(row_bands_, *pool, [&](int k) { visit_band(row_bands_[k]); });
    } else {
      std::ranges::for_each(row_bands_, visit_band);
    }
  }
  [[nodiscard]] std::size_t bytes() const override {
    std::size_t total = bytes_of(rows_) + bytes_of(columns_) + bytes_of(values_) + bytes_of(t_);
    for (const Band& band : row_bands_) total += 2 * bytes_of(band.tiles);
    return total;
  }

 private:
  void for_each(const std::vector<Band>& bands, ThreadPool& pool, const auto& task) const {
    const auto count = static_cast<int>(bands.size());
    if (threaded_) {
      pool.run(count, task);
    } else {
      for (int k = 0; k < count; ++k) task(k);
    }
  }

  /// A counting sort of the band's entries by column band.
  void fill(const Canonical<T>& matrix, const std::vector<std::int32_t>& band_of_strip, Band& band) {
    const std::int64_t* const offsets = matrix.offsets.data() + band.first;
    std::vector<std::int64_t> counts(column_bands_.size());
    for (std::int64_t k = offsets[0]; k < offsets[band.count]; ++k)
      ++counts[band_of_strip[matrix.columns[k] / strip]];
    std::vector<Dealer> dealers;
    std::int64_t start = offsets[0];
    for (std::size_t across = 0; across < counts.size(); start += counts[across++]) {
      dealers.emplace_back(start, counts[across]);
      if (counts[across] > 0)
        band.tiles.push_back({start, counts[across], band.first, column_bands_[across].first});
    }
    for (std::int64_t i = 0; i < band.count; ++i) {
      for (std::int64_t k = offsets[i]; k < offsets[i + 1]; ++k) {
        const std::int32_t across = band_of_strip[matrix.columns[k] / strip];
        const std::int64_t to = dealers[across].next();
        rows_[to] = static_cast<std::uint16_t>(i);
        columns_[to] = static_cast<std::uint16_t>(matrix.columns[k] - column_bands_[across].first);
        values_[to] = convert<Stored>(value_at<T>(matrix, k));
      }
    }
  }

  /// Writes the band's part of `out`.
  template <bool Adjoint>
  void multiply(const Band& band, const T* in, T* out) const {
    std::fill_n(out + band.first, band.count, T{});
    run_with<32>(simd_, [&]<int Bytes>() WARPSOLVE_INLINE {
      using P = Pack<T, std::min<int>(Bytes, group * sizeof(T))>;
      for (const Tile& tile : band.tiles) {
        add_tile<P, Adjoint>(tile, in + (Adjoint ? tile.first_row : tile.first_column), out + band.first);
      }
    });
  }

  template <class P, bool Adjoint>
  WARPSOLVE_INLINE void add_tile(const Tile& tile, const T* in, T* out) const {
    const std::uint16_t* const from = (Adjoint ? rows_ : columns_).data() + tile.first_entry;
    const std::uint16_t* const to = (Adjoint ? columns_ : rows_).data() + tile.first_entry;
    const Stored* const values = values_.data() + tile.first_entry;
    const std::int64_t count = tile.entries;
    std::int64_t k = 0;
    for (; k + group <= count; k += group) {
      // The slice of `in` is new to the cache, and columns come in no order that the hardware could guess.
      if (k + lead + group <= count) {
        for (std::int64_t n = k + lead; n < k + lead + group; ++n) {
          __builtin_prefetch(in + from[n]);
          if constexpr (Adjoint) __builtin_prefetch(out + to[n]);
        }
      }
      __builtin_prefetch(values + k + stream_lead, 0, 0);
      __builtin_prefetch(from + k + stream_lead, 0, 0);
      __builtin_prefetch(to + k + stream_lead, 0, 0);
      for (std::int64_t n = k; n < k + group; n += P::size) {
        const auto products = P::template multiply_add<Adjoint>(load_values<P>(values + n),
                                                                gather<P, 1>(in, from + n), -typename P::V{});
        add_each<P>(out, to + n, products);
      }
    }
    for (; k < count; ++k) {
      out[to[k]] = multiply_add(Adjoint ? conjugate(convert<T>(values[k])) : convert<T>(values[k]),
                                in[from[k]], out[to[k]]);
    }
  }

  Simd simd_;
  std::vector<Band> row_bands_;
  std::vector<Band> column_bands_;
  bool threaded_;
  Array<std::uint16_t> rows_;
  Array<std::uint16_t> columns_;
  Array<Stored> values_;
  Array<T> t_;
  std::vector<double> squares_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_tiles(const Canonical<T>& matrix, bool real, int tasks, Simd simd,
                                      ThreadPool& pool) {
  return with_values_as<T>(real, [&]<class Stored>(Stored) -> std::unique_ptr<Layout<T>> {
    return std::make_unique<Tiles<T, Stored>>(matrix, tasks, simd, pool);
  });
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<Layout<T>> make_tiles<T>(const Canonical<T>&, bool, int, Simd, ThreadPool&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
