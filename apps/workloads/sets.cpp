// The named workloads, and how each family scales.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "apps/workloads/workloads.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::workloads {
namespace {

using enum ScalarType;

std::vector<Workload> standard() {
  return {{"wide", complex64, Bernoulli{800, 2500, 0.75}},
          {"grid2d", complex64, Stencil{100, 100, 1}},
          {"wide-large", complex64, Bernoulli{8000, 25000, 0.75}},
          {"tall", complex64, Strata{1 << 20, 4096, 64}},
          {"mri", complex64, Radial{1024, 1024, 2048}},
          {"ct", float32, Tomography{512, 360}},
          {"helmholtz", complex64, Stencil{256, 256, 256}},
          {"powerlaw", complex64, Strata{1 << 22, 1 << 22, Strata::power_law}}};
}

std::vector<Workload> second() {
  return {{"dense-small", float64, Bernoulli{331, 227, 0.4}},
          {"grid3d-small", complex128, Stencil{23, 19, 29}},
          {"scattered", float32, Strata{90001, 70003, 23}},
          {"dense-mid", complex64, Bernoulli{1931, 1777, 0.12}},
          {"dense-tall", float32, Bernoulli{60013, 1201, 1}},
          {"dense-wide", complex128, Bernoulli{3001, 20011, 0.3}},
          {"tall-short", float64, Strata{1500007, 9973, 27}},
          {"mri-fine", complex128, Radial{701, 403, 1531}},
          {"ct-double", float64, Tomography{363, 251}},
          {"grid2d-large", float32, Stencil{4099, 3851, 1}},
          {"powerlaw-wide", float64, Strata{1300021, 2100001, Strata::power_law}},
          {"mesh", complex64, Banded{2000003, 3001, 14}}};
}

std::int64_t times(std::int64_t count, double factor, std::int64_t least = 1) {
  constexpr double past_any_limit = 1e18;
  return std::max<std::int64_t>(least,
                                std::llround(std::min(static_cast<double>(count) * factor, past_any_limit)));
}

Family scaled(const Bernoulli& f, double scale) {
  return Bernoulli{times(f.rows, std::sqrt(scale)), times(f.cols, std::sqrt(scale)), f.density};
}

/// A tall matrix stays tall by keeping its columns; any other keeps its proportions.
Family scaled(const Strata& f, double scale) {
  const bool tall = f.rows > 16 * f.cols;
  const std::int64_t cols = tall ? f.cols : times(f.cols, scale, std::max<std::int64_t>(f.per_row, 1));
  return Strata{times(f.rows, scale), cols, f.per_row};
}

Family scaled(const Stencil& f, double scale) {
  if (f.nz == 1) return Stencil{times(f.nx, std::sqrt(scale)), times(f.ny, std::sqrt(scale)), 1};
  const double factor = std::cbrt(scale);
  return Stencil{times(f.nx, factor), times(f.ny, factor), times(f.nz, factor)};
}

Family scaled(const Radial& f, double scale) {
  const double factor = std::sqrt(scale);
  return Radial{times(f.grid, factor, 8), times(f.spokes, factor), times(f.samples, factor)};
}

Family scaled(const Tomography& f, double scale) {
  return Tomography{times(f.side, std::cbrt(scale)), times(f.angles, std::cbrt(scale))};
}

Family scaled(const Banded& f, double scale) {
  return Banded{times(f.rows, scale), times(f.reach, std::sqrt(scale), f.neighbours), f.neighbours};
}

Workload at_scale(Workload workload, double scale) {
  if (!std::isfinite(scale) || scale <= 0)
    detail::refuse("the scale is {}; it must be a positive number", scale);
  workload.family =
      std::visit([scale](const auto& family) { return scaled(family, scale); }, workload.family);
  try {
    shape_of(workload.family);
  } catch (const Error& error) {
    detail::refuse("the scale {} is too large for {}: {}", scale, workload.name, error.what());
  }
  return workload;
}

std::vector<Workload> at_scale(std::vector<Workload> set, double scale) {
  for (Workload& workload : set) workload = at_scale(workload, scale);
  return set;
}

/// Empty unless the name is mixed-SEED or mixed-FIRST-LAST.
std::vector<Workload> mixtures_named(std::string_view name) {
  constexpr std::string_view prefix = "mixed-";
  if (!name.starts_with(prefix)) return {};
  const char* const end = name.data() + name.size();
  std::uint16_t first = 0;
  auto read = std::from_chars(name.data() + prefix.size(), end, first);
  std::uint16_t last = first;
  if (read.ec == std::errc{} && read.ptr != end && *read.ptr == '-')
    read = std::from_chars(read.ptr + 1, end, last);
  if (read.ec != std::errc{} || read.ptr != end || last < first)
    detail::refuse("'{}' is not mixed-SEED or mixed-FIRST-LAST, with rising seeds up to 65535", name);
  std::vector<Workload> drawn;
  for (std::uint32_t seed = first; seed <= last; ++seed) drawn.push_back(mixture(seed));
  return drawn;
}

}  // namespace

std::vector<Workload> standard_set(double scale) { return at_scale(standard(), scale); }

std::vector<Workload> second_set(double scale) { return at_scale(second(), scale); }

Workload find(std::string_view name, double scale) {
  if (const auto drawn = mixtures_named(name); drawn.size() == 1) return at_scale(drawn[0], scale);
  std::string names;
  for (const std::vector<Workload>& set : {standard(), second()}) {
    for (const Workload& workload : set) {
      if (workload.name == name) return at_scale(workload, scale);
      names += (names.empty() ? "" : ", ") + workload.name;
    }
  }
  detail::refuse("there is no workload '{}'; choose from {}, or mixed-SEED", name, names);
}

std::vector<Workload> find_all(const std::vector<std::string>& names, double scale) {
  std::vector<Workload> chosen;
  for (const std::string& name : names) {
    std::vector<Workload> named = at_scale(mixtures_named(name), scale);
    if (name == "standard") named = standard_set(scale);
    if (name == "second") named = second_set(scale);
    if (named.empty()) named = {find(name, scale)};
    chosen.insert(chosen.end(), named.begin(), named.end());
  }
  return chosen;
}

}  // namespace warpsolve::workloads
