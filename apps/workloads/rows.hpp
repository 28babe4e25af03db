// One row of each family: visit_row calls emit(column, re, im) for its entries, by rising column.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "apps/workloads/workloads.hpp"
#include "kernels/core/random.hpp"

namespace warpsolve::workloads {

/// Independent streams of random numbers.
enum Draw : std::uint8_t { place = 0, real = 1, imaginary = 2, length = 3, rhs_real = 7, rhs_imaginary = 8 };

inline float draw(std::int64_t i, std::int64_t j, Draw stream) { return detail::uniform_at(i, j, stream); }

inline float as_float(std::int64_t count) { return static_cast<float>(count); }

/// A random place in [0, width).
inline std::int64_t draw_place(std::int64_t row, std::int64_t stratum, std::int64_t width) {
  return std::min(width - 1, static_cast<std::int64_t>(draw(row, stratum, place) * as_float(width)));
}

void visit_row(const Bernoulli& f, std::int64_t row, auto emit) {
  const auto density = static_cast<float>(f.density);
  for (std::int64_t j = 0; j < f.cols; ++j) {
    if (draw(row, j, place) < density) emit(j, draw(row, j, real), draw(row, j, imaginary));
  }
}

void visit_row(const Strata& f, std::int64_t row, auto emit) {
  std::int64_t strata = f.per_row;
  if (strata == Strata::power_law) {
    const float pareto = 3 * std::pow(1 - draw(row, 0, length), -0.8F);
    strata = std::min(f.cols, static_cast<std::int64_t>(std::min(pareto, 1e5F)));
  }
  const std::int64_t width = f.cols / strata;
  for (std::int64_t s = 0; s < strata; ++s) {
    emit(s * width + draw_place(row, s, width), draw(row, s, real) - 0.5F, draw(row, s, imaginary) - 0.5F);
  }
}

void visit_row(const Stencil& f, std::int64_t row, auto emit) {
  const std::int64_t plane = f.nx * f.ny;
  const std::int64_t x = row % f.nx;
  const std::int64_t in_plane = row % plane;
  const auto couple = [&](std::int64_t j) {
    emit(j, -1 - 0.1F * draw(row, j, real), 0.1F * draw(row, j, imaginary));
  };
  if (row >= plane) couple(row - plane);
  if (in_plane >= f.nx) couple(row - f.nx);
  if (x > 0) couple(row - 1);
  emit(row, 6 - draw(row, row, real), 0.5F);
  if (x + 1 < f.nx) couple(row + 1);
  if (in_plane + f.nx < plane) couple(row + f.nx);
  if (row + plane < plane * f.nz) couple(row + plane);
}

void visit_row(const Radial& f, std::int64_t row, auto emit) {
  const float angle = std::numbers::pi_v<float> * as_float(row / f.samples) / as_float(f.spokes);
  const float radius =
      ((as_float(row % f.samples) + 0.5F) / as_float(f.samples) - 0.5F) * as_float(f.grid - 8);
  const float x = as_float(f.grid / 2) + radius * std::cos(angle);
  const float y = as_float(f.grid / 2) + radius * std::sin(angle);
  const std::int64_t left = static_cast<std::int64_t>(x) - 2;
  const std::int64_t top = static_cast<std::int64_t>(y) - 2;
  for (std::int64_t v = top; v < top + 6; ++v) {
    for (std::int64_t u = left; u < left + 6; ++u) {
      const float dx = as_float(u) - x;
      const float dy = as_float(v) - y;
      const float weight = std::exp(-0.5F * (dx * dx + dy * dy));
      emit(v * f.grid + u, weight * std::cos(dx + dy), weight * std::sin(dx + dy));
    }
  }
}

/// Joseph's method: a ray crosses each line of pixels between two of them, and shares its weight linearly.
class Ray {
 public:
  Ray(const Tomography& f, std::int64_t row)
      : centre_(as_float(f.side - 1) / 2), offset_(as_float(row % f.side) - centre_) {
    const float angle = std::numbers::pi_v<float> * (as_float(row / f.side) + 0.5F) / as_float(f.angles);
    major_ = std::cos(angle);
    minor_ = std::sin(angle);
    crosses_rows_ = std::abs(major_) >= std::abs(minor_);
    if (!crosses_rows_) std::swap(major_, minor_);
  }

  /// Whether the lines are the image's rows, rather than its columns.
  [[nodiscard]] bool crosses_rows() const { return crosses_rows_; }
  [[nodiscard]] bool rises() const { return minor_ * major_ < 0; }
  /// The first of the two pixels on a line.
  [[nodiscard]] std::int64_t pixel(std::int64_t line) const {
    return static_cast<std::int64_t>(std::floor(crossing(line)));
  }
  [[nodiscard]] float weight(std::int64_t line, std::int64_t at) const {
    const float fraction = crossing(line) - as_float(pixel(line));
    return (at == pixel(line) ? 1 - fraction : fraction) / std::abs(major_);
  }

 private:
  [[nodiscard]] float crossing(std::int64_t line) const {
    return (offset_ - (as_float(line) - centre_) * minor_) / major_ + centre_;
  }

  float centre_;
  float offset_;
  float major_;
  float minor_;
  bool crosses_rows_;
};

void visit_row(const Tomography& f, std::int64_t row, auto emit) {
  const Ray ray(f, row);
  if (ray.crosses_rows()) {
    for (std::int64_t y = 0; y < f.side; ++y) {
      const std::int64_t end = std::min(ray.pixel(y) + 2, f.side);
      for (std::int64_t x = std::max<std::int64_t>(ray.pixel(y), 0); x < end; ++x)
        emit(y * f.side + x, ray.weight(y, x), 0.0F);
    }
    return;
  }
  // The ray meets each image row in one run of pixels, whose start moves steadily one way.
  std::int64_t start = ray.rises() ? 0 : f.side;
  for (std::int64_t y = 0; y < f.side; ++y) {
    if (ray.rises()) {
      while (start < f.side && ray.pixel(start) + 1 < y) ++start;
    } else {
      while (start > 0 && ray.pixel(start - 1) <= y) --start;
    }
    const auto touches = [&](std::int64_t x) { return ray.pixel(x) == y || ray.pixel(x) + 1 == y; };
    for (std::int64_t x = start; x < f.side && touches(x); ++x) emit(y * f.side + x, ray.weight(x, y), 0.0F);
  }
}

void visit_row(const Banded& f, std::int64_t row, auto emit) {
  const auto side = [&](std::int64_t first_column, std::int64_t which) {
    const auto strata = static_cast<std::int64_t>(
        as_float(f.neighbours) * (0.25F + draw(row, which, length) / 2) + draw(row, which + 2, length));
    for (std::int64_t s = 0; s < strata; ++s) {
      const std::int64_t width = f.reach / strata;
      const std::int64_t j = first_column + s * width + draw_place(row, 2 * s + which, width);
      if (j >= 0 && j < f.rows) emit(j, -draw(row, j, real), draw(row, j, imaginary) - 0.5F);
    }
  };
  side(row - f.reach, 0);
  emit(row, as_float(f.neighbours), 0.5F);
  side(row + 1, 1);
}

}  // namespace warpsolve::workloads
