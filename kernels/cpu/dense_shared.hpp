// The dense format's products for several systems, blocked for registers and caches as a GEMM is. Each
// system's sums are added in the order in which they are when it is alone.
#pragma once

#include <array>
#include <span>

#include "kernels/core/sweep.hpp"
#include "kernels/cpu/geometry.hpp"
#include "kernels/cpu/values.hpp"

namespace warpsolve::detail::cpu {

/// Enough to repay a pass over all the systems' vectors.
inline constexpr std::int64_t shared_dense_rows = 64;

/// At most shared_dense_rows, in whole panels.
template <class T, class Stored, class P>
class DenseRows {
 public:
  WARPSOLVE_INLINE DenseRows(const Stored* values, std::int64_t rows, std::int64_t cols)
      : values_(values), rows_(rows), cols_(cols), panel_size_(panel_rows * round_up(cols, line)) {}

  /// A stretch of every x stays in the first-level cache while the panels pass.
  WARPSOLVE_INLINE void forward(std::span<const T* const> x, std::span<T* const> t,
                                std::int64_t first_row) const {
    const auto groups = ceil_div<std::int64_t>(std::ssize(x), dot_systems);
    const std::int64_t panels = ceil_div(rows_, panel_rows);
    std::array<Dots, shared_dense_rows / panel_rows * most_systems / dot_systems> dots{};
    alignas(cache_line) std::array<std::array<T, stretch>, most_systems> staged{};
    for (std::int64_t first = 0; first < cols_; first += stretch) {
      const std::int64_t count = std::min(stretch, cols_ - first);
      for (std::size_t k = 0; k < x.size(); ++k)
        std::fill_n(std::copy_n(x[k] + first, count, staged[k].data()), round_up(count, line) - count, T{});
      for (std::int64_t panel = 0; panel < panels; ++panel) {
        const Stored* const a = values_ + panel * panel_size_ + first * panel_rows;
        const Stored* const next =
            panel + 1 < panels ? a + panel_size_ : values_ + std::min(first + stretch, cols_) * panel_rows;
        for (std::int64_t group = 0; group < groups; ++group) {
          add_dots(a, next + group * stretch * panel_rows / groups, &staged[group * dot_systems], count,
                   dots[panel * groups + group]);
        }
      }
    }
    for (std::int64_t row = 0; row < rows_; ++row) {
      for (std::int64_t k = 0; k < std::ssize(t); ++k) {
        t[k][first_row + row] =
            dots[row / panel_rows * groups + k / dot_systems][k % dot_systems][row % panel_rows].total();
      }
    }
  }

  /// A line of a few systems' g stays in registers while the rows pass.
  WARPSOLVE_INLINE void adjoint(std::span<const T* const> t, std::span<T* const> g,
                                std::int64_t first_row) const {
    Factors factors{};
    for (std::int64_t row = 0; row < rows_; ++row) {
      for (std::size_t k = 0; k < t.size(); ++k) factors[row][k] = t[k][first_row + row];
    }
    for (std::int64_t first = 0; first < cols_; first += line) {
      for (std::size_t k = 0; k < g.size(); k += line_systems)
        add_to_line(first, factors, k, g.subspan(k, std::min<std::size_t>(line_systems, g.size() - k)));
    }
  }

 private:
  static constexpr std::int64_t line = cache_line / sizeof(T);
  static constexpr std::int64_t packs = line / P::size;
  static constexpr std::int64_t stretch = 1024 / sizeof(T);
  /// Eight independent sums keep the multipliers busy, and leave registers for their operands.
  static constexpr std::int64_t dot_systems = (is_complex<T> ? 1 : 2) * (packs == 1 ? 2 : 1);
  static constexpr std::int64_t line_systems = 8 / packs;

  using Dots = std::array<std::array<typename P::Dot, panel_rows>, dot_systems>;
  using Factors = std::array<std::array<T, most_systems>, shared_dense_rows>;

  WARPSOLVE_INLINE void add_dots(const Stored* a, const Stored* ahead, const std::array<T, stretch>* x,
                                 std::int64_t count, Dots& kept) const {
    Dots dots = kept;
    for (std::int64_t first = 0; first < count; first += line, a += panel_rows * line) {
      __builtin_prefetch(ahead + first, 0, 2);
      for (std::int64_t j = 0; j < line; j += P::size) {
        for (std::int64_t r = 0; r < panel_rows; ++r) {
          const auto values = load_values<P>(a + r * line + j);
          for (std::int64_t k = 0; k < dot_systems; ++k) dots[k][r].add(values, P::load(&x[k][first + j]));
        }
      }
    }
    kept = dots;
  }

  WARPSOLVE_INLINE void add_to_line(std::int64_t first, const Factors& factors, std::size_t first_system,
                                    std::span<T* const> g) const {
    // A last line that is not whole is worked on in a copy.
    const std::int64_t count = std::min(line, cols_ - first);
    alignas(cache_line) std::array<std::array<T, line>, line_systems> copies;
    const auto place = [&](std::int64_t k) WARPSOLVE_INLINE {
      return count == line && k < std::ssize(g) ? g[k] + first : copies[k].data();
    };
    if (count < line || std::ssize(g) < line_systems) copies = {};
    for (std::size_t k = 0; count < line && k < g.size(); ++k)
      std::copy_n(g[k] + first, count, copies[k].data());
    typename P::V sums[line_systems][packs];
    for (std::int64_t k = 0; k < line_systems; ++k) {
      for (std::int64_t j = 0; j < packs; ++j) sums[k][j] = P::load(place(k) + j * P::size);
    }
    const Stored* a = values_ + first * panel_rows;
    for (std::int64_t row = 0; row < rows_; row += panel_rows, a += panel_size_) {
      __builtin_prefetch(a + (panel_rows + first_system * panel_rows / most_systems) * line);
      for (std::int64_t r = 0; r < panel_rows; ++r) {
        typename P::V values[packs];
        for (std::int64_t j = 0; j < packs; ++j) values[j] = load_values<P>(a + r * line + j * P::size);
        for (std::int64_t k = 0; k < line_systems; ++k) {
          for (std::int64_t j = 0; j < packs; ++j)
            sums[k][j] = P::add_conjugate_product(values[j], factors[row + r][first_system + k], sums[k][j]);
        }
      }
    }
    for (std::int64_t k = 0; k < line_systems; ++k) {
      for (std::int64_t j = 0; j < packs; ++j) store(place(k) + j * P::size, sums[k][j]);
    }
    for (std::size_t k = 0; count < line && k < g.size(); ++k)
      std::copy_n(copies[k].data(), count, g[k] + first);
  }

  const Stored* values_;
  std::int64_t rows_;
  std::int64_t cols_;
  std::int64_t panel_size_;
};

}  // namespace warpsolve::detail::cpu
