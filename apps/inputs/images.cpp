#include "apps/inputs/images.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <complex>
#include <filesystem>
#include <ranges>
#include <system_error>
#include <utility>
#include <vector>

#include "io/npy_array.hpp"
#include "io/recognise.hpp"
#include "io/table.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::inputs {
namespace {

using detail::FileHeader;
using detail::FileReader;
using detail::Role;
using Axes = std::span<const std::int64_t>;

/// Where the element that is k-th in C order lies in Fortran's.
std::size_t fortran_place(std::size_t k, Axes axes) {
  std::size_t place = 0;
  for (const std::int64_t extent : std::views::reverse(axes)) {
    place = place * extent + k % extent;
    k /= extent;
  }
  return place;
}

/// `read` is called with a double, or a complex one, and returns the array's elements as that type.
FileReader as_columns(const std::string& name, const FileHeader& found, Role role, std::int64_t length,
                      Axes axes, bool fortran_order, auto read) {
  detail::Table table{
      .header = {.rows = length,
                 .format = detail::Format::array,
                 .field = found.field == detail::Field::complex ? found.field : detail::Field::real,
                 .by_rows = true,
                 .dtype = found.dtype,
                 .single_precision = found.single_precision},
      .parts = {}};
  const auto fill = [&]<class T>(const std::vector<T>& values) {
    table.header.entries = std::ssize(values);
    table.header.cols = std::ssize(values) / length;
    for (std::size_t k = 0; k < values.size(); ++k) {
      const T value = values[fortran_order ? fortran_place(k, axes) : k];
      table.parts.push_back(std::real(value));
      if constexpr (ComplexScalar<T>) table.parts.push_back(value.imag());
    }
  };
  found.field == detail::Field::complex ? fill(read(std::complex<double>{})) : fill(read(0.0));
  return {name, std::move(table), role};
}

/// A FileReader takes no more than two axes, and a pipe cannot be opened again once this has looked.
std::optional<detail::NpyArray> open_if_many_axes(const std::string& path) {
  std::error_code error;
  if (path == "-" || !std::filesystem::is_regular_file(path, error)) return std::nullopt;
  auto file = std::make_unique<detail::InputFile>(path);
  if (detail::recognise(*file) != detail::FileKind::npy) return std::nullopt;
  detail::NpyArray array(std::move(file));
  return array.header().shape.size() > 2 ? std::optional(std::move(array)) : std::nullopt;
}

}  // namespace

FileReader open_on_grid(const std::string& path, Role role, std::int64_t length, Axes grid) {
  if (grid.size() < 2) return FileReader(path, role, length);
  if (std::optional<detail::NpyArray> array = open_if_many_axes(path)) {
    const detail::NpyHeader& header = array->header();
    const Axes axes = header.shape;
    const std::size_t extra = axes.size() - grid.size();
    if (axes.size() < grid.size() || extra > 1 || !std::ranges::equal(axes.first(grid.size()), grid)) {
      detail::refuse(
          "{} has the shape {}, but the grid's is ({}), and only an axis of right-hand sides may follow that",
          array->name(), header.shape_text(), fmt::join(grid, ", "));
    }
    const auto infinities = role == Role::bounds ? detail::Infinities::read : detail::Infinities::refused;
    return as_columns(array->name(), array->describe_values(), role, length, axes, header.fortran_order,
                      [&]<class T>(T) { return array->read_values<T>(infinities); });
  }
  FileReader file(path, role, length);
  const FileHeader& header = file.header();
  if (grid.size() != 2 || header.is_vector() || header.rows != grid[0] || header.cols != grid[1]) return file;
  return as_columns(file.name(), header, role, length, grid, true,
                    [&]<class T>(T) { return file.read_columns<T>(1, grid[0]); });
}

}  // namespace warpsolve::inputs
