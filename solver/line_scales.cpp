#include "solver/line_scales.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace warpsolve::detail {
namespace {

using Histogram = std::array<double, 256>;

Histogram count_classes(const std::vector<std::uint8_t>& classes) {
  std::array<std::int64_t, 256> counts{};
  for (const std::uint8_t size_class : classes) ++counts[size_class];
  Histogram histogram{};
  std::copy(counts.begin() + 1, counts.end(), histogram.begin() + 1);
  return histogram;
}

double total(const Histogram& lines) { return std::accumulate(lines.begin(), lines.end(), 0.0); }

double norm_without_largest(const Histogram& lines, double dropped) {
  // A line's class is that of its largest random product, which is about a third of its norm.
  constexpr double to_norm = 4;
  double squares = 0;
  for (int size_class = 255; size_class > 0; --size_class) {
    const double here = std::min(dropped, lines[size_class]);
    dropped -= here;
    squares += std::ldexp(lines[size_class] - here, 2 * (size_class - size_class_of_one));
  }
  return to_norm * std::sqrt(squares);
}

}  // namespace

LineScales measure_line_scales(Engine& engine, int matrix_exponent, bool weighted) {
  Histogram rows = count_classes(engine.size_classes({matrix_exponent}, weighted, true));
  engine.facts().ranks->sum(rows);
  const Histogram columns = count_classes(engine.size_classes({matrix_exponent}, weighted, false));
  const double dropped = std::max(0.0, std::min(total(rows), total(columns)) - 1);
  return {norm_without_largest(rows, dropped), norm_without_largest(columns, dropped)};
}

}  // namespace warpsolve::detail
