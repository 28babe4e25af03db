#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "apps/report/plots.hpp"
#include "apps/report/svg.hpp"
#include "kernels/core/arithmetic.hpp"

namespace warpsolve::report {
namespace {

using detail::ceil_div;

// A cell costs 7 bytes at worst, which keeps the file under 200 kB.
constexpr std::int64_t most_cells = 150;
constexpr std::int64_t longest_side = 4 * most_cells;
// Darkest first. The lightest still stands out, as one stray entry matters.
constexpr std::array shades{"#08306b", "#1f63a8", "#4a94c8", "#85b9dc", "#b5d3ea"};

/// The rows, or the columns, cut into cells of whole pixels.
struct Side {
  /// To scale, but stretched to a quarter of the longest side if it would be thinner.
  Side(std::int64_t count, std::int64_t longest) : length(count) {
    const std::int64_t scale = std::clamp<std::int64_t>(4 * length, 1, std::max<std::int64_t>(longest, 1));
    per_cell = ceil_div(scale, most_cells);
    cells = std::max<std::int64_t>(ceil_div(length, per_cell), 1);
    pixels_each = std::min(longest_side / ceil_div(scale, per_cell), longest_side / cells);
  }

  [[nodiscard]] double pixels() const { return static_cast<double>(cells * pixels_each); }
  /// The last may be short.
  [[nodiscard]] double length_of(std::int64_t cell) const {
    return static_cast<double>(std::min(per_cell, length - cell * per_cell));
  }
  /// Of a row or column counted from 1.
  [[nodiscard]] double centre_of(std::int64_t index) const {
    return (static_cast<double>(index) - 0.5) * static_cast<double>(pixels_each) /
           static_cast<double>(per_cell);
  }
  [[nodiscard]] std::vector<std::int64_t> ticks() const {
    return svg::round_numbers(length, std::max<std::int64_t>(cells * pixels_each / 48, 2));
  }

  std::int64_t length;
  std::int64_t per_cell;
  std::int64_t cells;
  std::int64_t pixels_each;
};

/// Each shade covers the same ratio of densities, down from the greatest.
struct Shading {
  explicit Shading(const std::vector<double>& densities) : greatest(std::ranges::max(densities)) {
    double least = greatest;
    for (const double density : densities) least = density > 0 ? std::min(least, density) : least;
    // Finer steps would show chance as if it were structure.
    if (greatest > 0) ratio = std::max(ratio, std::pow(greatest / least, 1.0 / shades.size()));
  }

  /// -1 for an empty cell.
  [[nodiscard]] int of(double density) const {
    if (density == 0) return -1;
    return std::min<int>(std::log(greatest / density) / std::log(ratio), shades.size() - 1);
  }

  [[nodiscard]] std::string range_of(int shade, std::vector<double> densities) const {
    std::erase_if(densities, [&](double density) { return of(density) != shade; });
    const auto percent = [](double share) {
      return share >= 0.995 ? "100%" : fmt::format("{:.2g}%", 100 * share);
    };
    const std::string least = percent(std::ranges::min(densities));
    const std::string most = percent(std::ranges::max(densities));
    return least == most ? most : fmt::format("{} to {}", least, most);
  }

  double greatest;
  double ratio = 2;
};

/// A stroke, one cell thick, for each run of cells of this shade.
std::string strokes(const std::vector<int>& cells, std::int64_t width, int shade) {
  std::string path;
  for (std::int64_t row = 0; row < std::ssize(cells) / width; ++row) {
    const int* const start = cells.data() + row * width;
    const int* const end = start + width;
    const int* pen = start;
    for (const int* run = std::find(pen, end, shade); run != end; run = std::find(pen, end, shade)) {
      path += pen == start ? fmt::format("M{} {}.5", run - start, row) : fmt::format("m{} 0", run - pen);
      pen = std::find_if(run, end, [shade](int other) { return other != shade; });
      path += fmt::format("h{}", pen - run);
    }
  }
  return path;
}

std::string axes(const svg::Box& box, const Side& rows, const Side& cols) {
  std::string body = svg::frame(box) + svg::upright_text(18, box.top + box.height / 2, "row") +
                     svg::text(box.left + box.width / 2, box.bottom() + 34, "column", "middle");
  for (const std::int64_t row : rows.ticks()) {
    const double y = box.top + rows.centre_of(row);
    body += svg::line(box.left - 5, y, box.left, y, "#888") +
            svg::text(box.left - 8, y, svg::short_number(row, rows.length), "end");
  }
  for (const std::int64_t column : cols.ticks()) {
    const double x = box.left + cols.centre_of(column);
    body += svg::line(x, box.bottom(), x, box.bottom() + 5, "#888") +
            svg::text(x, box.bottom() + 15, svg::short_number(column, cols.length), "middle");
  }
  return body;
}

/// `counts` has the nonzeros in each cell, row after row.
std::string draw(const Side& rows, const Side& cols, const std::vector<std::int64_t>& counts,
                 std::string_view name) {
  std::vector<double> densities(counts.size());
  std::int64_t total = 0;
  for (std::int64_t k = 0; k < std::ssize(counts); ++k) {
    if (counts[k] == 0) continue;
    densities[k] =
        static_cast<double>(counts[k]) / (rows.length_of(k / cols.cells) * cols.length_of(k % cols.cells));
    total += counts[k];
  }
  const Shading shading(densities);
  std::vector<int> cells(counts.size());
  std::ranges::transform(densities, cells.begin(), [&](double density) { return shading.of(density); });

  const svg::Box box{80, svg::heading_height + 4, cols.pixels(), rows.pixels()};
  const bool binned = rows.per_cell > 1 || cols.per_cell > 1;
  std::string pattern =
      fmt::format("<g transform=\"translate({} {}) scale({} {})\" shape-rendering=\"crispEdges\">\n",
                  box.left, box.top, cols.pixels_each, rows.pixels_each);
  std::string legend;
  double legend_y = box.top + 6;
  for (int shade = 0; shade < std::ssize(shades); ++shade) {
    const std::string path = strokes(cells, cols.cells, shade);
    if (path.empty()) continue;
    pattern += fmt::format("<path fill=\"none\" stroke=\"{}\" d=\"{}\"/>\n", shades[shade], path);
    if (!binned) continue;
    if (legend.empty()) legend = svg::text(box.right() + 16, legend_y, "share of a cell filled");
    legend += svg::key(box.right() + 16, legend_y += 20, shades[shade], shading.range_of(shade, densities));
  }
  std::string subtitle =
      fmt::format("{} × {}, {} nonzero{}", rows.length, cols.length, total, total == 1 ? "" : "s");
  if (binned) subtitle += fmt::format("; a cell is {} × {}", rows.per_cell, cols.per_cell);
  return svg::document(box.left + longest_side + (binned ? 190 : 30), box.bottom() + 52, "Sparsity of", name,
                       subtitle, pattern + "</g>\n" + axes(box, rows, cols) + legend);
}

}  // namespace

template <Scalar T>
std::string sparsity_plot(const CsrMatrix<T>& matrix, std::string_view name) {
  const Side rows(matrix.rows, std::max(matrix.rows, matrix.cols));
  const Side cols(matrix.cols, std::max(matrix.rows, matrix.cols));
  const auto columns_per_cell = static_cast<std::int32_t>(cols.per_cell);
  std::vector<std::int64_t> counts(rows.cells * cols.cells);
  for (std::int64_t cell = 0; cell < rows.cells; ++cell) {
    const std::int64_t last = matrix.offsets[std::min((cell + 1) * rows.per_cell, matrix.rows)];
    for (std::int64_t k = matrix.offsets[cell * rows.per_cell]; k < last; ++k) {
      if (matrix.values[k] != T{0}) ++counts[cell * cols.cells + matrix.columns[k] / columns_per_cell];
    }
  }
  return draw(rows, cols, counts, name);
}

#define WARPSOLVE_INSTANTIATE(T) template std::string sparsity_plot(const CsrMatrix<T>&, std::string_view);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::report
