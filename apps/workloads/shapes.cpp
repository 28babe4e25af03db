// The families' sizes, and the ranges of their parameters.
#include <algorithm>
#include <cmath>

#include "apps/workloads/workloads.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::workloads {
namespace {

using detail::refuse;

// Every cell costs a random draw, present or not.
constexpr std::int64_t max_bernoulli_cells = 2 * max_entries;

void require_range(const char* name, std::int64_t value, std::int64_t least,
                   std::int64_t most = max_dimension) {
  if (value < least || value > most) refuse("{} is {}; it must be from {} to {}", name, value, least, most);
}

/// Takes doubles, since a product of parameters may overflow an integer.
Shape checked(double rows, double cols, double entries_per_row) {
  if (std::max(rows, cols) > max_dimension) {
    refuse("the matrix would be {:.0f} x {:.0f}; each dimension must be at most {}", rows, cols,
           max_dimension);
  }
  const double entries = rows * entries_per_row;
  if (entries > max_entries) {
    refuse("the matrix would have about {:.3g} entries; the limit is {}", entries, max_entries);
  }
  return {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(cols), entries};
}

double real(std::int64_t count) { return static_cast<double>(count); }

Shape measure(const Bernoulli& f) {
  require_range("rows", f.rows, 1);
  require_range("cols", f.cols, 1);
  if (std::isnan(f.density) || f.density < 0 || f.density > 1) {
    refuse("density is {}; it must be from 0 to 1", f.density);
  }
  if (f.rows * f.cols > max_bernoulli_cells) {
    refuse("a Bernoulli matrix of {} x {} is past the limit of {} cells; strata make large sparse ones",
           f.rows, f.cols, max_bernoulli_cells);
  }
  return checked(real(f.rows), real(f.cols), real(f.cols) * f.density);
}

Shape measure(const Strata& f) {
  require_range("rows", f.rows, 1);
  require_range("cols", f.cols, 1);
  require_range("the number of entries a row", f.per_row, 0, f.cols);
  const double power_law_mean = std::min(13.6, real(f.cols));
  return checked(real(f.rows), real(f.cols),
                 f.per_row == Strata::power_law ? power_law_mean : real(f.per_row));
}

Shape measure(const Stencil& f) {
  require_range("nx", f.nx, 1);
  require_range("ny", f.ny, 1);
  require_range("nz", f.nz, 1);
  const double points = real(f.nx) * real(f.ny) * real(f.nz);
  return checked(points, points, 7 - 2 / real(f.nx) - 2 / real(f.ny) - 2 / real(f.nz));
}

Shape measure(const Radial& f) {
  require_range("grid", f.grid, 8);
  require_range("spokes", f.spokes, 1);
  require_range("samples", f.samples, 1);
  return checked(real(f.spokes * f.samples), real(f.grid * f.grid), 36);
}

Shape measure(const Tomography& f) {
  require_range("side", f.side, 1);
  require_range("angles", f.angles, 1);
  return checked(real(f.side * f.angles), real(f.side * f.side), 1.7 * real(f.side));
}

Shape measure(const Banded& f) {
  require_range("rows", f.rows, 1);
  require_range("reach", f.reach, 1);
  require_range("neighbours", f.neighbours, 1, f.reach);
  return checked(real(f.rows), real(f.rows), real(std::min(f.rows, f.neighbours + 1)));
}

}  // namespace

Shape shape_of(const Family& family) {
  return std::visit([](const auto& parameters) { return measure(parameters); }, family);
}

}  // namespace warpsolve::workloads
